"""The operators of the domain ai.onnx.ml that compute, as scikit-learn's exports have them."""

import numpy as np
from onnx import TensorProto

from verifier.formats.onnx.elements import Call, Operator, Tensor, require
from verifier.formats.onnx.layers import added, multiplied
from verifier.formats.onnx.products import matmul


def _floats(call: Call, name: str) -> Tensor:
    require(call.element_type == TensorProto.FLOAT, "it is read only in float32")
    return np.array(call.attributes.get(name, ()), np.float32)


def _scaler(call: Call) -> Tensor:
    x, offset, scale = call[0], _floats(call, "offset"), _floats(call, "scale")
    fits = x.ndim in (1, 2) and offset.size == scale.size and scale.size in (1, x.shape[-1])
    require(fits, "it needs one `offset` and one `scale`, or one of each a feature")
    return multiplied(call.shared, added(call.shared, x, offset, -1), scale)


def scores_of(call: Call, count: int) -> Tensor:
    """The linear part of a classifier or a regressor with `count` results."""
    require(call[0].ndim in (1, 2), "its input is no batch of features")
    x, weights = np.atleast_2d(call[0]), _floats(call, "coefficients")
    intercepts = _floats(call, "intercepts")
    fits = weights.size == count * x.shape[1] and intercepts.size in (0, count)
    require(fits, f"its coefficients or intercepts are not those of {count} results")
    scores = matmul(call.shared, x, weights.reshape(count, -1).T)
    return added(call.shared, scores, intercepts) if intercepts.size else scores


def _linear_regressor(call: Call) -> Tensor:
    call.choice("post_transform", "NONE")
    return scores_of(call, call.attributes["targets"])


OPERATORS: dict[str, Operator] = {
    "ai.onnx.ml.Scaler": _scaler,
    "ai.onnx.ml.LinearRegressor": _linear_regressor,
}
