"""The minimal sets of forced latches under which every run ends where a condition holds.

All mutants are one system, in which two parameters for each latch say whether it is forced and to
what. Simulation refutes most of them, hundreds at a time. The rest share one unrolling and one SAT
solver, and only a mutant that is hard there gets the engines to itself.
"""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations, islice, product

from bnlogic.aig.aig import Aig, Circuit
from bnlogic.aig.dynamics import Dynamics
from bnlogic.lowering.inputs import skewed_word
from verifier.engines.attractors.endings import EndingSearch, follow
from verifier.engines.attractors.frames import TooLong
from verifier.engines.attractors.portfolio import answer
from verifier.engines.attractors.questions import Ask, LongRunQuery, Settles
from verifier.engines.attractors.resynthesis import resynthesised
from verifier.engines.solvers.choice import EngineChoice
from verifier.errors import GaveUp, Undecided
from verifier.runtime.effort import Budget

# Latches in rising order, each with the value that it is forced to.
Mutant = tuple[tuple[int, int], ...]

_RUNS_OF_A_MUTANT = Budget("screen.runs", 64, without_simulation=0)
_MUTANTS_AT_ONCE = 512
_CONFLICTS = 20_000


class Screen:
    def __init__(
        self,
        system: Dynamics,
        condition: Circuit,
        latches: Sequence[int],
        values: Sequence[int],
        choice: EngineChoice,
    ) -> None:
        """Each of the `latches` may be forced to any of the `values`."""
        system, self._condition, self._whole_latch = system.cone(condition)
        self._system, self._values, self._choice = resynthesised(system), values, choice
        # A latch that the condition does not depend on is in no minimal set.
        wanted = set(latches)
        self._latches = [at for at, latch in enumerate(self._whole_latch) if latch in wanted]
        self._switched, self._switched_condition = self._with_switches()
        self._search = EndingSearch(
            self._switched, self._switched_condition, system.starts_are_closed
        )
        self._rng = random.Random(0)
        self._found: set[Mutant] = set()
        # The mutants that have been decided.
        self.tried = 0

    @property
    def greatest_size(self) -> int:
        return 0 if () in self._found else len(self._latches)

    def minimal(self, size: int) -> Iterator[Mutant]:
        """The minimal sets of one size. Those of all smaller sizes must have been taken."""
        mutants = self._mutants(size)
        while batch := list(islice(mutants, _MUTANTS_AT_ONCE)):
            for mutant, escapes in zip(batch, self._escape_in_simulation(batch), strict=True):
                works = not escapes and self._works(mutant)
                self.tried += 1
                if works:
                    self._found.add(mutant)
                    yield tuple((self._whole_latch[latch], value) for latch, value in mutant)

    def _mutants(self, size: int) -> Iterator[Mutant]:
        for latches in combinations(self._latches, size):
            for values in product(self._values, repeat=size):
                mutant = tuple(zip(latches, values, strict=True))
                parts = (part for fewer in range(size) for part in combinations(mutant, fewer))
                if self._found.isdisjoint(parts):
                    yield mutant

    def _with_switches(self) -> tuple[Dynamics, Circuit]:
        """The system of all mutants, and the condition on its state. Its last parameters, and its
        last latches, are the switches: for each latch whether it is forced, and then the values.
        """
        system, aig, count = self._system, Aig(), len(self._latches)

        def switched(circuit: Circuit) -> Circuit:
            inputs, switches = aig.leaves(circuit.input_count), aig.leaves(2 * count)
            state = circuit.build(aig, inputs)
            for at, latch in enumerate(self._latches):
                state[latch] = aig.mux(switches[at], switches[count + at], state[latch])
            return Circuit(aig, inputs + switches, state + switches)

        def widened(circuit: Circuit) -> Circuit:
            inputs = aig.leaves(circuit.input_count)
            return Circuit(aig, inputs + aig.leaves(2 * count), circuit.build(aig, inputs))

        return replace(
            system,
            start=switched(system.start),
            canonical=widened(system.canonical),
            step=switched(system.step),
            samples=[*system.samples, *[0] * (2 * count)],
        ), widened(self._condition)

    def _switches(self, mutant: Mutant) -> list[int]:
        forced = dict(mutant)
        return [int(x in forced) for x in self._latches] + [forced.get(x, 0) for x in self._latches]

    def _escape_in_simulation(self, batch: Sequence[Mutant]) -> list[bool]:
        if not (runs := _RUNS_OF_A_MUTANT.value):
            return [False] * len(batch)
        own, mask = (1 << runs) - 1, (1 << runs * len(batch)) - 1
        words = [skewed_word(self._rng, runs) * (mask // own) for _ in self._system.samples]
        forced, values = dict.fromkeys(self._latches, 0), dict.fromkeys(self._latches, 0)
        for at, mutant in enumerate(batch):
            for latch, value in mutant:
                forced[latch] |= own << at * runs
                values[latch] |= value * own << at * runs
        words += [*forced.values(), *values.values()]
        escaping, _ = follow(self._switched, self._switched_condition, words, mask)
        return [bool(escaping >> at * runs & own) for at in range(len(batch))]

    def _works(self, mutant: Mutant) -> bool:
        given = dict(enumerate(self._switches(mutant), self._system.parameter_count))
        found: object = None
        if self._choice is not EngineChoice.BDD:
            try:
                found = self._search.decide(given, _CONFLICTS)
            except TooLong:
                found = None
        if found is None:
            query = LongRunQuery(Ask.ENDS_IN, condition=self._condition)
            found = answer(self._system.forcing(dict(mutant)), query, self._choice)
        if isinstance(found, GaveUp):
            raise Undecided(found.reason)
        return isinstance(found, Settles)
