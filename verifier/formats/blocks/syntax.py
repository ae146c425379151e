"""References to rows and constants as they are written, and the `for` that repeats a statement."""

import math
from collections.abc import Iterator, Mapping
from itertools import product
from typing import NamedTuple

from bnlogic.numbers.system import Number
from verifier.formats.scanner import Statement, name_of, shown

MAX_WIDTH = 10**6
# This word stands for the indices of a one-hot form.
NUMBER = "number"

# The value of each counter of a `for`.
Counters = Mapping[str, int]
# A sum of whole multiples of counters. The counter "" is 1.
Index = tuple[tuple[int, str], ...]


class Mention(NamedTuple):
    """A name, alone or with the first and the last index of a slice."""

    name: str
    span: tuple[Index, Index] | None
    at: int


class Written(NamedTuple):
    """A number, `true` or `false`."""

    value: Number | bool
    at: int


class Listed(NamedTuple):
    parts: tuple[Mention | Written, ...]
    at: int


Item = Mention | Written | Listed


class Loop(NamedTuple):
    ranges: Mapping[str, range]

    @property
    def length(self) -> int:
        return math.prod(x.stop - x.start for x in self.ranges.values())

    def turns(self) -> Iterator[Counters]:
        for values in product(*self.ranges.values()):
            yield dict(zip(("", *self.ranges), (1, *values), strict=True))


_ONCE = Loop({})


def index_value(index: Index, counters: Counters) -> int:
    return sum(factor * counters[counter] for factor, counter in index)


def take_loop(statement: Statement) -> Loop:
    """Reads a closing `for i in 0..7, j in 0..3`, and takes it off the statement."""
    tokens, ranges = statement.tokens, dict[str, range]()
    if ".." not in tokens:
        return _ONCE
    starts = (
        at
        for at in range(1, len(tokens) - 2)
        if tokens[at].lower() == "for"
        and tokens[at + 2].lower() == "in"
        and name_of(tokens[at + 1]) is not None
    )
    if (start := next(starts, None)) is None:
        return _ONCE
    statement.at = start + 1
    while not ranges or statement.accept(","):
        if (counter := statement.name()) in ranges or counter.lower() == NUMBER:
            raise statement.error(
                f"{shown(counter)} is taken; choose another counter", statement.at - 1
            )
        statement.expect("in")
        first = statement.whole("the first value")
        statement.expect("..")
        ranges[counter] = range(first, statement.whole("the last value", least=first) + 1)
    statement.expect_end()
    del tokens[start:]
    statement.at = 0
    return Loop(ranges)


class ItemReader:
    """Reads at a statement's cursor."""

    def __init__(self, statement: Statement, loop: Loop, form_width: int | None) -> None:
        self._statement, self._loop, self._form_width = statement, loop, form_width

    def items(self) -> list[Item]:
        items = [self.item()]
        while self._statement.accept(","):
            items.append(self.item())
        return items

    def item(self) -> Item:
        statement, at = self._statement, self._statement.at
        if not statement.accept("["):
            return self._part()
        parts = [self._part()]
        while statement.accept(","):
            parts.append(self._part())
        statement.expect("]")
        return Listed(tuple(parts), at)

    def mention(self) -> Mention:
        statement, at = self._statement, self._statement.at
        name = statement.name()
        if not statement.accept("["):
            return Mention(name, None, at)
        if statement.peek().lower() == NUMBER:
            if self._form_width is None:
                raise statement.error(f"`{NUMBER}` needs a `system` line")
            statement.at += 1
            span: tuple[Index, Index] = (), ((self._form_width - 1, ""),)
        else:
            first = self._index()
            span = first, self._index() if statement.accept("..") else first
        statement.expect("]", "a slice is written `x[0..7]`")
        return Mention(name, span, at)

    def _part(self) -> Mention | Written:
        statement, at = self._statement, self._statement.at
        if name_of(token := statement.peek()) is not None:
            return self.mention()
        if token.lower() in ("true", "false"):
            statement.at += 1
            return Written(token.lower() == "true", at)
        if not statement.at_number():
            hint = "a formula needs a rule of its own" if token in ("!", "(") else ""
            statement.expected("a name or a constant", hint)
        return Written(statement.number(), at)

    def _index(self) -> Index:
        statement, terms, sign = self._statement, list[tuple[int, str]](), 1
        while sign:
            is_counter = name_of(statement.peek()) is not None
            factor = 1 if is_counter else statement.whole("an index")
            counter = statement.name() if is_counter or statement.accept("*") else ""
            if counter and counter not in self._loop.ranges:
                hint = f"end the statement with `for {counter} in 0..7`"
                raise statement.error(f"{shown(counter)} is no counter; {hint}", statement.at - 1)
            terms.append((sign * factor, counter))
            sign = statement.accept("+") or -statement.accept("-")
        return tuple(terms)
