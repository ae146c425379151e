"""The transient time of a Boolean network with few inputs, by SAT, case by case.

SAT is asked for a run that, after the longest time seen in any case of the inputs, comes back after
none of the periods seen. Most cases settle far sooner, and that slack makes the question easy. A
case that a brief call does not close is split on an input, but only if simulation shows one half to
be clearly quicker. Cases whose runs are alike cost hardly more together than one does alone, so
such a case goes whole to a solver of its own.
"""

import heapq
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from bnlogic.aig.aig import Aig
from bnlogic.aig.dynamics import Dynamics
from verifier.engines.attractors.case_samples import Case, CaseSample, Literal
from verifier.engines.attractors.frames import TooLong
from verifier.engines.attractors.questions import (
    Ask,
    Finding,
    Longest,
    LongRunQuery,
    Report,
    Seen,
    Suited,
)
from verifier.engines.attractors.resynthesis import resynthesised
from verifier.engines.attractors.step_clauses import StepClauses
from verifier.engines.attractors.stray_clauses import Absence, StrayClauses
from verifier.engines.solvers.sat import OneShotSolver, Solver
from verifier.errors import GaveUp
from verifier.runtime.effort import Budget
from verifier.runtime.workers import Pool, work_queue

METHOD = "SAT, input by input"

# With more inputs the cases are too many, and `by_sat` does better. A small map has cheap cases.
_MAX_INPUTS, _MAX_INPUTS_IF_SMALL, _GATES_IF_SMALL = 16, 32, 500
_CONFLICTS_OF_A_LEMMA, _CONFLICTS = 100, Budget("inputs.conflicts", 1000)
# A detour is sought to the slowest run's state in this round, then in twice that round, and so on.
_FIRST_DETOUR, _CONFLICTS_OF_A_DETOUR = 4, 10_000
# The lemmas of a case end after so many in a row were too hard. One with no open input gets more.
_MISSES, _MISSES_AT_LAST = 3, 8
# The rounds by which a lemma that was too hard is put off, and that a new one must gain on an old.
_PAUSE = 3
# A case with this share of the longest time has too little slack for a brief call.
_SLOW = 0.7
# Kissat is several times quicker with so many open inputs, but starts anew after each slower run.
_OPEN_FOR_KISSAT = Budget("inputs.open_for_kissat", 4)
# A job visits at most so many cases, and hands back the rest with what it has learnt.
_CASES_OF_A_JOB = 8


class _Job(NamedTuple):
    case: Case
    # Whether it goes whole to a solver of its own.
    is_hard: bool = False


@dataclass
class _Knowledge:
    seen: Seen = field(default_factory=Seen)
    lemmas: list[Absence] = field(default_factory=list)
    # Cases in which it is proved that no run is slower than `seen`.
    closed: list[Case] = field(default_factory=list)
    witnesses: list[list[int]] = field(default_factory=list)

    def include(self, other: "_Knowledge") -> None:
        self.seen.include(other.seen)
        self.lemmas = list(dict.fromkeys(self.lemmas + other.lemmas))
        self.closed = list(dict.fromkeys(self.closed + other.closed))
        both = map(tuple, self.witnesses + other.witnesses)
        self.witnesses = list(map(list, dict.fromkeys(both)))


def solve(system: Dynamics, query: LongRunQuery, report: Report) -> Finding:
    assert query.ask is Ask.TRANSIENT
    if not system.starts_are_closed:
        return GaveUp("")
    system = resynthesised(system)
    is_small = len(system.step.gates) <= _GATES_IF_SMALL
    if len(system.reads_of_held()) > (_MAX_INPUTS_IF_SMALL if is_small else _MAX_INPUTS):
        return GaveUp("")
    known, pending = _Knowledge(), [_Job(frozenset())]
    work = partial(_work, system, StepClauses(system.step), known)

    def note(seen: Seen) -> None:
        known.seen.include(seen)
        report((sorted(known.seen.periods), known.seen.time))

    with Pool() as pool:
        for job, result in work_queue(pool, work, pending, note):
            if isinstance(result, GaveUp):
                return result
            if job == _Job(frozenset()):
                report(Suited())
            known.include(result[0])
            pending += result[1]
            pending.sort(key=lambda each: each.is_hard)
    return Longest(METHOD, known.seen.time, known.seen.slowest)


def _work(
    system: Dynamics, step: StepClauses, known: _Knowledge, job: _Job, tell: Callable[[Seen], None]
) -> tuple[_Knowledge, list[_Job]] | GaveUp:
    """The knowledge after a job, and jobs for all of its case that this leaves open."""
    search, pending = _CaseSearch(system, step, known, tell), [job]
    try:
        # The first jobs are short, so that every core soon has work.
        for _ in range(min(len(job.case) + 1, _CASES_OF_A_JOB)):
            pending += search.visit(pending.pop())
            if not pending or pending[-1].is_hard:
                break
    except TooLong:
        return GaveUp("")
    return known, pending


