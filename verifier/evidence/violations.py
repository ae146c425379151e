"""A run on which a property fails, as a counterexample."""

from bnlogic.models.base import Model
from bnlogic.models.conditions import Condition
from bnlogic.models.domains import Input, flat
from bnlogic.models.network import Network
from bnlogic.models.simulator import Run
from bnlogic.numbers.ieee import is_finite
from verifier.evidence.display import ShownRun, output_values, run_arguments
from verifier.evidence.explanation import firing, replay_flags, rounding_causes
from verifier.evidence.rounding import blame
from verifier.results import Cause, ProveCounterexample

# What explaining may cost, in the units of `Model.round_cost`.
_EXPLAINING_COST = 4 * 10**6
_CAUSES, _SHORT_RULE = 2, 8


def counterexample(
    model: Model, always: Condition, given: Input, round: int
) -> ProveCounterexample:
    run = Run(model, flat(given))
    run.advance_to(round)
    return ProveCounterexample(
        input=dict(zip(model.input_names, flat(given), strict=True)),
        round=round,
        value=output_values(model, run.output().values),
        state={model.names[x]: run.state[x] for x in sorted(always.variables)},
        replay=(*run_arguments(model, flat(given)), *replay_flags(model, round)),
    )


def causes(model: Model, always: Condition, given: Input, round: int) -> tuple[Cause, ...]:
    """A rounding step, where the claim would hold without rounding or a value has overflowed, or
    else the short rules among those of its variables.
    """
    if round * model.round_cost > _EXPLAINING_COST:
        return ()
    inputs, suspects = flat(given), _suspects(model, always)
    if isinstance(model, Network):
        run, blamed = Run(model, inputs), blame(model, inputs, round)
        run.advance_to(round)
        known = {node: each.exact for node, each in blamed.items() if each.exact is not None}
        exact = [known.get(node, value) for node, value in enumerate(run.state)]
        if always.holds(exact) or not all(is_finite(run.state[node]) for node in suspects):
            for cause in rounding_causes(model, blamed, round, suspects):
                return (cause,)
    short = [variable for variable in suspects if len(model.sources(variable)) <= _SHORT_RULE]
    return tuple(firing(model, inputs, variable, round) for variable in short[:_CAUSES])


def shown_run(model: Model, always: Condition, given: Input, round: int) -> ShownRun:
    suspects = _suspects(model, always)
    return ShownRun(model, flat(given), round, next(iter(suspects), None), suspects[1:])


def _suspects(model: Model, always: Condition) -> list[int]:
    return sorted(always.variables, key=set(model.inputs).__contains__)
