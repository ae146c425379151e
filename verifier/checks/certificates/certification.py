"""Finds the facts with which the kernel can prove again what a check has proved.

Nothing here is trusted. The facts are tried on the kernel's own obligations before they are kept.
"""

from collections.abc import Callable, Sequence
from dataclasses import astuple
from functools import partial
from typing import Any

from msgspec.structs import replace

from bnlogic.aig.aig import Aig
from bnlogic.aig.transition import Latches, TransitionSystem
from bnlogic.lowering.inputs import Parameters
from bnlogic.lowering.value_sets import NodeSets, capped_sets, exact_sets, in_code_order
from bnlogic.models.attention import ALWAYS
from bnlogic.models.base import Model
from bnlogic.models.domains import Members
from bnlogic.models.network import Network
from bnlogic.models.neuron import Arithmetic
from bnlogic.models.operations import Multiply, Operation, Plan
from bnlogic.models.pairing import Kind, Pairing
from bnlogic.models.program import Program
from bnlogic.models.round_plans import plan_of
from bnlogic.numbers.text import exact_text
from bnlogic.onehot.blocks import block_of
from bnlogic.products.alignment import Alignment
from verifier.checks.certificates.clocks import clocked_facts, constant_clock, equal_bits
from verifier.checks.certificates.halting_programs import settling_facts
from verifier.checks.certificates.operations import of_block
from verifier.checks.certificates.rules import as_block
from verifier.checks.certificates.theorems import TOO_HARD, are_met, is_met
from verifier.checks.equivalence.outcomes import (
    Basis,
    Indirect,
    Matched,
    Proof,
    Settings,
    Stalling,
    Wired,
)
from verifier.checks.equivalence.sequential import search, value_caps
from verifier.engines.safety.invariants import LatchInvariant, find_invariant
from verifier.engines.solvers.choice import EngineChoice
from verifier.engines.solvers.combinational import Goal, find
from verifier.errors import GaveUp, Rejected, Undecided
from verifier.evidence.sampling import sample
from verifier.formats.arguments.operations import Task
from verifier.formats.certificate import (
    Certificate,
    Computes,
    Equivalent,
    Fact,
    Facts,
    FileFacts,
    Invariant,
    StoredAlignment,
    block_text,
    read_block,
)
from verifier.kernel.derivation import derived
from verifier.kernel.induction import SystemBuilder, assuming
from verifier.kernel.kind import Obligation, worked_out
from verifier.kernel.lemmas import LemmaFacts
from verifier.kernel.obligations import obligations
from verifier.kernel.operations import lemma, lemma_key
from verifier.kernel.systems import ClaimSystem
from verifier.runtime.effort import Budget

# Past so many significands, an operation needs a derivation in place of one SAT call.
_MAX_SIGNIFICANDS = Budget("certificates.plain_significands", 256)
# In the units of `Model.round_cost`.
_MAX_UNROLLING_COST = 10**8
_MAX_SEARCHED_COST = 50_000
_MAX_UNROLLED_TIME = Budget("certificates.unrolled_rounds", 300)
_HASHED_CONFLICTS = 20_000
_SAMPLE_SECONDS = 0.5
_BITS = frozenset([0, 1])

_NO_FACTS = GaveUp("no invariant was found that the kernel accepts")


