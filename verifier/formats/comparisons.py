"""Comparisons in formulas: those of a network's attention, and those of a claim."""

import re
from collections.abc import Callable
from functools import partial
from itertools import pairwise

from bnlogic.models.attention import RELATIONS, Attention, Comparison, NodeValue
from bnlogic.models.conditions import Atom, Condition
from bnlogic.models.formula import Formula
from bnlogic.models.linear import LinearTerm, comparison_of
from bnlogic.numbers.text import parse_number
from verifier.formats.formulas import CONSTANTS, parse_formula
from verifier.formats.scanner import Statement

_ARITHMETIC = ("+", "-", "*", "/")
# No token of the scanner's has a space in it.
_TERM_BRACKET = "( "


def parse_attention(statement: Statement, variable: Callable[[Statement], int]) -> Attention:
    """Reads a network's `when` formula, whose comparisons have a name or a number on each side."""

    def side() -> LinearTerm:
        term = _operand(statement, variable)
        if statement.peek() in _ARITHMETIC:
            raise statement.error("an attention compares names and numbers; give the sum a node")
        return term

    comparisons: list[Atom] = []
    code = _parse(statement, comparisons, partial(_comparison, statement, side))
    plain = tuple(each for each in comparisons if isinstance(each, Comparison))
    return Attention(condition=code, comparisons=plain)


def parse_condition(
    statement: Statement, variable: Callable[[Statement], int], of_bits: bool
) -> Condition:
    """Reads to the statement's end. `variable` reads a name."""

    def predicate() -> Atom:
        node = NodeValue(variable(statement))
        if statement.peek() in (*RELATIONS, "="):
            raise statement.error("a program's atoms are its predicates, as in `a & !b`")
        return Comparison(node, "==", 1)

    comparisons: list[Atom] = []
    linear = partial(_comparison, statement, partial(_linear_term, statement, variable))
    if not of_bits:
        _mark_term_brackets(statement.tokens)
    code = _parse(statement, comparisons, predicate if of_bits else linear)
    return Condition(code, tuple(comparisons))


def _parse(statement: Statement, atoms: list[Atom], read_atom: Callable[[], Atom]) -> Formula:
    def operand(_: Statement) -> int:
        token = statement.peek().lower()
        if token in CONSTANTS and statement.peek(1) not in (*RELATIONS, *_ARITHMETIC):
            statement.at += 1
            return CONSTANTS[token]
        atoms.append(read_atom())
        return len(atoms) - 1

    return tuple(parse_formula(statement, {}, operand))


def _comparison(statement: Statement, side: Callable[[], LinearTerm]) -> Atom:
    left = side()
    if (relation := statement.peek()) not in RELATIONS:
        statement.expected("a comparison", "a network's atoms are like `a > 0` or `a == b`")
    statement.at += 1
    right = side()
    if statement.peek() in RELATIONS:
        raise statement.error("a comparison has two sides; write `0 <= a & a <= 1`")
    return comparison_of(left, relation, right)


def _mark_term_brackets(tokens: list[str]) -> None:
    """Respells each `(` that opens the left side of a comparison, so that the formula's parser
    leaves it to the term's. An operator of arithmetic or a relation follows its `)`.
    """
    opened: list[int] = []
    for at, (token, following) in enumerate(pairwise(tokens)):
        if token == "(":
            opened.append(at)
        elif token == ")" and opened:
            start = opened.pop()
            if following in (*RELATIONS, *_ARITHMETIC):
                tokens[start] = _TERM_BRACKET


def _operand(statement: Statement, variable: Callable[[Statement], int]) -> LinearTerm:
    if statement.at_number():
        return LinearTerm(constant=statement.number())
    return LinearTerm({variable(statement): 1})


def _linear_term(statement: Statement, variable: Callable[[Statement], int]) -> LinearTerm:
    """Reads sums, differences, products and quotients, with brackets to any depth."""
    # The sum so far, the product so far, and the position of the operator that follows that.
    total, product, operator = LinearTerm(), LinearTerm(constant=1), None
    outer: list[tuple[LinearTerm, LinearTerm, int | None]] = []
    while True:
        while statement.peek() in ("+", "-"):
            product = product.scaled(-1 if statement.peek() == "-" else 1)
            statement.at += 1
        if statement.accept("(") or statement.accept(_TERM_BRACKET):
            outer.append((total, product, operator))
            total, product, operator = LinearTerm(), LinearTerm(constant=1), None
            continue
        factor = _factor(statement, variable)
        while True:
            divides = operator is not None and statement.tokens[operator] == "/"
            try:
                product = product.over(factor) if divides else product.times(factor)
            except ValueError as error:
                raise statement.error(str(error), operator) from None
            if statement.peek() in ("*", "/"):
                operator, statement.at = statement.at, statement.at + 1
                break
            total.add(product)
            if statement.peek() in ("+", "-"):
                product, operator = LinearTerm(constant=1), None
                break
            if not outer:
                return total
            statement.expect(")")
            factor, (total, product, operator) = total, outer.pop()


def _factor(statement: Statement, variable: Callable[[Statement], int]) -> LinearTerm:
    """A number is read without the `/` after it, since `a/2/3` divides twice."""
    if not statement.at_number() or statement.peek(1) != "/":
        return _operand(statement, variable)
    try:
        number = parse_number(re.sub("[−–—‐‑]", "-", statement.peek()))
    except ValueError as error:
        raise statement.error(str(error)) from None
    statement.at += 1
    return LinearTerm(constant=number)
