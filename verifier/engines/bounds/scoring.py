"""What the bounds say of a question in a batch of boxes, and where each box should be split."""

import sys
from collections.abc import Sequence
from fractions import Fraction
from functools import partial
from typing import NamedTuple

import numpy as np

from bnlogic.models.boxes import Box, boxes_of, without_implied_bounds
from bnlogic.models.conditions import disjuncts
from bnlogic.models.firings import UnrolledQuery
from bnlogic.models.neuron import Arithmetic
from bnlogic.numbers.ieee import AnySystem, real
from bnlogic.numbers.rounding import round_into
from bnlogic.numbers.system import Number
from verifier.engines.bounds import estimates
from verifier.engines.bounds.branching import rectifiers_to_split
from verifier.engines.bounds.grid import SMALL, Array, Grid, Mask, doubles
from verifier.engines.bounds.margins import Margins, Sides
from verifier.engines.bounds.propagation import (
    FEW_INPUTS,
    Backward,
    Lanes,
    Propagation,
    Refiner,
    Rows,
    narrow,
)
from verifier.engines.bounds.stack import Stack
from verifier.engines.bounds.tuning import tuned
from verifier.runtime.effort import Budget

_ENTRIES_PER_BATCH, _PRODUCTS_PER_BATCH, _MAX_BATCH = 2**17, 2**23, 2048
# With more free inputs than this, a box is split on a ReLU, unless one input has more than one such
# part of the blame.
_SPLIT_INPUTS = Budget("bounds.split_inputs", 8)
_TUNING_STEPS, _SUM_STEPS, _MOST_TUNED_ROWS = 8, 10, 12
# The sums of such first boxes are tuned too, if the network's values times its weights are fewer.
_MAX_TUNED_COST = 10**9
_MAX_CASES = 256
# Rounding is followed term by term where both the margin and the lines' slack are within so many
# times its allowance.
_BLUR = 3


class Assessment(NamedTuple):
    """In each array the boxes are the last axis."""

    # Positive where the condition can be true.
    margin: Array
    # The boxes with all that is now known of them, and without parts where the condition is false.
    boxes: Array
    # For each input: how much a split helps, and the direction in which the margin grows.
    blame: Array
    ascent: Array
    # The entry to split, which is a ReLU's sum or the cases, or −1 if an input is better.
    entry: Lanes
    # Whether rounding has a large part in the margin.
    is_blurred: Mask


def box_ends(boxes: Sequence[Box], count: int, system: AnySystem) -> Array:
    """The ends of the boxes, as 2 × inputs × boxes."""
    ends = np.empty((2, count, len(boxes)))
    ends[0], ends[1] = doubles(-system.greatest)[0], doubles(system.greatest)[1]
    for at, box in enumerate(boxes):
        for variable, (low, high) in box.items():
            ends[:, variable, at] = doubles(low)[0], doubles(high)[1]
    return ends


