"""Conditions as circuits, on numbers that may be in different systems."""

import math
from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

from bnlogic.aig import words
from bnlogic.aig.aig import FALSE, TRUE, Aig
from bnlogic.aig.formulas import lower_formula
from bnlogic.aig.words import Word
from bnlogic.models.attention import RELATIONS, NodeValue, mirrored
from bnlogic.models.conditions import Condition, shifted
from bnlogic.numbers.rounding import converted
from bnlogic.numbers.system import Number
from bnlogic.reference.floats import Float, NumberCircuits
from bnlogic.reference.values import SymbolicValue, ValueCircuits, choice, related


class Symbolic(NamedTuple):
    value: SymbolicValue
    # Those of its system. A choice needs none.
    circuits: ValueCircuits | None = None

    @classmethod
    def of_bit(cls, literal: int) -> "Symbolic":
        return cls({0: literal ^ 1, 1: literal})


def rounded(x: Symbolic, target: ValueCircuits) -> Symbolic:
    """Into another system of the same base. The target's rounding is `nearest`."""
    if not isinstance(x.value, Float):
        system = target.arithmetic.numbers
        return Symbolic(choice(target.aig, ((converted(system, a), b) for a, b in x.value.items())))
    assert x.circuits
    return Symbolic(target.floats.round_from(x.circuits.floats.unpacked(x.value)), target)


def lower_condition(aig: Aig, condition: Condition, variable: Callable[[int], Symbolic]) -> int:
    def operand(side: NodeValue | Number) -> Symbolic:
        return variable(side.node) if isinstance(side, NodeValue) else Symbolic({side: TRUE})

    atoms = [
        _compare(aig, operand(each.left), each.relation, operand(each.right), each.offset)
        for each in condition.comparisons
    ]
    return lower_formula(aig, condition.code, atoms)


def _compare(aig: Aig, left: Symbolic, relation: str, right: Symbolic, offset: Number) -> int:
    a, b = left.value, right.value
    if not isinstance(b, Float):
        return aig.any(
            aig.and_(literal, _against(aig, left, relation, shifted(value, offset)))
            for value, literal in b.items()
        )
    if not isinstance(a, Float):
        return _compare(aig, right, mirrored(relation), left, -offset)
    assert left.circuits
    assert right.circuits
    ours, theirs = left.circuits.floats, right.circuits.floats
    if ours.system == theirs.system and offset == 0:
        return left.circuits.compare(a, relation, b)
    unordered = aig.or_(ours.is_nan(a), theirs.is_nan(b))
    return related(relation, *order(ours, a, theirs, b, offset), unordered, aig)


def _against(aig: Aig, x: Symbolic, relation: str, bound: Number) -> int:
    if isinstance(x.value, Float):
        assert x.circuits
        return x.circuits.against(x.value, relation, bound)
    return aig.any(literal for each, literal in x.value.items() if RELATIONS[relation](each, bound))


def order(
    ours: NumberCircuits, a: Float, theirs: NumberCircuits, b: Float, offset: Number = 0
) -> tuple[int, int]:
    """Whether a is below b + offset, and whether above, unless one is NaN. All three are scaled
    to whole numbers.
    """
    aig = ours.aig
    (x, x_unit), (y, y_unit) = _multiple(ours, a), _multiple(theirs, b)
    scale = math.lcm(x_unit.denominator, y_unit.denominator, offset.denominator)
    x, y = _times(aig, x, int(x_unit * scale)), _times(aig, y, int(y_unit * scale))
    width = max(len(x), len(y), int(offset * scale).bit_length()) + 3
    total = words.constant(-int(offset * scale), width)
    for size, negative in ((x, a.negative), (y, b.negative ^ 1)):
        term = [aig.xor(bit, negative) for bit in words.resized(size, width)]
        total = words.add(aig, total, term, negative)[:width]
    below, above = total[-1], aig.and_(total[-1] ^ 1, aig.any(total))

    def extent(circuits: NumberCircuits, value: Float) -> Word:
        """0 for minus infinity, 1 for what is finite, and 2 for infinity."""
        infinite = circuits.is_infinite(value)
        return [infinite ^ 1, aig.and_(infinite, value.negative ^ 1)]

    first, second = extent(ours, a), extent(theirs, b)
    finite = aig.and_(first[0], second[0])
    return (
        aig.mux(finite, below, words.less(aig, first, second)),
        aig.mux(finite, above, words.less(aig, second, first)),
    )


def _multiple(circuits: NumberCircuits, x: Float) -> tuple[Word, Fraction]:
    """The size, as a whole number of some unit."""
    aig, base, exact = circuits.aig, circuits.system.base, circuits.unpacked(x)
    size = circuits.digits.to_binary(exact.digits)
    for place, bit in enumerate(exact.exponent):
        size = words.mux(aig, bit, _times(aig, size, base ** (1 << place)), size)
    return size, Fraction(base) ** (exact.offset - len(exact.digits))


def _times(aig: Aig, word: Word, factor: int) -> Word:
    twos = (factor & -factor).bit_length() - 1
    odd = factor >> twos
    return [FALSE] * twos + (word if odd == 1 else words.multiply(aig, word, words.constant(odd)))
