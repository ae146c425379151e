"""Optimises a linear bound over the choices that the ReLUs leave open.

Below a ReLU whose sum t can have either sign, every line α·t with 0 ≤ α ≤ 1 is valid (Xu et al.,
arXiv 2011.13824). Where a split has set t ≥ 0, any β·t with β ≥ 0 may be added to an upper bound
(Wang et al., arXiv 2103.06624). So each ReLU has one multiplier, α or β. They follow the gradient,
and since every choice gives a valid bound, the steps need no rigour.
"""

import numpy as np

from verifier.engines.bounds.grid import SMALL, Array
from verifier.engines.bounds.propagation import Backward, Lanes, Propagation, Rows

_FIRST_STEP, _DECAY, _MOMENTUM, _MEMORY = 0.25, 0.92, 0.7, 0.95


class _Rectifiers:
    """The multipliers of one layer. Each array is rows × nodes."""

    def __init__(self, found: Propagation, number: int, lanes: Lanes, start: Array | None) -> None:
        self.span = found.stack.spans[number]
        low, high = found.sums[:, self.span].transpose(0, 2, 1)[:, lanes]
        self._is_open, self._side = (low < 0) & (high > 0), (low == 0) * 1.0 - (high == 0)
        slope, spread = found.relaxations[number].lines[:2, lanes]
        self._first_slope = np.rint(slope - spread) * self._is_open
        self._most = np.where(self._is_open, 1, np.inf)
        self.values = self._first_slope
        if start is not None:
            given = start[:, self.span]
            self.values = np.where(np.isnan(given), self.values, given.clip(0, self._most))
        self.best = self.values
        self._mean, self._square = np.zeros((2, *low.shape))

    def slope_change(self) -> Array:
        change: Array = (self.values - self._first_slope) * self._is_open
        return change

    def extra(self, row: Array) -> Array:
        extra: Array = np.minimum(row, 0) * self.slope_change() + self._side * self.values
        return extra

    def descend(self, row: Array, sums: Array, step: int) -> None:
        """One step of Adam. A β has the scale of the layer's coefficients."""
        gradient = (np.minimum(row, 0) * self._is_open + self._side) * sums
        self._mean += (1 - _MOMENTUM) * (gradient - self._mean)
        self._square += (1 - _MEMORY) * (gradient * gradient - self._square)
        unbiased = np.sqrt(1 - _MEMORY ** (step + 1)) / (1 - _MOMENTUM ** (step + 1))
        scale = np.where(self._is_open, 1, np.abs(row).mean(axis=1, keepdims=True))
        move = scale * self._mean / (np.sqrt(self._square) + SMALL)
        moved = self.values - _FIRST_STEP * _DECAY**step * unbiased * move
        self.values = np.fmin(np.fmax(moved, 0), self._most)


class Multipliers:
    """The multipliers of all layers that some rows reach. `start` is rows × places, with NaN for
    none.
    """

    def __init__(self, found: Propagation, rows: Rows, lanes: Lanes, start: Array | None) -> None:
        self.layers = {
            number: _Rectifiers(found, number, lanes, start)
            for number, relaxation in found.relaxations.items()
            if relaxation.is_rectifier and number <= max(rows)
        }

    def extra(self, number: int, row: Array) -> Array | None:
        """The adjustment of a backward pass."""
        return self.layers[number].extra(row) if number in self.layers else None


def tuned(
    found: Propagation,
    rows: Rows,
    lanes: Lanes,
    steps: int,
    goals: Array | None = None,
    multipliers: Array | None = None,
) -> Backward:
    """As `found.backward`. It stops early once every bound is below its goal.

    `multipliers` is rows × places, with NaN for no suggestion. It gives the start and gets
    the best.
    """
    current, least = Multipliers(found, rows, lanes, multipliers), np.full(len(lanes), np.inf)
    layers, adjust = current.layers, current.extra
    for step in range(steps if layers else 0):
        bound = found.backward(rows, lanes, adjust)
        better, least = (bound.upper < least)[:, None], np.fmin(bound.upper, least)
        for layer in layers.values():
            layer.best = np.where(better, layer.values, layer.best)
        if goals is not None and (least < goals).all():
            break
        for number, sums in _maximiser(found, bound.coefficients, lanes, layers).items():
            layers[number].descend(bound.coefficients[number], sums, step)
    for layer in layers.values():
        layer.values = layer.best
        if multipliers is not None:
            multipliers[:, layer.span] = layer.best
    return found.backward(rows, lanes, adjust)


def _maximiser(
    found: Propagation, coefficients: Rows, lanes: Lanes, layers: dict[int, _Rectifiers]
) -> Rows:
    """The sums of the ReLUs at the corner where each bound is reached, with each activation
    replaced by the line that the bound has used.
    """
    stack, values, sums = found.stack, {}, {}
    for number, row in sorted(coefficients.items()):
        if number == 0:
            values[0] = found.middles[lanes] + np.copysign(found.radii[lanes], row)
            continue
        relaxation, side = found.relaxations[number], np.where(row > 0, 1.0, -1.0)
        slope, spread, offset, offset_radius = relaxation.lines.take(lanes, axis=1)
        products, blocks = np.zeros(row.shape), relaxation.weights.items()
        products[:, relaxation.live] = sum(values[at] @ weights.T for at, weights in blocks)
        values[number] = (slope + side * spread) * products + offset + side * offset_radius
        if number in layers:
            sums[number] = products + stack.layers[number - 1].constant.T
            values[number] += (side < 0) * layers[number].slope_change() * sums[number]
    return sums
