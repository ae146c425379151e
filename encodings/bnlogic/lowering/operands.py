"""Operations on any operands, by the reference circuits: what a one-hot block is held against."""

import random
from functools import cached_property

from bnlogic.aig import words
from bnlogic.aig.aig import FALSE, Aig
from bnlogic.lowering.inputs import Parameters
from bnlogic.lowering.plan import ReferenceLowering
from bnlogic.models.corner_cases import hard_operands
from bnlogic.models.domains import Domain, Forms, Input, Members
from bnlogic.models.neuron import Arithmetic
from bnlogic.models.operations import (
    Compare,
    Normalise,
    Plan,
)
from bnlogic.numbers.forms import Form
from bnlogic.numbers.system import Number
from bnlogic.reference import conversions
from bnlogic.reference.digits import DigitArithmetic, Digits
from bnlogic.reference.floats import Float


class Operands:
    """A new graph whose leaves range over `count` numbers in a form."""

    def __init__(self, arithmetic: Arithmetic, form: Form, count: int) -> None:
        self.aig, self.form = Aig(), form
        self._lowering = ReferenceLowering(self.aig, arithmetic)
        self.floats = self._lowering.floats
        self.floats.digits = self._digits = _NotedDigits(self.aig, form.system.base)
        self.lanes = min(4096, 32 * form.width)
        self.domain: Domain = Forms(form) if form.raw else Members((form.system,))
        self.parameters = Parameters(self.aig, self.domain, count)
        coding = self.parameters.coding
        self.forms = [coding.form(self.aig, group) for group in self.parameters.groups]

    @property
    def bits(self) -> list[int]:
        return [bit for form in self.forms for bit in form]

    @cached_property
    def members(self) -> list[Float]:
        coding, system = self.parameters.coding, self.form.system
        numbers = (coding.number(self.aig, group, system) for group in self.parameters.groups)
        return list(map(self._lowering.values.as_float, numbers))

    def bits_of(self, given: Input) -> list[Number]:
        """An input as a program takes it."""
        forms = given if self.form.raw else [self.form.encode(value) for (value,) in given]
        return [bit for form in forms for bit in form]

    def expected(self, plan: Plan) -> list[int]:
        """The form of a plan's result, or a comparison's bit."""
        floats = self.floats
        if self.form.raw:
            assert plan == Plan.single(Normalise(self.form.raw))
            exact = conversions.raw_value(floats, self.form, self.forms[0])
            return conversions.one_hot_form(floats, floats.round(exact))
        bits = self._lowering.result(plan, [member.bits for member in self.members])
        if plan.steps and isinstance(plan.steps[-1].operation, Compare):
            return bits
        return conversions.one_hot_form(floats, floats.from_bits(bits))

    def bridges(self) -> list[int]:
        """The one-hot wires of the digits computed so far, which a block's rules may well equal."""
        wanted = [words.constant(value) for value in range(self.form.system.base)]
        return [words.equal(self.aig, x, value) for x in self._digits.seen for value in wanted]

    @cached_property
    def patterns(self) -> dict[int, int]:
        """For each leaf, its values in `lanes` inputs that reach the operations' rare paths."""
        rng = random.Random(0)
        inputs = [hard_operands(self.form, len(self.forms), rng) for _ in range(self.lanes)]
        values = dict(zip(self.parameters.leaves, self.parameters.patterns(inputs), strict=True))
        # Exponents before fractions and the operands interleaved, which is a good order for a BDD.
        columns = list(zip(*self.parameters.groups, strict=True))
        return {x: values[x] for column in columns[:: 1 if self.form.raw else -1] for x in column}


class _NotedDigits(DigitArithmetic):
    def __init__(self, aig: Aig, base: int) -> None:
        super().__init__(aig, base)
        self.seen: Digits = []

    def mux(self, select: int, then: Digits, otherwise: Digits) -> Digits:
        result = super().mux(select, then, otherwise)
        self.seen += result
        return result

    def add(self, a: Digits, b: Digits, carry: int = FALSE) -> tuple[Digits, int]:
        result = super().add(a, b, carry)
        self.seen += result[0]
        return result
