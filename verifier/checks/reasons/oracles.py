"""Chooses who answers the questions of the search for a reason."""

from bnlogic.lowering.firings import estimated_gates
from bnlogic.models.network import Network
from verifier.checks.reasons.problem import Oracle, ReasonProblem
from verifier.engines.solvers.choice import EngineChoice


def oracle_for(problem: ReasonProblem, choice: EngineChoice) -> Oracle | None:
    """The oracle that suits the problem. None for a recurrent network whose circuit would fill the
    memory.
    """
    if isinstance(network := problem.model, Network):
        from verifier.checks.reasons.unrolled import UnrolledOracle
        from verifier.engines.bounds.branch_and_bound import MAX_GATES

        if oracle := UnrolledOracle.of(problem, choice):
            return oracle
        costly = (
            x.neuron for x in network.nodes if not all(isinstance(w, int) for w in x.neuron.weights)
        )
        if sum(estimated_gates(neuron, network.arithmetic) for neuron in costly) > MAX_GATES:
            return None
    from verifier.checks.reasons.runs import RunOracle

    return RunOracle(problem, choice)
