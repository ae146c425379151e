"""A circuit as an arithmetic unit: two operands go in, and some cycles later a result comes out."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count, islice
from typing import NamedTuple

from bnlogic.aig.aig import Aig
from bnlogic.aig.sequential import Sequential, Stimulus
from bnlogic.aig.words import Word


class Unrolled(NamedTuple):
    """The literals of one run."""

    state: Word
    inputs: list[Word]
    result: Word


@dataclass(frozen=True, kw_only=True)
class Unit:
    circuit: Sequential
    # Positions among the inputs, and among the outputs, the lowest bit first.
    operands: tuple[Sequence[int], Sequence[int]]
    result: Sequence[int]
    # The inputs that have one value in every cycle. Any other input may have any value.
    tied: Mapping[int, int]
    latency: int = 0

    def unrolled(
        self, aig: Aig, operands: Sequence[Word], from_reset: bool, warm_up: int
    ) -> Unrolled:
        """Unroll a run in which the operands are applied in cycle `warm_up` alone. Unless it is
        `from_reset`, the run starts in a set of states that has every reachable one.
        """
        known = self.circuit.resets if from_reset else self._constant_latches
        state = [aig.leaf() if value is None else value for value in known]
        cycles = islice(self._cycles(aig, state, operands, warm_up), warm_up + self.latency + 1)
        inputs, results = zip(*cycles, strict=True)
        return Unrolled(state, list(inputs), results[-1])

    def first_response(self, most: int) -> int | None:
        """The first cycle, up to `most`, in which the operands of cycle 0 reach the result."""
        aig = Aig()
        operands = [aig.leaves(len(each)) for each in self.operands]
        variables = {leaf >> 1 for each in operands for leaf in each}
        cycles = self._cycles(aig, aig.leaves(len(self.circuit.resets)), operands, 0)
        for cycle, (_, result) in enumerate(islice(cycles, most + 1)):
            if not variables.isdisjoint(aig.cone(result)):
                return cycle
        return None

    def result_of(self, stimulus: Stimulus) -> list[int]:
        """The result's bits in the last cycle, by the plain simulator."""
        *_, (_, signals) = self.circuit.run(stimulus)
        return [signals.outputs[at] for at in self.result]

    def _cycles(
        self, aig: Aig, state: Word, operands: Sequence[Word], applied: int
    ) -> Iterator[tuple[Word, Word]]:
        """The inputs and the result of each cycle."""
        places = zip(
            [*self.operands[0], *self.operands[1]], [*operands[0], *operands[1]], strict=True
        )
        given = dict(places)
        for cycle in count():
            inputs = self._inputs(aig, given if cycle == applied else {})
            signals = self.circuit.split(self.circuit.logic.build(aig, inputs + state))
            yield inputs, [signals.outputs[at] for at in self.result]
            state = signals.following

    def _inputs(self, aig: Aig, given: Mapping[int, int]) -> Word:
        known = {**self.tied, **given}
        return [
            known[x] if x in known else aig.leaf() for x in range(len(self.circuit.input_names))
        ]

    @cached_property
    def _constant_latches(self) -> list[int | None]:
        """The reset value of each latch that never leaves it, and None for the others."""
        known = list(self.circuit.resets)
        while any(value is not None for value in known):
            aig = Aig()
            state = [aig.leaf() if value is None else value for value in known]
            following = self.circuit.logic.build(aig, self._inputs(aig, {}) + state)
            kept = [x if x == y else None for x, y in zip(known, following, strict=False)]
            if kept == known:
                break
            known = kept
        return known
