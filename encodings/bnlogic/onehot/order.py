"""Comparing members, and selecting the piece of an activation."""

from collections.abc import Sequence
from fractions import Fraction
from itertools import groupby

from bnlogic.models.attention import RELATIONS
from bnlogic.models.formula import Formula
from bnlogic.models.neuron import Arithmetic
from bnlogic.models.operations import Compare, Select
from bnlogic.models.terms import ALWAYS, NEVER, any_of, both, either, if_else, negate
from bnlogic.numbers.forms import Form
from bnlogic.numbers.rounding import neighbours
from bnlogic.numbers.system import Number
from bnlogic.onehot.builder import Builder
from bnlogic.onehot.digits import DigitRules, Digits, complement
from bnlogic.onehot.numerals import Numeral, constant_bits


class OrderRules(DigitRules):
    def __init__(self, builder: Builder, arithmetic: Arithmetic) -> None:
        super().__init__(builder, arithmetic)
        self._system = arithmetic.system

    def compare(self, operation: Compare, operands: Sequence[Numeral]) -> Formula:
        x = operands[0]
        if operation.bound is None:
            below, above = self._less("below", x, operands[1]), self._less("above", operands[1], x)
        else:
            floor, ceiling = neighbours(self._system, operation.bound)
            below = ALWAYS if ceiling is None else self._less("below", x, self._member(ceiling))
            above = ALWAYS if floor is None else self._less("above", self._member(floor), x)
        cases = {-1: below, 0: negate(either(below, above)), 1: above}
        relation = RELATIONS[operation.relation]
        return self.rule("holds", any_of(case for sign, case in cases.items() if relation(sign, 0)))

    def select(self, operation: Select, x: Numeral, pieces: Sequence[Numeral]) -> Numeral:
        """Each piece applies to a range of members, so two comparisons pick it, however many
        pieces come before it.
        """
        starts = sorted({-self._system.greatest, *self._turning_points(operation)})
        ranges = [(piece, next(group)) for piece, group in groupby(starts, operation.piece_at)]
        below = [self._less(f"below{k}", x, self._member(at)) for k, (_, at) in enumerate(ranges)]
        below = [NEVER, *below[1:], ALWAYS]
        cases = [
            (self.rule(f"range{k}", both(negate(below[k]), below[k + 1])), pieces[piece])
            for k, (piece, _) in enumerate(ranges)
        ]
        return Numeral(
            self.rule("result_eplus", any_of(both(case, y.exponent_plus) for case, y in cases)),
            self.rule("result_plus", any_of(both(case, y.plus) for case, y in cases)),
            self.choose("result_e", [(case, y.exponent) for case, y in cases]),
            self.choose("result_d", [(case, y.fraction) for case, y in cases]),
        )

    def _turning_points(self, operation: Select) -> list[Number]:
        """The members at which a condition can first have another answer."""
        system = self._system
        below_any_gap = Fraction(system.least) / system.significands.stop
        bounds = [at + step for _, at in operation.conditions for step in (0, below_any_gap)]
        ceilings = [neighbours(system, bound)[1] for bound in bounds]
        return [member for member in ceilings if member is not None]

    def _member(self, value: Number) -> Numeral:
        form = Form(self._system)
        return Numeral.of(form, constant_bits(form, value))

    def _less(self, name: str, a: Numeral, b: Numeral) -> Formula:
        ours, theirs = self._size(f"{name}_left", a), self._size(f"{name}_right", b)
        if_plus = both(b.plus, self.exceeds(theirs, ours))
        return self.rule(name, if_else(a.plus, if_plus, either(b.plus, self.exceeds(ours, theirs))))

    def _size(self, name: str, x: Numeral) -> Digits:
        """Digits that are in the order of the members' sizes."""
        exponent = self.if_else(name, x.exponent_plus, x.exponent, complement(x.exponent))
        return [*x.fraction, *exponent, self.of_bit(x.exponent_plus)]
