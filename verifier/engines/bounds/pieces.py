"""An activation on intervals: its range, and a line below and above it."""

from typing import NamedTuple

import numpy as np

from bnlogic.models.activation import BUILT_IN, IDENTITY, Activation, Polynomial
from bnlogic.models.attention import OPPOSITE
from bnlogic.models.boxes import members_with
from bnlogic.models.neuron import Arithmetic
from bnlogic.numbers.ieee import AnySystem
from bnlogic.numbers.system import Number
from verifier.engines.bounds.grid import (
    SLACK,
    Array,
    Grid,
    Mask,
    NodeBounds,
    doubles,
    known,
    size_of,
)

_PLAIN = IDENTITY.pieces, BUILT_IN["relu"].pieces


class Lines(NamedTuple):
    """The result is between slopes · s + offsets, with s the sum before any rounding. Each has the
    lower line first.
    """

    slopes: Array
    offsets: Array


class _Part(NamedTuple):
    """One piece on its share of an interval."""

    applies: Array
    ends: Array
    results: NodeBounds


class Pieces:
    def __init__(self, activation: Activation, arithmetic: Arithmetic) -> None:
        self._grid, narrow = Grid(arithmetic.working), arithmetic.narrowing(activation)
        self._narrow = Grid(Arithmetic(narrow, arithmetic.rounding)) if narrow else None
        regions = regions_of(activation, arithmetic.working.numbers)
        self._regions = [(doubles(a)[0], doubles(b)[1], x) for a, b, x in regions]
        self._is_whole, self._is_curved = activation.is_whole, activation.order > 1
        self.is_linear = len(regions) == 1 and not self._is_curved and not self._is_whole
        # Whether the activation is the identity or a ReLU, before any rounding into a narrower
        # format.
        self.is_plain = not self._is_whole and activation.pieces in _PLAIN
        self.is_stepped = self._is_whole or bool(narrow) or activation.order == 0

    def _parts(self, ends: Array) -> list[_Part]:
        parts = []
        for low, high, polynomial in self._regions:
            share = ends.clip(low, high)
            results = self._grid.polynomial(polynomial, NodeBounds(share))
            if self._is_whole:
                results = NodeBounds(np.rint(results.ends), results.error + 0.5)
            results = self._narrow.rounded(*results) if self._narrow else results
            parts.append(_Part((ends[0] <= high) & (ends[1] >= low), share, results))
        return parts

    def bends(self, ends: Array) -> Mask:
        """Where the activation is not one straight line on the whole range."""
        bends: Mask = ~np.isnan(ends[0])
        if self.is_plain:
            bends &= (ends[0] < 0) & (ends[1] > 0) & (not self.is_linear)
            return bends
        for low, high, polynomial in self._regions:
            if not (polynomial.terms and (self._is_curved or self._is_whole)):
                bends &= (ends[0] < low) | (ends[1] > high)
        return bends

    def _plain(self, ends: Array) -> NodeBounds:
        results = ends if self.is_linear else np.maximum(ends, 0)
        return (
            self._narrow.rounded(results, 0.0, size_of(results) > 0)
            if self._narrow
            else NodeBounds(results)
        )

    def estimate(self, sums: Array) -> Array:
        """About the results, for sums that need not be members."""
        if self.is_plain and not self._narrow:
            return self._plain(sums).ends
        members = self._grid.snapped(sums)
        results: Array = self.range(np.stack([members, members]))[0]
        return results

    def plain_lines(self, total: NodeBounds) -> Lines:
        """The lines of an activation that `is_plain`. Below a ReLU the slope is 0 or 1, and the
        line stays valid if that slope times the rounded sum is replaced by any α ≤ 1 times it.
        """
        low, high = total.ends
        slopes, offsets = np.ones_like(total.ends), 0 * total.ends
        if not self.is_linear:
            slopes[0] = high > -low
            slopes[1] = np.where(low >= 0, 1, np.where(high <= 0, 0, high / (high - low)))
            is_open = (low < 0) & (high > 0)
            offsets[1] += is_open * (SLACK * (high - low) - slopes[1] * low)
        allowance = slopes * total.error + self._plain(total.ends).error
        offsets[0] -= allowance[0]
        offsets[1] += allowance[1]
        if self._narrow:
            offsets += 0 * self.range(total.ends)
        return Lines(slopes, offsets)

    def range(self, ends: Array) -> Array:
        if self.is_plain:
            return known(self._plain(ends).ends) if self._narrow else self._plain(ends).ends
        return _hull([(x.applies, x.results.ends) for x in self._parts(ends)], ends)

    def lines(self, total: NodeBounds, result: Array) -> Lines:
        """The lines of any activation, whose `range` is `result`. Of a few slopes, each side gets
        the best in the middle.
        """
        ends, parts = total.ends, self._parts(total.ends)
        shapes = [_shape(x, part) for (_, _, x), part in zip(self._regions, parts, strict=True)]
        first, last = result
        for forward, backward in zip(range(len(parts)), reversed(range(len(parts))), strict=True):
            last = np.where(parts[forward].applies, shapes[forward][0][1], last)
            first = np.where(parts[backward].applies, shapes[backward][0][0], first)
        chords = [_chord(part.ends, at) for part, (at, _) in zip(parts, shapes, strict=True)]
        moving = [
            x
            for x, (_, _, polynomial) in zip(chords, self._regions, strict=True)
            if polynomial.terms
        ]
        middle, best = ends.mean(axis=0), Lines(np.zeros_like(result), result)
        for slope in [*moving, *[_chord(ends, np.stack([first, last]))] * (len(parts) > 1)]:
            allowance = np.abs(slope) * (total.error + SLACK * size_of(ends))
            spans = []
            for part, (at, bulge) in zip(parts, shapes, strict=True):
                a, b = at - slope * part.ends
                span = np.minimum(a, b) - bulge - allowance, np.maximum(a, b) + bulge + allowance
                spans.append((part.applies, np.stack(span)))
            offsets = _hull(spans, ends)
            gain = (best.slopes - slope) * middle + best.offsets - offsets
            better = np.stack([gain[0] < 0, gain[1] > 0])
            best = Lines(
                np.where(better, slope, best.slopes), np.where(better, offsets, best.offsets)
            )
        return best

    def slopes(self, points: Array) -> Array:
        """The derivative, for a search."""
        if self.is_plain:
            return ((points > 0) | self.is_linear).astype(float)
        slopes = np.zeros_like(points)
        for low, high, polynomial in self._regions:
            derivative = sum(float(c) * k * points ** (k - 1) for c, k in polynomial.terms)
            slopes = np.where((low <= points) & (points <= high), derivative, slopes)
        return slopes


