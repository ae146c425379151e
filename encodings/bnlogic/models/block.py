"""Blocks: rules without a cycle, from which programs are put together."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from bnlogic.models.formula import Formula

T = TypeVar("T")
U = TypeVar("U")


@dataclass(frozen=True)
class Cell(Generic[T]):
    """The claim that low + β·high is the sum of the addends, plus the product of the factors if
    there are any. Each of these is the wires of a digit, and `low` has the weight β^place.
    """

    place: int
    factors: Sequence[Sequence[T]]
    addends: Sequence[Sequence[T]]
    low: Sequence[T]
    high: Sequence[T]


@dataclass(frozen=True)
class Multiplication(Generic[T]):
    """The claim that `product` is a·b, by way of these cells. Digits go from the lowest up.

    It is a hint for a proof by parts, which checks all of it.
    """

    a: Sequence[Sequence[T]]
    b: Sequence[Sequence[T]]
    cells: Sequence[Cell[T]]
    product: list[list[T]]
    # The cells of a last adder that looks its carries ahead. Their claims hold only together.
    adder: Sequence[Cell[T]] = ()

    def mapped(self, wire: Callable[[T], U]) -> "Multiplication[U]":
        def digits(given: Sequence[Sequence[T]]) -> list[list[U]]:
            return [list(map(wire, digit)) for digit in given]

        def cells(given: Sequence[Cell[T]]) -> list[Cell[U]]:
            return [
                Cell(x.place, digits(x.factors), digits(x.addends), *digits([x.low, x.high]))
                for x in given
            ]

        a, b, product = map(digits, (self.a, self.b, self.product))
        return Multiplication(a, b, cells(self.cells), product, cells(self.adder))


@dataclass(frozen=True, eq=False)
class Block:
    """Rules without a cycle. An atom is a position among the inputs followed by the rules, and a
    rule mentions only earlier ones. An output is an atom, a negated atom or a constant.
    """

    input_count: int
    names: Sequence[str]
    rules: Sequence[Formula]
    outputs: Sequence[Formula]
    multiplication: Multiplication[Formula] | None = None
