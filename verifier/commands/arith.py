"""`verify arith`."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

from bnlogic.models.program import BooleanModel
from bnlogic.models.sc import plain_program
from bnlogic.numbers.rounding import Rounding
from bnlogic.onehot.programs import halting_program
from bnlogic.onehot.stored import as_built
from bnlogic.steps.settling import resting_wires
from verifier.checks.arithmetic.lemmas import Lemmas
from verifier.checks.arithmetic.program import ArithmeticCheck, Correct
from verifier.checks.arithmetic.reference import prove_reference
from verifier.commands.extras import OUTPUT, Extras, PathSpec
from verifier.commands.options import engine_choice
from verifier.commands.question import (
    Question,
    show_runs,
    without_certificate,
)
from verifier.commands.writing import check_size, read_back
from verifier.engines.solvers.choice import EngineChoice
from verifier.errors import InputError, ToolFault
from verifier.evidence.operands import blamed_rules, counterexample, shown_run
from verifier.formats.arguments.operand_conditions import read_operand_condition
from verifier.formats.arguments.operations import Task, ieee_format, read_task
from verifier.formats.arguments.ports import Wiring
from verifier.formats.models import extension, is_aiger, load, model_text
from verifier.results import ArithResult, Verdict
from verifier.runtime.hosting import isolated
from verifier.runtime.limits import Limits, MemorySpec
from verifier.runtime.session import Session
from verifier.runtime.supervision import Channel, Progress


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
    operands: str | Sequence[str] | None = None,
    result: str | None = None,
    tie: str | Mapping[str, int] | None = None,
    latency: int | None = None,
    assume: str | None = None,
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

    If `system` names an IEEE format, `program` is an AIGER file that adds or multiplies. Its ports
    are `operands` and `result`, `tie` holds other inputs constant, and the result comes `latency`
    cycles late. `assume` is a formula about the operands a and b and the right result z.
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
    wiring = Wiring(operands, result, tie or None, latency)
    path = None if program is None else os.fspath(program)
    if not (path and is_aiger(path)) and (wiring != Wiring() or assume is not None):
        raise InputError(
            "--operands, --result, --tie, --latency and --assume are for an AIGER file"
        )
    if ieee := ieee_format(operation, system, rounding, raw, function, path, reference):
        from verifier.commands.arith_ieee import IeeeQuestion

        return IeeeQuestion(
            operation=operation,
            system=ieee,
            rounding=Rounding(rounding),
            file=path,
            wiring=wiring,
            assume=assume,
            assumption=None if assume is None else read_operand_condition(assume, ieee),
            choice=engine_choice(engine),
            limits=Limits.of(timeout, memory),
            extras=extras,
        ).ask(progress)
    given, notes = None, list[str]()
    if path is not None:
        given, notes = isolated(partial(_load_program, path), extras.inputs)
    task = read_task(operation, system, rounding, raw, function, given, notes)
    check_size([task.plan], task.form.system)
    return ArithQuestion(
        operation=operation,
        rounding=rounding,
        function=function,
        task=task,
        program=given,
        reference=reference,
        proves=prove,
        notes=tuple(notes),
        choice=engine_choice(engine) if prove else EngineChoice.AUTO,
        limits=Limits.of(timeout, memory),
        extras=extras,
    ).ask(progress)


def _load_program(path: str, channel: Channel[Any]) -> tuple[BooleanModel, list[str]]:
    with channel.reading([path]) as notes:
        model = load(path, notes)
    if not isinstance(model, BooleanModel):
        raise InputError("--program takes a program, and this is a network", path)
    return model, notes


@dataclass(frozen=True, kw_only=True)
class ArithQuestion(Question[ArithResult]):
    operation: str
    rounding: str
    function: str | None
    task: Task
    # The user's program. It has been read already, since it may say what the task is.
    program: BooleanModel | None
    notes: tuple[str, ...]
    reference: bool
    proves: bool

    def draft(self) -> ArithResult:
        numbers = self.task.form.system
        return ArithResult(
            verdict=Verdict.UNKNOWN,
            operation=self.operation,
            system=(numbers.p, numbers.q, numbers.base),
            rounding=self.rounding,
            raw=self.task.form.raw,
            file=self.extras.output if self.program is None else self.program.source,
            reference=self.reference,
            notes=self.notes,
        )

    def decide(self, session: Session[Self, ArithResult]) -> None:
        if self.reference:
            without_certificate(session, "the proof of the reference circuit cannot be stored")
            operation, arithmetic = self.task.plan.steps[0].operation, self.task.arithmetic
            method = prove_reference(operation, arithmetic, self.choice, session.progress)
            session.publish(replace(session.result, verdict=Verdict.PROVED, method=method))
        elif self.program is not None:
            _prove(session, self.program, None)
        else:
            _built_in(session)

    def conclude(
        self, result: ArithResult, attached: Mapping[str, Any]
    ) -> tuple[ArithResult, dict[str, str | bytes]]:
        written = self.extras.output is not None and result.verdict in (None, Verdict.PROVED)
        return super().conclude(replace(result, written=written), attached)


def _built_in(session: Session[ArithQuestion, ArithResult]) -> None:
    request, task = session.request, session.request.task
    session.progress("building the program")
    built, time = halting_program(task.plan, task.arithmetic, task.form)
    text = model_text(built, f"The one-hot {request.operation}, with rounding {request.rounding}.")
    if request.extras.output is not None:
        session.attach(OUTPUT, text)
    if not request.proves:
        unproved = replace(session.result, verdict=None, method="not proved")
        session.publish(replace(unproved, size=built.size, time=time))
        return
    program = read_back(request.extras.output or "built-in.bnl", text)
    assert isinstance(program, BooleanModel)
    if program.input_form != task.form:
        raise ToolFault(f"the built-in program says that it is in {program.input_form}")
    _prove(session, program, text)


def _prove(
    session: Session[ArithQuestion, ArithResult], program: BooleanModel, text: str | None
) -> None:
    """Prove the program. `text` is that of the built-in program, and None for the user's."""
    request, task = session.request, session.request.task
    session.publish(replace(session.result, size=program.size))

    def publish_proof(proof: Correct) -> None:
        proved = replace(session.result, verdict=Verdict.PROVED, method=proof.method)
        session.publish(replace(proved, time=proof.time, time_exact=proof.exact))

    # Where the program's shape bounds its time, the export does not have to wait for a verdict.
    rules = plain_program(program)
    wires = resting_wires(rules) if rules and request.extras.export else None
    if wires is not None:
        _store(session, program, text, wires.settling_time)
    if rules and text is None:
        operations = (step.operation for step in task.plan.steps)
        task = replace(task, arithmetic=as_built(rules, operations, task.arithmetic))
    check = ArithmeticCheck(program, task.plan, task.arithmetic, task.form, request.choice)
    found = check.run(Lemmas(task.arithmetic, request.choice, session.progress), publish_proof)
    if isinstance(found, Correct):
        publish_proof(found)
        _store(session, program, text, found.time, (task, found))
        return
    failure = found.bits, found.expected, found.outcome
    example = counterexample(program, task.plan, task.form, *failure)
    if request.program is None:
        raise ToolFault(f"the built-in program is wrong, and was not written: {example}")
    refuted = replace(session.result, verdict=Verdict.REFUTED, method=found.method)
    session.publish(replace(refuted, counterexample=example))
    show_runs(session, lambda: [shown_run(program, task.form, *failure)])
    example = replace(example, causes=blamed_rules(program, found.blame()))
    session.publish(replace(session.result, counterexample=example))
    if wires is None:
        _store(session, program, text, found.outcome.round)


def _store(
    session: Session[ArithQuestion, ArithResult],
    program: BooleanModel,
    text: str | None,
    time: int,
    proof: tuple[Task, Correct] | None = None,
) -> None:
    """Attach the export of the claim with this time, and with a proof also its certificate. A
    proof comes with the task whose blocks it used.
    """
    request = session.request
    task, extras, numbers = request.task, request.extras, request.task.form.system
    system = numbers.p, numbers.q, numbers.base
    if extras.certificate or extras.export:
        from verifier.commands.storing import Store
        from verifier.formats.certificate import Computes

        claim = Computes(
            request.operation, system, request.rounding, time, task.form.raw, request.function
        )
        store = Store(claim, [(program, text)], request.choice, extras, session)
        find = proof and partial(store.certifier.arithmetic, proof[0], proof[1].by_lemmas)
        store.halting(time, find)
