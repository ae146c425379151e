"""Whole numbers as one-hot digits, the lowest first. Each step takes a fixed number of rounds."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from bnlogic.models.formula import Formula
from bnlogic.models.neuron import Arithmetic
from bnlogic.models.terms import (
    ALWAYS,
    NEVER,
    all_of,
    any_of,
    both,
    constant,
    if_else,
    negate,
)
from bnlogic.onehot import lookahead
from bnlogic.onehot.builder import Builder

_LONG_BLOCK = 8

# β terms, of which the one at the digit's value is true and no other.
Digit = list[Formula]
Digits = list[Digit]


def values(digit: Digit) -> list[int]:
    """The values that the digit may have."""
    return [value for value, wire in enumerate(digit) if wire != NEVER]


def among(digit: Digit, chosen: Collection[int]) -> Formula:
    """Whether the digit has one of the values."""
    if len(chosen) > 1 or len(digit) == 2:
        others = [wire for at, wire in enumerate(digit) if at not in chosen and wire != NEVER]
        if len(others) < len(chosen):
            return negate(any_of(others))
    return any_of(digit[value] for value in chosen)


def nonzero(digit: Digit) -> Formula:
    return negate(digit[0])


def complement(digits: Digits) -> Digits:
    """β − 1 − d for each digit d, which only reorders wires."""
    return [digit[::-1] for digit in digits]


def table(function: Callable[[int, int], int], x: Digit, y: Digit) -> Digit:
    """The terms of the digit function(x, y), in O(β²) symbols."""
    rows: list[dict[tuple[int, ...], list[int]]] = [defaultdict(list) for _ in x]
    for first in values(x):
        seconds = defaultdict(list)
        for second in values(y):
            seconds[function(first, second)].append(second)
        for result, group in seconds.items():
            rows[result][tuple(group)].append(first)

    def holds(digit: Digit, chosen: Collection[int], count: int) -> Formula:
        return ALWAYS if len(chosen) == count else among(digit, set(chosen))

    x_count, y_count = len(values(x)), len(values(y))
    return [
        any_of(
            both(holds(x, ours, x_count), holds(y, theirs, y_count)) for theirs, ours in row.items()
        )
        for row in rows
    ]


def equal_constant(digits: Digits, value: int) -> Formula:
    """A negative value wraps around."""
    base = len(digits[0])
    return all_of(digit[value // base**place % base] for place, digit in enumerate(digits))


class Sum(NamedTuple):
    digits: Digits
    # The carries into each place, and out of the last.
    carries: list[Formula]


class DigitRules:
    """Adds rules to a builder. A rule for a wire is called NAME<place>_is<value>."""

    def __init__(self, builder: Builder, arithmetic: Arithmetic) -> None:
        self.builder, self.base = builder, arithmetic.system.base
        self._nested = arithmetic.nested_carries
        self.rule = builder.rule

    def constant(self, value: int, count: int) -> Digits:
        """A negative value wraps around."""
        places = (value // self.base**place % self.base for place in range(count))
        return [[constant(wire == digit) for wire in range(self.base)] for digit in places]

    def of_bit(self, bit: Formula) -> Digit:
        return [negate(bit), bit] + [NEVER] * (self.base - 2)

    def digit(self, name: str, wires: Digit) -> Digit:
        """Rules for the wires. Of two, the first is the negation of the second and needs none."""
        possible = values(wires)
        if len(possible) > 2:
            return [self.rule(f"{name}_is{value}", wire) for value, wire in enumerate(wires)]
        *first, last = possible
        result = [NEVER] * self.base
        result[last] = self.rule(f"{name}_is{last}", wires[last]) if first else ALWAYS
        if first:
            result[first[0]] = negate(result[last])
        return result

    def digits(self, name: str, terms: Digits) -> Digits:
        return [self.digit(f"{name}{place}", wires) for place, wires in enumerate(terms)]

    def if_else(self, name: str, condition: Formula, then: Digits, otherwise: Digits) -> Digits:
        pairs = zip(then, otherwise, strict=True)
        return self.digits(name, [_if_else(condition, x, y) for x, y in pairs])

    def choose(self, name: str, cases: Sequence[tuple[Formula, Digits]]) -> Digits:
        """The digits of the one case whose condition is true."""
        conditions = [condition for condition, _ in cases]
        columns = zip(*(digits for _, digits in cases), strict=True)
        return self.digits(
            name,
            [
                [any_of(map(both, conditions, wires)) for wires in zip(*column, strict=True)]
                for column in columns
            ],
        )

    def half_add(self, name: str, x: Digit, y: Digit) -> tuple[Digit, Formula]:
        """The last digit of x + y, and a term for whether it carries."""
        low = self.digit(name, table(lambda i, j: (i + j) % self.base, x, y))
        return low, table(lambda i, j: i + j >= self.base, x, y)[1]

    def add(self, name: str, a: Digits, b: Digits, carry: Formula = NEVER) -> Sum:
        """Three rounds: each place by itself, then all carries looked ahead, then the digits."""
        places = list(enumerate(zip(a, b, strict=True)))
        halves = [self.half_add(f"{name}_place{place}", x, y) for place, (x, y) in places]
        generates = [self.rule(f"{name}_generate{at}", x) for at, (_, x) in enumerate(halves)]
        last = self.builder.ready([carry, *generates, *(low[-1] for low, _ in halves)])

        def propagates(start: int, end: int) -> Formula:
            """A long block has a rule, so that a carry's formula has linear size. The rule reads
            the operands, and is made only where it does not delay the last carry.
            """
            highest = [
                table(lambda i, j: i + j == self.base - 1, *x)[1] for _, x in places[start:end]
            ]
            lows = [low[-1] for low, _ in halves[start:end]]
            if len(lows) < _LONG_BLOCK or self.builder.ready(highest) >= last:
                return _all_as_one(lows)
            return self.rule(f"{name}_propagate{start}to{end - 1}", all_of(highest))

        chains = enumerate(lookahead.carries(generates, propagates, carry, self._nested), 1)
        carries = [carry, *(self.rule(f"{name}_carry{place}", chain) for place, chain in chains)]
        raised = [
            _if_else(into, low[-1:] + low[:-1], low)
            for into, (low, _) in zip(carries, halves, strict=False)
        ]
        return Sum(self.digits(name, raised), carries)

    def exceeds(self, a: Digits, b: Digits, if_equal: Formula = NEVER) -> Formula:
        """Whether a > b, in one term."""
        greater, at_least = (
            [table(order, x, y)[1] for x, y in zip(a, b, strict=True)]
            for order in (int.__gt__, int.__ge__)
        )
        chains = lookahead.carries(
            greater, lambda start, end: _all_as_one(at_least[start:end]), if_equal, self._nested
        )
        return chains[-1] if chains else if_equal

    def negate_if(self, name: str, condition: Formula, a: Digits) -> Digits:
        """−a modulo β^len(a) if the condition holds, else a."""
        result = []
        for place, digit in enumerate(a):
            lower = any_of(map(nonzero, a[:place]))
            borrow = self.rule(f"{name}_borrow{place}", both(condition, lower))
            unborrowed = _if_else(condition, digit[:1] + digit[:0:-1], digit)
            result.append(_if_else(borrow, digit[::-1], unborrowed))
        return self.digits(name, result)


def _all_as_one(terms: list[Formula]) -> Formula:
    """A long conjunction is spelled with `|`, so that it does not lengthen the chain it joins."""
    return all_of(terms) if len(terms) < _LONG_BLOCK // 2 else negate(any_of(map(negate, terms)))


def _if_else(condition: Formula, then: Digit, otherwise: Digit) -> Digit:
    return [if_else(condition, x, y) for x, y in zip(then, otherwise, strict=True)]
