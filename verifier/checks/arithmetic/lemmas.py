"""Lemmas: a one-hot block gives the form of what the reference circuit gives, on all operands.

Once that is proved, a proof may use the block wherever the operation occurs.
"""

from collections.abc import Callable, Sequence

from bnlogic.aig import words
from bnlogic.aig.aig import TRUE
from bnlogic.aig.formulas import lower_formula, lower_rules
from bnlogic.lowering.operands import Operands
from bnlogic.models.block import Block, Multiplication
from bnlogic.models.neuron import Arithmetic
from bnlogic.models.operations import Add, Multiply, Normalise, Operation, Plan, operand_form
from bnlogic.onehot.blocks import block_of
from verifier.checks.arithmetic.multiplier import is_product
from verifier.engines.solvers.choice import EngineChoice
from verifier.engines.solvers.combinational import Goal, find, find_quickly, simulate
from verifier.errors import ToolFault
from verifier.runtime.effort import Budget

# Up to so many significands, one miter is quicker than a proof by parts.
_MAX_WHOLE_PRODUCT = Budget("lemmas.whole_product", 32)
_MAX_WHOLE_PRODUCT_BY_BDD = 1024


class Lemmas:
    """Hands out the blocks of one arithmetic, and proves each before its first use."""

    def __init__(
        self, arithmetic: Arithmetic, choice: EngineChoice, progress: Callable[[str], None]
    ) -> None:
        self._arithmetic, self._choice, self._progress = arithmetic, choice, progress
        self._proved: dict[Operation, Block] = {}
        self.by_parts = False

    def __call__(self, operation: Operation) -> Block:
        if operation not in self._proved:
            self._progress(f"proving the one-hot {operation.name} in {self._arithmetic.system}")
            block = block_of(operation, self._arithmetic)
            if not self.holds(operation, block):
                raise ToolFault(f"the one-hot {operation} is wrong in {self._arithmetic}")
            self._proved[operation] = block
        return self._proved[operation]

    def holds(self, operation: Operation, block: Block) -> bool:
        system = self._arithmetic.system
        operands = Operands(self._arithmetic, operand_form(operation, system), operation.arity)
        aig = operands.aig
        expected = operands.expected(Plan.single(operation))
        bridges = operands.bridges()
        atoms = lower_rules(aig, block, operands.bits)
        got = [lower_formula(aig, output, atoms) for output in block.outputs]
        if len(got) != len(expected):
            return False
        differ = words.equal(aig, expected, got) ^ 1
        if not isinstance(operation, Add | Multiply | Normalise):
            return find_quickly(aig, differ, self._choice) is None
        question = Goal(aig, differ, operands.patterns, atoms, bridges)
        most = (
            _MAX_WHOLE_PRODUCT_BY_BDD
            if self._choice is EngineChoice.BDD
            else _MAX_WHOLE_PRODUCT.value
        )
        if block.multiplication and system.significands.stop > most:
            claim = block.multiplication.mapped(lambda wire: lower_formula(aig, wire, atoms))
            if self._holds_by_parts(operands, claim, question):
                self.by_parts = True
                return True
        return find([question], self._choice) is None

    def _holds_by_parts(
        self, operands: Operands, ours: Multiplication[int], question: Goal
    ) -> bool:
        """Both sides compute a·b, so the rest of them may be compared on any one product."""
        aig, base, choice = operands.aig, self._arithmetic.system.base, self._choice
        a, b = (member.significand for member in operands.members)
        theirs = operands.floats.digits.multiply(a, b)
        if (len(ours.a), len(ours.b)) != (len(a), len(b)):
            return False
        pairs = zip([*ours.a, *ours.b], a + b, strict=True)
        same = aig.all(words.equal(aig, x, words.one_hot(aig, y, base)) for x, y in pairs)
        return (
            find_quickly(aig, same ^ 1, choice) is None
            and is_product(aig, ours, base, True, choice)
            and is_product(aig, theirs, base, False, choice)
            and find([_cut(operands, question, theirs.product, ours.product)], choice) is None
        )


def _cut(
    operands: Operands,
    question: Goal,
    binary: Sequence[Sequence[int]],
    one_hot: Sequence[Sequence[int]],
) -> Goal:
    """The question with free digits in the place of two equal numbers."""
    aig, base = question.aig, operands.form.system.base
    copies = {leaf >> 1: leaf for leaf in operands.parameters.leaves}
    free = [aig.leaves(len(digit)) for digit in binary]
    bits = [bit for digit in binary for bit in digit]
    values = simulate(aig, bits, question.patterns, operands.lanes)
    patterns = dict(zip([leaf for digit in free for leaf in digit], values, strict=True))
    for leaves, coded, wires in zip(free, binary, one_hot, strict=True):
        digit = words.masked(aig, words.less(aig, leaves, words.constant(base)), leaves)
        for old, new in zip([*coded, *wires], digit + words.one_hot(aig, digit, base), strict=True):
            if old > TRUE:
                copies[old >> 1] = new ^ old & 1
    differ, *bridges = aig.copy(aig, [question.literal, *question.bridges], copies)
    landmarks = [copies[each >> 1] for each in question.landmarks or () if each >> 1 in copies]
    return Goal(aig, differ, {**question.patterns, **patterns}, landmarks, bridges)
