"""`verify explain`."""

import os
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from bnlogic.lowering.firings import estimated_gates
from bnlogic.models.base import Model
from bnlogic.models.boxes import Box, members_with
from bnlogic.models.conditions import Condition
from bnlogic.models.domains import Input, flat, start_domain
from bnlogic.models.network import Network
from bnlogic.models.program import BooleanModel, number_names
from bnlogic.numbers.ieee import is_finite, real
from bnlogic.numbers.rounding import round_into
from bnlogic.numbers.system import Number
from bnlogic.numbers.text import compact_text
from verifier.checks.assumptions import assumption_of
from verifier.checks.logits import check_claim, check_decision
from verifier.checks.reasons import decisions
from verifier.checks.reasons.problem import Oracle, ReasonProblem
from verifier.checks.reasons.search import ReasonSearch
from verifier.commands.extras import Extras, PathSpec
from verifier.commands.options import engine_choice
from verifier.commands.question import Question, as_read, load_models
from verifier.engines.solvers.choice import EngineChoice
from verifier.errors import InputError
from verifier.evidence.display import number_or_bits
from verifier.formats.arguments.conditions import read_condition
from verifier.formats.arguments.fixing import FixSpec
from verifier.formats.arguments.inputs import Given, InputSpec, read_input
from verifier.formats.arguments.neighbourhoods import RangeSpec, read_radius, read_range
from verifier.formats.arguments.reading import Reading
from verifier.formats.arguments.systems import SystemSpec
from verifier.formats.images import image_layout
from verifier.formats.models import extension
from verifier.formats.scanner import shown
from verifier.results import ContrastingInput, ExplainResult, Value, Verdict
from verifier.runtime.limits import Limits, MemorySpec
from verifier.runtime.session import Session
from verifier.runtime.supervision import Progress

# Without a time limit, open questions are given up after so long.
USUAL_SECONDS = 60.0
# The search ends by itself after this share of the time limit, so that its last gains are reported.
_SHARE_OF_THE_LIMIT = 0.93
_SECONDS_BETWEEN_RESULTS = 0.5
_MOST_ROUNDING_NOTES = 4


def explain(
    file: str | os.PathLike[str],
    input: InputSpec = "",
    *,
    claim: str | None = None,
    ends_in: str | None = None,
    radius: Given | None = None,
    range: RangeSpec | None = None,
    assume: str | None = None,
    contrast: bool = False,
    smallest: bool = False,
    logits: bool = False,
    row: int | None = None,
    data: PathSpec = None,
    fix: FixSpec | None = None,
    system: SystemSpec | None = None,
    sum: str | None = None,
    approximate: bool = False,
    engine: str = "auto",
    timeout: float | None = None,
    memory: MemorySpec = None,
    progress: Progress | None = None,
    report: PathSpec = None,
) -> ExplainResult:
    """Find inputs that force the decision on `input` when they keep their values, whatever the
    others are, and of which none can be left out.

    The decision is the first output, or the place of its greatest value. `claim` is a formula that
    holds in the first output round instead, and `ends_in` one that holds throughout the attractor.
    The other inputs stay within `radius` of their values and within `range`, and meet `assume`.

    For an ABNet model, `row` takes the input from `data`, by default the training table.
    """
    if claim is not None and ends_in is not None:
        raise InputError("give --claim or --ends-in, not both")
    if row is not None and extension(os.fspath(file)) != ".json":
        raise InputError("--row is for a model of `verify abnet train`", os.fspath(file))
    if (row is not None and len(input)) or (row is None and data is not None):
        raise InputError("give either --input, or --row with or without --data")
    return ExplainQuestion(
        file=os.fspath(file),
        input=input,
        row=row,
        data=None if data is None else os.fspath(data),
        claim=claim,
        ends_in=ends_in,
        radius=None if radius is None else read_radius(radius),
        bounds=None if range is None else read_range(range),
        assume=assume,
        contrast=contrast,
        smallest=smallest,
        logits=logits,
        reading=Reading.of(fix, system, sum, approximate),
        choice=engine_choice(engine),
        limits=Limits.of(timeout, memory),
        extras=Extras.of([file, data], report=report),
    ).ask(progress)


