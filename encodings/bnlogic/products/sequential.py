"""Sequential circuits as systems for the engines, and programs as sequential circuits."""

import random

from bnlogic.aig import words
from bnlogic.aig.aig import FALSE, TRUE, Aig, Circuit
from bnlogic.aig.sequential import Sequential, Signals
from bnlogic.aig.transition import Latches, TransitionSystem
from bnlogic.lowering.inputs import SAMPLE_LANES
from bnlogic.lowering.program import lower_program
from bnlogic.models.attention import ALWAYS
from bnlogic.models.base import distinct
from bnlogic.models.program import Program
from bnlogic.models.self_feeding import ATTENTION, SelfFeedingCircuit
from bnlogic.products.stalling import with_schedule


def safety_system(circuit: Sequential, *, any_round: bool = False) -> TransitionSystem:
    """A system that is bad when the constraints have held so far and, unless `any_round`, a bad
    signal is true.
    """
    aig, latches = Aig(), Latches()
    free, inputs = aig.leaves(len(circuit.free_names)), aig.leaves(len(circuit.input_names))
    signals = _instance(aig, circuit, free, inputs, latches)
    allowed = aig.all(signals.constraints)
    if allowed != TRUE:
        broken = aig.leaf()
        allowed = aig.and_(allowed, broken ^ 1)
        latches.add([broken], [allowed ^ 1], [FALSE])
    bad = aig.and_(allowed, TRUE if any_round else aig.any(signals.bad))
    return TransitionSystem.of(aig, free, random_samples(len(free)), latches, bad, inputs=inputs)


def miter(left: Sequential, right: Sequential) -> TransitionSystem:
    """A system that is bad when, from one stimulus, an output differs."""
    aig, latches = Aig(), Latches()
    free, inputs = aig.leaves(len(left.free_names)), aig.leaves(len(left.input_names))
    first, second = (_instance(aig, x, free, inputs, latches).outputs for x in (left, right))
    differ = words.equal(aig, first, second) ^ 1
    return TransitionSystem.of(aig, free, random_samples(len(free)), latches, differ, inputs=inputs)


def circuit_of(program: Program | SelfFeedingCircuit) -> Sequential:
    """A latch for each predicate, without a reset for an input, then those that count rounds. The
    outputs are the print list and then, unless every round prints, whether this one does.
    """
    aig = Aig()
    machine = lower_program(aig, program, {x: aig.leaf() for x in program.inputs})
    latches, printing, _ = with_schedule(aig, machine)
    outputs = list(map(machine.bit, program.printed))
    # A printed predicate must not pass for the output that selects the rounds, and a symbol is
    # read without the spaces around it.
    names = distinct([ATTENTION, *map(str.strip, program.printed_names)])[1:]
    if not program.attention.is_unconditional or program.attention.schedule != ALWAYS:
        outputs, names = [*outputs, printing], (*names, ATTENTION)
    clock = (f"clock{bit}" for bit in range(len(latches.current) - len(program.state_names)))
    return Sequential(
        logic=Circuit(aig, latches.current, [*latches.next, *outputs]),
        resets=[start if start <= TRUE else None for start in latches.initial],
        latch_names=distinct([*program.state_names, *clock]),
        output_names=names,
    )


def _instance(
    aig: Aig, circuit: Sequential, free: list[int], inputs: list[int], latches: Latches
) -> Signals:
    state = aig.leaves(len(circuit.resets))
    signals = circuit.split(circuit.logic.build(aig, inputs + state))
    latches.add(state, signals.following, circuit.start_state(free))
    latches.names.update(zip(state, circuit.latch_names, strict=True))
    return signals


def random_samples(count: int) -> list[int]:
    rng = random.Random(0)
    return [rng.getrandbits(SAMPLE_LANES) for _ in range(count)]
