"""Networks as programs: the translation, its proof, and edits of either side."""

import os
import random
import re
from fractions import Fraction

import pytest

import brute_force
import generators
import verifier
from bnlogic.models.network import Network
from bnlogic.numbers.forms import Form
from support import SPECS, cli, cli_json, model
from verifier.formats.models import load

SEEDS = range(int(os.environ.get("PROPERTY_SEEDS", "13")))

LAYERS = """system {}
a :- a
b :- b
g :- relu(0.8125*a - 0.625*b + 0.25)
h :- relu(-0.6875*a + 0.9375*b - 0.5*h + 0.125)
dead :- relu(-0.75*g - 0.5*h - 0.375)
y :- 0.5625*g - 0.875*h + 0.75*dead + 0.5
g^0 = 0
h^0 = 0
dead^0 = 0
y^0 = 0
print y
"""


@pytest.fixture
def translated(write, tmp_path):
    def translate(text):
        path = write("net.nn", text)
        verifier.translate(path, tmp_path / "net.bnl", prove=False)
        return (tmp_path / "net.bnl").read_text(), path

    return translate


def edited(text, name, change):
    result, count = re.subn(rf"(?m)^{name} :- (.*)", lambda x: f"{name} :- {change(x[1])}", text)
    assert count == 1
    return result


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
def test_any_network_is_translated_and_proved(seed, write, tmp_path):
    rng = random.Random(f"network {seed}")
    text = generators.network(rng)
    result = verifier.translate(write("a.nn", text), tmp_path / "a.bnl", timeout=120)
    assert (result.verdict, result.kind, result.method) == (
        "proved",
        "in-S",
        "induction with lemmas",
    )
    network, program = model(text), load(str(tmp_path / "a.bnl"), [])
    form = Form(network.system)
    assert (program.input_form, program.size) == (form, result.size)
    for _ in range(2):
        given = rng.choices(list(form.system.members()), k=len(network.inputs))
        ours = brute_force.quick_outputs(program, [bit for x in given for bit in form.encode(x)], 3)
        theirs = brute_force.quick_outputs(network, given, 3)
        assert [x.values for x in theirs] == [
            tuple(map(form.decode, form.split(x.values))) for x in ours
        ]
        assert all(
            y.round <= result.delay.value * x.round
            for x, y in zip(theirs, ours, strict=True)
            if x.round
        )
    other = write("b.bnl", generators.scrambled((tmp_path / "a.bnl").read_text(), rng))
    assert verifier.equiv(other, tmp_path / "a.nn", timeout=120).method == "induction with lemmas"


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
def test_mutants_get_the_simulators_verdict(seed, write, translated):
    rng = random.Random(f"mutant {seed}")
    network = generators.translatable(rng)
    program, _ = translated(network)
    if seed % 4 == 0:
        network = generators.mutant(network, rng)
    elif seed % 4 == 1:
        registers = "\n".join(
            line for line in program.splitlines() if re.match(r"v\d_(e|d|plus)", line)
        )
        rest = [line for line in program.splitlines() if not re.match(r"v\d_(e|d|plus)", line)]
        program = "\n".join([generators.mutant(registers, rng), *rest])
    else:
        program = generators.mutant(program, rng)
    program = generators.scrambled(program, rng) if seed % 3 == 0 else program
    result = verifier.equiv(write("m.bnl", program), write("m.nn", network), timeout=120)
    assert result.verdict == (
        "refuted" if brute_force.differs(model(program, ".bnl"), model(network)) else "proved"
    )


@pytest.mark.slow
@pytest.mark.parametrize("scramble", [False, True])
@pytest.mark.parametrize(
    ("rule", "node", "operation"),
    [
        ("g_mul2_same_sign|g_mul2_result_plus", "g", "mul2"),
        ("h_add2_opposite", "h", "add2"),
        ("y_add3_swap", "y", "add3"),
    ],
)
def test_a_changed_gate_is_named(rule, node, operation, scramble, write, translated):
    program, network = translated(LAYERS.format("4 2 2"))
    name = re.search(rf"(?m)^({rule}) :-", program)[1]
    program = edited(program, name, lambda body: f"!({body})")
    line = program[: program.index(f"\n{name} :-")].count("\n") + 2
    program = generators.scrambled(program, random.Random(0)) if scramble else program
    example = verifier.equiv(write("m.bnl", program), network).counterexample
    assert (example.divergence.node, example.divergence.operation) == (node, operation)
    assert scramble or example.causes[1].line == line


