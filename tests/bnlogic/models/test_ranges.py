"""A range never lacks a value that some run has."""

import random
from itertools import product

import pytest

import generators
from bnlogic.models.dataflow import Applied, Dataflow, Origin, OriginValue
from bnlogic.models.ranges import ANY, Ranges
from bnlogic.models.simulator import Run
from support import model


def is_within(member, allowed):
    if allowed.listed is not None:
        return member in allowed.listed
    return member == 0 or (1 if member > 0 else -1) in allowed.signs


@pytest.mark.slow
def test_every_value_of_every_run_is_in_its_range():
    narrowed = 0
    for seed in range(40):
        rng = random.Random(seed)
        network = model(generators.network(rng, rng.choice([(2, 1, 2), (3, 1, 2)]), 1))
        dataflow = Dataflow(network)
        ranges = Ranges(dataflow)
        following = {x: dataflow.node(x, Origin.STATE, 1) for x in network.output_cone}
        cone = dataflow.cone(following.values())
        narrowed += sum(ranges[x] != ANY for x in cone if not dataflow.is_constant(x))
        for given in product(network.system.members(), repeat=1):
            run = Run(network, given)
            for _ in range(4):
                members = {}
                for value in cone:
                    match dataflow.definitions[value]:
                        case OriginValue(node):
                            members[value] = run.state[node]
                        case Applied(operation, operands):
                            members[value] = dataflow.result(
                                operation, [members[x] for x in operands]
                            )
                        case constant:
                            members[value] = constant.member
                    assert is_within(members[value], ranges[value]), seed
                run.step()
                assert all(run.state[node] == members[x] for node, x in following.items()), seed
    assert narrowed > 100
