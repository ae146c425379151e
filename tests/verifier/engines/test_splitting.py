"""Tuned bounds, splits on ReLUs and clipped boxes, against every input of tiny networks."""

import os
import random
from fractions import Fraction
from itertools import product

import numpy as np
import pytest

import brute_force
import generators
from bnlogic.models.conditions import disjuncts
from bnlogic.models.firings import Firings, LazyValues, UnrolledQuery
from bnlogic.numbers.ieee import real
from support import model
from verifier.engines.bounds.branch_and_bound import on_doubles
from verifier.engines.bounds.grid import Grid
from verifier.engines.bounds.propagation import Propagation
from verifier.engines.bounds.scoring import Scorer
from verifier.engines.bounds.splitting import Frontier, Splitter
from verifier.engines.bounds.stack import Stack
from verifier.engines.bounds.stairs import Stairs
from verifier.engines.bounds.tuning import tuned

SEEDS = range(int(os.environ.get("PROPERTY_SEEDS", "6")))


def rectified(rng, system, inputs=3):
    names, lines = [f"v{at}" for at in range(inputs)], [f"system {system}", "sum fused"]
    lines += (f"{name} :- {name}" for name in names)
    for width, activation in ((5, "relu"), (4, "relu"), (2, "identity")):
        sources = names[-5:]
        for _ in range(width):
            terms = [f"{rng.gauss(0, 0.6):.2f}*{x}" for x in sources] + [f"{rng.gauss(0, 0.3):.2f}"]
            body = f"{activation}({' + '.join(terms)})".replace("+ -", "- ")
            body = f"max({', '.join(sources[:3])})" if rng.random() < 0.1 else body
            names.append(f"v{len(names)}")
            lines += f"{names[-1]} :- {body}", f"{names[-1]}^0 = 0"
    return model("\n".join(lines))


def unrolled(network):
    firings = Firings(network.numbers, len(network.inputs))
    unrolling = LazyValues(firings, network, {x: x for x in network.inputs})
    return firings, [unrolling.value(node, 20) for node in range(len(network.nodes))]


def at_points(stack, points):
    return Propagation(stack, np.stack([points, points]), linear=False)


@pytest.mark.parametrize("system", ["float32", "bfloat16"])
@pytest.mark.parametrize("seed", SEEDS)
def test_tuned_bounds_hold_under_splits_and_are_tighter(seed, system):
    rng, lanes = random.Random(f"tuned {seed}"), np.arange(24)
    stack = Stack(unrolled(rectified(rng, system))[0])
    points = np.array(list(product(np.arange(-8, 9) / 8, repeat=3))).T
    boxes = np.full((2, stack.size, len(lanes)), np.nan)
    boxes[0, :3], boxes[1, :3] = -1, 1
    with on_doubles():
        exact = at_points(stack, points)
        relus = [
            x
            for layer in stack.layers
            if not layer.pieces.is_linear
            for x in range(stack.size)[layer.span]
        ]
        for lane in lanes:
            for place in rng.sample(relus, lane % 4):
                boxes[rng.randrange(2), place, lane] = 0
        found = Propagation(stack, boxes, True, True, lambda *given: tuned(*given, steps=4))
        row = np.array([[rng.gauss(0, 1) for _ in range(stack.size)] for _ in lanes])
        rows = {at: row[:, span] for at, span in enumerate(stack.spans)}
        plain, better = found.backward(rows, lanes).upper, tuned(found, rows, lanes, 15).upper
    sums = exact.sums[0][..., None]
    inside = ~((sums < boxes[0][:, None]) | (sums > boxes[1][:, None])).any(axis=0).T
    assert (np.where(inside, row @ exact.ends[0], -np.inf).max(axis=1) <= better).all()
    assert not (found.is_empty & inside.any(axis=1)).any()
    assert (better <= plain).all()
    assert (better < plain - 0.01).any()


