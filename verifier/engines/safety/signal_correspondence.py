"""k-induction on the correspondence of all signals (van Eijk; Mishchenko, Case, Brayton and Jang).

Where logic has been moved across latches, a latch of one side equals a gate of the other, and no
two latches correspond. Simulation suggests which signals are constant, equal or opposite.
Suggestions are dropped until the rest hold in the first k steps, and in any step that follows k
steps in which they held. Every signal then gives way to the first of its class.

A signal is a variable of the step circuit: the constant, the latches, the inputs, then the gates.
"""

import random
from collections.abc import Callable, Iterator, Sequence
from itertools import islice

from bnlogic.aig.aig import FALSE, Aig
from bnlogic.aig.transition import Latches, TransitionSystem
from bnlogic.lowering.inputs import SAMPLE_LANES
from verifier.engines.solvers import simulation
from verifier.engines.solvers.answers import Safe
from verifier.engines.solvers.sat import Solver
from verifier.errors import GaveUp

METHOD = "signal correspondence"

DEPTHS = (1, 2, 4, 8)
_MAX_UNROLLED_GATES = 200_000
_SIMULATED_GATES = 500_000
_MAX_SIMULATED_STEPS = 64
_CONFLICTS = 2000
_LANES, _STEPS_PER_WITNESS = 60, 2


def reduce(system: TransitionSystem, report: Callable[[TransitionSystem], None]) -> Safe | GaveUp:
    """Merge signals that are proved equal, and report each smaller system. All have
    the same runs.
    """
    for k in DEPTHS:
        if not is_affordable(system, k):
            break
        system = merged(system, k)
        if system.step.outputs[-2] == FALSE:
            return Safe(METHOD)
        report(system)
    return GaveUp("the signals that correspond do not exclude the bad states")


def is_affordable(system: TransitionSystem, k: int) -> bool:
    return k * system.size <= _MAX_UNROLLED_GATES


def equal_signals(system: TransitionSystem, k: int) -> dict[int, int]:
    """For each signal that k-induction shows to equal an earlier one, that one's literal."""
    return _proved_classes(system, k).claims


def _proved_classes(system: TransitionSystem, k: int) -> "_SignalClasses":
    classes = _SignalClasses(system)
    # Splitting a class keeps what has been proved of the first k steps.
    for from_start in (True, False):
        while not _Pass(system, classes, from_start).holds(k):
            pass
    return classes


def merged(system: TransitionSystem, k: int) -> TransitionSystem:
    aig, classes = Aig(), _proved_classes(system, k)
    parameters, state = aig.leaves(system.parameter_count), aig.leaves(system.latch_count)
    inputs = aig.leaves(system.input_count)
    *following, bad, finished = classes.build(aig, state + inputs)[0]
    latches = Latches(state, following, system.start.build(aig, parameters))
    return TransitionSystem.of(aig, parameters, system.samples, latches, bad, finished, inputs)