@dataclass(frozen=True, kw_only=True)
class ExplainQuestion(Question[ExplainResult]):
    file: str
    input: InputSpec
    row: int | None
    data: str | None
    claim: str | None
    ends_in: str | None
    radius: Number | None
    bounds: tuple[Number, Number] | None
    assume: str | None
    contrast: bool
    smallest: bool
    logits: bool

    def draft(self) -> ExplainResult:
        return ExplainResult(
            verdict=Verdict.UNKNOWN,
            file=self.file,
            radius=self.radius,
            range=self.bounds,
            assume=self.assume,
        )

    def decide(self, session: Session[Self, ExplainResult]) -> None:
        started, seconds = time.monotonic(), self.limits.seconds
        deadline = started + (USUAL_SECONDS if seconds is None else seconds * _SHARE_OF_THE_LIMIT)
        problem, worded = self._problem(session)
        reporter = _Reporter(session, problem, worded)
        oracle = _oracle(problem, self.choice)
        if oracle is None:
            session.note("the network is too large to give to SAT or BDDs, so no input was freed")
            return
        search = reporter.follow(oracle)
        if self.contrast:
            search.find_contrast((time.monotonic() + deadline) / 2)
        search.minimise(deadline)
        if self.smallest:
            reporter.publish()
            search.find_smallest(deadline)
        reporter.publish()
        session.note(*self._shortfalls(session.result, search))

    def _problem(
        self, session: Session[Self, ExplainResult]
    ) -> tuple[ReasonProblem, decisions.WordedDecision]:
        model: Model
        given, classes, notes = self.input, list[str](), list[str]()
        spans: list[tuple[Number, Number]] = []
        if extension(self.file) == ".json":
            from verifier.commands.abnet.use import explained_model

            with session.reading([self.file]) as reading_notes:
                model, classes, table = explained_model(
                    self.file, self.reading, self.data, self.row, reading_notes
                )
            session.publish(as_read(session.result, [model]))
            if table is not None:
                given = table.row
                spans = (
                    table.spans if (self.radius, self.bounds, self.assume) == (None,) * 3 else []
                )
                session.publish(replace(session.result, within_columns=bool(spans)))
        else:
            (model,) = load_models(session, self.file)
        point = _grouped(model, given, notes)
        problem_box = self._box(model, point, spans)
        assumed = self._assumed(model, point, notes)
        session.note(*notes)
        session.progress("running")
        if (text := self.claim if self.ends_in is None else self.ends_in) is None:
            if not self.logits:
                check_decision(model)
            worded = decisions.made_by(model, point, classes)
        else:
            flag = "--claim" if self.ends_in is None else "--ends-in"
            formula = read_condition(flag, text, model, {x: at for at, x in enumerate(model.names)})
            if not self.logits:
                check_claim(model, formula)
            worded = decisions.claimed(model, point, formula, text, self.ends_in is not None)
        attention = model.attention
        if (
            self.ends_in is None
            and attention.is_unconditional
            and attention.schedule.count_before(1)
        ):
            session.note("the first output is in round 0; --ends-in asks about the long run")
        return ReasonProblem(model, worded.decision, point, problem_box, assumed), worded

    def _box(self, model: Model, point: Input, spans: Sequence[tuple[Number, Number]]) -> Box:
        """The least and the greatest member that each input may have when it is free."""
        if self.radius is None and self.bounds is None and not spans:
            return {}
        if not isinstance(model, Network):
            raise InputError(
                "--radius and --range are for networks; a program takes --assume", model.source
            )
        system, box = model.numbers, {}
        for at, (value,) in enumerate(point):
            low, high = self.bounds or (spans[at] if spans else (-system.greatest, system.greatest))
            # An end that is no member admits the member that it rounds to, if that is the input.
            if (
                not min(low, round_into(system, low))
                <= value
                <= max(high, round_into(system, high))
            ):
                name = shown(model.input_names[at])
                raise InputError(f"{name} = {compact_text(value)} is outside --range")
            if self.radius is not None:
                low, high = max(low, value - self.radius), min(high, value + self.radius)
            ((least, _),) = members_with(">=", min(low, value), system)
            ((_, greatest),) = members_with("<=", max(high, value), system)
            box[at] = least, greatest
        return box

    def _assumed(self, model: Model, point: Input, notes: list[str]) -> Condition:
        if self.assume is None:
            return Condition()
        places = {name: at for at, name in enumerate(model.input_names)}
        written = read_condition("--assume", self.assume, model, places)
        domain, names = start_domain(model)[0], _feature_names(model)
        assumed = assumption_of(written, domain, names, "--assume", notes).condition
        if not assumed.holds(flat(point)):
            raise InputError("--assume is false of the input that is to be explained")
        return assumed

    def _shortfalls(self, result: ExplainResult, search: ReasonSearch) -> list[str]:
        notes = []
        if self.contrast and search.contrast is None:
            notes.append("no input that flips the decision was found in the time")
        elif self.contrast and result.contrast is None:
            notes.append("there is no contrast, since no change that is allowed flips the decision")
        if self.smallest and not result.smallest:
            notes.append("whether there is a smaller reason was not decided in the time")
        if self.limits.seconds is None and not result.minimal:
            notes.append(
                f"without --timeout, open questions are given up after {USUAL_SECONDS:.0f} s"
            )
        return notes


