"""One lemma for each shape of window, proved on leaves of its own and then used by instances."""

import random
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from bnlogic.aig import words
from bnlogic.aig.aig import FALSE, TRUE, Aig, Circuit
from bnlogic.aig.words import Word
from bnlogic.models.dataflow import Indicator
from bnlogic.models.operations import Operation
from bnlogic.models.ranges import Range
from bnlogic.reference.codes import Code, coded
from bnlogic.reference.digits import flat
from bnlogic.reference.floats import FloatCircuits
from verifier.checks.certificates.theorems import Theorems, is_plain
from verifier.checks.equivalence.translation.problem import Translation
from verifier.checks.equivalence.translation.scopes import InitialOr, Slot
from verifier.checks.equivalence.translation.windows import Window, Windows
from verifier.kernel.kind import Obligation


class MemberGates:
    """Gates about members in one graph. Each is a copy of one circuit, so that it stays the same
    gate when a lemma's leaves are replaced.
    """

    def __init__(self, aig: Aig, translation: Translation) -> None:
        self._aig, self._translation = aig, translation
        self._features = cache(lambda bits: translation.codebook.circuit.build(aig, bits))
        self._range = cache(self._range_circuit)

    def apply(self, operation: Operation | Indicator | InitialOr, operands: Sequence[Word]) -> Word:
        circuit = self._translation.reference.circuit(operation, len(operands))
        return circuit.build(self._aig, flat(list(operands)))

    def bit(self, member: Word, code: Code, if_open: int) -> int:
        if code.is_constant:
            return code.feature
        return coded(self._aig, self._features(tuple(member)), code, if_open)

    def is_code(self, literal: int, member: Word, code: Code) -> int:
        return self._aig.xor(literal, self.bit(member, code, literal)) ^ 1

    def is_within(self, member: Word, allowed: Range) -> int:
        return self._range(allowed).build(self._aig, member)[0]

    def _range_circuit(self, allowed: Range) -> Circuit:
        floats = FloatCircuits(aig := Aig(), self._translation.network.system)
        x = floats.from_bits(bits := aig.leaves(floats.width))
        if allowed.listed is not None:
            rows = (floats.constant(each).bits for each in sorted(allowed.listed))
            return Circuit(aig, bits, [aig.any(words.equal(aig, bits, row) for row in rows)])
        bound = words.constant(2 * floats.system.max_exponent + 1)
        normal = [floats.digits.are_digits(x.significand), aig.any(x.significand[-1])]
        normal += (
            words.less(aig, x.exponent, bound),
            aig.any(x.negative ^ (y > 0) for y in allowed.signs),
        )
        return Circuit(aig, bits, [aig.or_(aig.all(normal), aig.any(bits) ^ 1)])


class Lemma(NamedTuple):
    """If the free slots are within their ranges, its conclusion holds."""

    theorem: int
    # The leaves of each free slot.
    members: dict[int, Word]
    # By variable of the windows' graph: the literal here, and the leaf of a bit that is left open.
    literals: Mapping[int, int]
    open_bits: Mapping[int, int]


class Shapes:
    def __init__(self, theorems: Theorems, translation: Translation, windows: Windows) -> None:
        self._theorems, self._aig, self._windows = theorems, theorems.aig, windows
        self._translation, self._members = translation, MemberGates(theorems.aig, translation)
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
        filled = reference.fill(slots, free.__getitem__, self._members.apply, TRUE)
        care = aig.all(self._members.is_within(free[at], x) for at, x in ranges.items())
        wrong = conclusion(filled) ^ 1
        if is_plain(Obligation("", aig, fails := aig.and_(care, wrong))):
            return Lemma(self._theorems.follows(fails ^ 1), free, literals, open_bits)
        (samples, mask), rng = self._translation.samples.of_slots(slots), random.Random(0)
        patterns = {x: y for at in free for x, y in zip(free[at], samples[at], strict=True)}
        patterns |= {leaf: rng.getrandbits(mask.bit_length()) for leaf in open_bits.values()}
        theorem = self._theorems.swept(wrong, patterns, care=care, first=flat(filled))
        return Lemma(theorem, free, literals, open_bits)
