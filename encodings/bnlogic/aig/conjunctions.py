"""A graph of conjunctions of any width, with literals as in the and-inverter graph.

A gate does not depend on the order of its operands. So two copies of one circuit, built on the
same leaves in any order, are the same gates.
"""

from collections.abc import Container, Iterable, Sequence

from bnlogic.aig.aig import FALSE, TRUE
from bnlogic.aig.formulas import Conjoiner


class Conjunctions:
    def __init__(self) -> None:
        # The operands of each variable. The constant and the leaves have none.
        self.operands: list[tuple[int, ...]] = [()]
        self._gates: dict[tuple[int, ...], int] = {}

    def __len__(self) -> int:
        return len(self.operands)

    def leaf(self) -> int:
        self.operands.append(())
        return 2 * len(self.operands) - 2

    def all(self, literals: Iterable[int]) -> int:
        """The one place where a gate is made. Trivial cases fold, and equal gates are shared."""
        ordered = sorted(set(literals))
        if ordered and ordered[0] <= TRUE:
            if ordered[0] == FALSE:
                return FALSE
            del ordered[0]
        if len(ordered) < 2:
            return ordered[0] if ordered else TRUE
        key = tuple(ordered)
        gate = self._gates.get(key)
        if gate is None:
            previous = FALSE
            for literal in key:
                if literal ^ previous == 1:
                    return FALSE
                previous = literal
            gate = self._gates[key] = 2 * len(self.operands)
            self.operands.append(key)
        return gate

    def cone(self, roots: Iterable[int], done: Container[int] = ()) -> list[int]:
        """The variables that the roots depend on, in rising order, without the constant. The
        search stops short of the variables in `done`.
        """
        operands, seen, pending = self.operands, {0}, list(roots)
        while pending:
            variable = pending.pop() >> 1
            if variable not in seen and variable not in done:
                seen.add(variable)
                pending += operands[variable]
        return sorted(seen)[1:]

    def copy_into(
        self, target: Conjoiner, roots: Sequence[int], copies: dict[int, int]
    ) -> list[int]:
        """Builds the roots in another graph. `copies` takes variables to their literals there, is
        added to, and must cover every leaf that is reached.
        """
        copies[0] = FALSE
        for variable in self.cone(roots, copies):
            operands = self.operands[variable]
            assert operands
            copies[variable] = target.all([copies[x >> 1] ^ x & 1 for x in operands])
        return [copies[root >> 1] ^ root & 1 for root in roots]

    def simulate(self, variables: Iterable[int], words: dict[int, int], mask: int) -> None:
        """Adds to `words` the word of each gate among the variables, which are in rising order."""
        operands = self.operands
        words[0] = 0
        for variable in variables:
            if gate := operands[variable]:
                word = mask
                for x in gate:
                    word &= words[x >> 1] ^ mask if x & 1 else words[x >> 1]
                words[variable] = word


def word_of(literal: int, words: dict[int, int], mask: int) -> int:
    return words[literal >> 1] ^ mask if literal & 1 else words[literal >> 1]
