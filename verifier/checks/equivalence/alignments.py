"""Guesses at how the rounds of two sides correspond. A wrong guess costs time and nothing else."""

import math
from collections.abc import Collection, Iterator
from itertools import islice

from bnlogic.models.attention import Every, Rounds, Schedule
from bnlogic.products.alignment import Alignment, RoundPair

_STEPS_TRIED = 8


def scheduled_alignments(
    left: Schedule, right: Schedule, seen: Collection[RoundPair]
) -> Iterator[Alignment]:
    """Yield alignments in which the n-th round of one schedule goes with the n-th of the other.

    `seen` are the rounds of outputs that agreed in some run, which an alignment must allow.
    """
    if isinstance(left, Every) and isinstance(right, Every):
        pairs = [(left.start + n * left.step, right.start + n * right.step) for n in range(3)]
        yield from islice(_fitting(sorted({*pairs, *seen}), (left.step, right.step)), 3)
    elif isinstance(left, Rounds) and isinstance(right, Rounds):
        pairs = sorted({*zip(left.rounds, right.rounds, strict=False), *seen})
        end = (left.rounds[-1] + 1, right.rounds[-1] + 1)
        (x, y), (last_x, last_y) = pairs[0], pairs[-1]
        step = (last_x - x, last_y - y) if len(pairs) > 1 else (x, y)
        yield from islice(_fitting(pairs, step), 1)
        yield Alignment(end, (1, 1), tuple(pairs), ())


def observed_alignments(seen: Collection[RoundPair]) -> Iterator[Alignment]:
    """Yield alignments that continue the pattern of the rounds seen."""
    pairs = sorted(seen)
    if not pairs:
        return
    last_x, last_y = pairs[-1]
    for x, y in islice([*reversed(pairs[:-1]), (0, 0)], _STEPS_TRIED):
        yield from islice(_fitting(pairs, (last_x - x, last_y - y)), 3)
    yield Alignment((last_x + 1, last_y + 1), (1, 1), tuple(pairs), ())


def _fitting(pairs: list[RoundPair], step: RoundPair) -> Iterator[Alignment]:
    """Alignments with this ratio of speeds that hold the pairs, the shortest first."""
    if min(step) < 1:
        return
    common = math.gcd(*step)
    steps = dict.fromkeys([(step[0] // common, step[1] // common), step])
    offered = set()
    for x, y in dict.fromkeys([*pairs[:2], pairs[len(pairs) // 2]]):
        for k, l in steps:  # noqa: E741
            # Clocks tend to tick at multiples of the step, and else an output marks the tick.
            for a, b in ((x - x % k, y - y % l), (x, y)):
                surplus = min(a // k, b // l)
                for start in ((a - surplus * k, b - surplus * l), (a, b)):
                    alignment = _fit(pairs, start, (k, l))
                    if alignment is not None and alignment not in offered:
                        offered.add(alignment)
                        yield alignment


def _fit(pairs: list[RoundPair], start: RoundPair, step: RoundPair) -> Alignment | None:
    slots = set()
    for x, y in pairs:
        if x >= start[0]:
            (count, i), (other_count, j) = (
                divmod(x - start[0], step[0]),
                divmod(y - start[1], step[1]),
            )
            if count != other_count:
                return None
            slots.add((i, j))
    early = tuple(pair for pair in pairs if pair[0] < start[0])
    alignment = Alignment(start, step, early, tuple(sorted(slots)))
    return alignment if alignment.is_orderly() else None
