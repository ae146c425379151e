"""AIGER files: the reader, the writer, `verify prove` on them, and signal correspondence."""

import os
import random
import shutil
import subprocess

import pytest

import brute_force
import generators
import verifier
from support import CASES, cli, cli_json, held, model, xor
from verifier.formats.aiger import read_aiger
from verifier.formats.aiger_writer import aiger_bytes

SEEDS = range(int(os.environ.get("PROPERTY_SEEDS", "30")))
ABC = shutil.which("berkeley-abc") or shutil.which("abc")
# Bad when the input is 1 and was 1 before.
TWICE = "aag 3 1 1 0 1 1\n2\n4 2\n6\n6 2 4\ni0 push\nl0 pushed\nb0 twice\nc\nanything\n"


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["auto", "sat", "bdd"])
def test_resets(engine):
    assert verifier.prove(CASES / "reset_none.aag", engine=engine).verdict == "proved"
    for name, start in (("reset_one.aag", {}), ("reset_free.aag", {"l0": 1})):
        example = verifier.prove(CASES / name, engine=engine).counterexample
        assert (example.round, example.input, example.witness) == (0, start, "1\nb0\n1\n\n.\n")
    status, report = cli_json("prove", CASES / "reset_bad.aag")
    assert (status, report["error"]["line"], report["error"]["column"]) == (2, 2, 5)


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
def test_verdicts_and_witnesses_agree_with_brute_force(seed, write):
    text = generators.aiger(random.Random(seed))
    truth, path = brute_force.AsciiCircuit(text), write("c.aag", text)
    if seed % 2:
        path = write("c.aig", aiger_bytes(read_aiger("c.aag", text.encode(), [])))
    result = verifier.prove(path, engine=["auto", "sat", "bdd"][seed % 3])
    earliest = truth.earliest_bad_round()
    assert result.verdict == ("proved" if earliest is None else "refuted")
    if example := result.counterexample:
        assert truth.accepts(example.witness)
        assert len(example.inputs) - 1 == example.round >= earliest


@pytest.mark.slow
def test_a_refutation_has_the_inputs_of_every_round(write, tmp_path):
    write("twice.aag", TWICE)
    done = cli("prove", "twice.aag", "--witness", "w", "--vcd", "v", "--report", "r", cwd=tmp_path)
    assert done.stdout == (
        "REFUTED  twice.aag raises the bad signal twice in round 1\n\n"
        "  round 0 1\n"
        "  push  1 1\n\n"
        "  replay   verify run twice.aag --input 1,1 --rounds 1 --trace\n"
    )
    assert (tmp_path / "w").read_text() == "1\nb0\n0\n1\n1\n.\n"
    assert "pushed" in (tmp_path / "v").read_text()
    assert "push  1 1" in (tmp_path / "r").read_text()
    example = cli_json("prove", "twice.aag", cwd=tmp_path)[1]["counterexample"]
    assert example["inputs"] == [{"push": "1"}] * 2
    replayed = cli_json(*example["replay"], cwd=tmp_path)[1]
    assert replayed["outputs"][-1] == {"round": 1, "value": example["value"]}


@pytest.mark.parametrize(
    ("constraint", "verdict", "vacuous"), [(1, "refuted", 0), (7, "proved", 0), (4, "proved", 1)]
)
def test_a_constraint_holds_in_the_bad_round_too(constraint, verdict, vacuous, write):
    path = write("c.aag", f"aag 3 1 1 0 1 1 1\n2\n4 2\n6\n{constraint}\n6 2 4\n")
    result = verifier.prove(path, witness=path.with_name("w"))
    assert (result.verdict, len(result.notes)) == (verdict, vacuous)
    assert (path.with_name("w").read_text() == "0\nb0\n.\n") == (verdict == "proved")


def test_a_constraint_that_fails_later_excuses_nothing(write):
    assert verifier.prove(write("c.aag", "aag 1 0 1 0 0 1 1\n2 1\n3\n3\n")).verdict == "refuted"


@pytest.mark.parametrize(
    ("content", "place", "words"),
    [
        ("", (1, 1), "starts with"),
        ("aag 1 1 0 0 0\n2\n", (1, 1), "no bad signal"),
        ("aag 1 1 0 0 0 0 0 1\n2\n1\n2\n", (1, 19), "justice"),
        ("aig 2000000000 2000000000 0 0 0\n", (1, 16), "limit"),
        ("aag 1 1 0 1 0\n2\n", (2, 1), "ends where an output"),
        ("aag 1 1 0 1 0\n2\n4\n", (3, 1), "past M"),
        ("aag 2 1 0 1 0\n2\n4\n", (3, 1), "not defined"),
        ("aag 2 2 0 1 0\n2\n2\n2\n", (3, 1), "twice"),
        ("aag 2 0 0 1 2\n2\n2 4 1\n4 1 3\n", (4, 5), "depends on itself"),
        ("aag 1 1 0 1 0\n2\n2\n3\n", (4, 1), "counts fit"),
        ("aag 1 1 0 1 0\n2\n2\ni1 x\n", (4, 1), "has no i1"),
        ("aag 1 1 0 1 0\n-2\n", (2, 1), "whole number"),
        (b"aig 2 1 0 1 1\n4\n\x02", (3, 1), "cut off"),
        (b"aig 7 6 0 1 1\r\n14\r\n\x01\r\n", (1, 1), "saved as text"),
        (b"aig 2 1 0 1 1\n4\n\x00\x00", (3, 1), "earlier literal"),
        (b"aig 2 1 0 1 1\n4\n\x01\x04", (3, 1), "earlier literal"),
    ],
)
def test_bad_files(content, place, words, write):
    with pytest.raises(verifier.InputError, match=words) as caught:
        verifier.prove(write("c.aig", content))
    assert (caught.value.line, caught.value.column) == place


