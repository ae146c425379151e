"""The next states of a program's controller, on any data, by whether the wires are at rest."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from bnlogic.aig.aig import FALSE, TRUE, Aig
from bnlogic.aig.formulas import lower_formula
from bnlogic.models.program import Program
from bnlogic.steps.settling import Wires
from verifier.engines.solvers.sat import Solver

_MAX_SUCCESSORS, _MAX_QUESTIONS = 64, 256
_CONFLICTS, _CASES_AT_ONCE = 2000, 32


class Successor(NamedTuple):
    """A next state of the controller. Either flag may be true without cause, but is false only if
    that is proved.
    """

    bits: tuple[int, ...]
    from_moving_wires: bool
    from_wires_at_rest: bool


class Successors:
    def __init__(self, program: Program, wires: Wires, followed: Sequence[int]) -> None:
        self._aig = aig = Aig()
        leaves = aig.leaves(len(program.rules))
        rules = {x: lower_formula(aig, program.rules[x], leaves) for x in (*followed, *wires.order)}
        at_rest = aig.any(aig.xor(leaves[x], rules[x]) for x in wires.order) ^ 1
        self._roots = [at_rest, *(rules[x] for x in followed)]
        self._followed = [leaves[x] >> 1 for x in followed]
        # Only the gates that depend on the followed predicates are built again for each state.
        reached, self._gates = set(self._followed), []
        for gate, a, b in aig.gates(aig.cone(self._roots)):
            if a >> 1 in reached or b >> 1 in reached:
                reached.add(gate >> 1)
                self._gates.append((gate, a, b))
        self._solved = cache(self._solve)

    def of(self, state: Sequence[int]) -> list[Successor] | None:
        """The successors of a state, or None if finding them is too much work."""
        copies = dict(zip(self._followed, state, strict=True))

        def copy(literal: int) -> int:
            return copies.get(literal >> 1, literal & ~1) ^ literal & 1

        for gate, a, b in self._gates:
            copies[gate >> 1] = self._aig.and_(copy(a), copy(b))
        at_rest, *following = map(copy, self._roots)
        if not (varying := tuple(sorted({x & ~1 for x in following} - {FALSE}))):
            return [Successor(tuple(following), True, True)]
        cases = self._solved(varying, at_rest)
        if cases is None or self._solved.cache_info().currsize > _MAX_QUESTIONS:
            return None
        values = ((dict(zip(varying, x.bits, strict=True)) | {FALSE: 0}, x) for x in cases)
        return [x._replace(bits=tuple(y[z & ~1] ^ z & 1 for z in following)) for y, x in values]

    def _solve(self, literals: tuple[int, ...], at_rest: int) -> list[Successor] | None:
        """A setting that the solver cannot rule out quickly counts as possible."""
        solver, settings = Solver(self._aig), [list[int]()]
        for literal in literals:
            longer = ([*each, literal ^ flip] for each in settings for flip in (0, 1))
            settings = [
                each
                for each in longer
                if len(each) == 1 or _may_be_met(solver, list(map(solver.encode, each)))
            ]
            if len(settings) > _MAX_SUCCESSORS:
                return None
        return [
            Successor(
                tuple(x & 1 ^ 1 for x in each),
                *(_may_hold(self._aig, [*each, at_rest ^ flip]) for flip in (1, 0)),
            )
            for each in settings
        ]


def _may_be_met(solver: Solver, assumptions: list[int]) -> bool:
    return solver.solve_within(assumptions, _CONFLICTS) is not False


def _may_hold(aig: Aig, literals: list[int]) -> bool:
    """False only if the literals are never all true.

    That some wire of thousands moves is a long disjunction. Each of its cases is held against only
    the conjuncts on its own leaves, since a solver gets lost in the whole.
    """
    conjuncts = _conjuncts(aig, literals)
    if FALSE in conjuncts or any(x ^ 1 in conjuncts for x in conjuncts):
        return False
    negated = {x: _conjuncts(aig, [x ^ 1]) for x in conjuncts}
    longest = max(negated, key=lambda x: len(negated[x]))
    by_last_leaf = defaultdict(list)
    for conjunct in conjuncts - {longest, TRUE}:
        leaves = aig.leaves_below([conjunct])
        by_last_leaf[max(leaves)].append((conjunct, leaves))
    cases = sorted(x ^ 1 for x in negated[longest])
    for start in range(0, len(cases), _CASES_AT_ONCE):
        solver, batch = Solver(aig), cases[start : start + _CASES_AT_ONCE]
        supports = (set(aig.leaves_below([case])) for case in batch)
        near = {x for own in supports for y in own for x, z in by_last_leaf[y] if own.issuperset(z)}
        for clause in [batch, *([x] for x in near)]:
            solver.add_clause(list(map(solver.encode, clause)))
        if _may_be_met(solver, []):
            return True
    return False


def _conjuncts(aig: Aig, literals: list[int]) -> set[int]:
    found, seen, pending = set[int](), set[int](), list(literals)
    while pending:
        if (literal := pending.pop()) not in seen:
            seen.add(literal)
            if not literal & 1 and aig.low[literal >> 1]:
                pending += aig.low[literal >> 1], aig.high[literal >> 1]
            else:
                found.add(literal)
    return found
