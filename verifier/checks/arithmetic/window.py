"""Chooses the gates of a multiplier that become free leaves. Any choice is sound.

The rows of the last adder would do, had synthesis not blurred them: a design may read gates below
the rows, or rely on values that the rows never have. The gates that this needs are kept.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence

from bnlogic.aig.aig import Aig
from bnlogic.aig.conjunctions import word_of
from verifier.engines.solvers.lanes import simulated

_MAX_ROUNDS = 16
# So many flips are simulated at most, for each gate of the rows.
_FLIPS_PER_ROW = 6


class FreedGates:
    def __init__(
        self, aig: Aig, roots: Sequence[int], rows: Collection[int], inner: set[int]
    ) -> None:
        """`inner` are the variables that may be freed: the `rows`, and gates below them."""
        self._aig, self._roots, self._rows, self._inner = aig, roots, rows, inner
        outside = self._read(aig.cone(roots, done=inner)) | {x >> 1 for x in roots} & inner
        self._hidden = inner - self._above(outside.difference(rows))

    @property
    def freed(self) -> set[int]:
        read = self._read(self._aig.cone(self._roots, done=self._hidden))
        return (read | {root >> 1 for root in self._roots}) & self._hidden

    def deepen(self, levels: int) -> None:
        for _ in range(levels):
            self._keep(self.freed)

    def widen(self, wrong: int, words: Mapping[int, int], mask: int) -> None:
        """Keeps each freed gate whose flip alone makes the root `wrong` true in some lane, and goes
        on below it. `words` has the true word of every variable below the roots.
        """
        harmless, flips = set[int](), _FLIPS_PER_ROW * len(self._rows)
        for _ in range(_MAX_ROUNDS):
            freed, harmful = self.freed, set[int]()
            cone = self._aig.cone([wrong], done=freed)
            given = {x: words[x] for x in freed.union(x for x in cone if not self._aig.low[x])}
            if (flips := flips - len(freed - harmless)) < 0:
                return
            for gate in freed - harmless:
                flipped = simulated(self._aig, cone, given | {gate: given[gate] ^ mask}, mask)
                (harmful if word_of(wrong, flipped, mask) else harmless).add(gate)
            if not harmful:
                return
            self._keep(harmful)

    def _keep(self, gates: set[int]) -> None:
        self._hidden -= gates | self._above(gates)
        self._hidden -= self._above(self.freed)

    def _read(self, variables: Iterable[int]) -> set[int]:
        operands = (x >> 1 for _, a, b in self._aig.gates(variables) for x in (a, b))
        return self._inner.intersection(operands)

    def _above(self, variables: Collection[int]) -> set[int]:
        """The inner gates that depend on one of the variables."""
        found: set[int] = set()
        for gate, a, b in self._aig.gates(sorted(self._inner)):
            if any(x >> 1 in variables or x >> 1 in found for x in (a, b)):
                found.add(gate >> 1)
        return found
