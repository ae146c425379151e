"""Asynchronous equivalence of two models: the verdict, with its delay or its counterexample."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TypeVar

from bnlogic.aig.transition import TransitionSystem
from bnlogic.models.pairing import Pairing
from verifier.checks.equivalence.outcomes import Proof, Refutation, Settings
from verifier.checks.equivalence.strategy import decide_pair
from verifier.engines.safety.portfolio import decide
from verifier.engines.solvers.answers import Safe, Unsafe
from verifier.engines.solvers.choice import EngineChoice
from verifier.errors import GaveUp, ToolFault
from verifier.evidence import explanation
from verifier.evidence.replay import Difference
from verifier.evidence.sampling import measure_delay
from verifier.evidence.shrinking import shrink
from verifier.results import Delay, EquivResult, Verdict
from verifier.runtime.session import gave_up
from verifier.runtime.supervision import Channel, Progress, supervise

# What the extras of a verdict may cost.
_DELAY_SECONDS = 2.0
_SILENCE_SECONDS = 5.0
_EARLIER_SECONDS = 2.0

R = TypeVar("R", bound=EquivResult)


def check_equivalence(
    pairing: Pairing,
    result: R,
    choice: EngineChoice,
    publish: Callable[[R], None],
    progress: Progress,
) -> tuple[R, Proof | Difference | None]:
    """Fill in `result`, which has the files, `first` and the notes so far. Each improvement is
    published as it comes, so that a timeout loses nothing.
    """

    def established(statement: str) -> None:
        nonlocal result
        result = replace(result, established=statement)
        publish(result)

    outcome = decide_pair(pairing, Settings(result.first, choice, established, progress))
    if isinstance(outcome, GaveUp):
        return gave_up(result, outcome), None
    result = replace(result, method=outcome.method, established=None)
    if isinstance(outcome, Proof):
        proved = replace(result, verdict=Verdict.PROVED)
        return _proved(pairing, outcome, proved, choice, publish), outcome
    return _refuted(pairing, outcome, replace(result, verdict=Verdict.REFUTED), choice, publish)


def _proved(
    pairing: Pairing,
    proof: Proof,
    result: R,
    choice: EngineChoice,
    publish: Callable[[R], None],
) -> R:
    if result.first is None:
        result = replace(result, delay=_delay(proof.delay, proof.sample.delay))
    if not proof.sample.rounds and proof.printing is not None:
        doubtful = replace(
            result, notes=(*result.notes, "no input that was tried gives any output")
        )
        publish(doubtful)
        # Not every route's system keeps to an assumption, so what it prints may be left out.
        exact = proof.exact and pairing.assumption is None
        question = partial(_ever_prints, proof.printing, exact, choice)
        prints = supervise(question, None, _SILENCE_SECONDS).result
        if prints is None:
            return doubtful
        if not prints:
            note = "neither side prints anything on any input, so the equivalence is vacuous"
            delay = result.delay and Delay(1, True)
            return replace(result, notes=(*result.notes, note), delay=delay)
    if result.delay is None or result.delay.exact:
        return result
    publish(result)
    measured, complete = measure_delay(pairing, result.delay.value, _DELAY_SECONDS)
    if measured.difference is not None:
        raise ToolFault("the plain simulator contradicts a proof")
    delay = _delay(result.delay, measured.delay)
    return replace(result, delay=Delay(measured.delay, True) if complete else delay)


def _delay(bound: Delay, observed: int) -> Delay:
    if observed > bound.value:
        raise ToolFault(f"a run has delay {observed}, past the proved bound of {bound.value}")
    return Delay(bound.value, bound.exact or observed == bound.value)


def _ever_prints(
    printing: Callable[[], TransitionSystem],
    exact: bool,
    choice: EngineChoice,
    _: Channel[bool | None],
) -> bool | None:
    answer = decide(printing(), choice)
    if isinstance(answer, Safe):
        return False
    return True if isinstance(answer, Unsafe) and exact else None


def _refuted(
    pairing: Pairing,
    refutation: Refutation,
    result: R,
    choice: EngineChoice,
    publish: Callable[[R], None],
) -> tuple[R, Difference]:
    difference = refutation.difference
    publish(replace(result, counterexample=explanation.counterexample(pairing, difference)))
    if difference.index > 0:
        earlier = partial(_earliest, pairing, difference, choice)
        difference = supervise(earlier, difference, _EARLIER_SECONDS).result
    difference = shrink(pairing, difference)
    counterexample = explanation.counterexample(pairing, difference)
    publish(replace(result, counterexample=counterexample))
    if refutation.locate and (found := refutation.locate(difference)):
        located = replace(counterexample, divergence=found[0], causes=found[1])
        return replace(result, counterexample=located), difference
    causes = explanation.causes(pairing, difference)
    return replace(result, counterexample=replace(counterexample, causes=causes)), difference


def _earliest(
    pairing: Pairing, difference: Difference, choice: EngineChoice, channel: Channel[Difference]
) -> Difference:
    while difference.index > 0:
        outcome = decide_pair(pairing, Settings(difference.index, choice))
        if not isinstance(outcome, Refutation):
            break
        difference = outcome.difference
        channel.publish(difference)
    return difference
