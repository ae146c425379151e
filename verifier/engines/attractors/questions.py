"""What engines are asked about the long run, what they answer, and what they report."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from bnlogic.aig.aig import TRUE, Aig, Circuit
from bnlogic.aig.dynamics import Dynamics
from verifier.errors import GaveUp, Undecided


class Ask(Enum):
    FIXED_POINTS = auto()
    ATTRACTORS = auto()
    TRANSIENT = auto()
    # The transient time if every run ends in a fixed point, and else one that does not.
    HALTING = auto()
    # Whether every run ends in an attractor in all of whose states the condition holds.
    ENDS_IN = auto()
    # The first round in which some run meets the condition, given that one does.
    NEAREST = auto()


# What each shown latch does in an attractor: it is always 0, always 1, or CHANGING.
Behaviour = tuple[int, ...]
CHANGING = 2
MAX_GROUPS = 20_000


def behaviour_of(states: Iterable[Sequence[int]]) -> Behaviour:
    """The behaviour, from the values of the shown latches in each state of a cycle."""
    columns = map(set, zip(*states, strict=True))
    return tuple(CHANGING if len(values) > 1 else min(values) for values in columns)


def check_group_count(count: int) -> None:
    if count > MAX_GROUPS:
        raise Undecided(f"there are over {MAX_GROUPS:,} groups; show fewer variables")


@dataclass(frozen=True)
class LongRunQuery:
    ask: Ask
    # How many attractors to give, those of the least periods first.
    limit: int = 0
    basins: bool = False
    # A condition on the state. A census is of the attractors that have it in all their states.
    condition: Circuit | None = None
    # The latches by whose behaviour a census groups the attractors.
    shown: tuple[int, ...] = ()

    def probes(self, system: Dynamics) -> Circuit:
        """From a state to the condition, and then to the shown latches."""
        aig = Aig()
        state = aig.leaves(system.latch_count)
        wanted = self.condition.build(aig, state) if self.condition else [TRUE]
        return Circuit(aig, state, wanted + [state[latch] for latch in self.shown])


@dataclass(frozen=True)
class FoundCycle:
    period: int
    # One of the cycle's states.
    state: list[int]
    basin: int | None = None


@dataclass(frozen=True)
class Census:
    method: str
    # The number of attractors of each period that has any.
    by_period: Mapping[int, int]
    cycles: Sequence[FoundCycle]
    # If latches are shown: the number of attractors with each behaviour, and their basin.
    groups: Mapping[Behaviour, tuple[int, int | None]] = field(default_factory=dict)


@dataclass(frozen=True)
class Longest:
    """No run has a longer transient than the one with these parameters."""

    method: str
    time: int
    parameters: list[int]


@dataclass(frozen=True)
class Cyclic:
    """The run with these parameters is in a cycle from round `entry` on."""

    method: str
    parameters: list[int]
    entry: int
    period: int


@dataclass(frozen=True)
class Settles:
    """Every run ends where the condition holds."""

    method: str


@dataclass(frozen=True)
class Escapes:
    """The run with these parameters ends in an attractor that has a state without the condition."""

    method: str
    parameters: list[int]


@dataclass(frozen=True)
class Nearest:
    """The run with these parameters meets the condition in this round, and none does sooner."""

    method: str
    parameters: list[int]
    round: int


Finding = Census | Longest | Cyclic | Settles | Escapes | Nearest | GaveUp


@dataclass
class Seen:
    """What some runs do. It is a lower bound of what all do."""

    # For each period, the parameters of a run that ends in it, and that run's transient time.
    periods: dict[int, tuple[list[int], int]] = field(default_factory=dict)
    time: int = -1
    slowest: list[int] = field(default_factory=list)

    @property
    def has_cycle(self) -> bool:
        return max(self.periods, default=1) > 1

    @property
    def longest_periods(self) -> list[int]:
        """Those that divide no other."""
        return [x for x in self.periods if not any(y > x and y % x == 0 for y in self.periods)]

    def include(self, other: "Seen") -> None:
        self.periods = other.periods | self.periods
        if other.time > self.time:
            self.time, self.slowest = other.time, other.slowest


@dataclass(frozen=True)
class Counted:
    """There are exactly so many attractors of one period, whatever other periods there are."""

    period: int
    count: int


@dataclass(frozen=True)
class Suited:
    """The engine has found that the system suits it better than it does SAT on the whole."""


# Called with periods that occur and a time that some run needs, or with other news on the way.
Report = Callable[[tuple[list[int], int] | Counted | Suited], None]


def prime_factors(whole: int) -> list[int]:
    found = []
    for divisor in range(2, 1000):
        if whole % divisor == 0:
            found.append(divisor)
            while whole % divisor == 0:
                whole //= divisor
    if whole < 10**6:
        return found + [whole] * (whole > 1)
    from sympy import primefactors

    return found + list(map(int, primefactors(whole)))
