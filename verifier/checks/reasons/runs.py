"""The oracle for programs, and for networks whose decision may take any number of rounds.

The model runs beside a monitor. For a decision on the first output, a run fails if it is ever bad
or is never finished. For a decision in the end, it fails if it is bad again and again. Both become
questions of safety once there is a horizon: a round by which every run that does not fail has
printed, or has stopped being bad. The horizon is a guess, which is raised whenever a run passes it
and then turns out not to fail.
"""

import random
from collections.abc import Sequence
from functools import partial

from bnlogic.aig import words
from bnlogic.aig.aig import FALSE, TRUE, Aig, Circuit
from bnlogic.aig.transition import Latches, TransitionSystem
from bnlogic.lowering.dynamics import LoweredModel
from bnlogic.lowering.inputs import SAMPLE_LANES, words_of
from bnlogic.models.domains import Bits
from bnlogic.products.stalling import with_schedule
from bnlogic.reference.comparisons import lower_condition
from verifier.checks.reasons.problem import (
    Features,
    Flipped,
    Forced,
    Oracle,
    ReasonProblem,
    Ruling,
)
from verifier.engines.safety.portfolio import decide
from verifier.engines.solvers.answers import Safe, Unsafe
from verifier.engines.solvers.choice import EngineChoice
from verifier.engines.solvers.sat import Solver
from verifier.errors import GaveUp, ToolFault
from verifier.runtime.effort import Budget, simulates
from verifier.runtime.workers import Work, race

_QUICK_CONFLICTS = Budget("reasons.quick_conflicts", 3000)
# In gates times rounds: how far a run is followed or unrolled for a quick answer, and at most.
_QUICK_GATES, _MAX_GATES = 300_000, 4_000_000
_SUSPECTS, _DISTINCT_VALUES = 8, 32


