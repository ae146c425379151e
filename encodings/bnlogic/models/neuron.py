"""What a node computes, and in which order. Rounding makes that order part of the meaning."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property, reduce
from typing import Generic, TypeVar

from bnlogic.models.activation import Activation, Polynomial
from bnlogic.numbers.rounding import Rounding, round_into
from bnlogic.numbers.system import Number, System

T = TypeVar("T")


class SumOrder(StrEnum):
    PAIRWISE = "pairwise"
    SEQUENTIAL = "sequential"


@dataclass(frozen=True)
class Arithmetic:
    """A network's `system`, `rounding` and `sum` lines."""

    system: System
    rounding: Rounding = Rounding.NEAREST
    order: SumOrder = SumOrder.PAIRWISE


@dataclass(frozen=True)
class Neuron:
    """A rule without the names of its sources. All its numbers are members of the system."""

    weights: tuple[Number, ...]
    bias: Number
    activation: Activation

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        return hash((self.weights, self.bias))


class Evaluator(ABC, Generic[T]):
    """Evaluates neurons on some kind of value: numbers, sets of numbers, circuits."""

    def __init__(self, arithmetic: Arithmetic) -> None:
        self.arithmetic = arithmetic

    @abstractmethod
    def constant(self, member: Number) -> T: ...

    @abstractmethod
    def add(self, left: T, right: T) -> T: ...

    @abstractmethod
    def multiply(self, left: T, right: T) -> T: ...

    @abstractmethod
    def activate(self, activation: Activation, x: T) -> T: ...

    def neuron(self, neuron: Neuron, operands: Sequence[T]) -> T:
        total = self.weighted_sum(neuron.weights, operands, neuron.bias)
        return self.activate(neuron.activation, total)

    def weighted_sum(self, weights: Sequence[Number], operands: Sequence[T], bias: Number) -> T:
        # Multiplying by 1 and adding 0 are exact, so they are left out.
        terms = [
            operand if weight == 1 else self.multiply(self.constant(weight), operand)
            for weight, operand in zip(weights, operands, strict=True)
        ]
        if not terms:
            return self.constant(bias)
        while self.arithmetic.order is SumOrder.PAIRWISE and len(terms) > 2:
            carried = terms[-1:] if len(terms) % 2 else []
            terms = [*map(self.add, terms[0::2], terms[1::2]), *carried]
        total = reduce(self.add, terms)
        return total if bias == 0 else self.add(total, self.constant(bias))

    def polynomial(self, polynomial: Polynomial, x: T) -> T:
        known = {1: x}

        def power(k: int) -> T:
            if k not in known:
                known[k] = self.multiply(power((k + 1) // 2), power(k // 2))
            return known[k]

        factors = [factor for factor, _ in polynomial.terms]
        powers = [power(k) for _, k in polynomial.terms]
        return self.weighted_sum(factors, powers, polynomial.constant)


class NumberEvaluator(Evaluator[Number]):
    """On numbers, by the reference rounding model."""

    def round(self, exact: Number) -> Number:
        return round_into(self.arithmetic.system, exact, self.arithmetic.rounding)

    def constant(self, member: Number) -> Number:
        return member

    def add(self, left: Number, right: Number) -> Number:
        return self.round(left + right)

    def multiply(self, left: Number, right: Number) -> Number:
        return self.round(left * right)

    def activate(self, activation: Activation, x: Number) -> Number:
        return self.polynomial(activation.piece_at(x).polynomial, x)
