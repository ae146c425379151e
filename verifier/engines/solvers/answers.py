"""The narrow door between the engines and everything else."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from bnlogic.aig.aig import Aig, Circuit
from bnlogic.aig.transition import TransitionSystem
from verifier.errors import GaveUp


@dataclass(frozen=True)
class Safe:
    """No run reaches a bad state."""

    method: str
    # From the latches, whether a state is in a set that has the start states, that a step does not
    # leave, and that has no bad state. Not every engine gives one.
    invariant: Circuit | None = field(default=None, compare=False, repr=False)
    # The k of a proof by k-induction.
    depth: int | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True)
class Unsafe:
    """The run with these parameters and inputs is in a bad state at this depth."""

    method: str
    parameters: list[int]
    depth: int
    # The inputs of each step up to `depth`. The list may be left empty for a system that has no
    # inputs.
    inputs: Sequence[Sequence[int]] = ()


Answer = Safe | Unsafe | GaveUp

# Called with n when no run has a bad state among its first n states.
DepthReport = Callable[[int], None]
Engine = Callable[[TransitionSystem, DepthReport], Answer]


class Prover(Protocol):
    """Decides literals of one graph, which may grow between the calls."""

    def __init__(self, aig: Aig, patterns: Mapping[int, int]) -> None:
        """`patterns` gives some leaves a word of SAMPLE_LANES values that are worth trying."""

    def find(self, literal: int) -> set[int] | None:
        """The leaves to make true, all others being false, so that the literal is; None if it
        never is.
        """
