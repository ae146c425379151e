"""Attractors by SAT and model counting.

Simulation suggests the transient time k and the periods. SAT is asked for a run whose state in
round k comes back after none of them, until there is none. The states of each period are then
counted. A question that is too hard is split on a variable that keeps its value.
"""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from bnlogic.circuits import words
from bnlogic.circuits.aig import TRUE, Aig
from bnlogic.circuits.dynamics import Core, Dynamics
from bnlogic.circuits.inputs import SAMPLE_LANES
from verifier.engines import counting
from verifier.engines.answers import GaveUp
from verifier.engines.orbits import (
    Ask,
    Census,
    Cycle,
    Cyclic,
    Finding,
    Longest,
    Query,
    Report,
    Seen,
    prime_factors,
    survey,
)
from verifier.engines.resynthesis import resynthesised
from verifier.engines.sat import Solver

METHOD = "SAT"

_MAX_GATES = 4_000_000
_MAX_ROUNDS = 20_000
_CONFLICTS_BEFORE_SPLIT = 20_000
# So many attractors of one period are listed before the counter is called.
_LISTED = 32


class _TooLong(Exception):
    """Some run is too long to unroll."""


def solve(system: Dynamics, query: Query, report: Report) -> Finding:
    system = resynthesised(system)
    try:
        if query.ask in (Ask.TRANSIENT, Ask.HALTING):
            return _longest(system, query.ask is Ask.HALTING, report)
        return _census(system, query, report)
    except _TooLong:
        return GaveUp("the runs are too long to unroll")


def _longest(system: Dynamics, halting: bool, report: Report) -> Longest | Cyclic:
    best = Longest(METHOD, -1, [])
    for part, seen in _parts(system, report, peel=False, until_cycle=halting):
        period = max(seen.periods)
        if halting and period > 1:
            parameters, entry = seen.periods[period]
            return Cyclic(METHOD, _setting(system, part, parameters), entry, period)
        if seen.time > best.time:
            best = Longest(METHOD, seen.time, _setting(system, part, seen.slowest))
    return best


def _setting(whole: Dynamics, part: Dynamics, parameters: list[int]) -> list[int]:
    """The parameters of a part's run, with those filled in on which it was split."""
    parameters = list(parameters)
    for free, given in zip(whole.start.outputs, part.start.outputs, strict=True):
        if given <= TRUE < free:
            parameters[(free >> 1) - 1] = given ^ free & 1
    return parameters


def _census(system: Dynamics, query: Query, report: Report) -> Census:
    only_fixed = query.ask is Ask.FIXED_POINTS
    by_period: Counter[int] = Counter()
    found: list[tuple[Cycle, Dynamics, Core, Seen, list[int]]] = []
    # Fixed points of a closed system are all reached, so no run has to be followed.
    direct = only_fixed and system.closed
    for part, seen in (
        [(system, Seen({1: ([], 0)}))] if direct else _parts(system, report, peel=True)
    ):
        core = Core(part)
        # A run that comes back after d rounds may have any divisor of d as its period.
        longest = max(seen.periods)
        possible = [x for x in range(1, longest + 1) if any(y % x == 0 for y in seen.periods)]
        for period in possible[:1] if only_fixed else possible:
            wanted = query.limit - sum(each[0].period <= period for each in found)
            count, states = _Periodic(core.system, seen.time, period).census(wanted)
            by_period[period] += count
            found += [(Cycle(period, core.lifted(x)), part, core, seen, x) for x in states]
        found = sorted(found, key=lambda each: each[0].period)[: query.limit]
    cycles = [
        replace(cycle, basin=_basin(system, part, core, seen.time, state, cycle.period))
        if query.basins
        else cycle
        for cycle, part, core, seen, state in found
    ]
    return Census(f"{METHOD} and model counting", +by_period, cycles)


def _parts(
    system: Dynamics, report: Report, peel: bool, until_cycle: bool = False
) -> Iterator[tuple[Dynamics, Seen]]:
    """Systems among which the runs are divided, each with its transient time and a multiple of
    each of its periods.

    With `peel`, these are its core's. With `until_cycle`, a part may come as soon as it has one.
    """
    pending = [system]
    while pending:
        part = pending.pop()
        asked = Core(part).system if peel else part
        latch = _most_read(part)
        seen = _Search(asked, report, until_cycle).run(
            None if latch is None else _CONFLICTS_BEFORE_SPLIT
        )
        if seen is not None:
            yield part, seen
        elif latch is not None:
            pending += [part.given(latch, 0), part.given(latch, 1)]


def _most_read(system: Dynamics) -> int | None:
    """The held latch on which to split."""
    held = system.held()
    reads = (
        Counter(x for latch, each in enumerate(system.sources) for x in each if x != latch)
        if held
        else Counter()
    )
    return max((latch for latch in held if reads[latch]), key=reads.__getitem__, default=None)


