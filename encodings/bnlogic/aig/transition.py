"""The transition system: all that an engine sees."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from bnlogic.aig.aig import FALSE, Aig, Circuit


@dataclass
class Latches:
    """State bits. Each has a leaf, a literal over the latches for its next value, and a literal
    over the parameters for its value in round 0.
    """

    current: list[int] = field(default_factory=list)
    next: list[int] = field(default_factory=list)
    initial: list[int] = field(default_factory=list)
    # For some leaves, the name in the user's file. Latches of one name are likely to be equal.
    names: dict[int, str] = field(default_factory=dict)

    def add(self, current: list[int], next: list[int], initial: list[int]) -> None:
        assert len(current) == len(next) == len(initial)
        self.current += current
        self.next += next
        self.initial += initial

    def next_by_variable(self) -> dict[int, int]:
        return {leaf >> 1: literal for leaf, literal in zip(self.current, self.next, strict=True)}


@dataclass(frozen=True)
class TransitionSystem:
    """A system with one run for each setting of its parameters, and of its inputs in every step.
    Programs and networks have no such inputs; AIGER circuits do.

    The question is whether any run ever reaches a bad state.
    """

    # From the parameters to the state at depth 0.
    start: Circuit
    # From a state and the inputs to the next state, then `bad`, then `finished`. A run is finished
    # when no state after this one is bad; that lets a bounded search be complete.
    step: Circuit
    # For each parameter a word of SAMPLE_LANES bits: settings worth simulating.
    samples: Sequence[int]
    # By position, the names of some latches.
    names: Mapping[int, str] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        aig: Aig,
        parameters: Sequence[int],
        samples: Sequence[int],
        latches: Latches,
        bad: int,
        finished: int = FALSE,
        inputs: Sequence[int] = (),
    ) -> "TransitionSystem":
        """Cut a system out of a graph. It keeps only the latches on which `bad` and `finished`
        depend.
        """
        needed = set(aig.cone([bad, finished], latches.next_by_variable()))
        kept = [index for index, leaf in enumerate(latches.current) if leaf >> 1 in needed]
        outputs = [*(latches.next[index] for index in kept), bad, finished]
        return cls(
            Circuit(aig, parameters, [latches.initial[index] for index in kept]),
            Circuit(aig, [*(latches.current[index] for index in kept), *inputs], outputs),
            samples,
            {
                at: name
                for at, x in enumerate(kept)
                if (name := latches.names.get(latches.current[x]))
            },
        )

    @property
    def parameter_count(self) -> int:
        return self.start.input_count

    @property
    def latch_count(self) -> int:
        return len(self.start.outputs)

    @property
    def input_count(self) -> int:
        return self.step.input_count - self.latch_count

    @property
    def size(self) -> int:
        return self.latch_count + len(self.step.gates)
