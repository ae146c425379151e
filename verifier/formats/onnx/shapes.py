"""The operators that only move elements about, or compute with shapes."""

import math
from collections.abc import Sequence

import numpy as np

from verifier.formats.onnx.constants import dtype_of
from verifier.formats.onnx.elements import (
    Call,
    Operator,
    Refused,
    Tensor,
    check_size,
    require,
)

_CONSTANT_TYPES = {"value": None, "sparse_value": None} | {
    f"value_{name}{plural}": kind
    for name, kind in (("float", np.float32), ("int", np.int64))
    for plural in ("", "s")
}


def operands_of(call: Call) -> tuple[Tensor, Tensor]:
    """The two inputs, ready for NumPy's broadcasting. Before opset 7 only the second is spread."""
    a, b = call[0], call[1]
    if call.opset >= 7:
        return a, b
    if not call.choice("broadcast", 0, 1):
        require(a.shape == b.shape, "its inputs differ in shape, and `broadcast` is not set")
    elif b.size > 1:
        axis = call.attributes.get("axis", a.ndim - b.ndim)
        require(0 <= axis <= a.ndim - b.ndim, "`axis` does not fit its inputs")
        b = b.reshape(*b.shape, *[1] * (a.ndim - b.ndim - axis))
    return a, np.broadcast_to(b, a.shape)


def axes_of(axes: Sequence[int], rank: int) -> list[int]:
    require(all(-rank <= axis < rank for axis in axes), f"an axis is not one of {rank}")
    require(len({axis % rank for axis in axes}) == len(axes), "an axis is named twice")
    return [axis % rank for axis in axes]


def _part(x: Tensor, slices: list[slice]) -> Tensor:
    return x[tuple(slices)] if slices else x


def _sizes(call: Call, at: int) -> list[int]:
    sizes = call.integers(at) or []
    require(min(sizes, default=0) >= 0, "a size is negative")
    return sizes


def _constant(call: Call) -> Tensor:
    require(len(call.attributes) == 1, "it must have exactly one value")
    ((name, value),) = call.attributes.items()
    require(name in _CONSTANT_TYPES, f"`{name}` is not read")
    return np.asarray(value, _CONSTANT_TYPES[name])


def _constant_of_shape(call: Call) -> Tensor:
    check_size(shape := _sizes(call, 0))
    value = call.attributes.get("value", np.zeros(1, np.float32))
    require(value.size == 1, "`value` must have one element")
    return np.broadcast_to(value.reshape(()), shape)


def _reshape(call: Call) -> Tensor:
    shape, copies = call.integers(1, "shape"), not call.choice("allowzero", 0, 1)
    if shape is None or min(shape, default=0) < -1:
        raise Refused("its shape is missing, or has a size below -1")
    return call[0].reshape(
        [call[0].shape[at] if n == 0 and copies else n for at, n in enumerate(shape)]
    )


def _flatten(call: Call) -> Tensor:
    x, axis = call[0], call.attributes["axis"]
    require(abs(axis) <= x.ndim, f"`axis` does not fit {x.ndim} axes")
    return x.reshape(math.prod(x.shape[:axis]), math.prod(x.shape[axis:]))


def _transpose(call: Call) -> Tensor:
    order = call.attributes.get("perm")
    require(order is None or sorted(order) == list(range(call[0].ndim)), "`perm` is no permutation")
    return call[0].transpose(order)


def _squeeze(call: Call) -> Tensor:
    axes = call.integers(1, "axes")
    return call[0].squeeze(tuple(axes_of(axes, call[0].ndim)) if axes else None)


def _unsqueeze(call: Call) -> Tensor:
    axes = call.integers(1, "axes") or []
    return np.expand_dims(call[0], axes_of(axes, call[0].ndim + len(axes)))


def _concat(call: Call) -> Tensor:
    parts = [call[at] for at in range(len(call.inputs))]
    check_size([sum(part.size for part in parts)])
    (axis,) = axes_of([call.attributes.get("axis", 1)], parts[0].ndim)
    return np.concatenate(parts, axis)


