"""A generated file is limited in size, and is read back for its proof."""

from collections import Counter
from collections.abc import Iterable

from bnlogic.models.base import Model
from bnlogic.models.operations import Plan
from bnlogic.numbers.system import System
from bnlogic.onehot.blocks import MAX_BLOCK_SYMBOLS, estimated_size
from verifier.errors import InputError, ToolFault
from verifier.formats.files import Source
from verifier.formats.models import parse

MAX_PROGRAM_SYMBOLS = 10**8


def check_size(plans: Iterable[Plan], system: System, has_blocks: bool = False) -> None:
    uses = Counter(step.operation for plan in plans for step in plan.steps)
    sizes = {operation: estimated_size(operation, system) for operation in uses}
    whole = sum(size * (1 if has_blocks else uses[x]) for x, size in sizes.items())
    advice = "" if has_blocks else "; with --blocks, each operation is written once"
    for what, size, limit, more in (
        ("one operation", max(sizes.values(), default=0), MAX_BLOCK_SYMBOLS, ""),
        ("the program", whole, MAX_PROGRAM_SYMBOLS, advice),
    ):
        if size > limit:
            raise InputError(
                f"in {system}, {what} would have about {size:,} symbols, "
                f"past the limit of {limit:,}{more}"
            )


def read_back(name: str, text: str, keeps_blocks: bool = False) -> Model:
    try:
        return parse(Source.of_text(name, text), [], keeps_blocks)
    except InputError as error:
        raise ToolFault(f"the generated file cannot be read back: {error}") from None
