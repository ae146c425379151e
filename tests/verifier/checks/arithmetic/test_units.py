"""IEEE units: from Verilog to a verdict, ports and pipelines, and mutants against enumeration."""

import random
import shutil
import subprocess
from collections import Counter

import numpy as np
import pytest

import multipliers as m
import verifier
from bnlogic.aig import words
from bnlogic.aig.aig import TRUE, Aig, Circuit
from bnlogic.aig.sequential import Sequential
from bnlogic.models.neuron import Arithmetic
from bnlogic.numbers.ieee import FLOAT16, IeeeSystem
from bnlogic.reference.ieee import IeeeCircuits
from bnlogic.reference.products import factorings
from support import SPECS, cli, cli_json
from verifier.checks.arithmetic.unit import UnitCheck, WrongResult, value_of_bits
from verifier.engines.solvers.choice import EngineChoice
from verifier.engines.solvers.combinational import simulate
from verifier.formats.aiger_writer import aiger_bytes
from verifier.formats.arguments.operand_conditions import read_operand_condition
from verifier.formats.arguments.ports import Wiring, unit_of

FLUSHING = "!subnormal(a) & !subnormal(b) & !tiny(z)"
needs_yosys = pytest.mark.skipif(shutil.which("yosys") is None, reason="Yosys is not installed")


def synthesised(folder, name, edit=str):
    (folder / "unit.v").write_text(edit((SPECS / "units" / f"{name}.v").read_text()))
    script = "read_verilog unit.v; synth -flatten; dffunmap; aigmap; write_aiger -symbols unit.aig"
    subprocess.run(["yosys", "-q", "-p", script], cwd=folder, check=True)
    return folder / "unit.aig"


@needs_yosys
@pytest.mark.slow
@pytest.mark.parametrize("name", ["fadd", "fmul", "fmul_normalising"])
def test_from_verilog_to_a_proof(name, tmp_path):
    result = verifier.arith(name[1:4], system="float16", program=synthesised(tmp_path, name))
    assert (result.verdict, result.ports) == ("proved", {"a": "a", "b": "b", "z": "z"})
    assert ("algebra" in result.method) == ("mul" in name)


@needs_yosys
@pytest.mark.slow
def test_a_refutation_agrees_with_numpy_and_replays(tmp_path):
    synthesised(tmp_path, "fmul", lambda text: text.replace(" | lost)", ")"))
    command = "arith", "mul", "--system", "float16", "--program", "unit.aig", "--vcd", "w.vcd"
    status, report = cli_json(*command, cwd=tmp_path)
    example = report["counterexample"]
    a, b, expected, got = (
        np.uint16(int(example["digits"][x], 16)).view(np.float16)
        for x in ("a", "b", "expected", "got")
    )
    assert (status, report["system"], expected) == (1, "float16", a * b)
    assert [float(x) for x in (*example["input"].values(), example["got"])] == [a, b, got]
    assert float(example["exact"]) == float(a) * float(b) != got
    (output,) = cli_json(*example["replay"], cwd=tmp_path)[1]["outputs"]
    assert int("".join(output["value"])[::-1], 2) == int(example["digits"]["got"], 16)
    text = cli(*command, "--report", "r.html", cwd=tmp_path).stdout
    assert all(word in text for word in ("REFUTED", "exact", *example["digits"].values()))
    assert "$var" in (tmp_path / "w.vcd").read_text()


@needs_yosys
@pytest.mark.slow
def test_a_pipeline_that_flushes_subnormals(tmp_path):
    path = synthesised(tmp_path, "fmul_pipelined")

    def check(**changes):
        arguments = {"tie": "rst=0,enable=1", "assume": FLUSHING} | changes
        return verifier.arith("mul", system="float16", program=path, **arguments)

    assert (check().verdict, check(assume=None).verdict) == ("proved", "refuted")
    assert "depends on enable" in check(tie={"rst": 0}).notes[0]
    assert "is the latency 3?" in check(latency=3, operands="y,x", result="result").notes[0]


def bus(name, width):
    return [f"{name}[{at}]" for at in range(width)]


def circuit(aig, inputs, outputs, state=(), following=(), resets=(), names=None):
    return Sequential(
        logic=Circuit(aig, [*inputs, *state], [*following, *outputs]),
        resets=resets,
        input_names=names or [f"i{at}" for at in range(len(inputs))],
        latch_names=[f"l{at}" for at in range(len(state))],
        output_names=[f"o{at}" for at in range(len(outputs))],
    )


