"""A generated file is limited in size, is read back for its proof, and is written only after it."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeVar

from bnlogic.models.base import Model
from bnlogic.models.operations import Plan
from bnlogic.numbers.system import System
from bnlogic.onehot.blocks import MAX_BLOCK_SYMBOLS, estimated_size
from verifier.errors import InputError, ToolFault
from verifier.formats.files import Source, write_atomically
from verifier.formats.models import parse

MAX_PROGRAM_SYMBOLS = 10**8

R = TypeVar("R")


@dataclass(frozen=True, kw_only=True)
class Draft:
    """Joins a result on its way out of the check, with the text to write if the result allows."""

    text: str | None = None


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


def write_draft(draft: Draft, path: str | os.PathLike[str] | None, result: type[R]) -> R:
    fields = dict(vars(draft))
    text = fields.pop("text")
    if text is not None and path is not None:
        write_atomically(os.fspath(path), text)
        fields["written"] = True
    return result(**fields)
