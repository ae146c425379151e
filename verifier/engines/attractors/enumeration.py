"""Attractors by following every start state, where those are few."""

from collections import Counter

from bnlogic.aig.aig import Circuit
from bnlogic.aig.dynamics import Dynamics
from bnlogic.lowering.inputs import words_of
from verifier.engines.attractors.questions import (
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
    behaviour_of,
    check_group_count,
)
from verifier.engines.solvers.simulation import Batch, exhaustive_batches, lanes_of
from verifier.errors import GaveUp

METHOD = "enumeration"
MAX_PARAMETERS = 16

_MAX_STATES = 1_000_000
_MAX_ROUNDS = 20_000
_TOO_LONG = GaveUp("the runs are too long to follow")

# An attractor, as its period and its least state.
_Attractor = tuple[int, str]


def solve(system: Dynamics, query: LongRunQuery, report: Report) -> Finding:
    count = system.parameter_count
    (batch,) = exhaustive_batches(count, count)
    (canonical,) = system.canonical.evaluate(batch.parameters, batch.mask)
    rows = lanes_of(system.start.evaluate(batch.parameters, batch.mask), 1 << count)
    flags = f"{canonical:0{1 << count}b}"[::-1]
    starts = {row: setting for setting, row in enumerate(rows) if flags[setting] == "1"}
    if query.ask is Ask.NEAREST:
        return _nearest(system, query.probes(system), batch)
    successor = _explore(system, list(starts))
    if successor is None:
        return _TOO_LONG
    fate = _fates(successor)

    def parameters(start: str) -> list[int]:
        return [starts[start] >> bit & 1 for bit in range(count)]

    if query.ask is Ask.HALTING and (cyclic := [x for x in starts if fate[x][0][0] > 1]):
        attractor, entry = fate[cyclic[0]]
        return Cyclic(METHOD, parameters(cyclic[0]), entry, attractor[0])
    if query.ask in (Ask.HALTING, Ask.TRANSIENT):
        slowest = max(starts, key=lambda start: fate[start][1])
        return Longest(METHOD, fate[slowest][1], parameters(slowest))
    behaviours = _wanted(query.probes(system), fate)
    if query.ask is Ask.ENDS_IN:
        stray = next((start for start in starts if fate[start][0] not in behaviours), None)
        return Settles(METHOD) if stray is None else Escapes(METHOD, parameters(stray))
    basins = Counter(fate[start][0] for start in starts)
    found = sorted(each for each in behaviours if query.ask is Ask.ATTRACTORS or each[0] == 1)
    cycles = [
        FoundCycle(period, list(map(int, state)), basins[period, state] if query.basins else None)
        for period, state in found[: query.limit]
    ]
    members: dict[Behaviour, list[int]] = {}
    for each in found if query.shown else ():
        members.setdefault(behaviours[each], []).append(basins[each])
    check_group_count(len(members))
    groups = {x: (len(sizes), sum(sizes) if query.basins else None) for x, sizes in members.items()}
    return Census(METHOD, Counter(period for period, _ in found), cycles, groups)


def _wanted(
    probes: Circuit, fate: dict[str, tuple[_Attractor, int]]
) -> dict[_Attractor, Behaviour]:
    """The attractors that have the condition in all their states, each with its behaviour."""
    periodic = [state for state, (_, time) in fate.items() if not time]
    words = probes.evaluate(words_of(periodic), (1 << len(periodic)) - 1)
    cycles: dict[_Attractor, list[list[int]]] = {}
    for state, values in zip(periodic, lanes_of(words, len(periodic)), strict=True):
        cycles.setdefault(fate[state][0], []).append(list(map(int, values)))
    behaviours = {attractor: behaviour_of(states) for attractor, states in cycles.items()}
    return {attractor: each[1:] for attractor, each in behaviours.items() if each[0] == 1}


def _nearest(system: Dynamics, goal: Circuit, batch: Batch) -> Nearest | GaveUp:
    state = system.start.evaluate(batch.parameters, batch.mask)
    for round in range(_MAX_ROUNDS):
        if hits := goal.evaluate(state, batch.mask)[0]:
            lane = (hits & -hits).bit_length() - 1
            return Nearest(METHOD, [word >> lane & 1 for word in batch.parameters], round)
        state = system.step.evaluate(state, batch.mask)
    return _TOO_LONG


def _explore(system: Dynamics, frontier: list[str]) -> dict[str, str] | None:
    successor: dict[str, str] = {}
    for _ in range(_MAX_ROUNDS):
        if not frontier or len(successor) > _MAX_STATES:
            break
        words = words_of(frontier)
        following = lanes_of(system.step.evaluate(words, (1 << len(frontier)) - 1), len(frontier))
        successor.update(zip(frontier, following, strict=True))
        frontier = [state for state in dict.fromkeys(following) if state not in successor]
    return None if frontier else successor


def _fates(successor: dict[str, str]) -> dict[str, tuple[_Attractor, int]]:
    """For each state: its attractor and its transient time."""
    fate: dict[str, tuple[_Attractor, int]] = {}
    for state in successor:
        path: dict[str, int] = {}
        while state not in fate and state not in path:
            path[state], state = len(path), successor[state]
        if state in path:
            cycle = list(path)[path[state] :]
            fate.update(dict.fromkeys(cycle, ((len(cycle), min(cycle)), 0)))
        for earlier in reversed(path):
            attractor, time = fate[successor[earlier]]
            fate.setdefault(earlier, (attractor, time + 1))
    return fate
