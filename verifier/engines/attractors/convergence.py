"""The transient time and the periods of all runs, by SAT.

Simulation suggests a time k and some periods. SAT is asked for a run whose state in round k comes
back after none of them, until there is none. A hard question is split on a variable that keeps its
value, and where those are many, the latches are first proved to settle one by one. Where no such
variable is left, one run is followed for each signature, or for each state of an early round, as
those are often few.
"""

import random
from collections.abc import Sequence
from functools import partial

from bnlogic.aig.aig import Aig, Circuit
from bnlogic.aig.dynamics import Dynamics
from bnlogic.lowering import inputs
from bnlogic.lowering.inputs import words_of
from verifier.engines.attractors.frames import (
    Frames,
    SettlingFrames,
    TooLong,
    around,
    most_rounds,
    pinned,
    setting_of,
)
from verifier.engines.attractors.questions import Report, Seen
from verifier.engines.attractors.surveys import survey
from verifier.engines.solvers.sat import Solver
from verifier.engines.solvers.simulation import lanes_of
from verifier.errors import GaveUp
from verifier.runtime.effort import Budget
from verifier.runtime.workers import Pool, core_count

SAMPLE_LANES = Budget("attractors.sample_lanes", inputs.SAMPLE_LANES, without_simulation=1)
# With few variables to split on, all their values can be tried, and once the whole has proved
# hard it pays to split early.
_FEW_HELD = Budget("attractors.few_held", 12)
_CONFLICTS_WITH_FEW = 1500
# No question gets more conflicts before it is split. With 0, every question counts as hard.
_CONFLICTS_WITH_MANY = Budget("attractors.conflicts", 200_000)
# In conflicts times gates, since a conflict takes longer in a larger graph.
_EFFORT_BEFORE_SPLITTING = 4 * 10**8
_EFFORT_BEFORE_SETTLING = Budget("attractors.effort_before_settling", 3 * 10**7)
_FEWEST_CONFLICTS, _MOST_CONFLICTS = 300, 50_000
_FUNNEL_ROUND = Budget("attractors.funnel_round", 20, without_simulation=1)
_MAX_DISTINCT_VALUES = 20_000
_LANES_PER_WITNESS = 256

# The values of the held latches on which a question has been split.
_Cube = dict[int, int]


def converge(system: Dynamics, report: Report, until_cycle: bool = False) -> Seen:
    """The exact transient time, and a multiple of each period. With `until_cycle`, the search ends
    at the first period above 1. Raises TooLong.
    """
    total = Seen()
    for _, seen in converge_by_cubes(system, report, until_cycle):
        total.include(seen)
    return total


def converge_by_cubes(
    system: Dynamics, report: Report, until_cycle: bool = False
) -> list[tuple[_Cube, Seen]]:
    """As `converge`, with what the runs do in each of the cubes into which it has split them."""
    parts: list[tuple[_Cube, Seen]] = []
    has_enough = False
    pending: list[_Cube] = [{}]
    running: list[_Cube] = []
    finished: list[tuple[_Cube, Seen | int | GaveUp]] = []

    def keep(cube: _Cube, result: Seen | int | GaveUp) -> None:
        finished.append((cube, result))

    with Pool() as pool:
        while (pending or running) and not has_enough:
            while pending and len(running) < core_count():
                running.append(cube := pending.pop())
                pool.start(partial(_part, system, cube, until_cycle), partial(keep, cube), report)
            pool.run(lambda: finished)
            cube, result = finished.pop()
            running.remove(cube)
            if isinstance(result, GaveUp):
                raise TooLong
            if isinstance(result, Seen):
                parts.append((cube, result))
                has_enough = until_cycle and result.has_cycle
            else:
                pending += [cube | {result: value} for value in (0, 1)]
    return parts


def _part(system: Dynamics, cube: _Cube, until_cycle: bool, report: Report) -> Seen | int | GaveUp:
    """What the runs in a cube do, or the latch on which to split it."""
    part = system.given(cube)
    reads = part.reads_of_held()
    splitting = sorted(reads, key=reads.__getitem__)
    search = StraySearch(part, system.parameters_of(cube), report, until_cycle)
    try:
        search.sample()
        if len(splitting) > _FEW_HELD.value:
            done = part.starts_are_closed and search.run_or_settle()
            done = done or search.run(_CONFLICTS_WITH_MANY.value)
        else:
            conflicts = search.conflicts_for(_EFFORT_BEFORE_SPLITTING)
            done = search.run(_CONFLICTS_WITH_FEW if cube else conflicts + 1)
        if done:
            return search.seen
        if splitting:
            return splitting[-1]
        if not (search.by_signature() or search.funnel()):
            search.run(None)
    except TooLong:
        return GaveUp("")
    return search.seen