def tiny_unit(system):
    aig = Aig()
    floats = IeeeCircuits(aig, system)
    leaves = aig.leaves(2 * floats.width)
    return (
        aig,
        floats,
        leaves,
        *map(floats.from_bits, (leaves[: floats.width], leaves[floats.width :])),
    )


@pytest.mark.slow
@pytest.mark.parametrize("assume", [None, "!subnormal(a) & !tiny(z)"])
@pytest.mark.parametrize(
    ("scaling", "design"),
    [
        (0, (m.booth, m.wallace, m.sklansky)),
        (1, (m.plain, m.array, m.ripple)),
        (2, (m.plain, m.compressors, m.carry_select)),
    ],
)
def test_a_rare_fault_in_any_gate_gets_the_verdict_of_enumeration(
    scaling, design, assume, limit_effort
):
    limit_effort({"arith.whole_product_bits": 0}, simulation=False)
    system, rng, outcomes = IeeeSystem("float7", 4, 3), random.Random(scaling), Counter()
    aig, floats, leaves, a, b = tiny_unit(system)
    x, y, result = factorings(floats, a, b)[scaling]
    bits = m.multiply(aig, x, y, design)
    right, condition = result(bits), assume and read_operand_condition(assume, system)
    patterns, lanes = m.all_inputs(leaves)
    expected = simulate(aig, floats.multiply(a, b).bits, patterns, lanes)
    for roots in [bits, right] * 2:
        gate = rng.choice(aig.gates(aig.cone(roots)))[0]
        trigger = aig.all(leaf ^ rng.getrandbits(1) for leaf in rng.sample(leaves, 11))
        mutant = m.mutated(aig, leaves, right, gate >> 1, lambda *_: aig.xor(gate, trigger))  # noqa: B023
        differ = words.equal(aig, floats.any_value(mutant).bits, floats.multiply(a, b).bits) ^ 1
        (hits,), faults = simulate(aig, [differ], patterns, lanes), 0
        for lane in (at for at, bit in enumerate(f"{hits:b}"[::-1]) if bit == "1"):
            given = words.constant(lane, 14)
            rows = given[:7], given[7:], [word >> lane & 1 for word in expected]
            faults += not condition or condition.holds([value_of_bits(system, row) for row in rows])
        unit = unit_of(circuit(aig, leaves, mutant), system, Wiring())
        outcome = UnitCheck(unit, True, Arithmetic(system), condition, EngineChoice.SAT).run(print)
        assert isinstance(outcome, WrongResult) == (faults > 0)
        outcomes[getattr(outcome, "method", outcome)] += 1
    assert outcomes["miter, with the product by algebra"]


@pytest.mark.parametrize(
    ("resets", "rule", "verdict"),
    [
        # The second latch spoils the result.
        ([0, 0], lambda aig, x, y: [x, y], "proved"),
        ([0, None], lambda aig, x, y: [x, y], "refuted"),
        ([0, 0], lambda aig, x, y: [TRUE, x], "refuted"),
        ([0, 0], lambda aig, x, y: [x ^ 1, aig.and_(x, y)], "proved"),
        ([1, 1], lambda aig, x, y: [x, x ^ 1], "refuted"),
    ],
)
def test_latches_count_from_their_reset_values(resets, rule, verdict, write, tiny_formats):
    aig, floats, leaves, a, b = tiny_unit(IeeeSystem("float5", 2, 3))
    state, (*size, sign) = aig.leaves(2), floats.add(a, b).bits
    unit = circuit(aig, leaves, [*size, aig.xor(sign, state[1])], state, rule(aig, *state), resets)
    result = verifier.arith("add", system="float5", program=write("u.aig", aiger_bytes(unit)))
    assert result.verdict == verdict


def test_a_fault_after_a_long_count_is_not_proved_away(write, tiny_formats):
    aig, floats, leaves, a, b = tiny_unit(IeeeSystem("float5", 2, 3))
    count, (*size, sign) = aig.leaves(5), floats.add(a, b).bits
    outputs = [*size, aig.xor(sign, aig.all(count))]
    unit = circuit(aig, leaves, outputs, count, words.increment(aig, count), [0] * 5)
    result = verifier.arith("add", system="float5", program=write("u.aig", aiger_bytes(unit)))
    assert (result.verdict, "cycles 0 to 1" in result.established) == ("unknown", True)


