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
_PATIENCE = 6


def _solver(aig: Aig, joins_multiplexers: bool = False) -> "Solver":
    # Many proofs close by hashing alone, and then never pay for loading the solver.
    from verifier.engines.solvers.sat import MultiplexerSolver, Solver

    return MultiplexerSolver(aig) if joins_multiplexers else Solver(aig)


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
    Inputs on which the literal `care` is false do not count, and some patterns should make it true.
    The variables in `free` are taken for leaves.
    """

    def __init__(
        self,
        source: Aig,
        patterns: Mapping[int, int],
        landmarks: Collection[int] | None = None,
        care: int = TRUE,
        free: Collection[int] = (),
    ) -> None:
        self._landmarks = None if landmarks is None else {each >> 1 for each in landmarks}
        self._conflicts = _PAIR_CONFLICTS if landmarks is None else _LANDMARK_CONFLICTS
        self._source, self._patterns, self._rng = source, patterns, random.Random(0)
        self._aig = Aig()
        self._solver = _solver(self._aig, joins_multiplexers=bool(landmarks))
        self._copies = {0: FALSE}
        self._original_leaf: dict[int, int] = {}
        # By the source's variable, the leaves that were made for `care`.
        self._leaves: dict[int, int] = {}
        # What stands for each gate that has been compared with the earlier ones.
        self._replacement: dict[int, int] = {FALSE: FALSE}
        # By literal: its values on the patterns, and on the counterexamples found so far.
        # A negated literal has the negative integer, so no mask is needed.
        self._signature = [0, -1]
        self._refinement = [0, -1]
        self._refinement_lanes = self._undecided = 0
        self._classes: dict[int, list[int]] = defaultdict(list, {0: [FALSE]})
        self._care, self._first_lane = TRUE, 0
        # The source's variables that were merged into an earlier gate.
        self._merges: list[int] = []
        self._copies |= {variable: self._leaf(2 * variable) for variable in free}
        if care != TRUE:
            self._restrict(care)

    def _restrict(self, care: int) -> None:
        """The solver gets the condition as it stands, since merging would turn it into true."""
        source, copies = self._source, dict(self._copies)
        for variable in source.cone([care], done=copies):
            if a := source.low[variable]:
                b = source.high[variable]
                copies[variable] = self._new_gate(copies[a >> 1] ^ a & 1, copies[b >> 1] ^ b & 1)
            else:
                copies[variable] = self._leaves[variable] = self._leaf(2 * variable)
        self._care = copies[care >> 1] ^ care & 1
        self._solver.add_clause([self._solver.encode(self._care)])
        self._first_lane = self._signature[self._care] & -self._signature[self._care]

    def find(
        self, literal: int, bridges: Sequence[int] = (), cases: Sequence[int] = ()
    ) -> set[int] | None:
        """Decides the literal. Gates may also be merged into the `bridges`, outside its cone.

        `cases` are literals under each of which the question is easier. With them, merging stops
        once a few pairs have been too hard, and the cases are solved one by one.
        """
        self.sweep([literal, *bridges, *cases], bool(cases))
        copies = self._copies
        goal = copies[literal >> 1] ^ literal & 1
        for words in (self._signature, self._refinement):
            hits = words[goal] & words[self._care]
            if lane := hits & -hits:
                return {
                    source for leaf, source in self._original_leaf.items() if words[leaf] & lane
                }
        solver = self._solver
        for case in (*cases, TRUE):
            assumptions = [solver.encode(goal), solver.encode(copies[case >> 1] ^ case & 1)]
            if solver.solve(assumptions):
                return {self._original_leaf[leaf] for leaf in solver.true_leaves()}
            solver.add_clause([-each for each in assumptions])
        return None

    def sweep(self, roots: Sequence[int], impatient: bool = False) -> None:
        """Merge equal gates below the roots. With `impatient`, merging stops once a few pairs have
        been too hard.
        """
        source, copies, landmarks = self._source, self._copies, self._landmarks
        for variable in source.cone(roots, done=copies):
            if a := source.low[variable]:
                b, merge = source.high[variable], landmarks is None or variable in landmarks
                merge = merge and not (impatient and self._undecided >= _PATIENCE)
                gate = self._new_gate(copies[a >> 1] ^ a & 1, copies[b >> 1] ^ b & 1)
            else:
                gate, merge = self._leaves.get(variable) or self._leaf(2 * variable), False
            copies[variable] = self._merged(gate & ~1, merge) ^ gate & 1
            if copies[variable] != gate:
                self._merges.append(variable)

    def merges(self) -> dict[int, int]:
        """Each variable that was merged, with its equal, which is built in the source."""
        leaves = {leaf >> 1: original for leaf, original in self._original_leaf.items()}
        equals = self._source.copy(self._aig, [self._copies[x] for x in self._merges], leaves)
        return dict(zip(self._merges, equals, strict=True))

    def _leaf(self, original: int) -> int:
        leaf = self._aig.leaf()
        self._original_leaf[leaf] = original
        pattern = self._patterns.get(original)
        self._record(skewed_word(self._rng, SAMPLE_LANES) if pattern is None else pattern, 0)
        return leaf

    def _new_gate(self, a: int, b: int) -> int:
        gate, signature, refinement = self._aig.and_(a, b), self._signature, self._refinement
        if gate >= len(signature):
            self._record(signature[a] & signature[b], refinement[a] & refinement[b])
        return gate

    def _merged(self, gate: int, merge: bool) -> int:
        if gate in self._replacement:
            return self._replacement[gate]
        upright, refinement = self._upright(gate), self._refinement
        peers = self._classes[self._signature[upright] & self._signature[self._care]]
        for peer in peers if merge else ():
            if not (refinement[peer] ^ refinement[upright]) & refinement[self._care]:
                equal = self._are_equal(upright, peer)
                if equal:
                    self._replacement[gate] = peer ^ upright & 1
                    return self._replacement[gate]
                if equal is None:
                    self._undecided += 1
                    break
        peers.append(upright)
        self._replacement[gate] = gate
        return gate

    def _record(self, signature: int, refinement: int) -> None:
        self._signature += (signature, ~signature)
        self._refinement += (refinement, ~refinement)

    def _upright(self, literal: int) -> int:
        """The literal or its negation, whichever is false in the first lane that counts. Without
        `care` that is the lane in which every leaf is false.
        """
        word = self._signature[literal]
        return literal ^ (word & self._first_lane != 0 if self._first_lane else word < 0)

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
