"""k-induction: the first k states are good, and any k good states in a row lead to a good one.

A deterministic path that repeats a state never reaches a new one, so the paths in the step are
simple without any constraint, and the method is complete. On a system with inputs it is not.
"""

from bnlogic.aig.aig import TRUE, Aig
from bnlogic.aig.transition import TransitionSystem
from verifier.engines.safety import bmc
from verifier.engines.solvers.answers import Answer, DepthReport, Safe
from verifier.engines.solvers.sweeping import Sweeper
from verifier.errors import GaveUp


def check(system: TransitionSystem, report: DepthReport) -> Answer:
    aig = Aig()
    prover = Sweeper(aig, {})
    *state, bad, _ = system.step.build(aig, aig.leaves(system.step.input_count))
    all_good, next_try = TRUE, 1
    for k, base_case in enumerate(bmc.deepen(system, report), 1):
        if base_case is not None:
            return base_case
        all_good = aig.and_(all_good, bad ^ 1)
        *state, bad, _ = system.step.build(aig, state + aig.leaves(system.input_count))
        # What holds for one k holds for every larger one, so some may be skipped.
        if k == next_try:
            if prover.find(aig.and_(all_good, bad)) is None:
                return Safe(f"{k}-induction", depth=k)
            next_try += 1 + k // 4
        if len(aig) > bmc.MAX_GATES:
            break
    return GaveUp("the unrolling is too large")
