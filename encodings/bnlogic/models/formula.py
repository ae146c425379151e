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


def evaluate(formula: Formula, truth: Sequence[object]) -> int:
    """1 or 0, given each atom's truth. The simulator's inner loop, so it does not use `fold`."""
    stack: list[object] = []
    for code in formula:
        if code >= 0:
            stack.append(truth[code])
        elif code == NOT:
            stack[-1] = not stack[-1]
        elif code < IMPLIES:
            first = (code + 2) >> 1
            stack[first:] = [all(stack[first:]) if code & 1 else any(stack[first:])]
        elif code == IMPLIES:
            conclusion = stack.pop()
            stack[-1] = conclusion or not stack[-1]
        else:
            stack.append(code == TRUE)
    return 1 if stack[0] else 0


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
