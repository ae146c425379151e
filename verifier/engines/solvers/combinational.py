"""Questions without time: can a literal be true?"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from bnlogic.aig.aig import TRUE, Aig, Circuit
from verifier.engines.solvers.choice import EngineChoice, prover_for
from verifier.engines.solvers.sweeping import SweptGraph
from verifier.errors import GaveUp, Undecided
from verifier.runtime.workers import Work, race

# The leaves to make true, all others being false.
Witness = set[int]

_SECONDS_ALONE = 2.0
_MAX_ENUMERATED_BITS = 28


@dataclass(frozen=True)
class Goal:
    aig: Aig
    literal: int
    # For some leaves, a word of values that are worth trying. BDDs start with their order.
    patterns: Mapping[int, int] = field(default_factory=dict)
    # Literals that are likely to equal an earlier gate, and further gates that they may equal.
    landmarks: Collection[int] | None = None
    bridges: Sequence[int] = ()
    # A literal that `literal` implies. Gates that are equal wherever it is true may be merged.
    care: int = TRUE


def find_quickly(
    aig: Aig, literal: int, choice: EngineChoice, joins_multiplexers: bool = False
) -> Witness | None:
    """Decide a small question by one plain call of a solver, in this process."""
    if literal <= TRUE:
        return set() if literal else None
    if choice is EngineChoice.BDD:
        return prover_for(choice)(aig, {}).find(literal)
    from verifier.engines.solvers.sat import MultiplexerSolver, Solver

    solver = MultiplexerSolver(aig) if joins_multiplexers else Solver(aig)
    solver.add_clause([solver.encode(literal)])
    return solver.true_leaves() if solver.solve([]) else None


def find(questions: Sequence[Goal], choice: EngineChoice) -> Witness | None:
    """The first answer to any of the questions, which must all have the same one.

    Raises Undecided if every engine gives up.
    """
    if settled := [each.literal for each in questions if each.literal <= TRUE]:
        return set() if settled[0] else None
    entrants: list[tuple[float, Work]] = []
    if choice is not EngineChoice.BDD:
        entrants += [(0, partial(_sweep, question)) for question in questions]
    if choice is not EngineChoice.SAT:
        entrants.append((_SECONDS_ALONE if entrants else 0, partial(_build, questions[-1])))
    if choice is EngineChoice.AUTO:
        entrants.append((_SECONDS_ALONE, partial(_enumerate, questions[-1])))
    answer: Witness | GaveUp | None = race(entrants)
    if isinstance(answer, GaveUp):
        raise Undecided(answer.reason)
    return answer


def _sweep(question: Goal, _: object) -> Witness | None:
    graph = SweptGraph(question.aig, question.patterns, question.landmarks, question.care)
    return graph.find(question.literal, question.bridges)


def _build(question: Goal, _: object) -> Witness | None:
    from verifier.engines.solvers.bdd import BddProver

    prover = BddProver(question.aig, {})
    prover.declare(question.patterns)
    return prover.find(question.literal)


def _enumerate(question: Goal, report: object) -> Witness | GaveUp | None:
    leaves = question.aig.leaves_below([question.literal])
    if len(leaves) > _MAX_ENUMERATED_BITS:
        return GaveUp("there are too many inputs to try")
    from verifier.engines.solvers.exhaustive import BOTH_BITS, first_hits

    circuit = Circuit(question.aig, leaves, [question.literal])
    for _, bits in first_hits(circuit, [BOTH_BITS] * len(leaves)):
        return {leaf for leaf, bit in zip(leaves, bits, strict=True) if bit}
    return None


def simulate(
    aig: Aig, literals: Sequence[int], patterns: Mapping[int, int], lanes: int
) -> list[int]:
    return Circuit(aig, list(patterns), literals).evaluate(
        list(patterns.values()), (1 << lanes) - 1
    )


def true_in_first_lane(patterns: Mapping[int, int], hits: int) -> Witness:
    return {leaf for leaf, word in patterns.items() if word & hits & -hits}
