"""`verify equiv`."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any, TypeVar

from bnlogic.models.base import Model
from bnlogic.models.pairing import Kind, Pairing, PairingError, pair
from verifier.checks.assumptions import assumption_of
from verifier.checks.equivalence.verdict import check_equivalence
from verifier.commands.extras import Extras, PathSpec
from verifier.commands.options import (
    as_read,
    engine_choice,
    run_check,
    show_runs,
    without_certificate,
)
from verifier.engines.solvers.choice import EngineChoice
from verifier.errors import InputError
from verifier.evidence.explanation import shown_runs
from verifier.evidence.replay import Difference
from verifier.formats.arguments.conditions import read_condition
from verifier.formats.arguments.fixing import FixSpec
from verifier.formats.arguments.inputs import Given, number_of
from verifier.formats.arguments.reading import Reading
from verifier.formats.arguments.systems import SystemSpec
from verifier.results import EquivResult, Verdict
from verifier.runtime.limits import Limits, MemorySpec
from verifier.runtime.supervision import Channel, Progress

R = TypeVar("R", bound=EquivResult)


def equiv(
    left: str | os.PathLike[str],
    right: str | os.PathLike[str],
    *,
    first: int | None = None,
    by_name: bool = False,
    assume: str | None = None,
    within: Given | float | None = None,
    same_argmax: bool = False,
    round_inputs: bool = False,
    fix: FixSpec | None = None,
    system: SystemSpec | None = None,
    sum: str | None = None,
    approximate: bool = False,
    engine: str = "auto",
    timeout: float | None = None,
    memory: MemorySpec = None,
    progress: Progress | None = None,
    certificate: PathSpec = None,
    export: PathSpec = None,
    report: PathSpec = None,
    vcd: PathSpec = None,
) -> EquivResult:
    """Decide whether two files print the same sequence of outputs on every input.

    `first` limits the claim to that many outputs. `by_name` pairs inputs and outputs by name and
    not by position. `progress` is called with a few words whenever the work moves on.

    `assume` is a formula on the inputs. For two networks, `within` and `same_argmax` take the place
    of equal outputs, and `round_inputs` rounds each input into each side's system.
    """
    if first is not None and first < 1:
        raise InputError("--first is at least 1")
    extras = Extras.of(
        [left, right], certificate=certificate, export=export, report=report, vcd=vcd
    )
    within = repr(float(within)) if isinstance(within, float) else within
    tolerance = None if within is None else number_of("--within", within)
    if tolerance is not None and tolerance < 0:
        raise InputError("--within cannot be negative")
    blank = EquivResult(
        verdict=Verdict.UNKNOWN,
        left=os.fspath(left),
        right=os.fspath(right),
        first=first,
        assume=assume,
        within=tolerance,
        same_argmax=same_argmax,
    )
    proof = PairCheck(engine_choice(engine), extras, by_name, round_inputs)
    check = partial(_check, blank, Reading.of(fix, system, sum, approximate), proof)
    return run_check(check, blank, Limits.of(timeout, memory), progress, extras)


@dataclass(frozen=True)
class PairCheck:
    choice: EngineChoice
    extras: Extras
    by_name: bool = False
    round_inputs: bool = False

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
            pairing = _as_asked(pair(left, right, self.by_name, self.round_inputs), started)
        except PairingError as error:
            raise InputError(str(error), right.source) from None

        def publish(result: Any) -> None:
            channel.publish(finish(result))
            known = result.verdict is not Verdict.UNKNOWN
            stage = f"{result.verdict}; working out the details" if known else result.established
            channel.progress(stage or "proving")

        started = replace(started, kind=pairing.kind.value, notes=started.notes + pairing.notes)
        started = as_read(started, [left, right])
        publish(started)
        store = None
        if not pairing.is_plain:
            reason = "only plain equivalence, in systems (p, q, β), can be stored or exported"
            without_certificate(reason, channel)
        elif self.extras.certificate or self.extras.export:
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


def _as_asked(pairing: Pairing, asked: EquivResult) -> Pairing:
    pairing = replace(pairing, within=asked.within, same_argmax=asked.same_argmax)
    if pairing.is_relaxed and pairing.kind is not Kind.NETWORKS:
        raise PairingError("--within and --same-argmax are for two networks")
    if asked.assume is None:
        return pairing
    side = pairing.naming_side
    places = {side.model.names[x]: at for at, x in enumerate(chain(*side.inputs))}
    condition = read_condition("--assume", asked.assume, side.model, places)
    notes = list(pairing.notes)
    assumption = assumption_of(condition, pairing.domain, side.input_names, "--assume", notes)
    return replace(pairing, assumption=assumption, notes=tuple(notes))


def _check(
    blank: EquivResult, reading: Reading, check: PairCheck, channel: Channel[EquivResult]
) -> EquivResult:
    notes: list[str] = []
    channel.progress(f"reading {blank.left} and {blank.right}")
    left, right = reading.load([blank.left, blank.right], notes)
    return check.run(left, right, replace(blank, notes=tuple(notes)), channel)
