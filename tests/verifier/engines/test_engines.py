import os
import random
import subprocess
import sys
from functools import partial
from itertools import product

import pytest

from bnlogic.aig import words
from bnlogic.aig.aig import Aig, Circuit
from bnlogic.aig.transition import Latches, TransitionSystem
from support import ENVIRONMENT, ROOT
from verifier import ToolFault
from verifier.engines.safety import bmc, k_induction, latch_correspondence, pdr, reachability
from verifier.engines.safety.portfolio import Portfolio
from verifier.engines.solvers import simulation, sweeping
from verifier.engines.solvers.answers import Safe, Unsafe
from verifier.engines.solvers.bdd import BddProver
from verifier.engines.solvers.choice import EngineChoice
from verifier.engines.solvers.sat import MultiplexerSolver
from verifier.errors import GaveUp
from verifier.runtime.workers import Pool


def random_gates(rng, aig, leaves, count):
    literals = list(leaves)
    for _ in range(count):
        a, b = (rng.choice(literals) ^ rng.getrandbits(1) for _ in range(2))
        literals.append(rng.choice([aig.and_, aig.or_, aig.xor])(a, b))
    return literals


def random_system(rng):
    aig = Aig()
    parameters, state = aig.leaves(rng.randint(0, 4)), aig.leaves(rng.randint(1, 8))
    starts = random_gates(rng, aig, [0, 1, *parameters], 3)
    signals = random_gates(rng, aig, state, 3 * len(state))
    following = [rng.choice(signals) ^ rng.getrandbits(1) for _ in state]
    bad = aig.all(x ^ rng.getrandbits(1) for x in rng.sample(state, (len(state) + 2) * 2 // 3 - 1))
    latches = Latches(state, following, [rng.choice(starts) for _ in state])
    return TransitionSystem.of(aig, parameters, [0] * len(parameters), latches, bad)


def bad_depths(system, parameters):
    state, depths = system.start.evaluate(parameters), []
    for depth in range(2**system.latch_count + 1):
        *state, bad, _ = system.step.evaluate(state)
        depths += [depth] * bad
    return depths


def reduced_then_simulated(prover, system, report):
    result = latch_correspondence.reduce(system, prover)
    return simulation.check(result, report) if isinstance(result, TransitionSystem) else result


def bounded(system, report):
    answers = zip(range(300), bmc.deepen(system, report), strict=False)
    return next((answer for _, answer in answers if answer), GaveUp("deep enough"))


ENGINES = {
    "simulation": simulation.check,
    "bmc": bounded,
    "k-induction": k_induction.check,
    "pdr": pdr.check,
    "bdd": reachability.check,
    "squaring": reachability.check,
    "induction by sat": partial(reduced_then_simulated, sweeping.Sweeper),
    "induction by bdd": partial(reduced_then_simulated, BddProver),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", ENGINES)
def test_each_engine_agrees_with_brute_force(name, limit_effort):
    # With one blind lane, induction must find by proof what simulation would have shown it.
    # The same setting makes BDD reachability square its step at once.
    if name.startswith(("induction", "squaring")):
        limit_effort(simulation=False)
    rng, verdicts = random.Random(7), []
    for _ in range(250):
        system, reported = random_system(rng), [0]
        settings = product((0, 1), repeat=system.parameter_count)
        earliest = min((d for each in settings for d in bad_depths(system, each)), default=None)
        answer = ENGINES[name](system, reported.append)
        if earliest is None:
            assert isinstance(answer, (Safe, GaveUp) if name == "bmc" else Safe)
        else:
            assert answer.depth in bad_depths(system, answer.parameters)
            assert max(reported) <= earliest
        verdicts.append(type(answer))
    assert min(verdicts.count(Safe), verdicts.count(Unsafe)) > 30


@pytest.mark.slow
@pytest.mark.parametrize("prover", [sweeping.Sweeper, BddProver])
@pytest.mark.parametrize("blind", [False, True])
def test_provers_agree_with_truth_tables(prover, blind, monkeypatch):
    rng = random.Random(3)
    for _ in range(40):
        aig = Aig()
        leaves = aig.leaves(6)
        patterns = dict.fromkeys(leaves, 0) if blind else {}
        decide = (
            sweeping.SweptGraph(aig, patterns) if prover is sweeping.Sweeper else prover(aig, {})
        )
        signals = random_gates(rng, aig, leaves, 60)
        for _ in range(10):
            goal = aig.all(x ^ rng.getrandbits(1) for x in rng.sample(signals[30:], 4))
            circuit, witness = Circuit(aig, leaves, [goal]), decide.find(goal)
            if witness is None:
                assert not any(circuit.evaluate(row)[0] for row in product((0, 1), repeat=6))
            else:
                assert circuit.evaluate([int(leaf in witness) for leaf in leaves]) == [1]


def test_joined_multiplexers_keep_the_value_of_every_gate():
    rng, saved = random.Random(4), 0
    for _ in range(30):
        aig = Aig()
        signals = (leaves := aig.leaves(4)).copy()
        for _ in range(12):
            a, b, c = (x ^ rng.getrandbits(1) for x in rng.sample(signals, 3))
            signals.append(rng.choice([aig.and_(a, b), aig.xor(a, b), aig.mux(a, b, c)]))
        solver = MultiplexerSolver(aig)
        solver.encode(signals[-1])
        saved += 1 + len(aig.cone(signals[-1:])) - solver.variable_count
        # The gates inside a multiplexer may be asked for before it, or after.
        gates = rng.sample(range(2 * len(aig)), 2 * len(aig))
        encoded, circuit = list(map(solver.encode, gates)), Circuit(aig, leaves, gates)
        for row in product((0, 1), repeat=4):
            given = [solver.encode(leaf ^ 1 ^ bit) for leaf, bit in zip(leaves, row, strict=True)]
            assert solver.solve(given)
            for literal, value in zip(encoded, circuit.evaluate(row), strict=True):
                assert not solver.solve([*given, -literal if value else literal])
    assert saved > 100


def test_sweeping_closes_a_miter_that_one_call_does_not():
    class Redundant(Aig):
        def xor(self, a, b):
            return self.or_(self.and_(a, b ^ 1), self.and_(a ^ 1, b))

    aig = Aig()
    a, b = aig.leaves(14), aig.leaves(14)
    other = Redundant()
    other.leaves(28)
    copy = Circuit(other, a + b, words.multiply(other, a, b)).build(aig, a + b)
    same = words.equal(aig, words.multiply(aig, a, b), copy)
    prover = sweeping.Sweeper(aig, {})
    assert same > 1
    assert prover.find(same ^ 1) is None
    assert prover.find(aig.or_(same ^ 1, aig.all(a + b))) == set(a + b)


def test_sampling_never_proves():
    aig = Aig()
    parameters, state = aig.leaves(40), aig.leaves(40)
    needle = words.equal(aig, state, words.constant(0x5A5A5A5A5A))
    system = TransitionSystem.of(
        aig, parameters, [0] * 40, Latches(state, state, parameters), needle
    )
    assert isinstance(simulation.check(system, print), GaveUp)


def test_an_engine_that_lies_is_a_fault(monkeypatch):
    monkeypatch.setattr(latch_correspondence, "reduce", lambda *_: Unsafe("a liar", [], 0))
    with Pool() as pool, pytest.raises(ToolFault, match="no bad state"):
        portfolio = Portfolio(
            pool, TransitionSystem.of(Aig(), [], [], Latches(), 0), EngineChoice.SAT
        )
        pool.run(lambda: portfolio.answer)


@pytest.mark.slow
def test_bdds_work_without_cudd():
    script = (
        "import verifier;"
        "result = verifier.equiv('specs/gated.bnl', 'specs/steady.bnl', engine='bdd');"
        "print(result.verdict, result.method)"
    )
    path = os.pathsep.join([str(ROOT / "tests" / "portable"), ENVIRONMENT["PYTHONPATH"]])
    portable = ENVIRONMENT | {"PYTHONPATH": path}
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=ROOT, env=portable, capture_output=True, text=True
    )
    assert done.stdout.startswith("proved BDD reachability (in pure Python")
