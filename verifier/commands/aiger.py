"""What `prove`, `run`, `info` and `translate` do with AIGER files."""

from dataclasses import replace
from fractions import Fraction

from bnlogic.models.base import Model
from bnlogic.models.program import Program
from bnlogic.products.sequential import Sequential, Signals, Stimulus, circuit_of, miter
from verifier.checks.circuits import BadRun, CircuitCheck
from verifier.commands.extras import OUTPUT, VCD, WITNESS, Extras
from verifier.commands.options import without_certificate
from verifier.engines.safety.portfolio import decide
from verifier.engines.solvers.answers import Safe
from verifier.engines.solvers.choice import EngineChoice
from verifier.errors import GaveUp, InputError, ToolFault
from verifier.evidence.display import path_argument
from verifier.formats.aiger import read_aiger
from verifier.formats.aiger_writer import aiger_bytes, status_text, witness_text
from verifier.formats.arguments.inputs import InputSpec
from verifier.formats.arguments.reading import Reading
from verifier.formats.files import read_bytes
from verifier.formats.models import extension
from verifier.results import (
    Delay,
    InfoResult,
    Output,
    ProveCounterexample,
    ProveResult,
    RunResult,
    TranslateResult,
    Verdict,
)
from verifier.runtime.supervision import Channel, gave_up


def load_circuit(path: str, reading: Reading, notes: list[str]) -> Sequential:
    if reading.fix or reading != Reading(reading.fix):
        raise InputError("--fix, --system, --sum and --approximate are not for AIGER files", path)
    return read_aiger(path, read_bytes(path), notes)


def prove_circuit(
    blank: ProveResult,
    reading: Reading,
    choice: EngineChoice,
    extras: Extras,
    channel: Channel[ProveResult],
) -> ProveResult:
    notes: list[str] = []
    channel.progress(f"reading {blank.file}")
    circuit = load_circuit(blank.file, reading, notes)
    if not circuit.property_names:
        raise InputError("the circuit has no bad signal and no output to prove", blank.file, 1, 1)
    channel.attach(WITNESS, status_text(circuit, proved=False))
    result = blank = replace(blank, notes=tuple(notes))

    def established(statement: str) -> None:
        nonlocal result
        channel.publish(result := replace(blank, established=statement))
        channel.progress(statement)

    check = CircuitCheck(circuit, choice)
    outcome = check.run(established)
    if isinstance(outcome, GaveUp):
        return gave_up(result, outcome)
    if isinstance(outcome, Safe):
        result = replace(blank, verdict=Verdict.PROVED, method=outcome.method)
        channel.publish(result, {WITNESS: status_text(circuit, proved=True)})
        note = "no run meets the constraints in round 0, so the claim is vacuous"
        return replace(result, notes=result.notes + (note,) * check.is_vacuous())

    def refuted(run: BadRun) -> ProveResult:
        example = _counterexample(circuit, run.stimulus)
        result = replace(blank, verdict=Verdict.REFUTED, method=run.method, counterexample=example)
        wave = {} if extras.vcd is None else {VCD: waveform(circuit, run.stimulus)}
        channel.publish(result, {WITNESS: example.witness} | wave)
        return result

    refuted(outcome)
    return refuted(check.simplified(outcome))


def _counterexample(circuit: Sequential, stimulus: Stimulus) -> ProveCounterexample:
    *_, (state, signals) = circuit.run(stimulus)
    violated, round = signals.bad.index(1), len(stimulus.inputs) - 1
    rows = ",".join("".join(map(str, row)) for row in (stimulus.start, *stimulus.inputs) if row)
    given = ("--input", rows) if rows else ()
    return ProveCounterexample(
        input=dict(zip(circuit.free_names, stimulus.start, strict=True)),
        round=round,
        value=_printed(circuit, signals),
        state=dict(zip(circuit.latch_names, state, strict=True)),
        replay=("run", path_argument(circuit.source), *given, "--rounds", str(round), "--trace"),
        inputs=tuple(dict(zip(circuit.input_names, row, strict=True)) for row in stimulus.inputs),
        violated=circuit.property_names[violated],
        witness=witness_text(circuit, stimulus, violated),
    )


