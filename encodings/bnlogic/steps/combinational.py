"""A definition without a cycle, as a function of its inputs."""

from typing import NamedTuple

from bnlogic.hierarchy.definition import Definition
from bnlogic.hierarchy.program import flat_copy
from bnlogic.models.block import Block
from bnlogic.models.program import Program
from bnlogic.steps.settling import resting_wires


class Combinational(NamedTuple):
    """Once the inputs have held still for `delay` rounds, the outputs are those of `block`."""

    program: Program
    block: Block
    delay: int
    # After so many rounds, the definition's other predicates are at rest too.
    settling_time: int


def combinational(definition: Definition) -> Combinational | None:
    """The definition as a function of its inputs, or None if a predicate is on a cycle."""
    program = flat_copy(definition)
    if (wires := resting_wires(program)) is None:
        return None
    place = {x: at for at, x in enumerate([*definition.inputs, *wires.order])}
    rules = [tuple(map(place.get, program.rules[x], program.rules[x])) for x in wires.order]
    names = [program.names[x] for x in wires.order]
    block = Block(len(definition.inputs), names, rules, [(place[x],) for x in program.printed])
    delay = max(wires.rounds[x] or 0 for x in program.printed)
    return Combinational(program, block, delay, wires.settling_time)


def number_count(definition: Definition, width: int) -> int | None:
    """How many numbers the definition takes, if it takes whole ones and gives one number or one
    bit.
    """
    count, rest = divmod(len(definition.inputs), width)
    return count if not rest and len(definition.outputs) in (1, width) else None
