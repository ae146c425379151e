"""A network as a program with one block for each operation, and one instance for each use.

It is the program of `network_to_program`, but no weight is folded into its multiplier, and each
instance is given the rounds that its block needs on the slowest path.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import count
from typing import NamedTuple

from bnlogic.models.attention import Attention
from bnlogic.models.block import Block
from bnlogic.models.network import Network
from bnlogic.models.operations import Constant, Operand, Operation, Plan
from bnlogic.models.round_plans import apply_plans
from bnlogic.models.terms import ALWAYS, substitute
from bnlogic.numbers.forms import Form
from bnlogic.onehot.blocks import block_of, step_names


class Use(NamedTuple):
    """An operand is a constant, or a position among the nodes followed by the uses."""

    name: str
    # None for a block that copies its operand, which gives a constant a row.
    operation: Operation | None
    operands: tuple[Operand, ...]
    # The node that the use is part of, or None for the attention.
    node: int | None


@dataclass(frozen=True)
class BlockTranslation:
    blocks: dict[Operation | None, Block]
    uses: Sequence[Use]
    # For each node, the row that its registers load.
    loads: Sequence[int]
    # The atoms of the attention's condition are rows of one predicate.
    attention: Attention
    period: int


def network_to_blocks(network: Network) -> BlockTranslation:
    nodes, width, serial = range(len(network.nodes)), Form(network.system).width, count(1)
    blocks: dict[Operation | None, Block] = {}
    uses: list[Use] = []
    # By row, the round of a period from which it is at rest.
    ready = [0] * len(nodes)

    @cache
    def rounds(operation: Operation | None) -> int:
        copy = Block(width, [], [], [(bit,) for bit in range(width)])
        blocks[operation] = block_of(operation, network.arithmetic) if operation else copy
        return _rounds_to_rest(blocks[operation])

    def add(use: Use) -> int:
        latest = max((ready[x] for x in use.operands if isinstance(x, int)), default=0)
        uses.append(use)
        ready.append(latest + rounds(use.operation))
        return len(ready) - 1

    def apply(node: int | None, plan: Plan, inputs: list[int]) -> int:
        owner = f"attention{next(serial)}" if node is None else network.names[node]
        rows = list(inputs)
        for name, (operation, operands) in zip(step_names(plan), plan.steps, strict=True):
            given = tuple(x if isinstance(x, Constant) else rows[x] for x in operands)
            rows.append(add(Use(f"{owner}_{name}", operation, given, node)))
        if isinstance(plan.result, Constant):
            return add(Use(f"{owner}_value", None, (plan.result,), node))
        return rows[plan.result]

    loads, condition, tests = apply_plans(network, nodes, apply)
    condition = substitute(condition, lambda atom: (tests[atom],))
    period = 1 if loads == list(nodes) and not uses else max(*ready, 1) + 1
    offset = max((ready[atom] for atom in condition if atom >= 0), default=0)
    schedule = network.attention.schedule.stretched(period, offset)
    attention = Attention(schedule, None if condition == ALWAYS else condition)
    return BlockTranslation(blocks, uses, loads, attention, period)


def _rounds_to_rest(block: Block) -> int:
    """The rounds that a block takes to come to rest, if each output is a rule of its own."""
    ready = [0] * block.input_count
    for rule in (*block.rules, *block.outputs):
        ready.append(1 + max((ready[atom] for atom in rule if atom >= 0), default=0))
    return max(ready[-len(block.outputs) :])
