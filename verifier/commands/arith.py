"""`verify arith`."""

import os
from dataclasses import dataclass, replace
from functools import partial

from bnlogic.models.base import Model
from bnlogic.models.program import Program
from bnlogic.onehot.programs import halting_program
from bnlogic.products.settling import resting_wires
from verifier.checks.arithmetic.lemmas import Lemmas
from verifier.checks.arithmetic.program import BY_LEMMAS, ArithmeticCheck, Correct, Incorrect
from verifier.checks.arithmetic.reference import prove_reference
from verifier.commands.extras import OUTPUT, Extras, PathSpec
from verifier.commands.options import engine_choice, run_check, show_runs, without_certificate
from verifier.commands.writing import check_size, read_back
from verifier.engines.solvers.choice import EngineChoice
from verifier.errors import InputError, ToolFault
from verifier.evidence.operands import counterexample, shown_run
from verifier.formats.arguments.operations import Task, read_task
from verifier.formats.models import extension, load, model_text
from verifier.results import ArithResult, Verdict
from verifier.runtime.limits import Limits, MemorySpec
from verifier.runtime.supervision import Channel, Progress


@dataclass(frozen=True)
class _Job:
    task: Task
    function: str | None
    # None if nothing is to be proved.
    choice: EngineChoice | None
    # The user's program.
    program: Program | None
    extras: Extras


def arith(
    operation: str,
    *,
    system: str | tuple[int, int, int] | None = None,
    rounding: str = "nearest",
    raw: str | tuple[int, int] | None = None,
    function: str | None = None,
    emit: str | os.PathLike[str] | None = None,
    program: str | os.PathLike[str] | None = None,
    reference: bool = False,
    prove: bool = True,
    engine: str = "auto",
    timeout: float | None = None,
    memory: MemorySpec = None,
    progress: Progress | None = None,
    certificate: PathSpec = None,
    export: PathSpec = None,
    report: PathSpec = None,
    vcd: PathSpec = None,
) -> ArithResult:
    """Prove a one-hot program for "add", "mul", "normalize" or "activation" on all operands.

    That is the built-in program, which is written to `emit`, or else the file `program`, whose
    `system` and `raw` lines serve as defaults. With `reference` it is the reference circuit.
    """
    if [emit, program, reference or None].count(None) < 2:
        raise InputError("give one of --emit, --program and --reference at most")
    if not prove and (program is not None or reference):
        raise InputError("--no-prove leaves nothing to do for --program or --reference")
    if reference and operation == "activation":
        raise InputError("--reference applies to add, mul and normalize")
    if emit is not None and extension(os.fspath(emit)) != ".bnl":
        raise InputError("--emit writes a program, so the extension is .bnl", os.fspath(emit))
    extras = Extras.of(
        [program], output=emit, certificate=certificate, export=export, report=report, vcd=vcd
    )
    notes: list[str] = []
    given = None if program is None else _load_program(os.fspath(program), notes)
    task = read_task(operation, system, rounding, raw, function, given, notes)
    numbers = task.form.system
    check_size([task.plan], numbers)
    blank = ArithResult(
        verdict=Verdict.UNKNOWN,
        operation=operation,
        system=(numbers.p, numbers.q, numbers.base),
        rounding=rounding,
        raw=task.form.raw,
        file=next((os.fspath(path) for path in (emit, program) if path is not None), None),
        reference=reference,
        notes=tuple(notes),
    )
    job = _Job(task, function, engine_choice(engine) if prove else None, given, extras)
    return run_check(
        partial(_check, blank, job), blank, Limits.of(timeout, memory), progress, extras
    )


def _load_program(path: str, notes: list[str]) -> Program:
    model = load(path, notes)
    if not isinstance(model, Program):
        raise InputError("--program takes a program, and this is a network", path)
    return model


def _check(blank: ArithResult, job: _Job, channel: Channel[ArithResult]) -> ArithResult:
    task, emits = job.task, job.extras.output is not None
    if blank.reference and job.choice:
        without_certificate("the proof of the reference circuit cannot be stored", channel)
        operation = task.plan.steps[0].operation
        method = prove_reference(operation, task.arithmetic, job.choice, channel.progress)
        return replace(blank, verdict=Verdict.PROVED, method=method)
    program: Model | None = job.program
    text = None
    if program is None:
        channel.progress("building the program")
        built, time = halting_program(task.plan, task.arithmetic, task.form)
        text = model_text(built, f"The one-hot {blank.operation}, with rounding {blank.rounding}.")
        channel.attach(OUTPUT, text if emits else None)
        if job.choice is None:
            return replace(
                blank, verdict=None, method="not proved", size=built.size, time=time, written=emits
            )
        program = read_back(blank.file or "built-in.bnl", text)
    assert isinstance(program, Program)
    if text is not None and program.input_form != task.form:
        raise ToolFault(f"the built-in program says that it is in {program.input_form}")
    return _proved(replace(blank, size=program.size), job, program, text, channel)


def _proved(
    blank: ArithResult, job: _Job, program: Program, text: str | None, channel: Channel[ArithResult]
) -> ArithResult:
    """`text` is that of the built-in program."""
    task, choice, extras = job.task, job.choice, job.extras
    assert choice is not None
    channel.publish(blank)

    def finished(outcome: Correct | Incorrect) -> ArithResult:
        result = replace(blank, method=outcome.method)
        if isinstance(outcome, Correct):
            timed = replace(result, time=outcome.time, time_exact=outcome.exact)
            return replace(timed, verdict=Verdict.PROVED, written=extras.output is not None)
        example = counterexample(
            program, task.plan, task.form, outcome.bits, outcome.expected, outcome.outcome
        )
        if job.program is None:
            raise ToolFault(f"the built-in program is wrong, and was not written: {example}")
        return replace(result, verdict=Verdict.REFUTED, counterexample=example)

    def store(time: int, method: str | None) -> None:
        if extras.certificate or extras.export:
            from verifier.commands.storing import Store
            from verifier.formats.certificate import Computes

            claim = Computes(
                blank.operation, blank.system, blank.rounding, time, blank.raw, job.function
            )
            kept = Store(claim, [(program, text)], choice, extras, channel)
            hashed = method is not None and method.startswith(BY_LEMMAS)
            kept.halting(time, partial(kept.certifier.arithmetic, task, hashed) if method else None)

    # Where the program's shape bounds its time, the export does not have to wait for a verdict.
    wires = resting_wires(program) if extras.export else None
    if wires is not None:
        store(wires.settling_time, None)
    check = ArithmeticCheck(program, task.plan, task.arithmetic, task.form, choice)
    lemmas = Lemmas(task.arithmetic, choice, channel.progress)
    outcome = check.run(lemmas, lambda proof: channel.publish(finished(proof)))
    result = finished(outcome)
    channel.publish(result)
    if isinstance(outcome, Correct):
        store(outcome.time, outcome.method)
        return result
    show_runs(
        lambda: [shown_run(program, task.form, outcome.bits, outcome.expected, outcome.outcome)],
        extras,
        channel,
    )
    if wires is None:
        store(outcome.outcome.round, None)
    return result
