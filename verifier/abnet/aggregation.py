"""The expected output of a sign network whose weights and biases have N(0,1) noise.

ABNet (Fortier-Dubois et al., arXiv 2110.15137) follows the distribution over a layer's sign
patterns. PBGNet (Letarte et al., arXiv 1905.10259) follows each neuron alone. Every function that
is trained through returns its value with the function that takes a gradient back through it.
"""

import math
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy.special import erf, log_ndtr, ndtr

Array = NDArray[np.float64]
# A layer is a row for each neuron: its weights, and last its bias.
Layers = Sequence[Array]
Backward = Callable[[Array], list[Array]]

METHODS = ("abnet", "pbgnet")

_TINY = 1e-300


@cache
def patterns(width: int) -> Array:
    """A row for each sign pattern, in counting order with the first neuron highest."""
    bits = np.arange(1 << width)[:, None] >> np.arange(width - 1, -1, -1) & 1
    return 2.0 * bits - 1


def normalised(inputs: Array, beta: float) -> Array:
    """Return the inputs with a 1 for the bias, each row divided by the deviation of a neuron's
    noise on it.
    """
    extended = np.ones((len(inputs), inputs.shape[1] + 1))
    extended[:, :-1] = inputs
    extended /= np.sqrt(np.einsum("ij,ij->i", inputs, inputs) + beta)[:, None]
    return extended


@cache
def _pattern_inputs(width: int, beta: float) -> Array:
    return normalised(patterns(width), beta)


def _inputs_of(layer: Array, beta: float) -> Array:
    return _pattern_inputs(layer.shape[1] - 1, beta)


def _joint(log_plus: Array, log_minus: Array) -> Array:
    """For each row of independent neurons, the probability of each pattern."""
    plus = patterns(log_plus.shape[1]).T > 0
    joint: Array = np.exp(np.hstack([log_plus, log_minus]) @ np.vstack([plus, ~plus]))
    return joint


def _joint_backward(joint: Array, gradient: Array) -> tuple[Array, Array]:
    plus, weighted = patterns(joint.shape[1].bit_length() - 1) > 0, joint * gradient
    return weighted @ plus, weighted @ ~plus


def _log_density(z: Array) -> Array:
    return -0.5 * z * z - 0.5 * math.log(math.tau)


def pattern_probabilities(z: Array) -> tuple[Array, Callable[[Array], Array]]:
    """Neuron i is +1 with probability Φ(z_i)."""
    log_plus, log_minus = log_ndtr(z), log_ndtr(-z)
    joint = _joint(log_plus, log_minus)

    def backward(gradient: Array) -> Array:
        by_plus, by_minus = _joint_backward(joint, gradient)
        # Past this, a side's probability is 0 in a double, and the ratio would lose its digits.
        near, density = np.abs(z) < 40, _log_density(z)
        plus, minus = (np.exp(np.where(near, density - x, -np.inf)) for x in (log_plus, log_minus))
        result: Array = by_plus * plus - by_minus * minus
        return result

    return joint, backward


def compact(later: Layers, beta: float) -> tuple[Array, Backward]:
    """H: the expected output of the layers after the first, on each pattern of the first."""
    last_inputs = _inputs_of(later[-1], beta)
    last = last_inputs @ later[-1][0]
    values, tape = erf(last / math.sqrt(2)), []
    for layer in reversed(later[:-1]):
        table, table_backward = pattern_probabilities(_inputs_of(layer, beta) @ layer.T)
        tape.append((layer, table, table_backward, values))
        values = table @ values

    def backward(gradient: Array) -> list[Array]:
        gradients = []
        for layer, table, table_backward, after in reversed(tape):
            gradients.append(table_backward(np.outer(gradient, after)).T @ _inputs_of(layer, beta))
            gradient = gradient @ table
        return [*gradients, (2 * gradient * np.exp(_log_density(last)) @ last_inputs)[None]]

    return values, backward


def abnet(layers: Layers, inputs: Array, beta: float) -> tuple[Array, Backward]:
    """F on `normalised` inputs, in the compact form."""
    values, later_backward = compact(layers[1:], beta)
    first, first_backward = pattern_probabilities(inputs @ layers[0].T)

    def backward(gradient: Array) -> list[Array]:
        return [
            first_backward(np.outer(gradient, values)).T @ inputs,
            *later_backward(gradient @ first),
        ]

    return first @ values, backward


def layered(layers: Layers, inputs: Array, beta: float) -> Array:
    """ABNet's F, with the distribution taken through one layer after another."""
    distribution, _ = pattern_probabilities(inputs @ layers[0].T)
    for layer in layers[1:]:
        distribution = distribution @ pattern_probabilities(_inputs_of(layer, beta) @ layer.T)[0]
    return distribution[:, 1] - distribution[:, 0]


def pbgnet(layers: Layers, inputs: Array, beta: float) -> tuple[Array, Backward]:
    """Compute PBGNet's F. Both signs' probabilities are kept, since 1 − p would lose one that is
    tiny.
    """
    joint, first_backward = pattern_probabilities(inputs @ layers[0].T)
    tape = []
    for layer in layers[1:]:
        z = _inputs_of(layer, beta) @ layer.T
        plus, minus = (np.maximum(joint @ ndtr(x), _TINY) for x in (z, -z))
        before, joint = joint, _joint(np.log(plus), np.log(minus))
        tape.append((layer, z, before, plus, minus, joint))

    def backward(gradient: Array) -> list[Array]:
        gradients, by_joint = [], np.outer(gradient, [-1, 1])
        for layer, z, before, plus, minus, after in reversed(tape):
            by_log_plus, by_log_minus = _joint_backward(after, by_joint)
            by_plus, by_minus = by_log_plus / plus, by_log_minus / minus
            by_z = before.T @ (by_plus - by_minus) * np.exp(_log_density(z))
            gradients.append(by_z.T @ _inputs_of(layer, beta))
            by_joint = by_plus @ ndtr(z).T + by_minus @ ndtr(-z).T
        return [first_backward(by_joint).T @ inputs, *reversed(gradients)]

    return joint[:, 1] - joint[:, 0], backward


EXPECTATIONS = {"abnet": abnet, "pbgnet": pbgnet}


def mean_network(layers: Layers, inputs: Array) -> Array:
    """The network without its noise, on inputs as they are. The sign of 0 is −1."""
    for layer in layers:
        inputs = np.where(inputs @ layer[:, :-1].T + layer[:, -1] > 0, 1.0, -1.0)
    return inputs[:, 0]
