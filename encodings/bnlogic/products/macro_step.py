"""The product in which one step is several rounds of each side, as an alignment says.

It needs no stalling and no bound on waiting: if it is safe, the two sides print in corresponding
rounds, which settles liveness as well. If it is not, only the alignment may be at fault.
"""

from collections.abc import Callable, Sequence

from bnlogic.aig.aig import FALSE, TRUE, Aig, Circuit
from bnlogic.aig.influence import out_of_reach, readers_of
from bnlogic.aig.transition import Latches, TransitionSystem
from bnlogic.aig.unroll import OverBudget, Unroller
from bnlogic.lowering.machine import LoweredPair, Machine
from bnlogic.models.attention import NEVER, Schedule
from bnlogic.products.alignment import Alignment, RoundPair

MAX_ROUNDS = 100_000


def macro_step_system(pair: LoweredPair, alignment: Alignment) -> TransitionSystem | None:
    """A system that is bad where the alignment's claim fails or two outputs differ. None if the
    claim is plainly false, or too large to build.
    """
    if not alignment.is_orderly() or max(*alignment.start, *alignment.step) > MAX_ROUNDS:
        return None
    try:
        return _MacroStep(pair, alignment).system()
    except OverBudget:
        return None


class _Side:
    """One machine, unrolled from round 0 (`opening`) and from the start of any macro step."""

    def __init__(
        self,
        pair: LoweredPair,
        machine: Machine,
        aig: Aig,
        parameters: list[int],
        timing: RoundPair,
    ) -> None:
        self.machine, self._aig, (self.start, self.step) = machine, aig, timing
        source, latches = pair.aig, machine.latches
        following = latches.next_by_variable()
        initial = Circuit(source, pair.parameters.leaves, latches.initial).build(aig, parameters)
        opening = dict(zip(following, initial, strict=True))
        self.variables = following.keys()
        limit = 3_000_000 + 40 * len(source)

        readers = readers_of(source, following, machine.condition)
        free = out_of_reach(readers, set(readers), (v for v in following if opening[v] > TRUE))
        self.opening = Unroller(source, following, aig, opening.__getitem__, free, limit)

        # The clock is a set of latches that depends on nothing else, and is back where it was after
        # one macro step. Hence it is the same at the start of every one.
        before, after = (
            {v: self.opening.at(2 * v, round) for v in following if v in free}
            for round in (self.start, self.start + self.step)
        )
        clock = out_of_reach(readers, free, (v for v in before if before[v] != after[v]))
        self._constants = {v: before[v] for v in before if v in clock}
        # The other latches that a macro step has turned out to read, each with its new leaf.
        self.unlinked: list[tuple[int, int]] = []
        self.window = Unroller(source, following, aig, self._state_bit, clock, limit)

    def _state_bit(self, variable: int) -> int:
        if variable in self._constants:
            return self._constants[variable]
        leaf = self._aig.leaf()
        self.unlinked.append((variable, leaf))
        return leaf

    def link(self, latches: Latches) -> None:
        while self.unlinked:
            variable, leaf = self.unlinked.pop()
            following = self.window.at(2 * variable, self.step)
            latches.add([leaf], [following], [self.opening.at(2 * variable, self.start)])
            if name := self.machine.latches.names.get(2 * variable):
                latches.names[leaf] = name

    def early_rounds(self, round: int) -> Schedule | bool:
        return self.machine.schedule.next_from(round) == round

    def steps_scheduled(self, offset: int) -> Schedule | bool:
        """The macro steps in which the schedule has the round at `offset`; False if none."""
        steps = self.machine.schedule.sampled(self.start + offset, self.step)
        return steps != NEVER and steps


class _MacroStep:
    def __init__(self, pair: LoweredPair, alignment: Alignment) -> None:
        self._pair, self._alignment, self._aig = pair, alignment, Aig()
        self._parameters = self._aig.leaves(len(pair.parameters.leaves))
        timings = zip(alignment.start, alignment.step, strict=True)
        self._sides = [
            _Side(pair, machine, self._aig, self._parameters, timing)
            for machine, timing in zip(pair.machines, timings, strict=True)
        ]
        self._compared = pair.aig.leaves_below([pair.differ])
        self._differ = Circuit(pair.aig, self._compared, [pair.differ])

    def system(self) -> TransitionSystem | None:
        aig, alignment, sides = self._aig, self._alignment, self._sides
        opening = [(side.opening, side.early_rounds, side.start) for side in sides]
        window = [(side.window, side.steps_scheduled, side.step) for side in sides]
        bad_early = self._violation(alignment.early, opening)
        bad_later = self._violation(alignment.slots, window)
        if TRUE in (bad_early, bad_later):
            return None
        latches = Latches([aig.leaf()], [FALSE], [bad_early])
        bad = aig.or_(latches.current[0], bad_later)
        for side in sides:
            side.link(latches)
        finished = TRUE if bad_later == FALSE else FALSE
        samples = self._pair.parameters.samples
        return TransitionSystem.of(aig, self._parameters, samples, latches, bad, finished)

    def _violation(
        self,
        pairs: tuple[RoundPair, ...],
        stretches: Sequence[tuple[Unroller, Callable[[int], Schedule | bool], int]],
    ) -> int:
        """For each side, a stretch is its unroller, when each round is scheduled, and its length.

        Schedules are compared as sets and never built. A round that is scheduled in some macro
        steps is held to the claim in all of them, which asks more than is needed.
        """
        aig, violations = self._aig, []
        (left, left_due, _), (right, right_due, _) = stretches
        conditions = [machine.condition for machine in self._pair.machines]
        pairs = tuple((x, y) for x, y in pairs if left_due(x) and left_due(x) == right_due(y))
        for index, (unroller, due, length) in enumerate(stretches):
            unpaired = set(range(length)) - {pair[index] for pair in pairs}
            for round in filter(due, sorted(unpaired)):
                violations.append(unroller.at(conditions[index], round))
                if violations[-1] == TRUE:
                    return TRUE
        for x, y in pairs:
            printing = left.at(conditions[0], x)
            violations.append(aig.xor(printing, right.at(conditions[1], y)))
            if printing != FALSE:
                state = [
                    left.at(leaf, x) if leaf >> 1 in self._sides[0].variables else right.at(leaf, y)
                    for leaf in self._compared
                ]
                violations.append(aig.and_(printing, self._differ.build(aig, state)[0]))
        return aig.any(violations)
