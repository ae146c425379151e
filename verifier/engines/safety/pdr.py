"""Property directed reachability (Bradley's IC3, in the form of Eén, Mishchenko and Brayton).

Frame k is a set of blocked cubes, none of which a run enters in its first k steps. Bad states are
traced backward and blocked, and blocked cubes move to later frames, until two frames are the
same. That frame is an inductive invariant, which is checked once more on a solver of its own.

A cube is a set of latch literals: 2·latch, plus 1 if the latch is false.
"""

from collections import Counter
from collections.abc import Iterable
from heapq import heappop, heappush
from itertools import count
from typing import NamedTuple

from bnlogic.aig.aig import FALSE, Aig, Circuit
from bnlogic.aig.transition import TransitionSystem
from verifier.engines.solvers.answers import Answer, DepthReport, Safe, Unsafe
from verifier.engines.solvers.sat import Solver
from verifier.errors import ToolFault

METHOD = "PDR"

Cube = frozenset[int]

# Each query leaves a dead variable behind, and every model lists them all.
_QUERIES_PER_SOLVER = 1000
_FAILED_DROPS = 6


class _Goal(NamedTuple):
    """On these inputs, every state of the cube leads into the successor, or else is bad."""

    cube: Cube
    inputs: list[int]
    successor: "_Goal | None"


def check(system: TransitionSystem, report: DepthReport) -> Answer:
    search = _FrameSearch(system)
    while True:
        while (goal := search.bad_cube()) is not None:
            if (counterexample := search.block(goal)) is not None:
                return counterexample
        report(len(search.frames))
        if (invariant := search.propagate()) is not None:
            return Safe(METHOD, search.graph.certify(invariant))


def _both_signs(literals: Iterable[int]) -> list[int]:
    return [literal ^ sign for literal in literals for sign in (0, 1)]


class _Graph:
    """One step of the system. `now`, `next` and `initial` take a latch literal to the graph's."""

    def __init__(self, system: TransitionSystem) -> None:
        self.aig = aig = Aig()
        self.parameters, state = aig.leaves(system.parameter_count), aig.leaves(system.latch_count)
        self.inputs = aig.leaves(system.input_count)
        *following, self.bad, _ = system.step.build(aig, state + self.inputs)
        self.now, self.next = _both_signs(state), _both_signs(following)
        self.initial = _both_signs(system.start.build(aig, self.parameters))

    def certify(self, blocked: list[Cube]) -> Circuit:
        aig = self.aig

        def outside(state: list[int]) -> int:
            return aig.any([aig.all([state[literal] for literal in cube]) for cube in blocked])

        escapes = aig.and_(outside(self.now) ^ 1, aig.or_(self.bad, outside(self.next)))
        solver = Solver(aig)
        if solver.solve([solver.encode(aig.or_(outside(self.initial), escapes))]):
            raise ToolFault("PDR found an invariant that does not hold")
        return Circuit(aig, self.now[::2], [outside(self.now) ^ 1])


class _Step:
    """A solver that holds one step."""

    def __init__(self, graph: _Graph) -> None:
        self.solver = solver = Solver(graph.aig)
        self.now = [solver.encode(literal) for literal in graph.now]
        self.next = [solver.encode(literal) for literal in graph.next]
        self.inputs = [solver.encode(literal) for literal in graph.inputs]
        self.bad = solver.encode(graph.bad)
        self.queries = 0
        self._switch = solver.fresh()

    def solve_with(self, clause: list[int], assumptions: list[int]) -> bool:
        """Solve with one more clause, which counts for this call only."""
        self.solver.add_clause([-self._switch])
        self._switch = self.solver.fresh()
        self.solver.add_clause([-self._switch, *clause])
        self.queries += 1
        return self.solver.solve([self._switch, *assumptions])

    def state_and_inputs(self) -> tuple[list[int], list[int]]:
        latches = self.now[::2]
        values = self.solver.values(latches + self.inputs)
        state = [2 * latch + (values[latch] < 0) for latch in range(len(latches))]
        return state, [int(value > 0) for value in values[len(latches) :]]


