"""A table of data as spreadsheets save it, gzipped or not."""

import csv
import gzip
import io
import re
import zlib
from collections import Counter
from collections.abc import Sequence

import numpy as np

from verifier.abnet.aggregation import Array
from verifier.abnet.model import MAX_SIZE
from verifier.errors import InputError
from verifier.formats.files import Source, decoded
from verifier.formats.scanner import shown
from verifier.formats.tables.sheets import MISSING, Sheet, number_in

MAX_TEXT_BYTES = 2**29

_DELIMITERS = "\t;,|"
_ROWS_TRIED = 50
# This could be a whole number with a thousands separator.
_GROUPED = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")


def read_csv(path: str, data: bytes, notes: list[str]) -> Sheet:
    if data.startswith(b"\x1f\x8b"):
        try:
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_TEXT_BYTES + 1)
        except (OSError, EOFError, zlib.error) as error:
            raise InputError(f"cannot be unpacked: {error}", path) from None
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError("this is a workbook or an archive; save the table as CSV", path)
    if len(data) > MAX_TEXT_BYTES:
        raise InputError(f"the table is past the limit of {MAX_TEXT_BYTES >> 20} MiB of text", path)
    source = decoded(path, data)
    sheet = _TextSheet(source)
    notes += source.notes
    return sheet


class _TextSheet(Sheet):
    def __init__(self, source: Source) -> None:
        self.path, self._source = source.name, source
        declared = re.fullmatch(r'"?sep=(.)"?\s*', source.lines[0])
        self._delimiter = declared[1] if declared else max(_DELIMITERS, key=self._fitness)
        rows = self._parsed(self._delimiter, None)[bool(declared) :]
        lengths = Counter(_filled_length(cells) for _, cells in rows[:_ROWS_TRIED])
        # A title, or a remark, has one cell where the table has several.
        while (
            rows
            and max(lengths) > 1
            and sum(map(bool, rows[0][1])) == 1
            and _is_text(rows[0][1][0])
        ):
            source.notes.append(f"line {rows.pop(0)[0]} of {self.path} was taken as a title")
        first, *rest = [cells for _, cells in rows] or [[]]
        self.named = _has_words_above_numbers(first, rest[:_ROWS_TRIED])
        if not self.named and _is_header_of_numbers(first, rest):
            source.notes.append(f"line {rows[0][0]} of {self.path} was taken as a header")
            self.named = True
        if not rows or not any(number_in(cell) is not None for _, cells in rows for cell in cells):
            raise InputError("there is no row of numbers in the file", self.path)
        width = (
            _filled_length(rows[0][1]) if self.named else max(_filled_length(x) for _, x in rows)
        )
        header = rows.pop(0)[1] if self.named else []
        self.names = [
            name or f"x{at + 1}" for at, name in enumerate([*header, *[""] * width][:width])
        ]
        self._lines, self._rows = [line for line, _ in rows], [cells for _, cells in rows]
        for row, cells in enumerate(self._rows):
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

    def _parsed(self, delimiter: str, most_lines: int | None) -> list[tuple[int, list[str]]]:
        """Each row that is not empty, with the line on which it starts."""
        lines = (f"{line}\n" for line in [*self._source.lines[:most_lines], ""])
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        rows, line = [], 1
        try:
            for cells in reader:
                if any(cells := list(map(str.strip, cells))):
                    rows.append((line, cells))
                line = reader.line_num + 1
        except csv.Error as error:
            raise self._source.error(f"this is no CSV: {error}", line, 1) from None
        # The empty line at the end is a row of no cells, unless a quote has swallowed it.
        if cells and rows and most_lines is None:
            raise self._source.error("a quote in this row is never closed", rows[-1][0], 1)
        return rows

    def _fitness(self, delimiter: str) -> tuple[bool, bool]:
        """The first that splits most rows alike wins, as a comma may also be a decimal comma."""
        try:
            rows = [cells for _, cells in self._parsed(delimiter, _ROWS_TRIED)]
        except InputError:
            return False, False
        splits = 2 * sum(len(cells) > 1 for cells in rows) > len(rows)
        return splits, splits and any(number_in(x) is not None for cells in rows for x in cells)

    def cells(self, column: int) -> list[str]:
        return [cells[column + self.skipped] for cells in self._rows]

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
        """The place is the file's line and the table's column."""
        name = f" ({shown(self.names[column])})" if self.named and column < len(self.names) else ""
        line, column = self._lines[row], column + self.skipped + 1
        return InputError(f"row {line}, column {column}{name}: {message}", self.path, line, column)


def _fault(cell: str, value: float | None) -> str:
    if value is not None:
        return f"{shown(cell)} is past the limit of {MAX_SIZE:g}"
    if cell.lower() in MISSING:
        return "a value is missing; fill it in, or leave the column out with --drop"
    return f"{shown(cell)} is text, and a feature is a number; see --drop and --label"


def _is_text(cell: str) -> bool:
    return number_in(cell) is None and cell.lower() not in MISSING


def _filled_length(cells: list[str]) -> int:
    return next((at for at in range(len(cells), 0, -1) if cells[at - 1]), 0)


def _counts_up(cells: list[str]) -> bool:
    return len(cells) > 1 and any(cells == list(map(str, range(x, x + len(cells)))) for x in (0, 1))


def _has_words_above_numbers(first: list[str], rest: list[list[str]]) -> bool:
    """Most of it must be, so that one stray word is reported and not dropped."""
    numeric = [
        cell
        for at, cell in enumerate(first)
        if any(at < len(cells) and number_in(cells[at]) is not None for cells in rest)
    ]
    return 2 * sum(map(_is_text, numeric)) > len(numeric)


def _is_header_of_numbers(first: list[str], rest: list[list[str]]) -> bool:
    """Its last cell is a word that no label is, or it is 0, 1, 2, … as pandas names columns."""
    *numbers, last = first[: _filled_length(first)] or [""]
    labels = {cells[len(numbers)].casefold() for cells in rest if len(cells) > len(numbers)}
    if _is_text(last):
        return last.casefold() not in labels and 0 < 2 * len(labels) < len(rest)
    return bool(rest) and len(numbers) > 3 and numbers[0] == "0" and _counts_up([*numbers, last])
