"""Single-fix rectification: a suspect is a signal whose other value mends a run that goes wrong.

A word has one bit for each run, its lane. The callers simulate the faults, since one has gates and
the other has rules that take many rounds. This chooses among the suspects that they find.
"""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import TypeVar

T = TypeVar("T")


def lanes_in(word: int) -> Iterator[int]:
    return (at for at, bit in enumerate(bin(word)[:1:-1]) if bit == "1")


def narrowed(
    suspects: list[T], failing: int, runs: int, mending: Callable[[int, list[T]], list[T]]
) -> list[T]:
    """The suspects that mend the first `runs` of the `failing` lanes. `mending` picks those that
    mend one lane. A lane that none mends has another fault, and is passed over.
    """
    for lane in islice(lanes_in(failing), runs):
        suspects = mending(lane, suspects) or suspects
    return suspects


def is_telling(word: int, wrong_bit: int, passing: int) -> bool:
    """Whether a signal has its wrong value in none of the lanes that go right."""
    return not passing & (word if wrong_bit else ~word)
