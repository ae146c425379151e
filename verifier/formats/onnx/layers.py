"""The operators that compute. Each sums in the order of its indices, and adds its bias last."""

import math
from functools import partial

import numpy as np
from onnx import TensorProto

from bnlogic.models.activation import Activation
from verifier.formats.onnx.activations import activation_of, applied
from verifier.formats.onnx.elements import (
    Call,
    Operator,
    Refused,
    Shared,
    Tensor,
    check_size,
    divided,
    dot,
    each,
    is_variable,
    plus,
    require,
)
from verifier.formats.onnx.products import matmul
from verifier.formats.onnx.shapes import operands_of
from verifier.formats.onnx.windows import windows_of
from verifier.formats.scanner import shown

# Rules for each step, batch entry and hidden unit of an RNN: three sums and an activation.
_RULES_PER_RNN_STATE = 4


def added(shared: Shared, left: Tensor, right: Tensor, sign: int = 1) -> Tensor:
    if is_variable(left) or is_variable(right):
        return each(shared, partial(plus, sign=sign), left, right)
    check_size(np.broadcast_shapes(left.shape, right.shape))
    return np.asarray(left + right if sign == 1 else left - right)


def multiplied(shared: Shared, left: Tensor, right: Tensor) -> Tensor:
    if is_variable(left) or is_variable(right):
        return each(shared, lambda a, b: dot([a], [b]), left, right)
    check_size(np.broadcast_shapes(left.shape, right.shape))
    return np.asarray(left * right)


