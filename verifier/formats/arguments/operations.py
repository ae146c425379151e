"""The arguments of `verify arith`: which operation, on which numbers."""

from dataclasses import dataclass

from bnlogic.models.neuron import Arithmetic, Neuron
from bnlogic.models.operations import Add, Multiply, Normalise, Plan
from bnlogic.models.program import BooleanModel
from bnlogic.numbers.forms import Form
from bnlogic.numbers.ieee import FORMATS, IeeeSystem
from bnlogic.numbers.rounding import Rounding
from bnlogic.numbers.system import System
from verifier.errors import InputError
from verifier.formats.arguments.systems import SystemSpec, any_system_of, system_of, wholes
from verifier.formats.models import is_aiger
from verifier.formats.nn import read_function

OPERATIONS = ("add", "mul", "normalize", "activation", "fma")

_FUSED = "fma needs --reference and an IEEE format, such as --system float32"

RawSpec = str | tuple[int, int]


@dataclass(frozen=True)
class Task:
    plan: Plan
    arithmetic: Arithmetic
    # The form of the operands.
    form: Form


def read_task(
    operation: str,
    system: SystemSpec | None,
    rounding: str,
    raw: RawSpec | None,
    function: str | None,
    program: BooleanModel | None,
    notes: list[str],
) -> Task:
    """A `program` must have the task's widths. Its `system` and `raw` lines serve as defaults."""
    _check_options(operation, rounding, raw, function)
    if operation == "fma":
        raise InputError(_FUSED)
    form = _form(operation, system, raw, program)
    arithmetic = Arithmetic(form.system, Rounding(rounding))
    if function is not None:
        neuron = Neuron((1,), 0, read_function(function, form.system, notes))
        plan = Plan.of_neuron(neuron, arithmetic)
    elif form.raw:
        plan = Plan.single(Normalise(form.raw))
    else:
        plan = Plan.single(Add() if operation == "add" else Multiply())
    if program is not None:
        _check_widths(program, plan, form)
    return Task(plan, arithmetic, form)


def ieee_format(
    operation: str,
    system: SystemSpec | None,
    rounding: str,
    raw: RawSpec | None,
    function: str | None,
    path: str | None,
    reference: bool,
) -> IeeeSystem | None:
    """The format, if the task is about one. `path` is that of the user's program or circuit."""
    _check_options(operation, rounding, raw, function)
    numbers = None if system is None else any_system_of(system)
    is_unit = path is not None and is_aiger(path)
    if not isinstance(numbers, IeeeSystem):
        if is_unit:
            raise InputError(f"an AIGER file needs --system {', '.join(FORMATS)}", path)
        return None
    if not is_unit and not reference:
        message = (
            f"one-hot programs are in P,Q,BASE; {numbers} needs --program FILE.aig or --reference"
        )
        raise InputError(message)
    if operation == "fma" and not reference:
        raise InputError(_FUSED)
    if operation not in ("add", "mul", "fma"):
        raise InputError(f"{operation} needs --system P,Q,BASE")
    return numbers


def _check_options(
    operation: str, rounding: str, raw: RawSpec | None, function: str | None
) -> None:
    if operation not in OPERATIONS:
        raise InputError(f"the operation is one of {', '.join(OPERATIONS)}")
    if rounding not in list(Rounding):
        raise InputError(f"--rounding is one of {', '.join(Rounding)}")
    if raw is not None and operation != "normalize":
        raise InputError("--raw applies to normalize")
    if (function is not None) != (operation == "activation"):
        raise InputError("activation needs --function, and no other operation takes it")


def _form(
    operation: str,
    system: SystemSpec | None,
    raw: RawSpec | None,
    program: BooleanModel | None,
) -> Form:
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


def _check_widths(program: BooleanModel, plan: Plan, form: Form) -> None:
    if program.input_form not in (None, form):
        raise InputError(f"the program is in {program.input_form}, not in {form}", program.source)
    wanted = plan.input_count * form.width, Form(form.system).width
    found = len(program.inputs), len(program.printed)
    if found != wanted:
        message = (
            "the program has {} inputs and prints {} predicates, but {} and {} are needed in {}"
        )
        raise InputError(message.format(*found, *wanted, form), program.source)
