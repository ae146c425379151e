"""Attractors by following every start state, where those are few."""

from collections import Counter

from bnlogic.aig.dynamics import Dynamics
from bnlogic.lowering.inputs import words_of
from verifier.engines.attractors.questions import (
    Ask,
    Census,
    Cycle,
    Cyclic,
    Finding,
    Longest,
    LongRunQuery,
    Report,
)
from verifier.engines.solvers.simulation import exhaustive_batches, lanes_of
from verifier.errors import GaveUp

METHOD = "enumeration"
MAX_PARAMETERS = 16

_MAX_STATES = 1_000_000
_MAX_ROUNDS = 20_000


def solve(system: Dynamics, query: LongRunQuery, report: Report) -> Finding:
    count = system.parameter_count
    (batch,) = exhaustive_batches(count, count)
    (canonical,) = system.canonical.evaluate(batch.parameters, batch.mask)
    rows = lanes_of(system.start.evaluate(batch.parameters, batch.mask), 1 << count)
    flags = f"{canonical:0{1 << count}b}"[::-1]
    starts = {row: setting for setting, row in enumerate(rows) if flags[setting] == "1"}
    successor = _explore(system, list(starts))
    if successor is None:
        return GaveUp("the runs are too long to follow")
    fate = _fates(successor)

    def parameters(start: str) -> list[int]:
        return [starts[start] >> bit & 1 for bit in range(count)]

    if query.ask is Ask.HALTING and (cyclic := [x for x in starts if fate[x][0][0] > 1]):
        attractor, entry = fate[cyclic[0]]
        return Cyclic(METHOD, parameters(cyclic[0]), entry, attractor[0])
    if query.ask in (Ask.HALTING, Ask.TRANSIENT):
        slowest = max(starts, key=lambda start: fate[start][1])
        return Longest(METHOD, fate[slowest][1], parameters(slowest))
    basins = Counter(fate[start][0] for start in starts)
    found = sorted(each for each in basins if query.ask is Ask.ATTRACTORS or each[0] == 1)
    cycles = [
        Cycle(period, list(map(int, state)), basins[period, state] if query.basins else None)
        for period, state in found[: query.limit]
    ]
    return Census(METHOD, Counter(period for period, _ in found), cycles)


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


def _fates(successor: dict[str, str]) -> dict[str, tuple[tuple[int, str], int]]:
    """For each state: its attractor, as its period and least state, and its transient time."""
    fate: dict[str, tuple[tuple[int, str], int]] = {}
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