def _split(call: Call) -> list[Tensor]:
    (axis,) = axes_of([call.attributes.get("axis", 0)], call[0].ndim)
    length, count, sizes = call[0].shape[axis], len(call.outputs), call.integers(1, "split")
    if "num_outputs" in call.attributes:
        fits = not sizes and call.attributes["num_outputs"] == count
        require(fits, "`num_outputs` contradicts its outputs or `split`")
        sizes = [-(-length // count)] * (count - 1)
        sizes.append(length - sum(sizes))
    sizes = sizes or [length // count] * count
    if len(sizes) != count or sum(sizes) != length or min(sizes) < 0:
        raise Refused(f"an axis of {length:,} does not split into its {count:,} outputs")
    return np.split(call[0], np.cumsum(sizes[:-1], dtype=int), axis)


def _slice(call: Call) -> Tensor:
    x, starts, ends = call[0], call.integers(1, "starts") or [], call.integers(2, "ends") or []
    axes = axes_of(call.integers(3, "axes") or range(len(starts)), x.ndim)
    steps, index = call.integers(4) or [1] * len(starts), [slice(None)] * x.ndim
    for axis, start, end, step in zip(axes, starts, ends, steps, strict=True):
        # ONNX clamps such an end, which leaves nothing. onnxruntime goes back to the beginning.
        is_clear = step > 0 or end not in (2**31 - 1, 2**63 - 1)
        require(is_clear, "runtimes differ on a backward step to the greatest integer")
        index[axis] = slice(max(start, -x.shape[axis]), end, step)
    return _part(x, index)


def _gather(call: Call) -> Tensor:
    x, indices = call[0], call.constant(1)
    (axis,) = axes_of([call.attributes["axis"]], x.ndim)
    check_size(shape := x.shape[:axis] + indices.shape + x.shape[axis + 1 :])
    return np.take(x, indices.ravel(), axis).reshape(shape)


def _expand(call: Call) -> Tensor:
    check_size(shape := np.broadcast_shapes(call[0].shape, tuple(_sizes(call, 1))))
    return np.broadcast_to(call[0], shape)


def _tile(call: Call) -> Tensor:
    require(call.opset >= 6, "it is read from opset 6 on")
    require(len(repeats := _sizes(call, 1)) == call[0].ndim, "it needs one repeat an axis")
    check_size([call[0].size, *(max(count, 1) for count in repeats)])
    return np.tile(call[0], repeats)


def _pad(call: Call) -> Tensor:
    """A negative pad crops. The modes that copy elements take them from what is left."""
    require(call.opset >= 2, "it is read from opset 2 on")
    x, pads, named = call[0], call.integers(1, "pads") or [], call.integers(3)
    mode = call.choice("mode", "constant", "reflect", "edge", *["wrap"] * (call.opset >= 19))
    axes = axes_of(range(x.ndim) if named is None else named, x.ndim)
    require(len(pads) == 2 * len(axes), "it needs two pads an axis")
    widths = dict(zip(axes, zip(pads, pads[len(axes) :], strict=False), strict=True))
    ends = [(n, *widths.get(axis, (0, 0))) for axis, n in enumerate(x.shape)]
    shape = [sum(row) for row in ends]
    require(min(shape, default=0) >= 0, "it crops more than there is")
    check_size(max(n, 1) for n in shape)
    kept = _part(x, [slice(max(-a, 0), max(n + min(b, 0), 0)) for n, a, b in ends])
    if mode != "constant":
        require(kept.size, f"it leaves nothing for the mode `{mode}` to copy")
        padded: Tensor = np.pad(kept, [(max(a, 0), max(b, 0)) for _, a, b in ends], mode)
        return padded
    # Early opsets have the value as a float32, whatever the tensor's type is.
    value = np.asarray(call.scalar(2, "value") or 0).astype(dtype_of(call.element_type)).item()
    result = np.full(shape, value, x.dtype)
    if kept.size:
        starts = (max(a, 0) for _, a, _ in ends)
        _part(result, [slice(a, a + n) for a, n in zip(starts, kept.shape, strict=True)])[...] = (
            kept
        )
    return result


def _dropout(call: Call) -> list[Tensor]:
    """The mask is all true. Before opset 12 it has no defined value, and is not given."""
    training = call.scalar(2) or call.attributes.get("is_test") == 0
    require(not training or call.scalar(1, "ratio") == 0, "it is in training mode")
    return [call[0], np.broadcast_to(True, call[0].shape)][: 1 + (call.opset >= 12)]


OPERATORS: dict[str, Operator] = {
    "Identity": lambda call: call[0],
    "Dropout": _dropout,
    "Constant": _constant,
    "ConstantOfShape": _constant_of_shape,
    "Shape": lambda call: np.array(
        call[0].shape[call.attributes.get("start") : call.attributes.get("end")], np.int64
    ),
    "Reshape": _reshape,
    "Flatten": _flatten,
    "Transpose": _transpose,
    "Squeeze": _squeeze,
    "Unsqueeze": _unsqueeze,
    "Concat": _concat,
    "Split": _split,
    "Slice": _slice,
    "Gather": _gather,
    "Expand": _expand,
    "Tile": _tile,
    "Pad": _pad,
}
