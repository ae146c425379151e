"""Every kind of pair, equivalent and mutated, against brute force."""

import os
import random
from itertools import product

import pytest

import brute_force
import verifier
from bnlogic.lowering.pair import lower_pair
from bnlogic.models.pairing import pair
from bnlogic.numbers.forms import Form
from bnlogic.products.alignment import Alignment
from bnlogic.products.macro_step import macro_step_system
from bnlogic.products.stalling import stalling_product
from pairs import KINDS, random_pair, written
from support import model
from verifier.checks.equivalence import alignments
from verifier.engines.solvers import simulation
from verifier.engines.solvers.answers import Safe
from verifier.evidence.sampling import sample

# More seeds make a longer hunt: PROPERTY_SEEDS=2000 pytest tests/test_equiv_random.py
SEEDS = range(int(os.environ.get("PROPERTY_SEEDS", "20")))


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", KINDS)
def test_verdicts(kind, seed, write, limit_effort):
    rng = random.Random(f"{kind} {seed}")
    texts = random_pair(kind, rng)
    first = rng.choice([None, None, None, 1, 2, 5])
    if seed % 2:
        # Leave the finding of differences to the engines.
        limit_effort(simulation=False)
    paths = written(texts, write)
    left, right = map(model, texts)
    truth = brute_force.compare(left, right, first)
    result = verifier.equiv(
        *paths, first=first, engine=["auto", "sat", "bdd"][seed % 3], timeout=120
    )
    assert (result.kind, result.verdict) == (kind, "refuted" if truth.differences else "proved")
    if truth.differences:
        counterexample = result.counterexample
        given = list(counterexample.input.values())
        if kind == "in-S" and len(left.inputs) > len(right.inputs):
            given = Form(right.system).encode(given[0])
        assert truth.differences[tuple(given)] == counterexample.index
        expected = brute_force.outputs(left, given)[counterexample.index]
        assert expected == (
            counterexample.left and (counterexample.left.round, counterexample.left.value)
        )
    elif first is None:
        assert (
            result.delay.value == truth.delay
            if result.delay.exact
            else result.delay.value >= truth.delay
        )


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", KINDS)
def test_a_safe_system_means_equivalence(kind, seed):
    """Whatever the bound on waiting, the cap on values, or the alignment, wrong ones included."""
    rng = random.Random(f"views {kind} {seed}")
    left, right = map(model, random_pair(kind, rng))
    truth, pairing = brute_force.compare(left, right), pair(left, right)
    lowered = lower_pair(pairing, rng.choice([None, 2, 3]) if kind == "in-binary" else None)

    def is_safe(system):
        return system is not None and isinstance(simulation.check(system, print), Safe)

    for max_wait in (0, 1, 3, 10_000 if not truth.differences else 40):
        safe = is_safe(stalling_product(lowered, max_wait, None))
        assert not safe or (not truth.differences and truth.delay <= 2 * max_wait + 1)
    assert safe or truth.differences or not lowered.exact

    seen = sample(pairing, None, 0.01).rounds
    candidates = [
        *alignments.scheduled_alignments(lowered.left.schedule, lowered.right.schedule, ())
    ]
    candidates += list(alignments.observed_alignments(seen))[:4]
    for k, a, b in product((1, 2), (0, 1), (0, 2)):
        slots = ((rng.randrange(k), rng.randrange(2)),)
        candidates.append(
            Alignment((a, b), (k, rng.randint(1, 2)), ((0, 1),) * rng.randint(0, 1), slots)
        )
    for alignment in candidates:
        if is_safe(macro_step_system(lowered, alignment)):
            assert not truth.differences
            assert truth.delay <= alignment.delay_bound(lowered.left.schedule)
