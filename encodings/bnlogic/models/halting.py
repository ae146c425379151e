"""Whether one run halts, by the plain simulator."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import count
from typing import overload

from bnlogic.models.attention import Every
from bnlogic.models.base import Model
from bnlogic.models.simulator import RawOutput, Run
from bnlogic.numbers.system import Number


class Reason(StrEnum):
    CYCLE = "cycle"
    EARLY_OUTPUT = "early-output"
    SILENT_FIXED_POINT = "silent-fixed-point"


@dataclass(frozen=True)
class NotHalting:
    reason: Reason
    # The round of the early output, of the silent fixed point, or the first in the cycle.
    round: int
    output: RawOutput | None = None


def attractor_of(
    model: Model, inputs: Sequence[Number], most: float = math.inf
) -> tuple[int, int] | None:
    """A run's transient time and its period, unless finding them takes over `most` rounds."""
    run = Run(model, inputs)
    while run.period is None and run.round < most:
        run.step()
    return None if run.period is None else (_entry(model, inputs, run.period), run.period)


def _entry(model: Model, inputs: Sequence[Number], period: int) -> int:
    behind, ahead = Run(model, inputs), Run(model, inputs)
    ahead.advance_to(period)
    while behind.state != ahead.state:
        behind.step()
        ahead.step()
    return behind.round


@overload
def run_to_halt(model: Model, inputs: Sequence[Number]) -> RawOutput | NotHalting: ...
@overload
def run_to_halt(
    model: Model, inputs: Sequence[Number], most: float
) -> RawOutput | NotHalting | None: ...
def run_to_halt(
    model: Model, inputs: Sequence[Number], most: float = math.inf
) -> RawOutput | NotHalting | None:
    """The first output, if the output rounds are exactly those of a fixed point. None if that is
    still open after `most` rounds.
    """
    run = Run(model, inputs)
    while run.changes():
        if run.round > most:
            return None
        if run.is_output_round():
            return NotHalting(Reason.EARLY_OUTPUT, run.round, run.output())
        if run.period is not None:
            return NotHalting(Reason.CYCLE, _entry(model, inputs, run.period))
        run.step()
    if not run.is_output_round():
        return NotHalting(Reason.SILENT_FIXED_POINT, run.round)
    schedule = model.attention.schedule
    if isinstance(schedule, Every) and schedule.step == 1:
        return run.output()
    skipped = next(round for round in count(run.round) if schedule.next_from(round) != round)
    return NotHalting(Reason.SILENT_FIXED_POINT, skipped)
