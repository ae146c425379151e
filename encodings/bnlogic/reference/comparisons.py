"""Conditions as circuits, on numbers that may be in different systems."""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import NamedTuple

from bnlogic.aig import words
from bnlogic.aig.aig import FALSE, TRUE, Aig
from bnlogic.aig.formulas import lower_formula
from bnlogic.aig.words import Word
from bnlogic.models.attention import RELATIONS, NodeValue, mirrored
from bnlogic.models.conditions import Condition, shifted
from bnlogic.models.linear import LinearComparison
from bnlogic.numbers.ieee import INFINITY, MINUS_INFINITY, is_finite, real
from bnlogic.numbers.rounding import converted
from bnlogic.numbers.system import Number, magnitude
from bnlogic.reference.floats import Float, NumberCircuits
from bnlogic.reference.values import SymbolicValue, ValueCircuits, choice, related


class Symbolic(NamedTuple):
    value: SymbolicValue
    # The circuits of the value's system. A choice needs none.
    circuits: ValueCircuits | None = None

    @classmethod
    def of_bit(cls, literal: int) -> "Symbolic":
        return cls({0: literal ^ 1, 1: literal})


def rounded(x: Symbolic, target: ValueCircuits) -> Symbolic:
    """Round into another system of the same base. The target's rounding is `nearest`."""
    if not isinstance(x.value, Float):
        system = target.arithmetic.numbers
        return Symbolic(choice(target.aig, ((converted(system, a), b) for a, b in x.value.items())))
    assert x.circuits
    return Symbolic(target.floats.round_from(x.circuits.floats.unpacked(x.value)), target)


def lower_condition(aig: Aig, condition: Condition, variable: Callable[[int], Symbolic]) -> int:
    def operand(side: NodeValue | Number) -> Symbolic:
        return variable(side.node) if isinstance(side, NodeValue) else Symbolic({side: TRUE})

    atoms = [
        _compare_sum(aig, [(variable(x), c) for x, c in each.terms], each.relation, each.bound)
        if isinstance(each, LinearComparison)
        else _compare(aig, operand(each.left), each.relation, operand(each.right), each.offset)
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


def _compare_sum(
    aig: Aig, terms: Sequence[tuple[Symbolic, Number]], relation: str, bound: Number
) -> int:
    """The circuit of a `LinearComparison`. The bound is finite, or is infinity."""
    # For each term, whether it is +∞, whether −∞, and whether NaN.
    ups, downs, nans = [], [], []
    for x, coefficient in terms:
        up, down = (_against(aig, x, "==", end) for end in (INFINITY, MINUS_INFINITY))
        nans.append(_against(aig, x, "<=", INFINITY) ^ 1)
        if coefficient == 0:
            nans += up, down
        ups.append(up if coefficient > 0 else down)
        downs.append(down if coefficient > 0 else up)
    up, down = aig.any(ups), aig.any(downs)
    unordered = aig.any([*nans, aig.and_(up, down)])
    if bound == INFINITY:
        return related(relation, up ^ 1, FALSE, unordered, aig)
    below, above = _order_of_sum(aig, [_scaled(aig, x, c) for x, c in terms], bound)
    infinite = aig.or_(up, down)
    return related(
        relation, aig.mux(infinite, down, below), aig.mux(infinite, up, above), unordered, aig
    )


class _Multiple(NamedTuple):
    """The finite number ±size · unit, where the size is a whole number and the unit is ≥ 0."""

    negative: int
    size: Word
    unit: Fraction


def _scaled(aig: Aig, x: Symbolic, coefficient: Number) -> _Multiple:
    """The product of a value with a coefficient. It has no meaning if the value is not finite."""
    if isinstance(x.value, Float):
        assert x.circuits
        negative, size, unit = _multiple(x.circuits.floats, x.value)
    else:
        cases = [(real(v), literal) for v, literal in x.value.items() if is_finite(v)]
        unit = Fraction(1, math.lcm(*(v.denominator for v, _ in cases)))
        sizes = [int(magnitude(v) / unit) for v, _ in cases]
        width = max(sizes, default=0).bit_length()
        rows = (words.constant(each, width) for each in sizes)
        size = words.select(aig, (literal for _, literal in cases), rows, width)
        negative = aig.any(literal for v, literal in cases if v < 0)
    return _Multiple(negative ^ (coefficient < 0), size, unit * magnitude(coefficient))


def _order_of_sum(aig: Aig, terms: Sequence[_Multiple], bound: Number) -> tuple[int, int]:
    """Whether the sum is below the bound, and whether above. All are scaled to whole numbers."""
    scale = math.lcm(bound.denominator, *(term.unit.denominator for term in terms))
    sizes = [(_times(aig, x.size, int(x.unit * scale)), x.negative) for x in terms if x.unit]
    width = max([int(bound * scale).bit_length(), *(len(size) for size, _ in sizes)])
    width += len(sizes).bit_length() + 1
    total = words.constant(-int(bound * scale), width)
    for size, negative in sizes:
        term = [aig.xor(bit, negative) for bit in words.resized(size, width)]
        total = words.add(aig, total, term, negative)[:width]
    return total[-1], aig.and_(total[-1] ^ 1, aig.any(total))


def order(
    ours: NumberCircuits, a: Float, theirs: NumberCircuits, b: Float, offset: Number = 0
) -> tuple[int, int]:
    """Whether a is below b + offset, and whether above, unless one is NaN."""
    aig = ours.aig
    difference = [_multiple(ours, a), _multiple(theirs, b)._replace(negative=b.negative ^ 1)]
    below, above = _order_of_sum(aig, difference, offset)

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


def _multiple(circuits: NumberCircuits, x: Float) -> _Multiple:
    aig, base, exact = circuits.aig, circuits.system.base, circuits.unpacked(x)
    size = circuits.digits.to_binary(exact.digits)
    for place, bit in enumerate(exact.exponent):
        size = words.mux(aig, bit, _times(aig, size, base ** (1 << place)), size)
    return _Multiple(x.negative, size, Fraction(base) ** (exact.offset - len(exact.digits)))


def _times(aig: Aig, word: Word, factor: int) -> Word:
    twos = (factor & -factor).bit_length() - 1
    odd = factor >> twos
    return [FALSE] * twos + (word if odd == 1 else words.multiply(aig, word, words.constant(odd)))
