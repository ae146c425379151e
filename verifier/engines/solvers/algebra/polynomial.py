"""Polynomials in variables that are 0 or 1, with coefficients modulo a power of 2.

Since x·x = x, a monomial is a set of variables. Each function then has exactly one polynomial, so a
polynomial is 0 on all inputs only if it has no term.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

Monomial = frozenset[int]
Terms = dict[Monomial, int]

ONE: Monomial = frozenset()


class GatePolynomial:
    """A sum of terms that is changed in place, and knows where each variable occurs."""

    def __init__(self, terms: Mapping[Monomial, int], width: int) -> None:
        """The modulus is 2^width."""
        self._mask = (1 << width) - 1
        self.terms: Terms = {}
        self.occurrences: dict[int, set[Monomial]] = defaultdict(set)
        self.add(terms)

    def add(self, more: Mapping[Monomial, int]) -> None:
        terms, occurrences, mask = self.terms, self.occurrences, self._mask
        for monomial, coefficient in more.items():
            before = terms.get(monomial, 0)
            if after := before + coefficient & mask:
                terms[monomial] = after
                if not before:
                    for variable in monomial:
                        occurrences[variable].add(monomial)
            elif before:
                del terms[monomial]
                for variable in monomial:
                    occurrences[variable].remove(monomial)

    def growth(self, more: Mapping[Monomial, int]) -> int:
        """By how many terms `add` would lengthen the polynomial."""
        known, mask, count = self.terms.get, self._mask, 0
        for monomial, coefficient in more.items():
            before = known(monomial, 0)
            count += (before + coefficient & mask != 0) - (before != 0)
        return count

    def substitution(self, variable: int, value: Mapping[Monomial, int]) -> Terms:
        """What has to be added so that `value` stands in the place of the variable."""
        change: Terms = {}
        known, alone = change.get, {variable}
        for monomial in self.occurrences[variable]:
            coefficient, rest = self.terms[monomial], monomial - alone
            change[monomial] = known(monomial, 0) - coefficient
            for factor, weight in value.items():
                product = rest | factor
                change[product] = known(product, 0) + coefficient * weight
        return change


def of_literal(literal: int) -> Terms:
    """A literal of a graph, in which variable 0 is the constant."""
    terms = {frozenset([literal >> 1]): -1 if literal & 1 else 1} if literal >> 1 else {}
    return terms | {ONE: 1} if literal & 1 else terms


def of_table(table: int, variables: Sequence[int]) -> Terms:
    """Bit n of the table is the value where the variables are the binary digits of n."""
    return {
        frozenset([variables[at] for at in places]): coefficient
        for places, coefficient in _moebius(table, len(variables))
    }


def weighted_sum(parts: Iterable[tuple[int, Mapping[Monomial, int]]]) -> Terms:
    total: Terms = defaultdict(int)
    for weight, terms in parts:
        for monomial, coefficient in terms.items():
            total[monomial] += weight * coefficient
    return dict(total)


def of_columns(columns: Iterable[Iterable[int]]) -> Terms:
    """The sum of the literals, where those of column i count 2^i."""
    return weighted_sum(
        (1 << place, of_literal(literal))
        for place, column in enumerate(columns)
        for literal in column
    )


def times(first: Mapping[Monomial, int], second: Mapping[Monomial, int]) -> Terms:
    return weighted_sum((x * y, {a | b: 1}) for a, x in first.items() for b, y in second.items())


@lru_cache(maxsize=4096)
def _moebius(table: int, count: int) -> list[tuple[list[int], int]]:
    values = [table >> row & 1 for row in range(1 << count)]
    for place in range(count):
        for row in range(1 << count):
            if row >> place & 1:
                values[row] -= values[row ^ 1 << place]
    return [
        ([place for place in range(count) if row >> place & 1], value)
        for row, value in enumerate(values)
        if value
    ]
