"""The kinds `unrolling` and `fixed-points`: forged facts and changed models are rejected."""

import json
import re
from itertools import product

import pytest

import verifier
from fuzz.certificates import rejection
from support import SPECS, cli_json, counter, held

# With x the run settles in round 2, and without it b blinks.
LATCH = "x :- x\na :- x\na^0 = 0\nb :- a | !x & !b\nb^0 = 0\n"
# y halves its way down to 0.
HALVING = "system 1 1 2\nrounding truncate\ny :- 0.5*y\ny^0 = 1\n"


@pytest.fixture
def certified(write, tmp_path):
    def certify(command, text=LATCH, **flags):
        path = write("m.nn" if text.startswith("system") else "m.bnl", text)
        result = command(path, certificate=tmp_path / "c", **flags)
        assert result.certificate, result.notes
        content = json.loads((tmp_path / "c").read_text())
        assert rejection(content) is None
        return content

    return certify


def altered(content, claim=(), facts=(), text=None):
    files = content["files"] if text is None else [content["files"][0] | {"text": text}]
    claim, facts = content["claim"] | dict(claim), content["facts"] | dict(facts)
    return rejection(content | {"claim": claim, "files": files, "facts": facts})


def test_a_forged_transient_time_is_rejected(certified):
    content = certified(verifier.transient)
    assert content["claim"] == {"command": "transient", "time": 2}
    quick = {"time": 0, "periods": [2], "given": ["!state:x"]}
    assert "witness takes 3 rounds" in altered(content, {"time": 3})
    assert "takes longer" in altered(content, {"time": 0}, {"witnesses": ["0"]})
    for cases, reason in [
        ([], "each start state is in a case"),
        ([quick], "each start state is in a case"),
        ([quick, quick | {"given": ["state:x", "!state:x"]}], "each start state is in a case"),
        ([quick, quick | {"given": ["state:x"]}], "in its attractor by round 0"),
        ([quick | {"given": ["1"]}], "in its attractor by round 0"),
        ([{"time": 0, "periods": []}], "in its attractor by round 0"),
        ([{"time": 0, "periods": [0]}], "malformed"),
    ]:
        assert reason in altered(content, {"time": 0}, {"witnesses": ["0"], "cases": cases})


def test_a_slower_model_under_a_transient_time_is_rejected(certified):
    slower = LATCH + "".join(f"d{at + 1} :- d{at}\nd{at + 1}^0 = 0\n" for at in range(3))
    slower += "d0 :- !x\nd0^0 = 0\n"
    assert "in its attractor by round 2" in altered(certified(verifier.transient), text=slower)


def test_a_shorter_rule_must_equal_the_models(certified):
    rows = product(*([f"x{at}", f"!x{at}"] for at in range(5)))
    table = " | ".join(" & ".join(row) for row in rows if "x4" in row or "x3" in row)
    content = certified(verifier.transient, text := held(5) + f"y :- {table}\ny^0 = 0\n")
    (rule,) = content["facts"]["rules"].values()
    assert len(rule) < len(table)
    assert "shorter rule equals" in altered(content, text=text.replace("y :- ", "y :- !x0 & !y | "))
    still = {"witnesses": ["0,0,0,0,0"], "cases": [{"time": 0, "periods": [1]}]}
    for label, rule, reason in [
        ("state:y", "p :- false\np^0 = 0\n", "shorter rule equals"),
        ("!state:y", "p :- true\np^0 = 0\n", "not for one bit"),
        ("state:y", "p :- false\np^0 = 0\nq :- p\nq^0 = 0\nprint p, q", "not for one bit"),
    ]:
        assert reason in altered(content, {"time": 0}, still | {"rules": {label: rule}})


@pytest.mark.slow
def test_a_list_of_values_that_hides_a_run_is_rejected(certified):
    content = certified(verifier.transient, "system 1 1 2\nx :- x\ny :- x\ny^0 = 0\n")
    forged = {"values": {"y": ["0"]}, "witnesses": ["0"], "cases": [{"time": 0, "periods": [1]}]}
    assert "in its attractor by round 0" in altered(content, {"time": 0}, forged)
    assert certified(verifier.transient, HALVING)["claim"]["time"] > 1


def test_a_forged_list_of_attractors_is_rejected(certified):
    content = certified(verifier.attractors)
    fixed, blinking = content["claim"]["cycles"]
    assert (fixed, blinking["period"]) == ({"period": 1, "state": "1,1,1"}, 2)
    phases = [{"period": 2, "state": x} for x in ("0,0,0", "0,0,1")]
    for cycles, witnesses, reason in [
        ([fixed], ["1"], "no run ends in a further one"),
        ([fixed, blinking], ["1"], "not one witness for each"),
        ([fixed, blinking], ["1", "1"], "witness 2 ends in"),
        ([fixed, blinking], ["1", "2"], "no input"),
        ([fixed, blinking | {"period": 4}], ["1", "0"], "witness 2 ends in"),
        ([fixed | {"state": "1,0,0"}, blinking], ["1", "0"], "witness 1 ends in"),
        ([fixed, *phases], ["1", "0", "0"], "twice"),
    ]:
        assert reason in altered(content, {"cycles": cycles}, {"witnesses": witnesses})
    assert "meets --where" in altered(content, {"where": "b"})
    assert "no input" in altered(content, {"assume": "x"})


