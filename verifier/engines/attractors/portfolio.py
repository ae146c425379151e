"""The engines for the long run work side by side, until one answers."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib import import_module

from bnlogic.aig.dynamics import Dynamics
from verifier.engines.attractors import enumeration
from verifier.engines.attractors.questions import (
    Ask,
    Census,
    Counted,
    Finding,
    Longest,
    LongRunQuery,
    Report,
)
from verifier.engines.solvers.choice import EngineChoice
from verifier.errors import ToolFault
from verifier.runtime.workers import give_way, race

# Modules of this package with a `solve`, and the seconds by which each starts late.
_MEMBERS = {
    EngineChoice.AUTO: {"by_sat": 0.0, "by_bdd": 0.3},
    EngineChoice.SAT: {"by_sat": 0.0},
    EngineChoice.BDD: {"by_bdd": 0.0},
}


_BDD_NICENESS = 10


# Called with the periods found so far, and a time that some run needs.
Established = Callable[[list[int], int], None]


def answer(
    system: Dynamics,
    query: LongRunQuery,
    choice: EngineChoice,
    established: Established = lambda *_: None,
    counted: Callable[[Counted], None] = lambda _: None,
) -> Finding:
    """The periods that are `established` are those of all attractors, and a period is `counted`
    among the attractors that the query wants.
    """
    if query.condition and query.ask in (Ask.ENDS_IN, Ask.NEAREST):
        system, condition, _ = system.cone(query.condition)
        query = replace(query, condition=condition)
    members = _MEMBERS[choice]
    if choice is EngineChoice.AUTO and system.parameter_count <= enumeration.MAX_PARAMETERS:
        members = {"enumeration": 0.0} | {name: late + 0.5 for name, late in members.items()}
    periods: set[int] = set()
    time = 0

    def note(known: tuple[list[int], int] | Counted) -> None:
        nonlocal time
        if isinstance(known, Counted):
            counted(known)
        elif not periods.issuperset(known[0]) or known[1] > time:
            periods.update(known[0])
            time = max(time, known[1])
            established(sorted(periods), time)

    entrants = [
        (late, partial(_solve, name, name == "by_bdd" and len(members) > 1, system, query))
        for name, late in members.items()
    ]
    finding: Finding = race(entrants, note)
    if isinstance(finding, Longest) and finding.time < time:
        raise ToolFault("the engines disagree about the transient time")
    if (
        isinstance(finding, Census)
        and query.ask is Ask.ATTRACTORS
        and query.condition is None
        and periods - finding.by_period.keys()
    ):
        raise ToolFault("the engines disagree about the periods")
    return finding


def _solve(
    name: str, gives_way: bool, system: Dynamics, query: LongRunQuery, report: Report
) -> Finding:
    if gives_way:
        # SAT decides most models and can use every core. Where it cannot, it soon gives up.
        give_way(_BDD_NICENESS)
    finding: Finding = import_module(f"{__package__}.{name}").solve(system, query, report)
    return finding