class _CaseSearch:
    def __init__(
        self, system: Dynamics, step: StepClauses, known: _Knowledge, tell: Callable[[Seen], None]
    ) -> None:
        self._system, self._known, self._tell = system, known, tell
        reads = system.reads_of_held()
        self._inputs = sorted(reads, key=reads.__getitem__, reverse=True)
        self._runs = StrayClauses(system, step, Solver(Aig(), light=True), known.lemmas)

    def visit(self, job: _Job) -> list[_Job]:
        """Closes the case, or gives the jobs that take its place. The last is to be done first."""
        known, case = self._known, job.case
        if any(map(case.issuperset, known.closed)):
            return []
        sample = CaseSample(self._system, case, self._inputs, known.witnesses)
        self._note(sample)
        if job.is_hard:
            return self._solve_whole(sample)
        may_close, half = self._prove_lemmas(sample), sample.quick_half()
        is_worth_a_call = half is None or sample.seen.time < _SLOW * known.seen.time
        if may_close and is_worth_a_call and self._closes_briefly(sample):
            return []
        return [_Job(case, is_hard=True)] if half is None else _halves(case, half)

    def _note(self, sample: CaseSample) -> None:
        self._known.seen.include(sample.seen)
        self._tell(self._known.seen)

    def _prove_lemmas(self, sample: CaseSample) -> bool:
        """Proves, earliest first, that literals are absent where the sample suggests it. False if
        that has become too hard while inputs are open.
        """
        runs, known, case = self._runs, self._known, sample.case
        latest_first = sorted(known.lemmas, key=lambda each: -each.round)
        proved = {x.literal: x.round for x in latest_first if x.case <= case}
        held = set(self._system.held())
        # Each guess has the first round in which to try it, and the rounds by which it is put off.
        guesses, misses = [(1, x, 0) for x in sample.absent_from if x[0] not in held], 0
        while guesses and misses < (_MISSES if sample.open_inputs else _MISSES_AT_LAST):
            round, literal, delay = heapq.heappop(guesses)
            due = max(round, sample.absent_from[literal] + delay)
            if due >= min(known.seen.time, proved.get(literal, math.inf) - _PAUSE):
                continue
            if due > round:
                heapq.heappush(guesses, (int(due), literal, delay))
                continue
            goal = [*runs.within(case), runs.has(literal, round)]
            found = runs.solver.solve_within(goal, _CONFLICTS_OF_A_LEMMA)
            if found is False:
                known.lemmas.append(Absence(runs.core(case), literal, round))
                runs.add(known.lemmas[-1])
                misses = 0
                continue
            if found is None:
                misses, delay = misses + 1, 2 * delay + _PAUSE
            elif sample.follow(runs.witness()):
                self._note(sample)
            heapq.heappush(guesses, (round + 1, literal, delay))
        return not (guesses and sample.open_inputs)

    def _closes_briefly(self, sample: CaseSample) -> bool:
        runs, found = self._runs, None
        while _CONFLICTS.value:
            goal = [*runs.within(sample.case), self._is_stray(runs, sample)]
            if not (found := runs.solver.solve_within(goal, _CONFLICTS.value)):
                break
            self._follow_stray(runs, sample)
        if found is False:
            self._known.closed.append(runs.core(sample.case))
        return found is False

    def _solve_whole(self, sample: CaseSample) -> list[_Job]:
        """Closes the case, unless a slower run turns up that shows a quick half."""
        system, known, case, runs = self._system, self._known, sample.case, None
        step = StepClauses(system.given(dict(case)).step)
        starts_anew = len(sample.open_inputs) >= _OPEN_FOR_KISSAT.value
        while True:
            while sample.seen.time >= _SLOW * known.seen.time and self._finds_detour(sample):
                self._follow_stray(self._runs, sample)
            if runs is None or starts_anew:
                solver = (OneShotSolver if starts_anew else Solver)(Aig())
                runs = StrayClauses(system, step, solver, known.lemmas)
                for literal in runs.within(case):
                    solver.add_clause([literal])
                for closed in known.closed:
                    solver.add_clause([-x for x in runs.within(closed)])
            runs.solver.add_clause([self._is_stray(runs, sample)])
            if not runs.solver.solve([]):
                known.closed.append(case)
                return []
            self._follow_stray(runs, sample)
            if starts_anew and (half := sample.quick_half()):
                return _halves(case, half)

    def _finds_detour(self, sample: CaseSample) -> bool:
        """Whether a brief call finds a run that joins the slowest one a round late. That is far
        easier than to find any slower run, since one state is given in an early round.
        """
        system, runs, due = self._system, self._runs, _FIRST_DETOUR
        state = system.start.evaluate(sample.seen.slowest, 1)
        for round in range(1, sample.seen.time):
            state = system.step.evaluate(state, 1)
            if round == due:
                goal = [runs.has(literal, round + 1) for literal in enumerate(state)]
                if (found := runs.solver.solve_within(goal, _CONFLICTS_OF_A_DETOUR)) is not False:
                    return bool(found)
                due *= 2
        return False

    def _is_stray(self, runs: StrayClauses, sample: CaseSample) -> int:
        # Period 1 divides the others, but it ends the many runs into fixed points sooner.
        periods = [*sample.seen.longest_periods, *sample.seen.periods.keys() & {1}]
        return runs.is_stray(self._known.seen.time, periods)

    def _follow_stray(self, runs: StrayClauses, sample: CaseSample) -> None:
        if not sample.follow(runs.witness()):
            raise AssertionError("a run that SAT found does not show in the simulation")
        self._note(sample)


def _halves(case: Case, quick: Literal) -> list[_Job]:
    """The slow half is searched first, since a longer time gives every other case more slack."""
    return [_Job(case | {quick}), _Job(case | {(quick[0], 1 - quick[1])})]
