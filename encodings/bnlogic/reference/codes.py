"""The codes in which a program may hold a number: each of its bits is a feature of the number.

A feature is a function of one field of a member that is not zero: its sign, its exponent, a digit
or its significand. What a bit is when the number is zero is stated apart, and may be left open.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from bnlogic.aig import words
from bnlogic.aig.aig import FALSE, Aig, Circuit
from bnlogic.numbers.forms import Form
from bnlogic.numbers.system import System
from bnlogic.reference import conversions
from bnlogic.reference.digits import flat
from bnlogic.reference.floats import FloatCircuits

# Past so many bits, a field has too many values for a table.
_MAX_FIELD_BITS = 12

# Positions among the reference circuits' bits of a member.
Field = tuple[int, ...]


class Code(NamedTuple):
    """How one bit stands for a number."""

    # Twice a position among the codebook's features, plus 1 if it is negated. Feature 0 is false.
    feature: int
    # The bit when the number is zero. None if it may then be either.
    at_zero: int | None

    def flipped(self, flip: int) -> "Code":
        if not flip:
            return self
        return Code(self.feature ^ 1, None if self.at_zero is None else self.at_zero ^ 1)

    @property
    def is_constant(self) -> bool:
        return self.feature == self.at_zero


NEVER_SET, NOT_ZERO = Code(0, 0), Code(1, 0)


def form_codes(form: Form) -> list[Code]:
    """The bits of the one-hot form are the first features of every codebook."""
    return [Code(2 * at, bit) for at, bit in enumerate(form.encode(0), 1)]


class Codebook:
    """The usual features, and tables for those that were learnt from a program."""

    def __init__(self, system: System) -> None:
        self.system = system
        self._tables: list[tuple[Field, dict[int, int]]] = []
        # The tables before this position have been used in a proof, and never change again.
        self._frozen = 0
        self._circuit: Circuit | None = None
        floats = FloatCircuits(Aig(), system)
        x = floats.from_bits(range(floats.width))
        # Each bit of a member is in just one of these.
        self.parts: list[Field] = [tuple(f) for f in (x.exponent, *x.significand, [x.negative])]
        self._supports: list[Field] = []
        fields = [x.exponent, *x.significand[::-1], [*flat(x.significand), x.negative]]
        self.fields: list[Field] = [tuple(f) for f in fields if 1 < len(f) <= _MAX_FIELD_BITS]

    def freeze(self) -> None:
        self._frozen = len(self._tables)

    def learn(self, field: Field, table: Mapping[int, int]) -> None:
        """Adds a feature that is known for some values of the field. It extends an earlier table
        if the two agree, since one code is mostly used throughout a program.
        """
        self._circuit = None
        for known_field, known in self._tables[self._frozen :]:
            shared = known.keys() & table.keys()
            flips = {known[x] ^ table[x] for x in shared}
            if known_field == field and len(flips) == 1 and len({known[x] for x in shared}) == 2:
                flip = flips.pop()
                known.update((value, bit ^ flip) for value, bit in table.items())
                return
        self._tables.append((field, dict(table)))

    @property
    def circuit(self) -> Circuit:
        """From a member's bits to each feature, and last to whether the member is not zero."""
        if self._circuit is None:
            floats = FloatCircuits(aig := Aig(), self.system)
            bits = aig.leaves(floats.width)
            x, most = floats.from_bits(bits), self.system.max_exponent
            features = [FALSE, *conversions.one_hot_form(floats, x), *flat(x.significand)]
            # The exponent in two's complement, and with the usual biases. `x` has the bias `most`.
            width = floats.exponent_width + 1
            for bias in (0, most, most + 1):
                features += words.add(aig, x.exponent, words.constant(bias - most, width))[:width]
            features += (_tabled(aig, [bits[at] for at in f], table) for f, table in self._tables)
            self._supports = [tuple(x // 2 - 1 for x in aig.leaves_below([y])) for y in features]
            self._circuit = Circuit(aig, bits, [*features, floats.nonzero(x)])
        return self._circuit

    @property
    def supports(self) -> list[Field]:
        """The bits of the member that each feature depends on."""
        return self._supports if self.circuit else []


def coded(aig: Aig, features: Sequence[int], code: Code, if_open: int) -> int:
    """The bit, given the outputs of a codebook's circuit. It is `if_open` where it is left open."""
    at_zero = if_open if code.at_zero is None else code.at_zero
    return aig.mux(features[-1], features[code.feature >> 1] ^ code.feature & 1, at_zero)


def _tabled(aig: Aig, bits: Sequence[int], table: Mapping[int, int]) -> int:
    """A value that the table lacks takes the entry of a neighbour."""
    layer = dict(table)
    for bit in bits:
        halves = {value >> 1 for value in layer}
        layer = {
            x: aig.mux(
                bit, layer[2 * x + (2 * x + 1 in layer)], layer[2 * x + (2 * x not in layer)]
            )
            for x in halves
        }
    return layer[0]
