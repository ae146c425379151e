"""The public face of a number system."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from bnlogic.numbers.forms import Form
from bnlogic.numbers.ieee import AnySystem, Special
from bnlogic.numbers.rounding import Rounding, round_into
from bnlogic.numbers.system import System
from verifier.api.arguments import checked
from verifier.errors import InputError
from verifier.formats.arguments.inputs import Given, number_of, value_for
from verifier.formats.arguments.systems import any_system_of


@dataclass(frozen=True, init=False, repr=False)
class NumberSystem:
    """`NumberSystem(p, q, base)`, or an IEEE format as in `NumberSystem("float16")`.

    Every argument `system` takes one.
    """

    _system: AnySystem

    def __init__(self, *system: str | int | tuple[int, int, int]) -> None:
        text = str(system[0]) if len(system) == 1 else ",".join(map(str, system))
        object.__setattr__(self, "_system", any_system_of(text))

    def round(self, value: Given, rounding: str = "nearest") -> Fraction | int:
        """The member that a number is rounded to, by "nearest" or "truncate"."""
        if rounding not in list(Rounding):
            raise InputError(f"`rounding` is one of {', '.join(Rounding)}")
        exact = value_for(self._system, "value", value)
        if isinstance(exact, Special):
            return exact
        return round_into(self._system, exact, Rounding(rounding))

    def encode(self, value: Given) -> tuple[int, ...]:
        """The one-hot form of the nearest member, as a translated program reads it."""
        return tuple(self._form().encode(self.round(value)))

    @checked
    def decode(self, bits: str | Sequence[Given]) -> Fraction | int:
        """The member that has this one-hot form."""
        form = self._form()
        given = "".join(bits.split()).removeprefix("0b") if isinstance(bits, str) else bits
        if len(given) != form.width:
            raise InputError(f"a number of {self} is {form.width} bits, and not {len(given)}")
        if (member := form.decode([number_of("bit", bit) for bit in given])) is None:
            raise InputError(f"these bits are not the form of a member of {self}")
        return member

    @property
    def least(self) -> Fraction | int:
        """The least positive member."""
        return self._system.least

    @property
    def greatest(self) -> Fraction | int:
        """The greatest finite member."""
        return self._system.greatest

    def __contains__(self, value: Given) -> bool:
        exact = value_for(self._system, "value", value)
        return isinstance(exact, Special) or exact in self._system

    def __str__(self) -> str:
        return str(self._system)

    def __repr__(self) -> str:
        return f"NumberSystem{self}" if str(self)[0] == "(" else f"NumberSystem('{self}')"

    def _form(self) -> Form:
        if not isinstance(self._system, System):
            raise InputError(f"{self} has no one-hot form; only a system (p, q, base) has")
        return Form(self._system)
