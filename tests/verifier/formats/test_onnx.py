"""ONNX models against onnxruntime, and VNN-LIB properties."""

import os
import random
from fractions import Fraction
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper

import verifier
from support import CASES, cli, cli_json
from verifier import InputError

RNG = np.random.default_rng(0)
# ONNX_MODELS names a folder of further models.
PUBLISHED = sorted(Path(os.environ.get("ONNX_MODELS", CASES)).glob("*.onnx"))
DECLARED = "(declare-const X_0 Real)\n(declare-const Y_0 Real)\n"


def eighths(*shape):
    """Sums of products of these are exact, so their order does not matter."""
    return (RNG.integers(-8, 9, shape) / 8).astype(np.float32)


def normal(*shape):
    return RNG.normal(size=shape).astype(np.float32)


def whole(*values):
    return np.array(values, np.int64)


def saved(path, shape, *steps, opset=18, outputs=1):
    """A step is an operator, its inputs and its attributes. `"x"` is the tensor before."""
    nodes, constants, before = [], [], "input"
    for at, (operator, *rest) in enumerate(steps):
        attributes, names = rest.pop() if isinstance(rest[-1], dict) else {}, []
        for each in rest:
            if not isinstance(each, str):
                constants.append(numpy_helper.from_array(np.asarray(each), f"c{len(constants)}"))
            names.append(
                {"x": before}.get(each, each) if isinstance(each, str) else constants[-1].name
            )
        results = [
            f"t{at}",
            *(f"more{x}" for x in range(1, outputs if at == len(steps) - 1 else 1)),
        ]
        nodes.append(helper.make_node(operator, names, results, **attributes))
        before = results[0]
    given = [helper.make_tensor_value_info("input", TensorProto.FLOAT, shape)]
    printed = [helper.make_tensor_value_info(x, TensorProto.FLOAT, None) for x in results]
    graph = helper.make_graph(nodes, "test", given, printed, constants)
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=8), path
    )
    return path


def both(path, draw, **options):
    """What we print on some input, and what onnxruntime does."""
    settings = onnxruntime.SessionOptions()
    settings.log_severity_level, settings.intra_op_num_threads = 3, 1
    settings.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(path, settings, ["CPUExecutionProvider"])
    given = {
        x.name: draw(*(n if isinstance(n, int) else 1 for n in x.shape))
        for x in session.get_inputs()
    }
    values = [Fraction(float(x)) for each in given.values() for x in each.flat]
    (output,) = verifier.run(path, values, outputs=1, **options).outputs
    return list(map(float, output.value)), [
        float(x) for each in session.run(None, given) for x in each.flat
    ]


def relu_rnn(sides, *more, **attributes):
    attributes |= {"hidden_size": 2, "activations": ["Relu"] * sides}
    return "RNN", "x", eighths(sides, 2, 2), eighths(sides, 2, 2), *more, attributes


