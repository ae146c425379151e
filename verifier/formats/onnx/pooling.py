"""The operators that take a sum, a mean or a maximum of some elements, in the order of indices."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from verifier.formats.onnx.elements import (
    Call,
    Element,
    Operator,
    Tensor,
    divided,
    dot,
    is_variable,
    maximum,
    require,
    tensor_of,
)
from verifier.formats.onnx.shapes import axes_of
from verifier.formats.onnx.windows import windows_of

# The result of each of these operators is one of its operands, so it needs no rounding.
EXACT = ("MaxPool", "GlobalMaxPool", "ReduceMax")

_PADDING, _OVERHANG = -1, -2
# Such a function takes the elements, and the count that a mean is over.
_Combine = Callable[[Sequence[Element], int], Element]


def _sum(elements: Sequence[Element], _: int) -> Element:
    return dot([1.0] * len(elements), elements)


def _mean(elements: Sequence[Element], count: int) -> Element:
    return divided(_sum(elements, count), count)


def _maximum(elements: Sequence[Element], _: int) -> Element:
    require(elements, "it takes the maximum of nothing")
    return maximum(*elements)


def _pool(combine: _Combine, call: Call) -> Tensor:
    require(not any(call.outputs[1:]), "its second output, the indices, is not read")
    x, kernel = call[0], tuple(call.attributes["kernel_shape"])
    is_clear = "SAME" not in call.attributes["auto_pad"] or {
        *call.attributes.get("dilations", ())
    } <= {1}
    require(is_clear, "runtimes differ on `dilations` with `auto_pad`")
    positions = windows_of(call, np.arange(x.size).reshape(x.shape), kernel, _PADDING, _OVERHANG)
    call.shared.spend(positions.size, positions.size // math.prod(kernel))
    elements, least = x.ravel().tolist(), _PADDING if call.choice("count_include_pad", 0, 1) else 0
    results = (
        combine([elements[at] for at in window if at >= 0], sum(at >= least for at in window))
        for window in positions.reshape(-1, math.prod(kernel)).tolist()
    )
    return tensor_of(results, positions.shape[: x.ndim])


def _reduced(combine: _Combine, call: Call, axes: list[int], keeps_axes: bool = True) -> Tensor:
    x = call[0]
    shape = [1 if at in axes else n for at, n in enumerate(x.shape) if keeps_axes or at not in axes]
    count = math.prod(x.shape[axis] for axis in axes)
    rows = np.moveaxis(x, axes, range(-len(axes), 0)).reshape(math.prod(shape), count)
    if not is_variable(x) and x.dtype.kind != "f":
        require(combine is not _mean and count, "it is read only on floats")
        return np.reshape(rows.sum(axis=1) if combine is _sum else rows.max(axis=1), shape)
    call.shared.spend(x.size, len(rows))
    return tensor_of((combine(row, count) for row in rows.tolist()), shape)


def _global_pool(combine: _Combine, call: Call) -> Tensor:
    return _reduced(combine, call, list(range(2, call[0].ndim)))


def _reduce(combine: _Combine, call: Call) -> Tensor:
    axes = call.integers(1, "axes")
    if not axes and call.choice("noop_with_empty_axes", 0, 1):
        return call[0]
    axes = sorted(axes_of(axes or range(call[0].ndim), call[0].ndim))
    return _reduced(combine, call, axes, call.choice("keepdims", 1, 0))


OPERATORS: dict[str, Operator] = {
    "MaxPool": partial(_pool, _maximum),
    "AveragePool": partial(_pool, _mean),
    "GlobalMaxPool": partial(_global_pool, _maximum),
    "GlobalAveragePool": partial(_global_pool, _mean),
    "ReduceMax": partial(_reduce, _maximum),
    "ReduceMean": partial(_reduce, _mean),
    "ReduceSum": partial(_reduce, _sum),
}
