"""The commands on SC programs and self-feeding circuits, against a semantics of the tests' own."""

import json
import os
import random
import shutil
import subprocess
from collections import Counter
from dataclasses import replace
from itertools import product

import pytest

import boolean_forms
import brute_force
import generators
import verifier
from bnlogic.lowering.pair import lower_pair
from bnlogic.models.attention import ALWAYS, Every, Rounds
from bnlogic.models.pairing import pair
from bnlogic.products.timers import with_timer_as_schedule
from bnlogic.translate.boolean_forms import as_program, as_sc
from boolean_forms import product_model, random_file, reference
from support import ROOT, SPECS, cli, model

SEEDS = range(int(os.environ.get("PROPERTY_SEEDS", "12")))
ENGINES = ["auto", "sat", "bdd"]
needs_yosys = pytest.mark.skipif(shutil.which("yosys") is None, reason="Yosys is not installed")


def meaning(name, text):
    return reference(name, text) or product_model(name, text)


def forced(subject, name, value):
    at = subject.names.index(name)

    def start_state(given):
        given = [value if x == at else y for x, y in zip(subject.inputs, given, strict=True)]
        return [value if x == at else y for x, y in enumerate(subject.start_state(given))]

    def fire(variable, state):
        return value if variable == at else subject.fire(variable, state)

    return replace(subject, start_state=start_state, fire=fire)


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
def test_equiv(seed, write, limit_effort):
    rng = random.Random(f"forms {seed}")
    files = boolean_forms.random_pair(rng)
    left, right = (meaning(*each) for each in files.items())
    truth = brute_force.compare(left, right)
    limit_effort(simulation=seed % 2 == 0)
    paths = [write(*each) for each in files.items()]
    result = verifier.equiv(*paths, engine=ENGINES[seed % 3], report=paths[0].with_name("r.html"))
    assert result.verdict == ("refuted" if truth.differences else "proved")
    if example := result.counterexample:
        given = tuple(example.input.values())
        assert truth.differences[given] == example.index
        for side, shown in ((left, example.left), (right, example.right)):
            wanted = brute_force.outputs(side, given)[example.index]
            assert wanted == (shown and (shown.round, shown.value))
    else:
        assert result.delay.value >= truth.delay
        assert result.delay.value == truth.delay or not result.delay.exact


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
def test_translate(seed, write):
    rng = random.Random(f"translating forms {seed}")
    name, text = random_file(rng) if seed % 4 else ("model.bnl", generators.program(rng))
    target = ["sc", "bnl", "aag", "bnl", "aag", "sc", "nn"][seed % 7]
    result = verifier.translate(write(name, text), to=target)
    written = meaning(f"written.{target}", result.model.text)
    truth = brute_force.compare(meaning(name, text), written)
    assert (result.verdict, truth.differences) == ("proved", {})
    assert result.delay.value >= truth.delay


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
def test_the_long_run(seed, write):
    rng = random.Random(f"long run of forms {seed}")
    name, text = random_file(rng)
    path, meant, engine = write(name, text), reference(name, text), ENGINES[seed % 3]
    truth = brute_force.long_run(meant)
    time = max(truth.times.values())
    found = verifier.attractors(path, basins=True, limit=1000, engine=engine)
    basins = Counter((len(states), basin) for states, basin in truth.basins.items())
    assert Counter((x.period, x.basin) for x in found.attractors) == basins
    assert verifier.transient(path, engine=engine).time == time
    halting = verifier.halting(path, engine=engine)
    halts = all(brute_force.halts_on(meant, given) for given in truth.times)
    assert (halting.verdict, halting.time) == (("proved", time) if halts else ("refuted", None))

    at = rng.randrange(len(meant.names))
    orbits = [brute_force.orbit(meant, given) for given in truth.times]
    rounds = [round for states, _ in orbits for round, x in enumerate(states) if x[at]]
    reached = verifier.reach(path, to=meant.names[at], engine=engine)
    assert reached.round == min(rounds, default=None)
    ends = all(x[at] for states, first in orbits for x in states[first:])
    assert verifier.prove(path, ends_in=meant.names[at], engine=engine).proved == ends


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS[::2])
def test_knock_outs_reach_the_terminal_clauses(seed, write):
    rng = random.Random(f"screening forms {seed}")

    def ends_on(subject):
        orbits = (brute_force.orbit(subject, given) for given in brute_force.start_inputs(subject))
        return all(x[-1] for states, first in orbits for x in states[first:])

    while ends_on(meant := reference("m.sc", text := boolean_forms.sc_program(rng, inputs=3))):
        continue
    path, mutants = write("m.sc", text), list(product(meant.names, (0, 1)))
    found = verifier.screen(path, ends_in=meant.names[-1]).sets
    assert {x for each in found for x in each.items()} == {
        each for each in mutants if ends_on(forced(meant, *each))
    }
    for name, value in rng.sample(mutants, 2):
        time = max(brute_force.long_run(forced(meant, name, value)).times.values())
        assert verifier.transient(path, fix={name: value}).time == time


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS[::2])
def test_a_reason_forces_the_first_output(seed, write):
    rng, firsts = random.Random(f"explaining forms {seed}"), {}
    while None in firsts.values() or len(set(firsts.values())) < 2:
        name, text = random_file(rng)
        meant = reference(name, text)
        runs = {x: brute_force.outputs(meant, x)[0] for x in brute_force.start_inputs(meant)}
        firsts = {given: first and first[1][0] for given, first in runs.items()}
    given, output = rng.choice(list(firsts)), meant.names[meant.printed[0]]
    result = verifier.explain(write(name, text), given, claim="!" * (1 - firsts[given]) + output)

    def suffices(kept):
        alike = (x for x in firsts if all(x[at] == given[at] for at in kept))
        return {firsts[x] for x in alike} == {firsts[given]}

    kept = {meant.input_names.index(x) for x in result.reason}
    assert suffices(kept)
    assert not any(suffices(kept - {at}) for at in kept)


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS[::3])
def test_certificates_about_sc(seed, write, tmp_path):
    rng = random.Random(f"certificates of sc {seed}")
    path, wrong = tmp_path / "proof.cert", []
    while not wrong:
        text = boolean_forms.sc_program(rng, inputs=3)
        lines = text.splitlines(keepends=True)
        negated = (text.replace(x, x.replace(":- ", ":- !")) for x in lines if "(0)" in x)
        meant = reference("m.sc", text)
        wrong = [x for x in negated if brute_force.compare(meant, reference("m.sc", x)).differences]
    result = verifier.translate(write("m.sc", text), tmp_path / "m.bnl", certificate=path)
    assert (result.certificate, verifier.recheck(path).verdict) == (str(path), "proved")
    content = json.loads(path.read_text())
    content["files"][0]["text"] = wrong[0]
    assert verifier.recheck(write("forged.cert", json.dumps(content))).verdict == "refuted"


