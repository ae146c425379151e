"""Bounds on every value in a batch of boxes: intervals forward, and linear functions backward."""

from typing import Any, NamedTuple

import numpy as np

from verifier.engines.bounds.grid import SLACK, SMALL, Array, Range, known, size_of
from verifier.engines.bounds.layers import Layer, Stack

# Past so many products for one box, only the question's own rows are taken back to the inputs.
_MAX_REFINING_COST = 5 * 10**9
_MAX_REFINED_ROWS = 2**24
# A split narrows the loose lines, and only moves the part of a bound that is linear in an input.
_DIRECT_BLAME = 0.05


class _Relaxation(NamedTuple):
    """a · result ≤ (a · slope + |a| · slope_radius) · (weights · operands) + a · offset
    + |a| · offset_radius, for every a. Each is boxes × nodes.
    """

    slope: Array
    slope_radius: Array
    offset: Array
    offset_radius: Array
    # How far apart the two lines are in the middle of the sum's range, for a choice of split.
    gap: Array


class Backward(NamedTuple):
    """For rows of coefficients: boxes × rows of upper bounds, and by span their coefficients."""

    upper: Array
    coefficients: dict[int, Array]


class Propagation:
    """`boxes` is 2 × inputs × boxes. Without `linear`, only `ends` is of use."""

    def __init__(self, stack: Stack, boxes: Array, linear: bool) -> None:
        self._stack = stack
        self.ends = np.empty((2, stack.size, boxes.shape[-1]))
        self.ends[:, : stack.input_count] = known(boxes)
        # The sums, before their activations. Like what follows, they go by the span's number.
        self.totals: dict[int, Array] = {}
        self._relaxations: dict[int, _Relaxation] = {}
        # For each node of a span, the share that each input has in the range of its sum.
        self._shares: dict[int, Array] = {}
        # It covers the error of doubles in a sum with a term for every value.
        self._slack = (
            SLACK + (stack.size + max(x.weights.shape[1] for x in stack.layers)) * 2.0**-51
            if stack.layers
            else SLACK
        )
        weights = sum(layer.weights.size for layer in stack.layers)
        refines = (
            linear
            and stack.size * weights <= _MAX_REFINING_COST
            and stack.widest**2 <= _MAX_REFINED_ROWS
        )
        for number, layer in enumerate(stack.layers, 1):
            total = layer.total(self.ends)
            if refines and stack.blocks[number] and not layer.pieces.is_linear:
                total = self._refined(number, layer, total)
            self.totals[number] = total.ends
            self.ends[:, layer.span] = layer.pieces.range(total.ends)
            if linear:
                self._relaxations[number] = self._relaxed(layer, total)

    def _reach(self, layer: Layer) -> Array:
        """A bound on the sum of the sizes of each sum's terms."""
        sizes = size_of(self.ends[:, : layer.span.start])[layer.sources]
        reach: Array = np.einsum("nt,ntb->nb", np.abs(layer.weights), sizes) + size_of(layer.biases)
        return reach

    def _refined(self, number: int, layer: Layer, total: Range) -> Range:
        blocks = {at: dense(block) for at, block in self._stack.blocks[number].items()}
        found = self.backward({at: np.concatenate([-x, x])[None] for at, x in blocks.items()})
        lower, upper = np.split(found.upper.T, 2)
        allowance = total.error * (1 + self._slack) + self._slack * self._reach(layer)
        low, high = layer.biases[0] - lower - allowance, layer.biases[1] + upper + allowance
        ends, grid = total.ends, layer.grid
        low = np.where(low > ends[0], grid.snapped(low, np.ceil), ends[0])
        high = np.where(high < ends[1], grid.snapped(high, np.floor), ends[1])
        if 0 in found.coefficients:
            pull = sum(np.split(np.abs(found.coefficients[0]), 2, axis=1)) * self._widths()[:, None]
            self._shares[number] = pull / (pull.sum(axis=-1, keepdims=True) + SMALL)
        return Range(np.stack([low, high]), total.error)

    def _widths(self) -> Array:
        low, high = self.ends[:, : self._stack.input_count]
        widths: Array = (high - low).T
        return widths

    def _relaxed(self, layer: Layer, total: Range) -> _Relaxation:
        slopes, offsets = layer.pieces.lines(total, self.ends[:, layer.span])
        middle = slopes * total.ends.mean(axis=0) + offsets
        steepest = np.abs(slopes).max(axis=0)
        slack = self._slack * (steepest * self._reach(layer) + np.abs(offsets).sum(axis=0))
        offsets = offsets + slopes * layer.biases[0]
        halves = ((x[1] + sign * x[0]) / 2 for x in (slopes, offsets) for sign in (1, -1))
        slope, slope_radius, offset, offset_radius = halves
        gap = middle[1] - middle[0] - 2 * steepest * total.error
        parts = slope, slope_radius, offset, offset_radius + slack + SMALL, np.maximum(gap, 0)
        return _Relaxation(*(np.ascontiguousarray(x.T) for x in parts))

    def backward(self, rows: dict[int, Array]) -> Backward:
        """`rows` has coefficients, boxes × rows × nodes, for the values of some spans."""
        rows, stack = dict(rows), self._stack
        upper = np.zeros((self.ends.shape[-1], next(iter(rows.values())).shape[1]))
        for number in range(max(rows), 0, -1):
            if number in rows:
                relaxation, sizes = self._relaxations[number], np.abs(rows[number])
                upper += _dot(rows[number], relaxation.offset) + _dot(
                    sizes, relaxation.offset_radius
                )
                on_sums = rows[number] * relaxation.slope[:, None]
                on_sums += sizes * relaxation.slope_radius[:, None]
                for source, block in stack.blocks[number].items():
                    moved = times(on_sums, block)
                    rows[source] = moved + rows[source] if source in rows else moved
        if 0 in rows:
            low, high = self.ends[:, : stack.input_count].transpose(0, 2, 1)
            radius = (high - low) / 2 + self._slack * np.maximum(-low, high)
            upper += _dot(rows[0], (low + high) / 2) + _dot(np.abs(rows[0]), radius)
        return Backward(np.where(np.isfinite(upper), upper + SMALL, np.nan), rows)

    def blame(self, coefficients: dict[int, Array]) -> Array:
        """For one row a box: how much of its bound's slack each input's width is to blame for."""
        widths = self._widths()
        direct = np.abs(coefficients.get(0, 0)) * widths
        blame = direct * _DIRECT_BLAME
        for number, row in coefficients.items():
            if number:
                loss = np.abs(row) * self._relaxations[number].gap
                share = self._shares.get(
                    number, (direct / (direct.sum(1, keepdims=True) + SMALL))[:, None]
                )
                blame += (loss[..., None] * share).sum(axis=1)
        return blame


def times(rows: Array, block: Any) -> Array:
    product: Array = rows.reshape(-1, rows.shape[-1]) @ block
    return product.reshape(*rows.shape[:-1], -1)


def _dot(rows: Array, vectors: Array) -> Array:
    return (rows @ vectors[..., None])[..., 0]


def dense(block: Any) -> Array:
    array: Array = block if isinstance(block, np.ndarray) else block.toarray()
    return array
