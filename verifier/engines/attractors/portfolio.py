"""The engines for the long run work side by side, until one answers."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib import import_module
from time import monotonic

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
    Suited,
)
from verifier.engines.solvers.choice import EngineChoice
from verifier.errors import ToolFault
from verifier.runtime.effort import Budget
from verifier.runtime.workers import Pool, Race, give_way

# Modules of this package with a `solve`, and the seconds by which each starts late.
_MEMBERS = {
    EngineChoice.AUTO: {"by_sat": 0.0, "by_bdd": 0.3},
    EngineChoice.SAT: {"by_sat": 0.0},
    EngineChoice.BDD: {"by_bdd": 0.0},
}

# The seconds after which `by_parts` and `by_period` join a count of attractors that is slow, where
# every state on a cycle is reached.
_PARTS_LATE = Budget("attractors.parts_late", 1.5)
_PERIODS_LATE = Budget("attractors.periods_late", 8.0)
# The seconds after which `by_inputs` joins a search for the transient time.
_INPUTS_LATE = Budget("attractors.inputs_late", 1.5)
_MAX_DECOMPOSED_LATCHES = 2000
# SAT on the whole has so many seconds before it gives way to one of these that reports `Suited`.
_SPECIALISTS = ("by_parts", "by_inputs")
_SECONDS_FOR_THE_WHOLE = 4.0
# An engine that gives way keeps a tenth of a core, and one that makes way little but idle cores.
_GIVING_WAY, _MAKING_WAY = 10, 19


# Called with the periods found so far, and a time that some run needs.
Established = Callable[[list[int], int], None]


def answer(
    system: Dynamics,
    query: LongRunQuery,
    choice: EngineChoice,
    established: Established = lambda *_: None,
    counted: Callable[[Counted], None] = lambda _: None,
) -> Finding:
    """Race the engines on a query. The periods that are `established` are those of all attractors,
    and a period is `counted` among the attractors that the query wants.
    """
    if query.condition and query.ask in (Ask.ENDS_IN, Ask.NEAREST):
        system, condition, _ = system.cone(query.condition)
        query = replace(query, condition=condition)
    members = _MEMBERS[choice]
    if choice is EngineChoice.AUTO and system.parameter_count <= enumeration.MAX_PARAMETERS:
        members = {"enumeration": 0.0} | {name: late + 0.5 for name, late in members.items()}
    is_counting = query.ask is Ask.ATTRACTORS and choice is not EngineChoice.BDD
    if is_counting and system.closed and system.has_bit_rules:
        members = members | {"by_period": _PERIODS_LATE.value}
        if not query.basins and system.latch_count <= _MAX_DECOMPOSED_LATCHES:
            members |= {"by_parts": _PARTS_LATE.value}
    if query.ask is Ask.TRANSIENT and choice is not EngineChoice.BDD and system.has_bit_rules:
        members = members | {"by_inputs": _INPUTS_LATE.value}
    periods: set[int] = set()
    time, started, has_given_way = 0, monotonic(), False

    def enter(name: str, late: float, niceness: int) -> None:
        work = partial(_solve, name, niceness, system, query)
        contest.enter(name, work, late, note, resume if name in _SPECIALISTS else None)

    def make_way() -> None:
        nonlocal has_given_way
        has_given_way = True
        enter("by_sat", 0.0, _MAKING_WAY)

    def resume() -> None:
        """A process cannot raise its own priority again, so SAT on the whole starts anew."""
        pool.cancel(make_way)
        if has_given_way:
            enter("by_sat", 0.0, 0)

    def note(news: tuple[list[int], int] | Counted | Suited) -> None:
        nonlocal time
        if isinstance(news, Counted):
            counted(news)
        elif isinstance(news, Suited):
            wait = started + _SECONDS_FOR_THE_WHOLE - monotonic()
            pool.after(wait, make_way, owner=make_way)
        elif not periods.issuperset(news[0]) or news[1] > time:
            periods.update(news[0])
            time = max(time, news[1])
            established(sorted(periods), time)

    with Pool() as pool:
        contest = Race[Finding](pool)
        for name, late in members.items():
            # SAT decides most models and can use every core. Where it cannot, it soon gives up.
            gives_way = name in ("by_bdd", "by_period") and len(members) > 1
            enter(name, late, _GIVING_WAY * gives_way)
        pool.run(lambda: contest.outcome)
    assert contest.outcome is not None
    finding = contest.outcome[1]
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
    name: str, niceness: int, system: Dynamics, query: LongRunQuery, report: Report
) -> Finding:
    if niceness:
        give_way(niceness)
    finding: Finding = import_module(f"{__package__}.{name}").solve(system, query, report)
    return finding