class _FrameSearch:
    def __init__(self, system: TransitionSystem) -> None:
        self.graph = graph = _Graph(system)
        # Each cube stands in the last frame that blocks it. Frame 0 is the start states.
        self.frames: list[set[Cube]] = [set()]
        self._activity: Counter[int] = Counter()
        self._starts = Solver(graph.aig)
        self._initial = [self._starts.encode(literal) for literal in graph.initial]
        self._lifter = _Step(graph)
        self._renew()

    def _renew(self) -> None:
        self._step = step = _Step(self.graph)
        self._switches = [step.solver.fresh() for _ in self.frames]
        for now, initial in zip(step.now, self.graph.initial, strict=True):
            step.solver.add_clause([-self._switches[0], -now, step.solver.encode(initial)])
        for level, frame in enumerate(self.frames):
            for cube in frame:
                self._add_clause(cube, level)

    def _add_clause(self, cube: Cube, level: int) -> None:
        self._step.solver.add_clause([-self._switches[level], *(-self._step.now[x] for x in cube)])

    def _in_frame(self, level: int) -> list[int]:
        return self._switches[level:]

    def bad_cube(self) -> _Goal | None:
        step = self._step
        if not step.solver.solve([*self._in_frame(len(self.frames) - 1), step.bad]):
            return None
        return self._lift(None)

    def _lift(self, successor: _Goal | None) -> _Goal:
        """Make a goal of the state that the solver has just found, keeping only the latches that
        matter.
        """
        state, inputs = self._step.state_and_inputs()
        if self._lifter.queries > _QUERIES_PER_SOLVER:
            self._lifter = _Step(self.graph)
        lifter = self._lifter
        escape = [-lifter.bad] if successor is None else [-lifter.next[x] for x in successor.cube]
        given = [leaf if bit else -leaf for leaf, bit in zip(lifter.inputs, inputs, strict=True)]
        if lifter.solve_with(escape, given + [lifter.now[literal] for literal in state]):
            raise ToolFault("a state has two successors")
        core = lifter.solver.core()
        return _Goal(frozenset(x for x in state if lifter.now[x] in core), inputs, successor)

    def _has_start(self, cube: Cube) -> bool:
        if any(self.graph.initial[literal] == FALSE for literal in cube):
            return False
        return self._starts.solve([self._initial[literal] for literal in cube])

    def _needed_to_block(self, cube: Cube, level: int) -> Cube | None:
        """If frame `level` − 1 has no step into the cube from outside it, return a part of the cube
        for which that still holds.
        """
        if self._step.queries > _QUERIES_PER_SOLVER:
            self._renew()
        step = self._step
        ordered = sorted(cube, key=self._activity.__getitem__, reverse=True)
        assumptions = [*self._in_frame(level - 1), *(step.next[literal] for literal in ordered)]
        if step.solve_with([-step.now[literal] for literal in cube], assumptions):
            return None
        core = step.solver.core()
        part = frozenset(literal for literal in cube if step.next[literal] in core)
        for literal in sorted(cube - part, key=lambda x: self.graph.initial[x] != FALSE):
            if not self._has_start(part):
                break
            part |= {literal}
        return part

    def block(self, bad: _Goal) -> Unsafe | None:
        top, newest_first = len(self.frames) - 1, count(0, -1)
        # The frame to block a goal in, minus its distance from a bad state, and the goal.
        obligations = [(top, 0, next(newest_first), bad)]
        while obligations:
            level, closeness, age, goal = obligation = heappop(obligations)
            cube = goal.cube
            if self._has_start(cube):
                return self._run_through(goal)
            if any(other <= cube for frame in self.frames[level:] for other in frame):
                continue
            part = self._needed_to_block(cube, level)
            if part is None:
                predecessor = self._lift(goal)
                heappush(obligations, (level - 1, closeness - 1, next(newest_first), predecessor))
                heappush(obligations, obligation)
                continue
            part = self._generalise(part, level)
            while level < top and (further := self._needed_to_block(part, level + 1)) is not None:
                part, level = further, level + 1
            self._store(part, level)
            if level < top:
                heappush(obligations, (level + 1, closeness, age, goal))
        return None

    def _run_through(self, goal: _Goal | None) -> Unsafe:
        """Build the counterexample that leads from the start state just found through the chain of
        goals.
        """
        witness, inputs = self._starts.true_leaves(), []
        while goal is not None:
            inputs.append(goal.inputs)
            goal = goal.successor
        parameters = [int(leaf in witness) for leaf in self.graph.parameters]
        return Unsafe(METHOD, parameters, len(inputs) - 1, inputs)

    def _generalise(self, cube: Cube, level: int) -> Cube:
        failures = 0
        for literal in sorted(cube, key=self._activity.__getitem__):
            smaller = cube - {literal}
            if literal not in cube or self._has_start(smaller):
                continue
            part = self._needed_to_block(smaller, level)
            cube, failures = (cube, failures + 1) if part is None else (part, 0)
            if failures == _FAILED_DROPS:
                break
        self._activity.update(cube)
        return cube

    def _store(self, cube: Cube, level: int) -> None:
        for frame in self.frames[1 : level + 1]:
            frame -= {other for other in frame if cube <= other}
        self.frames[level].add(cube)
        self._add_clause(cube, level)

    def propagate(self) -> list[Cube] | None:
        """Open a frame and move cubes forward. Returns the invariant's cubes, once there is one."""
        self.frames.append(set())
        self._switches.append(self._step.solver.fresh())
        for level in range(1, len(self.frames) - 1):
            for cube in sorted(self.frames[level], key=sorted):
                if cube in self.frames[level]:
                    part = self._needed_to_block(cube, level + 1)
                    if part is not None:
                        self._store(part, level + 1)
            if not self.frames[level]:
                return [cube for frame in self.frames[level:] for cube in frame]
        return None
