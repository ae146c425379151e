"""Unsigned binary words: lists of literals, least significant first."""

from collections.abc import Iterable, Sequence

from bnlogic.aig.aig import FALSE, TRUE, Aig

Word = list[int]


def constant(value: int, width: int | None = None) -> Word:
    """The word of a number. A negative value wraps around."""
    return [value >> place & 1 for place in range(value.bit_length() if width is None else width)]


def resized(word: Sequence[int], width: int) -> Word:
    return [*word[:width], *[FALSE] * (width - len(word))]


def inverted(word: Sequence[int]) -> Word:
    return [bit ^ 1 for bit in word]


def masked(aig: Aig, keep: int, word: Sequence[int]) -> Word:
    return [aig.and_(keep, bit) for bit in word]


def _aligned(a: Sequence[int], b: Sequence[int]) -> list[tuple[int, int]]:
    width = max(len(a), len(b))
    return list(zip(resized(a, width), resized(b, width), strict=True))


def mux(aig: Aig, select: int, then: Sequence[int], otherwise: Sequence[int]) -> Word:
    return [aig.mux(select, a, b) for a, b in _aligned(then, otherwise)]


def equal(aig: Aig, a: Sequence[int], b: Sequence[int]) -> int:
    return aig.any([aig.xor(x, y) for x, y in _aligned(a, b)]) ^ 1


def less(aig: Aig, a: Sequence[int], b: Sequence[int]) -> int:
    result = FALSE
    for x, y in _aligned(a, b):
        result = aig.or_(aig.and_(x ^ 1, y), aig.and_(aig.or_(x ^ 1, y), result))
    return result


def add(aig: Aig, a: Sequence[int], b: Sequence[int], carry: int = FALSE) -> Word:
    """The exact sum, one bit wider than the wider operand."""
    total = []
    for x, y in _aligned(a, b):
        differ = aig.xor(x, y)
        total.append(aig.xor(differ, carry))
        carry = aig.or_(aig.and_(x, y), aig.and_(differ, carry))
    return [*total, carry]


def subtract(aig: Aig, a: Sequence[int], b: Sequence[int]) -> tuple[Word, int]:
    """a − b, wrapped to the wider operand's width, and whether a < b."""
    width = max(len(a), len(b))
    *difference, carry = add(aig, a, inverted(resized(b, width)), TRUE)
    return difference, carry ^ 1


def multiply(aig: Aig, a: Sequence[int], b: Sequence[int]) -> Word:
    """The exact product, as wide as both operands together."""
    total: Word = []
    for place, bit in enumerate(b):
        total = resized(total, place) + add(aig, total[place:], masked(aig, bit, a))
    return resized(total, len(a) + len(b))


def divide(aig: Aig, word: Sequence[int], divisor: int) -> tuple[Word, Word]:
    """The quotient and the remainder of a division by a constant ≥ 2."""
    width = (divisor - 1).bit_length()
    if divisor == 1 << width:
        return list(word[width:]), resized(word, width)
    quotient: Word = []
    remainder: Word = []
    for bit in reversed(word):
        remainder = [bit, *remainder]
        reduced, too_small = subtract(aig, remainder, constant(divisor))
        quotient.insert(0, too_small ^ 1)
        remainder = resized(mux(aig, too_small, remainder, reduced), width)
    return quotient, resized(remainder, width)


def one_hot(aig: Aig, word: Sequence[int], count: int) -> list[int]:
    """Which of 0 … count − 1 the word is. Anything larger counts as 0."""
    others = [equal(aig, word, constant(value)) for value in range(1, count)]
    first = aig.any(word if count == 1 << len(word) else others) ^ 1
    return [first, *others]


def select(aig: Aig, chosen: Iterable[int], rows: Iterable[Sequence[int]], width: int) -> Word:
    """The row of constants whose literal in `chosen` is true, or all false if none is."""
    cases = list(zip(chosen, rows, strict=True))
    return [aig.any([literal for literal, row in cases if row[place]]) for place in range(width)]


def increment(aig: Aig, word: Sequence[int], enable: int = TRUE) -> Word:
    """The word plus 1 if `enable` is true. It wraps around."""
    return add(aig, word, [], enable)[: len(word)]
