"""Enumeration on NumPy, against a plain loop."""

import random
from itertools import product

import numpy as np

from bnlogic.aig.aig import Aig, Circuit
from verifier.engines.solvers import exhaustive


def random_graph(rng, count, gates):
    aig = Aig()
    literals = aig.leaves(count)
    for _ in range(gates):
        a, b = (rng.choice(literals) ^ rng.randint(0, 1) for _ in range(2))
        literals.append(rng.choice([aig.and_, aig.and_, aig.xor])(a, b))
    return aig, literals


def test_an_output_has_a_hit_exactly_if_some_rows_make_it_true():
    for seed in range(40):
        rng = random.Random(seed)
        widths = [rng.randint(1, 4) for _ in range(rng.randint(0, 3))]
        rows = [rng.choices(list(product((0, 1), repeat=x)), k=rng.randint(1, 9)) for x in widths]
        aig, literals = random_graph(rng, sum(widths), 30 * bool(widths))
        outputs = [0, 1, *(x ^ rng.randint(0, 1) for x in literals)]
        circuit = Circuit(aig, literals[: sum(widths)], outputs)
        cases = [[bit for row in each for bit in row] for each in product(*rows)]
        hits = dict(exhaustive.first_hits(circuit, [np.array(x, np.uint8) for x in rows]))
        assert set(hits) == {at for x in cases for at, y in enumerate(circuit.evaluate(x)) if y}
        assert all(bits in cases and circuit.evaluate(bits)[at] for at, bits in hits.items())


def test_one_input_in_millions_is_met():
    rng, aig = random.Random(0), Aig()
    leaves = aig.leaves(22)
    needles = [[0] * 22, [1] * 22, *([rng.randint(0, 1) for _ in leaves] for _ in range(20))]
    outputs = [aig.all(x ^ bit ^ 1 for x, bit in zip(leaves, y, strict=True)) for y in needles]
    hits = exhaustive.first_hits(Circuit(aig, leaves, outputs), [exhaustive.BOTH_BITS] * 22)
    assert dict(hits) == dict(enumerate(needles))


def test_gates_are_merged_exactly_if_they_are_equal():
    for seed in range(40):
        rng = random.Random(seed)
        aig, literals = random_graph(rng, 5, 60)
        leaves, root = literals[:5], aig.any(aig.and_(x, aig.leaf()) for x in literals)
        below = [0, *(2 * x for x in aig.cone([root]) if {*aig.leaves_below([2 * x])} <= {*leaves})]
        columns = [sum((row >> at & 1) << row for row in range(32)) for at in range(5)]
        both = [x ^ flip for x in below for flip in (0, 1)]
        table = dict(
            zip(both, Circuit(aig, leaves, both).evaluate(columns, 2**32 - 1), strict=True)
        )
        first = {table[x]: x for x in reversed(both)}
        expected = {x >> 1: first[table[x]] for x in below if first[table[x]] != x}
        top = {x & ~1 for x in literals}
        patterns = {leaf: rng.getrandbits(2) for leaf in leaves}
        found = exhaustive.equal_gates(aig, root, patterns, 3).items()
        assert {x for x in expected.items() if 2 * x[0] in top} <= found <= expected.items()
