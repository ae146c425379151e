"""Simulation of many runs at once, each until it is in its attractor."""

from collections.abc import Sequence
from functools import reduce
from operator import or_

from bnlogic.aig.dynamics import Dynamics
from verifier.engines.attractors.questions import Seen
from verifier.engines.solvers.simulation import moved_lanes


class Orbits:
    """A run in each lane, followed until all have come back to a state, or for `most` rounds."""

    def __init__(self, system: Dynamics, parameters: Sequence[int], lanes: int, most: int) -> None:
        self._parameters, mask = parameters, (1 << lanes) - 1
        self.states = states = [system.start.evaluate(parameters, mask)]
        self._lanes_by_period: dict[int, int] = {}
        marked, open_lanes = 0, mask
        while open_lanes and len(states) <= most:
            states.append(system.step.evaluate(states[-1], mask))
            round = len(states) - 1
            if back := open_lanes & ~moved_lanes(states[marked], states[round]):
                period = round - marked
                self._lanes_by_period[period] = self._lanes_by_period.get(period, 0) | back
                open_lanes ^= back
            if round > 3 * marked // 2 + 8:
                marked = round
        self.is_complete = not open_lanes

    def add_to(self, seen: Seen) -> None:
        for period, members in self._lanes_by_period.items():
            time, late = len(self.states) - 1 - period, 0
            while time and not (late := self._late(time - 1, period)):
                time -= 1
            slowest = late if time else members
            lane = (slowest & -slowest).bit_length() - 1
            setting = [word >> lane & 1 for word in self._parameters]
            seen.periods.setdefault(period, (setting, time))
            if time > seen.time:
                seen.time, seen.slowest = time, setting

    def late(self, round: int) -> int:
        """The lanes that are not yet in their attractors in this round."""
        periods = (x for x in self._lanes_by_period if round + x < len(self.states))
        return reduce(or_, (self._late(round, period) for period in periods), 0)

    def _late(self, round: int, period: int) -> int:
        moved = moved_lanes(self.states[round], self.states[round + period])
        return self._lanes_by_period[period] & moved


def survey(system: Dynamics, parameters: Sequence[int], lanes: int, most: int, seen: Seen) -> bool:
    """Adds to `seen` what a run in each lane does. False if one takes more than `most` rounds."""
    orbits = Orbits(system, parameters, lanes, most)
    orbits.add_to(seen)
    return orbits.is_complete