def test_a_model_with_a_further_attractor_is_rejected(certified):
    content = certified(verifier.attractors, LATCH + "z :- false\n")
    facts = {"witnesses": ["1,0", "0,0"]}
    assert altered(content, (), facts) is None
    assert "a further one" in altered(content, (), facts, LATCH + "z :- z\n")


@pytest.mark.slow
def test_fixed_points_need_no_unrolling_where_all_are_reached(certified):
    text = re.sub("(:- .*)", r"\1 & on", counter(8)) + "on :- on\n"
    content = certified(verifier.fixed_points, text)
    assert (content["facts"]["kind"], len(content["claim"]["states"])) == ("fixed-points", 1)
    assert "no further fixed point" in altered(content, {"states": []}, {"witnesses": []})
    assert "no further fixed point" in altered(content, text=text.replace("& on", "& false"))


def test_a_fixed_point_that_is_not_reached_does_not_count(certified):
    text = "a :- b\nb :- a\na^0 = 0\nb^0 = 0\n"
    content = certified(verifier.fixed_points, text)
    assert (content["facts"]["kind"], content["claim"]["states"]) == ("unrolling", ["0,0"])
    assert "witness 2" in altered(content, {"states": ["0,0", "1,1"]}, {"witnesses": ["", ""]})
    assert "a further one" in altered(content, {"all_states": True}, {"witnesses": ["0,0"]})


def test_an_ending_holds_in_every_state_of_a_cycle(certified):
    content = certified(verifier.prove, ends_in="b", assume="x")
    cases = {"cases": [{"time": 3, "periods": [1, 2]}]}
    assert "every run ends where" in altered(content, {"assume": "true"}, cases)
    assert "every run ends where" in altered(content, text=LATCH.replace("a :- x", "a :- !x"))
    assert "do not prove" in altered(content, {"always": "b", "ends_in": None})


@pytest.mark.slow
def test_an_sc_program_starts_by_its_terminal_clauses(tmp_path):
    text = (SPECS / "parity.sc").read_text()
    for command, flags in [
        (verifier.transient, {}),
        (verifier.attractors, {}),
        (verifier.fixed_points, {"all_states": True, "where": "p & q"}),
        (verifier.prove, {"assume": "p & !q & !r", "always": "Odd"}),
        (verifier.prove, {"assume": "p & !q & !r", "ends_in": "Odd"}),
    ]:
        assert command(SPECS / "parity.sc", certificate=tmp_path / "c", **flags).certificate
        content = json.loads((tmp_path / "c").read_text())
        assert rejection(content) is None
        if command is verifier.prove:
            assert "not true" in altered(content, text=text.replace("(0) :- p", "(0) :- q"))


def test_a_self_feeding_circuit_has_none(write, tmp_path):
    result = verifier.transient(
        write("c.aag", "aag 1 0 1 1 0\n2 3\n2\n"), certificate=tmp_path / "c"
    )
    assert (result.time, result.certificate) == (0, None)
    assert "self-feeding" in result.notes[-1]


@pytest.mark.slow
def test_the_commands_say_what_was_stored(write, tmp_path):
    write("m.bnl", LATCH)
    for arguments, claim in [
        (["transient", "--fix", "x=1"], "m.bnl with x=1 has a transient time of exactly 2"),
        (
            ["attractors", "--all-states"],
            "m.bnl reaches exactly 2 attractors, from all states: 1 of period 1, 1 of period 2",
        ),
    ]:
        assert cli_json(*arguments, "m.bnl", "--certificate", "c", cwd=tmp_path)[0] == 0
        status, report = cli_json("recheck", "c", cwd=tmp_path)
        assert (status, report["claim"]) == (0, claim)


@pytest.mark.slow
@pytest.mark.parametrize(
    "command, text, flags, reason",
    [
        (verifier.fixed_points, held(30), {}, "past --limit"),
        (verifier.attractors, LATCH, {"basins": True}, "--basins are counted"),
        (verifier.attractors, LATCH, {"show": "b"}, "--show and --by are counted"),
        (verifier.attractors, counter(18), {}, "too long to unroll"),
        (verifier.transient, "system float16\ny :- 0.5*y\ny^0 = 1\n", {}, "IEEE"),
    ],
)
def test_where_there_is_no_certificate_it_is_said(command, text, flags, reason, write, tmp_path):
    path = write("m.nn" if text.startswith("system") else "m.bnl", text)
    result = command(path, certificate=tmp_path / "c", **flags)
    assert (result.verdict, result.certificate) == ("proved", None)
    assert reason in result.notes[-1]
    assert not (tmp_path / "c").exists()