@pytest.mark.slow
def test_a_changed_weight_is_named(write, translated, tmp_path):
    translated(LAYERS.format("4 2 2"))
    write("other.nn", LAYERS.format("4 2 2").replace("0.9375*b", "0.875*b"))
    status, report = cli_json("equiv", "other.nn", "net.bnl", cwd=tmp_path)
    divergence = report["counterexample"]["divergence"]
    assert (status, divergence["node"], divergence["operation"]) == (1, "h", "mul2")
    assert "part at node h" in cli("equiv", "other.nn", "net.bnl", cwd=tmp_path).stdout


def test_a_changed_weight_shows_the_value_on_both_sides(write, translated):
    text = "system 4 2 2\na :- a\ny :- 0.75*a\ny^0 = 0\nprint y"
    program, _ = translated(text)
    example = verifier.equiv(
        write("m.bnl", program), write("other.nn", text.replace("0.75", "0.625"))
    ).counterexample
    ours, theirs = re.search(r"is (\S+) here and (\S+) in", example.causes[0].steps[0]).groups()
    assert (Fraction(theirs), Fraction(ours)) == (*example.left.value, *example.right.value)


@pytest.mark.slow
def test_a_changed_attention_is_named_across_the_delay(write, translated):
    text = "system 4 2 2\ny :- y + 0.25\ny^0 = 0\nprint y\n"
    program, _ = translated(text)
    other = write("other.nn", text + "attention every 2")
    cause = verifier.equiv(write("m.bnl", program), other).counterexample.causes[1]
    assert (cause.line, cause.text) == (5, "attention every 2")


@pytest.mark.slow
@pytest.mark.parametrize("scramble", [False, True])
@pytest.mark.parametrize(
    ("rule", "change"),
    [
        ("h_add2_opposite", "({0}) & (h_add2_swap | !h_add2_swap & ({0}))"),
        ("y_add1_swap", "({0}) & g_plus"),
        ("g_plus", "{0} | !g_plus"),
        ("y_add3_swap", "({0}) & !dead_d1_is1"),
    ],
)
def test_a_harmless_change_is_proved(rule, change, scramble, write, translated):
    program, network = translated(LAYERS.format("4 2 2"))
    program = edited(program, rule, change.format)
    program = generators.scrambled(program, random.Random(0)) if scramble else program
    assert verifier.equiv(write("m.bnl", program), network, timeout=120).verdict == "proved"


@pytest.mark.slow
def test_an_error_on_one_pair_of_operands_in_2_to_the_40_is_found(write, translated):
    program, network = translated("system 20 2 2\na :- a\nb :- b\ny :- a + b\ny^0 = 0\nprint y")
    rng = random.Random(0)
    needle = [f"{x}_d{at}_is{rng.randrange(2)}" for x in "ab" for at in range(2, 21)]
    needle = " & ".join([*needle, "a_plus", "!b_plus"])
    program = edited(program, "y_add1_opposite", lambda body: f"({body}) & !({needle})")
    example = verifier.equiv(write("m.bnl", program), network, timeout=120).counterexample
    assert (example.divergence.node, example.divergence.operation) == ("y", "add1")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("old", "new"),
    [
        (r"clock_3 :- clock_2", "clock_3 :- clock_1"),
        (r"clock_5\^0 = 0", "clock_5^0 = 1"),
        (r"(?<=attention every )\d+", "7"),
        (r"y_plus\^0 = 1", "y_plus^0 = 0"),
        (r"(?<=\ny_plus :- )clock_\d+", "clock_1"),
    ],
)
def test_changed_timing(old, new, write, translated):
    program, network = translated("system 2 1 2\na :- a\ny :- 0.75*a - y\ny^0 = 0\nprint y")
    changed = re.sub(old, new, program)
    assert changed != program
    # A clock that is one round short takes a whole period of outputs to show.
    wrong = brute_force.differs(model(changed, ".bnl"), load(str(network), []), further=60)
    verdict = verifier.equiv(write("m.bnl", changed), network, timeout=120).verdict
    assert verdict == ("refuted" if wrong else "proved")


