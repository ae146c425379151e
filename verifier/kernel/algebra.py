"""A number whose digits are gates, as a polynomial in variables that are 0 or 1.

A rewriting puts in a gate's place the polynomial that the gate computes, which keeps the value on
every input. A cell adds a polynomial that is 0 wherever the cell's equation holds. So two numbers
of n digits whose polynomials come out alike modulo β^n are equal wherever their cells hold.
All coefficients are exact integers.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from bnlogic.aig import words
from bnlogic.aig.aig import TRUE, Aig
from verifier.errors import Rejected
from verifier.formats.certificate import Record, Whole

# Since x·x = x, a monomial is a set of variables.
Terms = dict[frozenset[int], int]
# Binary, with the lowest bit first.
Digit = list[Whole]

_ONE: Terms = {frozenset(): 1}
_MAX_CUT = 3


class StoredCell(Record, frozen=True):
    """low + β·high is the sum of the addends, plus the product of the factors if there are any."""

    place: Whole
    factors: list[Digit]
    addends: list[Digit]
    low: Digit
    high: Digit


class StoredNumeral(Record, frozen=True):
    # The lowest comes first.
    digits: list[Digit]
    cells: list[StoredCell] = []
    # A gate with a cut below it is rewritten in terms of that cut. A gate alone stands for its
    # complement from then on.
    steps: list[list[Whole]] = []


def cell_holds(aig: Aig, cell: StoredCell, base: int) -> int:
    total = [TRUE] if cell.factors else []
    for factor in cell.factors:
        total = words.multiply(aig, total, factor)
    for addend in cell.addends:
        total = words.add(aig, total, addend)
    carried = words.multiply(aig, cell.high, words.constant(base))
    return words.equal(aig, total, words.add(aig, cell.low, carried))


def equality(aig: Aig, base: int, first: StoredNumeral, second: StoredNumeral) -> int:
    """A literal that is always true: if the cells hold and the digits are below the base, then the
    numbers have the same digits.
    """
    one, other = (_Polynomial(aig, base, each).terms for each in (first, second))
    if len(first.digits) != len(second.digits) or one != other:
        raise Rejected("the polynomials of two numbers that it says are equal differ")
    given = [cell_holds(aig, cell, base) for cell in first.cells + second.cells]
    given += (words.less(aig, x, words.constant(base)) for x in first.digits + second.digits)
    same = (words.equal(aig, x, y) for x, y in zip(first.digits, second.digits, strict=True))
    return aig.or_(aig.all(given) ^ 1, aig.all(same))


class _Polynomial:
    def __init__(self, aig: Aig, base: int, number: StoredNumeral) -> None:
        self._aig, self._modulus = aig, base ** len(number.digits)
        self.terms: Terms = {}
        # By variable, the monomials that have it, and maybe some that have since cancelled.
        self._occurrences: dict[int, set[frozenset[int]]] = defaultdict(set)
        self._complemented: set[int] = set()
        for place, digit in enumerate(number.digits):
            self._add(base**place, self._digit(digit))
        for cell in number.cells:
            product = _ONE if cell.factors else {}
            for factor in cell.factors:
                product = _times(product, self._digit(factor))
            parts = [(1, product), (-1, self._digit(cell.low)), (-base, self._digit(cell.high))]
            parts += ((1, self._digit(addend)) for addend in cell.addends)
            self._add(pow(base, cell.place, self._modulus), _sum(parts))
        for step in number.steps:
            self._take([literal >> 1 for literal in step])
        for variable in sorted(self._complemented):
            self._take([variable])

    def _take(self, step: Sequence[int]) -> None:
        if not 1 <= len(step) <= 1 + _MAX_CUT or 0 in step:
            raise Rejected(f"a step of algebra is a gate, and up to {_MAX_CUT} others below it")
        gate, *cut = step
        value = self._in_terms_of(gate, cut) if cut else _negated({frozenset([gate]): 1}, True)
        occurring = self._occurrences.pop(gate, set()) & self.terms.keys()
        rest = {monomial - {gate}: self.terms.pop(monomial) for monomial in occurring}
        self._add(1, _times(rest, value))
        if not cut:
            self._complemented ^= {gate}

    def _in_terms_of(self, gate: int, cut: Sequence[int]) -> Terms:
        aig, known = self._aig, {x: self._literal(2 * x) for x in cut}
        for variable in aig.cone([2 * gate], done=known):
            a, b = aig.low[variable], aig.high[variable]
            if not a:
                raise Rejected("in a step of algebra, a gate does not follow from its cut")
            known[variable] = _times(*(_negated(known[x >> 1], x & 1) for x in (a, b)))
        return _negated(known[gate], gate in self._complemented)

    def _literal(self, literal: int) -> Terms:
        terms = {frozenset([literal >> 1]): 1} if literal > TRUE else {}
        return _negated(terms, literal & 1 ^ (literal >> 1 in self._complemented))

    def _digit(self, digit: Digit) -> Terms:
        return _sum((1 << place, self._literal(bit)) for place, bit in enumerate(digit))

    def _add(self, weight: int, more: Terms) -> None:
        for monomial, coefficient in more.items():
            if total := (self.terms.pop(monomial, 0) + weight * coefficient) % self._modulus:
                self.terms[monomial] = total
                for variable in monomial:
                    self._occurrences[variable].add(monomial)


def _sum(parts: Iterable[tuple[int, Terms]]) -> Terms:
    total: Terms = defaultdict(int)
    for weight, terms in parts:
        for monomial, coefficient in terms.items():
            total[monomial] += weight * coefficient
    return {monomial: coefficient for monomial, coefficient in total.items() if coefficient}


def _times(first: Terms, second: Terms) -> Terms:
    return _sum((x, {a | b: y}) for a, x in first.items() for b, y in second.items())


def _negated(terms: Terms, negates: int) -> Terms:
    return _sum([(1, _ONE), (-1, terms)]) if negates else terms
