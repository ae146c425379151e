"""What every command that decides something has in common: a question, and how it is asked."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Generic, Self, TypeVar

from bnlogic.models.base import Model
from bnlogic.models.network import Network
from verifier.commands.extras import CERTIFICATE, EXCERPT, EXPORT, VCD, Extras
from verifier.engines.solvers.choice import EngineChoice
from verifier.errors import GaveUp
from verifier.evidence.display import ShownRun
from verifier.formats.arguments.reading import Reading
from verifier.formats.files import write_all
from verifier.results import CheckResult, Verdict
from verifier.runtime.hosting import supervise_safely
from verifier.runtime.limits import Limits
from verifier.runtime.session import Session
from verifier.runtime.supervision import Channel, OutOfTime, Progress, Reply
from verifier.runtime.workers import OutOfMemory

R = TypeVar("R", bound=CheckResult)


@dataclass(frozen=True, kw_only=True)
class Question(ABC, Generic[R]):
    """A command's checked arguments. It is pickled, so it holds nothing but data."""

    limits: Limits
    extras: Extras
    choice: EngineChoice = EngineChoice.AUTO
    reading: Reading = field(default_factory=Reading)

    @abstractmethod
    def draft(self) -> R:
        """The `unknown` that the user gets if the check is stopped before it has read anything."""

    @abstractmethod
    def decide(self, session: Session[Self, R]) -> None:
        """Publish ever better results. This runs in the check's own process and writes no file."""

    def conclude(self, result: R, attached: Mapping[str, Any]) -> tuple[R, dict[str, str | bytes]]:
        """The final result, and the content of each file to write, in the caller's process."""
        return self.extras.contents(result, attached)

    def ask(self, progress: Progress | None) -> R:
        """Decide the question within its limits, then write all of its files or none."""
        started = time.monotonic()
        work, inputs = partial(_decide, self), self.extras.inputs
        reply = supervise_safely(work, self.draft(), self.limits, progress, inputs)
        result = replace(_explained(reply), seconds=time.monotonic() - started)
        result, contents = self.conclude(result, reply.attached)
        write_all(contents)
        return result


def _decide(question: Question[R], channel: Channel[R]) -> R:
    session = Session(question, question.draft(), channel)
    question.decide(session)
    return session.result


def _explained(reply: Reply[R]) -> R:
    """An `unknown` says why the check was stopped."""
    result, stop = reply.result, reply.interruption
    if result.verdict is not Verdict.UNKNOWN:
        return result
    if reply.met_memory_limit and isinstance(stop, OutOfTime):
        result = replace(result, notes=(*result.notes, "an engine was stopped by --memory"))
    elif reply.met_memory_limit:
        stop = OutOfMemory()
    return result if stop is None else replace(result, method=stop.reason)


def load_models(
    session: Session[Question[R], R], *paths: str, keeps_blocks: bool = False
) -> list[Model]:
    """Read the files as the request says, and record in the result how they were read."""
    with session.reading(paths) as notes:
        models = session.request.reading.load(paths, notes, keeps_blocks)
    session.publish(as_read(session.result, models))
    return models


def as_read(result: R, models: Sequence[Model]) -> R:
    """The result with all that makes its claim differ from one about the plain files."""

    def of(network: Network) -> str:
        operators = " and ".join(network.approximated)
        return f"{network.arithmetic}{f', with {operators} approximated' if operators else ''}"

    networks = [model for model in models if isinstance(model, Network)]
    return replace(
        result,
        arithmetic=", against ".join(dict.fromkeys(map(of, networks))) or None,
        fix={name: value for model in models for name, value in model.fixed.items()},
        rounded=tuple(dict.fromkeys(x.source for x in networks if "--system" in x.flags)),
    )


def show_runs(session: Session[Question[R], R], runs: Callable[[], list[ShownRun]]) -> None:
    """Attach what a report and a waveform need of the runs behind a result."""
    if session.request.extras.vcd is not None:
        from verifier.evidence.waveform import vcd_text

        session.attach(VCD, vcd_text(runs()))
    if session.request.extras.report is not None:
        from verifier.evidence.excerpt import excerpt_of

        session.attach(EXCERPT, [excerpt_of(each) for each in runs()])


CIRCUIT_NOT_STORED = "the kernel reads no self-feeding circuit; translate it to .bnl first"


def without_certificate(channel: Channel[Any], reason: str) -> None:
    for kind in (CERTIFICATE, EXPORT):
        channel.attach(kind, GaveUp(reason))
