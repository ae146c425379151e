"""Alignments: claims about which round of one side goes with which round of the other."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from bnlogic.models.attention import Every, Schedule

# A round of the left side, and one of the right.
RoundPair = tuple[int, int]


@dataclass(frozen=True)
class Alignment:
    """After `start` rounds, each macro step takes `step` rounds.

    The claim is that the sides print in both rounds of a pair or in neither, and in no other
    round. The pairs are `early`, and `slots` counted from the beginning of each macro step.
    """

    start: RoundPair
    step: RoundPair
    early: tuple[RoundPair, ...]
    slots: tuple[RoundPair, ...]

    def is_orderly(self) -> bool:
        """Whether the pairs keep the order of both sides' rounds, as a sequence of outputs must."""
        return min(self.step) >= 1 and all(
            x < later_x and y < later_y
            for pairs, end in ((self.early, self.start), (self.slots, self.step))
            for (x, y), (later_x, later_y) in pairwise([(-1, -1), *pairs, end])
        )

    def flipped(self) -> "Alignment":
        early, slots = (tuple((y, x) for x, y in each) for each in (self.early, self.slots))
        (a, b), (c, d) = self.start, self.step
        return Alignment((b, a), (d, c), early, slots)

    def left_round(self, right: int) -> int:
        """The round that goes with one of the right side's, which must be in a pair."""
        if right < self.start[1]:
            return next(x for x, y in self.early if y == right)
        count, offset = divmod(right - self.start[1], self.step[1])
        return self.start[0] + count * self.step[0] + next(x for x, y in self.slots if y == offset)

    def delay_bound(self, left_schedule: Schedule) -> int:
        """The computation delay if the left side prints in every pair that its schedule allows."""
        early = [pair for pair in self.early if left_schedule.next_from(pair[0]) == pair[0]]
        return max(map(round_ratio, [*early, *self._extremes(left_schedule)]), default=1)

    def _extremes(self, left_schedule: Schedule) -> Iterator[RoundPair]:
        # Along one slot the ratio is monotone, so it is greatest at the first pair without a
        # round 0, or in the limit.
        for i, j in self.slots:
            x, y = self.start[0] + i, self.start[1] + j
            steps = left_schedule.sampled(x, self.step[0])
            if isinstance(steps, Every):
                yield self.step
            counts = (
                (steps.start, steps.start + steps.step)
                if isinstance(steps, Every)
                else steps.rounds
            )
            yield from ((x + n * self.step[0], y + n * self.step[1]) for n in counts)


def round_ratio(rounds: RoundPair) -> int:
    """The least whole T ≥ 1 with max ≤ T·min. A pair with a round 0 is left out, so it gives 1."""
    return -(-max(rounds) // min(rounds)) if min(rounds) else 1


def scheduled_delay(left: Schedule, right: Schedule) -> int:
    """The computation delay of two equivalent sides that print in all rounds of their schedules."""
    if isinstance(left, Every) and isinstance(right, Every):
        starts, steps = (left.start, right.start), (left.step, right.step)
        return Alignment(starts, steps, (), ((0, 0),)).delay_bound(left)
    x, y, delay = left.next_from(0), right.next_from(0), 1
    while x is not None and y is not None:
        delay = max(delay, round_ratio((x, y)))
        x, y = left.next_from(x + 1), right.next_from(y + 1)
    return delay
