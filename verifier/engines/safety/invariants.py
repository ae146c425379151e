"""The engines that can say why a system is safe: induction, then PDR and BDD reachability."""

from dataclasses import dataclass, field
from functools import partial

from bnlogic.aig.aig import TRUE, Circuit
from bnlogic.aig.transition import TransitionSystem
from verifier.engines.safety.latch_correspondence import correspond
from verifier.engines.solvers.answers import Answer, DepthReport, Safe, Unsafe
from verifier.engines.solvers.choice import EngineChoice, prover_for
from verifier.errors import GaveUp
from verifier.runtime.workers import race


@dataclass(frozen=True)
class LatchInvariant:
    """An inductive invariant that excludes the bad states, by the names of the latches."""

    # For some latches, another or None for false, and whether the two are opposite.
    equal: dict[str, tuple[str | None, bool]]
    # A further condition, and the latches that are its inputs.
    condition: Circuit | None = None
    latches: list[str] = field(default_factory=list)


def find_invariant(
    system: TransitionSystem, choice: EngineChoice
) -> LatchInvariant | Unsafe | GaveUp:
    """Search for an inductive invariant that excludes the bad states. Every latch must have a name
    of its own, and no run may be `finished`.
    """
    found = correspond(system, prover_for(choice))
    if isinstance(found, Unsafe):
        return found
    equal = {
        system.names[latch]: (system.names[x // 2 - 1] if x > TRUE else None, bool(x & 1))
        for latch, x in enumerate(found.equal)
        if x // 2 - 1 != latch
    }
    if (smaller := found.smaller) is None:
        return LatchInvariant(equal)
    members = {EngineChoice.SAT: [_by_pdr], EngineChoice.BDD: [_by_reachability]}
    chosen = members.get(choice, [_by_pdr, _by_reachability])
    answer: Answer = race((0, partial(member, smaller)) for member in chosen)
    if not isinstance(answer, Safe):
        return answer
    return LatchInvariant(
        equal, answer.invariant, [smaller.names[x] for x in range(smaller.latch_count)]
    )


def _by_pdr(system: TransitionSystem, _: DepthReport) -> Answer:
    from verifier.engines.safety import pdr

    return pdr.check(system, lambda _: None)


def _by_reachability(system: TransitionSystem, _: DepthReport) -> Answer:
    from verifier.engines.safety import reachability

    return reachability.check(system, lambda _: None, with_invariant=True)
