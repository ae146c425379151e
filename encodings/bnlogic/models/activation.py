"""Activations: piecewise polynomials, and the built-in ones."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from bnlogic.models.attention import RELATIONS
from bnlogic.numbers.ieee import IeeeSystem
from bnlogic.numbers.system import Number
from bnlogic.numbers.text import parse_number

MAX_POWER = 64


@dataclass(frozen=True)
class Polynomial:
    """Terms (coefficient, power ≥ 1) in written order, and a constant, which is added last."""

    terms: tuple[tuple[Number, int], ...] = ()
    constant: Number = 0


@dataclass(frozen=True)
class Piece:
    """A polynomial that applies if `x relation breakpoint`, exactly; with no relation,
    otherwise.
    """

    polynomial: Polynomial
    relation: str | None = None
    breakpoint: Number = 0

    def applies(self, x: Number) -> bool:
        return self.relation is None or RELATIONS[self.relation](x, self.breakpoint)


@dataclass(frozen=True)
class Activation:
    """The first piece that applies is used. The last piece, and no other, has no relation."""

    name: str
    pieces: tuple[Piece, ...]
    # A format, narrower than the network's, into which the result is rounded.
    into: IeeeSystem | None = None
    # Whether the piece's value goes to the nearest whole number, with a tie to the even one.
    is_whole: bool = False

    @property
    def order(self) -> int:
        return max(
            (power for piece in self.pieces for _, power in piece.polynomial.terms), default=0
        )

    def piece_at(self, x: Number) -> Piece:
        return next(piece for piece in self.pieces if piece.applies(x))

    def rounded(self, into_system: Callable[[Number], Number]) -> "Activation":
        """The activation with every coefficient rounded. Breakpoints stay exact."""
        pieces = []
        for piece in self.pieces:
            terms = tuple((into_system(factor), power) for factor, power in piece.polynomial.terms)
            polynomial = Polynomial(terms, into_system(piece.polynomial.constant))
            pieces.append(replace(piece, polynomial=polynomial))
        return replace(self, pieces=tuple(pieces))


def _built_in(name: str, *rows: tuple[str, str]) -> Activation:
    """An activation from rows. Each row is a condition, and the coefficients from the highest power
    down to the constant.
    """
    pieces = []
    for condition, row in rows:
        *factors, constant = map(parse_number, row.split())
        powers = range(len(factors), 0, -1)
        terms = tuple(term for term in zip(factors, powers, strict=True) if term[0] != 0)
        relation, _, breakpoint = condition.partition(" ")
        pieces.append(
            Piece(Polynomial(terms, constant), relation or None, parse_number(breakpoint or "0"))
        )
    return Activation(name, tuple(pieces))


IDENTITY = _built_in("identity", ("", "1 0"))


def cast_into(system: IeeeSystem) -> Activation:
    """The activation that only rounds into a narrower format. It has that format's name."""
    return Activation(system.name, IDENTITY.pieces, system)


BUILT_IN = {
    activation.name: activation
    for activation in (
        IDENTITY,
        _built_in("relu", ("<= 0", "0"), ("", "1 0")),
        _built_in("heaviside", ("> 0", "1"), ("", "0")),
        _built_in("sign", ("> 0", "1"), ("", "-1")),
        _built_in(
            "sigmoid",
            ("< -6.5", "0"),
            ("< -3.5", "0.004025 0.04883 0.1499"),
            ("< -1.5", "0.03007 0.2253 0.4512"),
            ("<= 1.5", "-0.01616 0 0.2476 0.5"),
            ("<= 3.5", "-0.03007 0.2253 0.5488"),
            ("<= 6.5", "-0.004025 0.04883 0.8501"),
            ("", "1"),
        ),
        _built_in(
            "tanh",
            ("< -3.25", "-1"),
            ("< -1.75", "0.0322 0.1953 -0.7002"),
            ("< -0.75", "0.2406 0.9013 -0.0977"),
            ("<= 0.75", "-0.2585 0 0.9904 0"),
            ("<= 1.75", "-0.2406 0.9013 0.0977"),
            ("<= 3.25", "-0.0322 0.1953 0.7002"),
            ("", "1"),
        ),
    )
}
