"""What it means for the reference circuits to be right, as conditions on their results.

None of it uses their shifters, their digit arithmetic or their rounding.
"""

from typing import NamedTuple

from bnlogic.aig import words
from bnlogic.aig.aig import FALSE, TRUE, Aig
from bnlogic.aig.words import Word
from bnlogic.numbers.rounding import Rounding
from bnlogic.numbers.system import System
from bnlogic.reference.digits import Digits, flat
from bnlogic.reference.floats import Exact, Float

# From p + _GUARD places down, an operand is below one unit of the other's second guard digit.
_GUARD = 2


class Tail(NamedTuple):
    """Any amount t below one unit of a number's last digit, as far as rounding can tell: whether
    t ≥ 1/2, and whether 2t is no whole number.
    """

    half: int
    more: int


_NO_TAIL = Tail(FALSE, FALSE)


class Specification:
    def __init__(self, aig: Aig, system: System, rounding: Rounding) -> None:
        self.aig, self.system, self.rounding = aig, system, rounding
        self._zero = [FALSE] * (system.base - 1).bit_length()

    def implies(self, premise: int, conclusion: int) -> int:
        return self.aig.or_(premise ^ 1, conclusion)

    def are_digits(self, digits: Digits) -> int:
        base = words.constant(self.system.base)
        return self.aig.all(words.less(self.aig, digit, base) for digit in digits)

    def is_member(self, x: Float) -> int:
        aig = self.aig
        in_range = words.less(aig, x.exponent, words.constant(2 * self.system.max_exponent + 1))
        normal = aig.all([self.are_digits(x.significand), aig.any(x.significand[-1]), in_range])
        return aig.or_(normal, aig.any(x.bits) ^ 1)

    def is_odd(self, digits: Digits) -> int:
        parity = FALSE
        for digit in digits if self.system.base % 2 else digits[:1]:
            parity = self.aig.xor(parity, digit[0])
        return parity

    def _are(self, digits: Digits, value: int) -> int:
        wanted = self.system.digits(value, len(digits))[::-1]
        pairs = zip(digits, wanted, strict=True)
        return self.aig.all(words.equal(self.aig, x, words.constant(y)) for x, y in pairs)

    def _same(self, a: Digits, b: Digits) -> int:
        return words.equal(self.aig, flat(a), flat(b))

    def _sum(self, a: Digits, b: Digits, carry: int = FALSE) -> tuple[Digits, int]:
        total = []
        for x, y in zip(a, b, strict=True):
            whole = words.add(self.aig, x, y, carry)
            reduced, small = words.subtract(self.aig, whole, words.constant(self.system.base))
            total.append(words.mux(self.aig, small, whole, reduced)[: len(x)])
            carry = small ^ 1
        return total, carry

    def is_above_by(self, a: Word, b: Word, distance: int) -> int:
        """Whether a = b + distance."""
        if distance < 0:
            a, b, distance = b, a, -distance
        return words.equal(self.aig, a, words.add(self.aig, b, words.constant(distance)))

    def _is_below(self, word: Word, bound: int) -> int:
        return words.less(self.aig, word, words.constant(max(bound, 0)))

    def leads_with_zeros(self, digits: Digits, count: int) -> int:
        """Whether the digits lead with exactly so many zeros."""
        top = digits[len(digits) - count :]
        return self.aig.and_(self.aig.any(flat(top)) ^ 1, self.aig.any(digits[-1 - count]))

    def keeps_its_promise(self, exact: Exact) -> int:
        aig, digits = self.aig, exact.digits
        few_zeros = aig.any(flat(digits[-1 - exact.leading_zeros :]))
        return aig.and_(self.are_digits(digits), self.implies(aig.any(flat(digits)), few_zeros))

    def _follows(self, significand: Digits, exponent: Word, shift: int, x: Float) -> int:
        """Whether x has the next size after the given one, whose exponent is to be shifted."""
        aig, system = self.aig, self.system
        raised, wraps = self._sum(significand, [self._zero] * system.p, TRUE)
        within = aig.and_(
            self._same(x.significand, raised), self.is_above_by(x.exponent, exponent, shift)
        )
        across = aig.and_(
            self._are(x.significand, system.significands.start),
            self.is_above_by(x.exponent, exponent, shift + 1),
        )
        return aig.mux(wraps, across, within)

    def is_rounded(self, exact: Exact, zeros: int, result: Float, tail: Tail = _NO_TAIL) -> int:
        """The table of the rounding model, for a number that leads with so many zeros. One that has
        a tail must have p digits after those.
        """
        aig, system, p = self.aig, self.system, self.system.p
        digits = ([self._zero] * zeros + exact.digits)[: len(exact.digits)]
        significand, rest, shift = digits[-p:], digits[zeros:-p], exact.offset - zeros
        assert tail == _NO_TAIL or zeros + p <= len(digits)
        top, nearest = 2 * system.max_exponent, int(self.rounding is Rounding.NEAREST)

        twice, half_or_more = self._sum(rest, rest, tail.half)
        tie_stays = aig.any([*flat(twice), tail.more, self.is_odd(significand)]) ^ 1
        inner = aig.and_(
            self._same(result.significand, significand),
            self.is_above_by(result.exponent, exact.exponent, shift),
        )
        outer = self._follows(significand, exact.exponent, shift, result)
        between = aig.mux(aig.all([nearest, half_or_more, tie_stays ^ 1]), outer, inner)

        largest = system.significands.stop - 1
        at_top = aig.and_(
            self.is_above_by(exact.exponent, [], top - shift), self._are(significand, largest)
        )
        saturates = aig.or_(at_top, self._is_below(exact.exponent, top + 1 - shift) ^ 1)
        greatest = aig.and_(
            self._are(result.significand, largest), self.is_above_by(result.exponent, [], top)
        )

        twice, half_or_more = self._sum(digits[zeros:], digits[zeros:], tail.half)
        just_below = self.is_above_by(exact.exponent, [], -1 - shift)
        to_least = aig.all([nearest, just_below, half_or_more, aig.any([*flat(twice), tail.more])])
        least = aig.and_(
            self._are(result.significand, system.significands.start), aig.any(result.exponent) ^ 1
        )
        tiny = self._is_below(exact.exponent, -shift)

        size = aig.mux(tiny, least, aig.mux(saturates, greatest, between))
        signed = aig.and_(size, aig.xor(result.negative, exact.negative) ^ 1)
        return aig.mux(aig.and_(tiny, to_least ^ 1), aig.any(result.bits) ^ 1, signed)

    def leads_by(self, big: Float, small: Float, gap: int) -> int:
        """Whether `big` is not the smaller in size, and its exponent is `gap` above the other's."""
        smaller = (
            FALSE if gap else words.less(self.aig, flat(big.significand), flat(small.significand))
        )
        return self.aig.and_(self.is_above_by(big.exponent, small.exponent, gap), smaller ^ 1)

    def is_far_above(self, big: Float, small: Float) -> int:
        raised = words.add(self.aig, small.exponent, words.constant(self.system.p + _GUARD))
        return words.less(self.aig, big.exponent, raised) ^ 1

    def is_sum(self, big: Float, small: Float, gap: int, exact: Exact) -> int:
        """Whether `exact` is the sum of two members whose exponents are `gap` apart."""
        aig, below = self.aig, len(exact.digits) - self.system.p - 1
        if exact.offset != 1 or below < gap:
            return FALSE
        x = [self._zero] * below + big.significand + [self._zero]
        y = [self._zero] * (below - gap) + small.significand + [self._zero] * (gap + 1)
        (total, carry), (undone, borrow) = self._sum(x, y), self._sum(exact.digits, y)
        sizes = aig.mux(
            aig.xor(big.negative, small.negative),
            aig.and_(self._same(undone, x), borrow ^ 1),
            aig.and_(self._same(total, exact.digits), carry ^ 1),
        )
        wrong_sign = aig.and_(aig.xor(exact.negative, big.negative), aig.any(flat(exact.digits)))
        return aig.all([sizes, wrong_sign ^ 1, words.equal(aig, exact.exponent, big.exponent)])

    def far_sum(self, big: Float, small: Float) -> tuple[Exact, Tail]:
        """The sum where `big` is far above: digits, and a tail on new leaves that may be any but 0.

        Adding an amount below one unit leaves the digits as they are. Taking it away takes one unit
        from them.
        """
        aig, nonzero = self.aig, self.aig.any(small.bits)
        padded = [self._zero] * _GUARD + big.significand
        highest = words.constant(self.system.base - 1, len(self._zero))
        borrows = aig.and_(aig.xor(big.negative, small.negative), nonzero)
        digits, _ = self._sum(padded, [words.masked(aig, borrows, highest)] * len(padded))
        half, more = aig.leaves(2)
        tail = Tail(aig.and_(nonzero, half), aig.and_(nonzero, aig.or_(more, half ^ 1)))
        return Exact(big.negative, big.exponent, 0, digits, leading_zeros=_GUARD - 1), tail
