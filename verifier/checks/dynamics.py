"""The plain simulator checks what the engines say about a model's long run."""

from collections.abc import Sequence
from dataclasses import dataclass

from bnlogic.lowering.dynamics import LoweredModel
from bnlogic.models.base import Model
from bnlogic.models.halting import attractor_of
from bnlogic.models.simulator import Run
from bnlogic.numbers.system import Number
from verifier.engines.attractors.questions import FoundCycle, Longest
from verifier.errors import ToolFault

# What a replay may cost, in the units of `Model.round_cost`.
_REPLAY_COST = 10**7
_MOST_STATES, _MOST_VALUES = 1000, 10**6


def affordable_rounds(model: Model) -> int:
    return max(200, _REPLAY_COST // model.step_cost)


def named_state(model: Model, values: Sequence[Number]) -> dict[str, Number]:
    """A circuit's outputs, which follow its latches in `values`, are left out."""
    return dict(zip(model.state_names, values, strict=False))


def first_states(
    model: Model, inputs: Sequence[Number], count: int
) -> tuple[dict[str, Number], ...]:
    """The states of a run's first `count` rounds, or as many of them as a result can hold."""
    run, states = Run(model, inputs), []
    for _ in range(min(count, _MOST_STATES, 1 + _MOST_VALUES // len(model.names))):
        states.append(named_state(model, run.state))
        run.step()
    return tuple(states)


def replayed_start(lowered: LoweredModel, longest: Longest) -> list[Number]:
    inputs = lowered.inputs(longest.parameters)
    found = attractor_of(lowered.model, inputs, affordable_rounds(lowered.model))
    if found is not None and found[0] != longest.time:
        raise ToolFault(f"a run said to take {longest.time} rounds takes {found[0]}")
    return inputs


@dataclass(frozen=True)
class Orbit:
    period: int
    # From the least state on, if the cycle is short enough to find that.
    states: list[list[Number]]
    basin: int | None


def replayed_orbit(lowered: LoweredModel, anywhere: Model, cycle: FoundCycle, limit: int) -> Orbit:
    """Follow a cycle in the simulator. `anywhere` is the model with all its variables as inputs."""
    whole = cycle.period <= max(limit, affordable_rounds(anywhere) // 16)
    run, states = Run(anywhere, lowered.values(cycle.state)), []
    for _ in range(cycle.period if whole else limit):
        states.append(run.state.copy())
        run.step()
    if states[0] in states[1:] or whole != (run.state == states[0]):
        raise ToolFault(f"a cycle of period {cycle.period} does not replay in the plain simulator")
    least = states.index(min(states)) if whole else 0
    return Orbit(cycle.period, (states[least:] + states[:least])[:limit], cycle.basin)
