"""Arguments that several commands share, and how a check is run under them."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from bnlogic.numbers.system import System
from verifier.checks.supervision import Channel, Progress, supervise
from verifier.engines.portfolio import EngineChoice
from verifier.errors import InputError
from verifier.results import CheckResult, Verdict

R = TypeVar("R", bound=CheckResult)


def engine_choice(engine: str) -> EngineChoice:
    if engine not in list(EngineChoice):
        raise InputError(f"--engine is one of {', '.join(EngineChoice)}")
    return EngineChoice(engine)


def wholes(given: str | tuple[int, ...], count: int, complaint: str) -> list[int]:
    parts = given.strip("() ").replace(",", " ").split() if isinstance(given, str) else given
    if len(parts) != count or not all(str(x).isdecimal() and len(str(x)) < 100 for x in parts):
        raise InputError(complaint)
    return list(map(int, parts))


def system_of(system: str | tuple[int, int, int]) -> System:
    try:
        return System(
            *wholes(system, 3, "--system is three whole numbers, P,Q,BASE, such as 4,2,2")
        )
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
