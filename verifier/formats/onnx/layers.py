"""The operators that compute. Each sums in the order of its indices, and adds its bias last."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bnlogic.models.activation import BUILT_IN, Activation, Piece, Polynomial
from bnlogic.numbers.ieee import of_double, real
from bnlogic.numbers.system import Number
from verifier.formats.onnx.elements import (
    Call,
    Element,
    Refused,
    Shared,
    Tensor,
    activated,
    check_size,
    dot,
    is_variable,
    plus,
    tensor_of,
)

_X = Polynomial(((1, 1),))


def exact(value: Any) -> Number:
    if not math.isfinite(value):
        raise Refused(f"a constant is {value}, and a weight is finite")
    return real(of_double(float(value)))


def _each(shared: Shared, function: Callable[..., Element], *tensors: Tensor) -> Tensor:
    shape = np.broadcast_shapes(*(x.shape for x in tensors))
    check_size(shape)
    shared.spend(math.prod(shape))
    return tensor_of(map(function, *(np.broadcast_to(x, shape).flat for x in tensors)), shape)


def _plus(shared: Shared, left: Tensor, right: Tensor, sign: int = 1) -> Tensor:
    if is_variable(left) or is_variable(right):
        return _each(shared, partial(plus, sign=sign), left, right)
    check_size(np.broadcast_shapes(left.shape, right.shape))
    return np.asarray(left + right if sign == 1 else left - right)


def _times(shared: Shared, left: Tensor, right: Tensor) -> Tensor:
    if is_variable(left) or is_variable(right):
        return _each(shared, lambda a, b: dot([a], [b]), left, right)
    check_size(np.broadcast_shapes(left.shape, right.shape))
    return np.asarray(left * right)


def _operands(call: Call) -> tuple[Tensor, Tensor]:
    if "axis" in call.attributes:
        raise Refused("broadcasting along an `axis` is from before opset 7")
    return call[0], call[1]


def _matmul(shared: Shared, left: Tensor, right: Tensor) -> Tensor:
    rows = (left[None] if left.ndim == 1 else left)[..., None, :]
    columns = (right[None] if right.ndim == 1 else right.swapaxes(-1, -2))[..., None, :, :]
    if rows.shape[-1] != columns.shape[-1]:
        raise Refused(f"the shapes {list(left.shape)} and {list(right.shape)} do not fit")
    rows, columns = np.broadcast_arrays(rows, columns)
    shared.spend(rows.size)
    if not is_variable(left) and not is_variable(right):
        return np.asarray(left @ right)
    shape = rows.shape[:-1]
    product = tensor_of(
        (dot(rows[x].tolist(), columns[x].tolist()) for x in np.ndindex(shape)), shape
    )
    return product.squeeze((-2,) * (left.ndim == 1) + (-1,) * (right.ndim == 1))


def _gemm(call: Call) -> Tensor:
    given = call.attributes.get
    a, b = (x.T if given(key) else x for x, key in ((call[0], "transA"), (call[1], "transB")))
    if (a.ndim, b.ndim) != (2, 2):
        raise Refused("it takes two matrices")
    result = _matmul(call.shared, a, b)
    alpha, beta = (np.asarray(given(key, 1), np.float32) for key in ("alpha", "beta"))
    result = result if alpha == 1 else _times(call.shared, result, alpha)
    if (bias := call.optional(2)) is None or beta == 0:
        return result
    return _plus(call.shared, result, bias if beta == 1 else _times(call.shared, bias, beta))


def _batch_normalization(call: Call) -> Tensor:
    """One product and one sum, with constants that are worked out in the model's own type."""
    if call.attributes.get("training_mode") or call.output_count > 1:
        raise Refused("it is in training mode")
    if call.attributes.get("spatial", 1) != 1:
        raise Refused("`spatial` is 0")
    shape = -1, *[1] * (call[0].ndim - 2)
    scale, bias, mean, variance = (call.constant(at).reshape(shape) for at in range(1, 5))
    factor = 1 / np.sqrt(variance + np.float32(call.attributes.get("epsilon", 1e-5))) * scale
    return _plus(call.shared, _times(call.shared, call[0], factor), bias - mean * factor)


