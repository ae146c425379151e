"""What each value of a network can be in any run: a short list of members, or else its signs.

A translator may rely on this much, as when it drops the sign of a node behind a ReLU.
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from itertools import pairwise, product
from typing import NamedTuple

from bnlogic.models.dataflow import Applied, Dataflow, Indicator, Origin, OriginValue
from bnlogic.models.operations import Add, Compare, Constant, Multiply, Operation, Select
from bnlogic.numbers.system import Number

_MAX_LISTED, _MAX_CASES = 16, 256


class Range(NamedTuple):
    """The members in `listed`, or without a list zero and all members that have one of `signs`."""

    signs: frozenset[int]
    listed: frozenset[Number] | None = None

    @classmethod
    def of(cls, members: frozenset[Number]) -> "Range":
        signs = frozenset(1 if x > 0 else -1 for x in members if x)
        return cls(signs, members if len(members) <= _MAX_LISTED else None)

    @classmethod
    def signed(cls, signs: frozenset[int]) -> "Range":
        return cls(signs) if signs else cls.of(frozenset([0]))

    def joined(self, other: "Range") -> "Range":
        if self.listed is None or other.listed is None:
            return Range(self.signs | other.signs)
        return Range.of(self.listed | other.listed)


ANY = Range(frozenset([-1, 1]))
BIT = Range.of(frozenset([0, 1]))


class Ranges:
    """A range may hold members that never occur, but never lacks one that does."""

    def __init__(self, dataflow: Dataflow) -> None:
        self._dataflow, network = dataflow, dataflow.network
        self._nodes = {
            node: Range.of(frozenset([network.initial[node]])) if node in network.initial else ANY
            for node in network.output_cone
        }
        self._known: dict[int, Range] = {}
        stale = set(self._nodes)
        while stale:
            self._known = {}
            grown = {
                x: self._nodes[x].joined(self[dataflow.node(x, Origin.STATE, 1)]) for x in stale
            }
            changed = [node for node in stale if grown[node] != self._nodes[node]]
            self._nodes |= grown
            stale = {x for node in changed for x in network.readers[node] if x in self._nodes}
        self._known = {}

    def __getitem__(self, wanted: int) -> Range:
        known, pending = self._known, [wanted]
        while pending:
            definition = self._dataflow.definitions[value := pending.pop()]
            if value in known:
                continue
            if isinstance(definition, Constant):
                known[value] = Range.of(frozenset([definition.member]))
            elif isinstance(definition, OriginValue):
                known[value] = self._nodes[definition.node]
            elif missing := [each for each in definition.operands if each not in known]:
                pending += [value, *missing]
            else:
                known[value] = self._applied(definition)
        return known[wanted]

    def _applied(self, definition: Applied) -> Range:
        operation, operands = definition
        ranges = [self._known[each] for each in operands]
        lists = [each.listed for each in ranges if each.listed is not None]
        if len(lists) == len(ranges) and math.prod(map(len, lists)) <= _MAX_CASES:
            return Range.of(frozenset(self._dataflow.result(operation, x) for x in product(*lists)))
        return _unlisted(operation, ranges, [each == operands[0] for each in operands])


def _unlisted(
    operation: Operation | Indicator, ranges: Sequence[Range], is_first: list[bool]
) -> Range:
    """Rounding keeps a sign or gives zero."""
    match operation:
        case Add():
            return Range.signed(ranges[0].signs | ranges[1].signs)
        case Multiply():
            return Range.signed(frozenset(a * b for a in ranges[0].signs for b in ranges[1].signs))
        case Select():
            return _selected(operation, ranges, is_first)
        case Compare() | Indicator():
            return BIT
    return ANY


def _selected(select: Select, ranges: Sequence[Range], is_first: list[bool]) -> Range:
    """Each piece applies to an interval between breakpoints, so a few points meet them all."""
    ends = sorted({0, *(breakpoint for _, breakpoint in select.conditions)})
    points = [ends[0] - 1, *ends, *(Fraction(a + b, 2) for a, b in pairwise(ends)), ends[-1] + 1]
    result = Range.of(frozenset())
    for point in points:
        if (alone := Range.of(frozenset([point]))).signs <= ranges[0].signs:
            piece = 1 + select.piece_at(point)
            result = result.joined(Range.signed(alone.signs) if is_first[piece] else ranges[piece])
    return result
