"""Tells which one-hot blocks a stored program was made of. A wrong guess only costs time."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import permutations

from bnlogic.models import formula
from bnlogic.models.formula import Formula
from bnlogic.models.network import Network
from bnlogic.models.neuron import Arithmetic
from bnlogic.models.operations import Operation
from bnlogic.models.pairing import Pairing
from bnlogic.models.program import Program
from bnlogic.models.round_plans import plan_of
from bnlogic.onehot.blocks import MAX_BLOCK_SYMBOLS, block_of, estimated_size

_SAMPLE = 20_000


def as_built(
    program: Program, operations: Iterable[Operation], arithmetic: Arithmetic
) -> Arithmetic:
    """The arithmetic whose blocks the program may have. The two kinds of blocks differ in the
    outlines of some rules, and the kind that the program shares more of those with is taken.
    """
    nested = replace(arithmetic, nested_carries=True)
    small = [
        x for x in set(operations) if estimated_size(x, arithmetic.system) <= MAX_BLOCK_SYMBOLS
    ]
    new, old = (
        {_outline(rule) for operation in small for rule in block_of(operation, each).rules}
        for each in (arithmetic, nested)
    )
    # Copies of a block repeat its rules, so a sample of a large program will do.
    found = set(map(_outline, program.rules[:_SAMPLE] + program.rules[-_SAMPLE:]))
    return nested if len(found & old - new) > len(found & new - old) else arithmetic


def with_blocks_as_built(pairing: Pairing) -> Pairing:
    """If the pair is a network and a program in its numbers, the network gets that arithmetic."""
    for network, program in permutations(pairing.sides):
        if (
            isinstance(network.model, Network)
            and isinstance(program.model, Program)
            and program.form
        ):
            model = network.model
            plans = (plan_of(model, node) for node in model.output_cone)
            operations = (step.operation for plan in plans for step in plan.steps)
            arithmetic = as_built(program.model, operations, model.arithmetic)
            if arithmetic != model.arithmetic:
                side = replace(network, model=replace(model, arithmetic=arithmetic))
                return (
                    replace(pairing, left=side)
                    if network is pairing.left
                    else replace(pairing, right=side)
                )
    return pairing


def _outline(rule: Formula) -> Formula:
    """The rule with all its atoms alike, and without negations."""
    return tuple([code if code < 0 else 0 for code in rule if code != formula.NOT])
