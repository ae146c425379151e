"""`verify equiv`."""

import os
from dataclasses import replace
from functools import partial

from verifier.checks.equivalence import check_equivalence
from verifier.checks.supervision import Channel, Progress
from verifier.commands.options import engine_choice, run_check
from verifier.engines.portfolio import EngineChoice
from verifier.errors import InputError
from verifier.formats.fixing import FixSpec, load_fixed
from verifier.results import EquivResult, Verdict


def equiv(
    left: str | os.PathLike[str],
    right: str | os.PathLike[str],
    *,
    first: int | None = None,
    by_name: bool = False,
    fix: FixSpec | None = None,
    engine: str = "auto",
    timeout: float | None = None,
    progress: Progress | None = None,
) -> EquivResult:
    """Decide whether two files print the same sequence of outputs on every input.

    `first` limits the claim to that many outputs. `by_name` pairs inputs and outputs by name and
    not by position. `progress` is called with a few words whenever the work moves on.
    """
    if first is not None and first < 1:
        raise InputError("--first is at least 1")
    blank = EquivResult(
        verdict=Verdict.UNKNOWN, left=os.fspath(left), right=os.fspath(right), first=first
    )
    return run_check(
        partial(_check, blank, by_name, fix, engine_choice(engine)), blank, timeout, progress
    )


def _check(
    blank: EquivResult,
    by_name: bool,
    fix: FixSpec | None,
    choice: EngineChoice,
    channel: Channel[EquivResult],
) -> EquivResult:
    notes: list[str] = []
    channel.progress(f"reading {blank.left} and {blank.right}")
    left, right = load_fixed([blank.left, blank.right], fix, notes)

    def publish(result: EquivResult) -> None:
        channel.publish(result)
        channel.progress(stage_of(result))

    started = replace(blank, notes=tuple(notes))
    return check_equivalence(left, right, started, choice, publish, channel.progress, by_name)


def stage_of(result: EquivResult) -> str:
    if result.verdict is Verdict.UNKNOWN:
        return result.established or "proving"
    return f"{result.verdict}; working out the details"
