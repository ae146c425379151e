"""IEEE formats: the model against NumPy, ml_dtypes and MPFR, and the circuits against the model."""

import random
from collections import Counter
from fractions import Fraction
from itertools import product

import gmpy2
import ml_dtypes
import numpy as np
import pytest

import brute_force
import generators
import verifier
from bnlogic.aig.aig import Aig, Circuit
from bnlogic.lowering.inputs import words_of
from bnlogic.models.attention import RELATIONS
from bnlogic.models.conditions import bounded, compared
from bnlogic.models.neuron import Arithmetic, NumberEvaluator
from bnlogic.numbers.ieee import (
    FORMATS,
    INFINITY,
    MINUS_INFINITY,
    NAN,
    IeeeSystem,
    covering,
    of_double,
)
from bnlogic.numbers.rounding import Rounding, converted
from bnlogic.numbers.system import System
from bnlogic.reference.comparisons import Symbolic, lower_condition
from bnlogic.reference.values import ValueCircuits, circuits_of
from support import SPECS, cli, cli_json, model
from verifier.engines.solvers.simulation import lanes_of

TYPES = {
    "float64": np.float64,
    "float32": np.float32,
    "float16": np.float16,
    "bfloat16": ml_dtypes.bfloat16,
}
TINY = IeeeSystem("float6", 3, 3)
SMALL = [TINY, IeeeSystem("wide", 2, 4), IeeeSystem("fine", 4, 2), System(2, 1, 2), System(2, 2, 2)]


def values_of(system):
    return [*system.members(), *[INFINITY, MINUS_INFINITY, NAN] * isinstance(system, IeeeSystem)]


def random_rows(system, count, seed):
    """Triples, with subnormals, overflows, cancellation and ties among them."""
    rng, plain = random.Random(seed), circuits_of(Aig(), system)
    fraction, top = 1 << system.p - 1, 2 * system.bias + 1

    def value(near):
        exponent = rng.choice(
            [0, 1, top - 1, top, rng.randint(0, top), *[near + rng.randint(-2, 2)] * 5]
        )
        digits = rng.choice([0, fraction - 1, rng.randrange(fraction), rng.randrange(fraction)])
        digits -= digits % (1 << rng.choice([0, rng.randrange(system.p)]))
        code = (
            rng.getrandbits(1) << system.exponent_width | exponent % (top + 1)
        ) * fraction + digits
        return plain.value(plain.from_bits([code >> at & 1 for at in range(plain.width)]))

    nears = [system.bias, system.bias, system.bias // 2, system.bias - system.p]
    return [[value(rng.choice(nears)) for _ in range(3)] for _ in range(count)]


@pytest.mark.slow
@pytest.mark.parametrize("name", TYPES)
def test_sums_and_products_are_numpys(name):
    numbers, rows = (
        NumberEvaluator(Arithmetic(FORMATS[name])),
        random_rows(FORMATS[name], 4000, name),
    )
    a, b, _ = np.array([list(map(float, row)) for row in rows]).astype(TYPES[name]).T
    with np.errstate(all="ignore"):
        for ours, theirs in ((numbers.add, a + b), (numbers.multiply, a * b)):
            assert [ours(x, y) for x, y, _ in rows] == [of_double(float(x)) for x in theirs]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["float16", "bfloat16"])
def test_rounding_float32_is_numpys(name):
    values = [
        x
        for row in random_rows(FORMATS["float32"], 3000, name)
        for x in row
        if x in FORMATS["float32"]
    ]
    with np.errstate(all="ignore"):
        theirs = np.array(list(map(float, values)), np.float32).astype(TYPES[name])
    assert [converted(FORMATS[name], x) for x in values] == [of_double(float(x)) for x in theirs]


@pytest.mark.slow
@pytest.mark.parametrize("rounding", Rounding)
@pytest.mark.parametrize("system", [*FORMATS.values(), TINY], ids=str)
def test_fused_sums_are_mpfrs(system, rounding):
    numbers = NumberEvaluator(Arithmetic(system, rounding))
    context = gmpy2.context(
        precision=system.p,
        emin=3 - system.bias - system.p,
        emax=system.bias + 1,
        subnormalize=True,
        round=gmpy2.RoundToNearest if rounding is Rounding.NEAREST else gmpy2.RoundToZero,
    )
    for row in random_rows(system, 3000, 0):
        theirs = context.fma(*(gmpy2.mpfr(float(x)) for x in row))
        assert numbers.fused(*row) == of_double(float(theirs)), row


def simulated(build, systems, rows):
    """The bits that `build` gives for each row of values, one of each system."""
    aig = Aig()
    circuits = [circuits_of(aig, system) for system in systems]
    floats = [each.from_bits(aig.leaves(each.width)) for each in circuits]
    circuit = Circuit(aig, [bit for x in floats for bit in x.bits], build(aig, *floats))
    lanes = [
        [bit for each, x in zip(circuits, row, strict=True) for bit in each.constant(x).bits]
        for row in rows
    ]
    words = circuit.evaluate(words_of(lanes), (1 << len(rows)) - 1)
    return [list(map(int, bits)) for bits in lanes_of(words, len(rows))]


