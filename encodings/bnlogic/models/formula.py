"""Boolean formulas, in postfix so that no depth of nesting needs recursion.

A formula is a tuple of integers. A code ≥ 0 is an atom: a predicate's position in a program, or
a comparison's in a network's condition. The negative codes are the constants and connectives.
A chain such as `a & b & c` is one connective with three operands.
"""

from collections.abc import Callable, Sequence
from typing import TypeVar

Formula = tuple[int, ...]

FALSE, TRUE, NOT, IMPLIES = -1, -2, -3, -4

T = TypeVar("T")


def and_of(count: int) -> int:
    """The code that joins the last `count` ≥ 2 operands by `&`."""
    return -2 * count - 1


def or_of(count: int) -> int:
    return -2 * count - 2


def is_and(chain: int) -> bool:
    return chain & 1 == 1


def operand_count(chain: int) -> int:
    return (-chain - 1) >> 1


def atoms(formula: Formula) -> set[int]:
    return {code for code in formula if code >= 0}


def size(formula: Formula) -> int:
    """Atoms, constants and connectives, a chain of k operands having k − 1 connectives."""
    return len(formula) + sum(operand_count(code) - 2 for code in formula if code < IMPLIES)


def depth(formula: Formula) -> int:
    """The deepest nesting of connectives, a chain counting as a balanced tree."""

    def nest(_: int, operands: list[int]) -> int:
        return max(operands) + max(1, (len(operands) - 1).bit_length())

    return fold(formula, lambda _: 0, nest)


def fold(formula: Formula, leaf: Callable[[int], T], join: Callable[[int, list[T]], T]) -> T:
    """Compute bottom up: `leaf` gets an atom or a constant, `join` a connective and its
    operands.
    """
    stack: list[T] = []
    for code in formula:
        if code >= TRUE:
            stack.append(leaf(code))
        else:
            count = 1 if code == NOT else 2 if code == IMPLIES else operand_count(code)
            stack[-count:] = [join(code, stack[-count:])]
    return stack[0]


class Branches:
    """A formula as a chain of tests, which reads only the atoms that its value depends on."""

    __slots__ = ("_first", "_tests")

    def __init__(self, formula: Formula) -> None:
        # An atom, and where to go if it is true and if it is false: to a test, or to a constant.
        tests: list[tuple[int, int, int]] = []
        # The operands are met from the last. None stands for the start of the one to the right.
        exits: list[tuple[int | None, int | None]] = [(TRUE, FALSE)]
        first = FALSE
        for code in reversed(formula):
            if_true, if_false = exits.pop()
            yes, no = first if if_true is None else if_true, first if if_false is None else if_false
            if code >= 0:
                first = len(tests)
                tests.append((code, yes, no))
            elif code >= TRUE:
                first = yes if code == TRUE else no
            elif code == NOT:
                exits.append((no, yes))
            elif code == IMPLIES:
                exits += (None, yes), (yes, no)
            else:
                exits += [(None, no) if is_and(code) else (yes, None)] * (operand_count(code) - 1)
                exits.append((yes, no))
        self._first, self._tests = first, tests

    def evaluate(self, truth: Sequence[object]) -> int:
        """1 or 0, given each atom's truth."""
        at, tests = self._first, self._tests
        while at >= 0:
            atom, yes, no = tests[at]
            at = yes if truth[atom] else no
        return 1 if at == TRUE else 0


def fold_sides(
    formula: Formula,
    leaf: Callable[[int], tuple[T, T]],
    meet: Callable[[Sequence[T]], T],
    join: Callable[[Sequence[T]], T],
) -> tuple[T, T]:
    """Where a formula can be true and where it can be false, given that of each leaf."""

    def combined(code: int, operands: list[tuple[T, T]]) -> tuple[T, T]:
        if code in (NOT, IMPLIES):
            operands[0] = operands[0][1], operands[0][0]
        if code == NOT:
            return operands[0]
        true, false = zip(*operands, strict=True)
        return (
            (meet(true), join(false))
            if code != IMPLIES and is_and(code)
            else (join(true), meet(false))
        )

    return fold(formula, leaf, combined)
