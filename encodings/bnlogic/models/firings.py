"""Networks unrolled in time: one value for each distinct firing of a rule, and no cycle."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from bnlogic.models.activation import IDENTITY
from bnlogic.models.attention import Every, Rounds
from bnlogic.models.conditions import Condition
from bnlogic.models.network import Network
from bnlogic.models.neuron import Arithmetic, Neuron, QuickEvaluator
from bnlogic.numbers.ieee import AnySystem
from bnlogic.numbers.rounding import converted
from bnlogic.numbers.system import Number

MAX_WEIGHTS = 5_000_000
MAX_ROUNDS = 10_000

_COPY = Neuron((1,), 0, IDENTITY)


class TooManyFirings(Exception):
    pass


class Firing(NamedTuple):
    """A neuron applied to values. A firing whose neuron is a copy rounds its operand, which is in
    another system, into its own.
    """

    neuron: Neuron
    arithmetic: Arithmetic
    operands: tuple[int, ...]


class Firings:
    """The distinct firings of some networks. A value is a position among the inputs followed by the
    firings.
    """

    def __init__(self, system: AnySystem, input_count: int) -> None:
        self.system, self.input_count = system, input_count
        self.listed: list[Firing] = []
        self.weight_count = 0
        self._position: dict[Firing, int] = {}

    def arithmetic_of(self, value: int) -> Arithmetic:
        at = value - self.input_count
        return Arithmetic(self.system) if at < 0 else self.listed[at].arithmetic

    def fire(self, neuron: Neuron, arithmetic: Arithmetic, operands: Sequence[int]) -> int:
        if neuron.is_copy and self.arithmetic_of(operands[0]).numbers == arithmetic.numbers:
            return operands[0]
        firing = Firing(neuron, arithmetic, tuple(operands))
        if firing not in self._position:
            self._position[firing] = self.input_count + len(self.listed)
            self.listed.append(firing)
            self.weight_count += len(operands) + 1
            if self.weight_count > MAX_WEIGHTS:
                raise TooManyFirings
        return self._position[firing]

    def rounded(self, value: int, system: AnySystem) -> int:
        return self.fire(_COPY, Arithmetic(system), [value])

    def evaluate(self, inputs: Sequence[Number]) -> list[Number]:
        values, evaluator = list(inputs), cache(QuickEvaluator)
        for neuron, arithmetic, operands in self.listed:
            if neuron.is_copy:
                values.append(converted(arithmetic.numbers, values[operands[0]]))
            else:
                values.append(evaluator(arithmetic).neuron(neuron, [values[x] for x in operands]))
        return values


@dataclass(frozen=True)
class UnrolledQuery:
    """Is there an input with the assumption, which is about inputs alone, that is bad?"""

    firings: Firings
    assumption: Condition
    bad: Condition


class LazyValues:
    """A network's values, each made when it is first asked for."""

    def __init__(self, firings: Firings, network: Network, start: dict[int, int]) -> None:
        """`start` has a value for each input node, and may have one for others."""
        self._firings, self._network = firings, network
        self._values = {(node, 0): value for node, value in start.items()}
        # By sources and round, their values, which the nodes of a layer share.
        self._operands: dict[tuple[tuple[int, ...], int], tuple[int, ...]] = {}

    def value(self, node: int, round: int) -> int:
        network, values, settling = self._network, self._values, self._network.settling

        def earliest(node: int, round: int) -> tuple[int, int]:
            return node, min(round, settling.get(node, round))

        pending = [earliest(node, round)]
        if pending[0][1] > MAX_ROUNDS:
            raise TooManyFirings
        while pending:
            at, now = key = pending.pop()
            if key in values:
                continue
            neuron, sources = network.nodes[at]
            if now == 0:
                neuron, sources = Neuron((), network.initial[at], IDENTITY), ()
            if (known := self._operands.get((sources, now))) is None:
                operands = [earliest(source, now - 1) for source in sources]
                if missing := [each for each in operands if each not in values]:
                    pending += [key, *reversed(missing)]
                    continue
                known = self._operands[sources, now] = tuple([values[x] for x in operands])
            values[key] = self._firings.fire(neuron, network.arithmetic, known)
        return values[earliest(node, round)]

    def at(self, condition: Condition, round: int) -> Condition:
        return condition.moved(lambda node: self.value(node, round))

    def telling_rounds(self, nodes: Iterable[int]) -> list[int] | None:
        """The schedule's first rounds, such that any later one shows the nodes as the last does.
        None if there is no such end, or if the attention is `fixpoint`.
        """
        attention = self._network.attention
        schedule, ends = attention.schedule, [self._network.settling.get(node) for node in nodes]
        if attention.fixpoint:
            return None
        if isinstance(schedule, Rounds):
            return list(schedule.rounds)
        if None in ends:
            return None
        last = max((end or 0 for end in ends), default=0)
        return scheduled(schedule, schedule.count_before(last) + 1)


def scheduled(schedule: Every | Rounds, count: int) -> list[int]:
    """The first rounds of a schedule."""
    if isinstance(schedule, Rounds):
        return list(schedule.rounds[:count])
    return [schedule.start + at * schedule.step for at in range(count)]
