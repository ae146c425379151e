"""Programs of the substitution calculus, SC."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property

from bnlogic.models import formula
from bnlogic.models.base import Model
from bnlogic.models.formula import Formula
from bnlogic.models.program import BooleanModel, Program
from bnlogic.numbers.system import Number


@dataclass(frozen=True, kw_only=True)
class ScProgram(BooleanModel):
    """An SC program. Its propositions are the inputs, and their rules keep their values.

    It is no `Program`, so that no method which expects constant initial values is given one.
    """

    rules: tuple[Formula, ...]
    # The terminal clauses, over the propositions. One that is a constant is in `initial` instead.
    terminal: Mapping[int, Formula]
    terminal_lines: Mapping[int, int] = field(default_factory=dict, compare=False)

    @cached_property
    def iteration(self) -> Program:
        """The program with these rules in which each variable of `terminal` is a further input.
        Where `terminal` is empty, it has the same runs.
        """
        shared = {each.name: getattr(self, each.name) for each in fields(BooleanModel)}
        return Program(rules=self.rules, **shared)

    @cached_property
    def derived(self) -> Collection[int]:
        return self.terminal.keys() - self.initial.keys()

    def derived_from(self, variable: int) -> Collection[int]:
        return formula.atoms(self.terminal.get(variable, ()))

    @property
    def variables(self) -> list[int]:
        """The schema variables, which are all but the propositions."""
        return sorted({*self.initial, *self.terminal})

    def terminal_clause(self, variable: int) -> Formula:
        if variable in self.initial:
            return (formula.TRUE if self.initial[variable] else formula.FALSE,)
        return self.terminal[variable]

    @cached_property
    def _clauses(self) -> list[Formula]:
        return [x for at in self.variables for x in (self.terminal_clause(at), self.rules[at])]

    @cached_property
    def size(self) -> int:
        return sum(map(formula.size, self._clauses))

    @cached_property
    def depth(self) -> int:
        return max(map(formula.depth, self._clauses), default=0)

    @cached_property
    def _terminal_branches(self) -> dict[int, formula.Branches]:
        return {x: formula.Branches(self.terminal[x]) for x in self.derived}

    def start_state(self, inputs: Sequence[Number]) -> list[Number]:
        given = dict(zip(self.inputs, inputs, strict=True)) | dict(self.initial)
        state = [given.get(variable, 0) for variable in range(len(self.names))]
        for variable, branches in self._terminal_branches.items():
            state[variable] = branches.evaluate(state)
        return state

    def sources(self, variable: int) -> Collection[int]:
        return formula.atoms(self.rules[variable])

    def cone(self, roots: Collection[int]) -> frozenset[int]:
        cone = super().cone(roots)
        return cone.union(*map(self.derived_from, cone))

    @property
    def watched(self) -> Collection[int]:
        return self.iteration.watched

    @property
    def round_cost(self) -> int:
        return self.iteration.round_cost

    def keeps_value(self, variable: int) -> bool:
        return self.iteration.keeps_value(variable)

    def fire(self, variable: int, state: Sequence[Number]) -> Number:
        return self.iteration.fire(variable, state)

    def changes(self, state: Sequence[Number], among: Collection[int]) -> list[tuple[int, Number]]:
        return self.iteration.changes(state, among)

    def meets_condition(self, state: Sequence[Number]) -> bool:
        return self.iteration.meets_condition(state)


def plain_program(model: Model) -> Program | None:
    """The model as a BNL program with the very same states, if it is one but for its spelling."""
    if isinstance(model, ScProgram) and not model.derived:
        return model.iteration
    return model if isinstance(model, Program) else None
