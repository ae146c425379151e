"""AEON's .aeon format, for models whose rules are all given. It is read like a .bnet file."""

import re
import unicodedata

from bnlogic.models import terms
from bnlogic.models.formula import Formula
from bnlogic.models.program import Program
from verifier.formats.bnet_functions import MAX_SYMBOLS
from verifier.formats.files import Source
from verifier.formats.infix import Notation, Token, tokens_of
from verifier.formats.names import suggestion
from verifier.formats.scanner import shown

_NAME = re.compile(r"[\w{}]+")
_REGULATION = re.compile(r"-[>|?]\??")
_TOKEN = re.compile(rf"{_NAME.pattern}|{_REGULATION.pattern}|<=>|=>|\S")
_CONSTANTS = {"true": terms.ALWAYS, "1": terms.ALWAYS, "false": terms.NEVER, "0": terms.NEVER}


def _parity(operands: list[Formula]) -> Formula:
    """The exclusive or of the operands. Pairing off keeps the formula balanced, and stops early if
    the result will be refused.
    """
    for at in range(0, 2 * len(operands) - 2, 2):
        if len(operands[-1]) <= MAX_SYMBOLS:
            operands.append(terms.differ(operands[at], operands[at + 1]))
    return operands[-1]


def _equivalence(operands: list[Formula]) -> Formula:
    return _parity([operands[0], *map(terms.negate, operands[1:])])


def _implication(operands: list[Formula]) -> Formula:
    """A chain groups to the right."""
    return terms.any_of([*map(terms.negate, operands[:-1]), operands[-1]])


_NOTATION = Notation(
    "!",
    {"<=>": _equivalence, "=>": _implication, "|": terms.any_of, "&": terms.all_of, "^": _parity},
)


def read_aeon(source: Source) -> Program:
    """The variables are in AEON's order, that of their names."""
    mentions: dict[str, Token] = {}
    regulated: dict[str, Token] = {}
    bodies: dict[str, list[Token]] = {}
    for line in range(1, len(source.lines) + 1):
        first, *rest = tokens_of(source, line, _TOKEN)
        if first.text == "$":
            name = _name(rest[0])
            if rest[1].text != ":":
                raise rest[1].expected("`:`")
            if name in bodies:
                earlier = bodies[name][0].line
                raise rest[0].error(f"{shown(name)} has a rule on line {earlier} too; keep one")
            mentions.setdefault(name, rest[0])
            bodies[name] = rest[2:]
        elif first.text:
            mentions.setdefault(_name(first), first)
            if not _REGULATION.fullmatch(rest[0].text):
                raise rest[0].expected(
                    "a regulation such as `->` or `-|`; a rule is `$NAME: FORMULA`"
                )
            mentions.setdefault(_name(rest[1]), rest[1])
            regulated.setdefault(_name(rest[1]), rest[1])
            if rest[2].text:
                raise rest[2].expected("the end of the line")
    if not mentions:
        raise source.error("the file has no rule; a rule is `$NAME: FORMULA`", 1, 1)
    for name, token in regulated.items():
        if name not in bodies:
            raise token.error(f"{shown(name)} has regulators and no rule; every rule must be given")
    places = {name: at for at, name in enumerate(sorted(mentions))}

    def atom(token: Token) -> Formula:
        if token.text in _CONSTANTS and token.text not in places:
            return _CONSTANTS[token.text]
        if (name := _name(token)) not in places:
            hint = (
                suggestion(name, list(places)) or "; parameters and unknown functions are not read"
            )
            raise token.error(f"{shown(name)} is no variable{hint}")
        return (places[name],)

    return Program(
        names=tuple(places),
        rules=tuple(
            _NOTATION.read(bodies[x], atom) if x in bodies else (at,) for x, at in places.items()
        ),
        initial={},
        printed=tuple(places.values()),
        source=source.name,
        lines=[(bodies[name][0] if name in bodies else mentions[name]).line for name in places],
    )


def _name(token: Token) -> str:
    if not _NAME.fullmatch(token.text):
        raise token.expected("a name")
    return unicodedata.normalize("NFC", token.text)
