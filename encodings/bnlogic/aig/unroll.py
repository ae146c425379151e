"""Unrolling on demand: only what a literal in one round depends on is ever built."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping

from bnlogic.aig.aig import FALSE, Aig


class OverBudget(Exception):
    """The unrolling has passed its limit."""


class Unroller:
    """Builds a machine's literals, in any round, into another graph.

    Where a clock shuts a gate, the gate's other operand is not visited. So the logic between a
    clocked machine's registers is built once a tick, and what it holds in between is never built.
    """

    def __init__(
        self,
        source: Aig,
        following: Mapping[int, int],
        target: Aig,
        start: Callable[[int], int],
        clock: Collection[int],
        limit: int,
    ) -> None:
        """`following` and `start` take a latch's variable to its next literal in `source`, and to
        its literal of round 0 in `target`. Operands whose variables are in `clock` go first.
        """
        self._source, self._following, self._target = source, following, target
        self._start, self._clock, self._budget = start, clock, limit
        self._rounds: dict[int, dict[int, int]] = defaultdict(lambda: {0: FALSE})

    def at(self, literal: int, round: int) -> int:
        low, high, and_ = self._source.low, self._source.high, self._target.and_
        rounds, following, clock = self._rounds, self._following, self._clock
        pending = [] if literal >> 1 in rounds[round] else [(literal >> 1, round)]
        while pending:
            variable, now = pending[-1]
            known = rounds[now]
            if first := low[variable]:
                second = high[variable]
                if second >> 1 in clock:
                    first, second = second, first
                if (value := known.get(first >> 1)) is None:
                    pending.append((first >> 1, now))
                    continue
                value ^= first & 1
                if value != FALSE:
                    if (other := known.get(second >> 1)) is None:
                        pending.append((second >> 1, now))
                        continue
                    value = and_(value, other ^ second & 1)
            elif now == 0:
                value = self._start(variable)
            else:
                before = following[variable]
                if (value := rounds[now - 1].get(before >> 1)) is None:
                    pending.append((before >> 1, now - 1))
                    continue
                value ^= before & 1
            known[variable] = value
            pending.pop()
            self._budget -= 1
            if self._budget < 0:
                raise OverBudget
        return rounds[round][literal >> 1] ^ literal & 1
