"""Runs a check in a process of its own, so that a timeout holds whatever the check is doing."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Generic, TypeVar

from verifier.engines.answers import GaveUp
from verifier.engines.workers import Pool

T = TypeVar("T")

# Called with a few words about what the check is doing.
Progress = Callable[[str], None]

_GRACE_SECONDS = 0.7
_RESULT, _PROGRESS = "result", "progress"


class Channel(Generic[T]):
    """A check's line to its supervisor."""

    def __init__(self, send: Callable[[Any], None]) -> None:
        self._send = send

    def publish(self, result: T) -> None:
        """This is the answer if the check is stopped before it has a better one."""
        self._send((_RESULT, result))

    def progress(self, text: str) -> None:
        self._send((_PROGRESS, text))

    def attach(self, name: str, content: object) -> None:
        """It comes back with the result, even if the check is stopped."""
        self._send((name, content))


@dataclass
class Supervised(Generic[T]):
    result: T
    # Why the check was cut short, if it was.
    interruption: str | None = "out of time"
    attached: dict[str, Any] = field(default_factory=dict)


def supervise(
    check: Callable[[Channel[T]], T],
    default: T,
    seconds: float | None,
    progress: Progress | None = None,
) -> Supervised[T]:
    outcome = Supervised(default)

    def on_report(message: tuple[str, Any]) -> None:
        kind, payload = message
        if kind == _RESULT:
            outcome.result = payload
        elif kind != _PROGRESS:
            outcome.attached[kind] = payload
        elif progress is not None:
            progress(payload)

    def on_result(result: T | GaveUp) -> None:
        if isinstance(result, GaveUp):
            outcome.interruption = result.reason
        else:
            outcome.result, outcome.interruption = result, None

    with Pool(_GRACE_SECONDS) as pool:
        pool.start(partial(_work, check), on_result, on_report)
        pool.run(lambda: False, seconds)
    return outcome


def _work(check: Callable[[Channel[T]], T], send: Callable[[Any], None]) -> T:
    return check(Channel(send))
