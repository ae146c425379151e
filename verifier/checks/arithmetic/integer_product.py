"""Finds gates that add up to a·b, and proves by algebra that they do."""

import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from bnlogic.aig.aig import TRUE, Aig
from bnlogic.aig.conjunctions import word_of
from bnlogic.aig.words import Word
from verifier.checks.arithmetic.columns import (
    Columns,
    GateSignatures,
    last_bits,
    shallowest_columns,
)
from verifier.engines.solvers.algebra.polynomial import Terms, of_columns, times, weighted_sum
from verifier.engines.solvers.algebra.rewriting import Rewriting, rewrite
from verifier.engines.solvers.lanes import set_lanes, simulated
from verifier.runtime.effort import Budget

# The products of terms that rewriting may take for each gate.
_EFFORTS = (32, 400)
_LANES = Budget("algebra.lanes", 2048, without_simulation=128)
_TEST_LANES, _TESTS = 16384, Budget("algebra.tests", 16, without_simulation=0)
_MAX_SEARCHES, _ADDED_LANES = 8, 64
_MAX_WITNESSES = 32


@dataclass(frozen=True)
class IntegerProduct:
    """The sum of n columns, minus a·b, is the rewriting's remainder modulo 2^n."""

    a: Word
    b: Word
    columns: Columns
    rewriting: Rewriting

    @property
    def is_proved(self) -> bool:
        return not self.rewriting.remainder

    def wrong_factors(self) -> Iterator[tuple[int, int]]:
        """Values of a and b on which the remainder may not be 0. It is not where just the variables
        of a shortest monomial are 1, if it has no variables but those of a and b.
        """
        for monomial in sorted(self.rewriting.remainder, key=len)[:_MAX_WITNESSES]:
            a, b = (
                sum(((x >> 1 in monomial) ^ x & 1) << place for place, x in enumerate(word))
                for word in (self.a, self.b)
            )
            yield a, b


def product_identity(a: Word, b: Word, columns: Columns) -> Terms:
    product = times(of_columns(zip(a)), of_columns(zip(b)))
    return weighted_sum([(1, of_columns(columns)), (-1, product)])


def rewritten(
    aig: Aig, a: Word, b: Word, columns: Columns, effort: int = _EFFORTS[-1]
) -> IntegerProduct | None:
    """Rewrite the columns' sum minus a·b. None if the polynomial grows too long."""
    inputs = {literal >> 1 for literal in a + b}
    rewriting = rewrite(aig, product_identity(a, b, columns), len(columns), inputs, effort)
    return IntegerProduct(a, b, columns, rewriting) if rewriting else None


def integer_products(aig: Aig, roots: Sequence[int], a: Word, b: Word) -> Iterator[IntegerProduct]:
    """Yield candidates for a·b among the gates below the roots, each with its remainder. Each
    candidate gets a little effort before any gets more.
    """
    candidates: Iterable[Columns] = _candidates(aig, roots, a, b)
    for effort in _EFFORTS:
        too_long = []
        for columns in candidates:
            if found := rewritten(aig, a, b, columns, effort):
                yield found
            else:
                too_long.append(columns)
        candidates = too_long


def _candidates(aig: Aig, roots: Sequence[int], a: Word, b: Word) -> Iterator[Columns]:
    """First the rows of the last adder, and then its sum."""
    sampler = _Sampler(aig, roots, a, b)
    patterns, lanes = sampler.patterns(_LANES.value), _LANES.value
    for search in shallowest_columns, last_bits:
        for _ in range(_MAX_SEARCHES):
            signatures = GateSignatures(aig, roots, patterns, (1 << lanes) - 1)
            number = _multiplied(*([signatures.word(x) for x in word] for word in (a, b)))
            if (columns := search(signatures, number)) is None:
                break
            if (misses := sampler.misses(columns)) is None:
                yield columns
                break
            patterns = {x: word | misses[x] << lanes for x, word in patterns.items()}
            lanes += _ADDED_LANES


class _Sampler:
    """Draws words for the variables of a and b, and for the leaves that the roots reach besides."""

    def __init__(self, aig: Aig, roots: Sequence[int], a: Word, b: Word) -> None:
        self._aig, self._a, self._b, self._rng = aig, a, b, random.Random(0)
        factors = {literal >> 1 for literal in a + b}
        self._leaves = [x for x in aig.cone(roots, done=factors) if not aig.low[x]]

    def patterns(self, lanes: int) -> dict[int, int]:
        """Each factor is even in half of the lanes. In the rest it has long runs of equal bits,
        which make long carries.
        """
        draw, mask = self._rng.getrandbits, (1 << lanes) - 1
        words = {leaf: draw(lanes) for leaf in self._leaves}
        for factor in self._a, self._b:
            even, short, word = draw(lanes), draw(lanes), draw(lanes)
            for literal in factor:
                rarely = draw(lanes) & (short | draw(lanes) & draw(lanes) & draw(lanes))
                word ^= draw(lanes) & (even | rarely)
                if literal > TRUE:
                    words[literal >> 1] = word ^ mask * (literal & 1)
        return words

    def misses(self, columns: Columns) -> dict[int, int] | None:
        """A few lanes, out of many new ones, in which the columns do not add up to a·b."""
        mask = (1 << _TEST_LANES) - 1
        for _ in range(_TESTS.value):
            patterns = self.patterns(_TEST_LANES)
            cone = self._aig.cone([x for column in columns for x in column], done=patterns)
            words = simulated(self._aig, cone, patterns, mask)
            total = [0] * len(columns)
            for place, column in enumerate(columns):
                for literal in column:
                    _add_at(total, place, word_of(literal, words, mask))
            a, b = ([word_of(x, words, mask) for x in word] for word in (self._a, self._b))
            differ = 0
            for ours, theirs in zip(total, _multiplied(a, b), strict=True):
                differ |= ours ^ theirs
            if lanes := set_lanes(differ, _ADDED_LANES):
                return {
                    variable: sum((word >> lane & 1) << at for at, lane in enumerate(lanes))
                    for variable, word in patterns.items()
                }
        return None


def _multiplied(a: list[int], b: list[int]) -> list[int]:
    """The product in every lane, of two numbers that have a word for each place."""
    total = [0] * (len(a) + len(b))
    for row, y in enumerate(b):
        carry = 0
        for place, x in enumerate(a, row):
            old, new = total[place], x & y
            total[place], carry = old ^ new ^ carry, old & new | carry & (old | new)
        total[row + len(a)] = carry
    return total


def _add_at(total: list[int], start: int, word: int) -> None:
    for place in range(start, len(total)):
        total[place], word = total[place] ^ word, total[place] & word
