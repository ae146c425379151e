"""A network in another arithmetic."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

from bnlogic.models.activation import BUILT_IN, Activation
from bnlogic.models.network import Network, Node
from bnlogic.models.neuron import Arithmetic, Neuron
from bnlogic.numbers.system import Number


def rerounded(
    network: Network, arithmetic: Arithmetic, member: Callable[[Number], Number]
) -> Network:
    """`member` rounds a number into the new system."""

    @cache
    def activation(old: Activation) -> Activation:
        # A file names a built-in one, so its coefficients are rounded from the exact ones.
        return BUILT_IN.get(old.name, old).rounded(member)

    @cache
    def neuron(old: Neuron) -> Neuron:
        return Neuron(tuple(map(member, old.weights)), member(old.bias), activation(old.activation))

    return replace(
        network,
        arithmetic=arithmetic,
        nodes=tuple(Node(neuron(old), sources) for old, sources in network.nodes),
        initial={node: member(value) for node, value in network.initial.items()},
    )
