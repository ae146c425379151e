"""Many numbers that are all doubles, stored as an array."""

from array import array
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import overload

from bnlogic.numbers.ieee import of_double
from bnlogic.numbers.system import Number

_exact = lru_cache(maxsize=1 << 16)(of_double)


class Doubles(Sequence[Number]):
    """A sequence that equals the tuple of its exact numbers and hashes as that does, but makes them
    on demand.

    `packed` holds native doubles. They must be finite, and none may be −0.
    """

    __slots__ = ("floats",)

    def __init__(self, packed: bytes) -> None:
        self.floats = array("d", packed)

    def __len__(self) -> int:
        return len(self.floats)

    def __iter__(self) -> Iterator[Number]:
        return map(_exact, self.floats)

    @overload
    def __getitem__(self, at: int) -> Number: ...
    @overload
    def __getitem__(self, at: slice) -> "Doubles": ...
    def __getitem__(self, at: int | slice) -> "Number | Doubles":
        if isinstance(at, slice):
            return Doubles(self.floats[at].tobytes())
        return _exact(self.floats[at])

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Doubles):
            return self.floats == other.floats
        return isinstance(other, tuple) and len(other) == len(self) and tuple(self.floats) == other

    def __hash__(self) -> int:
        return hash(tuple(self.floats))

    def __repr__(self) -> str:
        return repr(tuple(self))


def unboxed(numbers: Sequence[Number]) -> Sequence[Number] | Sequence[float]:
    """The same values, as floats where that spares making exact numbers."""
    return numbers.floats if isinstance(numbers, Doubles) else numbers
