"""Runs work in a process of its own, so that its limits hold whatever the work is doing.

`supervise` forks the caller, so it is for processes of our own. The public functions go through
`hosting`, which is safe in any program.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Generic, TypeVar

from verifier.errors import GaveUp
from verifier.runtime.workers import Pool

T = TypeVar("T")

# Called with a few words about what the check is doing.
Progress = Callable[[str], None]

_GRACE_SECONDS = 0.7
_SECONDS_BETWEEN_LOOKS = 0.05


@dataclass(frozen=True)
class OutOfTime(GaveUp):
    reason: str = "out of time"


@dataclass
class Reply(Generic[T]):
    """All that comes back from supervised work, whether it ended or was stopped."""

    result: T
    # Why the work did not return, or None if it did.
    interruption: GaveUp | None = field(default_factory=OutOfTime)
    attached: dict[str, Any] = field(default_factory=dict)
    # The files that were being read when the work was interrupted.
    reading: tuple[str, ...] = ()
    # Whether the work, or one of its workers, was stopped at the limit on memory.
    met_memory_limit: bool = False


class Channel(Generic[T]):
    """The line from supervised work to its supervisor. A message is some fields of the `Reply`, or
    the text of a progress report.
    """

    def __init__(self, send: Callable[[Any], None]) -> None:
        self.send = send

    def publish(self, result: T, attached: Mapping[str, object] | None = None) -> None:
        """Make this the result if the work is stopped before it has a better one. What is attached
        here arrives with the result, or neither does.
        """
        self.send({"result": result, "attached": attached or {}})

    def progress(self, text: str) -> None:
        self.send(text)

    def attach(self, name: str, content: object) -> None:
        """The content comes back in the reply, even if the work is stopped."""
        self.send({"attached": {name: content}})

    @contextmanager
    def reading(self, paths: Sequence[str]) -> Iterator[list[str]]:
        """Blame these files for a crash inside the block. Gives a list for the readers' notes."""
        self.progress(f"reading {' and '.join(paths)}")
        self.send({"reading": tuple(paths)})
        yield []
        self.send({"reading": ()})


def supervise(
    work: Callable[[Channel[T]], T],
    default: T,
    seconds: float | None,
    progress: Progress | None = None,
    most_bytes: int | None = None,
    is_abandoned: Callable[[], bool] | None = None,
) -> Reply[T]:
    """`default` is the result until the work publishes one. The work is stopped as if it were out
    of time as soon as `is_abandoned` holds.
    """
    reply, abandoned = Reply(default), False

    def on_report(message: str | dict[str, Any]) -> None:
        if not isinstance(message, str):
            reply.attached |= message.pop("attached", {})
            vars(reply).update(message)
        elif progress is not None:
            progress(message)

    def on_result(result: T | GaveUp) -> None:
        if isinstance(result, GaveUp):
            reply.interruption = result
        else:
            reply.result, reply.interruption = result, None

    def watch() -> None:
        nonlocal abandoned
        if pool.is_busy:
            abandoned = is_abandoned is not None and is_abandoned()
            reply.met_memory_limit |= most_bytes is not None and _shed(pid, most_bytes)
            pool.after(_SECONDS_BETWEEN_LOOKS, watch)

    with Pool(_GRACE_SECONDS) as pool:
        pid = pool.start(partial(_with_channel, work), on_result, on_report)
        if most_bytes is not None or is_abandoned is not None:
            watch()
        pool.run(lambda: abandoned, seconds)
    return reply


def _shed(pid: int, limit: int) -> bool:
    """Kill one process if the family of `pid` is over the limit, and say whether it was. The
    largest worker goes first, since the others may still find the answer.
    """
    from verifier.runtime import memory

    if over := memory.processes_over(pid, limit):
        memory.kill(next((each for each in reversed(over) if each != pid), pid))
    return bool(over)


def _with_channel(work: Callable[[Channel[T]], T], send: Callable[[Any], None]) -> T:
    return work(Channel(send))
