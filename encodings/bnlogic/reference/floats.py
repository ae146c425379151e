"""The reference circuits: ⊕, ⊗ and comparison on members of a system, in binary-coded digits.

Both operations first compute an exact result, and then round it in one shared circuit.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

from bnlogic.aig import words
from bnlogic.aig.aig import FALSE, Aig
from bnlogic.aig.words import Word
from bnlogic.numbers.ieee import INFINITY, AnySystem, is_finite, real
from bnlogic.numbers.rounding import Rounding, neighbours
from bnlogic.numbers.system import Number, Parts, System
from bnlogic.reference.digits import DigitArithmetic, Digits, flat


class Float(NamedTuple):
    """A member. Each has one pattern of bits, and that of zero is all false."""

    negative: int
    # e + (β^q − 1), which is never below 0.
    exponent: Word
    significand: Digits

    @property
    def size(self) -> Word:
        """The bits without the sign. As binary words, they are in the order of the sizes."""
        return flat(self.significand) + self.exponent

    @property
    def bits(self) -> Word:
        return [*self.size, self.negative]


class Exact(NamedTuple):
    """±0.d1…dn × β^e, where n > p and `exponent` + `offset` is e + (β^q − 1).

    Unless all digits are 0, no more than `leading_zeros` of them lead with 0.
    """

    negative: int
    exponent: Word
    offset: int
    digits: Digits
    leading_zeros: int


class NumberCircuits(ABC):
    """Builds the circuits of one system into one graph. Operands must be values of it."""

    def __init__(
        self, aig: Aig, system: AnySystem, rounding: Rounding, digit_count: int, exponent_width: int
    ) -> None:
        self.aig, self.system, self.rounding = aig, system, rounding
        self.digits = DigitArithmetic(aig, system.base)
        self._digit_count, self.exponent_width = digit_count, exponent_width
        self.width = digit_count * self.digits.width + exponent_width + 1

    def from_bits(self, bits: Sequence[int]) -> Float:
        step = self.digits.width
        end = self._digit_count * step
        digits = [list(bits[start : start + step]) for start in range(0, end, step)]
        return Float(bits[-1], list(bits[end:-1]), digits)

    def zero_unless(self, keep: int, x: Float) -> Float:
        return self.from_bits(words.masked(self.aig, keep, x.bits))

    def mux(self, select: int, then: Float, otherwise: Float) -> Float:
        return Float(
            self.aig.mux(select, then.negative, otherwise.negative),
            words.mux(self.aig, select, then.exponent, otherwise.exponent),
            self.digits.mux(select, then.significand, otherwise.significand),
        )

    def less(self, a: Float, b: Float) -> int:
        aig = self.aig
        if_a_negative = aig.or_(b.negative ^ 1, words.less(aig, b.size, a.size))
        otherwise = aig.and_(b.negative ^ 1, words.less(aig, a.size, b.size))
        return aig.mux(a.negative, if_a_negative, otherwise)

    def any_value(self, bits: Sequence[int]) -> Float:
        """Any bits as a value that a node can have, in its one pattern."""
        return self.member_or_zero(bits)

    def is_nan(self, x: Float) -> int:
        return FALSE

    def is_infinite(self, x: Float) -> int:
        return FALSE

    def fused(self, a: Float, b: Float, c: Float) -> Float:
        raise TypeError(f"{self.system} has no fused sums")

    @abstractmethod
    def constant(self, member: Number) -> Float: ...

    @abstractmethod
    def value(self, x: Float) -> Number:
        """The number that x stands for. Every bit must be a constant."""

    @abstractmethod
    def member_or_zero(self, bits: Sequence[int]) -> Float:
        """Any bits as a member: a pattern that is no member's stands for zero."""

    @abstractmethod
    def negate(self, x: Float) -> Float: ...

    @abstractmethod
    def against(self, x: Float, bound: Number) -> tuple[int, int]:
        """Whether x is below a value of any system, and whether above. With NaN it is neither."""

    @abstractmethod
    def add(self, a: Float, b: Float) -> Float: ...

    @abstractmethod
    def multiply(self, a: Float, b: Float) -> Float: ...

    @abstractmethod
    def unpacked(self, x: Float) -> Exact:
        """A member with any number of digits, and with `exponent` + `offset` as e itself."""

    @abstractmethod
    def round_from(self, number: Exact) -> Float:
        """Rounds what another system of this base has `unpacked`."""


