"""A table of data, whatever its file."""

import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Sequence

from verifier.abnet.aggregation import Array
from verifier.errors import InputError

MISSING = frozenset(["", "?", "-", "na", "n/a", "#n/a", "nan", "null"])

_NUMBER = re.compile(r"[+-]?(?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?:[eE][+-]?[0-9]+)?")


def number_in(cell: str) -> float | None:
    """The cell's number, written with a decimal point or a decimal comma, or else None."""
    cell = cell.replace("−", "-")
    return float(cell.replace(",", ".")) if _NUMBER.fullmatch(cell) else None


def folded(text: str) -> str:
    """One spelling for texts that differ only in case, in spacing or in Unicode normal form."""
    caseless = unicodedata.normalize("NFD", " ".join(text.split())).casefold()
    return unicodedata.normalize("NFC", caseless)


class Sheet(ABC):
    """A table of data. Its rows and columns count from 0 here, and from 1 in messages."""

    path: str
    names: list[str]
    # Whether the names are the file's own.
    named: bool
    # The file's columns at the left that are not part of the table.
    skipped = 0

    @abstractmethod
    def numbers(self, columns: Sequence[int]) -> Array: ...

    @abstractmethod
    def cells(self, column: int) -> list[str]: ...

    @abstractmethod
    def error(self, message: str, row: int, column: int) -> InputError: ...
