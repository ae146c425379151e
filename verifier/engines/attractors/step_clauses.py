"""One step as few clauses, to be copied for every round of an unrolling.

Tseitin's encoding has a variable for each gate. Here a variable stands for a whole cut of up to
eight signals, and its clauses are irredundant covers of that function and of its negation (Minato
and Morreale; Eén, Mishchenko and Sörensson). Most rules of a gene network then need no variable but
their own.
"""

from collections import Counter
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import chain, count, product
from operator import itemgetter

from bnlogic.aig.aig import Circuit
from verifier.engines.solvers.sat import Solver

_MOST_LEAVES = 8
# What a further variable costs, in clauses.
_VARIABLE_COST = 2

# The literals of a cube: 2·position, plus 1 if negated.
_Cube = tuple[int, ...]


class StepClauses:
    """The clauses of a step, with a variable for each gate that is the root of a chosen cut."""

    def __init__(self, step: Circuit) -> None:
        self._step, first = step, step.input_count + 1
        cuts = _cuts(step)
        needed = {literal >> 1 for literal in step.outputs}
        clauses: list[list[int]] = []
        self._inner: list[int] = []
        for gate in reversed(range(first, first + len(step.gates))):
            if gate in needed:
                leaves = cuts[gate]
                needed.update(leaves)
                self._inner.append(gate)
                for value, cover in enumerate(_covers(_table(step, gate, leaves), len(leaves))):
                    clauses += (
                        [2 * gate + 1 - value, *(2 * leaves[x >> 1] + (~x & 1) for x in cube)]
                        for cube in cover
                    )
        # A getter of one item gives no tuple, so a unit clause has its literal twice.
        self._getters = [itemgetter(*(x * 2 if len(x) == 1 else x)) for x in clauses]

    def add_to(self, solver: Solver, state: Sequence[int]) -> list[int]:
        """Give the solver a step from `state`, and return the next state."""
        clauses, following = self.copy(state, solver.encode(0), solver.variable_count + 1)
        solver.variable_count += len(self._inner)
        for clause in clauses:
            solver.add_clause(clause)
        return following

    def copy(
        self, state: Sequence[int], false: int, first: int
    ) -> tuple[list[Sequence[int]], list[int]]:
        """The clauses of a step from `state`, and the next state, in DIMACS literals. The new
        variables are numbered from `first`.
        """
        literals = [0] * (2 * (1 + self._step.input_count + len(self._step.gates)))
        for variable, number in chain(enumerate([false, *state]), zip(self._inner, count(first))):
            literals[2 * variable], literals[2 * variable + 1] = number, -number
        return [x(literals) for x in self._getters], [literals[x] for x in self._step.outputs]


def _cuts(step: Circuit) -> dict[int, tuple[int, ...]]:
    """For each gate, the cut with the least area flow among a few: each operand is a leaf, is
    replaced by its own cut, or is replaced by the inputs below it.
    """
    readers = Counter(x >> 1 for gate in step.gates for x in gate)
    readers.update(x >> 1 for x in step.outputs)
    cuts: dict[int, tuple[int, ...]] = {}
    flow: dict[int, float] = {}
    options: dict[int, set[tuple[int, ...]]] = {x: {(x,)} for x in range(1, step.input_count + 1)}
    supports = {x: frozenset([x]) for x in options}
    for gate, (a, b) in enumerate(step.gates, step.input_count + 1):
        supports[gate] = supports[a >> 1] | supports[b >> 1]
        unions = {frozenset(x + y) for x, y in product(options[a >> 1], options[b >> 1])}
        costs = {}
        for union in unions | {supports[gate]}:
            if len(union) <= _MOST_LEAVES:
                cut = tuple(sorted(union))
                clauses = sum(map(len, _covers(_table(step, gate, cut), len(cut))))
                costs[cut] = clauses + _VARIABLE_COST + sum(flow.get(x, 0) for x in cut)
        cuts[gate] = best = min(costs, key=lambda cut: (costs[cut], len(cut), cut))
        flow[gate], options[gate] = costs[best] / max(readers[gate], 1), {(gate,), best}
    return cuts


@cache
def _columns(width: int) -> list[int]:
    """The truth table of each of so many variables."""
    everything = (1 << (1 << width)) - 1
    return [everything // ((1 << (1 << at)) + 1) << (1 << at) for at in range(width)]


def _table(step: Circuit, gate: int, cut: Sequence[int]) -> int:
    """The truth table of a gate over a cut."""
    everything = (1 << (1 << len(cut))) - 1
    tables, pending = dict(zip(cut, _columns(len(cut)), strict=True)), [gate]
    while pending:
        a, b = step.gates[pending[-1] - step.input_count - 1]
        if missing := [x >> 1 for x in (a, b) if x >> 1 not in tables]:
            pending += missing
        else:
            first, second = (tables[x >> 1] ^ everything * (x & 1) for x in (a, b))
            tables[pending.pop()] = first & second
    return tables[gate]


@lru_cache(maxsize=2**16)
def _covers(table: int, width: int) -> tuple[tuple[_Cube, ...], tuple[_Cube, ...]]:
    """Irredundant covers of where a function is false, and of where it is true."""
    off = table ^ (1 << (1 << width)) - 1
    return _cover(off, off, width)[0], _cover(table, table, width)[0]


@lru_cache(maxsize=2**16)
def _cover(lower: int, upper: int, width: int) -> tuple[tuple[_Cube, ...], int]:
    """The cubes of a function between two others, and its table. It recurs `width` deep."""
    if not lower:
        return (), 0
    if upper == (1 << (1 << width)) - 1:
        return ((),), upper
    top = width - 1
    half, mask = 1 << top, (1 << (1 << top)) - 1
    low0, low1, up0, up1 = lower & mask, lower >> half, upper & mask, upper >> half
    cubes0, table0 = _cover(low0 & ~up1, up0, top)
    cubes1, table1 = _cover(low1 & ~up0, up1, top)
    shared, table = _cover(low0 & ~table0 | low1 & ~table1, up0 & up1, top)
    cubes = (*((*x, 2 * top + 1) for x in cubes0), *((*x, 2 * top) for x in cubes1), *shared)
    return cubes, table0 | table | (table1 | table) << half
