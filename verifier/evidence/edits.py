"""Which rule makes two versions of a network differ, where no rounding does."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from bnlogic.models.network import Network
from bnlogic.models.simulator import Run
from bnlogic.numbers.ieee import is_finite, real
from bnlogic.numbers.system import Number, magnitude
from bnlogic.numbers.text import compact_text
from verifier.formats.names import quoted

_CHANGES_SHOWN = 3


class Edit(NamedTuple):
    # The rule on each side, and the round in which the two fire.
    nodes: tuple[int, int]
    round: int
    # For each side, how its rule differs from the other's.
    changes: tuple[list[str], list[str]]


def gap(a: Number, b: Number) -> Number | float:
    if real(a) == real(b):
        return 0
    return magnitude(real(a) - real(b)) if is_finite(a) and is_finite(b) else math.inf


def edit_behind(
    networks: Sequence[Network],
    inputs: Sequence[Sequence[Number]],
    nodes: Sequence[int],
    round: int,
) -> Edit | None:
    """Goes back from two nodes whose values differ in a round, through operands of equal names, to
    two rules that differ on equal operands. At each node it follows the largest effect.
    """
    (left, right), (ours, theirs) = networks, nodes
    histories = [_states(network, x, round) for network, x in zip(networks, inputs, strict=True)]
    named = {name: node for node, name in enumerate(right.names)}
    for now in range(round, 0, -1):
        before, other = (history[now - 1] for history in histories)
        neuron, sources = left.nodes[ours]
        if not all(left.names[x] in named for x in sources):
            return None
        partners = [named[left.names[x]] for x in sources]
        # This is what our rule gives on the other side's operands.
        crossed = left.evaluate(neuron, tuple(other[x] for x in partners))
        own = gap(crossed, histories[1][now][theirs])
        inherited = gap(crossed, histories[0][now][ours])
        changes = _changes(left, ours, right, theirs, other, named)
        if own and changes[0] and own >= inherited:
            return Edit((ours, theirs), now, changes)
        if not inherited:
            return None
        effects = [
            (magnitude(weight) * distance, x, y)
            for weight, x, y in zip(neuron.weights, sources, partners, strict=True)
            if weight and (distance := gap(before[x], other[y]))
        ]
        if not effects:
            return None
        _, ours, theirs = max(effects)
    return None


def _states(network: Network, inputs: Sequence[Number], last: int) -> list[list[Number]]:
    run = Run(network, inputs)
    states = [run.state.copy()]
    for _ in range(last):
        run.step()
        states.append(run.state.copy())
    return states


def _weights(network: Network, node: int) -> dict[str, Number]:
    neuron, sources = network.nodes[node]
    weights: dict[str, Number] = defaultdict(int)
    for weight, source in zip(neuron.weights, sources, strict=True):
        weights[network.names[source]] += weight
    return weights


def _changes(
    left: Network,
    ours: int,
    right: Network,
    theirs: int,
    state: Sequence[Number],
    named: dict[str, int],
) -> tuple[list[str], list[str]]:
    """The differences of two rules, those with the largest effect in the right's `state` first."""
    a, b = _weights(left, ours), _weights(right, theirs)
    first, second = left.nodes[ours].neuron, right.nodes[theirs].neuron
    numbers = [
        (
            gap(a[x], b[x]) * size if size != math.inf else size,
            f"the weight of {quoted(x)}",
            a[x],
            b[x],
        )
        for x in list(a | b)
        for size in [gap(state[named[x]], 0)]
    ]
    numbers.append((gap(first.bias, second.bias), "the bias", first.bias, second.bias))
    numbers.append(
        (gap(first.divisor, second.divisor), "the divisor", first.divisor, second.divisor)
    )
    numbers.sort(key=lambda row: row[0], reverse=True)
    rows = [(what, compact_text(x), compact_text(y)) for _, what, x, y in numbers if x != y]
    if first.activation.name != second.activation.name:
        rows.insert(0, ("the activation", first.activation.name, second.activation.name))
    elif first.activation != second.activation:
        rows.insert(0, (f"{first.activation.name}", "defined in one way", "defined in another"))
    more = [f"and {len(rows) - _CHANGES_SHOWN:,} more"] * (len(rows) > _CHANGES_SHOWN)
    rows = rows[:_CHANGES_SHOWN]
    return (
        [f"{what} is {x} here, and {y} in {right.source}" for what, x, y in rows] + more,
        [f"{what} is {y} here, and {x} in {left.source}" for what, x, y in rows] + more,
    )
