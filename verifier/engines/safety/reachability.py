"""Forward reachability with BDDs, on a partitioned transition relation.

A system without inputs may have very long runs, as when a counter waits for round 1,000,000. Its
step is then squared, so that each image doubles the number of rounds that are covered.
"""

from bnlogic.aig.transition import TransitionSystem
from verifier.engines.solvers.answers import Answer, DepthReport, Safe, Unsafe
from verifier.engines.solvers.bdd import HAS_CUDD, Manager, Node, memory_errors
from verifier.engines.solvers.images import Map, declare_variables, squared
from verifier.runtime.effort import Budget

METHOD = "BDD reachability" + ("" if HAS_CUDD else " (in pure Python, as CUDD is not installed)")

_RINGS_BEFORE_SQUARING = Budget("reachability.plain_rings", 64, without_simulation=1)


@memory_errors()
def check(system: TransitionSystem, report: DepthReport, with_invariant: bool = False) -> Answer:
    """Decide the system by images of its start states. The invariant that `with_invariant` asks for
    is the set of reached states, and is one only if no run is `finished`.
    """
    manager = Manager()
    parameters, sources, order = declare_variables(manager, system.start, system.step)
    latches = sources[: system.latch_count]
    initial = manager.build(system.start, [manager.variable(name) for name in parameters])
    *following, bad, finished = manager.build(system.step, [manager.variable(x) for x in sources])
    start = Map(manager, parameters, dict(zip(latches, initial, strict=True)), order)
    step = Map(manager, sources, dict(zip(latches, following, strict=True)), order)

    def safe(states: Node) -> Safe:
        return Safe(METHOD, manager.circuit(states, latches) if with_invariant else None)

    reached = start.image(manager.true)
    rings = [reached]
    while (rings[-1] & bad) == manager.false:
        report(len(rings))
        fresh = step.image(rings[-1] & ~finished) & ~reached
        if fresh == manager.false:
            return safe(reached)
        if len(rings) == _RINGS_BEFORE_SQUARING.value and not system.input_count:
            closure = _safe_closure(manager, rings[0], latches, following, bad, order)
            if closure is not None:
                return safe(closure)
        reached |= fresh
        rings.append(fresh)
    run = [manager.pick(rings[-1] & bad, sources)]
    for ring in reversed(rings[:-1]):
        run.append(step.origin(run[-1][: len(latches)], ring))
    setting = start.origin(run[-1][: len(latches)], manager.true)
    inputs = [list(map(int, each[len(latches) :])) for each in reversed(run)]
    return Unsafe(METHOD, list(map(int, setting)), len(rings) - 1, inputs)


def _safe_closure(
    manager: Manager,
    states: Node,
    latches: list[str],
    step: list[Node],
    bad: Node,
    order: list[str],
) -> Node | None:
    """All that is reached from `states`. None if some of it is bad, or the squares grow too large.

    After k images, `states` has rounds 0 to 2^k − 1 of every run. If the next 2^k rounds add
    nothing, then round 2^k adds nothing, and so no later round does.
    """
    power: list[Node] | None = step
    while power is not None and (states & bad) == manager.false:
        stride = Map(manager, latches, dict(zip(latches, power, strict=True)), order)
        fresh = stride.image(states) & ~states
        if fresh == manager.false:
            return states
        states |= fresh
        power = squared(manager, latches, power, step)
    return None
