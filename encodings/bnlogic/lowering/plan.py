"""Plans into a graph, with numbers either as one-hot forms or as the reference circuits' bits."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

from bnlogic.aig.aig import Aig
from bnlogic.aig.formulas import Conjoiner, lower_block
from bnlogic.aig.words import Word
from bnlogic.models.block import Block
from bnlogic.models.neuron import Arithmetic
from bnlogic.models.operations import (
    Add,
    Compare,
    Constant,
    Multiply,
    Operand,
    Operation,
    Plan,
    Select,
)
from bnlogic.numbers.forms import Form
from bnlogic.numbers.system import Number
from bnlogic.reference.floats import Float
from bnlogic.reference.values import ValueCircuits

# Gives a block that is proved to compute the operation on the forms of all members.
Blocks = Callable[[Operation], Block]


class Lowering(ABC):
    """Applied to members, every operation gives a member, or a comparison's one bit."""

    @abstractmethod
    def constant(self, member: Number) -> Word: ...

    @abstractmethod
    def apply(self, operation: Operation, operands: Sequence[Word]) -> Word: ...

    def operand(self, operand: Operand, values: Sequence[Word]) -> Word:
        return self.constant(operand.member) if isinstance(operand, Constant) else values[operand]

    def steps(self, plan: Plan, inputs: Sequence[Word]) -> list[Word]:
        """The inputs, and then the result of each step."""
        values = list(inputs)
        for operation, operands in plan.steps:
            values.append(self.apply(operation, [self.operand(x, values) for x in operands]))
        return values

    def result(self, plan: Plan, inputs: Sequence[Word]) -> Word:
        return self.operand(plan.result, self.steps(plan, inputs))


class OneHotLowering(Lowering):
    def __init__(self, graph: Conjoiner, form: Form, blocks: Blocks) -> None:
        self._graph, self._form, self._blocks = graph, form, blocks

    def constant(self, member: Number) -> Word:
        return self._form.encode(member)

    def apply(self, operation: Operation, operands: Sequence[Word]) -> Word:
        inputs = [bit for operand in operands for bit in operand]
        return lower_block(self._graph, self._blocks(operation), inputs)


class ReferenceLowering(Lowering):
    def __init__(self, aig: Aig, arithmetic: Arithmetic) -> None:
        self.values = ValueCircuits(aig, arithmetic)
        self.floats = self.values.digit_floats

    def constant(self, member: Number) -> Word:
        return self.floats.constant(member).bits

    def apply(self, operation: Operation, operands: Sequence[Word]) -> Word:
        numbers: list[Float] = list(map(self.floats.from_bits, operands))
        match operation:
            case Add():
                return self.floats.add(*numbers).bits
            case Multiply():
                return self.floats.multiply(*numbers).bits
            case Compare(relation, None):
                return [self.values.compare(numbers[0], relation, numbers[1])]
            case Compare(relation, bound) if bound is not None:
                return [self.values.against(numbers[0], relation, bound)]
            case Select(conditions):
                x, *pieces, result = numbers
                for condition, piece in reversed(list(zip(conditions, pieces, strict=True))):
                    result = self.floats.mux(self.values.against(x, *condition), piece, result)
                return result.bits
        raise AssertionError(f"{operation} takes no member")
