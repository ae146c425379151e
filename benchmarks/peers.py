"""Hands our circuits to ABC, for comparison."""

import shutil

from harness import measure

from bnlogic.aig import words
from bnlogic.aig.aig import TRUE, Aig, Circuit
from bnlogic.aig.sequential import Sequential
from verifier.formats.aiger_writer import aiger_bytes

ABC = shutil.which("berkeley-abc") or "abc"
GIGABYTES = 8


def aiger(logic, latches=0):
    """A circuit with one output, whose latches are its last inputs and start at 0."""
    inputs = [""] * (logic.input_count - latches)
    names = {"input_names": inputs, "latch_names": [""] * latches, "output_names": [""]}
    return aiger_bytes(Sequential(logic=logic, resets=[0] * latches, **names))


def sequential_aiger(system):
    """A transition system. Its first cycle loads the start state, and its output is `bad`."""
    aig = Aig()
    parameters, state = aig.leaves(system.parameter_count), aig.leaves(system.latch_count)
    started = aig.leaf()
    *following, bad, _ = system.step.build(aig, state)
    loaded = words.mux(aig, started, following, system.start.build(aig, parameters))
    circuit = Circuit(aig, [*parameters, *state, started], [*loaded, TRUE, aig.and_(started, bad)])
    return aiger(circuit, len(state) + 1)


def abc(script, seconds):
    """Its verdict, or None, and a cell for a table."""
    run = measure([ABC, "-q", script], seconds, GIGABYTES, processor_time=True)
    for verdict, signs in (
        ("refuted", ("was asserted in frame", "NOT EQUIVALENT", "not equivalent")),
        ("proved", ("Networks are equivalent", "Property proved", "UNSATISFIABLE")),
    ):
        if any(sign in run.output for sign in signs):
            return verdict, run.time
    ran_out = run.seconds >= 0.9 * seconds or run.status != 0
    if not ran_out and "undecided" not in run.output.lower():
        raise RuntimeError(f"ABC's answer is not understood: {run.output}")
    return None, f"none in {min(run.seconds, seconds):.0f} s"
