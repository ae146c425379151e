"""Images of sets of states under a map, with BDDs and a partitioned relation."""

from collections import defaultdict
from collections.abc import Sequence

from bnlogic.aig.aig import Aig, Circuit
from verifier.engines.solvers.bdd import Manager, Node

_CLUSTER_NODES = 2500
# A power may have so many nodes for each latch, beyond twice those of the step itself.
_NODES_PER_LATCH = 400


def declare_variables(
    manager: Manager, start: Circuit, step: Circuit
) -> tuple[list[str], list[str], list[str]]:
    """The names of the parameters, those of the latches and then of the step's further inputs, and
    all of them in their first order.
    """
    parameters = [f"p{index}" for index in range(start.input_count)]
    latches = [f"{'si'[at >= len(start.outputs)]}{at}" for at in range(step.input_count)]
    order = _variable_order(start, step, parameters, latches)
    for name in order:
        manager.variable(name)
        if name[0] == "s":
            manager.variable(_primed(name))
    return parameters, latches, order


def _primed(name: str) -> str:
    return f"{name}n"


class Map:
    """A function from the `sources` to a state, as a conjunction of clusters."""

    def __init__(
        self, manager: Manager, sources: list[str], results: dict[str, Node], order: list[str]
    ) -> None:
        self._manager, self._sources = manager, sources
        self._unprimed = {_primed(name): name for name in results}
        self._clusters = [manager.true]
        for name in filter(results.__contains__, order):
            part = manager.equivalence(manager.variable(_primed(name)), results[name])
            joined = None
            if manager.size(self._clusters[-1]) * manager.size(part) <= _CLUSTER_NODES**2 // 10:
                joined = self._clusters[-1] & part
            if joined is not None and manager.size(joined) <= _CLUSTER_NODES:
                self._clusters[-1] = joined
            else:
                self._clusters.append(part)
        # A source is quantified away with the last cluster that mentions it.
        last = dict.fromkeys(sources, 0)
        for position, cluster in enumerate(self._clusters):
            last.update(dict.fromkeys(manager.support(cluster) & last.keys(), position))
        self._quantified: dict[int, list[str]] = defaultdict(list)
        for name, position in last.items():
            self._quantified[position].append(name)

    def image(self, states: Node) -> Node:
        for position, cluster in enumerate(self._clusters):
            states = self._manager.and_exists(states, cluster, self._quantified[position])
        return self._manager.substitute(states, self._unprimed)

    def origin(self, state: Sequence[bool], among: Node) -> list[bool]:
        """Values of the sources, within `among`, that give the state."""
        fixed = dict(zip(self._unprimed, state, strict=True))
        for cluster in self._clusters:
            among &= self._manager.substitute(cluster, fixed)
        return self._manager.pick(among, self._sources)


def squared(
    manager: Manager, latches: Sequence[str], power: Sequence[Node], step: Sequence[Node]
) -> list[Node] | None:
    """A power of the step, applied twice. None if that takes far more nodes than the step."""
    room = 2 * sum(map(manager.size, step)) + _NODES_PER_LATCH * len(latches)
    inner, twice = dict(zip(latches, power, strict=True)), []
    for function in power:
        twice.append(manager.compose(function, inner))
        room -= manager.size(twice[-1])
        if room < 0:
            return None
    return twice


def _variable_order(
    start: Circuit, step: Circuit, parameters: list[str], latches: list[str]
) -> list[str]:
    """Order the variables depth first from the step's outputs that are no latches. Latches that
    start out equal come side by side.
    """
    aig = Aig()
    free, state = aig.leaves(len(parameters)), aig.leaves(len(latches))
    initial = start.build(aig, free)
    outputs = step.build(aig, state)
    following, goals = outputs[: len(initial)], outputs[len(initial) :]
    links: dict[int, list[int]] = defaultdict(list)
    for leaf, first, successor in zip(state[: len(initial)], initial, following, strict=True):
        links[leaf >> 1] += [successor, first]
        if first > 1:
            links[first >> 1].append(leaf)
    names = {leaf >> 1: name for leaf, name in zip(free + state, parameters + latches, strict=True)}
    order, seen, pending = [], {0}, [*free, *state, *reversed(goals)]
    while pending:
        variable = pending.pop() >> 1
        if variable not in seen:
            seen.add(variable)
            if variable in names:
                order.append(names[variable])
            pending += [aig.high[variable], aig.low[variable], *links.get(variable, ())]
    return order
