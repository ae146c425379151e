"""Writes a derivation, one theorem after another, in the graph of the kernel's own obligation."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from bnlogic.aig.aig import FALSE, TRUE, Aig, Circuit
from verifier.engines.solvers.sat import Solver
from verifier.engines.solvers.sweeping import SweptGraph
from verifier.errors import GaveUp
from verifier.kernel.algebra import StoredNumeral
from verifier.kernel.derivation import (
    Derivation,
    Follows,
    Instantiation,
    Merged,
    Rewritten,
    Theorem,
    merged,
    moved,
)
from verifier.kernel.kind import Obligation
from verifier.runtime.effort import Budget

# An obligation that takes no more conflicts than this needs no derivation.
_PLAIN_CONFLICTS = Budget("certificates.plain_conflicts", 5000)
_MOST_CONFLICTS = 10**6

TOO_HARD = GaveUp("no derivation was found whose steps are short enough for the kernel")


def is_plain(obligation: Obligation) -> bool:
    """Whether one short SAT call meets it."""
    return is_met(obligation, _PLAIN_CONFLICTS.value)


def are_met(obligations: Iterable[Obligation]) -> bool:
    """Whether each is met by a SAT call whose proof is short enough to be checked."""
    return all(is_met(each, _MOST_CONFLICTS) for each in obligations)


def is_met(obligation: Obligation, conflicts: int) -> bool:
    if obligation.literal <= TRUE or not conflicts:
        return obligation.literal == FALSE
    solver = Solver(obligation.aig)
    solver.add_clause([solver.encode(obligation.literal)])
    return solver.solve_within([], conflicts) is False


class Theorems:
    """A method that adds a theorem gives its position. Nothing is checked here."""

    def __init__(self, aig: Aig) -> None:
        self.aig = aig
        self._theorems: list[Theorem] = []

    def follows(self, holds: int, given: Iterable[int] = (), free: Iterable[int] = ()) -> int:
        return self._added(Follows(holds, list(given), _gates(free)))

    def instance(self, of: int, equals: Mapping[int, int]) -> int:
        """`equals` takes the variables of leaves to literals."""
        return self._added(Instantiation(of, [2 * x for x in equals], list(equals.values())))

    def equal_numbers(self, base: int, first: StoredNumeral, second: StoredNumeral) -> int:
        return self._added(Rewritten(base, first, second))

    def merging(
        self, roots: Sequence[int], equals: Mapping[int, int], care: int, free: Iterable[int] = ()
    ) -> tuple[int, list[int]]:
        """Also gives what becomes of the roots. `equals` takes variables to literals."""
        free = _gates(free)
        reached = {*self.aig.cone(roots, done={x >> 1 for x in free}), *(x >> 1 for x in free)}
        kept = {x: y for x, y in sorted(equals.items()) if x in reached}
        theorem = Merged(list(roots), [2 * x for x in kept], list(kept.values()), care, free)
        return self._added(theorem), merged(self.aig, roots, kept, free)[0]

    def swept(
        self,
        wrong: int,
        patterns: Mapping[int, int],
        *,
        care: int = TRUE,
        free: Collection[int] = (),
        landmarks: Collection[int] | None = None,
        first: Sequence[int] = (),
        cases: Sequence[int] = (),
    ) -> int:
        """`wrong` is false wherever `care` is true. The gates below `first` are swept first, so
        that others are merged into them. The other arguments are those of a `SweptGraph`, and
        `free` are literals.
        """
        aig, free = self.aig, _gates(free)
        graph = SweptGraph(aig, patterns, landmarks, care, [x >> 1 for x in free])
        for roots in first, [wrong, *cases]:
            graph.sweep(roots, impatient=bool(cases))
        equals = graph.merges()
        merging, (left,) = self.merging([wrong], equals, care, free)
        given = [merging]
        for case in merged(aig, cases, equals, free)[0] if left != FALSE else ():
            given.append(self.follows(aig.all([care, left, case]) ^ 1, free=free))
        return self.follows(aig.and_(care, wrong) ^ 1, given, free)

    def derivation(self, question: int) -> Derivation:
        """The last theorem must be the negation of the question."""
        aig, mentioned = self.aig, dict[int, int]()
        for theorem in self._theorems:
            moved(theorem, lambda x: mentioned.setdefault(x, x))
        own, others = (
            [2 * x for x in aig.cone(roots) if not aig.low[x]] for roots in ([question], mentioned)
        )
        circuit = Circuit(aig, list(dict.fromkeys(own + others)), list(mentioned))
        place = dict(zip(mentioned, circuit.outputs, strict=True))
        numbered = enumerate(circuit.gates, circuit.input_count + 1)
        gates = ",".join(f"{2 * at - a},{2 * at - b}" for at, (a, b) in numbered)
        theorems = [moved(each, place.__getitem__) for each in self._theorems]
        return Derivation(circuit.input_count, gates, theorems)

    def _added(self, theorem: Theorem) -> int:
        self._theorems.append(theorem)
        return len(self._theorems) - 1


def replacing(old: Iterable[int], new: Iterable[int]) -> dict[int, int]:
    """For `merging`, from the literals that give way and those that take their places."""
    return {x >> 1: y ^ x & 1 for x, y in zip(old, new, strict=True) if x > TRUE}


def independent(aig: Aig, literals: Iterable[int]) -> list[int]:
    """The gates among the literals, less those that are built from the others alone. To take such a
    gate for a leaf would lose what it says about those others.
    """
    given = _gates(literals)
    follows, lowest = dict.fromkeys((x >> 1 for x in given), True), min(given, default=0) >> 1
    kept = []
    for literal in given:
        pending = [literal >> 1]
        while pending:
            a, b = aig.low[variable := pending[-1]] >> 1, aig.high[variable] >> 1
            verdict = a >= lowest and follows.get(a) is not False and follows.get(b) is not False
            if verdict and (unknown := [x for x in (a, b) if x not in follows]):
                pending.append(unknown[0])
            else:
                follows.setdefault(pending.pop(), verdict)
        kept += [literal] * (not verdict)
    return kept


def _gates(literals: Iterable[int]) -> list[int]:
    return list(dict.fromkeys(x & ~1 for x in literals if x > TRUE))
