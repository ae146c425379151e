"""The reader against ONNX's own node cases, and against the schemas of the operators."""

import importlib
import math
import os
import pkgutil
import re
import warnings
from functools import cache

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx.backend.test.case import node as node_cases
from onnx.helper import make_node

import verifier
from onnx_models import built, network_of, printed, runtime
from support import CASES
from verifier import InputError
from verifier.formats.onnx.constants import FLOATS
from verifier.formats.onnx.graph import OPERATORS

FAULTS = CASES / "faults"
# The only reasons for which a node case may be refused.
REASONS = "training mode|the type \\w+ is not read|, not read|it casts to|its outputs are empty|"
REASONS += "a weight is finite|which float32 lacks|the indices, is not read|read only in float32|"
REASONS += "maximum of nothing|read only on floats|runtimes differ|picks finite constants"
# The pools have cases of 100,000 elements, which are for a longer hunt.
LARGEST = math.inf if "PROPERTY_SEEDS" in os.environ else 2000


@cache
def shipped_cases():
    """Importing a module makes its cases. To import them all would take a minute."""
    wanted = {name.lower() for name in OPERATORS} | {"batchnorm"}
    with warnings.catch_warnings(action="ignore"):
        for module in pkgutil.iter_modules(node_cases.__path__):
            if module.name.replace("_", "") in wanted:
                importlib.import_module(f"{node_cases.__name__}.{module.name}")
    return [
        case
        for case in node_cases._NodeTestCases
        if {node.op_type for node in case.model.graph.node} <= OPERATORS
        and all(x.type.HasField("tensor_type") for x in case.model.graph.input)
    ]


def as_array(value):
    return numpy_helper.to_array(value) if isinstance(value, TensorProto) else np.asarray(value)


@pytest.mark.slow
@pytest.mark.parametrize("operator", sorted(x for x in OPERATORS if "." not in x))
def test_the_node_cases_that_onnx_ships(operator, tmp_path):
    """Each runs on constants alone, and again with its first input as the network's."""
    read = 0
    for case in (x for x in shipped_cases() if x.model.graph.node[-1].op_type == operator):
        ((inputs, outputs),) = ([list(map(as_array, x)) for x in pair] for pair in case.data_sets)
        if inputs and inputs[0].size > LARGEST:
            continue
        declared = list(case.model.graph.input)
        is_float = bool(declared) and declared[0].type.tensor_type.elem_type in FLOATS
        # An input's first size of 0 is read as an open batch size.
        is_float = is_float and inputs[0].size > 0
        for free in range(1 + (is_float and operator not in ("Equal", "Sqrt"))):
            model = onnx.ModelProto()
            model.CopyFrom(case.model)
            for value, array in zip(declared[free:], inputs[free:], strict=True):
                model.graph.initializer.append(numpy_helper.from_array(array, value.name))
            try:
                network = network_of(model, tmp_path, approximate=True)
            except InputError as error:
                assert re.search(REASONS, error.message), case.name
                continue
            assert network.shapes[1] == tuple(x.shape for x in outputs), case.name
            np.testing.assert_allclose(
                printed(network, *inputs[:free]),
                [float(x) for tensor in outputs for x in tensor.flat],
                # One case of AveragePool gives its outputs with four digits.
                rtol=1e-3 if operator == "AveragePool" else 1e-5,
                atol=0.02 if network.approximated else 1e-6,
                err_msg=case.name,
            )
            read += 1
    assert read


X = np.float32([[[1, -2, 3]]])
KERNEL = np.float32([[[1, 10]]])
ONE = np.float32([1])
NORMAL = [ONE] * 4
INF = np.float32("inf")


def whole(*values):
    return np.array(values, np.int64)


def one_node(operator, opset, inputs, attributes, outputs=("y",)):
    """Its first input is X, and None is an input that is left out."""
    constants = {f"c{at}": x for at, x in enumerate(inputs) if x is not None}
    names = ["x", *("" if x is None else f"c{at}" for at, x in enumerate(inputs))]
    return built([make_node(operator, names, outputs, **attributes)], X, constants, opset)


def rnn(sides=1):
    return [np.ones((sides, 1, 3), np.float32), np.ones((sides, 1, 1), np.float32)]


