"""Hands our circuits to ABC, for comparison."""

import shutil
import subprocess
import time

from bnlogic.circuits import words
from bnlogic.circuits.aig import TRUE, Aig, Circuit
from verifier.formats.aiger import aiger_bytes

ABC = shutil.which("berkeley-abc") or shutil.which("abc")


def sequential_aiger(system):
    """A transition system. Its first cycle loads the start state, and its output is `bad`."""
    aig = Aig()
    parameters, state = aig.leaves(system.parameter_count), aig.leaves(system.latch_count)
    started = aig.leaf()
    *following, bad, _ = system.step.build(aig, state)
    loaded = words.mux(aig, started, following, system.start.build(aig, parameters))
    circuit = Circuit(aig, [*parameters, *state, started], [*loaded, TRUE, aig.and_(started, bad)])
    return aiger_bytes(circuit, len(state) + 1)


def abc(script, folder, seconds):
    """Its time if it proves the two sides equivalent, and else why not."""
    if ABC is None:
        return "not installed"
    started = time.perf_counter()
    try:
        done = subprocess.run(
            [ABC, "-q", script], cwd=folder, capture_output=True, text=True, timeout=seconds
        )
    except subprocess.TimeoutExpired:
        return f"over {seconds} s"
    taken = time.perf_counter() - started
    proved = "Networks are equivalent" in done.stdout
    return f"{taken:.1f} s" if proved else f"no proof after {taken:.0f} s"
