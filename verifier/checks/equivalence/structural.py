"""Two networks that are mostly the same, at the cost of the rules that are not.

Nodes are paired, and each pair is shown to stay equal if all pairs are: at once where the two rules
are the same, and else in a window.
"""

import random
from collections import defaultdict
from functools import partial

from bnlogic.aig import words
from bnlogic.aig.aig import Aig
from bnlogic.aig.words import Word
from bnlogic.lowering.plan import ReferenceLowering
from bnlogic.models.network import Network
from bnlogic.models.pairing import Pairing
from bnlogic.models.round_plans import plan_of
from verifier.checks.equivalence.outcomes import Settings
from verifier.checks.equivalence.windows import DifferenceWindows
from verifier.engines.solvers.choice import EngineChoice
from verifier.engines.solvers.numeric import LaneEvaluator
from verifier.engines.solvers.simulation import moved_lanes
from verifier.evidence.replay import Difference, Replay
from verifier.runtime.supervision import supervise

# Before the general engines take over, a window gets about the time that they need to start.
_SECONDS = 5.0
_SECONDS_PER_WEIGHT = 0.1
_LANES = 16384
_DISTINCT_SAMPLES = 2048
_ROUNDS_SAMPLED = 12


def run_in_step(pairing: Pairing, settings: Settings) -> str | None:
    """The method, if the two networks are proved to have the same outputs in the same rounds."""
    left, right = pairing.left.model, pairing.right.model
    assert isinstance(left, Network)
    assert isinstance(right, Network)
    # Equal outputs may be NaN, which only plain equality allows.
    if not _round_alike(left, right) or (pairing.has_ieee and pairing.is_relaxed):
        return None
    partner = _pairs(pairing, left, right)
    if not _start_and_print_alike(pairing, left, right, partner):
        return None
    same_order = left.arithmetic == right.arithmetic
    differing = [
        node
        for node in sorted(partner.keys() & left.output_cone)
        for ours, theirs in [(left.nodes[node], right.nodes[partner[node]])]
        if not same_order or (ours.neuron, tuple(map(partner.get, ours.sources))) != theirs
    ]
    if not differing:
        return "induction on equal rules"
    if 2 * len(differing) > len(left.nodes) or pairing.has_ieee:
        return None

    settings.progress("comparing the rules that differ")
    seconds = _SECONDS + _SECONDS_PER_WEIGHT * sum(len(node.sources) for node in left.nodes)
    proved = supervise(
        partial(_all_stay_equal, left, right, partner, differing, settings.choice), False, seconds
    ).result
    return "induction on equal rules and local proofs" if proved else None


def sampled_difference(pairing: Pairing, first: int | None) -> Difference | None:
    """Look for a difference in thousands of runs of two networks that compute alike and may print
    in step.
    """
    left, right = pairing.left.model, pairing.right.model
    assert isinstance(left, Network)
    assert isinstance(right, Network)
    if not _round_alike(left, right) or not pairing.is_plain:
        return None
    rng, batch = random.Random(0), LaneEvaluator(left.arithmetic, _LANES)
    pool = [pairing.domain.sample(rng)[0] for _ in range(_DISTINCT_SAMPLES)]
    columns = [rng.choices(pool, k=_LANES) for _ in pairing.left.inputs]
    lanes = list(map(batch.lanes, columns))
    runs = [
        batch.states(network, {node: x for (node,), x in zip(side.inputs, lanes, strict=True)})
        for network, side in ((left, pairing.left), (right, pairing.right))
    ]
    schedule = left.attention.schedule
    for round, ours, theirs in zip(range(_ROUNDS_SAMPLED), *runs, strict=False):
        differing = 0
        for (x,), (y,) in zip(pairing.left.outputs, pairing.right.outputs, strict=True):
            differing |= moved_lanes(ours[x], theirs[y])
        if differing and schedule.next_from(round) == round:
            given = tuple((column[differing.bit_length() - 1],) for column in columns)
            if difference := Replay(pairing, given, first).advance(round + 1).difference:
                return difference
        if schedule.next_from(round + 1) is None:
            break
    return None


