"""`verify prove --around`."""

from fractions import Fraction

import numpy as np
import pytest

import verifier
from support import CASES, cli, cli_json
from verifier import InputError
from verifier.checks.properties import PropertyProof, Violation
from verifier.checks.robustness import brackets

EXPORTS = CASES / "exports"
# It decides for 0 while a ≥ b, so around (1, 0) the largest radius is 1/2.
LARGER = "system float32\na :- a\nb :- b\nprint a, b\nattention rounds 1"


@pytest.fixture
def larger(write):
    return write("larger.nn", LARGER)


@pytest.mark.parametrize(
    ("around", "options", "verdict"),
    [
        ("1,0", {"radius": 0.5}, "proved"),
        ("[1, 0]", {"radius": "0.5001"}, "refuted"),
        ([0, 1], {"radius": 0.5}, "refuted"),
        (np.float32([[1, 0.5]]), {"radius": 0.25}, "proved"),
        ("1,1", {"radius": 9, "range": "1,1"}, "proved"),
        ("1,0", {"radius": 0.6, "assume": "b <= 0.25"}, "proved"),
        ("1,0", {"radius": 1, "range": (0, 1.5), "always": "a <= 1.5 & b >= 0"}, "proved"),
    ],
)
def test_one_point(around, options, verdict, larger):
    assert verifier.prove(larger, around=around, **options).verdict == verdict


@pytest.mark.slow
def test_rows_of_files(larger, write, tmp_path):
    np.save(array := tmp_path / "x.npy", np.float32([[[1], [0]], [[0], [0.25]], [[-1], [1]]]))
    labelled = write("x.csv", "label;a;b\n7;1;0\n7;0;0,25\n7;-1;1\n")
    for path in (array, labelled, write("y.csv", "1,0,cat\n0,0.25,dog\n-1,1,dog\n")):
        result = verifier.prove(larger, around=path, radius=0.25)
        rows = [(x.decision, x.verdict) for x in result.points]
        assert rows == [(0, "proved"), (1, "refuted"), (1, "proved")]
        assert result.counterexample == result.points[1].counterexample
    text = cli("prove", larger, "--around", labelled, "--radius", "0.25").stdout
    assert "does not keep its decision within 0.25 of each of 3 points" in text
    assert "2 proved, 1 refuted" in text


@pytest.mark.slow
def test_the_largest_radius(larger):
    status, report = cli_json("prove", larger, "--around", "1,0", "--radius", "max")
    (point,) = report["points"]
    low, high = Fraction(point["proved_radius"]), Fraction(point["refuted_radius"])
    assert (status, low <= 0.5 < high <= low * 1.011) == (0, True)
    a, b = map(Fraction, report["counterexample"]["input"].values())
    assert (b > a, max(abs(a - 1), abs(b))) == (True, high)
    (point,) = verifier.prove(
        larger, around="1,0", radius="max", range="0,1", assume="b <= 0"
    ).points
    assert (point.proved_radius, point.refuted_radius) == (1, None)


@pytest.mark.parametrize(("proved", "refuted"), [(3, 3), (2, 5), (0, 0), (1e9, 1e9), (1, 1e40)])
def test_a_bracket_closes_in_on_what_is_too_hard(proved, refuted):
    asked = []

    def ask(radius):
        asked.append(radius)
        return (
            PropertyProof("")
            if radius <= proved
            else Violation("", ((radius + 1,),), 0)
            if radius > refuted
            else None
        )

    *_, last = brackets([1], 10**30, ask)
    slack = max(refuted - proved, refuted / 99, 1e-9)
    assert proved - slack <= last.proved <= proved
    assert refuted < last.refuted <= refuted + slack if refuted < 1e30 else last.refuted is None
    assert len(asked) < 45


def test_the_one_logit_before_a_sigmoid_decides_by_its_sign():
    path, flower = EXPORTS / "sigm.onnx", "5.1,3.5,1.4,0.2"
    (logit,) = verifier.run(path, flower).outputs[0].value
    assert verifier.prove(path, around=flower, radius=1e-3).points[0].decision == (logit > 0)
    (other,) = verifier.prove(path, around=flower, radius=99).counterexample.value
    assert (other > 0) != (logit > 0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"around": "1,0"}, "go together"),
        ({"around": "1,0", "radius": -1}, "negative"),
        ({"around": "1,0,2", "radius": 1}, "3 values, and .* takes 2"),
        ({"around": "1,x", "radius": 1}, "point 1: `b`"),
        ({"around": [1, float("nan")], "radius": 1}, "point 1: `b`"),
        ({"around": "1,2", "radius": 1, "range": "0,1"}, "b = 2 is outside --range"),
        ({"around": "1,0", "radius": 1, "range": "1,0"}, "LO,HI"),
        ({"around": "missing.npy", "radius": 1}, "cannot be read"),
    ],
)
def test_bad_input(options, message, larger):
    with pytest.raises(InputError, match=message):
        verifier.prove(larger, **options)


def test_what_is_ambiguous_is_refused(larger, write):
    with pytest.raises(InputError, match="name the other `label`"):
        verifier.prove(larger, around=write("x.csv", "7,1,0\n8,0,1\n"), radius=1)
    with pytest.raises(InputError, match="single output"):
        verifier.prove(EXPORTS / "skl_reg.onnx", around="1,2,3,4", radius=1)


def test_a_series_goes_by_its_labels(write):
    pandas = pytest.importorskip("pandas")
    rules = "a :- a\nb :- b\ny :- a - b\ny^0 = 0\nprint y\nattention rounds 1"
    path, claim = write("m.nn", f"system 4 2 2\n{rules}"), {"radius": 0.25, "always": "y >= 0"}
    assert (
        verifier.prove(path, around=pandas.Series({"b": 2, "a": 1}), **claim).verdict == "refuted"
    )
    assert verifier.prove(path, around=pandas.Series({"b": 1, "a": 2}), **claim).verdict == "proved"
    with pytest.raises(verifier.InputError, match="`b`"):
        verifier.prove(path, around={"a": 1, "c": 2}, **claim)