@pytest.mark.slow
@pytest.mark.parametrize("rounding", Rounding)
@pytest.mark.parametrize("operation", ["add", "multiply", "fused"])
@pytest.mark.parametrize("system", [*FORMATS.values(), *SMALL[:3]], ids=str)
def test_the_circuits_are_the_model(system, operation, rounding):
    arity = 3 if operation == "fused" else 2
    rows = [row[:arity] for row in random_rows(system, 3000, operation)]
    if arity == 2 and system in SMALL:
        rows = list(product(values_of(system), repeat=2))

    def build(aig, *operands):
        return getattr(circuits_of(aig, system, rounding), operation)(*operands).bits

    reference = getattr(NumberEvaluator(Arithmetic(system, rounding)), operation)
    plain = circuits_of(Aig(), system)
    assert simulated(build, [system] * arity, rows) == [
        plain.constant(reference(*x)).bits for x in rows
    ]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("source", "target"),
    [*product(SMALL, SMALL), *product(FORMATS.values(), [*FORMATS.values(), System(8, 3, 2)])],
    ids=str,
)
def test_rounding_into_another_system(source, target):
    members = (
        source.members()
        if source in SMALL
        else (x for row in random_rows(source, 300, 0) for x in row)
    )
    rows, plain = [[x] for x in members if x in source], circuits_of(Aig(), target)

    def build(aig, x):
        return circuits_of(aig, target).round_from(circuits_of(aig, source).unpacked(x)).bits

    assert simulated(build, [source], rows) == [
        plain.constant(converted(target, x)).bits for (x,) in rows
    ]
    assert all(
        converted(covering(source, target), x) <= x <= converted(covering(target, source), x)
        for (x,) in rows
    )


@pytest.mark.slow
@pytest.mark.parametrize("offset", [0, Fraction(1, 4), Fraction(-1, 3)])
@pytest.mark.parametrize(
    ("left", "right"),
    [(TINY, TINY), (TINY, SMALL[1]), (System(2, 1, 3), TINY), (SMALL[3], System(1, 1, 3))],
    ids=str,
)
def test_comparisons(left, right, offset):
    rows = list(product(values_of(left), values_of(right)))
    conditions = [compared(0, x, 1, offset) for x in RELATIONS]
    conditions += [bounded(at, x, 99 * offset) for x in RELATIONS for at in (0, 1)]

    def build(aig, *floats):
        pairs = zip(floats, (left, right), strict=True)
        operands = [Symbolic(x, ValueCircuits(aig, Arithmetic(system))) for x, system in pairs]
        return [lower_condition(aig, each, operands.__getitem__) for each in conditions]

    assert simulated(build, [left, right], rows) == [
        [x.holds(row) for x in conditions] for row in rows
    ]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rule", "given", "printed"),
    [
        ("relu(2*a - 2*b)", "60000,60000", "nan"),
        ("relu(a + b)", "60000,60000", "inf"),
        ("a", "-0,0", "-0"),
        ("0.25*a", "-6e-8,0", "-0"),
        ("a - b", "1,1", "0"),
        ("0*a", "inf,0", "nan"),
        ("sign(a)", "nan,0", "-1"),
    ],
)
def test_special_values_in_a_run(rule, given, printed, write):
    path = write(
        "n.nn", f"system Float16\na :- a\nb :- b\ny :- {rule}\ny^0 = 0\nprint y\nattention rounds 2"
    )
    _, report = cli_json("run", path, f"--input={given}", "--trace")
    assert report["outputs"] == [{"round": 2, "value": [printed]}]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("system 8 3 2\nsum fused\na :- a", "2:5: `fused` exists only in"),
        ("system float80\na :- a", "1:8: expected P Q BASE, or one of float32"),
        ("system float16\na :- 70000*a", "2:1: 70000 is past the greatest number in float16"),
    ],
)
def test_bad_files(text, message):
    with pytest.raises(verifier.InputError, match=message):
        model(text)


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["auto", "sat", "bdd"])
@pytest.mark.parametrize("seed", range(6))
def test_the_long_run_against_brute_force(seed, engine, write, tiny_formats):
    rng = random.Random(f"ieee {seed}")
    text = generators.in_format(generators.network(rng, inputs=1), rng, "float5")
    path, lengths, times = write("n.nn", text), {}, []
    for given in brute_force.start_inputs(network := model(text)):
        state, seen = tuple(network.start_state(given)), {}
        while state not in seen:
            seen[state] = len(seen)
            state = tuple(network.fire(node, state) for node in range(len(state)))
        lengths[frozenset(list(seen)[seen[state] :])] = len(seen) - seen[state]
        times.append(seen[state])
    assert verifier.attractors(path, engine=engine).by_period == Counter(lengths.values())
    assert verifier.transient(path, engine=engine).time == max(times)


def test_a_fixed_point_that_is_no_input(write, tiny_formats, tmp_path):
    path = write("n.nn", "system float5\na :- 2*a")
    result = verifier.fixed_points(path, report=tmp_path / "r.html", csv=tmp_path / "s.csv")
    assert sorted(str(state["a"]) for state in result.states) == ["-0", "-inf", "0", "inf"]


@pytest.mark.slow
def test_translations(tmp_path):
    network, program = tmp_path / "and.nn", tmp_path / "and.bnl"
    result = verifier.translate(SPECS / "three_rules.bnl", network, system="bfloat16")
    assert (result.verdict, result.arithmetic) == ("proved", "bfloat16, sum pairwise")
    network.write_text("system float32\nsum fused\na :- a\ny :- relu(0.7*a + y)\ny^0 = 0\nprint y")
    assert "needs --system P,Q,B" in cli("translate", network, "-o", program).stderr
    certificate = tmp_path / "proof.cert"
    result = verifier.translate(network, program, system="3,2,2", certificate=certificate)
    assert (result.verdict, result.arithmetic) == ("proved", "(3,2,2), sum sequential")
    assert verifier.recheck(certificate).verdict == "proved"
    assert verifier.equiv(program, network, system="3,2,2").verdict == "proved"
    with pytest.raises(verifier.InputError, match="no one-hot form"):
        verifier.equiv(program, network)
    result = verifier.equiv(network, network, certificate=tmp_path / "none.cert")
    assert (result.verdict, result.certificate) == ("proved", None)
