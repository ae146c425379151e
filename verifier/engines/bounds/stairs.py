"""Where to cut an input that the network quantises, casts or compares before it mixes it.

A box that lies across a step has two values there, however small it is. So a cut is moved to a
step, and each half then has one value fewer.
"""

import numpy as np

from verifier.engines.bounds.grid import Array, Grid
from verifier.engines.bounds.propagation import Lanes
from verifier.engines.bounds.stack import Stack

# Each round looks at so many points between two that have a step between them.
_POINTS, _ROUNDS = 17, 9


class Stairs:
    def __init__(self, stack: Stack, grid: Grid) -> None:
        self._stack, self._grid, self._layers = stack, grid, []
        # For each place, the one input that its value is a function of, or −1.
        roots, is_stepped = np.full(stack.size, -1), np.zeros(stack.size, bool)
        roots[stack.spans[0]] = range(stack.input_count)
        for layer in stack.layers:
            if layer.sources.shape[1] == 1 and (roots[layer.sources] >= 0).all():
                roots[layer.span] = roots[layer.sources[:, 0]]
                is_stepped[layer.span] = layer.pieces.is_stepped
                self._layers.append(layer)
        self._places = np.flatnonzero(is_stepped)
        self._roots = roots[self._places]
        self._layers = [x for x in self._layers if x.span.start <= self._places.max(initial=-1)]

    def cuts(self, axes: Lanes, low: Array, middle: Array, high: Array) -> Array:
        """For one input a box, the last member before the step that is nearest to the middle."""
        if not self._layers or not self._grid.is_exact:
            return middle
        lanes, shares = np.arange(len(axes)), np.linspace(0, 1, _POINTS)[:, None]
        has_step = np.ones(len(axes), bool)
        for _ in range(_ROUNDS):
            points = self._grid.snapped(low + shares * (high - low)).clip(low, high)
            points[-1] = high
            changes = self._changes(axes, points)
            at = np.where(changes, np.abs(points[:-1] - middle), np.inf).argmin(axis=0)
            has_step &= changes.any(axis=0)
            low, high = points[at, lanes], points[at + 1, lanes]
            if not (has_step & (high - low > self._grid.gap(low))).any():
                break
        return np.where(has_step, low, middle)

    def _changes(self, axes: Lanes, points: Array) -> Array:
        """Between each point and the next, whether a stepped value of its box's input changes."""
        values = np.empty((2, self._layers[-1].span.stop, points.size))
        values[:, self._stack.spans[0]] = points.ravel()
        for layer in self._layers:
            values[:, layer.span] = layer.pieces.range(layer.total(values).ends)
        steps = np.diff(values[0, self._places].reshape(-1, *points.shape), axis=1)
        changes: Array = ((np.abs(steps) > 0) & (self._roots[:, None, None] == axes)).any(axis=0)
        return changes
