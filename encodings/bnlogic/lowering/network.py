"""Networks into machines.

A node with few values is stored as a position in their list, and any other as a float. Either way
every pattern of its latches stands for a value, so induction meets no meaningless state.
"""

from collections.abc import Mapping, Sequence
from functools import cache
from itertools import islice, product

from bnlogic.aig import words
from bnlogic.aig.aig import FALSE, TRUE, Aig, Circuit
from bnlogic.aig.transition import Latches
from bnlogic.lowering.machine import Machine
from bnlogic.lowering.value_sets import NodeSets, Tables, ValueSet, in_code_order
from bnlogic.models.network import Network
from bnlogic.models.neuron import Neuron
from bnlogic.numbers.system import Number
from bnlogic.reference.comparisons import Symbolic, lower_condition
from bnlogic.reference.floats import Float
from bnlogic.reference.values import SymbolicValue, ValueCircuits

# A rule whose operands have no more bits than this is built from its truth table.
_MAX_TABLE_BITS = 6


def _width(values: ValueSet) -> int:
    return (len(values) - 1).bit_length()


class NetworkCircuit:
    def __init__(
        self, aig: Aig, network: Network, sets: NodeSets, inputs: Mapping[int, SymbolicValue]
    ) -> None:
        self.aig, self._network, self._sets = aig, network, sets
        self.values = ValueCircuits(aig, network.arithmetic)
        self.exact = not any(values is not None and None in values for values in set(sets))
        self._tables = Tables(network)
        self._listed = cache(in_code_order)
        self._table_circuit = cache(self._build_table)
        self.value = cache(self._read)
        float_width = self.values.floats.width
        self._bits = [aig.leaves(float_width if each is None else _width(each)) for each in sets]

        stored_constant = cache(lambda values, number: self._store(values, {number: TRUE}))
        latches = Latches()
        for node, (bits, values) in enumerate(zip(self._bits, sets, strict=True)):
            if node in inputs:
                initial = self._store(values, inputs[node])
            else:
                initial = stored_constant(values, network.initial[node])
            latches.add(bits, self._next_bits(node) if bits else [], initial)
            if bits:
                latches.names[bits[0]] = network.names[node]
        condition, undecided = self._condition(latches)
        self.machine = Machine(latches, aig.or_(condition, undecided), network.attention.schedule)
        # Whether the machine prints, or what, depends on a value that is not followed.
        self.lost = aig.any([undecided, *map(self._unlisted, network.printed)])

    def decode(self, state: Sequence[int]) -> list[Number]:
        """Each node's value, given those of the latches."""
        floats, remaining, numbers = self.values.floats, iter(state), []
        for values, leaves in zip(self._sets, self._bits, strict=True):
            bits = list(islice(remaining, len(leaves)))
            if values is None:
                numbers.append(floats.value(floats.from_bits(bits)))
            else:
                listed = self._listed(values)[sum(x << at for at, x in enumerate(bits))]
                numbers.append(0 if listed is None else listed)
        return numbers

    def _read(self, node: int) -> SymbolicValue:
        values, bits = self._sets[node], self._bits[node]
        if values is None:
            return self.values.floats.any_value(bits)
        cases = zip(self._listed(values), words.one_hot(self.aig, bits, len(values)), strict=True)
        return {value: literal for value, literal in cases if value is not None}

    def _unlisted(self, node: int) -> int:
        values = self._sets[node]
        if values is None or None not in values:
            return FALSE
        return words.one_hot(self.aig, self._bits[node], len(values))[-1]

    def _store(self, values: ValueSet | None, value: SymbolicValue) -> list[int]:
        if values is None:
            return self.values.as_float(value).bits
        if isinstance(value, Float):
            raise AssertionError("the analysis listed the values of a float")
        # `index` raises if the analysis missed a value.
        codes = (words.constant(self._listed(values).index(each), _width(values)) for each in value)
        return words.select(self.aig, value.values(), codes, _width(values))

    def _next_bits(self, node: int) -> list[int]:
        neuron, sources = self._network.nodes[node]
        operands = [self._sets[source] for source in sources]
        bits = [bit for source in sources for bit in self._bits[source]]
        small = len(bits) <= _MAX_TABLE_BITS and None not in operands
        if not self.exact or (small and self._sets[node] is not None):
            signs = self._tables.signs(node)
            return self._table_circuit(neuron, signs, self._sets[node], *operands).build(
                self.aig, bits
            )
        result = self.values.neuron(neuron, [self.value(source) for source in sources])
        return self._store(self._sets[node], result)

    def _build_table(
        self, neuron: Neuron, signs: tuple[bool, ...], result: ValueSet, *operands: ValueSet
    ) -> Circuit:
        def by_code(values: ValueSet) -> list[Number | None]:
            listed = self._listed(values)
            return listed + listed[:1] * ((1 << _width(values)) - len(listed))

        codes = []
        # The first operand has the lowest bits, so it must vary fastest.
        for row in product(*map(by_code, reversed(operands))):
            entry = self._tables.entry(neuron, signs, row[::-1])
            codes.append(self._listed(result).index(entry if entry in result else None))
        aig = Aig()
        leaves = aig.leaves(sum(map(_width, operands)))
        rows = [words.constant(code, _width(result)) for code in codes]
        for leaf in leaves:
            rows = [words.mux(aig, leaf, *pair) for pair in zip(rows[1::2], rows[::2], strict=True)]
        return Circuit(aig, leaves, rows[0])

    def _condition(self, latches: Latches) -> tuple[int, int]:
        """The attention's condition, and whether it depends on a value that is not followed."""
        aig, attention = self.aig, self._network.attention
        if attention.fixpoint:
            undecided = aig.any(map(self._unlisted, range(len(self._sets))))
            return words.equal(aig, latches.current, latches.next), undecided
        if attention.condition is None:
            return TRUE, FALSE

        undecided = aig.any(map(self._unlisted, self._network.watched))
        return lower_condition(aig, self._network.condition, self.symbolic), undecided

    def symbolic(self, node: int) -> Symbolic:
        return Symbolic(self.value(node), self.values)