def regions_of(
    activation: Activation, system: AnySystem
) -> list[tuple[Number, Number, Polynomial]]:
    """The least and the greatest member to which each piece applies, in rising order."""
    regions: list[tuple[Number, Number, Polynomial]] = []
    low, high = -system.greatest, system.greatest
    for piece in activation.pieces:
        taken, rest = [(low, high)], []
        if piece.relation is not None:
            relations = piece.relation, OPPOSITE[piece.relation]
            taken, rest = (members_with(x, piece.breakpoint, system) for x in relations)
        regions += ((max(low, a), min(high, b), piece.polynomial) for a, b in taken)
        if not rest:
            break
        low, high = max(low, rest[0][0]), min(high, rest[0][1])
    return sorted((each for each in regions if each[0] <= each[1]), key=lambda each: each[0])


def _hull(spans: list[tuple[Array, Array]], argument: Array) -> Array:
    """The hull of the spans that apply. It is unknown where the argument is."""
    low, high = np.inf + 0 * argument[0], -np.inf + 0 * argument[1]
    for applies, ends in spans:
        low = np.minimum(low, np.where(applies, ends[0], np.inf))
        high = np.maximum(high, np.where(applies, ends[1], -np.inf))
    return known(np.stack([low, high]))


def _shape(polynomial: Polynomial, part: _Part) -> tuple[Array, Array]:
    """The polynomial at the two ends, and how far a result can be from the line between those."""
    size, width = size_of(part.ends), part.ends[1] - part.ends[0]
    at = np.full_like(part.ends, float(polynomial.constant))
    weight, bend = np.abs(at[0]), np.zeros_like(size)
    for coefficient, power in polynomial.terms:
        at = at + float(coefficient) * part.ends**power
        weight = weight + abs(float(coefficient)) * size**power
        if power > 1:
            bend = bend + abs(float(coefficient)) * power * (power - 1) * size ** (power - 2)
    slack = SLACK * (1 + len(polynomial.terms))
    return at, (bend * width**2 / 8 + part.results.error) * (1 + slack) + slack * weight


def _chord(ends: Array, values: Array) -> Array:
    width = ends[1] - ends[0]
    return np.where(width > 0, (values[1] - values[0]) / width, 0)
