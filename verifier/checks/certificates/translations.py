"""The facts for a translation that has been proved by cut points: its wires and its invariant."""

from collections import defaultdict
from collections.abc import Callable
from copy import copy
from dataclasses import astuple
from typing import Any

from msgspec.structs import replace

from bnlogic.aig.aig import Aig, Circuit
from bnlogic.aig.words import Word
from bnlogic.models.base import Model
from bnlogic.models.dataflow import Applied, Origin, OriginValue
from bnlogic.models.network import Network
from bnlogic.models.operations import Constant, Multiply
from bnlogic.reference.digits import flat
from verifier.checks.certificates.clocks import constant_clock
from verifier.checks.certificates.cut_points import ChosenWindows, Retracing
from verifier.checks.certificates.members import MemberGates
from verifier.checks.certificates.rules import as_block
from verifier.checks.certificates.theorems import Theorems
from verifier.checks.equivalence.translation.obligations import Induction
from verifier.checks.equivalence.translation.problem import Claims
from verifier.errors import Undecided
from verifier.formats.certificate import (
    Certificate,
    Facts,
    FileFacts,
    Invariant,
    StoredAlignment,
    block_text,
)
from verifier.kernel.cut_points import CutPointFacts, induction_on, system_of
from verifier.kernel.symbolic import State, SymbolicModel
from verifier.kernel.systems import ClaimSystem, started

# Past so many significands, a weight may have only a few 1s in its own.
_MAX_SIGNIFICANDS, _FEW_ROWS = 2**16, 3


def cut_point_facts(blank: Certificate[Any], models: list[Model], claims: Claims) -> CutPointFacts:
    """The claims must have been proved by induction. Raises Undecided if that cannot be stored."""
    claims, step, translation = copy(claims), claims.step, claims.translation
    # A built-in block is a window like any other.
    claims.forms = {x: y for x, y in claims.forms.items() if not translation.dataflow.operands(x)}
    timing, induction = _timing(claims), Induction(claims)
    if _has_wide_product(claims):
        raise Undecided(
            "products this wide have a certificate only in an unedited translation of ours"
        )
    chosen = ChosenWindows(claims, induction)
    holds = all(x in translation.program.rules[x] for x in step.registers)
    # Forgetting spares the glitches of a unit that is reused, but may lose a value that is read.
    for forgets in (True, False) if holds else (False,):
        facts = CutPointFacts(timing, forgets)
        system = system_of(replace(blank, facts=facts), models)
        rules, labels = _invariant(chosen, induction, system)
        invariant = Invariant(_equal_bits(claims, system), block_text(as_block(rules), labels))
        facts = replace(facts, induction=replace(facts.induction, invariant=invariant))

        system = system_of(replace(blank, facts=facts), models)
        aig, (network, program) = system.aig, _machines(system)
        state, obligation = induction_on(system, facts)
        given = started(program, system.parameters, translation.program_side.inputs)
        gates = {y >> 1: program.bits(given, x)[0] for x, y in step.inputs.items()}
        gates |= {y.leaf >> 1: state.get(program.label(x), 0) for x, y in step.registers.items()}
        ends = [x for each in step.registers.values() for x in (each.first, each.following)]
        ends += (x for each in (*step.early, *step.prints) for x in (each.condition, *each.bits))
        size = len(aig)
        step.graph.copy_into(aig, ends, gates)
        # No gate is new if the kernel has unrolled the rounds as the proof did.
        if len(aig) > size:
            continue
        inputs = started(network, system.parameters, translation.network_side.inputs)
        members = _members(aig, claims, network, state.__getitem__, inputs)
        theorems, assumed = Theorems(aig), aig.all(rules.build(aig, [state[x] for x in labels]))
        Retracing(theorems, chosen, members, gates, assumed).conclude(obligation.literal)
        return replace(facts, derivation=theorems.derivation(obligation.literal))
    raise Undecided("the kernel does not unroll the program's step as the proof did")


