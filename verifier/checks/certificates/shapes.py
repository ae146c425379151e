"""One lemma for each shape of window, proved on leaves of its own and then used by instances."""

import random
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from bnlogic.aig.aig import FALSE, TRUE
from bnlogic.aig.words import Word
from bnlogic.models.dataflow import Indicator
from bnlogic.models.operations import Operation
from bnlogic.models.ranges import Range
from bnlogic.reference.digits import flat
from verifier.checks.certificates.members import MemberGates
from verifier.checks.certificates.theorems import Theorems, is_plain
from verifier.checks.equivalence.translation.scopes import Derived, InitialOr, Slot
from verifier.checks.equivalence.translation.windows import Window, Windows
from verifier.kernel.kind import Obligation


class Lemma(NamedTuple):
    """Its conclusion holds if the free slots are within their ranges, and the nodes that it derives
    have the derived values.
    """

    theorem: int
    # The leaves of each free slot, and of each node that is derived from the round before.
    members: dict[int, Word]
    # By variable of the windows' graph: the literal here, and the leaf of a bit that is left open.
    literals: Mapping[int, int]
    open_bits: Mapping[int, int]


class Shapes:
    def __init__(self, theorems: Theorems, members: MemberGates, windows: Windows) -> None:
        self._theorems, self._aig, self._windows = theorems, theorems.aig, windows
        self._translation, self._members = members.translation, members
        self.of_range, self.of_window = cache(self._of_range), cache(self._of_window)

    def _of_range(self, slots: tuple[Slot, ...], allowed: Range) -> Lemma:
        """The last slot is within this range."""
        return self._proved(slots, lambda x: self._members.is_within(x[-1], allowed), {}, {})

    def _of_window(self, window: Window) -> Lemma:
        aig, members, windows = self._aig, self._members, self._windows
        roots, literals, open_bits = [x for x, _ in window.checks], {}, {}

        def holds(filled: Sequence[Word]) -> int:
            for variable in sorted(windows.meanings.keys() & windows.graph.cone(roots)):
                known, _ = windows.meanings[variable]
                if known is None or known[1].at_zero is None:
                    open_bits[variable] = aig.leaf()
                either = open_bits.get(variable, FALSE)
                literals[variable] = (
                    either if known is None else members.bit(filled[known[0]], known[1], either)
                )
            pairs = zip(windows.graph.copy_into(aig, roots, literals), window.checks, strict=True)
            return aig.all(members.is_code(x, filled[window.target], y) for x, (_, y) in pairs)

        return self._proved(window.slots, holds, literals, open_bits)

    def _proved(
        self,
        slots: tuple[Slot, ...],
        conclusion: Callable[[Sequence[Word]], int],
        literals: Mapping[int, int],
        open_bits: Mapping[int, int],
    ) -> Lemma:
        aig, reference = self._aig, self._translation.reference
        ranges = {at: slot for at, slot in enumerate(slots) if isinstance(slot, Range)}
        free = {at: aig.leaves(reference.floats.width) for at in ranges}
        premises = [self._members.is_within(free[at], x) for at, x in ranges.items()]
        derived = (at for at, slot in enumerate(slots) if isinstance(slot, Derived))

        def apply(operation: Operation | Indicator | InitialOr, operands: Sequence[Word]) -> Word:
            at, result = next(derived), self._members.apply(operation, operands)
            if not isinstance(operation, InitialOr):
                return result
            free[at] = aig.leaves(len(result))
            premises.append(self._members.is_same(free[at], result))
            return free[at]

        filled = reference.fill(slots, free.__getitem__, apply, TRUE)
        care, wrong = aig.all(premises), conclusion(filled) ^ 1
        if is_plain(Obligation("", aig, fails := aig.and_(care, wrong))):
            return Lemma(self._theorems.follows(fails ^ 1), free, literals, open_bits)
        (samples, mask), rng = self._translation.samples.of_slots(slots), random.Random(0)
        patterns = {x: y for at in free for x, y in zip(free[at], samples[at], strict=True)}
        patterns |= {leaf: rng.getrandbits(mask.bit_length()) for leaf in open_bits.values()}
        theorem = self._theorems.swept(wrong, patterns, care=care, first=flat(filled))
        return Lemma(theorem, free, literals, open_bits)