@pytest.mark.slow
def test_the_time_in_a_certificate_is_that_of_sc(write, tmp_path):
    verifier.halting(SPECS / "parity.sc", certificate=(path := tmp_path / "proof.cert"))
    content = json.loads(path.read_text())
    assert (content["claim"]["time"], verifier.recheck(path).verdict) == (2, "proved")
    content["claim"]["time"] = 1
    assert verifier.recheck(write("forged.cert", json.dumps(content))).verdict == "refuted"


@pytest.mark.slow
def test_no_certificate_about_a_circuit(tmp_path):
    circuit, path = SPECS / "serial_parity.aag", tmp_path / "proof.cert"
    for result in (
        verifier.halting(circuit, certificate=path),
        verifier.equiv(circuit, SPECS / "parity.sc", certificate=path),
    ):
        assert (result.verdict, result.certificate, path.exists()) == ("proved", None, False)
        assert "the kernel reads no self-feeding circuit" in result.notes[-1]


@pytest.mark.slow
def test_a_changed_terminal_clause_is_named(write):
    text = "input p, q\nX(0) :- p & q\nX :- X\n"
    result = verifier.equiv(
        write("a.sc", text), write("b.sc", text.replace("&", "|")), by_name=True
    )
    clauses = [(2, "X(0) :- p & q"), (2, "X(0) :- p | q")]
    assert [(x.line, x.text) for x in result.counterexample.causes] == clauses
    (change,) = result.changes.rules
    assert list(zip(change.lines, (change.left, change.right), strict=True)) == clauses


@pytest.mark.slow
def test_arith_and_simplify_take_sc(tmp_path):
    verifier.arith("add", system=(1, 1, 2), emit=tmp_path / "add.bnl", prove=False)
    text = verifier.translate(tmp_path / "add.bnl", to="sc", prove=False).model.text
    # The same start, but by a clause that is no constant.
    bit = verifier.parse(text, "sc").inputs[0]
    program = verifier.parse(text.replace("(0) :- false", f"(0) :- {bit} & !{bit}"), "sc")
    assert verifier.arith("add", program=program).verdict == "proved"
    assert verifier.arith("mul", program=program).verdict == "refuted"
    assert verifier.simplify(SPECS / "parity.sc", tmp_path / "short.bnl").verdict == "proved"


