"""Counts the attractors of one period, and their basins. Few are listed, and many go to a model
counter.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from bnlogic.aig import words
from bnlogic.aig.aig import TRUE, Aig, Circuit
from bnlogic.aig.dynamics import Dynamics
from verifier.engines.attractors.frames import Frames
from verifier.engines.attractors.questions import (
    CHANGING,
    Behaviour,
    behaviour_of,
    check_group_count,
    prime_factors,
)
from verifier.engines.solvers import counting
from verifier.engines.solvers.sat import Solver
from verifier.runtime.effort import Budget

# So many attractors of one period are listed before the counter is called.
_LISTED = Budget("attractors.listed", 200, without_simulation=0)


@dataclass(frozen=True)
class Ends:
    """A system whose runs are all periodic from round `time` on, and its `LongRunQuery.probes`."""

    system: Dynamics
    time: int
    probes: Circuit


@dataclass(frozen=True)
class Tally:
    # The number of attractors of one period with each behaviour, and a state of each of some.
    groups: Counter[Behaviour]
    states: list[list[int]]


class _Window:
    """What the probes do in some rounds of a run, as literals."""

    def __init__(self, aig: Aig, probes: Circuit, frames: Frames, rounds: range) -> None:
        self._aig = aig
        wanted, *shown = zip(*(probes.build(aig, frames[x]) for x in rounds), strict=True)
        self.is_wanted = aig.all(wanted)
        # For each shown latch: whether it is always 0, always 1, or changing.
        self.cases: list[tuple[int, int, int]] = []
        for values in shown:
            ever, always = aig.any(values), aig.all(values)
            self.cases.append((ever ^ 1, always, aig.and_(ever, always ^ 1)))

    def has(self, behaviour: Behaviour) -> int:
        return self._aig.all(cases[x] for cases, x in zip(self.cases, behaviour, strict=True))


class Periodic:
    """The wanted states of exactly one period that runs reach."""

    def __init__(self, ends: Ends, period: int) -> None:
        self._ends, self._period = ends, period
        self._aig = aig = Aig()
        system, time = ends.system, ends.time
        self._state = aig.leaves(system.latch_count)
        if system.closed:
            frames, time, reached = Frames(system, aig, self._state), 0, TRUE
        else:
            start = system.start.build(aig, aig.leaves(system.parameter_count))
            frames = Frames(system, aig, start)
            reached = aig.any(
                words.equal(aig, self._state, frames[time + x]) for x in range(period)
            )
        sooner = [frames.returns(time, period // prime) ^ 1 for prime in prime_factors(period)]
        self._window = _Window(aig, ends.probes, frames, range(time, time + period))
        returns = frames.returns(time, period)
        self._holds = aig.all([reached, returns, *sooner, self._window.is_wanted])

    def tally(self, wanted: int) -> Tally:
        most = max(wanted, _LISTED.value) + 1
        listed = list(islice(self.attractors(), most))
        groups = seen = Counter(behaviour for _, behaviour in listed)
        if len(listed) == most:
            groups = Counter({each: self._count(each) for each in self._behaviours(list(seen))})
            if not seen <= groups or 0 in groups.values():
                raise AssertionError("the model count does not fit the listed cycles")
        return Tally(groups, [state for state, _ in listed[:wanted]])

    def attractors(self) -> Iterator[tuple[list[int], Behaviour]]:
        solver, ends = self._solver(), self._ends
        variables = list(map(solver.encode, self._state))
        while solver.solve([]):
            cycle = [[int(value > 0) for value in solver.values(variables)]]
            for _ in range(self._period - 1):
                cycle.append(ends.system.step.evaluate(cycle[-1]))
            yield cycle[0], behaviour_of(ends.probes.evaluate(state)[1:] for state in cycle)
            if not variables:
                return
            for state in cycle:
                solver.add_clause(
                    [-x if bit else x for x, bit in zip(variables, state, strict=True)]
                )

    def _solver(self) -> Solver:
        solver = Solver(self._aig)
        solver.add_clause([solver.encode(self._holds)])
        return solver

    def _behaviours(self, found: list[Behaviour]) -> list[Behaviour]:
        """All the behaviours that occur, given some of them."""
        if not self._window.cases:
            return found
        solver = self._solver()
        cases = [list(map(solver.encode, each)) for each in self._window.cases]
        for at, behaviour in enumerate(found, 1):
            solver.add_clause([-each[x] for each, x in zip(cases, behaviour, strict=True)])
            if at == len(found) and solver.solve([]):
                truth = solver.truth()
                found.append(tuple(1 if truth(x[1]) else CHANGING * truth(x[2]) for x in cases))
                check_group_count(len(found))
        return found

    def _count(self, behaviour: Behaviour) -> int:
        holds = self._aig.and_(self._holds, self._window.has(behaviour))
        count, rest = divmod(counting.count(self._aig, holds, self._state), self._period)
        if rest:
            raise AssertionError("the model count does not fit the cycles")
        return count


class BasinCounter:
    """All runs from their start, for counting basins."""

    def __init__(self, ends: Ends) -> None:
        self._ends, self._aig = ends, Aig()
        self._parameters = self._aig.leaves(ends.system.parameter_count)
        start = ends.system.start.build(self._aig, self._parameters)
        self._frames = Frames(ends.system, self._aig, start)

    def basin(self, state: Sequence[int], period: int) -> int:
        """The number of start states that end in the cycle of a state."""
        end, arrivals = self._frames[self._ends.time], []
        for _ in range(period):
            arrivals.append(words.equal(self._aig, end, state))
            state = self._ends.system.step.evaluate(state)
        return self._count(self._aig.any(arrivals))

    def group_basin(self, behaviour: Behaviour, longest_period: int) -> int:
        """The number of start states that end in a wanted attractor with this behaviour."""
        rounds = range(self._ends.time, self._ends.time + longest_period)
        window = _Window(self._aig, self._ends.probes, self._frames, rounds)
        return self._count(self._aig.and_(window.is_wanted, window.has(behaviour)))

    def _count(self, literal: int) -> int:
        (canonical,) = self._ends.system.canonical.build(self._aig, self._parameters)
        return counting.count(self._aig, self._aig.and_(canonical, literal), self._parameters)
