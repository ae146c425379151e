"""A decision on one input, the region in which that input may move, and the questions about them.

A feature is the position of one input: a bit, a number, or all the bits of a one-hot number. Every
question has the same form: if these features are free, and the others keep their values, can the
decision come out otherwise?
"""

import math
import random
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from bnlogic.models.base import Model
from bnlogic.models.boxes import Box
from bnlogic.models.conditions import Condition, all_of, bounded
from bnlogic.models.domains import Domain, Group, Input, Members, flat, start_domain
from bnlogic.models.simulator import Run
from bnlogic.numbers.ieee import real
from bnlogic.numbers.rounding import round_into
from bnlogic.numbers.system import Number, ratio

Features = frozenset[int]


class Observation(NamedTuple):
    holds: bool
    # The state that was judged. It is None if no output ever comes.
    state: Sequence[Number] | None
    # How many rounds the simulator has taken.
    steps: int


@dataclass(frozen=True)
class Decision:
    """A condition on the state. It is to hold in the first output round, which must come, or
    `in_the_end`: in every state of the attractor that the run reaches.
    """

    condition: Condition
    in_the_end: bool = False

    def observe(self, model: Model, given: Input, steps: float = math.inf) -> Observation | None:
        """Run the plain simulator. Returns None if so many steps do not tell."""
        run = Run(model, flat(given))
        if not self.in_the_end:
            if run.next_output(steps) is not None:
                return Observation(self.condition.holds(run.state), run.state, run.steps_taken)
            return Observation(False, None, run.steps_taken) if run.silent else None
        while run.period is None:
            if run.steps_taken >= steps:
                return None
            run.step()
        for _ in range(run.period):
            if not self.condition.holds(run.state):
                return Observation(False, run.state, run.steps_taken)
            run.step()
        return Observation(True, run.state, run.steps_taken)


@dataclass(frozen=True)
class ReasonProblem:
    """The decision holds on `given`. The region is the inputs in `box` that have `assumed`, and
    `given` is one of them.
    """

    model: Model
    decision: Decision
    given: Input
    box: Box
    assumed: Condition

    @cached_property
    def features(self) -> Features:
        return frozenset(range(len(self.given)))

    @cached_property
    def domain(self) -> Domain:
        return start_domain(self.model)[0]

    def region(self, box: Box) -> Condition:
        """The condition that an input has the assumption and is in this box."""
        ends = (
            bounded(feature, relation, end)
            for feature, both in box.items()
            for relation, end in zip((">=", "<="), both, strict=True)
        )
        return all_of([self.assumed, *ends])

    def admits(self, other: Input) -> bool:
        return self.assumed.holds(flat(other)) and all(
            self.box[x][0] <= other[x][0] <= self.box[x][1]
            for x in self.changed(other) & self.box.keys()
        )

    def changed(self, other: Input) -> Features:
        pairs = enumerate(zip(self.given, other, strict=True))
        return frozenset(x for x, (a, b) in pairs if a is not b and a != b)

    def with_values(self, values: Mapping[int, Group]) -> Input:
        return tuple(values.get(feature, own) for feature, own in enumerate(self.given))

    def sample(self, feature: int, rng: random.Random) -> Group:
        """A random value of the feature within the box. The ends of its range are likely."""
        if feature not in self.box:
            return self.domain.sample(rng)
        assert isinstance(self.domain, Members)
        low, high = self.box[feature]
        between = low + (high - low) * ratio(rng.randrange(1 << 30), 1 << 30)
        inner = real(round_into(self.domain.systems[0], between))
        return (rng.choice((low, high, inner, inner)),)


@dataclass(frozen=True)
class Forced:
    """The decision holds whatever these features are. They may be more than were asked about."""

    free: Features


@dataclass(frozen=True)
class Flipped:
    """The decision fails on this input of the region."""

    input: Input


# None means that the effort was not enough.
Ruling = Forced | Flipped | None


class Oracle(ABC):
    """Answers whether the decision is forced while some features are free."""

    method: str

    def __init__(self, problem: ReasonProblem) -> None:
        self.problem = problem

    @abstractmethod
    def quickly(self, free: Features) -> Ruling:
        """Answer with little effort, in this process."""

    @abstractmethod
    def thoroughly(self, free: Features) -> Ruling:
        """Answer however long it takes. The caller gives this a process that it can stop."""

    def order(self) -> list[int]:
        """The features in the order in which to try freeing them."""
        return sorted(self.problem.features)

    def screen(self, free: Features, candidates: Sequence[int]) -> dict[int, Ruling]:
        """What `quickly` says if each candidate alone joins the free features. It is empty unless
        the oracle can tell that for all of them at once.
        """
        return {}
