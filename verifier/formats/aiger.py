"""Binary AIGER."""

from bnlogic.circuits.aig import Circuit


def aiger_bytes(circuit: Circuit, latch_count: int = 0) -> bytes:
    """The circuit's last inputs are the latches, which start at 0, and its first outputs are their
    next values.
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
