"""Forward reachability with BDDs, on a partitioned transition relation."""

from collections import defaultdict
from collections.abc import Sequence

from bnlogic.circuits.aig import Aig
from bnlogic.circuits.transition import TransitionSystem
from verifier.engines.answers import Answer, DepthReport, Safe, Unsafe
from verifier.engines.bdd import HAS_CUDD, Manager, Node, memory_errors

METHOD = "BDD reachability" + ("" if HAS_CUDD else " (in pure Python, as CUDD is not installed)")

_CLUSTER_NODES = 2500


@memory_errors()
def check(system: TransitionSystem, report: DepthReport) -> Answer:
    manager = Manager()
    parameters = [f"p{index}" for index in range(system.parameter_count)]
    latches = [f"s{index}" for index in range(system.latch_count)]
    order = _variable_order(system, parameters, latches)
    for name in order:
        manager.variable(name)
        if name[0] == "s":
            manager.variable(_primed(name))
    initial = manager.build(system.start, [manager.variable(name) for name in parameters])
    *following, bad, finished = manager.build(system.step, [manager.variable(x) for x in latches])
    start = _Map(manager, parameters, dict(zip(latches, initial, strict=True)), order)
    step = _Map(manager, latches, dict(zip(latches, following, strict=True)), order)

    reached = start.image(manager.true)
    rings = [reached]
    while (rings[-1] & bad) == manager.false:
        report(len(rings))
        fresh = step.image(rings[-1] & ~finished) & ~reached
        if fresh == manager.false:
            return Safe(METHOD)
        reached |= fresh
        rings.append(fresh)
    state = manager.pick(rings[-1] & bad, latches)
    for ring in reversed(rings[:-1]):
        state = step.origin(state, ring)
    return Unsafe(METHOD, list(map(int, start.origin(state, manager.true))), len(rings) - 1)


def _primed(name: str) -> str:
    return f"{name}n"


class _Map:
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


def _variable_order(
    system: TransitionSystem, parameters: list[str], latches: list[str]
) -> list[str]:
    """Depth first from the bad states, with latches that start out equal side by side."""
    aig = Aig()
    free, state = aig.leaves(len(parameters)), aig.leaves(len(latches))
    initial = system.start.build(aig, free)
    *following, bad, finished = system.step.build(aig, state)
    links: dict[int, list[int]] = defaultdict(list)
    for leaf, start, successor in zip(state, initial, following, strict=True):
        links[leaf >> 1] += [successor, start]
        if start > 1:
            links[start >> 1].append(leaf)
    names = {leaf >> 1: name for leaf, name in zip(free + state, parameters + latches, strict=True)}
    order, seen, pending = [], {0}, [*free, *state, finished, bad]
    while pending:
        variable = pending.pop() >> 1
        if variable not in seen:
            seen.add(variable)
            if variable in names:
                order.append(names[variable])
            pending += [aig.high[variable], aig.low[variable], *links.get(variable, ())]
    return order
