"""Runs a program with blocks round by round, with all instances of a block side by side on NumPy.

An instance is one bit of a row of bytes, and a rule is a row. What a rule reads from outside its
own instance goes through `nets`, which has a byte for each predicate that is passed on.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import cached_property, lru_cache
from itertools import chain
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from bnlogic.hierarchy.definition import Definition, Placement
from bnlogic.hierarchy.program import Hierarchy, OnDemand
from bnlogic.models import formula
from bnlogic.models.simulator import Changes, CycleFinder, Run
from bnlogic.numbers.system import Number

Bytes = NDArray[np.uint8]
Indices = NDArray[np.int64]

# A bank has at most so many instances, so that parts of a large program rest while others work.
_LANES = 2048
_MAX_ATTENTION_CONE = 20_000


class _Levels:
    """A definition's own rules as conjunctions of two literals, in levels that fire at once.

    A table has a row for each variable, and after all those a row for each negation. The variables
    are the constant, the rules, what else they read, and the conjunctions.
    """

    def __init__(self, block: Definition) -> None:
        self.ruled = sorted(block.rules)
        self.row = {predicate: at for at, predicate in enumerate(self.ruled)}
        self.read = sorted(formula.atoms(tuple(chain(*block.rules.values()))) - self.row.keys())
        arguments = (x for each in block.instances for x in each.bundles[: each.block.input_ports])
        passed = {x for x in arguments if isinstance(x, range) or max(x) >= 0}
        self.passed = sorted(self.row.keys() & {*block.outputs, *chain(*passed)})
        self.passed_rows = np.array([self.row[x] for x in self.passed], np.int64)
        self.initial = np.array([block.initial.get(x, 0) for x in self.ruled], np.uint8)
        leaves = {x: 2 * at for at, x in enumerate([formula.FALSE, *self.ruled, *self.read])}
        leaves[formula.TRUE] = 1
        self.first_gate = len(leaves) - 1
        self._operands: list[tuple[int, int]] = []
        self._depths = [0] * self.first_gate
        roots = [formula.fold(block.rules[x], leaves.__getitem__, self._join) for x in self.ruled]

        depths = np.array(self._depths)
        self.count, order = len(depths), np.argsort(depths, kind="stable")
        rows = np.empty(2 * self.count, np.int64)
        rows[2 * order], rows[2 * order + 1] = np.arange(2 * self.count).reshape(2, -1)
        operands = rows[np.array(self._operands, np.int64).reshape(-1, 2)]
        operands = operands[order[self.first_gate :] - self.first_gate]
        ends = np.cumsum(np.bincount(depths)[1:])
        self._levels = [x.T.copy() for x in np.split(operands, ends[:-1])]
        self._roots = rows[roots]

    def _join(self, code: int, literals: list[int]) -> int:
        if code == formula.NOT:
            return literals[0] ^ 1
        if code == formula.IMPLIES:
            code, literals = formula.or_of(2), [literals[0] ^ 1, literals[1]]
        negated = int(not formula.is_and(code))
        queue = [literal ^ negated for literal in literals]
        for at in range(0, 2 * len(literals) - 2, 2):
            a, b = queue[at : at + 2]
            queue.append(2 * len(self._depths))
            self._operands.append((a, b))
            self._depths.append(1 + max(self._depths[a >> 1], self._depths[b >> 1]))
        return queue[-1] ^ negated

    def fire(self, state: Bytes, read: Bytes) -> Bytes:
        table = np.empty((2 * self.count, state.shape[1]), np.uint8)
        plain, negated, start = table[: self.count], table[self.count :], self.first_gate
        plain[0], plain[1 : 1 + len(state)], plain[1 + len(state) : start] = 0, state, read
        np.invert(plain[:start], out=negated[:start])
        for left, right in self._levels:
            level = slice(start, start + len(left))
            np.bitwise_and(table.take(left, 0), table.take(right, 0), out=plain[level])
            np.invert(plain[level], out=negated[level])
            start = level.stop
        return table.take(self._roots, 0)


class _Bank(NamedTuple):
    """Some instances of one definition."""

    levels: _Levels
    lanes: int
    # The bits of a row that are instances.
    mask: Bytes
    # For each predicate that is read and each instance, its place among the nets.
    read: NDArray[np.int32]
    # The nets of the predicates that are passed on, in the same layout.
    written: slice


class _Layout:
    """The banks and nets of a program, which do not depend on the input."""

    def __init__(self, top: Definition) -> None:
        copies: dict[Definition, list[Placement]] = defaultdict(list)
        for placement in Placement.outermost(top).walk():
            if placement.block.rules:
                copies[placement.block].append(placement)
        levels = {block: _Levels(block) for block in copies}
        groups = [x[at : at + _LANES] for x in copies.values() for at in range(0, len(x), _LANES)]
        self._lanes = {
            _identity(x): (at, lane)
            for at, each in enumerate(groups)
            for lane, x in enumerate(each)
        }
        passed = [_atoms(x, levels[x[0].block].passed).ravel() for x in groups]
        nets = np.concatenate([[formula.FALSE, formula.TRUE], *passed]).astype(np.int64)
        ends = np.cumsum([2, *map(len, passed)])
        order = np.argsort(nets, kind="stable").astype(np.int32)
        nets, self.net_count = nets[order], len(nets)
        self.banks: list[_Bank] = []
        self.readers: list[list[int]] = [[at] for at in range(len(groups))]
        for at, group in enumerate(groups):
            own = levels[group[0].block]
            read = order[np.searchsorted(nets, _atoms(group, own.read))]
            mask = np.packbits(np.ones(len(group), np.uint8))
            self.banks.append(_Bank(own, len(group), mask, read, slice(ends[at], ends[at + 1])))
            for source in np.flatnonzero(np.bincount(np.searchsorted(ends, read.ravel(), "right"))):
                self.readers[source - 1] += [at] * bool(source)
        self.place = lru_cache(maxsize=1 << 20)(self._place)
        self._root = Placement.outermost(top)

    def _place(self, predicate: int) -> tuple[int, int, int]:
        """The bank, the row and the lane of a predicate."""
        placement, own = self._root.with_rule(predicate)
        bank, lane = self._lanes[_identity(placement)]
        return bank, self.banks[bank].levels.row[own], lane


def _identity(placement: Placement) -> tuple[Definition, int]:
    """A key for a placement. Two copies of one definition never share a result."""
    return placement.block, placement.results[0][0] if placement.parent else 0


def _atoms(group: Sequence[Placement], predicates: Sequence[int]) -> Indices:
    """What own predicates are in the flat copy, with a column for each placement."""
    block, wanted = group[0].block, np.array(predicates, np.int64)
    ports = np.fromiter(chain.from_iterable(chain(*x.bundles) for x in group), np.int64)
    outer = ports.reshape(len(group), block.outputs.stop).T[wanted[wanted < block.outputs.stop]]
    inner = wanted[wanted >= block.outputs.stop, None] - block.outputs.stop
    return np.concatenate([outer, inner + [x.start for x in group]])


_layout_of = lru_cache(maxsize=1)(_Layout)


class BankedRun(Run):
    """The run of a program with blocks, which is round for round that of its flat copy."""

    def __init__(self, model: Hierarchy, inputs: Sequence[Number]) -> None:
        self._layout = layout = _layout_of(model.top)
        self._nets = np.zeros(layout.net_count, np.uint8)
        self._nets[1] = 1
        states = [np.outer(x.levels.initial, x.mask) for x in layout.banks]
        for predicate, bit in zip(model.inputs, inputs, strict=True):
            states[0][layout.banks[0].levels.row[predicate]] = layout.banks[0].mask * int(bit)
        # An array is never changed, so a list of them is a snapshot.
        self._states: list[Bytes] = states
        self._load(dict(enumerate(states)))
        self._marked, self._marked_round = states.copy(), 0
        self._period: int | None = None
        self._cone = model.cone_within(model.watched, _MAX_ATTENTION_CONE)
        self._cone_cycle = CycleFinder(self._cone or ())
        state = OnDemand(len(model.names), lambda x: self._bit(self._states, x))
        self._begin(model, cast(list[Number], state))

    @property
    def period(self) -> int | None:
        return self._period

    @property
    def attention_period(self) -> int | None:
        is_whole = self._cone is None or self.model.attention.fixpoint
        return self._period if is_whole else self._cone_cycle.period

    def is_at_rest(self) -> bool:
        return not self._following

    def changes_among(self, variables: Collection[int]) -> Changes:
        later = [self._following.get(at, x) for at, x in enumerate(self._states)]
        return [(x, bit) for x in variables if (bit := self._bit(later, x)) != self.state[x]]

    def changes(self) -> Changes:
        raise TypeError("a program with blocks must be flattened for this")

    def step(self) -> None:
        following = self._following
        self.round += 1
        self.steps_taken += 1
        self.firings += len(self.state)
        if self._cone is not None and self._cone_cycle.period is None:
            self._cone_cycle.observe(self.round, self.state, self.changes_among(self._cone))
        self._load(following)
        del self._following
        if self._period is not None:
            return
        pairs = zip(self._states, self._marked, strict=True)
        if not following or all(x is y or np.array_equal(x, y) for x, y in pairs):
            self._period = self.round - self._marked_round if following else 1
        elif self.round > 2 * self._marked_round:
            self._marked, self._marked_round = self._states.copy(), self.round

    @cached_property
    def _following(self) -> dict[int, Bytes]:
        """The next state of each bank that changes."""
        following = {}
        for at in self._stale_banks:
            bank, state = self._layout.banks[at], self._states[at]
            read = np.packbits(self._nets.take(bank.read), axis=1)
            if not np.array_equal(later := bank.levels.fire(state, read) & bank.mask, state):
                following[at] = later
        return following

    def _load(self, states: dict[int, Bytes]) -> None:
        self._stale_banks = set(states)
        for at, state in states.items():
            bank, self._states[at] = self._layout.banks[at], state
            passed = np.unpackbits(state[bank.levels.passed_rows], 1, bank.lanes).ravel()
            if not np.array_equal(passed, self._nets[bank.written]):
                self._nets[bank.written] = passed
                self._stale_banks.update(self._layout.readers[at])

    def _bit(self, states: Sequence[Bytes], predicate: int) -> int:
        bank, row, lane = self._layout.place(predicate)
        return states[bank].item(row, lane >> 3) >> 7 - (lane & 7) & 1
