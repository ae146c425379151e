"""The rows of one block or of the top level: their widths, their numbers, and what drives them."""

import re
from collections.abc import Callable, Sequence
from typing import NoReturn

from bnlogic.hierarchy.definition import Bundle, PredicateRow, bundled, constant_bundle
from bnlogic.numbers.system import Number
from verifier.formats.blocks.syntax import (
    MAX_WIDTH,
    Counters,
    Item,
    Listed,
    Mention,
    Written,
    index_value,
)
from verifier.formats.names import quoted, suggestion
from verifier.formats.scanner import Statement, shown

# Gives the form of a number that stands for so many predicates, or raises ValueError.
FormOf = Callable[[Number, int, int], Bundle]

_IS_INDEX = re.compile(r"0|[1-9][0-9]{0,9}").fullmatch


class _Declared:
    __slots__ = ("at", "is_fixed", "is_indexed", "spans", "statement", "width")

    def __init__(self, statement: Statement, at: int, width: int, is_indexed: bool) -> None:
        self.statement, self.at, self.width, self.is_indexed = statement, at, width, is_indexed
        # A port keeps its width, and so does a row that is driven as a whole.
        self.is_fixed = False
        # The indices that are driven, each with the statement and the token that does it.
        self.spans: list[tuple[int, int, Statement, int]] = []


class RowScope:
    """First every port is declared and every head is driven, then the rows are numbered, and then
    mentions can be resolved.
    """

    def __init__(self, form_of: FormOf, is_block: bool) -> None:
        self._form_of, self._is_block = form_of, is_block
        self._declared: dict[str, _Declared] = {}
        self._inputs: set[str] = set()
        self.rows: dict[str, PredicateRow] = {}

    def declare_port(self, statement: Statement, port: Mention, is_input: bool) -> None:
        """A port is `x`, `x[8]` or `x[0..7]`."""
        if port.name in self._declared:
            raise statement.error(f"two ports are called {shown(port.name)}", port.at)
        width = 1
        if port.span is not None:
            first, last = (index_value(x, {"": 1}) for x in port.span)
            width = last if port.span[0] is port.span[1] else last + 1 if first == 0 else 0
            if not 0 < width <= MAX_WIDTH:
                hint = f"as in `x[8]`, from 1 to {MAX_WIDTH:,}"
                raise statement.error(f"a port gives its width, {hint}", port.at + 2)
        row = self._declared[port.name] = _Declared(statement, port.at, width, bool(port.span))
        row.is_fixed = True
        self._inputs.update([port.name] * is_input)

    def drive(self, statement: Statement, head: Mention, counters: Counters, width: int) -> int:
        """Record that a statement drives the head, and return how many predicates that has. A new
        name without an index has `width`.
        """
        name, span, at = head
        if name in self._inputs:
            raise statement.error(
                f"{shown(name)} is an input port, so it is given from outside", at
            )
        row = self._declared.get(name)
        if row is None:
            row = self._declared[name] = _Declared(statement, at, width, width > 1 or bool(span))
            row.width, row.is_fixed = (0, False) if span else (width, True)
        if span is None:
            first, stop = 0, row.width
        else:
            first, stop = self._indices(statement, head, counters)
            self._check_within(statement, head, stop, row.is_indexed, row.width, row.is_fixed)
        row.width = max(row.width, stop)
        row.spans.append((first, stop, statement, at))
        return stop - first

    def number(self) -> None:
        start = 0
        for name, row in self._declared.items():
            if name not in self._inputs:
                _check_driven(name, row)
            self.rows[name] = PredicateRow(name, range(start, start + row.width), row.is_indexed)
            start += row.width
        for name, row in self._declared.items():
            stem, _, index = name.rpartition("_")
            other = self.rows.get(stem) if not row.is_indexed and _IS_INDEX(index) else None
            if other and other.is_indexed and int(index) < len(other.predicates):
                message = f"{shown(name)} is what the flat copy calls {shown(f'{stem}[{index}]')}"
                raise row.statement.error(f"{message}; rename one of them", row.at)
        self._declared.clear()

    def predicates(self, statement: Statement, mention: Mention, counters: Counters) -> range:
        if (row := self.rows.get(mention.name)) is None:
            self._refuse_unknown(statement, mention)
        if mention.span is None:
            return row.predicates
        first, stop = self._indices(statement, mention, counters)
        self._check_within(statement, mention, stop, row.is_indexed, len(row.predicates), True)
        return row.predicates[first:stop]

    def bundle(self, statement: Statement, item: Item, counters: Counters, width: int) -> Bundle:
        """A constant is made to stand for `width` predicates, and for one in a list."""
        if isinstance(item, Mention):
            return self.predicates(statement, item, counters)
        if isinstance(item, Listed):
            parts = [self.bundle(statement, part, counters, 1) for part in item.parts]
            if sum(map(len, parts)) > MAX_WIDTH:
                raise statement.error(f"a list is past the limit of {MAX_WIDTH:,}", item.at)
            return bundled(parts)
        return self._constant(statement, item, width)

    def _constant(self, statement: Statement, written: Written, width: int) -> Bundle:
        if isinstance(written.value, bool) or (width == 1 and written.value in (0, 1)):
            return constant_bundle([int(written.value)] * width)
        try:
            return self._form_of(written.value, width, statement.line)
        except ValueError as error:
            raise statement.error(str(error), written.at) from None

    def _indices(self, statement: Statement, mention: Mention, counters: Counters) -> Sequence[int]:
        assert mention.span is not None
        first, last = (index_value(x, counters) for x in mention.span)
        if not 0 <= first <= last < MAX_WIDTH:
            written = f"{quoted(mention.name)}[{first}{f'..{last}' * (last != first)}]"
            cause = "a slice goes upward" if first > last else f"an index is 0 to {MAX_WIDTH - 1:,}"
            raise statement.error(f"this is {shown(written)}, but {cause}", mention.at)
        return first, last + 1

    def _check_within(
        self,
        statement: Statement,
        mention: Mention,
        stop: int,
        is_row: bool,
        width: int,
        ends: bool,
    ) -> None:
        name = quoted(mention.name)
        if not is_row:
            raise statement.error(f"{shown(name)} is one predicate, and has no index", mention.at)
        if ends and stop > width:
            message = f"there is no {shown(f'{name}[{stop - 1}]')}; the row ends at {width - 1}"
            raise statement.error(message, mention.at)

    def _refuse_unknown(self, statement: Statement, mention: Mention) -> NoReturn:
        name = quoted(mention.name)
        advice = f"; an input that keeps its value is {shown(f'{name} :- {name}')}"
        if self._is_block:
            advice = "; a block sees only its ports and its own predicates"
        hint = suggestion(mention.name, list(self.rows)) or advice
        raise statement.error(f"{shown(mention.name)} has no rule{hint}", mention.at)


def _check_driven(name: str, row: _Declared) -> None:
    """Every predicate of the row must have exactly one rule, or be one result."""
    reached, line = 0, 0

    def written(index: int) -> str:
        return shown(f"{quoted(name)}[{index}]" if row.is_indexed else name)

    for first, stop, statement, at in sorted(row.spans, key=lambda span: span[0]):
        if first < reached:
            lines = f"on line {line} and line {statement.line}"
            lines = "both on this line" if line == statement.line else lines
            raise statement.error(f"{written(first)} has two rules, {lines}; keep one", at)
        if first > reached:
            break
        reached, line = stop, statement.line
    if reached < row.width:
        hint = "; a row starts at index 0" * (reached == 0 and bool(row.spans))
        raise row.statement.error(f"{written(reached)} has no rule{hint}", row.at)
