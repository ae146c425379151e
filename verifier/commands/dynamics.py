"""`verify halting`, `fixed-points`, `attractors` and `transient`."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

from bnlogic.circuits.lower_dynamics import LoweredModel, start_count
from bnlogic.models.base import Model
from bnlogic.models.fixing import from_any_state
from bnlogic.models.network import Network
from bnlogic.numbers.system import Number
from bnlogic.numbers.text import exact_text
from verifier.checks.dynamics import Established, Orbit, answer, replayed_orbit, replayed_start
from verifier.checks.halting import Fails, Halts, check_halting
from verifier.checks.supervision import Channel, Progress, gave_up
from verifier.commands.extras import Extras, PathSpec
from verifier.commands.limits import Limits, MemorySpec
from verifier.commands.options import (
    as_read,
    engine_choice,
    run_check,
    show_runs,
    without_certificate,
)
from verifier.engines.answers import GaveUp
from verifier.engines.orbits import Ask, Census, Longest, Query
from verifier.engines.portfolio import EngineChoice
from verifier.errors import InputError
from verifier.evidence.display import ROUNDS_AFTER, ShownRun, run_arguments
from verifier.formats.files import write_atomically
from verifier.formats.fixing import FixSpec
from verifier.formats.models import extension
from verifier.formats.reading import Reading
from verifier.formats.systems import SystemSpec
from verifier.formats.table import csv_text
from verifier.results import (
    Attractor,
    AttractorsResult,
    DynamicsResult,
    FixedPointsResult,
    HaltingCounterexample,
    HaltingResult,
    TransientResult,
    Verdict,
)

MAX_LIMIT = 10**6

R = TypeVar("R", bound=DynamicsResult)


@dataclass(frozen=True)
class _Job:
    model: Model
    choice: EngineChoice
    established: Established
    extras: Extras
    channel: Channel[Any]


def halting(
    file: str | os.PathLike[str],
    *,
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
) -> HaltingResult:
    """Decide whether every input ends in a fixed point, with outputs exactly from there on.

    `fix` gives variables a constant rule and initial value, as in "GATA3=0,IL4=1" or a mapping.
    """
    blank = HaltingResult(verdict=Verdict.UNKNOWN, file=os.fspath(file))
    extras = Extras.of([file], certificate=certificate, export=export, report=report, vcd=vcd)
    return _run(
        _halting,
        blank,
        Reading.of(fix, system, sum, approximate),
        engine,
        Limits.of(timeout, memory),
        progress,
        extras,
    )


def transient(
    file: str | os.PathLike[str],
    *,
    all_states: bool = False,
    fix: FixSpec | None = None,
    system: SystemSpec | None = None,
    sum: str | None = None,
    approximate: bool = False,
    engine: str = "auto",
    timeout: float | None = None,
    memory: MemorySpec = None,
    progress: Progress | None = None,
    report: PathSpec = None,
    vcd: PathSpec = None,
) -> TransientResult:
    """The most rounds that a start state needs to reach its attractor.

    The start states are those of the inputs, or with `all_states` the whole state space.
    """
    blank = TransientResult(verdict=Verdict.UNKNOWN, file=os.fspath(file), all_states=all_states)
    extras = Extras.of([file], report=report, vcd=vcd)
    return _run(
        _transient,
        blank,
        Reading.of(fix, system, sum, approximate),
        engine,
        Limits.of(timeout, memory),
        progress,
        extras,
    )


def fixed_points(
    file: str | os.PathLike[str],
    *,
    all_states: bool = False,
    limit: int = 20,
    csv: str | os.PathLike[str] | None = None,
    fix: FixSpec | None = None,
    system: SystemSpec | None = None,
    sum: str | None = None,
    approximate: bool = False,
    engine: str = "auto",
    timeout: float | None = None,
    memory: MemorySpec = None,
    progress: Progress | None = None,
    report: PathSpec = None,
) -> FixedPointsResult:
    """Count the fixed points that start states reach, and list `limit` of them, also in `csv`."""
    extras = _listing_extras(file, limit, csv, report)
    blank = FixedPointsResult(verdict=Verdict.UNKNOWN, file=os.fspath(file), all_states=all_states)
    result = _run(
        partial(_fixed_points, limit),
        blank,
        Reading.of(fix, system, sum, approximate),
        engine,
        Limits.of(timeout, memory),
        progress,
        extras,
    )
    return _with_csv(result, csv, [], (([], state) for state in result.states), result.truncated)


def attractors(
    file: str | os.PathLike[str],
    *,
    basins: bool = False,
    all_states: bool = False,
    limit: int = 20,
    csv: str | os.PathLike[str] | None = None,
    fix: FixSpec | None = None,
    system: SystemSpec | None = None,
    sum: str | None = None,
    approximate: bool = False,
    engine: str = "auto",
    timeout: float | None = None,
    memory: MemorySpec = None,
    progress: Progress | None = None,
    report: PathSpec = None,
) -> AttractorsResult:
    """Count the attractors that start states reach, by period, and list `limit` of them with
    `limit` states each, also in `csv`. With `basins`, count the start states that end in each.
    """
    extras = _listing_extras(file, limit, csv, report)
    blank = AttractorsResult(verdict=Verdict.UNKNOWN, file=os.fspath(file), all_states=all_states)
    query = Query(Ask.ATTRACTORS, limit, basins)
    result = _run(
        partial(_attractors, query),
        blank,
        Reading.of(fix, system, sum, approximate),
        engine,
        Limits.of(timeout, memory),
        progress,
        extras,
    )
    rows = (
        ([number, each.period, *[exact_text(each.basin or 0)] * basins, round], state)
        for number, each in enumerate(result.attractors, 1)
        for round, state in enumerate(each.states)
    )
    return _with_csv(
        result, csv, ["attractor", "period", *["basin"] * basins, "round"], rows, result.truncated
    )


def _listing_extras(
    file: str | os.PathLike[str], limit: int, csv: PathSpec, report: PathSpec
) -> Extras:
    if not 0 <= limit <= MAX_LIMIT:
        raise InputError(f"--limit is from 0 to {MAX_LIMIT:,}")
    if csv is not None and extension(os.fspath(csv)) in (".xlsx", ".xls", ".ods"):
        raise InputError("--csv writes text, which a spreadsheet opens if its name ends in .csv")
    return Extras.of([file], output=csv, report=report)


def _with_csv(
    result: R,
    path: str | os.PathLike[str] | None,
    titles: list[str],
    rows: Iterable[tuple[Sequence[object], dict[str, Number]]],
    truncated: bool,
) -> R:
    if path is None or result.verdict is not Verdict.PROVED:
        return result
    cells = ([*labels, *map(exact_text, state.values())] for labels, state in rows)
    write_atomically(os.fspath(path), csv_text([*titles, *result.variables], cells))
    extent = "only the listed states; raise --limit for more" if truncated else "every state"
    return replace(result, notes=(*result.notes, f"{os.fspath(path)} has {extent}"))


def _run(
    question: Callable[[R, _Job], R | GaveUp],
    blank: R,
    reading: Reading,
    engine: str,
    limits: Limits,
    progress: Progress | None,
    extras: Extras,
) -> R:
    check = partial(_check, question, blank, reading, engine_choice(engine), extras)
    return run_check(check, blank, limits, progress, extras)


def _check(
    question: Callable[[R, _Job], R | GaveUp],
    result: R,
    reading: Reading,
    choice: EngineChoice,
    extras: Extras,
    channel: Channel[R],
) -> R:
    notes: list[str] = []
    channel.progress(f"reading {result.file}")
    (model,) = reading.load([result.file], notes)
    model = from_any_state(model) if result.all_states else model
    result = blank = replace(
        as_read(result, [model]),
        notes=tuple(notes),
        variables=model.names,
        start_count=start_count(model),
    )
    channel.publish(result)

    def established(periods: list[int], time: int) -> None:
        nonlocal result
        known = {
            TransientResult: f"the transient time is at least {time:,}",
            HaltingResult: f"if it halts, its time is at least {time:,}",
        }.get(type(result), f"there are attractors of period {', '.join(map(str, periods))}")
        if periods:
            result = replace(result, established=known)
            channel.publish(result)
            channel.progress(known)

    outcome = question(blank, _Job(model, choice, established, extras, channel))
    if isinstance(outcome, GaveUp):
        return gave_up(result, outcome)
    return outcome


def _halting(blank: HaltingResult, job: _Job) -> HaltingResult | GaveUp:
    outcome = check_halting(job.model, job.choice, job.established)
    if isinstance(outcome, Halts):
        result = replace(blank, verdict=Verdict.PROVED, method=outcome.method, time=outcome.time)
        job.channel.publish(result)
        _store_halting(job, outcome.time, proved=True)
        return result
    if not isinstance(outcome, Fails):
        return outcome
    arguments = run_arguments(job.model, outcome.inputs)
    example = HaltingCounterexample(
        input=dict(zip(job.model.input_names, outcome.inputs, strict=True)),
        round=outcome.failure.round,
        reason=outcome.failure.reason.value,
        replayed=outcome.replayed,
        replay=(*arguments, "--rounds", str(min(outcome.failure.round + 20, 1000)), "--trace"),
    )
    result = replace(blank, verdict=Verdict.REFUTED, method=outcome.method, counterexample=example)
    job.channel.publish(result)
    run = ShownRun(job.model, outcome.inputs, example.round + ROUNDS_AFTER)
    show_runs(lambda: [run], job.extras, job.channel)
    _store_halting(job, example.round, proved=False)
    return result


def _store_halting(job: _Job, time: int, proved: bool) -> None:
    if isinstance(job.model, Network) and job.model.arithmetic.is_ieee:
        without_certificate("an IEEE format has no one-hot form to store facts about", job.channel)
    elif job.extras.certificate or job.extras.export:
        from verifier.commands.storing import Store
        from verifier.formats import certificate

        store = Store(
            certificate.Halts(time), [(job.model, None)], job.choice, job.extras, job.channel
        )
        store.halting(time, partial(store.certifier.halting, time) if proved else None)


def _transient(blank: TransientResult, job: _Job) -> TransientResult | GaveUp:
    lowered = LoweredModel(job.model)
    finding = answer(lowered.dynamics(), Query(Ask.TRANSIENT), job.choice, job.established)
    if isinstance(finding, GaveUp):
        return finding
    assert isinstance(finding, Longest)
    inputs = replayed_start(lowered, finding)
    witness = dict(zip(job.model.input_names, inputs, strict=True))
    result = replace(
        blank, verdict=Verdict.PROVED, method=finding.method, time=finding.time, witness=witness
    )
    job.channel.publish(result)
    show_runs(lambda: [ShownRun(job.model, inputs, finding.time + 1)], job.extras, job.channel)
    return result


def _census(query: Query, job: _Job) -> tuple[Census, list[Orbit]] | GaveUp:
    lowered, anywhere = LoweredModel(job.model), from_any_state(job.model)
    finding = answer(lowered.dynamics(), query, job.choice, job.established)
    if isinstance(finding, GaveUp):
        return finding
    assert isinstance(finding, Census)
    orbits = [replayed_orbit(lowered, anywhere, each, query.limit) for each in finding.cycles]
    return finding, sorted(orbits, key=lambda orbit: (orbit.period, orbit.states))


def _fixed_points(limit: int, blank: FixedPointsResult, job: _Job) -> FixedPointsResult | GaveUp:
    if isinstance(outcome := _census(Query(Ask.FIXED_POINTS, limit), job), GaveUp):
        return outcome
    census, orbits = outcome
    count = census.by_period.get(1, 0)
    states = tuple(dict(zip(job.model.names, each.states[0], strict=True)) for each in orbits)
    return replace(
        blank,
        verdict=Verdict.PROVED,
        method=census.method,
        count=count,
        states=states,
        truncated=count > len(states),
    )


def _attractors(query: Query, blank: AttractorsResult, job: _Job) -> AttractorsResult | GaveUp:
    if isinstance(outcome := _census(query, job), GaveUp):
        return outcome
    census, orbits = outcome
    count, names = sum(census.by_period.values()), job.model.names
    listed = tuple(
        Attractor(
            x.period, tuple(dict(zip(names, state, strict=True)) for state in x.states), x.basin
        )
        for x in orbits
    )
    return replace(
        blank,
        verdict=Verdict.PROVED,
        method=census.method,
        count=count,
        by_period=dict(sorted(census.by_period.items())),
        attractors=listed,
        truncated=count > len(listed) or any(each.truncated for each in listed),
    )
