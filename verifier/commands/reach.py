"""`verify reach`."""

import os
from dataclasses import dataclass, replace
from typing import Self

from bnlogic.lowering.machine import Machine
from bnlogic.models.conditions import Condition
from bnlogic.models.simulator import Run
from bnlogic.numbers.system import Number
from bnlogic.products.stalling import printing_system
from verifier.checks.dynamics import first_states
from verifier.checks.starts import Starts, state_condition
from verifier.commands.extras import Extras, PathSpec
from verifier.commands.long_run import DynamicsQuestion
from verifier.commands.options import engine_choice
from verifier.commands.question import show_runs
from verifier.engines.attractors.portfolio import answer
from verifier.engines.attractors.questions import Ask, LongRunQuery, Nearest
from verifier.engines.safety.portfolio import decide
from verifier.engines.solvers.answers import Safe, Unsafe
from verifier.errors import NO_REPLAY, ToolFault
from verifier.evidence.display import ShownRun, run_arguments
from verifier.evidence.explanation import replay_flags
from verifier.formats.arguments.fixing import FixSpec
from verifier.formats.arguments.reading import Reading
from verifier.formats.arguments.systems import SystemSpec
from verifier.results import ReachResult, Verdict
from verifier.runtime.limits import Limits, MemorySpec
from verifier.runtime.session import Session
from verifier.runtime.supervision import Progress


def reach(
    file: str | os.PathLike[str],
    *,
    to: str,
    from_: str | None = None,
    all_states: bool = False,
    fix: FixSpec | None = None,
    system: SystemSpec | None = None,
    sum: str | None = None,
    approximate: bool = False,
    logits: bool = False,
    engine: str = "auto",
    timeout: float | None = None,
    memory: MemorySpec = None,
    progress: Progress | None = None,
    report: PathSpec = None,
    vcd: PathSpec = None,
) -> ReachResult:
    """Find the shortest run from a start state with the formula `from_` to a state with `to`.

    The verdict is `proved` if there is such a run, and `refuted` if there is none.
    """
    return ReachQuestion(
        file=os.fspath(file),
        all_states=all_states,
        assume=from_,
        to=to,
        logits=logits,
        extras=Extras.of([file], report=report, vcd=vcd),
        reading=Reading.of(fix, system, sum, approximate),
        choice=engine_choice(engine),
        limits=Limits.of(timeout, memory),
    ).ask(progress)


@dataclass(frozen=True, kw_only=True)
class ReachQuestion(DynamicsQuestion[ReachResult]):
    to: str
    logits: bool = False

    def draft(self) -> ReachResult:
        return ReachResult(
            verdict=Verdict.UNKNOWN,
            file=self.file,
            all_states=self.all_states,
            assume=self.assume,
            to=self.to,
        )

    def decide(self, session: Session[Self, ReachResult]) -> None:
        """The safety engines say whether there is a run, and the long-run engines shorten it."""
        starts = self.load_starts(session, "--from")
        goal, lowered = state_condition("--to", self.to, starts.model, self.logits), starts.lowered

        def deepened(depth: int) -> None:
            if depth > 1:
                session.establish(f"no run gets there by round {depth - 1:,}")

        machine = Machine(lowered.machine.latches, lowered.holds(goal))
        system = printing_system(lowered.aig, lowered.parameters, machine)
        found = decide(system, self.choice, deepened)
        if isinstance(found, Safe):
            session.publish(replace(session.result, verdict=Verdict.REFUTED, method=found.method))
        elif isinstance(found, Unsafe):
            inputs = starts.inputs(found.parameters)
            round = _publish_run(session, starts, goal, inputs, found.depth, found.method, False)
            query = LongRunQuery(Ask.NEAREST, condition=lowered.probe(goal))
            best = answer(lowered.dynamics(), query, self.choice) if round else None
            if isinstance(best, Nearest):
                inputs = starts.inputs(best.parameters)
                first = _publish_run(session, starts, goal, inputs, best.round, best.method, True)
                if first != best.round or first > round:
                    raise ToolFault("the engines disagree about the shortest run")
        else:
            session.give_up(found)


def _publish_run(
    session: Session[ReachQuestion, ReachResult],
    starts: Starts,
    goal: Condition,
    inputs: list[Number],
    latest: int,
    method: str,
    is_shortest: bool,
) -> int:
    """Replay the run, and return the first round in which it meets the goal."""
    model, run = starts.model, Run(starts.model, inputs)
    while not goal.holds(run.state):
        if run.round >= latest:
            raise ToolFault(NO_REPLAY)
        run.step()
    result = replace(
        session.result,
        verdict=Verdict.PROVED,
        method=method,
        round=run.round,
        shortest=is_shortest or run.round == 0,
        witness=dict(zip(model.input_names, inputs, strict=True)),
        states=first_states(model, inputs, run.round + 1),
        replay=(*run_arguments(model, inputs), *replay_flags(model, run.round)),
    )
    session.publish(result)
    show_runs(session, lambda: [ShownRun(model, inputs, run.round)])
    return run.round
