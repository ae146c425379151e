"""A few runs in the plain simulator. They can refute and they can suggest; they prove nothing."""

import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import cycle, islice

from bnlogic.hierarchy.runs import run_of
from bnlogic.models.domains import Input
from bnlogic.models.pairing import Pairing, Side
from bnlogic.products.alignment import RoundPair, round_ratio
from verifier.evidence.replay import Difference, Replay, steps_within
from verifier.runtime.effort import simulates

_SAMPLED_INPUTS = 8
_MOST_INPUTS = 64
_SAMPLED_OUTPUTS = 24
_ROUNDS_ALONE = 16
_LISTED_INPUTS = 4096


@dataclass
class Sample:
    difference: Difference | None = None
    # The rounds of outputs that agreed.
    rounds: set[RoundPair] = field(default_factory=set)
    # The rounds of outputs that agreed, run by run.
    runs: list[list[RoundPair]] = field(default_factory=list)
    longest_wait: int = 0
    # A lower bound of the computation delay.
    delay: int = 1

    def add(self, replay: Replay) -> None:
        self.difference = self.difference or replay.difference
        self.rounds.update(replay.rounds)
        self.runs += [replay.rounds] * (len(self.runs) < _MOST_INPUTS)
        self.longest_wait = max(self.longest_wait, replay.longest_wait)
        self.delay = max(self.delay, replay.delay)


def sample(pairing: Pairing, first: int | None, seconds: float) -> Sample:
    return sample_rounds(pairing, first, steps_within(pairing, seconds), _SAMPLED_INPUTS)


def sample_rounds(
    pairing: Pairing, first: int | None, budget: int, inputs: int = _MOST_INPUTS
) -> Sample:
    result = Sample()
    for given in islice(_random_inputs(pairing), inputs if simulates() else 0):
        if budget < 2 or result.difference:
            break
        replay = Replay(pairing, given, first).advance(budget // 2, _SAMPLED_OUTPUTS)
        budget -= replay.steps_taken + 1
        result.add(replay)
    return result


def sample_network(pairing: Pairing, side: Side, partner: Callable[[int], int] | None) -> Sample:
    """Sample one side alone, given a proof that the other prints in the `partner` round."""
    result, budget = Sample(), max(_ROUNDS_ALONE, 10**6 // side.model.step_cost)
    for given in islice(_random_inputs(pairing), _SAMPLED_INPUTS):
        run = run_of(side.model, side.own_inputs(given))
        for _ in range(2):
            if output := run.next_output(budget // 2):
                result.rounds.add(
                    (output.round, partner(output.round) if partner else output.round)
                )
        budget -= run.steps_taken
    result.delay = max(map(round_ratio, result.rounds), default=1)
    return result


def measure_delay(pairing: Pairing, bound: int, seconds: float) -> tuple[Sample, bool]:
    """Look for a run whose delay is `bound`. Also says whether every run was followed to its end,
    so that the sample's delay is the pair's.
    """
    result, budget = Sample(), steps_within(pairing, seconds)
    every_input = pairing.domain.all_inputs(len(pairing.left.inputs), _LISTED_INPUTS)
    for given in every_input or _random_inputs(pairing):
        if budget < 2 or result.delay >= bound or result.difference:
            return result, False
        replay = Replay(pairing, given, None)
        replay.advance(budget, _SAMPLED_OUTPUTS if every_input is None else budget)
        budget -= replay.steps_taken + replay.index + 1
        result.add(replay)
        if every_input is not None and not replay.agrees:
            return result, False
    return result, True


def _random_inputs(pairing: Pairing) -> Iterator[Input]:
    if pairing.assumption is not None:
        yield from cycle(pairing.assumption.examples)
    rng = random.Random(0)
    while True:
        yield tuple(pairing.domain.sample(rng) for _ in pairing.left.inputs)