EXACT = {
    "matrices": (["N", 3], ("MatMul", "x", eighths(3, 2)), ("Add", eighths(2), "x"), ("Relu", "x")),
    "vectors": ([3], ("MatMul", eighths(2, 4, 3), "x"), ("MatMul", "x", eighths(4))),
    "batches": ([2, 1, 2, 3], ("MatMul", "x", eighths(3, 3, 2))),
    "gemm": (
        [3, 2],
        (
            "Gemm",
            "x",
            eighths(4, 3),
            eighths(1, 4),
            {"alpha": 0.5, "beta": -2.0, "transA": 1, "transB": 1},
        ),
    ),
    "gemm of constants": ([2, 2], ("Gemm", eighths(2, 3), eighths(3, 2), "x", {"beta": 0.5})),
    "arithmetic": (
        [2, 3],
        ("Sub", eighths(3), "x"),
        ("Mul", eighths(2, 1), "x"),
        ("Sub", "x", eighths(1)),
        ("Add", "x", eighths(1)),
        ("Sub", "x", "input"),
    ),
    "activations": (
        [9],
        ("LeakyRelu", "x", {"alpha": 0.25}),
        ("Neg", "x"),
        ("LeakyRelu", "x"),
        ("Clip", "x", np.float32(-0.004), np.float32(0.2)),
    ),
    "open clip": ([9], ("Clip", "x", "", np.float32(0.25)), ("Clip", "x", np.float32(-0.25))),
    "sign": ([9], ("Relu", "x"), ("Sub", "x", "input"), ("Sign", "x")),
    "normalization": (
        [1, 2, 3],
        (
            "BatchNormalization",
            "x",
            eighths(2),
            eighths(2),
            eighths(2),
            np.float32([3.75, 0]),
            {"epsilon": 0.25},
        ),
    ),
    "convolution": (
        [1, 4, 4, 5],
        (
            "Conv",
            "x",
            eighths(6, 2, 2, 3),
            eighths(6),
            {"group": 2, "strides": [2, 1], "dilations": [1, 2], "pads": [1, 0, 2, 1]},
        ),
    ),
    "same padding": (
        [2, 1, 6],
        ("Conv", "x", eighths(2, 1, 2), {"auto_pad": "SAME_LOWER"}),
        ("Conv", "x", eighths(1, 2, 3), {"auto_pad": "SAME_UPPER", "strides": [2]}),
    ),
    "pad": (
        [2, 3],
        ("Pad", "x", whole(1, -1, 0, 2), np.float32(0.5)),
        ("MatMul", "x", eighths(4, 3)),
        ("Pad", "x", whole(2, 1), "", whole(-1), {"mode": "reflect"}),
    ),
    "rnn": ([3, 2, 2], relu_rnn(1, eighths(1, 4), direction="reverse")),
    "two rnns": (
        [3, 1, 2],
        relu_rnn(2, eighths(2, 4), "", eighths(2, 1, 2), direction="bidirectional"),
    ),
    "plumbing": (
        [2, 3, 2],
        ("Transpose", "x", {"perm": [1, 0, 2]}),
        ("Reshape", "x", whole(0, -1)),
        ("Unsqueeze", "x", whole(0, -1)),
        ("Expand", "x", whole(2, 1, 1, 1)),
        ("Squeeze", "x"),
        ("Slice", "x", whole(-1, 1), whole(-99, 99), whole(2, 1), whole(-2, 1)),
        ("Gather", "x", whole([1, -2]), {"axis": -1}),
        ("Flatten", "x", {"axis": -2}),
        ("Tile", "x", whole(1, 2)),
        ("Concat", "x", eighths(1, 4), "x", {"axis": 0}),
        ("Cast", "x", {"to": TensorProto.FLOAT}),
        ("Dropout", "x"),
    ),
    "shapes": (
        ["N", 4],
        ("Shape", "x"),
        ("Gather", "x", np.int64(1)),
        ("Div", "x", np.int64(2)),
        ("Unsqueeze", "x", whole(0)),
        ("Concat", "x", whole(-1), {"axis": 0}),
        ("Reshape", "input", "x"),
        ("MatMul", "x", eighths(2, 1)),
    ),
    "split": ([5], ("Split", "x", {"num_outputs": 2})),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", EXACT)
def test_operators_against_onnxruntime(name, tmp_path):
    path = saved(tmp_path / "m.onnx", *EXACT[name], outputs=1 + ("rnn" in name or name == "split"))
    for _ in range(3):
        ours, theirs = both(path, eighths)
        assert ours == theirs
    assert verifier.translate(path, tmp_path / "m.nn").verdict == "proved"


def test_dense_layers_are_the_same_to_the_bit(tmp_path):
    if both(CASES / "fma.onnx", lambda *_: np.float32([[16785408, 4097]]))[1] != [1]:
        pytest.skip("onnxruntime does not fuse on this processor")
    steps = ("Gemm", "x", normal(40, 30), normal(30)), ("Relu", "x"), ("MatMul", "x", normal(30, 9))
    ours, theirs = both(saved(tmp_path / "m.onnx", [1, 40], *steps), normal)
    assert ours == theirs


def test_a_deep_model_runs_to_its_end(tmp_path):
    path = saved(tmp_path / "m.onnx", [1], *[("Add", "x", np.float32(1))] * 30)
    assert verifier.run(path, "2").outputs == (verifier.Output(30, (32,)),)


def test_an_open_size_may_be_a_batch_but_no_sequence(tmp_path):
    assert verifier.info(saved(tmp_path / "m.onnx", [1, "N", 2], relu_rnn(1))).nodes == 4
    with pytest.raises(InputError, match="no fixed length"):
        verifier.info(saved(tmp_path / "m.onnx", ["T", 1, 2], relu_rnn(1)))


@pytest.mark.parametrize("system", [None, "float16", "bfloat16", "4,2,2"])
def test_a_clip_with_one_side(system, tmp_path):
    path = saved(tmp_path / "m.onnx", [1], ("Clip", "x", np.float32(0)))
    assert verifier.prove(path, always="Y_0 >= 0", system=system).verdict == "proved"


def test_early_opsets(tmp_path):
    steps = (
        ("Clip", "x", {"min": -0.5}),
        ("Pad", "x", {"pads": [0, 1, 0, 0], "value": 2.0}),
        ("Slice", "x", {"starts": [0], "ends": [2], "axes": [1]}),
        ("Unsqueeze", "x", {"axes": [0]}),
    )
    ours, theirs = both(saved(tmp_path / "m.onnx", [2, 3], *steps, opset=9), eighths)
    assert ours == theirs


@pytest.mark.slow
@pytest.mark.parametrize("path", PUBLISHED, ids=lambda path: path.stem)
def test_files_against_onnxruntime(path):
    try:
        approximate = "approximation" in "".join(verifier.info(path, approximate=True).notes)
    except InputError as error:
        assert "not read" in error.message or "both factors" in error.message
        return
    ours, theirs = both(path, normal, approximate=True)
    assert ours == pytest.approx(theirs, rel=1e-5, abs=0.05 if approximate else 1e-5)


@pytest.mark.slow
def test_an_approximation_is_asked_for_and_named(tmp_path):
    path = saved(tmp_path / "m.onnx", [2], ("Tanh", "x"), ("Sigmoid", "x"))
    with pytest.raises(InputError, match="Tanh is read only with --approximate"):
        verifier.info(path)
    ours, theirs = both(path, eighths, approximate=True)
    assert ours == pytest.approx(theirs, abs=0.004)
    _, report = cli_json(
        "prove", path, "--approximate", "--always", "Y_0 < 0.7", "--system", "float16"
    )
    assert report["arithmetic"] == "float16, sum fused, with Tanh and Sigmoid approximated"
    assert (
        cli_json(*report["counterexample"]["replay"])[1]["outputs"][0]["value"]
        == report["counterexample"]["value"]
    )
    assert str(verifier.run(path, "nan,0", approximate=True).outputs[0].value[0]) == "nan"


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ([("Erf", "x"), ("Exp", "x")], "not read: `Erf`, `Exp`"),
        ([("Mul", "x", "x")], "Mul `t0`: both factors"),
        ([("Div", "x", np.float32(0))], "Div `t0`: it divides by 0"),
        ([("Cast", "x", {"to": TensorProto.INT32})], "casts to INT32"),
        ([("Add", "x", np.float32("inf"))], "a weight is finite"),
        ([("MatMul", "x", eighths(3, 2))], "do not fit"),
        ([("Reshape", "x", whole(7))], "Reshape `t0` is malformed"),
        ([("Add", "x", "nothing")], "nothing before it"),
        ([("Expand", "x", whole(10**6, 10**6, 2))], "past the limit"),
        ([("Expand", "x", whole(10**6, 2)), ("MatMul", "x", eighths(2, 99))], "past the limit"),
    ],
)
def test_refusals(steps, message, tmp_path):
    with pytest.raises(InputError, match=message):
        verifier.info(saved(tmp_path / "m.onnx", [2], *steps))


