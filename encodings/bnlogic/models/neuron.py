"""What a node computes, and in which order. Rounding makes that order part of the meaning."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from fractions import Fraction
from functools import cached_property, lru_cache, partial, reduce
from typing import Generic, TypeVar

from bnlogic.models.activation import IDENTITY, Activation, Polynomial
from bnlogic.numbers.chains import Scaled, fused_chain
from bnlogic.numbers.doubles import unboxed
from bnlogic.numbers.ieee import (
    MINUS_ZERO,
    NAN,
    AnySystem,
    IeeeSystem,
    Special,
    is_finite,
    is_negative,
    of_double,
    real,
)
from bnlogic.numbers.rounding import Rounding, converted, round_into
from bnlogic.numbers.system import Number, System, ratio

T = TypeVar("T")

_LONG_SUM = 4
# In a system with so few members, the same exact results come again and again.
_FEW_MEMBERS = 1024


class SumOrder(StrEnum):
    PAIRWISE = "pairwise"
    SEQUENTIAL = "sequential"
    FUSED = "fused"


@dataclass(frozen=True)
class Arithmetic:
    """A network's `system`, `rounding` and `sum` lines."""

    numbers: AnySystem
    rounding: Rounding = Rounding.NEAREST
    order: SumOrder = SumOrder.PAIRWISE
    # A wider format in which each rule is computed, before its result is rounded into `numbers`.
    accumulator: IeeeSystem | None = None
    # This flag changes no value. It chooses the one-hot blocks of version 0.1.0, whose carries nest
    # once for each digit, so that the programs that users have stored are still recognised.
    nested_carries: bool = False

    def __str__(self) -> str:
        truncating = ", rounding truncate" * (self.rounding is Rounding.TRUNCATE)
        wider = f" in {self.accumulator}" if self.accumulator else ""
        return f"{self.numbers}{truncating}, sum {self.order}{wider}"

    @cached_property
    def working(self) -> "Arithmetic":
        """The arithmetic of the operations inside a rule. Weights are members of its system."""
        return replace(self, numbers=self.accumulator or self.numbers, accumulator=None)

    def narrowing(self, activation: Activation) -> AnySystem | None:
        """The system into which a rule's result is rounded, if it was computed in a wider one."""
        return activation.into or (self.numbers if self.accumulator else None)

    @property
    def is_ieee(self) -> bool:
        return isinstance(self.numbers, IeeeSystem)

    @property
    def system(self) -> System:
        """The system (p, q, β), for code that knows nothing of IEEE formats, and must never be
        given one.
        """
        if isinstance(self.numbers, IeeeSystem):
            raise TypeError(f"{self.numbers} is no system (p, q, β)")
        return self.numbers


