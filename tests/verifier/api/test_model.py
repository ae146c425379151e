"""Models in memory: how they are made, and that every function takes one."""

import pickle
import random
import shutil
from dataclasses import FrozenInstanceError
from fractions import Fraction
from itertools import product

import numpy as np
import onnx
import pytest
import sympy

import generators
import verifier
from support import CASES, SPECS
from verifier import InputError, Model, NumberSystem


def test_a_model_shows_its_names_text_and_measures():
    model = verifier.parse("a :- a\nb :- !a & b\nb^0 = 1\nprint b", "bnl", name="mine")
    assert (model.name, model.names) == ("mine.bnl", ("a", "b"))
    assert (model.inputs, model.printed, model.measures.size) == (("a",), ("b",), 5)
    assert model.rules == {"a": "a", "b": "!a & b"}
    assert model.measures == verifier.info(model)
    assert model == verifier.parse(str(model), ".BNL") == pickle.loads(pickle.dumps(model))
    with pytest.raises(FrozenInstanceError):
        model.text = ""


def test_a_loaded_model_outlives_its_file(tmp_path):
    path = shutil.copy(SPECS / "toggle.bnet", tmp_path)
    model, expected = verifier.load(path), verifier.attractors(path).by_period
    (tmp_path / "toggle.bnet").write_text("a, !a")
    assert verifier.attractors(model).by_period == expected
    model.save(path)
    assert verifier.load(path) == model


def test_every_function_takes_a_model(tmp_path):
    program, network = verifier.load(SPECS / "and.bnl"), verifier.load(SPECS / "and.nn")
    copy, stored = verifier.parse(program.text, "bnl"), tmp_path / "c.cert"
    assert verifier.equiv(copy, network, certificate=stored, report=tmp_path / "r.html").proved
    assert verifier.recheck(stored).proved
    assert verifier.run(copy, [1, 1]) == verifier.run(SPECS / "and.bnl", "11")
    assert verifier.prove(copy, always="a | !a").proved
    assert verifier.transient(copy).time == verifier.transient(SPECS / "and.bnl").time
    circuit = verifier.parse(verifier.load(SPECS / "arbiter.aag").text, "aag")
    assert verifier.prove(circuit).verdict == verifier.prove(SPECS / "arbiter.aag").verdict


def test_a_model_is_never_an_output(tmp_path):
    model = verifier.load(shutil.copy(SPECS / "and.nn", tmp_path))
    with pytest.raises(InputError, match="an output is a path"):
        verifier.translate(SPECS / "and.bnl", model)
    with pytest.raises(InputError, match="writes other formats"):
        model.save(tmp_path / "and.bnl")


def test_translate_needs_no_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = verifier.parse("a, !b\nb, a", "bnet")
    result = verifier.translate(model, to="nn")
    assert (result.proved, result.written, list(tmp_path.iterdir())) == (True, False, [])
    assert verifier.equiv(model, result.model).proved
    assert verifier.translate(model, "m.nn").model == result.model == verifier.load("m.nn")


@pytest.mark.parametrize("seed", range(10))
def test_rules_go_to_sympy_and_back(seed):
    model = verifier.parse(generators.boolean_network(random.Random(seed)), "bnl")
    back = Model.from_rules(model.to_sympy(), attention="fixpoint")
    assert verifier.equiv(model, back).proved
    assert Model.from_rules(model.rules).rules == model.rules


def test_every_connective_of_sympy_keeps_its_meaning():
    a, b, c = names = sympy.symbols("a true c'")
    rule = sympy.Xor(sympy.ITE(a, b, ~c), sympy.Equivalent(a, b, c), a >> c, sympy.Nor(a, b))
    model = Model.from_rules({a: a, b: b, c: c, "y": rule, "k": True}, initial={"y": 0, "k": 0})
    for values in product([False, True], repeat=3):
        given = dict(zip(names, values, strict=True))
        state = verifier.run(model, given, rounds=1, trace=True).trace[1]
        assert (state["y"], state["k"]) == (bool(rule.subs(given)), 1)


