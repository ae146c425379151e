"""Whether one run halts, by the plain simulator."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import count

from bnlogic.models.attention import Every
from bnlogic.models.base import Model
from bnlogic.models.simulator import Output, Run
from bnlogic.numbers.system import Number


class Reason(StrEnum):
    CYCLE = "cycle"
    EARLY_OUTPUT = "early-output"
    SILENT_FIXED_POINT = "silent-fixed-point"


@dataclass(frozen=True)
class NotHalting:
    reason: Reason
    # Of the early output, of the silent fixed point, or one in which the run is in its cycle.
    round: int
    output: Output | None = None


def run_to_halt(model: Model, inputs: Sequence[Number]) -> Output | NotHalting:
    """The first output, if the output rounds are exactly those of a fixed point."""
    run = Run(model, inputs)
    while run.changes():
        if run.is_output_round():
            return NotHalting(Reason.EARLY_OUTPUT, run.round, run.output())
        if run.period is not None:
            return NotHalting(Reason.CYCLE, run.round)
        run.step()
    if not run.is_output_round():
        return NotHalting(Reason.SILENT_FIXED_POINT, run.round)
    schedule = model.attention.schedule
    if isinstance(schedule, Every) and schedule.step == 1:
        return run.output()
    skipped = next(round for round in count(run.round) if schedule.next_from(round) != round)
    return NotHalting(Reason.SILENT_FIXED_POINT, skipped)
