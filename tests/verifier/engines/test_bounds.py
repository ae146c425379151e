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
from bnlogic.models.firings import Firings, Unrolling
from bnlogic.numbers.ieee import FORMATS, is_finite, real
from support import model
from verifier.engines.bounds.branch_and_bound import on_doubles
from verifier.engines.bounds.climbing import box_ends
from verifier.engines.bounds.grid import Grid, Range
from verifier.engines.bounds.layers import Stack
from verifier.engines.bounds.propagation import Propagation

SEEDS = range(int(os.environ.get("PROPERTY_SEEDS", "8")))
KINDS = [(4, 1, 2), (3, 2, 2), (2, 1, 2), (1, 2, 2), (2, 1, 3), (1, 1, 10), "float6"]
# The members of these, and their products, are doubles.
EXACT_FORMATS = [name for name in FORMATS if name != "float64"]


def unrolled(rng, kind):
    text = generators.layered(rng, (1, 1, 2) if isinstance(kind, str) else kind)
    network = model(generators.in_format(text, rng, kind) if isinstance(kind, str) else text)
    firings = Firings(network.numbers, 2)
    unrolling = Unrolling(firings, network, {0: 0, 1: 1})
    for node in network.printed:
        firings.rounded(unrolling.value(node, 3), network.numbers)
    return firings


def escapes(rng, firings):
    """How many values, and sums of them with random coefficients, are outside their bounds."""
    members, stack = sorted(set(map(real, firings.system.members()))), Stack(firings)
    sides = []
    for _ in range(12):
        starts = [rng.randrange(len(members)) for _ in range(2)]
        sides.append([members[at : at + rng.choice([1, 2, 4, 9])] for at in starts])
    boxes = [{at: (x[0], x[-1]) for at, x in enumerate(each)} for each in sides]
    row = np.array([rng.choice([-1.0, 0, 0, 0, 1, 4, -8]) for _ in range(stack.size)])
    with on_doubles():
        found = Propagation(stack, box_ends(boxes, 2, firings.system), linear=True)
        upper = found.backward({at: row[None, None, x] for at, x in enumerate(stack.spans)}).upper
    count = 0
    for lane, each in enumerate(sides):
        for given in product(*each):
            values = firings.evaluate(given)
            ends = found.ends[:, stack.place, lane].T.tolist()
            count += sum(
                not (np.isnan(a) or a <= x <= b) for x, (a, b) in zip(values, ends, strict=True)
            )
            if not np.isnan(upper[lane, 0]):
                terms = zip(row[stack.place].tolist(), values, strict=True)
                count += sum(int(c) * real(x) for c, x in terms if c) > Fraction(upper[lane, 0])
    return count


@pytest.mark.parametrize("kind", KINDS, ids=str)
@pytest.mark.parametrize("seed", SEEDS)
def test_no_value_escapes(seed, kind, tiny_formats):
    rng = random.Random(f"bounds {kind} {seed}")
    assert escapes(rng, unrolled(rng, kind)) == 0


@pytest.mark.parametrize("kind", [*KINDS[:5], (5, 1, 2), (5, 2, 2), "float6"], ids=str)
@pytest.mark.parametrize("seed", SEEDS)
def test_one_rule_on_every_range_of_members(seed, kind, tiny_formats):
    """Its result is between its lines, which are tight enough here to show any error left out."""
    rng = random.Random(f"one rule {kind} {seed}")
    terms = [
        f"{rng.choice([*generators.WEIGHTS, '0.125', '0.1'])}*v0" for _ in range(rng.randint(1, 3))
    ]
    activation = rng.choice([*generators.ACTIVATIONS, *["identity"] * 4])
    rule = f"v1 :- {activation}({' + '.join([*terms, rng.choice(['0', '0', '0.75'])])})"
    text = generators.layered(rng, (1, 1, 2) if isinstance(kind, str) else kind, 1, (1,))
    text = re.sub("v1 :- .*", rule.replace("+ -", "- "), text)
    network = model(generators.in_format(text, rng, kind) if isinstance(kind, str) else text)
    firings, members = (
        Firings(network.numbers, 1),
        sorted(set(map(real, network.numbers.members()))),
    )
    result = Unrolling(firings, network, {0: 0}).value(1, 1)
    x, y = np.array([[float(each), float(firings.evaluate([each])[result])] for each in members]).T
    first, last = np.triu_indices(len(members))
    boxes = box_ends([{0: (each, each)} for each in members], 1, network.numbers)
    stack, inside = (
        Stack(firings),
        (first[:, None] <= np.arange(len(x))) & (np.arange(len(x)) <= last[:, None]),
    )
    slope = float(sum(network.nodes[1].neuron.weights))
    with on_doubles():
        found = Propagation(stack, np.stack([boxes[0][:, first], boxes[1][:, last]]), linear=True)
        for a, b in product((0, slope), (1, -1)) if result else ():
            upper = found.backward({0: np.full((1, 1, 1), -a * b), 1: np.full((1, 1, 1), b)}).upper
            assert not (inside & (b * (y - a * x) > upper)).any()
        low, high = found.ends[:, stack.place[result], :, None]
        assert (np.isnan(low) | ~inside | (low <= y) & (y <= high)).all()


def test_values_do_escape_bounds_that_forget_rounding(monkeypatch):
    rounded = Grid.rounded
    monkeypatch.setattr(Grid, "rounded", lambda *arguments: Range(rounded(*arguments).ends))
    rng = random.Random(0)
    assert any(escapes(rng, unrolled(rng, (3, 2, 2))) for _ in range(12))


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
    Unrolling(firings, network, {0: 0, 1: 1}).value(2, 1)
    ends = np.tile([[2.0**-60], [4097.0]], (2, 1, 1))
    assert Propagation(Stack(firings), ends, linear=False).ends[:, 2, 0].tolist() == [16785410] * 2
