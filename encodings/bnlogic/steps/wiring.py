"""A stretch of a program with blocks, in which a call is one value and has no gates.

If a call's operands hold still for its delay, its result is a function of them alone. Each value
is kept with the interval of rounds in which it stands, as the literals of a stretch are. A call
that is read at any other time makes the whole stretch fail, so no glitch is taken for a number.
"""

from collections.abc import Callable, Hashable
from typing import NamedTuple

from bnlogic.aig.conjunctions import Conjunctions
from bnlogic.hierarchy.definition import Bundle
from bnlogic.models import formula
from bnlogic.models.program import Program
from bnlogic.steps.control import Waveforms
from bnlogic.steps.skeleton import Argument, Skeleton
from bnlogic.steps.stretch import Stretch, Unsupplied


class Gathered(NamedTuple):
    """Literals side by side, which are not simply the result of a call."""

    literals: tuple[int, ...]


class Called(NamedTuple):
    call: int
    operands: tuple[int, ...]


class Unsettled(Exception):
    """The result of this call is read while its operands have not held still for long enough."""

    def __init__(self, call: int) -> None:
        self.call = call


class Values:
    """A value is its position in `definitions`, and comes after its operands."""

    def __init__(self, skeleton: Skeleton, graph: Conjunctions) -> None:
        self.skeleton, self.graph = skeleton, graph
        self.definitions: list[Gathered | Called] = []
        # For each leaf that stands for a bit of a call's result, that value.
        self.owners: dict[int, int] = {}
        self._known: dict[Hashable, int] = {}
        self._leaves: dict[int, tuple[int, ...]] = {}

    def of(self, definition: Gathered | Called) -> int:
        value = self._known.setdefault(definition, len(self.definitions))
        if value == len(self.definitions):
            self.definitions.append(definition)
        return value

    def leaves(self, value: int, count: int) -> tuple[int, ...]:
        """The leaves for the bits of a call's result. Gathered again in their order, they are the
        same value.
        """
        if value not in self._leaves:
            leaves = self._leaves[value] = tuple(self.graph.leaf() for _ in range(count))
            self._known[Gathered(leaves)] = value
            self.owners.update(dict.fromkeys(leaves, value))
        return self._leaves[value]

    def leaves_of(self, owner: int) -> tuple[int, ...]:
        return self._leaves[owner]


# The first and the last round of an interval, and the value.
_Standing = tuple[int, int, int]
# A call or an argument, in a round.
_Wanted = tuple[int | Argument, int]


class WiredStretch(Stretch):
    def __init__(
        self,
        values: Values,
        graph: Conjunctions,
        program: Program,
        control: Waveforms,
        start: Callable[[int], int],
        budget: int,
    ) -> None:
        super().__init__(graph, program, control, start, budget, values.skeleton.given)
        self._values, self._skeleton = values, values.skeleton
        self._standing: dict[int | Argument, list[_Standing]] = {}

    def at(self, predicate: int, round: int) -> int:
        while True:
            try:
                return super().at(predicate, round)
            except Unsupplied as lack:
                self._work_out(self._supply(lack))

    def _work_out(self, pending: list[_Wanted]) -> None:
        """Work out the pending calls and arguments. A call only waits for earlier rounds, so this
        ends.
        """
        while pending:
            wanted, round = pending[-1]
            if self._known(wanted, round):
                pending.pop()
            elif isinstance(wanted, int):
                pending += self._call(wanted, round)
            elif isinstance(wanted, bytes):
                value = self._values.of(Gathered(tuple(wanted)))
                self._standing[wanted] = [(0, self._control.last, value)]
            else:
                pending += self._bundle(wanted, round)

    def _known(self, wanted: int | Argument, round: int) -> _Standing | None:
        for standing in reversed(self._standing.get(wanted, ())):
            if standing[0] <= round <= standing[1]:
                return standing
        return None

    def _call(self, at: int, round: int) -> list[_Wanted]:
        """Work out a call's value in a round, or else return what that has to wait for."""
        _, bundles, _, delay = self._skeleton.calls[at]
        if round < delay:
            raise Unsettled(at)
        first, last, operands = 0, self._control.last, list[int]()
        for bundle in bundles:
            source = self._skeleton.call_of.get(bundle, bundle)
            if (latest := self._known(source, round - 1)) is None:
                return [(source, round - 1)]
            since, until, value = latest
            while since > round - delay:
                if (earlier := self._known(source, since - 1)) is None:
                    return [(source, since - 1)]
                if earlier[2] != value:
                    raise Unsettled(at)
                since = earlier[0]
            first, last = max(first, since), min(last, until)
            operands.append(value)
        value = self._values.of(Called(at, tuple(operands)))
        self._standing.setdefault(at, []).append((first + delay, last + 1, value))
        return []

    def _bundle(self, bundle: Bundle, round: int) -> list[_Wanted]:
        first, last, literals = 0, self._control.last, list[int]()
        for atom in bundle:
            if atom < 0:
                literals.append(int(atom == formula.TRUE))
                continue
            predicate = self._skeleton.place[atom]
            while True:
                try:
                    literals.append(super().at(predicate, round))
                    break
                except Unsupplied as lack:
                    if awaited := self._supply(lack):
                        return awaited
            first, last = max(first, self._first[predicate]), min(last, self._last[predicate])
        value = self._values.of(Gathered(tuple(literals)))
        self._standing.setdefault(bundle, []).append((first, last, value))
        return []

    def _supply(self, lack: Unsupplied) -> list[_Wanted]:
        call, position = self._skeleton.source_of(lack.predicate)
        if (standing := self._known(call, lack.round)) is None:
            return [(call, lack.round)]
        first, last, value = standing
        leaves = self._values.leaves(value, len(self._skeleton.calls[call].result))
        self._store(lack.predicate, lack.round, first, last, leaves[position])
        return []
