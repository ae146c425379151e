"""A model is computed in the type that it stores."""

from fractions import Fraction

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx import TensorProto, numpy_helper
from onnx.helper import make_node

import verifier
from onnx_models import built, network_of, printed, runtime
from support import CASES, cli_json, model
from verifier import InputError
from verifier.formats.models import model_text

EXPORTS = CASES / "exports"
HALF = EXPORTS / "mlp_half.onnx"


def layer(name, kind, rng):
    def normal(*shape):
        return rng.normal(size=shape).astype(kind)

    inputs, constants = {
        "Gemm": ([1, 40], [normal(40, 20), normal(20)]),
        "MatMul": ([1, 40], [normal(40, 20)]),
        "Add": ([40], [normal(40)]),
        "Mul": ([40], [normal(40)]),
        "LeakyRelu": ([40], []),
        "Clip": ([40], [kind(-0.3), kind(0.7)]),
        "BatchNormalization": ([1, 2, 20], [normal(2), normal(2), normal(2), normal(2) ** 2]),
    }[name]
    named = {f"c{at}": each for at, each in enumerate(constants)}
    return built([make_node(name, ["x", *named], "y")], x := normal(*inputs), named), x


@pytest.mark.parametrize("kind", [np.float16, np.float64])
@pytest.mark.parametrize("name", ["Gemm", "MatMul", "Add", "Mul", "Clip"])
def test_an_operator_is_onnxruntimes_to_the_bit(name, kind, fusing_runtime, tmp_path):
    one, x = layer(name, kind, np.random.default_rng(0))
    network = network_of(one, tmp_path)
    assert str(network.numbers) == kind.__name__
    assert printed(network, x) == runtime(one, x).ravel().tolist()


@pytest.mark.parametrize("name", ["LeakyRelu", "BatchNormalization"])
def test_constants_inside_an_operator_stay_float32(name, tmp_path):
    one, x = layer(name, np.float16, np.random.default_rng(0))
    assert printed(network_of(one, tmp_path), x) == runtime(one, x).ravel().tolist()


@pytest.mark.parametrize("name", ["mlp_half", "fp16_keepio"])
def test_float16_exports_are_onnxruntimes_node_by_node(name, fusing_runtime, tmp_path):
    """Given the whole graph, its processor kernels keep float32 between the nodes."""
    whole, rng = onnx.load(EXPORTS / f"{name}.onnx"), np.random.default_rng(0)
    network = network_of(whole, tmp_path)
    assert model(model_text(network)) == network
    weights = {x.name: numpy_helper.to_array(x) for x in whole.graph.initializer}
    for _ in range(5):
        x = given = (6 * rng.random((1, 4))).astype(str(network.numbers))
        for node in (each for each in whole.graph.node if each.op_type != "Cast"):
            alone = make_node(node.op_type, ["x", *node.input[1:]], "y")
            alone.attribute.extend(node.attribute)
            x = runtime(built([alone], x := x.astype(np.float16), weights), x)
        assert printed(network, given) == x.ravel().tolist()
        assert x == pytest.approx(runtime(whole, given), abs=0.03)


@pytest.mark.parametrize(("kind", "big"), [(np.float16, 2048), (ml_dtypes.bfloat16, 256)])
def test_each_tensor_is_rounded(kind, big, tmp_path):
    x, constants = (
        np.array([[big, 1]], kind),
        {"w": np.ones((2, 1), kind), "b": np.array(-big, kind)},
    )
    apart = [make_node("MatMul", "xw", "t"), make_node("Add", "tb", "y")]
    for nodes, wanted in ((apart, 0), ([make_node("Gemm", "xwb", "y")], 1)):
        assert printed(network_of(built(nodes, x, constants), tmp_path), x) == [wanted]


