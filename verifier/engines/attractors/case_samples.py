"""What simulation suggests about the runs in one case of the inputs. Only `seen` is certain."""

import math
import random
from collections.abc import Iterable, Sequence

from bnlogic.aig.dynamics import Dynamics
from bnlogic.lowering.inputs import skewed_word, words_of
from verifier.engines.attractors.frames import TooLong, around, most_rounds, pinned
from verifier.engines.attractors.questions import Seen
from verifier.engines.attractors.surveys import Orbits
from verifier.runtime.effort import Budget

_LANES = Budget("inputs.lanes", 1024, without_simulation=1)
_LANES_OF_A_WITNESS = Budget("inputs.witness_lanes", 128, without_simulation=1)
_WITNESSES = Budget("inputs.witnesses", 512, without_simulation=0)
# A half of a case is quick if its runs take less than this share of the case's longest time.
_QUICK = 0.8

# A latch and a value.
Literal = tuple[int, int]
# The values of some inputs, which are held latches.
Case = frozenset[Literal]


class CaseSample:
    def __init__(
        self, system: Dynamics, case: Case, inputs: Iterable[int], witnesses: list[list[int]]
    ) -> None:
        """`witnesses` are the parameters of slow or rare runs of any case. They are tried in this
        one, and its own are appended. Raises TooLong.
        """
        self._system, self.case, self._witnesses = system, case, witnesses
        self._rng, self.seen = random.Random(len(witnesses)), Seen()
        self.open_inputs = [x for x in inputs if x not in dict(case)]
        # The longest time seen with each value of each open input.
        self._times = {(x, value): 0 for x in self.open_inputs for value in (0, 1)}
        # The round from which no run has had a literal. It is infinite if some attractor has it.
        self.absent_from: dict[Literal, float] = {
            (latch, value): 1 for latch in range(system.latch_count) for value in (0, 1)
        }
        lanes, tried = _LANES.value, witnesses[max(len(witnesses) - _WITNESSES.value, 0) :]
        words = [
            skewed_word(self._rng, lanes) % (1 << lanes) for _ in range(system.parameter_count)
        ]
        for at, more in enumerate(words_of(tried)):
            words[at] |= more << lanes
        self._climb(words, lanes + len(tried))

    def follow(self, witness: list[int]) -> bool:
        """Follows a run and its neighbours, and says whether one is slower or has a new period."""
        before, lanes = (self.seen.time, len(self.seen.periods)), _LANES_OF_A_WITNESS.value
        self._witnesses.append(witness)
        self._climb(around(witness, lanes, self._rng), lanes)
        return before != (self.seen.time, len(self.seen.periods))

    def quick_half(self) -> Literal | None:
        """A value of an open input with which the runs are clearly quicker, if there is one."""
        times, bound = self._times, _QUICK * self.seen.time
        while times and times[half := min(times, key=times.__getitem__)] < bound:
            # The climb has favoured the other half, so this one gets a climb of its own.
            own = CaseSample(self._system, self.case | {half}, (), self._witnesses).seen.time
            if own < bound:
                return half
            times[half] = own
        return None

    def _climb(self, parameters: Sequence[int], lanes: int) -> None:
        """Follows these runs, and then the neighbours of the slowest for as long as that helps."""
        system, seen = self._system, self.seen
        given = system.parameters_of(dict(self.case))
        while True:
            time, mask = seen.time, (1 << lanes) - 1
            orbits = Orbits(system, pinned(parameters, given, lanes), lanes, most_rounds(system))
            if not orbits.is_complete:
                raise TooLong
            orbits.add_to(seen)
            self._note_times(orbits, mask)
            self._note_literals(orbits, mask)
            if seen.time == time:
                return
            self._witnesses.append(seen.slowest)
            parameters = around(seen.slowest, lanes := _LANES.value, self._rng)

    def _note_times(self, orbits: Orbits, mask: int) -> None:
        times, start = self._times, orbits.states[0]
        for time in range(self.seen.time, 0, -1):
            if not (quicker := [half for half in times if times[half] < time]):
                return
            late = orbits.late(time - 1)
            times |= {(x, on): time for x, on in quicker if late & (start[x] ^ mask * (1 - on))}

    def _note_literals(self, orbits: Orbits, mask: int) -> None:
        states = orbits.states
        for (latch, value), known in self.absent_from.items():
            round, absent = len(states), mask * (1 - value)
            while round > known and states[round - 1][latch] == absent:
                round -= 1
            if round > known:
                is_lasting = round > min(self.seen.time, len(states) - 1)
                self.absent_from[latch, value] = math.inf if is_lasting else round
