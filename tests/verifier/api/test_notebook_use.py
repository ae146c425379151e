"""Arguments as a notebook has them, and results as it shows them."""

import ast
import json
import pickle
import warnings
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

import verifier
from support import ROOT, SPECS, cli, held
from verifier import InputError

NEURON, THREE = SPECS / "neuron.nn", SPECS / "three_rules.bnl"


@pytest.mark.parametrize(
    "given",
    [
        [-2, -0.9],
        np.array([[-2, -0.9]], np.float32),
        (np.int64(-2), np.float16(-0.9)),
        {"b": -0.9, "a": -2.0},
        pd.Series({"b": -0.9, "a": -2}, dtype="float32"),
        pd.Series([-2, -0.9]),
    ],
)
def test_inputs_of_any_numeric_type(given):
    assert verifier.run(NEURON, given) == verifier.run(NEURON, "a=-2,b=-0.9")


def test_a_series_goes_by_its_labels():
    state = pd.Series({"Z": True, "X": False, "Y": False})
    assert verifier.run(THREE, state, trace=True).trace[0] == {"X": 0, "Y": 0, "Z": 1}
    assert verifier.attractors(THREE, fix=state[["Z"]], limit=np.int8(1)).fix == {"Z": 1}


def test_a_float32_is_not_rounded_and_keeps_its_special_values():
    model = verifier.parse("system float32\na :- a\nb :- b\nc :- c", "nn")
    given = np.array([0.1, -0.0, np.inf], np.float32)
    result = verifier.run(model, given, rounds=0)
    assert list(map(repr, map(float, result.outputs[0].value))) == list(map(repr, given.tolist()))
    assert not result.notes


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        ("prove", {"always": "X", "assume": ["X", "Y"]}, "`assume` takes text"),
        ("attractors", {"limit": 2.5}, "`limit` takes a whole number, and not 2.5"),
        ("attractors", {"limit": "5"}, "`limit` takes a whole number"),
        ("attractors", {"limit": None}, "`limit` takes a whole number"),
        ("attractors", {"basins": "no"}, "`basins` takes True or False"),
        ("attractors", {"timeout": "5"}, "`timeout` takes a number"),
        ("attractors", {"fix": ["X"]}, "`fix` takes text or a mapping"),
        ("attractors", {"fix": {"X": None}}, "`X` takes a number"),
        ("attractors", {"progress": True}, "`progress` takes a function"),
        ("equiv", {"right": {"X": "Y"}}, "`right` takes text or a path"),
        ("run", {"input": {0, 1}}, "`input` takes"),
        ("run", {"input": [0, 1, [1]]}, "`Z` takes a number"),
        ("run", {"input": [0, 1, np.nan]}, "`nan` is not a number"),
        ("run", {"input": pd.DataFrame({"X": [1]})}, "no DataFrame"),
        ("run", {"input": pd.Series([0, 1, 1], ["X", "Y", "Y"])}, "`Y` is given twice"),
        ("run", {"input": pd.Series([0, 1, 1], [2, 1, 0])}, "is not an input"),
    ],
)
def test_wrong_types(function, arguments, message):
    with pytest.raises(InputError, match=message):
        getattr(verifier, function)(THREE, **arguments)


def test_a_function_can_be_sent_to_a_process_pool():
    assert pickle.loads(pickle.dumps(verifier.attractors)) is verifier.attractors


def test_a_result_that_is_not_proved_cannot_pass_quietly():
    good, bad = (
        verifier.equiv(SPECS / "and.bnl", SPECS / x) for x in ("and.nn", "and_saturated.nn")
    )
    assert (good.proved, bad.proved, good.require() is good) == (True, False, True)
    with warnings.catch_warnings(action="error"):
        assert good
    with pytest.warns(UserWarning, match="refuted; test `result.proved`") as caught:
        assert bad
    assert caught[0].filename == __file__
    with pytest.raises(verifier.NotProved, match=r"REFUTED(?s:.*)a = 1, b = 1") as raised:
        bad.require()
    assert pickle.loads(pickle.dumps(raised.value)).result == bad


def test_results_print_as_the_terminal_does():
    assert f"{verifier.run(THREE, '001')}\n" == cli("run", THREE, "--input", "001").stdout


def test_names_stay_text_in_a_cell():
    model = verifier.parse('"<i>" :- !"<i>"', "bnl", name="<u>")
    for result in (verifier.attractors(model), verifier.run(model, "0"), verifier.halting(model)):
        page = result._repr_html_()
        assert ("&lt;i&gt;" in page, "<i>" in page, "<u>" in page) == (True, False, False)


def test_tables_become_frames_with_exact_values():
    frame = verifier.attractors(THREE, basins=True).to_frame()
    assert frame.index.names == ["attractor", "period", "basin", "round"]
    assert frame.loc[2, "X"].tolist() == [0, 0, 1, 1]
    assert verifier.fixed_points(THREE).to_frame().loc[1].to_dict() == {"X": 0, "Y": 1, "Z": 0}
    assert verifier.fixed_points(THREE, limit=0).to_frame().shape == (0, 3)
    thirds = verifier.parse("system 1 1 3\na :- a\nround :- round", "nn")
    assert verifier.run(thirds, ["1/3", 2], rounds=0).to_frame().loc[0].tolist() == [
        Fraction(1, 3),
        2,
    ]
    many = verifier.attractors(
        verifier.parse(held(1) + held(70, "y").replace(":- y", ":- 0 & y"), "bnl"), basins=True
    )
    assert many.to_frame().index[0] == (1, 1, 2**70, 0)


@pytest.mark.slow
def test_the_example_notebook_runs_and_shows_its_results():
    cells, names, shown = (
        json.loads((ROOT / "docs" / "example.ipynb").read_bytes())["cells"],
        {},
        [],
    )
    for source in ("".join(x["source"]) for x in cells if x["cell_type"] == "code"):
        *statements, last = ast.parse(source).body
        exec(compile(ast.Module(statements, []), "cell", "exec"), names)
        value = eval(ast.unparse(last), names)
        shown.append(getattr(value, "_repr_html_", value.__repr__)())
    assert ["<table" in page for page in shown] == [True, True, False, True, False, False]
    assert names["hits"].sets == ({"growth": 0}, {"Akt": 0})
