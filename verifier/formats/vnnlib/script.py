"""Cuts SMT-LIB text into commands, each a tree of words and brackets."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from verifier.errors import InputError
from verifier.formats.files import Source
from verifier.formats.scanner import shown

# A comment, a string, a quoted symbol, VNN-LIB's list of indices, a word, or any other sign.
_TOKEN = re.compile(r';.*|(?:"[^"]*")+|\|[^|]*\||\[[^\][();]*\]|[^\s();"|[]+|\S')


@dataclass(slots=True)
class Word:
    # The offset in the text.
    at: int
    text: str


@dataclass(slots=True)
class Bracket:
    at: int
    items: list["Word | Bracket"] = field(default_factory=list)

    @property
    def head(self) -> str:
        return self.items[0].text if self.items and isinstance(self.items[0], Word) else ""


class Script:
    def __init__(self, source: Source) -> None:
        self._source, self._text = source, "\n".join(source.lines)

    def error(self, message: str, at: int) -> InputError:
        """An error at an offset in the text."""
        line, start = self._text.count("\n", 0, at) + 1, self._text.rfind("\n", 0, at)
        return self._source.error(message, line, at - start)

    def commands(self) -> Iterator[Bracket]:
        opened: list[Bracket] = []
        for token in _TOKEN.finditer(self._text):
            text, at = token[0], token.start()
            if text[0] == ";":
                continue
            if text == "(":
                opened.append(Bracket(at))
            elif not opened:
                raise self.error(f"expected `(`, found {shown(text)}", at)
            elif text in ('"', "|", "["):
                raise self.error(f"this `{text}` is never closed", at)
            elif text != ")":
                is_quoted = text[0] == "|" and len(text) > 2
                opened[-1].items.append(Word(at, text[1:-1] if is_quoted else text))
            elif len(opened) > 1:
                closed = opened.pop()
                opened[-1].items.append(closed)
            else:
                yield opened.pop()
        if opened:
            raise self.error("this `(` is never closed", opened[-1].at)
