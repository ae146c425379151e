"""Attractors by BDDs. The map is squared for as long as that keeps it small, so a run of 2^40
rounds takes about 40 steps.
"""

from collections.abc import Iterator, Sequence
from functools import cache

from bnlogic.aig.aig import Circuit
from bnlogic.aig.dynamics import Core, Dynamics
from verifier.engines.attractors.questions import (
    CHANGING,
    Ask,
    Behaviour,
    Census,
    Cyclic,
    Escapes,
    Finding,
    FoundCycle,
    Longest,
    LongRunQuery,
    Nearest,
    Report,
    Settles,
    check_group_count,
    prime_factors,
)
from verifier.engines.solvers.bdd import HAS_CUDD, Manager, Node, memory_errors
from verifier.engines.solvers.images import Map, declare_variables, squared
from verifier.runtime.effort import Budget

METHOD = "BDDs" + ("" if HAS_CUDD else " (in pure Python, as CUDD is not installed)")

# Squaring is first tried after so many plain steps.
_PLAIN_STEPS = Budget("attractors.plain_steps", 48, without_simulation=0)


@memory_errors()
def solve(system: Dynamics, query: LongRunQuery, _: Report) -> Finding:
    if query.ask in (Ask.TRANSIENT, Ask.HALTING):
        return _Symbolic(system).longest(query.ask is Ask.HALTING)
    if query.ask is Ask.ENDS_IN:
        return _Symbolic(system).ending(query.probes(system))
    if query.ask is Ask.NEAREST:
        return _Symbolic(system).nearest(query.probes(system))
    core = Core(system, query.probes(system))
    census = _Symbolic(core.system).census(query, core.probes)
    cycles = [FoundCycle(x.period, core.lifted(x.state), x.basin) for x in census.cycles]
    return Census(METHOD, census.by_period, cycles, census.groups)


