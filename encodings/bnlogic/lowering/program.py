"""Programs into machines: one latch a predicate."""

from collections.abc import Mapping

from bnlogic.aig import words
from bnlogic.aig.aig import TRUE, Aig
from bnlogic.aig.formulas import lower_formula
from bnlogic.aig.transition import Latches
from bnlogic.lowering.machine import Machine
from bnlogic.models.program import Program


def lower_program(aig: Aig, program: Program, inputs: Mapping[int, int]) -> Machine:
    """`inputs` gives each input predicate's literal. Latch i is predicate i."""
    state = aig.leaves(len(program.rules))
    following = [lower_formula(aig, rule, state) for rule in program.rules]
    initial = [
        int(program.initial[variable]) if variable in program.initial else inputs[variable]
        for variable in range(len(state))
    ]
    attention, condition = program.attention, TRUE
    if attention.fixpoint:
        condition = words.equal(aig, state, following)
    elif attention.condition is not None:
        condition = lower_formula(aig, attention.condition, state)
    return Machine(
        Latches(state, following, initial, dict(zip(state, program.names, strict=True))),
        condition,
        attention.schedule,
    )
