"""Cuts a source into statements, and each statement into tokens.

Tokens are bare strings, since files run to millions of them. A token's position is worked out
again only when an error needs it.
"""

import re
import unicodedata
from collections.abc import Iterator
from itertools import islice
from typing import NoReturn

from bnlogic.numbers.system import Number
from bnlogic.numbers.text import parse_number
from verifier.errors import InputError
from verifier.formats.files import Source

MAX_ROUND = 10**100

_SPELLINGS = {
    **dict.fromkeys(("~", "¬"), "!"),
    **dict.fromkeys(("&&", "∧"), "&"),
    **dict.fromkeys(("||", "∨"), "|"),
    **dict.fromkeys("−–—‐‑", "-"),
    **{f":{dash}": ":-" for dash in "−–—‐‑"},
    **{f"{dash}>": "->" for dash in "−–—‐‑"},
    "→": "->",
    "≤": "<=",
    "≥": ">=",
    "≠": "!=",
    "⊤": "true",
    "⊥": "false",
}
_CONTINUING = frozenset(
    (":-", "!", "&", "|", "->", "+", "-", "*", "/", "^", "=", "<", "<=", ">", ">=", "==", "!=")
)
_ENDINGS = (",", ".", ";")
_OPENING_QUOTES = '"“”„'

_DASH = "[-−–—‐‑]"
_INVISIBLE = "\u200b\u2060\ufeff"
# Python's \w leaves out combining marks, which many scripts need. So a word takes in every
# non-ASCII character that has no other use, and `is_name` has the last word.
_WORD = rf"[^\x00-/:-@\[-^`{{-\x7f\s{_INVISIBLE}¬∧∨−–—‐‑→≤≥≠⊤⊥“”„]"
_SIGNS = rf'\#.*|"[^"]*"|[“”„][^"“”]*["“”]|:{_DASH}|{_DASH}>|&&|\|\||\.\.|[<>=!]=|[^\s{_INVISIBLE}]'
_NUMBER = rf"(?:[0-9]+(?:\.[0-9]+|\.(?=\*|[eE][-+0-9]))?|\.[0-9]+)(?:[eE](?:\+|{_DASH})?[0-9]+)?"
TOKEN = re.compile(rf"[A-Za-z_]{_WORD}*|[()]|{_NUMBER}(?!{_WORD})|{_WORD}+|{_SIGNS}")
# In a .bnet file a name may have dots, and may start with a digit.
BNET_TOKEN = re.compile(rf"{_WORD}+(?:\.{_WORD}*)*|{_SIGNS}")
# Such a rule has the same tokens under either pattern, and splitting finds them sooner.
_IS_PLAIN_RULE = re.compile(r"\w+ :- [\w ()!&|]*", re.ASCII).fullmatch
_IS_NUMBER = re.compile(_NUMBER).fullmatch


def is_name(text: str) -> bool:
    """Whether text can stand as a name without quotes."""
    if text.isascii():
        return text.isidentifier() and text.lower() not in ("true", "false")
    kinds = [unicodedata.category(letter) for letter in text.replace("_", "a")]
    return kinds[0][0] == "L" and all(kind[0] in "LM" or kind in ("Nd", "Nl") for kind in kinds)


def name_of(token: str) -> str | None:
    """The name that a token spells, or None if it is no name."""
    if len(token) > 2 and token[0] in _OPENING_QUOTES:
        return unicodedata.normalize("NFC", token[1:-1])
    if is_name(token):
        return token if token.isascii() else unicodedata.normalize("NFC", token)
    return None


def is_number(token: str) -> bool:
    return _IS_NUMBER(token) is not None


def shown(text: str) -> str:
    """A user's text in backquotes, cut to a length that a message can carry."""
    return f"`{text}`" if len(text) <= 60 else f"`{text[:57]}...`"


