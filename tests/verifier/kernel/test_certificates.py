"""Stored proofs: true claims get one that is accepted, and nothing gets a false claim accepted."""

import json
import os
import random
import sys

import pytest

import brute_force
import generators
import verifier
from fuzz.certificates import rejection
from pairs import KINDS, random_pair, written
from support import CASES, SPECS, cli, cli_json, conjunction, counter, held, model

SEEDS = range(int(os.environ.get("PROPERTY_SEEDS", "7")))
STORED = CASES / "certificates"


def stored(name):
    return json.loads((STORED / f"{name}.cert").read_text())


def perturbed(facts, texts, rng):
    """Facts that no search has found."""
    facts = json.loads(json.dumps(facts))
    for side, text in zip(facts["sides"], texts, strict=True):
        if not text.startswith("system") and rng.random() < 0.3:
            side["wires"] = [name for name in model(text).names if rng.random() < 0.3]
        for values in side.get("values", {}).values():
            if len(values) > 1 and rng.random() < 0.1:
                values.pop()
    if "timing" in facts and rng.random() < 0.3:
        step = [rng.randint(1, 3), rng.randint(1, 3)]
        slots = [[rng.randrange(x) for x in step]] * rng.randint(0, 1)
        pace = {"start": [rng.randint(0, 2)] * 2, "step": step, "early": [], "slots": slots}
        facts["timing"] = rng.choice([pace, rng.randint(0, 3)])
    wires = {name for side in facts["sides"] for name in side.get("wires", ())}
    equal = facts.get("invariant", {}).get("equal", {})
    for label, other in list(equal.items()):
        if {label.partition(":")[2], other.partition(":")[2]} & wires:
            del equal[label]
    return facts


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", KINDS)
def test_equivalences_against_brute_force(kind, seed, write, tmp_path):
    rng = random.Random(f"certificates {kind} {seed}")
    first, path = rng.choice([None, None, 2]), tmp_path / "proof.cert"
    texts = random_pair(kind, rng)
    while brute_force.compare(*map(model, texts), first).differences:
        texts = random_pair(kind, rng)
    engine = ["auto", "sat", "bdd"][seed % 3]
    result = verifier.equiv(*written(texts, write), first=first, engine=engine, certificate=path)
    assert (result.verdict, result.certificate) == ("proved", str(path)), result.notes
    content = json.loads(path.read_text())
    assert rejection(content) is None

    facts = content["facts"]
    for _ in range(12):
        changed, side = list(texts), rng.randrange(2)
        changed[side] = content["files"][side]["text"] = generators.mutant(texts[side], rng)
        content["files"][1 - side]["text"] = texts[1 - side]
        content["facts"] = perturbed(facts, changed, rng) if rng.random() < 0.6 else facts
        if brute_force.compare(*map(model, changed), first).differences:
            assert rejection(content) is not None


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("generate", [generators.program, generators.network])
def test_halting_against_brute_force(generate, seed, write, tmp_path, limit_effort):
    def time_of(text):
        read = model(text)
        halts = all(brute_force.halts_on(read, x) for x in brute_force.start_inputs(read))
        return max(brute_force.long_run(read).times.values()) if halts else None

    rng, text = random.Random(f"halting certificates {seed}"), None
    while text is None or not time_of(text):
        text = (
            generate(rng, inputs=rng.randint(0, 1)).rpartition("attention")[0]
            + "attention fixpoint"
        )
    if seed % 2:
        limit_effort({"certificates.unrolled_rounds": 0})
    path = write("m.nn" if text.startswith("system") else "m.bnl", text)
    verifier.halting(path, certificate=tmp_path / "proof.cert")
    content = json.loads((tmp_path / "proof.cert").read_text())
    assert ("invariant" in content["facts"]) == bool(seed % 2)
    assert rejection(content) is None
    time = content["claim"]["time"]
    assert rejection(content | {"claim": {"command": "halting", "time": time - 1}}) is not None
    others = [text.replace("fixpoint", x) for x in ("always", "every 1 from 9", "every 2")]
    for changed in [*others, *(generators.mutant(text, rng) for _ in range(8))]:
        content["files"][0]["text"] = changed
        if (needed := time_of(changed)) is None or needed > time:
            assert rejection(content) is not None


@pytest.mark.slow
@pytest.mark.parametrize("path", sorted(STORED.iterdir()), ids=lambda path: path.stem)
def test_certificates_of_format_1_stay_valid(path):
    assert verifier.recheck(path).verdict == "proved"


