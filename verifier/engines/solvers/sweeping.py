"""SAT sweeping: decide a literal by first merging the gates below it that are equal.

A miter of two similar circuits is hard for one SAT call, and easy from the inputs up. Simulation
proposes pairs, small SAT calls settle them, and each merge makes later gates hash together.
"""

import random
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from bnlogic.aig.aig import FALSE, TRUE, Aig
from bnlogic.lowering.inputs import SAMPLE_LANES, skewed_word

if TYPE_CHECKING:
    from verifier.engines.solvers.sat import Solver

_DIRECT_CONFLICTS = 2000
_PAIR_CONFLICTS = 1000
_LANDMARK_CONFLICTS = 20_000
_NEIGHBOURS = 15


def _solver(aig: Aig) -> "Solver":
    # Many proofs close by hashing alone, and then never pay for loading the solver.
    from verifier.engines.solvers.sat import Solver

    return Solver(aig)


class Sweeper:
    """A `Prover`. It tries a plain SAT call first, and sweeps from the first time that is not
    enough.
    """

    def __init__(self, aig: Aig, patterns: Mapping[int, int]) -> None:
        self._aig, self._patterns = aig, patterns
        self._swept: SweptGraph | None = None

    @cached_property
    def _direct(self) -> "Solver":
        return _solver(self._aig)

    def find(self, literal: int) -> set[int] | None:
        if literal <= TRUE:
            return set() if literal else None
        if self._swept is None:
            answer = self._direct.solve_within([self._direct.encode(literal)], _DIRECT_CONFLICTS)
            if answer is not None:
                return self._direct.true_leaves() if answer else None
            del self._direct
            self._swept = SweptGraph(self._aig, self._patterns)
        return self._swept.find(literal)


class SweptGraph:
    """A copy of a graph in which no two gates are known to be equal.

    With `landmarks`, only those literals are merged into earlier gates, and each gets more effort.
    """

    def __init__(
        self, source: Aig, patterns: Mapping[int, int], landmarks: Collection[int] | None = None
    ) -> None:
        self._landmarks = None if landmarks is None else {each >> 1 for each in landmarks}
        self._conflicts = _PAIR_CONFLICTS if landmarks is None else _LANDMARK_CONFLICTS
        self._source, self._patterns, self._rng = source, patterns, random.Random(0)
        self._aig = Aig()
        self._solver = _solver(self._aig)
        self._copies = {0: FALSE}
        self._original_leaf: dict[int, int] = {}
        self._replacement: dict[int, int] = {}
        # By literal: its values on the patterns, and on the counterexamples found so far.
        # A negated literal has the negative integer, so no mask is needed.
        self._signature = [0, -1]
        self._refinement = [0, -1]
        self._refinement_lanes = 0
        self._classes: dict[int, list[int]] = defaultdict(list, {0: [FALSE]})

    def find(self, literal: int, bridges: Sequence[int] = ()) -> set[int] | None:
        """Find leaves that make the literal true, as `Prover.find` does. `bridges` are gates
        outside the literal's cone that others may be merged into.
        """
        source, copies, landmarks = self._source, self._copies, self._landmarks
        for variable in source.cone([literal, *bridges], done=copies):
            if a := source.low[variable]:
                b, merge = source.high[variable], landmarks is None or variable in landmarks
                copies[variable] = self._gate(copies[a >> 1] ^ a & 1, copies[b >> 1] ^ b & 1, merge)
            else:
                copies[variable] = self._leaf(2 * variable)
        goal = copies[literal >> 1] ^ literal & 1
        for words in (self._signature, self._refinement):
            if lane := words[goal] & -words[goal]:
                return {
                    source for leaf, source in self._original_leaf.items() if words[leaf] & lane
                }
        if not self._solver.solve([self._solver.encode(goal)]):
            return None
        return {self._original_leaf[leaf] for leaf in self._solver.true_leaves()}

    def _leaf(self, original: int) -> int:
        leaf = self._aig.leaf()
        self._original_leaf[leaf] = original
        pattern = self._patterns.get(original)
        self._record(skewed_word(self._rng, SAMPLE_LANES) if pattern is None else pattern, 0)
        self._class_of(leaf).append(self._upright(leaf))
        return leaf

    def _gate(self, a: int, b: int, merge: bool) -> int:
        gate = self._aig.and_(a, b)
        if gate < len(self._signature):
            return self._replacement.get(gate, gate)
        signature, refinement = self._signature, self._refinement
        self._record(signature[a] & signature[b], refinement[a] & refinement[b])
        upright, peers = self._upright(gate), self._class_of(gate)
        for peer in peers if merge else ():
            if refinement[peer] == refinement[upright]:
                equal = self._are_equal(upright, peer)
                if equal:
                    self._replacement[gate] = peer ^ upright & 1
                    return self._replacement[gate]
                if equal is None:
                    break
        peers.append(upright)
        return gate

    def _record(self, signature: int, refinement: int) -> None:
        self._signature += (signature, ~signature)
        self._refinement += (refinement, ~refinement)

    def _upright(self, literal: int) -> int:
        """The literal or its negation, whichever is false when every leaf is."""
        return literal ^ (self._signature[literal] < 0)

    def _class_of(self, literal: int) -> list[int]:
        return self._classes[self._signature[self._upright(literal)]]

    def _are_equal(self, first: int, second: int) -> bool | None:
        solver = self._solver
        a, b = solver.encode(first), solver.encode(second)
        for assumptions in ([a, -b], [-a, b]):
            answer = solver.solve_within(assumptions, self._conflicts)
            if answer is None:
                return None
            if answer:
                self._refine(solver.true_leaves())
                return False
            solver.add_clause([-each for each in assumptions])
        return True

    def _refine(self, true_leaves: set[int]) -> None:
        """Simulate a counterexample, and a few assignments that differ from it in one leaf."""
        refinement, shift = self._refinement, self._refinement_lanes
        self._refinement_lanes += _NEIGHBOURS + 1
        for leaf in true_leaves:
            refinement[leaf] |= (2 << _NEIGHBOURS) - 1 << shift
        for lane, leaf in enumerate(self._rng.choices(list(self._original_leaf), k=_NEIGHBOURS), 1):
            refinement[leaf] ^= 1 << shift + lane
        for literal, a, b in zip(
            range(0, len(refinement), 2), self._aig.low, self._aig.high, strict=True
        ):
            word = refinement[literal] = refinement[a] & refinement[b] if a else refinement[literal]
            refinement[literal + 1] = ~word
