"""Liveness: one side has an output and the other has not. Is the other slow, or silent for ever?
`bnlogic.products.stalling` has the product whose bound on waiting raises the question.
"""

import math

from bnlogic.lowering.machine import LoweredPair
from bnlogic.products.stalling import continued, printing_system
from verifier.engines.safety.portfolio import Portfolio
from verifier.engines.solvers.answers import Safe
from verifier.engines.solvers.choice import EngineChoice
from verifier.evidence.replay import Difference, Replay, steps_within
from verifier.runtime.effort import Budget
from verifier.runtime.workers import Pool

MAX_REPLAYED_ROUNDS = Budget("replay.rounds", 10**6)

_SECONDS_PER_TURN = 0.1


def await_output(replay: Replay, pair: LoweredPair) -> Difference | None:
    """Go on until the awaited output has come and agrees (None), or there is a difference.

    The simulator has the first turn. If the run is too long for it, two different engines must
    both prove the silence, whichever engines the user chose.
    """
    side, index = replay.awaited, replay.index
    assert side is not None

    def simulate(steps: float) -> bool:
        replay.advance(replay.runs[side].steps_taken + steps, index + 1)
        return replay.settled or replay.index > index

    if simulate(MAX_REPLAYED_ROUNDS.value):
        return replay.difference
    turn = 1 + steps_within(replay.pairing, _SECONDS_PER_TURN)
    since = replay.round_after_last_output(side)
    if since <= replay.steps_taken:
        whole = printing_system(pair.aig, pair.parameters, pair.machines[side])
        system = continued(whole, pair.parameters.encode(replay.input), since)
        provers: list[str] = []
        with Pool() as pool:
            while len(provers) < 2:
                portfolio = Portfolio(pool, system, EngineChoice.AUTO, without=provers)
                while portfolio.answer is None:
                    if simulate(turn):
                        return replay.difference
                    pool.run(lambda: portfolio.answer, _SECONDS_PER_TURN)  # noqa: B023
                if not isinstance(portfolio.answer, Safe):
                    break
                provers.append(portfolio.winner)
            else:
                return replay.silence()
    simulate(math.inf)
    return replay.difference
