"""A trained model's mean network as a network of this tool, and its later layers as a rule."""

from collections.abc import Sequence
from fractions import Fraction
from itertools import product

from bnlogic.models.activation import BUILT_IN, IDENTITY
from bnlogic.models.attention import Attention, Rounds
from bnlogic.models.base import distinct
from bnlogic.models.formula import Formula
from bnlogic.models.network import Network, Node
from bnlogic.models.neuron import Arithmetic, Neuron
from bnlogic.models.program import Program
from bnlogic.numbers.rounding import round_into
from bnlogic.numbers.system import Number, System
from verifier.abnet.aggregation import Array, Layers

OUTPUT = "y"


def member(system: System, value: float) -> Number:
    """Round a double into the system. The double stands for its shortest decimal, as in a file."""
    return round_into(system, Fraction(repr(float(value))))


def sign_network(layers: Layers, features: Sequence[str], system: System) -> Network:
    """Build the mean network. It prints +1 or −1 once, when the inputs have gone through all
    layers.
    """
    neurons = [_neurons(layer, system, "sign") for layer in layers]
    return _stacked(features, neurons, system)


def later_network(layers: Layers, system: System) -> Network:
    """The layers after the first, from bits to a bit."""
    width, last = len(layers[0]), len(layers) - 1
    signs = [Neuron((1,), 0, BUILT_IN["sign"])] * width
    later = [
        _neurons(layers[at], system, "sign" if at < last else "heaviside")
        for at in range(1, last + 1)
    ]
    return _stacked([f"h{at + 1}" for at in range(width)], [signs, *later], system)


def _neurons(layer: Array, system: System, activation: str) -> list[Neuron]:
    rows = ([member(system, value) for value in row] for row in layer)
    return [Neuron(tuple(row[:-1]), row[-1], BUILT_IN[activation]) for row in rows]


def _stacked(inputs: Sequence[str], layers: list[list[Neuron]], system: System) -> Network:
    """A neuron with one weight reads the node at its own place, and any other the whole layer."""
    names = list(inputs)
    nodes = [Node(Neuron((1,), 0, IDENTITY), (at,)) for at in range(len(names))]
    before = range(len(names))
    for depth, layer in enumerate(layers, 1):
        for at, neuron in enumerate(layer):
            names.append(OUTPUT if depth == len(layers) else f"h{depth}_{at + 1}")
            whole = len(neuron.weights) == len(before)
            nodes.append(Node(neuron, tuple(before) if whole else (before[at],)))
        before = range(before.stop, len(nodes))
    return Network(
        names=distinct(names),
        nodes=tuple(nodes),
        arithmetic=Arithmetic(system),
        initial=dict.fromkeys(range(len(inputs), len(nodes)), 0),
        printed=(len(nodes) - 1,),
        attention=Attention(Rounds((len(layers),))),
    )


def final_value(network: Network, known: Sequence[Number]) -> Number:
    """What a stack of layers prints, given the values of its first nodes."""
    state = list(known)
    for node in range(len(state), len(network.nodes)):
        state.append(network.fire(node, state))
    return state[-1]


def truth_table(network: Network) -> list[bool]:
    """The truth table of a `later_network`, in counting order."""
    return [final_value(network, x) == 1 for x in product((0, 1), repeat=len(network.inputs))]


def rule_program(network: Network, rule: Formula) -> Program:
    """The program that prints this formula of the inputs of a `later_network`."""
    width = len(network.inputs)
    return Program(
        names=(*network.input_names, OUTPUT),
        rules=(*((at,) for at in range(width)), rule),
        initial={width: 0},
        printed=(width,),
        attention=Attention(Rounds((1,))),
    )
