"""Which rules are at fault: those whose other value would mend every run that goes wrong.

This is `single_fix` on the gates of one step. A run is simulated with each suspect gate flipped in
a lane of its own.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from bnlogic.aig.conjunctions import Conjunctions, word_of
from bnlogic.steps.step import ProgramStep
from verifier.evidence.single_fix import is_telling, lanes_in, narrowed

_RUNS_TRIED = 24
_ENOUGH_PASSING = 64


class End(NamedTuple):
    """A literal, the word that it should have, and the lanes in which that matters."""

    literal: int
    right: int
    fixed: int


class Suspect(NamedTuple):
    predicate: int
    # A gate of the predicate whose other value mends lane 0, if there is one.
    gate: int | None


def suspects(
    step: ProgramStep,
    words: Mapping[int, int],
    ends: Sequence[End],
    others: Sequence[End],
    lanes: tuple[int, int],
) -> list[Suspect]:
    """The suspect rules, the likeliest first. `lanes` are those in which the `ends` are wrong, lane
    0 among them, and those in which they are right. A suspect must not spoil the `others`, which
    are right in lane 0.
    """
    (failing, passing), graph = lanes, step.graph
    cone = {x for x in graph.cone(end.literal for end in ends) if graph.operands[x]}
    owner: dict[int, int] = {}
    for predicate, literal in step.literals():
        if literal >> 1 in cone:
            owner.setdefault(literal >> 1, predicate)
    # A unit that is reused has many gates for one predicate, and each run may need another.
    mending: dict[int, list[tuple[int, int]]] = defaultdict(list)

    def mend(lane: int, alive: list[int]) -> list[int]:
        among = set(alive)
        tried = [x for x in sorted(owner) if not among or owner[x] in among]
        found = _mending(graph, words, lane, tried, ends)
        if found and not lane:
            found = _mending(graph, words, lane, found, [*ends, *others])
        for gate in found:
            mending[owner[gate]].append((lane, gate))
        return list({owner[x] for x in found})

    def tells(predicate: int) -> bool:
        gates = mending[predicate]
        return all(is_telling(words[x], words[x] >> lane & 1, passing) for lane, x in gates)

    alive = narrowed([], failing, _RUNS_TRIED, mend)
    ordered = sorted(alive, key=lambda x: mending[x][0])
    telling = list(filter(tells, ordered)) if passing.bit_count() >= _ENOUGH_PASSING else []
    return [Suspect(x, None if mending[x][0][0] else mending[x][0][1]) for x in telling or ordered]


def flipped(
    graph: Conjunctions,
    gates: Sequence[int],
    words: dict[int, int],
    flips: Mapping[int, int],
    mask: int,
) -> None:
    """Simulates the gates, each with the lanes in `flips` inverted."""
    start = 0
    for at, gate in enumerate(gates, 1):
        if gate in flips:
            graph.simulate(gates[start:at], words, mask)
            words[gate] ^= flips[gate]
            start = at
    graph.simulate(gates[start:], words, mask)


def _mending(
    graph: Conjunctions, run: Mapping[int, int], lane: int, tried: list[int], ends: Sequence[End]
) -> list[int]:
    good = mask = (1 << len(tried)) - 1
    gates = graph.cone(end.literal for end in ends)
    words = {x: mask if run[x] >> lane & 1 else 0 for x in gates if not graph.operands[x]}
    flipped(graph, gates, words, {gate: 1 << at for at, gate in enumerate(tried)}, mask)
    for literal, right, fixed in ends:
        if fixed >> lane & 1:
            good &= word_of(literal ^ 1 ^ right >> lane & 1, words, mask)
    return [tried[at] for at in lanes_in(good)]
