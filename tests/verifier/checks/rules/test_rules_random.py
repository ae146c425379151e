"""Short formulas and simplified programs against brute force."""

import os
import random
from fractions import Fraction
from itertools import islice, product

import pytest

import generators
import verifier
from bnlogic.models import formula
from bnlogic.models.simulator import Run
from support import model
from verifier.checks.rules.phrasing import Phrasing
from verifier.checks.rules.programs import function_of
from verifier.checks.rules.shortest import Functions
from verifier.formats.arguments.conditions import read_condition

SEEDS = range(int(os.environ.get("PROPERTY_SEEDS", "4")))


def rule_of(text, count):
    names = "".join(f"x{at} :- x{at}\n" for at in range(count))
    return model(f"{names}y :- {text}\ny^0 = 0").rules[-1]


def shortest(rule, functions, may_name=False):
    function = function_of(rule, functions)
    gate = functions.shortest(function, function, may_name)
    parts, (found,) = Phrasing(
        functions.aig, [gate], len(functions.names) if may_name else None
    ).formulas()
    return parts, found


def value(parts, rule, bits):
    values = list(bits)
    for each in [*parts, rule]:
        values.append(formula.Branches(each).evaluate(values))
    return values[-1]


@pytest.mark.parametrize("may_name", [False, True])
def test_a_short_formula_is_the_same_function(may_name):
    rng, functions = random.Random(0), Functions(6, small=True)
    for _ in range(40):
        rule = rule_of(generators.formula(rng, [f"x{at}" for at in range(6)], 5), 6)
        parts, found = shortest(rule, functions, may_name)
        assert may_name or not parts
        for bits in product((0, 1), repeat=6):
            assert value(parts, found, bits) == value([], rule, bits)


def test_no_sum_of_three_products_comes_back_longer():
    rng, functions = random.Random(0), Functions(8, small=True)
    texts = ["x0 & !x1 | x1 & !x2 | x2 & !x0"]
    for _ in range(150):
        cubes = (rng.sample(range(rng.choice([4, 8])), rng.randint(2, 4)) for _ in range(3))
        texts.append(
            " | ".join(" & ".join(rng.choice(["x", "!x"]) + str(x) for x in cube) for cube in cubes)
        )
    for rule in (rule_of(text, 8) for text in texts):
        assert formula.size(shortest(rule, functions)[1]) <= formula.size(rule)


@pytest.mark.parametrize(
    "text", ["(x0 | x1) & (x2 | x3) | (x4 | x5) & (x6 | !x7)", "x0 & (x1 | x2 & (x3 | x4 & !x5))"]
)
def test_a_formula_that_has_each_atom_once_is_found_again(text):
    rule = rule_of(text, 8)
    assert shortest(rule, Functions(8, small=True)) == ([], rule)


def test_parity_is_short_because_its_parts_have_names():
    functions = Functions(16, small=True)
    parity = functions.manager.false
    for variable in functions.variables:
        parity = ~functions.manager.equivalence(parity, variable)
    parts, rules = Phrasing(
        functions.aig, [functions.shortest(parity, parity, True)], 16
    ).formulas()
    assert sum(map(formula.size, parts + rules)) <= 10 * 16
    assert [value(parts, rules[0], [1] * x + [0] * (16 - x)) for x in range(17)] == [
        x % 2 for x in range(17)
    ]


@pytest.mark.slow
def test_a_function_of_more_variables_than_python_has_stack():
    rule = rule_of(" & ".join(f"x{at}" for at in range(1100)), 1100)
    assert shortest(rule, Functions(1100))[1] == rule


def outputs(subject, inputs, shown=None):
    run = Run(subject, inputs)
    printed = islice(iter(run.next_output, None), 12)
    return [tuple(shown(run.state)) if shown else x.values for x in printed]