RELU = {"activations": ["Relu"]}
MISUSES = [
    ("Relu", 18, [], {"alpha": 0.5}, "no attribute `alpha`"),
    ("Relu", 18, [ONE], {}, "2 inputs"),
    ("Relu", 99, [], {}, "opset 99"),
    ("Sign", 8, [], {}, "no such operator"),
    ("LeakyRelu", 18, [], {"alpha": 1}, "type FLOAT"),
    ("Add", 18, [np.float64([1])], {}, "mix the types"),
    ("Add", 18, [None], {}, "input 2 is missing"),
    ("Add", 6, [ONE], {}, "`broadcast` is not set"),
    ("Clip", 13, [], {"min": 0.0}, "no attribute `min`"),
    ("Clip", 9, [ONE], {}, "2 inputs"),
    ("Clip", 13, [INF, INF], {}, "every result infinite"),
    ("Clip", 13, [None, -INF], {}, "every result infinite"),
    ("Clip", 13, [np.float32("nan")], {}, "NaN"),
    ("Clip", 13, [np.float32([0, 1, 2])], {}, "one element"),
    ("Conv", 18, [KERNEL], {"auto_pad": "SAME"}, "`auto_pad` is `SAME`"),
    ("Conv", 18, [KERNEL], {"auto_pad": "valid"}, "`auto_pad` is `valid`"),
    ("Conv", 18, [KERNEL], {"auto_pad": "VALID", "pads": [1, 0]}, "contradict"),
    ("Conv", 18, [KERNEL], {"kernel_shape": [3]}, "`kernel_shape`"),
    ("Conv", 18, [KERNEL], {"strides": [1, 1]}, "strides"),
    ("Conv", 18, [KERNEL], {"pads": [-1, 0]}, "too small"),
    ("Conv", 18, [KERNEL, np.float32([1, 2])], {}, "one bias a kernel"),
    ("BatchNormalization", 6, NORMAL, {}, "training mode"),
    ("BatchNormalization", 15, NORMAL, {"training_mode": 1}, "training mode"),
    ("BatchNormalization", 7, NORMAL, {"spatial": 0}, "`spatial`"),
    ("BatchNormalization", 15, [np.float32([1, 2])] * 4, {}, "a channel"),
    ("Dropout", 6, [], {}, "training mode"),
    ("Dropout", 13, [None, np.True_], {}, "training mode"),
    ("RNN", 14, rnn(), RELU | {"direction": "backward"}, "`direction`"),
    ("RNN", 14, rnn(), RELU | {"direction": "bidirectional"}, "shape of W"),
    ("RNN", 14, rnn(2), {"activations": ["Relu"] * 2}, "shape of W"),
    ("RNN", 14, rnn(), RELU | {"hidden_size": 2}, "shape of W"),
    ("RNN", 14, rnn(), RELU | {"layout": 2}, "`layout`"),
    ("RNN", 14, rnn(), RELU | {"clip": 1.0}, "`clip`"),
    ("RNN", 14, rnn(), {"activations": ["Sign"]}, "`Sign` is not read"),
    ("RNN", 14, rnn(), {"activations": ["LeakyRelu"]}, "runtimes differ"),
    ("Reshape", 18, [whole(-3)], {}, "below -1"),
    ("Reshape", 18, [np.float32([3])], {}, "cannot be of the type FLOAT"),
    ("Flatten", 18, [], {"axis": 4}, "`axis`"),
    ("Transpose", 18, [], {"perm": [-1, 0, 1]}, "no permutation"),
    ("Concat", 18, [X], {}, "`axis` is missing"),
    ("Split", 13, [whole(2)], {"axis": 2}, "does not split"),
    ("Split", 18, [], {"axis": 2, "num_outputs": 3}, "contradicts"),
    ("Slice", 18, [whole(0, 1), whole(2, 3), whole(2, -1)], {}, "named twice"),
    ("Slice", 18, [whole(2), whole(2**63 - 1), whole(2), whole(-1)], {}, "runtimes differ"),
    ("Tile", 18, [whole(2)], {}, "one repeat an axis"),
    ("Pad", 18, [whole(0, 0, -2, 0, 0, -2)], {}, "crops more"),
    ("Pad", 18, [whole(0, 0, -3, 0, 0, 1)], {"mode": "edge"}, "leaves nothing"),
    ("Pad", 18, [whole(0, 0, 0, 0, 0, 1)], {"mode": "wrap"}, "`mode`"),
    ("Pad", 18, [whole(1, 1)], {}, "two pads an axis"),
    ("Cast", 21, [], {"to": TensorProto.FLOAT8E4M3FN}, "casts to FLOAT8E4M3FN"),
]


@pytest.mark.parametrize("row", MISUSES, ids=lambda row: f"{row[0]} {row[-1]}")
def test_what_is_not_understood_is_refused_by_name(row, tmp_path):
    with pytest.raises(InputError, match=row[-1]):
        network_of(one_node(*row[:-1]), tmp_path)


