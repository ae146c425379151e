"""Bounded model checking: look for a bad state at depth 0, 1, 2, …

It proves a system safe only where the bound is itself proved complete.
"""

from collections.abc import Iterator
from itertools import count

from bnlogic.aig.aig import TRUE, Aig
from bnlogic.aig.transition import TransitionSystem
from verifier.engines.solvers.answers import Answer, DepthReport, Safe, Unsafe
from verifier.engines.solvers.sweeping import Sweeper
from verifier.errors import GaveUp

METHOD = "bounded model checking"
MAX_GATES = 1_500_000


def check(system: TransitionSystem, report: DepthReport) -> Answer:
    return next(answer for answer in deepen(system, report) if answer is not None)


def deepen(system: TransitionSystem, report: DepthReport) -> Iterator[Answer | None]:
    """Try depth 0, 1, 2, … in turn. Yields None for each depth that has no bad state, and at last
    the answer.
    """
    aig = Aig()
    parameters = aig.leaves(system.parameter_count)
    prover = Sweeper(aig, dict(zip(parameters, system.samples, strict=True)))
    state = system.start.build(aig, parameters)
    marked, given = None, []
    for depth in count():
        given.append(aig.leaves(system.input_count))
        *following, bad, finished = system.step.build(aig, state + given[-1])
        if (witness := prover.find(bad)) is not None:
            setting, *inputs = ([int(x in witness) for x in row] for row in [parameters, *given])
            yield Unsafe(METHOD, setting, depth, inputs)
            return
        report(depth + 1)
        if depth & (depth + 1) == 0:
            marked = state
        # The same literals again mean that the runs have come back to an earlier set of states.
        worth_asking = finished == TRUE or depth < 32 or marked is state
        if following == marked or (worth_asking and prover.find(finished ^ 1) is None):
            yield Safe(f"{METHOD} to a complete bound")
            return
        if len(aig) > MAX_GATES:
            yield GaveUp("the unrolling is too large")
            return
        yield None
        state = following
