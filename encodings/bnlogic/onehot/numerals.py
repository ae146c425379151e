"""A one-hot form, taken apart into its signs and digits."""

from collections.abc import Sequence
from typing import NamedTuple

from bnlogic.models.formula import Formula
from bnlogic.models.terms import constant, negate
from bnlogic.numbers.forms import Form
from bnlogic.numbers.system import Number
from bnlogic.onehot.digits import Digits


class Numeral(NamedTuple):
    exponent_plus: Formula
    plus: Formula
    # The digits of |e|, and those of the fraction, the lowest first.
    exponent: Digits
    fraction: Digits

    @classmethod
    def of(cls, form: Form, bits: Sequence[Formula]) -> "Numeral":
        base = form.system.base
        digits = [list(bits[start : start + base]) for start in range(2, form.width, base)]
        if base == 2:
            digits = [[negate(one), one] for _, one in digits]
        split = form.exponent_digits
        return cls(bits[0], bits[1], digits[:split][::-1], digits[split:][::-1])

    @property
    def bits(self) -> list[Formula]:
        digits = [*reversed(self.exponent), *reversed(self.fraction)]
        return [self.exponent_plus, self.plus, *(wire for digit in digits for wire in digit)]


def constant_bits(form: Form, value: Number) -> list[Formula]:
    return [constant(bit) for bit in form.encode(value)]


def bit_names(number: str, form: Form) -> list[str]:
    """`a_e1_is2` says that the first digit of a's exponent is 2, and `a_d3_is0` that d3 is 0."""
    first = 0 if form.raw else 1
    digits = [f"e{place}" for place in range(1, form.exponent_digits + 1)]
    digits += [f"d{place}" for place in range(first, first + form.fraction_digits)]
    wires = [f"{digit}_is{value}" for digit in digits for value in range(form.system.base)]
    return [f"{number}_{wire}" for wire in ("eplus", "plus", *wires)]
