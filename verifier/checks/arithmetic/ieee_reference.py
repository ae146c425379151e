"""Proves the IEEE reference circuits by parts: the exact product, the sum, and the rounding.

Each part is proved on free leaves, and the circuit is shown to be made of the parts and to meet
what each of them requires.
"""

from collections.abc import Callable, Iterable

from bnlogic.aig import words
from bnlogic.aig.aig import FALSE, Aig
from bnlogic.aig.words import Word
from bnlogic.numbers.ieee import IeeeSystem
from bnlogic.numbers.rounding import Rounding
from bnlogic.reference.ieee import IeeeCircuits, Term
from bnlogic.reference.ieee_specification import Case, IeeeSpecification
from bnlogic.reference.products import factorings, scalings
from verifier.checks.arithmetic.integer_product import rewritten
from verifier.checks.arithmetic.reference import Claims, check_claims
from verifier.engines.solvers.choice import EngineChoice

# The spare bits that an exponent must have when it is rounded, and when it goes into a sum.
_ROOM_TO_ROUND, _ROOM_TO_ADD = 1, 2


def prove_ieee_reference(
    operation: str,
    system: IeeeSystem,
    rounding: Rounding,
    choice: EngineChoice,
    progress: Callable[[str], None],
) -> str:
    """Proves "add", "mul" or "fma", and returns the method. A failure is a `ToolFault`."""
    proof = _IeeeProof(system, rounding)
    claims = {"add": proof.sum, "mul": proof.product, "fma": proof.fused}[operation]()
    check_claims(proof.aig, claims, f"{operation} in {system}", choice, progress)
    return "by parts"


class _IeeeProof:
    def __init__(self, system: IeeeSystem, rounding: Rounding) -> None:
        self.aig = aig = Aig()
        self._floats = floats = IeeeCircuits(aig, system, rounding)
        self._spec = IeeeSpecification(aig, system, rounding)
        self._operands = [floats.from_bits(aig.leaves(floats.width)) for _ in range(3)]

    def sum(self) -> Claims:
        floats, spec, (a, b, _) = self._floats, self._spec, self._operands
        x, y = floats.term(a), floats.term(b)
        for term, operand in (x, a), (y, b):
            yield "an operand is read right", spec.is_same_number(term, spec.decoded(operand.bits))
        rounded = floats.round(floats.sum(x, y)).bits
        yield (
            "the sum is rounded",
            spec.is_result(floats.add(a, b).bits, rounded, [], [a.bits, b.bits]),
        )
        yield from self._summing(x, y)

    def product(self) -> Claims:
        """The claims about the product. Every factoring is proved, since the proof of a user's
        multiplier may rest on any.
        """
        aig, floats, spec, (a, b, _) = self.aig, self._floats, self._spec, self._operands
        ways, free = factorings(floats, a, b), aig.leaves(2 * floats.system.p)
        first = ways[0]
        bits = words.multiply(aig, first.b, first.a)
        yield (
            "the bits are the product of the significands",
            self._multiplies(first.a, first.b, bits),
        )
        yield "the product has these bits", int(floats.multiply(a, b).bits == first.result(bits))
        for x, y, factoring in zip(scalings(floats, a), scalings(floats, b), ways, strict=True):
            product = floats.product(x, y, free)
            yield (
                "the factors are the significands",
                int((factoring.a, factoring.b) == (x.bits, y.bits)),
            )
            yield from self._multiplying(x, y, product, free)
            yield "the exponent is in range", spec.has_room(product, _ROOM_TO_ROUND)
            result, rounded = factoring.result(free), floats.round(product).bits
            yield "the product is rounded", spec.is_result(result, rounded, [a.bits, b.bits], [])
        yield from self._rounding(product, FALSE)

    def fused(self) -> Claims:
        aig, floats, spec, (a, b, c) = self.aig, self._floats, self._spec, self._operands
        x, y, term, p = floats.term(a), floats.term(b), floats.term(c), floats.system.p
        bits, free = words.multiply(aig, y.bits, x.bits), aig.leaves(2 * p)
        yield "the bits are the product of the significands", self._multiplies(x.bits, y.bits, bits)
        addend = floats.normalised(term._replace(bits=[FALSE] * p + term.bits))
        yield "the addend is read right", spec.is_same_number(addend, spec.decoded(c.bits, p))
        total = floats.sum(floats.normalised(floats.product(x, y, bits)), addend)
        result, rounded = floats.fused(a, b, c).bits, floats.round(total).bits
        yield "the sum is rounded", spec.is_result(result, rounded, [a.bits, b.bits], [c.bits])
        product = floats.product(x, y, free)
        yield from self._multiplying(x, y, product, free)
        normalised = floats.normalised(product)
        yield "normalising keeps the product", spec.is_same_number(normalised, product)
        yield from self._summing(normalised, addend)

    def _multiplies(self, a: Word, b: Word, bits: Word) -> int:
        found = rewritten(self.aig, a, b, [(bit,) for bit in bits])
        return int(found is not None and found.is_proved and len(bits) == len(a) + len(b))

    def _multiplying(self, x: Term, y: Term, product: Term, bits: Word) -> Claims:
        spec = self._spec
        for term, operand in zip((x, y), self._operands, strict=False):
            yield "a factor is read right", spec.is_same_number(term, spec.decoded(operand.bits))
        yield "the signs multiply and the exponents add", spec.is_product(product, x, y, bits)

    def _summing(self, *terms: Term) -> Claims:
        """The sum of these terms is right, and so is its rounding."""
        aig, spec = self.aig, self._spec

        def fit(x: Term, y: Term) -> int:
            rooms = (spec.has_room(each, _ROOM_TO_ADD) for each in (x, y))
            return aig.all([spec.are_addable(x, y), *rooms])

        yield "the terms can be added", fit(*terms)
        x, y = map(self._free, terms)
        total = self._floats.sum(x, y)
        yield (
            "the exponent is in range",
            aig.or_(fit(x, y) ^ 1, spec.has_room(total, _ROOM_TO_ROUND)),
        )
        yield from self._by_cases("the sum", fit(x, y), spec.sum_cases(x, y, total))
        yield from self._rounding(total, aig.leaf())

    def _rounding(self, shape: Term, inexact: int) -> Claims:
        aig, spec, x = self.aig, self._spec, self._free(shape)
        result = self._floats.round(x._replace(bits=spec.jammed(x.bits, inexact))).bits
        fits = aig.and_(
            spec.has_room(x, _ROOM_TO_ROUND), aig.or_(inexact ^ 1, spec.may_be_inexact(x.bits))
        )
        yield from self._by_cases("rounding", fits, spec.rounding_cases(x, inexact, result))

    def _by_cases(self, subject: str, premise: int, cases: Iterable[Case]) -> Claims:
        covered = [premise ^ 1]
        for name, case, right in cases:
            covered.append(case)
            yield f"{subject} is right where {name}", self.aig.all([premise, case, right ^ 1]) ^ 1
        yield f"the cases of {subject} leave none out", self.aig.any(covered)

    def _free(self, shape: Term) -> Term:
        aig = self.aig
        return Term(aig.leaf(), aig.leaves(len(shape.exponent)), aig.leaves(len(shape.bits)))