@pytest.mark.parametrize("seed", range(40))
def test_translations_are_linear(seed):
    rng = random.Random(f"sizes {seed}")
    sc, program = (
        product_model("m.sc", boolean_forms.sc_program(rng)),
        model(generators.program(rng)),
    )
    assert as_program(sc).program.size <= sc.size + 6 * len(sc.names) + 1
    assert as_sc(program).size <= program.size + len(program.names)


def ladder(length):
    """Each gate reads the two before it, so written out its formula is of exponential size."""
    literals, gates = [2, 4], []
    for own in range(8, 8 + 2 * length, 2):
        gates.append(f"{own} {literals[-1] ^ 1} {literals[-2] ^ own >> 2 & 1}")
        literals.append(own)
    latches = [f"2 {literals[-1]} 2", "4 6 4", "6 0 6"]
    return "\n".join([f"aag {3 + length} 0 3 1 {length}", *latches, "2", *gates, "o0 y", ""])


@pytest.mark.slow
def test_gates_stay_shared(write):
    path = write("ladder.aag", text := ladder(200))
    truth = brute_force.long_run(reference("m.aag", text + "l0 a\nl1 b\nl2 c\n"))
    assert verifier.transient(path).time == max(truth.times.values())
    result = verifier.translate(path, to="bnl")
    assert (result.verdict, result.size < 20 * 200) == ("proved", True)
    (cause,) = verifier.prove(
        write("late.aag", text.replace(" 2\n4 6", " 0\n4 6")), always="!y"
    ).counterexample.causes
    assert cause.text.startswith("y :- ")
    assert "…" in cause.text


@pytest.mark.parametrize(
    ("attention", "schedule"),
    [
        ("every 7 from 30", Every(7, 30)),
        ("every 3 when a", Every(3)),
        ("every 1 from 5", Every(1, 5)),
        ("rounds 0, 4, 9 when !a", Rounds((0, 4, 9))),
        # Two rounds in each four follow no schedule.
        ("when slow", ALWAYS),
        ("when a", ALWAYS),
    ],
)
def test_a_timer_is_read_as_a_schedule(attention, schedule):
    text = "a :- !a\nfast :- slow\nslow :- !fast\nfast^0 = 0\nslow^0 = 0\nprint a\n"
    written = boolean_forms.translation("m.bnl", f"{text}attention {attention}", ".aag")
    lowered = lower_pair(pair(product_model("m.aag", written), model(text)))
    assert with_timer_as_schedule(lowered).left.schedule == schedule


@pytest.mark.slow
def test_the_netlist_of_a_network(tmp_path, limit_effort):
    limit_effort({"equivalence.few_inputs": 1})
    network, program = SPECS / "layer.nn", tmp_path / "layer.bnl"
    verifier.translate(network, program, prove=False)
    netlist = verifier.translate(program, to="aig", prove=False).model
    assert verifier.equiv(netlist, program).delay.value == 1
    assert verifier.equiv(netlist, network).verdict == "proved"
    changed = verifier.parse(network.read_text().replace("relu", "sign", 1), "nn")
    assert verifier.equiv(netlist, changed).verdict == "refuted"


@needs_yosys
@pytest.mark.slow
def test_from_verilog_through_yosys(tmp_path):
    (script,) = (x for x in (ROOT / "docs" / "aiger.md").read_text().split("'") if "_verilog" in x)

    def netlist(verilog, name):
        (tmp_path / "serial_parity.v").write_text(verilog)
        subprocess.run(["yosys", "-q", "-p", script], cwd=tmp_path, check=True)
        return (tmp_path / "serial_parity.aag").rename(tmp_path / name)

    verilog, program = (SPECS / "serial_parity.v").read_text(), SPECS / "parity.sc"
    circuit = netlist(verilog, "right.aag")
    assert verifier.halting(circuit).time == 3
    assert verifier.equiv(circuit, program).verdict == "proved"
    assert verifier.equiv(circuit, verifier.translate(program, to="nn").model).verdict == "proved"
    wrong = netlist(verilog.replace("even ^ bits[0]", "even & !bits[0]"), "wrong.aag")
    example = verifier.equiv(wrong, program).counterexample
    assert (sum(example.input.values()), example.left.value, example.right.value) == (2, (1,), (0,))
    replayed = cli(*example.replay[0], "--json")
    assert json.loads(replayed.stdout)["outputs"][0]["round"] == example.left.round
