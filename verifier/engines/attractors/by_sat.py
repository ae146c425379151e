"""Attractors by SAT and model counting.

Once the transient time and the periods are known, the states of each period are listed if they are
few, and else counted. Where the start states are few and the unrolled runs are large, SAT could do
no better than to try each start, so all of them are simulated instead.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import TypeVar

from bnlogic.aig import words
from bnlogic.aig.aig import TRUE, Aig
from bnlogic.aig.dynamics import Core, Dynamics
from bnlogic.lowering.inputs import SAMPLE_LANES
from verifier.engines.attractors import enumeration
from verifier.engines.attractors.convergence import converge
from verifier.engines.attractors.frames import Frames, TooLong
from verifier.engines.attractors.questions import (
    Ask,
    Census,
    Cycle,
    Cyclic,
    Finding,
    Longest,
    LongRunQuery,
    Report,
    Seen,
    prime_factors,
    survey,
)
from verifier.engines.attractors.resynthesis import resynthesised
from verifier.engines.solvers import counting
from verifier.engines.solvers.sat import Solver
from verifier.errors import GaveUp
from verifier.runtime.effort import Budget, simulates
from verifier.runtime.workers import Pool, core_count

METHOD = "SAT"

T = TypeVar("T")

# So many attractors of one period are listed before the counter is called.
_LISTED = Budget("attractors.listed", 200, without_simulation=0)
# With few start states, runs are unrolled up to so many gates. Past that they are simulated.
_GATES_FOR_FEW_STARTS = 50_000

# The number of attractors of one period, and a state of each of some of them.
_Tally = tuple[int, list[list[int]]]


def solve(system: Dynamics, query: LongRunQuery, report: Report) -> Finding:
    system = resynthesised(system)
    if _is_better_simulated(system):
        finding = enumeration.solve(system, query, report)
        if not isinstance(finding, GaveUp):
            return finding
    try:
        if query.ask in (Ask.FIXED_POINTS, Ask.ATTRACTORS):
            return _census(Core(system), query, report)
        seen = converge(system, report, until_cycle=query.ask is Ask.HALTING)
    except TooLong as error:
        return GaveUp(str(error) or "the runs are too long to unroll")
    if query.ask is Ask.HALTING and seen.has_cycle:
        parameters, entry = seen.periods[max(seen.periods)]
        return Cyclic(METHOD, parameters, entry, max(seen.periods))
    return Longest(METHOD, seen.time, seen.slowest)


def _is_better_simulated(system: Dynamics) -> bool:
    if system.parameter_count > enumeration.MAX_PARAMETERS or not simulates():
        return False
    rounds = _GATES_FOR_FEW_STARTS // (len(system.step.gates) + system.latch_count + 1)
    return not survey(system, system.samples, SAMPLE_LANES, rounds, Seen())


def _census(core: Core, query: LongRunQuery, report: Report) -> Census:
    system, only_fixed = core.system, query.ask is Ask.FIXED_POINTS
    # The fixed points of a closed system are all reached, so no run has to be followed.
    seen = Seen() if only_fixed and system.closed else converge(system, report)
    # A run that comes back after d rounds may have any divisor of d as its period.
    divisors = {x for y in seen.periods for x in range(1, y + 1) if y % x == 0}
    periods = [1] if only_fixed else sorted(divisors)
    if system.attractor_count is not None and list(seen.periods) == [1]:
        states = list(islice(_Periodic(system, seen.time, 1).attractors(), query.limit))
        if len(states) != min(query.limit, system.attractor_count):
            raise AssertionError("the number of start states does not fit the fixed points")
        found = {1: (system.attractor_count, states)}
    else:
        jobs = [partial(_tally, system, seen.time, period, query.limit) for period in periods]
        found = dict(zip(periods, _on_all_cores(jobs, report), strict=True))
    listed = [(period, state) for period in periods for state in found[period][1]][: query.limit]
    basins: Sequence[int | None] = [None] * len(listed)
    if query.basins:
        counts = [partial(_basin, system, seen.time, state, period) for period, state in listed]
        basins = _on_all_cores(counts, report)
    cycles = [
        Cycle(period, core.lifted(state), basin)
        for (period, state), basin in zip(listed, basins, strict=True)
    ]
    by_period = {period: found[period][0] for period in periods if found[period][0]}
    return Census(f"{METHOD} and model counting", by_period, cycles)


def _on_all_cores(jobs: Sequence[Callable[[], T]], report: Report) -> list[T]:
    """Run the jobs side by side. The last take most time, so they start first."""
    if len(jobs) < 2:
        return [job() for job in jobs]
    pending, found = list(enumerate(jobs)), dict[int, T]()

    def keep(at: int, result: T | GaveUp) -> None:
        if isinstance(result, GaveUp):
            raise TooLong(result.reason)
        found[at] = result
        start_next()

    def start_next() -> None:
        if pending:
            at, job = pending.pop()
            pool.start(partial(_unless_too_long, job), partial(keep, at), report)

    with Pool() as pool:
        for _ in range(core_count()):
            start_next()
        pool.run(lambda: False)
    return [found[at] for at in range(len(jobs))]


def _unless_too_long(job: Callable[[], T], _: Report) -> T | GaveUp:
    try:
        return job()
    except TooLong:
        return GaveUp("")


def _tally(system: Dynamics, time: int, period: int, limit: int) -> _Tally:
    return _Periodic(system, time, period).census(limit)


class _Periodic:
    """The states of exactly one period that runs reach, given that all are periodic by `time`."""

    def __init__(self, system: Dynamics, time: int, period: int) -> None:
        self._system, self._period = system, period
        self._aig = aig = Aig()
        self._state = aig.leaves(system.latch_count)
        if system.closed:
            frames, time, reached = Frames(system, aig, self._state), 0, TRUE
        else:
            frames = Frames(
                system, aig, system.start.build(aig, aig.leaves(system.parameter_count))
            )
            reached = aig.any(
                words.equal(aig, self._state, frames[time + x]) for x in range(period)
            )
        sooner = [frames.returns(time, period // prime) ^ 1 for prime in prime_factors(period)]
        self._holds = aig.all([reached, frames.returns(time, period), *sooner])

    def census(self, wanted: int) -> _Tally:
        most = max(wanted, _LISTED.value) + 1
        states = list(islice(self.attractors(), most))
        count = len(states)
        if count == most:
            count, rest = divmod(counting.count(self._aig, self._holds, self._state), self._period)
            if rest or count < most:
                raise AssertionError("the model count does not fit the cycles")
        return count, states[:wanted]

    def attractors(self) -> Iterator[list[int]]:
        solver = Solver(self._aig)
        solver.add_clause([solver.encode(self._holds)])
        variables = list(map(solver.encode, self._state))
        while solver.solve([]):
            state = [int(value > 0) for value in solver.values(variables)]
            yield state
            if not variables:
                return
            for _ in range(self._period):
                solver.add_clause(
                    [-x if bit else x for x, bit in zip(variables, state, strict=True)]
                )
                state = self._system.step.evaluate(state)


def _basin(system: Dynamics, time: int, state: list[int], period: int) -> int:
    aig = Aig()
    parameters = aig.leaves(system.parameter_count)
    end, arrivals = Frames(system, aig, system.start.build(aig, parameters))[time], []
    for _ in range(period):
        arrivals.append(words.equal(aig, end, state))
        state = system.step.evaluate(state)
    (canonical,) = system.canonical.build(aig, parameters)
    return counting.count(aig, aig.and_(canonical, aig.any(arrivals)), parameters)
