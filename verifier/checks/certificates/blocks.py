"""The facts for a program with blocks, from its proof."""

from typing import Any, cast

from msgspec.structs import replace

from bnlogic.aig.formulas import lower_formula, lower_rules
from bnlogic.models.network import Network
from bnlogic.models.operations import Compare, Constant, Multiply, Operand, Plan, Select
from bnlogic.numbers.forms import Form
from bnlogic.numbers.text import exact_text
from bnlogic.onehot.blocks import block_of
from verifier.checks.certificates.operations import of_cells, of_comparison
from verifier.checks.certificates.theorems import are_met
from verifier.checks.equivalence.blocks.meanings import Meaning
from verifier.checks.equivalence.outcomes import Basis, Wired
from verifier.errors import GaveUp
from verifier.formats.certificate import Certificate, StoredAlignment
from verifier.kernel.blocks import Blocks, StoredPlan, StoredStep, obligations
from verifier.kernel.derivation import Derivation
from verifier.kernel.obligations import models_of
from verifier.kernel.operations import plan_lemma


def blocks_certificate(blank: Certificate[Any], basis: Basis) -> Certificate[Blocks] | GaveUp:
    if not isinstance(basis, Wired) or (pace := basis.netlist.step.alignment) is None:
        return GaveUp("the blocks of a program without a clock have no certificate")
    netlist, classes = basis.netlist, basis.classes
    used, first_row = set(netlist.blocks()), len(basis.network.nodes)
    meanings = {block.name: each for block, each in basis.meanings.items() if block in used}
    rows = ((classes[at], list(x.predicates)) for at, x in enumerate(netlist.rows, first_row))
    facts = Blocks(
        {name: _stored(each.plan) for name, each in meanings.items()},
        {},
        StoredAlignment(pace.start, pace.step, pace.early, pace.slots),
        netlist.step.start,
        [(node, row) for node, row in rows if node < first_row],
        [(node, least) for node, least in classes.items() if least < node < first_row],
    )
    certificate = replace(blank, facts=facts)
    if not are_met(obligations(certificate, models_of(certificate, []))[:1]):
        return GaveUp("the kernel cannot follow the wiring")
    found = {name: _derivation(name, each, basis.network) for name, each in meanings.items()}
    return replace(blank, facts=replace(facts, derivations={x: y for x, y in found.items() if y}))


def _stored(plan: Plan) -> StoredPlan:
    def operand(given: Operand) -> int | str:
        return exact_text(given.member) if isinstance(given, Constant) else given

    steps = []
    for operation, operands in plan.steps:
        tests: list[tuple[str, Any]] = (
            list(operation.conditions) if isinstance(operation, Select) else []
        )
        tests += [(operation.relation, operation.bound)] if isinstance(operation, Compare) else []
        conditions = [(x, None if y is None else exact_text(y)) for x, y in tests]
        steps.append(
            StoredStep(cast(Any, operation.name), list(map(operand, operands)), conditions)
        )
    return StoredPlan(steps, operand(plan.result))


def _derivation(name: str, meaning: Meaning, network: Network) -> Derivation | None:
    """A multiplier that has the gates of our own is proved by the cells of that."""
    arithmetic, plan = network.arithmetic, meaning.plan
    comparison = plan_lemma(arithmetic, Form(network.system), plan, meaning.function.block, name)
    multiplies = plan == Plan.single(Multiply())
    if multiplies and (ours := block_of(Multiply(), arithmetic)).multiplication:
        aig = comparison.operands.aig
        atoms = lower_rules(aig, ours, comparison.operands.bits)
        if [lower_formula(aig, x, atoms) for x in ours.outputs] == comparison.got:
            cells = ours.multiplication.mapped(lambda wire: lower_formula(aig, wire, atoms))
            return of_cells(comparison, atoms, cells)
    return of_comparison(comparison, multiplies)
