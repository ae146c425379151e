"""The sums that a condition compares with numbers, and their ranges in a batch of boxes."""

from collections import defaultdict
from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from bnlogic.models.attention import NodeValue
from bnlogic.models.conditions import Atom
from bnlogic.models.linear import LinearComparison
from bnlogic.numbers.ieee import INFINITY
from bnlogic.numbers.system import Number, magnitude
from verifier.engines.bounds.grid import SMALL, Array, doubles, size_of, two_sum
from verifier.engines.bounds.stack import Stack

# Places in the stack, each with a coefficient of size at most 1.
_Terms = tuple[tuple[int, Number], ...]

_OUTWARD = np.array([-np.inf, np.inf]).reshape(2, 1, 1)


class LinearForms:
    """Each distinct sum is a form. Row 2f is minus form f, and row 2f + 1 is form f.

    Only the first `row_forms` have rows. The others are 0, or are plain comparisons of inputs, and
    linear bounds would add nothing to their intervals.
    """

    def __init__(self, atoms: Sequence[Atom], stack: Stack) -> None:
        sums = [_normalised(atom, stack.place) for atom in atoms]
        with_rows = {
            terms: None
            for atom, (terms, _) in zip(atoms, sums, strict=True)
            if any(c for _, c in terms)
            and (isinstance(atom, LinearComparison) or terms[-1][0] >= stack.input_count)
        }
        forms = list(with_rows | dict.fromkeys(terms for terms, _ in sums))
        number = {terms: at for at, terms in enumerate(forms)}
        self.count, self.row_forms = len(forms), len(with_rows)
        # For each atom: its form, its relation, and the doubles around its bound.
        self.atoms = [
            (number[terms], atom.relation, *((np.inf,) * 2 if x == INFINITY else doubles(x)))
            for atom, (terms, x) in zip(atoms, sums, strict=True)
        ]
        by_length = defaultdict(list)
        for at, terms in enumerate(forms):
            by_length[len(terms)].append(at)
        # Forms of one length: their numbers, places, and the doubles around their coefficients.
        self._groups = [
            (
                np.array(group),
                np.array([[place for place, _ in forms[at]] for at in group]).T,
                np.array([[doubles(c) for _, c in forms[at]] for at in group]).transpose(1, 2, 0),
            )
            for length, group in by_length.items()
            if length
        ]
        self.places = sorted({place for terms in forms for place, _ in terms})
        # For each span that a form reads, the coefficients as rows × nodes.
        self.rows: dict[int, Array] = {}
        for at, terms in enumerate(with_rows):
            for place, coefficient in terms:
                owner = stack.owner_of(place)
                span = stack.spans[owner]
                if owner not in self.rows:
                    self.rows[owner] = np.zeros((2 * self.row_forms, span.stop - span.start))
                double = doubles(coefficient)[0]
                self.rows[owner][2 * at : 2 * at + 2, place - span.start] = -double, double

    def intervals(self, ends: Array) -> Array:
        """The ends of each form, given those of all values. Each step is rounded outward."""
        spans = np.zeros((2, self.count, ends.shape[-1]))
        for group, places, coefficients in self._groups:
            total = spans[:, group]
            for column, around in zip(places, coefficients, strict=True):
                total, lack = two_sum(total, _product(around[..., None], ends[:, column]))
                total = np.where(lack * _OUTWARD > 0, np.nextafter(total, _OUTWARD), total)
            spans[:, group] = total
        return spans

    def errors(self, ends: Array) -> Array:
        """How far each exact form can be from its rows, whose coefficients are doubles."""
        error = np.zeros((self.count, ends.shape[-1]))
        for group, places, coefficients in self._groups:
            if (doubt := coefficients[:, 1] - coefficients[:, 0]).any():
                # The factor covers the rounding of this sum, and the term covers its underflow.
                error[group] = 2 * (doubt[..., None] * size_of(ends[:, places])).sum(axis=0) + SMALL
        return error[: self.row_forms].repeat(2, axis=0)


def _product(coefficients: Array, ends: Array) -> Array:
    """A product is widened unless it is exact, as it is with 0 or ±1."""
    corners = coefficients[:, None] * ends[None]
    exact = (np.abs(coefficients[:, None]) % 1 == 0) | (ends[None] == 0)
    low = np.where(exact, corners, np.nextafter(corners, -np.inf)).min(axis=(0, 1))
    high = np.where(exact, corners, np.nextafter(corners, np.inf)).max(axis=(0, 1))
    return np.stack([low, high])


def _normalised(atom: Atom, place: Sequence[int]) -> tuple[_Terms, Number]:
    """The atom's sum and bound, scaled so that the largest coefficient has size 1.

    A coefficient that has cancelled stays as 0, so that an unknown value makes the sum unknown.
    """
    if isinstance(atom, LinearComparison):
        terms, bound = atom.terms, atom.bound
    else:
        sides = (atom.left, 1), (atom.right, -1)
        terms = tuple((x.node, sign) for x, sign in sides if isinstance(x, NodeValue))
        bound = atom.offset - sum(x * sign for x, sign in sides if not isinstance(x, NodeValue))
    collected: dict[int, Number] = defaultdict(int)
    for variable, coefficient in terms:
        collected[place[variable]] += coefficient
    if (largest := max(map(magnitude, collected.values()), default=0)) not in (0, 1):
        collected = {at: Fraction(c) / largest for at, c in collected.items()}
        bound = bound if bound == INFINITY else Fraction(bound) / largest
    return tuple(sorted(collected.items())), bound
