"""QuantizeLinear and DequantizeLinear. A tensor of integers holds rules whose values are whole."""

from functools import partial

import numpy as np
from onnx import TensorProto, helper

from bnlogic.models.activation import Piece, Polynomial
from verifier.formats.onnx.activations import X, own_activation
from verifier.formats.onnx.constants import dtype_of, type_name
from verifier.formats.onnx.elements import (
    Call,
    Element,
    Operator,
    Rule,
    Shared,
    Tensor,
    activated,
    divided,
    dot,
    each,
    is_variable,
    plus,
    require,
)
from verifier.formats.onnx.shapes import axes_of

_TARGETS = (TensorProto.INT8, TensorProto.UINT8, TensorProto.INT16, TensorProto.UINT16)


def _parameters(call: Call) -> tuple[Tensor, Tensor]:
    """The scale and the zero point, each ready to be broadcast over the first input."""
    x, scale = call[0], call.constant(1)
    require(scale.dtype == np.float32, "its scale is read only in float32")
    require((np.isfinite(scale) & (scale != 0)).all(), "a scale is 0 or not finite")
    zero = np.zeros(scale.shape, int) if call.optional(2) is None else call.constant(2).astype(int)
    block = call.attributes.get("block_size", 0)
    if scale.size == zero.size == 1 and scale.ndim <= 1 and not block:
        return scale.reshape(()), zero.reshape(())
    require(scale.shape == zero.shape, "its scale and its zero point differ in shape")
    require("axis" in call.attributes, f"opset {call.opset} has one scale a tensor")
    (axis,) = axes_of([call.attributes["axis"]], x.ndim)
    if not block:
        require(scale.shape == (x.shape[axis],), "it needs one scale for each index of its axis")
        shape = -1, *[1] * (x.ndim - axis - 1)
        return scale.reshape(shape), zero.reshape(shape)
    blocks = tuple(-(-n // block) if at == axis else n for at, n in enumerate(x.shape))
    require(block > 0 and scale.shape == blocks, "it needs one scale a block")
    owners = np.arange(x.shape[axis]) // block
    return scale.take(owners, axis), zero.take(owners, axis)


def _quantize(call: Call) -> Tensor:
    is_single = call.attributes.get("precision", 0) in (0, TensorProto.FLOAT)
    require(is_single and call.element_type == TensorProto.FLOAT, "it is read only in float32")
    declared, (scale, zero) = call.attributes.get("output_dtype", 0), _parameters(call)
    target = declared or TensorProto.UINT8
    if call.optional(2) is not None:
        target = helper.np_dtype_to_tensor_dtype(call[2].dtype)
    require(declared in (0, target), "`output_dtype` is not the type of its zero point")
    require(target in _TARGETS, f"the type {type_name(target)} is not read")
    call.element_type, limits = target, np.iinfo(dtype_of(target))
    if is_variable(call[0]):
        call.shared.is_quantised = True
        return each(call.shared, partial(_quantised, call.shared, limits), call[0], scale, zero)
    require(not np.isnan(call[0]).any(), "a constant is NaN")
    whole = np.rint(call[0] / scale) + zero
    return np.asarray(whole.clip(limits.min, limits.max), dtype_of(target))


def _quantised(
    shared: Shared, limits: np.iinfo[np.integer], x: Element, scale: float, zero: int
) -> Element:
    """Whole bounds can be applied before the rounding as well as after it."""
    ends = ("<", limits.min - int(zero)), (">", limits.max - int(zero))
    pieces = (Piece(Polynomial((), bound), side, bound) for side, bound in ends)
    activation = own_activation(shared, "quantise", *pieces, Piece(X), is_whole=True)
    return plus(activated(divided(x, scale), activation), zero)


def _dequantize(call: Call) -> Tensor:
    is_single = call.attributes.get("output_dtype", 0) in (0, TensorProto.FLOAT)
    require(is_single, "it is read only in float32")
    (scale, zero), call.element_type = _parameters(call), TensorProto.FLOAT
    if is_variable(call[0]):
        return each(call.shared, _dequantised, call[0], scale, zero)
    return np.asarray((call[0] - zero).astype(np.float32) * scale)


def _dequantised(x: Element, scale: float, zero: int) -> Element:
    """Adding a zero point and taking it away again are both exact, so both are left out."""
    if isinstance(x, Rule) and x.is_open_sum and x.weights == (1,) and x.bias == zero:
        return dot([scale], x.operands)
    return dot([scale], [plus(x, zero, -1)])


OPERATORS: dict[str, Operator] = {"QuantizeLinear": _quantize, "DequantizeLinear": _dequantize}
