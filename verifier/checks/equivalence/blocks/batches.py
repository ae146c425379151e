"""Simulates a network and a netlist on many inputs at once. This only proposes counterexamples.

Calls of one block that do not depend on one another go through its gates together, and one whose
operands have not changed is left out.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bnlogic.aig.aig import TRUE
from bnlogic.aig.conjunctions import Conjunctions, word_of
from bnlogic.aig.formulas import lower_formula
from bnlogic.hierarchy.definition import Definition
from bnlogic.models.network import Network
from bnlogic.models.operations import Constant
from bnlogic.numbers.forms import Form
from bnlogic.steps.netlist import Netlist
from bnlogic.steps.step import Print
from bnlogic.steps.wiring import Called
from bnlogic.translate.network_to_blocks import network_to_blocks
from verifier.checks.equivalence.blocks.gates import BlockGates
from verifier.checks.equivalence.blocks.meanings import Meaning

# The words of all gates of a batch take no more bytes than this.
_BATCH_BYTES = 1 << 26

# The bits of a number, each with one bit for each lane.
Words = Sequence[int]


class _Batch(NamedTuple):
    gates: BlockGates
    results: NDArray[np.int64]
    # A row for each call.
    operands: NDArray[np.int64]


class _Calls:
    """Sorts calls into levels. Each must be added after its operands."""

    def __init__(self) -> None:
        self.levels: dict[int, int] = {}
        self._groups: dict[int, dict[BlockGates, list[tuple[int, ...]]]] = {}

    def place(self, result: int, operands: Iterable[int]) -> int:
        level = self.levels[result] = 1 + max((self.levels.get(x, 0) for x in operands), default=0)
        return level

    def add(self, gates: BlockGates, result: int, operands: Sequence[int]) -> None:
        level = self._groups.setdefault(self.place(result, operands), {})
        level.setdefault(gates, []).append((result, *operands))

    def batches(self) -> list[list[_Batch]]:
        levels = range(max(self.levels.values(), default=0) + 1)
        arrays = (((x, np.array(y)) for x, y in self._groups.get(at, {}).items()) for at in levels)
        return [[_Batch(x, y[:, 0], y[:, 1:]) for x, y in level] for level in arrays]


class NumberTable:
    def __init__(self, size: int, width: int, lanes: int, fixed: Mapping[int, Words]) -> None:
        """`fixed` has the bits of the numbers that are the same in every lane."""
        self._bytes, self.lanes = np.zeros((size, width, lanes // 8), np.uint8), lanes
        bits = np.array(list(fixed.values()), np.uint8).reshape(-1, width, 1)
        self._bytes[list(fixed)] = 255 * bits
        self._is_new, self._has_run = np.ones(size, bool), False

    def words(self, at: int) -> list[int]:
        return [int.from_bytes(x, "little") for x in self._bytes[at]]

    def put(self, at: int, words: Words) -> None:
        self._store(np.array([at]), words)

    def fire(self, batch: _Batch) -> None:
        stale = np.flatnonzero(self._is_new[batch.operands].any(axis=1) | (not self._has_run))
        most = max(1, _BATCH_BYTES // (len(batch.gates) + 1) // (self.lanes // 8))
        for part in (stale[at : at + most] for at in range(0, len(stale), most)):
            operands = self._bytes[batch.operands[part]].transpose(1, 2, 0, 3)
            rows = operands.reshape(-1, len(part) * self.lanes // 8)
            words = [int.from_bytes(x.tobytes(), "little") for x in rows]
            self._store(batch.results[part], batch.gates.on_words(words, len(part) * self.lanes))

    def end_pass(self) -> None:
        self._is_new[:], self._has_run = False, True

    def _store(self, places: NDArray[np.int64], words: Words) -> None:
        data = b"".join(x.to_bytes(len(places) * self.lanes // 8, "little") for x in words)
        new = np.frombuffer(data, np.uint8).reshape(len(words), len(places), -1).swapaxes(0, 1)
        self._is_new[places] |= (self._bytes[places, : len(words)] != new).any(axis=(1, 2))
        self._bytes[places, : len(words)] = new


class Shown(NamedTuple):
    """One side's print: the lanes in which its condition holds, and the bits."""

    condition: int
    bits: Words


