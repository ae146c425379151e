"""Guesses which latches correspond, from the shape of their next-state functions alone.

This is colour refinement. Unlike simulation it also tells apart the bits of a node that is never
active, and unlike hashing it needs no correspondence to start from.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence

from bnlogic.aig.aig import FALSE
from bnlogic.aig.conjunctions import Conjunctions


def corresponding(
    graph: Conjunctions,
    leaves: Sequence[int],
    seeds: Sequence[Hashable],
    following: Sequence[int],
    left: int,
) -> list[int] | None:
    """A class for each leaf, or None if one of the first `left` has no partner among the others.

    Leaves of one class have one seed, and next literals of one shape. The other side may have
    leaves to spare.
    """
    classes = _numbered(seeds)
    while True:
        colours = colours_of(graph, dict(zip(leaves, classes, strict=True)))
        refined = _numbered(zip(classes, (colours[each] for each in following), strict=True))
        if not set(refined[:left]) <= set(refined[left:]):
            return None
        if max(refined) == max(classes):
            return classes
        classes = refined


def colours_of(graph: Conjunctions, classes: dict[int, int]) -> list[int]:
    """By literal, a hash of its shape. Leaves count as alike unless `classes` tells them apart."""
    colours, known = [0, 1], defaultdict(lambda: -1, classes)
    colour_of = colours.__getitem__
    for operands in graph.operands[1:]:
        colour = hash(tuple(sorted(map(colour_of, operands))) or (FALSE, known[len(colours)], 2))
        colours += (colour, hash((colour, 3)))
    return colours


def _numbered(keys: Iterable[Hashable]) -> list[int]:
    numbers: dict[Hashable, int] = {}
    return [numbers.setdefault(key, len(numbers)) for key in keys]
