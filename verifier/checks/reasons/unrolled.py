"""The oracle for a network whose decision falls in a known round. It works on boxes of inputs."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Self

import numpy as np

from bnlogic.models.boxes import boxes_of
from bnlogic.models.domains import flat
from bnlogic.models.firings import UnrolledQuery
from bnlogic.models.network import Network
from bnlogic.numbers.ieee import real
from verifier.checks.boxes import BoxJudge, NotUnrollable, UnrolledNetwork
from verifier.checks.reasons.problem import (
    Features,
    Flipped,
    Forced,
    Oracle,
    ReasonProblem,
    Ruling,
)
from verifier.engines.bounds.branch_and_bound import decide_query
from verifier.engines.bounds.grid import LARGE, Array
from verifier.engines.bounds.scoring import box_ends
from verifier.engines.solvers.choice import EngineChoice
from verifier.errors import GaveUp
from verifier.runtime.effort import Budget

_SPLITTING_SECONDS = Budget("reasons.splitting_seconds", 1.0, without_simulation=0.0)


class UnrolledOracle(Oracle):
    def __init__(self, problem: ReasonProblem, query: UnrolledQuery, choice: EngineChoice) -> None:
        """The query's bad inputs are those on which the decision fails."""
        super().__init__(problem)
        self._query, self._choice = query, choice
        self._judge = BoxJudge.of(query) if choice is EngineChoice.AUTO else None
        self.method = "deletion, with " + ("linear bounds" if self._judge else "bit-blasting")
        self._values = flat(problem.given)
        system = query.firings.system
        boxes = [{at: (x, x) for at, x in enumerate(self._values)}]
        boxes += boxes_of(problem.region(problem.box), system)
        ends = box_ends(boxes, len(self._values), system)
        # Each is 2 × inputs × 1: the given input, and the least box that holds the region.
        self._point = ends[..., :1]
        self._whole = np.stack([ends[0].min(axis=-1), ends[1].max(axis=-1)])[..., None]

    @classmethod
    def of(cls, problem: ReasonProblem, choice: EngineChoice) -> Self | None:
        """The oracle for a problem. None if the decision's round depends on the input, or is too
        late.
        """
        network, condition = problem.model, problem.decision.condition
        if not isinstance(network, Network):
            return None
        unrolled = UnrolledNetwork(network)
        try:
            if problem.decision.in_the_end:
                round = unrolled.settling_round(condition.variables)
            else:
                round = unrolled.first_output_round()
            bad = unrolled.at(~condition, round)
        except NotUnrollable:
            return None
        return cls(problem, UnrolledQuery(unrolled.firings, problem.assumed, bad), choice)

    def order(self) -> list[int]:
        """The features, first those that can move the decision least, by its slope at the given
        input.
        """
        if self._judge is None:
            return super().order()
        slopes = self._judge.survey(self._point).ascent
        moves = (self._whole.clip(-LARGE, LARGE) - self._point) * slopes
        effects: list[int] = np.argsort(moves.max(axis=0)[:, 0], kind="stable").tolist()
        return effects

    def quickly(self, free: Features) -> Ruling:
        return self._rulings([free])[0] if self._judge else None

    def screen(self, free: Features, candidates: Sequence[int]) -> dict[int, Ruling]:
        if self._judge is None or not candidates:
            return {}
        return dict(zip(candidates, self._rulings([free | {x} for x in candidates]), strict=True))

    def _rulings(self, sets: list[Features]) -> list[Ruling]:
        """Bound the decision in each set's box. Where that proves nothing, climb from the corner
        at which the bound is worst.
        """
        assert self._judge is not None
        boxes = self._boxes(sets)
        found = self._judge.survey(boxes)
        rulings: list[Ruling] = [
            None if x else Forced(y) for x, y in zip(found.can_be, sets, strict=True)
        ]
        lanes = np.flatnonzero(found.can_be)
        points, is_bad = self._judge.climbed(boxes[..., lanes], found.ascent[:, lanes])
        for lane, point in zip(lanes[is_bad], points.T[is_bad].tolist(), strict=True):
            other = self.problem.with_values(
                {x: (self._judge.member(point[x]),) for x in sets[lane]}
            )
            rulings[lane] = Flipped(other) if self.problem.admits(other) else None
        return rulings

    def _boxes(self, sets: list[Features]) -> Array:
        is_free = np.zeros((len(self._values), len(sets)), bool)
        for lane, free in enumerate(sets):
            is_free[list(free), lane] = True
        return np.where(is_free, self._whole, self._point)

    def thoroughly(self, free: Features) -> Ruling:
        """Split the box with the bounds that are set up already. Only what that leaves open is
        worth the set-up of a whole query, which has more searches, SAT and all the cores.
        """
        problem = self.problem
        found = (
            self._judge.split(self._boxes([free]), _SPLITTING_SECONDS.value)
            if self._judge
            else None
        )
        if found is not None and found.bad is not None:
            # Where members are no doubles, a point may be rounded to one just outside the box.
            other = tuple((x,) for x in found.bad)
            found = found if problem.changed(other) <= free and problem.admits(other) else None
        if found is None:
            kept = {at: (x, x) for at, x in enumerate(self._values) if at not in free}
            query = replace(self._query, assumption=problem.region(problem.box | kept))
            whole = decide_query(query, [problem.given], self._choice, lambda _: None)
            if isinstance(whole, GaveUp):
                return None
            found = whole
        if found.bad is None:
            return Forced(free)
        return Flipped(problem.with_values({x: (real(found.bad[x]),) for x in free}))