@pytest.mark.parametrize(
    "row",
    [
        *(("Pad", 18, [whole(0, 0, a, 0, 0, b), ONE], {}) for a, b in [(-4, 2), (3, -5), (-1, -1)]),
        ("Pad", 19, [whole(0, 0, -1, 0, 0, 3)], {"mode": "wrap"}),
        ("Pad", 18, [whole(0, 0, -1, 0, 0, 1)], {"mode": "reflect"}),
        *(
            ("Clip", 13, ends, {})
            for ends in [[INF], [INF, ONE[0]], [-INF, INF], [ONE[0], -ONE[0]]]
        ),
        *(("Conv", 18, [KERNEL], {"auto_pad": x}) for x in ["", "VALID", "SAME_LOWER"]),
        ("Slice", 18, [whole(-9), whole(-9), whole(2), whole(-1)], {}),
        ("Dropout", 13, [np.float32(0), np.True_], {}),
        (
            "RNN",
            14,
            rnn(),
            {"activations": ["LeakyRelu"], "activation_alpha": [0.5], "hidden_size": 1},
        ),
    ],
    ids=lambda row: row[0],
)
def test_corners_against_onnxruntime(row, tmp_path):
    model = one_node(*row)
    assert printed(network_of(model, tmp_path), -X) == runtime(model, -X).ravel().tolist()


def test_opsets_that_onnxruntime_has_dropped(tmp_path):
    for row, wanted in [
        (("Dropout", 6, [], {"is_test": 1}), [1, -2, 3]),
        (("BatchNormalization", 6, NORMAL, {"is_test": 1, "epsilon": 3.0}), [1, -0.5, 2]),
        (("Clip", 1, [], {"max": 2.0}), [1, -2, 2]),
    ]:
        assert printed(network_of(one_node(*row), tmp_path), X) == wanted
    x, node = np.zeros((2, 2), np.float32), make_node("Add", "xb", "y", broadcast=1, axis=0)
    network = network_of(built([node], x, {"b": np.float32([1, 2])}, 6), tmp_path)
    assert printed(network, x) == [1, 1, 2, 2]


@pytest.mark.parametrize("indices", [whole(0, 2), whole([0, 0, 0], [0, 0, 2])])
def test_sparse_tensors(indices, tmp_path):
    values = numpy_helper.from_array(np.float32([5, 7]), "b")
    sparse = helper.make_sparse_tensor(values, numpy_helper.from_array(indices), X.shape)
    stored = built([make_node("Add", "xb", "y")], X)
    stored.graph.sparse_initializer.append(sparse)
    given = built([make_node("Constant", [], "b", sparse_value=sparse), *stored.graph.node], X)
    for model in (stored, given):
        assert printed(network_of(model, tmp_path), X) == [6, -2, 10]


@pytest.mark.parametrize(
    ("operator", "bounds", "wanted"),
    [("Sign", "", [1, 2, 0]), ("Relu", "", [4, 0, 0]), ("Clip", "ab", [2, 2, 0])],
)
def test_an_activation_of_a_constant_is_a_weight(operator, bounds, wanted, tmp_path):
    constants = {"w": np.float32([4, -4, 0]), "a": np.float32(-1), "b": np.float32(2)}
    nodes = [make_node("Mul", "xs", "y"), make_node(operator, "w" + bounds, "s")]
    assert printed(network_of(built(nodes, X, constants), tmp_path), X) == wanted


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ([make_node("Add", "xz", "y"), make_node("Relu", "y", "z")], "cycle"),
        ([make_node("Relu", "x", "y"), make_node("Neg", "x", "y")], "`y` is defined twice"),
    ],
)
def test_graphs_that_have_no_meaning(nodes, message, tmp_path):
    with pytest.raises(InputError, match=message):
        network_of(built(nodes, X), tmp_path)


def test_files_that_were_misread():
    conv = FAULTS / "conv_autopad_empty.onnx"
    assert verifier.prove(conv, FAULTS / "autopad.vnnlib").verdict == "refuted"
    assert verifier.run(conv, "0,1,1").outputs[0].value[2] == 11
    assert verifier.run(FAULTS / "pad_overcrop.onnx", "1,2,3").outputs[0].value == (-1,)
    assert len(verifier.info(FAULTS / "sparse_init_listed.onnx").inputs) == 3
    assert verifier.run(FAULTS / "sign_weights.onnx", "5,3").outputs[0].value == (2,)


def test_a_long_sequence_is_refused_before_it_is_unrolled(tmp_path):
    with pytest.raises(InputError, match="past the limit of 500,000"):
        verifier.info(FAULTS / "long_rnn.onnx")
    model = onnx.load(FAULTS / "long_rnn.onnx")
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_value = 70_000
    with pytest.raises(InputError, match=r"RNN `y`: .* past the limit of 500,000"):
        network_of(model, tmp_path)
