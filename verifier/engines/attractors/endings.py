"""Whether every run ends in an attractor in all of whose states a condition holds.

Where a step from a start state gives a start state, round k of one run is round 0 of another. So if
no run fails the condition in round k, none fails it later, and one SAT call is the whole proof: no
period has to be known. Elsewhere the runs must also be proved to repeat from round k on.
Simulation suggests k, and each run that SAT finds either refutes the claim or improves k.
"""

import random
from collections.abc import Mapping, Sequence

from bnlogic.aig.aig import Aig, Circuit
from bnlogic.aig.dynamics import Dynamics
from verifier.engines.attractors.convergence import SAMPLE_LANES
from verifier.engines.attractors.frames import (
    Frames,
    TooLong,
    around,
    most_rounds,
    pinned,
    setting_of,
)
from verifier.engines.attractors.questions import Escapes, Seen, Settles
from verifier.engines.attractors.surveys import survey
from verifier.engines.solvers.sat import Solver
from verifier.engines.solvers.simulation import moved_lanes

METHOD = "SAT"


def follow(
    system: Dynamics, condition: Circuit, parameters: Sequence[int], mask: int
) -> tuple[int, int | None]:
    """The lanes whose attractor has a state without the condition, and the round from which all the
    other lanes have it. That round is None if some run is too long to follow.
    """
    state = system.start.evaluate(parameters, mask)
    marked, marked_round, open_lanes = state, 0, mask
    escaping = failed_since_mark = 0
    failures: list[int] = []
    while open_lanes and len(failures) < most_rounds(system):
        failures.append(mask ^ condition.evaluate(state, mask)[0])
        failed_since_mark |= failures[-1]
        state = system.step.evaluate(state, mask)
        back = open_lanes & ~moved_lanes(marked, state)
        escaping, open_lanes = escaping | back & failed_since_mark, open_lanes ^ back
        if len(failures) > 3 * marked_round // 2 + 8:
            marked, marked_round, failed_since_mark = state, len(failures), 0
    late = (round + 1 for round, lanes in enumerate(failures) if lanes & ~escaping)
    return escaping, None if open_lanes else max(late, default=0)


class EndingSearch:
    """One unrolling and one solver, for any number of questions that differ in some parameters."""

    def __init__(self, system: Dynamics, condition: Circuit, starts_are_closed: bool) -> None:
        """`starts_are_closed` must hold for each of those questions."""
        self._system, self._condition, self._starts_are_closed = (
            system,
            condition,
            starts_are_closed,
        )
        self._aig, self._rng = Aig(), random.Random(0)
        self._parameters = self._aig.leaves(system.parameter_count)
        self._frames = Frames(system, self._aig, system.start.build(self._aig, self._parameters))
        self._solver = Solver(self._aig)

    def decide(
        self, given: Mapping[int, int], conflicts: int | None = None
    ) -> Settles | Escapes | None:
        """Decide the claim for the runs whose parameters have the `given` values. None if a SAT
        call takes more than `conflicts`. Raises TooLong.
        """
        system, solver, lanes = self._system, self._solver, SAMPLE_LANES.value
        mask, words, seen = (1 << lanes) - 1, system.samples, Seen()
        fixed = [solver.encode(self._parameters[at] ^ bit ^ 1) for at, bit in given.items()]
        round, asked = 0, None
        while True:
            words = pinned(words, given, lanes)
            escaping, settled = follow(system, self._condition, words, mask)
            if escaping:
                lane = (escaping & -escaping).bit_length() - 1
                return Escapes("simulation", [word >> lane & 1 for word in words])
            if settled is None:
                raise TooLong
            round = max(round, settled)
            if self._starts_are_closed:
                stray = self._fails(round)
            elif survey(system, words, lanes, most_rounds(system), seen):
                stray = self._strays(seen)
            else:
                raise TooLong
            if asked == (round, seen.time, len(seen.periods)):
                raise AssertionError("a run that SAT found does not show in the simulation")
            asked = round, seen.time, len(seen.periods)
            goal = [*fixed, solver.encode(stray)]
            found = (
                solver.solve(goal) if conflicts is None else solver.solve_within(goal, conflicts)
            )
            if not found:
                return None if found is None else Settles(METHOD)
            words = around(setting_of(solver, self._parameters), lanes, self._rng)

    def _fails(self, round: int) -> int:
        return self._condition.build(self._aig, self._frames[round])[0] ^ 1

    def _strays(self, seen: Seen) -> int:
        """True of a run that has none of the periods seen by the time seen, or that fails then."""
        aig, time = self._aig, seen.time
        repeats = aig.any(self._frames.returns(time, period) for period in seen.periods)
        return aig.any([repeats ^ 1, *(self._fails(time + x) for x in range(max(seen.periods)))])
