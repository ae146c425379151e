"""The step of a program whose timing does not depend on its data.

That covers any clock, a pipeline with no clock, and units that are reused over time. The control
repeats, so the rounds from `start` on are cut into steps of one length, which all have the same
gates. The cut is a guess, and the pairing of the output rounds is checked against both schedules.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain, islice

from bnlogic.aig.aig import FALSE, TRUE
from bnlogic.aig.conjunctions import Conjunctions
from bnlogic.aig.unroll import OverBudget
from bnlogic.models import formula
from bnlogic.models.attention import NEVER, Attention, Every, Rounds, Schedule
from bnlogic.models.program import Program
from bnlogic.products.alignment import Alignment
from bnlogic.steps.control import MAX_ROUNDS, Control, controls
from bnlogic.steps.step import Print, ProgramStep, Register
from bnlogic.steps.stretch import Stretch

# Of the network's rounds, an opening or a step covers no more than this.
_MAX_NETWORK_ROUNDS = 64
_PHASES_TRIED = 3
# Up to this round of the network, an opening that covers all costs less than a wrong guess.
_FEW_ROUNDS = 16


@dataclass(frozen=True)
class Clocked:
    """From round `start` on, each `period` rounds are `stride` rounds of the network."""

    program: Program
    control: Control
    # The network's attention.
    attention: Attention
    start: int
    period: int
    stride: int
    # The network's rounds with which `start` may go, the likeliest first.
    rounds: tuple[int, ...]
    # How many rules may be lowered for one round of the network.
    budget: int
    stretch: Callable[..., Stretch] = Stretch

    def lower(self, graph: Conjunctions, leaf_of: Callable[[int], int]) -> list[ProgramStep]:
        if self.start < self.control.transient or self.period % self.control.period:
            raise AssertionError("the control does not repeat from step to step")
        try:
            return list(self._steps(graph, leaf_of))
        except OverBudget:
            return []

    def _steps(self, graph: Conjunctions, leaf_of: Callable[[int], int]) -> Iterator[ProgramStep]:
        program, schedule = self.program, self.program.attention.schedule
        inputs, unlinked = {x: graph.leaf() for x in program.inputs}, list[tuple[int, int]]()

        def at_first(predicate: int) -> int:
            return inputs[predicate] if predicate in inputs else int(program.initial[predicate])

        def at_start(predicate: int) -> int:
            unlinked.append((predicate, leaf_of(predicate)))
            return unlinked[-1][1]

        opening, step = (
            self.stretch(graph, program, self.control.waveforms(*span), start, self.budget * rounds)
            for span, start, rounds in (
                ((0, self.start), at_first, max(self.rounds) + 1),
                ((self.start, self.period), at_start, self.stride),
            )
        )
        early = self._conditions(opening, _within(schedule, 0, self.start))
        slots = self._conditions(step, _phases(schedule, self.start, self.period))
        if early is None or slots is None:
            return
        if not (pairings := [x for r in self.rounds if (x := self._paired(early, slots, r))]):
            return
        _, alignment = pairings[0]
        printed = [
            {x: [stretch.at(bit, x) for bit in program.printed] for x, _ in pairs}
            for stretch, pairs in ((opening, alignment.early), (step, alignment.slots))
        ]
        registers = {}
        while unlinked:
            predicate, leaf = unlinked.pop()
            first, following = opening.at(predicate, self.start), step.at(predicate, self.period)
            registers[predicate] = Register(leaf, first, following)

        def literals() -> Iterator[tuple[int, int]]:
            return ((x, y) for each in (step, opening) for _, x, y in sorted(each.literals()))

        # No gap between the network's outputs is longer than so many steps.
        steps = _longest_gap(self.attention.schedule) // self.stride + 2
        wait = max(self.start + steps * self.period, steps * self.stride)
        for start, alignment in pairings:
            if [len(alignment.early), len(alignment.slots)] == list(map(len, printed)):
                lag = alignment.start[1] - start
                yield ProgramStep(
                    graph,
                    inputs,
                    registers,
                    [Print(early[x], printed[0][x], y) for x, y in alignment.early],
                    [
                        Print(slots[x], printed[1][x], lag + y, self._steps_with(x))
                        for x, y in alignment.slots
                    ],
                    start,
                    self.stride,
                    alignment.flipped().delay_bound(self.attention.schedule),
                    (self.start, self.period),
                    literals,
                    alignment,
                    wait if self.attention.is_unconditional else None,
                )

    def _conditions(self, stretch: Stretch, rounds: list[int]) -> dict[int, int] | None:
        """The attention's condition in each of the rounds. None if there are plainly too many."""
        code, found, open_count = self.program.attention.condition or (formula.TRUE,), {}, 0
        for round in rounds:
            found[round] = literal = stretch.formula_at(code, round)
            open_count += literal != FALSE
            if open_count > _MAX_NETWORK_ROUNDS:
                return None
            if literal > TRUE and self.attention.is_unconditional:
                return None
        return found

    def _steps_with(self, offset: int) -> Schedule:
        return self.program.attention.schedule.sampled(self.start + offset, self.period)

    def _paired(
        self, early: dict[int, int], slots: dict[int, int], start: int
    ) -> tuple[int, Alignment] | None:
        """Pairs the rounds in which the program can print with the network's scheduled rounds."""
        theirs = self.attention.schedule
        for keeps_all in (True, False):
            ours = [[x for x in each if keeps_all or each[x] != FALSE] for each in (early, slots)]
            # A step may print a value that it has just computed, which is of a later round.
            for base in range(start, start + self.stride + 1):
                phases = _phases(theirs, base, self.stride)
                steps = [theirs.sampled(base + y, self.stride) for y in phases]
                if theirs.count_before(base) == len(ours[0]) and steps == [
                    self._steps_with(x) for x in ours[1]
                ]:
                    return start, Alignment(
                        (self.start, base),
                        (self.period, self.stride),
                        tuple(zip(ours[0], _within(theirs, 0, base), strict=True)),
                        tuple(zip(ours[1], phases, strict=True)),
                    )
        return None


