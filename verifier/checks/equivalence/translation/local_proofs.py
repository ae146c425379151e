"""Decides a window: by trying all members where they are few, and else by SAT."""

import math
import random
from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

import numpy as np

from bnlogic.aig import words
from bnlogic.aig.aig import FALSE, TRUE, Aig, Circuit
from bnlogic.aig.words import Word
from bnlogic.models.operations import Multiply
from bnlogic.models.ranges import Range
from bnlogic.numbers.system import Number
from bnlogic.reference.digits import flat
from bnlogic.reference.floats import Float, FloatCircuits
from verifier.checks.equivalence.translation.problem import Translation
from verifier.checks.equivalence.translation.scopes import Derived
from verifier.checks.equivalence.translation.windows import Window, Windows
from verifier.engines.solvers import exhaustive
from verifier.engines.solvers.choice import EngineChoice, prover_for
from verifier.engines.solvers.combinational import simulate
from verifier.engines.solvers.sat import Solver
from verifier.engines.solvers.sweeping import SweptGraph

_MAX_CASES = 2**26
_MAX_MEMBERS = 2**18
# Up to so many cases, a worker's start costs more than the work.
_FEW_CASES = 2**19
_MAX_SIGNIFICAND_BITS = 25
_SHORT_CALL = 3000

# A member for each free slot, by its position, on which a check fails.
Failure = dict[int, Number]


class _Miter(NamedTuple):
    """A window on leaves whose every setting gives members."""

    aig: Aig
    wrong: int
    # For each leaf its word of samples.
    patterns: dict[int, int]
    mask: int
    # By free slot: whether it is not zero and what it is if so; and its bits.
    parts: dict[int, tuple[int, Float]]
    members: dict[int, Word]


class LocalProver:
    def __init__(self, translation: Translation, windows: Windows, choice: EngineChoice) -> None:
        self._translation, self._windows, self._choice = translation, windows, choice
        self._reference, self._system = translation.reference, translation.network.system
        self._table = cache(self._members)

    def cases(self, window: Window) -> int:
        """How many settings the window's free slots have."""
        half = self._system.member_count // 2
        return math.prod(
            1 + half * len(x.signs) if x.listed is None else len(x.listed)
            for x in _free(window).values()
        )

    def is_quick(self, window: Window) -> bool:
        return self.cases(window) <= _FEW_CASES and self._choice is not EngineChoice.BDD

    def is_wide(self, window: Window) -> bool:
        """Whether the window has more free members than any one operation."""
        return sum(x.listed is None for x in _free(window).values()) > 2

    def refute(self, window: Window, hint: Failure | None = None) -> Failure | None:
        """Look for a failure of the window on samples alone, many of which have the members of the
        hint.
        """
        circuit, open_count = self._circuit(window)
        filled, mask = self._translation.samples.of_slots(window.slots)
        rng, free = random.Random(0), _free(window)
        for at in free.keys() & (hint or {}):
            member = (hint or {})[at]
            filled[at] = self._translation.samples.mostly(member, filled[at], mask.bit_length())
        noise = [rng.getrandbits(mask.bit_length()) for _ in range(open_count)]
        (hits,) = circuit.evaluate([*(x for at in free for x in filled[at]), *noise], mask)
        lane = (hits & -hits).bit_length() - 1
        return {at: self._reference.member(filled[at], lane) for at in free} if hits else None

    def decide(self, window: Window) -> Failure | None:
        """Members on which the window fails, or None if it holds."""
        circuit, open_count = self._circuit(window)
        free, width = _free(window), self._reference.floats.width
        if circuit.outputs == [FALSE]:
            return None
        is_small = self.cases(window) << open_count <= _MAX_CASES
        if (
            self._choice is EngineChoice.AUTO
            and is_small
            and self._system.member_count <= _MAX_MEMBERS
        ):
            tables = [*map(self._table, free.values()), *[exhaustive.BOTH_BITS] * open_count]
            for _, bits in exhaustive.first_hits(circuit, tables):
                return {
                    x: self._reference.member(bits[at * width :][:width])
                    for at, x in enumerate(free)
                }
            return None
        known = self.attempt(window) if not _has_product(window) else {}
        return known[window] if known else self.refute(window) or self._solve(window)

    def _circuit(self, window: Window) -> tuple[Circuit, int]:
        """A circuit from the bits of the free slots, and then some open bits, to whether a check
        fails; and the number of open bits.
        """
        aig = Aig()
        bits = {at: aig.leaves(self._reference.floats.width) for at in _free(window)}
        wrong, open_bits = self._windows.lower(aig, window, bits.__getitem__)
        return Circuit(aig, [*flat(list(bits.values())), *open_bits], [wrong]), len(open_bits)

    def _members(self, allowed: Range) -> exhaustive.Table:
        members = allowed.listed
        if members is None:
            members = frozenset(
                x for x in self._system.members() if not x or (1 if x > 0 else -1) in allowed.signs
            )
        return np.array(
            [self._reference.floats.constant(x).bits for x in sorted(members)],
            np.uint8,
        )

    def attempt(self, window: Window) -> dict[Window, Failure | None]:
        """The window with its verdict, if one short call of the SAT solver gives that."""
        if self._choice is EngineChoice.BDD:
            return {}
        miter = self._miter(window)
        solver = Solver(miter.aig)
        fails = solver.solve_within([solver.encode(miter.wrong)], _SHORT_CALL)
        if fails is None:
            return {}
        return {window: self._failure(miter, solver.true_leaves()) if fails else None}

    def _solve(self, window: Window) -> Failure | None:
        aig, wrong, patterns, mask, parts, _ = miter = self._miter(window)
        for at, (nonzero, x) in parts.items() if self._choice is EngineChoice.AUTO else ():
            leaves = aig.leaves_below([nonzero, *flat(x.significand)])
            if len(leaves) <= _MAX_SIGNIFICAND_BITS and _is_scaled(window, at):
                equal = exhaustive.equal_gates(aig, wrong, {x: patterns[x] for x in leaves}, mask)
                wrong = _merged(aig, wrong, equal, patterns)
        if self._choice is EngineChoice.BDD:
            witness = prover_for(self._choice)(aig, patterns).find(wrong)
        else:
            witness = SweptGraph(aig, patterns).find(wrong)
        return None if witness is None else self._failure(miter, witness)

    def _miter(self, window: Window) -> _Miter:
        floats = FloatCircuits(aig := Aig(), self._system)
        filled, mask = self._translation.samples.of_slots(window.slots)
        patterns: dict[int, int] = {}
        free = _free(window)
        parts = {at: _any_member(floats, x, filled[at], patterns) for at, x in free.items()}
        members = {at: floats.zero_unless(nonzero, x).bits for at, (nonzero, x) in parts.items()}
        wrong, open_bits = self._windows.lower(aig, window, members.__getitem__)
        rng = random.Random(0)
        patterns |= {leaf: rng.getrandbits(mask.bit_length()) for leaf in open_bits}
        return _Miter(aig, wrong, patterns, mask, parts, members)

    def _failure(self, miter: _Miter, witness: set[int]) -> Failure:
        setting = {leaf: int(leaf in witness) for leaf in miter.patterns}
        bits = {at: simulate(miter.aig, x, setting, 1) for at, x in miter.members.items()}
        return {at: self._reference.member(x) for at, x in bits.items()}


