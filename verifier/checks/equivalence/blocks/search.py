"""Looks for inputs on which a netlist and a network print differently."""

import random
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from functools import cache, reduce
from itertools import islice
from operator import or_, xor

from bnlogic.models.attention import Every
from bnlogic.models.domains import Input, Members
from bnlogic.models.network import Network
from bnlogic.models.pairing import Side
from bnlogic.numbers.forms import Form
from bnlogic.numbers.rounding import round_into
from bnlogic.numbers.system import Number, magnitude
from bnlogic.steps.netlist import Netlist
from verifier.checks.equivalence.blocks.batches import NetlistBatches, NetworkBatches, Shown, Words

_TABLE_BYTES = 1 << 29
_LANES_OF_BATCHES = (48, 256, 256)
# The network is followed for so many rounds past its first output, and for so many in all.
_FURTHER_ROUNDS, _MAX_ROUNDS = 8, 256
_PROPOSED_OF_A_BATCH = 2


def input_words(side: Side, form: Form, lanes: Sequence[Input]) -> dict[int, Words]:
    """For each input node, the words of its form's bits in these lanes."""
    encode, words = cache(lambda member: "".join(map(str, form.encode(member)))), {}
    for at, (node,) in enumerate(side.inputs):
        columns = zip(*(encode(given[at][0]) for given in reversed(lanes)), strict=True)
        words[node] = [int("".join(column), 2) for column in columns]
    return dict(words)


def differing_inputs(
    netlist: Netlist, program: NetlistBatches, side: Side, suspects: Sequence[Number]
) -> Iterator[tuple[Input, int]]:
    """Inputs, each with a number of steps within which a print differs. The plainest come first.
    `suspects` are operands on which a block is known to be wrong.
    """
    network = side.model
    assert isinstance(network, Network)
    form, rng, schedule = Form(network.system), random.Random(0), network.attention.schedule
    most = 8 * max(1, _TABLE_BYTES // form.width // max(1, len(netlist.values.definitions)))
    last = schedule.start if isinstance(schedule, Every) else max(schedule.rounds, default=0)
    last = min(last + _FURTHER_ROUNDS * isinstance(schedule, Every), _MAX_ROUNDS)
    steps = max(0, last - netlist.step.start) // netlist.step.stride + 1
    reference = NetworkBatches(network, netlist.printed_nodes)
    for lanes in (min(most, x) for x in _LANES_OF_BATCHES):
        kinds = (_pool(network, suspects, rng, 6 * lane // lanes) for lane in range(lanes))
        inputs = [tuple((rng.choice(pool),) for _ in side.inputs) for pool in kinds]
        words = input_words(side, form, inputs)
        rounds, theirs, wrong = reference.rounds(words, lanes), list[Shown](), 0
        for taken, values in enumerate(islice(program.steps(words, lanes), steps + 1)):
            for round, ours in values.prints:
                theirs += islice(rounds, max(0, round + 1 - len(theirs)))
                bits = reduce(or_, map(xor, ours.bits, theirs[round].bits), 0)
                wrong |= ours.condition ^ theirs[round].condition | ours.condition & bits
            if wrong:
                found = (x for lane, x in enumerate(inputs) if wrong >> lane & 1)
                yield from ((x, taken) for x in islice(found, _PROPOSED_OF_A_BATCH))
                break


def _pool(
    network: Network, suspects: Sequence[Number], rng: random.Random, kind: int
) -> list[Number]:
    """What the inputs of one lane are chosen from: small whole numbers, numbers near 1, numbers
    so far apart that a sum only just sees both, the suspects, or any members.
    """
    system = network.system

    def near(exponent: int) -> Fraction:
        top = system.base**system.p
        return Fraction(rng.randint(-top, top), top) * Fraction(system.base) ** exponent

    values: Iterable[Number]
    if kind < 2:
        values = range(-2 * kind, 2 + kind)
    elif kind == 2:
        values = (near(rng.randint(-1, 2)) for _ in range(16))
    elif kind == 4 and any(suspects):
        # A bias would swamp tiny suspects, and many faults depend only on how far apart two are.
        scale = near(rng.randint(0, system.p)) / max(map(magnitude, suspects))
        values = [*suspects, 1] if rng.random() < 0.2 else [x * scale for x in suspects]
    elif kind < 5:
        values = (near(rng.randint(-2, system.p + 2)) for _ in range(16))
    else:
        values = (Members((system,)).sample(rng)[0] for _ in range(16))
    return [round_into(system, x) for x in values]