class FloatCircuits(NumberCircuits):
    system: System

    def __init__(self, aig: Aig, system: System, rounding: Rounding = Rounding.NEAREST) -> None:
        super().__init__(aig, system, rounding, system.p, (2 * system.max_exponent).bit_length())

    def constant(self, member: Number) -> Float:
        negative, significand, exponent = self.system.parts(member)
        biased = words.constant(exponent + self.system.max_exponent, self.exponent_width)
        return Float(int(negative), biased, self.digits.constant(significand, self.system.p))

    def value(self, x: Float) -> Number:
        def whole(word: Word) -> int:
            return sum(bit << place for place, bit in enumerate(word))

        significand = self.system.from_digits([whole(digit) for digit in reversed(x.significand)])
        exponent = whole(x.exponent) - self.system.max_exponent
        return self.system.value(Parts(bool(x.negative), significand, exponent))

    def member_or_zero(self, bits: Sequence[int]) -> Float:
        x = self.from_bits(bits)
        top = words.constant(2 * self.system.max_exponent)
        in_range = words.less(self.aig, top, x.exponent) ^ 1
        valid = self.aig.all([self.nonzero(x), self.digits.are_digits(x.significand), in_range])
        return self.zero_unless(valid, x)

    def nonzero(self, x: Float) -> int:
        return self.aig.any(x.significand[-1])

    def negate(self, x: Float) -> Float:
        return x._replace(negative=self.aig.and_(x.negative ^ 1, self.nonzero(x)))

    def equal(self, a: Float, b: Float) -> int:
        return words.equal(self.aig, a.bits, b.bits)

    def against(self, x: Float, bound: Number) -> tuple[int, int]:
        if not is_finite(bound):
            return int(bound == INFINITY), int(bound < 0)
        floor, ceiling = neighbours(self.system, real(bound))
        below = 1 if ceiling is None else self.less(x, self.constant(ceiling))
        above = 1 if floor is None else self.less(self.constant(floor), x)
        return below, above

    def add(self, a: Float, b: Float) -> Float:
        return self.round(self.exact_sum(a, b))

    def multiply(self, a: Float, b: Float) -> Float:
        return self.round(self.exact_product(a, b))

    def unpacked(self, x: Float) -> Exact:
        return Exact(x.negative, x.exponent, -self.system.max_exponent, x.significand, 0)

    def round_from(self, number: Exact) -> Float:
        digits = self.digits.zeros(self.system.p + 1 - len(number.digits)) + number.digits
        offset = number.offset + self.system.max_exponent
        return self.round(number._replace(offset=offset, digits=digits))

    def exact_sum(self, a: Float, b: Float) -> Exact:
        """The exact sum or, if the operands are far apart, a number that rounds as their sum
        does.
        """
        aig, digits, p = self.aig, self.digits, self.system.p
        swap = words.less(aig, a.size, b.size)
        big, small = self.mux(swap, b, a), self.mux(swap, a, b)
        # From p + 2 places down, the smaller operand is less than half the distance to either
        # neighbour of the bigger one. Only its sign counts then, so it is shifted no further.
        reach = p + 2
        gap, _ = words.subtract(aig, big.exponent, small.exponent)
        far = words.less(aig, words.constant(reach), gap)
        gap = words.mux(aig, far, words.constant(reach), gap)[: reach.bit_length()]
        aligned = digits.shift_down(digits.zeros(reach) + small.significand, gap) + digits.zeros(1)
        opposite = aig.xor(a.negative, b.negative)
        addend = digits.mux(opposite, digits.complement(aligned), aligned)
        augend = digits.zeros(reach) + big.significand + digits.zeros(1)
        exact, _ = digits.add(augend, addend, carry=opposite)
        # A difference that is not zero loses p leading digits at most, and one is the carry's.
        return Exact(big.negative, big.exponent, 1, exact, leading_zeros=p + 1)

    def exact_product(self, a: Float, b: Float, digits: Digits | None = None) -> Exact:
        """The exact product. `digits` is the product of the significands, if the caller has it."""
        negative = self.aig.xor(a.negative, b.negative)
        exponent = words.add(self.aig, a.exponent, b.exponent)
        digits = digits or self.digits.multiply(a.significand, b.significand).product
        return Exact(negative, exponent, -self.system.max_exponent, digits, leading_zeros=1)

    def round(self, number: Exact) -> Float:
        aig, digits, system = self.aig, self.digits, self.system
        negative, exponent, offset, exact, leading_zeros = number
        exact, shifted = digits.normalise(exact, leading_zeros)
        # Two's complement, wide enough never to wrap.
        width = max(len(exponent), len(shifted), self.exponent_width, offset.bit_length()) + 3
        exponent = words.add(aig, exponent, words.constant(offset, width))[:width]
        exponent, _ = words.subtract(aig, exponent, shifted)
        significand, rest = exact[-system.p :], exact[: -system.p]

        up = to_least = FALSE
        if self.rounding is Rounding.NEAREST:
            above, tie = digits.against_half(rest)
            # Only an even base has ties, and there the last digit has the significand's parity.
            up = aig.or_(above, aig.and_(tie, significand[0][0]))
            # Half the least member is 0.5 at the exponent just below the range, which is all ones.
            to_least = aig.and_(aig.all(exponent), digits.against_half(exact)[0])
        underflow = exponent[-1]
        significand, carry = digits.add(significand, digits.zeros(system.p), carry=up)
        least = self.constant(system.least)
        significand = digits.mux(carry, least.significand, significand)
        exponent = words.increment(aig, exponent, carry)
        overflow = words.less(aig, words.constant(2 * system.max_exponent), exponent)

        result = Float(FALSE, exponent[: self.exponent_width], significand)
        result = self.mux(overflow, self.constant(system.greatest), result)
        result = self.mux(underflow, least, result)
        nonzero = aig.and_(aig.any(exact[-1]), aig.or_(underflow ^ 1, to_least))
        return self.zero_unless(nonzero, result._replace(negative=negative))
