"""One step of a program, as combinational logic between its registers."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from bnlogic.aig.conjunctions import Conjunctions
from bnlogic.models.attention import Schedule
from bnlogic.numbers.system import Number
from bnlogic.products.alignment import Alignment


class Register(NamedTuple):
    """A predicate whose value at the start of a step is read in that step."""

    leaf: int
    # The register's value at the start of the first step, as a literal over the inputs.
    first: int
    # The register's value at the start of the next step, as a literal over the registers.
    following: int


class Print(NamedTuple):
    """A round in which the program prints `bits` if `condition` holds, and the network's round
    that goes with it.
    """

    condition: int
    bits: Sequence[int]
    round: int
    # For a print within a step: the steps in which both schedules have their round.
    steps: Schedule | None = None


@dataclass(frozen=True)
class ProgramStep:
    """On every input, the program's run is an opening and then steps for ever.

    The rounds in which it can print are exactly `early`, and then `prints` in each step. In the
    same order, they go with exactly the scheduled rounds of the network. The first step starts at
    the network's round `start`, each takes `stride` of its rounds, and the round of a print within
    a step is counted from that step's start.

    If both sides print one output over and over, `early` stands for all of those.

    That the registers hold the network's values is not part of this, and is left to be proved.
    """

    graph: Conjunctions
    # The leaf of each input predicate, for its value in round 0.
    inputs: dict[int, int]
    registers: dict[int, Register]
    early: Sequence[Print]
    prints: Sequence[Print]
    start: int
    stride: int
    # A bound on the computation delay.
    delay: int
    # Bounds on the program's rounds in the opening, and in a step.
    lengths: tuple[int, int]
    # The predicates that have each literal, the earliest first.
    literals: Callable[[], Iterable[tuple[int, int]]]
    # The rounds of the program and of the network, where no data has a say in the program's.
    alignment: Alignment | None = None
    # A bound on how long the network waits for the program, where no condition has a say.
    longest_wait: int | None = None
    # Where the data has a say: the round in which a step starts, on the program's own inputs.
    own_round: Callable[[int, Sequence[Number]], int] | None = None

    def rounds_within(self, steps: int) -> int:
        return self.lengths[0] + steps * self.lengths[1]

    def round_after(self, steps: int, inputs: Sequence[Number]) -> int:
        """The program's round after the opening and so many steps."""
        return self.own_round(steps, inputs) if self.own_round else self.rounds_within(steps)


class Timing(Protocol):
    """A guess at where a program's steps begin."""

    def lower(self, graph: Conjunctions, leaf_of: Callable[[int], int]) -> list[ProgramStep]:
        """The step, once for each round of the network at which it may start; none if the guess
        is wrong. `leaf_of` gives a register's leaf.
        """
