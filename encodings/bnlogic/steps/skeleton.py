"""A program with blocks, with each instance of an operation as one call and the rest flat."""

from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from bnlogic.hierarchy.definition import Bundle, Definition, Placement, bundled
from bnlogic.hierarchy.program import Hierarchy
from bnlogic.models import formula
from bnlogic.models.formula import Formula
from bnlogic.models.program import Program
from bnlogic.numbers.system import Number

# The bits of a constant are bytes. As a bundle it would have one hash with all others of its
# width, since Python gives -1 and -2 the same.
Argument = Bundle | bytes


class OperationInstance(NamedTuple):
    """An instance of an operation. Its result in a round depends only on its operands in the
    `delay` rounds before.
    """

    placement: Placement
    operands: tuple[Argument, ...]
    result: Bundle
    delay: int


class Skeleton:
    """`program` has the rules outside the calls. Where those read a bit of a call's result, it
    has a further input, which stands for whatever the call gives.
    """

    def __init__(self, whole: Hierarchy, delays: Mapping[Definition, int], width: int) -> None:
        """`delays` has the definitions that are operations on numbers of `width` predicates."""
        self.calls: list[OperationInstance] = []
        rules: dict[int, Formula] = {}
        initial: dict[int, Number] = {}
        for placement in whole.root.walk(lambda block: block not in delays):
            if (block := placement.block) in delays:
                self.calls.append(_call(placement, delays[block], width))
                continue
            atoms = placement.own_atoms() if block.rules else ()
            for own, rule in block.rules.items():
                rules[atoms[own]] = tuple([atoms[x] if x >= 0 else x for x in rule])
            initial.update((atoms[own], bit) for own, bit in block.initial.items())
        self.call_of: dict[Argument, int] = {call.result: at for at, call in enumerate(self.calls)}
        operands = {x for call in self.calls for x in call.operands if x not in self.call_of}
        fed = sorted(
            {x for each in operands if not isinstance(each, bytes) for x in each if x >= 0}
        )
        read = {*chain(*rules.values()), *whole.printed, *whole.watched, *fed}
        given = sorted(x for x in read if x >= 0 and x not in rules)
        # The predicate of the flat copy that each one here is, and the other way round.
        self.flat = [*sorted(rules), *given]
        self.place = {predicate: at for at, predicate in enumerate(self.flat)}
        self.given = range(len(rules), len(self.flat))

        def moved(code: Formula) -> Formula:
            return tuple(map(self.place.get, code, code))

        # One last input reads all that the calls read, so that none of it seems to be unused.
        reader = (*moved(tuple(fed)), formula.TRUE, formula.TRUE, formula.or_of(len(fed) + 2))
        condition = whole.attention.condition
        self.program = Program(
            names=("",) * (len(self.flat) + 1),
            rules=(*(moved(rules.get(x, (x,))) for x in self.flat), reader),
            initial={self.place[x]: bit for x, bit in initial.items()},
            printed=moved(whole.printed),
            attention=replace(whole.attention, condition=condition and moved(condition)),
        )

    def source_of(self, given: int) -> tuple[int, int]:
        """The call that a further input stands for, and the position in its result."""
        predicate, runs = self.flat[given], self._result_runs
        start, call, offset = runs[bisect_right(runs, (predicate + 1,)) - 1]
        return call, offset + predicate - start

    @cached_property
    def _result_runs(self) -> list[tuple[int, int, int]]:
        return sorted(
            (start, at, offset)
            for at, (_, _, result, _) in enumerate(self.calls)
            for offset, start in enumerate(result[:1] if isinstance(result, range) else result)
        )


def _call(placement: Placement, delay: int, width: int) -> OperationInstance:
    operands = placement.arguments
    if any(len(each) != width for each in operands):
        atoms = tuple(chain(*operands))
        operands = tuple(bundled([atoms[at : at + width]]) for at in range(0, len(atoms), width))
    return OperationInstance(
        placement, tuple(map(_argument, operands)), bundled(placement.results), delay
    )


def _argument(bundle: Bundle) -> Argument:
    if isinstance(bundle, range) or max(bundle) >= 0:
        return bundle
    return bytes(map(formula.TRUE.__eq__, bundle))
