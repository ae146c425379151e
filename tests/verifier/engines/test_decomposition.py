"""Attractors by decomposition, its clauses and its search for cycles, against brute force."""

import os
import random
from collections import Counter

import pytest

import brute_force
import generators
import verifier
from bnlogic.aig.aig import Aig
from bnlogic.lowering.dynamics import LoweredModel
from support import counter, held, model
from verifier.engines.attractors import by_parts, by_period
from verifier.engines.attractors.cycle_search import cycles_of
from verifier.engines.attractors.questions import Ask, Counted, LongRunQuery, behaviour_of
from verifier.engines.attractors.step_clauses import StepClauses
from verifier.engines.solvers.sat import Solver

SEEDS = range(int(os.environ.get("PROPERTY_SEEDS", "40")))


@pytest.mark.parametrize("seed", SEEDS)
def test_the_clauses_of_a_step_allow_its_next_state_and_no_other(seed):
    rng, names = random.Random(seed), [f"v{at}" for at in range(12)]
    text = "".join(f"{x} :- {generators.formula(rng, names, rng.randint(0, 5))}\n" for x in names)
    step, solver = LoweredModel(model(text)).dynamics().step, Solver(Aig())
    state = [solver.fresh() for _ in names]
    clauses, following = StepClauses(step).copy(state, solver.encode(0), solver.fresh())
    for clause in clauses:
        solver.add_clause(clause)
    for _ in range(30):
        bits = [rng.getrandbits(1) for _ in names]
        given = [x if bit else -x for x, bit in zip(state, bits, strict=True)]
        assert solver.solve(given)
        for x, bit in zip(following, step.evaluate(bits), strict=True):
            assert not solver.solve([*given, -x if bit else x])


@pytest.mark.parametrize("seed", SEEDS)
def test_every_cycle_is_found_once(seed, limit_effort):
    # With no conflicts to spend, everything is split into cubes.
    limit_effort({"cycles.lanes": 1, "cycles.conflicts": [0, 1, 200][seed % 3]})
    subject = model(generators.gene_network(random.Random(seed), 9, 0, 2))
    cycles = cycles_of(LoweredModel(subject).dynamics().step)
    found = [sorted(tuple(map(int, state)) for state in cycle) for cycle in cycles]
    assert sorted(found) == sorted(map(sorted, brute_force.long_run(subject).basins))


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
def test_the_counts_of_the_parts_add_up(seed, limit_effort):
    limit_effort({"cycles.lanes": 1})
    rng = random.Random(seed)
    subject = model(generators.gene_network(rng, 9, rng.randint(0, 4), 1))
    where = generators.formula(rng, subject.names, 1) if seed % 2 else "true"
    condition, lowered = brute_force.condition(where, subject, subject.names), LoweredModel(subject)
    shown = tuple(rng.sample(range(9), seed % 3))
    query = LongRunQuery(Ask.ATTRACTORS, 3, False, lowered.probe(condition), shown)
    cycles = [x for x in brute_force.long_run(subject).basins if all(map(condition.holds, x))]

    census = by_parts.solve(lowered.dynamics(), query, lambda _: None)
    assert census.by_period == Counter(map(len, cycles))
    groups = Counter(behaviour_of([x[at] for at in shown] for x in cycle) for cycle in cycles)
    assert census.groups == {key: (count, None) for key, count in groups.items() if shown}
    assert [x.period for x in census.cycles] == sorted(map(len, cycles))[:3]
    assert all(any(tuple(x.state) in cycle for cycle in cycles) for x in census.cycles)

    news = []
    by_period.solve(lowered.dynamics(), query, news.append)
    counted = [x for x in news if isinstance(x, Counted)]
    assert counted == [Counted(x.period, census.by_period[x.period]) for x in counted] != []


def test_cycles_side_by_side_multiply_with_their_phases():
    rings = "".join(f"r{n}_{x} :- r{n}_{(x + 1) % n}\n" for n in (4, 6) for x in range(n))
    system = LoweredModel(model(rings + held(100))).dynamics()
    census = by_parts.solve(system, LongRunQuery(Ask.ATTRACTORS), lambda _: None)
    truth = Counter(map(len, brute_force.long_run(model(rings)).basins))
    assert census.by_period == {period: count << 100 for period, count in truth.items()}


@pytest.mark.slow
def test_an_unknown_has_the_counts_that_are_settled(limit_effort):
    limit_effort({"attractors.periods_late": 0})
    lines = [x for x in counter(24).splitlines() if ":-" in x]
    # With `on` and `up` the counter runs for too long to unroll. With `on` alone one bit blinks.
    rules = [
        f"{x} :- on & ({'true' if x == 'c0' else 'up'}) & {y}"
        for x, y in (z.split(" :- ") for z in lines)
    ]
    subject = verifier.parse("\n".join([*rules, "on :- on", "up :- up"]), "bnl")
    result = verifier.attractors(subject, engine="sat")
    assert (result.verdict, result.count, result.periods) == ("unknown", None, (1, 2))
    assert (result.settled, result.at_least) == ({1: 2, 2: 1}, 3)
    assert "settled  2 fixed points" in str(result)
