"""A table of data as spreadsheets save it, gzipped or not."""

import csv
import gzip
import io
import re
import unicodedata
import zlib
from array import array
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, islice, pairwise

import numpy as np

from verifier.abnet.aggregation import Array
from verifier.abnet.model import MAX_SIZE
from verifier.errors import InputError
from verifier.formats.files import Source, decoded
from verifier.formats.scanner import shown
from verifier.formats.tables.sheets import MISSING, Sheet, folded, number_in

MAX_TEXT_BYTES = 2**29
MAX_ROWS = 5_000_000
MAX_COLUMNS = 1_000_000
# Past this size, a gzipped table may unpack to only so many times its own size.
_SMALL_TEXT_BYTES = 2**24
MAX_EXPANSION = 200

_DELIMITERS = "\t;,|"
_ROWS_TRIED = 50
_SHARED_CELLS = 4096
# This could be a whole number with a thousands separator.
_GROUPED = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")


def read_csv(path: str, data: bytes, notes: list[str]) -> Sheet:
    if data.startswith(b"\x1f\x8b"):
        data = _unpacked(path, data)
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError("this is a workbook or an archive; save the table as CSV", path)
    if len(data) > MAX_TEXT_BYTES:
        raise InputError(f"the table is past the limit of {MAX_TEXT_BYTES >> 20} MiB of text", path)
    if max(data.count(b"\n"), data.count(b"\r")) > MAX_ROWS:
        raise InputError(f"the table is past the limit of {MAX_ROWS:,} lines", path)
    source = decoded(path, data)
    for number, line in enumerate(source.lines, 1):
        if len(line) >= MAX_COLUMNS and max(map(line.count, _DELIMITERS)) >= MAX_COLUMNS:
            raise InputError(f"the row is past the limit of {MAX_COLUMNS:,} columns", path, number)
    sheet = _TextSheet(source)
    notes += source.notes
    return sheet


def _unpacked(path: str, packed: bytes) -> bytes:
    most = max(_SMALL_TEXT_BYTES, MAX_EXPANSION * len(packed))
    try:
        data = gzip.GzipFile(fileobj=io.BytesIO(packed)).read(min(most, MAX_TEXT_BYTES) + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"cannot be unpacked: {error}", path) from None
    if len(data) > most:
        limit = f"{MAX_EXPANSION} times its size"
        raise InputError(f"it unpacks past the limit of {limit}; gunzip it first", path)
    return data


class _Rows:
    """Rows of cells in one flat list, as a list for each row would outweigh a short row."""

    def __init__(self, rows: Iterable[tuple[int, list[str]]]) -> None:
        self._cells: list[str] = []
        self._starts = array("q", [0])
        # The line on which each row starts.
        self.lines = array("q")
        for line, cells in rows:
            self._cells += cells
            self._starts.append(len(self._cells))
            self.lines.append(line)

    def __len__(self) -> int:
        return len(self.lines)

    def __iter__(self) -> Iterator[list[str]]:
        return (self._cells[start:end] for start, end in pairwise(self._starts))

    def pop_first(self) -> tuple[int, list[str]]:
        return self.lines.pop(0), self._cells[self._starts.pop(0) : self._starts[0]]

    def column(self, at: int) -> list[str]:
        """The cell at this position of each row. Every row must be long enough."""
        return [self._cells[start + at] for start in self._starts[:-1]]


