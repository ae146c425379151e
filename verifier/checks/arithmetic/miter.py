"""A design beside the reference circuit, in one graph."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from bnlogic.aig import words
from bnlogic.aig.aig import TRUE, Aig
from bnlogic.aig.words import Word
from bnlogic.reference.products import Factoring
from verifier.engines.solvers.combinational import Witness, simulate, true_in_first_lane
from verifier.runtime.effort import simulates

BY_ALGEBRA = "miter, with the product by algebra"


class Decision(NamedTuple):
    method: str
    # None for a proof.
    witness: Witness | None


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
