"""The reference circuits of an IEEE format: sums, products and fused multiply-adds."""

from collections.abc import Sequence
from typing import NamedTuple

from bnlogic.aig import words
from bnlogic.aig.aig import FALSE, TRUE, Aig
from bnlogic.aig.words import Word
from bnlogic.numbers import ieee
from bnlogic.numbers.ieee import IeeeSystem
from bnlogic.numbers.rounding import Rounding, neighbours
from bnlogic.numbers.system import Number, magnitude
from bnlogic.reference.digits import flat
from bnlogic.reference.floats import Exact, Float, NumberCircuits

# A guard bit, a rounding bit, and one that says whether anything was lost below them.
_EXTRA_BITS = 3


class Term(NamedTuple):
    """A finite number. `exponent` is that of the top bit, biased and in two's complement."""

    negative: int
    exponent: Word
    bits: Word


class IeeeCircuits(NumberCircuits):
    """A Float has the format's own bits, and there is one NaN."""

    system: IeeeSystem

    def __init__(self, aig: Aig, system: IeeeSystem, rounding: Rounding = Rounding.NEAREST) -> None:
        super().__init__(aig, system, rounding, system.p - 1, system.exponent_width)
        self._wide = system.exponent_width + 4

    def constant(self, member: Number) -> Float:
        system = self.system
        if ieee.is_finite(member):
            code, rest, _ = system.split(magnitude(ieee.real(member)))
            assert not rest, "not a member"
        else:
            code = system.infinity_code | (member == ieee.NAN) << system.p - 2
        return self.from_bits(
            [*words.constant(code, self.width - 1), int(ieee.is_negative(member))]
        )

    def value(self, x: Float) -> Number:
        code = sum(bit << place for place, bit in enumerate(x.size))
        if code > self.system.infinity_code:
            return ieee.NAN
        if code == self.system.infinity_code:
            return ieee.MINUS_INFINITY if x.negative else ieee.INFINITY
        size = self.system.size_of(code)
        return (-size or ieee.MINUS_ZERO) if x.negative else size

    def member_or_zero(self, bits: Sequence[int]) -> Float:
        x = self.from_bits(bits)
        return self.zero_unless(self.aig.all(x.exponent) ^ 1, x)

    def any_value(self, bits: Sequence[int]) -> Float:
        x = self.from_bits(bits)
        return self.mux(self.is_nan(x), self.constant(ieee.NAN), x)

    def is_nan(self, x: Float) -> int:
        return self.aig.and_(self.aig.all(x.exponent), self.aig.any(flat(x.significand)))

    def is_infinite(self, x: Float) -> int:
        return self.aig.and_(self.aig.all(x.exponent), self.aig.any(flat(x.significand)) ^ 1)

    def negate(self, x: Float) -> Float:
        return x._replace(negative=self.aig.and_(x.negative ^ 1, self.is_nan(x) ^ 1))

    def less(self, a: Float, b: Float) -> int:
        aig = self.aig
        ordered = aig.or_(self.is_nan(a), self.is_nan(b)) ^ 1
        return aig.all([ordered, aig.any(a.size + b.size), super().less(a, b)])

    def against(self, x: Float, bound: Number) -> tuple[int, int]:
        floor, ceiling = (
            neighbours(self.system, ieee.real(bound)) if ieee.is_finite(bound) else (bound, bound)
        )
        below = self.less(x, self.constant(ieee.INFINITY if ceiling is None else ceiling))
        return below, self.less(self.constant(ieee.MINUS_INFINITY if floor is None else floor), x)

    def add(self, a: Float, b: Float) -> Float:
        total = self.round(self.sum(self.term(a), self.term(b)))
        infinities = [(self.is_infinite(x), x.negative) for x in (a, b)]
        return self._unless_special(total, [self.is_nan(a), self.is_nan(b)], infinities)

    def multiply(self, a: Float, b: Float) -> Float:
        x, y = self.term(a), self.term(b)
        return self.round_product(
            a, b, self.product(x, y, words.multiply(self.aig, y.bits, x.bits))
        )

    def round_product(self, a: Float, b: Float, product: Term) -> Float:
        """The rounded product. `product` is exactly a·b where both are finite."""
        undefined, infinite = self._special_product(a, b)
        infinities = [(infinite, product.negative)]
        return self._unless_special(self.round(product), [undefined], infinities)

    def fused(self, a: Float, b: Float, c: Float) -> Float:
        x, y, addend = self.term(a), self.term(b), self.term(c)
        product = self.product(x, y, words.multiply(self.aig, y.bits, x.bits))
        undefined, infinite = self._special_product(a, b)
        addend = addend._replace(bits=[FALSE] * self.system.p + addend.bits)
        total = self.round(self.sum(self.normalised(product), self.normalised(addend)))
        infinities = [(infinite, product.negative), (self.is_infinite(c), c.negative)]
        return self._unless_special(total, [undefined, self.is_nan(c)], infinities)

    def unpacked(self, x: Float) -> Exact:
        term, p = self.term(x), self.system.p
        exponent = term.exponent[: self.exponent_width]
        return Exact(x.negative, exponent, 1 - self.system.bias, [[b] for b in term.bits], p - 1)

    def round_from(self, number: Exact) -> Float:
        offset = number.offset + self.system.bias - 1
        width = max(len(number.exponent), offset.bit_length(), self.exponent_width) + 4
        width += len(number.digits).bit_length()
        exponent = words.add(self.aig, number.exponent, words.constant(offset, width))[:width]
        padding = [FALSE] * (self.system.p + 2 - len(number.digits))
        return self.round(Term(number.negative, exponent, padding + flat(number.digits)))

    def converted(self, source: "IeeeCircuits", x: Float) -> Float:
        """Rounds any value of another format, which may be an infinity or NaN."""
        infinities = [(source.is_infinite(x), x.negative)]
        result = self.round_from(source.unpacked(x))
        return self._unless_special(result, [source.is_nan(x)], infinities)

    def term(self, x: Float) -> Term:
        normal = self.aig.any(x.exponent)
        exponent = [self.aig.or_(x.exponent[0], normal ^ 1), *x.exponent[1:]]
        return Term(x.negative, words.resized(exponent, self._wide), [*flat(x.significand), normal])

    def _plus(self, exponent: Word, amount: int) -> Word:
        return words.add(self.aig, exponent, words.constant(amount, len(exponent)))[:-1]

    def product(self, x: Term, y: Term, bits: Word) -> Term:
        """The product of two terms. `bits` is the product of the terms' bits."""
        powers = words.add(self.aig, x.exponent, y.exponent)[:-1]
        exponent = self._plus(powers, 1 - self.system.bias)
        return Term(self.aig.xor(x.negative, y.negative), exponent, bits)

    def _special_product(self, a: Float, b: Float) -> tuple[int, int]:
        """Whether the product is NaN, and else whether it is infinite."""
        aig = self.aig
        infinite = aig.or_(self.is_infinite(a), self.is_infinite(b))
        zero = aig.and_(aig.any(a.size), aig.any(b.size)) ^ 1
        return aig.any([self.is_nan(a), self.is_nan(b), aig.and_(infinite, zero)]), infinite

    def normalised(self, x: Term) -> Term:
        digits, shift = self.digits.normalise([[bit] for bit in x.bits], len(x.bits) - 1)
        return Term(x.negative, words.subtract(self.aig, x.exponent, shift)[0], flat(digits))

    def sum(self, a: Term, b: Term) -> Term:
        """The exact sum, or a number that rounds as that does. A term whose top bit is 0 must be
        the smaller.
        """
        aig = self.aig

        def rank(x: Term) -> Word:
            return [*x.bits, *x.exponent[:-1], x.exponent[-1] ^ 1, aig.any(x.bits)]

        def either(select: int, x: Term, y: Term) -> Term:
            exponent = words.mux(aig, select, x.exponent, y.exponent)
            bits = words.mux(aig, select, x.bits, y.bits)
            return Term(aig.mux(select, x.negative, y.negative), exponent, bits)

        swap, extra = words.less(aig, rank(a), rank(b)), [FALSE] * _EXTRA_BITS
        big, small = either(swap, b, a), either(swap, a, b)
        gap, _ = words.subtract(aig, big.exponent, small.exponent)
        aligned = [*self._shifted_down(extra + small.bits, gap), FALSE]
        opposite = aig.xor(a.negative, b.negative)
        addend = [aig.xor(bit, opposite) for bit in aligned]
        bits = words.add(aig, extra + big.bits, addend, opposite)[: len(aligned)]
        negative = aig.mux(aig.any(bits), big.negative, aig.and_(a.negative, b.negative))
        return Term(negative, self._plus(big.exponent, 1), bits)

    def _shifted_down(self, bits: Word, amount: Word) -> Word:
        """The bits shifted down. The lowest bit takes in all that is shifted out."""
        aig, stages = self.aig, len(bits).bit_length()
        far = aig.any(amount[stages:])
        for place, bit in enumerate(amount[:stages]):
            distance = 1 << place
            moved = [aig.any(bits[: distance + 1]), *bits[distance + 1 :]]
            bits = words.mux(aig, aig.or_(bit, far), moved, bits)
        return bits

    def round(self, number: Term) -> Float:
        """Round a term, which must have two bits more than the format."""
        aig, system = self.aig, self.system
        negative, exponent, bits = self.normalised(number)
        lacking, _ = words.subtract(aig, words.constant(1, len(exponent)), exponent)
        bits = self._shifted_down(bits, words.masked(aig, lacking[-1] ^ 1, lacking))
        (*rest, half), (*fraction, normal) = bits[: -system.p], bits[-system.p :]
        size = fraction + words.masked(aig, normal, exponent[: self.exponent_width])
        beyond = system.infinity_code - 1
        if self.rounding is Rounding.NEAREST:
            # A carry goes on into the exponent, and from the greatest member to infinity.
            size = words.increment(aig, size, aig.and_(half, aig.any([*rest, fraction[0]])))
            beyond += 1
        overflow = aig.and_(normal, words.less(aig, words.constant(2 * system.bias), exponent))
        return self.from_bits([*words.mux(aig, overflow, words.constant(beyond), size), negative])

    def _unless_special(
        self, result: Float, undefined: list[int], infinities: list[tuple[int, int]]
    ) -> Float:
        """`infinities` say of each term of a sum whether it is infinite, and whether negative."""
        aig = self.aig
        up, down = (
            aig.any(aig.and_(infinite, negative ^ flip) for infinite, negative in infinities)
            for flip in (TRUE, FALSE)
        )
        infinity = self.constant(ieee.INFINITY)._replace(negative=down)
        result = self.mux(aig.or_(up, down), infinity, result)
        return self.mux(aig.any([*undefined, aig.and_(up, down)]), self.constant(ieee.NAN), result)
