"""Boolean models as machines. Latch i is variable i."""

from collections.abc import Mapping, Sequence

from bnlogic.aig import words
from bnlogic.aig.aig import TRUE, Aig, Circuit
from bnlogic.aig.formulas import lower_formula
from bnlogic.aig.transition import Latches
from bnlogic.lowering.machine import Machine
from bnlogic.models.program import BooleanModel, Program
from bnlogic.models.sc import ScProgram
from bnlogic.models.self_feeding import SelfFeedingCircuit


def lower_program(aig: Aig, program: BooleanModel, inputs: Mapping[int, int]) -> Machine:
    """The program as a machine. `inputs` gives each input's literal."""
    state = aig.leaves(len(program.state_names))
    following = lower_step(aig, program, state)
    start = {**inputs, **{variable: int(value) for variable, value in program.initial.items()}}
    if isinstance(program, ScProgram):
        start |= {x: lower_formula(aig, program.terminal[x], start) for x in program.derived}
    atoms, outputs = state, list[int]()
    if isinstance(program, SelfFeedingCircuit):
        *outputs, selector = _lower_gates(aig, program, state, [*program.outputs, program.selector])
        atoms = [selector]
    attention, condition = program.attention, TRUE
    if attention.fixpoint:
        condition = words.equal(aig, state, following)
    elif attention.condition is not None:
        condition = lower_formula(aig, attention.condition, atoms)
    initial = [start[variable] for variable in range(len(state))]
    names = dict(zip(state, program.state_names, strict=True))
    return Machine(
        Latches(state, following, initial, names), condition, attention.schedule, outputs
    )


def lower_step(aig: Aig, program: BooleanModel, state: Sequence[int]) -> list[int]:
    """The literals of the state that follows `state`."""
    if isinstance(program, SelfFeedingCircuit):
        return _lower_gates(aig, program, state, program.following)
    assert isinstance(program, Program | ScProgram)
    return [lower_formula(aig, rule, state) for rule in program.rules]


def _lower_gates(
    aig: Aig, circuit: SelfFeedingCircuit, state: Sequence[int], literals: Sequence[int]
) -> list[int]:
    return Circuit.of_gates(len(state), list(circuit.gates), list(literals)).build(aig, state)
