"""Programs of another design: their timing, their codes, their mutants, and what is blamed."""

import os
import random
import re
from dataclasses import replace
from fractions import Fraction

import pytest

import brute_force
import foreign
import generators
import verifier
from bnlogic.models.pairing import pair
from bnlogic.numbers.forms import Form
from support import cli, cli_json, model
from verifier.checks.equivalence.outcomes import Proof, Refutation, Settings
from verifier.checks.equivalence.translation.route import CUT_POINTS, match
from verifier.checks.equivalence.translation.self_timed import retimed
from verifier.engines.solvers.choice import EngineChoice

SEEDS = range(int(os.environ.get("PROPERTY_SEEDS", "13")))

SMALL = """system 2 1 2
a :- a
h :- relu(0.75*a - 0.5*h + 0.25)
y :- 0.75*h - 0.5
h^0 = 0.5
y^0 = 0
print y
"""
TWO_INPUTS = """system 3 1 2
a :- a
b :- b
y :- 0.75*a - 0.625*b + 0.25
y^0 = 0
print y
"""


@pytest.fixture(autouse=True)
def cut_points_must_decide(limit_effort):
    limit_effort(simulation=False)


def matched(program, network, choice=EngineChoice.AUTO, first=None):
    return match(pair(model(program, ".bnl"), model(network)), Settings(first, choice))


def translated(network, code="biased", timing="counter"):
    return foreign.translate(model(network), code, timing)


def edited(text, name, change):
    result, count = re.subn(rf"(?m)^{name} :- (.*)", lambda x: f"{name} :- {change(x[1])}", text)
    assert count == 1
    return result


@pytest.mark.slow
@pytest.mark.parametrize(
    ("timing", "code"), list(zip(foreign.TIMINGS, foreign.CODES * 2, strict=False))
)
def test_any_timing_and_any_code_is_proved_by_cut_points(timing, code):
    program = generators.scrambled(translated(SMALL, code, timing), random.Random(0))
    proof = matched(program, SMALL)
    assert (type(proof), proof.method) == (Proof, CUT_POINTS)
    form = Form(model(SMALL).system)
    for given in (1, -1):
        outputs = brute_force.quick_outputs(model(program, ".bnl"), form.encode(given), 4)
        assert all(n <= x.round <= proof.delay.value * n for n, x in enumerate(outputs) if n)


@pytest.mark.slow
@pytest.mark.parametrize("choice", [EngineChoice.SAT, EngineChoice.BDD])
def test_each_engine_alone_proves_the_windows(choice):
    assert matched(translated(SMALL), SMALL, choice).method == CUT_POINTS


@pytest.mark.parametrize("attention", ["every 2 from 1", "rounds 1, 3", "when y > 0", "fixpoint"])
def test_any_attention(attention):
    network = f"{SMALL}attention {attention}\n"
    assert matched(translated(network, "gray", "johnson"), network).method == CUT_POINTS


def test_two_sides_that_print_only_at_rest():
    network = "system 2 1 2\na :- a\ny :- 0.75*a + 0.25\ny^0 = 0\nprint y\nattention fixpoint\n"
    program = re.sub("attention .*", "attention fixpoint", translated(network, "gray", "pipeline"))
    assert matched(program, network).method == CUT_POINTS
    assert isinstance(matched(program, network.replace("0.25", "0.5")), Refutation)


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
def test_mutants_get_the_verdict_of_brute_force(seed, limit_effort):
    rng = random.Random(f"foreign mutant {seed}")
    if seed % 6 == 5:
        limit_effort({"translation.window_lanes": 16, "translation.run_lanes": 8})
    network = foreign.small_network(rng, [("2 1 2", 1)])
    program = foreign.mutant(foreign.random_translation(model(network), rng), rng)
    wrong = foreign.differs(model(program, ".bnl"), model(network))
    assert type(matched(program, network)) in (Refutation if wrong else Proof, type(None))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("timing", "old", "new"),
    [
        ("counter", r"h_1\^0 = (.)", lambda x: f"h_1^0 = {1 - int(x[1])}"),
        ("counter", r"n3\^0 = 0", "n3^0 = 1"),
        ("johnson", r"j1 :- j0", "j1 :- !j0"),
        ("two-phase", r"(?m)^(m_y_1 :- )r\d+(.*!)r\d+", r"\1r3\2r3"),
        ("self-timed", r"tick :- !tick & .*", "tick :- !tick"),
        ("dawdling", r"tick :- a_1 & ", "tick :- y_0 & a_1 & "),
    ],
)
def test_a_fault_in_the_timing_is_not_proved(timing, old, new):
    program = re.sub(old, new, right := translated(SMALL, "biased", timing))
    assert program != right
    assert foreign.differs(model(program, ".bnl"), model(SMALL))
    assert not isinstance(matched(program, SMALL), Proof)


