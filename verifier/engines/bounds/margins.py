"""Whether a condition can be true in a box, by how much, and in which part of the box."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bnlogic.models import formula
from bnlogic.models.conditions import Condition, all_of, polarities
from verifier.engines.bounds.forms import LinearForms
from verifier.engines.bounds.grid import SLACK, SMALL, Array, Mask
from verifier.engines.bounds.propagation import Lanes
from verifier.engines.bounds.stack import Stack

_AND = formula.and_of(2)


class Score(NamedTuple):
    """For each box: a margin that is positive if something can be so, and the row that decides."""

    margin: Array
    row: Lanes


# Whether a formula can be true, and whether it can be false.
Sides = tuple[Score, Score]


class Margins:
    """The condition is an assumption, and one of some cases. A box may answer for only a range of
    the cases, which `ranges` gives as 2 × boxes, and the others count as false in it.
    """

    def __init__(self, assumption: Condition, cases: Sequence[Condition], stack: Stack) -> None:
        atoms = all_of([assumption, *cases]).comparisons
        number, self.case_count = {atom: at for at, atom in enumerate(atoms)}, len(cases)
        first, *codes = (
            tuple(x if isinstance(x, int) else number[x] for x in each.symbols)
            for each in (assumption, *cases)
        )
        # After the comparisons, one atom for each case says whether the box answers for it.
        chosen = (x for at, code in enumerate(codes) for x in (len(atoms) + at, *code, _AND))
        either = (formula.or_of(len(cases)),) * (len(cases) > 1)
        self._code = (*first, *chosen, *either, _AND)
        forms = self.forms = LinearForms(atoms, stack)
        self._relations = [atom[1] for atom in forms.atoms]
        self._forms = np.array([atom[0] for atom in forms.atoms], int)
        bounds = np.reshape([atom[2:] for atom in forms.atoms], (-1, 2))
        self._floors, self._ceilings = bounds.T[..., None]
        self._has_rows = self._forms < forms.row_forms
        # 2 × atoms: the row that bounds each atom's form from below, and that from above.
        self._rows = (2 * self._forms + [[0], [1]]) * self._has_rows
        # An atom whose row is below its threshold cannot be on that row's side of its bound.
        self._thresholds = np.stack([-self._ceilings, self._floors])
        # Below its goal a row has done all that it can, and one with an infinite goal is of no use.
        self.goals = np.full(2 * forms.row_forms, np.inf)
        # Rows × cases: how many of the cases before each have a use for the row.
        self._uses = np.zeros((len(self.goals), len(cases) + 1), int)
        for case, code in enumerate((first, *codes)):
            for atom, positive in zip(code, polarities(code), strict=True):
                if atom >= 0 and self._has_rows[atom]:
                    relation = self._relations[atom][0]
                    for side in (
                        (0, 1) if relation in "=!" else (int((relation == ">") == positive),)
                    ):
                        row, threshold = self._rows[side, atom], self._thresholds[side, atom, 0]
                        self.goals[row], self._uses[row, case or slice(1, None)] = (
                            min(self.goals[row], threshold),
                            1,
                        )
        self._uses = self._uses.cumsum(axis=1)

    def open_rows(self, spans: Array, ranges: Array) -> Mask:
        """Rows × boxes: where a better bound could make a difference."""
        known = np.stack([-spans[0], spans[1]], axis=1).reshape(-1, spans.shape[-1])
        (first, last), goals = ranges.astype(int), self.goals[:, None]
        is_open: Mask = ~(known[: len(goals)] < goals) & (goals < np.inf)
        is_open &= self._uses[:, last + 1] > self._uses[:, first]
        return is_open

    def _is_chosen(self, code: int, ranges: Array | None, count: int) -> Mask:
        """The truth of a constant, or of the atom that stands for a case."""
        if code < 0 or ranges is None:
            return np.full(count, code != formula.FALSE)
        case = code - len(self._relations)
        is_chosen: Mask = (ranges[0] <= case) & (case <= ranges[1])
        return is_chosen

    def sides(self, spans: Array, ranges: Array | None = None) -> Sides:
        """Whether the condition can be true, and whether false, given the ends of the forms."""
        margins, count = self._margins(spans), spans.shape[-1]
        rows = np.broadcast_to(self._rows[..., None], (*self._rows.shape, count))

        def leaf(code: int) -> Sides:
            if not 0 <= code < len(self._relations):
                margin = np.where(self._is_chosen(code, ranges, count), np.inf, -np.inf)
                return Score(margin, np.zeros(count, int)), Score(-margin, np.zeros(count, int))

            def score(side: int, strictly: bool) -> Score:
                return Score(margins[side, int(strictly), code], rows[side, code])

            if (relation := self._relations[code]) in ("==", "!="):
                equal = _least([score(0, False), score(1, False)])
                apart = _greatest([score(0, True), score(1, True)])
                return (equal, apart) if relation == "==" else (apart, equal)
            side = int(relation[0] == ">")
            return score(side, len(relation) == 1), score(1 - side, len(relation) == 2)

        return formula.fold_sides(self._code, leaf, _least, _greatest)

    def _margins(self, spans: Array) -> Array:
        """2 × 2 × atoms × boxes: for below and above the bound, each loosely and strictly."""
        (low, high), floor, ceiling = spans[:, self._forms], self._floors, self._ceilings
        possible = np.array([[low <= floor, low < ceiling], [high >= ceiling, high > floor]])
        size = np.maximum(np.abs(np.stack([floor - low, high - ceiling])), SMALL)
        size = np.where(self._has_rows[:, None], size, np.inf)[:, None]
        return np.where(np.isnan(low), np.inf, np.where(possible, size, -size))

    def clipped(
        self, box: Array, spans: Array, ranges: Array, upper: Array, slopes: Array
    ) -> Array:
        """The ends of the inputs, moved in as far as the condition is false outside them.

        Each row is at most a linear function of the inputs, which has `slopes` (rows × inputs ×
        boxes) and the maximum `upper` in the box, or NaN. Away from that corner it falls, and the
        row's side of an atom ends where it has fallen below the threshold.
        """
        whole, margins = np.stack([-box[0], box[1]]), self._margins(spans)[:, 0]
        surplus = (upper[self._rows] - self._thresholds) * (1 + SLACK) + SMALL
        surplus = np.where(np.isfinite(margins), surplus, np.nan)
        # Sides × atoms × ends × inputs × boxes, with the low end negated, so that less is tighter.
        pull = slopes[self._rows][:, :, None] * np.reshape([1, -1], (2, 1, 1))
        reach = surplus[:, :, None, None] / np.where(pull > 0, pull, np.nan)
        limits = np.fmin(np.nextafter(reach * (1 + SLACK) - whole[::-1], np.inf), whole)
        limits[margins[:, :, None, None].repeat(2, 2).repeat(box.shape[1], 3) < 0] = -np.inf

        def leaf(code: int) -> tuple[Array, Array]:
            if not 0 <= code < len(self._relations):
                is_true = self._is_chosen(code, ranges, box.shape[-1])
                return np.where(is_true, whole, -np.inf), np.where(is_true, -np.inf, whole)
            (below, above), relation = limits[:, code], self._relations[code]
            if relation in ("==", "!="):
                equal = _overlap([below, above])
                return (equal, whole) if relation == "==" else (whole, equal)
            return (above, below) if relation[0] == ">" else (below, above)

        minus_low, high = formula.fold_sides(self._code, leaf, _overlap, _hull)[0]
        return np.stack([-minus_low, high])


def _overlap(parts: Sequence[Array]) -> Array:
    ends = np.min(parts, axis=0)
    return np.where((-ends[0] > ends[1]).any(axis=0), -np.inf, ends)


def _hull(parts: Sequence[Array]) -> Array:
    hull: Array = np.max(parts, axis=0)
    return hull


def _picked(scores: Sequence[Score], sign: int) -> Score:
    margins, rows = (np.array(each) for each in zip(*scores, strict=True))
    best, lanes = (sign * margins).argmax(axis=0), np.arange(margins.shape[1])
    return Score(margins[best, lanes], rows[best, lanes])


def _least(scores: Sequence[Score]) -> Score:
    return _picked(scores, -1)


def _greatest(scores: Sequence[Score]) -> Score:
    return _picked(scores, 1)
