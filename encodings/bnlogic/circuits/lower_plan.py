"""Plans into a graph, with a given block for each operation."""

from collections.abc import Callable, Sequence

from bnlogic.circuits.aig import Aig
from bnlogic.circuits.lower_program import lower_block
from bnlogic.models.block import Block
from bnlogic.models.operations import Constant, Operand, Operation, Plan
from bnlogic.numbers.forms import Form

# Gives a block that is proved to compute the operation on the forms of all members.
Blocks = Callable[[Operation], Block]


def bits_of(operand: Operand, results: Sequence[list[int]], form: Form) -> list[int]:
    return form.encode(operand.member) if isinstance(operand, Constant) else results[operand]


def lower_plan(
    aig: Aig, plan: Plan, blocks: Blocks, form: Form, inputs: Sequence[list[int]]
) -> list[int]:
    """From the forms of the inputs to that of the result."""
    results = list(inputs)
    for operation, operands in plan.steps:
        bits = [bit for operand in operands for bit in bits_of(operand, results, form)]
        results.append(lower_block(aig, blocks(operation), bits))
    return bits_of(plan.result, results, form)
