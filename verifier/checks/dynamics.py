"""The long run of one model: the engines race, and the plain simulator checks what they show."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import import_module

from bnlogic.circuits.dynamics import Dynamics
from bnlogic.circuits.lower_dynamics import LoweredModel
from bnlogic.models.base import Model
from bnlogic.models.halting import attractor_of
from bnlogic.models.simulator import Run
from bnlogic.numbers.system import Number
from verifier.engines import enumeration
from verifier.engines.answers import GaveUp
from verifier.engines.orbits import Ask, Census, Cycle, Finding, Longest, Query, Report
from verifier.engines.portfolio import EngineChoice
from verifier.engines.workers import Pool, give_way
from verifier.errors import ToolFault

# Modules of `verifier.engines` with a `solve`, and the seconds by which each starts late.
_MEMBERS = {
    EngineChoice.AUTO: {"unrolling": 0.0, "squaring": 0.3},
    EngineChoice.SAT: {"unrolling": 0.0},
    EngineChoice.BDD: {"squaring": 0.0},
}
_BDD_NICENESS = 10
# What a replay may cost, in the units of `Model.round_cost`.
_REPLAY_COST = 10**7

# Called with the periods found so far, and a time that some run needs.
Established = Callable[[list[int], int], None]


def answer(
    system: Dynamics, query: Query, choice: EngineChoice, established: Established
) -> Finding:
    members = _MEMBERS[choice]
    if choice is EngineChoice.AUTO and system.parameter_count <= enumeration.MAX_PARAMETERS:
        members = {"enumeration": 0.0} | {name: late + 0.5 for name, late in members.items()}
    findings: list[Finding] = []
    periods: set[int] = set()
    time = 0

    def note(known: tuple[list[int], int]) -> None:
        nonlocal time
        if not periods.issuperset(known[0]) or known[1] > time:
            periods.update(known[0])
            time = max(time, known[1])
            established(sorted(periods), time)

    with Pool() as pool:
        for name, late in members.items():
            job = partial(_solve, name, name == "squaring" and len(members) > 1, system, query)
            pool.after(late, partial(pool.start, job, findings.append, note))
        pool.run(lambda: not all(isinstance(each, GaveUp) for each in findings))
    finding = next((each for each in findings if not isinstance(each, GaveUp)), findings[-1])
    if isinstance(finding, Longest) and finding.time < time:
        raise ToolFault("the engines disagree about the transient time")
    if (
        isinstance(finding, Census)
        and query.ask is Ask.ATTRACTORS
        and periods - finding.by_period.keys()
    ):
        raise ToolFault("the engines disagree about the periods")
    return finding


def _solve(name: str, gives_way: bool, system: Dynamics, query: Query, report: Report) -> Finding:
    if gives_way:
        # SAT decides most models and can use every core. Where it cannot, it soon gives up.
        give_way(_BDD_NICENESS)
    finding: Finding = import_module(f"verifier.engines.{name}").solve(system, query, report)
    return finding


def affordable_rounds(model: Model) -> int:
    return max(200, _REPLAY_COST // model.step_cost)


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


def replayed_orbit(lowered: LoweredModel, anywhere: Model, cycle: Cycle, limit: int) -> Orbit:
    """`anywhere` is the model with all its variables as inputs."""
    whole = cycle.period <= max(limit, affordable_rounds(anywhere) // 16)
    run, states = Run(anywhere, lowered.values(cycle.state)), []
    for _ in range(cycle.period if whole else limit):
        states.append(run.state.copy())
        run.step()
    if states[0] in states[1:] or whole != (run.state == states[0]):
        raise ToolFault(f"a cycle of period {cycle.period} does not replay in the plain simulator")
    least = states.index(min(states)) if whole else 0
    return Orbit(cycle.period, (states[least:] + states[:least])[:limit], cycle.basin)
