"""From the rules behind a model's outputs to a network that prints them once, at the end."""

from functools import cache

from bnlogic.models.activation import IDENTITY
from bnlogic.models.attention import Attention, Rounds
from bnlogic.models.base import distinct
from bnlogic.models.network import Network, Node
from bnlogic.models.neuron import Arithmetic, Neuron
from bnlogic.numbers.doubles import Doubles
from verifier.formats.onnx.elements import Rule, exact, require


def assembled(inputs: list[Rule], outputs: list[Rule], arithmetic: Arithmetic) -> Network:
    """The nodes are in the order of their depths, and the inputs keep their values."""
    require(outputs, "its outputs are empty")
    depth = _depths(inputs, outputs)
    rules, number = sorted(depth, key=depth.__getitem__), cache(exact)
    place = {rule: at for at, rule in enumerate(rules)}
    nodes = [Node(Neuron((1,), 0, IDENTITY), (at,)) for at in range(len(inputs))]
    # The rules of a layer share their operands, and those of a kernel share a neuron.
    sources: dict[int, tuple[int, ...]] = {}
    neurons: dict[object, Neuron] = {}
    for rule in rules[len(inputs) :]:
        if id(rule.operands) not in sources:
            sources[id(rule.operands)] = tuple(map(place.__getitem__, rule.operands))
        weights = rule.weights
        key = id(weights), rule.bias, rule.activation.name, rule.divisor, rule.takes_maximum
        if key not in neurons:
            neurons[key] = Neuron(
                weights if isinstance(weights, Doubles) else tuple(map(number, weights)),
                number(rule.bias),
                rule.activation,
                number(rule.divisor),
                rule.takes_maximum,
            )
        nodes.append(Node(neurons[key], sources[id(rule.operands)]))
    return Network(
        names=distinct(rule.name or f"sum{at}" for at, rule in enumerate(rules)),
        arithmetic=arithmetic,
        nodes=tuple(nodes),
        initial=dict.fromkeys(range(len(inputs), len(nodes)), 0),
        printed=tuple(place[rule] for rule in outputs),
        attention=Attention(Rounds((max(depth.values()),))),
    )


def _depths(inputs: list[Rule], outputs: list[Rule]) -> dict[Rule, int]:
    """The depths of the inputs, and of all rules that the outputs depend on."""
    depth, pending, of_operands = dict.fromkeys(inputs, 0), outputs[::-1], dict[int, int]()
    while pending:
        if (rule := pending.pop()) in depth:
            continue
        if (key := id(rule.operands)) not in of_operands:
            if missing := [x for x in rule.operands if x not in depth]:
                pending += [rule, *reversed(missing)]
                continue
            of_operands[key] = max(map(depth.__getitem__, rule.operands), default=0)
        depth[rule] = 1 + of_operands[key]
    return depth
