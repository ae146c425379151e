"""Runs a check in a process of its own, so that its limits hold whatever the check is doing."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Generic, TypeVar

from verifier.errors import GaveUp
from verifier.results import CheckResult
from verifier.runtime.workers import Pool

T = TypeVar("T")
R = TypeVar("R", bound=CheckResult)

# Called with a few words about what the check is doing.
Progress = Callable[[str], None]

OUT_OF_TIME = "out of time"

_GRACE_SECONDS = 0.7
_SECONDS_BETWEEN_LOOKS = 0.05
_RESULT, _PROGRESS = "result", "progress"


class Channel(Generic[T]):
    """A check's line to its supervisor."""

    def __init__(self, send: Callable[[Any], None]) -> None:
        self._send = send

    def publish(self, result: T, attached: Mapping[str, object] | None = None) -> None:
        """This is the answer if the check is stopped before it has a better one. What is attached
        here arrives with it, or neither does.
        """
        self._send((_RESULT, (result, attached or {})))

    def progress(self, text: str) -> None:
        self._send((_PROGRESS, text))

    def attach(self, name: str, content: object) -> None:
        """It comes back with the result, even if the check is stopped."""
        self._send((name, content))


@dataclass
class Supervised(Generic[T]):
    result: T
    # Why the check was cut short, if it was.
    interruption: str | None = OUT_OF_TIME
    attached: dict[str, Any] = field(default_factory=dict)
    # Whether the check, or one of its workers, was stopped at the limit on memory.
    met_memory_limit: bool = False


def supervise(
    check: Callable[[Channel[T]], T],
    default: T,
    seconds: float | None,
    progress: Progress | None = None,
    most_bytes: int | None = None,
) -> Supervised[T]:
    outcome = Supervised(default)

    def on_report(message: tuple[str, Any]) -> None:
        kind, payload = message
        if kind == _RESULT:
            outcome.result, attached = payload
            outcome.attached |= attached
        elif kind != _PROGRESS:
            outcome.attached[kind] = payload
        elif progress is not None:
            progress(payload)

    def on_result(result: T | GaveUp) -> None:
        if isinstance(result, GaveUp):
            outcome.interruption = result.reason
        else:
            outcome.result, outcome.interruption = result, None

    def watch(limit: int) -> None:
        """The largest worker goes first, since the others may still find the answer."""
        from verifier.runtime import memory

        if pool.is_busy and (over := memory.processes_over(pid, limit)):
            outcome.met_memory_limit = True
            memory.kill(next((each for each in reversed(over) if each != pid), pid))
        if pool.is_busy:
            pool.after(_SECONDS_BETWEEN_LOOKS, partial(watch, limit))

    with Pool(_GRACE_SECONDS) as pool:
        pid = pool.start(partial(_work, check), on_result, on_report)
        if most_bytes is not None:
            watch(most_bytes)
        pool.run(lambda: False, seconds)
    return outcome


def gave_up(result: R, answer: GaveUp) -> R:
    return replace(result, method="every engine gave up", notes=(*result.notes, answer.reason))


def _work(check: Callable[[Channel[T]], T], send: Callable[[Any], None]) -> T:
    return check(Channel(send))