def waveform(circuit: Sequential, stimulus: Stimulus) -> str:
    from verifier.evidence.waveform import bits_vcd_text

    names = [*circuit.input_names, *circuit.output_names, *circuit.bad_names, *circuit.latch_names]
    rounds = zip(stimulus.inputs, circuit.run(stimulus), strict=True)
    return bits_vcd_text(
        names, ([*given, *_printed(circuit, x), *state] for given, (state, x) in rounds)
    )


def _printed(circuit: Sequential, signals: Signals) -> tuple[int, ...]:
    return *signals.outputs, *signals.bad[: len(circuit.bad_names)]


def read_stimulus(circuit: Sequential, given: InputSpec) -> Stimulus:
    """Rows of bits with commas between: the latches without a reset, then each round's inputs."""
    text = given if isinstance(given, str) else ",".join(map(str, given))
    rows = [row.strip() for row in text.split(",")] if text.strip() else []
    free, width = len(circuit.free_names), len(circuit.input_names)
    start = rows.pop(0) if free and rows else ""
    for row, length, what in [
        (start, free, "the start of the latches without a reset"),
        *((row, width, f"the inputs of round {at}") for at, row in enumerate(rows)),
    ]:
        if len(row) != length or row.strip("01"):
            raise InputError(f"--input needs {length} bits for {what}, not {row[:40]!r}")
    return Stimulus(list(map(int, start)), [list(map(int, row)) for row in rows])


def run_circuit(
    circuit: Sequential, stimulus: Stimulus, trace: bool, notes: list[str]
) -> RunResult:
    outputs, allowed = [], True
    states: list[dict[str, Fraction | int]] = []
    for round, (state, signals) in enumerate(circuit.run(stimulus)):
        outputs.append(Output(round, _printed(circuit, signals)))
        if trace:
            names, values = (
                (*circuit.input_names, *circuit.latch_names),
                (*stimulus.inputs[round], *state),
            )
            states.append(dict(zip(names, values, strict=True)))
        if allowed and not (allowed := all(signals.constraints)):
            notes.append(
                f"a constraint is false in round {round}, so no bad signal counts from there"
            )
    return RunResult(
        printed=(*circuit.output_names, *circuit.bad_names),
        outputs=tuple(outputs),
        silent=False,
        trace=tuple(states) or None,
        notes=tuple(notes),
    )


def measure_circuit(circuit: Sequential, notes: list[str]) -> InfoResult:
    return InfoResult(
        inputs=(*circuit.free_names, *circuit.input_names),
        printed=(*circuit.output_names, *circuit.bad_names),
        system=None,
        attention="every 1",
        size=len(circuit.logic.gates),
        latches=len(circuit.resets),
        notes=tuple(notes),
    )


def write_circuit(
    model: Model,
    draft: TranslateResult,
    choice: EngineChoice | None,
    channel: Channel[TranslateResult],
) -> TranslateResult:
    """With a choice of engines, the file is read back, and its outputs are proved to be those of
    the program's own circuit in every round.
    """
    if not isinstance(model, Program):
        raise InputError("AIGER is written from a program; translate to .bnl first", model.source)
    circuit = circuit_of(model)
    data = aiger_bytes(circuit, binary=extension(draft.right) == ".aig")
    channel.attach(OUTPUT, data)
    draft = replace(draft, kind="programs", size=len(circuit.logic.gates))
    if model.input_form is not None:
        note = "the input latches may start at any bits, not only at the forms of numbers"
        draft = replace(draft, notes=(*draft.notes, note))
    if choice is None:
        return replace(draft, verdict=None, method="not proved", written=True)
    channel.publish(draft)
    without_certificate("there is none for an AIGER file", channel)
    answer = decide(miter(circuit, read_aiger(draft.right, data, [])), choice)
    if isinstance(answer, GaveUp):
        return gave_up(draft, answer)
    if not isinstance(answer, Safe):
        raise ToolFault("the AIGER file is wrong, and was not written")
    return replace(
        draft, verdict=Verdict.PROVED, method=answer.method, delay=Delay(1, True), written=True
    )
