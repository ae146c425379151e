"""Firings that can be computed together, as arrays."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bnlogic.models.firings import Firing
from bnlogic.models.neuron import SumOrder
from bnlogic.numbers.doubles import unboxed
from verifier.engines.bounds.grid import Array, Grid, NodeBounds, doubles, known, two_sum
from verifier.engines.bounds.pieces import Pieces

_OUTWARD = np.array([-np.inf, np.inf]).reshape(2, 1, 1)


class Layer:
    """Firings that have the places in `span` among all values. Inputs come before any layer."""

    def __init__(self, firings: list[Firing], start: int, place: NDArray[np.intp]) -> None:
        neuron, arithmetic, _ = firings[0]
        self.span = slice(start, start + len(firings))
        self.grid = Grid(arithmetic.working)
        self.pieces = Pieces(neuron.activation, arithmetic)
        self.weights = np.array([np.array(unboxed(x.neuron.weights), float) for x in firings])
        places = {x: place[list(x)] for x in {each.operands for each in firings}}
        self.sources = np.array([places[each.operands] for each in firings])
        around = {x: doubles(x) for x in {each.neuron.bias for each in firings}}
        self._biases = np.array([around[x.neuron.bias] for x in firings]).T[..., None]
        self.divisors = np.array([[float(x.neuron.divisor)] for x in firings])
        # Unrounded, a sum over its divisor is `weights` / `divisors` · operands + `constant`.
        self.constant = self._biases[0] / self.divisors

    def total(self, values: Array) -> NodeBounds:
        """The sums, in the order of `Evaluator.weighted_sum`, each over its divisor. `values` are
        the ends of all.
        """
        grid, terms = self.grid, self._terms(values)
        if not self.weights.size:
            total = NodeBounds(self._biases + np.zeros(values.shape[-1]))
        elif grid.arithmetic.order is SumOrder.PAIRWISE:
            total = grid.total([grid.rounded(*term) for term in terms])
        else:
            total, fused = grid.rounded(*next(terms)), grid.arithmetic.order is SumOrder.FUSED
            for term in terms:
                total = grid.add(total, term if fused else grid.rounded(*term))
        if self.weights.size and self._biases.any():
            total = grid.add(total, NodeBounds(self._biases))
        if (self.divisors != 1).any():
            total = grid.quotients(total, self.divisors)
        return NodeBounds(known(total.ends), total.error)

    def _terms(self, values: Array) -> Iterator[NodeBounds]:
        for sources, weights in zip(self.sources.T, self.weights.T, strict=True):
            # A negative weight takes its low end from its operand's high end.
            ends = np.stack([weights < 0, weights >= 0]).astype(int)
            yield NodeBounds(values[ends, sources] * weights[:, None])

    def error_factors(self) -> Any:
        """For each term and then the bias, a bound on its relative error in the sum.

        A term that passes through k roundings is off by at most (1 + u)^k − 1 times its size
        (Higham, Accuracy and Stability of Numerical Algorithms, chapter 3).
        """
        count = self.weights.shape[1]
        sums = np.arange(count, 0, -1)
        if self.grid.arithmetic.order is SumOrder.PAIRWISE:
            sums = np.full(count, count.bit_length())
        # The product, the bias and the division each round once more.
        return np.expm1(np.append(sums + 3, 2) * math.log1p(self.grid.unit_roundoff))


class Excess(Layer):
    """relu(a − b) without any rounding, which is how far max(a, b) is above b."""

    def total(self, values: Array) -> NodeBounds:
        a, b = self.sources.T
        ends, lack = two_sum(values[:, a], -values[::-1, b])
        return NodeBounds(known(np.where(lack * _OUTWARD > 0, np.nextafter(ends, _OUTWARD), ends)))


class Maximum(Layer):
    """0·a + b + the excess of a over b, without any rounding."""

    def total(self, values: Array) -> NodeBounds:
        a, b, _ = self.sources.T
        return NodeBounds(np.maximum(values[:, a], values[:, b]))
