"""Arguments that several commands share, and how a check is run under them."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from bnlogic.numbers.system import System
from verifier.checks.supervision import Channel, Progress, supervise
from verifier.engines.portfolio import EngineChoice
from verifier.errors import InputError
from verifier.results import EquivResult, Verdict

R = TypeVar("R", bound=EquivResult)


def engine_choice(engine: str) -> EngineChoice:
    if engine not in list(EngineChoice):
        raise InputError(f"--engine is one of {', '.join(EngineChoice)}")
    return EngineChoice(engine)


def system_of(system: str | tuple[int, int, int]) -> System:
    parts = system.strip("() ").replace(",", " ").split() if isinstance(system, str) else system
    if len(parts) != 3 or not all(str(part).isdecimal() and len(str(part)) < 100 for part in parts):
        raise InputError("--system is three whole numbers, P,Q,BASE, such as 4,2,2")
    try:
        return System(*map(int, parts))
    except ValueError as error:
        raise InputError(f"--system: {error}") from None


def run_check(
    check: Callable[[Channel[R]], R], blank: R, timeout: float | None, progress: Progress | None
) -> R:
    """`blank` is the result if the check is stopped before it has published one."""
    if timeout is not None and not timeout > 0:
        raise InputError("--timeout is a number of seconds above 0")
    started = time.monotonic()
    outcome = supervise(check, blank, timeout, progress)
    result = replace(outcome.result, seconds=time.monotonic() - started)
    if outcome.interruption and result.verdict is Verdict.UNKNOWN:
        return replace(result, method=outcome.interruption)
    return result
