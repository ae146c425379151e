"""Attention: which rounds of a run are output rounds."""

import math
import operator
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, replace

from bnlogic.models.formula import Formula
from bnlogic.numbers.system import Number

RELATIONS: dict[str, Callable[[Number, Number], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    # Equality goes by order, so that the two zeros of an IEEE format are equal, and NaN is equal to
    # nothing.
    "==": lambda a, b: a <= b <= a,
    "!=": lambda a, b: not a <= b <= a,
}
OPPOSITE = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "=="}


def mirrored(relation: str) -> str:
    return relation.translate(str.maketrans("<>", "><"))


@dataclass(frozen=True)
class Every:
    """The rounds start, start + step, start + 2·step, …"""

    step: int = 1
    start: int = 0

    def next_from(self, round: int) -> int | None:
        """The first round of the schedule that is not before `round`."""
        if round <= self.start:
            return self.start
        return round + (self.start - round) % self.step

    def count_before(self, round: int) -> int:
        return max(0, -((self.start - round) // self.step))

    def sampled(self, offset: int, stride: int) -> "Schedule":
        """The n ≥ 0 for which round offset + n·stride is in the schedule."""
        common = math.gcd(stride, self.step)
        if (self.start - offset) % common:
            return NEVER
        step = self.step // common
        residue = (self.start - offset) // common * pow(stride // common, -1, step) % step
        earliest = max(0, -((offset - self.start) // stride))
        return Every(step, earliest + (residue - earliest) % step)

    def stretched(self, factor: int, offset: int) -> "Schedule":
        """The schedule with each round n moved to n·factor + offset."""
        return Every(self.step * factor, self.start * factor + offset)


@dataclass(frozen=True)
class Rounds:
    """Finitely many rounds, in rising order. The methods are those of `Every`."""

    rounds: tuple[int, ...]

    def next_from(self, round: int) -> int | None:
        position = self.count_before(round)
        return self.rounds[position] if position < len(self.rounds) else None

    def count_before(self, round: int) -> int:
        return bisect_left(self.rounds, round)

    def sampled(self, offset: int, stride: int) -> "Schedule":
        steps = (divmod(round - offset, stride) for round in self.rounds if round >= offset)
        return Rounds(tuple(count for count, rest in steps if rest == 0))

    def stretched(self, factor: int, offset: int) -> "Schedule":
        return Rounds(tuple(round * factor + offset for round in self.rounds))


Schedule = Every | Rounds

ALWAYS = Every()
NEVER = Rounds(())


@dataclass(frozen=True)
class NodeValue:
    """A node, where a comparison could also have a number."""

    node: int


@dataclass(frozen=True)
class Comparison:
    """An atom of a network's condition. It is exact: a number in it is not rounded."""

    left: NodeValue | Number
    relation: str
    right: NodeValue | Number
    # The offset is added to the right side. An attention's comparisons have none.
    offset: Number = 0

    def moved(self, place: Callable[[int], int]) -> "Comparison":
        def side(value: NodeValue | Number) -> NodeValue | Number:
            return NodeValue(place(value.node)) if isinstance(value, NodeValue) else value

        return replace(self, left=side(self.left), right=side(self.right))


@dataclass(frozen=True)
class Attention:
    """The rounds of `schedule` whose state meets `condition`, or is a fixed point if `fixpoint`.

    A condition's atoms are predicates in a program, and positions in `comparisons` in a network.
    """

    schedule: Schedule = ALWAYS
    condition: Formula | None = None
    comparisons: tuple[Comparison, ...] = ()
    fixpoint: bool = False

    @property
    def is_unconditional(self) -> bool:
        return self.condition is None and not self.fixpoint

    def moved(self, place: Callable[[int], int]) -> "Attention":
        """A network's attention, with its nodes renumbered."""
        return replace(self, comparisons=tuple(x.moved(place) for x in self.comparisons))
