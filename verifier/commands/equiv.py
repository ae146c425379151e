"""`verify equiv`."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

from bnlogic.models.base import Model
from bnlogic.models.pairing import PairingError, pair
from verifier.checks.equivalence import check_equivalence
from verifier.checks.supervision import Channel, Progress
from verifier.commands.extras import Extras, PathSpec
from verifier.commands.options import engine_choice, run_check, show_runs
from verifier.engines.portfolio import EngineChoice
from verifier.errors import InputError
from verifier.evidence.explanation import shown_runs
from verifier.evidence.replay import Difference
from verifier.formats.fixing import FixSpec, load_fixed
from verifier.results import EquivResult, Verdict

R = TypeVar("R", bound=EquivResult)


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
    certificate: PathSpec = None,
    export: PathSpec = None,
    report: PathSpec = None,
    vcd: PathSpec = None,
) -> EquivResult:
    """Decide whether two files print the same sequence of outputs on every input.

    `first` limits the claim to that many outputs. `by_name` pairs inputs and outputs by name and
    not by position. `progress` is called with a few words whenever the work moves on.
    """
    if first is not None and first < 1:
        raise InputError("--first is at least 1")
    extras = Extras.of(
        [left, right], certificate=certificate, export=export, report=report, vcd=vcd
    )
    blank = EquivResult(
        verdict=Verdict.UNKNOWN, left=os.fspath(left), right=os.fspath(right), first=first
    )
    check = partial(_check, blank, fix, PairCheck(engine_choice(engine), extras, by_name))
    return run_check(check, blank, timeout, progress, extras)


@dataclass(frozen=True)
class PairCheck:
    choice: EngineChoice
    extras: Extras
    by_name: bool = False

    def run(
        self,
        left: Model,
        right: Model,
        started: R,
        channel: Channel[R],
        texts: tuple[str | None, str | None] = (None, None),
        finish: Callable[[R], R] = lambda result: result,
    ) -> R:
        """`texts` are for models that are in no file. Every result goes through `finish`."""
        try:
            pairing = pair(left, right, self.by_name)
        except PairingError as error:
            raise InputError(str(error), right.source) from None

        def publish(result: Any) -> None:
            channel.publish(finish(result))
            known = result.verdict is not Verdict.UNKNOWN
            stage = f"{result.verdict}; working out the details" if known else result.established
            channel.progress(stage or "proving")

        started = replace(started, kind=pairing.kind.value, notes=started.notes + pairing.notes)
        publish(started)
        store = None
        if self.extras.certificate or self.extras.export:
            from verifier.commands.storing import Store
            from verifier.formats.certificate import Equivalent

            claim = Equivalent(started.first, self.by_name)
            models = [(left, texts[0]), (right, texts[1])]
            store = Store(claim, models, self.choice, self.extras, channel)
            store.pair_in_advance(pairing, started.first)
        result, outcome = check_equivalence(
            pairing, started, self.choice, publish, channel.progress
        )
        publish(result)
        if isinstance(outcome, Difference) and result.counterexample:
            runs = partial(shown_runs, pairing, outcome, result.counterexample.causes)
            show_runs(runs, self.extras, channel)
        if store and outcome:
            store.pair(pairing, started.first, outcome)
        return finish(result)


def _check(
    blank: EquivResult, fix: FixSpec | None, check: PairCheck, channel: Channel[EquivResult]
) -> EquivResult:
    notes: list[str] = []
    channel.progress(f"reading {blank.left} and {blank.right}")
    left, right = load_fixed([blank.left, blank.right], fix, notes)
    return check.run(left, right, replace(blank, notes=tuple(notes)), channel)
