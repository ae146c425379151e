"""The adapter for python-sat. It uses CaDiCaL, and encodes a graph's cones as they are needed."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import permutations

from pysat.solvers import Cadical195, Glucose4, Kissat404

from bnlogic.aig.aig import Aig
from verifier.runtime.effort import Budget

# A test sets this budget to 0, so that every call with a bound on its conflicts gives up.
_BOUNDED_CALLS = Budget("sat.bounded_calls", 1)


class Solver:
    """Clauses and assumptions are in DIMACS literals, which `encode` and `fresh` give out."""

    _backend = Cadical195

    def __init__(self, aig: Aig, light: bool = False) -> None:
        """A `light` solver is Glucose, which does better on many short calls."""
        self._aig = aig
        self._solver = Glucose4() if light else self._backend()
        self._numbers = {0: 1}
        self._leaves: list[int] = []
        self.variable_count = 1
        self.add_clause = self._solver.add_clause
        self.add_clause([-1])

    def fresh(self) -> int:
        self.variable_count += 1
        return self.variable_count

    def encode(self, literal: int) -> int:
        numbers = self._numbers
        if literal >> 1 not in numbers:
            low, high, add = self._aig.low, self._aig.high, self.add_clause
            for variable in self._aig.cone([literal], done=numbers):
                gate = numbers[variable] = self.fresh()
                if a := low[variable]:
                    b = high[variable]
                    a = -numbers[a >> 1] if a & 1 else numbers[a >> 1]
                    b = -numbers[b >> 1] if b & 1 else numbers[b >> 1]
                    add([-gate, a])
                    add([-gate, b])
                    add([gate, -a, -b])
                else:
                    self._leaves.append(variable)
        return -numbers[literal >> 1] if literal & 1 else numbers[literal >> 1]

    def solve(self, assumptions: Sequence[int]) -> bool:
        answer = self._solver.solve(assumptions)
        assert isinstance(answer, bool)
        return answer

    def solve_within(self, assumptions: Sequence[int], conflicts: int) -> bool | None:
        """Whether the assumptions can be satisfied, or None if that takes more than so many
        conflicts.
        """
        if not _BOUNDED_CALLS.value:
            return None
        self._solver.conf_budget(conflicts)
        answer: bool | None = self._solver.solve_limited(assumptions)
        return answer

    def values(self, variables: Iterable[int]) -> list[int]:
        """After a satisfiable call: each variable, negated if it is false."""
        model = self._solver.get_model()
        # The model ends at the last variable that a clause or an assumption has mentioned.
        return [model[each - 1] if each <= len(model) else -each for each in variables]

    def truth(self) -> Callable[[int], bool]:
        """After a satisfiable call: whether a literal is true."""
        model = self._solver.get_model()
        return lambda x: (abs(x) <= len(model) and model[abs(x) - 1] > 0) == (x > 0)

    def true_leaves(self) -> set[int]:
        """After a satisfiable call: the graph's leaves that are true, as its literals."""
        values = self.values([self._numbers[leaf] for leaf in self._leaves])
        return {2 * leaf for leaf, value in zip(self._leaves, values, strict=True) if value > 0}

    def core(self) -> set[int]:
        """After an unsatisfiable call: assumptions that suffice for that."""
        return set(self._solver.get_core() or ())


class OneShotSolver(Solver):
    """Kissat, for one hard call without assumptions."""

    _backend = Kissat404
    _is_spent = False

    def solve(self, assumptions: Sequence[int]) -> bool:
        # python-sat would drop the assumptions with a mere warning.
        if assumptions or self._is_spent:
            raise AssertionError("Kissat takes one call, without assumptions")
        self._is_spent = True
        return super().solve([])


class MultiplexerSolver(Solver):
    """For many short calls on circuits that are mostly multiplexers, as shifters and adders are.

    The three gates of a multiplexer, or of an XOR, get one variable together.
    """

    def encode(self, literal: int) -> int:
        numbers, aig, add = self._numbers, self._aig, self.add_clause
        pending = [literal >> 1]
        while pending:
            variable = pending.pop()
            if variable in numbers:
                continue
            if not aig.low[variable]:
                numbers[variable] = self.fresh()
                self._leaves.append(variable)
                continue
            operands = self._multiplexed(variable) or (aig.high[variable], aig.low[variable])
            if missing := [x >> 1 for x in operands if x >> 1 not in numbers]:
                pending += (variable, *missing)
                continue
            gate = numbers[variable] = self.fresh()
            match [-numbers[x >> 1] if x & 1 else numbers[x >> 1] for x in operands]:
                case a, b:
                    clauses = [[-gate, a], [-gate, b], [gate, -a, -b]]
                case select, a, b:
                    clauses = [[-select, a, -gate], [-select, -a, gate]]
                    clauses += [[select, b, -gate], [select, -b, gate]]
                    # These follow, and propagate where both ways agree.
                    clauses += [[a, b, -gate], [-a, -b, gate]] * (a != -b)
            for clause in clauses:
                add(clause)
        return super().encode(literal)

    def _multiplexed(self, variable: int) -> tuple[int, int, int] | None:
        """The literal that selects, and what the gate is if that is true and if it is false."""
        low, high = self._aig.low, self._aig.high
        first, second = low[variable] >> 1, high[variable] >> 1
        is_nor_of_gates = low[variable] & high[variable] & 1 and low[first] and low[second]
        if is_nor_of_gates and not (first in self._numbers and second in self._numbers):
            for select, then in permutations((high[first], low[first])):
                for opposite, otherwise in permutations((high[second], low[second])):
                    if select == opposite ^ 1:
                        return select, then ^ 1, otherwise ^ 1
        return None


class HittingSets:
    """Sets of whole numbers, and a least set that has a member of each."""

    def __init__(self) -> None:
        from pysat.examples.hitman import Hitman

        self._hitman = Hitman(htype="sorted")

    def add(self, members: Iterable[int], weights: Mapping[int, int] | None = None) -> None:
        """Add a set to be hit, which must not be empty. A member without a weight counts as 1."""
        self._hitman.hit(sorted(members), weights)

    def least(self) -> frozenset[int]:
        return frozenset(self._hitman.get() or ())
