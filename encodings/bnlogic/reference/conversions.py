"""Circuits between representations: a member's one-hot form, and equality across systems."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from fractions import Fraction

from bnlogic.aig import words
from bnlogic.aig.aig import Aig
from bnlogic.aig.words import Word
from bnlogic.numbers.forms import Form
from bnlogic.numbers.system import System
from bnlogic.reference.digits import flat
from bnlogic.reference.floats import Exact, Float, FloatCircuits


def one_hot_form(floats: FloatCircuits, x: Float) -> list[int]:
    aig, system = floats.aig, floats.system
    bias = words.constant(system.max_exponent)
    upward, below_zero = words.subtract(aig, x.exponent, bias)
    downward, _ = words.subtract(aig, bias, x.exponent)
    exponent = floats.digits.from_binary(words.mux(aig, below_zero, downward, upward), system.q)
    return [below_zero ^ 1, x.negative ^ 1] + [
        words.equal(aig, digit, words.constant(value))
        for digit in [*reversed(exponent), *reversed(x.significand)]
        for value in range(system.base)
    ]


def binary_digit(aig: Aig, wires: Sequence[int]) -> Word:
    """The value of a one-hot digit."""
    width = (len(wires) - 1).bit_length()
    return words.select(aig, wires, (words.constant(at, width) for at in range(len(wires))), width)


def raw_value(floats: FloatCircuits, form: Form, bits: Sequence[int]) -> Exact:
    """The number with this raw form."""
    aig, base = floats.aig, form.system.base
    digits = [binary_digit(aig, bits[at : at + base]) for at in range(2, form.width, base)]
    size = floats.digits.to_binary(digits[: form.exponent_digits][::-1])
    bias = base**form.exponent_digits - 1
    lowered, _ = words.subtract(aig, words.constant(bias), size)
    exponent = words.mux(aig, bits[0], words.add(aig, words.constant(bias), size), lowered)
    # One digit of a raw number stands before the point.
    offset = 1 - bias + form.system.max_exponent
    fraction = digits[form.exponent_digits :][::-1]
    return Exact(bits[1] ^ 1, exponent, offset, fraction, len(fraction) - 1)


def member_of_form(floats: FloatCircuits, bits: Sequence[int]) -> Float:
    """The member with this one-hot form. Other bits give some member too."""
    aig, system = floats.aig, floats.system
    digits = [
        binary_digit(aig, bits[at : at + system.base]) for at in range(2, len(bits), system.base)
    ]
    size, bias = (
        floats.digits.to_binary(digits[: system.q][::-1]),
        words.constant(system.max_exponent),
    )
    exponent = words.mux(
        aig, bits[0], words.add(aig, bias, size), words.subtract(aig, bias, size)[0]
    )
    x = Float(bits[1] ^ 1, words.resized(exponent, floats.exponent_width), digits[system.q :][::-1])
    return floats.member_or_zero(x.bits)


def convert(source: FloatCircuits, x: Float, target: FloatCircuits) -> tuple[Float, int]:
    """x in another system of the same base, and whether that has it. If not, the result is zero."""
    aig, ours, theirs = source.aig, source.system, target.system
    padded = source.digits.zeros(max(theirs.p - ours.p, 0)) + x.significand
    significand, dropped = padded[-theirs.p :], padded[: -theirs.p]
    raised = words.add(aig, x.exponent, words.constant(theirs.max_exponent))
    exponent, too_small = words.subtract(aig, raised, words.constant(ours.max_exponent))
    too_large = words.less(aig, words.constant(2 * theirs.max_exponent), exponent)
    fits = aig.any([too_small, too_large, *flat(dropped)]) ^ 1
    moved = Float(x.negative, words.resized(exponent, target.exponent_width), significand)
    nonzero = source.nonzero(x)
    return target.zero_unless(aig.and_(fits, nonzero), moved), aig.or_(fits, nonzero ^ 1)


def same_value(left: FloatCircuits, a: Float, right: FloatCircuits, b: Float) -> int:
    """Whether members of two systems are the same number."""
    aig = left.aig
    if left.system == right.system:
        return left.equal(a, b)
    if left.system.base == right.system.base:
        moved, fits = convert(left, a, right)
        return aig.and_(fits, right.equal(moved, b))
    first, second = left.digits.to_binary(a.significand), right.digits.to_binary(b.significand)

    def has(floats: FloatCircuits, x: Float, exponent: int) -> int:
        return words.equal(aig, x.exponent, words.constant(exponent + floats.system.max_exponent))

    def scaled(significand: Word, factor: int) -> Word:
        return words.multiply(aig, significand, words.constant(factor))

    cases = [
        aig.and_(
            aig.any(aig.and_(has(left, a, ours), has(right, b, theirs)) for ours, theirs in pairs),
            words.equal(aig, scaled(first, scale.numerator), scaled(second, scale.denominator)),
        )
        for scale, pairs in _meeting_exponents(left.system, right.system).items()
    ]
    both_zero = aig.or_(left.nonzero(a), right.nonzero(b)) ^ 1
    return aig.or_(both_zero, aig.and_(aig.xor(a.negative, b.negative) ^ 1, aig.any(cases)))


def _meeting_exponents(left: System, right: System) -> dict[Fraction, list[tuple[int, int]]]:
    """The pairs of exponents at which two members can be equal, by the ratio of their units.

    With that ratio n/d in lowest terms, m·n = m′·d needs d to divide m and n to divide m′.
    """
    meetings = defaultdict(list)
    slope = math.log(left.base, right.base)
    left_primes, right_primes = _prime_factors(left.base), _prime_factors(right.base)
    left_limit, right_limit = left.significands.stop, right.significands.stop
    highest_power = max(left_limit, right_limit).bit_length()
    for ours in range(-left.max_exponent, left.max_exponent + 1):
        # Sizes overlap only within these bounds, which leave a margin for the inexact slope.
        lowest = max(math.floor((ours - 1) * slope) - 1, -right.max_exponent)
        highest = min(math.ceil(ours * slope) + 2, right.max_exponent)
        for theirs in range(lowest, highest + 1):
            powers = {
                prime: left_primes[prime] * (ours - left.p)
                - right_primes[prime] * (theirs - right.p)
                for prime in left_primes | right_primes
            }
            if all(abs(power) <= highest_power for power in powers.values()):
                scale = Fraction(math.prod(Fraction(prime) ** k for prime, k in powers.items()))
                if scale.denominator < left_limit and scale.numerator < right_limit:
                    meetings[scale].append((ours, theirs))
    return meetings


def _prime_factors(whole: int) -> Counter[int]:
    factors: Counter[int] = Counter()
    for divisor in range(2, whole + 1):
        while whole % divisor == 0:
            factors[divisor] += 1
            whole //= divisor
    return factors
