"""One round of a network as plans, on whatever stands for its numbers."""

from collections.abc import Callable, Sequence
from typing import Generic, NamedTuple, TypeVar

from bnlogic.models import formula
from bnlogic.models.attention import RELATIONS, Comparison, NodeValue, mirrored
from bnlogic.models.formula import Formula
from bnlogic.models.network import Network
from bnlogic.models.operations import Compare, Plan

T = TypeVar("T")


class Round(NamedTuple, Generic[T]):
    following: list[T]
    # The attention's condition. Its atoms are positions in `tests`, the results of comparisons.
    condition: Formula
    tests: list[T]


def plan_of(network: Network, node: int) -> Plan:
    return Plan.of_neuron(network.nodes[node].neuron, network.arithmetic)


def apply_plans(
    network: Network, state: Sequence[T], apply: Callable[[int | None, Plan, list[T]], T]
) -> Round[T]:
    """`apply` takes the node that a plan computes, or None for a comparison, and its inputs."""
    following = [
        apply(node, plan_of(network, node), [state[source] for source in sources])
        for node, (_, sources) in enumerate(network.nodes)
    ]
    return Round(following, *condition_of(network, state.__getitem__, following.__getitem__, apply))


def condition_of(
    network: Network,
    now: Callable[[int], T],
    then: Callable[[int], T],
    apply: Callable[[int | None, Plan, list[T]], T],
) -> tuple[Formula, list[T]]:
    """The attention's condition, and the results of the comparisons that are its atoms. `now` and
    `then` give a node's value in the round and in the next.
    """
    tests: list[T] = []

    def test(operation: Compare, operands: list[T]) -> int:
        tests.append(apply(None, Plan.single(operation), operands))
        return len(tests) - 1

    def atom(comparison: Comparison) -> int:
        left, relation, right = comparison.left, comparison.relation, comparison.right
        if not isinstance(left, NodeValue):
            if not isinstance(right, NodeValue):
                return formula.TRUE if RELATIONS[relation](left, right) else formula.FALSE
            return test(Compare(mirrored(relation), left), [now(right.node)])
        if isinstance(right, NodeValue):
            return test(Compare(relation), [now(left.node), now(right.node)])
        return test(Compare(relation, right), [now(left.node)])

    attention = network.attention
    if attention.fixpoint:
        pairs = ((now(node), then(node)) for node in range(len(network.nodes)))
        same = [test(Compare("=="), [a, b]) for a, b in pairs if a != b]
        condition = (*same, formula.and_of(len(same))) if len(same) > 1 else tuple(same)
    else:
        atoms = list(map(atom, attention.comparisons))
        condition = tuple(atoms[x] if x >= 0 else x for x in attention.condition or ())
    return condition or (formula.TRUE,), tests
