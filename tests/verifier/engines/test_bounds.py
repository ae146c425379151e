"""The bounds against exhaustive evaluation, in tiny systems where rounding is coarse."""

import os
import random
import re
from fractions import Fraction
from itertools import product

import numpy as np
import pytest

import generators
from bnlogic.models.domains import Members
from bnlogic.models.firings import Firings, LazyValues
from bnlogic.numbers.ieee import FORMATS, is_finite, real
from support import model
from verifier.engines.bounds.branch_and_bound import on_doubles
from verifier.engines.bounds.grid import Grid, NodeBounds
from verifier.engines.bounds.propagation import Propagation
from verifier.engines.bounds.scoring import box_ends
from verifier.engines.bounds.stack import Stack

SEEDS = range(int(os.environ.get("PROPERTY_SEEDS", "8")))
KINDS = [(4, 1, 2), (3, 2, 2), (2, 1, 2), (1, 2, 2), (2, 1, 3), (1, 1, 10), "float6"]
# The members of these, and their products, are doubles.
EXACT_FORMATS = [name for name in FORMATS if name != "float64"]


def unrolled(rng, kind):
    text = generators.layered(rng, (1, 1, 2) if isinstance(kind, str) else kind)
    text = generators.in_format(text, rng, kind) if isinstance(kind, str) else text
    is_ieee = isinstance(kind, str) and rng.random() < 0.5
    network = model(generators.with_ieee_operations(text, rng) if is_ieee else text)
    firings = Firings(network.numbers, 2)
    unrolling = LazyValues(firings, network, {0: 0, 1: 1})
    for node in network.printed:
        firings.rounded(unrolling.value(node, 3), network.numbers)
    return firings


def escapes(rng, firings, quick=False):
    """How many values, and sums of them with random coefficients, are outside their bounds."""
    members, stack = sorted(set(map(real, firings.system.members()))), Stack(firings)
    sides = []
    for _ in range(12):
        starts = [rng.randrange(len(members)) for _ in range(2)]
        sides.append([members[at : at + rng.choice([1, 2, 4, 9])] for at in starts])
    boxes = [{at: (x[0], x[-1]) for at, x in enumerate(each)} for each in sides]
    row = np.array([rng.choice([-1.0, 0, 0, 0, 1, 4, -8]) for _ in range(stack.size)])
    # A place may stand for two values, or for none.
    row[np.setdiff1d(range(stack.size), stack.place)] = 0
    value_at = {place: value for value, place in enumerate(stack.place)}
    with on_doubles():
        ends, lanes = box_ends(boxes, 2, firings.system), np.arange(len(boxes))
        found = Propagation(stack, ends, True, quick, Propagation.backward)
        rows = {at: np.tile(row[x], (len(lanes), 1)) for at, x in enumerate(stack.spans)}
        upper = found.backward(rows, lanes).upper
    count = 0
    for lane, each in enumerate(sides):
        for given in product(*each):
            values = firings.evaluate(given)
            ends = found.ends[:, stack.place, lane].T.tolist()
            count += sum(
                not (np.isnan(a) or a <= x <= b) for x, (a, b) in zip(values, ends, strict=True)
            )
            if not np.isnan(upper[lane]):
                terms = ((row[place], values[value]) for place, value in value_at.items())
                count += sum(int(c) * real(x) for c, x in terms if c) > Fraction(upper[lane])
    return count


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS, ids=str)
@pytest.mark.parametrize("seed", SEEDS)
def test_no_value_escapes(seed, kind, tiny_formats):
    rng = random.Random(f"bounds {kind} {seed}")
    firings = unrolled(rng, kind)
    assert escapes(rng, firings) == escapes(rng, firings, quick=True) == 0


