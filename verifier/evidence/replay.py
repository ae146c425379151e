"""Both sides of a pair on one input, compared output by output in the plain simulator."""

import math
from dataclasses import dataclass

from bnlogic.hierarchy.runs import run_of
from bnlogic.models.attention import Every
from bnlogic.models.base import STEP_OVERHEAD
from bnlogic.models.domains import Input
from bnlogic.models.pairing import Pairing
from bnlogic.models.simulator import RawOutput
from bnlogic.products.alignment import RoundPair, round_ratio

_ROUNDS_KEPT = 256


@dataclass(frozen=True)
class Difference:
    """On `input`, output number `index` is the first that differs. A side without it has None."""

    input: Input
    index: int
    outputs: tuple[RawOutput | None, RawOutput | None]
    replayed: bool = True

    @property
    def last_round(self) -> int:
        return max(output.round for output in self.outputs if output)


def steps_within(pairing: Pairing, seconds: float) -> int:
    """About how many rounds of both sides fit into that time. It depends on the models alone, so
    that what is done within such a budget is the same on every machine.
    """
    cost = sum(side.model.step_cost for side in pairing.sides)
    return int(seconds * 1e7 / cost)


class Replay:
    def __init__(self, pairing: Pairing, given: Input, first: int | None) -> None:
        self.pairing, self.input = pairing, given
        self.runs = [run_of(side.model, side.own_inputs(given)) for side in pairing.sides]
        self._first = math.inf if first is None else first
        # How many outputs have agreed, and the rounds of the earliest of them.
        self.index = 0
        self.rounds: list[RoundPair] = []
        self.difference: Difference | None = None
        # True once it is certain that the two sides agree on this input, or if it is left out.
        self.agrees = pairing.assumption is not None and not pairing.assumption.admits(given)
        # The computation delay on this input: a lower bound, and exact once `agrees`.
        self.delay = 1
        # The most rounds in a row that one side would wait in the stalling product.
        self.longest_wait = 0
        self._outputs: list[RawOutput | None] = [None, None]
        self._last: RoundPair = (-1, -1)
        self._marked: tuple[int, RoundPair] | None = None

    @property
    def settled(self) -> bool:
        return self.agrees or self.difference is not None

    @property
    def steps_taken(self) -> int:
        return max(run.steps_taken for run in self.runs)

    @property
    def seconds(self) -> float:
        """About the time taken so far. Like `steps_within`, it does not depend on the machine."""
        costs = (
            x.firings * x.model.round_cost / len(x.state) + STEP_OVERHEAD * x.steps_taken
            for x in self.runs
        )
        return (200 + sum(costs)) / 1e7

    @property
    def awaited(self) -> int | None:
        """The side whose next output is still sought while the other's is there."""
        if self.settled or self._outputs.count(None) != 1:
            return None
        return self._outputs.index(None)

    def round_after_last_output(self, side: int) -> int:
        return self._last[side] + 1

    def silence(self) -> Difference:
        """The difference, given that the awaited side is proved never to print again."""
        return Difference(self.input, self.index, (self._outputs[0], self._outputs[1]), False)

    def advance(self, max_steps: float, max_outputs: float = math.inf) -> "Replay":
        """Go on until the input is settled, or a run has taken `max_steps` in all."""
        while not self.settled and self.index < min(max_outputs, max_steps + 1):
            left, right = self._outputs = [
                output or run.next_output(max_steps)
                for output, run in zip(self._outputs, self.runs, strict=True)
            ]
            if any(
                x is None and not run.silent
                for x, run in zip((left, right), self.runs, strict=True)
            ):
                break
            if left is None and right is None:
                self.agrees = True
            elif (
                left is None or right is None or not self.pairing.agrees(left.values, right.values)
            ):
                self.difference = Difference(self.input, self.index, (left, right))
            else:
                self._agreed((left.round, right.round))
        return self

    def _agreed(self, rounds: RoundPair) -> None:
        gaps = [now - before for now, before in zip(rounds, self._last, strict=True)]
        self.longest_wait = max(self.longest_wait, abs(gaps[0] - gaps[1]))
        self.delay = max(self.delay, round_ratio(rounds))
        if len(self.rounds) < _ROUNDS_KEPT:
            self.rounds.append(rounds)
        self._outputs, self._last = [None, None], rounds
        self.index += 1
        self.agrees = self.index >= self._first or self._repeats(rounds)

    def _repeats(self, rounds: RoundPair) -> bool:
        """Whether both runs are where they were at an earlier output, so that the rest repeats."""
        periods = [run.period for run in self.runs]
        if not all(isinstance(run.model.attention.schedule, Every) for run in self.runs):
            return False
        if periods[0] is None or periods[1] is None:
            return False
        if self._marked is not None:
            index, (x, y) = self._marked
            cycle = (rounds[0] - x, rounds[1] - y)
            if cycle[0] % periods[0] == 0 and cycle[1] % periods[1] == 0:
                # The ratios of later rounds move steadily toward that of the cycle.
                self.delay = max(self.delay, round_ratio(cycle))
                return True
            if self.index <= 2 * index:
                return False
        self._marked = (self.index, rounds)
        return False
