"""A program and a network without cycles, which both print only once they are at rest.

Each then prints one output over and over, so a single comparison stands for all.
"""

from collections.abc import Callable
from dataclasses import dataclass

from bnlogic.aig.aig import TRUE
from bnlogic.aig.conjunctions import Conjunctions
from bnlogic.models.attention import ALWAYS, Attention, Every
from bnlogic.models.network import Network
from bnlogic.models.program import Program
from bnlogic.steps.settling import Wires, resting_wires
from bnlogic.steps.step import Print, ProgramStep


@dataclass(frozen=True)
class AtRest:
    program: Program
    wires: Wires
    # A round in which the network is at rest.
    round: int
    delay: int

    @classmethod
    def of(cls, program: Program, network: Network) -> "AtRest | None":
        if (round := resting_round(network)) is None or not (wires := resting_wires(program)):
            return None
        delay = delay_at_rest(program.attention, wires.settling_time, network, round)
        return None if delay is None else cls(program, wires, round, delay)

    def lower(self, graph: Conjunctions, leaf_of: Callable[[int], int]) -> list[ProgramStep]:
        inputs = {x: graph.leaf() for x in self.program.inputs}
        literals = self.wires.lower(graph, self.program, inputs)
        only = Print(TRUE, [literals[x] for x in self.program.printed], self.round)
        bounds = self.delay, (self.delay, 1)
        return [ProgramStep(graph, inputs, {}, [only], [], self.round, 1, *bounds, literals.items)]


def delay_at_rest(attention: Attention, time: int, network: Network, round: int) -> int | None:
    """A bound on the delay of a program that is at rest by `time`. None if it may print earlier, or
    stop printing.
    """
    ours, theirs = _latest(attention, time), _latest(network.attention, round)
    # Output n is in round n at the earliest, and one in round 0 does not count.
    return max(x.start + x.step for x in (ours, theirs)) if ours and theirs else None


def resting_round(network: Network) -> int | None:
    """A round in which the network is at rest, if it prints only then, and does so for ever."""
    round = _settling_time(network)
    return round if round is not None and _latest(network.attention, round) else None


def _latest(attention: Attention, at_rest: int) -> Every | None:
    """The latest rounds of the outputs, if they go on for ever and none comes before the rest."""
    schedule = attention.schedule
    if attention.fixpoint:
        return Every(1, at_rest) if schedule == ALWAYS and attention.condition is None else None
    if attention.is_unconditional and isinstance(schedule, Every) and schedule.start >= at_rest:
        return schedule
    return None


def _settling_time(network: Network) -> int | None:
    """None unless the inputs keep their values and no other node is on a cycle."""
    if not all(map(network.keeps_value, network.inputs)):
        return None
    moving, rounds = set(network.initial), 0
    while moving:
        still = {x for x in moving if not moving.isdisjoint(network.sources(x))}
        if still == moving:
            return None
        moving, rounds = still, rounds + 1
    return rounds
