"""Reads AIGER 1.9 (Biere, Heljanko and Wieringa), ASCII or binary, as its first word says."""

import re
from enum import IntEnum
from typing import NamedTuple

from bnlogic.aig.aig import Circuit
from bnlogic.aig.sequential import Sequential
from bnlogic.models.base import distinct
from verifier.errors import InputError
from verifier.formats.files import decoded

MAX_INPUTS = 10**6
# A binary file does not list its inputs, so a few bytes could claim any number of them. An input
# that is used or named takes a byte at least.
MAX_INPUTS_BEYOND_BYTES = 50_000
MAX_VARIABLES = 5 * 10**7

_HEADER = "'aag M I L O A' or 'aig M I L O A', and perhaps 'B C J F'"
_MAX_DIGITS = 10
_SYMBOL = re.compile(r"([ilobcjf])([0-9]{1,10})[ \t](.*)")
_WORD = re.compile(r"\S+")


class _Row(NamedTuple):
    line: int
    text: str
    numbers: list[int]


class Field(IntEnum):
    """The numbers of the header, by their positions among its words."""

    GREATEST, INPUTS, LATCHES, OUTPUTS, GATES, BAD, CONSTRAINTS, JUSTICE, FAIRNESS = range(1, 10)


def read_aiger(path: str, data: bytes, notes: list[str]) -> Sequential:
    return AigerReader(path, data, notes).circuit()