class _SignalClasses:
    def __init__(self, system: TransitionSystem) -> None:
        self._step = system.step
        batch = simulation.Batch(system.samples, (1 << SAMPLE_LANES) - 1)
        start = system.start.evaluate(batch.parameters, batch.mask)
        steps = max(3, min(_MAX_SIMULATED_STEPS, _SIMULATED_GATES // (system.size + 1)))
        run = islice(self.simulate(start, batch.inputs(system), batch.mask), steps)
        first = next(run)
        # For each signal that is said to equal an earlier one, that one's literal.
        self.claims = {at: first[2 * at] & 1 for at in range(1, len(first) // 2)}
        self.refine(first)
        for words in run:
            self.refine(words)

    def simulate(
        self, state: Sequence[int], inputs: Iterator[list[int]], mask: int
    ) -> Iterator[list[int]]:
        """For each step, the word of every literal."""
        for given in inputs:
            words = self._step.trace([*state, *given], mask)
            yield words
            state = [words[output] for output in self._step.outputs[:-2]]

    def refine(self, words: list[int]) -> None:
        broken = [(at, claim) for at, claim in self.claims.items() if words[2 * at] != words[claim]]
        leaders: dict[tuple[int, int], int] = {}
        for signal, claim in broken:
            upright = 2 * signal ^ claim & 1
            leader = leaders.setdefault((claim >> 1, words[upright]), upright)
            if leader == upright:
                del self.claims[signal]
            else:
                self.claims[signal] = leader ^ claim & 1

    def build(self, aig: Aig, leaves: list[int]) -> tuple[list[int], list[tuple[int, int, int]]]:
        """One step in which each signal is what it is claimed to be. Returns its outputs, and the
        open claims: the signal, what its operands give, and what has been put in its place.
        """
        literals, unsettled = [0, 1], []
        claims, gates = self.claims, self._step.gates
        for signal in range(1, 1 + len(leaves) + len(gates)):
            if signal <= len(leaves):
                literal = leaves[signal - 1]
            else:
                a, b = gates[signal - 1 - len(leaves)]
                literal = aig.and_(literals[a], literals[b])
            if signal in claims and literal != (claimed := literals[claims[signal]]):
                unsettled.append((signal, literal, claimed))
                literal = claimed
            literals += (literal, literal ^ 1)
        return [literals[output] for output in self._step.outputs], unsettled


class _Pass:
    """One attempt to prove the classes as they are. Each failure splits some."""

    def __init__(self, system: TransitionSystem, classes: _SignalClasses, from_start: bool) -> None:
        self._system, self._classes, self._from_start = system, classes, from_start
        self._aig = aig = Aig()
        self._solver, self._rng = Solver(aig), random.Random(0)
        self._first = (
            system.start.build(aig, aig.leaves(system.parameter_count))
            if from_start
            else aig.leaves(system.latch_count)
        )
        self._given: list[list[int]] = []

    def holds(self, k: int) -> bool:
        """Whether the classes hold: in the base case for the first k steps from the start, and else
        in a step that follows k steps in which they held.
        """
        solver, state = self._solver, self._first
        for depth in range(k if self._from_start else k + 1):
            self._given.append(self._aig.leaves(self._system.input_count))
            outputs, unsettled = self._classes.build(self._aig, state + self._given[-1])
            if self._from_start or depth == k:
                if not self._prove(unsettled):
                    return False
            else:
                for _, literal, claimed in unsettled:
                    a, b = solver.encode(literal), solver.encode(claimed)
                    solver.add_clause([a, -b])
                    solver.add_clause([-a, b])
            state = outputs[:-2]
        return True

    def _prove(self, unsettled: list[tuple[int, int, int]]) -> bool:
        solver, classes = self._solver, self._classes
        before, all_hold = dict(classes.claims), True
        leaves = [[solver.encode(x) for x in row] for row in [self._first, *self._given]]
        for signal, literal, claimed in unsettled:
            if classes.claims.get(signal) != before[signal]:
                continue
            a, b = solver.encode(literal), solver.encode(claimed)
            for assumptions in ([a, -b], [-a, b]):
                answer = solver.solve_within(assumptions, _CONFLICTS)
                if answer is False:
                    continue
                all_hold = False
                if answer:
                    self._follow(leaves)
                else:
                    del classes.claims[signal]
                break
        return all_hold

    def _follow(self, leaves: list[list[int]]) -> None:
        """Simulate the solver's run, and go on from it at random. Whatever follows from it keeps
        every claim that could be proved.
        """
        mask, holds = (1 << _LANES) - 1, self._solver.truth()
        state, *given = ([mask * holds(literal) for literal in row] for row in leaves)
        # Lane 0 keeps the solver's last inputs.
        given[-1] = [word ^ self._rng.getrandbits(_LANES) & ~1 for word in given[-1]]
        later = [
            [self._rng.getrandbits(_LANES) for _ in given[0]] for _ in range(_STEPS_PER_WITNESS)
        ]
        run = self._classes.simulate(state, iter(given + later), mask)
        for words in islice(run, len(given) - 1, None):
            self._classes.refine(words)
