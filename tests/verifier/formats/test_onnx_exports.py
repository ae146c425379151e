"""Models as PyTorch, scikit-learn and onnxruntime's quantiser export them."""

import gzip

import numpy as np
import onnx
import pytest
from onnx import TensorProto
from onnx.helper import make_node

import verifier
from onnx_models import built, network_of, printed, runtime
from support import CASES, model
from verifier import InputError
from verifier.formats.arguments.reading import Reading
from verifier.formats.models import model_text

EXPORTS = CASES / "exports"
REFUSED = {"gru": "GRU", "lstm": "LSTM", "int8_dynamic": "MatMulInteger.*QDQ", "int8_qop": "QGemm"}
HEADED = ["mlp_argmax", "mlp_softmax", "skl_clf", "skl_clf_nozip", "skl_logreg"]
TO_THE_BIT = ["bin_sign", "bin_where", "int8_qdq", "mlp_norm", "res", "skl_pipe_reg", "skl_reg"]
FLOWER = "X_0 == 5.1 & X_1 == 3.5 & X_2 >= 1.3 & X_2 <= 1.5 & X_3 == 0.2"


def samples(name, count=12):
    path = EXPORTS / f"{name}.onnx"
    (network,) = Reading(approximate=name == "rnn_tanh").load([str(path)], [])
    assert model(model_text(network)) == network
    rng = np.random.default_rng(0)
    for _ in range(count):
        x = (8 * rng.random(network.shapes[0][0]) - 1).astype(np.float32)
        yield printed(network, x), runtime(onnx.load(path), x).ravel()


@pytest.mark.parametrize("name", TO_THE_BIT)
def test_dense_exports_are_onnxruntimes_to_the_bit(name, fusing_runtime):
    for ours, theirs in samples(name):
        assert ours == theirs.tolist()


@pytest.mark.parametrize("name", ["cnn_avg", "cnn_max", "cnn_stride", "rnn_relu", "rnn_tanh"])
def test_other_exports_are_near_onnxruntimes(name):
    for ours, theirs in samples(name, 3):
        assert ours == pytest.approx(theirs, abs=0.02 if name == "rnn_tanh" else 1e-5)


@pytest.mark.parametrize("name", HEADED)
def test_the_greatest_logit_is_the_models_decision(name):
    for ours, theirs in samples(name):
        assert np.argmax(ours) == (theirs.argmax() if theirs.size > 1 else theirs.item())


@pytest.mark.parametrize("name", REFUSED)
def test_exports_that_are_refused(name):
    with pytest.raises(InputError, match=REFUSED[name]):
        verifier.info(EXPORTS / f"{name}.onnx")


X = np.random.default_rng(1).normal(size=(1, 2, 5, 4)).astype(np.float32)
WINDOW = {"kernel_shape": [2, 3], "strides": [2, 2]}
HALVES = np.float32([[-300, -2.5, -1.5, -0.5, 0.5, 1.5, 2.5, 300]])


@pytest.mark.parametrize(
    ("operator", "inputs", "attributes", "tolerance"),
    [
        ("Div", [np.float32([3, -7, 0.1, 1e-3])], {}, 0),
        ("Max", [np.float32([0.1, -1, 0, 2])], {}, 0),
        ("Min", ["x", np.float32(0.3)], {}, 0),
        ("Abs", [], {}, 0),
        ("MaxPool", [], WINDOW | {"pads": [1, 1, 0, 1], "ceil_mode": 1}, 0),
        ("MaxPool", [], WINDOW | {"auto_pad": "SAME_LOWER"}, 0),
        ("MaxPool", [], {"kernel_shape": [2, 2], "dilations": [2, 1]}, 0),
        ("GlobalMaxPool", [], {}, 0),
        ("ReduceMax", [np.int64([1, -1])], {"keepdims": 0}, 0),
        *(
            (
                "AveragePool",
                [],
                WINDOW | {"pads": [1] * 4, "ceil_mode": a, "count_include_pad": b},
                1e-6,
            )
            for a in (0, 1)
            for b in (0, 1)
        ),
        ("GlobalAveragePool", [], {}, 1e-6),
        ("ReduceMean", [np.int64([-1, -2])], {}, 1e-6),
        ("ReduceSum", [np.int64([1])], {}, 0),
    ],
)
def test_an_operator_against_onnxruntime(operator, inputs, attributes, tolerance, tmp_path):
    names = [x if isinstance(x, str) else f"c{at}" for at, x in enumerate(inputs)]
    constants = {name: x for name, x in zip(names, inputs, strict=True) if name != "x"}
    one = built([make_node(operator, ["x", *names], "y", **attributes)], X, constants, 19)
    wanted = runtime(one, X).ravel()
    assert printed(network_of(one, tmp_path), X) == pytest.approx(wanted, rel=0, abs=tolerance)


