"""Models and points on which a plain reading would prove what onnxruntime refutes."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

import verifier
from onnx_models import built, network_of, printed, runtime
from verifier.errors import InputError

PAIR, HALF = np.float32([[1, 0]]), np.float16([[1, 0]])


def node(operator, inputs, outputs, **attributes):
    return helper.make_node(operator, inputs, outputs, **attributes)


@pytest.fixture
def saved(tmp_path):
    def save(nodes, constants=None, x=PAIR):
        model = built(nodes, x, constants)
        model.opset_import.append(helper.make_opsetid("ai.onnx.ml", 1))
        onnx.save(model, path := tmp_path / f"{len(list(tmp_path.iterdir()))}.onnx")
        return path

    return save


@pytest.mark.parametrize(
    ("nodes", "x", "constants", "message"),
    [
        ([node("Gemm", "xw", "y", alpha=3.0)], HALF, {"w": HALF.T}, "several steps"),
        ([node("Gemm", "xwx", "y")], HALF, {"w": np.ones((2, 2), "e")}, "several steps"),
        (
            [node("Conv", "xw", "y", auto_pad="SAME_UPPER", strides=[4])],
            np.ones((1, 1, 8), "f"),
            {"w": np.ones((1, 1, 1), "f")},
            "runtimes differ",
        ),
        *(
            (
                [
                    node("QuantizeLinear", "xsz", "q"),
                    node(name, "q", "n"),
                    node("DequantizeLinear", "nsz", "y"),
                ],
                PAIR,
                {"s": np.float32(1), "z": np.int8(0)},
                "wrap",
            )
            for name in ("Abs", "Neg")
        ),
        (
            [node("Greater", "xc", "t"), node("Where", "tpp", "y")],
            HALF,
            {"c": np.float16(0), "p": np.float32(0.1)},
            "float16 lacks",
        ),
    ],
)
def test_operators_that_are_refused(nodes, x, constants, message, tmp_path):
    with pytest.raises(InputError, match=message):
        network_of(built(nodes, x, constants), tmp_path)


def test_a_cast_rounds_the_constants_among_variables(tmp_path):
    nodes = [
        node("Cast", "x", "w", to=TensorProto.FLOAT),
        node("Concat", "wc", "k", axis=0),
        node("Cast", "k", "n", to=TensorProto.FLOAT16),
        node("Greater", "nt", "b"),
        node("Cast", "b", "y", to=TensorProto.FLOAT16),
    ]
    model = built(nodes, x := np.float16([2]), {"c": np.float32([1.0001]), "t": np.float16(1)})
    assert printed(network_of(model, tmp_path), x) == [1, 0]


def test_heads_that_differ_are_not_equal(saved):
    soft = node("Softmax", "x", "p")
    ends = [
        node("Identity", "p", "y"),
        node("Softmax", "p", "y"),
        node("Cast", "p", "y", to=TensorProto.FLOAT16),
    ]
    ends += [node("Normalizer", "p", "y", domain="ai.onnx.ml", norm=x) for x in ("L1", "MAX")]
    paths = [saved([soft, end]) for end in ends]
    for left, right in ((0, 1), (0, 2), (3, 4)):
        with pytest.raises(InputError, match="--logits"):
            verifier.equiv(paths[left], paths[right])
    assert verifier.equiv(paths[0], saved([node("Softmax", "x", "y", axis=1)])).verdict == "proved"


@pytest.mark.parametrize("same_argmax", [False, True])
def test_labels_that_differ_are_not_equal(same_argmax, saved):
    lookup = [node("ArgMax", "x", "a", axis=1), node("Gather", "la", "y")]
    linear = {
        "domain": "ai.onnx.ml",
        "coefficients": [1.0, 0.0, 0.0, 1.0],
        "intercepts": [0.0, 0.0],
    }
    tables = [0, 1], [1, 0]
    for pair in (
        [saved(lookup, {"l": x}) for x in tables],
        [
            saved([node("LinearClassifier", "x", "ys", classlabels_ints=x, **linear)])
            for x in tables
        ],
    ):
        with pytest.raises(InputError, match="--logits"):
            verifier.equiv(*pair, same_argmax=same_argmax)


@pytest.mark.slow
def test_a_sigmoid_ties_large_logits(saved):
    nodes = [node("Sigmoid", "x", "p"), node("ArgMax", "p", "y", axis=1)]
    assert runtime(built(nodes, PAIR, output_type=TensorProto.INT64), np.float32([[19, 30]])) == 0
    path = saved(nodes)
    for ask in (
        lambda: verifier.prove(path, around="10,30", radius=9),
        lambda: verifier.prove(path, always="Y_1 > Y_0"),
        lambda: verifier.equiv(path, path, same_argmax=True),
        lambda: verifier.explain(path, input="19,30"),
    ):
        with pytest.raises(InputError, match="ties large logits"):
            ask()
    assert verifier.prove(path, around="10,30", radius=9, logits=True).verdict == "proved"
    binary = [nodes[0], node("Sub", "op", "q"), node("Concat", "qp", "y", axis=1)]
    path = saved(binary, {"o": np.float32(1)}, np.float32([[1]]))
    assert verifier.prove(path, around="30", radius=9).verdict == "proved"


def test_long_run_formulas_are_not_taken_for_logits(saved):
    path, start = saved([node("Sigmoid", "x", "y")], x=np.float32([1])), "X_0 == 3"
    with pytest.raises(InputError, match="--logits"):
        verifier.reach(path, from_=start, to="Y_0 > 2")
    for census in (verifier.attractors, verifier.fixed_points):
        with pytest.raises(InputError, match="--logits"):
            census(path, assume=start, where="Y_0 > 2")
    assert verifier.reach(path, from_=start, to="Y_0 > 2", logits=True).verdict == "proved"


@pytest.mark.slow
def test_points_follow_the_layout_and_the_names(saved, write):
    image = saved([node("Flatten", "x", "y")], x=np.ones((1, 3, 2, 2), "f"))
    with pytest.raises(InputError, match="2 by 2 by 3"):
        verifier.prove(image, around=np.ones((2, 2, 3)), radius=0)
    path = saved([node("Identity", "x", "y")])
    assert [x.decision for x in verifier.prove(path, around=np.eye(2), radius=0).points] == [0, 1]
    swapped = write("a.csv", "X_1,X_0\n1,0\n")
    assert verifier.prove(path, around=swapped, radius=0).points[0].decision == 1
    for text, message in (("a,label\n1,0\n", "too few"), ("X_1,b\n1,0\n", "another input")):
        with pytest.raises(InputError, match=message):
            verifier.prove(path, around=write("b.csv", text), radius=0)


def test_a_stored_float_is_the_centre(saved, tmp_path):
    np.save(point := tmp_path / "p.npy", np.float32([0.1, 0]))
    path = saved([node("Identity", "x", "y")])
    found = verifier.prove(path, around=point, radius="1/134217728", always="Y_0 < 0.100000005")
    assert found.verdict == "refuted"
    assert verifier.prove(path, around=point, radius=0, range="0,0.1").verdict == "proved"