def _divide(call: Call) -> Tensor:
    """A quotient of integers is truncated."""
    a, b = operands_of(call)
    if is_variable(a) or is_variable(b):
        return each(call.shared, divided, a, b)
    check_size(np.broadcast_shapes(a.shape, b.shape))
    is_whole = a.dtype.kind in "iu"
    require(not is_whole or b.all(), "it divides an integer by 0")
    return np.asarray((a - np.fmod(a, b)) // b if is_whole else a / b)


def _gemm(call: Call) -> Tensor:
    a, b = (
        x.swapaxes(-1, -2) if call.choice(key, 0, 1) and x.ndim > 1 else x
        for x, key in ((call[0], "transA"), (call[1], "transB"))
    )
    require(b.ndim == 2 and (a.ndim == 2 or call.opset >= 29), "it takes two matrices")
    alpha, beta = (np.asarray(call.attributes[key], np.float32) for key in ("alpha", "beta"))
    require(a.dtype.kind not in "iu" or alpha == beta == 1, "it scales integers")
    result = matmul(call.shared, a, b)
    result = result if alpha == 1 else multiplied(call.shared, result, alpha)
    if (bias := call.optional(2)) is None or beta == 0:
        return result
    spread = (
        np.broadcast_shapes(bias.shape, result.shape)
        if call.choice("broadcast", 1, 0)
        else bias.shape
    )
    require(spread == result.shape, f"C has the shape {list(bias.shape)}, which does not fit")
    return added(call.shared, result, bias if beta == 1 else multiplied(call.shared, bias, beta))


def _batch_normalization(call: Call) -> Tensor:
    """Normalise by one product and one sum, whose constants are worked out beforehand."""
    training = call.attributes.get("training_mode") or call.attributes.get("is_test") == 0
    require(not training and not any(call.outputs[1:]), "it is in training mode")
    require(call.attributes.get("spatial", 1) == 1, "`spatial` is not 1")
    x, parameters = call[0], [call.constant(at) for at in range(1, 5)]
    channels = x.shape[1] if x.ndim > 1 else 1
    require(all(p.shape == (channels,) for p in parameters), "it needs one parameter a channel")
    kind = np.float64 if call.element_type == TensorProto.DOUBLE else np.float32
    scale, bias, mean, variance = (
        p.astype(kind).reshape(-1, *[1] * (x.ndim - 2)) for p in parameters
    )
    factor = 1 / np.sqrt(variance + call.attributes["epsilon"]) * scale
    return added(call.shared, multiplied(call.shared, x, factor), bias - mean * factor)


def _convolution(call: Call) -> Tensor:
    x, kernels, bias, groups = call[0], call.constant(1), call.optional(2), call.attributes["group"]
    kernel, rank = kernels.shape[2:], x.ndim - 2
    require(len(kernel) == rank > 0 and kernels.size, "its weights do not fit its input's axes")
    declared = call.attributes.get("kernel_shape") or kernel
    require(tuple(declared) == kernel, "`kernel_shape` is not that of its weights")
    fit = groups >= 1 and len(kernels) % groups == 0 and x.shape[1] == groups * kernels.shape[1]
    require(fit, "its channels do not fit its weights and groups")
    require(bias is None or bias.shape == (len(kernels),), "it needs one bias a kernel")
    windows = windows_of(call, x, kernel)
    places = windows.shape[2 : 2 + rank]
    call.shared.check(math.prod(places) * kernels.size * len(x))
    columns = np.moveaxis(windows, range(2, 2 + rank), range(-rank, 0))
    columns = columns.reshape(len(x), groups, -1, math.prod(places))
    result = matmul(call.shared, kernels.reshape(groups, len(kernels) // groups, -1), columns)
    result = result.reshape(len(x), len(kernels), *places)
    return result if bias is None else added(call.shared, result, bias.reshape(-1, *[1] * rank))


def _rnn_activations(call: Call, sides: int) -> list[Activation]:
    names, slopes = call.attributes["activations"], call.attributes.get("activation_alpha", [])
    require(len(names) in (sides, 2), "it needs one activation a direction")
    found = []
    for side, name in enumerate(names[:sides]):
        known = name in ("Relu", "LeakyRelu", "Tanh", "Sigmoid")
        require(known, f"the activation {shown(name)} is not read")
        # ONNX hands out the slopes in order of need, and has a default. onnxruntime hands them out
        # by direction, and has another default. A file is read where the two agree.
        turn = names[:side].count("LeakyRelu")
        is_clear = name != "LeakyRelu" or (side < len(slopes) and slopes[side] == slopes[turn])
        require(is_clear, "runtimes differ on which slope its LeakyRelu has")
        found.append(activation_of(call.shared, name, slopes[side] if side < len(slopes) else 0))
    return found


def _rnn(call: Call) -> list[Tensor]:
    """Unroll an RNN. The input's sum gets both biases, and is added to that of the state."""
    shared, swapped = call.shared, call.choice("layout", 0, 1)
    direction = call.choice("direction", "forward", "reverse", "bidirectional")
    x, weights, feedback = call[0].swapaxes(0, swapped), call.constant(1), call.constant(2)
    start = None if call.optional(5) is None else call[5].swapaxes(0, swapped)
    require(x.ndim == feedback.ndim == 3 and len(x), "its input is no sequence of batches")
    (length, batch, width), sides = x.shape, 1 + (direction == "bidirectional")
    hidden = call.attributes.get("hidden_size", feedback.shape[-1])
    for name, tensor, shape in (
        ("W", weights, (sides, hidden, width)),
        ("R", feedback, (sides, hidden, hidden)),
        ("B", call.optional(3), (sides, 2 * hidden)),
        ("initial_h", start, (sides, batch, hidden)),
    ):
        fits = tensor is None or tensor.shape == shape
        require(fits, f"the shape of {name} does not fit its input, direction and `hidden_size`")
    if "clip" in call.attributes or call.integers(4) not in (None, [length] * batch):
        raise Refused("it has `clip`, or sequences of different lengths")
    states = sides * length * batch * hidden
    shared.check(
        states * (width + hidden), (states - sides * batch * hidden) * _RULES_PER_RNN_STATE
    )
    shared.sequence_lengths.append(length)
    runs, ends = [], []
    for side, activation in enumerate(_rnn_activations(call, sides)):
        driven = matmul(shared, x, weights[side].T)
        if call.optional(3) is not None:
            driven = added(shared, driven, np.add(*np.split(call.constant(3)[side], 2)))
        state = None if start is None else start[side]
        step, run = -1 if side or direction == "reverse" else 1, []
        for total in driven[::step]:
            if state is not None:
                total = added(shared, total, matmul(shared, state, feedback[side].T))
            run.append(state := applied(shared, activation, total))
        runs.append(np.stack(run[::step]))
        ends.append(run[-1])
    whole = np.stack(runs, 1)
    return [np.moveaxis(whole, 2, 0) if swapped else whole, np.stack(ends, swapped)]


OPERATORS: dict[str, Operator] = {
    "Add": lambda call: added(call.shared, *operands_of(call)),
    "Sub": lambda call: added(call.shared, *operands_of(call), sign=-1),
    "Mul": lambda call: multiplied(call.shared, *operands_of(call)),
    "Div": _divide,
    "Sqrt": lambda call: np.sqrt(call.constant(0)),
    "MatMul": lambda call: matmul(call.shared, call[0], call[1]),
    "Gemm": _gemm,
    "BatchNormalization": _batch_normalization,
    "Conv": _convolution,
    "RNN": _rnn,
}
