"""What programs and networks have in common."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from bnlogic.models.attention import Attention
from bnlogic.numbers.system import Number

# What the simulator spends on a round beside the rules, in the unit of `round_cost`.
STEP_OVERHEAD = 50


@dataclass(frozen=True, kw_only=True)
class Model(ABC):
    """Named variables, one rule each, all of which fire at once in every round.

    A variable is its position in `names`, which is the order of the rules.
    """

    names: tuple[str, ...]
    initial: Mapping[int, Number]
    printed: tuple[int, ...]
    attention: Attention = field(default_factory=Attention)
    # Where the model, each of its rules and its attention were read, for messages.
    source: str = field(default="", compare=False)
    lines: Sequence[int] = field(default=(), compare=False)
    attention_at: int | None = field(default=None, compare=False)
    # The names that were given constant values after the reading.
    fixed: Mapping[str, Number] = field(default_factory=dict, compare=False)
    # The flags without which the model's file would be read as another model.
    flags: tuple[str, ...] = field(default=(), compare=False)

    @cached_property
    def inputs(self) -> tuple[int, ...]:
        given = {*self.initial, *self.derived}
        return tuple(index for index in range(len(self.names)) if index not in given)

    @property
    def derived(self) -> Collection[int]:
        """The variables whose values in round 0 are computed from those of the others."""
        return ()

    def derived_from(self, variable: int) -> Collection[int]:
        """The variables from which a `derived` one is computed within a round."""
        return ()

    @property
    def state_names(self) -> tuple[str, ...]:
        """The variables that make up a state. Any others come last, and are functions of these."""
        return self.names

    @cached_property
    def listed(self) -> Sequence[int]:
        """The variables that a listing of the model goes through."""
        return range(len(self.names))

    @property
    def input_names(self) -> list[str]:
        return [self.names[index] for index in self.inputs]

    @property
    def printed_names(self) -> list[str]:
        return [self.names[index] for index in self.printed]

    @cached_property
    def readers(self) -> list[list[int]]:
        """The dependency graph: for each variable, those whose rules mention it."""
        readers: list[list[int]] = [[] for _ in self.names]
        for reader in range(len(self.names)):
            for source in self.sources(reader):
                readers[source].append(reader)
        return readers

    @cached_property
    def attention_cone(self) -> frozenset[int]:
        """The variables on which it ever depends whether a scheduled round is an output round."""
        return self.cone(range(len(self.names)) if self.attention.fixpoint else self.watched)

    @cached_property
    def output_cone(self) -> frozenset[int]:
        """The variables on which the output sequence depends."""
        return self.attention_cone | self.cone(self.printed)

    @cached_property
    def reached_by_inputs(self) -> frozenset[int]:
        """The inputs, and the variables that may ever depend on one."""
        pending = [*self.inputs, *self.derived]
        reached = set(pending)
        while pending:
            fresh = set(self.readers[pending.pop()]) - reached
            reached |= fresh
            pending += fresh
        return frozenset(reached)

    def cone(self, roots: Collection[int]) -> frozenset[int]:
        cone: set[int] = set()
        pending = list(roots)
        while pending:
            variable = pending.pop()
            if variable not in cone:
                cone.add(variable)
                pending += self.sources(variable)
        return frozenset(cone)

    def start_state(self, inputs: Sequence[Number]) -> list[Number]:
        given = dict(zip(self.inputs, inputs, strict=True)) | dict(self.initial)
        return [given[index] for index in range(len(self.names))]

    @abstractmethod
    def sources(self, variable: int) -> Collection[int]:
        """The variables that a rule mentions."""

    @property
    def step_cost(self) -> int:
        """The cost of a round in the simulator."""
        return self.round_cost + STEP_OVERHEAD

    @abstractmethod
    def keeps_value(self, variable: int) -> bool:
        """Whether the variable's rule is `x :- x`."""

    @abstractmethod
    def fire(self, variable: int, state: Sequence[Number]) -> Number:
        """A variable's value in the round after `state`."""

    def changes(self, state: Sequence[Number], among: Collection[int]) -> list[tuple[int, Number]]:
        """Those of some variables that differ in the round after `state`, with their values."""
        fire = self.fire
        return [(x, value) for x in among if (value := fire(x, state)) != state[x]]

    def affected(self, changed: Iterable[int]) -> Collection[int]:
        """At least the variables whose rules mention one of these."""
        readers = self.readers
        return {reader for variable in changed for reader in readers[variable]}

    @abstractmethod
    def meets_condition(self, state: Sequence[Number]) -> bool:
        """Whether a state satisfies the attention's `when` formula, if there is one."""

    @property
    @abstractmethod
    def watched(self) -> Collection[int]:
        """The variables that the attention's `when` formula mentions."""

    @property
    @abstractmethod
    def round_cost(self) -> int:
        """About how many tenths of a microsecond one round takes to simulate, at most."""


def distinct(names: Iterable[str]) -> tuple[str, ...]:
    """Make names distinct: one that is taken gets underscores, or after three a number."""
    taken: dict[str, None] = {}
    # Where the search for each name has got to, so that many copies of one cost no more.
    tried: dict[str, int] = {}
    for name in names:
        candidate = name
        while candidate in taken:
            count = tried[name] = tried.get(name, 0) + 1
            candidate = name + "_" * count if count < 4 else f"{name}_{count}"
        taken[candidate] = None
    return tuple(taken)
