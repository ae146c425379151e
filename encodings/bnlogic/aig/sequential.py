"""Sequential circuits as AIGER has them: latches, inputs in every round, and bad signals."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from bnlogic.aig.aig import Circuit


class Signals(NamedTuple):
    """The results of one round, as bits or as literals."""

    following: list[int]
    outputs: list[int]
    bad: list[int]
    constraints: list[int]


class Stimulus(NamedTuple):
    """The start of the latches that have no reset, and each round's inputs."""

    start: Sequence[int]
    inputs: Sequence[Sequence[int]]


@dataclass(frozen=True, kw_only=True)
class Sequential:
    # From the inputs and the latches to the fields of `Signals`, in their order.
    logic: Circuit
    # None for a latch that may start at either value.
    resets: Sequence[int | None]
    input_names: Sequence[str] = ()
    latch_names: Sequence[str]
    output_names: Sequence[str]
    bad_names: Sequence[str] = ()
    source: str = field(default="", compare=False)

    @property
    def free_names(self) -> list[str]:
        return [x for x, reset in zip(self.latch_names, self.resets, strict=True) if reset is None]

    @property
    def property_names(self) -> Sequence[str]:
        """Without a bad signal, every output is one, as in AIGER before 1.9."""
        return self.bad_names or self.output_names

    def start_state(self, free: Iterable[int]) -> list[int]:
        given = iter(free)
        return [next(given) if reset is None else reset for reset in self.resets]

    def split(self, results: list[int]) -> Signals:
        first = len(self.resets)
        second = first + len(self.output_names)
        third = second + len(self.bad_names)
        outputs = results[first:second]
        return Signals(results[:first], outputs, results[second:third] or outputs, results[third:])

    def run(self, stimulus: Stimulus) -> Iterator[tuple[list[int], Signals]]:
        """The plain simulator: each round's state and results, gate by gate as in the file."""
        state = self.start_state(stimulus.start)
        for given in stimulus.inputs:
            signals = self.split(self.logic.evaluate([*given, *state]))
            yield state, signals
            state = signals.following

    def first_bad_round(self, stimulus: Stimulus) -> int | None:
        """The first round with a bad signal, if the constraints hold up to that round and in it."""
        for round, (_, signals) in enumerate(self.run(stimulus)):
            if not all(signals.constraints):
                break
            if any(signals.bad):
                return round
        return None
