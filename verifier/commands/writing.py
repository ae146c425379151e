"""A generated file is limited in size, and is read back for its proof."""

from collections.abc import Iterable

from bnlogic.models.base import Model
from bnlogic.models.operations import Plan
from bnlogic.numbers.system import System
from bnlogic.onehot.blocks import MAX_BLOCK_SYMBOLS, estimated_size
from verifier.errors import InputError, ToolFault
from verifier.formats.files import Source
from verifier.formats.models import parse

MAX_PROGRAM_SYMBOLS = 10**8


def check_size(plans: Iterable[Plan], system: System) -> None:
    sizes = [estimated_size(step.operation, system) for plan in plans for step in plan.steps]
    for what, size, limit in (
        ("one operation", max(sizes, default=0), MAX_BLOCK_SYMBOLS),
        ("the program", sum(sizes), MAX_PROGRAM_SYMBOLS),
    ):
        if size > limit:
            raise InputError(
                f"in {system}, {what} would have about {size:,} symbols, "
                f"past the limit of {limit:,}"
            )


def read_back(name: str, text: str) -> Model:
    try:
        return parse(Source.of_text(name, text), [])
    except InputError as error:
        raise ToolFault(f"the generated file cannot be read back: {error}") from None
