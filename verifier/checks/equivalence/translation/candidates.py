"""The ways in which a program may be cut into steps, each with what hashing says of it."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

from bnlogic.aig.conjunctions import Conjunctions
from bnlogic.models.dataflow import Origin
from bnlogic.steps.at_rest import AtRest
from bnlogic.steps.clocked import clocked_timings
from bnlogic.steps.step import ProgramStep, Timing
from verifier.checks.equivalence.translation import hashing
from verifier.checks.equivalence.translation.problem import Claims, Translation

_MAX_TIMINGS = 8
# A step may lower each rule so often, and for each operation so many rules for each bit of a
# number, squared. That allows for a unit that is reused, and stops a wrong guess.
_LOWERINGS_OF_A_RULE, _RULES_OF_AN_OPERATION = 8, 100


class Candidate(NamedTuple):
    claims: Claims
    # The values that the program must compute, and that hashing has not found.
    open: list[int]
    has_our_blocks: bool


def candidates(translation: Translation, progress: Callable[[str], None]) -> Iterator[Candidate]:
    for timing in _timings(translation, progress):
        progress("lowering the program's step")
        for at, step in enumerate(_lowered(timing, {})):
            claims = Claims(translation, step)
            if (is_ours := hashing.has_our_blocks(claims)) is False:
                hashing.claim_nodes(claims, hashing.of_inputs(claims))
                yield Candidate(claims, claims.targets(), False)
                continue
            progress("pairing registers with nodes")
            found = hashing.by_name(claims)
            if found is None and (shaped := hashing.by_shape(claims)):
                found, leaders = shaped
                if any(x != y for x, y in leaders.items()):
                    merged = _lowered(timing, leaders)[at : at + 1]
                    claims = Claims(translation, next(filter(_holds_together, merged), step))
            found = found or hashing.of_inputs(claims)
            hashing.claim_nodes(claims, found)
            left = hashing.claim_blocks(claims, found, progress)
            is_ours = is_ours or not left or any(map(translation.dataflow.operands, claims.forms))
            yield Candidate(claims, left, is_ours)


def _timings(translation: Translation, progress: Callable[[str], None]) -> Iterator[Timing]:
    program, network, dataflow = translation.program, translation.network, translation.dataflow
    progress("finding the program's clock")
    if at_rest := AtRest.of(program, network):
        yield at_rest
    operations = len(dataflow.cone(dataflow.node(x, Origin.STATE, 1) for x in translation.nodes))
    budget = _LOWERINGS_OF_A_RULE * len(program.rules)
    budget += _RULES_OF_AN_OPERATION * operations * translation.reference.floats.width**2
    yield from islice(clocked_timings(program, network.attention, budget), _MAX_TIMINGS)

    from verifier.checks.equivalence.translation.self_timed import SelfTimed, retimed

    progress("exploring the program's controller")
    if retiming := retimed(program):
        for each in islice(
            clocked_timings(retiming.program, network.attention, budget), _MAX_TIMINGS
        ):
            yield SelfTimed(each, retiming)


def _lowered(timing: Timing, leaders: dict[int, int]) -> list[ProgramStep]:
    """Lower the timing's steps, with each register on the leaf of its leader."""
    graph, leaves = Conjunctions(), dict[int, int]()

    def leaf_of(register: int) -> int:
        if (leader := leaders.get(register, register)) not in leaves:
            leaves[leader] = graph.leaf()
        return leaves[leader]

    return timing.lower(graph, leaf_of)


def _holds_together(step: ProgramStep) -> bool:
    """Registers that share a leaf are always equal if they share their first and next literals."""
    registers = set(step.registers.values())
    return len(registers) == len({x.leaf for x in registers})
