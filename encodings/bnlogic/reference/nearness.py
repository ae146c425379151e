"""Correct rounding by its definition, on exact wide integers. That suits small systems only."""

from bnlogic.aig import words
from bnlogic.aig.aig import FALSE
from bnlogic.aig.words import Word
from bnlogic.numbers.rounding import Rounding
from bnlogic.reference.floats import Float
from bnlogic.reference.specification import Specification


class Nearness:
    """A member is a whole multiple of β^(−p − greatest exponent). Words are in two's complement."""

    def __init__(self, specification: Specification, product: bool) -> None:
        self._specification, self._aig, self._product = specification, specification.aig, product
        self._system = system = specification.system
        bits = (system.base ** (system.p + 2 * system.max_exponent)).bit_length()
        self._width = (2 * bits if product else bits) + 3

    def beats(self, rival: Float, result: Float, a: Float, b: Float) -> int:
        """Whether another member has a better claim than `result` to be a ⊕ b, or a ⊗ b."""
        aig, system = self._aig, self._system
        if self._product:
            size = self._fit(words.multiply(aig, self._size(a), self._size(b)))
            exact = self._signed(aig.xor(a.negative, b.negative), size)
        else:
            exact = self._fit(words.add(aig, self._value(a, 1), self._value(b, 1)))
        scale = system.base ** (system.p + system.max_exponent) if self._product else 1
        ours, theirs = self._value(result, scale), self._value(rival, scale)
        our_size, their_size, size = map(self._absolute, (ours, theirs, exact))
        if self._specification.rounding is Rounding.TRUNCATE:
            wrong_side = aig.and_(aig.any(ours), aig.xor(ours[-1], exact[-1]))
            closer = aig.and_(
                words.less(aig, our_size, their_size), words.less(aig, size, their_size) ^ 1
            )
            return aig.any([wrong_side, words.less(aig, size, our_size), closer])
        our_error, their_error = (
            self._absolute(words.subtract(aig, exact, each)[0]) for each in (ours, theirs)
        )
        # Of m and m + 1 the even one wins a tie, and the inner member is m, or 0.
        is_odd = self._specification.is_odd
        tie_lost = aig.or_(
            aig.and_(words.less(aig, our_size, their_size), is_odd(result.significand)),
            aig.and_(words.less(aig, their_size, our_size), is_odd(rival.significand) ^ 1),
        )
        tie = words.equal(aig, our_error, their_error)
        return aig.or_(words.less(aig, their_error, our_error), aig.and_(tie, tie_lost))

    def _fit(self, word: Word) -> Word:
        return words.resized(word, self._width)

    def _size(self, x: Float) -> Word:
        aig, base = self._aig, self._system.base
        whole: Word = []
        for digit in reversed(x.significand):
            whole = words.add(aig, words.multiply(aig, whole, words.constant(base)), digit)
        for place, bit in enumerate(x.exponent):
            raised = words.multiply(aig, whole, words.constant(base ** (1 << place)))
            whole = self._fit(words.mux(aig, bit, raised, whole))
        return whole

    def _value(self, x: Float, scale: int) -> Word:
        size = words.multiply(self._aig, self._size(x), words.constant(scale))
        return self._signed(x.negative, self._fit(size))

    def _signed(self, negative: int, word: Word) -> Word:
        return words.mux(self._aig, negative, words.subtract(self._aig, [FALSE], word)[0], word)

    def _absolute(self, word: Word) -> Word:
        return self._signed(word[-1], word)