def _round_alike(left: Network, right: Network) -> bool:
    return (left.numbers, left.arithmetic.rounding) == (right.numbers, right.arithmetic.rounding)


def _pairs(pairing: Pairing, left: Network, right: Network) -> dict[int, int]:
    """A guess at a partner for each node, and no two the same: from the inputs and outputs along
    equal weights, and then by name.
    """
    partner: dict[int, int] = {}
    taken: set[int] = set()
    named = {name: node for node, name in enumerate(right.names)}
    ours, theirs = pairing.sides
    ends = zip(ours.inputs + ours.outputs, theirs.inputs + theirs.outputs, strict=True)
    queue = [(x, y) for (x,), (y,) in ends] + list(zip(left.watched, right.watched, strict=False))
    by_name = [(node, named[name]) for node, name in enumerate(left.names) if name in named]
    # Names go first where the rules are the same to the letter.
    queue += [(x, y) for x, y in by_name if _spelled(left, x) == _spelled(right, y)]
    for candidates in (queue, by_name):
        for x, y in candidates:
            if x not in partner and y not in taken:
                partner[x] = y
                taken.add(y)
                others = defaultdict(list)
                for weight, source in zip(
                    right.nodes[y].neuron.weights, right.nodes[y].sources, strict=True
                ):
                    others[weight].append(source)
                terms = zip(left.nodes[x].neuron.weights, left.nodes[x].sources, strict=True)
                candidates += [(source, others[w].pop(0)) for w, source in terms if others[w]]
    return partner


def _spelled(network: Network, node: int) -> object:
    neuron, sources = network.nodes[node]
    return neuron, [network.names[source] for source in sources]


def _start_and_print_alike(
    pairing: Pairing, left: Network, right: Network, partner: dict[int, int]
) -> bool:
    ours, theirs = pairing.sides
    ends = zip(ours.inputs + ours.outputs, theirs.inputs + theirs.outputs, strict=True)
    if any(partner.get(x) != y for (x,), (y,) in ends):
        return False
    if left.attention.fixpoint and not len(left.nodes) == len(right.nodes) == len(partner):
        return False
    if any(
        left.initial.get(x) != right.initial.get(y)
        for x, y in partner.items()
        if x in left.output_cone
    ):
        return False
    return left.attention.moved(lambda x: partner.get(x, -1)) == right.attention


def _all_stay_equal(
    left: Network,
    right: Network,
    partner: dict[int, int],
    nodes: list[int],
    choice: EngineChoice,
    _: object,
) -> bool:
    return all(_stays_equal(left, right, partner, node, choice) for node in nodes)


def _stays_equal(
    left: Network, right: Network, partner: dict[int, int], node: int, choice: EngineChoice
) -> bool:
    aig = Aig()
    lowering = ReferenceLowering(aig, left.arithmetic)
    original = {theirs: ours for ours, theirs in partner.items() if ours in left.output_cone}
    state: dict[int, Word] = defaultdict(lambda: aig.leaves(lowering.floats.width))
    # A node of the right side that has no partner is any member.
    strangers: dict[int, Word] = defaultdict(lambda: aig.leaves(lowering.floats.width))
    our_plan, their_plan = plan_of(left, node), plan_of(right, partner[node])
    ours = lowering.steps(our_plan, [state[source] for source in left.nodes[node].sources])
    boundary = len(aig)
    sources = right.nodes[partner[node]].sources
    theirs = lowering.steps(
        their_plan, [state[original[x]] if x in original else strangers[x] for x in sources]
    )
    results = lowering.operand(our_plan.result, ours), lowering.operand(their_plan.result, theirs)
    shared = [bits for bits in ours[our_plan.input_count :] if bits in theirs]
    windows = DifferenceWindows(aig, left, state, [*shared, *strangers.values()], boundary)
    return windows.are_never_true([words.equal(aig, *results) ^ 1], choice)
