"""A claim as a question for other tools. It holds if they answer "safe" or "unsatisfiable"."""

from typing import Any

from bnlogic.aig import words
from bnlogic.aig.aig import TRUE, Aig, Circuit
from bnlogic.aig.cnf import clauses_of, dimacs_text
from bnlogic.aig.sequential import Sequential
from bnlogic.aig.transition import Latches
from bnlogic.models.base import Model
from verifier.checks.certificates.clocks import constant_clock
from verifier.errors import GaveUp
from verifier.formats.aiger_writer import aiger_bytes
from verifier.formats.certificate import Certificate
from verifier.kernel.induction import MAX_UNROLLED_ROUNDS, assuming
from verifier.kernel.kind import worked_out
from verifier.kernel.obligations import obligations
from verifier.kernel.systems import ClaimSystem, Halting

# In the units of `Model.round_cost`.
_MAX_UNROLLING_COST = 10**8


def sequential(system: ClaimSystem) -> bytes:
    """AIGER. The first cycle loads the start state from the inputs, and the one output is `bad`."""
    aig, clock = system.aig, constant_clock(system)
    start, bad_at_start = system.start()
    state, started = assuming(aig, start, clock), aig.leaf()
    following, bad = system.step(state)
    labels = [label for label in start if label not in clock]
    loaded = words.mux(aig, started, [following[x] for x in labels], [start[x] for x in labels])
    latches = Latches([*(state[x] for x in labels), started], [*loaded, TRUE])
    output = aig.mux(started, bad, bad_at_start)
    read = {2 * x for x in aig.cone([output], latches.next_by_variable()) if not aig.low[x]}
    kept = {x: y for x, y in zip(latches.current, latches.next, strict=True) if x in read}
    inputs = sorted(read.union(system.parameters.leaves) - kept.keys())
    circuit = Sequential(
        logic=Circuit(aig, [*inputs, *kept], [*kept.values(), output]),
        resets=[0] * len(kept),
        input_names=[""] * len(inputs),
        latch_names=[""] * len(kept),
        output_names=[""],
    )
    return aiger_bytes(circuit)


def bounded(system: ClaimSystem, steps: int) -> str | GaveUp:
    """DIMACS, for a bad state within so many steps."""
    cost = steps * sum(machine.model.round_cost for machine in system.machines)
    if steps > MAX_UNROLLED_ROUNDS or cost > _MAX_UNROLLING_COST:
        return GaveUp(f"{steps:,} rounds are too many to unroll; .aig has no such limit")
    if isinstance(system, Halting):
        return dimacs_text(clauses_of(system.aig, system.unrolled()))
    state, bad = system.start()
    for _ in range(steps):
        state, now = system.step(state)
        bad = system.aig.or_(bad, now)
    return dimacs_text(clauses_of(system.aig, bad))


def inductive(certificate: Certificate[Any], models: list[Model]) -> str:
    """DIMACS, for a fault in any of the certificate's obligations."""
    aig = Aig()
    duties = worked_out(obligations(certificate, models))
    faults = [aig.copy(x.aig, [x.literal], {})[0] for x in duties]
    return dimacs_text(clauses_of(aig, aig.any(faults)))