def test_a_clock_that_is_one_round_short_is_not_proved():
    chain = "".join(f"w{at} :- w{at - 1}\nw{at}^0 = 0\n" for at in range(1, 6))
    network = "system 1 1 2\na :- a\ny :- a\ny^0 = 0\nprint y"

    def program(period):
        lines = [f"a{at} :- a{at}" for at in range(6)] + ["w0 :- a1", "w0^0 = 0", chain]
        for at, bit in enumerate(Form(model(network).system).encode(0)):
            value = "w5" if at == 1 else f"a{at}"
            lines += [f"y{at} :- c0 & {value} | !c0 & y{at}", f"y{at}^0 = {bit}"]
        for at in range(period):
            lines += [f"c{at} :- c{(at + 1) % period}", f"c{at}^0 = {int(at == period - 1)}"]
        return "\n".join([*lines, "print y0, y1, y2, y3, y4, y5", f"attention every {period}"])

    assert isinstance(matched(program(7), network), Proof)
    assert isinstance(matched(program(6), network), Refutation)


@pytest.mark.slow
def test_a_controller_must_load_at_rest_print_once_and_never_stall():
    right = translated(SMALL, "biased", "self-timed")
    assert retimed(model(right, ".bnl")) is not None
    wire = re.search(r"\((g\d+) & !\(([^)]*)\) \| !\1 & \(\2\) \| ", right)
    faults = [
        right.replace(wire[0], "("),
        right.replace("tick :- !tick & ", "tick :- !tick & a_1 & "),
        right.replace("when tick", "when !tick"),
        right.replace("tick :- !tick & ", "tick :- "),
        right.replace("tick^0 = 0", "tick^0 = 1"),
    ]
    assert [retimed(model(x, ".bnl")) for x in faults] == [None] * len(faults)


def test_a_gate_that_only_a_non_member_reaches_does_no_harm():
    program = translated(SMALL, "unary")
    # In a unary exponent, a higher bit is never set without the lower one.
    changed = edited(program, "y_0", lambda x: x.replace("tick & ", "tick & !(h_2 & !h_1) & ", 1))
    assert matched(changed, SMALL).method == CUT_POINTS


def needle(program, a, b):
    """On one pair of inputs the lowest digit of y is wrong. Also gives the line of that test."""
    form = Form(model(TWO_INPUTS).system)
    bits = [
        (f"{x}_{at}", bit) for x, y in (("a", a), ("b", b)) for at, bit in enumerate(form.encode(y))
    ]
    test = " & ".join("!" * (1 - bit) + name for name, bit in bits)
    value = re.search(r"(?m)^y_3 :- tick & (\S+)", program)[1]
    program = edited(program, "y_3", lambda x: x.replace(value, "spoilt"))
    rules = f"hit :- {test}\nspoilt :- {value} & !hit | !({value}) & hit\nhit^0 = 0\nspoilt^0 = 0\n"
    return program + rules, program.count("\n") + 1


@pytest.mark.slow
def test_a_fault_on_one_pair_of_inputs_is_found_and_named(write, tmp_path):
    program, line = needle(translated(TWO_INPUTS), Fraction(7, 8), Fraction(-5, 8))
    write("a.bnl", program), write("b.nn", TWO_INPUTS)
    status, report = cli_json("equiv", "a.bnl", "b.nn", "--report", "page.html", cwd=tmp_path)
    example = report["counterexample"]
    divergence = example["divergence"]
    assert (status, example["input"]) == (1, {"a": "0.875", "b": "-0.625"})
    assert [divergence[x] for x in ("node", "operation", "round")] == ["y", "add2", 1]
    assert [divergence[x] for x in ("operands", "expected", "actual")] == [
        ["1", "0.25"],
        "1.25",
        "1",
    ]
    assert (example["causes"][1]["line"], divergence["register"]) == (line, "y_3")
    loaded = divergence["program_round"]
    trace = verifier.run(tmp_path / "a.bnl", "0.875,-0.625", rounds=loaded, trace=True).trace
    assert [state["tick"] for state in trace] == [0] * (loaded - 1) + [1, 0]
    page = (tmp_path / "page.html").read_text()
    assert f"round {loaded - 1}" in page
    assert "spoilt" in page


