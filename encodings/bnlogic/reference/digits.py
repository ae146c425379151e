"""Whole numbers in base β: lists of binary-coded digits, least significant first."""

from collections.abc import Sequence
from functools import cached_property

from bnlogic.aig import words
from bnlogic.aig.aig import FALSE, TRUE, Aig
from bnlogic.aig.words import Word
from bnlogic.models.block import Cell, Multiplication

Digits = list[Word]


def flat(digits: Sequence[Word]) -> Word:
    """All the bits. Read as one binary word they are in the same order as the numbers."""
    return [bit for digit in digits for bit in digit]


class DigitArithmetic:
    """Schoolbook arithmetic. Every digit that goes in must be below the base."""

    def __init__(self, aig: Aig, base: int) -> None:
        self.aig, self.base = aig, base
        self.width = (base - 1).bit_length()

    @cached_property
    def _spelt(self) -> Digits:
        return [words.constant(digit, self.width) for digit in range(self.base)]

    def constant(self, value: int, count: int) -> Digits:
        digits, spelt = [], self._spelt
        for _ in range(count):
            value, digit = divmod(value, self.base)
            digits.append(spelt[digit].copy())
        return digits

    def zeros(self, count: int) -> Digits:
        return [[FALSE] * self.width for _ in range(count)]

    def mux(self, select: int, then: Digits, otherwise: Digits) -> Digits:
        return [words.mux(self.aig, select, a, b) for a, b in zip(then, otherwise, strict=True)]

    def add(self, a: Digits, b: Digits, carry: int = FALSE) -> tuple[Digits, int]:
        """The sum's digits, and the carry out of the last."""
        total = []
        for x, y in zip(a, b, strict=True):
            quotient, digit = words.divide(self.aig, words.add(self.aig, x, y, carry), self.base)
            total.append(digit)
            carry = quotient[0]
        return total, carry

    def complement(self, a: Digits) -> Digits:
        """β − 1 − d for each digit d."""
        top = words.constant(self.base - 1, self.width)
        return [words.subtract(self.aig, top, digit)[0] for digit in a]

    def multiply(self, a: Digits, b: Digits) -> Multiplication[int]:
        total, cells = self.zeros(len(a)), []
        for row, y in enumerate(b):
            carry = [FALSE] * self.width
            for place, x in enumerate(a, row):
                addends = [total[place], carry]
                total[place], carry = self.multiply_cell(x, y, *addends)
                cells.append(Cell(place, [x, y], addends, total[place], carry))
            total.append(carry)
        return Multiplication(a, b, cells, total)

    def multiply_cell(self, x: Word, y: Word, addend: Word, carry: Word) -> tuple[Word, Word]:
        """The low and the high digit of x·y + addend + carry, which is below β²."""
        aig = self.aig
        partial = words.add(aig, words.multiply(aig, x, y), addend)
        exact = words.resized(words.add(aig, partial, carry), (self.base**2 - 1).bit_length())
        high, low = words.divide(aig, exact, self.base)
        return low, words.resized(high, self.width)

    def shift_down(self, a: Digits, amount: Word) -> Digits:
        for place, bit in enumerate(amount):
            distance = min(1 << place, len(a))
            a = self.mux(bit, a[distance:] + self.zeros(distance), a)
        return a

    def normalise(self, a: Digits, most: int) -> tuple[Digits, Word]:
        """Shift up until the top digit is not 0, which takes `most` places at most, and say how
        far.
        """
        amount: Word = []
        for place in reversed(range(most.bit_length())):
            distance = 1 << place
            empty = self.aig.any(flat(a[-distance:])) ^ 1
            a = self.mux(empty, self.zeros(distance) + a[:-distance], a)
            amount.insert(0, empty)
        return a, amount

    def against_half(self, fraction: Digits) -> tuple[int, int]:
        """Whether 0.d1…dn is above one half, and whether it is exactly one half."""
        unit = self.base ** len(fraction)
        half = flat(self.constant(unit // 2, len(fraction)))
        exactly = FALSE if unit % 2 else words.equal(self.aig, flat(fraction), half)
        return words.less(self.aig, half, flat(fraction)), exactly

    def are_digits(self, a: Digits) -> int:
        if self.base == 1 << self.width:
            return TRUE
        return self.aig.all(words.less(self.aig, digit, words.constant(self.base)) for digit in a)

    def to_binary(self, a: Digits) -> Word:
        total: Word = []
        for count, digit in enumerate(reversed(a), 1):
            scaled = words.multiply(self.aig, total, words.constant(self.base))
            width = (self.base**count - 1).bit_length()
            total = words.resized(words.add(self.aig, scaled, digit), width)
        return total

    def from_binary(self, word: Word, count: int) -> Digits:
        digits = []
        for _ in range(count):
            word, digit = words.divide(self.aig, word, self.base)
            digits.append(digit)
        return digits
