"""Covers gates by cells of up to three inputs, so that each full adder is rewritten as a whole.

A cut of a gate is a set of variables through which every path to it passes. Where one gate is the
parity of a cut and another is its majority, the two are a full adder, whatever lies in between.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cache
from typing import NamedTuple

from bnlogic.aig.aig import Aig

_Cut = tuple[int, ...]

_MAX_CUTS = 12
_PARITY_OF_TWO = (0b0110, 0b1001)
_PARITY_OF_THREE = (0x96, 0x69)
_MAJORITIES = frozenset(
    sum(((row ^ negated).bit_count() > 1) << row for row in range(8)) for negated in range(8)
)


class CutFunction(NamedTuple):
    """A gate as a function of a cut. Bit n of the table is its value where the variables of the cut
    are the binary digits of n.
    """

    gate: int
    cut: _Cut
    table: int


def cover(aig: Aig, roots: Iterable[int], inputs: Collection[int]) -> dict[int, CutFunction]:
    """A cell for each gate below the literals `roots` and above the variables `inputs`."""
    cuts = _cuts(aig, aig.cone(roots, done=inputs))
    carries: dict[_Cut, list[int]] = defaultdict(list)
    for gate, tables in cuts.items():
        for cut, table in tables.items():
            if len(cut) == 3 and table in _MAJORITIES:
                carries[cut].append(gate)
    cells: dict[int, CutFunction] = {}
    for gate, tables in cuts.items():
        for cut, table in tables.items():
            if table in _PARITY_OF_THREE and cut in carries and gate not in cells:
                cells |= {
                    each: CutFunction(each, cut, cuts[each][cut]) for each in (gate, *carries[cut])
                }
    for gate, tables in cuts.items():
        if gate not in cells:
            parities = (x for x in tables if len(x) == 2 and tables[x] in _PARITY_OF_TWO)
            cut = next(parities, next(iter(tables)))
            cells[gate] = CutFunction(gate, cut, tables[cut])
    return cells


def _cuts(aig: Aig, variables: Iterable[int]) -> dict[int, dict[_Cut, int]]:
    """For each gate the table of each small cut. The first cut is that of its own operands."""
    cuts: dict[int, dict[_Cut, int]] = {}
    for gate, a, b in aig.gates(variables):
        firsts, seconds = (
            [((x >> 1,), 0b10), *cuts.get(x >> 1, {}).items()][:_MAX_CUTS] for x in (a, b)
        )
        tables = cuts[gate >> 1] = {}
        for first, ours in firsts:
            for second, theirs in seconds:
                if len(union := {*first, *second}) <= 3 and (
                    (cut := tuple(sorted(union))) not in tables
                ):
                    place, size = cut.index, len(cut)
                    tables[cut] = _spread(ours, tuple(map(place, first)), size, a & 1) & _spread(
                        theirs, tuple(map(place, second)), size, b & 1
                    )
    return cuts


@cache
def _spread(table: int, places: tuple[int, ...], size: int, negated: int) -> int:
    """The table on a cut of `size` variables, among which its own stand at these places."""
    rows = (
        sum((row >> place & 1) << at for at, place in enumerate(places)) for row in range(1 << size)
    )
    return sum((table >> own & 1 ^ negated) << row for row, own in enumerate(rows))
