"""`verify prove --around`."""

import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from importlib import import_module

from bnlogic.models.conditions import Condition, all_of
from bnlogic.models.domains import Members
from bnlogic.models.network import Network
from bnlogic.numbers.system import Number
from verifier.checks.assumptions import assumption_of
from verifier.checks.properties import PropertyCheck, PropertyProof, Violation
from verifier.checks.robustness import RadiusBounds, brackets, decision_at
from verifier.commands.question import Question, show_runs
from verifier.errors import GaveUp
from verifier.evidence import violations
from verifier.formats.arguments.neighbourhoods import Neighbourhoods
from verifier.results import PointResult, ProveResult, Verdict
from verifier.runtime.session import Session
from verifier.runtime.supervision import supervise

# Each point gets so many seconds, then each open one four times as many, and so on. A radius that
# `--radius max` tries gets them once.
_FIRST_SECONDS = 5.0
_MANY_POINTS = 100


class AroundCheck:
    """Without a claim `always`, it is claimed that the decision at each point stays."""

    def __init__(
        self,
        session: Session[Question[ProveResult], ProveResult],
        network: Network,
        around: Neighbourhoods,
        assumed: Condition,
        always: Condition | None,
    ) -> None:
        self._session, self._network, self._around = session, network, around
        self._assumed, self._always = assumed, always
        with session.reading([around.path or network.source]) as notes:
            self._points = around.points(network, notes)
        self._claims: dict[int, Condition] = {}
        self._results = [PointResult(verdict=Verdict.UNKNOWN) for _ in self._points]
        self._methods: dict[str, None] = {}
        self._shown: tuple[int, Violation] | None = None
        self._next_publication = 0.0

    def run(self) -> None:
        # Each question is asked in a forked process, which should not have to load the engine.
        import_module("verifier.engines.bounds.recurrence")
        import_module("verifier.engines.bounds.branch_and_bound")
        self._publish()
        if self._around.radius is None:
            self._bracket_radii()
        else:
            self._decide_within(self._around.radius)
        self._publish()
        if self._shown:
            at, found = self._shown
            shown = violations.shown_run(self._network, self._claim(at), found.input, found.round)
            show_runs(self._session, lambda: [shown])

    def _decide_within(self, radius: Number) -> None:
        pending, seconds = list(range(len(self._points))), _FIRST_SECONDS
        while pending:
            for at in pending.copy():
                outcome = self._asked(at, radius, seconds if len(pending) > 1 else None)
                if isinstance(outcome, PropertyProof | Violation):
                    self._record(at, RadiusBounds().after(self._points[at], radius, outcome))
                elif outcome is not None:
                    self._session.note(f"point {at + 1}: {outcome.reason}")
                if outcome is not None:
                    pending.remove(at)
            seconds *= 4

    def _bracket_radii(self) -> None:
        def ask(at: int, radius: Number) -> PropertyProof | Violation | None:
            outcome = self._asked(at, radius, _FIRST_SECONDS if radius else None)
            return None if isinstance(outcome, GaveUp) else outcome

        greatest = self._network.numbers.greatest
        low, high = self._around.limits or (-greatest, greatest)
        for at, point in enumerate(self._points):
            widest = max(max(x - low, high - x) for x in point)
            for bracket in brackets(point, widest, partial(ask, at)):
                self._record(at, bracket)

    def _claim(self, at: int) -> Condition:
        if self._always is None and at not in self._claims:
            decision, self._claims[at] = decision_at(self._network, self._points[at])
            self._results[at] = replace(self._results[at], decision=decision)
        return self._always or self._claims[at]

    def _asked(
        self, at: int, radius: Number, seconds: float | None
    ) -> PropertyProof | Violation | GaveUp | None:
        """Decide the claim within a radius of one point. None if the time runs out."""
        network, claim, notes = self._network, self._claim(at), list[str]()
        self._session.progress(f"proving around point {at + 1} of {len(self._points):,}")
        inputs = all_of([self._assumed, self._around.box(self._points[at], radius)])
        domain, names = Members((network.numbers,)), network.input_names
        assumption = assumption_of(inputs, domain, names, f"--around, point {at + 1}", notes)
        if self._around.radius is not None and len(self._points) == 1:
            self._session.note(*notes)
        check = PropertyCheck(
            network, assumption, claim, self._session.request.choice, lambda _: None
        )
        return (
            check.run()
            if seconds is None
            else supervise(lambda _: check.run(), None, seconds).result
        )

    def _record(self, at: int, bracket: RadiusBounds) -> None:
        found, example = bracket.violation, self._results[at].counterexample
        if found and bracket.refuted != self._results[at].refuted_radius:
            example = violations.counterexample(
                self._network, self._claim(at), found.input, found.round
            )
        if found and (self._shown is None or at <= self._shown[0]):
            self._shown = at, found
        self._methods[bracket.method] = None
        self._results[at] = replace(
            self._results[at],
            verdict=Verdict.REFUTED if bracket.proved is None else Verdict.PROVED,
            proved_radius=bracket.proved,
            refuted_radius=bracket.refuted,
            counterexample=example,
        )
        # With many points a result is large, and sending it must not take most of the time.
        if (start := time.process_time()) >= self._next_publication or len(
            self._points
        ) < _MANY_POINTS:
            self._publish()
            self._next_publication = start + 2 * (time.process_time() - start)

    def _publish(self) -> None:
        example = self._results[self._shown[0]].counterexample if self._shown else None
        result = replace(
            self._session.result,
            verdict=_overall(self._results),
            method=", ".join(self._methods),
            points=tuple(self._results),
            counterexample=example,
        )
        self._session.publish(result)


def _overall(results: Sequence[PointResult]) -> Verdict:
    verdicts = {each.verdict for each in results}
    return next(x for x in (Verdict.REFUTED, Verdict.UNKNOWN, Verdict.PROVED) if x in verdicts)
