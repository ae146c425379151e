"""The block of each operation, and plans as rules."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from bnlogic.models.block import Block
from bnlogic.models.formula import Formula
from bnlogic.models.network import Network
from bnlogic.models.neuron import Arithmetic
from bnlogic.models.operations import (
    Add,
    Compare,
    Constant,
    Multiply,
    Normalise,
    Operand,
    Operation,
    Plan,
    Select,
    operand_form,
)
from bnlogic.numbers.forms import Form
from bnlogic.numbers.system import System
from bnlogic.onehot.builder import Builder
from bnlogic.onehot.floats import FloatRules
from bnlogic.onehot.numerals import Numeral, constant_bits
from bnlogic.onehot.order import OrderRules

MAX_BLOCK_SYMBOLS = 10**7


@lru_cache(maxsize=64)
def block_of(operation: Operation, arithmetic: Arithmetic) -> Block:
    """From the forms of the operands, in a row, to the form of the result or a comparison's bit."""
    form = operand_form(operation, arithmetic.system)
    builder = Builder(operation.arity * form.width)
    operands = [
        Numeral.of(form, builder.inputs[start : start + form.width])
        for start in range(0, len(builder.inputs), form.width)
    ]
    floats = FloatRules(builder, arithmetic)
    order, cells = OrderRules(builder, arithmetic), None
    match operation:
        case Add():
            outputs = floats.sum(*operands).bits
        case Multiply():
            result, cells = floats.product(*operands)
            outputs = result.bits
        case Normalise():
            outputs = floats.normalise(*operands).bits
        case Select():
            outputs = order.select(operation, operands[0], operands[1:]).bits
        case Compare():
            outputs = [order.compare(operation, operands)]
    return Block(len(builder.inputs), builder.names, builder.rules, outputs, cells)


def estimated_size(operation: Operation, system: System) -> int:
    """About the size of a block, without building it."""
    form, base = operand_form(operation, system), system.base
    p, digits = form.fraction_digits, form.fraction_digits + form.exponent_digits
    wires = base if base > 2 else 1
    if isinstance(operation, Multiply):
        return 10 * p * p * base * base + 20 * digits * base * base
    if isinstance(operation, Select | Compare):
        return operation.arity * digits * (12 * wires + 4 * base * base)
    return 8 * p * p * (wires + 1) + 8 * digits * base * base


def largest_block(network: Network) -> int:
    """The estimated size of the largest block that the network's rules need."""
    plans = (Plan.of_neuron(node.neuron, network.arithmetic) for node in network.nodes)
    operations = {step.operation for plan in plans for step in plan.steps}
    return max((estimated_size(each, network.system) for each in operations), default=0)


def include_plan(
    builder: Builder,
    plan: Plan,
    arithmetic: Arithmetic,
    prefix: str,
    inputs: Sequence[Sequence[Formula]],
) -> Sequence[Formula]:
    """Add the rules of every step, and return the form of the result."""
    form, results = Form(arithmetic.system), list(inputs)

    def bits(operand: Operand) -> Sequence[Formula]:
        if isinstance(operand, Constant):
            return constant_bits(form, operand.member)
        return results[operand]

    for name, (operation, operands) in zip(step_names(plan), plan.steps, strict=True):
        wires = [wire for operand in operands for wire in bits(operand)]
        results.append(builder.include(block_of(operation, arithmetic), f"{prefix}{name}_", wires))
    return bits(plan.result)


def step_names(plan: Plan) -> list[str]:
    """mul1, mul2, add1, …"""
    counts: Counter[str] = Counter()
    names = []
    for operation, _ in plan.steps:
        counts[operation.name] += 1
        names.append(f"{operation.name}{counts[operation.name]}")
    return names