def _has_wide_product(claims: Claims) -> bool:
    """Whether some window would compare two multipliers that are out of a SAT solver's reach."""
    dataflow, floats = claims.translation.dataflow, claims.translation.reference.floats

    def is_sparse(factor: object) -> bool:
        if not isinstance(factor, Constant):
            return False
        return sum(flat(floats.constant(factor.member).significand)) <= _FEW_ROWS

    definitions = (dataflow.definitions[x] for x in dataflow.cone(claims.targets()))
    products = (x for x in definitions if isinstance(x, Applied) and x.operation == Multiply())
    return floats.system.significands.stop > _MAX_SIGNIFICANDS and not all(
        any(is_sparse(dataflow.definitions[x]) for x in each.operands) for each in products
    )


def _timing(claims: Claims) -> Facts:
    step, translation = claims.step, claims.translation
    program, alignment = translation.program, step.alignment
    if alignment is None:
        raise Undecided("a large program whose timing depends on its data has no certificate")
    if alignment.start[1] != step.start:
        raise Undecided("a large program that prints ahead of its registers has no certificate")
    held = {
        x for x in program.reached_by_inputs if x in program.rules[x] or x not in program.initial
    }
    wires = (program.reached_by_inputs & program.output_cone) - held - step.registers.keys()
    sides = [FileFacts(wires=[program.names[x] for x in sorted(wires)]), FileFacts()]
    if translation.pairing.left is not translation.program_side:
        sides, alignment = sides[::-1], alignment.flipped()
    return Facts(sides, StoredAlignment(*astuple(alignment)))


def _machines(system: ClaimSystem) -> list[SymbolicModel]:
    """The network's, and then the program's."""
    return sorted(system.machines, key=lambda x: not isinstance(x.model, Network))


def _equal_bits(claims: Claims, system: ClaimSystem) -> dict[str, str]:
    """The clock is constant at the start of a step, and registers that share a leaf are equal."""
    (_, program), equal, leaders = _machines(system), constant_clock(system), dict[int, str]()
    for predicate, register in claims.step.registers.items():
        equal.pop(label := program.label(predicate), None)
        if (leader := leaders.setdefault(register.leaf, label)) != label:
            equal[label] = leader
    return equal


def _members(
    aig: Aig, claims: Claims, network: SymbolicModel, bit: Callable[[str], int], inputs: State
) -> MemberGates:
    """`bit` gives the literal of a label at the start of a step."""

    def bits(source: OriginValue) -> Word:
        if source.origin is Origin.INPUTS:
            return inputs[source.node]
        prefix = "earlier:" * (source.origin is Origin.EARLIER)
        return [bit(prefix + label) for label in network.labels(source.node)]

    return MemberGates(aig, claims.translation, bits, bit("first"))


def _invariant(
    chosen: ChosenWindows, induction: Induction, system: ClaimSystem
) -> tuple[Circuit, list[str]]:
    """Each node is within its range, each register is its code of a node, and the nodes that are
    recalled follow from the round before. The circuit comes with the labels of its inputs.
    """
    claims, (network, program), aig = chosen.claims, _machines(system), Aig()
    dataflow, ranges = claims.translation.dataflow, claims.translation.scopes.ranges
    leaves: dict[str, int] = defaultdict(aig.leaf)
    members = _members(aig, claims, network, leaves.__getitem__, {})
    sources = [dataflow.node(x, Origin.EARLIER) for x in chosen.read]
    sources += map(claims.translation.state, claims.translation.nodes)
    facts = [members.is_within(members.word(x), ranges[x]) for x in sources]
    facts += map(members.follows_from_earlier, chosen.recalled)
    labels = {y.leaf >> 1: program.label(x) for x, y in claims.step.registers.items()}
    for leaf, (value, code) in sorted(induction.invariant, key=repr):
        facts.append(members.is_code(leaves[labels[leaf]], members.word(value), code))
    return Circuit(aig, list(leaves.values()), facts), list(leaves)
