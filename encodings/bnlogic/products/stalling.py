"""The stalling product, in which a side that has an output waits until the other has one too."""

from collections.abc import Sequence

from bnlogic.aig import words
from bnlogic.aig.aig import FALSE, TRUE, Aig, Circuit
from bnlogic.aig.transition import Latches, TransitionSystem
from bnlogic.lowering.inputs import Parameters
from bnlogic.lowering.machine import LoweredPair, Machine
from bnlogic.models.attention import ALWAYS, Every


def stalling_product(pair: LoweredPair, max_wait: int, first: int | None) -> TransitionSystem:
    """A system that is bad when two outputs differ, or when a side has waited for more than
    `max_wait` rounds.

    So a safe system proves both halves of equivalence, for all outputs or for the `first` ones.
    """
    aig, latches = pair.aig, Latches()
    sides = [with_schedule(aig, machine) for machine in pair.machines]
    prints = [printing for _, printing, _ in sides]
    for (own, printing, _), other in zip(sides, reversed(prints), strict=True):
        stalled = aig.and_(printing, other ^ 1)
        latches.add(own.current, words.mux(aig, stalled, own.current, own.next), own.initial)
    compared, waiting = aig.and_(*prints), aig.xor(*prints)

    waited = aig.leaves(max_wait.bit_length())
    latches.add(
        waited, words.masked(aig, waiting, words.increment(aig, waited)), [FALSE] * len(waited)
    )
    overdue = aig.and_(waiting, words.equal(aig, waited, words.constant(max_wait)))

    enough = FALSE
    if first is not None:
        count = aig.leaves(first.bit_length())
        enough = words.equal(aig, count, words.constant(first))
        counting = aig.and_(compared, enough ^ 1)
        latches.add(count, words.increment(aig, count, counting), [FALSE] * len(count))

    bad = aig.and_(enough ^ 1, aig.or_(overdue, aig.and_(compared, pair.differ)))
    finished = aig.or_(enough, aig.all(over for _, _, over in sides))
    parameters = pair.parameters
    return TransitionSystem.of(aig, parameters.leaves, parameters.samples, latches, bad, finished)


def printing_system(aig: Aig, parameters: Parameters, machine: Machine) -> TransitionSystem:
    """A system that is bad when the machine prints."""
    latches, printing, over = with_schedule(aig, machine)
    return TransitionSystem.of(aig, parameters.leaves, parameters.samples, latches, printing, over)


def halting_system(
    aig: Aig, parameters: Parameters, machine: Machine, fixed: int, wrong: int, time: int
) -> TransitionSystem:
    """A system that is bad unless the machine is `fixed` by round `time`, prints exactly while it
    is, and is not `wrong` then.
    """
    latches, printing, _ = with_schedule(aig, machine)
    clock = aig.leaves(time.bit_length())
    due = words.equal(aig, clock, words.constant(time))
    latches.add(clock, words.increment(aig, clock, due ^ 1), [FALSE] * len(clock))
    bad = aig.or_(aig.xor(printing, fixed), aig.mux(fixed, wrong, due))
    finished = fixed if machine.schedule == ALWAYS else FALSE
    return TransitionSystem.of(aig, parameters.leaves, parameters.samples, latches, bad, finished)


def continued(system: TransitionSystem, parameters: Sequence[int], depth: int) -> TransitionSystem:
    """The one run that has these parameters, from `depth` on."""
    state = system.start.evaluate(parameters)
    for _ in range(depth):
        state = system.step.evaluate(state)[:-2]
    return TransitionSystem(Circuit(Aig(), [], state), system.step, [])


def with_schedule(aig: Aig, machine: Machine) -> tuple[Latches, int, int]:
    """The machine's latches with a counter for its schedule, whether it prints, and whether the
    schedule is over.
    """
    schedule, latches = machine.schedule, Latches()
    latches.add(machine.latches.current, machine.latches.next, machine.latches.initial)
    if isinstance(schedule, Every):
        width = max(schedule.start, schedule.step - 1).bit_length()
        countdown = aig.leaves(width)
        lowered, due = words.subtract(aig, countdown, [TRUE])
        following = words.mux(aig, due, words.constant(schedule.step - 1), lowered)[:width]
        latches.add(countdown, following, words.constant(schedule.start, width))
        return latches, aig.and_(due, machine.condition), FALSE
    end = schedule.rounds[-1] + 1
    clock = aig.leaves(end.bit_length())
    over = words.equal(aig, clock, words.constant(end))
    latches.add(clock, words.increment(aig, clock, over ^ 1), [FALSE] * len(clock))
    due = aig.any(words.equal(aig, clock, words.constant(round)) for round in schedule.rounds)
    return latches, aig.and_(due, machine.condition), over
