"""Finds the facts for a claim of `prove`: signals to merge, and an invariant of what is left.

Nothing here is trusted. The engines are given the kernel's own machine, so that they merge the
gates that it has.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from msgspec.structs import replace

from bnlogic.aig.aig import FALSE, Circuit
from bnlogic.aig.transition import Latches, TransitionSystem
from bnlogic.products.sequential import random_samples
from verifier.checks.certificates.rules import as_block
from verifier.engines.safety import k_induction, pdr, signal_correspondence
from verifier.engines.safety.latch_correspondence import correspond
from verifier.engines.solvers.answers import Answer, Unsafe
from verifier.engines.solvers.choice import EngineChoice, prover_for
from verifier.errors import GaveUp, ToolFault, Undecided
from verifier.formats.certificate import block_text
from verifier.kernel.invariants import MAX_DEPTH, Inductive, Merge, merged
from verifier.kernel.machines import ClaimMachine
from verifier.runtime.workers import Pool, Race

# A machine, and the facts that have made it of the claim's own.
_Stage = tuple[ClaimMachine, Inductive]

# The seconds by which each engine starts late. The invariants of PDR are the easiest to check.
_LATE = {"pdr": 0.0, "k_induction": 0.5, "reachability": 2.0}
_MEMBERS = {
    EngineChoice.AUTO: tuple(_LATE),
    EngineChoice.SAT: ("pdr", "k_induction"),
    EngineChoice.BDD: ("reachability",),
}
_WORTH_A_RESTART = 0.9
_DISAGREEMENT = "the engines have found a bad run in the kernel's machine for a proved claim"


def invariant_facts(machine: ClaimMachine, blank: Inductive, choice: EngineChoice) -> Inductive:
    """`blank` has the facts from which the machine was built. Raises Undecided."""
    system = _system(machine)
    found = correspond(system, prover_for(choice))
    if isinstance(found, Unsafe):
        raise ToolFault(_DISAGREEMENT)
    stage = _merged((machine, blank), system, dict(enumerate(found.equal, 1)), 1)
    if found.smaller is None:
        return stage[1]
    size = _system(stage[0]).size

    def enter_engines(stage: _Stage, late: float = 0.0) -> None:
        for name in _MEMBERS[choice]:
            contest.enter(name, partial(_finished, name, stage), late + _LATE[name])

    def note(smaller: _Stage) -> None:
        nonlocal size
        if (now := _system(smaller[0]).size) < _WORTH_A_RESTART * size:
            size = now
            enter_engines(smaller)

    with Pool() as pool:
        contest = Race[Inductive](pool)
        if choice is not EngineChoice.BDD:
            contest.enter("merging", partial(_merging, stage), 0, note)
        enter_engines(stage)
        pool.run(lambda: contest.outcome)
    assert contest.outcome is not None
    if isinstance(facts := contest.outcome[1], GaveUp):
        raise Undecided(f"no invariant was found: {facts.reason}")
    return facts


def _system(machine: ClaimMachine) -> TransitionSystem:
    latches = Latches(names={leaf: label for label, leaf in machine.state.items()})
    for label, leaf in machine.state.items():
        latches.add([leaf], [machine.following[label]], [machine.start[label]])
    parameters, inputs = machine.parameters, list(machine.inputs.values())
    samples = machine.samples or random_samples(len(parameters))
    return TransitionSystem.of(
        machine.aig, parameters, samples, latches, machine.bad, FALSE, inputs
    )


def _leaves(machine: ClaimMachine, system: TransitionSystem) -> list[int]:
    """The machine's leaves for the inputs of the system's step."""
    latches = (machine.state[system.names[at]] for at in range(system.latch_count))
    return [*latches, *machine.inputs.values()]


def _rules(machine: ClaimMachine, literals: Sequence[int]) -> str:
    read = set(machine.aig.leaves_below(literals))
    bits = {label: x for label, x in (machine.state | machine.inputs).items() if x in read}
    return block_text(as_block(Circuit(machine.aig, list(bits.values()), literals)), list(bits))


def _merged(stage: _Stage, system: TransitionSystem, equal: Mapping[int, int], k: int) -> _Stage:
    """`equal` takes variables of the system's step to the first literal of their class."""
    (machine, facts), step = stage, system.step
    signals = [literal for variable, first in equal.items() for literal in (2 * variable, first)]
    circuit = Circuit.of_gates(step.input_count, step.gates, signals)
    literals = circuit.build(machine.aig, _leaves(machine, system))
    classes: dict[int, set[int]] = defaultdict(set)
    for signal, first in zip(literals[::2], literals[1::2], strict=True):
        classes[first >> 1] |= {first & ~1, signal ^ first & 1}
    # The kernel replaces the later signal of a pair, in its own order of the gates.
    ordered = map(sorted, classes.values())
    pairs = [literal for first, *others in ordered for x in others for literal in (x, first)]
    if not pairs:
        return stage
    merge = Merge(_rules(machine, pairs), k)
    return merged(machine, merge.pairs)[0], replace(facts, merges=[*facts.merges, merge])


def _merging(stage: _Stage, report: Callable[[_Stage], None]) -> Inductive | GaveUp:
    for k in signal_correspondence.DEPTHS:
        if not signal_correspondence.is_affordable(system := _system(stage[0]), k):
            break
        stage = _merged(stage, system, signal_correspondence.equal_signals(system, k), k)
        if stage[0].bad == FALSE:
            return stage[1]
        report(stage)
    return GaveUp("")


def _finished(engine: str, stage: _Stage, _: object) -> Inductive | GaveUp:
    """The facts with an invariant, or a depth of induction, from one engine."""
    (machine, facts), system = stage, _system(stage[0])
    answer: Answer
    if engine == "reachability":
        from verifier.engines.safety import reachability

        answer = reachability.check(system, lambda _: None, with_invariant=True)
    else:
        answer = (pdr if engine == "pdr" else k_induction).check(system, lambda _: None)
    if isinstance(answer, Unsafe):
        raise ToolFault(_DISAGREEMENT)
    if isinstance(answer, GaveUp):
        return answer
    if answer.invariant is not None:
        latches = _leaves(machine, system)[: system.latch_count]
        return replace(facts, holds=_rules(machine, answer.invariant.build(machine.aig, latches)))
    if answer.depth is not None and answer.depth <= MAX_DEPTH:
        return replace(facts, depth=answer.depth)
    return GaveUp("")
