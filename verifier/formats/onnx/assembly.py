"""From the rules behind a model's outputs to a network that prints them once, at the end."""

from functools import cache

from bnlogic.models.activation import IDENTITY
from bnlogic.models.attention import Attention, Rounds
from bnlogic.models.base import distinct
from bnlogic.models.network import Network, Node
from bnlogic.models.neuron import Arithmetic, Neuron
from verifier.formats.onnx.elements import Rule, exact, require


def assembled(inputs: list[Rule], outputs: list[Rule], arithmetic: Arithmetic) -> Network:
    """The nodes are in the order of their depths, and the inputs keep their values."""
    require(outputs, "its outputs are empty")
    reached, pending = dict.fromkeys((*inputs, *outputs)), list(outputs)
    for rule in pending:
        fresh = [x for x in dict.fromkeys(rule.operands) if x not in reached]
        reached.update(dict.fromkeys(fresh))
        pending += fresh
    depth = dict.fromkeys(inputs, 0)
    while pending:
        if (rule := pending.pop()) in depth:
            continue
        if missing := [x for x in rule.operands if x not in depth]:
            pending += [rule, *missing]
        else:
            depth[rule] = 1 + max((depth[x] for x in rule.operands), default=0)
    rules, number, copy = (
        sorted(reached, key=depth.__getitem__),
        cache(exact),
        Neuron((1,), 0, IDENTITY),
    )
    place = {rule: at for at, rule in enumerate(rules)}
    nodes = [Node(copy, (at,)) for at in range(len(inputs))]
    for rule in rules[len(inputs) :]:
        neuron = Neuron(tuple(map(number, rule.weights)), number(rule.bias), rule.activation)
        nodes.append(Node(neuron, tuple(place[x] for x in rule.operands)))
    return Network(
        names=distinct(rule.name or f"sum{at}" for at, rule in enumerate(rules)),
        arithmetic=arithmetic,
        nodes=tuple(nodes),
        initial=dict.fromkeys(range(len(inputs), len(nodes)), 0),
        printed=tuple(place[rule] for rule in outputs),
        attention=Attention(Rounds((max(depth.values()),))),
    )
