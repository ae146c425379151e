"""ABC and CaDiCaL, given an exported question, agree with our verdict."""

import os
import random
import shutil
import subprocess

import pytest

import foreign
import verifier
from pairs import KINDS, random_pair, written
from support import SPECS, cli, counter, model

SEEDS = range(int(os.environ.get("PROPERTY_SEEDS", "3")))
TOOLS = {
    ".aig": shutil.which("berkeley-abc") or shutil.which("abc"),
    ".cnf": shutil.which("cadical"),
}


@pytest.fixture(params=TOOLS)
def out(request, tmp_path):
    if TOOLS[request.param] is None:
        pytest.skip("ABC or CaDiCaL is not installed")
    return tmp_path / f"question{request.param}"


def their_verdict(path):
    if path.suffix == ".cnf":
        done = subprocess.run([TOOLS[".cnf"], "-q", path], capture_output=True, timeout=120)
        return {20: "proved", 10: "refuted"}[done.returncode]
    command = [TOOLS[".aig"], "-q", f"read {path.name}; dprove; print_status"]
    text = subprocess.run(
        command, cwd=path.parent, capture_output=True, text=True, timeout=120
    ).stdout
    return {"1": "proved", "0": "refuted"}[text.rpartition("Status = ")[2].split()[0]]


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", KINDS)
def test_random_pairs(kind, seed, out, write):
    rng = random.Random(f"export {kind} {seed}")
    paths = written(random_pair(kind, rng), write)
    result = verifier.equiv(*paths, first=rng.choice([None, None, 2]), export=out)
    assert their_verdict(out) == result.verdict


@pytest.mark.slow
def test_a_translation(out, write):
    network = write("n.nn", "system 2 1 2\na :- a\ny :- relu(0.75*a - 0.5*y)\ny^0 = 0\nprint y")
    verifier.translate(network, network.with_suffix(".bnl"), export=out)
    assert their_verdict(out) == "proved"


@pytest.mark.slow
def test_a_translation_that_agrees_only_in_the_scheduled_round(write, tmp_path):
    if TOOLS[".aig"] is None:
        pytest.skip("ABC is not installed")
    rest = "\na^0 = 0\nb^0 = 0\ny^0 = 0\nprint y\nattention rounds 1"
    sums, differences = (
        write(f"{name}.nn", f"system 2 1 2\nc :- c\na :- c\nb :- c\ny :- a {sign} b{rest}")
        for name, sign in (("sums", "+"), ("differences", "-"))
    )
    program, out = tmp_path / "sums.bnl", tmp_path / "question.aig"
    verifier.translate(sums, program)
    assert verifier.equiv(program, differences, export=out).verdict == "proved"
    assert their_verdict(out) == "proved"


def test_a_translation_with_a_counter_as_its_clock(write, tmp_path):
    if TOOLS[".aig"] is None:
        pytest.skip("ABC is not installed")
    text, out = "system 1 1 2\na :- a\ny :- a\ny^0 = 0\nprint y", tmp_path / "question.aig"
    program = foreign.translate(model(text), "form", "counter").replace("& wanted", "")
    assert verifier.equiv(write("a.bnl", program), write("b.nn", text), export=out).proved
    assert their_verdict(out) == "proved"


@pytest.mark.parametrize("name, verdict", [("once", "proved"), ("three_rules", "refuted")])
def test_halting(name, verdict, out):
    assert verifier.halting(SPECS / f"{name}.bnl", export=out).verdict == verdict
    assert their_verdict(out) == verdict


@pytest.mark.slow
def test_arithmetic(out, tmp_path):
    verifier.arith("add", system="2,1,2", emit=tmp_path / "add.bnl", export=out)
    assert their_verdict(out) == "proved"
    verifier.arith("add", program=tmp_path / "add.bnl", rounding="truncate", export=out)
    assert their_verdict(out) == "refuted"


@pytest.mark.slow
def test_an_open_question_is_exported_too(write, tmp_path):
    left = write("l.bnl", counter(60) + "print c59")
    right = write("r.bnl", "y :- false\ny^0 = 0")
    result = verifier.equiv(left, right, timeout=4, export=tmp_path / "open.aig")
    assert result.verdict == "unknown"
    assert (tmp_path / "open.aig").read_bytes().startswith(b"aig ")
    assert "only `safe` decides" in result.notes[-1]


@pytest.mark.slow
def test_outputs_are_checked_before_any_work(tmp_path):
    for flags in (
        ("--export", tmp_path / "q.smt2"),
        ("--report", "and.nn"),
        ("--report", tmp_path / "same", "--certificate", tmp_path / "same"),
    ):
        assert cli("equiv", "and.bnl", "and.nn", *flags).returncode == 2
    assert list(tmp_path.iterdir()) == []
