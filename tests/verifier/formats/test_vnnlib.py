"""VNN-LIB files of both versions, and the linear terms of `--assume` and `--always`."""

import re
from dataclasses import replace
from fractions import Fraction

import pytest

import verifier
from bnlogic.numbers.ieee import INFINITY
from support import CASES, model
from verifier import InputError
from verifier.formats.arguments.conditions import read_condition
from verifier.formats.arguments.reading import Reading
from verifier.formats.files import Source
from verifier.formats.vnnlib import read_vnnlib

FAULTS = CASES / "faults"
PATH = FAULTS / "relu_diff.onnx"
(NETWORK,) = Reading().load([str(PATH)], [])
V1 = "(declare-const X_0 Real)(declare-const X_1 Real)(declare-const Y_0 Real)\n"
V2 = "(vnnlib-version <2.0>)(declare-network n (declare-input X real [1, 2])"
V2 += "(declare-output Y float32 []))\n"


def read(text, assumed=None):
    source = Source.of_text("p.vnnlib", text)
    return *read_vnnlib(source, NETWORK, assumed), source.notes


def formula(text):
    return read_condition("--always", text, NETWORK, {x: at for at, x in enumerate(NETWORK.names)})


@pytest.mark.parametrize(
    "name",
    [
        "two_boxes",
        "one_or_decimal",
        "after_check_sat",
        "v2",
        "declare_fun",
        "const_arith",
        "linear",
    ],
)
def test_files_that_were_misread_or_refused(name):
    result = verifier.prove(PATH, FAULTS / f"{name}.vnnlib")
    assert result.verdict == "refuted"
    noted = sum("X_1 = 0.3000000119" in note for note in result.notes)
    assert noted == (name in ("two_boxes", "one_or_decimal"))


@pytest.mark.parametrize(
    ("text", "safe"),
    [
        (V1 + "(assert (!= Y_0 1))", "Y_0 == 1"),
        (V1 + "(assert (distinct Y_0 X_0 1))", "Y_0 == X_0 | Y_0 == 1 | X_0 == 1"),
        (V1 + "(assert (> (- Y_0 X_0 X_1) (* 2 (/ 1 4) 2)))", "Y_0 - (X_0 + X_1) <= 1"),
        (V1 + "(assert (> (* (- 2) Y_0) (/ (+ X_0 1) 3)))", "(X_0 + 1)/3 >= -2*Y_0"),
        (V1 + "(assert (=> (> X_0 0) (> X_1 0) (> Y_0 0)))", "X_0 > 0 & X_1 > 0 & Y_0 <= 0"),
        (V1 + '(set-info :a "; ) ""(\n")(set-info :b |;\n)|)(assert (> |Y_0| 0))', "Y_0 <= 0"),
        (V1 + '(assert (> Y_0 0)) ; "\n(exit)(assert false)', "Y_0 <= 0"),
        (V2 + "(assert (== (+ X [0,1] Y) X[0, 0]))", "X_1 + Y_0 != X_0"),
    ],
    ids=range(8),
)
def test_a_file_says_what_a_formula_does(text, safe):
    ours, theirs = read(text)[1], formula(safe)
    states = [[a, b, 0, y] for a in range(-2, 3) for b in range(-2, 3) for y in range(-2, 3)]
    assert NETWORK.printed == (3,)
    assert [ours.holds(x) for x in states] == [theirs.holds(x) for x in states]
    assert len({ours.holds(x) for x in states}) == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (V1 + "(push 1)", "2:1: the command `push`"),
        (V1 + "(assert (let ((a 1)) (> Y_0 a)))", "2:9: this use of `let`"),
        (V1 + "(assert (> (/ 1 Y_0) 0))", "2:12: a divisor"),
        (V1 + "(assert (> (/ Y_0 0) 0))", "2:12: a divisor"),
        (V1 + "(assert (> Y_0))", "2:9: `>` takes at least two"),
        (V1 + "(assert (not true false))", "2:9: `not` takes one"),
        (V1 + "(assert (= (> Y_0 0) true))", "2:9: `=` takes variables"),
        (V1 + '(set-info :a "b)', '2:14: this `"` is never closed'),
        (V1 + "(check-sat)(assert (> Y_0 0))", "2:1: no assertion before"),
        (V1 + "(assert (> X_0 0))", "2:9: no assertion mentions"),
        (V1 + "(assert (> X_1 1))\n(assert (< X_1 1))(assert (> Y_0 0))", "3:9: .*`X_1`"),
        (V1 + "(declare-fun X_0 (Real) Real)", "2:1: a variable is"),
        ("\n(declare-const X_0 Real)", "2:1: it declares 1 inputs"),
        (V2.replace("2.0", "3.0"), "1:1: the version `3.0`"),
        (V2.replace("real", "int8"), "1:59: the type `int8`"),
        (V2.replace("1, 2", "2, 2"), "1:23: it declares 4 inputs"),
        (V2.replace("(declare-o", '(declare-hidden H real [1] "h")(declare-o'), "1:71: `declare-h"),
        (V2 + V2, "2:23: a query about several networks"),
        (V2 + "(assert (> X[0,2] Y))", "2:12: `X.0,2.` is no element"),
        (V2 + "(assert (> X[1] Y))", "2:12: `X.1.` is no element"),
        (V2 + "(assert (> X Y))", "2:12: `X` is no element"),
    ],
    ids=lambda x: x[-24:],
)
def test_every_error_names_its_line(text, message):
    with pytest.raises(InputError, match=f"p.vnnlib:{message}"):
        read(text)


