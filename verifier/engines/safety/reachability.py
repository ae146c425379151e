"""Forward reachability with BDDs, on a partitioned transition relation."""

from bnlogic.aig.transition import TransitionSystem
from verifier.engines.solvers.answers import Answer, DepthReport, Safe, Unsafe
from verifier.engines.solvers.bdd import HAS_CUDD, Manager, memory_errors
from verifier.engines.solvers.images import Map, declare_variables

METHOD = "BDD reachability" + ("" if HAS_CUDD else " (in pure Python, as CUDD is not installed)")


@memory_errors()
def check(system: TransitionSystem, report: DepthReport, with_invariant: bool = False) -> Answer:
    """The invariant is the set of reached states, and is one only if no run is `finished`."""
    manager = Manager()
    parameters, sources, order = declare_variables(manager, system.start, system.step)
    latches = sources[: system.latch_count]
    initial = manager.build(system.start, [manager.variable(name) for name in parameters])
    *following, bad, finished = manager.build(system.step, [manager.variable(x) for x in sources])
    start = Map(manager, parameters, dict(zip(latches, initial, strict=True)), order)
    step = Map(manager, sources, dict(zip(latches, following, strict=True)), order)

    reached = start.image(manager.true)
    rings = [reached]
    while (rings[-1] & bad) == manager.false:
        report(len(rings))
        fresh = step.image(rings[-1] & ~finished) & ~reached
        if fresh == manager.false:
            return Safe(METHOD, manager.circuit(reached, latches) if with_invariant else None)
        reached |= fresh
        rings.append(fresh)
    run = [manager.pick(rings[-1] & bad, sources)]
    for ring in reversed(rings[:-1]):
        run.append(step.origin(run[-1][: len(latches)], ring))
    setting = start.origin(run[-1][: len(latches)], manager.true)
    inputs = [list(map(int, each[len(latches) :])) for each in reversed(run)]
    return Unsafe(METHOD, list(map(int, setting)), len(rings) - 1, inputs)
