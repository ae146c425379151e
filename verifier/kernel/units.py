"""The kind `unit`: an AIGER circuit adds or multiplies in an IEEE format.

Why it is sound. The operands are applied in some cycle t after the reset, and every input that is
not tied is free in all other cycles. Each t below some k has an obligation that starts at the
reset. One more starts k cycles before the operands, in any state that keeps the latches which never
change, and so covers every t from k on.
"""

from typing import Annotated, NamedTuple

import msgspec

from bnlogic.aig import words
from bnlogic.aig.aig import TRUE, Aig
from bnlogic.aig.words import Word
from bnlogic.models.base import Model
from bnlogic.models.neuron import Arithmetic
from bnlogic.numbers.ieee import FORMATS
from bnlogic.numbers.rounding import Rounding
from bnlogic.products.unit import Unit, Unrolled
from bnlogic.reference.comparisons import Symbolic, lower_condition
from bnlogic.reference.ieee import IeeeCircuits
from bnlogic.reference.products import factorings
from bnlogic.reference.values import ValueCircuits
from verifier.errors import Rejected
from verifier.formats.aiger import read_aiger
from verifier.formats.arguments.operand_conditions import read_operand_condition
from verifier.formats.arguments.ports import MAX_LATENCY, Wiring, unit_of
from verifier.formats.certificate import Certificate, Fact, IsUnit, Record
from verifier.kernel.derivation import Derivation, derived
from verifier.kernel.kind import Deferred, Obligation
from verifier.kernel.solving import not_vacuous


class UnitCase(Record, frozen=True):
    # For a product, which of the reference circuits' `factorings` it is held against.
    factoring: Annotated[int, msgspec.Meta(ge=0, le=2)] = 0
    derivation: Derivation | None = None


class UnitCases(Fact, frozen=True, tag="unit"):
    # One for each t from 0 to k.
    cases: Annotated[list[UnitCase], msgspec.Meta(min_length=1, max_length=MAX_LATENCY + 3)]


class UnitRun(NamedTuple):
    """A run of the unit beside the reference circuit."""

    floats: IeeeCircuits
    operands: tuple[Word, Word]
    unrolled: Unrolled
    expected: Word
    # The reference's integer product, if it multiplies.
    product: Word
    obligation: Obligation
    # Whether the operands meet the assumption.
    admitted: int


def obligations(certificate: Certificate[UnitCases], _: list[Model]) -> list[Obligation | Deferred]:
    claim, (file,), cases = certificate.claim, certificate.files, certificate.facts.cases
    assert isinstance(claim, IsUnit)
    if file.fix or claim.system not in FORMATS or claim.rounding not in list(Rounding):
        raise Rejected("its claim has no IEEE format, has no rounding, or fixes a name")
    wiring = Wiring(claim.operands, claim.result, claim.tie, claim.latency)
    unit = unit_of(read_aiger(file.name, file.data(), []), FORMATS[claim.system], wiring)
    found: list[Obligation | Deferred] = []
    for cycle, case in enumerate(cases):
        run = unit_run(claim, unit, cycle, cycle < len(cases) - 1, case.factoring)
        found += derived(run.obligation, case.derivation)
    if run.admitted != TRUE:
        found.append(not_vacuous(run.obligation.aig, run.admitted))
    return found


def unit_run(claim: IsUnit, unit: Unit, cycle: int, from_reset: bool, factoring: int) -> UnitRun:
    aig, system, rounding = Aig(), FORMATS[claim.system], Rounding(claim.rounding)
    floats = IeeeCircuits(aig, system, rounding)
    operands = aig.leaves(floats.width), aig.leaves(floats.width)
    a, b = map(floats.from_bits, operands)
    if claim.operation == "mul":
        x, y, result = factorings(floats, a, b)[factoring]
        expected = result(product := words.multiply(aig, y, x))
    else:
        expected, product = floats.add(a, b).bits, []
    counts = TRUE
    if claim.assume is not None:
        circuits = ValueCircuits(aig, Arithmetic(system, rounding))
        values = [Symbolic(floats.any_value(each), circuits) for each in (*operands, expected)]
        condition = read_operand_condition(claim.assume, system)
        counts = lower_condition(aig, condition, values.__getitem__)
    unrolled = unit.unrolled(aig, operands, from_reset, cycle)
    is_right = words.equal(aig, floats.any_value(unrolled.result).bits, expected)
    when = f"in cycle {cycle}" if from_reset else f"from cycle {cycle} on"
    statement = f"the result is right for operands {when}"
    obligation = Obligation(statement, aig, aig.and_(counts, is_right ^ 1))
    return UnitRun(floats, operands, unrolled, expected, product, obligation, counts)
