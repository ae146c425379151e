"""All firings of a question, in layers that read only earlier ones."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from bnlogic.models.activation import BUILT_IN, IDENTITY
from bnlogic.models.firings import Firing, Firings
from bnlogic.models.neuron import Arithmetic, Neuron
from bnlogic.numbers.doubles import unboxed
from bnlogic.numbers.ieee import FLOAT32, FLOAT64, includes
from bnlogic.numbers.system import Number, magnitude
from verifier.engines.bounds.grid import LARGE, SMALL, Array
from verifier.engines.bounds.layers import Excess, Layer, Maximum
from verifier.engines.bounds.pieces import regions_of

# A matrix is sparse if it has more entries than this, and this many for each that is not 0.
_MAX_DENSE, _SPARSITY = 2**16, 12

_EXCESS = Neuron((1, -1), 0, BUILT_IN["relu"]), Arithmetic(FLOAT64)
_MAXIMUM = Neuron((0, 1, 1), 0, IDENTITY), Arithmetic(FLOAT64)


class LayerPart(NamedTuple):
    """The part of a layer that reads one span. Each is a matrix, dense or sparse."""

    weights: Any
    sizes: Any
    # Times the sizes of the operands, this bounds the rounding errors of the sums.
    errors: Any


class Stack:
    def __init__(self, firings: Firings) -> None:
        count = self.input_count = firings.input_count
        steps, value_of = _without_maxima(firings)
        depth, groups, deepest = [0] * count, defaultdict(list), dict[tuple[int, ...], int]()
        for value, (kind, (neuron, arithmetic, operands)) in enumerate(steps, count):
            if operands not in deepest:
                deepest[operands] = max(map(depth.__getitem__, operands), default=0)
            depth.append(1 + deepest[operands])
            groups[depth[-1], kind, len(operands), arithmetic, neuron.activation].append(value)
        place, self.layers, self.size = np.arange(len(depth)), list[Layer](), count
        for key, values in sorted(groups.items(), key=lambda group: group[0][0]):
            self.layers.append(key[1]([steps[x - count][1] for x in values], self.size, place))
            place[values] = self.size + np.arange(len(values))
            self.size += len(values)
        # For each value of the firings, its place here.
        self.place: list[int] = place[value_of].tolist()
        self.spans = [slice(0, count), *(layer.span for layer in self.layers)]
        self.widest = max(span.stop - span.start for span in self.spans)
        self.weight_count = sum(layer.weights.size for layer in self.layers)

    def owner_of(self, place: int) -> int:
        """The number of the span that has a place."""
        return bisect_right(self.spans, place, key=lambda span: span.stop)

    @cached_property
    def blocks(self) -> list[dict[int, LayerPart]]:
        """For each span, one block for each span that it reads, by that span's number."""
        return [{}, *map(self._blocks_of, self.layers)]

    def _blocks_of(self, layer: Layer) -> dict[int, LayerPart]:
        weights = layer.weights / layer.divisors
        parts = weights, np.abs(weights), np.abs(weights) * layer.error_factors()[:-1]
        owner_at = np.repeat(range(len(self.spans)), [x.stop - x.start for x in self.spans])
        owners, blocks = owner_at[layer.sources], {}
        for owner in np.flatnonzero(np.bincount(owners.ravel())).tolist():
            span, chosen = self.spans[owner], owners == owner
            at = np.nonzero(chosen)[0], layer.sources[chosen] - span.start
            shape = len(weights), span.stop - span.start
            blocks[owner] = LayerPart(*(_matrix(x[chosen], at, shape) for x in parts))
        return blocks


def _matrix(entries: Array, at: tuple[Any, Any], shape: tuple[int, int]) -> Any:
    """A matrix with these entries. Those in the same place are added up."""
    if (size := shape[0] * shape[1]) <= max(_MAX_DENSE, _SPARSITY * len(entries)):
        return np.bincount(at[0] * shape[1] + at[1], entries, size).reshape(shape)
    from scipy.sparse import csr_array

    return csr_array((entries, at), shape)


def _without_maxima(firings: Firings) -> tuple[list[tuple[type[Layer], Firing]], list[int]]:
    """The firings, each with its kind of layer, and for each old value the new one.

    A maximum becomes a tournament of max(a, b) = b + relu(a − b), so that it is bounded and split
    as a ReLU is.
    """
    steps, value_of = list[tuple[type[Layer], Firing]](), list(range(firings.input_count))
    moved: dict[tuple[int, ...], tuple[int, ...]] = {}

    def step(kind: type[Layer], neuron: Neuron, arithmetic: Arithmetic, of: tuple[int, ...]) -> int:
        steps.append((kind, Firing(neuron, arithmetic, of)))
        return firings.input_count + len(steps) - 1

    def greater(a: int, b: int) -> int:
        return step(Maximum, *_MAXIMUM, (a, b, step(Excess, *_EXCESS, (a, b))))

    for neuron, arithmetic, old in firings.listed:
        if (operands := moved.get(old)) is None:
            operands = moved[old] = tuple(map(value_of.__getitem__, old))
        if neuron.takes_maximum:
            while len(operands) > 1:
                odd = operands[-1:] * (len(operands) % 2)
                operands = *map(greater, operands[0::2], operands[1::2]), *odd
            if (neuron := replace(neuron, weights=(1,), takes_maximum=False)).is_copy:
                value_of.append(operands[0])
                continue
        value_of.append(step(Layer, neuron, arithmetic, operands))
    return steps, value_of


def fits_doubles(firings: Firings) -> bool:
    """Whether every constant has a size for which the bounds on doubles are rigorous."""
    return all(x == 0 or SMALL <= magnitude(x) <= LARGE for x in set(_constants(firings)))


def _constants(firings: Firings) -> Iterator[Number]:
    """The rules' constants, except in formats up to float32, where they always fit."""
    systems = {each.arithmetic.working for each in firings.listed}
    wide = {x for x in systems if not (x.is_ieee and includes(FLOAT32, x.numbers))}
    rules = {
        (x.neuron, x.arithmetic.working) for x in firings.listed if x.arithmetic.working in wide
    }
    for neuron, _ in rules:
        sizes = [size for x in unboxed(neuron.weights) if (size := max(x, -x))] or [1]
        extremes = Fraction(min(sizes)), Fraction(max(sizes))
        for number in (*extremes, neuron.bias):
            yield from (number, Fraction(number) / neuron.divisor)
        yield neuron.divisor
    for activation, system in {(neuron.activation, x.numbers) for neuron, x in rules}:
        for _, _, polynomial in regions_of(activation, system):
            yield from (polynomial.constant, *(x for x, _ in polynomial.terms))
