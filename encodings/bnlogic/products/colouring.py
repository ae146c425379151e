"""Guesses which latches correspond, from the shape of their next-state functions alone.

This is colour refinement. Unlike simulation it also tells apart the bits of a node that is never
active, and unlike hashing it needs no correspondence to start from.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence

from bnlogic.aig.aig import FALSE, TRUE


class Shapes:
    """Conjunctions of any width. Their shape does not depend on the order of their operands."""

    def __init__(self, leaf_count: int) -> None:
        self.leaves = list(range(2, 2 * leaf_count + 2, 2))
        self._gates: dict[tuple[int, ...], int] = {}

    def all(self, literals: Iterable[int]) -> int:
        operands = set(literals) - {TRUE}
        if FALSE in operands or not operands.isdisjoint([each ^ 1 for each in operands]):
            return FALSE
        if len(operands) < 2:
            return min(operands, default=TRUE)
        fresh = 2 * (1 + len(self.leaves) + len(self._gates))
        return self._gates.setdefault(tuple(sorted(operands)), fresh)

    def refine(self, seeds: Sequence[Hashable], following: Sequence[int], left: int) -> list[int]:
        """A class for each leaf. The first `left` leaves are one side, and the rest the other."""
        classes = numbered(seeds)
        while True:
            colours = self._colours(classes)
            refined = split_pairwise(classes, [colours[each] for each in following], left)
            if max(refined) == max(classes):
                return classes
            classes = refined

    def _colours(self, classes: Sequence[int]) -> list[int]:
        colours = [0, 1]
        for number in classes:
            colours += (hash((number, 2)), hash((number, 3)))
        colour_of = colours.__getitem__
        for operands in self._gates:
            colour = hash(tuple(sorted(map(colour_of, operands))))
            colours += (colour, ~colour)
        return colours


def numbered(keys: Iterable[Hashable]) -> list[int]:
    numbers: dict[Hashable, int] = {}
    return [numbers.setdefault(key, len(numbers)) for key in keys]


def split_pairwise(classes: Sequence[int], marks: Sequence[Hashable], left: int) -> list[int]:
    """Split the classes by the marks that both sides have.

    Members whose mark has no partner stay together. So an edit leaves its own latches unsorted,
    and does not spoil the colours of those that read them.
    """
    keys = list(zip(classes, marks, strict=True))
    sides: dict[Hashable, set[bool]] = defaultdict(set)
    for position, key in enumerate(keys):
        sides[key].add(position < left)
    return numbered(key if len(sides[key]) == 2 else key[0] for key in keys)