@pytest.mark.slow
@pytest.mark.parametrize("timing", ["counter", "self-timed"])
def test_a_wrong_gate_on_a_cancellation_is_named(timing):
    network = "system 3 1 2\na :- a\nb :- b\ns :- a + b\ny :- 0.75*s\ns^0 = 0\ny^0 = 0\nprint y"
    program = translated(network, "gray", timing)
    # Bit 1 of the code says that the number is zero.
    gate = re.search(r"(?m)^s_1 :- tick & !?(\w+)", program)[1]
    body = re.search(rf"(?m)^{gate} :- (.*)", program)[1]
    changed = f"({body}) & !(a_1 & !b_1 & a_7 & b_7 & a_9 & b_9 & a_2 & b_2)"
    program = program.replace(f":- {body}\n", f":- {changed}\n").replace(
        f"({body})", f"({changed})"
    )
    program = program.replace(f":- ({changed}) & !", f":- ({body}) & !")
    refutation = matched(program, network)
    (a,), (b,) = refutation.difference.input
    divergence, causes = refutation.locate(refutation.difference)
    assert (a + b, divergence.node, divergence.operation) == (0, "s", "add1")
    assert (divergence.operands, divergence.expected) == ((a, b), 0)
    assert any(cause.text.startswith(f"{gate} :-") for cause in causes)


@pytest.mark.slow
def test_a_fault_that_no_run_reaches_is_proved_harmless():
    # y is at most 0.5, which its signs alone do not show.
    network = "system 3 2 2\na :- a\nh :- relu(a)\ny :- relu(0.5 - h)\nz :- y + 0.25\n"
    network += "h^0 = 0\ny^0 = 0\nz^0 = 0\nprint z"
    program = translated(network, "unary")
    changed = edited(program, "z_0", lambda x: x.replace("tick & ", "tick & y_6 | tick & ", 1))
    assert matched(changed, network).method == CUT_POINTS
    assert isinstance(matched(changed.replace("tick & y_6", "tick & y_3"), network), Refutation)


def test_only_the_outputs_that_are_claimed_count():
    network = "system 2 1 2\ny :- y + 0.25\ny^0 = 0\nprint y"
    program = translated(network, "form")
    other = (
        network.replace("y + 0.25", "cap(y + 0.25)")
        + "\nactivation cap(x) = x if x < 0.6, 0.5 otherwise"
    )
    assert isinstance(matched(program, other, first=3), Proof)
    assert matched(program, other, first=4).difference.index == 3


@pytest.mark.slow
def test_an_assumption_leaves_a_fault_out(write):
    program, _ = needle(translated(TWO_INPUTS), Fraction(7, 8), Fraction(-5, 8))
    files = write("a.bnl", program), write("b.nn", TWO_INPUTS)
    assert verifier.equiv(*files, assume="b >= 0").verdict == "proved"
    assert verifier.equiv(*files, assume="b < 0").verdict == "refuted"


@pytest.mark.slow
def test_what_is_open_is_said_while_the_windows_are_proved():
    said = []
    pairing = pair(model(translated(TWO_INPUTS), ".bnl"), model(TWO_INPUTS))
    match(pairing, replace(Settings(None, EngineChoice.BDD), established=said.append))
    counts = [int(re.search(r"(\d+) of the network's 4 operations", x)[1]) for x in said]
    assert counts == sorted(counts)
    assert (counts[0], "mul1 of y" in said[0], "--timeout" in said[0]) == (0, True, True)


@pytest.mark.slow
def test_a_small_program_of_another_design_has_a_certificate(write, tmp_path):
    network = "system 1 1 2\na :- a\ny :- 0.5*a\ny^0 = 0\nprint y"
    write("a.bnl", translated(network, "gray", "johnson")), write("b.nn", network)
    assert cli("equiv", "a.bnl", "b.nn", "--certificate", "p.cert", cwd=tmp_path).returncode == 0
    assert cli("recheck", "p.cert", cwd=tmp_path).returncode == 0
