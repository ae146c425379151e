"""From gates to formulas. A gate that is used several times gets a name if that is shorter."""

from collections import Counter
from collections.abc import Sequence

from bnlogic.aig.aig import TRUE, Aig
from bnlogic.models import formula, terms
from bnlogic.models.formula import Formula
from verifier.checks.rules.unwinding import Call, unwound

# A name costs so many symbols beyond its formula: the head of its rule, and its initial value.
_COST_OF_A_NAME = 2
# From so many negated atoms on, a chain is written as !(a | b | c) and not as !a & !b & !c.
_GATHERED_NEGATIONS = 3


class Phrasing:
    """Formulas for some literals of a graph. Leaf 2i + 2 is the atom i, and the named parts are
    the atoms from `first_part` on.
    """

    def __init__(self, aig: Aig, roots: Sequence[int], first_part: int | None) -> None:
        """With None for `first_part`, nothing is named."""
        self._aig, self._roots = aig, roots
        gates = aig.gates(aig.cone(roots))
        uses = Counter(x >> 1 for x in [*roots, *(x for _, a, b in gates for x in (a, b))])
        # The literals that get a name, each before those that use it.
        self.parts: list[int] = []
        self.size, sizes = 0, dict[int, int]()

        def size(literal: int) -> int:
            return sizes.get(literal, 1 + (literal & 1))

        for gate, a, b in gates:
            for sign in (0, 1):
                sizes[gate ^ sign] = 1 + size(a ^ sign) + size(b ^ sign)
            best, count = min(gate, gate ^ 1, key=size), uses[gate >> 1]
            # Each use of a name may need a negation.
            named_cost = size(best) + _COST_OF_A_NAME + 2 * count
            if first_part is not None and named_cost < count * size(best):
                self.parts.append(best)
                self.size += size(best) + _COST_OF_A_NAME
                sizes[best], sizes[best ^ 1] = 1, 2
        self.size += sum(map(size, roots))
        self._known: dict[int, Formula] = {
            x: (at,) for at, x in enumerate(self.parts, first_part or 0)
        }
        self._known |= {x ^ 1: terms.negate(atom) for x, atom in self._known.items()}
        self._named = set(self._known)

    def formulas(self) -> tuple[list[Formula], list[Formula]]:
        """The formulas of the named parts, and those of the roots."""
        parts = [unwound(self._spelled(literal)) for literal in self.parts]
        return parts, [unwound(self._formula(root)) for root in self._roots]

    def _formula(self, literal: int) -> Call[Formula]:
        if literal <= TRUE:
            return terms.constant(literal)
        if not self._aig.low[literal >> 1]:
            return ((literal >> 1) - 1, formula.NOT) if literal & 1 else ((literal >> 1) - 1,)
        if literal not in self._known:
            self._known[literal] = yield self._spelled(literal)
        return self._known[literal]

    def _spelled(self, literal: int) -> Call[Formula]:
        """A gate as one chain, whose operands stand in the order of their first atoms."""
        low, high, sign = self._aig.low, self._aig.high, literal & 1
        pending, operands = [low[literal >> 1], high[literal >> 1]], set[Formula]()
        while pending:
            factor = pending.pop()
            if factor & 1 or not low[factor >> 1] or factor in self._named:
                operands.add((yield self._formula(factor ^ sign)))
            else:
                pending += low[factor >> 1], high[factor >> 1]
        chain, dual = (terms.any_of, terms.all_of) if sign else (terms.all_of, terms.any_of)
        negated = sorted(x for x in operands if len(x) == 2)
        if len(negated) >= _GATHERED_NEGATIONS:
            operands = operands.difference(negated) | {
                terms.negate(dual(map(terms.negate, negated)))
            }
        return chain(sorted(operands, key=lambda x: (not terms.is_literal(x), x[0], len(x), x)))
