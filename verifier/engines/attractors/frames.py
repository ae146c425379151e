"""The states of all runs, round by round, in one graph."""

import random
from collections import deque
from collections.abc import Mapping, Sequence

from bnlogic.aig import words
from bnlogic.aig.aig import FALSE, TRUE, Aig
from bnlogic.aig.dynamics import Dynamics
from verifier.engines.solvers.sat import Solver
from verifier.runtime.effort import Budget

MAX_GATES = 4_000_000

_MAX_ROUNDS = 20_000
_LONGEST_LAG = 12
_CONFLICTS = 2000
_LANES_OF_A_DENSITY = Budget("attractors.density_lanes", 2048, without_simulation=1)
_LANES_OF_A_COUNTEREXAMPLE = Budget("attractors.counterexample_lanes", 64, without_simulation=1)


class TooLong(Exception):
    """Some run is too long to unroll."""


def most_rounds(system: Dynamics) -> int:
    """How far runs are simulated, which is somewhat further than they can be unrolled."""
    size = len(system.step.gates) + system.latch_count + 1
    return min(_MAX_ROUNDS, max(256, 4 * MAX_GATES // size))


class Frames:
    def __init__(self, system: Dynamics, aig: Aig, first: list[int]) -> None:
        self._system, self._aig, self._states = system, aig, [first]

    def __getitem__(self, round: int) -> list[int]:
        while len(self._states) <= round:
            if len(self._aig) > MAX_GATES:
                raise TooLong
            self._states.append(self._following())
        return self._states[round]

    def returns(self, round: int, after: int) -> int:
        return words.equal(self._aig, self[round], self[round + after])

    def _following(self) -> list[int]:
        return self._system.step.build(self._aig, self._states[-1])


class SettlingFrames(Frames):
    """Frames in which a latch that has settled costs no more gates.

    A latch has settled if in some round, in all runs, it is a constant or what it was some rounds
    before. The system's start states must be closed under its step. Then the later rounds of a run
    are the earlier ones of another, and so one proof holds for all of them.
    """

    def __init__(self, system: Dynamics, aig: Aig, parameters: list[int], solver: Solver) -> None:
        assert system.starts_are_closed
        super().__init__(system, aig, system.start.build(aig, parameters))
        self._parameters, self._solver, self._rng = parameters, solver, random.Random(0)
        # For a settled latch, how many rounds back its value is found.
        self._lags: dict[int, int] = {}
        # For a latch whose proof has failed, the round of the next try, and the pause before it.
        self._pauses: dict[int, tuple[int, int]] = {}
        self._lanes = 3 * _LANES_OF_A_DENSITY.value
        self._recent = self._simulated([self._mixed() for _ in parameters], self._lanes, 0)
        # The parameters of runs that have refuted a guess. They tend to be slow, or rare.
        self.counterexamples: list[list[int]] = []

    def _following(self) -> list[int]:
        state, round = super()._following(), len(self._states)
        self._recent.append(self._system.step.evaluate(self._recent[-1], (1 << self._lanes) - 1))
        for latch, literal in enumerate(state):
            if latch in self._lags:
                state[latch] = self._states[-self._lags[latch]][latch]
            elif self._pauses.get(latch, (0, 0))[0] <= round and (guess := self._guess(latch)):
                lag, settled = guess
                if self._always_equal(latch, literal, settled):
                    self._lags[latch], state[latch] = lag, settled
        return state

    def _guess(self, latch: int) -> tuple[int, int] | None:
        """A lag, and the literal that the latch equals in all sampled runs."""
        word = self._recent[-1][latch]
        if word in (0, (1 << self._lanes) - 1):
            return 1, TRUE if word else FALSE
        lags = (x for x in range(1, len(self._recent)) if self._recent[-1 - x][latch] == word)
        return next(((lag, self._states[-lag][latch]) for lag in lags), None)

    def _always_equal(self, latch: int, literal: int, settled: int) -> bool:
        solver, round = self._solver, len(self._states)
        if literal == settled:
            return True
        differs = solver.solve_within([solver.encode(self._aig.xor(literal, settled))], _CONFLICTS)
        pause = self._pauses.get(latch, (0, 0))[1]
        pause = 2 * pause + 4 if differs is None else min(pause + 1, 2)
        self._pauses[latch] = round + pause, pause
        if differs:
            setting, lanes = (
                setting_of(solver, self._parameters),
                _LANES_OF_A_COUNTEREXAMPLE.value,
            )
            self.counterexamples.append(setting)
            added = self._simulated(around(setting, lanes, self._rng), lanes, round)
            for state, more in zip(self._recent, added, strict=True):
                state[:] = [a | b << self._lanes for a, b in zip(state, more, strict=True)]
            self._lanes += lanes
        return differs is False

    def _simulated(self, parameters: list[int], lanes: int, round: int) -> deque[list[int]]:
        mask = (1 << lanes) - 1
        states = deque([self._system.start.evaluate(parameters, mask)], _LONGEST_LAG + 1)
        for _ in range(round):
            states.append(self._system.step.evaluate(states[-1], mask))
        return states

    def _mixed(self) -> int:
        """Lanes in which few, half and most of the bits are 1."""
        lanes = _LANES_OF_A_DENSITY.value
        a, b, c = (self._rng.getrandbits(lanes) for _ in range(3))
        return (a & b & c) | a << lanes | (a | b | c) << 2 * lanes


def setting_of(solver: Solver, parameters: Sequence[int]) -> list[int]:
    true_leaves = solver.true_leaves()
    return [int(leaf in true_leaves) for leaf in parameters]


def pinned(parameters: Sequence[int], given: Mapping[int, int], lanes: int) -> list[int]:
    """The words cut to so many lanes, with each `given` parameter at its value in all of them."""
    mask = (1 << lanes) - 1
    return [given[at] * mask if at in given else x & mask for at, x in enumerate(parameters)]


def around(setting: Sequence[int], lanes: int, rng: random.Random) -> list[int]:
    """Words with the setting in lane 0, and with one bit in sixteen flipped in the others."""

    def flips() -> int:
        a, b, c, d = (rng.getrandbits(lanes) for _ in range(4))
        return a & b & c & d & ~1

    return [flips() ^ bit * ((1 << lanes) - 1) for bit in setting]
