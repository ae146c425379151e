"""The plain simulator: one run of one model, by the definitions. It uses no circuit."""

import math
from collections.abc import Collection, Container, Sequence
from typing import NamedTuple

from bnlogic.models.attention import Every
from bnlogic.models.base import Model
from bnlogic.numbers.system import Number

Changes = list[tuple[int, Number]]


class RawOutput(NamedTuple):
    round: int
    values: tuple[Number, ...]


class CycleFinder:
    """Notices when some of the variables are back at earlier values, by Brent's method."""

    def __init__(self, variables: Container[int]) -> None:
        self._variables = variables
        self.period: int | None = None
        self._marked_round = 0
        # The values in the marked round, of the variables that now have others.
        self._departed: dict[int, Number] = {}

    def observe(self, round: int, before: Sequence[Number], changes: Changes) -> None:
        if self.period is not None:
            return
        moved, departed = False, self._departed
        for variable, value in changes:
            if variable in self._variables:
                moved = True
                if departed.setdefault(variable, before[variable]) == value:
                    del departed[variable]
        if not departed or not moved:
            self.period = round - self._marked_round if moved else 1
        elif round > 2 * self._marked_round:
            self._marked_round, self._departed = round, {}


class Run:
    """A model's run on one input."""

    def __init__(self, model: Model, inputs: Sequence[Number]) -> None:
        self._begin(model, model.start_state(inputs))
        self._stale: Collection[int] = range(len(self.state))
        self._changes: Changes | None = None
        self._state_cycle = CycleFinder(range(len(self.state)))
        # The attention may repeat long before the state does, and silence depends on it alone.
        self._attention_cycle = CycleFinder(model.attention_cone)

    def _begin(self, model: Model, state: list[Number]) -> None:
        self.model, self.state = model, state
        self.round = 0
        self.steps_taken = 0
        self.firings = 0
        # True once it is certain that no further output comes.
        self.silent = False
        self._unexamined = 0
        self._quiet_in_cycle = 0

    @property
    def period(self) -> int | None:
        """The period of the run's attractor, once the run is known to be in it."""
        return self._state_cycle.period

    @property
    def attention_period(self) -> int | None:
        """The period of the variables on which the attention depends, once it is known."""
        return self._attention_cycle.period

    def is_at_rest(self) -> bool:
        return not self.changes()

    def changes_among(self, variables: Collection[int]) -> Changes:
        return [change for change in self.changes() if change[0] in variables]

    def changes(self) -> Changes:
        """The variables that differ in the next round, with their values there."""
        if self._changes is None:
            self.firings += len(self._stale)
            self._changes = self.model.changes(self.state, self._stale)
        return self._changes

    def step(self) -> None:
        changes = self.changes()
        self.round += 1
        self.steps_taken += 1
        self._state_cycle.observe(self.round, self.state, changes)
        self._attention_cycle.observe(self.round, self.state, changes)
        for variable, value in changes:
            self.state[variable] = value
        # A rule none of whose sources changed gives what it gave before.
        self._stale = self.model.affected([variable for variable, _ in changes])
        self._changes = None

    def is_output_round(self) -> bool:
        attention = self.model.attention
        if attention.schedule.next_from(self.round) != self.round:
            return False
        return self.is_at_rest() if attention.fixpoint else self.model.meets_condition(self.state)

    def output(self) -> RawOutput:
        return RawOutput(self.round, tuple(self.state[variable] for variable in self.model.printed))

    def next_output(
        self, max_steps: float = math.inf, last_round: float = math.inf
    ) -> RawOutput | None:
        """The next output. None if the run is `silent`, or if it takes more than the limits
        allow.
        """
        schedule = self.model.attention.schedule
        while not self.silent:
            target = schedule.next_from(self._unexamined)
            if target is None:
                self.silent = True
            elif target > last_round or not self.advance_to(target, max_steps):
                break
            else:
                self._unexamined = target + 1
                if self.is_output_round():
                    self._quiet_in_cycle = 0
                    return self.output()
                period = self.attention_period
                if period is not None and isinstance(schedule, Every):
                    self._quiet_in_cycle += 1
                    phases = period // math.gcd(period, schedule.step)
                    self.silent = self._quiet_in_cycle >= phases
        return None

    def advance_to(self, target: int, max_steps: float = math.inf) -> bool:
        """Go to a later round, skipping whole turns of the attractor. False if out of steps."""
        while self.round < target:
            if self.period is not None and target - self.round >= self.period:
                self.round = target - (target - self.round) % self.period
            elif self.steps_taken >= max_steps:
                return False
            else:
                self.step()
        return True
