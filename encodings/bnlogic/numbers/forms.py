"""One-hot forms: the bits by which a program reads and prints numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from bnlogic.numbers.system import Number, Parts, System, magnitude, ratio


@dataclass(frozen=True)
class Form:
    """The exponent's sign, the fraction's sign, the exponent's digits, the fraction's digits.

    With `raw` = (p′, q′) it is the form of S+(p′, q′): any signs and digits, and one more
    fraction digit, which stands before the point.
    """

    system: System
    raw: tuple[int, int] | None = None

    def __post_init__(self) -> None:
        if self.raw is not None:
            if self.raw[0] < self.system.p or self.raw[1] < self.system.q:
                raise ValueError(f"raw numbers need at least the digits of {self.system}")
            System(*self.raw, self.system.base)  # holds them to the same limits

    def __str__(self) -> str:
        if self.raw is None:
            return str(self.system)
        return f"{self.system} raw ({self.raw[0]},{self.raw[1]})"

    @property
    def exponent_digits(self) -> int:
        return self.raw[1] if self.raw else self.system.q

    @property
    def fraction_digits(self) -> int:
        return self.raw[0] + 1 if self.raw else self.system.p

    @property
    def width(self) -> int:
        return 2 + self.system.base * (self.exponent_digits + self.fraction_digits)

    def encode(self, value: Number) -> list[int]:
        """The form of a value. Raises ValueError if it has none."""
        parts = self._raw_parts(value, *self.raw) if self.raw else self.system.parts(value)
        digits = self.system.digits(abs(parts.exponent), self.exponent_digits)
        digits += self.system.digits(parts.significand, self.fraction_digits)
        return self.assemble(parts.exponent >= 0, not parts.negative, digits)

    def assemble(self, exponent_plus: bool, fraction_plus: bool, digits: list[int]) -> list[int]:
        places = range(self.system.base)
        signs = [int(exponent_plus), int(fraction_plus)]
        return signs + [int(place == digit) for digit in digits for place in places]

    def decode(self, bits: Sequence[Number]) -> Number | None:
        """The value with this form, or None if the bits are not a form."""
        base = self.system.base
        groups = [list(bits[start : start + base]) for start in range(2, self.width, base)]
        if any(group.count(1) != 1 for group in groups) or not set(bits) <= {0, 1}:
            return None
        digits = [group.index(1) for group in groups]
        exponent = self.system.from_digits(digits[: self.exponent_digits]) * (1 if bits[0] else -1)
        fraction = self.system.from_digits(digits[self.exponent_digits :]) * (1 if bits[1] else -1)
        exact = fraction * Fraction(base) ** (exponent - (self.raw or (self.system.p,))[0])
        value = ratio(exact.numerator, exact.denominator)
        if self.raw or (value in self.system and self.encode(value) == list(bits)):
            return value
        return None

    def split(self, bits: Sequence[Number]) -> list[Sequence[Number]]:
        """Cut a row of forms into one group of bits a number."""
        return [bits[start : start + self.width] for start in range(0, len(bits), self.width)]

    def _raw_parts(self, value: Number, p: int, q: int) -> Parts:
        wide = System(p, q, self.system.base)
        if value == 0:
            return Parts(False, 0, 0)
        exponent = max(wide.split(magnitude(value))[0] - 1, -wide.max_exponent)
        significand = magnitude(value) * Fraction(wide.base) ** (p - exponent)
        if significand.denominator != 1 or exponent > wide.max_exponent:
            raise ValueError(f"not a raw number of {self}")
        return Parts(value < 0, significand.numerator, exponent)
