"""Carries as formulas of logarithmic depth."""

from collections.abc import Callable, Sequence

from bnlogic.models.formula import Formula
from bnlogic.models.terms import both, either

# From the first place of a block and the place after its last, whether a carry passes through it.
Propagates = Callable[[int, int], Formula]


def carries(
    generates: Sequence[Formula], propagates: Propagates, carry: Formula, nested: bool
) -> list[Formula]:
    """The carry out of each place, where `carry` goes into the first.

    Blocks of places are joined in pairs, as the digits of a binary counter are. If `nested`, no
    blocks are joined, and the formulas nest once for each place.
    """
    # For each block: where it starts, whether it generates a carry, and the carry into it.
    blocks: list[tuple[int, Formula, Formula]] = []
    result = []
    for place, generate in enumerate(generates):
        start, end = place, place + 1
        while blocks and not nested and start - blocks[-1][0] == end - start:
            lower, below, carry = blocks.pop()
            start, generate = lower, either(generate, both(propagates(start, end), below))
        blocks.append((start, generate, carry))
        carry = either(generate, both(propagates(start, end), carry))
        result.append(carry)
    return result
