"""An obligation as a question about free members alone. Obligations of one shape are one window."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from bnlogic.aig.aig import FALSE, TRUE, Aig
from bnlogic.aig.conjunctions import Conjunctions
from bnlogic.aig.words import Word
from bnlogic.reference.codes import Code, coded
from verifier.checks.equivalence.translation.obligations import StepObligation
from verifier.checks.equivalence.translation.problem import Claims, Translation
from verifier.checks.equivalence.translation.scopes import Scope, Scopes, Slot

# A slot and a code of it, or None for a bit that may be anything; then a number that tells apart
# the bits that are not fixed by that.
_Meaning = tuple[tuple[int, Code] | None, int]


@dataclass(frozen=True)
class Window:
    """A question that holds if, for all members in the free slots, each check's literal is its code
    of the `target` slot. The literals are in the graph of the `Windows` that made it.
    """

    slots: tuple[Slot, ...]
    target: int
    checks: tuple[tuple[int, Code], ...]


class Windows:
    """Copies cones onto the same few leaves, where equal shapes become the same gates."""

    def __init__(self, translation: Translation) -> None:
        self._translation, self.graph = translation, Conjunctions()
        self._leaves: dict[_Meaning, int] = {}
        self.meanings: dict[int, _Meaning] = {}

    def growing(
        self, claims: Claims, obligation: StepObligation, scopes: Scopes | None = None
    ) -> Iterator[tuple[Scope, Window]]:
        """Ever larger windows. If one of them holds, so does the obligation."""
        dataflow, value = self._translation.dataflow, obligation.value
        scopes = scopes or self._translation.scopes
        read = {x.value for x in obligation.stops.values() if x and not x.code.is_constant}
        is_constant = all(code.is_constant for _, code in obligation.checks)
        roots = [self._translation.nothing if is_constant else value, *sorted(read)]
        linked = {x for x in dataflow.cone(roots) if not read.isdisjoint(dataflow.ancestors(x))}
        near = {x for x in linked if x not in read or not read.isdisjoint(dataflow.operands(x))}
        own = {roots[0]} - read if dataflow.operands(roots[0]) else set()
        seen = set()
        for scope in (scopes.around(roots, near | own), *scopes.growing(roots, linked | own)):
            if scope not in seen:
                seen.add(scope)
                yield scope, self._window(claims, obligation, scope, scope.values.index(roots[0]))

    def placed(self, claims: Claims, obligation: StepObligation, scope: Scope) -> dict[int, int]:
        """For each stop and each gate of the obligation, its literal in the graph of windows."""
        self._translation.codebook.freeze()
        copies, used = {}, Counter[tuple[int, Code] | None]()
        for variable, claim in sorted(obligation.stops.items()):
            if claim is not None and claim.code.is_constant:
                copies[variable] = TRUE if claim.code.at_zero else FALSE
                continue
            flip = claim.code.feature & 1 if claim else 0
            known = (scope.values.index(claim.value), claim.code.flipped(flip)) if claim else None
            used[known] += known is None or known[1].at_zero is None
            copies[variable] = self._leaf((known, used[known])) ^ flip
        claims.step.graph.copy_into(self.graph, [x for x, _ in obligation.checks], copies)
        return copies

    def _window(
        self, claims: Claims, obligation: StepObligation, scope: Scope, target: int
    ) -> Window:
        copies = self.placed(claims, obligation, scope)
        literals = [copies[x >> 1] ^ x & 1 for x, _ in obligation.checks]
        checks = zip(literals, (code for _, code in obligation.checks), strict=True)
        upright = {(x ^ code.feature & 1, code.flipped(code.feature & 1)) for x, code in checks}
        return Window(
            scope.slots, target, tuple(sorted(upright, key=lambda x: (x[0], x[1].feature)))
        )

    def _leaf(self, meaning: _Meaning) -> int:
        if meaning not in self._leaves:
            self._leaves[meaning] = self.graph.leaf()
            self.meanings[self._leaves[meaning] >> 1] = meaning
        return self._leaves[meaning]

    def lower(self, aig: Aig, window: Window, free: Callable[[int], Word]) -> tuple[int, list[int]]:
        """The literal that is true where a check fails, given the bits of each free slot, which
        must be members. Also gives the new leaves for the bits that may be anything.
        """
        reference, circuit = self._translation.reference, self._translation.codebook.circuit
        filled = reference.fill(window.slots, free, partial(reference.lower, aig), TRUE)
        roots = [literal for literal, _ in window.checks]
        meanings = {x: self.meanings[x][0] for x in self.graph.cone(roots) if x in self.meanings}
        slots = {window.target, *(known[0] for known in meanings.values() if known)}
        features = {slot: circuit.build(aig, filled[slot]) for slot in sorted(slots)}
        copies, open_bits = {}, []
        for variable, known in meanings.items():
            if known is None or known[1].at_zero is None:
                open_bits.append(aig.leaf())
            either = open_bits[-1] if open_bits else FALSE
            copies[variable] = (
                either if known is None else coded(aig, features[known[0]], known[1], either)
            )
        literals = self.graph.copy_into(aig, roots, copies)
        wrong = [
            aig.xor(literal, coded(aig, features[window.target], code, literal))
            for literal, (_, code) in zip(literals, window.checks, strict=True)
        ]
        return aig.any(wrong), open_bits
