"""A lowered model, and a lowered pair of them."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from bnlogic.circuits.aig import TRUE, Aig
from bnlogic.models.attention import ALWAYS, Schedule

if TYPE_CHECKING:
    from bnlogic.circuits.inputs import Parameters


@dataclass
class Latches:
    """State bits. Each has a leaf, a literal over the latches for its next value, and a literal
    over the parameters for its value in round 0.
    """

    current: list[int] = field(default_factory=list)
    next: list[int] = field(default_factory=list)
    initial: list[int] = field(default_factory=list)
    # For some leaves, the name in the user's file. Latches of one name are likely to be equal.
    names: dict[int, str] = field(default_factory=dict)

    def add(self, current: list[int], next: list[int], initial: list[int]) -> None:
        assert len(current) == len(next) == len(initial)
        self.current += current
        self.next += next
        self.initial += initial

    def next_by_variable(self) -> dict[int, int]:
        return {leaf >> 1: literal for leaf, literal in zip(self.current, self.next, strict=True)}


@dataclass
class Machine:
    """It prints in the rounds of `schedule` in which `condition` holds of its latches."""

    latches: Latches
    condition: int = TRUE
    schedule: Schedule = ALWAYS


@dataclass
class LoweredPair:
    """Two machines in one graph. They share their parameters and no latch."""

    aig: Aig
    parameters: "Parameters"
    left: Machine
    right: Machine
    # Over both sides' latches: what they would print now is not the same.
    differ: int
    # If False, some values are not followed. A machine that depends on one prints something that
    # differs from everything, so a proof still holds, but a counterexample may not be real.
    exact: bool

    @property
    def machines(self) -> tuple[Machine, Machine]:
        return self.left, self.right