@pytest.mark.slow
@pytest.mark.parametrize("split_inputs", [0, 8])
@pytest.mark.parametrize("seed", SEEDS)
def test_splitting_decides_a_claim_at_its_exact_extreme(seed, split_inputs, limit_effort):
    """No search helps. A limit of 0 inputs has every box split on a ReLU if it can be."""
    limit_effort({"bounds.split_inputs": split_inputs})
    network = rectified(random.Random(f"extreme {seed}"), "bfloat16", 2)
    firings, values = unrolled(network)
    side = np.arange(128, 257) / 256
    points = np.array([(a, -b) for a, b in product(side, side) if a + b <= 1.75]).T
    assume = "v0 >= 0.5 & v0 <= 1 & v1 >= -1 & v1 <= -0.5 & v0 - v1 <= 1.75"
    with on_doubles():
        ends = at_points(stack := Stack(firings), points).ends[0]
        top = Fraction((ends[stack.place[values[-1]]] - ends[stack.place[values[-2]]]).max())
        for relation, has_bad in ((">", False), (">=", True)):
            texts = assume, f"v12 > 99 | !(v10 >= 0) | v12 - v11 {relation} {top} | v11 - v12 > 99"
            assumed, bad = (brute_force.condition(x, network, network.names) for x in texts)
            scorer = Scorer(UnrolledQuery(firings, assumed, bad.moved(values.__getitem__)))
            left = Splitter(scorer).run(Frontier.of(scorer.boxes(scorer.first_ends)), 60)
            assert (left.bad is not None) == has_bad
            assert has_bad or not left.open.size + left.stuck.size


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
def test_a_clipped_box_keeps_every_bad_input(seed):
    rng, clipped = random.Random(f"clipped {seed}"), 0
    firings, values = unrolled(network := rectified(rng, "float32", 2))
    points = list(product([Fraction(x, 4) for x in range(-4, 5)], repeat=2))
    states = [firings.evaluate(given) for given in points]
    for _ in range(12):
        text = generators.formula(rng, generators.linear_comparisons(rng, network.names), 2)
        bad = brute_force.condition(text, network, network.names).moved(values.__getitem__)
        box = brute_force.condition(
            "v0 >= -1 & v0 <= 1 & v1 >= -1 & v1 <= 1", network, network.names
        )
        with on_doubles():
            scorer = Scorer(UnrolledQuery(firings, box, bad))
            found = scorer.assess(scorer.boxes(scorer.first_ends))
        low, high = found.boxes[:2, :2, 0]
        clipped += (high - low < 2).any()
        for given in (x for x, state in zip(points, states, strict=True) if bad.holds(state)):
            assert found.margin[0] > 0, text
            assert all(a <= x <= b for a, x, b in zip(low, given, high, strict=True)), text
    assert clipped


def test_a_cut_goes_to_the_nearest_step_of_a_quantiser():
    text = "system float32\nactivation q(x) = round(x)\na :- a\ns :- a - 1\ny :- q((s) / 0.3)"
    firings, values = unrolled(model(f"{text}\ns^0 = 0\ny^0 = 0"))
    stairs = Stairs(Stack(firings), Grid(firings.listed[0].arithmetic))
    with on_doubles():
        cut, flat = stairs.cuts(np.array([0, 0]), *np.array([[1, 1], [2, 1.0625], [3, 1.125]]))
    after = np.nextafter(np.float32(cut), np.float32(9))
    assert [real(firings.evaluate([Fraction(float(x))])[values[2]]) for x in (cut, after)] == [3, 4]
    assert flat == 1.0625


def test_the_cases_of_a_condition_are_that_condition():
    rng, network, parted = random.Random(0), model("system 2 1 2\na :- a\nb :- b\nc :- c"), 0
    for _ in range(200):
        text = generators.formula(rng, ["a > 0", "b > 0", "c > 0"], 3)
        cases = disjuncts(condition := brute_force.condition(text, network, "abc"))
        parted += len(cases) > 2
        for given in product((0, 1), repeat=3):
            assert any(case.holds(given) for case in cases) == condition.holds(given), text
    assert parted > 20
