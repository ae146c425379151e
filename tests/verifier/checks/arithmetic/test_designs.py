"""Programs of other designs: by algebra, over many rounds, and with a fault on one pair."""

import random
import re
from dataclasses import replace
from fractions import Fraction

import pytest

import multipliers as m
import verifier
from multipliers import multiplier_text, shift_and_add
from support import model, xor
from verifier.formats.models import model_text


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
