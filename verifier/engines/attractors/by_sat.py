"""Attractors by SAT and model counting. `convergence` finds the periods, and `tallies` counts.

Once the transient time and the periods are known, the states of each period are listed if they are
few, and else counted. Where the start states are few and the unrolled runs are large, SAT could do
no better than to try each start, so all of them are simulated instead.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from itertools import count, islice
from typing import TypeVar

from bnlogic.aig.aig import FALSE, Aig, Circuit
from bnlogic.aig.dynamics import Core, Dynamics
from bnlogic.lowering.inputs import SAMPLE_LANES
from verifier.engines.attractors import enumeration
from verifier.engines.attractors.convergence import converge
from verifier.engines.attractors.endings import EndingSearch
from verifier.engines.attractors.frames import Frames, TooLong, setting_of
from verifier.engines.attractors.questions import (
    Ask,
    Behaviour,
    Census,
    Counted,
    Cyclic,
    Finding,
    FoundCycle,
    Longest,
    LongRunQuery,
    Nearest,
    Report,
    Seen,
)
from verifier.engines.attractors.resynthesis import resynthesised
from verifier.engines.attractors.surveys import survey
from verifier.engines.attractors.tallies import BasinCounter, Ends, Periodic, Tally
from verifier.engines.solvers.sat import Solver
from verifier.errors import GaveUp
from verifier.runtime.effort import simulates
from verifier.runtime.workers import Pool, work_queue

METHOD = "SAT"

T = TypeVar("T")

# With few start states, runs are unrolled up to so many gates. Past that they are simulated.
_GATES_FOR_FEW_STARTS = 50_000


def solve(system: Dynamics, query: LongRunQuery, report: Report) -> Finding:
    system = resynthesised(system)
    if _is_better_simulated(system):
        finding = enumeration.solve(system, query, report)
        if not isinstance(finding, GaveUp):
            return finding
    try:
        if query.ask in (Ask.FIXED_POINTS, Ask.ATTRACTORS):
            return _census(system, query, report)
        if query.ask is Ask.NEAREST:
            return _nearest(system, query.probes(system))
        if query.ask is Ask.ENDS_IN:
            ending = EndingSearch(system, query.probes(system), system.starts_are_closed).decide({})
            assert ending is not None
            return ending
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


def _nearest(system: Dynamics, goal: Circuit) -> Nearest:
    """Bounded model checking, round by round."""
    aig = Aig()
    parameters, solver = aig.leaves(system.parameter_count), Solver(aig)
    frames = Frames(system, aig, system.start.build(aig, parameters))
    hits = ((round, goal.build(aig, frames[round])[0]) for round in count())
    round = next(x for x, hit in hits if hit != FALSE and solver.solve([solver.encode(hit)]))
    return Nearest(METHOD, setting_of(solver, parameters), round)


def _census(whole: Dynamics, query: LongRunQuery, report: Report) -> Census:
    least, only_fixed = Core(whole), query.ask is Ask.FIXED_POINTS
    # The fixed points of a closed system are all reached, so no run has to be followed.
    seen = Seen() if only_fixed and whole.closed else converge(least.system, report)
    core, is_probed = Core(whole, query.probes(whole)), bool(query.condition or query.shown)
    ends = Ends(core.system, seen.time + least.depth * is_probed, core.probes)
    # A run that comes back after d rounds may have any divisor of d as its period.
    divisors = {x for y in seen.periods for x in range(1, y + 1) if y % x == 0}
    periods = [1] if only_fixed else sorted(divisors)
    if whole.attractor_count is not None and list(seen.periods) == [1] and not is_probed:
        states = [state for state, _ in islice(Periodic(ends, 1).attractors(), query.limit)]
        if len(states) != min(query.limit, whole.attractor_count):
            raise AssertionError("the number of start states does not fit the fixed points")
        found = {1: Tally(Counter({(): whole.attractor_count}), states)}
    else:
        jobs = [partial(_tally, ends, period, query.limit) for period in periods]
        found = dict(zip(periods, _on_all_cores(jobs, report), strict=True))
    by_period = {x: found[x].groups.total() for x in periods if found[x].groups}
    listed = [(period, state) for period in periods for state in found[period].states][
        : query.limit
    ]
    groups = sum((each.groups for each in found.values() if query.shown), Counter[Behaviour]())
    basins: Sequence[int | None] = [None] * (len(listed) + len(groups))
    if query.basins:
        runs = BasinCounter(ends)
        counts = [partial(runs.basin, state, period) for period, state in listed]
        counts += [partial(runs.group_basin, each, max(periods)) for each in groups]
        basins = _on_all_cores([partial(_unreported, each) for each in counts], report)
    cycles = [FoundCycle(x, core.lifted(state), basins[at]) for at, (x, state) in enumerate(listed)]
    sized = {each: (groups[each], basins[at]) for at, each in enumerate(groups, len(listed))}
    return Census(f"{METHOD} and model counting", by_period, cycles, sized)


def _tally(ends: Ends, period: int, limit: int, report: Report) -> Tally:
    tally = Periodic(ends, period).tally(limit)
    report(Counted(period, tally.groups.total()))
    return tally


def _unreported(job: Callable[[], T], _: Report) -> T:
    return job()


def _on_all_cores(jobs: Sequence[Callable[[Report], T]], report: Report) -> list[T]:
    """Run the jobs side by side. The last take most time, so they start first."""
    if len(jobs) < 2:
        return [job(report) for job in jobs]

    def work(at: int, report: Report) -> T | GaveUp:
        try:
            return jobs[at](report)
        except TooLong:
            return GaveUp("")

    found: dict[int, T] = {}
    with Pool() as pool:
        for at, result in work_queue(pool, work, list(range(len(jobs))), report):
            if isinstance(result, GaveUp):
                raise TooLong(result.reason)
            found[at] = result
    return [found[at] for at in range(len(jobs))]
