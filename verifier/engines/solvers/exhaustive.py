"""Simulates a circuit on every input, a few hundred thousand inputs at a time, on NumPy."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from bnlogic.aig.aig import FALSE, Aig, Circuit

# The settings of some inputs of a circuit, one in each row.
Table = NDArray[np.uint8]

BOTH_BITS: Table = np.array([[0], [1]], np.uint8)
# So many words of each gate stay in the processor's cache.
_WORDS = 4096
_ROWS_IN_A_WORD = 64


def first_hits(circuit: Circuit, tables: Sequence[Table]) -> Iterator[tuple[int, list[int]]]:
    """Each output that can be true, with inputs that make it so. The inputs are a row of each
    table, side by side, and every combination of rows is tried.
    """
    starts = np.cumsum([0, *(table.shape[1] for table in tables)])
    groups = [(range(starts[at], starts[at + 1]), table) for at, table in enumerate(tables)]
    groups.sort(key=lambda group: len(group[1]))
    places, inner = list[int](), np.zeros((1, 0), np.uint8)
    while groups and len(inner) < _ROWS_IN_A_WORD**2 // 4:
        more, table = groups.pop()
        places += more
        inner = np.hstack([np.repeat(inner, len(table), 0), np.tile(table, (len(inner), 1))])
    inner = np.pad(inner, ((0, -len(inner) % _ROWS_IN_A_WORD), (0, 0)), "edge")
    packed = np.ascontiguousarray(np.packbits(inner, 0, "little").T).view("<u8")
    width, shape = len(inner) // _ROWS_IN_A_WORD, [len(table) for _, table in groups]
    total = math.prod(shape)
    block = max(1, min(total, _WORDS // width))
    machine = _Registers(circuit, block * width)
    for place, words in zip(places, packed, strict=True):
        machine.inputs[place] = np.tile(words, block)
    missing = dict.fromkeys(range(len(circuit.outputs)))
    for start in range(0, total, block):
        numbers = np.minimum(np.arange(start, start + block), total - 1)
        for (outer, table), rows in zip(
            groups, np.unravel_index(numbers, shape or [1]), strict=False
        ):
            words = -table[rows].T.astype(np.uint64)
            machine.inputs[outer.start : outer.stop] = np.repeat(words, width, 1)
        machine.run()
        for output in list(missing):
            if (hit := machine.hit(output)) is not None:
                del missing[output]
                yield output, hit


class _Registers:
    """A circuit as calls into NumPy, on arrays that are reused once their gate is not needed."""

    def __init__(self, circuit: Circuit, words: int) -> None:
        self.inputs = np.zeros((circuit.input_count, words), np.uint64)
        # By variable: an array, and whether it holds the negation.
        held = [(np.zeros(words, np.uint64), 0), *((row, 0) for row in self.inputs)]
        last_use = {x >> 1: at for at, gate in enumerate(circuit.gates) for x in gate}
        last_use |= dict.fromkeys((x >> 1 for x in circuit.outputs), -1)
        spare: list[NDArray[np.uint64]] = []
        self._calls: list[tuple[np.ufunc, tuple[NDArray[np.uint64], ...]]] = []
        for at, gate in enumerate(circuit.gates):
            (a, a_negated), (b, b_negated) = (
                (held[x >> 1][0], held[x >> 1][1] ^ x & 1) for x in gate
            )
            out = spare.pop() if spare else np.empty(words, np.uint64)
            if a_negated == b_negated:
                self._calls.append((np.bitwise_or if a_negated else np.bitwise_and, (a, b, out)))
            else:
                self._calls += [
                    (np.invert, (a if a_negated else b, out)),
                    (np.bitwise_and, (out, b if a_negated else a, out)),
                ]
            held.append((out, a_negated & b_negated))
            done = {x >> 1 for x in gate if x >> 1 > circuit.input_count and last_use[x >> 1] == at}
            spare += (held[variable][0] for variable in done)
        self._outputs = [(held[x >> 1][0], held[x >> 1][1] ^ x & 1) for x in circuit.outputs]

    def run(self) -> None:
        for function, arrays in self._calls:
            function(*arrays)

    def hit(self, output: int) -> list[int] | None:
        words, negated = self._outputs[output]
        words = ~words if negated else words
        if not words.any():
            return None
        at = int(np.flatnonzero(words)[0])
        lane = int(words[at]).bit_length() - 1
        return [word >> lane & 1 for word in self.inputs[:, at].tolist()]


def equal_gates(aig: Aig, root: int, patterns: Mapping[int, int], mask: int) -> dict[int, int]:
    """Among the gates below `root` that depend on no leaf but those of `patterns`, each that is
    equal to an earlier literal on all their settings, by its variable.

    This merges two multipliers by a constant, which a SAT solver cannot do.
    """
    words = {FALSE: 0} | {leaf >> 1: word for leaf, word in patterns.items()}
    for gate, a, b in aig.gates(aig.cone([root])):
        if a >> 1 in words and b >> 1 in words:
            words[gate >> 1] = (words[a >> 1] ^ mask * (a & 1)) & (words[b >> 1] ^ mask * (b & 1))
    classes: dict[int, list[int]] = defaultdict(list)
    for variable, word in sorted(words.items()):
        classes[word ^ mask * (word & 1)].append(2 * variable ^ word & 1)
    merged: dict[int, int] = {}
    groups = [group for group in classes.values() if len(group) > 1]
    while groups:
        pairs = [(group[0], other) for group in groups for other in group[1:]]
        circuit = Circuit(aig, list(patterns), [aig.xor(*pair) for pair in pairs])
        hits = dict(first_hits(circuit, [BOTH_BITS] * len(patterns)))
        merged |= {b >> 1: a ^ b & 1 for at, (a, b) in enumerate(pairs) if at not in hits}
        # Those that differ from their class's first may still equal one another.
        rest = [pairs[at] for at in sorted(hits)]
        columns = [
            sum(row[at] << lane for lane, row in enumerate(hits.values()))
            for at in range(len(patterns))
        ]
        values = Circuit(aig, list(patterns), [b for _, b in rest]).evaluate(
            columns, (1 << len(hits)) - 1
        )
        split: dict[tuple[int, int], list[int]] = defaultdict(list)
        for (a, b), value in zip(rest, values, strict=True):
            split[a, value].append(b)
        groups = [group for group in split.values() if len(group) > 1]
    return merged
