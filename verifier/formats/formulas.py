"""Formulas as text, in both directions, without recursion."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NoReturn

from bnlogic.models import formula
from bnlogic.models.formula import FALSE, IMPLIES, NOT, TRUE, Formula, and_of, or_of
from verifier.formats.scanner import Statement

CONSTANTS = {"true": TRUE, "1": TRUE, "false": FALSE, "0": FALSE}

_WORDS = {"and": "&", "or": "|", "not": "!", "*": "&", "+": "|", "=>": "->"}


def parse_formula(
    statement: Statement,
    known: Mapping[str, int],
    atom: Callable[[Statement], int],
    end: int | None = None,
) -> list[int]:
    """Read from the cursor to `end`, by default that of the statement, into postfix.

    A token in `known` is that atom. For any other operand, `atom` is called with the cursor on
    it, and leaves the cursor after it.
    """
    tokens, at, end = statement.tokens, statement.at, end or len(statement.tokens)
    code: list[int] = []
    # Operators that wait for their last operand, in this bracket and in those around it.
    negations = ands = ors = implications = 0
    outer: list[tuple[int, int, int, int]] = []
    while True:
        token = tokens[at] if at < end else ""
        at += 1
        if token == "!":
            negations += 1
            continue
        if token == "(":
            outer.append((negations, ands, ors, implications))
            negations = ands = ors = implications = 0
            continue
        operand = known.get(token)
        if operand is None:
            statement.at = at - 1
            operand = atom(statement)
            at = statement.at
        code.append(operand)
        while True:
            if negations:
                code += [NOT] * negations
                negations = 0
            token = tokens[at] if at < end else ""
            at += 1
            if token == "&":
                ands += 1
                break
            if ands:
                code.append(and_of(ands + 1))
                ands = 0
            if token == "|":
                ors += 1
                break
            if ors:
                code.append(or_of(ors + 1))
                ors = 0
            if token == "->":
                implications += 1
                break
            if implications:
                code += [IMPLIES] * implications
            if token == ")" and outer:
                negations, ands, ors, implications = outer.pop()
            elif not token and not outer:
                return code
            else:
                statement.at = at - 1
                _refuse_operator(statement)


def _refuse_operator(statement: Statement) -> NoReturn:
    token, before = statement.peek(), statement.peek(-1).lower()
    if token == ")":
        raise statement.error("this `)` closes nothing")
    hint = ""
    if token.lower() in _WORDS or before == "not":
        word = before if before == "not" else token
        hint = f"write `{_WORDS[word.lower()]}` for `{word}`"
    elif token in (",", ";", ".") or statement.peek(1) == ":-":
        hint = "each statement needs a line of its own"
    elif token == "(":
        hint = "a formula has no functions"
    statement.expected("`&`, `|`, `->` or the end of the formula", hint)


# How tightly each kind of text binds.
_IMPLIES, _OR, _AND, _TIGHT = range(4)
_SIGNS = (" -> ", " | ", " & ")
_LONG = 2000
_Pieces = str | tuple["_Pieces", ...]


def format_formula(
    code: Formula, atom: Callable[[int], str], constants: Sequence[str] = ("false", "true")
) -> str:
    """Text that reads back as the same formula, with no bracket that it can do without."""
    # Each operand's binding, and its text in pieces. Those of a long formula are not joined before
    # the end, which keeps a deep one from costing quadratic time.
    bindings: list[int] = []
    texts: list[_Pieces] = []
    joined: Callable[[Sequence[Any]], _Pieces] = "".join if len(code) < _LONG else tuple
    for symbol in code:
        if symbol >= TRUE:
            bindings.append(_TIGHT)
            texts.append(atom(symbol) if symbol >= 0 else constants[symbol == TRUE])
        elif symbol == NOT:
            texts[-1] = joined(
                ("!", texts[-1]) if bindings[-1] == _TIGHT else ("!(", texts[-1], ")")
            )
            bindings[-1] = _TIGHT
        else:
            binding = _IMPLIES if symbol == IMPLIES else _AND if formula.is_and(symbol) else _OR
            count = 2 if symbol == IMPLIES else formula.operand_count(symbol)
            pieces: list[_Pieces] = []
            sign = _SIGNS[binding]
            for at in range(-count, 0):
                # An implication groups to the right.
                bare = bindings[at] > binding or (symbol == IMPLIES and at == -1)
                pieces += (sign, texts[at]) if bare else (sign, "(", texts[at], ")")
            bindings[-count:], texts[-count:] = [binding], [joined(pieces[1:])]
    words = []
    while texts:
        if isinstance(text := texts.pop(), str):
            words.append(text)
        else:
            texts += reversed(text)
    return "".join(words)
