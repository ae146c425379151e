"""A system's operations on intervals of doubles, for many nodes and boxes at once.

Rounding is monotone, so the ends of an interval go to the ends of the result. An end that is NaN
means that nothing is known: the value may be anything, an infinity and NaN too.
"""

import math
import sys
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bnlogic.models.activation import Activation
from bnlogic.models.neuron import Arithmetic, Evaluator
from bnlogic.numbers.rounding import Rounding
from bnlogic.numbers.system import Number

Array = NDArray[np.float64]
Mask = NDArray[np.bool_]

# Between these, products of doubles neither overflow nor lose digits that matter.
LARGE, SMALL = 1e100, 1e-100
# Many times the relative error of the few operations on doubles that stand behind one bound.
SLACK = 2.0**-45

_MAX_DOUBLE = int(sys.float_info.max)
_EXPONENT_BITS = 0x7FF << 52
_OUTWARD = np.array([-1.0, 1.0]).reshape(2, 1, 1)


class NodeBounds(NamedTuple):
    # The least and the greatest value: an array of 2 × nodes × boxes.
    ends: Array
    # How far a value can be from what the same operations give without rounding.
    error: Array | float = 0.0


def doubles(value: Number) -> tuple[float, float]:
    """The nearest double below the value, and the nearest above."""
    near = float(max(-_MAX_DOUBLE, min(value, _MAX_DOUBLE)))
    top, bottom = near.as_integer_ratio()
    excess = top * value.denominator - value.numerator * bottom
    below = near if excess <= 0 else math.nextafter(near, -math.inf)
    return below, near if excess >= 0 else math.nextafter(near, math.inf)


def two_sum(a: Array, b: Array) -> tuple[Array, Array]:
    """The rounded sum, and exactly what it lacks (Knuth)."""
    total = a + b
    part = total - a
    return total, (a - (total - part)) + (b - part)


def size_of(ends: Array) -> Array:
    size: Array = np.maximum(-ends[0], ends[1])
    return size


def known(ends: Array) -> Array:
    """Both ends are NaN if one is, or is too large to compute with."""
    return np.where(size_of(ends) <= LARGE, ends, np.nan)


class Grid(Evaluator[NodeBounds]):
    def __init__(self, arithmetic: Arithmetic) -> None:
        super().__init__(arithmetic)
        system = arithmetic.numbers
        # Whether members and their products are doubles. Then an end is a member, a point stays a
        # point, and it is what the simulator gives. Otherwise each result is widened a little.
        self.is_exact = system.base == 2 and system.p <= 26 and system.greatest < LARGE
        self._greatest, self._least = doubles(system.greatest), doubles(system.least)[1]
        self._spacing = max(float(system.base) ** (1 - system.p), SLACK)
        self._nearest = arithmetic.rounding is Rounding.NEAREST
        self._has_subnormals = arithmetic.is_ieee
        # Up to `greatest`, rounding moves x by at most `unit_roundoff` · |x| + `least`.
        self.unit_roundoff = self._spacing * (0.5 if self._nearest else 1.0) * (1 + SLACK)
        self.least, self.greatest = max(self._least, SMALL * SMALL), self._greatest[0]

    def gap(self, values: Array) -> Array:
        """The distance between the members around each value, or where not `is_exact`, more."""
        if not self.is_exact:
            return np.abs(values) * self._spacing + self.least
        power = (values.view(np.int64) & _EXPONENT_BITS).view(np.float64)
        if self._has_subnormals:
            return np.maximum(power * self._spacing, self._least)
        return np.where(power < self._least, self._least, power * self._spacing)

    def snapped(self, values: Array, whole: Callable[[Array], Array] = np.rint) -> Array:
        """Move values to members, in the direction of `whole`, where the grid is exact."""
        if not self.is_exact:
            return values
        gap = self.gap(np.ascontiguousarray(values))
        return whole(values / gap) * gap

    def rounded(
        self, ends: Array, error: Array | float = 0.0, inexact: Array | Mask | bool = True
    ) -> NodeBounds:
        """Bounds on the rounded results. `ends` must round as the exact results do. Where not
        `inexact`, no error is added.
        """
        gap, share = self.gap(ends), 0.5 if self._nearest else 1.0
        if self.is_exact:
            result = (np.rint if self._nearest else np.trunc)(ends / gap) * gap
        else:
            result = ends + _OUTWARD * (gap * share + np.abs(ends) * SLACK)
            # Rounding keeps a sign. An end that is zero may have underflowed, and has none.
            result = np.where(
                _OUTWARD * ends < 0, _OUTWARD * np.minimum(_OUTWARD * result, 0), result
            )
        widest = np.maximum(gap[0], gap[1])
        if not self._has_subnormals:
            # The gaps beside zero are wider than those just past the least member.
            near_zero = (ends[0] < self._least) & (ends[1] > -self._least)
            widest = np.maximum(widest, self._least * near_zero)
        error = error + widest * share * inexact
        low, high = self._greatest
        if (beyond := np.abs(result) > low).any():
            if self._has_subnormals and self._nearest:
                result[beyond] = np.nan
            else:
                error = error + np.maximum(size_of(ends) * (1 + SLACK) - low, 0)
                result = np.stack([result[0].clip(-high, low), result[1].clip(-low, high)])
        return NodeBounds(result, error)

    def constant(self, member: Number) -> NodeBounds:
        return NodeBounds(np.reshape(doubles(member), (2, 1, 1)))

    def add(self, left: NodeBounds, right: NodeBounds) -> NodeBounds:
        """Bounds on the rounded sums. `right` may be an exact product."""
        total, lack = two_sum(left.ends, right.ends)
        if self.is_exact:
            # An inexact sum goes to its odd neighbour, which rounds as the exact sum does.
            bits, inexact = total.view(np.int64), np.abs(lack) > 0
            bits -= inexact & (np.signbit(lack) != np.signbit(total))
            bits |= inexact
        return self.rounded(total, left.error + right.error, size_of(right.ends) != 0)

    def multiply(self, left: NodeBounds, right: NodeBounds) -> NodeBounds:
        return self.rounded(*_product(left, right))

    def fused(self, left: NodeBounds, right: NodeBounds, addend: NodeBounds) -> NodeBounds:
        return self.add(addend, _product(left, right))

    def quotients(self, x: NodeBounds, divisors: Array) -> NodeBounds:
        """Bounds on the rounded quotients. Doubles have over twice the digits of an exact grid, so
        that rounding a quotient of two members twice is harmless (Figueroa, 1995).
        """
        ends = np.where(divisors > 0, x.ends, x.ends[::-1]) / divisors
        return self.rounded(ends, x.error / np.abs(divisors) * (1 + SLACK), divisors != 1)

    def activate(self, activation: Activation, x: NodeBounds) -> NodeBounds:
        raise TypeError("`Pieces` applies activations")


def _product(left: NodeBounds, right: NodeBounds) -> NodeBounds:
    corners = left.ends[:, None] * right.ends[None]
    ends = np.stack([corners.min(axis=(0, 1)), corners.max(axis=(0, 1))])
    error = size_of(left.ends) * right.error + (size_of(right.ends) + right.error) * left.error
    return NodeBounds(ends, error)
