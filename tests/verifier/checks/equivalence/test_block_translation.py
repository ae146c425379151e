"""Networks against programs with blocks. The flat copy is out of reach unless a test says so."""

import os
import random
import re

import pytest

import foreign
import hierarchies
import verifier
from support import SPECS, cli, model
from verifier.errors import InputError

SEEDS = range(int(os.environ.get("PROPERTY_SEEDS", "6")))
BY_BLOCKS = "induction with a lemma for each block"
NETWORK = """\
system 3 1 2
a :- a
b :- b
g :- relu(0.75*a - 0.5*b + 0.25)
h :- relu(-0.625*a + 1.25*b)
y :- 0.875*g + 0.75*h
g^0 = 0
h^0 = 0
y^0 = 0
print y
"""


@pytest.fixture(autouse=True)
def no_flat_copy(limit_effort):
    limit_effort({"blocks.symbols_flattened": 0})


def equiv(program, network, **options):
    return verifier.equiv(verifier.parse(program, "bnl"), verifier.parse(network, "nn"), **options)


def edited(old, new):
    """The translation with one change, and the number of the line that has it."""
    text = hierarchies.translation(model(NETWORK))
    site = re.search(old, text)
    return text[: site.start()] + new + text[site.end() :], text.count("\n", 0, site.start()) + 1


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
def test_a_translation_is_proved_and_no_wrong_mutant_is(seed, limit_effort):
    rng = random.Random(seed)
    text = hierarchies.network(rng)
    program = hierarchies.translation(network := model(text))
    assert not foreign.differs(model(program, ".bnl"), network)
    assert equiv(program, text).proved
    if seed % 2:
        limit_effort(simulation=False)
    for _ in range(3):
        try:
            flat = model(mutant := hierarchies.mutant(program, rng), ".bnl")
        except InputError:
            continue
        truth = "refuted" if foreign.differs(flat, network) else "proved"
        assert equiv(mutant, text).verdict in (truth, "unknown")


@pytest.mark.parametrize(
    ("old", "new", "node", "operation"),
    [
        (r"mul\(1.25, b\)", "mul(1.5, b)", "h", "mul2"),
        (r"mul\(0.75, h\)", "mul(0.75, g)", "y", "mul2"),
        (r"add\(g_add1, 0.25\)", "add(g_mul1, 0.25)", "g", "add2"),
        (r"add\(y_mul1", "mul(y_mul1", "y", "add1"),
        (r"mul\(0.75, a\)", "mul(0.75, [b[0..3], a[4..9]])", "g", "mul1"),
    ],
)
def test_an_edited_instance_is_named(old, new, node, operation):
    program, line = edited(old, new)
    example = equiv(program, NETWORK).counterexample
    assert example.replayed
    assert (example.divergence.node, example.divergence.operation) == (node, operation)
    assert example.divergence.expected != example.divergence.actual
    assert example.causes[1].line == line
    assert "[" in new or example.causes[1].text == program.splitlines()[line - 1]


@pytest.mark.parametrize(
    ("old", "new"), [(r"h\^0 = 0", "h^0 = 1"), (r"& h_select1", "& g_select1")]
)
def test_an_edited_register_is_named(old, new):
    divergence = equiv(edited(old, new)[0], NETWORK).counterexample.divergence
    assert (divergence.node, divergence.register) == ("h", "h_0")


def test_an_edited_definition_is_named_with_its_rule():
    text = hierarchies.translation(model(NETWORK))
    header = text.index("block add(")
    site = re.compile(r"  result\[1\] :- ").search(text, header)
    result = equiv(
        f"{text[: site.end()]}a[1] & b[1] | true & a[4] & b[4] & {text[site.end() :]}", NETWORK
    )
    lines = [cause.line for cause in result.counterexample.causes]
    assert text.count("\n", 0, header) + 1 in lines
    assert text.count("\n", 0, site.start()) + 1 in lines


def test_a_name_means_nothing():
    text = hierarchies.translation(model(NETWORK))
    swap = {"add": "mul", "mul": "add"}
    renamed = re.sub(r"\b(add|mul)(?=\()", lambda x: swap[x[0]], text)
    assert equiv(renamed, NETWORK).method == BY_BLOCKS
    headers_only = re.sub(r"(?<=block )(add|mul)", lambda x: swap[x[0]], text)
    assert equiv(headers_only, NETWORK).verdict == "refuted"


def test_a_result_that_is_read_too_early_is_named():
    text = hierarchies.translation(model(NETWORK))
    last = re.search(r"clock\[(\d+)\]\n", text)[1]
    text = text.replace(f"[{last}]", "[9]").replace(f"..{last}", "..9")
    result = equiv(re.sub(r"every \d+", "every 10", text), NETWORK)
    (cause,) = result.counterexample.causes
    assert "is read before its operands have held still" in cause.steps[0]
    assert cause.text == text.splitlines()[cause.line - 1]


def test_a_fault_that_no_run_reaches_is_left_to_the_flat_copy(limit_effort):
    """No weight is 0, so no product has that for its first operand."""
    text = hierarchies.translation(model(NETWORK))
    site = re.compile(r"  result\[1\] :- (.*)").search(text, text.index("block mul("))
    text = f"{text[: site.start(1)]}!a[4] & ({site[1]}){text[site.end() :]}"
    result = equiv(text, NETWORK)
    assert result.verdict == "unknown"
    assert "block mul is nearest to a product, but is wrong on 0 and" in result.method
    assert str(text.count("\n", 0, site.start()) + 1) in result.method.partition("see line")[2]
    limit_effort({"blocks.symbols_flattened": 10**8})
    assert equiv(text, NETWORK).proved


