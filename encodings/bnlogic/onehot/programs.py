"""A plan as a halting program."""

from bnlogic.models.attention import Attention
from bnlogic.models.neuron import Arithmetic
from bnlogic.models.operations import Plan
from bnlogic.models.program import Program
from bnlogic.models.terms import ALWAYS
from bnlogic.numbers.forms import Form
from bnlogic.onehot.blocks import include_plan
from bnlogic.onehot.builder import Builder
from bnlogic.onehot.numerals import bit_names

OPERAND_NAMES = "ab"


def halting_program(plan: Plan, arithmetic: Arithmetic, form: Form) -> tuple[Program, int]:
    """The program, which takes its operands in `form`, and its computation time."""
    builder = Builder(plan.input_count * form.width)
    starts = range(0, len(builder.inputs), form.width)
    operands = [builder.inputs[start : start + form.width] for start in starts]
    result = include_plan(builder, plan, arithmetic, "", operands)
    names = bit_names("result", Form(arithmetic.system))
    printed = [builder.named(name, wire)[0] for name, wire in zip(names, result, strict=True)]
    # A timer as long as the longest chain of rules gives every run the same, known length.
    timer, time = ALWAYS, builder.rounds
    for round in range(1, time + 1):
        timer = builder.named(f"past_round{round}", timer)
    inputs = [bit for name in OPERAND_NAMES[: plan.input_count] for bit in bit_names(name, form)]
    program = Program(
        names=(*inputs, *builder.names),
        rules=(*builder.inputs, *builder.rules),
        initial=dict.fromkeys(range(len(inputs), len(inputs) + len(builder.rules)), 0),
        printed=tuple(printed),
        attention=Attention(fixpoint=True),
        input_form=form,
    )
    return program, time
