"""Attractors by decomposition, for a Boolean network in which every state on a cycle is reached.

The cycles of each leaf of the decomposition are listed, and the counts are put together: cases add
up, and cycles of periods p and q in two parts make gcd(p, q) cycles of period lcm(p, q). Nothing is
learnt about transients or basins.
"""

import math
from collections import Counter
from collections.abc import Container, Mapping, Sequence
from functools import partial, reduce
from itertools import islice

from bnlogic.aig.aig import Aig, Circuit
from bnlogic.aig.dynamics import Core, Dynamics
from verifier.engines.attractors.cycle_search import cycles_of
from verifier.engines.attractors.decomposition import CycleFamily, Decomposition, Part
from verifier.engines.attractors.frames import TooLong
from verifier.engines.attractors.questions import (
    Behaviour,
    Census,
    Finding,
    FoundCycle,
    LongRunQuery,
    Report,
    Suited,
    behaviour_of,
    check_group_count,
)
from verifier.engines.attractors.resynthesis import resynthesised
from verifier.engines.attractors.tallies import Ends, Periodic
from verifier.errors import GaveUp
from verifier.runtime.workers import Pool, core_count, work_queue

METHOD = "decomposition and SAT"

_MAX_PARTS, _MAX_LEAVES = 12_000, 2000
_JOBS_OF_A_CORE = 40

# The number of cycles of each period in which the observed latches behave in each way.
_Counts = Counter[tuple[int, frozenset[tuple[int, int]]]]


def solve(system: Dynamics, query: LongRunQuery, report: Report) -> Finding:
    system = resynthesised(system)
    step, wanted = _with_condition(system, query), system.latch_count
    observed = {wanted, *query.shown}
    parts = Decomposition(step, observed)
    if not parts.split(_MAX_PARTS, _MAX_LEAVES):
        return GaveUp("")
    report(Suited())
    if (counts := _leaf_counts(parts, observed)) is None:
        return GaveUp("")
    for part in sorted(parts.cases, key=lambda each: len(each[0])):
        off, on = (_case_counts(case, counts) for case in parts.cases[part])
        counts[part] = off + on
    by_period, groups = Counter[int](), Counter[Behaviour]()
    for (period, observation), count in _case_counts(parts.whole, counts).items():
        if (behaviours := dict(observation))[wanted] == 1:
            by_period[period] += count
            groups[tuple(behaviours[latch] for latch in query.shown)] += count
    sized = {each: (count, None) for each, count in groups.items() if query.shown}
    return Census(METHOD, by_period, _listed(system, query, by_period), sized)


def _with_condition(system: Dynamics, query: LongRunQuery) -> Circuit:
    """The step with one more latch, which takes the value that the condition has had."""
    aig = Aig()
    state = aig.leaves(system.latch_count)
    following = [*system.step.build(aig, state), query.probes(system).build(aig, state)[0]]
    return Circuit(aig, [*state, aig.leaf()], following)


def _leaf_counts(parts: Decomposition, observed: Container[int]) -> dict[Part, _Counts] | None:
    """Count the cycles of each leaf. None if some leaf has too many cycles, or too long runs. The
    largest leaves start first.
    """
    leaves = sorted(parts.leaves, key=lambda part: len(part[0]))
    size = 1 + len(leaves) // (_JOBS_OF_A_CORE * core_count())
    jobs = [leaves[at : at + size] for at in range(0, len(leaves), size)]
    counts: dict[Part, _Counts] = {}
    with Pool() as pool:
        for job, found in work_queue(pool, partial(_search, parts, observed), jobs):
            if isinstance(found, GaveUp):
                return None
            counts.update(zip(job, found, strict=True))
    return counts


def _search(
    parts: Decomposition, observed: Container[int], leaves: Sequence[Part], _: object
) -> list[_Counts] | GaveUp:
    found = []
    for leaf in leaves:
        places = {latch: at for at, latch in enumerate(leaf[0]) if latch in observed}
        try:
            cycles = cycles_of(parts.step(leaf))
        except TooLong:
            return GaveUp("")
        counts: _Counts = Counter()
        for cycle in cycles:
            behaviour = behaviour_of([int(x[at]) for at in places.values()] for x in cycle)
            counts[len(cycle), frozenset(zip(places, behaviour, strict=True))] += 1
        found.append(counts)
    return found


def _case_counts(case: CycleFamily, counts: Mapping[Part, _Counts]) -> _Counts:
    alone: _Counts = Counter({(1, frozenset(case.constants)): 1})
    return reduce(_side_by_side, map(counts.__getitem__, case.parts), alone)


def _side_by_side(first: _Counts, second: _Counts) -> _Counts:
    both: _Counts = Counter()
    for (p, ours), m in first.items():
        for (q, theirs), n in second.items():
            both[math.lcm(p, q), ours | theirs] += m * n * math.gcd(p, q)
    check_group_count(len({observation for _, observation in both}))
    return both


def _listed(
    system: Dynamics, query: LongRunQuery, by_period: Mapping[int, int]
) -> list[FoundCycle]:
    """SAT finds the attractors to list in the whole system. It is asked only for what exists."""
    core, cycles = Core(system, query.probes(system)), list[FoundCycle]()
    for period in sorted(by_period):
        if wanted := min(by_period[period], query.limit - len(cycles)):
            search = Periodic(Ends(core.system, 0, core.probes), period)
            states = [state for state, _ in islice(search.attractors(), wanted)]
            if len(states) < wanted:
                raise AssertionError("the parts have more cycles than the whole")
            cycles += (FoundCycle(period, core.lifted(state)) for state in states)
    return cycles
