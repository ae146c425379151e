"""A network in another arithmetic."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

from bnlogic.models.activation import BUILT_IN, IDENTITY, Activation
from bnlogic.models.network import Network, Node
from bnlogic.models.neuron import Arithmetic, Neuron
from bnlogic.numbers.ieee import includes
from bnlogic.numbers.system import Number


def rerounded(
    network: Network, arithmetic: Arithmetic, member: Callable[[Number], Number]
) -> Network:
    """`member` rounds a number into the new working system. A cast stays only where the new
    system is an IEEE format that includes the cast's.
    """

    @cache
    def activation(old: Activation) -> Activation:
        if old.into and not (arithmetic.is_ieee and includes(arithmetic.numbers, old.into)):
            return IDENTITY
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