class _Frames:
    """The states of all runs, round by round, in one graph."""

    def __init__(self, system: Dynamics, aig: Aig, first: list[int]) -> None:
        self._system, self._aig, self._states = system, aig, [first]

    def __getitem__(self, round: int) -> list[int]:
        while len(self._states) <= round:
            if len(self._aig) > _MAX_GATES:
                raise _TooLong
            self._states.append(self._system.step.build(self._aig, self._states[-1]))
        return self._states[round]

    def returns(self, round: int, after: int) -> int:
        return words.equal(self._aig, self[round], self[round + after])


class _Search:
    def __init__(self, system: Dynamics, report: Report, until_cycle: bool) -> None:
        self._system, self._report, self._until_cycle = system, report, until_cycle
        self._seen, self._rng = Seen(), random.Random(0)

    def run(self, conflicts: int | None) -> Seen | None:
        """None if one question takes more conflicts than that."""
        system, seen, aig = self._system, self._seen, Aig()
        parameters = aig.leaves(system.parameter_count)
        frames, solver = _Frames(system, aig, system.start.build(aig, parameters)), Solver(aig)
        self._follow([word & (1 << SAMPLE_LANES) - 1 for word in system.samples])
        while not (self._until_cycle and max(seen.periods) > 1):
            longest = [
                x for x in seen.periods if not any(y > x and y % x == 0 for y in seen.periods)
            ]
            strays = [solver.encode(frames.returns(seen.time, period) ^ 1) for period in longest]
            found = (
                solver.solve(strays)
                if conflicts is None
                else solver.solve_within(strays, conflicts)
            )
            if not found:
                return None if found is None else seen
            true_leaves, known = solver.true_leaves(), (seen.time, len(seen.periods))
            self._follow(self._around([int(leaf in true_leaves) for leaf in parameters]))
            if known == (seen.time, len(seen.periods)):
                raise AssertionError("a run that SAT found does not show in the simulation")
        return seen

    def _follow(self, parameters: Sequence[int]) -> None:
        """Then climbs on from the slowest run, as long as its neighbours are slower."""
        system, seen = self._system, self._seen
        most = min(
            _MAX_ROUNDS,
            max(256, 4 * _MAX_GATES // (len(system.step.gates) + system.latch_count + 1)),
        )
        while True:
            time = seen.time
            complete = survey(system, parameters, SAMPLE_LANES, most, seen)
            self._report((sorted(seen.periods), seen.time))
            if self._until_cycle and max(seen.periods, default=1) > 1:
                return
            if not complete:
                raise _TooLong
            if seen.time == time:
                return
            parameters = self._around(seen.slowest)

    def _around(self, setting: Sequence[int]) -> list[int]:
        """The setting in lane 0, and with about one bit in sixteen flipped in the others."""

        def flips() -> int:
            a, b, c, d = (self._rng.getrandbits(SAMPLE_LANES) for _ in range(4))
            return a & b & c & d & ~1

        return [flips() ^ bit * ((1 << SAMPLE_LANES) - 1) for bit in setting]


class _Periodic:
    """The states of exactly one period that runs reach, given that all are periodic by `time`."""

    def __init__(self, system: Dynamics, time: int, period: int) -> None:
        self._system, self._period = system, period
        self._aig = aig = Aig()
        self._state = aig.leaves(system.latch_count)
        if system.closed:
            frames, time, reached = _Frames(system, aig, self._state), 0, TRUE
        else:
            frames = _Frames(
                system, aig, system.start.build(aig, aig.leaves(system.parameter_count))
            )
            reached = aig.any(
                words.equal(aig, self._state, frames[time + x]) for x in range(period)
            )
        sooner = [frames.returns(time, period // prime) ^ 1 for prime in prime_factors(period)]
        self._holds = aig.all([reached, frames.returns(time, period), *sooner])

    def census(self, wanted: int) -> tuple[int, list[list[int]]]:
        """The number of attractors, and a state of so many of them."""
        most = max(wanted, _LISTED) + 1
        states = list(islice(self._attractors(), most))
        count = len(states)
        if count == most:
            count, rest = divmod(counting.count(self._aig, self._holds, self._state), self._period)
            if rest or count < most:
                raise AssertionError("the model count does not fit the cycles")
        return count, states[: max(wanted, 0)]

    def _attractors(self) -> Iterator[list[int]]:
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


def _basin(
    whole: Dynamics, part: Dynamics, core: Core, time: int, state: list[int], period: int
) -> int:
    aig, system = Aig(), core.system
    parameters = aig.leaves(system.parameter_count)
    end, arrivals = _Frames(system, aig, system.start.build(aig, parameters))[time], []
    for _ in range(period):
        arrivals.append(words.equal(aig, end, state))
        state = system.step.evaluate(state)
    (canonical,) = system.canonical.build(aig, parameters)
    split = sum(y <= TRUE < x for x, y in zip(whole.start.outputs, part.start.outputs, strict=True))
    return counting.count(aig, aig.and_(canonical, aig.any(arrivals)), parameters) >> split
