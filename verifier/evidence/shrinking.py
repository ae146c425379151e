"""Makes a counterexample's input simpler, without making the difference come later."""

from bnlogic.models.domains import Input
from bnlogic.models.pairing import Pairing
from verifier.evidence.replay import Difference, Replay, steps_within

_SECONDS = 4.0
_LEAST_ROUNDS = 10


def shrink(pairing: Pairing, difference: Difference) -> Difference:
    # Most rules of a large program are idle in most rounds, so the work done is counted.
    budget = _SECONDS if steps_within(pairing, _SECONDS) > _LEAST_ROUNDS else 0.0
    last_round = max(output.round for output in difference.outputs if output)
    horizon = 4 * last_round + 256

    def attempt(given: Input) -> bool:
        nonlocal budget, difference
        if given == difference.input or budget <= 0:
            return False
        replay = Replay(pairing, given, difference.index + 1)
        steps = 0
        while not replay.settled and steps < horizon and replay.seconds < budget:
            steps += 1 + steps // 2
            replay.advance(steps)
        budget -= replay.seconds
        difference = replay.difference or difference
        return replay.difference is not None

    count = size = len(difference.input)
    while size >= 1 and budget > 0:
        for start in range(0, count, size):
            zeros = (pairing.domain.zero,) * min(size, count - start)
            attempt(difference.input[:start] + zeros + difference.input[start + size :])
        size //= 2
    for at in range(count):
        for simpler in pairing.domain.simpler(difference.input[at]) if budget > 0 else ():
            if attempt((*difference.input[:at], simpler, *difference.input[at + 1 :])):
                break
    return difference