def test_tensors_are_laid_out_as_the_models_are():
    network = model("system float32\n" + "".join(f"x{at} :- x{at}\n" for at in range(6)))
    network = replace(network, shapes=(((1, 2, 3),), ((6,),)))
    text = "(declare-network n (declare-input X real [2,3]) (declare-output Y real [6]))"
    text += "(assert (> X[1,0] Y[0]))"
    assert read_vnnlib(Source.of_text("p", text), network)[1].variables == [3, 0]
    with pytest.raises(InputError, match=re.escape("inputs of shape [3, 2]")):
        read_vnnlib(Source.of_text("p", text.replace("2,3", "3,2")), network)


def test_notes_tell_what_is_left_out():
    assert "after `(check-sat)`" in read(V1 + "(assert (> Y_0 0))(check-sat)(assert false)")[2][0]
    assert "taken exactly" in read(V2 + "(assert (> Y 0.1))")[2][0]
    assert "bounds on X_0" in read(V1 + "(assert (or (> Y_0 0) (< 1 X_0 0)))")[2][0]


def test_an_assumption_joins_the_files_intervals():
    inputs, safe, _ = read(V1 + "(assert (and (<= X_1 0.3) (> Y_0 0)))", formula("X_1 == 0.3"))
    state = [0, Fraction("0.300000011920928955078125"), 0, 1]
    assert (inputs.holds(state), safe.holds(state)) == (True, False)


@pytest.mark.parametrize(
    "text",
    [
        "X_0/2/3 == 1",
        "X_0 == 36/2/3",
        "((X_0 + X_1)) * 2 == 16 & ((X_1 == 2))",
        "!((X_0) - -X_1 < 8)",
        "1 - (X_0 - (X_1 - 1)) == -4",
        "0 + X_0 > 5 -> 1 * (3*X_1) == X_0",
        "(" * 5000 + "X_0" + ")" * 5000 + " == 6",
    ],
    ids=range(7),
)
def test_linear_terms(text):
    assert formula(text).holds([6, 2])
    assert not formula(text).holds([7, 0])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("X_0 * X_1 > 0", "1:5: a product"),
        ("1/X_0 > 0", "1:2: a divisor"),
        ("(X_0 + 1)", "1:9: exp"),
    ],
)
def test_terms_that_are_not_linear(text, message):
    with pytest.raises(InputError, match=message):
        formula(text)


def test_an_attention_has_no_sums():
    with pytest.raises(InputError, match="give the sum a node"):
        model("system float16\na :- a\nattention when a + a > 0")


def test_infinities_that_cancel_violate_any_claim():
    for text in ("X_0 - X_1 > 1", "!(X_0 - X_1 > 1)"):
        assert not formula(text).holds([INFINITY, INFINITY])
    assert formula("X_0 + X_1 > 1").holds([INFINITY, INFINITY])
