"""Which values each node of a network can take, so that few values need few latches.

Both analyses ignore how nodes depend on each other, so a set may hold values that never occur, but
never lacks one that does.
"""

import math
from collections.abc import Callable, Sequence
from functools import cache
from itertools import product, starmap

from bnlogic.models.activation import Activation
from bnlogic.models.network import Network
from bnlogic.models.neuron import Arithmetic, Evaluator, Neuron, NumberEvaluator
from bnlogic.numbers.ieee import SPECIALS, AnySystem
from bnlogic.numbers.system import Number, magnitude
from bnlogic.reference.values import MAX_CASES

# None as an element is "some other value", which a capped analysis does not follow.
ValueSet = frozenset[Number | None]
# None as a node's set is "any member".
NodeSets = list[ValueSet | None]

MAX_LISTED = 16

_NEVER_NEGATIVE = ("relu", "heaviside")


def exact_sets(network: Network, inputs: ValueSet | None) -> NodeSets:
    """Every value of each node that has at most MAX_LISTED."""
    evaluator = _SetEvaluator(network.arithmetic)

    def grow(node: int, current: ValueSet | None, operands: NodeSets) -> ValueSet | None:
        if current is None:
            return None
        found = evaluator.cached(network.nodes[node].neuron, tuple(operands))
        return None if found is None or len(found | current) > MAX_LISTED else found | current

    return _fixed_point(network, inputs, grow)


def capped_sets(network: Network, inputs: ValueSet, cap: int) -> NodeSets | None:
    """The first `cap` values that each node takes, and None in its set if there may be more.

    The result is None if some rule would need too large a table, or if a value could be NaN.
    """
    if network.arithmetic.is_ieee:
        return None
    table = Tables(network)

    @cache
    def joined(
        neuron: Neuron, signs: tuple[bool, ...], current: ValueSet, *operands: ValueSet
    ) -> ValueSet | None:
        if math.prod(1 << (len(values) - 1).bit_length() for values in operands) > MAX_CASES:
            return None
        found = {table.entry(neuron, signs, row) for row in product(*operands)}
        room = max(cap - len(current - {None}), 0)
        fresh = in_code_order(frozenset(found - current - {None}))
        return current | {*fresh[:room], *([None] if None in found or fresh[room:] else [])}

    def grow(node: int, current: ValueSet | None, operands: NodeSets) -> ValueSet | None:
        if current is None or None in operands:
            return None
        return joined(network.nodes[node].neuron, table.signs(node), current, *operands)

    sets = _fixed_point(network, inputs, grow)
    return None if None in sets else sets


def in_code_order(values: ValueSet) -> list[Number | None]:
    """0 and 1 come first, so that a node which is only ever a bit is that bit."""
    specials: list[Number | None] = [each for each in SPECIALS.values() if each in values]
    plain = (each for each in values if each is not None and each not in specials)
    ordered = sorted(plain, key=lambda v: (v != 0, v != 1, magnitude(v), v))
    return [*ordered, *specials, *[None] * (None in values)]


def _fixed_point(
    network: Network,
    inputs: ValueSet | None,
    grow: Callable[[int, ValueSet | None, NodeSets], ValueSet | None],
) -> NodeSets:
    singleton = cache(lambda value: frozenset([value]))
    sets: NodeSets = [inputs] * len(network.nodes)
    for node, value in network.initial.items():
        sets[node] = singleton(value)
    stale: Sequence[int] = range(len(sets))
    while stale:
        changed = []
        for node in stale:
            grown = grow(node, sets[node], [sets[source] for source in network.nodes[node].sources])
            if grown != sets[node]:
                sets[node] = grown
                changed.append(node)
        stale = sorted({reader for node in changed for reader in network.readers[node]})
    return sets