class Certifier:
    """`blank` has the claim and the files, and `models` are read from those."""

    def __init__(self, blank: Certificate[Any], models: list[Model], choice: EngineChoice) -> None:
        self._blank, self.models, self._choice = blank, models, choice

    def system(self, facts: Facts) -> ClaimSystem:
        return SystemBuilder(replace(self._blank, facts=facts), self.models).system()

    def equivalence(self, pairing: Pairing, basis: Basis) -> Certificate[Any] | GaveUp:
        if isinstance(basis, Matched):
            found = (self._by_lemmas if basis.has_our_blocks else self._by_cut_points)(basis)
            small = sum(model.round_cost for model in self.models) <= _MAX_SEARCHED_COST
            is_wide = _is_wide(basis.claims.translation.network.arithmetic)
            if not isinstance(found, GaveUp) or not small or (is_wide and _multiplies(basis)):
                return found
            assert isinstance(self._blank.claim, Equivalent)
            first = self._blank.claim.first
            if basis.has_our_blocks and basis.invariant is None:
                # The pair may agree only in the outputs claimed, and an alignment claims all.
                basis = Stalling(sample(pairing, first, _SAMPLE_SECONDS).longest_wait)
            elif isinstance(again := search(pairing, Settings(first, self._choice)), Proof):
                basis = again.basis
        if isinstance(basis, Indirect | Wired):
            return GaveUp("a proof by way of a third model has no certificate")
        if isinstance(basis, Matched):
            return _NO_FACTS
        for cap in value_caps(pairing):
            facts = Facts(self.listed_sides(pairing, cap), stored_alignment(basis))
            if certificate := self._with_invariant(facts):
                return certificate
        return _NO_FACTS

    def halting(self, time: int) -> Certificate[Any] | GaveUp:
        facts = self.halting_facts()
        short = (
            time <= _MAX_UNROLLED_TIME.value
            and time * self.models[0].round_cost <= _MAX_UNROLLING_COST
        )
        return (self._tried(facts) if short else self._with_invariant(facts)) or _NO_FACTS

    def arithmetic(self, task: Task, built_of_blocks: bool) -> Certificate[Any] | GaveUp:
        plan, arithmetic, claim = task.plan, task.arithmetic, self._blank.claim
        (program,), operations = self.models, [step.operation for step in plan.steps]
        assert isinstance(claim, Computes)
        assert isinstance(program, Program)
        if _is_wide(arithmetic) and (len(operations) == 1 or not built_of_blocks):
            block = block_of(operations[0], arithmetic) if built_of_blocks else None
            if program.attention.schedule == ALWAYS:
                claim, facts = settling_facts(claim, program, block)
                if certificate := self._derived(replace(self._blank, claim=claim, facts=facts)):
                    return certificate
            if Multiply() in operations:
                return TOO_HARD
        lemmas = _lemmas([plan], arithmetic) if built_of_blocks else {}
        found = self._tried(Facts([FileFacts(lemmas=lemmas)]))
        return self._with_derivations(found, arithmetic, [plan]) if found else _NO_FACTS

    def halting_facts(self) -> Facts:
        return Facts([FileFacts(values=listed_values(self.models[0]))])

    def listed_sides(self, pairing: Pairing, cap: int | None) -> list[FileFacts]:
        """With a `cap` the lists are a guess: the first values that each node on bits takes."""
        sides = []
        for side, model in zip(pairing.sides, self.models, strict=True):
            on_bits = pairing.kind is Kind.IN_BINARY or side.form
            if isinstance(model, Network):
                values = _BITS if on_bits else Parameters(Aig(), pairing.domain, 0).coding.values
                sets = capped_sets(model, _BITS, cap) if cap and on_bits else None
                sides.append(_listing(model, sets or exact_sets(model, values)))
            else:
                sides.append(FileFacts())
        return sides

    def _by_lemmas(self, matched: Matched) -> Certificate[Any] | GaveUp:
        network = matched.claims.translation.network
        plans = [plan_of(network, node) for node in network.output_cone]
        facts = clocked_facts(matched, FileFacts(lemmas=_lemmas(plans, network.arithmetic)))
        if facts is None:
            return self._by_cut_points(matched)
        system = self.system(facts)
        equal = constant_clock(system) | equal_bits(matched, system)
        hashed = replace(facts, invariant=Invariant(equal))
        # After an edit, the engines may meet an obligation that is too long for one SAT call.
        if not (found := self._tried(hashed, partial(is_met, conflicts=_HASHED_CONFLICTS))):
            by_cut_points = self._by_cut_points(matched)
            if not isinstance(by_cut_points, GaveUp) or _is_wide(network.arithmetic):
                return by_cut_points
            found = self._tried(hashed) or self._with_invariant(facts)
        return self._with_derivations(found, network.arithmetic, plans) if found else _NO_FACTS

    def _by_cut_points(self, matched: Matched) -> Certificate[Any] | GaveUp:
        # The other certificates are spared the loading of NumPy.
        from verifier.checks.certificates.translations import cut_point_facts

        if matched.invariant is None:
            return _NO_FACTS
        try:
            facts = cut_point_facts(self._blank, self.models, matched.claims)
        except Undecided as error:
            return GaveUp(error.reason)
        except Rejected as error:
            return GaveUp(f"the kernel would reject it: {error}")
        return self._derived(replace(self._blank, facts=facts)) or TOO_HARD

    def _with_derivations(
        self, certificate: Certificate[Facts], arithmetic: Arithmetic, plans: Sequence[Plan]
    ) -> Certificate[Any] | GaveUp:
        """In a wide system, each lemma of the certificate gets a derivation if it needs one."""
        texts = {key: x for side in certificate.facts.sides for key, x in side.lemmas.items()}
        derivations = {}
        for key, operation in _operations(plans).items() if texts and _is_wide(arithmetic) else ():
            block = block_of(operation, arithmetic)
            if derivation := of_block(arithmetic, operation, block):
                stored = lemma(arithmetic, operation, read_block(texts[key], key)[0])
                if not are_met(derived(stored.obligation, derivation)):
                    return TOO_HARD
                derivations[key] = derivation
        facts = LemmaFacts(certificate.facts, derivations) if derivations else certificate.facts
        return replace(certificate, facts=facts)

    def _derived(self, certificate: Certificate[Any]) -> Certificate[Any] | None:
        return certificate if are_met(worked_out(obligations(certificate, self.models))) else None

    def _with_invariant(self, facts: Facts) -> Certificate[Any] | None:
        system = self.system(facts)
        clock = constant_clock(system)
        aig, (start, _) = system.aig, system.start()
        state = assuming(aig, start, clock)
        following, bad = system.step(state)
        latches = Latches()
        for label in sorted(start.keys() - clock.keys()):
            latches.add([state[label]], [following[label]], [start[label]])
            latches.names[state[label]] = label
        # Any other leaf is a wire that is read before it is known.
        read = aig.cone([bad], latches.next_by_variable())
        if any(not aig.low[x] and 2 * x not in latches.names for x in read):
            return None
        parameters = system.parameters
        reduced = TransitionSystem.of(aig, parameters.leaves, parameters.samples, latches, bad)
        found = find_invariant(reduced, self._choice)
        if not isinstance(found, LatchInvariant):
            return None
        equal = {
            label: str(int(opposite)) if other is None else "!" * opposite + other
            for label, (other, opposite) in found.equal.items()
        }
        holds = block_text(as_block(found.condition), found.latches) if found.condition else None
        return self._tried(replace(facts, invariant=Invariant(clock | equal, holds)))

    def _tried(
        self, facts: Fact, test: Callable[[Obligation], bool] | None = None
    ) -> Certificate[Any] | None:
        """The lemmas are the blocks that the check has proved already."""
        certificate = replace(self._blank, facts=facts)
        duties = [each for each in obligations(certificate, self.models) if not each.is_lemma]
        return certificate if all(map(test or self._is_met, worked_out(duties))) else None

    def _is_met(self, obligation: Obligation) -> bool:
        return find([Goal(obligation.aig, obligation.literal)], self._choice) is None


