"""IEEE 754 binary formats, and the values of theirs that no ratio can spell."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, Self, final

from bnlogic.numbers.system import Number, System, magnitude, ratio


@final
class Special(Fraction):
    """An infinity, NaN or negative zero. `float` gives its value, and it is ordered as that is.

    It equals only itself, so that states and caches tell the two zeros apart and find a NaN again.
    It is a Fraction only to go wherever a number goes: it has no numerator, so arithmetic that is
    not prepared for it fails. Code that runs for every operation asks `type(x) is Special`, since
    `isinstance` is slow for the abstract classes of numbers.
    """

    __slots__ = ("_name",)
    _name: str

    def __new__(cls, name: str) -> Self:
        self = object.__new__(cls)
        self._name = name
        return self

    def __reduce__(self) -> tuple[type[Self], tuple[Any, ...]]:
        return type(self), (self._name,)

    def __deepcopy__(self, _: Any) -> Self:
        return self

    def __str__(self) -> str:
        return self._name

    __repr__ = __str__

    def __float__(self) -> float:
        return float(self._name)

    def __bool__(self) -> bool:
        return bool(float(self))

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(self._name)

    def __eq__(self, other: object) -> bool:
        return type(other) is Special and self._name == other._name

    def __lt__(self, other: Any) -> bool:
        return float(self) < _ordered(other)

    def __le__(self, other: Any) -> bool:
        return float(self) <= _ordered(other)

    def __gt__(self, other: Any) -> bool:
        return float(self) > _ordered(other)

    def __ge__(self, other: Any) -> bool:
        return float(self) >= _ordered(other)


INFINITY, MINUS_INFINITY, NAN, MINUS_ZERO = map(Special, ("inf", "-inf", "nan", "-0"))
SPECIALS = {str(each): each for each in (INFINITY, MINUS_INFINITY, NAN, MINUS_ZERO)}


def _ordered(value: Number) -> Number | float:
    return float(value) if type(value) is Special else value


def is_finite(value: Number) -> bool:
    return type(value) is not Special or value == MINUS_ZERO


def is_negative(value: Number) -> bool:
    if type(value) is Special:
        return value < 0 or value == MINUS_ZERO
    return value.numerator < 0


def real(value: Number) -> Number:
    """The value as a real number, which makes −0 into 0."""
    return 0 if type(value) is Special and value == MINUS_ZERO else value


def of_double(value: float) -> Number:
    if math.isfinite(value) and (value or math.copysign(1, value) > 0):
        return ratio(*value.as_integer_ratio())
    return SPECIALS[f"{value:g}"]


@dataclass(frozen=True)
class IeeeSystem:
    """An IEEE format. Its members are the finite values, among them the subnormals and both
    zeros.
    """

    name: str
    # The significand's bits, with the hidden one, and the exponent's.
    p: int
    exponent_width: int
    base = 2

    def __str__(self) -> str:
        return self.name

    @cached_property
    def bias(self) -> int:
        return (1 << self.exponent_width - 1) - 1

    @cached_property
    def infinity_code(self) -> int:
        return 2 * self.bias + 1 << self.p - 1

    @cached_property
    def least(self) -> Number:
        return self.size_of(1)

    @cached_property
    def greatest(self) -> Number:
        return self.size_of(self.infinity_code - 1)

    @property
    def member_count(self) -> int:
        return 2 * self.infinity_code

    def members(self) -> Iterator[Number]:
        """Every member, by rising size."""
        yield from (0, MINUS_ZERO)
        for code in range(1, self.infinity_code):
            yield from (self.size_of(code), -self.size_of(code))

    def size_of(self, code: int) -> Number:
        """The size that a code stands for. A code is the bits without the sign. Codes are in the
        order of their sizes.
        """
        exponent = max(code >> self.p - 1, 1)
        significand = code - (exponent - 1 << self.p - 1)
        shift = exponent - self.bias - self.p + 1
        return significand << shift if shift >= 0 else ratio(significand, 1 << -shift)

    def split(self, size: Number) -> tuple[int, int, int]:
        """The code at or below a size, and the part rest/unit of the way to the next code.

        Codes go on past the greatest member as if the exponent had no end.
        """
        top, bottom = size.numerator, size.denominator
        power = top.bit_length() - bottom.bit_length()
        power -= top << max(-power, 0) < bottom << max(power, 0)
        exponent = max(power + self.bias, 1) if top else 1
        shift = exponent - self.bias - self.p + 1
        unit = bottom << max(shift, 0)
        significand, rest = divmod(top << max(-shift, 0), unit)
        return (exponent - 1 << self.p - 1) + significand, rest, unit

    def __contains__(self, value: Number) -> bool:
        if isinstance(value, Special):
            return value == MINUS_ZERO
        code, rest, _ = self.split(magnitude(value))
        return rest == 0 and code < self.infinity_code


AnySystem = System | IeeeSystem

FLOAT32 = IeeeSystem("float32", 24, 8)
FLOAT16 = IeeeSystem("float16", 11, 5)
BFLOAT16 = IeeeSystem("bfloat16", 8, 8)
FLOAT64 = IeeeSystem("float64", 53, 11)
FORMATS = {x.name: x for x in (FLOAT32, FLOAT16, BFLOAT16, FLOAT64)}


def includes(wide: AnySystem, narrow: AnySystem) -> bool:
    """Whether `wide` has every member of `narrow`, which has the same base."""
    return wide.p >= narrow.p and wide.greatest >= narrow.greatest and _reaches(wide, narrow)


def covering(left: AnySystem, right: AnySystem) -> AnySystem:
    """A system that has the members of two with one base: one of them, where that will do."""
    for wide, narrow in ((left, right), (right, left)):
        if includes(wide, narrow):
            return wide
    if isinstance(left, IeeeSystem) and isinstance(right, IeeeSystem):
        return FLOAT32
    digits = (x.q if isinstance(x, System) else x.exponent_width for x in (left, right))
    return System(max(left.p, right.p), max(digits), left.base)


def _reaches(wide: AnySystem, narrow: AnySystem) -> bool:
    """Whether `wide` has the smallest members of `narrow`, to their last digit."""
    if isinstance(wide, IeeeSystem) and isinstance(narrow, System):
        return wide.least * (1 << narrow.p - 1) <= narrow.least
    return wide.least <= narrow.least
