"""Whether every run ends in a fixed point, and prints exactly while it is there."""

import itertools
import random
from dataclasses import dataclass

from bnlogic.aig.transition import TransitionSystem
from bnlogic.lowering.dynamics import LoweredModel
from bnlogic.models.attention import Every
from bnlogic.models.base import Model
from bnlogic.models.domains import flat, start_domain
from bnlogic.models.halting import NotHalting, Reason, run_to_halt
from bnlogic.numbers.system import Number
from bnlogic.products.stalling import continued
from verifier.checks.dynamics import affordable_rounds, replayed_start
from verifier.checks.equivalence.liveness import MAX_REPLAYED_ROUNDS
from verifier.engines.attractors.portfolio import Established, answer
from verifier.engines.attractors.questions import Ask, Cyclic, Longest, LongRunQuery
from verifier.engines.safety.portfolio import decide
from verifier.engines.solvers.answers import Safe
from verifier.engines.solvers.choice import EngineChoice
from verifier.errors import NO_REPLAY, GaveUp, ToolFault
from verifier.runtime.effort import Budget

_SAMPLED_INPUTS = Budget("halting.sampled_inputs", 4, without_simulation=1)
_UNCONFIRMED = GaveUp("some run does not halt, but it is too long to replay or to confirm")


@dataclass(frozen=True)
class HaltingProof:
    method: str
    time: int


@dataclass(frozen=True)
class HaltingFailure:
    method: str
    inputs: list[Number]
    failure: NotHalting
    replayed: bool = True


def check_halting(
    model: Model, choice: EngineChoice, established: Established
) -> HaltingProof | HaltingFailure | GaveUp:
    (domain, count), rng, schedule = start_domain(model), random.Random(0), model.attention.schedule
    rounds = affordable_rounds(model) // (4 * _SAMPLED_INPUTS.value)
    samples = [
        tuple(domain.sample(rng) for _ in range(count)) for _ in range(_SAMPLED_INPUTS.value)
    ]
    for given in [(domain.zero,) * count, *samples]:
        if isinstance(failure := run_to_halt(model, flat(given), rounds), NotHalting):
            return HaltingFailure("simulation", flat(given), failure)
    lowered = LoweredModel(model)
    if not isinstance(schedule, Every) or schedule.step > 1:
        # A schedule with a gap is silent at any fixed point, so every run fails in some way.
        inputs = flat((domain.zero,) * count)
        if isinstance(failure := run_to_halt(model, inputs, 8 * rounds), NotHalting):
            return HaltingFailure("simulation", inputs, failure)
        return _failure_with_gaps(lowered, choice)
    finding = answer(lowered.halting_dynamics(), LongRunQuery(Ask.HALTING), choice, established)
    if isinstance(finding, Longest):
        replayed_start(lowered, finding)
        return HaltingProof(finding.method, finding.time)
    if not isinstance(finding, Cyclic):
        assert isinstance(finding, GaveUp)
        return finding
    if finding.entry + finding.period > MAX_REPLAYED_ROUNDS.value:
        plain = answer(lowered.dynamics(), LongRunQuery(Ask.HALTING), choice, lambda *_: None)
        return _confirmed_cycle(lowered, plain) if isinstance(plain, Cyclic) else _UNCONFIRMED
    return _replayed(lowered, finding)


def _failure_with_gaps(lowered: LoweredModel, choice: EngineChoice) -> HaltingFailure | GaveUp:
    finding = answer(lowered.dynamics(), LongRunQuery(Ask.HALTING), choice, lambda *_: None)
    if isinstance(finding, Cyclic):
        return _confirmed_cycle(lowered, finding)
    if not isinstance(finding, Longest):
        return _UNCONFIRMED
    if finding.time <= MAX_REPLAYED_ROUNDS.value:
        return _replayed(lowered, finding)
    schedule = lowered.model.attention.schedule
    silent = next(x for x in itertools.count(finding.time) if schedule.next_from(x) != x)
    method = f"{finding.method}, confirmed by the gaps in the schedule"
    failure = NotHalting(Reason.SILENT_FIXED_POINT, silent)
    return HaltingFailure(method, lowered.inputs(finding.parameters), failure, replayed=False)


def _replayed(lowered: LoweredModel, finding: Cyclic | Longest) -> HaltingFailure:
    inputs = lowered.inputs(finding.parameters)
    failure = run_to_halt(lowered.model, inputs)
    if not isinstance(failure, NotHalting):
        raise ToolFault(NO_REPLAY)
    return HaltingFailure(finding.method, inputs, failure)


def _confirmed_cycle(lowered: LoweredModel, finding: Cyclic) -> HaltingFailure | GaveUp:
    """For a run too long to replay, a SAT engine must prove that it meets no fixed point."""
    if finding.entry + finding.period <= MAX_REPLAYED_ROUNDS.value:
        return _replayed(lowered, finding)
    parameters, latches = lowered.parameters, lowered.machine.latches
    resting = TransitionSystem.of(lowered.aig, parameters.leaves, [], latches, lowered.fixed)
    second = decide(continued(resting, finding.parameters, 0), EngineChoice.SAT)
    if isinstance(second, GaveUp):
        return _UNCONFIRMED
    if not isinstance(second, Safe):
        raise ToolFault("the engines disagree about whether a run ends in a fixed point")
    method = f"{finding.method}, confirmed by {second.method}"
    return HaltingFailure(
        method, lowered.inputs(finding.parameters), NotHalting(Reason.CYCLE, finding.entry), False
    )
