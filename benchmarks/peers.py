"""Hands our circuits to ABC, for comparison."""

import shutil
import subprocess
import time

from bnlogic.circuits import words
from bnlogic.circuits.aig import TRUE, Aig, Circuit

ABC = shutil.which("berkeley-abc") or shutil.which("abc")


def aiger_bytes(circuit, latch_count=0):
    """Binary AIGER. The circuit's last inputs are the latches, which start at 0, and its first
    outputs are their next values.
    """
    inputs, gates = circuit.input_count - latch_count, len(circuit.gates)
    counts = circuit.input_count + gates, inputs, latch_count, len(circuit.outputs) - latch_count
    lines = ["aig {} {} {} {} {}".format(*counts, gates), *map(str, circuit.outputs)]
    data = bytearray("".join(f"{line}\n" for line in lines).encode())
    for variable, operands in enumerate(circuit.gates, circuit.input_count + 1):
        for delta in (2 * variable - max(operands), max(operands) - min(operands)):
            while delta >= 128:
                data.append(delta & 127 | 128)
                delta >>= 7
            data.append(delta)
    return bytes(data)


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
