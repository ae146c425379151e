"""The values at which a program comes to rest, as gates over its inputs."""

from collections.abc import Mapping
from typing import NamedTuple

from bnlogic.aig.aig import FALSE, Aig
from bnlogic.aig.unroll import OverBudget
from bnlogic.models.attention import ALWAYS
from bnlogic.models.program import Program
from bnlogic.models.simulator import Run
from bnlogic.steps.control import controls
from bnlogic.steps.settling import Wires, resting_wires
from bnlogic.steps.stretch import Stretch

_MAX_LOWERED_RULES = 1_000_000


class Rest(NamedTuple):
    """Wherever `moves` is false, the program is at a fixed point by round `time`, and its print
    list then has the values of `printed`.
    """

    printed: list[int]
    moves: int
    time: int


def rest_of(aig: Aig, program: Program, inputs: Mapping[int, int], seen: int) -> Rest | None:
    """Lower the program to its values at rest. `inputs` has the literal of each input, and some run
    is known to take `seen` rounds. None if the rounds are too many to unroll.
    """
    if wires := resting_wires(program):
        literals = wires.lower(aig, program, inputs)
        return Rest([literals[x] for x in program.printed], FALSE, wires.settling_time)
    *_, control = None, *controls(program)
    if control is None or control.period != 1:
        return None
    last = seen + control.transient + _settling_guess(program)
    waveforms = control.waveforms(0, last + 1)
    start = {x: int(value) for x, value in program.initial.items()} | dict(inputs)
    stretch = Stretch(aig, program, waveforms, start.__getitem__, _MAX_LOWERED_RULES)
    try:
        values = [(stretch.at(x, last), stretch.at(x, last + 1)) for x in range(len(program.rules))]
    except OverBudget:
        return None
    moves = aig.any(aig.xor(*pair) for pair in values)
    # Each predicate keeps its literal from the start of the interval that round `last` lies in.
    starts = (first for first, _, _ in stretch.literals() if first <= last)
    time = max([control.transient, *starts]) if moves == FALSE else last
    return Rest([values[x][0] for x in program.printed], moves, time)


def _settling_guess(program: Program) -> int:
    """Enough rounds for a value to cross the wires twice, and every other predicate twice."""
    registers = {x for x, rule in enumerate(program.rules) if x in rule}.difference(program.inputs)
    wires = Wires.of(program, {*registers, *program.inputs})
    return 2 * (wires.settling_time + len(registers) + wires.rounds.count(None) + 1)


def is_timed(program: Program, time: int) -> bool:
    """Whether the attention reads only predicates that no input reaches, and those keep moving up
    to round `time`. If every run is at rest by then, all runs halt if one does.
    """
    reached = program.reached_by_inputs
    if program.attention.schedule != ALWAYS or not reached.isdisjoint(program.watched):
        return False
    run = Run(program, [0] * len(program.inputs))
    while run.round < time:
        if reached.issuperset(x for x, _ in run.changes()):
            return False
        run.step()
    return True
