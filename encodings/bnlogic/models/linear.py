"""Exact linear terms over a network's values, and the comparisons of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction

from bnlogic.models.attention import Comparison, NodeValue, mirrored
from bnlogic.numbers.ieee import is_finite, of_double, real
from bnlogic.numbers.system import Number


@dataclass(frozen=True)
class LinearComparison:
    """Σ coefficient · variable, computed without rounding, against a bound.

    Infinities count as in IEEE 754, so the sum is NaN where they cancel or meet a coefficient 0.
    """

    # Pairs of a variable and its coefficient. A variable may occur more than once.
    terms: tuple[tuple[int, Number], ...]
    relation: str
    bound: Number

    def total(self, values: Sequence[Number]) -> Number:
        pairs = [(values[variable], coefficient) for variable, coefficient in self.terms]
        if special := [float(x) * ((c > 0) - (c < 0)) for x, c in pairs if not is_finite(x)]:
            return of_double(sum(special))
        return sum(real(x) * c for x, c in pairs)

    def moved(self, place: Callable[[int], int]) -> "LinearComparison":
        return replace(self, terms=tuple((place(variable), c) for variable, c in self.terms))


@dataclass
class LinearTerm:
    """A term that a reader is building. Like terms are collected, and a 0 is kept."""

    coefficients: dict[int, Number] = field(default_factory=dict)
    constant: Number = 0

    def add(self, other: "LinearTerm", factor: Number = 1) -> None:
        """Adds a multiple of another term, in place."""
        for variable, coefficient in other.coefficients.items():
            self.coefficients[variable] = self.coefficients.get(variable, 0) + factor * coefficient
        self.constant += factor * other.constant

    def scaled(self, factor: Number) -> "LinearTerm":
        result = LinearTerm()
        result.add(self, factor)
        return result

    def times(self, other: "LinearTerm") -> "LinearTerm":
        """Raises ValueError unless one factor is a number."""
        if self.coefficients and other.coefficients:
            raise ValueError("a product of two variables is not linear")
        return self.scaled(other.constant) if self.coefficients else other.scaled(self.constant)

    def over(self, other: "LinearTerm") -> "LinearTerm":
        """Raises ValueError unless the divisor is a number other than 0."""
        if other.coefficients or other.constant == 0:
            raise ValueError("a divisor is a number other than 0")
        return self.scaled(1 / Fraction(other.constant))

    @property
    def plain(self) -> NodeValue | Number | None:
        """The variable or the number that the term is, if it is no more than that."""
        if not self.coefficients:
            return self.constant
        if self.constant == 0 and list(self.coefficients.values()) == [1]:
            return NodeValue(*self.coefficients)
        return None


def comparison_of(
    left: LinearTerm, relation: str, right: LinearTerm
) -> Comparison | LinearComparison:
    """The result is a plain comparison wherever one says the same."""
    if (ours := left.plain) is not None and (theirs := right.plain) is not None:
        return Comparison(ours, relation, theirs)
    difference = right.scaled(-1)
    difference.add(left)
    terms, bound = tuple(sorted(difference.coefficients.items())), -difference.constant
    (variable, coefficient), *others = terms
    if others or coefficient == 0:
        return LinearComparison(terms, relation, bound)
    relation = relation if coefficient > 0 else mirrored(relation)
    return Comparison(NodeValue(variable), relation, Fraction(bound) / coefficient)
