"""A circuit has no schedule, so it counts rounds in latches. Such a timer is read as a schedule."""

from dataclasses import replace

from bnlogic.aig.aig import TRUE, Aig, Circuit
from bnlogic.aig.influence import out_of_reach, readers_of
from bnlogic.lowering.machine import LoweredPair, Machine
from bnlogic.models.attention import ALWAYS, Every, Rounds, Schedule

_MAX_SIMULATED_GATES = 3_000_000


def with_timer_as_schedule(pair: LoweredPair) -> LoweredPair:
    """A pair with the same outputs in the same rounds. Two sides that both go by a condition alone
    are left as they are, since their rounds already line up.
    """
    left, right = (x.schedule == ALWAYS and x.condition != TRUE for x in pair.machines)
    if left == right:
        return pair
    if left:
        return replace(pair, left=_scheduled(pair.aig, pair.left))
    return replace(pair, right=_scheduled(pair.aig, pair.right))


def _scheduled(aig: Aig, machine: Machine) -> Machine:
    """The conjuncts of the condition that no input reaches give way to the rounds in which they
    hold, if a schedule can name those.
    """
    latches = machine.latches
    following = latches.next_by_variable()
    initial = dict(zip(following, latches.initial, strict=True))
    readers = readers_of(aig, following, machine.condition)
    closed = out_of_reach(readers, readers, (x for x in following if initial[x] > TRUE))
    timed, others, pending = set[int](), set[int](), [machine.condition]
    while pending:
        literal = pending.pop()
        if literal >> 1 in closed:
            timed.add(literal)
        elif literal not in others:
            others.add(literal)
            pending += _conjuncts(aig, literal)
    due = aig.all(timed)
    timer = [x for x in aig.cone([due], following) if x in following]
    step = Circuit(aig, [2 * x for x in timer], [*(following[x] for x in timer), due])
    schedule = _rounds_due(step, tuple(initial[x] for x in timer))
    if schedule is None or schedule == ALWAYS:
        return machine
    condition = aig.all(x for x in others if not _conjuncts(aig, x))
    return replace(machine, schedule=schedule, condition=condition)


def _conjuncts(aig: Aig, literal: int) -> tuple[int, ...]:
    """The operands of an AND. Any other literal has none."""
    low, high = aig.low[literal >> 1], aig.high[literal >> 1]
    return (low, high) if low and not literal & 1 else ()


def _rounds_due(step: Circuit, state: tuple[int, ...]) -> Schedule | None:
    """The rounds that are due, if a schedule can name them. `step` gives the next state, and then
    whether this round is due.
    """
    seen, due = dict[tuple[int, ...], int](), list[int]()
    while state not in seen:
        round = seen[state] = len(seen)
        if round * (len(step.gates) + len(state) + 20) > _MAX_SIMULATED_GATES:
            return None
        *following, is_due = step.evaluate(state)
        state = tuple(following)
        due += [round] * is_due
    period = len(seen) - seen[state]
    # Two turns of the cycle are needed to see the gap from the end of one to the next.
    again = [round + period for round in due if round >= seen[state]]
    if not again:
        return Rounds(tuple(due)) if due else None
    due += again
    gap = due[1] - due[0]
    return Every(gap, due[0]) if due == list(range(due[0], due[-1] + 1, gap)) else None
