"""What the questions about the long run do once their arguments are checked."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

from bnlogic.lowering.dynamics import LoweredModel
from bnlogic.models.base import Model
from bnlogic.models.domains import start_count
from bnlogic.models.fixing import from_any_state
from bnlogic.models.network import Network
from verifier.checks.dynamics import Orbit, replayed_orbit, replayed_start
from verifier.checks.halting import HaltingFailure, HaltingProof, check_halting
from verifier.commands.extras import Extras
from verifier.commands.options import (
    as_read,
    engine_choice,
    run_check,
    show_runs,
    without_certificate,
)
from verifier.engines.attractors.portfolio import Established, answer
from verifier.engines.attractors.questions import Ask, Census, Longest, LongRunQuery
from verifier.engines.solvers.choice import EngineChoice
from verifier.errors import GaveUp
from verifier.evidence.display import ROUNDS_AFTER, ShownRun, run_arguments
from verifier.formats.arguments.reading import Reading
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
from verifier.runtime.limits import Limits
from verifier.runtime.supervision import Channel, Progress, gave_up

R = TypeVar("R", bound=DynamicsResult)


@dataclass(frozen=True)
class _Job:
    model: Model
    choice: EngineChoice
    established: Established
    extras: Extras
    channel: Channel[Any]


def ask(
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


def halting(blank: HaltingResult, job: _Job) -> HaltingResult | GaveUp:
    outcome = check_halting(job.model, job.choice, job.established)
    if isinstance(outcome, HaltingProof):
        result = replace(blank, verdict=Verdict.PROVED, method=outcome.method, time=outcome.time)
        job.channel.publish(result)
        _store_halting(job, outcome.time, proved=True)
        return result
    if not isinstance(outcome, HaltingFailure):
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


def transient(blank: TransientResult, job: _Job) -> TransientResult | GaveUp:
    lowered = LoweredModel(job.model)
    finding = answer(lowered.dynamics(), LongRunQuery(Ask.TRANSIENT), job.choice, job.established)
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


def _census(query: LongRunQuery, job: _Job) -> tuple[Census, list[Orbit]] | GaveUp:
    lowered, anywhere = LoweredModel(job.model), from_any_state(job.model)
    finding = answer(lowered.dynamics(), query, job.choice, job.established)
    if isinstance(finding, GaveUp):
        return finding
    assert isinstance(finding, Census)
    orbits = [replayed_orbit(lowered, anywhere, each, query.limit) for each in finding.cycles]
    return finding, sorted(orbits, key=lambda orbit: (orbit.period, orbit.states))


def fixed_points(limit: int, blank: FixedPointsResult, job: _Job) -> FixedPointsResult | GaveUp:
    if isinstance(outcome := _census(LongRunQuery(Ask.FIXED_POINTS, limit), job), GaveUp):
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


def attractors(
    query: LongRunQuery, blank: AttractorsResult, job: _Job
) -> AttractorsResult | GaveUp:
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
