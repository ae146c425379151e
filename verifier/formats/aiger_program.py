"""An AIGER file without primary inputs as a self-feeding circuit, and its gates as text."""

from collections.abc import Sequence
from itertools import count

from bnlogic.aig.sequential import Sequential
from bnlogic.models.attention import Attention
from bnlogic.models.base import distinct
from bnlogic.models.self_feeding import ATTENTION, SelfFeedingCircuit
from verifier.formats.aiger import AigerReader, Field
from verifier.formats.formulas import format_formula
from verifier.formats.names import nameable, quoted
from verifier.formats.scanner import shown

_GATES_SHOWN = 16
_NAMES_SHOWN = 3
_ONLY_FOR_PROVE = "an AIGER circuit that is read as a program has no {}; only `prove` reads those"


def read_self_feeding(path: str, data: bytes, notes: list[str]) -> SelfFeedingCircuit:
    reader = AigerReader(path, data, notes)
    circuit = reader.circuit()
    _refuse_other_sections(reader, circuit)
    if circuit.bad_names:
        # ABC writes the outputs so whenever a latch does not start at 0.
        notes.append(f"{path} has no outputs, so its bad signals are taken for them")
    latch_count, literals = len(circuit.resets), circuit.logic.outputs
    outputs = dict(enumerate(literals[latch_count:]))
    selectors = [at for at, name in enumerate(reader.output_symbols) if name == ATTENTION]
    if len(selectors) > 1:
        raise reader.output_error(f"two outputs are named `{ATTENTION}`", selectors[1])
    selector = outputs.pop(selectors[0]) if selectors else 1
    if not outputs:
        notes.append(f"{path} has no output to print, so its latches are printed")
    names = list(circuit.latch_names)
    printed, derived = _print_list(names, reader.output_symbols, outputs)
    return SelfFeedingCircuit(
        names=distinct(map(nameable, names)),
        initial={at: reset for at, reset in enumerate(circuit.resets) if reset is not None},
        printed=tuple(printed or range(latch_count)),
        attention=Attention(condition=None if selector == 1 else (0,)),
        gates=circuit.logic.gates,
        following=tuple(literals[:latch_count]),
        outputs=tuple(outputs[at] for at in derived),
        selector=selector,
        source=path,
        lines=[*reader.latch_lines, *(reader.output_line(at) for at in derived)],
        attention_at=reader.output_line(selectors[0]) if selectors else None,
        flags=("--as-program",),
    )


def _refuse_other_sections(reader: AigerReader, circuit: Sequential) -> None:
    if inputs := circuit.input_names:
        listed = ", ".join(map(shown, inputs[:_NAMES_SHOWN])) + ", …" * (len(inputs) > _NAMES_SHOWN)
        message = (
            "an AIGER circuit that is read as a program has no primary inputs, and this one has "
            f"{listed}; a program's inputs are latches without a reset"
        )
        read = [*circuit.logic.outputs, *(x for gate in circuit.logic.gates for x in gate)]
        if not any(0 < literal >> 1 <= len(inputs) for literal in read):
            message += "; in Yosys, `delete -input` drops one that nothing reads, such as a clock"
        raise reader.header_error(message, Field.INPUTS)
    for field, what in (
        (Field.CONSTRAINTS, "constraints"),
        (Field.FAIRNESS, "fairness constraints"),
    ):
        if reader.counts[field]:
            raise reader.header_error(_ONLY_FOR_PROVE.format(what), field)
    if circuit.bad_names and circuit.output_names:
        what = "bad signals beside its outputs"
        raise reader.header_error(_ONLY_FOR_PROVE.format(what), Field.BAD)
    if not circuit.resets:
        message = (
            "the circuit has no latch, so it has no state; "
            "in Yosys, `synth` and `opt` may drop a register that has no initial value"
        )
        raise reader.header_error(message, Field.LATCHES)


def _print_list(
    names: list[str], symbols: Sequence[str], outputs: dict[int, int]
) -> tuple[list[int], list[int]]:
    """The printed variables, and the positions of the outputs that need variables of their own.
    `names` has those of the latches, and is completed.
    """
    latch_count, printed, derived = len(names), list[int](), list[int]()
    for at, literal in outputs.items():
        latch, symbol = (literal >> 1) - 1, symbols[at]
        is_latch = not literal & 1 and 0 <= latch < latch_count
        is_nameless = symbol in (f"o{at}", f"b{at}")
        # Yosys gives a latch the names of all its wires, with spaces between them.
        if is_latch and (
            is_nameless
            or symbol in (names[latch], *names[latch].split())
            or names[latch] == f"l{latch}"
        ):
            names[latch] = names[latch] if is_nameless else symbol
            printed.append(latch)
        else:
            printed.append(len(names))
            names.append(symbol)
            derived.append(at)
    return printed, derived


def gates_text(circuit: SelfFeedingCircuit, literal: int) -> str:
    """A literal as a formula for a person to read. Past the first few, a gate is shown as `…`."""
    names, gates = circuit.names, count()
    formula = circuit.formula_of(
        literal, lambda _: None if next(gates) < _GATES_SHOWN else len(names)
    )
    return format_formula(formula, lambda atom: quoted(names[atom]) if atom < len(names) else "…")


def definition_text(circuit: SelfFeedingCircuit, variable: int) -> str:
    """A latch's rule, or the equation of an output, which holds within a round."""
    sign = "=" if variable in circuit.derived else ":-"
    body = gates_text(circuit, circuit.literal(variable))
    return f"{quoted(circuit.names[variable])} {sign} {body}"
