"""`verify explain`."""

import os
import time
from dataclasses import dataclass, replace
from typing import Self

from bnlogic.models.base import Model
from bnlogic.numbers.system import Number
from verifier.checks.logits import check_claim, check_decision
from verifier.checks.reasons import decisions
from verifier.checks.reasons.features import Span, assumed_of, free_box, read_point
from verifier.checks.reasons.oracles import oracle_for
from verifier.checks.reasons.problem import ReasonProblem
from verifier.checks.reasons.search import ReasonSearch
from verifier.commands.extras import Extras, PathSpec
from verifier.commands.options import engine_choice
from verifier.commands.question import Question, as_read, load_models
from verifier.commands.reason_reporter import ReasonReporter
from verifier.errors import InputError
from verifier.formats.arguments.conditions import read_condition
from verifier.formats.arguments.fixing import FixSpec
from verifier.formats.arguments.inputs import Given, InputSpec
from verifier.formats.arguments.neighbourhoods import RangeSpec, read_radius, read_range
from verifier.formats.arguments.reading import Reading
from verifier.formats.arguments.systems import SystemSpec
from verifier.formats.models import extension
from verifier.results import ExplainResult, Verdict
from verifier.runtime.limits import Limits, MemorySpec
from verifier.runtime.session import Session
from verifier.runtime.supervision import Progress

# Without a time limit, open questions are given up after so long.
USUAL_SECONDS = 60.0
# The search ends by itself after this share of the time limit, so that its last gains are reported.
_SHARE_OF_THE_LIMIT = 0.93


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
    bounds: Span | None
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
        reporter = ReasonReporter(session, problem, worded)
        oracle = oracle_for(problem, self.choice)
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
        spans: list[Span] = []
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
        point = read_point(model, given, notes)
        problem_box = free_box(model, point, self.radius, self.bounds, spans)
        assumed = assumed_of(model, point, self.assume, notes)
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
