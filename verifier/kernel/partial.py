"""A program's rounds with some values left unknown, as in ternary simulation.

A rule that needs an unknown value gives one, and whoever reads it from outside gets a free bit.
That only adds behaviour, wherever it is done. It spares the gates of all the values that a wire
has before it comes to rest.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping

from bnlogic.aig import words
from bnlogic.aig.aig import FALSE, TRUE, Aig
from bnlogic.aig.conjunctions import Conjunctions
from bnlogic.aig.formulas import lower_formula
from bnlogic.aig.words import Word
from bnlogic.models.formula import atoms
from bnlogic.models.program import Program
from bnlogic.reference.values import SymbolicValue
from verifier.errors import Rejected
from verifier.kernel.symbolic import State, SymbolicProgram, SymbolicRound


class _Ternary(Conjunctions):
    def __init__(self) -> None:
        super().__init__()
        self.unknown = self.leaf()

    def all(self, literals: Iterable[int]) -> int:
        given = set(literals)
        if FALSE in given or given.isdisjoint([self.unknown, self.unknown ^ 1]):
            return super().all(given)
        return self.unknown


class PartialProgram(SymbolicProgram):
    """The `wires` are unknown at the start. A state has literals of a graph of its own, whose
    gates depend on the rules alone; `bits` gives those of `aig`.
    """

    def __init__(
        self,
        aig: Aig,
        program: Program,
        role: str,
        followed: Collection[int],
        wires: Collection[str],
        forgets: bool = False,
    ) -> None:
        """If it `forgets`, a wire is unknown again once a stored predicate below it changes."""
        variables = {name: at for at, name in enumerate(program.names)}
        for name in set(wires) - variables.keys():
            raise Rejected(f"{program.source} has no variable `{name}`")
        super().__init__(aig, program, role, followed, {variables[name] for name in wires})
        self._graph, self._forgets = _Ternary(), forgets
        self._copies: dict[int, int] = {}

    def store(self, variable: int, value: SymbolicValue) -> Word:
        return self._own(*super().store(variable, value))

    def state_of(self, bits: Mapping[str, int]) -> State:
        return {x: self._own(bits[self.label(x)]) for x in self.stored}

    def labelled(self, state: State) -> dict[str, int]:
        return {self.label(x): self.bits(state, x)[0] for x in self.stored}

    def bits(self, state: State, variable: int) -> Word:
        if variable not in state:
            return [self.aig.leaf()]
        return self._graph.copy_into(self.aig, state[variable], self._copies)

    def rounds(self, state: State) -> Iterator[SymbolicRound]:
        readers, stale = self.model.readers, self._followed
        while True:
            fired = ((x, self._fire(x, state)) for x in sorted(stale))
            changes = {x: bits for x, bits in fired if bits != state.get(x)}
            dropped = self._wires_above(changes.keys() - self._wires) if self._forgets else set()
            changes |= dict.fromkeys(dropped)
            following = state | {x: bits for x, bits in changes.items() if bits}
            for x in (x for x, bits in changes.items() if not bits):
                following.pop(x, None)
            yield SymbolicRound(state, following)
            state = following
            stale = dropped.union(*(readers[x] for x in changes)) & self._followed

    def is_fixed(self, round: SymbolicRound) -> int:
        state, following = round
        if any(bit <= TRUE and following.get(x) == [bit ^ 1] for x, (bit,) in state.items()):
            return FALSE
        moving = (x for x in self._followed if x not in state or state[x] != following.get(x))
        return self.aig.all(
            words.equal(self.aig, self.bits(state, x), self.bits(following, x))
            for x in sorted(moving)
        )

    def _wires_above(self, variables: Iterable[int]) -> set[int]:
        found, pending = set[int](), list(variables)
        while pending:
            fresh = self._wires.intersection(self.model.readers[pending.pop()]) - found
            found |= fresh
            pending += fresh
        return found

    def _own(self, literal: int) -> Word:
        if literal <= TRUE:
            return [literal]
        leaf = self._graph.leaf()
        self._copies[leaf >> 1] = literal
        return [leaf]

    def _fire(self, variable: int, state: State) -> Word | None:
        rule, unknown = self.model.rules[variable], self._graph.unknown
        given = {x: state[x][0] if x in state else unknown for x in atoms(rule)}
        literal = lower_formula(self._graph, rule, given)
        return None if literal >> 1 == unknown >> 1 else [literal]