def _convolution(call: Call) -> Tensor:
    x, kernels, given = call[0], call.constant(1), call.attributes.get
    rank, groups = x.ndim - 2, given("group", 1)
    strides, dilations = (given(key) or [1] * rank for key in ("strides", "dilations"))
    if min(*strides, *dilations, groups) < 1 or len(kernels) % groups:
        raise Refused("its strides, dilations or groups make no sense")
    spans = [(k - 1) * d + 1 for k, d in zip(kernels.shape[2:], dilations, strict=True)]
    pads = given("pads") or [0] * 2 * rank
    if (mode := given("auto_pad", "NOTSET")) != "NOTSET":
        rows = zip(x.shape[2:], strides, spans, strict=True)
        totals = [max((-(-n // s) - 1) * s + k - n, 0) * (mode != "VALID") for n, s, k in rows]
        before = [(total + (mode == "SAME_LOWER")) // 2 for total in totals]
        pads = before + [total - first for total, first in zip(totals, before, strict=True)]
    widths = [(0, 0), (0, 0), *zip(pads[:rank], pads[rank:], strict=True)]
    check_size(n + sum(width) for n, width in zip(x.shape, widths, strict=True))
    windows = sliding_window_view(np.pad(x, widths), spans, tuple(range(2, x.ndim)))
    windows = windows[:, :, *(slice(None, None, step) for step in (*strides, *dilations))]
    places = windows.shape[2 : 2 + rank]
    if math.prod(places) * kernels.size * len(x) > 2**26:
        call.shared.spend(math.prod(places) * kernels.size * len(x))
    columns = np.moveaxis(windows, range(2, 2 + rank), range(-rank, 0))
    columns = columns.reshape(len(x), groups, -1, math.prod(places))
    result = _matmul(call.shared, kernels.reshape(groups, len(kernels) // groups, -1), columns)
    result = result.reshape(len(x), len(kernels), *places)
    bias = call.optional(2)
    return result if bias is None else _plus(call.shared, result, bias.reshape(-1, *[1] * rank))


def _own(shared: Shared, name: str, *pieces: Piece) -> Activation:
    """Each ends in `x otherwise`, or in a multiple of x, so that NaN stays NaN."""
    if pieces not in shared.activations:
        taken = sum(each.name.startswith(name) for each in shared.activations.values())
        shared.activations[pieces] = Activation(f"{name}{taken + 1}" if taken else name, pieces)
    return shared.activations[pieces]


def _activation(shared: Shared, operator: str, alpha: float | None = None) -> Activation:
    if operator == "Relu":
        return BUILT_IN["relu"]
    if operator == "Neg":
        return _own(shared, "negate", Piece(Polynomial(((-1, 1),))))
    if operator == "LeakyRelu":
        slope = Polynomial(((exact(np.float32(0.01) if alpha is None else alpha), 1),))
        return _own(shared, "leaky_relu", Piece(slope, "<"), Piece(_X))
    if operator == "Sign":
        steps = (Piece(Polynomial((), y), x) for x, y in ((">", 1), ("<", -1), ("<=", 0)))
        return _own(shared, "signum", *steps, Piece(_X))
    if operator not in ("Sigmoid", "Tanh"):
        raise Refused(f"the activation {operator} is not read")
    if not shared.may_approximate:
        raise Refused(f"{operator} is read only with --approximate, as a piecewise polynomial")
    shared.approximated[operator] = None
    *pieces, last = BUILT_IN[operator.lower()].pieces
    top = replace(last, relation=">", breakpoint=pieces[-1].breakpoint)
    return _own(shared, f"approximate_{operator.lower()}", *pieces, top, Piece(_X))


def _applied(shared: Shared, activation: Activation, x: Tensor) -> Tensor:
    return _each(shared, partial(activated, activation=activation), x)


def _elementwise(operator: str, call: Call) -> Tensor:
    if operator == "Neg" and not is_variable(call[0]):
        return np.asarray(-call[0])
    activation = _activation(call.shared, operator, call.attributes.get("alpha"))
    return _applied(call.shared, activation, call[0])


def _clip(call: Call) -> Tensor:
    greatest = np.finfo(np.float32).max
    low, high = (
        np.ravel([call.setting("min", 1, -greatest)]),
        np.ravel([call.setting("max", 2, greatest)]),
    )
    # Where the bounds cross, the upper one wins.
    ends = ("<", min(low.item(), high.item())), (">", high.item())
    pieces = [
        Piece(Polynomial((), exact(x)), side, exact(x)) for side, x in ends if abs(x) != math.inf
    ]
    return _applied(call.shared, _own(call.shared, "clip", *pieces, Piece(_X)), call[0])


def _rnn(call: Call) -> list[Tensor]:
    """Unrolled. The input's sum gets both biases, and is added to that of the state."""
    given, shared, swapped = call.attributes.get, call.shared, call.attributes.get("layout", 0)
    x, weights, feedback = call[0].swapaxes(0, swapped), call.constant(1), call.constant(2)
    if "clip" in call.attributes or np.any(np.ravel(call.setting("", 4, len(x))) != len(x)):
        raise Refused("it has `clip`, or sequences of different lengths")
    names, slopes = given("activations", ["Tanh"] * 2), list(given("activation_alpha", ()))
    shared.sequence_lengths.append(len(x))
    runs, ends = [], []
    for side in range(len(weights)):
        slope = slopes.pop(0) if slopes and names[side] == "LeakyRelu" else None
        activation, driven = (
            _activation(shared, names[side], slope),
            _matmul(shared, x, weights[side].T),
        )
        if call.optional(3) is not None:
            driven = _plus(shared, driven, np.add(*np.split(call.constant(3)[side], 2)))
        state = None if call.optional(5) is None else call[5].swapaxes(0, swapped)[side]
        step, states = -1 if side or given("direction") == "reverse" else 1, []
        for total in driven[::step]:
            if state is not None:
                total = _plus(shared, total, _matmul(shared, state, feedback[side].T))
            states.append(state := _applied(shared, activation, total))
        runs.append(np.stack(states[::step]))
        ends.append(states[-1])
    whole = np.stack(runs, 1)
    return [np.moveaxis(whole, 2, 0) if swapped else whole, np.stack(ends, swapped)]


OPERATORS: dict[str, Callable[[Call], Tensor | list[Tensor]]] = {
    "Add": lambda call: _plus(call.shared, *_operands(call)),
    "Sub": lambda call: _plus(call.shared, *_operands(call), sign=-1),
    "Mul": lambda call: _times(call.shared, *_operands(call)),
    "MatMul": lambda call: _matmul(call.shared, call[0], call[1]),
    "Gemm": _gemm,
    "BatchNormalization": _batch_normalization,
    "Conv": _convolution,
    "Clip": _clip,
    "RNN": _rnn,
    **{
        x: partial(_elementwise, x) for x in ("Relu", "LeakyRelu", "Neg", "Sign", "Sigmoid", "Tanh")
    },
}