@pytest.mark.slow
@pytest.mark.parametrize(
    "arguments",
    [
        ("add", "--system", "2,1,3"),
        ("mul", "--system", "3,2,2", "--rounding", "truncate"),
        ("normalize", "--system", "2,1,2"),
        (
            "activation",
            "--system",
            "3,1,2",
            "--function",
            "f(x) = 0 if x < -0.3, x^2 + 1 otherwise",
        ),
    ],
)
def test_arithmetic(arguments, tmp_path):
    assert cli("arith", *arguments, "--certificate", "a.cert", cwd=tmp_path).returncode == 0
    content = json.loads((tmp_path / "a.cert").read_text())
    assert rejection(content) is None
    claim = content["claim"]
    rounding = {"nearest": "truncate", "truncate": "nearest"}[claim["rounding"]]
    for change in ({"rounding": rounding}, {"time": claim["time"] - 1}):
        assert "not true" in rejection(content | {"claim": claim | change})
    # Without the lemmas, the program is held against the reference circuits themselves.
    assert rejection(content | {"facts": {"sides": [{}]}}) is None


def test_a_weakened_invariant_is_rejected():
    content = stored("translation")
    equal = content["facts"]["invariant"]["equal"]
    del equal[next(label for label in equal if label.startswith("right:y_plus"))]
    assert "not true that" in rejection(content)
    content = stored("stalling")
    del content["facts"]["invariant"]["holds"]
    assert "not true that" in rejection(content)


def test_an_invariant_that_no_state_has_is_rejected():
    content = stored("stalling")
    content["facts"]["invariant"]["holds"] = "never :- false\nnever^0 = 0\n"
    assert "holds at the start" in rejection(content)


def test_a_false_lemma_is_rejected():
    content = stored("adder")
    lemmas = content["facts"]["sides"][0]["lemmas"]
    # The program still matches the lemma, so only the lemma's own proof can tell.
    reason = rejection(content | {"claim": content["claim"] | {"rounding": "truncate"}})
    assert reason == "it is not true that the lemma for `add` holds"
    lemmas["add"] = lemmas["add"].replace(" & ", " | ", 3)
    assert "not true that" in rejection(content)
    content = stored("adder")
    content["facts"]["sides"][0]["lemmas"]["mul"] = "a :- a"
    assert "does not use" in rejection(content)


def test_another_network_inside_is_rejected():
    content = stored("translation")
    network = content["files"][0]
    network["text"] = network["text"].replace("0.75*a", "0.5*a")
    assert "not true that" in rejection(content)


def test_a_wire_is_not_taken_to_hold_still():
    """If it were, x would seem to stay as it is from round 1 on."""
    blinking = "w :- !w\nw^0 = 0\nx :- w\nx^0 = 0\nz :- x\nz^0 = 0\ny :- x & !z\ny^0 = 0\n"
    files = [blinking + "print y\n", "y :- false\ny^0 = 0\n"]
    pace = {"start": [0, 0], "step": [4, 4], "early": [], "slots": [[3, 3]]}
    content = {
        "format": 1,
        "claim": {"command": "equiv"},
        "files": [{"name": "f.bnl", "text": x + "attention every 4 from 3"} for x in files],
        "facts": {"sides": [{"wires": ["w"]}, {}], "timing": pace, "invariant": {}},
    }
    assert "implies the claim" in rejection(content)


@pytest.mark.parametrize(
    "facts",
    [
        {"sides": []},
        {"sides": [{}, {}]},
        {"sides": [{}, {}], "timing": -1, "invariant": {}},
        {"sides": [{}, {}], "timing": 1, "invariant": {"equal": {"left:none": "1"}}},
        {"sides": [{}, {}], "timing": 1, "invariant": {"holds": "a :- b\nb :- a\na^0=0\nb^0=0"}},
        {"sides": [{}, {}], "timing": 1, "invariant": {"holds": "a :- ("}},
        {"sides": [{}, {"values": {"y": ["0", "1", "1"]}}], "timing": 1, "invariant": {}},
        {"sides": [{}, {"values": {"y": ["0", "1/3"]}}], "timing": 1, "invariant": {}},
        {"sides": [{}, {"wires": ["y"]}], "timing": 1, "invariant": {}},
        {"sides": [{}, {}], "timing": {"start": [0, 0], "step": [0, 0], "early": [], "slots": []}},
    ],
)
def test_facts_that_make_no_sense_are_rejected(facts, write):
    result = verifier.recheck(write("odd.cert", json.dumps(stored("and") | {"facts": facts})))
    assert result.verdict == "refuted"
    assert result.reason


