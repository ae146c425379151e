"""Sums of products for a function that is given as a BDD.

Minato and Morreale's method gives a cover of primes from which no cube can be dropped. Where the
primes are few, a cover with the fewest literals is then found by hitting sets.
"""

from collections.abc import Iterator, Mapping
from functools import reduce
from itertools import combinations
from operator import and_, or_
from typing import NamedTuple

from bnlogic.aig.aig import FALSE, TRUE, Aig
from verifier.checks.rules.unwinding import Call, unwound
from verifier.engines.solvers.bdd import Manager, Node
from verifier.engines.solvers.sat import HittingSets

# A product of literals of a graph's leaves. Bit i is set if it has the literal i.
Cube = int

_MOST_CALLS = 300_000
_MOST_CUBES_FOR_LEAST, _MOST_PRIMES, _MOST_HITTING_SETS = 16, 60, 100


def literals_of(cube: Cube) -> Iterator[int]:
    while cube:
        literal = cube.bit_length() - 1
        cube ^= 1 << literal
        yield literal


class Cover(NamedTuple):
    """A sum of products, with its cubes grouped by what they say of one variable after another."""

    function: Node
    # The gate that computes it in that grouping, which is already a factored form.
    gate: int
    cube_count: int
    # Each group has a literal that its cubes share, as a cube, and the cover of the rest of them.
    groups: tuple[tuple[Cube, "Cover"], ...] = ()

    def cubes(self) -> list[Cube]:
        found, pending = [], [(0, self)]
        while pending:
            shared, cover = pending.pop()
            if not cover.groups and cover.cube_count:
                found.append(shared)
            pending += ((shared | cube, rest) for cube, rest in cover.groups if rest.cube_count)
        return found


class _TooManyCalls(Exception):
    pass


class Coverer:
    """`leaves` takes the manager's variables, by name, to their leaves in the graph."""

    def __init__(self, manager: Manager, aig: Aig, leaves: Mapping[str, int]) -> None:
        self._manager, self._aig, self._leaves = manager, aig, leaves
        self._names = {leaf: name for name, leaf in leaves.items()}
        self._known: dict[tuple[Node, Node], Cover] = {}

    def irredundant(self, lower: Node, upper: Node) -> Cover | None:
        """Cover all of `lower` and nothing outside `upper`. Returns None if that takes too long."""
        try:
            return unwound(self._between(lower, upper))
        except _TooManyCalls:
            return None
        finally:
            self._known.clear()

    def _between(self, lower: Node, upper: Node) -> Call[Cover]:
        manager, aig = self._manager, self._aig
        if lower == manager.false:
            return Cover(lower, FALSE, 0)
        if upper == manager.true:
            return Cover(upper, TRUE, 1)
        if (lower, upper) in self._known:
            return self._known[lower, upper]
        if len(self._known) > _MOST_CALLS:
            raise _TooManyCalls
        name, ((low_0, low_1), (up_0, up_1)) = manager.split([lower, upper])
        off: Cover = yield self._between(low_0 & ~up_1, up_0)
        on: Cover = yield self._between(low_1 & ~up_0, up_1)
        rest = (low_0 & ~off.function) | (low_1 & ~on.function)
        either: Cover = yield self._between(rest, up_0 & up_1)
        leaf = self._leaves[name]
        cover = self._known[lower, upper] = Cover(
            manager.choice(name, on.function, off.function) | either.function,
            aig.any([aig.and_(leaf ^ 1, off.gate), aig.and_(leaf, on.gate), either.gate]),
            off.cube_count + on.cube_count + either.cube_count,
            ((1 << (leaf ^ 1), off), (1 << leaf, on), (0, either)),
        )
        return cover

    def least(self, cubes: list[Cube], lower: Node) -> list[Cube]:
        """Among the primes of these cubes' sum, those with the fewest literals that cover `lower`.
        Returns the cubes as they are if the primes are many.
        """
        primes = _primes(cubes) if 2 < len(cubes) <= _MOST_CUBES_FOR_LEAST else []
        if len(primes) <= len(cubes):
            return cubes
        manager, sets = self._manager, HittingSets()
        weights = {prime: prime.bit_count() for prime in primes}
        nodes = {prime: self._product(prime) for prime in primes}
        for _ in range(_MOST_HITTING_SETS):
            chosen = sorted(sets.least())
            missed = lower & ~reduce(or_, map(nodes.__getitem__, chosen), manager.false)
            if missed == manager.false:
                return chosen
            values = zip(self._names, manager.pick(missed, self._names.values()), strict=True)
            point = sum(1 << (leaf ^ (not value)) for leaf, value in values)
            sets.add([prime for prime in primes if prime & point == prime], weights)
        return cubes

    def _product(self, cube: Cube) -> Node:
        variable = self._manager.variable
        factors = (
            ~variable(self._names[x ^ 1]) if x & 1 else variable(self._names[x])
            for x in literals_of(cube)
        )
        return reduce(and_, factors, self._manager.true)


def _primes(cubes: list[Cube]) -> list[Cube]:
    """All primes of a sum, by iterated consensus. The list is empty if they are too many."""
    found = set(cubes)
    while len(found) <= _MOST_PRIMES:
        fresh = set()
        for a, b in combinations(found, 2):
            opposed = [x for x in literals_of(a) if b >> (x ^ 1) & 1]
            if len(opposed) == 1:
                fresh.add((a | b) & ~(3 << (opposed[0] & ~1)))
        if not (fresh := {x for x in fresh if not any(x & y == y for y in found)}):
            return sorted(found)
        found |= fresh
        found = {x for x in found if not any(x & y == y != x for y in found)}
    return []
