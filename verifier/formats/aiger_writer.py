"""Writes AIGER 1.9, binary or ASCII, and its witnesses."""

from bnlogic.aig.sequential import Sequential, Stimulus


def aiger_bytes(circuit: Sequential, binary: bool = True) -> bytes:
    logic, inputs, latches = circuit.logic, len(circuit.input_names), len(circuit.resets)
    outputs, bad = len(circuit.output_names), len(circuit.bad_names)
    constraints = len(logic.outputs) - latches - outputs - bad
    counts = [logic.input_count + len(logic.gates), inputs, latches, outputs, len(logic.gates)]
    counts += [bad, constraints] if bad or constraints else []
    lines = [" ".join(["aig" if binary else "aag", *map(str, counts)])]
    lines += [] if binary else [str(2 * variable) for variable in range(1, inputs + 1)]
    for at, reset in enumerate(circuit.resets):
        own = 2 * (inputs + 1 + at)
        start = f" {own if reset is None else reset}" * (reset != 0)
        lines.append(f"{'' if binary else f'{own} '}{logic.outputs[at]}{start}")
    lines += map(str, logic.outputs[latches:])
    data = bytearray("".join(f"{line}\n" for line in lines).encode())
    for variable, operands in enumerate(logic.gates, logic.input_count + 1):
        high, low = max(operands), min(operands)
        if not binary:
            data += b"%d %d %d\n" % (2 * variable, high, low)
            continue
        for delta in (2 * variable - high, high - low):
            while delta >= 128:
                data.append(delta & 127 | 128)
                delta >>= 7
            data.append(delta)
    named = circuit.input_names, circuit.latch_names, circuit.output_names, circuit.bad_names
    for kind, names in zip("ilob", named, strict=True):
        symbols = (f"{kind}{at} {name}\n" for at, name in enumerate(names) if name)
        data += "".join(symbols).encode(errors="replace")
    return bytes(data)


def witness_text(circuit: Sequential, stimulus: Stimulus, violated: int) -> str:
    rows = [circuit.start_state(stimulus.start), *stimulus.inputs]
    return f"1\nb{violated}\n" + "".join("".join(map(str, row)) + "\n" for row in rows) + ".\n"


def status_text(circuit: Sequential, proved: bool) -> str:
    """The witness of a check that has found no run: 0 if there is none, and 2 if that is open."""
    positions = range(len(circuit.property_names))
    return "".join(f"{0 if proved else 2}\nb{position}\n.\n" for position in positions)