class _TextSheet(Sheet):
    def __init__(self, source: Source) -> None:
        self.path, self._source = source.name, source
        declared = re.fullmatch(r'"?sep=(.)"?\s*', source.lines[0])
        self._delimiter = declared[1] if declared else max(_DELIMITERS, key=self._fitness)
        self._rows = rows = _Rows(islice(self._parsed(self._delimiter, None), bool(declared), None))
        if any(_filled_length(cells) > 1 for cells in islice(rows, _ROWS_TRIED)):
            while rows and _is_title(next(iter(rows))):
                line, _ = rows.pop_first()
                source.notes.append(f"line {line} of {self.path} was taken as a title")
        first, *following = list(islice(rows, _ROWS_TRIED + 1)) or [[]]
        self.named = _has_words_above_numbers(first, following)
        if not self.named and _is_header_of_numbers(first, rows):
            source.notes.append(f"line {rows.lines[0]} of {self.path} was taken as a header")
            self.named = True
        if not any(number_in(cell) is not None for cells in rows for cell in cells):
            raise InputError("there is no row of numbers in the file", self.path)
        width = _filled_length(first) if self.named else max(map(_filled_length, rows))
        header = rows.pop_first()[1] if self.named else []
        self.names = [
            unicodedata.normalize("NFC", name) or f"x{at + 1}"
            for at, name in enumerate([*header, *[""] * width][:width])
        ]
        for row, cells in enumerate(rows):
            if len(cells) < width or any(cells[width:]):
                count = len(cells) if len(cells) < width else _filled_length(cells)
                raise self.error(
                    f"the row has {count} cells, and the table {width} columns",
                    row,
                    min(count, width),
                )
        if header[:1] == [""] and _counts_up(self.cells(0)):
            source.notes.append(
                f"the first column of {self.path} numbers the rows, and was left out"
            )
            self.skipped = 1
            del self.names[0]

    def _parsed(self, delimiter: str, most_lines: int | None) -> Iterator[tuple[int, list[str]]]:
        """Yield each row that is not empty, with the line on which it starts."""
        lines = (f"{line}\n" for line in chain(islice(self._source.lines, most_lines), [""]))
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        # Through the cache, equal cells share one string.
        strip = lru_cache(_SHARED_CELLS)(str.strip)
        line, last_row = 1, None
        try:
            for cells in reader:
                if any(cells := list(map(strip, cells))):
                    yield (last_row := line), cells
                line = reader.line_num + 1
        except csv.Error as error:
            raise self._source.error(f"this is no CSV: {error}", line, 1) from None
        # The empty line at the end is a row of no cells, unless a quote has swallowed it.
        if cells and last_row and most_lines is None:
            raise self._source.error("a quote in this row is never closed", last_row, 1)

    def _fitness(self, delimiter: str) -> tuple[bool, bool]:
        """Whether the delimiter splits most rows, and whether numbers result. Of two that fit
        equally the earlier in `_DELIMITERS` wins, since a comma may also be a decimal comma.
        """
        try:
            rows = [cells for _, cells in self._parsed(delimiter, _ROWS_TRIED)]
        except InputError:
            return False, False
        splits = 2 * sum(len(cells) > 1 for cells in rows) > len(rows)
        return splits, splits and any(number_in(x) is not None for cells in rows for x in cells)

    def cells(self, column: int) -> list[str]:
        return self._rows.column(column + self.skipped)

    def numbers(self, columns: Sequence[int]) -> Array:
        result = np.empty((len(self._rows), len(columns)))
        # For a point and for a comma: whether a cell shows it to be a decimal mark, and its place.
        marks: dict[str, tuple[bool, int, int]] = {}
        faults = []
        for at, column in enumerate(columns):
            cells = self.cells(column)
            values = {cell: number_in(cell) for cell in dict.fromkeys(cells)}
            for cell, value in values.items():
                if value is None or not abs(value) <= MAX_SIZE:
                    faults.append((cells.index(cell), column, _fault(cell, value)))
                    break
                for mark in (x for x in ".," if x in cell and not marks.get(x, (False,))[0]):
                    if (certain := not _GROUPED.fullmatch(cell)) or mark not in marks:
                        marks[mark] = certain, cells.index(cell), column
            else:
                result[:, at] = [values[cell] for cell in cells]
        if faults:
            row, column, message = min(faults)
            raise self.error(message, row, column)
        self._check_marks(marks)
        return result

    def _check_marks(self, marks: dict[str, tuple[bool, int, int]]) -> None:
        unusual = "." if self._delimiter == ";" else ","
        if len(marks) == 2:
            _, row, column = min(marks.values(), key=lambda each: (each[0], -each[1]))
            reason = "the table has both points and commas in its numbers"
        elif unusual in marks and not marks[unusual][0]:
            _, row, column = marks[unusual]
            reason = f"its `{unusual}` may mark decimals or thousands"
        else:
            return
        message = f"{shown(self.cells(column)[row])} is ambiguous: {reason}"
        raise self.error(
            f"{message}; save it with one decimal mark and no thousands separator", row, column
        )

    def error(self, message: str, row: int, column: int) -> InputError:
        """An error that is placed by the file's line and the table's column."""
        name = f" ({shown(self.names[column])})" if self.named and column < len(self.names) else ""
        line, column = self._rows.lines[row], column + self.skipped + 1
        return InputError(f"row {line}, column {column}{name}: {message}", self.path, line, column)


def _fault(cell: str, value: float | None) -> str:
    if value is not None:
        return f"{shown(cell)} is past the limit of {MAX_SIZE:g}"
    if cell.lower() in MISSING:
        return "a value is missing; fill it in, or leave the column out with --drop"
    return f"{shown(cell)} is text, and a feature is a number; see --drop and --label"


def _is_text(cell: str) -> bool:
    return number_in(cell) is None and cell.lower() not in MISSING


def _is_title(cells: list[str]) -> bool:
    """In a table of several columns, a title or a remark fills only the first."""
    return sum(map(bool, cells)) == 1 and _is_text(cells[0])


def _filled_length(cells: list[str]) -> int:
    if cells and cells[-1]:
        return len(cells)
    return next((at for at in range(len(cells), 0, -1) if cells[at - 1]), 0)


def _counts_up(cells: list[str]) -> bool:
    return len(cells) > 1 and any(cells == list(map(str, range(x, x + len(cells)))) for x in (0, 1))


def _has_words_above_numbers(first: list[str], rest: list[list[str]]) -> bool:
    """Whether most cells above numbers are words. One stray word is an error, not a header."""
    numeric = [
        cell
        for at, cell in enumerate(first)
        if any(at < len(cells) and number_in(cells[at]) is not None for cells in rest)
    ]
    return 2 * sum(map(_is_text, numeric)) > len(numeric)


def _is_header_of_numbers(first: list[str], rows: _Rows) -> bool:
    """Whether the first row ends in a word that is no label, or is pandas's 0, 1, 2, …"""
    *numbers, last = first[: _filled_length(first)] or [""]
    if _is_text(last):
        below = {x[len(numbers)] for x in islice(rows, 1, None) if len(x) > len(numbers)}
        labels = set(map(folded, below))
        return folded(last) not in labels and 0 < 2 * len(labels) < len(rows) - 1
    return len(rows) > 1 and len(numbers) > 3 and numbers[0] == "0" and _counts_up([*numbers, last])
