"""A design beside the reference circuit, in one graph."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

from bnlogic.aig import words
from bnlogic.aig.aig import TRUE, Aig
from bnlogic.aig.words import Word
from bnlogic.lowering.operands import Operands
from bnlogic.reference.conversions import one_hot_form
from bnlogic.reference.products import Factoring, factorings
from verifier.engines.solvers.combinational import Witness, simulate, true_in_first_lane
from verifier.runtime.effort import simulates


class MiterAnswer(NamedTuple):
    method: str
    # An input on which the design is wrong, or None for a proof.
    witness: Witness | None
    is_by_algebra: bool = False

    @classmethod
    def by_algebra(cls, witness: Witness | None) -> "MiterAnswer":
        return cls("miter, with the product by algebra", witness, True)


@dataclass(frozen=True, kw_only=True)
class Miter:
    aig: Aig
    # The leaves of each operand. The design may have more.
    operands: Sequence[Sequence[int]]
    got: Word
    expected: Word
    # For every leaf, its values in `lanes` inputs. Signs and exponents come first.
    patterns: Mapping[int, int]
    lanes: int
    # From the expected result, whether the input counts.
    assumption: Callable[[Word], int] = lambda _: TRUE
    # For a product: the ways in which a design may get it from an integer product, and whether no
    # operand is an infinity or NaN.
    factorings: Sequence[Factoring] = ()
    finite: int = TRUE

    @cached_property
    def care(self) -> int:
        return self.assumption(self.expected)

    @cached_property
    def wrong(self) -> int:
        return self.aig.and_(self.care, words.equal(self.aig, self.got, self.expected) ^ 1)

    @property
    def mask(self) -> int:
        return (1 << self.lanes) - 1

    @cached_property
    def failing_lanes(self) -> int:
        return simulate(self.aig, [self.wrong], self.patterns, self.lanes)[0]

    def simulated_failure(self) -> Witness | None:
        hits = self.failing_lanes
        return true_in_first_lane(self.patterns, hits) if hits and simulates() else None

    def fails_on(self, witness: Witness) -> bool:
        lane = {leaf: int(leaf in witness) for leaf in self.patterns}
        return simulate(self.aig, [self.wrong], lane, 1) == [1]


def one_hot_miter(operands: Operands, got: Word, expected: Word, multiplies: bool) -> Miter:
    """`expected` is the form of the result, and then any further bits, which must be false."""
    floats = operands.floats

    def as_form(result: Callable[[Word], Word], product: Word) -> Word:
        return words.resized(one_hot_form(floats, floats.from_bits(result(product))), len(expected))

    ways = factorings(floats, *operands.members) if multiplies else []
    return Miter(
        aig=operands.aig,
        operands=operands.parameters.groups,
        got=got,
        expected=expected,
        patterns=operands.patterns,
        lanes=operands.lanes,
        factorings=[x._replace(result=partial(as_form, x.result)) for x in ways],
    )
