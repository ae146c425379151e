"""The questions about the long run: what they share, halting and transient time."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self, TypeVar

from bnlogic.lowering.dynamics import LoweredModel
from bnlogic.models.base import Model
from bnlogic.models.domains import start_count
from bnlogic.models.fixing import from_any_state
from bnlogic.models.network import Network
from bnlogic.models.self_feeding import SelfFeedingCircuit
from verifier.checks.dynamics import replayed_start
from verifier.checks.halting import HaltingProof, check_halting
from verifier.checks.starts import Starts
from verifier.commands.question import (
    CIRCUIT_NOT_STORED,
    Question,
    load_models,
    show_runs,
    without_certificate,
)
from verifier.engines.attractors.portfolio import answer
from verifier.engines.attractors.questions import Ask, Longest, LongRunQuery
from verifier.errors import GaveUp
from verifier.evidence.display import ROUNDS_AFTER, ShownRun, run_arguments
from verifier.results import (
    DynamicsResult,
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
    assume: str | None = None

    def load_starts(self, session: Session[Self, R], flag: str = "--assume") -> Starts:
        """Read the model and its start states. `flag` is what the user calls `assume`."""
        model = self.load(session)
        with session.reading([self.file]) as notes:
            starts = Starts(model, self.assume, flag, notes)
        if self.assume is not None:
            session.publish(replace(session.result, start_count=starts.count()))
        return starts

    def load(self, session: Session[Self, R]) -> Model:
        (model,) = load_models(session, self.file)
        model = from_any_state(model) if self.all_states else model
        count = start_count(model) if self.assume is None else None
        session.publish(replace(session.result, variables=model.state_names, start_count=count))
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
        elif isinstance(model, SelfFeedingCircuit):
            without_certificate(session, CIRCUIT_NOT_STORED)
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
        if self.extras.certificate:
            from verifier.commands.certifying import certify_transient

            certify_transient(session, model, found.time, inputs)
