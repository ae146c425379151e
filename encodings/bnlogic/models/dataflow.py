"""A network's rounds as a graph of values, one for each distinct operation on given operands."""

from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from bnlogic.models import formula
from bnlogic.models.formula import Formula
from bnlogic.models.network import Network
from bnlogic.models.operations import Compare, Constant, Operand, Operation, Plan
from bnlogic.models.round_plans import condition_of, plan_of
from bnlogic.numbers.rounding import round_into
from bnlogic.numbers.system import Number


class Origin(Enum):
    """The state from which rounds are counted."""

    # Round 0: the inputs and the initial values.
    INPUTS = auto()
    # Any round of any run.
    STATE = auto()
    # The round before that one, if there is one.
    EARLIER = auto()


@dataclass(frozen=True)
class OriginValue:
    """A node's value in an origin."""

    node: int
    origin: Origin


@dataclass(frozen=True)
class Indicator:
    """Gives 1 if the formula is true of its operands, which are 0 or 1, and else 0."""

    code: Formula
    name = "attention"

    def exact(self, operands: Sequence[Number]) -> Number:
        return formula.Branches(self.code).evaluate(operands)


class Applied(NamedTuple):
    operation: Operation | Indicator
    operands: tuple[int, ...]


class Place(NamedTuple):
    """Where a value is first computed: a step of a node's plan, on the way to a round."""

    node: int
    step: int
    origin: Origin
    round: int


class Dataflow:
    """A value is its position in `definitions`, and comes after its operands. The result of a
    comparison is the number 0 or 1.
    """

    def __init__(self, network: Network) -> None:
        self.network = network
        self.definitions: list[Constant | OriginValue | Applied] = []
        self.places: dict[int, Place] = {}
        self._positions: dict[Constant | OriginValue | Applied, int] = {}
        self._nodes: dict[tuple[int, Origin, int], int] = {}
        self._ancestors: dict[int, frozenset[int]] = {}

    def constant(self, member: Number) -> int:
        return self._value(Constant(member))

    def operands(self, value: int) -> tuple[int, ...]:
        definition = self.definitions[value]
        return definition.operands if isinstance(definition, Applied) else ()

    def is_constant(self, value: int) -> bool:
        return isinstance(self.definitions[value], Constant)

    def cone(self, values: Iterable[int], done: Container[int] = ()) -> list[int]:
        """The values and all that they are computed from, in rising order, short of `done`."""
        seen, pending = set(), list(values)
        while pending:
            if (value := pending.pop()) not in seen and value not in done:
                seen.add(value)
                pending += self.operands(value)
        return sorted(seen)

    def ancestors(self, value: int) -> frozenset[int]:
        if value not in self._ancestors:
            self._ancestors[value] = frozenset(self.cone(self.operands(value)))
        return self._ancestors[value]

    def node(self, node: int, origin: Origin, round: int = 0) -> int:
        """The node's value so many rounds after the origin."""
        network, known, pending = self.network, self._nodes, [(node, origin, round)]
        while pending:
            at, _, now = key = pending.pop()
            if key in known:
                continue
            if now == 0:
                is_given = origin is Origin.INPUTS and at in network.initial
                known[key] = self._value(
                    Constant(network.initial[at]) if is_given else OriginValue(at, origin)
                )
                continue
            sources = [(source, origin, now - 1) for source in network.nodes[at].sources]
            if missing := [each for each in sources if each not in known]:
                pending += [key, *missing]
            else:
                values = [known[each] for each in sources]
                known[key] = self._planned(plan_of(network, at), values, Place(at, 0, origin, now))
        return known[node, origin, round]

    def condition(self, origin: Origin, round: int) -> int:
        """Whether the network prints in that round, if its schedule has the round."""
        network = self.network
        code, tests = condition_of(
            network,
            lambda node: self.node(node, origin, round),
            lambda node: self.node(node, origin, round + 1),
            lambda _, plan, inputs: self._planned(plan, inputs, None),
        )
        return self._applied(Indicator(code), tests)

    def _planned(self, plan: Plan, inputs: Sequence[int], place: Place | None) -> int:
        values = list(inputs)

        def value(operand: Operand) -> int:
            return self._value(operand) if isinstance(operand, Constant) else values[operand]

        for step, (operation, operands) in enumerate(plan.steps):
            values.append(self._applied(operation, list(map(value, operands))))
            if place is not None:
                self.places.setdefault(values[-1], place._replace(step=step))
        return value(plan.result)

    def _applied(self, operation: Operation | Indicator, operands: Sequence[int]) -> int:
        definitions = [self.definitions[each] for each in operands]
        members = [each.member for each in definitions if isinstance(each, Constant)]
        if len(members) < len(operands):
            return self._value(Applied(operation, tuple(operands)))
        return self.constant(self.result(operation, members))

    def result(self, operation: Operation | Indicator, members: Sequence[Number]) -> Number:
        """The operation's result on these members, by the reference rounding model."""
        arithmetic = self.network.arithmetic
        return round_into(arithmetic.system, operation.exact(members), arithmetic.rounding)

    def is_bit(self, value: int) -> bool:
        definition = self.definitions[value]
        return isinstance(definition, Applied) and isinstance(
            definition.operation, Compare | Indicator
        )

    def _value(self, definition: Constant | OriginValue | Applied) -> int:
        value = self._positions.setdefault(definition, len(self.definitions))
        if value == len(self.definitions):
            self.definitions.append(definition)
        return value