@pytest.mark.slow
@pytest.mark.parametrize("kind", [*KINDS[:5], (5, 1, 2), (5, 2, 2), "float6"], ids=str)
@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("quick", [False, True])
def test_one_rule_on_every_range_of_members(quick, seed, kind, tiny_formats):
    """Its result is between its lines, which are tight enough here to show any error left out."""
    rng = random.Random(f"one rule {kind} {seed}")
    terms = [
        f"{rng.choice([*generators.WEIGHTS, '0.125', '0.1'])}*v0" for _ in range(rng.randint(1, 5))
    ]
    activation = rng.choice([*generators.ACTIVATIONS, *["identity"] * 4])
    rule = f"v1 :- {activation}({' + '.join([*terms, rng.choice(['0', '0', '0.75'])])})"
    text = generators.layered(rng, (1, 1, 2) if isinstance(kind, str) else kind, 1, (1,))
    text = re.sub("v1 :- .*", rule.replace("+ -", "- "), text)
    if isinstance(kind, str):
        text = generators.with_ieee_operations(generators.in_format(text, rng, kind), rng)
    network = model(text)
    firings, members = (
        Firings(network.numbers, 1),
        sorted(set(map(real, network.numbers.members()))),
    )
    result = LazyValues(firings, network, {0: 0}).value(1, 1)
    x, y = np.array([[float(each), float(firings.evaluate([each])[result])] for each in members]).T
    first, last = np.triu_indices(len(members))
    boxes = box_ends([{0: (each, each)} for each in members], 1, network.numbers)
    stack, inside = (
        Stack(firings),
        (first[:, None] <= np.arange(len(x))) & (np.arange(len(x)) <= last[:, None]),
    )
    slope = float(sum(network.nodes[1].neuron.weights) / network.nodes[1].neuron.divisor)
    lanes, ends = np.arange(len(first)), np.stack([boxes[0][:, first], boxes[1][:, last]])
    with on_doubles():
        found = Propagation(stack, ends, True, quick, Propagation.backward)
        for a, b in product((0, slope), (1, -1)) if result else ():
            rows = {0: np.full((len(lanes), 1), -a * b), 1: np.full((len(lanes), 1), 1.0 * b)}
            assert not (
                inside & (b * (y - a * x) > found.backward(rows, lanes).upper[:, None])
            ).any()
        low, high = found.ends[:, stack.place[result], :, None]
        assert (np.isnan(low) | ~inside | (low <= y) & (y <= high)).all()


def test_values_do_escape_bounds_that_forget_rounding(monkeypatch):
    rounded = Grid.rounded
    monkeypatch.setattr(Grid, "rounded", lambda *arguments: NodeBounds(rounded(*arguments).ends))
    rng = random.Random(0)
    assert any(escapes(rng, unrolled(rng, (3, 2, 2))) for _ in range(12))


@pytest.mark.parametrize("order", ["fused", "sequential", "pairwise"])
def test_the_quick_allowance_covers_a_sum_whose_errors_all_go_one_way(order):
    """Added from the left, each small term is lost."""
    terms = " + ".join(["a", *["0.00048828125*a"] * 64])
    network = model(f"system float16\nsum {order}\na :- a\ny :- {terms}\ny^0 = 0")
    LazyValues(firings := Firings(network.numbers, 1), network, {0: 0}).value(1, 1)
    low, high = Propagation(Stack(firings), np.ones((2, 1, 1)), False, quick=True).ends[:, 1, 0]
    assert 0.995 < low <= firings.evaluate([1])[1] <= high


@pytest.mark.slow
@pytest.mark.parametrize("kind", [*EXACT_FORMATS, (24, 7, 2), (3, 2, 2), (1, 2, 2)], ids=str)
@pytest.mark.parametrize("seed", SEEDS[:4])
def test_a_point_is_what_the_simulator_gives(seed, kind):
    rng = random.Random(f"points {kind} {seed}")
    firings, points = unrolled(rng, kind), []
    for _ in range(60):
        points.append([Members((firings.system,)).sample(rng)[0] for _ in range(2)])
    stack, ends = Stack(firings), np.array([list(map(float, x)) for x in points]).T
    with on_doubles():
        low, high = Propagation(stack, np.stack([ends, ends]), linear=False).ends[:, stack.place]
    compared = 0
    for lane, given in enumerate(points):
        values = firings.evaluate(given)
        if all(map(is_finite, values)) and not np.isnan(low[:, lane]).any():
            assert low[:, lane].tolist() == high[:, lane].tolist() == list(map(float, values))
            compared += 1
        else:
            assert np.isnan(low[:, lane]).any()
    assert compared > 20


def test_a_fused_sum_is_not_rounded_twice():
    """In doubles, the sum lands on a tie that the exact sum has passed."""
    network = model("system float32\nsum fused\na :- a\nb :- b\ny :- a + 4097*b\ny^0 = 0")
    firings = Firings(network.numbers, 2)
    LazyValues(firings, network, {0: 0, 1: 1}).value(2, 1)
    ends = np.tile([[2.0**-60], [4097.0]], (2, 1, 1))
    assert Propagation(Stack(firings), ends, linear=False).ends[:, 2, 0].tolist() == [16785410] * 2
