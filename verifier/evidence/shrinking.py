"""Makes a counterexample's input simpler, without making the difference come later."""

from collections.abc import Callable

from bnlogic.models.domains import Domain, Input
from bnlogic.models.pairing import Pairing
from verifier.evidence.replay import Difference, Replay, steps_within

_SECONDS = 4.0
_LEAST_ROUNDS = 10


def shrink(pairing: Pairing, difference: Difference) -> Difference:
    # Most rules of a large program are idle in most rounds, so the work done is counted.
    budget = _SECONDS if steps_within(pairing, _SECONDS) > _LEAST_ROUNDS else 0.0
    horizon = 4 * difference.last_round + 256

    def attempt(given: Input) -> bool:
        nonlocal budget, difference
        replay = Replay(pairing, given, difference.index + 1)
        steps = 0
        while not replay.settled and steps < horizon and replay.seconds < budget:
            steps += 1 + steps // 2
            replay.advance(steps)
        budget -= replay.seconds
        difference = replay.difference or difference
        return replay.difference is not None

    simplify(pairing.domain, difference.input, attempt, lambda: budget > 0)
    return difference


def simplify(
    domain: Domain, given: Input, accepts: Callable[[Input], bool], may_go_on: Callable[[], bool]
) -> None:
    """Offers ever simpler inputs, each made from the last that was accepted."""

    def offer(simpler: Input) -> bool:
        nonlocal given
        accepted = simpler != given and may_go_on() and accepts(simpler)
        given = simpler if accepted else given
        return accepted

    count = size = len(given)
    while size >= 1 and may_go_on():
        for start in range(0, count, size):
            offer(given[:start] + (domain.zero,) * min(size, count - start) + given[start + size :])
        size //= 2
    for at in range(count):
        for simpler in domain.simpler(given[at]) if may_go_on() else ():
            if offer((*given[:at], simpler, *given[at + 1 :])):
                break
