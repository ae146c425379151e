"""A model's inputs and outputs as a user writes and reads them."""

from collections.abc import Sequence
from dataclasses import dataclass

from bnlogic.models.base import Model
from bnlogic.models.program import BooleanModel, number_names
from bnlogic.numbers.forms import Form
from bnlogic.numbers.system import Number
from bnlogic.numbers.text import compact_text
from verifier.formats.names import quoted
from verifier.results import Value

# How far a run is shown past the round in which it fails to halt.
ROUNDS_AFTER = 12

_NAMED_INPUTS = 12


@dataclass(frozen=True)
class ShownRun:
    """A run that a report or a waveform shows, up to round `last`."""

    model: Model
    inputs: Sequence[Number]
    last: int
    # The variable that is wrong in that round, and others that are known to have a part in it.
    focus: int | None = None
    blamed: Sequence[int] = ()
    # Set where a model without a `system` line takes and prints one-hot numbers.
    form: Form | None = None
    # The variable that goes wrong first and the round in which it does, where those are known.
    origin: tuple[int, int] | None = None


def output_names(model: Model) -> tuple[str, ...]:
    if isinstance(model, BooleanModel) and model.output_form:
        return tuple(number_names(model.printed_names, model.output_form, "output"))
    return tuple(model.printed_names)


def output_values(model: Model, printed: Sequence[Number]) -> tuple[Value, ...]:
    if isinstance(model, BooleanModel) and model.output_form:
        return tuple(number_or_bits(model.output_form, x) for x in model.output_form.split(printed))
    return tuple(printed)


def number_or_bits(form: Form, bits: Sequence[Number]) -> Value:
    number = form.decode(bits)
    return "0b" + "".join(map(str, bits)) if number is None else number


def path_argument(path: str) -> str:
    return f"./{path}" if path.startswith("-") else path


def run_arguments(model: Model, inputs: Sequence[Number]) -> list[str]:
    """The arguments of a `verify` command that runs the model's file on these inputs."""
    arguments = ["run", path_argument(model.source)]
    arguments += model.flags
    if model.fixed:
        arguments += [
            "--fix",
            ",".join(f"{quoted(x)}={compact_text(y)}" for x, y in model.fixed.items()),
        ]
    return [*arguments, "--input", _input_argument(model, inputs)] if model.inputs else arguments


def _input_argument(model: Model, inputs: Sequence[Number]) -> str:
    names, values = model.input_names, list(inputs)
    if isinstance(model, BooleanModel):
        form = model.input_form
        numbers = (
            [form.decode(bits) for bits in form.split(inputs)] if form and not form.raw else [None]
        )
        if form and None not in numbers:
            names, values = number_names(names, form, "input"), [x or 0 for x in numbers]
    if len(names) <= _NAMED_INPUTS:
        return ",".join(
            f"{quoted(n)}={compact_text(v)}" for n, v in zip(names, values, strict=True)
        )
    bit_string = len(values) == len(inputs) and set(values) <= {0, 1}
    return ("" if bit_string else ",").join(map(compact_text, values))
