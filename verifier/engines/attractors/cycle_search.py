"""All the cycles of a map that has few, by SAT with lemmas that are shifted in time.

As in Dubrova and Teslenko's method, SAT is asked for a path that does not end in a known cycle.
Each one that it finds shows a new cycle, or that the path must be longer. An unknown cycle gives
such a path from each of its states. So if no path has some literal in its middle, no unknown cycle
has that literal in any state, and it is denied in every round at once. The rarest literals are
tried first. Each that falls makes a latch constant, and soon the rest of the map follows. What is
left is split into cubes, and each cube that falls is denied in every round too.
"""

import random
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, product

from bnlogic.aig.aig import Aig, Circuit
from bnlogic.lowering.inputs import skewed_word
from verifier.engines.attractors.frames import TooLong, around
from verifier.engines.attractors.step_clauses import StepClauses
from verifier.engines.solvers.sat import Solver
from verifier.engines.solvers.simulation import lanes_of, moved_lanes
from verifier.runtime.effort import Budget

_LANES = Budget("cycles.lanes", 256, without_simulation=1)
_MAX_ROUNDS, _MAX_STATES = 4000, 50_000
_CONFLICTS = Budget("cycles.conflicts", 200)
# The pass over the literals ends after so many in a row have been too hard.
_MISSES = 24

# Some latches, each with a value.
_Cube = tuple[tuple[int, int], ...]


def cycles_of(step: Circuit) -> list[list[str]]:
    """Each cycle's states, as strings of bits. Raises TooLong if they are many, or a run long."""
    return _CycleSearch(step).run()


class _CycleSearch:
    def __init__(self, step: Circuit) -> None:
        self._step, self._rng = step, random.Random(0)
        self._solver, self._clauses = Solver(Aig(), light=True), StepClauses(step)
        self._frames = [[self._solver.fresh() for _ in step.outputs]]
        self._cycles: list[list[str]] = []
        self._known: dict[str, None] = {}
        # How many of the known states the last frame excludes.
        self._excluded = 0
        # Cubes in which no unknown cycle has a state. With the empty one, there is no such cycle.
        self._lemmas: dict[_Cube, None] = {}

    def run(self) -> list[list[str]]:
        lanes = _LANES.value
        start = [skewed_word(self._rng, lanes) & (1 << lanes) - 1 for _ in self._frames[0]]
        states = self._follow(start)
        late = states[2 : 4 + len(states) // 2] or states
        ones = [sum(map(int.bit_count, x)) / lanes / len(late) for x in zip(*late, strict=True)]
        share = {(latch, int(x < 0.5)): min(x, 1 - x) for latch, x in enumerate(ones)}
        misses = 0
        for literal in sorted(share, key=share.__getitem__):
            misses = 0 if self._refutes((literal,), _CONFLICTS.value) else misses + 1
            if misses == _MISSES or () in self._lemmas:
                break
        # A latch is good to split on if it feeds many gates, and takes both values.
        readers = Counter((x >> 1) - 1 for x in chain(self._step.outputs, *self._step.gates))
        order = [literal for literal in share if (literal,) not in self._lemmas]
        order.sort(key=lambda x: -readers[x[0]] * (share[x] + 0.02) ** 0.25)
        pending: list[_Cube] = [()]
        while pending and () not in self._lemmas:
            cube = pending.pop()
            if not self._refutes(cube, 2 * _CONFLICTS.value if len(cube) < len(order) else None):
                latch, rare = order[len(cube)]
                pending += [(*cube, (latch, 1 - rare)), (*cube, (latch, rare))]
        return self._cycles

    def _refutes(self, cube: _Cube, conflicts: int | None) -> bool:
        """Whether it is proved that no unknown cycle has a state in the cube. The part of the cube
        that the proof needs becomes a lemma.
        """
        solver = self._solver
        while conflicts != 0:
            middle = self._frames[len(self._frames) // 2]
            goal = [middle[latch] if value else -middle[latch] for latch, value in cube]
            found = (
                solver.solve(goal) if conflicts is None else solver.solve_within(goal, conflicts)
            )
            if found is None:
                break
            if not found:
                core = solver.core()
                lemma = tuple(x for x, assumed in zip(cube, goal, strict=True) if assumed in core)
                if lemma not in self._lemmas:
                    self._lemmas[lemma] = None
                    self._deny([lemma], self._frames)
                return True
            start = [int(value > 0) for value in solver.values(self._frames[0])]
            before = len(self._frames), len(self._known)
            self._follow(around(start, _LANES.value, self._rng))
            if before == (len(self._frames), len(self._known)):
                raise AssertionError("a path that SAT found does not show in the simulation")
        return False

    def _deny(self, cubes: Iterable[_Cube], frames: Sequence[list[int]]) -> None:
        for cube, frame in product(cubes, frames):
            self._solver.add_clause([-frame[x] if value else frame[x] for x, value in cube])

    def _follow(self, start: list[int]) -> list[list[int]]:
        """Simulate a run in each lane, learn their cycles, and make the path longer than their
        transients. Returns the states of those transients.
        """
        lanes = _LANES.value
        mask = open_lanes = (1 << lanes) - 1
        states, marked, by_period = [start], 0, dict[int, int]()
        while open_lanes:
            if (round := len(states)) > _MAX_ROUNDS:
                raise TooLong
            states.append(self._step.evaluate(states[-1], mask))
            if back := open_lanes & ~moved_lanes(states[marked], states[round]):
                by_period[round - marked] = by_period.get(round - marked, 0) | back
                open_lanes ^= back
            if round > 3 * marked // 2 + 8:
                marked = round
        time = 0
        for period, members in by_period.items():
            rounds = reversed(range(time, len(states) - period))
            moving = (x + 1 for x in rounds if members & moved_lanes(states[x], states[x + period]))
            time = next(moving, time)
        for state in dict.fromkeys(lanes_of(states[-1], lanes)):
            self._learn(state)
        self._extend(time + time // 4)
        return states[: time + 1]

    def _learn(self, state: str) -> None:
        cycle = []
        while state not in self._known:
            self._known[state] = None
            cycle.append(state)
            state = "".join(map(str, self._step.evaluate(list(map(int, state)))))
        self._cycles += [cycle] if cycle else []
        if len(self._known) > _MAX_STATES:
            raise TooLong

    def _extend(self, last_round: int) -> None:
        solver, frames = self._solver, self._frames
        while len(frames) <= last_round:
            frames.append(self._clauses.add_to(solver, frames[-1]))
            self._deny(self._lemmas, frames[-1:])
            self._excluded = 0
        for state in list(self._known)[self._excluded :]:
            pairs = zip(frames[-1], state, strict=True)
            solver.add_clause([-x if bit == "1" else x for x, bit in pairs])
        self._excluded = len(self._known)
