"""Arguments that several commands share."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

from verifier.commands.extras import Extras
from verifier.commands.question import Question
from verifier.engines.solvers.choice import EngineChoice
from verifier.errors import InputError
from verifier.results import EquivResult
from verifier.runtime.limits import Limits
from verifier.runtime.session import Session
from verifier.runtime.supervision import Channel, Progress


def engine_choice(engine: str) -> EngineChoice:
    if engine not in list(EngineChoice):
        raise InputError(f"--engine is one of {', '.join(EngineChoice)}")
    return EngineChoice(engine)


@dataclass(frozen=True, kw_only=True)
class _FunctionQuestion(Question[EquivResult]):
    check: Callable[[Channel[EquivResult]], EquivResult]
    blank: EquivResult

    def draft(self) -> EquivResult:
        return self.blank

    def decide(self, session: Session[Self, EquivResult]) -> None:
        session.publish(self.check(session))


def run_check(
    check: Callable[[Channel[EquivResult]], EquivResult],
    blank: EquivResult,
    limits: Limits,
    progress: Progress | None,
    extras: Extras,
) -> EquivResult:
    """For `abnet_export`, which has no `Question` of its own."""
    return _FunctionQuestion(check=check, blank=blank, limits=limits, extras=extras).ask(progress)
