"""The words of a graph's gates in a bit-parallel simulation, by variable."""

from collections.abc import Iterable, Mapping

from bnlogic.aig.aig import Aig


def simulated(
    aig: Aig, variables: Iterable[int], given: Mapping[int, int], mask: int
) -> dict[int, int]:
    """The given words, and that of each gate among the variables, which are in rising order."""
    words = {0: 0, **given}
    for gate, a, b in aig.gates(variables):
        first, second = words[a >> 1], words[b >> 1]
        words[gate >> 1] = (first ^ mask if a & 1 else first) & (second ^ mask if b & 1 else second)
    return words


def words_below(
    aig: Aig, roots: Iterable[int], patterns: Mapping[int, int], mask: int
) -> dict[int, int]:
    """The word of each variable below the roots. `patterns` has a word for each leaf, by its
    literal.
    """
    return simulated(aig, aig.cone(roots), {x >> 1: word for x, word in patterns.items()}, mask)


def set_lanes(word: int, most: int) -> list[int]:
    """The first lanes in which the word has a 1."""
    lanes: list[int] = []
    while word and len(lanes) < most:
        lanes.append((word & -word).bit_length() - 1)
        word &= word - 1
    return lanes