@pytest.mark.slow
def test_exit_statuses(write):
    text = (STORED / "and.cert").read_text()
    status, report = cli_json("recheck", STORED / "and.cert")
    assert (status, report["claim"]) == (0, "and.bnl and and.nn are equivalent in binary")
    renamed = [text.replace('"and.nn"', name) for name in ('"and.txt"', r'"\ud800.nn"')]
    for damaged in (
        text[:-3],
        text[: len(text) // 2],
        "",
        "[1]",
        "[" * 100_000,
        "\0" * 999,
        *renamed,
    ):
        done = cli("recheck", write("damaged.cert", damaged))
        assert (done.returncode, done.stdout[:8]) == (1, "REJECTED")
    later = cli("recheck", write("later.cert", text.replace('"format": 1', '"format": 3')))
    assert (later.returncode, "upgrade" in later.stderr) == (2, True)
    assert cli("recheck", "missing.cert").returncode == 2


@pytest.mark.slow
def test_a_file_that_has_changed_since_is_noted(write, tmp_path):
    write("and.nn", (SPECS / "and_saturated.nn").read_text())
    _, report = cli_json("recheck", STORED / "and.cert", cwd=tmp_path)
    assert report["notes"] == ["and.nn now differs from the copy in the certificate"]


def test_a_recheck_says_how_it_has_read_a_doubtful_file(write, tmp_path):
    path, stored = write("m.bnet", "a, TRUE\nb, a\n"), tmp_path / "m.cert"
    assert verifier.transient(path, certificate=stored).proved
    assert any("is read as the constant true" in x for x in verifier.recheck(stored).notes)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="the stand-in is a script")
@pytest.mark.parametrize("answer, verdict", [("VERIFIED", "proved"), ("NOT VERIFIED", "refuted")])
def test_an_outside_checker_has_the_last_word(answer, verdict, write):
    checker = write(
        "checker",
        f"#!{sys.executable}\nimport sys, dratify\n"
        "formula, proof = (open(path).read() for path in sys.argv[1:])\n"
        "assert dratify.check_proof(dratify.parse_dimacs(formula), proof).ok\n"
        f"print('\\rs {answer}')\n",
    )
    checker.chmod(0o755)
    assert verifier.recheck(STORED / "adder.cert", checker=checker).verdict == verdict
    with pytest.raises(verifier.InputError, match="no such program"):
        verifier.recheck(STORED / "adder.cert", checker=checker.with_name("missing"))


@pytest.mark.parametrize("ending", ["kill -9 $$", "exit 137"])
def test_a_killed_checker_rejects_nothing(ending, write):
    (checker := write("checker", f"#!/bin/sh\n{ending}\n")).chmod(0o755)
    assert verifier.recheck(STORED / "adder.cert", checker=checker).verdict == "unknown"


def test_a_solver_that_lies_is_caught(monkeypatch):
    from pysat.solvers import Cadical195

    monkeypatch.setattr(Cadical195, "solve", lambda _: False)
    content = stored("adder")
    content["claim"]["rounding"] = "truncate"
    assert "LRAT checker does not confirm" in rejection(content)


def test_fixed_names_and_pairing_by_name_are_part_of_the_claim(write, tmp_path):
    left = write("l.bnl", "a :- a\nb :- b\nk :- k\ny :- a & !b | k\ny^0 = 0\nprint y")
    right = write("r.bnl", "b :- b\na :- a\ny :- a & !b\ny^0 = 0\nprint y")
    verifier.equiv(left, right, by_name=True, fix="k=0", certificate=tmp_path / "c")
    assert "with k=0" in verifier.recheck(tmp_path / "c").claim
    content = json.loads((tmp_path / "c").read_text())
    assert rejection(content) is None
    assert rejection(content | {"claim": {"command": "equiv"}}) is not None


@pytest.mark.slow
def test_a_run_too_long_to_unroll(write, tmp_path):
    top, lines = conjunction(20, "c"), counter(20).splitlines()
    text = "".join(f"{x} | {top}\n" if ":-" in x else f"{x}\n" for x in lines)
    verifier.halting(
        write("c.bnl", text + held(2) + "attention fixpoint"), certificate=tmp_path / "c"
    )
    result = verifier.recheck(tmp_path / "c")
    assert (result.verdict, result.claim.endswith("within 1,048,575 rounds")) == ("proved", True)


@pytest.mark.slow
@pytest.mark.parametrize(
    "arguments, status, reason",
    [
        (("arith", "add", "--system", "2,1,2", "--reference"), 0, "reference circuit"),
        (("arith", "add", "--system", "2,1,2", "--no-prove"), 0, "no proof was asked for"),
        (("equiv", "and.bnl", "and_saturated.nn"), 1, "nothing was proved"),
    ],
)
def test_where_there_is_no_certificate_it_is_said(arguments, status, reason, tmp_path):
    found, report = cli_json(*arguments, "--certificate", tmp_path / "c")
    assert (found, report["certificate"], list(tmp_path.iterdir())) == (status, None, [])
    assert reason in report["notes"][-1]