class _Symbolic:
    """A system's sets of states and maps as BDDs. Level i is the step applied 2^i times."""

    def __init__(self, system: Dynamics) -> None:
        self._system, self._manager = system, Manager()
        manager = self._manager
        self._parameters, self._latches, self._order = declare_variables(
            manager, system.start, system.step
        )
        self._state = list(map(manager.variable, self._latches))
        free = list(map(manager.variable, self._parameters))
        self._first = manager.build(system.start, free)
        (self._canonical,) = manager.build(system.canonical, free)
        self._powers = [manager.build(system.step, self._state)]
        self._maps: dict[int, Map] = {}
        self._squares_stay_small = True

    def census(self, query: LongRunQuery, probes: Circuit) -> Census:
        manager, by_period = self._manager, {}
        wanted, *shown = manager.build(probes, self._state)
        cycles: list[FoundCycle] = []
        if query.ask is Ask.FIXED_POINTS:
            among = manager.true if self._system.closed else self._closure(self._starts())
            periodic = self._unmoved(self._powers[0], among & wanted)
            periods = [(1, periodic)]
        else:
            periodic = self._periodic()
            periodic &= ~self._closure(periodic & ~wanted)
            periods = sorted(self._by_period(periodic), key=lambda each: each[0])
        groups = {}
        for behaviour, states in self._by_behaviour(periodic, shown).items() if shown else ():
            count = sum(manager.count(states & x, len(self._latches)) // p for p, x in periods)
            groups[behaviour] = count, self._basin(states) if query.basins else None
        for period, states in periods:
            if states != manager.false:
                by_period[period] = manager.count(states, len(self._latches)) // period
            while states != manager.false and len(cycles) < query.limit:
                state = manager.pick(states, self._latches)
                orbit = self._only(state) if period == 1 else self._closure(self._only(state))
                states &= ~orbit
                basin = self._basin(orbit) if query.basins else None
                cycles.append(FoundCycle(period, list(map(int, state)), basin))
        return Census(METHOD, by_period, cycles, groups)

    def ending(self, condition: Circuit) -> Settles | Escapes:
        manager = self._manager
        failing = self._periodic() & ~manager.build(condition, self._state)[0]
        if failing == manager.false:
            return Settles(METHOD)
        orbit = self._closure(self._only(manager.pick(failing, self._latches)))
        start = manager.pick(self._starts() & self._backward_closure(orbit), self._latches)
        return Escapes(METHOD, self._setting(start))

    def nearest(self, condition: Circuit) -> Nearest:
        """Breadth-first search. Some run must meet the condition."""
        manager, step = self._manager, self._map(0)
        (goal,), rings = manager.build(condition, self._state), [self._starts()]
        reached = rings[0]
        while (rings[-1] & goal) == manager.false:
            rings.append(step.image(rings[-1]) & ~reached)
            reached |= rings[-1]
            assert rings[-1] != manager.false
        state = manager.pick(rings[-1] & goal, self._latches)
        for ring in reversed(rings[:-1]):
            state = step.origin(state, ring)
        return Nearest(METHOD, self._setting(state), len(rings) - 1)

    def _by_behaviour(self, periodic: Node, shown: Sequence[Node]) -> dict[Behaviour, Node]:
        """Split a union of cycles by what the shown latches do in them."""
        groups: dict[Behaviour, Node] = {(): periodic}
        for latch in shown:
            on, off = self._closure(periodic & latch), self._closure(periodic & ~latch)
            cases = {0: ~on, 1: ~off, CHANGING: on & off}
            groups = {
                (*behaviour, case): part
                for behaviour, states in groups.items()
                for case, where in cases.items()
                if (part := states & where) != self._manager.false
            }
            check_group_count(len(groups))
        return groups

    def longest(self, halting: bool) -> Longest | Cyclic:
        manager, periodic = self._manager, self._periodic()
        moving = periodic & ~self._unmoved(self._powers[0], periodic) if halting else manager.false
        if moving == manager.false:
            time, start = self._transient(self._starts(), periodic)
            return Longest(METHOD, time, self._setting(start))
        orbit = self._closure(self._only(manager.pick(moving, self._latches)))
        start = manager.pick(self._starts() & self._backward_closure(orbit), self._latches)
        entry, _ = self._transient(self._only(start), periodic)
        return Cyclic(METHOD, self._setting(start), entry, manager.count(orbit, len(start)))

    def _map(self, level: int) -> Map:
        """The map of a level. Level −1 maps the parameters to the start state."""
        if level not in self._maps:
            sources = self._latches if level >= 0 else self._parameters
            functions = self._powers[level] if level >= 0 else self._first
            results = dict(zip(self._latches, functions, strict=True))
            self._maps[level] = Map(self._manager, sources, results, self._order)
        return self._maps[level]

    def _starts(self) -> Node:
        return self._map(-1).image(self._manager.true)

    def _setting(self, start: Sequence[bool]) -> list[int]:
        return list(map(int, self._map(-1).origin(start, self._canonical)))

    def _only(self, state: Sequence[bool]) -> Node:
        node = self._manager.true
        for variable, value in zip(self._state, state, strict=True):
            node &= variable if value else ~variable
        return node

    def _after(self, node: Node, functions: Sequence[Node]) -> Node:
        return self._manager.compose(node, dict(zip(self._latches, functions, strict=True)))

    def _square(self) -> bool:
        if self._squares_stay_small:
            twice = squared(self._manager, self._latches, self._powers[-1], self._powers[0])
            self._squares_stay_small = twice is not None
            self._powers += [] if twice is None else [twice]
        return self._squares_stay_small

    def _levels(self) -> Iterator[int]:
        """Yield the level of each stride, without end. No stride is more than 1 round longer than
        all those before it together.
        """
        for _ in range(_PLAIN_STEPS.value if len(self._powers) == 1 else 0):
            yield 0
        level = 0
        while True:
            yield level
            if level + 1 < len(self._powers) or self._square():
                level += 1

    def _closure(self, states: Node) -> Node:
        fresh, last = states, 0
        for level in self._levels():
            fresh = self._map(level).image(fresh if level == last else states) & ~states
            if fresh == self._manager.false:
                break
            states, last = states | fresh, level
        return states

    def _backward_closure(self, states: Node) -> Node:
        """The states that lead into `states`, which must be a set that no run leaves."""
        for level in self._levels():
            states, before = self._after(states, self._powers[level]), states
            if states == before:
                break
        return states

    def _periodic(self) -> Node:
        states = self._manager.true if self._system.closed else self._closure(self._starts())
        for level in self._levels():
            states, before = self._map(level).image(states), states
            if states == before:
                break
        return states

    def _transient(self, starts: Node, periodic: Node) -> tuple[int, list[bool]]:
        """The greatest transient time, and a start that has it."""
        manager, late, time = self._manager, starts & ~periodic, 0
        if late == manager.false:
            return 0, manager.pick(starts, self._latches)
        trail: list[tuple[int, Node]] = []

        def advance(level: int) -> bool:
            nonlocal late, time
            later = self._map(level).image(late) & ~periodic
            if later != manager.false:
                trail.append((level, late))
                late, time = later, time + (1 << level)
            return bool(later != manager.false)

        too_far = next(level for level in self._levels() if not advance(level))
        for level in reversed(range(too_far)):
            advance(level)
        state = manager.pick(late, self._latches)
        for level, states in reversed(trail):
            state = self._map(level).origin(state, states)
        return time + 1, state

    def _unmoved(self, functions: Sequence[Node], among: Node) -> Node:
        rank = {name: position for position, name in enumerate(self._order)}
        for latch in sorted(range(len(functions)), key=lambda x: -rank[self._latches[x]]):
            among &= self._manager.equivalence(self._state[latch], functions[latch])
        return among

    def _by_period(self, rest: Node) -> Iterator[tuple[int, Node]]:
        """Splits a union of cycles by their periods."""
        manager, functions, period = self._manager, self._state, 0
        while rest != manager.false and (period < _PLAIN_STEPS.value or not self._square()):
            period += 1
            functions = [
                manager.restrict(x, rest) for x in manager.build(self._system.step, functions)
            ]
            back = self._unmoved(functions, rest)
            yield period, back
            rest &= ~back
        while rest != manager.false:
            period, back = self._one_period(rest)
            yield period, back
            rest &= ~back

    def _one_period(self, rest: Node) -> tuple[int, Node]:
        """A period that occurs while none of its divisors does, and all the states that have it."""
        manager = self._manager
        returning = cache(lambda rounds: self._unmoved(self._power(rounds, rest), rest))
        shorter = rest
        while shorter != manager.false:
            orbit = self._closure(self._only(manager.pick(shorter, self._latches)))
            period, shorter = manager.count(orbit, len(self._latches)), manager.false
            for prime in prime_factors(period):
                shorter |= returning(period // prime)
        return period, returning(period)

    def _power(self, rounds: int, care: Node) -> list[Node]:
        functions = self._state
        for level in reversed(range(len(self._powers))):
            while rounds >= 1 << level:
                rounds -= 1 << level
                composed = (self._after(each, functions) for each in self._powers[level])
                functions = [self._manager.restrict(each, care) for each in composed]
        return functions

    def _basin(self, orbit: Node) -> int:
        settings = self._after(self._backward_closure(orbit), self._first) & self._canonical
        return self._manager.count(settings, len(self._parameters))
