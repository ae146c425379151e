"""Programs of other designs: by algebra, over many rounds, and with a fault on one pair."""

import random
import re
from dataclasses import replace
from fractions import Fraction

import pytest

import multipliers as m
import verifier
from bnlogic.aig import words
from bnlogic.aig.aig import Aig
from bnlogic.numbers.forms import Form
from bnlogic.numbers.system import System
from bnlogic.reference.conversions import one_hot_form, raw_value
from bnlogic.reference.digits import flat
from bnlogic.reference.floats import FloatCircuits
from bnlogic.reference.products import factorings
from support import model, xor
from verifier.formats.models import model_text


def multiplier_text(shape, integer_product, *rules):
    """A program with a rule for each gate. `integer_product(aig, a, b, name)` may make leaves, and
    name them after predicates of the further rules.
    """
    aig, system = Aig(), System(*shape)
    floats, form, names = FloatCircuits(aig, system), Form(system), {}

    def named(name):
        names[(leaf := aig.leaf()) >> 1] = name
        return leaf

    def decoded(prefix):
        bits = [named(f"{prefix}_{at}") for at in range(form.width)]
        exact = raw_value(floats, form, bits)
        exponent = words.add(aig, exact.exponent, words.constant(exact.offset - 1, 16))
        return floats.from_bits(
            [*flat(exact.digits), *exponent[: floats.exponent_width], bits[1] ^ 1]
        )

    def spelled(literal):
        name = names.get(literal >> 1, f"g{literal >> 1}") if literal > 1 else "false"
        return "!" * (literal & 1) + name

    ((a, b, result),) = factorings(floats, decoded("a"), decoded("b"))
    lines = ["system {} {} {}".format(*shape), *(f"{x} :- {x}" for x in names.values())]
    outputs = one_hot_form(floats, floats.from_bits(result(integer_product(aig, a, b, named))))
    own = [
        f"{spelled(g)} :- {spelled(x)} & {spelled(y)}"
        for g, x, y in aig.gates(aig.cone(outputs + a + b))
    ]
    own += [f"z_{at} :- {spelled(x)}" for at, x in enumerate(outputs)]
    own += [rule.format(a=[*map(spelled, a)], b=[*map(spelled, b)]) for rule in rules]
    lines += own + [f"{(name := x.split()[0])}^0 = {int(name == 'go0')}" for x in own]
    printed = ", ".join(f"z_{at}" for at in range(form.width))
    return "\n".join([*lines, f"print {printed}", "attention fixpoint\n"])


def shift_and_add(p, steps):
    """A carry-save accumulator takes a bit of b in each round, and gives a bit of the product."""
    rules = ["go0 :- false", *(f"go{at + 1} :- go{at}" for at in range(2 * p + 2))]
    rules.append("bit :- " + " | ".join(f"go{at} & {{b[{at}]}}" for at in range(steps)))
    for at in range(p):
        x, y, z = f"(bit & {{a[{at}]}})", f"s{at + 1}" if at + 1 < p else "false", f"c{at}"
        rules += [f"s{at} :- {xor(f'({xor(x, y)})', z)}", f"c{at} :- {x} & {y} | {z} & ({x} | {y})"]
    rules += [f"p{at} :- go{at + 2} & s0 | !go{at + 2} & p{at}" for at in range(2 * p)]
    return multiplier_text((p, 2, 2), lambda *x: [x[-1](f"p{at}") for at in range(2 * p)], *rules)


@pytest.mark.slow
@pytest.mark.parametrize("shape", [(12, 2, 2), (4, 1, 4)])
def test_a_booth_multiplier_is_proved(shape, write):
    design = m.booth, m.wallace, m.kogge_stone
    text = multiplier_text(shape, lambda aig, a, b, _: m.multiply(aig, a, b, design))
    result = verifier.arith("mul", program=write("m.bnl", text), timeout=300)
    assert (result.verdict, result.method) == ("proved", "miter, with the product by algebra")


@pytest.mark.slow
@pytest.mark.parametrize(("steps", "verdict"), [(12, "proved"), (11, "refuted")])
def test_shift_and_add(steps, verdict, write):
    result = verifier.arith("mul", program=write("m.bnl", shift_and_add(12, steps)), timeout=300)
    assert result.verdict == verdict


@pytest.mark.parametrize(
    ("rule", "reason"),
    [("late :- !late & hit", "cycle"), ("late :- hit | late", None), ("late :- hit & go3", None)],
)
def test_a_run_that_never_comes_to_rest_on_one_pair_is_found(rule, reason, write, limit_effort):
    limit_effort({"arith.time_seconds": 0.01}, simulation=False)
    hit = "hit :- a_7 & a_9 & a_11 & b_7 & b_9 & !b_11 & a_1 & !b_1 & a_3 & b_3"
    text = shift_and_add(3, 3) + f"{hit}\n{rule}\nhit^0 = 0\nlate^0 = 0\n"
    result = verifier.arith("mul", program=write("m.bnl", text))
    assert (result.counterexample and result.counterexample.reason) == reason
    assert result.verdict == ("refuted" if reason else "proved")


@pytest.fixture(scope="module")
def built_in(tmp_path_factory):
    path = tmp_path_factory.mktemp("built") / "mul.bnl"
    verifier.arith("mul", system="14,3,2", emit=path, prove=False)
    return path.read_text()


@pytest.mark.slow
def test_a_flag_that_one_pair_sets_is_found_and_named(built_in, write):
    program, rng = model(built_in, ".bnl"), random.Random(3)
    pair = [Fraction(rng.randrange(1 << 13, 1 << 14), 1 << 14) for _ in "ab"]
    bits = [bit for x in pair for bit in program.input_form.encode(x)]
    needle = " & ".join(
        "!" * (not x) + name for name, x in zip(program.input_names, bits, strict=True)
    )
    digit = program.printed_names[-1]
    text = re.sub(rf"(?m)^{digit} :- (.*)", lambda x: f"{digit} :- {xor('flag', x[1])}", built_in)
    text += f"start :- false\nstart^0 = 1\nflag :- flag | start & {needle}\nflag^0 = 0\n"
    example = verifier.arith("mul", program=write("m.bnl", text), timeout=300).counterexample
    assert list(example.input.values()) == pair
    assert [cause.text.split()[0] for cause in example.causes] == ["flag", digit]
    assert text.splitlines()[example.causes[0].line - 1].startswith("flag :-")


def test_a_rule_that_is_often_wrong_is_named(built_in, write):
    program = model(built_in, ".bnl")
    at = next(x for x, name in enumerate(program.names) if name.startswith("mul1_column19_cell2_c"))
    rules = (*program.rules[:at], program.rules[at][:1], *program.rules[at + 1 :])
    result = verifier.arith(
        "mul", program=write("m.bnl", model_text(replace(program, rules=rules)))
    )
    assert program.names[at] in [cause.text.split()[0] for cause in result.counterexample.causes]
