"""Bounds on every value in a batch of boxes: intervals forward, and linear functions backward.

A box is a lane of each array. Beside the ranges of the inputs it may give ranges of the sums, as
its parent found them or a split has set them. All bounds are then about those inputs of the box
whose sums are in these ranges.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from verifier.engines.bounds.grid import SLACK, SMALL, Array, NodeBounds, known, size_of
from verifier.engines.bounds.layers import Layer
from verifier.engines.bounds.stack import Stack

Lanes = NDArray[np.intp]
# By the number of a span: rows × nodes of coefficients for its values.
Rows = dict[int, Array]

# The sums of a layer are not taken back to the inputs if that takes more products for one box.
_MAX_REFINING_COST = 10**10
# Rows go back in chunks of about so many coefficients, which stay in the processor's cache.
_CHUNK_ENTRIES, _FEWEST_ROWS = 2**13, 128
# A sum with more terms than this is bounded by matrix products, in a quick propagation.
_SHORT_SUM = 3
# Where fewer than this part of a layer have a slope, the others are left out of its products.
_MOSTLY = 0.7
# With more inputs than this that vary, the share of each in a sum is not followed.
FEW_INPUTS = 32
# A split narrows the loose lines, and only moves the part of a bound that is linear in an input.
_DIRECT_BLAME = 0.05


class Relaxation(NamedTuple):
    """Each array but `lines` is boxes × nodes."""

    # 4 × boxes × nodes: m, r, c and d such that, for every a,
    # a · result ≤ (a·m + |a|·r) · (weights · operands) + a·c + |a|·d.
    lines: Array
    # How far apart the two lines are in the middle of the sum's range, for a choice of split.
    gap: Array
    # How far a rounded sum can be from weights · operands + constant.
    noise: Array
    # Whether these are the lines of `Pieces.plain_lines` for a ReLU, which can be tuned.
    is_rectifier: bool
    # The nodes whose lines have a slope in some box, and by span their rows of the weights.
    live: Lanes | slice
    weights: dict[int, Any]


class Backward(NamedTuple):
    """An upper bound for each row, and the coefficients that the row has come to in each span."""

    upper: Array
    coefficients: Rows


# An adjustment takes a span's number and the coefficients of its values. It gives coefficients g
# for its rounded sums such that the bound stays valid with g · sums added, or None.
Adjustment = Callable[[int, Array], Array | None]
# A refiner bounds the rows of the sums that are taken back to the inputs.
Refiner = Callable[["Propagation", Rows, Lanes], Backward]


class Propagation:
    """`boxes` is 2 × inputs × boxes, or has the ranges of all sums after those of the inputs, with
    NaN where none is known. Without `linear`, only `ends` and `sums` are of use.

    A propagation that is not `quick` takes the ends of each sum through the network's own
    operations, term by term. A `quick` one bounds their errors beforehand, which is looser.
    With a `refiner`, the sums on which an activation bends are narrowed by linear bounds.
    """

    def __init__(
        self,
        stack: Stack,
        boxes: Array,
        linear: bool,
        quick: bool = False,
        refiner: Refiner | None = None,
    ) -> None:
        self.stack, self._is_quick = stack, quick
        count = boxes.shape[-1]
        # The ranges of the values, and of the sums before their activations.
        self.ends, self.sums = np.empty((2, 2, stack.size, count))
        self.ends[:, stack.spans[0]] = self.sums[:, stack.spans[0]] = known(
            boxes[:, stack.spans[0]]
        )
        self.relaxations: dict[int, Relaxation] = {}
        # The boxes in which the allowance of a quick propagation is a large part of some range.
        self.is_blurred = np.zeros(count, bool)
        # This slack covers the error of doubles in a sum with a term for every value.
        longest = max((layer.weights.shape[1] for layer in stack.layers), default=0)
        self.slack = SLACK + (stack.size + longest) * 2.0**-51
        low, high = self.ends[:, stack.spans[0]].transpose(0, 2, 1)
        self._widths, self.middles = high - low, (low + high) / 2
        self.radii = self._widths / 2 + self.slack * np.maximum(-low, high)
        self.free_inputs = np.flatnonzero(self._widths.any(axis=0))
        # By span, boxes × nodes × free inputs: the share of each input in the range of each sum.
        self._shares: dict[int, Array] = {}
        for number, layer in enumerate(stack.layers, 1):
            reach = self._reach(number) if linear or quick else np.zeros(())
            is_long = layer.weights.shape[1] > _SHORT_SUM
            total = (
                self._quick_total(number, reach) if quick and is_long else layer.total(self.ends)
            )
            ends = self.sums[:, layer.span]
            ends[...] = total.ends
            if boxes.shape[1] > stack.input_count:
                narrow(ends, boxes[:, layer.span])
            noise = total.error * (1 + self.slack) + self.slack * reach
            if linear and refiner and stack.blocks[number] and not layer.pieces.is_linear:
                self._refine(number, layer, noise, refiner)
            result = self.ends[:, layer.span] = layer.pieces.range(ends)
            if linear:
                self.relaxations[number] = self._relaxed(
                    number, NodeBounds(ends, noise), result, reach
                )
            if quick and is_long and not layer.pieces.is_plain:
                is_vague = (result[0] != result[1]) & (ends[1] - ends[0] < 8 * noise)
                self.is_blurred |= is_vague.any(axis=0)
        # The boxes in which no input has its sums in the given ranges.
        self.is_empty = (self.sums[0] > self.sums[1]).any(axis=0)

    def _reach(self, number: int) -> Array:
        """A bound on the sum of the sizes of each sum's terms."""
        reach: Array = np.abs(self.stack.layers[number - 1].constant)
        for source, block in self.stack.blocks[number].items():
            reach = reach + block.sizes @ size_of(self.ends[:, self.stack.spans[source]])
        return reach

    def _quick_total(self, number: int, reach: Array) -> NodeBounds:
        layer, is_unknown = self.stack.layers[number - 1], False
        factors, grid, divisors = layer.error_factors(), layer.grid, np.abs(layer.divisors)
        # Each operation may also lose the least member to an underflow.
        underflow = 2 * (len(factors) + 1) * grid.least * (1 + factors[0]) * (1 + 1 / divisors)
        error = factors[-1] * np.abs(layer.constant) + underflow
        centre, radius = layer.constant, self.slack * reach + SMALL
        for source, block in self.stack.blocks[number].items():
            low, high = ends = self.ends[:, self.stack.spans[source]]
            centre = centre + block.weights @ ((low + high) / 2)
            radius = radius + block.sizes @ ((high - low) / 2)
            error = error + block.errors @ size_of(ends)
            is_unknown = is_unknown | np.isnan(low).any(axis=0)
        error = error * (1 + self.slack)
        may_overflow = ~((reach + error) * np.maximum(divisors, 1) < 0.99 * grid.greatest)
        radius = np.where(is_unknown | may_overflow, np.nan, radius + error)
        return NodeBounds(known(np.stack([centre - radius, centre + radius])), error)

    def _refine(self, number: int, layer: Layer, noise: Array, refiner: Refiner) -> None:
        """Narrows the sums on which the activation bends, by taking them back to the inputs."""
        stack, ends, free = self.stack, self.sums[:, layer.span], self.free_inputs
        is_open = layer.pieces.bends(ends) if self._is_quick else ~np.isnan(ends[0])
        all_lanes, all_nodes = np.nonzero(is_open.T)
        cost = 2 * len(all_lanes) * sum(x.weights.size for x in stack.layers[: number - 1])
        if cost > _MAX_REFINING_COST * ends.shape[-1]:
            return
        if len(free) <= FEW_INPUTS:
            self._shares[number] = np.zeros((*is_open.T.shape, len(free)))
        elif set(stack.blocks[number]) == {0}:
            return
        chunk = max(_CHUNK_ENTRIES // stack.widest, _FEWEST_ROWS) // 2
        for start in range(0, len(all_lanes), chunk):
            lanes, nodes = all_lanes[start : start + chunk], all_nodes[start : start + chunk]
            rows = {at: dense(block.weights[nodes]) for at, block in stack.blocks[number].items()}
            rows = {at: np.concatenate([-x, x]) for at, x in rows.items()}
            found = refiner(self, rows, np.concatenate([lanes, lanes]))
            lower, upper = found.upper.reshape(2, -1) + noise[nodes, lanes]
            bounds = np.stack([-lower, upper]) + layer.constant[nodes, 0]
            if not self._is_quick:
                bounds = np.stack(list(map(layer.grid.snapped, bounds, (np.ceil, np.floor))))
            ends[:, nodes, lanes] = narrow(ends[:, nodes, lanes], bounds)
            if number in self._shares and 0 in found.coefficients:
                pull = np.abs(found.coefficients[0][:, free]).reshape(2, len(lanes), -1).sum(axis=0)
                pull *= self._widths[lanes][:, free]
                self._shares[number][lanes, nodes] = pull / (pull.sum(1, keepdims=True) + SMALL)

    def _relaxed(self, number: int, total: NodeBounds, result: Array, reach: Array) -> Relaxation:
        layer = self.stack.layers[number - 1]
        pieces = layer.pieces
        is_plain = self._is_quick and pieces.is_plain
        slopes, offsets = pieces.plain_lines(total) if is_plain else pieces.lines(total, result)
        middle = slopes * ((total.ends[0] + total.ends[1]) / 2) + offsets
        steepest = np.abs(slopes).max(axis=0)
        gap = np.maximum(middle[1] - middle[0] - np.abs(slopes).sum(axis=0) * total.error, 0)
        slack = self.slack * (steepest * reach + np.abs(offsets).sum(axis=0)) + SMALL
        offsets = offsets + slopes * layer.constant
        lines = np.empty((4, *gap.T.shape))
        lines[0], lines[1] = (slopes[1] + slopes[0]).T / 2, (slopes[1] - slopes[0]).T / 2
        lines[2], lines[3] = (
            (offsets[1] + offsets[0]).T / 2,
            ((offsets[1] - offsets[0]) / 2 + slack).T,
        )
        noise = np.broadcast_to(total.error, gap.shape).T
        # A sum that a split has set to at most 0 has no slope, but may have a multiplier.
        is_live = ((steepest != 0) | (total.ends[1] == 0)).any(axis=1)
        live = np.flatnonzero(is_live) if is_live.mean() < _MOSTLY else slice(None)
        weights = {at: block.weights[live] for at, block in self.stack.blocks[number].items()}
        return Relaxation(lines, gap.T, noise, is_plain and not pieces.is_linear, live, weights)

    def backward(self, rows: Rows, lanes: Lanes, adjust: Adjustment | None = None) -> Backward:
        """Bounds each row in the box of its lane. The bound is NaN where nothing is known."""
        rows, stack, upper = dict(rows), self.stack, np.zeros(len(lanes))
        for number in range(max(rows), 0, -1):
            if number in rows:
                row, sizes, relaxation = (
                    rows[number],
                    np.abs(rows[number]),
                    self.relaxations[number],
                )
                on_sums, spread, offset, offset_radius = relaxation.lines.take(lanes, axis=1)
                upper += np.vecdot(row, offset) + np.vecdot(sizes, offset_radius)
                on_sums *= row
                spread *= sizes
                on_sums += spread
                if adjust and (extra := adjust(number, row)) is not None:
                    on_sums += extra
                    upper += extra @ stack.layers[number - 1].constant[:, 0]
                    upper += np.vecdot(np.abs(extra), relaxation.noise[lanes]) * (1 + self.slack)
                for source, weights in relaxation.weights.items():
                    moved = on_sums[:, relaxation.live] @ weights
                    rows[source] = moved + rows[source] if source in rows else moved
        if 0 in rows:
            upper += np.vecdot(rows[0], self.middles[lanes])
            upper += np.vecdot(np.abs(rows[0]), self.radii[lanes])
        return Backward(np.where(np.isfinite(upper), upper + SMALL, np.nan), rows)

    def blame(self, coefficients: Rows) -> Array:
        """For one row a box: how much of its bound's slack each input's width is to blame for."""
        direct = np.abs(coefficients.get(0, 0)) * self._widths
        blame: Array = direct * _DIRECT_BLAME
        for number, row in coefficients.items():
            loss = np.abs(row) * self.relaxations[number].gap if number else np.zeros((1, 1))
            if number in self._shares:
                blame[:, self.free_inputs] += (loss[:, None] @ self._shares[number])[:, 0]
            else:
                blame += direct * (loss.sum(axis=1) / (direct.sum(axis=1) + SMALL))[:, None]
        return blame


def narrow(ends: Array, others: Array) -> Array:
    """Intersects in place. A NaN in `others` changes nothing, and one in `ends` stays."""
    np.copyto(ends[0], others[0], where=others[0] > ends[0])
    np.copyto(ends[1], others[1], where=others[1] < ends[1])
    return ends


def dense(block: Any) -> Array:
    array: Array = block if isinstance(block, np.ndarray) else block.toarray()
    return array
