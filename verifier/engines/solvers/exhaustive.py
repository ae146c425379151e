"""Simulates a circuit on every input, a few hundred thousand inputs at a time, on NumPy."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from bnlogic.aig.aig import FALSE, TRUE, Aig, Circuit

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
    """Of the gates that depend on no leaf but those of `patterns`, the ones nearest to `root` that
    equal an earlier literal on all settings, by their variables.

    This merges two multipliers by a constant, which a SAT solver cannot do.
    """
    gates, leaves = aig.gates(aig.cone([root])), list(patterns)
    lanes, proved = mask.bit_length(), set[tuple[int, int]]()
    words = {FALSE: 0} | {leaf >> 1: word for leaf, word in patterns.items()}
    while True:
        for gate, a, b in gates:
            if a >> 1 in words and b >> 1 in words:
                words[gate >> 1] = (words[a >> 1] ^ mask * (a & 1)) & (
                    words[b >> 1] ^ mask * (b & 1)
                )
        guessed = _topmost(aig, root, words, mask)
        pairs = sorted(guessed.items() - proved)
        circuit = Circuit(aig, leaves, [aig.xor(2 * variable, x) for variable, x in pairs])
        hits = dict(first_hits(circuit, [BOTH_BITS] * len(leaves)))
        if not hits:
            return guessed
        proved.update(pair for at, pair in enumerate(pairs) if at not in hits)
        for bits in hits.values():
            words |= {
                x >> 1: words[x >> 1] | bit << lanes for x, bit in zip(leaves, bits, strict=True)
            }
            lanes += 1
        mask = (1 << lanes) - 1


def _topmost(aig: Aig, root: int, words: Mapping[int, int], mask: int) -> dict[int, int]:
    """Each gate with the first literal of its signature, short of those below such a pair."""
    classes: dict[int, list[int]] = defaultdict(list)
    for variable, word in sorted(words.items()):
        classes[word ^ mask * (word & 1)].append(2 * variable ^ word & 1)
    first = {x >> 1: each[0] ^ x & 1 for each in classes.values() if len(each) > 1 for x in each}
    # A gate that only seems constant is likely to be refuted, so the search goes on below it.
    ends = {variable for variable, literal in first.items() if literal > TRUE}
    above = aig.cone([root], done=ends)
    met = {root >> 1, *above, *(x >> 1 for _, *operands in aig.gates(above) for x in operands)}
    return {x: first[x] for x in met & first.keys() if first[x] >> 1 != x and aig.low[x]}