def test_a_wire_that_is_late_is_not_taken_for_settled(write, translated):
    program, network = translated("system 2 1 2\na :- a\ny :- 0.75*a\ny^0 = 0\nprint y")
    late = edited(program, "y_mul1_result_plus", lambda _: "late2")
    late += "late1 :- " + re.search(r"y_mul1_result_plus :- (.*)", program)[1]
    late += "\nlate2 :- late3\nlate3 :- late1\nlate1^0 = 0\nlate2^0 = 0\nlate3^0 = 0"
    expected = (
        "refuted" if brute_force.differs(model(late, ".bnl"), load(str(network), [])) else "proved"
    )
    result = verifier.equiv(write("m.bnl", late), network, timeout=120)
    assert (result.verdict, "lemmas" in result.method) == (expected, False)


def test_names_that_clash_are_kept_apart(write, tmp_path):
    text = 'system 2 1 2\ny :- 0.75*y\ny_mul1_result :- y\n"clock 1" :- y\nclock :- 1'
    assert verifier.translate(write("a.nn", text), tmp_path / "a.bnl").verdict == "proved"
    assert verifier.equiv(tmp_path / "a.bnl", tmp_path / "a.nn", by_name=True).verdict == "proved"


@pytest.mark.parametrize("engine", ["sat", "bdd"])
def test_each_engine_alone(engine, tmp_path):
    result = verifier.translate(
        SPECS / "and_saturated.nn", tmp_path / "a.bnl", engine=engine, timeout=120
    )
    assert result.verdict == "proved"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("activation", "attention"),
    [
        ("relu", "always"),
        ("heaviside", "rounds 1, 3"),
        ("relu", "when y > 0"),
        ("heaviside", "fixpoint"),
    ],
)
def test_a_network_is_rebuilt_with_one_activation(activation, attention, write, tmp_path):
    text = f"system 2 1 2\na :- a\ny :- sign(0.75*a - y)\ny^0 = 0\nprint y\nattention {attention}"
    source, rebuilt = write("a.nn", text), tmp_path / "b.nn"
    assert verifier.translate(source, rebuilt, activation=activation).verdict == "proved"
    network = load(str(rebuilt), [])
    assert isinstance(network, Network)
    assert ([x.name for x in network.activations], network.degree) == ([activation], 2)
    result = verifier.equiv(rebuilt, source, timeout=120)
    assert (result.verdict, result.kind) == ("proved", "in-S")
    form = Form(model(text).system)
    rounds = [
        [x.round for x in brute_force.quick_outputs(each, given, 4)]
        for each, given in ((model(text), [1]), (network, form.encode(1)))
    ]
    assert all(y <= x * result.delay.value for x, y in zip(*rounds, strict=True) if x)
    changed = verifier.equiv(write("c.nn", text.replace("0.75", "-0.75")), rebuilt, timeout=120)
    assert list(changed.counterexample.input) == ["a"]


@pytest.mark.parametrize(("rule", "verdict"), [("v", "proved"), ("-v", "refuted")])
def test_a_network_on_bits_of_another_design(rule, verdict, write):
    bits = "system 2 1 10\n" + "".join(f"b{at} :- relu(2*b{at} - b{at})\n" for at in range(6))
    assert (
        verifier.equiv(write("a.nn", f"system 1 1 2\nv :- {rule}"), write("b.nn", bits)).verdict
        == verdict
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    "flags", ["-o x.bnl --system 4,2,2", "-o x.bnl --activation relu", "-o x.nn --system 4,2,2"]
)
def test_flags_that_do_not_apply_are_refused(flags, tmp_path):
    assert cli("translate", SPECS / "neuron.nn", *flags.split(), cwd=tmp_path).returncode == 2
    assert not list(tmp_path.iterdir())
