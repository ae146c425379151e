"""Splits boxes of inputs until bounds show that none of them has a bad input."""

import time
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bnlogic.numbers.system import Number
from verifier.engines.bounds.climbing import Climber
from verifier.engines.bounds.grid import LARGE, Array
from verifier.engines.bounds.scoring import Scorer

# With more numbers than this in the open boxes, the newest go first, so that memory is bounded.
_MAX_OPEN_ENTRIES = 2**20
# A range that spans more than this factor is split by size, and not in the middle.
_WIDE = 2.0**10


class Frontier(NamedTuple):
    """The boxes that are still open. In each array they are the last axis."""

    ends: Array
    # Of each box's parent: the bound's margin, and the margin at a point.
    margins: Array
    # The part of the first boxes that each is, with every split counted as a half.
    shares: Array

    @classmethod
    def of(cls, ends: Array) -> "Frontier":
        count = ends.shape[-1]
        return cls(ends, np.zeros((2, count)), np.full(count, 1 / count))

    @classmethod
    def joined(cls, parts: list["Frontier"]) -> "Frontier":
        return cls(*(np.concatenate(each, axis=-1) for each in zip(*parts, strict=True)))

    @property
    def size(self) -> int:
        return len(self.shares)

    def taken(self, which: slice | NDArray[np.bool_]) -> "Frontier":
        return Frontier(*(each[..., which] for each in self))


class Remainder(NamedTuple):
    open: Frontier
    # Those that doubles cannot split any further.
    stuck: Frontier
    bad: list[Number] | None = None


class Splitter:
    def __init__(self, scorer: Scorer) -> None:
        self._scorer, self._climber = scorer, Climber(scorer)

    def run(self, frontier: Frontier, seconds: float) -> Remainder:
        """It takes at least one step, if a box is open."""
        deadline, stuck = time.monotonic() + seconds, frontier.taken(slice(0))
        while frontier.size:
            chosen = self._chosen(frontier)
            step = self._step(frontier.taken(chosen))
            frontier = Frontier.joined([frontier.taken(~chosen), step.open])
            stuck = Frontier.joined([stuck, step.stuck])
            if step.bad is not None or time.monotonic() > deadline:
                return Remainder(frontier, stuck, step.bad)
        return Remainder(frontier, stuck)

    def _chosen(self, frontier: Frontier) -> NDArray[np.bool_]:
        """Half are far from a proof, and half are near a bad input."""
        batch, chosen = self._scorer.batch, np.zeros(frontier.size, bool)
        if frontier.size <= batch or frontier.ends.size > _MAX_OPEN_ENTRIES:
            chosen[-batch:] = True
            return chosen
        for margins in frontier.margins:
            half = -(-batch // 2)
            chosen[np.argpartition(np.where(chosen, -np.inf, margins), -half)[-half:]] = True
        return chosen

    def _step(self, frontier: Frontier) -> Remainder:
        scorer, climber = self._scorer, self._climber
        margin, blame, ascent = scorer.assess(frontier.ends)
        undecided = margin > 0
        frontier, blame, ascent = frontier.taken(undecided), blame[undecided].T, ascent[undecided].T
        if not frontier.size:
            return Remainder(frontier, frontier)
        low, high = ends = frontier.ends
        corners = climber.inside(np.where(ascent > 0, high, low).clip(-LARGE, LARGE), ends)
        points = np.where(np.arange(frontier.size) % 2, climber.random_points(ends), corners)
        sides, _ = scorer.sides(np.stack([points, points]))
        bad = climber.bad_among(points, sides, 1)
        single = (low == high).all(axis=0)
        for lane in np.flatnonzero(single):
            bad = scorer.confirmed(low[:, lane].tolist()) if bad is None else bad
        margins = np.stack(
            [margin[undecided], np.where(sides[0].margin < np.inf, sides[0].margin, -np.inf)]
        )
        frontier = frontier._replace(margins=margins).taken(~single)
        return self._split(frontier, blame[:, ~single])._replace(bad=bad)

    def _split(self, frontier: Frontier, blame: Array) -> Remainder:
        grid, (low, high) = self._scorer.grid, frontier.ends
        below = grid.snapped(_middle(low, high), np.floor)
        # Between two doubles there may be members, unless the grid is exact.
        above = grid.snapped(np.nextafter(below, np.inf), np.ceil) if grid.is_exact else below
        if grid.is_exact:
            splittable = low < high
        else:
            splittable = (low < below) & (below < high) & (high - low > grid.gap(below) / 4)
        informed = np.isfinite(blame).all(axis=0) & (blame * splittable > 0).any(axis=0)
        urgency = np.where(informed, blame, np.minimum(high - low, LARGE))
        axis, lanes = np.where(splittable, urgency, -1).argmax(axis=0), np.arange(frontier.size)
        halves = [
            frontier._replace(ends=frontier.ends.copy(), shares=frontier.shares / 2) for _ in "ab"
        ]
        halves[0].ends[1, axis, lanes] = below[axis, lanes]
        halves[1].ends[0, axis, lanes] = above[axis, lanes]
        possible = splittable.any(axis=0)
        return Remainder(
            Frontier.joined([x.taken(possible) for x in halves]), frontier.taken(~possible)
        )


def _middle(low: Array, high: Array) -> Array:
    """At least `low`, and below `high` if that is greater."""
    a, b = low.clip(-LARGE, LARGE), high.clip(-LARGE, LARGE)
    near, far = np.maximum(np.minimum(np.abs(a), np.abs(b)), 1), np.maximum(np.abs(a), np.abs(b))
    by_size = np.where((a < 0) & (b > 0), 0, np.sqrt(near * far) * np.sign(a + b))
    middle = np.where(far > _WIDE * near, by_size, (a + b) / 2)
    return np.where((low <= middle) & (middle < high), middle, low)
