"""Whether a question's condition can be true in a box, and by how much."""

import sys
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bnlogic.models import formula
from bnlogic.models.conditions import all_of
from bnlogic.models.firings import UnrolledQuery
from bnlogic.models.neuron import Arithmetic
from bnlogic.numbers.ieee import real
from bnlogic.numbers.rounding import round_into
from bnlogic.numbers.system import Number
from verifier.engines.bounds.forms import LinearForms
from verifier.engines.bounds.grid import SMALL, Array, Grid
from verifier.engines.bounds.layers import Stack
from verifier.engines.bounds.propagation import Propagation, times

_ENTRIES_PER_BATCH = 2**18
_MAX_BATCH = 2048


class Score(NamedTuple):
    """For each box: a margin that is positive if something can be so, and the row that decides."""

    margin: Array
    row: NDArray[np.intp]


# Whether a formula can be true, and whether it can be false.
Sides = tuple[Score, Score]


class Assessment(NamedTuple):
    # Positive where the condition can be true.
    margin: Array
    # Boxes × inputs: where a split helps most, and the direction in which the margin grows.
    blame: Array
    ascent: Array


class Scorer:
    def __init__(self, query: UnrolledQuery) -> None:
        self._query, self.stack = query, Stack(query.firings)
        self.grid = Grid(Arithmetic(query.firings.system))
        self._condition = all_of([query.assumption, query.bad])
        self._forms = LinearForms(self._condition.comparisons, self.stack)
        self._rows, self._linear_count = self._forms.rows, self._forms.row_forms
        widest = max(self.stack.widest, 1)
        per_box = max(2 * widest * widest, 2 * self._linear_count * widest, 4 * self.stack.size)
        self.batch = min(_ENTRIES_PER_BATCH // per_box + 1, _MAX_BATCH)

    def assess(self, boxes: Array) -> Assessment:
        """`boxes` is 2 × inputs × boxes, with members at the ends where the grid is exact."""
        found = Propagation(self.stack, boxes, linear=bool(self._rows))
        spans = self._forms.intervals(found.ends)
        if not self._rows:
            margin, nothing = self._sides(spans)[0].margin, np.zeros(boxes[0].T.shape)
            return Assessment(margin, nothing, nothing)
        upper, coefficients = found.backward({at: x[None] for at, x in self._rows.items()})
        low, high = spans[:, : self._linear_count]
        upper = self._forms.corrected(upper.T, found.ends)
        np.copyto(low, -upper[0::2], where=-upper[0::2] > low)
        np.copyto(high, upper[1::2], where=upper[1::2] < high)
        margin, row = self._sides(spans)[0]
        lanes = np.arange(len(row))
        chosen = {at: x[lanes % len(x), row] for at, x in coefficients.items()}
        return Assessment(margin, found.blame(chosen), chosen.get(0, np.zeros(boxes[0].T.shape)))

    def sides(self, boxes: Array) -> tuple[Sides, Propagation]:
        """By intervals alone, which is all that a point needs."""
        found = Propagation(self.stack, boxes, linear=False)
        return self._sides(self._forms.intervals(found.ends)), found

    def gradients(self, found: Propagation, row: NDArray[np.intp]) -> Array:
        """Points × inputs: that of a row at each point, as if nothing were rounded."""
        stack, rows = self.stack, {at: x[row] for at, x in self._rows.items()}
        for number in range(max(rows, default=0), 0, -1):
            if number in rows:
                slopes = stack.layers[number - 1].pieces.slopes(found.totals[number][0])
                for source, block in stack.blocks[number].items():
                    rows[source] = rows.get(source, 0) + times(rows[number] * slopes.T, block)
        return np.nan_to_num(rows.get(0, np.zeros((len(row), stack.input_count))))

    def confirmed(self, point: Sequence[float]) -> list[Number] | None:
        """The nearest members, if the reference model finds them bad."""
        firings = self._query.firings
        inputs = [real(round_into(firings.system, _exact(x))) for x in point]
        return inputs if self._condition.holds(firings.evaluate(inputs)) else None

    def _sides(self, spans: Array) -> Sides:
        lanes = spans.shape[-1]

        def score(possible: Array, margin: Array, row: int, unknown: Array) -> Score:
            size = np.maximum(np.abs(margin), SMALL) if row < 2 * self._linear_count else np.inf
            margin = np.where(unknown, np.inf, np.where(possible, size, -size))
            return Score(margin, np.full(lanes, row if row < 2 * self._linear_count else 0))

        def leaf(code: int) -> Sides:
            if code < 0:
                yes, no = (
                    Score(np.full(lanes, x), np.zeros(lanes, int)) for x in (np.inf, -np.inf)
                )
                return (yes, no) if code == formula.TRUE else (no, yes)
            form, relation, floor, ceiling = self._forms.atoms[code]
            low, high = spans[:, form]
            unknown = np.isnan(low)

            def below(strictly: bool) -> Score:
                return score(
                    low < ceiling if strictly else low <= floor, floor - low, 2 * form, unknown
                )

            def above(strictly: bool) -> Score:
                possible = high > floor if strictly else high >= ceiling
                return score(possible, high - ceiling, 2 * form + 1, unknown)

            if relation in ("==", "!="):
                equal = _least([below(False), above(False)]), _greatest([below(True), above(True)])
                return equal if relation == "==" else (equal[1], equal[0])
            ours, theirs = (below, above) if relation[0] == "<" else (above, below)
            return ours(len(relation) == 1), theirs(len(relation) == 2)

        return formula.fold_sides(self._condition.code, leaf, _least, _greatest)


def _exact(value: float) -> Number:
    return Fraction(max(-sys.float_info.max, min(value, sys.float_info.max)))


def _picked(scores: Sequence[Score], sign: int) -> Score:
    margins, rows = (np.stack(each) for each in zip(*scores, strict=True))
    best, lanes = (sign * margins).argmax(axis=0), np.arange(margins.shape[1])
    return Score(margins[best, lanes], rows[best, lanes])


def _least(scores: Sequence[Score]) -> Score:
    return _picked(scores, -1)


def _greatest(scores: Sequence[Score]) -> Score:
    return _picked(scores, 1)
