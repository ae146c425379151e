"""Floating-point systems S = (p, q, β) and their members."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

# Whole values are kept as `int`, which hashes and compares many times faster than `Fraction`.
# Never divide two of these with `/`.
Number = Fraction | int

MAX_BASE = 1024
MAX_SIGNIFICAND_BITS = 4096
MAX_RANGE_BITS = 2**19


def ratio(numerator: int, denominator: int) -> Number:
    """The exact quotient, as an `int` where it is whole."""
    return Fraction(numerator, denominator) if numerator % denominator else numerator // denominator


def magnitude(value: Number) -> Number:
    """`abs`, whose result on a union the type checker cannot follow."""
    return -value if value < 0 else value


class Parts(NamedTuple):
    """The member ±significand × β^(exponent − p). Zero is positive and has the least exponent."""

    negative: bool
    significand: int
    exponent: int


@dataclass(frozen=True)
class System:
    """0 and ±0.d1…dp × β^e, with d1 ≠ 0 and |e| ≤ β^q − 1."""

    p: int
    q: int
    base: int

    def __post_init__(self) -> None:
        if self.p < 1 or self.q < 1 or self.base < 2:
            raise ValueError("a system needs P ≥ 1, Q ≥ 1 and BASE ≥ 2")
        if self.base > MAX_BASE:
            raise ValueError(f"the base is past the limit of {MAX_BASE}")
        digit_bits = math.log2(self.base)
        if self.p > MAX_SIGNIFICAND_BITS / digit_bits:
            raise ValueError(f"BASE^P is past the limit of 2^{MAX_SIGNIFICAND_BITS}")
        if self.q > MAX_RANGE_BITS.bit_length() or self.base**self.q * digit_bits > MAX_RANGE_BITS:
            raise ValueError(f"the greatest number is past the limit of 2^{MAX_RANGE_BITS}")

    def __str__(self) -> str:
        return f"({self.p},{self.q},{self.base})"

    @cached_property
    def max_exponent(self) -> int:
        return int(self.base**self.q) - 1

    @cached_property
    def significands(self) -> range:
        """The significands of the members other than zero."""
        return range(self.base ** (self.p - 1), self.base**self.p)

    @cached_property
    def least(self) -> Number:
        """The least positive member."""
        return self.value(Parts(False, self.significands.start, -self.max_exponent))

    @cached_property
    def greatest(self) -> Number:
        return self.value(Parts(False, self.significands.stop - 1, self.max_exponent))

    @property
    def member_count(self) -> int:
        per_exponent = self.significands.stop - self.significands.start
        return 1 + 2 * per_exponent * (2 * self.max_exponent + 1)

    def members(self) -> Iterator[Number]:
        """Every member, by rising size."""
        yield 0
        for exponent in range(-self.max_exponent, self.max_exponent + 1):
            for significand in self.significands:
                size = self.value(Parts(False, significand, exponent))
                yield size
                yield -size

    def value(self, parts: Parts) -> Number:
        signed = -parts.significand if parts.negative else parts.significand
        shift = parts.exponent - self.p
        if shift >= 0:
            return signed * int(self.base**shift)
        return ratio(signed, self.base**-shift)

    def split(self, size: Number) -> tuple[int, int, int, int]:
        """Write a positive number as (m + rest/unit) × β^(e − p), and return (e, m, rest, unit).

        m has exactly p digits and 0 ≤ rest < unit. The exponent e is not held to the range.
        """
        bits = size.numerator.bit_length() - size.denominator.bit_length()
        exponent = math.floor(bits / math.log2(self.base)) + 1  # a guess, which the loop corrects
        while True:
            shift = self.p - exponent
            unit = size.denominator * self.base ** max(-shift, 0)
            significand, rest = divmod(size.numerator * self.base ** max(shift, 0), unit)
            if significand in self.significands:
                return exponent, significand, rest, unit
            exponent += 1 if significand >= self.significands.stop else -1

    def parts(self, member: Number) -> Parts:
        if member == 0:
            return Parts(False, 0, -self.max_exponent)
        exponent, significand, rest, _ = self.split(magnitude(member))
        if rest or abs(exponent) > self.max_exponent:
            raise ValueError(f"not a member of {self}")
        return Parts(member < 0, significand, exponent)

    def __contains__(self, value: Number) -> bool:
        if value == 0:
            return True
        exponent, _, rest, _ = self.split(magnitude(value))
        return rest == 0 and abs(exponent) <= self.max_exponent

    def digits(self, whole: int, count: int) -> list[int]:
        """The last `count` digits of a whole number, most significant first."""
        digits = []
        for _ in range(count):
            whole, digit = divmod(whole, self.base)
            digits.append(digit)
        return digits[::-1]

    def from_digits(self, digits: list[int]) -> int:
        whole = 0
        for digit in digits:
            whole = whole * self.base + digit
        return whole
