"""Programs into machines: one latch a predicate."""

from collections.abc import Mapping, Sequence

from bnlogic.circuits import words
from bnlogic.circuits.aig import FALSE, TRUE, Aig
from bnlogic.circuits.machine import Latches, Machine
from bnlogic.models import formula
from bnlogic.models.formula import Formula
from bnlogic.models.program import Program

# A conjunction that is not built yet, and whether it is negated.
_Pending = tuple[list[int], int]


def lower_formula(aig: Aig, code: Formula, atoms: Sequence[int]) -> int:
    """Nested chains are flattened through negations and then balanced, so formulas that differ
    only by association, order or De Morgan's laws give the same gates.
    """

    def leaf(symbol: int) -> _Pending:
        return [atoms[symbol] if symbol >= 0 else TRUE if symbol == formula.TRUE else FALSE], 0

    def join(symbol: int, operands: list[_Pending]) -> _Pending:
        if symbol == formula.NOT:
            return operands[0][0], operands[0][1] ^ 1
        if symbol == formula.IMPLIES:
            operands[0] = operands[0][0], operands[0][1] ^ 1
        disjunction = int(symbol == formula.IMPLIES or not formula.is_and(symbol))
        conjuncts: list[int] = []
        for literals, negated in operands:
            if negated != disjunction:
                conjuncts.append((literals[0] if len(literals) == 1 else aig.all(literals)) ^ 1)
            elif len(literals) > len(conjuncts):
                literals += conjuncts
                conjuncts = literals
            else:
                conjuncts += literals
        return conjuncts, disjunction

    literals, negated = formula.fold(code, leaf, join)
    return aig.all(literals) ^ negated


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
    return Machine(Latches(state, following, initial), condition, attention.schedule)