def test_an_overflow_in_float16():
    result = verifier.prove(CASES / "faults/f16.onnx", CASES / "faults/f16.vnnlib")
    assert (result.verdict, result.arithmetic) == ("refuted", "float16, sum fused in float32")
    assert "an overflow in float16" in result.counterexample.causes[0].steps[0]


@pytest.mark.slow
def test_an_input_is_rounded_by_its_cast(tmp_path):
    """The float32 0.3 rounds up, and one past float16's range rounds to infinity."""
    there, back = TensorProto.FLOAT16, TensorProto.FLOAT
    nodes = [make_node("Cast", "x", "h", to=there), make_node("Cast", "h", "y", to=back)]
    path = network_of(built(nodes, np.float32([0])), tmp_path).source
    for assume, always, verdict in [
        ("X_0 <= 0.3", "Y_0 <= 0.3", "refuted"),
        ("X_0 <= 0.3 & X_0 >= 0", "Y_0 <= 0.3001", "proved"),
        ("X_0 <= 65520", "Y_0 <= 1e9", "refuted"),
        ("X_0 < 65520", "Y_0 <= 1e9", "proved"),
    ]:
        assert verifier.prove(path, assume=assume, always=always).verdict == verdict
    assert verifier.translate(path, tmp_path / "p.bnl", system="2,1,2").verdict == "proved"


@pytest.mark.slow
def test_float64(tmp_path):
    x, nodes = np.float64([0]), [make_node("Add", "xb", "t"), make_node("Clip", "tz", "y")]
    path = network_of(built(nodes, x, {"b": 1e-12, "z": 0.0}), tmp_path).source
    unit = "X_0 >= 0.5 & X_0 <= 1"
    assert verifier.prove(path, assume=unit, always="Y_0 <= 1").verdict == "refuted"
    assert (
        verifier.prove(path, assume=unit, always="Y_0 <= 1", system="float32").verdict == "proved"
    )
    result = verifier.prove(path, assume=unit, always="Y_0 <= 1.000000000002")
    assert (result.verdict, result.method[:13]) == ("proved", "linear bounds")
    path = network_of(built([make_node("Mul", "xb", "y")], x, {"b": 1e300}), tmp_path).source
    for top, verdict in (("1e8", "proved"), ("2e8", "refuted")):
        result = verifier.prove(path, assume=f"X_0 == {top}", always="Y_0 < 1e999")
        assert result.verdict == verdict


def test_a_type_that_the_network_cannot_compute_in_is_refused(tmp_path):
    nodes = [make_node("Cast", "x", "d", to=TensorProto.DOUBLE), make_node("Add", "dd", "y")]
    with pytest.raises(InputError, match="computes in float64, and the model's inputs are float32"):
        network_of(built(nodes, np.float32([0])), tmp_path)


@pytest.mark.slow
def test_each_side_keeps_its_type():
    box = " & ".join(f"X_{at} >= 0 & X_{at} <= 8" for at in range(4))
    flags = "--assume", box, "--within", "0.009"
    _, report = cli_json("equiv", EXPORTS / "mlp.onnx", HALF, *flags)
    assert report["verdict"] == "refuted"
    assert report["arithmetic"] == "float32, sum fused, against float16, sum fused in float32"
    near = " & ".join(f"X_{at} >= {x} & X_{at} <= {x + 0.1}" for at, x in enumerate([5, 3, 1, 0]))
    for copy in (HALF, EXPORTS / "fp16_keepio.onnx"):
        result = verifier.equiv(EXPORTS / "mlp.onnx", copy, assume=near, within=Fraction(1, 10))
        assert result.verdict == "proved"


def test_a_pruned_copy_is_blamed_on_a_pruned_weight():
    result = verifier.equiv(EXPORTS / "mlp.onnx", EXPORTS / "pruned.onnx", same_argmax=True)
    whole, pruned = result.counterexample.causes
    assert "here, and 0 in" in whole.steps[1]
    assert "is 0 here" in pruned.steps[1]
    assert not any("became" in step for step in whole.steps + pruned.steps)