def _free(window: Window) -> dict[int, Range]:
    return {at: slot for at, slot in enumerate(window.slots) if isinstance(slot, Range)}


def _has_product(window: Window) -> bool:
    return any(_is_scaled(window, at) for at in _free(window))


def _is_scaled(window: Window, free: int) -> bool:
    products = (x for x in window.slots if isinstance(x, Derived) and x.operation == Multiply())
    return any(free in x.operands for x in products)


def _merged(aig: Aig, root: int, equal: Mapping[int, int], leaves: Mapping[int, int]) -> int:
    copies = {FALSE: FALSE} | {leaf >> 1: leaf for leaf in leaves}
    for gate, a, b in aig.gates(aig.cone([root])):
        a, b = (equal[gate >> 1], TRUE) if gate >> 1 in equal else (a, b)
        copies[gate >> 1] = aig.and_(copies[a >> 1] ^ a & 1, copies[b >> 1] ^ b & 1)
    return copies[root >> 1] ^ root & 1


def _any_member(
    floats: FloatCircuits, allowed: Range, samples: Word, patterns: dict[int, int]
) -> tuple[int, Float]:
    """Any member of the range, on new leaves: whether it is not zero, and its bits if so. The
    leaves' words for the samples go into `patterns`. Digits and exponent have leaves of their own,
    so that a multiplier depends on few.
    """
    aig, system = floats.aig, floats.system
    if allowed.listed is not None:
        rows = [floats.constant(x).bits for x in sorted(allowed.listed)]
        index, rng = aig.leaves((len(rows) - 1).bit_length()), random.Random(len(aig))
        patterns |= {x: rng.getrandbits(max(samples).bit_length()) for x in index}
        chosen = words.one_hot(aig, index, len(rows))
        return TRUE, floats.from_bits(words.select(aig, chosen, rows, floats.width))
    nonzero, bits = aig.leaf(), aig.leaves(floats.width)
    x, patterns[nonzero] = floats.from_bits(bits), 0
    for word in floats.from_bits(samples).significand[-1]:
        patterns[nonzero] |= word
    patterns.update(zip(bits, samples, strict=True))
    digits = [
        words.masked(aig, floats.digits.are_digits([digit]), digit) for digit in x.significand
    ]
    lowest, *others = digits[-1]
    digits[-1] = [aig.or_(lowest, aig.any(others) ^ 1), *others]
    in_range = words.less(aig, words.constant(2 * system.max_exponent), x.exponent) ^ 1
    negative = x.negative if len(allowed.signs) == 2 else TRUE if -1 in allowed.signs else FALSE
    return nonzero, Float(negative, words.masked(aig, in_range, x.exponent), digits)
