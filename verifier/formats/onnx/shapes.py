"""The operators that only move elements about, or compute with shapes."""

import math
from collections.abc import Callable

import numpy as np
from onnx import TensorProto, helper

from verifier.formats.onnx.elements import Call, Refused, Tensor, check_size, is_variable


def _constant(call: Call) -> Tensor:
    ((name, value),) = call.attributes.items()
    kinds = {"value": None, "value_float": np.float32, "value_int": np.int64}
    if name.removesuffix("s") not in kinds:
        raise Refused(f"`{name}` is not read")
    return np.asarray(value, kinds[name.removesuffix("s")])


def _constant_of_shape(call: Call) -> Tensor:
    check_size(shape := call.constant(0).tolist())
    return np.full(shape, call.attributes.get("value", np.zeros(1, np.float32)).flat[0])


def _cast(call: Call) -> Tensor:
    kind = call.attributes["to"]
    if not is_variable(call[0]):
        return call[0].astype(helper.tensor_dtype_to_np_dtype(kind))
    if kind != call.shared.element_type:
        raise Refused(
            f"it casts to {TensorProto.DataType.Name(kind)}, and a network has one system"
        )
    return call[0]


def _reshape(call: Call) -> Tensor:
    shape, copies = call.setting("shape", 1), not call.attributes.get("allowzero")
    return call[0].reshape(
        [call[0].shape[at] if n == 0 and copies else n for at, n in enumerate(shape)]
    )


def _flatten(call: Call) -> Tensor:
    return call[0].reshape(math.prod(call[0].shape[: call.attributes.get("axis", 1)]), -1)


def _squeeze(call: Call) -> Tensor:
    axes = call.setting("axes", 1)
    return call[0].squeeze(tuple(np.ravel(axes)) if axes not in (None, []) else None)


def _concat(call: Call) -> Tensor:
    parts = [call[at] for at in range(len(call.inputs))]
    check_size([sum(part.size for part in parts)])
    return np.concatenate(parts, call.attributes.get("axis", 1))


def _split(call: Call) -> list[Tensor]:
    axis, count = call.attributes.get("axis", 0), call.output_count
    sizes = call.setting("split", 1) or [-(-call[0].shape[axis] // count)] * count
    return np.split(call[0], np.cumsum(sizes[:-1], dtype=int), axis)


def _slice(call: Call) -> Tensor:
    starts, ends, index = (
        call.setting("starts", 1),
        call.setting("ends", 2),
        [slice(None)] * call[0].ndim,
    )
    axes, steps = (
        call.setting("axes", 3, range(len(starts))),
        call.setting("", 4, [1] * len(starts)),
    )
    for axis, start, end, step in zip(axes, starts, ends, steps, strict=True):
        index[axis] = slice(max(start, -call[0].shape[axis]), end, step)
    return call[0][*index]


def _gather(call: Call) -> Tensor:
    axis, indices = call.attributes.get("axis", 0), call.constant(1)
    check_size([call[0].size // call[0].shape[axis], indices.size])
    return np.take(call[0], indices.ravel(), axis).reshape(
        call[0].shape[:axis] + indices.shape + call[0].shape[axis:][1:]
    )


def _expand(call: Call) -> Tensor:
    check_size(shape := np.broadcast_shapes(call[0].shape, call.constant(1).tolist()))
    return np.broadcast_to(call[0], shape)


def _tile(call: Call) -> Tensor:
    check_size([call[0].size, *(repeats := call.constant(1).tolist())])
    return np.tile(call[0], repeats)


def _pad(call: Call) -> Tensor:
    x, pads = call[0], call.setting("pads", 1, call.attributes.get("paddings"))
    axes, widths = call.setting("", 3, range(x.ndim)), [(0, 0)] * x.ndim
    for axis, before, after in zip(axes, pads[: len(axes)], pads[len(axes) :], strict=True):
        widths[axis] = before, after
    x = x[*(slice(max(-a, 0), b if b < 0 else None) for a, b in widths)]
    widths = [(max(a, 0), max(b, 0)) for a, b in widths]
    check_size(n + sum(width) for n, width in zip(x.shape, widths, strict=True))
    if (mode := call.attributes.get("mode", "constant")) == "constant":
        return np.pad(x, widths, constant_values=np.ravel(call.setting("value", 2, 0)).item())
    if mode not in ("reflect", "edge", "wrap"):
        raise Refused(f"there is no mode `{mode}`")
    padded: Tensor = np.pad(x, widths, mode)
    return padded


def _dropout(call: Call) -> Tensor:
    if call.setting("", 2, False):
        raise Refused("it is in training mode")
    return call[0]


def _of_constants(function: Callable[..., Tensor], call: Call) -> Tensor:
    operands = [call[at] for at in range(len(call.inputs))]
    if any(map(is_variable, operands)):
        raise Refused("it is read only on constants")
    check_size(np.broadcast_shapes(*(x.shape for x in operands)))
    return np.asarray(function(*operands))


def _quotient(a: Tensor, b: Tensor) -> Tensor:
    quotient: Tensor = a / b if a.dtype.kind == "f" else (a - np.fmod(a, b)) // b
    return quotient


OPERATORS: dict[str, Callable[[Call], Tensor | list[Tensor]]] = {
    "Identity": lambda call: call[0],
    "Dropout": _dropout,
    "Constant": _constant,
    "ConstantOfShape": _constant_of_shape,
    "Cast": _cast,
    "Shape": lambda call: np.array(
        call[0].shape[call.attributes.get("start") : call.attributes.get("end")], np.int64
    ),
    "Reshape": _reshape,
    "Flatten": _flatten,
    "Transpose": lambda call: call[0].transpose(call.attributes.get("perm")),
    "Squeeze": _squeeze,
    "Unsqueeze": lambda call: np.expand_dims(call[0], tuple(np.ravel(call.setting("axes", 1)))),
    "Concat": _concat,
    "Split": _split,
    "Slice": _slice,
    "Gather": _gather,
    "Expand": _expand,
    "Tile": _tile,
    "Pad": _pad,
    "Div": lambda call: _of_constants(_quotient, call),
    "Equal": lambda call: _of_constants(np.equal, call),
    "Where": lambda call: _of_constants(np.where, call),
}
