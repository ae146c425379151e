"""Claims about values: formulas whose atoms are exact comparisons."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from bnlogic.models import formula
from bnlogic.models.attention import RELATIONS, Comparison, NodeValue
from bnlogic.models.formula import NOT, Formula
from bnlogic.models.linear import LinearComparison
from bnlogic.numbers.ieee import INFINITY, is_finite, real
from bnlogic.numbers.system import Number

Atom = Comparison | LinearComparison


def shifted(value: Number, offset: Number) -> Number:
    return real(value) + offset if offset and is_finite(value) else value


def variables_of(atom: Atom) -> list[int]:
    if isinstance(atom, LinearComparison):
        return [variable for variable, _ in atom.terms]
    return [side.node for side in (atom.left, atom.right) if isinstance(side, NodeValue)]


@dataclass(frozen=True)
class Condition:
    """A formula whose atoms are positions in `comparisons`. A predicate X stands for X == 1."""

    code: Formula = (formula.TRUE,)
    comparisons: tuple[Atom, ...] = ()

    @property
    def variables(self) -> list[int]:
        return list(dict.fromkeys(x for each in self.comparisons for x in variables_of(each)))

    @property
    def symbols(self) -> list[Atom | int]:
        """The code, with each atom in the place of its position."""
        return [self.comparisons[x] if x >= 0 else x for x in self.code]

    def holds(self, values: Sequence[Number]) -> bool:
        def value(side: NodeValue | Number) -> Number:
            return values[side.node] if isinstance(side, NodeValue) else side

        truth = [
            RELATIONS[each.relation](each.total(values), each.bound)
            if isinstance(each, LinearComparison)
            else RELATIONS[each.relation](value(each.left), shifted(value(each.right), each.offset))
            for each in self.comparisons
        ]
        return self._branches.evaluate(truth) == 1

    @cached_property
    def _branches(self) -> formula.Branches:
        return formula.Branches(self.code)

    def moved(self, place: Callable[[int], int]) -> "Condition":
        return Condition(self.code, tuple(x.moved(place) for x in self.comparisons))

    def __invert__(self) -> "Condition":
        return Condition((*self.code, NOT), self.comparisons)


def compared(left: int, relation: str, right: int, offset: Number = 0) -> Condition:
    return Condition((0,), (Comparison(NodeValue(left), relation, NodeValue(right), offset),))


def bounded(variable: int, relation: str, bound: Number) -> Condition:
    return Condition((0,), (Comparison(NodeValue(variable), relation, bound),))


def polarities(code: Formula) -> list[bool]:
    """For each symbol of a formula, whether it stands under an even number of negations."""
    pending, found = [True], []
    for symbol in reversed(code):
        found.append(positive := pending.pop())
        if symbol == NOT:
            pending.append(not positive)
        elif symbol == formula.IMPLIES:
            pending += not positive, positive
        elif symbol < formula.IMPLIES:
            pending += [positive] * formula.operand_count(symbol)
    return found[::-1]


def of_symbols(symbols: Iterable[Atom | int]) -> Condition:
    """The condition whose postfix code is given with the atoms themselves in it."""
    position: dict[Atom, int] = {}
    code = [x if isinstance(x, int) else position.setdefault(x, len(position)) for x in symbols]
    return Condition(tuple(code), tuple(position))


def all_of(conditions: Iterable[Condition]) -> Condition:
    position: dict[Atom, int] = {}
    code, count = list[int](), 0
    for each in conditions:
        atoms = [position.setdefault(x, len(position)) for x in each.comparisons]
        code += (atoms[x] if x >= 0 else x for x in each.code)
        count += 1
    code += [formula.and_of(count)] if count > 1 else []
    return Condition(tuple(code), tuple(position)) if count else Condition()


def any_of(conditions: Iterable[Condition]) -> Condition:
    return ~all_of(~each for each in conditions)


def disjuncts(condition: Condition) -> list[Condition]:
    """Conditions whose disjunction is this one, as far as its outermost connectives give them."""
    symbols, starts = condition.symbols, list[int]()

    def note(start: int) -> int:
        starts.append(start)
        return start

    # For each symbol, where the formula that it ends begins.
    formula.fold(condition.code, lambda _: note(len(starts)), lambda _, operands: note(operands[0]))
    found, pending = [], [(len(symbols) - 1, True)]
    while pending:
        end, positive = pending.pop()
        if (code := condition.code[end]) == NOT:
            pending.append((end - 1, not positive))
        elif code < formula.IMPLIES and formula.is_and(code) != positive:
            for _ in range(formula.operand_count(code)):
                pending.append((end - 1, positive))
                end = starts[end - 1]
        else:
            found.append(of_symbols(symbols[starts[end] : end + 1] + [NOT] * (not positive)))
    return found


def no_nan(variables: Iterable[int]) -> Condition:
    return all_of(compared(x, "==", x) for x in variables)


def with_defined_sums(claim: Condition) -> Condition:
    """The claim, and that none of its sums is NaN, as the difference of two infinities is."""
    sums = [each.terms for each in claim.comparisons if isinstance(each, LinearComparison)]
    defined = (Condition((0,), (LinearComparison(terms, "<=", INFINITY),)) for terms in sums)
    return all_of([*defined, claim]) if sums else claim


def agreement(count: int, within: Number | None, same_argmax: bool) -> Condition:
    """The condition that two outputs agree. Its variables are their `count` values each, one output
    after the other. Only plain equality allows a NaN.
    """
    pairs = [(at, count + at) for at in range(count)]
    if within is None and not same_argmax:
        return all_of(
            any_of([compared(a, "==", b), all_of([~no_nan([a]), ~no_nan([b])])]) for a, b in pairs
        )
    parts = [no_nan(range(2 * count))]
    if within is not None:
        parts += (compared(a, "<=", b, within) for x, y in pairs for a, b in ((x, y), (y, x)))
    if same_argmax:
        ours, theirs = range(count), range(count, 2 * count)
        parts += (any_of([~wins(a, ours), wins(b - count, theirs)]) for a, b in pairs)
    return all_of(parts)


def wins(place: int, among: Sequence[int]) -> Condition:
    """The condition that the variable at `place` is the greatest of those `among`. A tie goes to
    the first.
    """
    return all_of(
        compared(among[place], ">", x) if at < place else ~compared(x, ">", among[place])
        for at, x in enumerate(among)
        if at != place
    )
