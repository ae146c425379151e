"""Looks for a fault that only a few inputs show.

Such a fault has a trigger: a gate that simulation never sees change. SAT makes each such gate
change, which is easy even where the whole question is not, and the input is then simulated.
"""

import random
from collections.abc import Iterable, Iterator, Mapping

from bnlogic.aig.aig import Aig
from bnlogic.aig.conjunctions import word_of
from verifier.engines.solvers.lanes import simulated
from verifier.engines.solvers.sat import Solver

_CONFLICTS = 200
_BATCH = 16
_VARIATIONS = 32


def find_by_rare_gates(
    aig: Aig, goal: int, roots: Iterable[int], care: int, patterns: Mapping[int, int], lanes: int
) -> set[int] | None:
    """Leaves that make `goal` and `care` true, from the gates below `roots`. None proves nothing.

    `patterns` has every leaf, and first those that a trigger is least likely to read.
    """
    suspects, cone = aig.cone(roots), aig.cone([goal, care, *roots])
    given, mask = {leaf >> 1: word for leaf, word in patterns.items()}, (1 << lanes) - 1
    words = simulated(aig, cone, given, mask)
    counted = word_of(care, words, mask)
    unseen = {
        literal
        for variable in suspects
        for literal in (2 * variable, 2 * variable + 1)
        if not word_of(literal, words, mask) & counted
    }
    rng, mask = random.Random(0), (1 << _BATCH * _VARIATIONS) - 1
    for batch in _triggers(aig, unseen, care):
        given = _varied(batch, patterns, rng.randrange(lanes))
        words = simulated(aig, cone, given, mask)
        counted = word_of(care, words, mask)
        if hits := word_of(goal, words, mask) & counted:
            return {2 * leaf for leaf, word in given.items() if word & hits & -hits}
        unseen -= {literal for literal in unseen if word_of(literal, words, mask) & counted}
    return None


def _triggers(aig: Aig, unseen: set[int], care: int) -> Iterator[list[set[int]]]:
    """Inputs that make the literals true, the shallowest first. The caller may strike some out."""
    solver, batch = Solver(aig), []
    solver.add_clause([solver.encode(care)])
    for literal in sorted(unseen, key=lambda each: (aig.level[each >> 1], each)):
        if literal in unseen and solver.solve_within([solver.encode(literal)], _CONFLICTS):
            batch.append(solver.true_leaves())
        if len(batch) == _BATCH:
            yield batch
            batch = []
    yield batch


def _varied(batch: list[set[int]], patterns: Mapping[int, int], start: int) -> dict[int, int]:
    """Each input in several lanes. In each lane but the first, more of the first leaves are taken
    from the patterns, since the solver leaves at 0 whatever the trigger does not need.
    """
    words, block = {}, (1 << _VARIATIONS) - 1
    for at, (leaf, pattern) in enumerate(patterns.items()):
        kept = (2 << min(at, _VARIATIONS - 1)) - 1
        own = (kept * (leaf in true) | pattern >> start & block & ~kept for true in batch)
        words[leaf >> 1] = sum(word << _VARIATIONS * place for place, word in enumerate(own))
    return words
