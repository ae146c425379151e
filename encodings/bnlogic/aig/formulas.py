"""Formulas and blocks of rules as gates."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Protocol

from bnlogic.aig.aig import FALSE, TRUE
from bnlogic.models import formula
from bnlogic.models.block import Block
from bnlogic.models.formula import IMPLIES, NOT, Formula

# A literal, or a conjunction that is not built yet and whether it is negated.
_Operand = int | tuple[list[int], int]


class Conjoiner(Protocol):
    """All that a formula needs of a graph."""

    def all(self, literals: Iterable[int]) -> int: ...


def lower_formula(aig: Conjoiner, code: Formula, atoms: Sequence[int] | Mapping[int, int]) -> int:
    """Constants are folded, then chains are flattened through negations, then they are balanced.

    So formulas give the same gates if they differ only by association, order or De Morgan's laws,
    or by whether constants were folded in beforehand. This is the inner loop of large proofs.
    """
    stack: list[_Operand] = []
    conjoin = aig.all
    for symbol in code:
        if symbol >= 0:
            stack.append(atoms[symbol])
        elif symbol == NOT:
            top = stack[-1]
            stack[-1] = top ^ 1 if isinstance(top, int) else (top[0], top[1] ^ 1)
        elif symbol > NOT:
            stack.append(TRUE if symbol == formula.TRUE else FALSE)
        else:
            first, disjunction = (symbol + 2) >> 1, ~symbol & 1
            if symbol == IMPLIES:
                first, premise = -2, stack[-2]
                stack[-2] = (
                    premise ^ 1 if isinstance(premise, int) else (premise[0], premise[1] ^ 1)
                )
            operands = stack[first:]
            del stack[first:]
            # False decides a conjunction and true a disjunction.
            if disjunction in operands:
                stack.append(disjunction)
                continue
            if (neutral := disjunction ^ 1) in operands:
                operands = [each for each in operands if each != neutral]
                if len(operands) < 2:
                    stack.append(operands[0] if operands else neutral)
                    continue
            conjuncts: list[int] = []
            for operand in operands:
                if isinstance(operand, int):
                    conjuncts.append(operand ^ disjunction)
                elif operand[1] != disjunction:
                    conjuncts.append(conjoin(operand[0]) ^ 1)
                elif len(operand[0]) > len(conjuncts):
                    operand[0].extend(conjuncts)
                    conjuncts = operand[0]
                else:
                    conjuncts += operand[0]
            stack.append((conjuncts, disjunction))
    result = stack[0]
    return result if isinstance(result, int) else conjoin(result[0]) ^ result[1]


def lower_rules(aig: Conjoiner, block: Block, inputs: Sequence[int]) -> list[int]:
    """The literal of each of a block's atoms."""
    assert len(inputs) == block.input_count
    atoms = list(inputs)
    for rule in block.rules:
        atoms.append(lower_formula(aig, rule, atoms))
    return atoms


def lower_block(aig: Conjoiner, block: Block, inputs: Sequence[int]) -> list[int]:
    atoms = lower_rules(aig, block, inputs)
    return [lower_formula(aig, output, atoms) for output in block.outputs]
