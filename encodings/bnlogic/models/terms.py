"""Formulas under construction. Constants fold, and chains of one kind are joined."""

from collections.abc import Callable, Iterable

from bnlogic.models import formula
from bnlogic.models.formula import IMPLIES, NOT, Formula

NEVER: Formula = (formula.FALSE,)
ALWAYS: Formula = (formula.TRUE,)


def constant(bit: int) -> Formula:
    return ALWAYS if bit else NEVER


def is_literal(term: Formula) -> bool:
    """Whether the term is a constant, an atom or a negated atom."""
    return len(term) <= 2


def negate(term: Formula) -> Formula:
    if term[-1] == NOT:
        return term[:-1]
    return constant(term == NEVER) if term in (NEVER, ALWAYS) else (*term, NOT)


def all_of(terms: Iterable[Formula]) -> Formula:
    return _chain(terms, True)


def any_of(terms: Iterable[Formula]) -> Formula:
    return _chain(terms, False)


def both(first: Formula, second: Formula) -> Formula:
    return _chain((first, second), True)


def either(first: Formula, second: Formula) -> Formula:
    return _chain((first, second), False)


def if_else(condition: Formula, then: Formula, otherwise: Formula) -> Formula:
    if then == otherwise:
        return then
    if then == ALWAYS:
        return either(condition, otherwise)
    if otherwise == ALWAYS:
        return either(negate(condition), then)
    return either(both(condition, then), both(negate(condition), otherwise))


def differ(first: Formula, second: Formula) -> Formula:
    return if_else(first, negate(second), second)


def substitute(code: Formula, atom: Callable[[int], Formula]) -> Formula:
    def join(symbol: int, operands: list[Formula]) -> Formula:
        if symbol == NOT:
            return negate(operands[0])
        if symbol == IMPLIES:
            return either(negate(operands[0]), operands[1])
        return _chain(operands, formula.is_and(symbol))

    return formula.fold(code, lambda symbol: atom(symbol) if symbol >= 0 else (symbol,), join)


def _chain(terms: Iterable[Formula], conjunction: bool) -> Formula:
    neutral, decisive = (ALWAYS, NEVER) if conjunction else (NEVER, ALWAYS)
    kept = [term for term in terms if term != neutral]
    if decisive in kept:
        return decisive
    if len(kept) < 2:
        return kept[0] if kept else neutral
    code: list[int] = []
    count = 0
    for term in kept:
        code += term
        joins = term[-1] < IMPLIES and formula.is_and(term[-1]) == conjunction
        count += formula.operand_count(code.pop()) if joins else 1
    return (*code, formula.and_of(count) if conjunction else formula.or_of(count))
