"""The runs of a Boolean network in one solver, with lemmas that are shifted in time.

A step from a start state must give a start state. Then a literal that in some case of the inputs no
run has in one round is absent from all later rounds too.
"""

from collections.abc import Iterable
from typing import NamedTuple

from bnlogic.aig.aig import TRUE
from bnlogic.aig.dynamics import Dynamics
from verifier.engines.attractors.case_samples import Case, Literal
from verifier.engines.attractors.frames import MAX_GATES, TooLong
from verifier.engines.attractors.step_clauses import StepClauses
from verifier.engines.solvers.sat import Solver


class Absence(NamedTuple):
    """No run of the case has the literal in this round or later."""

    case: Case
    literal: Literal
    round: int


class StrayClauses:
    def __init__(
        self, system: Dynamics, step: StepClauses, solver: Solver, lemmas: Iterable[Absence]
    ) -> None:
        """The `step` need only agree with the system's in the cases that are asked about."""
        assert system.starts_are_closed
        self._system, self._step, self.solver, self._lemmas = system, step, solver, list(lemmas)
        self._frames = [
            [solver.fresh() if x > TRUE else solver.encode(x) for x in system.start.outputs]
        ]
        # For a round: the variable that `is_stray` gives, and the periods that it excludes.
        self._strays: dict[int, tuple[int, set[int]]] = {}

    def has(self, literal: Literal, round: int = 0) -> int:
        """Raises TooLong."""
        self._unroll(round)
        return self._frames[round][literal[0]] * (1 if literal[1] else -1)

    def within(self, case: Case) -> list[int]:
        return list(map(self.has, sorted(case)))

    def add(self, lemma: Absence) -> None:
        self._lemmas.append(lemma)
        self._state(lemma, 0)

    def is_stray(self, round: int, periods: Iterable[int]) -> int:
        """A variable that may be true for any run that is not yet in its attractor in this round,
        and is false for one that comes back after one of the periods. Raises TooLong.
        """
        solver, frames = self.solver, self._frames
        if round not in self._strays:
            later = solver.fresh()
            # This keeps what the solver has learnt about earlier rounds in use.
            for earlier in (variable for at, (variable, _) in self._strays.items() if at < round):
                solver.add_clause([-later, earlier])
            self._strays[round] = later, set()
        stray, excluded = self._strays[round]
        for period in sorted(set(periods) - excluded):
            excluded.add(period)
            self._unroll(round + period)
            moves = [solver.fresh() for _ in frames[0]]
            solver.add_clause([-stray, *moves])
            for move, now, then in zip(moves, frames[round], frames[round + period], strict=True):
                solver.add_clause([-move, now, then])
                solver.add_clause([-move, -now, -then])
        return stray

    def witness(self) -> list[int]:
        """After a satisfiable call: the parameters of the run."""
        truth, setting = self.solver.truth(), [0] * self._system.parameter_count
        for start, literal in zip(self._system.start.outputs, self._frames[0], strict=True):
            if start > TRUE:
                setting[(start >> 1) - 1] = truth(literal) ^ start & 1
        return setting

    def core(self, case: Case) -> Case:
        """After an unsatisfiable call `within` the case: the values that the proof needs."""
        core = self.solver.core()
        return frozenset(each for each in case if self.has(each) in core)

    def _unroll(self, round: int) -> None:
        if round < (old := len(self._frames)):
            return
        if round * len(self._system.step.gates) > MAX_GATES:
            raise TooLong
        while len(self._frames) <= round:
            self._frames.append(self._step.add_to(self.solver, self._frames[-1]))
        for lemma in self._lemmas:
            self._state(lemma, old)

    def _state(self, lemma: Absence, first: int) -> None:
        unless = [-x for x in self.within(lemma.case)]
        for round in range(max(first, lemma.round), len(self._frames)):
            self.solver.add_clause([-self.has(lemma.literal, round), *unless])
