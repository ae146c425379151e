"""The facts for an IEEE unit that has been proved."""

from dataclasses import replace

from bnlogic.products.unit import Unit
from verifier.checks.arithmetic.miter import Miter
from verifier.checks.arithmetic.product_cut import product_cut
from verifier.checks.arithmetic.unit import UnitCheck
from verifier.checks.certificates.operations import of_miter
from verifier.checks.certificates.theorems import TOO_HARD, are_met, is_plain
from verifier.errors import Undecided
from verifier.formats.certificate import IsUnit
from verifier.kernel.derivation import derived
from verifier.kernel.units import UnitCase, UnitCases, UnitRun, unit_run


def unit_facts(claim: IsUnit, unit: Unit, check: UnitCheck) -> UnitCases:
    def case(cycle: int) -> UnitCase:
        def beside(factoring: int) -> tuple[UnitRun, Miter]:
            run = unit_run(claim, unit, cycle, cycle < check.depth, factoring)
            return run, check.miter_of(run.floats, run.operands, run.expected, run.unrolled)

        run, miter = beside(factoring := 0)
        if is_plain(run.obligation):
            return UnitCase()
        if (cut := product_cut(miter)) and cut.factoring:
            # The reference must multiply the same significands as the design does.
            run, miter = beside(factoring := cut.factoring)
            miter = replace(miter, factorings=[miter.factorings[factoring]])
            cut = product_cut(miter)
        derivation = of_miter(miter, run.obligation.literal, cut, run.product, [])
        if not are_met(derived(run.obligation, derivation)):
            raise Undecided(TOO_HARD.reason)
        return UnitCase(factoring, derivation)

    return UnitCases([case(cycle) for cycle in range(check.depth + 1)])