@pytest.mark.parametrize("kind", [np.int8, np.uint8, np.int16])
@pytest.mark.parametrize("shape", [(), (8,)])
def test_quantising_at_ties_and_beside_them(kind, shape, tmp_path):
    rng = np.random.default_rng(0)
    constants = {"s": np.float32(rng.random(shape) + 0.01), "z": kind(rng.integers(99, size=shape))}
    nodes = [make_node("QuantizeLinear", "xsz", "q"), make_node("DequantizeLinear", "qsz", "y")]
    tie, target = HALVES * constants["s"], onnx.helper.np_dtype_to_tensor_dtype(np.dtype(kind))
    for one in (
        built(nodes, tie, constants, 21),
        built(nodes[:1], tie, constants, 21, "q", target),
    ):
        network = network_of(one, tmp_path)
        for x in (tie, np.nextafter(tie, tie - 1), np.nextafter(tie, tie + 1)):
            assert printed(network, x) == runtime(one, x).ravel().tolist()


@pytest.mark.parametrize("operator", ["Greater", "GreaterOrEqual", "Less", "LessOrEqual"])
@pytest.mark.parametrize("operands", ["xb", "bx"])
def test_a_comparison_as_a_step(operator, operands, tmp_path):
    constants = {"b": np.float32(0.5), "p": np.float32(2), "m": np.float32(-1)}
    x, test = np.float32([0, 0.5, 1, np.nan]), make_node(operator, operands, "t")
    for rest in (
        [make_node("Where", "tpm", "y")],
        [make_node("Not", "t", "n"), make_node("Cast", "n", "y", to=TensorProto.FLOAT)],
    ):
        one = built([test, *rest], x, constants)
        assert printed(network_of(one, tmp_path), x) == runtime(one, x).tolist()


def test_a_binary_classifier_has_two_logits(tmp_path):
    x, nodes = np.float32([[3]]), [make_node("Sigmoid", "x", "p"), make_node("Sub", "op", "q")]
    one = built([*nodes, make_node("Concat", "qp", "y", axis=1)], x, {"o": np.float32(1)})
    assert printed(network_of(one, tmp_path), x) == [-3, 3]


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ([("Softmax", "x", "p", {}), ("Neg", "p", "y", {})], "Neg `y`: it follows Softmax"),
        ([("Sigmoid", "x", "p", {}), ("Add", "px", "y", {})], "--approximate"),
        ([("Softmax", "x", "y", {"axis": 0})], "all logits"),
        ([("ArgMax", "x", "y", {"axis": 1, "select_last_index": 1})], "select_last_index"),
        ([("Log", "x", "y", {})], "only in a classifier's head"),
        ([("Div", "xx", "y", {})], "divisor depends on the input"),
        ([("Greater", "xx", "y", {})], "both sides"),
        ([("Less", "xc", "t", {}), ("Where", "txc", "y", {})], "picks finite constants"),
        ([("QuantizeLinear", "xc", "q", {}), ("Add", "qq", "y", {})], "computes in UINT8"),
    ],
)
def test_uses_that_are_refused(nodes, message, tmp_path):
    nodes = [make_node(*row[:3], **row[3]) for row in nodes]
    with pytest.raises(InputError, match=message):
        network_of(built(nodes, HALVES, {"c": np.float32(2)}), tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["mlp_softmax", "skl_clf"])
