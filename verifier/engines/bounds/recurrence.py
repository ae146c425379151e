"""Proves a claim about all rounds of a recurrent network, by intervals that no round leaves."""

import numpy as np

from bnlogic.models.boxes import Box
from bnlogic.models.conditions import Condition
from bnlogic.models.firings import Firings, LazyValues, UnrolledQuery
from bnlogic.models.network import Network
from verifier.engines.bounds.scoring import Scorer, box_ends
from verifier.engines.bounds.stack import fits_doubles

# So many rounds are followed one by one, and then so many more are joined, before any guess.
_ROUNDS, _JOINS, _GUESSES = 32, 150, 100


def is_never_bad(network: Network, boxes: list[Box], bad: Condition) -> bool:
    """Whether `bad` is proved false in every round of the network's schedule. False means only that
    this could not be shown.
    """
    nodes = sorted(network.cone(bad.variables))
    position = {node: at for at, node in enumerate(nodes)}
    firings = Firings(network.numbers, len(nodes))
    unrolling = LazyValues(firings, network, position)
    following = [unrolling.value(node, 1) for node in nodes]
    if not nodes or not fits_doubles(firings):
        return False
    scorer = Scorer(UnrolledQuery(firings, Condition(), unrolling.at(bad, 0)))
    places = [scorer.stack.place[value] for value in following]
    start = {position[x]: (value, value) for x, value in network.initial.items() if x in position}
    given = (
        {position[network.inputs[x]]: y for x, y in box.items() if network.inputs[x] in position}
        for box in boxes
    )
    state = box_ends([start | box for box in given], len(nodes), network.numbers)
    everything = box_ends([{}], len(nodes), network.numbers)
    for round in range(_ROUNDS + _JOINS + _GUESSES):
        (can_be_bad, _), found = scorer.sides(state)
        due = round >= _ROUNDS or network.attention.schedule.next_from(round) == round
        low, high = after = found.ends[:, places]
        if (due and (can_be_bad.margin > 0).any()) or np.isnan(after).any():
            return False
        if round < _ROUNDS:
            state = after
            continue
        growth = np.maximum([state[0] - low, high - state[1]], 0)
        if not growth.any():
            return True
        joined = np.stack([np.minimum(state[0], low), np.maximum(state[1], high)])
        if round >= _ROUNDS + _JOINS:
            guess = joined + growth * [[[-1]], [[1]]] * 1.2 ** (round - _ROUNDS - _JOINS)
            guess = np.where(guess * joined < 0, 0, guess).clip(*everything)
            joined = np.stack(
                [scorer.grid.snapped(guess[0], np.floor), scorer.grid.snapped(guess[1], np.ceil)]
            )
        state = joined
    return False
