"""`verify simplify` as users call it."""

import shutil
from fractions import Fraction
from math import comb

import pytest

import verifier
from bnlogic.models import terms
from support import SPECS, cli, cli_json, held
from verifier.checks.rules import networks
from verifier.checks.rules.phrasing import Phrasing


def vote(weights, bias, activation="heaviside"):
    total = " ".join(f"{w:+}*x{at}" for at, w in enumerate(weights))
    rule = f"y :- {activation}({total} {bias:+})\ny^0 = 0\nprint y\nattention rounds 1"
    return f"system 12 3 2\n{held(len(weights))}{rule}"


def test_the_rule_and_its_share_are_shown(tmp_path):
    done = cli("simplify", "and.nn", "-o", tmp_path / "r.bnl")
    assert "  rule     y :- a & b\n  share    y is true on 1/4 of the inputs (25%)" in done.stdout
    assert verifier.equiv(SPECS / "and.nn", tmp_path / "r.bnl").verdict == "proved"
    status, report = cli_json("simplify", tmp_path / "r.bnl", "-o", tmp_path / "s.bnl")
    assert (status, report["rules"], report["shares"]) == (0, ["y :- a & b"], {"y": "0.25"})


def test_a_majority_of_31_signs(write, tmp_path):
    result = verifier.simplify(
        write("m.nn", vote([1] * 31, 0, "sign")), tmp_path / "r.bnl", bipolar=True
    )
    assert (result.signs, result.shares) == (True, {"y": Fraction(1, 2)})
    assert result.size < 2000
    for ones in (15, 16):
        assert verifier.run(tmp_path / "r.bnl", "1" * ones + "0" * (31 - ones), outputs=1).outputs[
            0
        ].value == (ones == 16,)


def test_inputs_that_hardly_weigh_are_not_split(write, tmp_path):
    weights = [0.001 * (at % 9) for at in range(57)] + [2.1, 1.9, 2]
    result = verifier.simplify(write("m.nn", vote(weights, -3)), tmp_path / "r.bnl")
    assert result.size == 60 + 9
    assert result.shares == {"y": Fraction(comb(3, 2) + 1, 8)}


def test_rounding_is_a_part_of_the_rule(write, tmp_path):
    """Over the reals x1 alone would do, but 16 + 1 is 16 in this system."""
    text = f"system 3 3 2\nsum sequential\n{held(2)}y :- heaviside(16*x0 + x1 - 16*x0)\ny^0 = 0\n"
    result = verifier.simplify(
        write("m.nn", text + "print y\nattention rounds 1"), tmp_path / "r.bnl"
    )
    assert result.rules == ("y :- !x0 & x1",)


def test_a_program_loses_what_no_output_needs(write, tmp_path):
    text = """
        a :- a
        b :- b
        unread :- !unread & a
        off :- off & a
        spare :- !spare
        y :- a & b | a & !b | off & spare
        off^0 = 0
        spare^0 = 0
        y^0 = 0
        print y
    """
    assert verifier.simplify(write("p.bnl", text), tmp_path / "r.bnl").rules == ("y :- a",)
    assert verifier.info(tmp_path / "r.bnl").inputs == ("a", "b", "unread")


def test_a_helper_gives_way_to_the_names_of_the_network(write, tmp_path):
    text = (
        vote([1] * 9, -4.5).replace("x0", "part1").replace("y :", "part2 :").replace("y^", "part2^")
    )
    verifier.simplify(write("m.nn", text.replace("print y", "print part2, x1")), tmp_path / "r.bnl")
    found = verifier.info(tmp_path / "r.bnl")
    assert (found.inputs[0], found.printed) == ("part1", ("part2", "x1"))
    assert verifier.equiv(tmp_path / "m.nn", tmp_path / "r.bnl").verdict == "proved"


@pytest.mark.parametrize("fault", ["formula", "table", "program"])
def test_a_wrong_rule_is_never_written(fault, monkeypatch, tmp_path):
    formulas, tabulated = Phrasing.formulas, networks.tabulated

    def negated(self):
        parts, rules = formulas(self)
        return parts, list(map(terms.negate, rules))

    if fault == "table":
        monkeypatch.setattr(networks, "tabulated", lambda *x: (~tabulated(*x)[0], "a lie"))
    else:
        monkeypatch.setattr(Phrasing, "formulas", negated)
    text = held(2) + "y :- x0 & x1 | x0 & !x1\ny^0 = 0"
    (tmp_path / "p.bnl").write_text(text)
    with pytest.raises(verifier.ToolFault):
        source = tmp_path / "p.bnl" if fault == "program" else SPECS / "and.nn"
        verifier.simplify(source, tmp_path / "r.bnl", claim=None if fault == "program" else "y > 0")
    assert not (tmp_path / "r.bnl").exists()


@pytest.mark.parametrize(
    ("file", "options", "message"),
    [
        ("iris.nn", {}, "not bits: `setosa` is .* on the input [01,]+; give --claim F or --argmax"),
        ("iris.nn", {"claim": "true", "argmax": True}, "not both"),
        ("and.nn", {"argmax": True}, "two outputs"),
        ("and.bnl", {"bipolar": True}, "are for networks"),
        ("decay.nn", {}, "has a cycle"),
        ("and.nn", {"output": "r.nn"}, "extension is .bnl"),
    ],
)
def test_bad_input_writes_nothing(file, options, message, tmp_path):
    with pytest.raises(verifier.InputError, match=message):
        verifier.simplify(
            SPECS / file, **options | {"output": tmp_path / options.get("output", "r.bnl")}
        )
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_out_of_time_writes_nothing(write, tmp_path):
    path = write("m.nn", vote([1 + at / 64 for at in range(48)], -33))
    status, report = cli_json("simplify", path, "-o", tmp_path / "r.bnl", "--timeout", 1)
    assert (status, report["written"], (tmp_path / "r.bnl").exists()) == (3, False, False)


def test_both_commands_in_a_spec_file(write, tmp_path):
    shutil.copy(SPECS / "and.nn", tmp_path)
    path = write(
        "s.toml",
        '[[check]]\nrun = "simplify and.nn -o r.bnl"\n'
        '[[check]]\nrun = "explain r.bnl --input 01"\nresult = { reason = { a = "0" } }',
    )
    assert verifier.check(path, report=tmp_path / "r.html").status == 0
