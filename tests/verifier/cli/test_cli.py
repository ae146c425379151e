import os
import shlex
import subprocess
import sys

import pytest

import verifier
from support import COMMAND, ENVIRONMENT, cli, cli_json


@pytest.mark.slow
def test_a_refutation_on_the_terminal():
    done = cli("equiv", "and.bnl", "and_saturated.nn")
    assert done.returncode == 1
    assert done.stdout == (
        "REFUTED  and.bnl and and_saturated.nn differ in binary\n"
        "\n"
        "  input    a = 1, b = 1\n"
        "  output 0 and.bnl,          round 1   y = 1\n"
        "           and_saturated.nn, round 1   y = 0.5\n"
        "\n"
        "  and_saturated.nn:5   y :- relu(a + b - 1)\n"
        "                       1 + 1 = 2 became 1.5, the greatest number in (2,1,2)\n"
        "\n"
        "  replay   verify run and.bnl --input a=1,b=1 --trace\n"
        "           verify run and_saturated.nn --input a=1,b=1 --trace\n"
        "  numbers  (2,1,2), sum pairwise\n"
    )


@pytest.mark.slow
def test_the_replay_command_works_with_awkward_names(write, tmp_path):
    write("it's; here.bnl", '"a,=$(b)" :- "a,=$(b)"')
    write("other.bnl", "c :- 0")
    report = cli("equiv", "it's; here.bnl", "other.bnl", cwd=tmp_path).stdout
    command = shlex.split(report.split("replay ")[1].splitlines()[0])
    status, replayed = cli_json(*command[1:], cwd=tmp_path)
    assert (status, replayed["outputs"][1]) == (0, {"round": 1, "value": ["1"]})


@pytest.mark.slow
def test_equiv_as_json():
    status, report = cli_json("equiv", "and.bnl", "and.nn", "--engine", "sat", "--no-cache")
    assert (status, report["verdict"], report["kind"]) == (0, "proved", "in-binary")
    assert (report["delay"], report["notes"]) == ({"value": 1, "exact": True}, [])
    assert report["method"]
    assert report["seconds"] > 0
    status, report = cli_json("equiv", "and.bnl", "and_saturated.nn")
    expected = {
        "input": {"a": "1", "b": "1"},
        "index": 0,
        "left": {"round": 1, "value": ["1"]},
        "right": {"round": 1, "value": ["0.5"]},
        "replayed": True,
    }
    assert status == 1
    assert expected.items() <= report["counterexample"].items()


@pytest.mark.slow
def test_run_and_info_as_json():
    assert cli_json("run", "blinker.bnl", "--input", "0")[1]["outputs"] == [
        {"round": 2, "value": ["0", "1"]}
    ]
    _, report = cli_json("run", "neuron.nn", "--input", "-2,-9", "--rounds", "1", "--trace")
    assert report["trace"][1] == {"a": "-2", "b": "-9", "s": "37", "t": "0"}
    _, report = cli_json("info", "blinker.bnl")
    assert [report[key] for key in ("inputs", "printed", "size", "depth")] == [
        ["Y"],
        ["X", "Z"],
        8,
        1,
    ]


@pytest.mark.slow
def test_an_unproved_translation_has_no_verdict_and_the_same_bytes(tmp_path):
    status, report = cli_json("translate", "once.bnl", "-o", tmp_path / "a.nn", "--no-prove")
    assert (status, report["verdict"]) == (0, None)
    assert cli("translate", "once.bnl", "-o", tmp_path / "b.nn").returncode == 0
    assert (tmp_path / "a.nn").read_bytes() == (tmp_path / "b.nn").read_bytes()


@pytest.mark.slow
def test_bad_input_shows_the_line_and_writes_nothing(write, tmp_path):
    write("bad.bnl", "GATA3 :- 1\n\tb :- !Gata3\n")
    done = cli("translate", "bad.bnl", "-o", "out.nn", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr == (
        "error: bad.bnl:2:8: `Gata3` has no rule; did you mean `GATA3`?\n"
        "   b :- !Gata3\n         ^\n"
    )
    assert os.listdir(tmp_path) == ["bad.bnl"]
    _, report = cli_json("info", "bad.bnl", cwd=tmp_path)
    assert [report["error"][key] for key in ("file", "line", "column")] == ["bad.bnl", 2, 8]


@pytest.mark.slow
@pytest.mark.parametrize(
    "command",
    [
        "equiv and.bnl",
        "equiv and.bnl missing.nn",
        "equiv and.bnl . ",
        "equiv and.bnl and.nn --first 0",
        "equiv and.bnl and.nn --timeout nan",
        "equiv and.bnl and.nn --engine magic",
        "run and.bnl",
        "run and.bnl --input 11 --rounds 1 --outputs 1",
        "run counter.bnl --input 0000 --rounds 99999999999",
        "translate and.bnl -o out.txt",
        "translate and.bnl -o nowhere/out.nn",
        "translate and.bnl -o out.nn --system 4,2",
        "translate and.bnl -o out.nn --system 4,999999,2",
        "info and.bnl --graph out.png",
    ],
)
def test_bad_usage_is_status_2_and_one_json_object(command):
    status, report = cli_json(*command.split())
    assert status == 2
    assert report["error"].keys() == {"message", "file", "line", "column"}


@pytest.mark.slow
@pytest.mark.parametrize(("flag", "hint"), [("--async", "synchronous"), ("--knockout=X", "--fix")])
def test_a_flag_of_another_tool_gets_a_hint(flag, hint):
    done = cli("attractors", "toggle.bnet", flag)
    assert (done.returncode, hint in done.stderr) == (2, True)


def test_help_loads_no_solver():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], "--help"],
        env=ENVIRONMENT,
        capture_output=True,
        text=True,
    )
    assert "equiv" in done.stdout
    assert not {"pysat", "dd", "rich", "bnlogic"} & set(done.stderr.split())


def test_every_public_name_exists():
    assert all(getattr(verifier, name).__name__ == name for name in verifier.__all__)
