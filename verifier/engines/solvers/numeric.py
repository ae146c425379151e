"""Many runs of a network at once, one operation at a time.

It never builds the network's circuit, so it suits those that are too large for that.
"""

from collections.abc import Iterator, Sequence
from functools import cache

from bnlogic.aig.aig import Aig, Circuit
from bnlogic.aig.words import Word
from bnlogic.lowering.inputs import words_of
from bnlogic.lowering.plan import Lowering, ReferenceLowering
from bnlogic.models.network import Network
from bnlogic.models.neuron import Arithmetic
from bnlogic.models.operations import Operation
from bnlogic.models.round_plans import plan_of
from bnlogic.numbers.system import Number

# A number in each lane: for each bit of the reference circuits, a word.
Lanes = tuple[int, ...]


class LaneEvaluator(Lowering):
    """Runs of networks with one arithmetic. A rule that meets the same operands again, in a later
    round or in another network, is not evaluated again.
    """

    def __init__(self, arithmetic: Arithmetic, lanes: int) -> None:
        self._arithmetic, self._mask = arithmetic, (1 << lanes) - 1
        self._plain = ReferenceLowering(Aig(), arithmetic)
        self._circuit = cache(self._build)
        self._fired: dict[object, Lanes] = {}

    def constant(self, member: Number) -> Word:
        return [bit * self._mask for bit in self._plain.constant(member)]

    def apply(self, operation: Operation, operands: Sequence[Word]) -> Word:
        return self._circuit(operation).evaluate([x for each in operands for x in each], self._mask)

    def _build(self, operation: Operation) -> Circuit:
        aig = Aig()
        operands = [aig.leaves(self._plain.floats.width) for _ in range(operation.arity)]
        result = ReferenceLowering(aig, self._arithmetic).apply(operation, operands)
        return Circuit(aig, [leaf for operand in operands for leaf in operand], result)

    def lanes(self, members: Sequence[Number]) -> Lanes:
        bits = cache(self._plain.constant)
        return tuple(words_of(list(map(bits, members))))

    def states(self, network: Network, inputs: dict[int, Lanes]) -> Iterator[list[Lanes]]:
        initial = {node: tuple(self.constant(value)) for node, value in network.initial.items()}
        state = [(initial if x in initial else inputs)[x] for x in range(len(network.nodes))]
        while True:
            yield state
            state = [self._fire(network, node, state) for node in range(len(state))]

    def _fire(self, network: Network, node: int, state: Sequence[Lanes]) -> Lanes:
        neuron, sources = network.nodes[node]
        operands = tuple(state[source] for source in sources)
        key = neuron, network.arithmetic, operands
        if key not in self._fired:
            self._fired[key] = tuple(self.result(plan_of(network, node), list(map(list, operands))))
        return self._fired[key]
