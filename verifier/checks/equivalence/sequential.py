"""The search for a proof of equivalence, or for a difference that the plain simulator confirms.

Two views of the pair are checked side by side. The macro-step view is cheap, but rests on a guess
at their alignment. The stalling product always applies; its bound on waiting is raised until it
holds, or until the simulator finds that a side has fallen silent.
"""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice

from bnlogic.aig.aig import TRUE
from bnlogic.lowering.machine import LoweredPair
from bnlogic.lowering.pair import lower_pair
from bnlogic.models.network import Network
from bnlogic.models.pairing import Kind, Pairing
from bnlogic.models.self_feeding import SelfFeedingCircuit
from bnlogic.products.alignment import Alignment
from bnlogic.products.macro_step import macro_step_system
from bnlogic.products.stalling import printing_system, stalling_product
from bnlogic.products.timers import with_timer_as_schedule
from verifier.checks.equivalence import alignments
from verifier.checks.equivalence.liveness import await_output
from verifier.checks.equivalence.outcomes import (
    Basis,
    Outcome,
    Proof,
    Refutation,
    Settings,
    Stalling,
)
from verifier.engines.safety.portfolio import Portfolio, head_start
from verifier.engines.solvers.answers import Safe, Unsafe
from verifier.errors import NO_REPLAY, GaveUp, ToolFault
from verifier.evidence.replay import Replay
from verifier.evidence.sampling import Sample, sample
from verifier.results import Delay
from verifier.runtime.workers import Pool

_FIRST_SAMPLE_SECONDS = 0.05
_SECOND_SAMPLE_SECONDS = 1.0
_MAX_ALIGNMENTS = 8
# In binary, a network's nodes are first followed for only so many values each.
_VALUE_CAPS = (3, 15)


def search(pairing: Pairing, settings: Settings) -> Outcome:
    seen = sample(pairing, settings.first, _FIRST_SAMPLE_SECONDS)
    if seen.difference is not None:
        return Refutation("simulation", seen.difference)
    for cap in value_caps(pairing):
        lowered = lower_pair(pairing, cap)
        if any(isinstance(side.model, SelfFeedingCircuit) for side in pairing.sides):
            lowered = with_timer_as_schedule(lowered)
        with Pool() as pool:
            outcome = _Search(pairing, lowered, settings, seen, pool).run()
        if outcome is not None and (lowered.exact or not isinstance(outcome, GaveUp)):
            return outcome
        if lowered.exact:
            break
    raise ToolFault(NO_REPLAY)


def value_caps(pairing: Pairing) -> tuple[int | None, ...]:
    on_bits = any(x.form and isinstance(x.model, Network) for x in pairing.sides)
    return (*(_VALUE_CAPS if pairing.kind is Kind.IN_BINARY or on_bits else ()), None)


@dataclass(frozen=True)
class OutputCount:
    """Says how many outputs a bound on the rounds covers. A bound that ends before the first output
    would otherwise reassure the user for nothing.
    """

    lowered: LoweredPair
    seen: Sample
    first: int | None

    def by(self, last: int, side: int | None = None) -> str:
        """The end of a sentence on the outputs up to round `last` of both sides, or of `side`."""
        machines = self.lowered.machines
        count, where = min(x.schedule.count_before(last + 1) for x in machines), ""
        if any(machine.condition != TRUE for machine in machines):
            runs = ([max(x) if side is None else x[side] for x in run] for run in self.seen.runs)
            count = max((bisect_right(rounds, last) for rounds in runs), default=0)
            where = " in the runs that were simulated"
        count = min(count, self.first or count)
        if not count:
            return f"; none comes that early{where}, so no output was compared"
        return f": {count:,} output{'' if count == 1 else 's'}{where}"


