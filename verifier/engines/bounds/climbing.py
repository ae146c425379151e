"""The search for a bad input: random points, and then steps up the gradient of the margin."""

from collections.abc import Sequence

import numpy as np

from bnlogic.models.boxes import Box
from bnlogic.numbers.ieee import AnySystem
from bnlogic.numbers.system import Number
from verifier.engines.bounds.grid import LARGE, Array, doubles
from verifier.engines.bounds.scoring import Scorer, Sides

_CLIMBERS, _STEPS = 24, 24
# About so many weights are evaluated for the random points.
_SAMPLING_COST = 4 * 10**6
_MOST_POINTS, _FEWEST_POINTS = 16384, 64
# Points of which doubles cannot tell, as after an overflow, go to the slow reference model.
_DOUBTFUL_COST = 30_000


def box_ends(boxes: Sequence[Box], count: int, system: AnySystem) -> Array:
    """2 × inputs × boxes."""
    ends = np.empty((2, count, len(boxes)))
    ends[0], ends[1] = doubles(-system.greatest)[0], doubles(system.greatest)[1]
    for at, box in enumerate(boxes):
        for variable, (low, high) in box.items():
            ends[:, variable, at] = doubles(low)[0], doubles(high)[1]
    return ends


class Climber:
    def __init__(self, scorer: Scorer) -> None:
        self._scorer, self._rng = scorer, np.random.default_rng(0)
        self._weights = 1 + sum(layer.weights.size for layer in scorer.stack.layers)

    def random_points(self, boxes: Array) -> Array:
        """One in each box: anywhere, at a corner, or of a size that is anywhere."""
        rng, (low, high) = self._rng, boxes.clip(-LARGE, LARGE)
        kind = rng.integers(8, size=boxes.shape[-1])
        share = np.where(kind < 2, rng.integers(2, size=low.shape), rng.random(low.shape))
        spread = np.where(kind == 2, 40.0, 3.0) * rng.standard_normal(low.shape)
        sized = rng.choice([-1, 1], low.shape) * 2**spread
        wide = (high - low > 1000) & (kind > 1) & (kind < 7) | (kind == 2)
        fits = (low <= sized) & (sized <= high)
        return self.inside(np.where(wide & fits, sized, low + share * (high - low)), boxes)

    def inside(self, points: Array, boxes: Array) -> Array:
        return self._scorer.grid.snapped(points.clip(*boxes))

    def bad_among(self, points: Array, sides: Sides, most_doubtful: int) -> list[Number] | None:
        can_be_bad, can_be_good = (side.margin > 0 for side in sides)
        sure, doubtful = np.flatnonzero(~can_be_good), np.flatnonzero(can_be_bad & can_be_good)
        doubtful = doubtful[np.argsort(sides[1].margin[doubtful], kind="stable")]
        for lane in [*sure[:4], *doubtful[:most_doubtful]]:
            if (found := self._scorer.confirmed(points[:, lane].tolist())) is not None:
                return found
        return None

    def search(self, boxes: Array, examples: Array) -> list[Number] | None:
        """`examples` is inputs × points, with at least one."""
        scorer, doubtful = self._scorer, 1 + min(_DOUBTFUL_COST // self._weights, 500)
        count = max(min(_SAMPLING_COST // self._weights, _MOST_POINTS), _FEWEST_POINTS)
        homes = boxes[..., np.arange(count) % boxes.shape[-1]]
        points = np.hstack([examples, self.random_points(homes)])
        sides, _ = scorer.sides(np.stack([points, points]))
        if (bad := self.bad_among(points, sides, doubtful)) is not None:
            return bad
        margins = sides[0].margin[-count:]
        best = np.argsort(-np.where(np.isfinite(margins), margins, -np.inf))[:_CLIMBERS]
        points, homes = points[:, -count:][:, best], homes[..., best]
        for step in range(_STEPS):
            sides, found = scorer.sides(np.stack([points, points]))
            if (bad := self.bad_among(points, sides, doubtful // _STEPS)) is not None:
                return bad
            reach = np.minimum(homes[1] - homes[0], 2 * np.abs(points) + 2) * 0.3 * 0.75**step
            ascent = np.sign(scorer.gradients(found, sides[0].row).T)
            points = self.inside(points + reach * ascent, homes)
        return None
