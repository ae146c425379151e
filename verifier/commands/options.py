"""Arguments that several commands share, and how a check is run under them."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from bnlogic.models.base import Model
from bnlogic.models.network import Network
from verifier.commands.extras import CERTIFICATE, EXCERPT, EXPORT, VCD, Extras
from verifier.engines.solvers.choice import EngineChoice
from verifier.errors import GaveUp, InputError
from verifier.evidence.display import ShownRun
from verifier.results import CheckResult, Verdict
from verifier.runtime.limits import Limits
from verifier.runtime.supervision import OUT_OF_TIME, Channel, Progress, supervise

R = TypeVar("R", bound=CheckResult)


def engine_choice(engine: str) -> EngineChoice:
    if engine not in list(EngineChoice):
        raise InputError(f"--engine is one of {', '.join(EngineChoice)}")
    return EngineChoice(engine)


def run_check(
    check: Callable[[Channel[R]], R],
    blank: R,
    limits: Limits,
    progress: Progress | None,
    extras: Extras,
) -> R:
    """`blank` is the result if the check is stopped before it has published one."""
    started = time.monotonic()
    outcome = supervise(check, blank, limits.seconds, progress, limits.bytes)
    result = replace(outcome.result, seconds=time.monotonic() - started)
    if outcome.interruption and result.verdict is Verdict.UNKNOWN:
        result = replace(result, method=outcome.interruption)
    if outcome.met_memory_limit and result.verdict is Verdict.UNKNOWN:
        if outcome.interruption == OUT_OF_TIME:
            result = replace(result, notes=(*result.notes, "an engine was stopped by --memory"))
        else:
            result = replace(result, method="out of memory")
    return extras.write(result, outcome.attached)


def show_runs(runs: Callable[[], list[ShownRun]], extras: Extras, channel: Channel[Any]) -> None:
    """Attach what a report and a waveform need of the runs behind a result."""
    if extras.vcd is not None:
        from verifier.evidence.waveform import vcd_text

        channel.attach(VCD, vcd_text(runs()))
    if extras.report is not None:
        from verifier.evidence.excerpt import excerpt_of

        channel.attach(EXCERPT, [excerpt_of(each) for each in runs()])


def without_certificate(reason: str, channel: Channel[Any]) -> None:
    for kind in (CERTIFICATE, EXPORT):
        channel.attach(kind, GaveUp(reason))


def as_read(result: R, models: Sequence[Model]) -> R:
    """With all that makes its claim differ from one about the plain files."""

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