class StraySearch:
    def __init__(
        self, system: Dynamics, given: dict[int, int], report: Report, until_cycle: bool
    ) -> None:
        """`given` has the values of parameters that the system no longer reads."""
        self._system, self._given, self._report = system, given, report
        self.seen, self._until_cycle, self._rng = Seen(), until_cycle, random.Random(0)
        self._aig = Aig()
        self._parameters = self._aig.leaves(system.parameter_count)
        self._frames = Frames(system, self._aig, system.start.build(self._aig, self._parameters))
        self._solver = Solver(self._aig)

    @property
    def _has_enough(self) -> bool:
        return self._until_cycle and self.seen.has_cycle

    def sample(self) -> None:
        self._climb(self._system.samples)

    def conflicts_for(self, effort: int) -> int:
        rounds = self.seen.time + max(self.seen.periods, default=1)
        return min(effort // (rounds * len(self._system.step.gates) + 1), _MOST_CONFLICTS)

    def run_or_settle(self) -> bool:
        """Try `run` briefly. If that fails, change to `SettlingFrames` and return False."""
        conflicts = self.conflicts_for(_EFFORT_BEFORE_SETTLING.value)
        if conflicts >= _FEWEST_CONFLICTS and self.run(conflicts):
            return True
        self._aig = aig = Aig()
        self._parameters, self._solver = aig.leaves(self._system.parameter_count), Solver(aig)
        self._frames = frames = SettlingFrames(self._system, aig, self._parameters, self._solver)
        round = 0
        while round < self.seen.time and not self._has_enough:
            frames[round := self.seen.time]
            if found := frames.counterexamples[-SAMPLE_LANES.value :]:
                self._climb(words_of(found))
        return False

    def run(self, conflicts: int | None) -> bool:
        """Ask SAT for stray runs until there is none. False if one call exceeds `conflicts`."""
        if conflicts is not None and not (conflicts := min(conflicts, _CONFLICTS_WITH_MANY.value)):
            return False
        seen, solver = self.seen, self._solver
        while not self._has_enough:
            longest = seen.longest_periods
            strays = [solver.encode(self._frames.returns(seen.time, x) ^ 1) for x in longest]
            found = (
                solver.solve(strays)
                if conflicts is None
                else solver.solve_within(strays, conflicts)
            )
            if not found:
                return found is not None
            known = seen.time, len(seen.periods)
            self._climb(around(setting_of(solver, self._parameters), SAMPLE_LANES.value, self._rng))
            if known == (seen.time, len(seen.periods)) and not self._has_enough:
                raise AssertionError("a run that SAT found does not show in the simulation")
        return True

    def by_signature(self) -> bool:
        """Follow one run for each `Dynamics.signature`. False if there are too many."""
        signature = self._system.signature(self._still_latches())
        return self._follow_one_for_each(signature.build(self._aig, self._frames[0]))

    def _still_latches(self) -> set[int]:
        """Latches that no first round changes, and that read only each other, so never change."""
        aig, sources, solver = self._aig, self._system.sources, Solver(self._aig)
        moves = map(aig.xor, self._frames[0], self._frames[1])
        still = {
            latch
            for latch, literal in enumerate(moves)
            if solver.solve_within([solver.encode(literal)], _FEWEST_CONFLICTS) is False
        }
        while reading_others := {latch for latch in still if not sources[latch] <= still}:
            still -= reading_others
        return still

    def funnel(self) -> bool:
        """Follows one run through each state that an early round can have. That settles everything
        if some run is slower than that round, and the states are few.
        """
        round = _FUNNEL_ROUND.value
        while round < self.seen.time + max(self.seen.periods) and not self._has_enough:
            if self._follow_one_for_each(self._frames[round]):
                return self.seen.time > round
            round *= 2
        return False

    def _follow_one_for_each(self, literals: list[int]) -> bool:
        """Follow one run for each value that the literals can have. False if those are many."""
        solver, mask = Solver(self._aig), (1 << _LANES_PER_WITNESS) - 1
        variables = list(map(solver.encode, literals))
        circuit = Circuit(self._aig, self._parameters, literals)
        settings: dict[str, str] = {}
        while solver.solve([]):
            parameters = around(setting_of(solver, self._parameters), _LANES_PER_WITNESS, self._rng)
            values = lanes_of(circuit.evaluate(parameters, mask), _LANES_PER_WITNESS)
            rows = zip(values, lanes_of(parameters, _LANES_PER_WITNESS), strict=True)
            fresh = {row: setting for row, setting in rows if row not in settings}
            for row in fresh:
                solver.add_clause(
                    [-x if bit == "1" else x for x, bit in zip(variables, row, strict=True)]
                )
            settings |= fresh
            mostly_new = 2 * len(fresh) > _LANES_PER_WITNESS
            if len(settings) > (_MAX_DISTINCT_VALUES // 10 if mostly_new else _MAX_DISTINCT_VALUES):
                return False
            if not variables:
                break
        found = list(settings.values())
        for at in range(0, len(found), SAMPLE_LANES.value):
            batch = found[at : at + SAMPLE_LANES.value]
            self._follow(words_of(batch), len(batch))
        return True

    def _follow(self, parameters: Sequence[int], lanes: int) -> None:
        system, seen, given = self._system, self.seen, pinned(parameters, self._given, lanes)
        complete = survey(system, given, lanes, most_rounds(system), seen)
        self._report((sorted(seen.periods), seen.time))
        if not complete and not self._has_enough:
            raise TooLong

    def _climb(self, parameters: Sequence[int]) -> None:
        """Follows these runs, and then the neighbours of the slowest for as long as that helps."""
        time = None
        while time != self.seen.time and not self._has_enough:
            time = self.seen.time
            self._follow(parameters, SAMPLE_LANES.value)
            parameters = around(self.seen.slowest, SAMPLE_LANES.value, self._rng)