def wired(names, **arguments):
    aig = Aig()
    inputs = aig.leaves(len(names))
    return unit_of(circuit(aig, inputs, inputs[:16], names=names), FLOAT16, Wiring(**arguments))


def test_ports_are_chosen_as_verilog_names_them():
    first, second = list(range(16)), list(range(16, 32))
    assert wired(bus("in", 32)).operands == (first, second)
    assert wired(bus("in", 32), operands="in[31:16], in[0:15]").operands == (second, first[::-1])
    assert wired([*bus("p", 16)[::-1], *bus("q", 16), "clk"]).operands == (first[::-1], second)
    names = [
        *bus("f", 10),
        *bus("e", 5),
        "s",
        *(f"y[{at}] w[{at}]" for at in range(16)),
        *bus("rm", 3),
    ]
    unit = wired(names, operands="{s, e, f},w", tie="rm=0b110")
    assert (unit.operands, unit.tied) == ((first, second), {32: 0, 33: 1, 34: 1})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "the 49 inputs are a[15:0], b[15:0], c[15:0], reset; choose with --operands"),
        ({"operands": "a"}, "two ports"),
        ({"operands": "a,a"}, "used twice"),
        ({"operands": "a,reset"}, "has 1 bits, and float16 has 16"),
        ({"operands": "a,b[16:1]"}, "has the bits 0 to 15"),
        ({"operands": "a,b", "tie": "b[3]=1"}, "used twice"),
        ({"tie": "c=0,rest=0"}, "did you mean `reset`"),
        ({"tie": "c=65536"}, "a whole number of 16 bits"),
        ({"tie": "c=0,c[1]=1"}, "tied twice"),
        ({"tie": "c=0", "result": "z"}, "there is no output `z`"),
        ({"tie": "c=0", "latency": 1}, "no latch"),
        ({"tie": "c=0", "latency": -1}, "latency"),
    ],
)
def test_wrong_ports(arguments, message):
    with pytest.raises(verifier.InputError) as caught:
        wired([*bus("a", 16), *bus("b", 16), *bus("c", 16), "reset"], **arguments)
    assert message in str(caught.value)


def test_the_classes_of_an_assumption():
    classes = "zero", "subnormal", "tiny", "normal", "finite", "infinite", "nan"
    conditions = {x: read_operand_condition(f"{x}(b) & true", FLOAT16) for x in classes}
    for word, expected in {
        0x8000: {"zero", "finite"},
        0x03FF: {"subnormal", "tiny", "finite"},
        0x8400: {"normal", "tiny", "finite"},
        0x7BFF: {"normal", "finite"},
        0xFC00: {"infinite"},
        0x7C01: {"nan"},
    }.items():
        values = [1, value_of_bits(FLOAT16, words.constant(word, 16)), 1]
        assert {x for x in classes if conditions[x].holds(values)} == expected


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"system": None}, "needs --system float32"),
        ({"system": "4,2,2"}, "needs --system float32"),
        ({"operation": "normalize"}, "needs --system P,Q,BASE"),
        ({"operation": "fma"}, "needs --reference"),
        ({"program": None}, "--program FILE.aig or --reference"),
        ({"program": SPECS / "and.bnl", "latency": 1}, "for an AIGER file"),
        ({"assume": "a > 0 & c > 0"}, "is not a, b or z"),
        ({"assume": "denormal(a)"}, "subnormal"),
        ({"assume": "nan(a) & a > 0"}, "nothing to prove"),
    ],
)
def test_bad_usage(arguments, message, write):
    aig = Aig()
    leaves = aig.leaves(32)
    path = write("u.aig", aiger_bytes(circuit(aig, leaves, leaves[:16])))
    with pytest.raises(verifier.InputError, match=message):
        verifier.arith(**{"operation": "add", "system": "float16", "program": path} | arguments)


def test_a_port_with_two_signals_for_one_bit_is_refused(write):
    inputs = "".join(f"{2 * at}\n" for at in range(1, 33))
    symbols = "".join(f"o{at} z[{at}]\n" for at in range(16)) + "o16 z\n"
    path = write("unit.aag", f"aag 32 32 0 17 0\n{inputs}" + "0\n" * 17 + symbols)
    with pytest.raises(verifier.InputError, match="two signals are the same bit of the output `z`"):
        verifier.arith("add", system="float16", program=path, result="z")
