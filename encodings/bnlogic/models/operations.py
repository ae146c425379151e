"""The operations that a network is made of, and plans that say in which order they are applied."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from bnlogic.models.activation import Activation
from bnlogic.models.attention import RELATIONS
from bnlogic.models.neuron import Arithmetic, Evaluator, Neuron
from bnlogic.numbers.forms import Form
from bnlogic.numbers.rounding import round_into
from bnlogic.numbers.system import Number, System


@dataclass(frozen=True)
class Add:
    name = "add"
    arity = 2

    def exact(self, operands: Sequence[Number]) -> Number:
        return operands[0] + operands[1]


@dataclass(frozen=True)
class Multiply:
    name = "mul"
    arity = 2

    def exact(self, operands: Sequence[Number]) -> Number:
        return operands[0] * operands[1]


@dataclass(frozen=True)
class Normalise:
    """Rounds a raw number of S+(p′, q′) into the system."""

    raw: tuple[int, int]
    name = "normalize"
    arity = 1

    def exact(self, operands: Sequence[Number]) -> Number:
        return operands[0]


@dataclass(frozen=True)
class Select:
    """Takes x and a value for each piece. Gives that of the first piece whose condition, a
    relation and a breakpoint, holds of x. The last piece has no condition.
    """

    conditions: tuple[tuple[str, Number], ...]
    name = "select"

    @property
    def arity(self) -> int:
        return len(self.conditions) + 2

    def piece_at(self, x: Number) -> int:
        holds = [RELATIONS[relation](x, breakpoint) for relation, breakpoint in self.conditions]
        return [*holds, True].index(True)

    def exact(self, operands: Sequence[Number]) -> Number:
        return operands[1 + self.piece_at(operands[0])]


@dataclass(frozen=True)
class Compare:
    """Relates its operand to `bound`, or without one to a second operand. It gives a bit."""

    relation: str
    bound: Number | None = None
    name = "compare"

    @property
    def arity(self) -> int:
        return 2 if self.bound is None else 1

    def exact(self, operands: Sequence[Number]) -> Number:
        other = operands[1] if self.bound is None else self.bound
        return int(RELATIONS[self.relation](operands[0], other))


Operation = Add | Multiply | Normalise | Select | Compare


def operand_form(operation: Operation, system: System) -> Form:
    return Form(system, operation.raw if isinstance(operation, Normalise) else None)


@dataclass(frozen=True)
class Constant:
    member: Number


# A constant, or a position among a plan's inputs followed by the results of its steps.
Operand = Constant | int


class Step(NamedTuple):
    operation: Operation
    operands: tuple[Operand, ...]


@dataclass(frozen=True)
class Plan:
    """Operations in an order in which each has its operands. Every result is rounded."""

    input_count: int
    steps: tuple[Step, ...]
    result: Operand

    @classmethod
    def single(cls, operation: Operation) -> "Plan":
        count = operation.arity
        return cls(count, (Step(operation, tuple(range(count))),), count)

    @staticmethod
    @lru_cache(maxsize=4096)
    def of_neuron(neuron: Neuron, arithmetic: Arithmetic) -> "Plan":
        planner = _Planner(arithmetic, len(neuron.weights))
        result = planner.neuron(neuron, range(len(neuron.weights)))
        return Plan(len(neuron.weights), tuple(planner.steps), result)

    @staticmethod
    def of_activation(activation: Activation, arithmetic: Arithmetic) -> "Plan":
        planner = _Planner(arithmetic, 1)
        result = planner.activate(activation, 0)
        return Plan(1, tuple(planner.steps), result)

    def evaluate(self, arithmetic: Arithmetic, inputs: Sequence[Number]) -> list[Number]:
        """The inputs and the result of each step, by the reference rounding model."""
        values = list(inputs)
        for operation, operands in self.steps:
            exact = operation.exact([value_of(each, values) for each in operands])
            values.append(round_into(arithmetic.system, exact, arithmetic.rounding))
        return values


def value_of(operand: Operand, values: Sequence[Number]) -> Number:
    return operand.member if isinstance(operand, Constant) else values[operand]


class _Planner(Evaluator[Operand]):
    def __init__(self, arithmetic: Arithmetic, input_count: int) -> None:
        assert not arithmetic.is_ieee
        super().__init__(arithmetic)
        self._input_count = input_count
        # Each distinct step, with the position of its result.
        self.steps: dict[Step, int] = {}

    def _step(self, operation: Operation, *operands: Operand) -> int:
        position = self._input_count + len(self.steps)
        return self.steps.setdefault(Step(operation, operands), position)

    def constant(self, member: Number) -> Operand:
        return Constant(member)

    def add(self, left: Operand, right: Operand) -> Operand:
        return self._step(Add(), left, right)

    def multiply(self, left: Operand, right: Operand) -> Operand:
        return self._step(Multiply(), left, right)

    def activate(self, activation: Activation, x: Operand) -> Operand:
        values = [self.polynomial(piece.polynomial, x) for piece in activation.pieces]
        conditions = [
            (each.relation, each.breakpoint) for each in activation.pieces if each.relation
        ]
        return self._step(Select(tuple(conditions)), x, *values) if conditions else values[0]
