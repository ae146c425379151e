"""`verify arith`."""

import os
from dataclasses import dataclass, replace
from functools import partial

from bnlogic.models.base import Model
from bnlogic.models.neuron import Arithmetic, Neuron
from bnlogic.models.operations import Add, Multiply, Normalise, Operation, Plan
from bnlogic.models.program import Program
from bnlogic.numbers.forms import Form
from bnlogic.numbers.rounding import Rounding
from bnlogic.numbers.system import System
from bnlogic.onehot.programs import halting_program
from verifier.checks.arithmetic import ArithmeticCheck, Correct, Incorrect
from verifier.checks.lemmas import Lemmas
from verifier.checks.reference import prove_reference
from verifier.checks.supervision import Channel, Progress
from verifier.commands.options import engine_choice, run_check, system_of, wholes
from verifier.commands.writing import Draft, check_size, read_back, write_draft
from verifier.engines.portfolio import EngineChoice
from verifier.errors import InputError, ToolFault
from verifier.evidence.operands import counterexample
from verifier.formats.files import check_writable
from verifier.formats.models import extension, load, model_text
from verifier.formats.nn import read_function
from verifier.results import ArithResult, Verdict

OPERATIONS = ("add", "mul", "normalize", "activation")


@dataclass(frozen=True, kw_only=True)
class _Draft(Draft, ArithResult):
    pass


@dataclass(frozen=True)
class _Task:
    plan: Plan
    arithmetic: Arithmetic
    form: Form
    # None if nothing is to be proved.
    choice: EngineChoice | None
    # The user's program.
    program: Program | None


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
    progress: Progress | None = None,
) -> ArithResult:
    """Prove a one-hot program for "add", "mul", "normalize" or "activation" on all operands.

    That is the built-in program, which is written to `emit`, or else the file `program`, whose
    `system` and `raw` lines serve as defaults. With `reference` it is the reference circuit.
    """
    _check_usage(operation, rounding, raw, function, [emit, program, reference or None], prove)
    if reference and operation == "activation":
        raise InputError("--reference applies to add, mul and normalize")
    if emit is not None:
        if extension(os.fspath(emit)) != ".bnl":
            raise InputError("--emit writes a program, so the extension is .bnl", os.fspath(emit))
        check_writable(os.fspath(emit))
    notes: list[str] = []
    given = None if program is None else _load_program(os.fspath(program), notes)
    form = _form(operation, system, raw, given)
    arithmetic = Arithmetic(form.system, Rounding(rounding))
    if function is None:
        plan = Plan.single(_operation(operation, form))
    else:
        plan = Plan.of_neuron(
            Neuron((1,), 0, read_function(function, form.system, notes)), arithmetic
        )
    check_size([plan], form.system)
    if given is not None:
        _check_widths(given, plan, form)
    blank = _Draft(
        verdict=Verdict.UNKNOWN,
        operation=operation,
        system=(form.system.p, form.system.q, form.system.base),
        rounding=rounding,
        raw=form.raw,
        file=next((os.fspath(path) for path in (emit, program) if path is not None), None),
        reference=reference,
        notes=tuple(notes),
    )
    task = _Task(plan, arithmetic, form, engine_choice(engine) if prove else None, given)
    return write_draft(
        run_check(partial(_check, blank, task), blank, timeout, progress), emit, ArithResult
    )


def _check_usage(
    operation: str, rounding: str, raw: object, function: object, targets: list[object], prove: bool
) -> None:
    if operation not in OPERATIONS:
        raise InputError(f"the operation is one of {', '.join(OPERATIONS)}")
    if rounding not in list(Rounding):
        raise InputError(f"--rounding is one of {', '.join(Rounding)}")
    if raw is not None and operation != "normalize":
        raise InputError("--raw applies to normalize")
    if (function is not None) != (operation == "activation"):
        raise InputError("activation needs --function, and no other operation takes it")
    if targets.count(None) < 2:
        raise InputError("give one of --emit, --program and --reference at most")
    if not prove and targets[1:] != [None, None]:
        raise InputError("--no-prove leaves nothing to do for --program or --reference")


def _load_program(path: str, notes: list[str]) -> Program:
    model = load(path, notes)
    if not isinstance(model, Program):
        raise InputError("--program takes a program, and this is a network", path)
    return model


def _form(
    operation: str,
    system: str | tuple[int, int, int] | None,
    raw: str | tuple[int, int] | None,
    program: Program | None,
) -> Form:
    """That of the operands."""
    declared = program.input_form if program else None
    if system is None and declared is None:
        raise InputError("--system P,Q,BASE is needed")
    numbers: System = declared.system if declared and system is None else system_of(system or "")
    if operation != "normalize":
        return Form(numbers)
    p, q = (declared and declared.raw) or (2 * numbers.p + 1, numbers.q + 1)
    if raw is not None:
        p, q = wholes(raw, 2, "--raw is two whole numbers, P,Q, such as 9,3")
    try:
        return Form(numbers, (p, q))
    except ValueError as error:
        raise InputError(f"--raw {p},{q}: {error}") from None


def _operation(name: str, form: Form) -> Operation:
    return Normalise(form.raw) if form.raw else Add() if name == "add" else Multiply()


def _check_widths(program: Program, plan: Plan, form: Form) -> None:
    if program.input_form not in (None, form):
        raise InputError(f"the program is in {program.input_form}, not in {form}", program.source)
    wanted = plan.input_count * form.width, Form(form.system).width
    found = len(program.inputs), len(program.printed)
    if found != wanted:
        message = (
            "the program has {} inputs and prints {} predicates, but {} and {} are needed in {}"
        )
        raise InputError(message.format(*found, *wanted, form), program.source)


def _check(blank: _Draft, task: _Task, channel: Channel[_Draft]) -> _Draft:
    if blank.reference and task.choice:
        operation = task.plan.steps[0].operation
        method = prove_reference(operation, task.arithmetic, task.choice, channel.progress)
        return replace(blank, verdict=Verdict.PROVED, method=method)
    program: Model | None = task.program
    text = None
    if program is None:
        channel.progress("building the program")
        built, time = halting_program(task.plan, task.arithmetic, task.form)
        text = model_text(built, f"The one-hot {blank.operation}, with rounding {blank.rounding}.")
        if task.choice is None:
            return replace(
                blank, verdict=None, method="not proved", size=built.size, time=time, text=text
            )
        program = read_back(blank.file or "built-in.bnl", text)
    assert isinstance(program, Program)
    assert task.choice is not None
    if text is not None and program.input_form != task.form:
        raise ToolFault(f"the built-in program says that it is in {program.input_form}")
    blank = replace(blank, size=program.size)
    channel.publish(blank)

    def finished(outcome: Correct | Incorrect) -> _Draft:
        result = replace(blank, method=outcome.method)
        if isinstance(outcome, Correct):
            return replace(
                result,
                verdict=Verdict.PROVED,
                time=outcome.time,
                time_exact=outcome.exact,
                text=text,
            )
        example = counterexample(
            program, task.plan, task.form, outcome.bits, outcome.expected, outcome.outcome
        )
        if task.program is None:
            raise ToolFault(f"the built-in program is wrong, and was not written: {example}")
        return replace(result, verdict=Verdict.REFUTED, counterexample=example)

    check = ArithmeticCheck(program, task.plan, task.arithmetic, task.form, task.choice)
    lemmas = Lemmas(task.arithmetic, task.choice, channel.progress)
    return finished(check.run(lemmas, lambda proof: channel.publish(finished(proof))))
