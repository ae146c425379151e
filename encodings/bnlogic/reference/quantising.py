"""The reference circuits of quantising and pooling in an IEEE format."""

from bnlogic.aig import words
from bnlogic.aig.aig import FALSE
from bnlogic.numbers.system import Number
from bnlogic.reference.digits import flat
from bnlogic.reference.floats import Exact, Float
from bnlogic.reference.ieee import IeeeCircuits


def quotient(circuits: IeeeCircuits, x: Float, divisor: Number) -> Float:
    """x over a member other than 0, rounded once."""
    aig, number = circuits.aig, circuits.unpacked(x)
    top, bottom = abs(divisor.numerator), divisor.denominator
    twos = (top & -top).bit_length() - 1
    odd, power = top >> twos, twos - (bottom.bit_length() - 1)
    # Even the least subnormal then has a quotient of two bits more than the format.
    padded = [FALSE] * (circuits.system.p + 2 + odd.bit_length()) + flat(number.digits)
    bits, remainder = words.divide(aig, padded, odd) if odd > 1 else (padded, [])
    digits = [[bit] for bit in (aig.any(remainder), *bits)]
    signed = circuits.negate(x) if divisor < 0 else x
    exact = Exact(signed.negative, number.exponent, number.offset - power, digits, len(bits))
    return circuits.mux(aig.all(x.exponent), signed, circuits.round_from(exact))


def nearest_whole(circuits: IeeeCircuits, x: Float) -> Float:
    """The nearest whole number. A tie goes to the even one, and a zero is +0.

    From 2^(p−1) on every member is whole. So adding that number rounds a smaller one as is wanted,
    and taking it away again is exact.
    """
    aig, system = circuits.aig, circuits.system
    nearest, limit = IeeeCircuits(aig, system), circuits.constant(1 << system.p - 1)
    away = limit._replace(negative=x.negative)
    whole = nearest.add(nearest.add(x, away), nearest.negate(away))
    return circuits.mux(words.less(aig, x.size, limit.size), whole, x)


def greater(circuits: IeeeCircuits, a: Float, b: Float) -> Float:
    """The greater value: the first of two that compare as equal, and NaN if either is."""
    return circuits.mux(circuits.aig.or_(circuits.less(a, b), circuits.is_nan(b)), b, a)