class NetworkBatches:
    """The network, on the blocks of its own translation."""

    def __init__(self, network: Network, printed: Sequence[int]) -> None:
        self._translation = translation = network_to_blocks(network)
        self._network, self._printed, self._form = network, printed, Form(network.system)
        gates = {x: BlockGates(block) for x, block in translation.blocks.items()}
        self._size, calls = len(network.nodes) + len(translation.uses), _Calls()
        self._fixed = {x: self._form.encode(member) for x, member in network.initial.items()}

        @cache
        def row(constant: Constant) -> int:
            self._fixed[self._size] = self._form.encode(constant.member)
            self._size += 1
            return self._size - 1

        for at, use in enumerate(translation.uses, len(network.nodes)):
            operands = [row(x) if isinstance(x, Constant) else x for x in use.operands]
            calls.add(gates[use.operation], at, operands)
        self._batches = [x for level in calls.batches() for x in level]

    def rounds(self, inputs: Mapping[int, Words], lanes: int) -> Iterator[Shown]:
        table = NumberTable(self._size, self._form.width, lanes, self._fixed)
        state, graph = list(inputs.items()), Conjunctions()
        code = self._translation.attention.condition
        tests = {x: graph.leaf() for x in set(code or ()) if x >= 0}
        condition, mask = lower_formula(graph, code, tests) if code else TRUE, (1 << lanes) - 1
        while True:
            for node, words in state:
                table.put(node, words)
            for batch in self._batches:
                table.fire(batch)
            table.end_pass()
            values = {leaf >> 1: table.words(x)[0] for x, leaf in tests.items()}
            graph.simulate(range(len(graph)), values, mask)
            bits = [x for node in self._printed for x in table.words(node)]
            yield Shown(word_of(condition, values, mask), bits)
            state = list(enumerate(map(table.words, self._translation.loads)))


class StepValues(NamedTuple):
    """The values of the opening or of one step. The next step overwrites the table."""

    table: NumberTable
    # Each print, after the network's round that goes with it.
    prints: list[tuple[int, Shown]]


class NetlistBatches:
    """The program, on the gates of its own definitions, whatever those compute."""

    def __init__(
        self, netlist: Netlist, meanings: Mapping[Definition, Meaning], width: int
    ) -> None:
        self._netlist, self._width, values, calls = netlist, width, netlist.values, _Calls()
        self._fixed: dict[int, Words] = {}
        # By level, the values that are put together from single bits.
        self._gathered: dict[int, list[tuple[int, tuple[int, ...]]]] = defaultdict(list)
        for at, definition in enumerate(values.definitions):
            if isinstance(definition, Called):
                block = values.skeleton.calls[definition.call].placement.block
                calls.add(meanings[block].gates, at, definition.operands)
            elif max(definition.literals) <= TRUE:
                self._fixed[at] = definition.literals
            else:
                leaves = (2 * x for x in values.graph.cone(definition.literals))
                level = calls.place(at, (values.owners[x] for x in leaves if x in values.owners))
                self._gathered[level].append((at, definition.literals))
        self._levels = calls.batches()

    def steps(self, inputs: Mapping[int, Words], lanes: int) -> Iterator[StepValues]:
        """`inputs` has the words of each input node. The first item is the opening."""
        netlist, step, mask = self._netlist, self._netlist.step, (1 << lanes) - 1
        values, registers = netlist.values, list(step.registers.values())
        table = NumberTable(len(values.definitions), self._width, lanes, self._fixed)
        leaves = {x.leaf >> 1: 0 for x in registers}
        for literals, source in netlist.inputs.items():
            leaves.update(zip((x >> 1 for x in literals), inputs[source.node], strict=True))

        def words_of(literals: Sequence[int]) -> list[int]:
            cone = values.graph.cone(literals, known)
            for owner in {values.owners[2 * x] for x in cone if 2 * x in values.owners}:
                own = (x >> 1 for x in values.leaves_of(owner))
                known.update(zip(own, table.words(owner), strict=False))
            values.graph.simulate(cone, known, mask)
            return [word_of(x, known, mask) for x in literals]

        def shown(printing: Print, numbers: Sequence[int]) -> Shown:
            bits = [x for number in numbers for x in table.words(number)]
            return Shown(words_of([printing.condition])[0], bits)

        for number in count(-1):
            known = dict(leaves)
            for level, batches in enumerate(self._levels):
                for at, literals in self._gathered.get(level, ()):
                    table.put(at, words_of(literals))
                for batch in batches:
                    table.fire(batch)
            table.end_pass()
            base = 0 if number < 0 else step.start + number * step.stride
            prints = [
                (base + printing.round, shown(printing, numbers))
                for printing, numbers, _ in (netlist.early if number < 0 else netlist.prints)
                if printing.steps is None or printing.steps.next_from(number) == number
            ]
            yield StepValues(table, prints)
            following = words_of([x.first if number < 0 else x.following for x in registers])
            leaves.update(zip((x.leaf >> 1 for x in registers), following, strict=True))
