"""The search for a bad input: random points, and then steps up the gradient of the margin."""

import numpy as np

from bnlogic.numbers.system import Number
from verifier.engines.bounds.grid import LARGE, Array
from verifier.engines.bounds.margins import Sides
from verifier.engines.bounds.scoring import Scorer

_CLIMBERS, _STEPS = 24, 24
# About so many weights are evaluated for the random points, exactly or as an estimate.
_SAMPLING_COST, _ESTIMATING_COST = 2 * 10**6, 3 * 10**7
_MOST_POINTS, _FEWEST_POINTS = 8192, 64
# Points of which doubles cannot tell, as after an overflow, go to the slow reference model.
_DOUBTFUL_COST = 30_000


class Climber:
    def __init__(self, scorer: Scorer) -> None:
        self._scorer, self._rng = scorer, np.random.default_rng(0)
        self._weights = 1 + scorer.stack.weight_count
        # Climbers meet at the corners, and in a small system everywhere.
        self._tried: set[bytes] = set()

    def random_points(self, boxes: Array) -> Array:
        """A point in each box: anywhere, at a corner, on a face, or of a size that is anywhere."""
        rng, (low, high) = self._rng, boxes.clip(-LARGE, LARGE)
        kind = rng.integers(8, size=boxes.shape[-1])
        at_end = rng.random(low.shape) < np.select([kind < 2, kind > 4], [1, 0.5], 0)
        share = np.where(at_end, rng.integers(2, size=low.shape), rng.random(low.shape))
        spread = np.where(kind == 2, 40.0, 3.0) * rng.standard_normal(low.shape)
        sized = rng.choice([-1, 1], low.shape) * 2**spread
        wide = (high - low > 1000) & ~at_end & (kind < 7) | (kind == 2)
        fits = (low <= sized) & (sized <= high)
        return self.inside(np.where(wide & fits, sized, low + share * (high - low)), boxes)

    def inside(self, points: Array, boxes: Array) -> Array:
        return self._scorer.grid.snapped(points.clip(*boxes))

    def bad_among(self, points: Array, sides: Sides, most_doubtful: int) -> list[Number] | None:
        can_be_bad, can_be_good = (side.margin > 0 for side in sides)
        sure, doubtful = np.flatnonzero(~can_be_good), np.flatnonzero(can_be_bad & can_be_good)
        sure = sure[np.argsort(-sides[0].margin[sure], kind="stable")]
        doubtful = doubtful[np.argsort(sides[1].margin[doubtful], kind="stable")]
        for lane in [*sure[:4], *doubtful[:most_doubtful]]:
            point = points[:, lane]
            if point.tobytes() not in self._tried:
                if (found := self._scorer.confirmed(point.tolist())) is not None:
                    return found
                self._tried.add(point.tobytes())
        return None

    def search(self, boxes: Array, examples: Array, exactly: bool) -> list[Number] | None:
        """Look for a bad input. `examples` is inputs × points. Only a search that goes `exactly`
        can find an input that is bad by rounding alone, and it is many times slower.
        """
        scorer, doubtful = self._scorer, 1 + min(_DOUBTFUL_COST // self._weights, 500)
        cost = _SAMPLING_COST if exactly else _ESTIMATING_COST
        count = max(min(cost // self._weights, _MOST_POINTS), _FEWEST_POINTS)
        homes = boxes[..., np.arange(count) % boxes.shape[-1]]
        points = np.hstack([examples, self.random_points(homes)])
        sides, _ = scorer.at_points(points, exactly)
        if (bad := self.bad_among(points, sides, doubtful)) is not None:
            return bad
        margins = sides[0].margin[-count:]
        best = np.argsort(-np.where(np.isfinite(margins), margins, -np.inf))[:_CLIMBERS]
        points, homes = points[:, -count:][:, best], homes[..., best]
        for step in range(_STEPS):
            sides, sums = scorer.at_points(points, exactly)
            if (bad := self.bad_among(points, sides, doubtful // _STEPS)) is not None:
                return bad
            reach = np.minimum(homes[1] - homes[0], 2 * np.abs(points) + 2) * 0.3 * 0.75**step
            ascent = np.sign(scorer.gradients(sums, sides[0].row).T)
            points = self.inside(points + reach * ascent, homes)
        return None
