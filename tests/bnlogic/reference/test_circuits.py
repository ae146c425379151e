import operator
import random
from fractions import Fraction
from itertools import product

import pytest

import generators
from bnlogic.aig.aig import Aig, Circuit
from bnlogic.lowering.inputs import Parameters
from bnlogic.lowering.network import NetworkCircuit
from bnlogic.lowering.pair import lower_pair
from bnlogic.lowering.value_sets import exact_sets
from bnlogic.models.domains import Forms, Members
from bnlogic.models.pairing import pair
from bnlogic.models.simulator import Run
from bnlogic.numbers.forms import Form
from bnlogic.numbers.rounding import Rounding, neighbours, round_into
from bnlogic.numbers.system import System
from bnlogic.reference import conversions
from bnlogic.reference.floats import FloatCircuits
from support import model

SMALL = [*generators.SMALL_SYSTEMS, (1, 2, 2), (4, 2, 2), (3, 1, 3), (1, 1, 5), (1, 1, 6)]
WIDE = [
    (11, 4, 2),
    (24, 7, 2),
    (53, 10, 2),
    (2, 1, 10),
    (7, 2, 10),
    (4, 3, 3),
    (3, 1, 16),
    (3, 1, 7),
]


def on_rows(aig, inputs, outputs, rows):
    """The outputs' bits for each row of input bits, all simulated at once."""
    words = [int("".join(map(str, reversed(column))), 2) for column in zip(*rows, strict=True)]
    results = Circuit(aig, inputs, outputs).evaluate(words, (1 << len(rows)) - 1)
    columns = [map(int, reversed(f"{word:0{len(rows)}b}")) for word in results]
    return [list(row) for row in zip(*columns, strict=True)]


def check_arithmetic(system, rounding, pairs):
    aig = Aig()
    floats = FloatCircuits(aig, system, rounding)
    a, b = (floats.from_bits(aig.leaves(floats.width)) for _ in range(2))
    rows = [floats.constant(x).bits + floats.constant(y).bits for x, y in pairs]
    for circuit, exact in ((floats.add, operator.add), (floats.multiply, operator.mul)):
        results = on_rows(aig, a.bits + b.bits, circuit(a, b).bits, rows)
        for (x, y), bits in zip(pairs, results, strict=True):
            assert bits == floats.constant(round_into(system, exact(x, y), rounding)).bits, (x, y)
    assert on_rows(aig, a.bits + b.bits, [floats.less(a, b)], rows) == [[x < y] for x, y in pairs]


@pytest.mark.slow
@pytest.mark.parametrize("rounding", Rounding)
@pytest.mark.parametrize("shape", SMALL)
def test_arithmetic_on_every_pair(shape, rounding):
    system = System(*shape)
    check_arithmetic(system, rounding, list(product(system.members(), repeat=2)))


@pytest.mark.slow
@pytest.mark.parametrize("rounding", Rounding)
@pytest.mark.parametrize("shape", WIDE)
def test_arithmetic_on_random_and_corner_pairs(shape, rounding):
    system, rng = System(*shape), random.Random(1)
    pairs = []
    for _ in range(500):
        (x,), (y,) = (Members((system,)).sample(rng) for _ in range(2))
        gap = Fraction(system.base) ** -rng.randint(0, system.p + 3)
        near = neighbours(system, x + system.least / 2)[1] or x
        partners = [y, -near, x * gap, -x * gap / 2, y * gap]
        partners += [system.least / (2 * x), Fraction(system.greatest) / x] if x else []
        pairs += [(x, round_into(system, partner)) for partner in partners]
    check_arithmetic(system, rounding, pairs)


@pytest.mark.parametrize("shape", [*SMALL, (1, 2, 3), (1, 1, 10)])
def test_one_hot_forms_and_bounds(shape):
    aig, system = Aig(), System(*shape)
    floats, members = FloatCircuits(aig, system), list(system.members())
    x = floats.from_bits(aig.leaves(floats.width))
    rows = [floats.constant(member).bits for member in members]
    forms = on_rows(aig, x.bits, conversions.one_hot_form(floats, x), rows)
    assert forms == [Form(system).encode(member) for member in members]
    for bound in (0, 1, Fraction(-3, 7), Fraction(1, 10**40), 10**40, -(10**40)):
        sides = on_rows(aig, x.bits, floats.against(x, bound), rows)
        assert sides == [[member < bound, member > bound] for member in members]


