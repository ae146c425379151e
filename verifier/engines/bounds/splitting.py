"""Splits boxes until bounds show that none of them has a bad input."""

import time
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bnlogic.numbers.system import Number
from verifier.engines.bounds.climbing import Climber
from verifier.engines.bounds.grid import LARGE, Array, Mask
from verifier.engines.bounds.scoring import Assessment, Scorer
from verifier.engines.bounds.stairs import Stairs

# With more numbers than this in the open boxes, the newest go first, so that memory is bounded.
_MAX_OPEN_ENTRIES = 2**23
# A range that spans more than this factor is split by size, and not in the middle.
_WIDE = 2.0**10
# After so many batches, the open boxes that came nearest to a bad input are searched.
_BATCHES_PER_SEARCH = 2


class Frontier(NamedTuple):
    """The boxes that are still open. In each array they are the last axis."""

    # Each box is an array of its own, so that choosing some of them copies none.
    boxes: NDArray[Any]
    # Of each box's parent: the bound's margin, and the margin at a point.
    margins: Array
    # The part of the first boxes that each is, with every split counted as a half.
    shares: Array

    @classmethod
    def of(cls, boxes: Array) -> "Frontier":
        count = boxes.shape[-1]
        return cls(_apart(boxes), np.zeros((2, count)), np.full(count, 1 / count))

    @classmethod
    def joined(cls, parts: list["Frontier"]) -> "Frontier":
        return cls(*(np.concatenate(each, axis=-1) for each in zip(*parts, strict=True)))

    @property
    def size(self) -> int:
        return len(self.shares)

    def input_ends(self, count: int) -> Array:
        return np.stack([box[:2, :count] for box in self.boxes], axis=-1)

    def taken(self, which: slice | Mask) -> "Frontier":
        return Frontier(*(each[..., which] for each in self))


def _apart(boxes: Array) -> NDArray[Any]:
    return np.fromiter(map(np.copy, boxes.transpose(2, 0, 1).copy()), object, boxes.shape[-1])


class Remainder(NamedTuple):
    open: Frontier
    # The boxes that doubles cannot split any further.
    stuck: Frontier
    bad: list[Number] | None = None


