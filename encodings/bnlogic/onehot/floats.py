"""Normalising, adding and multiplying: an exact result first, and then one shared rounding.

Between the two, an exponent is a whole number modulo β^width, whose top digit is 0 or β − 1.
"""

from bnlogic.models.block import Multiplication
from bnlogic.models.formula import Formula
from bnlogic.models.neuron import Arithmetic
from bnlogic.models.terms import (
    ALWAYS,
    NEVER,
    all_of,
    any_of,
    both,
    differ,
    either,
    if_else,
    negate,
)
from bnlogic.numbers.rounding import Rounding
from bnlogic.onehot import product
from bnlogic.onehot.builder import Builder
from bnlogic.onehot.digits import DigitRules, Digits, complement, equal_constant, nonzero
from bnlogic.onehot.numerals import Numeral


class FloatRules(DigitRules):
    def __init__(self, builder: Builder, arithmetic: Arithmetic) -> None:
        super().__init__(builder, arithmetic)
        self._system, self._rounding = arithmetic.system, arithmetic.rounding

    def normalise(self, x: Numeral) -> Numeral:
        count = len(x.fraction)
        exponent = self._exponent("a_exponent", x, self.base ** len(x.exponent) + count)
        return self._round(x.plus, exponent, 1, x.fraction, count - 1, count)

    def sum(self, a: Numeral, b: Numeral) -> Numeral:
        p, top = self._system.p, self._system.max_exponent
        bound = max(2 * top, top + p + 1)
        ours, theirs = (self._exponent(n, x, bound) for n, x in (("a_power", a), ("b_power", b)))
        gap = self.add("gap", ours, complement(theirs), ALWAYS).digits
        fraction_less = self.rule("fraction_less", self.exceeds(b.fraction, a.fraction))
        swap = self.rule("swap", either(gap[-1][-1], both(equal_constant(gap, 0), fraction_less)))
        big = self.if_else("big", swap, b.fraction, a.fraction)
        small = self.if_else("small", swap, a.fraction, b.fraction)
        exponent = self.if_else("big_power", swap, theirs, ours)
        plus = self.rule("big_plus", if_else(swap, b.plus, a.plus))

        # From p + 2 places down, only the sign of the smaller operand counts.
        reach = p + 2
        apart = [
            self.rule(f"apart{k}", any_of(equal_constant(gap, x) for x in sorted({k, -k})))
            for k in range(min(reach, 2 * top + 1))
        ]
        if reach <= 2 * top:
            apart.append(self.rule("far_apart", negate(any_of(apart))))
        shifts = [
            (condition, self.constant(0, reach - k) + small + self.constant(0, k + 1))
            for k, condition in enumerate(apart)
        ]
        aligned = self.choose("aligned", shifts)
        opposite = self.rule("opposite", differ(a.plus, b.plus))
        addend = self.if_else("addend", opposite, complement(aligned), aligned)
        augend = self.constant(0, reach) + big + self.constant(0, 1)
        exact = self.add("sum", augend, addend, opposite).digits
        # Two digits or more cancel only if the gap is 0 or 1, and then the rest fits in p digits.
        return self._round(plus, exponent, 1, exact, p + 1, 3)

    def product(self, a: Numeral, b: Numeral) -> tuple[Numeral, Multiplication[Formula]]:
        bound = 2 * self._system.max_exponent + 1
        ours, theirs = (self._exponent(n, x, bound) for n, x in (("a_power", a), ("b_power", b)))
        exponent = self.add("powers", ours, theirs).digits
        plus = self.rule("same_sign", differ(a.plus, negate(b.plus)))
        exact, cells = product.multiply(self, a.fraction, b.fraction)
        return self._round(plus, exponent, 0, exact, 1, 2), cells

    def _exponent(self, name: str, x: Numeral, bound: int) -> Digits:
        """The exponent of x, with enough digits for any value up to ±bound."""
        width = len(x.exponent) + 1
        while self.base ** (width - 1) <= bound:
            width += 1
        padded = x.exponent + self.constant(0, width - len(x.exponent))
        return self.negate_if(name, negate(x.exponent_plus), padded)

    def _round(
        self,
        plus: Formula,
        exponent: Digits,
        offset: int,
        exact: Digits,
        most_zeros: int,
        inexact_below: int,
    ) -> Numeral:
        """Round ±0.d1…dn × β^(exponent + offset).

        Unless it is 0, it leads with `most_zeros` zeros at most. With `inexact_below` leading
        zeros or more, it must have no more than p digits that count.
        """
        p, count = self._system.p, len(exact)
        zeros = [digit[0] for digit in reversed(exact)]
        leads = [
            self.rule(f"leading{k}", both(all_of(zeros[:k]), negate(zeros[k])))
            for k in range(most_zeros)
        ]
        leads.append(self.rule(f"leading{most_zeros}", all_of(zeros[:most_zeros])))
        shifts = [(lead, (self.constant(0, k) + exact)[:count]) for k, lead in enumerate(leads)]
        kept = self.choose("kept", [(lead, digits[-p:]) for lead, digits in shifts])
        lower = [(lead, digits[:-p]) for lead, digits in shifts[:inexact_below]]
        if len(lower) < len(shifts):
            exactly = self.rule("exactly", all_of(zeros[:inexact_below]))
            lower.append((exactly, self.constant(0, count - p)))
        rest = self.choose("rest", lower)

        up = past_half = NEVER
        if self._rounding is Rounding.NEAREST:
            # Only an even base has ties, and there the last digit tells the significand's parity.
            odd = NEVER if self.base % 2 else any_of(kept[0][1::2])
            up = self.rule("up", self.exceeds(rest, self._half(len(rest)), odd))
            past_half = self.rule("past_half", self.exceeds(rest + kept, self._half(count)))
        rounded, (*_, carry) = self.add("rounded", kept, self.constant(0, p), up)
        rounded[-1:] = self.if_else("rounded_top", carry, self.constant(1, 1), rounded[-1:])
        moves = [(lead, self.constant(offset - k, len(exponent))) for k, lead in enumerate(leads)]
        exponent = self.add("power", exponent, self.choose("move", moves), carry).digits
        to_least = both(past_half, negate(carry))
        return self._into_range(plus, exponent, rounded, nonzero(kept[-1]), to_least)

    def _half(self, count: int) -> Digits:
        return self.constant(self.base**count // 2, count)

    def _into_range(
        self, plus: Formula, exponent: Digits, fraction: Digits, is_nonzero: Formula, high: Formula
    ) -> Numeral:
        """`high` says that the fraction, before any rounding, is above one half."""
        p, q = self._system.p, self._system.q
        negative, low, top = exponent[-1][-1], exponent[:q], exponent[q:]
        overflow = self.rule(
            "overflow", all_of([is_nonzero, negate(negative), negate(equal_constant(top, 0))])
        )
        fits = either(
            equal_constant(top, 0), both(equal_constant(top, -1), negate(equal_constant(low, 0)))
        )
        normal = self.rule("normal", both(is_nonzero, fits))
        # Half the least member is 0.5 at the exponent just below the range.
        least = self.rule("least", both(equal_constant(exponent, -(self.base**q)), high))
        zero = self.rule("zero", negate(any_of([normal, overflow, least])))
        size = self.negate_if("power_size", negative, low)
        cases = [
            (normal, fraction),
            (overflow, self.constant(-1, p)),
            (least, self.constant(self.base ** (p - 1), p)),
            (zero, self.constant(0, p)),
        ]
        return Numeral(
            self.rule("result_eplus", both(is_nonzero, negate(negative))),
            self.rule("result_plus", either(plus, zero)),
            self.if_else("result_e", normal, size, self.constant(-1, q)),
            self.choose("result_d", cases),
        )