@pytest.mark.parametrize("seed", SEEDS)
def test_a_simplified_program_prints_the_same(seed, write, tmp_path):
    text = generators.program(random.Random(seed))
    result = verifier.simplify(write("a.bnl", text), tmp_path / "b.bnl")
    before, after = model(text), model((tmp_path / "b.bnl").read_text())
    assert result.size == after.size <= before.size == result.size_before
    assert (after.input_names, after.printed_names) == (before.input_names, before.printed_names)
    for bits in product((0, 1), repeat=len(before.inputs)):
        assert outputs(after, bits) == outputs(before, bits)


def classifier(rng, seed):
    """A network whose inputs all matter, in one of several systems and with some attention."""
    system = rng.choice(["float32", "float16", "4 2 2", "3 1 10"])
    sources = [f"x{at}" for at in range(5)]
    lines = [f"system {system}", *(f"{x} :- {x}" for x in sources)]
    last = ["identity", "identity", "heaviside", "sign"][seed % 4]
    for letter, width, activation in [
        ("h", 3, rng.choice(["relu", "sign", "tanh"])),
        ("y", 2, last),
    ]:
        names = [f"{letter}{at}" for at in range(width)]
        for name in names:
            weights = (
                rng.choice([rng.randint(-2, 2), round(rng.uniform(-2, 2), 2)]) for _ in sources
            )
            terms = " ".join(f"{w:+}*{x}" for w, x in zip(weights, sources, strict=True))
            lines += (
                f"{name} :- {activation}({terms} {rng.choice([-0.5, 0.25]):+})",
                f"{name}^0 = 1",
            )
        sources = names
    attention = rng.choice(["always", "rounds 2", "rounds 1, 2, 5", "every 2 from 1", "fixpoint"])
    return "\n".join([*lines, "print y0, y1", f"attention {attention}"])


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("sizes", [0, 99], ids=["by splitting", "by circuit"])
def test_a_network_and_its_rule_agree_on_every_input(seed, sizes, write, tmp_path, limit_effort):
    limit_effort({"rules.few_sizes": sizes})
    rng = random.Random(seed)
    network, low = model(text := classifier(rng, seed)), rng.choice([0, -1])
    claim = read_condition(
        "", "y0 > 0.3 | h1 < x2", network, {x: at for at, x in enumerate(network.names)}
    )
    options, shown = [
        ({"argmax": True}, lambda s: (s[-2] >= s[-1], s[-2] < s[-1])),
        ({"claim": "y0 > 0.3 | h1 < x2"}, lambda s: [claim.holds(s)]),
        *[({}, lambda s: (s[-2] == 1, s[-1] == 1))] * 2,
    ][seed % 4]
    result = verifier.simplify(
        write("a.nn", text), tmp_path / "b.bnl", bipolar=low == -1, **options
    )
    program, lasts = model((tmp_path / "b.bnl").read_text()), []
    assert (result.verdict, result.written) == ("proved", True)
    assert program.input_names == network.input_names
    for bits in product((0, 1), repeat=5):
        wanted = outputs(network, [x or low for x in bits], shown)
        assert outputs(program, bits) == wanted
        lasts.append(wanted[-1])
    assert list(result.shares.values()) == [Fraction(sum(x), 32) for x in zip(*lasts, strict=True)]


@pytest.mark.parametrize("seed", SEEDS[:4])
def test_a_recurrent_network_of_bits(seed, write, tmp_path):
    rng, names = random.Random(seed), ["a", "b", "c", "d"]
    activation, low = [("heaviside", 0), ("sign", -1)][seed % 2]
    rules = (" ".join(f"{rng.uniform(-1, 1):+.2f}*{x}" for x in names) for _ in names)
    text = "system 8 3 2\n" + "".join(
        f"{x} :- {activation}({y})\n" for x, y in zip(names, rules, strict=True)
    )
    text += "d^0 = 1\nprint a, b\nattention when c > 0.5 | a == d"
    assert verifier.simplify(write("a.nn", text), tmp_path / "b.bnl", bipolar=bool(low)).written
    network, program = model(text), model((tmp_path / "b.bnl").read_text())
    for bits in product((0, 1), repeat=3):
        wanted = outputs(network, [x or low for x in bits], lambda s: (s[0] == 1, s[1] == 1))
        assert outputs(program, bits) == wanted
