"""A network as a function of its inputs, and what its bounds say about many boxes at once."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from fractions import Fraction
from functools import cache
from typing import NamedTuple, Self

import numpy as np

from bnlogic.models.attention import Attention, Every, Schedule
from bnlogic.models.conditions import Condition
from bnlogic.models.firings import Firings, LazyValues, TooManyFirings, UnrolledQuery, scheduled
from bnlogic.models.network import Network
from bnlogic.numbers.ieee import real
from bnlogic.numbers.rounding import round_into
from verifier.engines.bounds.branch_and_bound import BOUNDS, Decided, on_doubles
from verifier.engines.bounds.grid import LARGE, Array, Mask
from verifier.engines.bounds.scoring import Scorer
from verifier.engines.bounds.splitting import Frontier, Splitter
from verifier.engines.bounds.stack import fits_doubles

# A batch has so many weights in all, counting the network's once for each box.
_WEIGHTS_PER_BATCH = 2 * 10**6
_CLIMBING_STEPS = 3
# A climb in an input without a range of its own starts no further out than this.
_FAR = 2.0**20


class NotUnrollable(Exception):
    """The round in question depends on the input, or is too late to unroll."""


class UnrolledNetwork:
    """A network as firings on its inputs. The methods may raise NotUnrollable. `firings` grows with
    what `at` is asked for.
    """

    def __init__(self, network: Network) -> None:
        self._network, self.firings = network, Firings(network.numbers, len(network.inputs))
        start = {node: at for at, node in enumerate(network.inputs)}
        self._unrolling = LazyValues(self.firings, replace(network, attention=Attention()), start)

    def at(self, condition: Condition, round: int) -> Condition:
        """The condition on the nodes in that round, as one on the firings."""
        try:
            return self._unrolling.at(condition, round)
        except TooManyFirings:
            raise NotUnrollable from None

    def settling_round(self, nodes: Iterable[int]) -> int:
        """A round from which on the nodes keep their values."""
        if (rounds := self._unrolling.telling_rounds(nodes)) is None:
            raise NotUnrollable
        return rounds[-1]

    def schedule(self) -> Schedule:
        """Rounds that give the network's sequence of outputs on every input."""
        attention = self._network.attention
        if attention.is_unconditional:
            return attention.schedule
        if attention.condition is None and isinstance(attention.schedule, Every):
            # Without a cycle every run ends in a fixed point, and then prints it for ever.
            return Every(1, self.settling_round(range(len(self._network.nodes))))
        raise NotUnrollable

    def first_output_round(self) -> int:
        return scheduled(self.schedule(), 1)[0]


class Survey(NamedTuple):
    """The last axis of each array is the boxes."""

    # False where the condition is proved to be false in the whole box.
    can_be: Mask
    # For each input: the bound's slope toward the condition, and the input's share in its slack.
    ascent: Array
    blame: Array


class BoxJudge:
    """Bounds the bad condition of one query. Boxes are arrays of 2 × inputs × boxes."""

    def __init__(self, query: UnrolledQuery) -> None:
        with on_doubles():
            self._scorer = Scorer(query)
        self._batch = max(
            self._scorer.batch, _WEIGHTS_PER_BATCH // (query.firings.weight_count + 64)
        )
        system = query.firings.system
        self.member = cache(lambda x: real(round_into(system, Fraction(x))))

    @classmethod
    def of(cls, query: UnrolledQuery) -> Self | None:
        """Returns None for a network on which bounds in doubles would not be rigorous."""
        return cls(query) if query.firings.input_count and fits_doubles(query.firings) else None

    def survey(self, boxes: Array) -> Survey:
        count = boxes.shape[-1]
        found = Survey(np.ones(count, bool), np.zeros(boxes.shape[1:]), np.zeros(boxes.shape[1:]))
        with on_doubles():
            for part in self._batches(count):
                assessment = self._scorer.assess(self._scorer.boxes(boxes[..., part]))
                found.can_be[part] = ~(assessment.margin <= 0)
                found.ascent[:, part] = np.nan_to_num(assessment.ascent, posinf=0, neginf=0)
                found.blame[:, part] = np.nan_to_num(assessment.blame, posinf=0, neginf=0)
        return found

    def climbed(self, boxes: Array, ascent: Array) -> tuple[Array, Mask]:
        """Go from corner to corner up the slope. Returns a point of each box, as inputs × boxes,
        and whether the bounds show that it is bad.
        """
        scorer = self._scorer
        points, is_bad = np.zeros(ascent.shape), np.zeros(boxes.shape[-1], bool)
        with on_doubles():
            for part in self._batches(len(is_bad)):
                lanes, slopes = np.arange(len(is_bad))[part], ascent[:, part]
                for _ in range(_CLIMBING_STEPS):
                    low, high = boxes[..., lanes].clip(-LARGE, LARGE)
                    corners = np.where(slopes > 0, _FAR, -_FAR).clip(low, high)
                    points[:, lanes] = corners = scorer.grid.snapped(corners)
                    (bad, good), sums = scorer.at_points(corners, exactly=True)
                    is_bad[lanes] = reached = good.margin <= 0
                    if reached.all():
                        break
                    lanes, slopes = lanes[~reached], scorer.gradients(sums, bad.row).T[:, ~reached]
        return points, is_bad

    def split(self, box: Array, seconds: float) -> Decided | None:
        """Decide a box by splitting it. Returns None if that takes longer, or gets stuck."""
        with on_doubles():
            first = Frontier.of(self._scorer.boxes(box))
            left = Splitter(self._scorer).run(first, seconds)
        is_decided = left.bad is not None or not left.open.size + left.stuck.size
        return Decided(BOUNDS, left.bad) if is_decided else None

    def _batches(self, count: int) -> Iterator[slice]:
        return (slice(at, at + self._batch) for at in range(0, count, self._batch))
