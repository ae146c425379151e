"""What an exported network predicts in its own system, exactly, for many rows at once."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bnlogic.models.activation import Activation
from bnlogic.models.network import Network
from bnlogic.models.neuron import Arithmetic, Evaluator, Neuron, NumberEvaluator
from bnlogic.numbers.system import Number
from verifier.abnet.aggregation import Array
from verifier.abnet.bridge import final_value, member

Codes = NDArray[np.int64]

# Systems are cut down to these sizes in the estimate of an error, which only makes it larger.
_LEAST, _GREATEST = 1e-200, 1e200


def predictions(network: Network, width: int, features: Array) -> Array:
    """The network's sign for each row. `network` is a `sign_network` whose first layer has this
    width.
    """
    count, columns = features.shape[1], _Columns(network.arithmetic)
    first = [columns.signs(node.neuron, features) for node in network.nodes[count : count + width]]
    seen, which = np.unique(np.column_stack(first), axis=0, return_inverse=True)
    outputs = [final_value(network, [0] * count + row) for row in seen.tolist()]
    return np.array(outputs, float)[which.ravel()]


class _Columns(Evaluator[Codes]):
    """Each number has a code, so an operation is done once for each distinct pair of operands."""

    def __init__(self, arithmetic: Arithmetic) -> None:
        super().__init__(arithmetic)
        self._exact, self._numbers = NumberEvaluator(arithmetic), list[Number]()
        self._code = cache(self._new_code)
        self._rounded = cache(lambda value: self._code(member(arithmetic.system, value)))
        self._sum, self._product = map(self._on_pairs, (self._exact.add, self._exact.multiply))

    def signs(self, neuron: Neuron, features: Array) -> Codes:
        """Only the rows on which rounding could decide the sign are computed in the system."""
        system = self.arithmetic.system
        least, greatest = float(max(system.least, _LEAST)), float(min(system.greatest, _GREATEST))
        weights, bias = np.array(neuron.weights, float), float(neuron.bias)
        total, size = features @ weights + bias, np.abs(features) @ np.abs(weights) + abs(bias)
        # A term is rounded as an input, as a product, at each level of the sum and with the bias.
        roundings = len(weights).bit_length() + 3
        growth = (1 + float(system.base) ** (1 - system.p)) ** roundings
        underflow = least * (np.abs(weights).sum() + 2 * len(weights) + 1)
        error = (growth - 1 + 1e-9) * size + growth * underflow
        largest = np.maximum(size + error, np.abs(features).max(axis=1))
        doubtful = (np.abs(total) <= error) | (2 * largest >= greatest)
        signs = np.where(total > 0, 1, -1)
        if doubtful.any():
            codes = self.neuron(neuron, [_mapped(self._rounded, x) for x in features[doubtful].T])
            signs[doubtful] = _mapped(lambda code: int(self._numbers[code]), codes)
        return signs

    def constant(self, member: Number) -> Codes:
        return np.array([self._code(member)])

    def add(self, left: Codes, right: Codes) -> Codes:
        return _mapped(self._sum, left << 32 | right)

    def multiply(self, left: Codes, right: Codes) -> Codes:
        return _mapped(self._product, left << 32 | right)

    def activate(self, activation: Activation, x: Codes) -> Codes:
        return _mapped(
            lambda code: self._code(self._exact.activate(activation, self._numbers[code])), x
        )

    def _new_code(self, number: Number) -> int:
        self._numbers.append(number)
        return len(self._numbers) - 1

    def _on_pairs(self, operation: Callable[[Number, Number], Number]) -> Callable[[int], int]:
        numbers = self._numbers
        return cache(
            lambda pair: self._code(operation(numbers[pair >> 32], numbers[pair & 2**32 - 1]))
        )


def _mapped(function: Callable[[Any], int], values: Codes | Array) -> Codes:
    distinct, which = np.unique(values, return_inverse=True)
    return np.array(list(map(function, distinct.tolist())), np.int64)[which]
