"""Recursion on a stack of our own, since a function may have thousands of variables."""

from collections.abc import Generator
from typing import Any, TypeVar

T = TypeVar("T")

# A recursive function is a generator. It yields each inner call, and is sent that call's result.
Call = Generator[Any, Any, T]


def unwound(call: Call[T]) -> T:
    """Carry out a call, and return its result."""
    stack: list[Call[Any]] = [call]
    result: Any = None
    while stack:
        try:
            stack.append(stack[-1].send(result))
            result = None
        except StopIteration as end:
            stack.pop()
            result = end.value
    return result  # type: ignore[no-any-return]