@dataclass(frozen=True)
class Neuron:
    """A rule without the names of its sources. Its numbers are members of the working system."""

    # A tuple, or `Doubles`.
    weights: Sequence[Number]
    bias: Number
    activation: Activation
    # The sum is divided by this before the activation. It is never 0.
    divisor: Number = 1
    # Whether the greatest operand takes the sum's place. The weights are then 1, and the bias is 0.
    takes_maximum: bool = False

    def __hash__(self) -> int:
        return self._hash

    @property
    def is_copy(self) -> bool:
        is_plain = self.weights == (1,) and self.bias == 0 and self.divisor == 1
        return is_plain and self.activation == IDENTITY

    @property
    def ieee_operation(self) -> str | None:
        """The name of an operation of this rule that only IEEE formats have."""
        if self.activation.is_whole:
            return "quantising"
        return "a maximum" if self.takes_maximum else "a division" if self.divisor != 1 else None

    @cached_property
    def scaled_weights(self) -> Scaled:
        return Scaled.of(unboxed(self.weights))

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

    def fused(self, left: T, right: T, addend: T) -> T:
        """left · right + addend, rounded once."""
        raise TypeError(f"{type(self).__name__} is not for IEEE formats")

    def convert(self, x: T, source: AnySystem, target: AnySystem) -> T:
        """Rounds a value of one IEEE format into another."""
        raise TypeError(f"{type(self).__name__} is not for IEEE formats")

    def divide(self, x: T, divisor: Number) -> T:
        """Rounds the exact quotient once."""
        raise TypeError(f"{type(self).__name__} is not for IEEE formats")

    def maximum(self, left: T, right: T) -> T:
        """The greater value: the first of two that compare as equal, and NaN if either is."""
        raise TypeError(f"{type(self).__name__} is not for IEEE formats")

    def whole(self, x: T) -> T:
        """The nearest whole number. A tie goes to the even one, and a zero is +0."""
        raise TypeError(f"{type(self).__name__} is not for IEEE formats")

    @cached_property
    def widened(self) -> "Evaluator[T]":
        """An evaluator of the same kind for the working arithmetic."""
        return type(self)(self.arithmetic.working)

    def neuron(self, neuron: Neuron, operands: Sequence[T]) -> T:
        stored, accumulator = self.arithmetic.numbers, self.arithmetic.accumulator
        inner, total = self.widened if accumulator else self, self.combined(neuron, operands)
        total = total if neuron.divisor == 1 else inner.divide(total, neuron.divisor)
        result = inner.activate(neuron.activation, total)
        result = inner.whole(result) if neuron.activation.is_whole else result
        if narrow := self.arithmetic.narrowing(neuron.activation):
            result = self.convert(result, accumulator or stored, narrow)
            result = result if narrow == stored else self.convert(result, narrow, stored)
        return result

    def combined(self, neuron: Neuron, operands: Sequence[T]) -> T:
        """A rule's sum with its bias, or its maximum, in the working arithmetic."""
        stored, accumulator, inner = self.arithmetic.numbers, self.arithmetic.accumulator, self
        if accumulator:
            inner, operands = self.widened, [self.convert(x, stored, accumulator) for x in operands]
        if neuron.takes_maximum:
            return reduce(inner.maximum, operands)
        return inner.weighted_sum(neuron.weights, operands, neuron.bias, from_zero=True)

    def weighted_sum(
        self,
        weights: Sequence[Number],
        operands: Sequence[T],
        bias: Number,
        from_zero: bool = False,
    ) -> T:
        """A fused chain starts `from_zero`, or with a product. Only a zero's sign can tell."""
        if not weights:
            return self.constant(bias)
        pairs = list(zip(weights, operands, strict=True))
        if self.arithmetic.order is SumOrder.FUSED and tuple(weights) != (1,):
            total = self.constant(0) if from_zero else self._term(*pairs.pop(0))
            for weight, operand in pairs:
                total = self.fused(self.constant(weight), operand, total)
        else:
            total = self.total([self._term(*pair) for pair in pairs])
        return total if bias == 0 else self.add(total, self.constant(bias))

    def _term(self, weight: Number, operand: T) -> T:
        return operand if weight == 1 else self.multiply(self.constant(weight), operand)

    def total(self, terms: list[T]) -> T:
        while self.arithmetic.order is SumOrder.PAIRWISE and len(terms) > 2:
            carried = terms[-1:] if len(terms) % 2 else []
            terms = [*map(self.add, terms[0::2], terms[1::2]), *carried]
        return reduce(self.add, terms)

    def polynomial(self, polynomial: Polynomial, x: T) -> T:
        known = {1: x}

        def power(k: int) -> T:
            if k not in known:
                known[k] = self.multiply(power((k + 1) // 2), power(k // 2))
            return known[k]

        factors = [factor for factor, _ in polynomial.terms]
        powers = [power(k) for _, k in polynomial.terms]
        return self.weighted_sum(factors, powers, polynomial.constant)


def _round_ratio(system: AnySystem, rounding: Rounding, top: int, bottom: int) -> Number:
    return round_into(system, ratio(top, bottom), rounding)


@lru_cache(maxsize=1 << 16)
def _round_recurring_ratio(system: AnySystem, rounding: Rounding, top: int, bottom: int) -> Number:
    return _round_ratio(system, rounding, top, bottom)


class NumberEvaluator(Evaluator[Number]):
    """Evaluates neurons on numbers, by the reference rounding model."""

    def __init__(self, arithmetic: Arithmetic) -> None:
        super().__init__(arithmetic)
        self._is_ieee = arithmetic.is_ieee
        is_small = arithmetic.numbers.member_count <= _FEW_MEMBERS
        rounder = _round_recurring_ratio if is_small else _round_ratio
        # Every operation's exact result goes through this, as a numerator and a denominator.
        self.round_quotient: Callable[[int, int], Number] = partial(
            rounder, arithmetic.numbers, arithmetic.rounding
        )

    def constant(self, member: Number) -> Number:
        return member

    def add(self, left: Number, right: Number) -> Number:
        if self._is_ieee:
            return self._ieee(1, left, right)
        (m, n), (p, q) = left.as_integer_ratio(), right.as_integer_ratio()
        return self.round_quotient(m * q + p * n, n * q)

    def multiply(self, left: Number, right: Number) -> Number:
        if self._is_ieee:
            return self._ieee(left, right, MINUS_ZERO)
        (m, n), (p, q) = left.as_integer_ratio(), right.as_integer_ratio()
        return self.round_quotient(m * p, n * q)

    def fused(self, left: Number, right: Number, addend: Number) -> Number:
        return self._ieee(left, right, addend)

    def convert(self, x: Number, source: AnySystem, target: AnySystem) -> Number:
        return converted(target, x, self.arithmetic.rounding)

    def divide(self, x: Number, divisor: Number) -> Number:
        if isinstance(x, Special) or x == 0:
            return of_double(float(x) * (1 if divisor > 0 else -1))
        return self.round_quotient(*(Fraction(x) / divisor).as_integer_ratio())

    def maximum(self, left: Number, right: Number) -> Number:
        return right if right == NAN or left < right else left

    def whole(self, x: Number) -> Number:
        return round(real(x)) if is_finite(x) else x

    def _ieee(self, left: Number, right: Number, addend: Number) -> Number:
        operands = left, right, addend
        if not all(map(is_finite, operands)):
            # Only signs count here, and doubles follow the same rules as any format.
            a, b, c = (float((x > 0) - (x < 0) if is_finite(x) else x) for x in operands)
            return of_double(a * b + c)
        (m, n), (p, q), (r, s) = (real(x).as_integer_ratio() for x in operands)
        if numerator := m * p * s + r * n * q:
            return self.round_quotient(numerator, n * q * s)
        both_negative = is_negative(left) != is_negative(right) and addend == MINUS_ZERO
        return MINUS_ZERO if both_negative else 0

    def activate(self, activation: Activation, x: Number) -> Number:
        return self.polynomial(activation.piece_at(x).polynomial, x)


class QuickEvaluator(NumberEvaluator):
    """Gives what `NumberEvaluator` gives, and takes long fused sums through integers."""

    def __init__(self, arithmetic: Arithmetic) -> None:
        super().__init__(arithmetic)
        is_fused = arithmetic.order is SumOrder.FUSED and arithmetic.rounding is Rounding.NEAREST
        self._fewest_terms = _LONG_SUM if is_fused else math.inf
        # The rules of a layer come one after another, with the same operands.
        self._last: tuple[Sequence[Number], Scaled | None] = (), None

    def is_long(self, neuron: Neuron) -> bool:
        return len(neuron.weights) >= self._fewest_terms and not neuron.takes_maximum

    def combined(self, neuron: Neuron, operands: Sequence[Number]) -> Number:
        if self.is_long(neuron) and (scaled := self._scaled(tuple(operands))):
            system = self.arithmetic.working.numbers
            assert isinstance(system, IeeeSystem)
            if (total := fused_chain(system, neuron.scaled_weights, scaled)) is not None:
                return total if neuron.bias == 0 else self.widened.add(total, neuron.bias)
        return super().combined(neuron, operands)

    def _scaled(self, operands: tuple[Number, ...]) -> Scaled | None:
        if operands != self._last[0]:
            is_plain = Special not in map(type, operands)
            self._last = operands, Scaled.of(operands) if is_plain else None
        return self._last[1]
