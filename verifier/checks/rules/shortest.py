"""The shortest of several forms of a Boolean function."""

from collections.abc import Iterator, Sequence
from functools import partial

from bnlogic.aig.aig import Aig
from bnlogic.models.formula import Formula
from verifier.checks.rules.covers import Coverer
from verifier.checks.rules.factoring import factored
from verifier.checks.rules.phrasing import Phrasing
from verifier.engines.solvers.bdd import Manager, Node

_MOST_FACTORED_CUBES = 4000


def formula_for(table: Sequence[bool]) -> Formula:
    """A short formula with this truth table, in whose rows the atom 0 changes most slowly."""
    functions = Functions(len(table).bit_length() - 1, small=True)
    manager = functions.manager
    nodes = [manager.true if value else manager.false for value in table]
    for name in reversed(functions.names):
        nodes = list(map(partial(manager.choice, name), nodes[1::2], nodes[::2]))
    return functions.formula(nodes[0])


class Functions:
    """Boolean functions of the atoms 0, 1, 2, …, as BDDs, and short gates for them."""

    def __init__(self, count: int, small: bool = False) -> None:
        self.manager, self.aig = Manager(small), Aig()
        self.names = [f"x{at}" for at in range(count)]
        self.variables = list(map(self.manager.variable, self.names))
        self._leaves = self.aig.leaves(count)
        leaves = dict(zip(self.names, self._leaves, strict=True))
        self._coverer = Coverer(self.manager, self.aig, leaves)

    def shortest(self, lower: Node, upper: Node, may_name: bool) -> int:
        """Return a gate that is true in `lower` and false outside `upper`. With `may_name`, its
        length is taken with names for its shared parts.
        """
        first_part = len(self.names) if may_name else None
        return min(
            self._forms(lower, upper), key=lambda x: Phrasing(self.aig, [x], first_part).size
        )

    def formula(self, function: Node) -> Formula:
        """A short formula for the function, with no named parts."""
        gate = self.shortest(function, function, may_name=False)
        return Phrasing(self.aig, [gate], None).formulas()[1][0]

    def _forms(self, lower: Node, upper: Node) -> Iterator[int]:
        """Factored covers of the function and of its negation, and the BDD itself, which is the
        best for such functions as parity.
        """
        for negated, (least, most) in enumerate([(lower, upper), (~upper, ~lower)]):
            cover = self._coverer.irredundant(least, most)
            if cover is None:
                continue
            if cover.cube_count <= _MOST_FACTORED_CUBES:
                cubes = cover.cubes()
                for each in dict.fromkeys(
                    map(frozenset, (self._coverer.least(cubes, least), cubes))
                ):
                    yield from (factored(self.aig, each, x) ^ negated for x in (True, False))
            yield cover.gate ^ negated
        circuit = self.manager.circuit(lower, self.names)
        assert circuit is not None
        yield circuit.build(self.aig, self._leaves)[0]