def test_weights_give_the_network_that_numpy_computes():
    rng = np.random.default_rng(0)
    weights = [rng.integers(-8, 9, shape) / 4 for shape in ((3, 2), (2, 3))]
    biases, x = [np.array([0.5, -1, 0], np.float32), [1, -0.25]], np.array([1.5, -2])
    model = Model.from_weights(weights, biases, inputs=["h1_0", "größe"])
    expected = weights[1] @ np.maximum(weights[0] @ x + biases[0], 0) + biases[1]
    assert verifier.run(model, x).outputs[0].value == tuple(expected)
    assert (model.inputs, model.printed) == (("h1_0", "größe"), ("y0", "y1"))
    decimal = Model.from_weights([[[0.1]]], system=NumberSystem(2, 1, 10))
    assert (decimal.rules["y0"], decimal.measures.notes) == ("0.1*x0", ())


def test_onnx_in_memory_and_with_its_weights_beside_it(tmp_path):
    proto = onnx.load(CASES / "absorb.onnx")
    model = Model.from_onnx(proto)
    assert verifier.equiv(model, CASES / "absorb.onnx").proved
    for tensor in proto.graph.initializer:
        tensor.CopyFrom(
            onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(tensor), tensor.name)
        )
    onnx.save(
        proto, tmp_path / "m.onnx", save_as_external_data=True, location="w", size_threshold=0
    )
    loaded = verifier.load(tmp_path / "m.onnx")
    (tmp_path / "w").unlink()
    assert loaded.text == model.text


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: verifier.parse("a :- a\nb :- c", "bnl"), r"\.bnl:2:6: `c` has no rule"),
        (lambda: verifier.parse("a :- a", "onnx"), "`format` is one of bnl, nn, bnet"),
        (lambda: verifier.parse(b"a :- a", "bnl"), "`text` takes text"),
        (lambda: Model("a.bnl"), "verifier.load"),
        (lambda: Model.from_rules({"a": "a\nprint a"}), "expected `&`"),
        (lambda: Model.from_rules({"a": "a # or\n| !a"}), "after a comment"),
        (lambda: Model.from_rules({'a" :- 1 #': "1"}), "is no name"),
        (lambda: Model.from_rules({"a": sympy.Symbol("a") + 1}), "not Boolean"),
        (lambda: Model.from_rules({"a": None}), "`a` takes a number"),
        (lambda: Model.from_weights(np.eye(2)), "a matrix for each layer"),
        (lambda: Model.from_weights([np.ones((3, 2))] * 2), r"weights\[1\] has 2 columns"),
        (lambda: Model.from_weights([np.eye(2)], [[1]]), "a vector for each layer"),
        (lambda: Model.from_weights([[[np.nan]]]), "a weight of y0"),
        (lambda: Model.from_weights([np.eye(2)], activations="ReLU"), "did you mean `relu`"),
        (lambda: Model.from_onnx("m.onnx"), "onnx.ModelProto"),
        (lambda: verifier.translate(SPECS / "and.bnl"), "give an output file, or `to`"),
        (lambda: NumberSystem("float16").encode(1), "no one-hot form"),
        (lambda: NumberSystem(1, 1, 2).decode("111111"), "not the form of a member"),
    ],
)
def test_what_is_refused(make, message):
    with pytest.raises(InputError, match=message):
        make()


def test_a_number_system_rounds_encodes_and_decodes():
    system = NumberSystem(2, 1, 10)
    assert (system.round(0.126), system.round("0.126", "truncate")) == (
        Fraction("0.13"),
        Fraction("0.12"),
    )
    assert (0.1 in system, 0.126 in system, system) == (True, False, NumberSystem("2,1,10"))
    assert system.decode(np.array(system.encode(-0.7))) == Fraction("-0.7")
    small = NumberSystem(2, 1, 2)
    network = Model.from_weights([[[-1]]], system=small)
    program = verifier.translate(network, to="bnl", prove=False).model
    assert verifier.run(program, small.encode(0.75), outputs=1).outputs[0].value == (-0.75,)


def test_floats_round_as_numpy_rounds_them():
    half = NumberSystem("float16")
    ties = [1 + 2.0**-11, 1 + 3 * 2.0**-11, 2.0**-25, 3 * 2.0**-25, 5 * 2.0**-25, -0.0]
    for x in [*ties, *np.random.default_rng(0).normal(size=200)]:
        assert repr(float(half.round(x))) == repr(float(np.float16(x)))