class _SetEvaluator(Evaluator[ValueSet | None]):
    """Gives a set whenever `ValueCircuits` is sure to give a choice."""

    def __init__(self, arithmetic: Arithmetic) -> None:
        super().__init__(arithmetic)
        self.numbers = NumberEvaluator(arithmetic)
        self.cached = cache(self.neuron)
        self._sum = cache(self.numbers.add)
        self._product = cache(self.numbers.multiply)

    def constant(self, member: Number) -> ValueSet:
        return frozenset([member])

    def add(self, left: ValueSet | None, right: ValueSet | None) -> ValueSet | None:
        return self._operate(self._sum, left, right)

    def multiply(self, left: ValueSet | None, right: ValueSet | None) -> ValueSet | None:
        return self._operate(self._product, left, right)

    def fused(
        self, left: ValueSet | None, right: ValueSet | None, addend: ValueSet | None
    ) -> ValueSet | None:
        return self._operate(self.numbers.fused, left, right, addend)

    def convert(self, x: ValueSet | None, source: AnySystem, target: AnySystem) -> ValueSet | None:
        if x is None:
            return None
        return frozenset(self.numbers.convert(v, source, target) for v in x if v is not None)

    def divide(self, x: ValueSet | None, divisor: Number) -> ValueSet | None:
        return self._operate(self.numbers.divide, x, self.constant(divisor))

    def maximum(self, left: ValueSet | None, right: ValueSet | None) -> ValueSet | None:
        return self._operate(self.numbers.maximum, left, right)

    def whole(self, x: ValueSet | None) -> ValueSet | None:
        return self._operate(self.numbers.whole, x)

    def _operate(
        self, operation: Callable[..., Number], *operands: ValueSet | None
    ) -> ValueSet | None:
        sets = [each for each in operands if each is not None]
        if len(sets) < len(operands) or math.prod(map(len, sets)) > MAX_CASES:
            return None
        return frozenset(starmap(operation, product(*sets)))

    def activate(self, activation: Activation, x: ValueSet | None) -> ValueSet | None:
        if x is not None:
            return frozenset(self.numbers.activate(activation, v) for v in x if v is not None)
        if activation.order == 0:
            return frozenset(piece.polynomial.constant for piece in activation.pieces)
        return None


_Interval = tuple[Number, Number]


class Tables(Evaluator[_Interval]):
    """A rule's value on listed operands, some of which may be "some other value".

    Such an operand stands for an interval. Rounding is monotone, so the ends of intervals suffice.
    """

    def __init__(self, network: Network) -> None:
        super().__init__(network.arithmetic)
        self._network = network
        self._numbers = NumberEvaluator(network.arithmetic)
        self._anything = (-network.numbers.greatest, network.numbers.greatest)
        # Start values are always listed, so any other value is one that the activation gave.
        self._never_negative = [n.neuron.activation.name in _NEVER_NEGATIVE for n in network.nodes]

    def signs(self, node: int) -> tuple[bool, ...]:
        """For each of a node's operands, whether its unlisted values are known not to be
        negative.
        """
        return tuple([self._never_negative[each] for each in self._network.nodes[node].sources])

    def entry(
        self, neuron: Neuron, signs: Sequence[bool], row: Sequence[Number | None]
    ) -> Number | None:
        if None not in row:
            return self._network.evaluate(neuron, tuple(v for v in row if v is not None))
        low, high = self._anything
        operands = [
            (0 if never_negative else low, high) if value is None else (value, value)
            for value, never_negative in zip(row, signs, strict=True)
        ]
        least, greatest = self.neuron(neuron, operands)
        return least if least == greatest else None

    def constant(self, member: Number) -> _Interval:
        return member, member

    def add(self, left: _Interval, right: _Interval) -> _Interval:
        return self._numbers.add(left[0], right[0]), self._numbers.add(left[1], right[1])

    def multiply(self, left: _Interval, right: _Interval) -> _Interval:
        corners = [self._numbers.multiply(a, b) for a in left for b in right]
        return min(corners), max(corners)

    def activate(self, activation: Activation, x: _Interval) -> _Interval:
        # The numbers to which one piece applies form an interval.
        piece = activation.piece_at(x[0])
        if piece is activation.piece_at(x[1]):
            return self.polynomial(piece.polynomial, x)
        return self._anything
