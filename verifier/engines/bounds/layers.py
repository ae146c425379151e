"""Firings that can be computed together, as arrays."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from bnlogic.models.firings import Firing, Firings
from bnlogic.models.neuron import SumOrder
from bnlogic.numbers.ieee import FLOAT32, includes
from bnlogic.numbers.system import Number, magnitude
from verifier.engines.bounds.grid import LARGE, SMALL, Array, Grid, Range, doubles, known
from verifier.engines.bounds.pieces import Pieces, regions_of

_MAX_DENSE = 2**20


class Layer:
    """Its firings have the places in `span` among all values. Inputs come before any layer."""

    def __init__(self, firings: list[Firing], start: int, place: list[int]) -> None:
        neuron, arithmetic, _ = firings[0]
        self.span = slice(start, start + len(firings))
        self.grid = Grid(arithmetic.working)
        self.pieces = Pieces(neuron.activation, arithmetic)
        shape = len(firings), len(neuron.weights)
        self.weights = np.reshape([list(map(float, x.neuron.weights)) for x in firings], shape)
        self.sources = np.array([[place[x] for x in each.operands] for each in firings], int)
        self.biases = np.array([doubles(x.neuron.bias) for x in firings]).T[..., None]
        # For each term, the end of its operand that gives the low end, and the one for the high.
        negative = self.weights.T < 0
        self._ends = np.stack([negative, ~negative], axis=1).astype(int)

    def total(self, values: Array) -> Range:
        """The sums, in the order of `Evaluator.weighted_sum`. `values` are the ends of all."""
        grid = self.grid
        columns = zip(self._ends, self.sources.T, self.weights.T, strict=True)
        terms = (
            Range(values[ends, sources] * weights[:, None]) for ends, sources, weights in columns
        )
        if not self.weights.size:
            return Range(self.biases + np.zeros(values.shape[-1]))
        if grid.arithmetic.order is SumOrder.PAIRWISE:
            total = grid.total([grid.rounded(*term) for term in terms])
        else:
            total, fused = grid.rounded(*next(terms)), grid.arithmetic.order is SumOrder.FUSED
            for term in terms:
                total = grid.add(total, term if fused else grid.rounded(*term))
        total = grid.add(total, Range(self.biases)) if self.biases.any() else total
        return Range(known(total.ends), total.error)


class Stack:
    """All firings, in layers that read only earlier ones."""

    def __init__(self, firings: Firings) -> None:
        count = self.input_count = firings.input_count
        depth, groups = [0] * count, defaultdict(list)
        for value, (neuron, arithmetic, operands) in enumerate(firings.listed, count):
            depth.append(1 + max((depth[x] for x in operands), default=0))
            groups[depth[-1], len(operands), arithmetic, neuron.activation].append(value)
        # For each value of the firings, its place here.
        self.place, self.layers, self.size = list(range(len(depth))), list[Layer](), count
        for key in sorted(groups, key=lambda each: each[0]):
            listed = [firings.listed[value - count] for value in groups[key]]
            self.layers.append(Layer(listed, self.size, self.place))
            for value in groups[key]:
                self.place[value], self.size = self.size, self.size + 1
        self.spans = [slice(0, count), *(layer.span for layer in self.layers)]
        self.widest = max(span.stop - span.start for span in self.spans)

    def owner_of(self, place: int) -> int:
        """The number of the span that has a place."""
        return bisect_right(self.spans, place, key=lambda span: span.stop)

    def _blocks_of(self, sources: Any, weights: Array) -> dict[int, Any]:
        """Rows of weighted places as matrices, one for each span that they read, by its number."""
        owners = np.searchsorted([span.stop for span in self.spans], sources, side="right")
        blocks = {}
        for owner in np.unique(owners).tolist():
            span, (rows, terms) = self.spans[owner], np.nonzero(owners == owner)
            shape = len(weights), span.stop - span.start
            at, entries = (rows, sources[rows, terms] - span.start), weights[rows, terms]
            if shape[0] * shape[1] <= max(_MAX_DENSE, 4 * len(rows)):
                blocks[owner] = np.zeros(shape)
                np.add.at(blocks[owner], at, entries)
            else:
                from scipy.sparse import csr_array

                blocks[owner] = csr_array((entries, at), shape)
        return blocks

    @cached_property
    def blocks(self) -> list[dict[int, Any]]:
        """Those of each span's weights."""
        return [{}, *(self._blocks_of(layer.sources, layer.weights) for layer in self.layers)]


def fits_doubles(firings: Firings) -> bool:
    """Whether every constant has a size for which the bounds on doubles are rigorous."""
    return all(x == 0 or SMALL <= magnitude(x) <= LARGE for x in set(_constants(firings)))


def _constants(firings: Firings) -> Iterator[Number]:
    """Those of the rules in formats up to float32 always fit, and are left out."""
    rules = {(each.neuron, each.arithmetic.working) for each in firings.listed}
    wide = [(x, y.numbers) for x, y in rules if not (y.is_ieee and includes(FLOAT32, y.numbers))]
    for neuron, _ in wide:
        yield from (*neuron.weights, neuron.bias)
    for activation, system in {(neuron.activation, system) for neuron, system in wide}:
        for _, _, polynomial in regions_of(activation, system):
            yield from (polynomial.constant, *(x for x, _ in polynomial.terms))