def stored_alignment(basis: Alignment | Stalling) -> StoredAlignment | int:
    return StoredAlignment(*astuple(basis)) if isinstance(basis, Alignment) else basis.longest_wait


def listed_values(model: Model) -> dict[str, list[str]]:
    """For each node of a network that has few values on all its inputs, those values."""
    if not isinstance(model, Network):
        return {}
    values = Parameters(Aig(), Members((model.system,)), 0).coding.values
    return _listing(model, exact_sets(model, values)).values


def _listing(network: Network, sets: NodeSets) -> FileFacts:
    return FileFacts(
        values={
            name: [exact_text(x) for x in in_code_order(values) if x is not None]
            for name, values in zip(network.names, sets, strict=True)
            if values is not None
        }
    )


def _is_wide(arithmetic: Arithmetic) -> bool:
    return arithmetic.system.significands.stop > _MAX_SIGNIFICANDS.value


def _multiplies(matched: Matched) -> bool:
    network = matched.claims.translation.network
    return Multiply() in _operations([plan_of(network, x) for x in network.output_cone]).values()


def _operations(plans: Sequence[Plan]) -> dict[str, Operation]:
    operations = {lemma_key(step.operation): step.operation for x in plans for step in x.steps}
    return {key: operations[key] for key in sorted(operations)}


def _lemmas(plans: Sequence[Plan], arithmetic: Arithmetic) -> dict[str, str]:
    blocks = {key: block_of(x, arithmetic) for key, x in _operations(plans).items()}
    return {
        key: block_text(block, [f"in{at}" for at in range(block.input_count)])
        for key, block in blocks.items()
    }
