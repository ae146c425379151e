"""Proves the reference circuits against the definition of rounding."""

from collections.abc import Callable, Iterator

from bnlogic.aig import words
from bnlogic.aig.aig import FALSE, Aig
from bnlogic.lowering.operands import Operands
from bnlogic.models.neuron import Arithmetic
from bnlogic.models.operations import Add, Multiply, Normalise, Operation, operand_form
from bnlogic.reference import conversions
from bnlogic.reference.digits import flat
from bnlogic.reference.floats import Exact, FloatCircuits
from bnlogic.reference.nearness import Nearness
from bnlogic.reference.specification import Specification
from verifier.checks.arithmetic.multiplier import is_product
from verifier.engines.solvers.choice import EngineChoice
from verifier.engines.solvers.combinational import find_quickly
from verifier.errors import ToolFault
from verifier.runtime.effort import Budget

# Up to so many members, the definition is asked as one question.
_MAX_WHOLE_MEMBERS = Budget("reference.whole_members", 128)

# What a part says, and the literal that must always be true.
Claims = Iterator[tuple[str, int]]


def prove_reference(
    operation: Operation,
    arithmetic: Arithmetic,
    choice: EngineChoice,
    progress: Callable[[str], None],
) -> str:
    """Prove an operation's reference circuit, and return the method. Every verdict rests on these
    circuits, so a failure is a `ToolFault`.
    """
    system = arithmetic.system
    operands = Operands(arithmetic, operand_form(operation, system), operation.arity)
    proof = _Proof(operands, choice)
    if isinstance(operation, Normalise):
        method, claims = "by parts", proof.normalising()
    elif system.member_count <= _MAX_WHOLE_MEMBERS.value:
        method, claims = "exact wide integers", proof.nearest(isinstance(operation, Multiply))
    else:
        method, claims = "by parts", proof.sum() if isinstance(operation, Add) else proof.product()
    check_claims(operands.aig, claims, f"{operation.name} in {system}", choice, progress)
    return method


def check_claims(
    aig: Aig, claims: Claims, subject: str, choice: EngineChoice, progress: Callable[[str], None]
) -> None:
    for statement, claim in claims:
        progress(f"proving that {statement}")
        if find_quickly(aig, claim ^ 1, choice, joins_multiplexers=True) is not None:
            raise ToolFault(f"the reference {subject} fails: that {statement}")


class _Proof:
    def __init__(self, operands: Operands, choice: EngineChoice) -> None:
        self._operands, self._choice = operands, choice
        self._aig: Aig = operands.aig
        self._floats: FloatCircuits = operands.floats
        self._spec = Specification(self._aig, self._floats.system, self._floats.rounding)

    def nearest(self, product: bool) -> Claims:
        floats, spec, (a, b) = self._floats, self._spec, self._operands.members
        result = floats.multiply(a, b) if product else floats.add(a, b)
        yield "the result is a member", spec.is_member(result)
        rival = floats.from_bits(self._aig.leaves(floats.width))
        beats = Nearness(spec, product).beats(rival, result, a, b)
        yield "no member is nearer", spec.implies(spec.is_member(rival), beats ^ 1)

    def sum(self) -> Claims:
        aig, floats, spec, (a, b) = self._aig, self._floats, self._spec, self._operands.members
        exact, result, cases = floats.exact_sum(a, b), floats.add(a, b), []
        yield "the sum is rounded", words.equal(aig, result.bits, floats.round(exact).bits)
        for big, small in ((a, b), (b, a)):
            for gap in range(min(floats.system.p + 1, 2 * floats.system.max_exponent) + 1):
                cases.append(spec.leads_by(big, small, gap))
                right = aig.and_(spec.is_sum(big, small, gap, exact), spec.keeps_its_promise(exact))
                yield f"the sum is exact at a gap of {gap}", spec.implies(cases[-1], right)
            cases.append(spec.is_far_above(big, small))
            far, tail = spec.far_sum(big, small)
            right = aig.any(
                aig.and_(
                    spec.leads_with_zeros(far.digits, zeros),
                    spec.is_rounded(far, zeros, result, tail),
                )
                for zeros in range(far.leading_zeros + 1)
            )
            right = aig.and_(right, spec.is_member(result))
            yield "a sum with a tiny operand is rounded", spec.implies(cases[-1], right)
        yield "the gaps cover every case", aig.any(cases)
        yield from self._rounding(exact)

    def product(self) -> Claims:
        aig, floats, (a, b) = self._aig, self._floats, self._operands.members
        exact, system = floats.exact_product(a, b), floats.system
        result = floats.multiply(a, b)
        yield "the product is rounded", words.equal(aig, result.bits, floats.round(exact).bits)
        cells = floats.digits.multiply(a.significand, b.significand)
        about_these = (cells.a, cells.b, cells.product) == (
            a.significand,
            b.significand,
            exact.digits,
        )
        right = about_these and is_product(aig, cells, system.base, False, self._choice)
        yield "the digits are the product of the significands", int(right)
        leading = aig.any(flat(exact.digits[-1 - exact.leading_zeros :]))
        yield (
            "the product has few leading zeros",
            self._spec.implies(aig.any(flat(exact.digits)), leading),
        )
        biased = words.add(aig, a.exponent, b.exponent)
        distance = -system.max_exponent - exact.offset
        yield "the exponents add up", self._spec.is_above_by(exact.exponent, biased, distance)
        yield "the signs multiply", aig.xor(exact.negative, aig.xor(a.negative, b.negative)) ^ 1
        yield from self._rounding(exact)

    def normalising(self) -> Claims:
        aig, floats, form = self._aig, self._floats, self._operands.form
        (bits,) = self._operands.forms
        exact, base = conversions.raw_value(floats, form, bits), form.system.base
        # The value is 0.d0d1… × β^(e + 1).
        bias = words.constant(form.system.max_exponent + 1 - exact.offset)
        upward, negative = words.subtract(aig, exact.exponent, bias)
        size = words.mux(aig, negative, words.subtract(aig, bias, exact.exponent)[0], upward)
        digits = [*exact.digits, *floats.digits.from_binary(size, form.exponent_digits)][::-1]
        wires = [wire for digit in digits for wire in words.one_hot(aig, digit, base)]
        same = [
            words.equal(aig, [exact.negative ^ 1, *wires], bits[1:]),
            words.less(aig, size, words.constant(base**form.exponent_digits)),
            self._spec.implies(aig.any(size), aig.xor(negative, bits[0])),
            self._spec.keeps_its_promise(exact),
        ]
        yield "the raw number is read as it stands", aig.all(same)
        yield from self._rounding(exact)

    def _rounding(self, shape: Exact) -> Claims:
        """The claims about rounding, on any sign, exponent and digits of the widths of `shape`."""
        aig, spec = self._aig, self._spec
        exact = shape._replace(
            negative=aig.leaf(),
            exponent=aig.leaves(len(shape.exponent)),
            digits=[aig.leaves(len(digit)) for digit in shape.digits],
        )
        result, valid = self._floats.round(exact), spec.are_digits(exact.digits)
        yield (
            "0 stays 0",
            aig.or_(aig.any(flat(exact.digits)), words.equal(aig, result.bits, [FALSE])),
        )
        for zeros in range(shape.leading_zeros + 1):
            case = aig.and_(valid, spec.leads_with_zeros(exact.digits, zeros))
            right = aig.and_(spec.is_rounded(exact, zeros, result), spec.is_member(result))
            yield f"rounding is right after {zeros} leading zeros", spec.implies(case, right)
