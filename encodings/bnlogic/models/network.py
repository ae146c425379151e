"""Recurrent neural networks over a floating-point system."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from bnlogic.models.activation import Activation
from bnlogic.models.base import Model
from bnlogic.models.conditions import Condition
from bnlogic.models.neuron import Arithmetic, Neuron, QuickEvaluator
from bnlogic.numbers.ieee import AnySystem
from bnlogic.numbers.system import Number, System

Shapes = tuple[tuple[int, ...], ...]


class Node(NamedTuple):
    """A rule: one source for each of the neuron's weights."""

    neuron: Neuron
    sources: tuple[int, ...]


@dataclass(frozen=True)
class HeadTraits:
    """What a head does to the logits, beyond the names of its operators."""

    # A digest for each output. Heads with equal digests compute the same from the same logits.
    digests: tuple[str, ...] = ()
    # Each table from the place of a logit to its label.
    labels: frozenset[tuple[object, ...]] = frozenset()
    # Whether logits that are far apart can tie for the decision.
    saturates: bool = False


@dataclass(frozen=True, kw_only=True)
class Network(Model):
    arithmetic: Arithmetic
    nodes: tuple[Node, ...]
    # The operators of the network's file for which it has only an approximation.
    approximated: tuple[str, ...] = field(default=(), compare=False)
    # The shapes of the file's input tensors and output tensors, if the file has tensors.
    shapes: tuple[Shapes, Shapes] | None = field(default=None, compare=False)
    # The operators at the file's end that were left off, so that the network prints their logits.
    head: tuple[str, ...] = field(default=(), compare=False)
    head_traits: HeadTraits = field(default=HeadTraits(), compare=False)

    @property
    def numbers(self) -> AnySystem:
        return self.arithmetic.numbers

    @property
    def system(self) -> System:
        return self.arithmetic.system

    @cached_property
    def activations(self) -> list[Activation]:
        """Those in use, in order of first use."""
        return list(
            {node.neuron.activation.name: node.neuron.activation for node in self.nodes}.values()
        )

    @property
    def degree(self) -> int:
        return max(len(node.sources) for node in self.nodes)

    @property
    def piece_size(self) -> int:
        return max(len(activation.pieces) for activation in self.activations)

    @property
    def order(self) -> int:
        return max(activation.order for activation in self.activations)

    @cached_property
    def round_cost(self) -> int:
        # A node whose weights are whole mostly sees a few values, and is answered from the cache.
        whole = {node.neuron for node in self.nodes}
        whole = {neuron for neuron in whole if all(isinstance(w, int) for w in neuron.weights)}
        return sum(10 if node.neuron in whole else 150 * len(node.sources) for node in self.nodes)

    @cached_property
    def evaluate(self) -> Callable[[Neuron, tuple[Number, ...]], Number]:
        evaluator = QuickEvaluator(self.arithmetic)
        cached = lru_cache(maxsize=1 << 16)(evaluator.neuron)
        if not any(evaluator.is_long(node.neuron) for node in self.nodes):
            return cached
        # To hash the operands of a long sum would take longer than to add them up.
        return lambda neuron, x: (evaluator.neuron if evaluator.is_long(neuron) else cached)(
            neuron, x
        )

    @cached_property
    def settling(self) -> dict[int, int]:
        """For each node that depends on no cycle, a round from which on it keeps its value."""
        # The nodes of a layer have the same sources, so they wait and settle together.
        layers: dict[tuple[int, ...], list[int]] = defaultdict(list)
        settled = {x: 0 for x in range(len(self.nodes)) if self.keeps_value(x)}
        for node, (_, sources) in enumerate(self.nodes):
            layers[sources] += [node] * (node not in settled)
        listed = [(sources, nodes) for sources, nodes in layers.items() if nodes]
        layer_of = {node: at for at, (_, nodes) in enumerate(listed) for node in nodes}
        sorter = TopologicalSorter(
            {at: {layer_of[x] for x in y if x in layer_of} for at, (y, _) in enumerate(listed)}
        )
        # The sorter still gives the layers that no cycle blocks.
        with suppress(CycleError):
            sorter.prepare()
        while ready := sorter.get_ready():
            for sources, nodes in map(listed.__getitem__, ready):
                round = 1 + max(map(settled.__getitem__, sources), default=0)
                settled.update(dict.fromkeys(nodes, round))
            sorter.done(*ready)
        return settled

    @property
    def watched(self) -> Collection[int]:
        return self.condition.variables

    def sources(self, variable: int) -> Collection[int]:
        return dict.fromkeys(self.nodes[variable].sources)

    def keeps_value(self, variable: int) -> bool:
        neuron, sources = self.nodes[variable]
        return neuron.is_copy and sources == (variable,)

    def fire(self, variable: int, state: Sequence[Number]) -> Number:
        neuron, sources = self.nodes[variable]
        return self.evaluate(neuron, tuple([state[source] for source in sources]))

    @cached_property
    def condition(self) -> Condition:
        """The attention's `when` formula."""
        code = self.attention.condition
        return Condition() if code is None else Condition(code, self.attention.comparisons)

    def meets_condition(self, state: Sequence[Number]) -> bool:
        return self.attention.condition is None or self.condition.holds(state)
