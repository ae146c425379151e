"""The transient time of a Boolean network with few inputs, by SAT with lemmas shifted in time.

The runs are unrolled to the longest time seen so far, and SAT is asked for one that then comes back
after none of the periods seen. Most values of the inputs settle far sooner, and that slack makes
the question easy. Where it is not, it is split on an input.

A step from a start state gives a start state. So a latch that under some inputs has one value in
some round of all runs has it in all later rounds too. Such lemmas are guessed by simulation, are
proved from round to round, and hold wherever the inputs that their proofs needed have those values.
"""

import random
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from itertools import product

from bnlogic.aig.aig import TRUE, Aig
from bnlogic.aig.dynamics import Dynamics
from bnlogic.lowering.inputs import skewed_word
from verifier.engines.attractors.frames import MAX_GATES, TooLong, around, most_rounds
from verifier.engines.attractors.questions import (
    Ask,
    Finding,
    Longest,
    LongRunQuery,
    Report,
    Seen,
    survey,
)
from verifier.engines.attractors.resynthesis import resynthesised
from verifier.engines.attractors.step_clauses import StepClauses
from verifier.engines.solvers.sat import Solver
from verifier.errors import GaveUp
from verifier.runtime.effort import Budget
from verifier.runtime.workers import Pool, core_count, work_queue

METHOD = "SAT, input by input"

_LANES = Budget("inputs.lanes", 1024, without_simulation=1)
_CONFLICTS_OF_A_LEMMA, _CONFLICTS = 100, Budget("inputs.conflicts", 1000)
# With more, the cases are too many, and a core is better left to the other engines.
_MAX_INPUTS = 16
_PAUSE, _MISSES, _MISSES_AT_LAST = 3, 3, 24
_JOBS_OF_A_CORE = 4

# Some held latches, each with its value.
_Cube = frozenset[tuple[int, int]]


def solve(system: Dynamics, query: LongRunQuery, report: Report) -> Finding:
    assert query.ask is Ask.TRANSIENT
    if not system.starts_are_closed:
        return GaveUp("")
    system, total = resynthesised(system), Seen()
    reads = system.reads_of_held()
    order = sorted(reads, key=reads.__getitem__, reverse=True)
    if len(order) > _MAX_INPUTS:
        return GaveUp("")
    first = order[: (_JOBS_OF_A_CORE * core_count()).bit_length() - 1]
    jobs = [frozenset(zip(first, x, strict=True)) for x in product((0, 1), repeat=len(first))]
    try:
        _climb(system, system.samples, total, report, random.Random(0))
    except TooLong:
        return GaveUp("")
    with Pool() as pool:
        for _, seen in work_queue(pool, partial(_search, system, order, total), jobs, report):
            if isinstance(seen, GaveUp):
                return seen
            total.include(seen)
    return Longest(METHOD, total.time, total.slowest)


def _search(
    system: Dynamics, order: Sequence[int], seen: Seen, cube: _Cube, report: Report
) -> Seen | GaveUp:
    try:
        return _SlowerRuns(system, seen, report).exhaust(cube, order)
    except TooLong:
        return GaveUp("")


def _climb(
    system: Dynamics, parameters: Sequence[int], seen: Seen, report: Report, rng: random.Random
) -> None:
    """Follows these runs, and then the neighbours of the slowest for as long as that helps."""
    time, lanes = None, _LANES.value
    while time != seen.time:
        time, given = seen.time, [x & (1 << lanes) - 1 for x in parameters]
        if not survey(system, given, lanes, most_rounds(system), seen):
            raise TooLong
        report((sorted(seen.periods), seen.time))
        parameters = around(seen.slowest, lanes, rng)


