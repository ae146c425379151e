"""Formulas as text, in both directions, without recursion."""

from collections import deque
from collections.abc import Callable, Mapping, Sequence
from typing import NoReturn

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


def format_formula(
    code: Formula, atom: Callable[[int], str], constants: Sequence[str] = ("false", "true")
) -> str:
    """Text that reads back as the same formula, with no bracket that it can do without."""
    # Deques of words, merged small into large, keep a deep formula from costing quadratic time.
    Text = tuple[int, deque[str]]

    def leaf(symbol: int) -> Text:
        return _TIGHT, deque([atom(symbol) if symbol >= 0 else constants[symbol == TRUE]])

    def bracketed(operand: Text, needed: int) -> deque[str]:
        binding, words = operand
        if binding < needed:
            words.appendleft("(")
            words.append(")")
        return words

    def join(symbol: int, operands: list[Text]) -> Text:
        if symbol == NOT:
            words = bracketed(operands[0], _TIGHT)
            words.appendleft("!")
            return _TIGHT, words
        if symbol == IMPLIES:
            binding, sign = _IMPLIES, " -> "
            parts = [bracketed(operands[0], _OR), operands[1][1]]
        else:
            binding, sign = (_AND, " & ") if formula.is_and(symbol) else (_OR, " | ")
            parts = [bracketed(operand, binding + 1) for operand in operands]
        words = parts[0]
        for part in parts[1:]:
            words.append(sign)
            if len(part) > len(words):
                part.extendleft(reversed(words))
                words = part
            else:
                words.extend(part)
        return binding, words

    return "".join(formula.fold(code, leaf, join)[1])
