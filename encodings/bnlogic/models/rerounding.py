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
    """The network in another arithmetic. `member` rounds a number into the new working system. A
    cast stays only where the new system is an IEEE format that includes the cast's. Raises
    ValueError if a rule has no form.
    """
    keeps_weights = arithmetic.working.numbers == network.arithmetic.working.numbers

    @cache
    def activation(old: Activation) -> Activation:
        if old.into and not (arithmetic.is_ieee and includes(arithmetic.numbers, old.into)):
            return IDENTITY
        # A file names a built-in one, so its coefficients are rounded from the exact ones.
        return BUILT_IN.get(old.name, old).rounded(member)

    @cache
    def neuron(old: Neuron) -> Neuron:
        weights = old.weights if keeps_weights else tuple(map(member, old.weights))
        bias, divisor = member(old.bias), member(old.divisor)
        if divisor == 0:
            raise ValueError(f"a divisor becomes 0 in {arithmetic.numbers}")
        if old.ieee_operation and not arithmetic.is_ieee:
            raise ValueError(
                f"it has {old.ieee_operation}, which exists only in IEEE formats, and so has no "
                f"form in {arithmetic.numbers} or as a program"
            )
        return Neuron(weights, bias, activation(old.activation), divisor, old.takes_maximum)

    return replace(
        network,
        arithmetic=arithmetic,
        nodes=tuple(Node(neuron(old), sources) for old, sources in network.nodes),
        initial={node: member(value) for node, value in network.initial.items()},
    )