class RunOracle(Oracle):
    method = "deletion, with model checking"

    def __init__(self, problem: ReasonProblem, choice: EngineChoice) -> None:
        super().__init__(problem)
        lowered = LoweredModel(problem.model)
        self._choice, self._parameters = choice, lowered.parameters
        self._in_the_end = problem.decision.in_the_end
        self._system = system = _monitored(problem, lowered)
        region = problem.region(problem.box)
        admitted = lower_condition(lowered.aig, region, self._parameters.symbolic().__getitem__)
        self._admitted = Circuit(lowered.aig, self._parameters.leaves, [admitted])
        self._own, self._width = (
            self._parameters.encode(problem.given),
            self._parameters.coding.width,
        )
        self._samples = self._sampled()
        # The periods are those of the runs seen so far that do not fail in the end.
        self._horizon, self._periods = 0, set[int]()

        self._aig = aig = Aig()
        self._leaves = aig.leaves(system.parameter_count)
        self._solver = Solver(aig)
        self._solver.add_clause([self._solver.encode(self._admitted.build(aig, self._leaves)[0])])
        # By round: the state, `bad` and `finished`.
        self._frames: list[tuple[list[int], int, int]] = []
        self._next_state = system.start.build(aig, self._leaves)
        self._fails(self._own, _QUICK_GATES)

    def quickly(self, free: Features) -> Ruling:
        if self._in_the_end and self._is_forced_in_three_values(free):
            return Forced(free)
        if self._rounds_within(_QUICK_GATES) <= self._horizon:
            return None
        ruling = self._simulated(free) if simulates() else None
        if ruling is None and self._choice is not EngineChoice.BDD:
            return self._unrolled(free, _QUICK_CONFLICTS.value)
        return ruling

    def thoroughly(self, free: Features) -> Ruling:
        def entrant(solve: partial[Ruling]) -> Work:
            return lambda _: solve() or GaveUp("")

        entrants = [(0.0, entrant(partial(self._model_checked, free)))]
        if self._choice is not EngineChoice.BDD:
            entrants.append((0.0, entrant(partial(self._unrolled, free, None))))
        ruling: Ruling | GaveUp = race(entrants)
        return None if isinstance(ruling, GaveUp) else ruling

    def _sampled(self) -> list[int]:
        """For each parameter a word of values that lie in the problem's box."""
        if isinstance(self.problem.domain, Bits):
            return self._parameters.samples
        rng, encode, samples = random.Random(0), self._parameters.coding.encode, []
        for feature in sorted(self.problem.features):
            values = [encode(self.problem.sample(feature, rng)) for _ in range(_DISTINCT_VALUES)]
            samples += words_of(rng.choices(values, k=SAMPLE_LANES))
        return samples

    def _rounds_within(self, gates: int) -> int:
        return gates // (self._system.size + 8)

    def _with_own(self, free: Features, others: Sequence[int], true: int) -> list[int]:
        """For each parameter: `others` has it if it is free, and else it is 0 or `true`."""
        pairs = enumerate(zip(self._own, others, strict=True))
        return [other if at // self._width in free else own * true for at, (own, other) in pairs]

    def _fails(self, setting: Sequence[int], gates: int) -> bool | None:
        """Follow one run. If it does not fail, the horizon is raised to cover it. Returns None if
        the run is too long for so many gates.
        """
        state, rounds, last_bad = self._system.start.evaluate(setting), dict[bytes, int](), -1
        for round in range(self._rounds_within(gates)):
            if (entry := rounds.setdefault(bytes(state), round)) < round:
                if not self._in_the_end or last_bad >= entry:
                    return True
                self._horizon = max(self._horizon, entry)
                self._periods.add(round - entry)
                return False
            *state, bad, finished = self._system.step.evaluate(state)
            last_bad = round if bad else last_bad
            if finished:
                self._horizon = self._horizon if bad else max(self._horizon, round)
                return bool(bad)
        return None

    def _flipped(self, setting: Sequence[int]) -> Flipped:
        return Flipped(self._parameters.decode(setting))

    def _simulated(self, free: Features) -> Flipped | None:
        """Simulate many runs to the horizon and a little further, and follow a few that
        look bad.
        """
        mask = (1 << SAMPLE_LANES) - 1
        lanes = self._with_own(free, self._samples, mask)
        state, suspects, finished = self._system.start.evaluate(lanes, mask), 0, 0
        last = 2 * self._horizon + 16 if self._in_the_end else self._horizon
        for round in range(last + 1):
            *state, bad, finished = self._system.step.evaluate(state, mask)
            suspects |= bad if not self._in_the_end or round >= last - 8 else 0
        if not self._in_the_end and not suspects:
            suspects = finished ^ mask
        suspects &= self._admitted.evaluate(lanes, mask)[0]
        for _ in range(min(_SUSPECTS, suspects.bit_count())):
            lane = suspects.bit_length() - 1
            suspects ^= 1 << lane
            if self._fails(setting := [word >> lane & 1 for word in lanes], _QUICK_GATES):
                return self._flipped(setting)
        return None

    def _is_forced_in_three_values(self, free: Features) -> bool:
        """Run with `unknown` for the free bits until that run repeats. It covers all the real
        runs, so if it is surely not bad in its cycle, then none of them is bad in the end.
        """
        known = self._with_own(free, [_UNKNOWN] * len(self._own), _SURELY)
        state, rounds, last_doubt = _ternary(self._system.start, known), dict[bytes, int](), -1
        for round in range(self._rounds_within(_QUICK_GATES)):
            if (entry := rounds.setdefault(bytes(state), round)) < round:
                return last_doubt < entry
            *state, bad, _ = _ternary(self._system.step, state)
            last_doubt = round if bad else last_doubt
        return False

    def _unrolled(self, free: Features, conflicts: int | None) -> Ruling:
        """Ask SAT for a run that is not known by the horizon to be good, until there is none or
        one fails. The kept bits are assumptions, so the solver's core may free more of them.
        """
        solver, gates = self._solver, _MAX_GATES if conflicts is None else _QUICK_GATES
        kept = {
            solver.encode(leaf ^ own ^ 1): at // self._width
            for at, (leaf, own) in enumerate(zip(self._leaves, self._own, strict=True))
            if at // self._width not in free
        }
        while self._horizon + max(self._periods, default=0) < self._rounds_within(gates):
            wanted = [*kept, solver.encode(self._good_by_the_horizon() ^ 1)]
            found = (
                solver.solve(wanted)
                if conflicts is None
                else solver.solve_within(wanted, conflicts)
            )
            if found is None:
                return None
            if not found:
                needed = {kept[literal] for literal in solver.core() & kept.keys()}
                return Forced(self.problem.features - needed)
            true_leaves, before = solver.true_leaves(), (self._horizon, len(self._periods))
            setting = [int(leaf in true_leaves) for leaf in self._leaves]
            if (fails := self._fails(setting, gates)) is not False:
                return self._flipped(setting) if fails else None
            if before == (self._horizon, len(self._periods)):
                raise ToolFault("a run that SAT found does not pass the horizon")
            if self._horizon > before[0]:
                self._horizon += self._horizon // 4
        return None

    def _good_by_the_horizon(self) -> int:
        """The literal that a run has printed rightly by then, or is in a cycle without
        bad states.
        """
        aig, frames, horizon = self._aig, self._frames, self._horizon
        while len(frames) <= horizon + max(self._periods, default=0):
            *following, bad, finished = self._system.step.build(aig, self._next_state)
            frames.append((self._next_state, bad, finished))
            self._next_state = following

        def never_bad(start: int, stop: int) -> int:
            return aig.all(bad ^ 1 for _, bad, _ in frames[start:stop])

        if not self._in_the_end:
            return aig.and_(frames[horizon][2], never_bad(0, horizon + 1))
        return aig.any(
            aig.and_(
                words.equal(aig, frames[horizon][0], frames[horizon + period][0]),
                never_bad(horizon, horizon + period),
            )
            for period in self._periods
        )

    def _model_checked(self, free: Features) -> Ruling:
        while True:
            horizon = self._horizon
            answer = decide(self._with_clock(free), self._choice)
            if not isinstance(answer, Unsafe):
                return Forced(free) if isinstance(answer, Safe) else None
            setting = self._with_own(free, answer.parameters, 1)
            if (fails := self._fails(setting, _MAX_GATES)) is not False:
                return self._flipped(setting) if fails else None
            self._horizon = max(self._horizon, 2 * horizon + 1)

    def _with_clock(self, free: Features) -> TransitionSystem:
        """A system that is safe if no run of the region fails, and none passes the horizon."""
        aig, system, latches = Aig(), self._system, Latches()
        leaves, state = aig.leaves(system.parameter_count), aig.leaves(system.latch_count)
        setting = self._with_own(free, leaves, TRUE)
        *following, bad, finished = system.step.build(aig, state)
        latches.add(state, following, system.start.build(aig, setting))
        admitted, clock = aig.leaf(), aig.leaves(self._horizon.bit_length())
        latches.add([admitted], [admitted], self._admitted.build(aig, setting))
        due = words.equal(aig, clock, words.constant(self._horizon))
        latches.add(clock, words.increment(aig, clock, due ^ 1), [FALSE] * len(clock))
        overdue = aig.and_(due, bad if self._in_the_end else finished ^ 1)
        bad = aig.and_(admitted, overdue if self._in_the_end else aig.or_(bad, overdue))
        return TransitionSystem.of(aig, leaves, self._samples, latches, bad, finished)


def _monitored(problem: ReasonProblem, lowered: LoweredModel) -> TransitionSystem:
    """The model with its monitor. A run is finished from its first output on, if that is what the
    decision is about, and otherwise never.
    """
    aig, parameters = lowered.aig, lowered.parameters
    bad, finished, latches = (
        lowered.holds(problem.decision.condition) ^ 1,
        FALSE,
        lowered.machine.latches,
    )
    if not problem.decision.in_the_end:
        latches, printing, _ = with_schedule(aig, lowered.machine)
        has_printed = aig.leaf()
        bad, finished = aig.all([bad, printing, has_printed ^ 1]), aig.or_(has_printed, printing)
        latches.add([has_printed], [finished], [FALSE])
    return TransitionSystem.of(aig, parameters.leaves, parameters.samples, latches, bad, finished)


# With false as 0, an AND of three-valued bits is their minimum.
_UNKNOWN, _SURELY = 1, 2


def _ternary(circuit: Circuit, inputs: Sequence[int]) -> list[int]:
    values = [0, _SURELY]
    for value in inputs:
        values += value, _SURELY - value
    for a, b in circuit.gates:
        value = min(values[a], values[b])
        values += value, _SURELY - value
    return [values[output] for output in circuit.outputs]