def clocked_timings(program: Program, attention: Attention, budget: int) -> Iterator[Clocked]:
    """The likely cuts into steps, for a network with this attention."""
    if program.attention.fixpoint:
        return
    for control in controls(program):
        chances = _chances(program, control)
        for period, stride in dict.fromkeys(_speeds(program, control, chances, attention.schedule)):
            if not (0 < period <= MAX_ROUNDS and 0 < stride <= _MAX_NETWORK_ROUNDS):
                continue
            first = next(iter(chances), 0), attention.schedule.next_from(0) or 0
            for start in _starts(program, control, period, first[0]):
                near = first[1] - (first[0] - start) * stride // period
                nearby = (near, near - 1, near + 1) if start else (0,)
                if rounds := tuple(x for x in nearby if 0 <= x <= _MAX_NETWORK_ROUNDS):
                    yield Clocked(
                        program, control, attention, start, period, stride, rounds, budget
                    )
        if isinstance(attention.schedule, Rounds):
            # Both sides fall silent, so the opening can cover all that they print.
            ours, end = program.attention.schedule, attention.schedule.rounds[-1] + 1
            start = max(control.transient, ours.rounds[-1] + 1 if isinstance(ours, Rounds) else 0)
            if start <= MAX_ROUNDS and end <= _MAX_NETWORK_ROUNDS:
                yield Clocked(program, control, attention, start, control.period, 1, (end,), budget)


def _chances(program: Program, control: Control) -> list[int]:
    """The first rounds in which neither the schedule nor the control rules out printing."""
    schedule, condition = program.attention.schedule, program.attention.condition
    if isinstance(schedule, Rounds):
        return list(schedule.rounds)
    start = max(control.transient, schedule.start)
    end = start + 2 * math.lcm(control.period, schedule.step)
    if condition is None or end > 2 * MAX_ROUNDS:
        return [schedule.start, schedule.start + schedule.step]
    possible = f"{control.waveforms(0, end).possible(condition, {})[0]:0{end + 1}b}"[::-1]
    return [x for x in _within(schedule, 0, end) if possible[x] == "1"]


def _speeds(
    program: Program, control: Control, chances: list[int], theirs: Schedule
) -> Iterator[tuple[int, int]]:
    """Guesses at how many rounds of the program go with how many of the network."""
    ours, period = program.attention.schedule, control.period
    if period > 1 and isinstance(ours, Rounds):
        yield period, 1
    if chances and isinstance(ours, Every) and isinstance(theirs, Every):
        length = math.lcm(period, ours.step)
        stride = theirs.step * sum(x > chances[-1] - length for x in chances)
        common = math.gcd(length // period, stride)
        yield length // common, stride // common
    elif chances and isinstance(theirs, Rounds):
        pairs = list(zip(chances, theirs.rounds, strict=False))
        later_x, later_y = pairs.pop()
        # A single output is taken to come at the start of a step, or at its end.
        for x, y in pairs[-1:] or [(0, 0), (-1, -1)] * (later_y > _FEW_ROUNDS):
            if (later_x - x) % ((later_y - y) * period) == 0:
                yield (later_x - x) // (later_y - y), 1
    if period > 1:
        yield period, 1


def _starts(program: Program, control: Control, period: int, printing: int) -> list[int]:
    """A step is likely to start when many registers have just loaded, or else at a multiple of
    the period, or at an output.
    """
    waveforms, one_period = control.waveforms(control.transient, period), (1 << period) - 1
    patterns = Counter(
        waveforms.loads(x, rule) & one_period
        for x, rule in enumerate(program.rules)
        if x in rule and x not in control.predicates
    )
    loaded = (each.bit_length() for each, _ in patterns.most_common() if 0 < each < one_period)
    phases = [x % period for x in islice(loaded, _PHASES_TRIED)]
    others = ((x - control.transient) % period for x in (0, printing, printing + 1))
    ordered = chain([0] * (0 in phases), phases, others)
    return [control.transient + phase for phase in dict.fromkeys(ordered)]


def _within(schedule: Schedule, start: int, stop: int) -> list[int]:
    if isinstance(schedule, Rounds):
        return [x for x in schedule.rounds if start <= x < stop]
    return list(range(schedule.next_from(start) or 0, stop, schedule.step))


def _phases(schedule: Schedule, start: int, period: int) -> list[int]:
    """The offsets within a period at which some period from `start` on has a scheduled round."""
    if isinstance(schedule, Rounds):
        return sorted({(x - start) % period for x in schedule.rounds if x >= start})
    common = math.gcd(period, schedule.step)
    return list(range((schedule.start - start) % common, period, common))


def _longest_gap(schedule: Schedule) -> int:
    if isinstance(schedule, Every):
        return max(schedule.start, schedule.step)
    return 0 if schedule == NEVER else schedule.rounds[-1]
