"""The search for a reason as ever better results of `verify explain`."""

import time
from dataclasses import replace

from bnlogic.models.domains import Input
from bnlogic.models.network import Network
from bnlogic.models.program import BooleanModel
from verifier.checks.reasons import decisions
from verifier.checks.reasons.features import feature_names
from verifier.checks.reasons.problem import Oracle, ReasonProblem
from verifier.checks.reasons.search import ReasonSearch
from verifier.commands.question import Question
from verifier.evidence.display import number_or_bits
from verifier.formats.images import image_layout
from verifier.results import ContrastingInput, ExplainResult, Value, Verdict
from verifier.runtime.session import Session

_SECONDS_BETWEEN_RESULTS = 0.5


class ReasonReporter:
    """Publishes what the search has proved. It starts with the reason that keeps every input."""

    def __init__(
        self,
        session: Session[Question[ExplainResult], ExplainResult],
        problem: ReasonProblem,
        worded: decisions.WordedDecision,
    ) -> None:
        self._session, self._problem, self._worded = session, problem, worded
        self._names = feature_names(problem.model)
        self._due, self._published = 0.0, tuple[object, ...]()
        given = self._named_values(problem.given)
        wants_page = session.request.extras.report is not None
        everything = replace(
            session.result,
            verdict=Verdict.PROVED,
            method="simulation",
            decision=worded.words,
            input=given,
            reason=given,
            minimal=not given,
            doubtful=tuple(given),
            _system=problem.model.numbers if isinstance(problem.model, Network) else None,
            _image=image_layout(problem.model) if wants_page else None,
        )
        session.publish(everything)

    def follow(self, oracle: Oracle) -> ReasonSearch:
        self._search, self._method = ReasonSearch(oracle, self._now_and_then), oracle.method
        return self._search

    def _named_values(self, given: Input) -> dict[str, Value]:
        model = self._problem.model
        form = model.input_form if isinstance(model, BooleanModel) else None
        values = (number_or_bits(form, group) if form else group[0] for group in given)
        return dict(zip(self._names, values, strict=True))

    def _now_and_then(self, is_urgent: bool) -> None:
        search = self._search
        news = search.reason.free, len(search.reason.witnesses), id(search.contrast)
        if news != self._published and (is_urgent or time.monotonic() > self._due):
            started, self._published = time.monotonic(), news
            self.publish()
            now = time.monotonic()
            self._due = now + max(_SECONDS_BETWEEN_RESULTS, 10 * (now - started))

    def publish(self) -> None:
        reason, names, before = self._search.reason, self._names, self._session.result
        kept = sorted(self._problem.features - reason.free)
        witnesses = {names[x]: reason.witnesses[x] for x in kept if x in reason.witnesses}
        doubtful = tuple(names[x] for x in kept if x not in reason.witnesses)
        result = replace(
            before,
            method=self._method,
            reason={names[x]: before.input[names[x]] for x in kept},
            minimal=not doubtful,
            smallest=reason.is_smallest,
            doubtful=doubtful,
            witnesses={name: self._named_values(x.input) for name, x in witnesses.items()},
            instead={name: self._worded.instead(x.seen) for name, x in witnesses.items()},
            contrast=self._contrast(),
        )
        self._session.publish(result)
        self._session.progress(f"{len(kept):,} inputs suffice, and {len(witnesses):,} are needed")

    def _contrast(self) -> ContrastingInput | None:
        found = self._search.contrast
        if found is None or found.flip is None:
            return None
        values, changed = (
            self._named_values(found.flip.input),
            self._problem.changed(found.flip.input),
        )
        return ContrastingInput(
            changed={self._names[x]: values[self._names[x]] for x in sorted(changed)},
            input=values,
            instead=self._worded.instead(found.flip.seen),
            minimal=found.is_minimal,
        )
