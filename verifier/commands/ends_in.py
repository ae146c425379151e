"""`verify prove --ends-in`."""

from dataclasses import replace
from typing import Any

from bnlogic.lowering.dynamics import LoweredModel
from bnlogic.models.base import Model
from bnlogic.models.conditions import Condition
from bnlogic.models.halting import attractor_of
from bnlogic.models.simulator import Run
from bnlogic.numbers.system import Number
from verifier.checks.dynamics import affordable_rounds, first_states
from verifier.checks.starts import Starts, state_condition
from verifier.commands.question import load_models, show_runs
from verifier.engines.attractors.portfolio import answer
from verifier.engines.attractors.questions import Ask, Census, Escapes, Longest, LongRunQuery
from verifier.engines.solvers.choice import EngineChoice
from verifier.errors import NO_REPLAY, GaveUp, ToolFault, Undecided
from verifier.evidence.display import ShownRun, output_values, run_arguments
from verifier.evidence.explanation import replay_flags
from verifier.results import Lasso, ProveCounterexample, ProveResult, Verdict
from verifier.runtime.effort import Budget
from verifier.runtime.session import Session

_REPLAYED_ROUNDS = Budget("ends_in.replayed_rounds", 10**6)


def prove_ending(session: Session[Any, ProveResult], file: str, formula: str) -> None:
    """Decide whether every run ends in an attractor in all of whose states the formula holds."""
    (model,) = load_models(session, file)
    with session.reading([file]) as notes:
        condition = state_condition("--ends-in", formula, model, session.request.logits)
        starts = Starts(model, session.result.assume, "--assume", notes)
    session.progress("proving")
    query = LongRunQuery(Ask.ENDS_IN, condition=starts.lowered.probe(condition))
    found = answer(starts.lowered.dynamics(), query, session.request.choice)
    if isinstance(found, GaveUp):
        session.give_up(found)
    elif isinstance(found, Escapes):
        inputs = starts.inputs(found.parameters)
        example = _counterexample(model, condition, inputs)
        refuted = replace(session.result, verdict=Verdict.REFUTED, method=found.method)
        session.publish(replace(refuted, counterexample=example))
        if example.lasso and example.lasso.replayed:
            last = example.lasso.entry + example.lasso.period
            show_runs(session, lambda: [ShownRun(model, inputs, last)])
    else:
        session.publish(replace(session.result, verdict=Verdict.PROVED, method=found.method))
        if session.request.extras.certificate:
            from verifier.commands.certifying import certify_ending

            certify_ending(session, model)


def _counterexample(
    model: Model, condition: Condition, inputs: list[Number]
) -> ProveCounterexample:
    replayed = attractor_of(model, inputs, min(_REPLAYED_ROUNDS.value, affordable_rounds(model)))
    entry, period = replayed or _long_lasso(model, condition, inputs)
    example = ProveCounterexample(
        input=dict(zip(model.input_names, inputs, strict=True)),
        round=entry,
        value=(),
        state={},
        replay=(*run_arguments(model, inputs), *replay_flags(model, min(entry + period, 1000))),
        lasso=Lasso(entry, period, first_states(model, inputs, entry + period), bool(replayed)),
    )
    if not replayed:
        return example
    run = Run(model, inputs)
    run.advance_to(entry)
    while condition.holds(run.state):
        if run.round >= entry + period:
            raise ToolFault(NO_REPLAY)
        run.step()
    return replace(
        example,
        round=run.round,
        value=output_values(model, run.output().values),
        state={model.names[x]: run.state[x] for x in sorted(condition.variables)},
    )


def _long_lasso(model: Model, condition: Condition, inputs: list[Number]) -> tuple[int, int]:
    """The entry and period of a run that is too long to simulate. BDDs follow it by squaring, and
    confirm that its cycle has a state without the condition.
    """
    lowered = LoweredModel(replace(model, initial=dict(enumerate(model.start_state(inputs)))))
    queries = (
        LongRunQuery(Ask.TRANSIENT),
        LongRunQuery(Ask.ATTRACTORS),
        LongRunQuery(Ask.ATTRACTORS, condition=lowered.probe(condition)),
    )
    path, cycle, wanted = (answer(lowered.dynamics(), x, EngineChoice.BDD) for x in queries)
    if not (isinstance(path, Longest) and isinstance(cycle, Census) and isinstance(wanted, Census)):
        raise Undecided("a run seems to end elsewhere, but is too long to confirm that")
    if wanted.by_period:
        raise ToolFault("the engines disagree about where a run ends")
    return path.time, max(cycle.by_period)
