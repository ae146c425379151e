"""The questions about the long run: halting, transient time, fixed points and attractors."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self, TypeVar

from bnlogic.lowering.dynamics import LoweredModel
from bnlogic.models.base import Model
from bnlogic.models.domains import start_count
from bnlogic.models.fixing import from_any_state
from bnlogic.models.network import Network
from bnlogic.numbers.system import Number
from bnlogic.numbers.text import exact_text
from verifier.checks.dynamics import replayed_orbit, replayed_start
from verifier.checks.halting import HaltingProof, check_halting
from verifier.commands.question import (
    Question,
    load_models,
    show_runs,
    without_certificate,
)
from verifier.engines.attractors.portfolio import answer
from verifier.engines.attractors.questions import Ask, Census, Longest, LongRunQuery
from verifier.errors import GaveUp
from verifier.evidence.display import ROUNDS_AFTER, ShownRun, run_arguments
from verifier.formats.tables.csv_writer import csv_text
from verifier.results import (
    Attractor,
    AttractorsResult,
    DynamicsResult,
    FixedPointsResult,
    HaltingCounterexample,
    HaltingResult,
    TransientResult,
    Verdict,
)
from verifier.runtime.session import Session

R = TypeVar("R", bound=DynamicsResult)


@dataclass(frozen=True, kw_only=True)
class DynamicsQuestion(Question[R]):
    file: str
    all_states: bool = False

    def load(self, session: Session[Self, R]) -> Model:
        (model,) = load_models(session, self.file)
        model = from_any_state(model) if self.all_states else model
        session.publish(
            replace(session.result, variables=model.names, start_count=start_count(model))
        )
        return model

    def known(self, periods: list[int], time: int) -> str:
        """Put into words, for an `unknown`, that runs with these periods and this transient time
        have been found.
        """
        return f"there are attractors of period {', '.join(map(str, periods))}"

    def establish(self, session: Session[Self, R], periods: list[int], time: int) -> None:
        if periods:
            session.establish(self.known(periods, time))


@dataclass(frozen=True, kw_only=True)
class HaltingQuestion(DynamicsQuestion[HaltingResult]):
    def draft(self) -> HaltingResult:
        return HaltingResult(verdict=Verdict.UNKNOWN, file=self.file)

    def known(self, periods: list[int], time: int) -> str:
        return f"if it halts, its time is at least {time:,}"

    def decide(self, session: Session[Self, HaltingResult]) -> None:
        model = self.load(session)
        found = check_halting(model, self.choice, partial(self.establish, session))
        if isinstance(found, GaveUp):
            session.give_up(found)
            return
        result = replace(session.result, method=found.method)
        if isinstance(found, HaltingProof):
            session.publish(replace(result, verdict=Verdict.PROVED, time=found.time))
            self._store(session, model, found.time, proved=True)
            return
        round, arguments = found.failure.round, run_arguments(model, found.inputs)
        example = HaltingCounterexample(
            input=dict(zip(model.input_names, found.inputs, strict=True)),
            round=round,
            reason=found.failure.reason.value,
            replayed=found.replayed,
            replay=(*arguments, "--rounds", str(min(round + 20, 1000)), "--trace"),
        )
        session.publish(replace(result, verdict=Verdict.REFUTED, counterexample=example))
        show_runs(session, lambda: [ShownRun(model, found.inputs, round + ROUNDS_AFTER)])
        self._store(session, model, round, proved=False)

    def _store(
        self, session: Session[Self, HaltingResult], model: Model, time: int, proved: bool
    ) -> None:
        if isinstance(model, Network) and model.arithmetic.is_ieee:
            without_certificate(session, "an IEEE format has no one-hot form to store facts about")
        elif self.extras.certificate or self.extras.export:
            from verifier.commands.storing import Store
            from verifier.formats.certificate import Halts

            store = Store(Halts(time), [(model, None)], self.choice, self.extras, session)
            store.halting(time, partial(store.certifier.halting, time) if proved else None)


@dataclass(frozen=True, kw_only=True)
class TransientQuestion(DynamicsQuestion[TransientResult]):
    def draft(self) -> TransientResult:
        return TransientResult(verdict=Verdict.UNKNOWN, file=self.file, all_states=self.all_states)

    def known(self, periods: list[int], time: int) -> str:
        return f"the transient time is at least {time:,}"

    def decide(self, session: Session[Self, TransientResult]) -> None:
        model = self.load(session)
        lowered, query = LoweredModel(model), LongRunQuery(Ask.TRANSIENT)
        found = answer(lowered.dynamics(), query, self.choice, partial(self.establish, session))
        if isinstance(found, GaveUp):
            session.give_up(found)
            return
        assert isinstance(found, Longest)
        inputs = replayed_start(lowered, found)
        witness = dict(zip(model.input_names, inputs, strict=True))
        proved = replace(session.result, verdict=Verdict.PROVED, method=found.method)
        session.publish(replace(proved, time=found.time, witness=witness))
        show_runs(session, lambda: [ShownRun(model, inputs, found.time + 1)])


@dataclass(frozen=True, kw_only=True)
class CensusQuestion(DynamicsQuestion[R]):
    """It counts attractors and lists `limit` of them. Its `extras.output` is the file of --csv."""

    limit: int

    def take_census(
        self, session: Session[Self, R], query: LongRunQuery
    ) -> tuple[Census, list[Attractor]] | None:
        """Count the attractors. Returns None if the engines have given up, which the session has
        then been told.
        """
        model = self.load(session)
        lowered, anywhere = LoweredModel(model), from_any_state(model)
        found = answer(lowered.dynamics(), query, self.choice, partial(self.establish, session))
        if isinstance(found, GaveUp):
            session.give_up(found)
            return None
        assert isinstance(found, Census)
        orbits = [replayed_orbit(lowered, anywhere, each, self.limit) for each in found.cycles]
        return found, [
            Attractor(
                x.period, tuple(dict(zip(model.names, y, strict=True)) for y in x.states), x.basin
            )
            for x in sorted(orbits, key=lambda orbit: (orbit.period, orbit.states))
        ]

    def with_table(
        self,
        result: R,
        attached: Mapping[str, Any],
        titles: list[str],
        rows: Iterable[tuple[Sequence[object], dict[str, Number]]],
        truncated: bool,
    ) -> tuple[R, dict[str, str | bytes]]:
        """Conclude with a CSV file, each row of which has labels under `titles`, then a state."""
        path = self.extras.output
        if path is None or result.verdict is not Verdict.PROVED:
            return super().conclude(result, attached)
        cells = ([*labels, *map(exact_text, state.values())] for labels, state in rows)
        table = csv_text([*titles, *result.variables], cells)
        extent = "only the listed states; raise --limit for more" if truncated else "every state"
        noted = replace(result, notes=(*result.notes, f"{path} has {extent}"))
        noted, contents = super().conclude(noted, attached)
        return noted, contents | {path: table}


@dataclass(frozen=True, kw_only=True)
class FixedPointsQuestion(CensusQuestion[FixedPointsResult]):
    def draft(self) -> FixedPointsResult:
        return FixedPointsResult(
            verdict=Verdict.UNKNOWN, file=self.file, all_states=self.all_states
        )

    def decide(self, session: Session[Self, FixedPointsResult]) -> None:
        if found := self.take_census(session, LongRunQuery(Ask.FIXED_POINTS, self.limit)):
            census, listed = found
            count, states = census.by_period.get(1, 0), tuple(each.states[0] for each in listed)
            proved = replace(session.result, verdict=Verdict.PROVED, method=census.method)
            session.publish(
                replace(proved, count=count, states=states, truncated=count > len(states))
            )

    def conclude(
        self, result: FixedPointsResult, attached: Mapping[str, Any]
    ) -> tuple[FixedPointsResult, dict[str, str | bytes]]:
        rows = (((), state) for state in result.states)
        return self.with_table(result, attached, [], rows, result.truncated)


@dataclass(frozen=True, kw_only=True)
class AttractorsQuestion(CensusQuestion[AttractorsResult]):
    basins: bool

    def draft(self) -> AttractorsResult:
        return AttractorsResult(verdict=Verdict.UNKNOWN, file=self.file, all_states=self.all_states)

    def decide(self, session: Session[Self, AttractorsResult]) -> None:
        if found := self.take_census(
            session, LongRunQuery(Ask.ATTRACTORS, self.limit, self.basins)
        ):
            census, listed = found
            count = sum(census.by_period.values())
            result = replace(
                session.result,
                verdict=Verdict.PROVED,
                method=census.method,
                count=count,
                by_period=dict(sorted(census.by_period.items())),
                attractors=tuple(listed),
                truncated=count > len(listed) or any(each.truncated for each in listed),
            )
            session.publish(result)

    def conclude(
        self, result: AttractorsResult, attached: Mapping[str, Any]
    ) -> tuple[AttractorsResult, dict[str, str | bytes]]:
        titles = ["attractor", "period", *["basin"] * self.basins, "round"]
        rows = (
            ([number, each.period, *[exact_text(each.basin or 0)] * self.basins, round], state)
            for number, each in enumerate(result.attractors, 1)
            for round, state in enumerate(each.states)
        )
        return self.with_table(result, attached, titles, rows, result.truncated)