class Scorer:
    """A batch of boxes is 3 × entries × boxes. The entries are the inputs, the sums, the forms, and
    last the cases that the box answers for. Each has a low end, a high end and a multiplier to
    start tuning from, or NaN for any of these.
    """

    def __init__(self, query: UnrolledQuery) -> None:
        firings, self._query = query.firings, query
        self.stack, self.grid = Stack(firings), Grid(Arithmetic(firings.system))
        boxes = boxes_of(query.assumption, firings.system)
        self.first_ends = box_ends(boxes, firings.input_count, firings.system)
        cases = disjuncts(query.bad)
        assumption = without_implied_bounds(query.assumption, boxes)
        self._margins = Margins(
            assumption, cases if len(cases) <= _MAX_CASES else [query.bad], self.stack
        )
        self._forms = self._margins.forms
        per_box = max(self.stack.size, self._forms.row_forms * self.stack.widest // 8, 1)
        most = min(
            _ENTRIES_PER_BATCH // per_box, _PRODUCTS_PER_BATCH // (self.stack.weight_count + 1)
        )
        self.batch = min(most + 1, _MAX_BATCH)

    def boxes(self, ends: Array) -> Array:
        """Boxes of which only the ends of the inputs are known."""
        boxes = np.full((3, self.stack.size + self._forms.count + 1, ends.shape[-1]), np.nan)
        boxes[0, -1], boxes[1, -1] = 0, self._margins.case_count - 1
        boxes[:2, self.stack.spans[0]] = ends
        return boxes

    def assess(self, boxes: Array) -> Assessment:
        """Bound the question in each box. The ends of the inputs must be members, where the grid is
        exact.
        """
        stack, inputs = self.stack, self.stack.spans[0]
        free = (boxes[0, inputs] < boxes[1, inputs]).any(axis=1).sum()
        has_many, is_first = free > _SPLIT_INPUTS.value, np.isnan(boxes[0, inputs.stop : -1]).all()
        # Among many inputs a split leaves the ranges of the sums much as they were.
        refiner = Propagation.backward if is_first or free <= FEW_INPUTS else None
        found = self._assessed(boxes, True, has_many, refiner)
        if has_many and is_first and stack.size * stack.weight_count <= _MAX_TUNED_COST:
            self._reassess(found, found.margin > 0, True, True, partial(tuned, steps=_SUM_STEPS))
        is_blurred = found.is_blurred & (found.margin > 0)
        self._reassess(found, is_blurred, False, False, Propagation.backward)
        return found._replace(is_blurred=is_blurred)

    def _reassess(
        self, found: Assessment, which: Mask, quick: bool, has_many: bool, refiner: Refiner
    ) -> None:
        if which.any():
            closer = self._assessed(found.boxes[..., which], quick, has_many, refiner)
            for whole, part in zip(found, closer, strict=True):
                whole[..., which] = part

    def _assessed(
        self, boxes: Array, quick: bool, has_many: bool, refiner: Refiner | None
    ) -> Assessment:
        stack, count, inputs = self.stack, boxes.shape[-1], self.stack.spans[0]
        found = Propagation(stack, boxes[:2, : stack.size], bool(self._forms.rows), quick, refiner)
        given, boxes = boxes, boxes.copy()
        boxes[:2, inputs.stop : stack.size] = found.sums[:, inputs.stop :]
        spans, cases = boxes[:2, stack.size : -1], boxes[:2, -1]
        spans[...] = narrow(self._forms.intervals(found.ends), spans)
        chosen = self._bound_rows(found, boxes) if self._forms.rows else {}
        margin, deciding = self._margins.sides(spans, cases)[0]
        is_empty = found.is_empty | (boxes[0, inputs] > boxes[1, inputs]).any(axis=0)
        is_empty |= (spans[0] > spans[1]).any(axis=0)
        loss, rounding = np.zeros((2, count))
        for number, row in chosen.items():
            if (relaxation := found.relaxations.get(number)) is not None:
                loss += np.vecdot(np.abs(row), relaxation.gap)
                steepest = np.abs(relaxation.lines[:2]).sum(axis=0)
                rounding += np.vecdot(np.abs(row), steepest * relaxation.noise)
        blame = found.blame(chosen).T
        if not all(layer.pieces.is_plain for layer in stack.layers):
            blame += SMALL * self._live_inputs(found) * (given[1, inputs] - given[0, inputs])
        is_spread = blame.max(axis=0) * _SPLIT_INPUTS.value < blame.sum(axis=0)
        # Each case is best served by splits of its own, so the cases are parted before any ReLU.
        entry = np.where(is_spread & (cases[0] < cases[1]) & has_many, boxes.shape[1] - 1, -1)
        if has_many and chosen and (wanted := is_spread & (entry < 0) & (margin > 0)).any():
            best = rectifiers_to_split(found, self._rows(deciding), boxes[2, : stack.size].T)
            entry = np.where(wanted, best, entry)
        is_clear = np.isfinite(margin) & (np.maximum(margin, loss) > _BLUR * rounding)
        return Assessment(
            np.where(is_empty, -np.inf, margin),
            boxes,
            blame,
            chosen.get(0, np.zeros((count, stack.input_count))).T.copy(),
            entry,
            found.is_blurred | ~is_clear,
        )

    def _bound_rows(self, found: Propagation, boxes: Array) -> Rows:
        """Narrows the forms and the inputs of the boxes in place, by linear bounds. The result has
        the coefficients of the row that decides in each box.
        """
        stack, goals, count = self.stack, self._margins.goals, boxes.shape[-1]
        spans, cases, every = boxes[:2, stack.size : -1], boxes[:2, -1], np.arange(count)
        upper, errors = np.full((len(goals), count), np.nan), self._forms.errors(found.ends)
        clips = stack.input_count <= FEW_INPUTS
        slopes = np.zeros((len(goals), stack.input_count * clips, count))
        multipliers = boxes[2, : stack.size].T
        tunes = any(relaxation.is_rectifier for relaxation in found.relaxations.values())

        def note(rows: Lanes, lanes: Lanes, bound: Backward) -> None:
            error = errors[rows, lanes]
            exact = np.where(error == 0, bound.upper, np.nextafter(bound.upper + error, np.inf))
            upper[rows, lanes] = exact
            if clips and 0 in bound.coefficients:
                slopes[rows, :, lanes] = bound.coefficients[0]
            narrow(spans[:, : len(goals) // 2], np.stack([-upper[0::2], upper[1::2]]))

        rows, lanes = np.nonzero(self._margins.open_rows(spans, cases))
        note(rows, lanes, found.backward(self._rows(rows), lanes))
        margin, row = self._margins.sides(spans, cases)[0]
        # A tuned row may leave the decision to another, which is then tuned in its turn.
        best: dict[object, Array] = {}
        for _ in range(_MOST_TUNED_ROWS * tunes):
            lanes = np.array([x for x in every[margin > 0] if (row[x], x) not in best], int)
            if not len(lanes):
                break
            rows, start = row[lanes], multipliers[lanes]
            note(
                rows,
                lanes,
                tuned(found, self._rows(rows), lanes, _TUNING_STEPS, goals[rows], start),
            )
            best.update(zip(zip(rows, lanes, strict=True), start, strict=True))
            margin, row = self._margins.sides(spans, cases)[0]
        for lane in every if best else ():
            multipliers[lane] = best.get((row[lane], lane), multipliers[lane])
        if clips:
            ends = boxes[:2, stack.spans[0]]
            low, high = self._margins.clipped(ends, spans, cases, upper, slopes)
            finite = np.stack([low, high]).clip(-sys.float_info.max, sys.float_info.max)
            narrow(ends, np.stack(list(map(self.grid.snapped, finite, (np.ceil, np.floor)))))
            ends[0][:, (low > high).any(axis=0)] = np.inf
        if tunes:
            return tuned(found, self._rows(row), every, 0, None, multipliers).coefficients
        return found.backward(self._rows(row), every).coefficients

    def _rows(self, rows: Lanes) -> Rows:
        return {at: x[rows] for at, x in self._forms.rows.items()}

    def _live_inputs(self, found: Propagation) -> Array:
        """Inputs × boxes: whether a path of values that are not constant leads to a form."""
        stack, varies = self.stack, found.ends[0] != found.ends[1]
        live = np.zeros(varies.shape)
        live[self._forms.places] = 1
        for span, blocks in zip(stack.spans[::-1], stack.blocks[::-1], strict=True):
            live[span] = (live[span] != 0) & varies[span]
            for source, block in blocks.items():
                live[stack.spans[source]] += block.sizes.T @ live[span]
        return live[stack.spans[0]]

    def sides(self, ends: Array) -> tuple[Sides, Propagation]:
        """Whether the condition can be true, and whether false, by intervals alone, which is all
        that a point needs.
        """
        found = Propagation(self.stack, ends, linear=False)
        return self._margins.sides(self._forms.intervals(found.ends)), found

    def at_points(self, points: Array, exactly: bool) -> tuple[Sides, Array]:
        """The sides and the sums at each point, with the network's own rounding or estimated."""
        if exactly:
            sides, found = self.sides(np.stack([points, points]))
            return sides, found.sums[0]
        values, sums = estimates.estimated(self.stack, points)
        return self._margins.sides(
            self._forms.intervals(np.broadcast_to(values, (2, *values.shape)))
        ), sums

    def gradients(self, sums: Array, rows: Lanes) -> Array:
        return estimates.gradients(self.stack, sums, self._rows(rows))

    def confirmed(self, point: Sequence[float]) -> list[Number] | None:
        """The nearest members, if the reference model finds them bad."""
        query = self._query
        inputs = [real(round_into(query.firings.system, _exact(x))) for x in point]
        is_bad = query.assumption.holds(inputs) and query.bad.holds(query.firings.evaluate(inputs))
        return inputs if is_bad else None


def _exact(value: float) -> Number:
    return Fraction(max(-sys.float_info.max, min(value, sys.float_info.max)))
