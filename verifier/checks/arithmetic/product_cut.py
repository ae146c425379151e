"""Decides the miter of a floating-point multiplier of any design, by a cut at its integer product.

1. On regular operands, the design's gates that equal a bit of a significand are replaced by it.
2. Algebra proves that some columns of gates add up to the product of the significands.
3. The reference takes its product from those columns. The gates below them become free leaves,
   which can only add behaviour, and the rest is swept.
4. The other operands, such as infinities, are one plain SAT call.
"""

import random
from collections.abc import Iterable, Iterator
from functools import cached_property, partial
from itertools import zip_longest
from typing import NamedTuple

from bnlogic.aig import words
from bnlogic.aig.aig import FALSE, TRUE, Aig
from bnlogic.aig.conjunctions import word_of
from bnlogic.aig.words import Word
from bnlogic.reference.products import Factoring, last_one, size_facts, trailing_zero_facts
from verifier.checks.arithmetic.columns import Columns
from verifier.checks.arithmetic.integer_product import IntegerProduct, integer_products
from verifier.checks.arithmetic.miter import Miter, MiterAnswer
from verifier.checks.arithmetic.window import FreedGates
from verifier.engines.solvers.choice import EngineChoice
from verifier.engines.solvers.combinational import Witness, find_quickly
from verifier.engines.solvers.lanes import words_below
from verifier.engines.solvers.rare_gates import find_by_rare_gates
from verifier.engines.solvers.sat import Solver
from verifier.engines.solvers.sweeping import SweptGraph
from verifier.errors import GaveUp
from verifier.runtime.effort import Budget, simulates
from verifier.runtime.workers import race

_SECONDS_BEFORE_RARE_GATES = 1.0
# Up to so many bits in a significand, one miter is quick.
_MAX_WHOLE_BITS = Budget("arith.whole_product_bits", 6)
_OPERAND_CONFLICTS = 20_000
_FACTOR_CONFLICTS, _FACTORS_TRIED = 300, 8
# The second cut keeps so many levels of gates below the columns.
_DEEPER = 4


class ProductCut(NamedTuple):
    """A proof's choices, from which a certificate can retrace it."""

    # A position among the miter's factorings.
    factoring: int
    # Whether the operands are regular, and the literals that some variables then equal.
    holds: int
    equals: dict[int, int]
    product: IntegerProduct
    # The sum of the product's columns.
    total: Word
    has_trailing_zeros: bool
    freed: set[int]


def product_cut(miter: Miter) -> ProductCut | None:
    """Proves a right multiplier in this process, so that the cut is in the miter's own graph."""
    search = _CutSearch(miter)
    if _is_wide(miter):
        search.run()
    return search.cut


def _is_wide(miter: Miter) -> bool:
    return any(len(each.a) > _MAX_WHOLE_BITS.value for each in miter.factorings)


def decide_product(miter: Miter, choice: EngineChoice) -> MiterAnswer | None:
    """Decide a multiplier by a cut. None if one miter is better, or if neither an integer product
    nor a fault is found.
    """
    if not _is_wide(miter) or choice is EngineChoice.BDD:
        return None
    entrants = [(0.0, partial(_by_cut, miter))]
    if simulates():
        entrants.append((_SECONDS_BEFORE_RARE_GATES, partial(_by_rare_gates, miter)))
    decision: MiterAnswer | GaveUp = race(entrants)
    return None if isinstance(decision, GaveUp) else decision


def _by_rare_gates(miter: Miter, _: object) -> MiterAnswer | GaveUp:
    witness = find_by_rare_gates(
        miter.aig, miter.wrong, miter.got, miter.care, miter.patterns, miter.lanes
    )
    return GaveUp("") if witness is None else MiterAnswer("rare gates", witness)


def _by_cut(miter: Miter, _: object) -> MiterAnswer | GaveUp:
    return _CutSearch(miter).run() or GaveUp("no integer product was found")


class _Regular(NamedTuple):
    """The miter on those operands for which `holds` is true."""

    holds: int
    got: Word
    factoring: Factoring
    # The factoring's position among the miter's, and the variables of the design that were
    # replaced.
    position: int
    equals: dict[int, int]


