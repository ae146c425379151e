"""Knock-outs and fixed inputs."""

from collections.abc import Mapping
from dataclasses import replace

from bnlogic.models import formula, terms
from bnlogic.models.activation import IDENTITY
from bnlogic.models.base import Model
from bnlogic.models.network import Network, Node
from bnlogic.models.neuron import Neuron
from bnlogic.models.program import BooleanModel, Program
from bnlogic.models.sc import ScProgram
from bnlogic.models.self_feeding import SelfFeedingCircuit
from bnlogic.numbers.system import Number


def with_fixed(model: Model, values: Mapping[int, Number]) -> Model:
    """The model in which each of these variables of the state has its value as its rule and as its
    initial value.
    """
    initial = {**model.initial, **values}
    if isinstance(model, SelfFeedingCircuit):
        following = (int(values.get(latch, x)) for latch, x in enumerate(model.following))
        return replace(model, following=tuple(following), initial=initial)
    if isinstance(model, ScProgram):
        model = _with_fixed_terminals(model, values)
    if isinstance(model, Program | ScProgram):
        rules = list(model.rules)
        for variable, value in values.items():
            rules[variable] = (formula.TRUE if value else formula.FALSE,)
        return replace(model, rules=tuple(rules), initial=initial)
    assert isinstance(model, Network)
    nodes = list(model.nodes)
    for variable, value in values.items():
        nodes[variable] = Node(Neuron((), value, IDENTITY), ())
    return replace(model, nodes=tuple(nodes), initial=initial)


def _with_fixed_terminals(program: ScProgram, values: Mapping[int, Number]) -> ScProgram:
    """A fixed proposition becomes a variable, which no terminal clause may mention."""

    def atom(variable: int) -> formula.Formula:
        return terms.constant(int(values[variable])) if variable in values else (variable,)

    clauses = program.terminal.items()
    return replace(
        program, terminal={x: terms.substitute(y, atom) for x, y in clauses if x not in values}
    )


def from_any_state(model: Model) -> Model:
    """The model in which every variable of the state is an input, and a Boolean model's inputs are
    any bits.
    """
    if isinstance(model, ScProgram):
        model = model.iteration
    if isinstance(model, BooleanModel):
        return replace(model, initial={}, input_form=None)
    return replace(model, initial={})