@pytest.mark.slow
def test_a_program_without_a_step_is_still_simulated():
    result = equiv(edited(r"attention every \d+", "attention rounds 0")[0], NETWORK)
    assert (result.verdict, result.counterexample.index) == ("refuted", 1)


@pytest.mark.slow
def test_a_name_that_is_fixed_on_one_side_alone_gets_a_note():
    result = equiv(hierarchies.translation(model(NETWORK)), NETWORK, fix="h=0")
    assert any(".bnl has no variable `h` to fix" in note for note in result.notes)


def nested(period):
    """The same network with nested blocks, other orders of operands, and a counter for a clock."""
    text = hierarchies.translation(model(NETWORK))
    bits = period.bit_length() - 1
    carries = {at: " & ".join(f"n[{x}]" for x in range(at)) for at in range(1, bits)}
    counter = "\n".join(f"n[{x}] :- n[{x}] & !({c}) | !n[{x}] & {c}" for x, c in carries.items())
    return f"""\
system 3 1 2
block sum2(u[number], x[number], v[number], z[number], bias[number]) -> s[number]
  p = mul(x, u)
  q = mul(v, z)
  t = add(q, p)
  s = add(bias, t)
end
block relu(x[number]) -> r[number]
  r = select1(x, 0, x)
end
block register(load, d[number]) -> q[number]
  q :- load & d | !load & q
  q^0 = 0
end
n[0] :- !n[0]
{counter}
n^0 = false
tick :- !n[0] & {" & ".join(f"n[{j}]" for j in range(1, bits))}
tick^0 = 0
in1[number] :- in1
in2[number] :- in2
s1 = sum2(0.75, in1, -0.5, in2, 0.25)
s2 = sum2(-0.625, in1, 1.25, in2, 0)
s3 = sum2(0.875, first, 0.75, second, 0)
r1 = relu(s1)
r2 = relu(s2)
first = register(tick, r1)
second = register(tick, r2)
out = register(tick, s3)
print out
attention every {period}
{text[text.index("block ") :]}"""


def test_blocks_may_be_nested_and_wired_in_another_way():
    result = equiv(nested(128), NETWORK)
    assert (result.proved, result.method, result.delay.value) == (True, BY_BLOCKS, 128)
    wrong = equiv(nested(128).replace("1.25", "1.5"), NETWORK).counterexample
    assert (wrong.divergence.node, wrong.divergence.operation) == ("h", "mul2")
    assert wrong.causes[1].text == "q = mul(v, z)"
    assert "this is instance s2_q" in wrong.causes[1].steps


def unclocked(attention):
    text = hierarchies.translation(model(NETWORK))
    text = re.sub(r"(?m)^(clock.*|\w\^0.*|attention.*|\w\[number\] :- clock.*)\n", "", text)
    return (
        re.sub(r"\b(\w)_select1\b", r"\1", text).replace("y_add1", "y") + f"attention {attention}\n"
    )


@pytest.mark.parametrize("attention", ["fixpoint", "every 2 from 500"])
def test_a_program_without_a_clock_is_compared_at_rest(attention):
    network, program = NETWORK + "attention fixpoint\n", unclocked(attention)
    assert equiv(program, network).method == BY_BLOCKS
    wrong = equiv(program.replace("mul(1.25", "mul(1.5"), network).counterexample
    assert (wrong.divergence.node, wrong.divergence.operation) == ("h", "mul2")
    assert wrong.causes[1].text == "h_mul2 = mul(1.5, b)"
    assert not equiv(unclocked("every 2 from 5"), network).proved
    assert not equiv(program + "z :- !z\nz^0 = 0\n", network).proved or attention != "fixpoint"


@pytest.mark.slow
def test_translate_writes_a_line_for_each_operation_and_flattens(tmp_path):
    blocks, flat = tmp_path / "blocks.bnl", tmp_path / "flat.bnl"
    assert cli("translate", "layer.nn", "-o", blocks, "--blocks").returncode == 0
    made = verifier.translate(blocks, flat)
    assert made.proved and "block" not in flat.read_text()
    assert verifier.info(blocks).size == verifier.info(flat).size == made.size
    assert verifier.equiv(flat, SPECS / "layer.nn").proved


def test_a_refutation_has_a_report_and_a_waveform(tmp_path):
    report, vcd = tmp_path / "report.html", tmp_path / "run.vcd"
    equiv(edited(r"mul\(1.25, b\)", "mul(1.5, b)")[0], NETWORK, report=report, vcd=vcd)
    assert "h_mul2 = mul(1.5, b)" in report.read_text()
    assert re.search(r"real 64 \S+ h ", vcd.read_text())


@pytest.mark.parametrize(("source", "target"), [("layer.nn", "nn"), ("and.bnl", "bnl")])
def test_blocks_are_for_a_network_s_program(source, target):
    with pytest.raises(InputError, match="--blocks applies when a network is translated"):
        verifier.translate(SPECS / source, to=target, blocks=True)


def test_a_refusal_for_size_points_to_the_flag():
    total = " + ".join(f"0.75*x{at}" for at in range(5000))
    held = "".join(f"x{at} :- x{at}\n" for at in range(5000))
    network = verifier.parse(f"system 24 7 2\n{held}y :- {total}\ny^0 = 0\n", "nn")
    with pytest.raises(InputError, match=r"past the limit of 100,000,000; with --blocks"):
        verifier.translate(network, to="bnl")