class Statement:
    """One statement's tokens, with a cursor for the parsers."""

    __slots__ = ("at", "commas_between_numbers", "line", "pattern", "source", "tokens")

    def __init__(self, source: Source, line: int, tokens: list[str], pattern: re.Pattern[str]):
        self.source, self.line, self.tokens, self.pattern = source, line, tokens, pattern
        self.at = 0
        # Where this is False, `0,5` is taken for a decimal comma and refused.
        self.commas_between_numbers = False

    def anchor(self) -> "Statement":
        """A copy that can locate errors without keeping the tokens alive."""
        return Statement(self.source, self.line, [], self.pattern)

    def error(self, message: str, at: int | None = None) -> InputError:
        """An error at a token, by default the cursor's, or just past the last token."""
        at = self.at if at is None else at
        past_end = bool(self.tokens) and at >= len(self.tokens)
        line, match = next(islice(self._matches(), len(self.tokens) - 1 if past_end else at, None))
        return self.source.error(message, line, 1 + (match.end() if past_end else match.start()))

    def _matches(self) -> Iterator[tuple[int, re.Match[str]]]:
        for line in range(self.line, len(self.source.lines) + 1):
            for match in self.pattern.finditer(self.source.lines[line - 1]):
                if match[0][0] != "#":
                    yield line, match

    def expected(self, what: str, hint: str = "") -> NoReturn:
        token = self.peek()
        if token in _OPENING_QUOTES and token:
            raise self.error("this quote is not closed on its line")
        if token[:1].isdigit() and not is_number(token) and not hint:
            hint = "a name that starts with a digit needs quotes, and a product needs `*`"
        found = shown(token) if token else "the end of the statement"
        raise self.error(f"expected {what}, found {found}" + (f"; {hint}" if hint else ""))

    def peek(self, ahead: int = 0) -> str:
        """The token at the cursor, or "" past the end."""
        at = self.at + ahead
        return self.tokens[at] if at < len(self.tokens) else ""

    def accept(self, word: str) -> bool:
        """Step over a sign or a keyword, in any letter case, if it is next."""
        found = self.peek().lower() == word
        self.at += found
        return found

    def expect(self, word: str, hint: str = "") -> None:
        if not self.accept(word):
            self.expected(f"`{word}`", hint)

    def expect_end(self, hint: str = "") -> None:
        if self.peek():
            self.expected("the end of the statement", hint)

    def name(self) -> str:
        name = name_of(self.peek())
        if name is None:
            constant = self.peek().lower() in ("true", "false")
            self.expected("a name", "it is a name only in quotes" if constant else "")
        self.at += 1
        return name

    def choice(self, *words: str) -> str:
        word = self.peek().lower()
        if word not in words:
            *others, last = (f"`{each}`" for each in words)
            self.expected(f"{', '.join(others)} or {last}")
        self.at += 1
        return word

    def whole(self, what: str, least: int = 0) -> int:
        token = self.peek()
        if not (token.isascii() and token.isdigit()):
            self.expected(f"{what}, a whole number")
        if len(token) > 200 or int(token) > MAX_ROUND:
            raise self.error(f"{what} is past the limit of 10^100")
        if int(token) < least:
            raise self.error(f"{what} is at least {least}")
        self.at += 1
        return int(token)

    def at_number(self) -> bool:
        return is_number(self.peek(self.peek() in ("+", "-")))

    def number(self) -> Number:
        """A decimal or a ratio, with or without a sign."""
        if not self.at_number():
            self.expected("a number")
        start = self.at
        self.at += 2 if self.peek() in ("+", "-") else 1
        if self.accept("/"):
            if not is_number(self.peek()):
                self.expected("a number after `/`")
            self.at += 1
        if self.peek() == "," and self.peek(1).isdigit() and not self.commas_between_numbers:
            raise self.error("a decimal is written with a point, as in `0.5`")
        try:
            return parse_number(re.sub(_DASH, "-", "".join(self.tokens[start : self.at])))
        except ValueError as error:
            raise self.error(str(error), start) from None


def statements(source: Source, pattern: re.Pattern[str] = TOKEN) -> Iterator[Statement]:
    """Each statement, with operators in their plain spelling and without its closing mark."""
    current: Statement | None = None
    depth = 0
    for number, text in enumerate(source.lines, 1):
        if not (tokens := _tokens(text, pattern)):
            continue
        if current is None:
            current = Statement(source, number, tokens, pattern)
        elif ":-" in tokens:
            raise _unfinished(current, depth)
        else:
            current.tokens += tokens
        depth += tokens.count("(") - tokens.count(")")
        if depth <= 0 and tokens[-1] not in _CONTINUING:
            if tokens[-1] in _ENDINGS:
                current.tokens.pop()
            if current.tokens:
                yield current
            current, depth = None, 0
    if current is not None:
        raise _unfinished(current, depth)


def _tokens(line: str, pattern: re.Pattern[str]) -> list[str]:
    respelled = not line.isascii() or "~" in line or "&&" in line or "||" in line
    if not respelled and _IS_PLAIN_RULE(line):
        line = line.replace("(", " ( ").replace(")", " ) ").replace("!", " ! ")
        return line.replace("&", " & ").replace("|", " | ").split()
    tokens: list[str] = pattern.findall(line)
    if tokens and tokens[-1][0] == "#":
        tokens.pop()
    return [_SPELLINGS.get(token, token) for token in tokens] if respelled else tokens


def _unfinished(statement: Statement, depth: int) -> InputError:
    tokens = statement.tokens
    if depth <= 0:
        return statement.error(f"nothing follows this `{tokens[-1]}`", len(tokens) - 1)
    opened = []
    for at, token in enumerate(tokens):
        if token == "(":
            opened.append(at)
        elif token == ")" and opened:
            opened.pop()
    return statement.error("this `(` is never closed", opened[-1])