@pytest.mark.slow
@pytest.mark.parametrize("flags", [["--always", "a"], ["--assume", "a"], ["--fix", "a=1"]])
def test_flags_that_would_be_ignored_are_refused(flags):
    assert cli_json("prove", CASES / "reset_none.aag", *flags)[0] == 2


def test_gates_in_a_long_chain_from_the_end(write):
    gates = "".join(f"{own} {own - 2} 2\n" for own in range(40_000, 2, -2))
    path = write("c.aag", f"aag 20000 1 0 1 19999\r\n2\r\n40000\r\n{gates}")
    assert verifier.info(path).size == 19_999


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
def test_a_program_as_a_circuit_prints_the_same(seed, write):
    rng = random.Random(seed)
    path = write("p.bnl", text := generators.program(rng))
    out = path.with_suffix([".aig", ".aag"][seed % 2])
    assert verifier.translate(path, out).verdict == "proved"
    width = len(model(text).printed)
    given = "".join(rng.choices("01", k=len(model(text).inputs)))
    rounds = verifier.run(out, given).outputs
    printed = [(x.round, x.value[:width]) for x in rounds if x.value[width:] != (0,)]
    assert printed == [(x.round, x.value) for x in verifier.run(path, given).outputs]


def test_a_wrong_circuit_is_not_written(monkeypatch, tmp_path):
    def stuck(circuit, binary):
        return aiger_bytes(circuit, binary).replace(b"\n2 3 2\n", b"\n2 2 2\n")

    monkeypatch.setattr("verifier.commands.aiger.aiger_bytes", stuck)
    (tmp_path / "p.bnl").write_text("a :- !a")
    with pytest.raises(verifier.ToolFault):
        verifier.translate(tmp_path / "p.bnl", tmp_path / "p.aag")
    assert not (tmp_path / "p.aag").exists()


@pytest.mark.skipif(ABC is None, reason="ABC is not installed")
@pytest.mark.parametrize(("rule", "status"), [("a & b", "1"), ("a & !b", "0")])
def test_abc_reads_what_is_written_and_writes_what_is_read(rule, status, write, tmp_path):
    text = f"a :- b\nb :- a\nbad :- {rule}\na^0 = 0\nb^0 = 1\nbad^0 = 0\nprint bad"
    verifier.translate(write("p.bnl", text), tmp_path / "p.aig")
    script = "read p.aig; write_aiger -s q.aig; pdr; print_status"
    done = subprocess.run([ABC, "-q", script], cwd=tmp_path, capture_output=True, text=True)
    assert f"Status = {status}" in done.stdout
    assert verifier.prove(tmp_path / "q.aig").verdict == ("proved" if status == "1" else "refuted")


def retimed_registers(bits, fault=""):
    """A keyed shift register with feedback, and one that stores it inverted in every odd round."""

    def text(name, read, stored, fault=""):
        x = [read(f"{name}{at}") for at in range(bits)]
        feedback = xor(x[0], xor(x[bits // 2], f"({x[3]} & {x[-2]}{fault})"))
        rules = [stored(xor(f"k{at}", each)) for at, each in enumerate([*x[1:], feedback])]
        lines = [f"{name}{at} :- {rule}\n{name}{at}^0 = 0" for at, rule in enumerate(rules)]
        lines += f"y :- {x[0]}", "y^0 = 0", "odd :- !odd", "odd^0 = 0", "print y"
        return held(bits, "k") + "\n".join(lines)

    inverted = text("d", lambda d: xor("odd", d), lambda x: f"!{xor('odd', x)}", fault)
    return text("x", str, str), inverted


@pytest.mark.slow
def test_equiv_finds_that_a_predicate_equals_a_formula(write):
    left, right = retimed_registers(48)
    result = verifier.equiv(write("a.bnl", left), write("b.bnl", right), timeout=100)
    assert (result.verdict, "signal correspondence" in result.method) == ("proved", True)
    rare = " | " + " & ".join(f"k{at}" for at in range(5, 45)) + " & !k0 & k1 & !k2"
    broken = write("c.bnl", retimed_registers(48, rare)[1])
    assert verifier.equiv(write("a.bnl", left), broken, timeout=100).verdict == "refuted"
