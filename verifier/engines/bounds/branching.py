"""Which ReLU to split: filtered smart branching (De Palma et al., arXiv 2104.06718).

The height of a ReLU's upper line picks a few candidates. Each is then tried, by one pass of the
bound with that ReLU off and one with it on. Nothing here needs to be rigorous.
"""

import numpy as np

from verifier.engines.bounds.grid import Array
from verifier.engines.bounds.propagation import Lanes, Propagation, Rows
from verifier.engines.bounds.tuning import Multipliers

_CANDIDATES = 6
# A split gains less where a bound uses the lower line, whose slope is tuned already.
_LOWER_GAIN = 0.01
# The worse half counts for so much in a candidate's score, and the better for the rest.
_WORSE_HALF = 0.5


def rectifiers_to_split(found: Propagation, rows: Rows, multipliers: Array) -> Lanes:
    """For one row a box, the place of a ReLU, or −1 if none is open."""
    stack, count = found.stack, len(multipliers)
    every, (low, high) = np.arange(count), found.sums.transpose(0, 2, 1)
    heights = np.nan_to_num(np.where((low < 0) & (high > 0), -low * high / (high - low), 0))
    gains = np.zeros(heights.shape)
    bound = found.backward(rows, every, Multipliers(found, rows, every, multipliers).extra)
    for number, row in bound.coefficients.items():
        if number and found.relaxations[number].is_rectifier:
            gains[:, stack.spans[number]] = np.nan_to_num(np.maximum(row, -_LOWER_GAIN * row))
    gains *= heights
    candidates = np.argsort(-gains, axis=1)[:, :_CANDIDATES]
    lanes, places = np.tile(every.repeat(candidates.shape[1]), 2), np.tile(candidates.ravel(), 2)
    is_on, saved = np.arange(len(lanes)) < candidates.size, np.zeros(len(lanes))
    tuning = Multipliers(found, rows, lanes, multipliers[lanes])

    def split(number: int, row: Array) -> Array | None:
        if (extra := tuning.extra(number, row)) is not None:
            span = stack.spans[number]
            at = np.flatnonzero((span.start <= places) & (places < span.stop))
            nodes = places[at] - span.start
            upper = np.maximum(row[at, nodes], 0)
            slope = found.relaxations[number].lines[:2, lanes[at], nodes].sum(axis=0)
            extra[at, nodes] += upper * (is_on[at] - slope)
            saved[at] = upper * heights[lanes[at], places[at]]
        return extra

    upper = found.backward({at: x[lanes] for at, x in rows.items()}, lanes, split).upper
    halves = (upper - saved).reshape(2, *candidates.shape)
    scores = _WORSE_HALF * halves.max(axis=0) + (1 - _WORSE_HALF) * halves.min(axis=0)
    is_open = np.take_along_axis(gains, candidates, axis=1) > 0
    best = candidates[every, np.where(is_open & ~np.isnan(scores), scores, np.inf).argmin(axis=1)]
    return np.where(is_open[:, 0], best, -1)