class AigerReader:
    """A reader of one file. Once `circuit` has been called, it also tells where the parts of the
    circuit stand.
    """

    def __init__(self, path: str, data: bytes, notes: list[str]) -> None:
        binary = data.startswith(b"aig ")
        if not binary:
            if data.startswith(b"\x1f\x8b"):
                raise InputError("the file is compressed; unpack it with gunzip first", path)
            source = decoded(path, data)
            data = "\n".join(source.lines).encode(errors="replace")
            notes += source.notes
        self._path, self._data, self._binary = path, data, binary
        self._position = self._line = 0
        self._greatest = 0
        # In an ASCII file, each variable's number without gaps, and the gates that have none yet.
        self._places = {0: 0}
        self._waiting: dict[int, _Row] = {}

    def circuit(self) -> Sequential:
        inputs, latches, outputs, gates, bad, constraints, _, fairness = self._header()
        if not self._binary:
            for _ in range(inputs):
                self._define(self._row("an input's literal", 1, 1))
        states, resets = [], []
        for at in range(latches):
            states.append(self._row("a latch", 2 - self._binary, 3 - self._binary))
            own = 2 * (inputs + 1 + at) if self._binary else self._define(states[-1])
            resets.append(self._reset(states[-1], own))
        sections = ("an output", outputs), ("a bad signal", bad), ("a constraint", constraints)
        results = [self._row(what, 1, 1) for what, count in sections for _ in range(count)]
        # Fairness bears on justice alone.
        for _ in range(fairness):
            self._row("a fairness constraint", 1, 1)
        table = self._packed_gates(inputs + latches, gates) if self._binary else self._gates(gates)
        literals = [self._use(row, 1 - self._binary) for row in states]
        literals += [self._use(row, 0) for row in results]
        counts = {
            "i": inputs,
            "l": latches,
            "o": outputs,
            "b": bad,
            "c": constraints,
            "f": fairness,
        }
        names = self._symbols(counts)
        self.latch_lines, self._outputs = [row.line for row in states], results
        # The symbols of the outputs and then of the bad signals. Unlike the circuit's, they may
        # repeat.
        self.output_symbols = names["o"] + names["b"]
        leaves = distinct([*names["i"], *names["l"]])
        return Sequential(
            logic=Circuit.of_gates(inputs + latches, table, literals),
            resets=resets,
            input_names=leaves[:inputs],
            latch_names=leaves[inputs:],
            output_names=distinct(names["o"]),
            bad_names=distinct(names["b"]),
            source=self._path,
        )

    def output_line(self, position: int) -> int:
        return self._outputs[position].line

    def output_error(self, message: str, position: int) -> InputError:
        return self._error(message, self._outputs[position], 0)

    def header_error(self, message: str, field: Field) -> InputError:
        return self._error(message, self._first_row, field)

    def _header(self) -> list[int]:
        text = self._text() or ""
        kind, *words = text.split(None, 10) or [""]
        row = self._first_row = _Row(1, text, [])
        # Line ends that were converted have changed the packed gates too.
        if kind == "aig" and (not self._binary or text.endswith("\r")):
            raise self._error("this binary file has been saved as text, and is damaged", row, 0)
        if kind not in ("aag", "aig") or not 5 <= len(words) <= 9:
            raise self._error(f"an AIGER file starts with {_HEADER}", row, 0)
        self._greatest, *counts = self._numbers(row, words, 1) + [0] * (9 - len(words))
        self.counts = dict(zip(Field, [self._greatest, *counts], strict=True))
        inputs, latches, _, gates, _, _, justice, _ = counts
        defined = inputs + latches + gates
        if justice:
            raise self._error(
                "justice properties are not supported; only safety is", row, Field.JUSTICE
            )
        if inputs > MAX_INPUTS:
            raise self._error(f"the inputs are past the limit of {MAX_INPUTS:,}", row, Field.INPUTS)
        if defined > MAX_VARIABLES:
            raise self._error(
                f"the variables are past the limit of {MAX_VARIABLES:,}", row, Field.GREATEST
            )
        if self._binary and inputs > len(self._data) + MAX_INPUTS_BEYOND_BYTES:
            message = f"the unused inputs are past the limit of {MAX_INPUTS_BEYOND_BYTES:,}"
            raise self._error(message, row, Field.INPUTS)
        if self._greatest < defined or (self._binary and self._greatest != defined):
            raise self._error(
                f"M is {self._greatest}, but I + L + A is {defined}", row, Field.GREATEST
            )
        return counts

    def _text(self) -> str | None:
        if self._position >= len(self._data):
            return None
        end = self._data.find(b"\n", self._position)
        end = len(self._data) if end < 0 else end
        text = self._data[self._position : end].decode(errors="replace")
        self._position, self._line = end + 1, self._line + 1
        return text

    def _row(self, what: str, least: int, most: int) -> _Row:
        text = self._text()
        if text is None:
            raise InputError(f"the file ends where {what} is due", self._path, self._line, 1)
        row, words = _Row(self._line, text, []), text.split(None, most)
        if not least <= len(words) <= most:
            count = (
                f"{least} or {most} numbers" if least < most else f"{most} number{'s' * (most > 1)}"
            )
            raise self._error(f"{what} is due here, as {count}", row, min(len(words), most))
        row.numbers.extend(self._numbers(row, words))
        for at, literal in enumerate(row.numbers):
            if literal >> 1 > self._greatest:
                raise self._error(f"literal {literal} is past M = {self._greatest}", row, at)
        return row

    def _numbers(self, row: _Row, words: list[str], first: int = 0) -> list[int]:
        for at, word in enumerate(words, first):
            if not (word.isascii() and word.isdigit() and len(word) <= _MAX_DIGITS):
                raise self._error(f"a whole number of {_MAX_DIGITS} digits at most is due", row, at)
        return list(map(int, words))

    def _error(self, message: str, row: _Row, word: int) -> InputError:
        starts = [found.start() for found in _WORD.finditer(row.text[:1000])]
        column = starts[word] if word < len(starts) else len(row.text)
        return InputError(message, self._path, row.line, column + 1, row.text)

    def _new(self, row: _Row) -> int:
        literal = row.numbers[0]
        if literal < 2 or literal & 1:
            raise self._error("only an even literal above 1 can be defined", row, 0)
        if literal >> 1 in self._places or literal >> 1 in self._waiting:
            raise self._error(f"literal {literal} is defined twice", row, 0)
        return literal >> 1

    def _define(self, row: _Row) -> int:
        self._places[self._new(row)] = len(self._places)
        return row.numbers[0]

    def _reset(self, row: _Row, own: int) -> int | None:
        at = 2 - self._binary
        reset = row.numbers[at] if at < len(row.numbers) else 0
        if reset not in (0, 1, own):
            raise self._error(f"a reset is 0, 1 or the latch's own literal, {own}", row, at)
        return None if reset == own else reset

    def _use(self, row: _Row, at: int) -> int:
        literal = row.numbers[at]
        if self._binary:
            return literal
        if literal >> 1 not in self._places:
            raise self._error(f"literal {literal} is not defined", row, at)
        return 2 * self._places[literal >> 1] | literal & 1

    def _gates(self, count: int) -> list[tuple[int, int]]:
        """Read an ASCII file's gates, which may come in any order, and sort them topologically."""
        waiting, table, entered = self._waiting, [], set()
        for _ in range(count):
            row = self._row("an AND gate", 3, 3)
            waiting[self._new(row)] = row
        for root in list(waiting):
            path = [root] if root in waiting else []
            while path:
                row = waiting[path[-1]]
                entered.add(path[-1])
                at = next((at for at in (1, 2) if row.numbers[at] >> 1 in waiting), None)
                if at is None:
                    table.append((self._use(row, 1), self._use(row, 2)))
                    del waiting[path[-1]]
                    self._places[path.pop()] = len(self._places)
                elif row.numbers[at] >> 1 in entered:
                    raise self._error(f"gate {row.numbers[0]} depends on itself", row, at)
                else:
                    path.append(row.numbers[at] >> 1)
        return table

    def _packed_gates(self, leaves: int, count: int) -> list[tuple[int, int]]:
        """Read a binary file's gates. A gate is two differences, stored seven bits to a byte."""
        data, position = self._data, self._position
        table: list[tuple[int, int]] = []

        def damaged(fault: str) -> InputError:
            message = f"gate {len(table) + 1} of {count}, at byte {position}, {fault}"
            return InputError(message, self._path, self._line + 1, 1)

        for own in range(2 * leaves + 2, 2 * (leaves + count) + 2, 2):
            operands = [own]
            for _ in range(2):
                delta = shift = 0
                while position < len(data) and data[position] > 127 and shift < 35:
                    delta |= (data[position] & 127) << shift
                    position, shift = position + 1, shift + 7
                if position >= len(data):
                    raise damaged("is cut off by the end of the file")
                operands.append(operands[-1] - (delta | data[position] << shift))
                if not 0 <= operands[-1] < own or data[position] > 127:
                    raise damaged("has an operand that is not an earlier literal")
                position += 1
            table.append((operands[1], operands[2]))
        self._line += data.count(b"\n", self._position, position)
        self._position = position
        return table

    def _symbols(self, counts: dict[str, int]) -> dict[str, list[str]]:
        names = {kind: [f"{kind}{at}" for at in range(count)] for kind, count in counts.items()}
        while (text := self._text()) is not None:
            row, symbol = _Row(self._line, text, []), _SYMBOL.fullmatch(text.strip())
            # ABC writes data of its own straight after the c.
            if text.startswith("c") and not text[1:2].isdigit():
                break
            if symbol is None and text.strip():
                message = "a symbol such as 'i0 name', or 'c', is due; do the header's counts fit?"
                raise self._error(message, row, 0)
            if symbol is not None:
                kind, at = symbol[1], int(symbol[2])
                if at >= counts.get(kind, 0):
                    raise self._error(f"the circuit has no {kind}{at}", row, 0)
                names[kind][at] = symbol[3].strip()
        return names
