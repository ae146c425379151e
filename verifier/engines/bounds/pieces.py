"""An activation on intervals: its range, and a line below and above it."""

from typing import NamedTuple

import numpy as np

from bnlogic.models.activation import Activation, Polynomial
from bnlogic.models.attention import OPPOSITE
from bnlogic.models.boxes import members_with
from bnlogic.models.neuron import Arithmetic
from bnlogic.numbers.ieee import AnySystem
from bnlogic.numbers.system import Number
from verifier.engines.bounds.grid import SLACK, Array, Grid, Range, doubles, known, size_of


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
    results: Range


class Pieces:
    def __init__(self, activation: Activation, arithmetic: Arithmetic) -> None:
        self._grid, narrow = Grid(arithmetic.working), arithmetic.narrowing(activation)
        self._narrow = Grid(Arithmetic(narrow, arithmetic.rounding)) if narrow else None
        regions = regions_of(activation, arithmetic.working.numbers)
        self._regions = [(doubles(a)[0], doubles(b)[1], x) for a, b, x in regions]
        self.is_linear = len(regions) == 1 and activation.order <= 1

    def _parts(self, ends: Array) -> list[_Part]:
        parts = []
        for low, high, polynomial in self._regions:
            share = ends.clip(low, high)
            results = self._grid.polynomial(polynomial, Range(share))
            results = self._narrow.rounded(*results) if self._narrow else results
            parts.append(_Part((ends[0] <= high) & (ends[1] >= low), share, results))
        return parts

    def range(self, ends: Array) -> Array:
        return _hull([(x.applies, x.results.ends) for x in self._parts(ends)], ends)

    def lines(self, total: Range, result: Array) -> Lines:
        """`result` is the `range`. Of a few slopes, each side gets the best in the middle."""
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
    """Of those that apply. It is unknown where the argument is."""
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
