"""The algebraic prover, the search for the integer product, and the facts about products."""

import random
from collections import Counter
from itertools import product

import pytest

import multipliers as m
from bnlogic.aig import words
from bnlogic.aig.aig import TRUE, Aig
from bnlogic.reference.products import size_facts, trailing_zero_facts
from verifier.checks.arithmetic.integer_product import integer_products, product_identity
from verifier.engines.solvers.algebra.cells import CutFunction
from verifier.engines.solvers.algebra.polynomial import of_literal, of_table, times, weighted_sum
from verifier.engines.solvers.combinational import simulate
from verifier.engines.solvers.lanes import simulated
from verifier.engines.solvers.sweeping import SweptGraph

EVERY_PART = [
    (m.plain, m.array, m.carry_skip),
    (m.plain, m.wallace, m.kogge_stone),
    (m.plain, m.compressors, m.sklansky),
    (m.booth, m.wallace, m.carry_select),
    (m.booth8, m.rippling, m.ripple),
]


@pytest.mark.slow
@pytest.mark.parametrize("design", EVERY_PART, ids=m.name_of)
def test_every_mutant_has_its_error_as_the_remainder(design):
    widths = (2, 4) if m.compressors in design else (3, 3 if m.plain in design else 2)
    verdicts = Counter(m.algebra_on_mutants(design, *widths))
    assert verdicts[False] > 50
    assert verdicts[True] > 0
    assert not verdicts[None]


def wide(design, width):
    aig = Aig()
    a, b = aig.leaves(width), aig.leaves(width)
    return aig, a, b, m.multiply(aig, a, b, design)


@pytest.mark.parametrize("design", EVERY_PART, ids=m.name_of)
def test_the_product_is_found_in_bare_gates(design):
    aig, a, b, bits = wide(design, 6 if m.booth8 in design else 10)
    assert next(integer_products(aig, bits, a, b)).is_proved


def test_the_steps_alone_repeat_the_proof_in_whole_numbers():
    aig, a, b, bits = wide((m.booth, m.compressors, m.kogge_stone), 5)
    found = next(integer_products(aig, bits, a, b))
    terms, flipped = product_identity(a, b, found.columns), set()

    def substituted(terms, variable, value):
        having = {x - {variable}: c for x, c in terms.items() if variable in x}
        rest = {x: c for x, c in terms.items() if variable not in x and c % (1 << len(bits))}
        return weighted_sum([(1, rest), (1, times(having, value))])

    for step in found.rewriting.steps:
        if not isinstance(step, CutFunction):
            terms = substituted(terms, step, of_literal(2 * step + 1))
            flipped ^= {step}
            continue
        patterns, lanes = m.all_inputs(step.cut)
        cone = aig.cone([2 * step.gate], done=step.cut)
        assert simulated(aig, cone, patterns, (1 << lanes) - 1)[step.gate] == step.table
        value = of_table(~step.table if step.gate in flipped else step.table, step.cut)
        for variable in flipped.intersection(step.cut):
            value = substituted(value, variable, of_literal(2 * variable + 1))
        terms = substituted(terms, step.gate, value)
    assert not any(coefficient % (1 << len(bits)) for coefficient in terms.values())


def test_a_fault_that_simulation_misses_is_in_the_remainder(limit_effort):
    limit_effort(simulation=False)
    aig, a, b, bits = wide((m.plain, m.array, m.ripple), 8)
    bits[3] = aig.xor(bits[3], aig.all([*a[:5], a[5] ^ 1, *a[6:], b[0] ^ 1, *b[1:]]))
    wrong = [each for each in integer_products(aig, bits, a, b) if not each.is_proved]
    assert (0b11011111, 0b11111110) in wrong[0].wrong_factors()


@pytest.mark.parametrize("facts", [size_facts, trailing_zero_facts])
@pytest.mark.parametrize("width", [1, 2, 5])
def test_the_facts_hold_of_every_product_and_not_of_every_word(facts, width):
    aig = Aig()
    a, b = aig.leaves(width), aig.leaves(width)
    (patterns, lanes), bits = m.all_inputs(a + b), words.multiply(aig, a, b)
    literals = [facts(aig, a, b, word) for word in (bits, [bits[-1], *bits[:-1]])]
    right, shifted = simulate(aig, literals, patterns, lanes)
    assert right == (1 << lanes) - 1 != shifted


def test_sweeping_within_a_care_set_and_by_cases_agrees_with_enumeration():
    rng, verdicts = random.Random(0), set()
    for _, lanes in product(range(100), (1, 16)):
        aig = Aig()
        literals = (leaves := aig.leaves(6)).copy()
        for _ in range(40):
            literals.append(rng.choice([aig.and_, aig.or_, aig.xor])(*rng.sample(literals, 2)))
        care, goal = (
            aig.all(x ^ rng.getrandbits(1) for x in rng.sample(literals, 2)) for _ in "cg"
        )
        graph = SweptGraph(aig, {x: rng.getrandbits(lanes) for x in leaves}, care=care)
        witness, both = graph.find(goal, cases=rng.sample(literals, 2)), aig.and_(care, goal)
        verdicts.add(witness is None)
        if witness is None:
            assert simulate(aig, [both], *m.all_inputs(leaves)) == [0]
        else:
            assert simulate(aig, [both], {x: int(x in witness) for x in leaves}, 1) == [TRUE]
    assert verdicts == {True, False}
