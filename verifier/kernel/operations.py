"""The lemma for one operation: a block of rules gives the form of the reference circuit's result.

The operands are functions of free bits that reach every member. So if the two results never
differ, the block may stand for the operation on the forms of any members.
"""

from typing import NamedTuple

from bnlogic.aig import words
from bnlogic.aig.formulas import lower_block
from bnlogic.lowering.operands import Operands
from bnlogic.models.block import Block
from bnlogic.models.neuron import Arithmetic
from bnlogic.models.operations import Normalise, Operation, Plan, Select, operand_form
from bnlogic.numbers.forms import Form
from bnlogic.numbers.text import exact_text
from verifier.errors import Rejected
from verifier.kernel.kind import Obligation


class ReferenceMiter(NamedTuple):
    """A circuit beside the reference circuit. The obligation is that their results are equal."""

    operands: Operands
    got: list[int]
    expected: list[int]
    obligation: Obligation


def lemma_key(operation: Operation) -> str:
    if isinstance(operation, Select):
        return "select " + ", ".join(f"{x} {exact_text(y)}" for x, y in operation.conditions)
    return (
        "normalize {},{}".format(*operation.raw)
        if isinstance(operation, Normalise)
        else operation.name
    )


def lemma_statement(key: str) -> str:
    return f"the lemma for `{key}` holds"


def lemma(arithmetic: Arithmetic, operation: Operation, block: Block) -> ReferenceMiter:
    """The block takes the operands' forms in a row. In a wide system, the obligation is too hard
    without a derivation.
    """
    form = operand_form(operation, arithmetic.system)
    return plan_lemma(arithmetic, form, Plan.single(operation), block, lemma_key(operation))


def plan_lemma(
    arithmetic: Arithmetic, form: Form, plan: Plan, block: Block, key: str
) -> ReferenceMiter:
    operands = Operands(arithmetic, form, plan.input_count)
    aig, expected = operands.aig, operands.expected(plan)
    if (block.input_count, len(block.outputs)) != (len(operands.bits), len(expected)):
        raise Rejected(f"the lemma for `{key}` has the wrong width")
    got = lower_block(aig, block, operands.bits)
    wrong = words.equal(aig, expected, got) ^ 1
    return ReferenceMiter(
        operands, got, expected, Obligation(lemma_statement(key), aig, wrong, True)
    )