@pytest.mark.slow
def test_damaged_files_give_only_input_errors(tmp_path, write):
    data, rng = saved(tmp_path / "m.onnx", *EXACT["convolution"]).read_bytes(), random.Random(0)
    refused = 0
    for at in rng.sample(range(len(data)), 150):
        for damaged in (data[:at], data[:at] + bytes([rng.randrange(16)]) + data[at + 1 :]):
            try:
                verifier.info(write("damaged.onnx", damaged))
            except InputError:
                refused += 1
    assert refused > 150


def test_weights_that_are_listed_as_inputs_or_stored_beside(tmp_path):
    path = saved(tmp_path / "m.onnx", *EXACT["matrices"])
    before, whole_model = verifier.run(path, "1,2,3").outputs, onnx.load(path)
    whole_model.graph.input.append(helper.make_tensor_value_info("c0", TensorProto.FLOAT, [3, 2]))
    onnx.save(whole_model, path, save_as_external_data=True, location="weights", size_threshold=0)
    assert verifier.run(path, "1,2,3").outputs == before
    assert (verifier.info(path).inputs, verifier.info(path).printed) == (
        ("X_0", "X_1", "X_2"),
        ("Y_0", "Y_1"),
    )
    (tmp_path / "weights").unlink()
    with pytest.raises(InputError, match="weights cannot be read"):
        verifier.info(path)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("network", "unsafe", "printed"),
    [
        ("narrow", "narrow", "16"),
        ("absorb", "absorb", "0"),
        ("negrelu", "negrelu", "-0"),
        ("relu", "or", None),
    ],
)
def test_faults_of_other_tools(network, unsafe, printed):
    _, report = cli_json("prove", CASES / f"{network}.onnx", CASES / f"{unsafe}.vnnlib")
    assert report["verdict"] == ("refuted" if printed else "proved")
    assert not printed or report["counterexample"]["value"] == [printed]


