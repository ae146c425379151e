"""Backward rewriting: each gate in a polynomial gives way to the polynomial of its cell, from the
outputs down, until only inputs are left.

Every step keeps the polynomial's value on every input, so the order can only cost time. A gate is
taken once all cells that read it are gone, and the one that adds the fewest terms goes first. A
variable stands for its own complement whenever that is shorter, as it is in a chain of ORs. Both
ideas are from Konrad and Scholl's work on symbolic computer algebra for multipliers.
"""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from heapq import heappop, heappush

from bnlogic.aig.aig import Aig
from verifier.engines.solvers.algebra.cells import CutFunction, cover
from verifier.engines.solvers.algebra.polynomial import (
    GatePolynomial,
    Monomial,
    Terms,
    of_literal,
    of_table,
)

# The guess for a gate whose terms have changed since its growth was measured.
_UNMEASURED = 0
# A polynomial that has grown to this share of the budget will not shrink again.
_PRODUCTS_PER_TERM = 64


@dataclass(frozen=True)
class Rewriting:
    """All that is needed to repeat a rewriting without a search."""

    # The steps, in order. A cell is put in the place of its gate, and a plain variable is
    # complemented.
    steps: list[CutFunction | int]
    # The remainder equals the given polynomial on every input.
    remainder: Terms


def rewrite(
    aig: Aig, terms: Mapping[Monomial, int], width: int, inputs: Collection[int], effort: int
) -> Rewriting | None:
    """The polynomial modulo 2^width in terms of the variables `inputs` and the graph's leaves.

    None if that takes more than `effort` products of terms for each gate.
    """
    polynomial = GatePolynomial(terms, width)
    roots = list(polynomial.occurrences)
    cells = cover(aig, [2 * variable for variable in roots], inputs)
    return _Rewriter(polynomial, _reached(cells, roots), effort * (len(cells) + width)).run()


def _reached(cells: Mapping[int, CutFunction], roots: Collection[int]) -> dict[int, CutFunction]:
    reached, pending = {}, list(roots)
    while pending:
        if (variable := pending.pop()) in cells and variable not in reached:
            reached[variable] = cells[variable]
            pending += cells[variable].cut
    return reached


class _Rewriter:
    def __init__(
        self, polynomial: GatePolynomial, cells: dict[int, CutFunction], budget: int
    ) -> None:
        self._polynomial, self._cells, self._budget = polynomial, cells, budget
        self._most_terms = len(polynomial.terms) + budget // _PRODUCTS_PER_TERM
        self._readers = Counter(variable for cell in cells.values() for variable in cell.cut)
        self._complemented: set[int] = set()
        self._steps: list[CutFunction | int] = []
        # The gates that no cell reads any more, each with its growth as last measured or guessed.
        self._ready: dict[int, int] = {}
        self._queue: list[tuple[int, int]] = []

    def run(self) -> Rewriting | None:
        polynomial, ready, queue = self._polynomial, self._ready, self._queue
        for gate in self._cells:
            if not self._readers[gate]:
                self._offer(gate, _UNMEASURED)
        while queue:
            expected, gate = heappop(queue)
            if ready.get(gate := -gate) != expected:
                continue
            value = self._value(self._cells[gate])
            self._budget -= len(polynomial.occurrences[gate]) * len(value)
            if self._budget < 0 or len(polynomial.terms) > self._most_terms:
                return None
            change = polynomial.substitution(gate, value)
            growth = polynomial.growth(change)
            if growth > expected and queue and growth > queue[0][0]:
                self._offer(gate, growth)
            else:
                self._take(self._cells[gate], change)
        return Rewriting(self._steps, polynomial.terms)

    def _offer(self, gate: int, growth: int) -> None:
        if self._ready.get(gate) != growth:
            self._ready[gate] = growth
            heappush(self._queue, (growth, -gate))

    def _value(self, cell: CutFunction) -> Terms:
        """The cell's polynomial, with each variable in its present phase."""
        rows = range(1 << len(cell.cut))
        flips = sum((x in self._complemented) << at for at, x in enumerate(cell.cut))
        negated = cell.gate in self._complemented
        table = sum((cell.table >> (row ^ flips) & 1 ^ negated) << row for row in rows)
        return of_table(table, cell.cut)

    def _take(self, cell: CutFunction, change: Terms) -> None:
        self._polynomial.add(change)
        self._steps.append(cell)
        del self._ready[cell.gate]
        for variable in self._ready.keys() & set().union(*change):
            self._offer(variable, _UNMEASURED)
        for variable in cell.cut:
            if variable in self._cells:
                self._choose_phase(variable)
                self._readers[variable] -= 1
                if not self._readers[variable]:
                    self._offer(variable, _UNMEASURED)

    def _choose_phase(self, variable: int) -> None:
        polynomial = self._polynomial
        change = polynomial.substitution(variable, of_literal(2 * variable + 1))
        if polynomial.growth(change) < 0:
            polynomial.add(change)
            self._complemented ^= {variable}
            self._steps.append(variable)
