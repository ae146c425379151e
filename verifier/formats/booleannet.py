"""BooleanNet's format: start values like `A = B = True`, and rules like `A* = B and not C`."""

import re
import unicodedata

from bnlogic.models import terms
from bnlogic.models.formula import Formula
from bnlogic.models.program import Program
from verifier.formats.files import Source
from verifier.formats.infix import Notation, Token, tokens_of
from verifier.formats.scanner import shown

# A name may have `+` and `-` in it, as `Ca2+` and `IL-2` do.
_NAME = re.compile(r"\w[\w+\-.]*")
_TOKEN = re.compile(rf"{_NAME.pattern}|\S")
_NOTATION = Notation("not", {"or": terms.any_of, "and": terms.all_of})
_BITS = {"true": 1, "1": 1, "false": 0, "0": 0}
_RANDOM = "random"


def read_booleannet(source: Source) -> Program:
    """A variable without a rule keeps its value. Such variables come last."""
    bodies: dict[str, list[Token]] = {}
    starts: dict[str, Token] = {}
    ranks = set()
    for line in range(1, len(source.lines) + 1):
        tokens = tokens_of(source, line, _TOKEN)
        if tokens[0].text.isdecimal() and tokens[1].text == ":":
            ranks.add(tokens[0].text)
            tokens = tokens[2:]
        elif not tokens[0].text:
            continue
        name = _name(tokens[0])
        if [token.text for token in tokens[1:3]] != ["*", "="]:
            starts |= _start_values(tokens)
        elif name in bodies:
            earlier = bodies[name][0].line
            raise tokens[0].error(f"{shown(name)} has a rule on line {earlier} too; keep one")
        else:
            bodies[name] = tokens[3:]
    if not bodies:
        raise source.error("the file has no rule; a rule is `NAME* = FORMULA`", 1, 1)
    lines = {name: body[0].line for name, body in bodies.items()}
    lines |= {name: value.line for name, value in starts.items() if name not in bodies}
    places = {name: at for at, name in enumerate(lines)}

    def atom(token: Token) -> Formula:
        if token.text.lower() in _BITS:
            return terms.constant(_BITS[token.text.lower()])
        if token.text.lower() == _RANDOM:
            raise token.error("a rule with `Random` is not supported; every rule is deterministic")
        lines.setdefault(_name(token), token.line)
        return (places.setdefault(_name(token), len(places)),)

    rules = [_NOTATION.read(body, atom) for body in bodies.values()]
    values = {places[name]: token.text.lower() for name, token in starts.items()}
    initial = {variable: _BITS[word] for variable, word in values.items() if word != _RANDOM}
    if initial:
        source.notes.append(
            f"{source.name} gives start values to {len(initial)} of its {len(places)} variables; "
            "--all-states ignores them"
        )
    if len(ranks) > 1:
        source.notes.append(f"{source.name}: the ranks are ignored, as all rules fire at once")
    return Program(
        names=tuple(places),
        rules=(*rules, *((at,) for at in range(len(rules), len(places)))),
        initial=initial,
        printed=tuple(places.values()),
        source=source.name,
        lines=list(lines.values()),
    )


def _start_values(tokens: list[Token]) -> dict[str, Token]:
    """Read `A = B = VALUE`. As in BooleanNet, a later line overrides an earlier one."""
    names = []
    while tokens[0].text and tokens[1].text == "=":
        names.append(_name(tokens[0]))
        tokens = tokens[2:]
    if not names:
        raise tokens[1].expected("`* =`; in BooleanNet's format a rule is `NAME* = FORMULA`")
    if tokens[0].text.lower() not in (*_BITS, _RANDOM) or tokens[1].text:
        raise tokens[0].error("a start value is `True`, `False` or `Random`, and a rule has `* =`")
    return dict.fromkeys(names, tokens[0])


def _name(token: Token) -> str:
    reserved = (*_BITS, _RANDOM, _NOTATION.negation, *_NOTATION.connectives)
    if not _NAME.fullmatch(token.text) or token.text.lower() in reserved:
        raise token.expected("a name")
    return unicodedata.normalize("NFC", token.text)