class _SlowerRuns:
    def __init__(self, system: Dynamics, seen: Seen, report: Report) -> None:
        self._system, self._seen, self._report = system, seen, report
        self._solver, self._clauses = Solver(Aig(), light=True), StepClauses(system.step)
        self._rng = random.Random(0)
        starts = system.start.outputs
        self._frames = [
            [self._solver.fresh() if x > TRUE else self._solver.encode(x) for x in starts]
        ]
        # For each latch: under which inputs, from which round on, it has which value.
        self._lemmas: dict[int, list[tuple[_Cube, int, int]]] = defaultdict(list)
        # Assumed, it says that the run has none of the periods after the time seen.
        self._is_stray = 0
        self._unroll()

    def exhaust(self, whole: _Cube, order: Sequence[int]) -> Seen:
        pending, closed = [whole], list[_Cube]()
        while pending:
            if any(map((cube := pending.pop()).issuperset, closed)):
                continue
            is_last = len(cube) == len(order)
            if (core := self._refutation(cube, is_last)) is None:
                pending += (cube | {(order[len(cube)], value)} for value in (0, 1))
            else:
                closed.append(core)
        return self._seen

    def _refutation(self, cube: _Cube, is_last: bool) -> _Cube | None:
        """A part of the cube in which no run is slower than the time seen. None to split it."""
        solver, lanes = self._solver, _LANES.value
        if not (is_last or _CONFLICTS.value):
            return None
        drawn = [skewed_word(self._rng, lanes) for _ in range(self._system.parameter_count)]
        start = self._within(cube, drawn)
        if (
            not self._prove_lemmas(cube, start, _MISSES_AT_LAST if is_last else _MISSES)
            and not is_last
        ):
            return None
        self._learn(start)
        while True:
            given = [*self._literals(cube), self._is_stray]
            found = solver.solve(given) if is_last else solver.solve_within(given, _CONFLICTS.value)
            if not found:
                return None if found is None else self._core(cube)
            values = zip(self._system.start.outputs, solver.values(self._frames[0]), strict=True)
            own = {(x >> 1) - 1: (value > 0) ^ x & 1 for x, value in values if x > TRUE}
            setting = [own.get(at, 0) for at in range(len(start))]
            if not self._learn(self._within(cube, around(setting, lanes, self._rng))):
                raise AssertionError("a run that SAT found does not show in the simulation")

    def _literals(self, cube: _Cube) -> list[int]:
        return [self._frames[0][x] if value else -self._frames[0][x] for x, value in sorted(cube)]

    def _core(self, cube: _Cube) -> _Cube:
        core, pairs = self._solver.core(), zip(sorted(cube), self._literals(cube), strict=True)
        return frozenset(each for each, literal in pairs if literal in core)

    def _within(self, cube: _Cube, parameters: Sequence[int]) -> list[int]:
        given, mask = self._system.parameters_of(dict(cube)), (1 << _LANES.value) - 1
        return [given[at] * mask if at in given else x & mask for at, x in enumerate(parameters)]

    def _learn(self, parameters: Sequence[int]) -> bool:
        """Follows these runs, and says whether one is slower or has another period."""
        seen, before = self._seen, (self._seen.time, len(self._seen.periods))
        _climb(self._system, parameters, seen, self._report, self._rng)
        if is_news := before != (seen.time, len(seen.periods)):
            self._unroll()
        return is_news

    def _prove_lemmas(self, cube: _Cube, start: Sequence[int], most_misses: int) -> bool:
        """False if it has stopped at so many in a row that were too hard."""
        solver, mask, given = self._solver, (1 << _LANES.value) - 1, self._literals(cube)
        states, guesses = [self._system.start.evaluate(start, mask)], []
        while len(states) < len(self._frames):
            states.append(self._system.step.evaluate(states[-1], mask))
        # Each has the round of its next try, and that from which it is known already.
        for latch, word in enumerate(states[-1]):
            if word in (0, mask) and self._frames[0][latch] != self._frames[1][latch]:
                since = max((x + 1 for x, y in enumerate(states) if y[latch] != word), default=1)
                known = (x for within, x, _ in self._lemmas[latch] if within <= cube)
                guesses.append((since, latch, int(word > 0), min(known, default=len(states))))
        misses = 0
        for round in range(1, len(states) - 1):
            for at, (since, latch, value, until) in enumerate(guesses):
                if since <= round < until - _PAUSE or since <= round < until == len(states):
                    literal = self._frames[round][latch]
                    goal = [*given, -literal if value else literal]
                    found = solver.solve_within(goal, _CONFLICTS_OF_A_LEMMA)
                    if found is False:
                        lemma = self._core(cube), round, value
                        self._lemmas[latch].append(lemma)
                        self._state(latch, lemma, range(round, len(self._frames)))
                    later = len(states) if found is False else round + _PAUSE + (round - since)
                    guesses[at] = later, latch, value, until
                    misses = misses + 1 if found is None else 0
                    if misses == most_misses:
                        return False
        return True

    def _state(self, latch: int, lemma: tuple[_Cube, int, int], rounds: range) -> None:
        unless = [-x for x in self._literals(lemma[0])]
        for literal in (self._frames[round][latch] for round in rounds):
            self._solver.add_clause([*unless, literal if lemma[2] else -literal])

    def _unroll(self) -> None:
        """To the longest period past the time seen."""
        solver, frames, seen = self._solver, self._frames, self._seen
        old, length = len(frames), seen.time + max(seen.periods) + 1
        if length * len(self._system.step.gates) > MAX_GATES:
            raise TooLong
        while len(frames) < length:
            frames.append(self._clauses.add_to(solver, frames[-1]))
        for latch, lemmas in self._lemmas.items():
            for lemma in lemmas:
                self._state(latch, lemma, range(old, len(frames)))
        if self._is_stray:
            solver.add_clause([-self._is_stray])
        self._is_stray = solver.fresh()
        for period in seen.longest_periods:
            moves = [solver.fresh() for _ in frames[0]]
            solver.add_clause([-self._is_stray, *moves])
            for move, *pair in zip(
                moves, frames[seen.time], frames[seen.time + period], strict=True
            ):
                solver.add_clause([-move, *pair])
                solver.add_clause([-move, *(-x for x in pair)])