@pytest.mark.slow
def test_nan_and_fused_sums(write):
    assert str(verifier.run(CASES / "nan.onnx", "1e9").outputs[0].value[0]) == "nan"
    assert verifier.prove(CASES / "nan.onnx", always="Y_0 >= -1 & Y_0 <= 1").verdict == "refuted"
    unsafe = write("p.vnnlib", DECLARED + "(assert (> Y_0 1))")
    assert verifier.prove(CASES / "nan.onnx", unsafe).verdict == "refuted"
    assert (
        verifier.prove(CASES / "nan.onnx", unsafe, assume="X_0 >= 0 & X_0 < 1e8").verdict
        == "proved"
    )
    for order, printed in ((None, 1), ("sequential", 0)):
        assert verifier.run(CASES / "fma.onnx", "16785408,4097", sum=order).outputs[0].value == (
            printed,
        )
    for name, operator in (("unknown_a", "Sin"), ("unknown_b", "Cos")):
        done = cli("info", CASES / f"{name}.onnx")
        assert (done.returncode, operator in done.stderr) == (2, True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("assertions", "verdict"),
    [
        ("(assert (or (and (<= X_0 1) (> Y_0 1)) (and (>= X_0 3) (< Y_0 3))))", "proved"),
        ("(assert (or (and (<= X_0 1) (> Y_0 1)) (and (>= X_0 3) (<= Y_0 3))))", "refuted"),
        ("(assert (not (=> (<= (- 1) X_0 (/ 1 2)) (<= Y_0 0.5)))) ; a remark", "proved"),
        ("(set-info :source (a (b)))\n(assert (< Y_0 X_0))(check-sat)", "proved"),
        ("(assert (<= X_0 0.1))(assert (>= Y_0 0.1))", "proved"),
        ("(assert (distinct Y_0 X_0))", "refuted"),
        ("(assert (or (and (= X_0 0.1) (> Y_0 0))))", "refuted"),
        ("(assert (<= (+ Y_0 X_0) 0))", "refuted"),
        ("(assert " + "(not " * 20_000 + "(< Y_0 0)" + ")" * 20_001, "proved"),
    ],
    ids=range(9),
)
def test_properties(assertions, verdict, write):
    assert (
        verifier.prove(CASES / "relu.onnx", write("p.vnnlib", DECLARED + assertions)).verdict
        == verdict
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (DECLARED + "(assert (<= X_0 0))(assert (>= X_0 1))(assert (> Y_0 0))", "empty"),
        (
            DECLARED + "(assert (or (and (= X_0 0.1) (> X_0 0.1) (> Y_0 0))))",
            ":3:30: .* empty.*`X_0`",
        ),
        (DECLARED + "(assert (<= X_0 0))", "nothing is unsafe"),
        (DECLARED + "(assert (<= Y_1 0))", ":3:13: `Y_1` is not declared"),
        (DECLARED + "(assert (<= (* Y_0 X_0) 0))", ":3:13: a product of two variables"),
        (DECLARED + "(assert (<= Y_0 0)", ":3:1: this `\\(` is never closed"),
        (DECLARED + "(assert (<= Y_0 0)))", ":3:20: expected `\\(`"),
        (DECLARED + "(assert Y_0)", "takes formulas"),
        (DECLARED + "(assert (<= Y_0 0,5))", "not a number"),
        (DECLARED + "(declare-const X_1 Real)", "there is no X_1"),
        ("(declare-const Y_0 Real)(assert (< Y_0 0))", "declares 0 inputs"),
    ],
)
def test_bad_properties(text, message, write):
    with pytest.raises(InputError, match=message):
        verifier.prove(CASES / "relu.onnx", write("p.vnnlib", text))


@pytest.mark.slow
def test_a_copy_in_float16_and_a_program(tmp_path):
    weights = [normal(*shape) for shape in ((1, 3), (3, 2))]
    path = saved(
        tmp_path / "m.onnx",
        [1],
        ("MatMul", "x", weights[0]),
        ("Relu", "x"),
        ("MatMul", "x", weights[1]),
    )
    verifier.translate(path, copy := tmp_path / "half.nn", system="float16")
    options = {"assume": "X_0 >= -1 & X_0 <= 1", "round_inputs": True}
    result = verifier.equiv(path, copy, within="0.02", **options)
    assert (result.verdict, result.arithmetic) == (
        "proved",
        "float32, sum fused, against float16, sum fused",
    )
    example = verifier.equiv(path, copy, within="0.00001", **options).counterexample
    for arguments, output in zip(example.replay, (example.left, example.right), strict=True):
        assert tuple(map(Fraction, cli_json(*arguments)[1]["outputs"][0]["value"])) == output.value
    assert verifier.translate(path, tmp_path / "m.bnl", system="3,2,2").verdict == "proved"


@pytest.mark.slow
def test_each_step_to_a_program_says_what_it_is_about(tmp_path):
    source, program = CASES / "relu.onnx", tmp_path / "p.bnl"
    made = cli("translate", source, "-o", program, "--system", "4,2,2")
    assert made.stdout.startswith(f"PROVED  {source} (rounded) and {program} are")
    assert "needs --system 4,2,2" in cli("equiv", source, program).stderr
    assert verifier.equiv(source, program, system="4,2,2").rounded == (str(source),)