def _grouped(model: Model, given: InputSpec, notes: list[str]) -> Input:
    """Read the input, with the bits of each one-hot number as one feature."""
    roundings: list[str] = []
    values = read_input(model, given, roundings)
    many = [f"{len(roundings):,} inputs were rounded, such as this one: {x}" for x in roundings[:1]]
    notes += many if len(roundings) > _MOST_ROUNDING_NOTES else roundings
    if not all(map(is_finite, values)):
        raise InputError("--input: only a finite input can be explained")
    if isinstance(model, BooleanModel) and (form := model.input_form):
        groups = [tuple(bits) for bits in form.split(values)]
        if any(form.decode(bits) is None for bits in groups):
            raise InputError("--input: the bits are not the form of a number")
        return tuple(groups)
    return tuple((real(value),) for value in values)


def _feature_names(model: Model) -> list[str]:
    if isinstance(model, BooleanModel) and model.input_form:
        return number_names(model.input_names, model.input_form, "input")
    return model.input_names


def _oracle(problem: ReasonProblem, choice: EngineChoice) -> Oracle | None:
    """Returns None for a recurrent network whose circuit would fill the memory."""
    if isinstance(network := problem.model, Network):
        from verifier.checks.reasons.unrolled import UnrolledOracle
        from verifier.engines.bounds.branch_and_bound import MAX_GATES

        if oracle := UnrolledOracle.of(problem, choice):
            return oracle
        costly = (
            x.neuron for x in network.nodes if not all(isinstance(w, int) for w in x.neuron.weights)
        )
        if sum(estimated_gates(neuron, network.arithmetic) for neuron in costly) > MAX_GATES:
            return None
    from verifier.checks.reasons.runs import RunOracle

    return RunOracle(problem, choice)


class _Reporter:
    """Publishes what the search has proved. It starts with the reason that keeps every input."""

    def __init__(
        self,
        session: Session[ExplainQuestion, ExplainResult],
        problem: ReasonProblem,
        worded: decisions.WordedDecision,
    ) -> None:
        self._session, self._problem, self._worded = session, problem, worded
        self._names = _feature_names(problem.model)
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