class _CutSearch:
    def __init__(self, miter: Miter) -> None:
        self._miter, self._aig = miter, miter.aig
        # The cut at which the regular operands have been proved.
        self.cut: ProductCut | None = None

    def run(self) -> MiterAnswer | None:
        for normal in False, True:
            for position in range(len(self._miter.factorings)):
                if decision := self._decide(position, normal):
                    return decision
        return None

    def _decide(self, position: int, normal: bool) -> MiterAnswer | None:
        """With `normal`, the design may take it that each significand's top bit is 1."""
        factoring = self._miter.factorings[position]
        regular, proved = self._regular(position, normal), None
        a, b, _ = regular.factoring
        for product in integer_products(self._aig, regular.got, a, b):
            if not product.is_proved:
                if (witness := self._with_factors(factoring, product.wrong_factors())) is not None:
                    return MiterAnswer.by_algebra(witness)
                continue
            proved = product
            for depth in 0, _DEEPER:
                if decision := self._cut(regular, product, depth):
                    return decision
        return self._cut(regular, proved, None) if proved else None

    def _regular(self, position: int, normal: bool) -> _Regular:
        factoring = self._miter.factorings[position]
        miter, aig, (a, b, _) = self._miter, self._aig, factoring
        holds = aig.all([miter.finite, *[a[-1], b[-1]] * normal])
        if normal:
            factoring = factoring._replace(a=[*a[:-1], TRUE], b=[*b[:-1], TRUE])
        targets = [*factoring.a, *factoring.b, FALSE]
        simulation = words_below(aig, [*miter.got, *targets, holds], miter.patterns, miter.mask)
        lanes = word_of(holds, simulation, miter.mask)
        by_word = {
            word_of(x, simulation, miter.mask) & lanes: x for y in targets for x in (y, y ^ 1)
        }
        solver, copies = Solver(aig), {leaf >> 1: leaf for leaf in miter.patterns}
        solver.add_clause([solver.encode(holds)])
        # Gates that are made of the bits alone stay, since they belong to the multiplier.
        of_bits = {target >> 1 for target in targets}
        for variable in sorted(set(aig.cone(miter.got)) - self._mixed(miter.got)):
            target = by_word.get(simulation[variable] & lanes)
            if aig.low[variable] and {aig.low[variable] >> 1, aig.high[variable] >> 1} <= of_bits:
                of_bits.add(variable)
            elif target is not None:
                differ = solver.encode(aig.xor(2 * variable, target))
                if solver.solve_within([differ], _OPERAND_CONFLICTS) is False:
                    solver.add_clause([-differ])
                    copies[variable] = target
                    of_bits.add(variable)
        got = aig.copy(aig, miter.got, dict(copies))
        return _Regular(holds, got, factoring, position, copies)

    def _mixed(self, roots: Iterable[int]) -> set[int]:
        """The gates below the roots that depend on both operands."""
        sides = {x >> 1: side for side, group in enumerate(self._miter.operands, 1) for x in group}
        for gate, a, b in self._aig.gates(self._aig.cone(roots)):
            sides[gate >> 1] = sides.get(a >> 1, 0) | sides.get(b >> 1, 0)
        return {variable for variable, side in sides.items() if side == 3}

    def _cut(
        self, regular: _Regular, product: IntegerProduct, depth: int | None
    ) -> MiterAnswer | None:
        """Decide the miter with a cut at this product. None if the free leaves allow a fault that
        no operands are found to show. Without a `depth` no leaf is free.
        """
        miter, aig, (a, b, result) = self._miter, self._aig, regular.factoring
        total = _summed(aig, product.columns)
        size = size_facts(aig, a, b, total)
        facts = aig.and_(size, trailing_zero_facts(aig, a, b, total) if depth else TRUE)
        expected = result(total)
        care = aig.all([miter.assumption(expected), regular.holds, facts])
        wrong = aig.and_(care, words.equal(aig, expected, regular.got) ^ 1)
        roots = [wrong, care, *total, *expected, *regular.got]
        simulation, freed = words_below(aig, roots, miter.patterns, miter.mask), set[int]()
        if depth is not None:
            rows = {literal >> 1 for column in product.columns for literal in column}
            window = FreedGates(aig, roots, rows, self._mixed(2 * x for x in rows))
            window.deepen(depth)
            window.widen(wrong, simulation, miter.mask)
            freed = window.freed
        cut = ProductCut(
            regular.position, regular.holds, regular.equals, product, total, bool(depth), freed
        )
        copies = {leaf >> 1: leaf for leaf in miter.patterns} | {
            x: aig.leaf() for x in sorted(freed)
        }
        patterns = {leaf: simulation[variable] for variable, leaf in copies.items()}
        # The reference is copied first, so that the design's gates are merged into its gates.
        total, expected = aig.copy(aig, total, copies), aig.copy(aig, expected, copies)
        care, *got = aig.copy(aig, [care, *regular.got], copies)
        goal = words.equal(aig, expected, got) ^ 1
        # Each place of the product's first 1 fixes the shift that normalises it.
        witness = SweptGraph(aig, patterns, care=care).find(goal, cases=last_one(aig, total[::-1]))
        if witness is None:
            self.cut, rest = cut, aig.and_(miter.wrong, regular.holds ^ 1)
            return MiterAnswer.by_algebra(find_quickly(aig, rest, EngineChoice.SAT))
        if miter.fails_on(witness):
            return MiterAnswer.by_algebra(witness & miter.patterns.keys())
        lane = words_below(aig, [*total, *a, *b], {x: int(x in witness) for x in patterns}, 1)
        x, y, z = (sum(word_of(x, lane, 1) << at for at, x in enumerate(w)) for w in (a, b, total))
        witness = self._with_factors(regular.factoring, _near_factors(x, y, z, len(a)))
        return None if witness is None else MiterAnswer.by_algebra(witness)

    @cached_property
    def _whole(self) -> Solver:
        solver = Solver(self._aig)
        solver.add_clause([solver.encode(self._miter.wrong)])
        return solver

    def _with_factors(
        self, factoring: Factoring, tried: Iterable[tuple[int, int]]
    ) -> Witness | None:
        """Signs and exponents with which one of these pairs of significands shows a fault."""
        solver, width = self._whole, len(factoring.a)
        for x, y in tried:
            pairs = zip(
                factoring.a + factoring.b, words.constant(x | y << width, 2 * width), strict=True
            )
            fixed = [solver.encode(literal ^ bit ^ 1) for literal, bit in pairs]
            if solver.solve_within(fixed, _FACTOR_CONFLICTS):
                return solver.true_leaves()
        return None


def _summed(aig: Aig, columns: Columns) -> Word:
    total: Word = []
    for row in zip_longest(*columns, fillvalue=FALSE):
        total = words.add(aig, total, row)
    return words.resized(total, len(columns))


def _near_factors(a: int, b: int, product: int, width: int) -> Iterator[tuple[int, int]]:
    """Factors about as large as a and b, whose product has the low or the high half of another."""
    rng = random.Random(0)
    for _ in range(_FACTORS_TRIED if a and b else 0):
        x = 1 << a.bit_length() - 1 | rng.getrandbits(a.bit_length() - 1) | 1
        top = 1 << b.bit_length() - 1
        yield x, top | product * pow(x, -1, top) % top
        if (y := -(-product // x)) < 1 << width:
            yield x, y
