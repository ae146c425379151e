"""Finds, by simulation, gates whose weighted sum is a given number.

A multiplier ends in an adder of two rows. Algebra is good at all that comes before that adder, and
SAT at the adder itself, so the rows are where a proof is cut. They are found from the lowest column
up: given the carry out of the columns so far, the parity of the next column is known in every lane,
and few gates have it. A wrong choice leaves a carry with which no later column fits.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import reduce
from itertools import product
from operator import xor
from typing import NamedTuple

import numpy as np

from bnlogic.aig.aig import FALSE, TRUE, Aig
from bnlogic.aig.conjunctions import word_of
from verifier.engines.solvers.lanes import simulated

# For each place, the literals that count 2^place.
Columns = list[tuple[int, ...]]

_BEAM = 12
# An adder's column is one gate, or the operands of an exclusive or. Any other column must save more
# levels of gates than a full adder has.
_UNUSUAL_COST = 8
_MAX_PAIRS = 12
_HASH_BITS = 22


class GateSignatures:
    """The gates below some roots, by their values in the lanes of a simulation. The variables that
    have `patterns` count as leaves, and every path from a root must come to one.
    """

    def __init__(
        self, aig: Aig, roots: Iterable[int], patterns: Mapping[int, int], mask: int
    ) -> None:
        self.aig, self.mask, self._patterns = aig, mask, patterns
        # By the word that is 0 in the first lane, the literals that have it, the shallowest first.
        self._classes: dict[int, list[int]] = {0: [FALSE]}
        cone = aig.cone(roots, done=patterns)
        self._words = simulated(aig, cone, patterns, mask)
        for variable in sorted([*patterns, *cone], key=aig.level.__getitem__):
            word = self._words[variable]
            self._classes.setdefault(self._upright(word), []).append(2 * variable ^ word & 1)
        self._listed = list(self._classes)
        self._hashes = np.array(list(map(_folded, self._listed)), np.int32)
        self._occupied = np.zeros(1 << _HASH_BITS, bool)
        self._occupied[self._hashes] = True

    def word(self, literal: int) -> int:
        return word_of(literal, self._words, self.mask)

    def matches(self, word: int) -> list[int]:
        """The literals that have this word, the shallowest first."""
        return [literal ^ word & 1 for literal in self._classes.get(self._upright(word), ())]

    def pairs(self, word: int) -> list[tuple[int, int]]:
        """Literals, none of them constant, whose parity is this word or its negation."""
        word, classes = self._upright(word), self._classes
        likely = np.flatnonzero(self._occupied[self._hashes ^ _folded(word)]).tolist()
        firsts = map(self._listed.__getitem__, likely)
        found = [
            (classes[x][0], classes[y][0]) for x in firsts if 0 < x < (y := x ^ word) in classes
        ]
        return sorted(found, key=self.depth)[:_MAX_PAIRS]

    def parity_operands(self, literal: int) -> tuple[int, int] | None:
        """The operands of a gate that is made as an exclusive or."""
        low, high = self.aig.low, self.aig.high
        a, b = low[literal >> 1], high[literal >> 1]
        x, y = low[a >> 1], high[a >> 1]
        opposed = a & b & 1 and x and (low[b >> 1], high[b >> 1]) == (x ^ 1, y ^ 1)
        inner = self._patterns.keys().isdisjoint([literal >> 1, a >> 1, b >> 1])
        return (x, y) if opposed and inner else None

    def depth(self, literals: Iterable[int]) -> int:
        return max((self.aig.level[literal >> 1] for literal in literals), default=0)

    def _upright(self, word: int) -> int:
        return word ^ self.mask if word & 1 else word


def _folded(word: int) -> int:
    """A hash under which that of a parity is the parity of the hashes."""
    while (length := word.bit_length()) > _HASH_BITS:
        half = -(-length // (2 * _HASH_BITS)) * _HASH_BITS
        word = word >> half ^ word & (1 << half) - 1
    return word


class _Path(NamedTuple):
    cost: int
    columns: Columns


def last_bits(signatures: GateSignatures, number: Sequence[int]) -> Columns | None:
    """One literal for each word of the number, the deepest that has it."""
    classes = [signatures.matches(word) for word in number]
    return (
        [(each[-1] if each[0] > TRUE else each[0],) for each in classes] if all(classes) else None
    )


def shallowest_columns(signatures: GateSignatures, number: Sequence[int]) -> Columns | None:
    """Up to three literals and a constant for each word of the number, that add up to the number
    in every lane, but for a carry out of the last.
    """
    # By the two words of the carry.
    paths = {(0, 0): _Path(0, [])}
    for place, word in enumerate(number):
        following: dict[tuple[int, int], _Path] = {}
        alive = 0
        for carry, path in sorted(paths.items(), key=lambda item: item[1].cost):
            choices: dict[tuple[int, int], _Path] = {}
            for cost, column in _with_parity(signatures, word ^ carry[0]):
                out = _carry_out(carry, map(signatures.word, column))
                out = out if place + 1 < len(number) else (0, 0)
                if out not in choices:
                    choices[out] = _Path(path.cost + cost, [*path.columns, column])
            for out, choice in choices.items():
                following[out] = min(choice, following.get(out, choice))
            if (alive := alive + bool(choices)) == _BEAM:
                break
        paths = following
    return paths[0, 0].columns if paths else None


def _with_parity(signatures: GateSignatures, parity: int) -> Iterator[tuple[int, tuple[int, ...]]]:
    """The columns that have this parity, the likeliest first, each with its cost."""
    gates = signatures.matches(parity)[:_MAX_PAIRS]
    operands = [pair for pair in map(signatures.parity_operands, gates) if pair]
    usual = [*((x,) if x > TRUE else () for x in gates[:1]), *operands]
    pairs = signatures.pairs(parity)
    triples = {
        tuple(sorted((kept, *parts)))
        for pair in (*operands, *pairs)
        for kept, split in (pair, pair[::-1])
        if (parts := signatures.parity_operands(split))
    }
    for at, literals in enumerate([*usual, *pairs, *sorted(triples, key=signatures.depth)]):
        cost = signatures.depth(literals) + len(literals) + (at >= len(usual)) * _UNUSUAL_COST
        total = reduce(xor, map(signatures.word, literals), parity)
        for flips in product((0, 1), repeat=len(literals)):
            constant = total + sum(flips) & 1
            yield cost + constant, (*map(xor, literals, flips), *[TRUE] * constant)


def _carry_out(carry: tuple[int, int], addends: Iterable[int]) -> tuple[int, int]:
    (ones, twos), fours = carry, 0
    for word in addends:
        fours |= twos & ones & word
        twos ^= ones & word
        ones ^= word
    return twos, fours
