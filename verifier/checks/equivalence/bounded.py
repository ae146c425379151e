"""Two networks that print a few times, or settle, as one unrolled question."""

from bnlogic.models.attention import Every
from bnlogic.models.conditions import Condition, all_of, any_of, compared, no_nan
from bnlogic.models.domains import Members
from bnlogic.models.firings import (
    MAX_ROUNDS,
    Firings,
    LazyValues,
    TooManyFirings,
    UnrolledQuery,
    scheduled,
)
from bnlogic.models.network import Network
from bnlogic.models.pairing import Pairing
from bnlogic.numbers.ieee import real
from bnlogic.products.alignment import scheduled_delay
from verifier.checks.assumptions import assumption_of
from verifier.checks.equivalence.outcomes import Indirect, Outcome, Proof, Refutation, Settings
from verifier.engines.bounds.branch_and_bound import decide_query
from verifier.errors import NO_REPLAY, GaveUp, ToolFault
from verifier.evidence.replay import Replay
from verifier.evidence.sampling import Sample
from verifier.results import Delay


def decide_unrolled(pairing: Pairing, settings: Settings) -> Outcome | None:
    """Decide the pair on its unrolled firings. None if the networks cannot be unrolled so."""
    networks = [side.model for side in pairing.sides if isinstance(side.model, Network)]
    domain, count = pairing.domain, len(pairing.left.inputs)
    assert isinstance(domain, Members)
    bases = {system.base for system in domain.systems}
    if len(bases) > 1 or not all(network.attention.is_unconditional for network in networks):
        return None
    assumption = pairing.assumption or assumption_of(
        Condition(), domain, pairing.left.input_names, "", []
    )
    # Inputs are in the system that has fewest members, and the other may have to have them too.
    firings = Firings(min(domain.systems, key=lambda system: system.member_count), count)
    conditions, unrollings = [assumption.condition], []
    for network, side in zip(networks, pairing.sides, strict=True):
        given = [firings.rounded(at, network.numbers) for at in range(count)]
        start = {node: value for (node,), value in zip(side.inputs, given, strict=True)}
        unrollings.append(LazyValues(firings, network, start))
        conditions += (
            compared(a, "==", b) for a, b in enumerate(given) if a != b and not side.rounds_into
        )
    rounds = _rounds(networks, unrollings, settings.first)
    if rounds is None:
        return None
    if len(rounds[0]) != len(rounds[1]):
        replay = Replay(pairing, assumption.examples[0], settings.first).advance(MAX_ROUNDS)
        return Refutation("simulation", replay.difference) if replay.difference else None
    try:
        outputs = [
            [
                x.value(node, round)
                for x, side, round in zip(unrollings, pairing.sides, both, strict=True)
                for (node,) in side.outputs
            ]
            for both in zip(*rounds, strict=True)
        ]
    except TooManyFirings:
        return None
    differing = any_of(~_agreement(pairing, values) for values in outputs)
    query = UnrolledQuery(firings, assumption.condition, all_of([*conditions[1:], differing]))
    found = decide_query(query, assumption.examples, settings.choice, settings.established)
    if isinstance(found, GaveUp):
        return found
    if found.bad is None:
        delay = scheduled_delay(*(network.attention.schedule for network in networks))
        return Proof(found.method, Delay(delay, True), Sample(), None, Indirect())
    # No comparison tells the two zeros apart, and not every system has the negative one.
    steps = max(*rounds[0], *rounds[1]) + 1
    replay = Replay(pairing, tuple((real(x),) for x in found.bad), settings.first).advance(steps)
    if replay.difference is None:
        raise ToolFault(NO_REPLAY)
    return Refutation(found.method, replay.difference)


def _agreement(pairing: Pairing, values: list[int]) -> Condition:
    """Bounds cannot see that two tests of the very same values come out alike."""
    half = len(values) // 2
    if pairing.is_relaxed and values[:half] == values[half:]:
        return no_nan(values[:half])
    return pairing.agreement.moved(values.__getitem__)


def _rounds(
    networks: list[Network], unrollings: list[LazyValues], first: int | None
) -> list[list[int]] | None:
    """Each side's output rounds, as far as the outputs can differ."""
    telling = [
        x.telling_rounds(network.printed) for x, network in zip(unrollings, networks, strict=True)
    ]
    schedules = [network.attention.schedule for network in networks]
    count = max(MAX_ROUNDS + 1 if each is None else len(each) for each in telling)
    # An endless schedule differs from one that ends.
    count += len({isinstance(schedule, Every) for schedule in schedules}) - 1
    count = min(count, first or count)
    return None if count > MAX_ROUNDS else [scheduled(schedule, count) for schedule in schedules]
