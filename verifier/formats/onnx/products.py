"""Matrix products of a tensor of rules and a constant, whose weights stay arrays."""

import math

import numpy as np

from bnlogic.numbers.doubles import Doubles
from verifier.formats.onnx.elements import (
    Element,
    Refused,
    Rule,
    Shared,
    Tensor,
    dot,
    is_variable,
    require,
    tensor_of,
)


class _Operands:
    """One row of the factor that depends on the input. Constant zeros, as of padding, drop out."""

    def __init__(self, row: Tensor) -> None:
        self.elements = row.tolist()
        self.rules = tuple([x for x in self.elements if isinstance(x, Rule)])
        self.kept = bytes([isinstance(x, Rule) for x in self.elements])
        self.is_plain = all(x == 0 for x in self.elements if not isinstance(x, Rule))


class _Weights:
    """One row of the constant factor. All places of a convolution share its kernel's weights."""

    def __init__(self, row: Tensor) -> None:
        # Adding 0 turns −0 into +0.
        self._row, self._is_finite = row.astype(np.float64) + 0.0, np.isfinite(row).all()
        self._parts: dict[bytes, Doubles] = {}

    def times(self, operands: _Operands) -> Element:
        if not (operands.rules and operands.is_plain and self._is_finite):
            return dot(self._row.tolist(), operands.elements)
        if (kept := operands.kept) not in self._parts:
            self._parts[kept] = Doubles(self._row[np.frombuffer(kept, bool)].tobytes())
        return Rule(self._parts[kept], operands.rules)


def matmul(shared: Shared, left: Tensor, right: Tensor) -> Tensor:
    """As NumPy's, with each sum in the order of its indices."""
    require(left.ndim and right.ndim, "a factor has no dimensions")
    rows = (left[None] if left.ndim == 1 else left)[..., None, :]
    columns = (right[None] if right.ndim == 1 else right.swapaxes(-1, -2))[..., None, :, :]
    if rows.shape[-1] != columns.shape[-1]:
        raise Refused(f"the shapes {list(left.shape)} and {list(right.shape)} do not fit")
    shape = np.broadcast_shapes(rows.shape[:-1], columns.shape[:-1])
    shared.spend(math.prod(shape) * rows.shape[-1])
    if not is_variable(left) and not is_variable(right):
        return np.asarray(left @ right)
    shared.spend(0, math.prod(shape))
    if is_variable(left) and is_variable(right):
        sums = map(dot, _by_row(list, rows, shape), _by_row(list, columns, shape))
    else:
        variable, constant = (rows, columns) if is_variable(left) else (columns, rows)
        pairs = _by_row(_Weights, constant, shape), _by_row(_Operands, variable, shape)
        sums = map(_Weights.times, *pairs)
    return tensor_of(sums, shape).squeeze((-2,) * (left.ndim == 1) + (-1,) * (right.ndim == 1))


def _by_row(kind: type, tensor: Tensor, shape: tuple[int, ...]) -> "np.flatiter[Tensor]":
    """Makes one object of each row along the last axis, and broadcasts those to a shape."""
    rows = tensor_of((kind(tensor[at]) for at in np.ndindex(tensor.shape[:-1])), tensor.shape[:-1])
    return np.broadcast_to(rows, shape).flat
