"""Supervised work for the program that has called one of our public functions."""

from collections.abc import Callable
from typing import Any, TypeVar

from verifier.runtime.limits import Limits
from verifier.runtime.supervision import Channel, Progress, Reply, supervise

T = TypeVar("T")


def supervise_safely(
    work: Callable[[Channel[T]], T], default: T, limits: Limits, progress: Progress | None = None
) -> Reply[T]:
    return supervise(work, default, limits.seconds, progress, limits.bytes)


def isolated(work: Callable[[Channel[Any]], T]) -> T:
    default: Any = None
    result: T = supervise_safely(work, default, Limits(None, None)).result
    return result
