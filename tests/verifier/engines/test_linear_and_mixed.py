"""Linear terms and mixed precision: the circuits and the bounds against plain evaluation."""

import os
import random
from fractions import Fraction
from itertools import product

import numpy as np
import pytest

import brute_force
import generators
import pairs
import verifier
from bnlogic.aig.aig import Aig, Circuit
from bnlogic.lowering.firings import lower_query
from bnlogic.models.conditions import Condition
from bnlogic.models.domains import Members
from bnlogic.models.firings import Firings, LazyValues, UnrolledQuery
from bnlogic.numbers.ieee import FLOAT64, of_double, real
from support import CASES, model
from verifier.engines.bounds.branch_and_bound import on_doubles
from verifier.engines.bounds.propagation import Propagation
from verifier.engines.bounds.scoring import Scorer, box_ends
from verifier.engines.bounds.stack import Stack
from verifier.formats.models import model_text

SEEDS = range(int(os.environ.get("PROPERTY_SEEDS", "6")))
KINDS = [
    generators.small_layered,
    generators.layered_ieee,
    generators.mixed_precision,
    generators.quantised,
]


def unrolled(network):
    firings = Firings(network.numbers, 2)
    unrolling = LazyValues(firings, network, {0: 0, 1: 1})
    return firings, [unrolling.value(node, 3) for node in range(len(network.nodes))]


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", SEEDS)
def test_circuits_and_bounds_agree_with_evaluation(seed, kind, tiny_formats):
    rng = random.Random(f"linear {seed}")
    network = model(kind(rng))
    assert model(model_text(network)) == network
    firings, values = unrolled(network)
    members = sorted(set(map(real, network.numbers.members())))
    sides = [
        [members[at : at + rng.choice([1, 2, 3])] for at in rng.choices(range(len(members)), k=2)]
        for _ in range(30)
    ]
    boxes = [{at: (x[0], x[-1]) for at, x in enumerate(box)} for box in sides]
    points = [(lane, given) for lane, box in enumerate(sides) for given in product(*box)]
    states = [firings.evaluate(given) for _, given in points]
    for text in generators.linear_comparisons(rng, network.names):
        claim = brute_force.condition(text, network, network.names).moved(values.__getitem__)
        for bad in (claim, ~claim):
            truth, query = list(map(bad.holds, states)), UnrolledQuery(firings, Condition(), bad)
            with on_doubles():
                scorer = Scorer(query)
                margins = scorer.assess(scorer.boxes(box_ends(boxes, 2, network.numbers))).margin
            assert all(margins[x] > 0 for (x, _), y in zip(points, truth, strict=True) if y), text
        parameters, literal = lower_query(aig := Aig(), query)
        words = parameters.patterns([[(x,) for x in given] for _, given in points])
        (word,) = Circuit(aig, parameters.leaves, [literal]).evaluate(words, (1 << len(points)) - 1)
        assert [word >> at & 1 for at in range(len(points))] == truth, text


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", SEEDS[:2])
def test_linear_claims_at_their_exact_extremes(seed, kind, tiny_formats, write):
    rng = random.Random(f"extremes {seed}")
    subject = model(text := kind(rng))
    assume = "v0 + v1/3 <= 0.7 & v0 - v1 >= -1 & v1 >= -0.5"
    runs = brute_force.admitted_runs(subject, assume)
    term = brute_force.condition("v8/3 - 0.1*v7 + v0 > 0", subject, subject.names).comparisons[0]
    top = max(term.total(state) for run in runs.values() for _, state in run)
    for relation, verdict in (("<=", "proved"), ("<", "refuted")):
        always = f"v8/3 - 0.1*v7 + v0 {relation} {top}"
        assert verifier.prove(write("m.nn", text), assume=assume, always=always).verdict == verdict


def test_bounds_alone_prove_a_linear_claim_that_intervals_cannot(write):
    path = write(
        "n.nn", "system float32\na :- a\nb :- b\ny :- 3*a + b\ny^0 = 0\nattention rounds 1"
    )
    box = "a >= 0 & a <= 1 & b >= 0 & b <= 1"
    for assume, always in [
        (box, "y/3 - a - b/3 < 1e-6"),
        (f"{box} & a + b <= 1", "y - 2*a < 1.05"),
    ]:
        result = verifier.prove(path, assume=assume, always=always)
        assert (result.verdict, result.method) == ("proved", "linear bounds with input splitting")


@pytest.mark.parametrize("seed", SEEDS)
def test_bounds_hold_in_float64(seed):
    rng = random.Random(f"float64 {seed}")
    text = generators.in_format(generators.small_layered(rng), rng, "float64")
    firings, _ = unrolled(model(text))
    points = [[Members((FLOAT64,)).sample(rng)[0] for _ in range(2)] for _ in range(40)]
    stack, ends = Stack(firings), np.array([list(map(float, x)) for x in points]).T
    row = np.array([rng.choice([-1.0, 0, 1]) for _ in range(stack.size)])
    with on_doubles():
        found = Propagation(stack, np.stack([ends, ends]), True, seed % 2, Propagation.backward)
        rows = {at: np.tile(row[x], (40, 1)) for at, x in enumerate(stack.spans)}
        upper = found.backward(rows, np.arange(40)).upper
    known = np.flatnonzero(~np.isnan(upper))
    assert len(known) > 10
    for lane in known:
        values, (low, high) = firings.evaluate(points[lane]), found.ends[:, stack.place, lane]
        triples = zip(low.tolist(), values, high.tolist(), strict=True)
        assert all(of_double(a) <= x <= of_double(b) for a, x, b in triples)
        terms = zip(row[stack.place].tolist(), values, strict=True)
        assert sum(int(c) * real(x) for c, x in terms) <= Fraction(upper[lane])


@pytest.mark.parametrize("prefix", ["", "inf_"])
def test_a_system_against_special_values_of_a_format(prefix):
    paths = (CASES / "faults" / f"{prefix}{name}.nn" for name in ("plain", "half"))
    assert verifier.equiv(*paths).verdict == "proved"


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2 * len(SEEDS)))
def test_mixed_pairs_against_brute_force(seed, tiny_formats, write):
    texts = pairs.random_pair("mixed", random.Random(f"mixed {seed}"))
    agree, _ = pairs.mixed_truth(*map(model, texts))
    result = verifier.equiv(*pairs.written(texts, write))
    assert result.verdict == ("proved" if agree else "refuted")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("system float32\nsum fused in float16\na :- a", ":2:14: a sum can be in float16 only"),
        ("system 4 2 2\nsum pairwise in float32\na :- a", "a sum can be in float32 only"),
        ("system float16\na :- float32(a)", ":2:6: .* a wider IEEE format"),
    ],
)
def test_formats_that_do_not_nest(text, message):
    with pytest.raises(verifier.InputError, match=message):
        model(text)


def test_a_files_own_activation_may_have_the_name_of_a_format():
    assert model("system float32\nactivation float16(x) = 2*x\na :- float16(a)").fire(0, [3]) == 6