MIXED = [
    ((3, 1, 2), (2, 2, 2)),
    ((2, 2, 2), (3, 1, 2)),
    ((3, 2, 2), (1, 1, 10)),
    ((2, 1, 4), (3, 2, 2)),
    ((2, 1, 3), (1, 1, 6)),
    ((1, 1, 2), (2, 1, 3)),
]


@pytest.mark.slow
@pytest.mark.parametrize("shapes", MIXED)
def test_equality_across_systems(shapes):
    aig = Aig()
    left, right = (FloatCircuits(aig, System(*shape)) for shape in shapes)
    a, b = left.from_bits(aig.leaves(left.width)), right.from_bits(aig.leaves(right.width))
    pairs = list(product(left.system.members(), right.system.members()))
    rows = [left.constant(x).bits + right.constant(y).bits for x, y in pairs]
    same = conversions.same_value(left, a, right, b)
    assert on_rows(aig, a.bits + b.bits, [same], rows) == [[x == y] for x, y in pairs]


@pytest.mark.slow
@pytest.mark.parametrize("shapes", [*MIXED, *((shape,) for shape in generators.SMALL_SYSTEMS)])
def test_parameters_give_every_shared_member_and_nothing_else(shapes):
    systems, aig = tuple(System(*shape) for shape in shapes), Aig()
    parameters = Parameters(aig, Members(systems), 1)
    rows = list(product((0, 1), repeat=len(parameters.leaves)))
    seen = []
    for system in systems:
        circuit = NetworkCircuit(
            aig, model(f"system {system.p} {system.q} {system.base}\na :- 0\na^0 = 0"), [None], {}
        )
        number = circuit.values.as_float(parameters.coding.number(aig, parameters.leaves, system))
        floats, patterns = circuit.values.floats, on_rows(aig, parameters.leaves, number.bits, rows)
        value = {bits: floats.value(floats.from_bits(bits)) for bits in set(map(tuple, patterns))}
        assert all(floats.constant(x).bits == list(bits) for bits, x in value.items())
        seen.append([value[tuple(bits)] for bits in patterns])
    assert seen[0] == seen[-1]
    assert set(seen[0]) == set(systems[0].members()) & set(systems[-1].members())
    for value in set(seen[0]):
        assert parameters.decode(parameters.encode(((value,),))) == ((value,),)


@pytest.mark.parametrize(
    "form", [Form(System(2, 2, 2)), Form(System(2, 1, 3)), Form(System(1, 1, 3), (1, 1))]
)
def test_parameters_give_every_form_and_nothing_else(form):
    parameters = Parameters(Aig(), Forms(form), 1)
    given = {parameters.decode(bits)[0] for bits in product((0, 1), repeat=len(parameters.leaves))}
    assert given == {x for x in product((0, 1), repeat=form.width) if form.decode(x) is not None}


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(30))
def test_a_lowered_network_runs_as_the_simulator_does(seed):
    rng = random.Random(seed)
    network = model(generators.network(rng, rng.choice([*SMALL, (2, 1, 10), (8, 3, 2)])))
    members = [Members((network.system,)).sample(rng)[0] for _ in range(rng.choice([1, 3, 30]))]
    sets = exact_sets(network, frozenset(members) if len(members) < 10 else None)
    aig, inputs = Aig(), [rng.choice(members) for _ in network.inputs]
    given = {node: {value: 1} for node, value in zip(network.inputs, inputs, strict=True)}
    circuit = NetworkCircuit(aig, network, sets, given)
    latches, floats = circuit.machine.latches, circuit.values.floats
    step = Circuit(aig, latches.current, [*latches.next, circuit.machine.condition])
    readers = [
        Circuit(aig, latches.current, circuit.values.as_float(circuit.value(node)).bits)
        for node in range(len(sets))
    ]
    run, state = Run(network, inputs), latches.initial
    for _ in range(12):
        assert [floats.value(floats.from_bits(x.evaluate(state))) for x in readers] == run.state
        *state, attentive = step.evaluate(state)
        fixpoint = network.attention.fixpoint
        assert attentive == (not run.changes() if fixpoint else network.meets_condition(run.state))
        run.step()


def test_a_node_that_is_only_ever_a_bit_costs_one_latch_and_one_gate():
    program = model("a :- !a & !b\nb :- a & !b")
    network = model("system 24 7 2\na :- relu(1 - a - b)\nb :- relu(a - b)")
    lowered = lower_pair(pair(program, network))
    latches = lowered.right.latches
    assert (
        len(latches.current) == len(Circuit(lowered.aig, latches.current, latches.next).gates) == 2
    )
