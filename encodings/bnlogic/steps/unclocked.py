"""A program with blocks and no cycle, against a network that prints only once it is at rest."""

from graphlib import CycleError, TopologicalSorter

from bnlogic.aig.aig import TRUE
from bnlogic.aig.unroll import OverBudget
from bnlogic.models.network import Network
from bnlogic.steps.at_rest import delay_at_rest, resting_round
from bnlogic.steps.control import Waveforms
from bnlogic.steps.settling import Wires
from bnlogic.steps.skeleton import Skeleton
from bnlogic.steps.step import Print, ProgramStep
from bnlogic.steps.wiring import Values, WiredStretch


def step_at_rest(values: Values, network: Network, slowest: int, budget: int) -> ProgramStep | None:
    """The step of a program without a clock. `slowest` bounds the rounds after which all the
    predicates of a call are at rest.
    """
    program, graph = values.skeleton.program, values.graph
    if (round := resting_round(network)) is None or (time := _rest(values.skeleton)) is None:
        return None
    # A fixed point waits for predicates that no result depends on.
    due = time + slowest * program.attention.fixpoint
    if (delay := delay_at_rest(program.attention, due, network, round)) is None:
        return None
    inputs = {x: graph.leaf() for x in program.inputs}
    start = {x: int(bit) for x, bit in program.initial.items()} | inputs
    stretch = WiredStretch(
        values, graph, program, Waveforms({}, {}, time), start.__getitem__, budget
    )
    try:
        only = Print(TRUE, [stretch.at(x, time) for x in program.printed], round)
    except OverBudget:
        return None
    return ProgramStep(graph, inputs, {}, [only], [], round, 1, delay, (delay, 1), list)


def _rest(skeleton: Skeleton) -> int | None:
    """The round from which every rule and every result holds still. None if there is a cycle.

    In the graph, a call is the complement of its position.
    """
    program, held = skeleton.program, set(skeleton.program.inputs)
    if not all(program.keeps_value(x) for x in held if x < skeleton.given.start):
        return None
    if None in Wires.of(program, held).rounds:
        return None
    sources = {x: set(program.sources(x)) for x in range(skeleton.given.start) if x not in held}
    sources |= {x: {~skeleton.source_of(x)[0]} for x in skeleton.given}
    for at, call in enumerate(skeleton.calls):
        sources[~at] = set()
        for operand in call.operands:
            if operand in skeleton.call_of:
                sources[~at].add(~skeleton.call_of[operand])
            elif not isinstance(operand, bytes):
                sources[~at].update(skeleton.place[x] for x in operand if x >= 0)
    rounds: dict[int, int] = {}
    try:
        for x in TopologicalSorter(sources).static_order():
            own = skeleton.calls[~x].delay if x < 0 else int(x not in held)
            rounds[x] = own + max((rounds[y] for y in sources.get(x, ())), default=0)
    except CycleError:
        return None
    return max(rounds.values(), default=0)
