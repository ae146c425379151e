"""What it means for the IEEE reference circuits to be right, as conditions on their results.

None of it uses their shifters or their rounding: each case has one fixed alignment. A `Term` with n
bits is ±bits · 2^(exponent − bias − n + 1), and exponents are compared as whole numbers.
"""

from collections.abc import Iterator, Sequence

from bnlogic.aig import words
from bnlogic.aig.aig import FALSE, TRUE, Aig
from bnlogic.aig.words import Word
from bnlogic.numbers.ieee import IeeeSystem
from bnlogic.numbers.rounding import Rounding
from bnlogic.reference.ieee import Term

# A name, the condition under which the case applies, and what must then be true.
Case = tuple[str, int, int]


class IeeeSpecification:
    def __init__(self, aig: Aig, system: IeeeSystem, rounding: Rounding) -> None:
        self.aig, self._system, self._rounding = aig, system, rounding
        # No sum of two exponents and a constant wraps around in so many bits.
        self._width = system.exponent_width + system.p.bit_length() + 8

    def _whole(self, exponent: Word, plus: int = 0) -> Word:
        extended = exponent + exponent[-1:] * (self._width - len(exponent))
        return words.add(self.aig, extended, words.constant(plus, self._width))[:-1]

    def _is_above_by(self, a: Word, b: Word, distance: int) -> int:
        return words.equal(self.aig, self._whole(a), self._whole(b, distance))

    def _is_below(self, a: Word, b: Word, plus: int = 0) -> int:
        """Whether a < b + plus."""
        return words.subtract(self.aig, self._whole(a), self._whole(b, plus))[0][-1]

    def _same(self, a: int, b: int) -> int:
        return self.aig.xor(a, b) ^ 1

    def has_room(self, x: Term, bits: int) -> int:
        """Whether the exponent would fit in so many bits fewer."""
        return self.aig.all(self._same(bit, x.exponent[-1]) for bit in x.exponent[-1 - bits :])

    def decoded(self, word: Word, padding: int = 0) -> Term:
        """The number that a word stands for if it is finite, with zeros after its significand."""
        fraction, field = word[: self._system.p - 1], word[self._system.p - 1 : -1]
        normal = self.aig.any(field)
        exponent = [*words.mux(self.aig, normal, field, [TRUE]), FALSE]
        return Term(word[-1], exponent, [FALSE] * padding + fraction + [normal])

    def is_same_number(self, x: Term, given: Term) -> int:
        """Whether x is `given`, with its bits moved up by some places and its exponent down."""
        aig = self.aig
        moves = [
            aig.and_(
                words.equal(aig, x.bits, [FALSE] * places + given.bits),
                self._is_above_by(given.exponent, x.exponent, places),
            )
            for places in range(len(given.bits))
        ]
        equal = aig.any([*moves, aig.any(x.bits + given.bits) ^ 1])
        fits = int(len(x.bits) == len(given.bits))
        return aig.all([fits, equal, self._same(x.negative, given.negative)])

    def is_product(self, product: Term, x: Term, y: Term, bits: Word) -> int:
        """Whether `product` is x·y, given that `bits` is the product of their bits."""
        aig = self.aig
        powers = words.add(aig, self._whole(x.exponent), self._whole(y.exponent))[:-1]
        return aig.all(
            [
                int(product.bits == bits and len(bits) == len(x.bits) + len(y.bits)),
                self._is_above_by(product.exponent, powers, 1 - self._system.bias),
                self._same(product.negative, aig.xor(x.negative, y.negative)),
            ]
        )

    def are_addable(self, x: Term, y: Term) -> int:
        """Whether the term with the greater exponent has a top bit of 1, or is 0."""
        aig = self.aig
        return aig.all(
            aig.any([a.bits[-1], aig.any(a.bits) ^ 1, self._is_below(b.exponent, a.exponent) ^ 1])
            for a, b in ((x, y), (y, x))
        )

    def sum_cases(self, x: Term, y: Term, total: Term) -> Iterator[Case]:
        """`total` has the exact sum's bits down to its last, into which all lower bits are ORed.
        Where there are such, it `may_be_inexact`.
        """
        aig, extra = self.aig, len(total.bits) - len(x.bits) - 1
        opposite, far = aig.xor(x.negative, y.negative), len(x.bits) + extra
        both_negative = self._same(total.negative, aig.and_(x.negative, y.negative))
        zeros = aig.any(x.bits + y.bits) ^ 1
        yield "both are 0", zeros, aig.and_(aig.any(total.bits) ^ 1, both_negative)

        def is_total(big: Term, lower: Word, places: int) -> int:
            """The sum of `big` and an amount that has so many places below those of `total`."""
            upper = [FALSE] * (extra + places) + big.bits
            difference, borrow = words.subtract(aig, upper, lower)
            exact = words.mux(aig, opposite, difference, words.add(aig, upper, lower))
            floor, inexact = exact[places:], aig.any(exact[:places])
            return aig.all(
                [
                    aig.and_(opposite, borrow) ^ 1,
                    words.equal(aig, total.bits, self.jammed(floor, inexact)),
                    aig.or_(inexact ^ 1, self.may_be_inexact(floor)),
                    self._is_above_by(total.exponent, big.exponent, 1),
                    self._same(total.negative, aig.and_(big.negative, aig.any(exact))),
                ]
            )

        for big, small in (x, y), (y, x):
            alone = aig.and_(aig.any(big.bits), aig.any(small.bits) ^ 1)
            yield "one is 0", alone, is_total(big, [], 0)
            neither = aig.and_(aig.any(big.bits), aig.any(small.bits))
            for gap in range(far):
                ordered = TRUE if gap else words.less(aig, big.bits, small.bits) ^ 1
                case = aig.all(
                    [neither, ordered, self._is_above_by(big.exponent, small.exponent, gap)]
                )
                yield f"the gap is {gap}", case, is_total(big, [FALSE] * extra + small.bits, gap)
            # The smaller is now between 0 and one unit, and all such amounts give one floor.
            case = aig.and_(neither, self._is_below(big.exponent, small.exponent, far) ^ 1)
            yield "the gap is wider", case, is_total(big, [TRUE], 1)

    def jammed(self, floor: Word, inexact: int) -> Word:
        return [self.aig.or_(floor[0], inexact), *floor[1:]]

    def may_be_inexact(self, floor: Word) -> int:
        """Whether the number has two bits more than a significand."""
        return self.aig.any(floor[self._system.p + 1 :])

    def rounding_cases(self, x: Term, inexact: int, result: Word) -> Iterator[Case]:
        """`result` is the rounding of x, to whose size an amount below one unit is added if it is
        `inexact`. There is a case for each number of bits that rounding drops.
        """
        aig, system, p, count = self.aig, self._system, self._system.p, len(x.bits)
        signed = self._same(result[-1], x.negative)
        is_zero = aig.and_(signed, aig.any(result[:-1]) ^ 1)
        yield "the number is 0", aig.any([*x.bits, inexact]) ^ 1, is_zero
        nearest = int(self._rounding is Rounding.NEAREST)
        greatest = words.constant(system.infinity_code - 1 + nearest)
        for dropped in range(1 - p, count + 1):
            # The exponent field of the members whose last place is the lowest bit that is kept.
            field = self._whole(x.exponent, dropped + p - count)
            moved = [FALSE] * -dropped + x.bits[max(dropped, 0) :]
            kept, lost = words.resized(moved, p), x.bits[: max(dropped, 0)]
            normal = aig.and_(kept[-1], self._is_below([FALSE], field))
            lowest = self._is_above_by(field, [FALSE], 1)
            case = aig.and_(aig.any(moved[p:]) ^ 1, aig.or_(normal, lowest))
            up = (
                aig.all([nearest, lost[-1], aig.any([*lost[:-1], inexact, kept[0]])])
                if lost
                else FALSE
            )
            code = words.add(aig, [FALSE] * (p - 1) + self._whole(field, -1), kept, up)
            size = words.mux(aig, words.less(aig, greatest, code), greatest, code)
            right = aig.all(
                [signed, words.equal(aig, result[:-1], size), TRUE if lost else inexact ^ 1]
            )
            yield f"{dropped} bits are dropped", case, right
        yield (
            "the number is below half the least",
            self._is_below(x.exponent, [FALSE], 1 - p),
            is_zero,
        )

    def is_result(
        self, result: Word, rounded: Word, factors: Sequence[Word], addends: Sequence[Word]
    ) -> int:
        """Whether `result` is the product of the factors, if any, plus the addends, given that it
        is `rounded` where all are finite.
        """
        aig, p = self.aig, self._system.p

        def is_special(word: Word, fraction: int) -> int:
            return aig.and_(aig.all(word[p - 1 : -1]), self._same(aig.any(word[: p - 1]), fraction))

        undefined = [is_special(word, TRUE) for word in (*factors, *addends)]
        infinities = [(is_special(word, FALSE), word[-1]) for word in addends]
        if factors:
            a, b = factors
            infinite = aig.or_(is_special(a, FALSE), is_special(b, FALSE))
            undefined += [aig.and_(infinite, aig.any(word[:-1]) ^ 1) for word in factors]
            infinities.append((infinite, aig.xor(a[-1], b[-1])))
        up = aig.any(aig.and_(infinite, negative ^ 1) for infinite, negative in infinities)
        down = aig.any(aig.and_(infinite, negative) for infinite, negative in infinities)
        is_infinity = aig.and_(is_special(result, FALSE), self._same(result[-1], down))
        defined = aig.mux(aig.or_(up, down), is_infinity, words.equal(aig, result, rounded))
        return aig.mux(aig.any([*undefined, aig.and_(up, down)]), is_special(result, TRUE), defined)
