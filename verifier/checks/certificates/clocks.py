"""What a certificate says of a program whose registers all load at the end of a period."""

from collections import defaultdict
from dataclasses import astuple

from bnlogic.aig.aig import TRUE
from bnlogic.models.dataflow import OriginValue
from bnlogic.models.network import Network
from bnlogic.steps.settling import Wires
from verifier.checks.equivalence.outcomes import Matched
from verifier.formats.certificate import Facts, FileFacts, StoredAlignment
from verifier.kernel.induction import assuming
from verifier.kernel.systems import Aligned, ClaimSystem


def clocked_facts(matched: Matched, of_network: FileFacts) -> Facts | None:
    """None unless the program is of the tool's own design, and at rest within one period."""
    if not matched.has_our_blocks:
        return None
    translation, step = matched.claims.translation, matched.claims.step
    program, alignment = translation.program, step.alignment
    held = {x for x, rule in enumerate(program.rules) if x in rule or x not in program.initial}
    wires = Wires.of(program, held)
    if alignment is None or alignment.start != (0, 0) or not held.issuperset(step.registers):
        return None
    has_logic = {x for x, literal in step.literals() if literal > TRUE}
    if any(wires.rounds[x] is None for x in has_logic):
        return None
    sides = [FileFacts(wires=[program.names[x] for x in sorted(wires.order)]), of_network]
    if translation.pairing.left is not translation.program_side:
        sides, alignment = sides[::-1], alignment.flipped()
    return Facts(sides, StoredAlignment(*astuple(alignment)))


def equal_bits(matched: Matched, system: ClaimSystem) -> dict[str, str]:
    """Each stored bit that the proof has equal to others, with the first of them."""
    translation, step = matched.claims.translation, matched.claims.step
    network, program = sorted(system.machines, key=lambda x: not isinstance(x.model, Network))
    place = {code: at for at, code in enumerate(translation.form_codes)}
    classes: dict[int, list[str]] = defaultdict(list)
    for leaf, (value, code) in sorted(matched.invariant or (), key=lambda x: (x[1].value, x[0])):
        source = translation.dataflow.definitions[value]
        if code.is_constant:
            classes[leaf].insert(0, str(code.at_zero))
        elif isinstance(source, OriginValue) and code in place:
            classes[leaf].append(network.labels(source.node)[place[code]])
    stored = set(program.stored)
    for predicate, register in step.registers.items():
        classes[register.leaf >> 1] += [program.label(predicate)] * (predicate in stored)
    return {x: labels[0] for labels in classes.values() for x in labels[1:] if x != labels[0]}


def constant_clock(system: ClaimSystem) -> dict[str, str]:
    """Bits that no input reaches, and that have one value at the start of every step."""
    if not isinstance(system, Aligned):
        return {}
    start, _ = system.start()
    labels = (
        label
        for machine in system.machines
        for variable in machine.stored
        if variable not in machine.model.reached_by_inputs
        for label in machine.labels(variable)
    )
    clock = {label: str(start[label]) for label in labels if start[label] <= TRUE}
    while clock:
        following, _ = system.step(assuming(system.aig, start, clock))
        kept = {label: value for label, value in clock.items() if str(following[label]) == value}
        if kept == clock:
            break
        clock = kept
    return clock
