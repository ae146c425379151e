"""The transient time case by case of the inputs, against brute force."""

import os
import random

import pytest

import brute_force
import generators
from bnlogic.aig.aig import Aig
from bnlogic.lowering.dynamics import LoweredModel
from bnlogic.models.fixing import from_any_state
from support import counter, model
from verifier.engines.attractors import by_inputs, by_sat, portfolio
from verifier.engines.attractors.questions import Ask, LongRunQuery
from verifier.engines.attractors.stray_clauses import StrayClauses
from verifier.engines.solvers.choice import EngineChoice
from verifier.engines.solvers.sat import OneShotSolver
from verifier.errors import GaveUp

SEEDS = range(int(os.environ.get("PROPERTY_SEEDS", "48")))
TRANSIENT = LongRunQuery(Ask.TRANSIENT)


def found_and_true(seed):
    rng = random.Random(seed)
    subject = model(generators.gene_network(rng, rng.randint(6, 10), rng.choice([0, 1, 4, 5]), 2))
    found = by_inputs.solve(LoweredModel(subject).dynamics(), TRANSIENT, lambda _: None)
    times = brute_force.long_run(subject).times
    assert found.time == times[tuple(found.parameters)]
    return found.time, max(times.values())


def lock(length):
    """With both inputs on, a token walks down a chain. From just one start it walks all the way."""
    rules = ["a :- a", "b :- b", "s0 :- false"]
    for at in range(1, length):
        alone = " & ".join(f"!s{x}" for x in range(length) if x != at - 1)
        rules.append(f"s{at} :- a & b & s{at - 1} & {alone}")
    return "\n".join(rules)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_time_is_that_of_brute_force(seed, limit_effort):
    """With a single lane, most guesses are wrong and SAT must find each slower run."""
    budgets = {
        "inputs.conflicts": 1000 * (seed % 2),
        "inputs.open_for_kissat": 99 * (seed % 4 // 2),
    }
    limit_effort(budgets, simulation=seed % 3 == 0)
    found, true = found_and_true(seed)
    assert found == true


@pytest.mark.slow
def test_brute_force_catches_lemmas_that_forget_their_case(monkeypatch, limit_effort):
    limit_effort({"inputs.conflicts": 0}, simulation=False)
    monkeypatch.setattr(StrayClauses, "core", lambda *_: frozenset())
    assert any(found < true for found, true in map(found_and_true, range(200)))


@pytest.mark.parametrize("open_for_kissat", [0, 99])
def test_a_run_that_simulation_misses_is_found(open_for_kissat, limit_effort):
    limit_effort({"inputs.conflicts": 0, "inputs.open_for_kissat": open_for_kissat})
    found = by_inputs.solve(LoweredModel(model(lock(40))).dynamics(), TRANSIENT, lambda _: None)
    assert (found.time, found.parameters) == (40, [1, 1, 1] + [0] * 39)


def test_detours_alone_lead_from_a_slow_run_to_the_slowest(monkeypatch, limit_effort):
    """The search for any slower run is made blind from round 8 on."""
    is_stray = StrayClauses.is_stray

    def blind(self, round, periods):
        return is_stray(self, round, periods) if round < 8 else self.solver.encode(0)

    limit_effort({"inputs.conflicts": 0})
    monkeypatch.setattr(StrayClauses, "is_stray", blind)
    monkeypatch.setattr(by_inputs._CaseSearch, "_prove_lemmas", lambda *_: False)
    found = by_inputs.solve(LoweredModel(model(lock(40))).dynamics(), TRANSIENT, lambda _: None)
    assert found.time == 40


def test_it_gives_up_on_runs_too_long_to_unroll():
    system = LoweredModel(from_any_state(model(counter(24)))).dynamics()
    assert isinstance(by_inputs.solve(system, TRANSIENT, lambda _: None), GaveUp)


def test_the_portfolio_takes_its_answer_and_its_lower_bounds(monkeypatch):
    monkeypatch.setattr(by_sat, "solve", lambda *_: GaveUp(""))
    system, bounds = LoweredModel(model(lock(20))).dynamics(), []
    found = portfolio.answer(system, TRANSIENT, EngineChoice.SAT, lambda _, x: bounds.append(x))
    assert (found.method, found.time, bounds[-1]) == (by_inputs.METHOD, 20, 20)


def test_kissat_refuses_assumptions_and_a_second_call():
    solver = OneShotSolver(Aig())
    with pytest.raises(AssertionError, match="without assumptions"):
        solver.solve([1])
    assert solver.solve([])
    with pytest.raises(AssertionError, match="one call"):
        solver.solve([])
