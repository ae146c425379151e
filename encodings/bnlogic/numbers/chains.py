"""A long chain of fused multiply-adds on integers, many times faster than on fractions.

Every member of an IEEE format is an integer over a power of two. Over a common denominator,
rounding a sum is clearing the low bits of an integer.
"""

from collections.abc import Sequence
from operator import mul
from typing import NamedTuple

from bnlogic.numbers.ieee import IeeeSystem
from bnlogic.numbers.system import Number, ratio


class Scaled(NamedTuple):
    """Numbers over one denominator, which is a power of two."""

    numerators: list[int]
    denominator: int
    largest: int

    @classmethod
    def of(cls, members: Sequence[Number] | Sequence[float]) -> "Scaled":
        pairs = [x.as_integer_ratio() for x in members]
        common = max(bottom for _, bottom in pairs)
        numerators = [top * (common // bottom) for top, bottom in pairs]
        return cls(numerators, common, max(map(abs, numerators)))


def fused_chain(system: IeeeSystem, weights: Scaled, operands: Scaled) -> Number | None:
    """The products, added to +0 one by one with rounding to nearest. The result is None where an
    overflow or a negative zero cannot be ruled out.
    """
    denominator, digits = weights.denominator * operands.denominator, system.p
    # Rounding moves a sum by no more than its last term, since the sum before it is a member.
    reach = 2 * len(weights.numerators) * weights.largest * operands.largest
    if reach > system.greatest * denominator:
        return None
    total, subnormal = 0, denominator.bit_length() - system.least.denominator.bit_length()
    for product in filter(None, map(mul, weights.numerators, operands.numerators)):
        total += product
        if (lost := total.bit_length() - digits) < subnormal:
            lost = subnormal
        if lost > 0:
            total = (total + (1 << lost - 1) - 1 + (total >> lost & 1)) >> lost << lost
    return None if total == 0 and subnormal > 0 else ratio(total, denominator)