class Splitter:
    def __init__(self, scorer: Scorer, owes_exact_search: bool = False) -> None:
        """An exact search that is owed takes place once rounding is seen to matter."""
        self._scorer, self._climber = scorer, Climber(scorer)
        self._stairs, self._inputs = Stairs(scorer.stack, scorer.grid), scorer.stack.spans[0]
        self._owes_exact_search, self._tried_boxes = owes_exact_search, 0

    def run(self, frontier: Frontier, seconds: float) -> Remainder:
        """Split boxes for so many seconds. This takes at least one step, if a box is open."""
        deadline, stuck = time.monotonic() + seconds, frontier.taken(slice(0))
        while frontier.size:
            chosen = self._chosen(frontier)
            step = self._step(frontier.taken(chosen))
            frontier = Frontier.joined([frontier.taken(~chosen), step.open])
            stuck = Frontier.joined([stuck, step.stuck])
            if step.bad is not None or time.monotonic() > deadline:
                return Remainder(frontier, stuck, step.bad)
        return Remainder(frontier, stuck)

    def _chosen(self, frontier: Frontier) -> Mask:
        """The boxes to split next. Half are far from a proof, and half are near a bad input."""
        batch, chosen = self._scorer.batch, np.zeros(frontier.size, bool)
        if frontier.size <= batch or frontier.size * frontier.boxes[0].size > _MAX_OPEN_ENTRIES:
            chosen[-batch:] = True
            return chosen
        for margins in frontier.margins:
            half = -(-batch // 2)
            chosen[np.argpartition(np.where(chosen, -np.inf, margins), -half)[-half:]] = True
        return chosen

    def _step(self, frontier: Frontier) -> Remainder:
        scorer = self._scorer
        found = scorer.assess(np.array(frontier.boxes.tolist()).transpose(1, 2, 0).copy())
        frontier, found = frontier.taken(found.margin > 0), _taken(found, found.margin > 0)
        if not frontier.size:
            return Remainder(frontier, frontier)
        bad, margins = self._tried(found)
        low, high = found.boxes[:2, self._inputs]
        single = (low == high).all(axis=0)
        for lane in np.flatnonzero(single):
            bad = scorer.confirmed(low[:, lane].tolist()) if bad is None else bad
        frontier = frontier._replace(margins=np.stack([found.margin, margins]))
        return self._split(frontier.taken(~single), _taken(found, ~single))._replace(bad=bad)

    def _tried(self, found: Assessment) -> tuple[list[Number] | None, Array]:
        """Tries two points of each box. It gives a bad input, if any, and the best margins."""
        climber, ends, bad = self._climber, found.boxes[:2, self._inputs], None
        corners = np.where(found.ascent > 0, ends[1], ends[0]).clip(-LARGE, LARGE)
        points = np.stack([climber.inside(corners, ends), climber.random_points(ends)], axis=1)
        margins = np.empty(len(found.margin))
        for exactly in (False, True):
            if bad is None and (chosen := found.is_blurred == exactly).any():
                tried = points[..., chosen].reshape(len(points), -1)
                sides, _ = self._scorer.at_points(tried, exactly)
                bad = climber.bad_among(tried, sides, int(exactly))
                best = np.where(sides[0].margin < np.inf, sides[0].margin, -np.inf)
                margins[chosen] = best.reshape(2, -1).max(axis=0)
        self._tried_boxes += len(margins)
        if bad is None and self._tried_boxes > _BATCHES_PER_SEARCH * self._scorer.batch:
            self._tried_boxes, best = 0, np.argsort(-margins)[: 1 + len(margins) // 4]
            bad = climber.search(ends[..., best], points[:, 0, :0], exactly=False)
        if bad is None and self._owes_exact_search and found.is_blurred.any():
            self._owes_exact_search = False
            bad = climber.search(self._scorer.first_ends, points[:, 0, :1], exactly=True)
        return bad, margins

    def _split(self, frontier: Frontier, found: Assessment) -> Remainder:
        grid, (low, high) = self._scorer.grid, found.boxes[:2, self._inputs]
        middle, blame, lanes = (
            grid.snapped(_middle(low, high), np.floor),
            found.blame,
            np.arange(frontier.size),
        )
        if grid.is_exact:
            splittable = low < high
        else:
            splittable = (low < middle) & (middle < high) & (high - low > grid.gap(middle) / 4)
        informed = np.isfinite(blame).all(axis=0) & (blame * splittable > 0).any(axis=0)
        urgency = np.where(informed, blame, np.minimum(high - low, LARGE))
        axis = np.where(splittable, urgency, -1).argmax(axis=0)
        below = self._stairs.cuts(axis, low[axis, lanes], middle[axis, lanes], high[axis, lanes])
        # Between two doubles there may be members, unless the grid is exact.
        above = grid.snapped(np.nextafter(below, np.inf), np.ceil) if grid.is_exact else below
        on_input = found.entry < 0
        entry, halves = np.where(on_input, axis, found.entry), []
        possible = splittable.any(axis=0) | ~on_input
        # A ReLU's sum is cut at 0, and a range of cases in the middle.
        on_cases, half = entry == found.boxes.shape[1] - 1, found.boxes[:2, -1].sum(axis=0) // 2
        for end, cut in ((1, below), (0, above)):
            other = np.where(on_cases, half + 1 - end, 0)
            boxes = found.boxes.copy()
            boxes[end, entry, lanes], boxes[2, entry, lanes] = np.where(on_input, cut, other), 0
            part = frontier._replace(boxes=_apart(boxes), shares=frontier.shares / 2)
            halves.append(part.taken(possible))
        return Remainder(Frontier.joined(halves), frontier.taken(~possible))


def _taken(found: Assessment, which: Mask) -> Assessment:
    return found if which.all() else Assessment._make(each[..., which] for each in found)


def _middle(low: Array, high: Array) -> Array:
    """The point at which to cut: at least `low`, and below `high` if that is greater."""
    a, b = low.clip(-LARGE, LARGE), high.clip(-LARGE, LARGE)
    near, far = np.maximum(np.minimum(np.abs(a), np.abs(b)), 1), np.maximum(np.abs(a), np.abs(b))
    by_size = np.where((a < 0) & (b > 0), 0, np.sqrt(near * far) * np.sign(a + b))
    middle = np.where(far > _WIDE * near, by_size, (a + b) / 2)
    return np.where((low <= middle) & (middle < high), middle, low)