def test_only_the_order_of_probabilities_can_be_claimed(name, write):
    path = EXPORTS / f"{name}.onnx"
    result = verifier.prove(path, assume=FLOWER, always="Y_0 > Y_1 & Y_0 - Y_2 > 0")
    assert result.verdict == "proved"
    assert any("logits" in note for note in result.notes)
    for always in ("Y_0 > 0.5", "Y_0 - Y_1 > 0.1", "Y_0 > 2*Y_1", "Y_0 > X_3", "Y_0 + Y_1 > 0"):
        with pytest.raises(InputError, match=r"Softmax.*--logits"):
            verifier.prove(path, assume=FLOWER, always=always)
    assert verifier.prove(path, assume=FLOWER, always="Y_0 > 1", logits=True).verdict == "proved"
    names = [f"X_{at}" for at in range(4)] + [f"Y_{at}" for at in range(3)]
    text = "".join(f"(declare-const {x} Real)" for x in names) + "(assert (>= Y_0 1.5))"
    with pytest.raises(InputError, match="--logits"):
        verifier.prove(path, write("p.vnnlib", text))


def test_a_head_in_an_equivalence():
    plain, soft, binary = (EXPORTS / f"{x}.onnx" for x in ("mlp", "mlp_softmax", "sigm"))
    assert verifier.equiv(plain, soft, same_argmax=True, assume=FLOWER).verdict == "proved"
    assert verifier.equiv(plain, soft, logits=True).verdict == "proved"
    assert verifier.equiv(soft, soft).verdict == "proved"
    for pair, options in [
        ((plain, soft), {}),
        ((soft, soft), {"within": 1}),
        ((binary, binary), {"same_argmax": True}),
    ]:
        with pytest.raises(InputError, match=r"Softmax|Sigmoid"):
            verifier.equiv(*pair, **options)


@pytest.mark.slow
def test_a_quantised_copy_against_its_original():
    files = EXPORTS / "mlp.onnx", EXPORTS / "int8_qdq.onnx"
    assert verifier.equiv(*files, same_argmax=True, assume=FLOWER).verdict == "proved"
    box = " & ".join(f"X_{at} >= 0 & X_{at} <= 7" for at in range(4))
    x = np.float32(
        [[*verifier.equiv(*files, same_argmax=True, assume=box).counterexample.input.values()]]
    )
    assert len({runtime(onnx.load(path), x).argmax() for path in files}) == 2


@pytest.mark.parametrize(
    ("name", "operation"),
    [("mlp_norm", "division"), ("cnn_max", "maximum"), ("int8_qdq", "quantising")],
)
def test_what_has_no_program_is_refused_by_name(name, operation, tmp_path):
    with pytest.raises(InputError, match=f"{operation}, which exists only in IEEE"):
        verifier.translate(EXPORTS / f"{name}.onnx", tmp_path / "p.bnl", system="11,4,2")


def test_gzipped_files(tmp_path):
    packed = []
    for name in ("relu_diff.onnx", "two_boxes.vnnlib"):
        packed.append(tmp_path / f"{name}.gz")
        packed[-1].write_bytes(gzip.compress((CASES / "faults" / name).read_bytes()))
    assert verifier.prove(*packed).verdict == "refuted"
    packed[0].write_bytes(packed[0].read_bytes()[:-12])
    with pytest.raises(InputError, match="cannot be unpacked"):
        verifier.prove(*packed)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("system 4 2 2\na :- (a) / 3", ":2:6: a division exists only in"),
        ("system 4 2 2\na :- max(a, a)", "a maximum exists only in"),
        ("system float16\na :- (a) / 1e-30", "the divisor is 0 in float16"),
        ("system float16\na :- relu((a + 1))", "only to be divided"),
        ("system float16\na :- max(a, 2*a)", "expected a name"),
    ],
)
def test_bad_rules(text, message):
    with pytest.raises(InputError, match=message):
        model(text)


def test_a_files_own_activation_may_be_named_max():
    assert model("system 4 2 2\nactivation max(x) = 2*x\na :- max(a)").fire(0, [1]) == 2
