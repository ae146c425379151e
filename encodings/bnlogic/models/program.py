"""Programs of Boolean network logic."""

from abc import abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

from bnlogic.models import formula
from bnlogic.models.base import Model
from bnlogic.models.formula import Formula
from bnlogic.numbers.forms import Form
from bnlogic.numbers.system import Number


@dataclass(frozen=True, kw_only=True)
class BooleanModel(Model):
    """A model whose variables are bits: a program of BNL or of SC, or a self-feeding circuit."""

    # From the `system` and `raw` lines: the inputs are numbers in this form.
    input_form: Form | None = None

    @property
    def output_form(self) -> Form | None:
        return Form(self.input_form.system) if self.input_form else None

    @property
    @abstractmethod
    def size(self) -> int: ...

    @property
    @abstractmethod
    def depth(self) -> int: ...


@dataclass(frozen=True, kw_only=True)
class Program(BooleanModel):
    rules: tuple[Formula, ...]

    @cached_property
    def size(self) -> int:
        return sum(map(formula.size, self.rules))

    @cached_property
    def depth(self) -> int:
        return max(map(formula.depth, self.rules))

    @cached_property
    def round_cost(self) -> int:
        return 2 * sum(map(len, self.rules)) + 4 * len(self.rules)

    @cached_property
    def _branches(self) -> list[formula.Branches]:
        return list(map(formula.Branches, self.rules))

    @cached_property
    def _condition_branches(self) -> formula.Branches:
        return formula.Branches(self.attention.condition or (formula.TRUE,))

    @property
    def watched(self) -> Collection[int]:
        return formula.atoms(self.attention.condition or ())

    def sources(self, variable: int) -> Collection[int]:
        return formula.atoms(self.rules[variable])

    def keeps_value(self, variable: int) -> bool:
        return self.rules[variable] == (variable,)

    def fire(self, variable: int, state: Sequence[Number]) -> Number:
        return self._branches[variable].evaluate(state)

    def meets_condition(self, state: Sequence[Number]) -> bool:
        return self._condition_branches.evaluate(state) == 1


def number_names(bit_names: Sequence[str], form: Form, fallback: str) -> list[str]:
    """A name for each number in a row of forms; failing their own, `fallback` with 0, 1, …"""
    count = len(bit_names) // form.width
    return shared_prefixes(bit_names, form.width) or [f"{fallback}{at}" for at in range(count)]


def shared_prefixes(bit_names: Sequence[str], width: int) -> list[str] | None:
    """`a` for each group of bits that are all named `a_…`; None unless that tells groups apart."""
    names = []
    for start in range(0, len(bit_names), width):
        words = zip(*(name.split("_") for name in bit_names[start : start + width]), strict=False)
        shared = takewhile(lambda column: len(set(column)) == 1, words)
        names.append("_".join(column[0] for column in shared))
    groups = {tuple(bit_names[at : at + width]) for at in range(0, len(bit_names), width)}
    return names if all(names) and len(set(names)) == len(groups) else None
