"""Knock-outs and fixed inputs."""

from collections.abc import Mapping
from dataclasses import replace

from bnlogic.models import formula
from bnlogic.models.activation import IDENTITY
from bnlogic.models.base import Model
from bnlogic.models.network import Network, Node
from bnlogic.models.neuron import Neuron
from bnlogic.models.program import Program
from bnlogic.numbers.system import Number


def with_fixed(model: Model, values: Mapping[int, Number]) -> Model:
    """Each of these variables has its value as its rule and as its initial value."""
    initial = {**model.initial, **values}
    if isinstance(model, Program):
        rules = list(model.rules)
        for variable, value in values.items():
            rules[variable] = (formula.TRUE if value else formula.FALSE,)
        return replace(model, rules=tuple(rules), initial=initial)
    assert isinstance(model, Network)
    nodes = list(model.nodes)
    for variable, value in values.items():
        nodes[variable] = Node(Neuron((), value, IDENTITY), ())
    return replace(model, nodes=tuple(nodes), initial=initial)


def from_any_state(model: Model) -> Model:
    """Every variable is an input, and a program's inputs are any bits."""
    if isinstance(model, Program):
        return replace(model, initial={}, input_form=None)
    return replace(model, initial={})