class _Search:
    def __init__(
        self, pairing: Pairing, lowered: LoweredPair, settings: Settings, seen: Sample, pool: Pool
    ) -> None:
        self._pairing, self._lowered, self._seen, self._pool = pairing, lowered, seen, pool
        self._first, self._choice = settings.first, settings.choice
        self._established = settings.established
        self._alignments = islice(self._distinct_alignments(), _MAX_ALIGNMENTS)
        self._aligned: tuple[Alignment, Portfolio] | None = None
        self._product: Portfolio | None = None
        self._max_wait = 0
        self._count = OutputCount(lowered, seen, settings.first)
        self._outputs_established = 0

    def run(self) -> Outcome | None:
        """Search until there is an outcome. None if the product's counterexample is not real."""
        self._next_alignment()
        self._pool.after(head_start(len(self._lowered.aig)), self._start_product, self)
        while self._seen.difference is None:
            self._pool.run(self._has_answer)
            if self._aligned and (answer := self._aligned[1].answer):
                alignment = self._aligned[0]
                if isinstance(answer, Safe):
                    return self._proof(
                        f"macro-step {answer.method}", self._aligned_delay(alignment), alignment
                    )
                if isinstance(answer, Unsafe):
                    rounds = max(alignment.start) + (answer.depth + 1) * max(alignment.step)
                    if difference := self._replay(answer, 2 * rounds + 64).difference:
                        return Refutation(answer.method, difference)
                self._next_alignment()
            elif self._product and (answer := self._product.answer):
                if isinstance(answer, Safe):
                    # The n-th outputs are at most (n + 1)·wait apart, and none is before round n.
                    delay = Delay(2 * self._max_wait + 1, False)
                    return self._proof(answer.method, delay, Stalling(self._max_wait))
                if isinstance(answer, GaveUp):
                    if self._aligned is None:
                        return answer
                    self._pool.run(lambda: self._aligned and self._aligned[1].answer)
                    continue
                replay = self._replay(answer, answer.depth + 1)
                explained = replay.longest_wait > self._max_wait
                if replay.awaited is not None and not explained:
                    if difference := await_output(replay, self._lowered):
                        return Refutation(answer.method, difference)
                    self._seen.add(replay)
                if replay.difference is not None:
                    return Refutation(answer.method, replay.difference)
                if replay.longest_wait <= self._max_wait:
                    return None
                self._start_product()
        return Refutation("simulation", self._seen.difference)

    def _has_answer(self) -> bool:
        portfolios = (self._aligned and self._aligned[1], self._product)
        return any(portfolio and portfolio.answer for portfolio in portfolios)

    def _proof(self, method: str, delay: Delay, basis: Basis) -> Proof:
        lowered = self._lowered
        printing = partial(printing_system, lowered.aig, lowered.parameters, lowered.left)
        always = lowered.left.condition == TRUE
        return Proof(method, delay, self._seen, None if always else printing, basis, lowered.exact)

    def _replay(self, answer: Unsafe, steps: int) -> Replay:
        given = self._lowered.parameters.decode(answer.parameters)
        replay = Replay(self._pairing, given, self._first).advance(steps)
        self._seen.add(replay)
        return replay

    def _start_product(self) -> None:
        self._max_wait = max(self._seen.longest_wait, 2 * self._max_wait)
        system = stalling_product(self._lowered, self._max_wait, self._first)
        self._product = Portfolio(self._pool, system, self._choice, self._product_deepened)

    def _product_deepened(self, depth: int) -> None:
        # Each step of the product is a round of at least one side.
        if depth > 1 and not self._outputs_established:
            last = (depth - 1) // 2
            self._established(
                f"no difference between outputs that both sides print by round {last}"
                + self._count.by(last)
            )

    def _distinct_alignments(self) -> Iterator[Alignment]:
        left, right = self._lowered.machines
        tried: set[Alignment] = set()

        def fresh(alignments: Iterator[Alignment]) -> Iterator[Alignment]:
            for alignment in alignments:
                if alignment not in tried:
                    tried.add(alignment)
                    yield alignment

        yield from fresh(
            alignments.scheduled_alignments(left.schedule, right.schedule, self._seen.rounds)
        )
        if len(self._seen.rounds) < 8:
            longer = sample(self._pairing, self._first, _SECOND_SAMPLE_SECONDS)
            self._seen.rounds |= longer.rounds
            self._seen.runs += longer.runs
            self._seen.difference = self._seen.difference or longer.difference
        yield from fresh(alignments.observed_alignments(self._seen.rounds))

    def _next_alignment(self) -> None:
        self._aligned = None
        for alignment in self._alignments:
            system = macro_step_system(self._lowered, alignment)
            if system is not None:
                deepened = partial(self._aligned_deepened, alignment)
                self._aligned = alignment, Portfolio(self._pool, system, self._choice, deepened)
                return

    def _is_unconditional(self) -> bool:
        return all(machine.condition == TRUE for machine in self._lowered.machines)

    def _aligned_delay(self, alignment: Alignment) -> Delay:
        return Delay(alignment.delay_bound(self._lowered.left.schedule), self._is_unconditional())

    def _aligned_deepened(self, alignment: Alignment, depth: int) -> None:
        end, schedule = alignment.start[0] + depth * alignment.step[0], self._lowered.left.schedule
        count = schedule.count_before(end)
        if count > self._outputs_established:
            self._outputs_established = count
            source = self._pairing.left.model.source
            self._established(
                f"no difference in the first {count:,} output{'' if count == 1 else 's'}"
                if self._is_unconditional()
                else f"no difference in the outputs that {source} prints by round {end - 1:,}"
                + self._count.by(end - 1, 0)
            )
