"""Bit-parallel simulation: each lane of a word is one run."""

import random
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from typing import NamedTuple

from bnlogic.aig.transition import TransitionSystem
from bnlogic.lowering.inputs import SAMPLE_LANES, skewed_word
from verifier.engines.solvers.answers import Answer, DepthReport, Safe, Unsafe
from verifier.errors import GaveUp
from verifier.runtime.effort import simulates

METHOD = "simulation"

_LANE_BITS = 13
MAX_EXHAUSTIVE_BITS = 24
_RANDOM_BATCHES = 32
_MAX_DEPTH = 2**20
_WANDERED_STEPS = (32, 128, 1024)


class Batch(NamedTuple):
    """A word for each parameter, and the word that has a 1 in every lane."""

    parameters: Sequence[int]
    mask: int
    # The seed from which the inputs of the steps are drawn.
    seed: int = 0

    def inputs(self, system: TransitionSystem) -> Iterator[list[int]]:
        """Yield the words of the inputs for each step. In half of the lanes an input is even, and
        in the rest it seldom leaves one value, as a reset or an enable does.
        """
        draw = partial(random.Random(self.seed).getrandbits, self.mask.bit_length())
        habits = [(draw(), draw()) for _ in range(system.input_count)]
        while True:
            yield [usual ^ draw() & (even | draw() & draw() & draw()) for even, usual in habits]

    def counterexample(self, system: TransitionSystem, bad: int, depth: int) -> Unsafe:
        lane = (bad & -bad).bit_length() - 1
        steps = islice(self.inputs(system), depth + 1 if system.input_count else 0)
        setting, *inputs = ([x >> lane & 1 for x in row] for row in chain([self.parameters], steps))
        return Unsafe(METHOD, setting, depth, inputs)


def lanes_of(words: Sequence[int], lanes: int) -> list[str]:
    """Each lane's values, as a string of bits."""
    digits = "".join(f"{word:0{lanes}b}" for word in words)
    assert len(digits) == lanes * len(words)
    return [digits[place::lanes] for place in reversed(range(lanes))]


def moved_lanes(before: Sequence[int], after: Sequence[int]) -> int:
    """The lanes in which two states differ."""
    lanes = 0
    for then, now in zip(before, after, strict=True):
        lanes |= then ^ now
    return lanes


def sampled_batch(system: TransitionSystem) -> Batch:
    """Return SAMPLE_LANES runs to simulate. If the parameters are few, these are all the runs there
    are.
    """
    if not simulates():
        return Batch([word & 1 for word in system.samples], 1)
    if 1 << system.parameter_count <= SAMPLE_LANES:
        return next(exhaustive_batches(system.parameter_count, SAMPLE_LANES.bit_length() - 1))
    return Batch(system.samples, (1 << SAMPLE_LANES) - 1)


def frames(
    system: TransitionSystem, batch: Batch, inputs: Iterable[Sequence[int]] = ()
) -> Iterator[tuple[list[int], int, int]]:
    """Yield the state, `bad` and `finished` at depth 0, 1, 2, … The steps take `inputs` while those
    last, and then the batch's own.
    """
    state = system.start.evaluate(batch.parameters, batch.mask)
    for given in chain(inputs, batch.inputs(system)):
        *following, bad, finished = system.step.evaluate([*state, *given], batch.mask)
        yield state, bad, finished
        state = following


def check(system: TransitionSystem, report: DepthReport) -> Answer:
    """Follows runs until they repeat. That is a proof only where every run has been followed."""
    if system.input_count:
        return _wander(system)
    count = system.parameter_count
    exhaustive = count <= MAX_EXHAUSTIVE_BITS
    for batch in exhaustive_batches(count) if exhaustive else _random_batches(system):
        if (answer := _follow(system, batch)) is not None:
            return answer
    return Safe("exhaustive simulation") if exhaustive else GaveUp("sampling found nothing")


def _wander(system: TransitionSystem) -> Answer:
    """Simulate runs on random inputs, which never repeat: short ones first, then longer ones."""
    for batch, steps in zip(_random_batches(system), _WANDERED_STEPS, strict=False):
        for depth, (_, bad, _) in enumerate(islice(frames(system, batch), steps)):
            if bad:
                return batch.counterexample(system, bad, depth)
    return GaveUp("sampling found nothing")


def _follow(system: TransitionSystem, batch: Batch) -> Answer | None:
    """Simulate a batch. Returns None if every lane has finished or come back to an earlier state,
    and was never bad.
    """
    open_lanes, marked_depth, marked = batch.mask, -1, None
    for depth, (state, bad, finished) in enumerate(frames(system, batch)):
        if bad:
            return batch.counterexample(system, bad, depth)
        open_lanes &= ~finished
        if marked is not None:
            open_lanes &= moved_lanes(marked, state)
        if not open_lanes or depth == _MAX_DEPTH:
            break
        if depth > 2 * marked_depth:
            marked_depth, marked = depth, state
    return GaveUp("the runs are too long to simulate") if open_lanes else None


def exhaustive_batches(count: int, lane_bits: int | None = None) -> Iterator[Batch]:
    lane_bits = min(count, _LANE_BITS) if lane_bits is None else lane_bits
    mask = (1 << (1 << lane_bits)) - 1
    # Lane n has the binary digits of n.
    varied = [mask // ((1 << (1 << bit)) + 1) << (1 << bit) for bit in range(min(count, lane_bits))]
    for fixed in range(1 << count - len(varied)):
        yield Batch(
            varied + [mask * (fixed >> bit & 1) for bit in range(count - len(varied))], mask
        )


def _random_batches(system: TransitionSystem) -> Iterator[Batch]:
    yield sampled_batch(system)
    rng, lanes = random.Random(0), 1 << _LANE_BITS
    for seed in range(_RANDOM_BATCHES):
        yield Batch([skewed_word(rng, lanes) for _ in system.samples], (1 << lanes) - 1, seed)
