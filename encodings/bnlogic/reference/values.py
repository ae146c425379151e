"""Symbolic numbers. One that has few possible values is a choice among them, and no float."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache, cached_property, partial, reduce
from itertools import product

from bnlogic.aig import words
from bnlogic.aig.aig import FALSE, TRUE, Aig
from bnlogic.models.activation import Activation
from bnlogic.models.attention import RELATIONS, mirrored
from bnlogic.models.neuron import Arithmetic, Evaluator, NumberEvaluator
from bnlogic.numbers.forms import Form
from bnlogic.numbers.ieee import NAN, AnySystem, IeeeSystem
from bnlogic.numbers.rounding import Rounding
from bnlogic.numbers.system import Number
from bnlogic.reference import conversions, quantising
from bnlogic.reference.floats import Float, FloatCircuits, NumberCircuits
from bnlogic.reference.ieee import IeeeCircuits

# Each possible value, and the literal that says it is the one. At most one of them is true.
Choice = dict[Number, int]
SymbolicValue = Choice | Float

# An operation on two choices is a table up to this many cases, and a float circuit past it.
MAX_CASES = 256


def choice(aig: Aig, cases: Iterable[tuple[Number, int]]) -> Choice:
    grouped = defaultdict(list)
    for value, literal in cases:
        if literal != FALSE:
            grouped[value].append(literal)
    return {value: aig.any(literals) for value, literals in grouped.items()}


def related(relation: str, below: int, above: int, unordered: int, aig: Aig) -> int:
    """A relation between two numbers, given whether the first is below or above the second."""
    differ = aig.any([below, above, unordered])
    table = {"<": below, ">=": below ^ 1, ">": above, "<=": above ^ 1, "==": differ ^ 1}
    return differ if relation == "!=" else aig.and_(table[relation], unordered ^ 1)


def circuits_of(
    aig: Aig, system: AnySystem, rounding: Rounding = Rounding.NEAREST
) -> NumberCircuits:
    if isinstance(system, IeeeSystem):
        return IeeeCircuits(aig, system, rounding)
    return FloatCircuits(aig, system, rounding)


class ValueCircuits(Evaluator[SymbolicValue]):
    """Evaluates neurons into a graph: by the reference model's tables, or the reference
    circuits.
    """

    def __init__(self, aig: Aig, arithmetic: Arithmetic) -> None:
        super().__init__(arithmetic)
        self.aig = aig
        self.floats = circuits_of(aig, arithmetic.numbers, arithmetic.rounding)
        self.numbers = NumberEvaluator(arithmetic)
        self._sum = cache(self.numbers.add)
        self._product = cache(self.numbers.multiply)

    @property
    def digit_floats(self) -> FloatCircuits:
        """`floats`, where the system has one-hot forms."""
        assert isinstance(self.floats, FloatCircuits)
        return self.floats

    def constant(self, member: Number) -> SymbolicValue:
        return {member: TRUE}

    def as_float(self, x: SymbolicValue) -> Float:
        if isinstance(x, Float):
            return x
        rows = (self.floats.constant(value).bits for value in x)
        return self.floats.from_bits(words.select(self.aig, x.values(), rows, self.floats.width))

    def one_hot_form(self, x: SymbolicValue) -> list[int]:
        if isinstance(x, Float):
            return conversions.one_hot_form(self.digit_floats, x)
        form = Form(self.arithmetic.system)
        return words.select(self.aig, x.values(), map(form.encode, x), form.width)

    def add(self, left: SymbolicValue, right: SymbolicValue) -> SymbolicValue:
        return self._operate(self._sum, self.floats.add, left, right)

    def multiply(self, left: SymbolicValue, right: SymbolicValue) -> SymbolicValue:
        if isinstance(right, Float) and left == {-1: TRUE}:
            return self.floats.negate(right)
        return self._operate(self._product, self.floats.multiply, left, right)

    def fused(
        self, left: SymbolicValue, right: SymbolicValue, addend: SymbolicValue
    ) -> SymbolicValue:
        return self._operate(self.numbers.fused, self.floats.fused, left, right, addend)

    def convert(self, x: SymbolicValue, source: AnySystem, target: AnySystem) -> SymbolicValue:
        if not isinstance(x, Float):
            cases = ((self.numbers.convert(v, source, target), lit) for v, lit in x.items())
            return choice(self.aig, cases)
        assert isinstance(source, IeeeSystem)
        assert isinstance(target, IeeeSystem)
        circuits = IeeeCircuits(self.aig, target, self.arithmetic.rounding)
        return circuits.converted(IeeeCircuits(self.aig, source), x)

    def divide(self, x: SymbolicValue, divisor: Number) -> SymbolicValue:
        on_floats = partial(quantising.quotient, self._ieee, divisor=divisor)
        return self._operate(partial(self.numbers.divide, divisor=divisor), on_floats, x)

    def maximum(self, left: SymbolicValue, right: SymbolicValue) -> SymbolicValue:
        on_floats = partial(quantising.greater, self._ieee)
        return self._operate(self.numbers.maximum, on_floats, left, right)

    def whole(self, x: SymbolicValue) -> SymbolicValue:
        return self._operate(self.numbers.whole, partial(quantising.nearest_whole, self._ieee), x)

    @property
    def _ieee(self) -> IeeeCircuits:
        assert isinstance(self.floats, IeeeCircuits)
        return self.floats

    @cached_property
    def widened(self) -> "ValueCircuits":
        return ValueCircuits(self.aig, self.arithmetic.working)

    def _operate(
        self,
        on_numbers: Callable[..., Number],
        on_floats: Callable[..., Float],
        *operands: SymbolicValue,
    ) -> SymbolicValue:
        choices = [each for each in operands if not isinstance(each, Float)]
        if len(choices) < len(operands) or math.prod(map(len, choices)) > MAX_CASES:
            return on_floats(*map(self.as_float, operands))
        cases = (
            (on_numbers(*(x for x, _ in row)), reduce(self.aig.and_, (lit for _, lit in row)))
            for row in product(*(each.items() for each in choices))
        )
        return choice(self.aig, cases)

    def activate(self, activation: Activation, x: SymbolicValue) -> SymbolicValue:
        aig = self.aig
        if not isinstance(x, Float):
            return choice(
                aig, ((self.numbers.activate(activation, v), lit) for v, lit in x.items())
            )
        tests = [
            self.against(x, piece.relation, piece.breakpoint) if piece.relation else TRUE
            for piece in activation.pieces
        ]
        if activation.order == 0:
            cases, unmatched = [], TRUE
            for piece, test in zip(activation.pieces, tests, strict=True):
                cases.append((piece.polynomial.constant, aig.and_(unmatched, test)))
                unmatched = aig.and_(unmatched, test ^ 1)
            return choice(aig, cases)
        result = self.floats.constant(0)
        for piece, test in reversed(list(zip(activation.pieces, tests, strict=True))):
            result = self.floats.mux(
                test, self.as_float(self.polynomial(piece.polynomial, x)), result
            )
        return result

    def against(self, x: SymbolicValue, relation: str, bound: Number) -> int:
        """Compare exactly with a number that need not be a member."""
        if isinstance(x, Float):
            unordered = TRUE if bound == NAN else self.floats.is_nan(x)
            return related(relation, *self.floats.against(x, bound), unordered, self.aig)
        return self.aig.any([lit for value, lit in x.items() if RELATIONS[relation](value, bound)])

    def compare(self, left: SymbolicValue, relation: str, right: SymbolicValue) -> int:
        """Compare two values exactly. A choice may hold numbers that the system lacks."""
        aig = self.aig
        if not isinstance(right, Float):
            return aig.any(
                [aig.and_(lit, self.against(left, relation, bound)) for bound, lit in right.items()]
            )
        if not isinstance(left, Float):
            return self.compare(right, mirrored(relation), left)
        floats = self.floats
        unordered = aig.or_(floats.is_nan(left), floats.is_nan(right))
        return related(relation, floats.less(left, right), floats.less(right, left), unordered, aig)
