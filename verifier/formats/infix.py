"""Formulas in the notations of other tools, read by operator precedence and without recursion."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from bnlogic.models import terms
from bnlogic.models.formula import Formula
from verifier.errors import InputError
from verifier.formats.bnet_functions import MAX_SYMBOLS
from verifier.formats.files import Source
from verifier.formats.scanner import shown

# The symbols that may be copied while one formula is put together.
_MAX_WORK = 20 * MAX_SYMBOLS


@dataclass(frozen=True)
class Token:
    text: str
    source: Source
    line: int
    column: int

    def error(self, message: str) -> InputError:
        return self.source.error(message, self.line, self.column)

    def expected(self, what: str) -> InputError:
        found = shown(self.text) if self.text else "the end of the line"
        return self.error(f"expected {what}, found {found}")


def tokens_of(source: Source, line: int, pattern: re.Pattern[str]) -> list[Token]:
    """The tokens of a line up to any comment, and then an empty one that stands for its end."""
    text = source.lines[line - 1].partition("#")[0].rstrip()
    found = [Token(x[0], source, line, x.start() + 1) for x in pattern.finditer(text)]
    return [*found, Token("", source, line, len(text) + 1)]


@dataclass(frozen=True)
class Notation:
    negation: str
    # From the loosest to the tightest. Each joins a whole chain of operands at once.
    connectives: Mapping[str, Callable[[list[Formula]], Formula]]

    def read(self, tokens: list[Token], atom: Callable[[Token], Formula]) -> Formula:
        """Read tokens that end with the empty one. `atom` reads a name or a constant."""
        rank = {sign: at for at, sign in enumerate(self.connectives)}
        operands: list[Formula] = []
        # The signs that wait for their last operand, each with the place of its first.
        waiting: list[tuple[Token, int]] = []
        wants_operand, work = True, 0
        for token in tokens:
            sign = token.text.lower()
            if wants_operand and sign in (self.negation, "("):
                waiting.append((token, len(operands)))
                continue
            if wants_operand:
                if sign in (*rank, ")", ""):
                    raise token.expected(f"a name, `{self.negation}` or `(`")
                operands.append(atom(token))
                wants_operand = False
                continue
            if sign not in (*rank, ")", ""):
                raise token.expected(f"{', '.join(map(shown, rank))} or the end of the formula")
            while waiting and (last := waiting[-1][0].text.lower()) != "(":
                if last != self.negation and rank[last] <= rank.get(sign, -1):
                    break
                first = waiting.pop()[1]
                joined = self.connectives.get(last, lambda x: terms.negate(x[0]))(operands[first:])
                operands[first:], work = [joined], work + len(joined)
                if len(joined) > MAX_SYMBOLS or work > _MAX_WORK:
                    limit = f"the limit of {MAX_SYMBOLS:,} symbols"
                    raise token.error(f"written out, this formula is past {limit}")
            if sign in rank:
                if not waiting or waiting[-1][0].text.lower() != sign:
                    waiting.append((token, len(operands) - 1))
                wants_operand = True
            elif sign and not waiting:
                raise token.error("this `)` closes nothing")
            elif waiting and not sign:
                raise waiting[-1][0].error("this `(` is never closed")
            elif waiting:
                waiting.pop()
        return operands[0]
