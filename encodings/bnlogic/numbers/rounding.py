"""The reference rounding model. Every circuit and every proof answers to this page."""

from enum import StrEnum

from bnlogic.numbers.system import Number, Parts, System, magnitude


class Rounding(StrEnum):
    NEAREST = "nearest"
    TRUNCATE = "truncate"


def round_into(system: System, exact: Number, rounding: Rounding = Rounding.NEAREST) -> Number:
    size = _round_size(system, magnitude(exact), rounding)
    return -size if exact < 0 else size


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


def neighbours(system: System, exact: Number) -> tuple[Number | None, Number | None]:
    """The greatest member ≤ `exact` and the least member ≥ it; None where there is none."""
    size = magnitude(exact)
    inner = _round_size(system, size, Rounding.TRUNCATE)
    outer: Number | None
    if inner == size:
        outer = inner
    elif inner == system.greatest:
        outer = None
    elif inner == 0:
        outer = system.least
    else:
        parts = system.parts(inner)
        outer = system.value(Parts(False, parts.significand + 1, parts.exponent))
    if exact < 0:
        return (None if outer is None else -outer), -inner
    return inner, outer
