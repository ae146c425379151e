"""The reference rounding model. Every circuit and every proof answers to this page."""

from enum import StrEnum

from bnlogic.numbers.ieee import (
    INFINITY,
    MINUS_INFINITY,
    MINUS_ZERO,
    AnySystem,
    IeeeSystem,
    Special,
    is_negative,
    real,
)
from bnlogic.numbers.system import Number, Parts, System, magnitude


class Rounding(StrEnum):
    NEAREST = "nearest"
    TRUNCATE = "truncate"


def round_into(system: AnySystem, exact: Number, rounding: Rounding = Rounding.NEAREST) -> Number:
    if isinstance(system, IeeeSystem):
        return _round_ieee(system, exact, rounding)
    size = _round_size(system, magnitude(exact), rounding)
    return -size if exact < 0 else size


def converted(system: AnySystem, value: Number, rounding: Rounding = Rounding.NEAREST) -> Number:
    """Rounds a value of another system. An IEEE format keeps −0, the infinities and NaN."""
    if isinstance(system, IeeeSystem) and isinstance(value, Special):
        return value
    return round_into(system, real(value), rounding)


def _round_size(system: System, size: Number, rounding: Rounding) -> Number:
    nearest = rounding is Rounding.NEAREST
    if size >= system.greatest:
        return system.greatest
    if size < system.least:
        return system.least if nearest and 2 * size > system.least else 0
    exponent, significand, rest, unit = system.split(size)
    # In an odd base, "even" is about the whole significand and not its last digit.
    if nearest and (2 * rest > unit or (2 * rest == unit and significand % 2 == 1)):
        significand += 1
    return system.value(Parts(False, significand, exponent))


def _round_ieee(system: IeeeSystem, exact: Number, rounding: Rounding) -> Number:
    negative = is_negative(exact)
    code, rest, unit = system.split(-exact if negative else exact)
    if rounding is Rounding.TRUNCATE:
        code = min(code, system.infinity_code - 1)
    elif 2 * rest > unit or (2 * rest == unit and code % 2 == 1):
        code += 1
    if code >= system.infinity_code:
        return MINUS_INFINITY if negative else INFINITY
    size = system.size_of(code)
    return (-size or MINUS_ZERO) if negative else size


def neighbours(system: AnySystem, exact: Number) -> tuple[Number | None, Number | None]:
    """The greatest member ≤ `exact` and the least member ≥ it; None where there is none."""
    size = magnitude(exact)
    inner = round_into(system, size, Rounding.TRUNCATE)
    outer: Number | None
    if inner == size:
        outer = inner
    elif inner == system.greatest:
        outer = None
    elif inner == 0:
        outer = system.least
    elif isinstance(system, IeeeSystem):
        outer = system.size_of(system.split(inner)[0] + 1)
    else:
        parts = system.parts(inner)
        outer = system.value(Parts(False, parts.significand + 1, parts.exponent))
    if exact < 0:
        return (None if outer is None else -outer), -inner
    return inner, outer
