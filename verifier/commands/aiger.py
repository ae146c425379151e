"""What `prove`, `run`, `info` and `translate` do with AIGER files."""

from dataclasses import replace
from fractions import Fraction

from bnlogic.aig.sequential import Sequential, Signals, Stimulus
from bnlogic.models.base import Model
from bnlogic.models.program import BooleanModel
from bnlogic.models.sc import ScProgram
from bnlogic.models.self_feeding import SelfFeedingCircuit
from bnlogic.products.sequential import circuit_of, miter
from bnlogic.translate.boolean_forms import as_program
from verifier.checks.circuits import BadRun, CircuitCheck
from verifier.commands.equiv import PairClaim, compare
from verifier.commands.extras import OUTPUT, VCD, WITNESS
from verifier.commands.question import (
    Question,
    without_certificate,
)
from verifier.engines.safety.portfolio import decide
from verifier.engines.solvers.answers import Safe
from verifier.errors import GaveUp, InputError, ToolFault
from verifier.evidence.display import path_argument
from verifier.formats.aiger import read_aiger
from verifier.formats.aiger_program import read_self_feeding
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
from verifier.runtime.session import Session


def load_circuit(path: str, reading: Reading, notes: list[str]) -> Sequential:
    if reading.fix or reading != Reading(reading.fix):
        raise InputError("--fix, --system, --sum and --approximate are not for AIGER files", path)
    return read_aiger(path, read_bytes(path), notes)


def prove_circuit(session: Session[Question[ProveResult], ProveResult], path: str) -> None:
    request = session.request
    with session.reading([path]) as notes:
        circuit = load_circuit(path, request.reading, notes)
    if not circuit.property_names:
        raise InputError("the circuit has no bad signal and no output to prove", path, 1, 1)
    session.attach(WITNESS, status_text(circuit, proved=False))

    def refute(run: BadRun) -> None:
        example = _counterexample(circuit, run.stimulus)
        refuted = replace(session.result, verdict=Verdict.REFUTED, method=run.method)
        wave = {} if request.extras.vcd is None else {VCD: waveform(circuit, run.stimulus)}
        session.publish(replace(refuted, counterexample=example), {WITNESS: example.witness} | wave)

    check = CircuitCheck(circuit, request.choice)
    outcome = check.run(session.establish)
    if isinstance(outcome, GaveUp):
        session.give_up(outcome)
    elif isinstance(outcome, Safe):
        proved = replace(session.result, verdict=Verdict.PROVED, method=outcome.method)
        session.publish(proved, {WITNESS: status_text(circuit, proved=True)})
        if check.is_vacuous():
            session.note("no run meets the constraints in round 0, so the claim is vacuous")
        if request.extras.certificate:
            from verifier.commands.certifying import certify_circuit

            certify_circuit(session, path)
    else:
        refute(outcome)
        refute(check.simplified(outcome))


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
    """Read `--input` for a circuit. It is rows of bits with commas between: first the latches
    without a reset, then each round's inputs.
    """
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
    session: Session[Question[TranslateResult], TranslateResult],
    model: Model,
    path: str,
    proves: bool,
) -> None:
    """Write a program as an AIGER circuit. For the proof the file is read back, and its outputs are
    compared with those of the program's own circuit in every round.
    """
    if not isinstance(model, BooleanModel):
        raise InputError("AIGER is written from a program; translate to .bnl first", model.source)
    circuit = circuit_of(
        model if isinstance(model, SelfFeedingCircuit) else as_program(model).program
    )
    data = aiger_bytes(circuit, binary=extension(path) == ".aig")
    sized = replace(session.result, kind="programs", size=len(circuit.logic.gates))
    session.publish(sized, {OUTPUT: data})
    if model.input_form is not None:
        session.note("the input latches may start at any bits, not only at the forms of numbers")
    if not proves:
        session.publish(replace(session.result, verdict=None, method="not proved"))
        return
    without_certificate(session, "there is none for an AIGER file")
    if isinstance(model, ScProgram):
        # The circuit may be a round behind, so its rounds cannot be compared one by one.
        compare(session, model, read_self_feeding(path, data, []), PairClaim())
        return
    answer = decide(miter(circuit, read_aiger(path, data, [])), session.request.choice)
    if isinstance(answer, GaveUp):
        session.give_up(answer)
    elif isinstance(answer, Safe):
        proved = replace(session.result, verdict=Verdict.PROVED, method=answer.method)
        session.publish(replace(proved, delay=Delay(1, True)))
    else:
        raise ToolFault("the AIGER file is wrong, and was not written")
