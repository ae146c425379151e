"""Algebraic factoring of a sum of products, after Brayton and McMullen."""

from collections import Counter
from functools import reduce
from operator import and_

from bnlogic.aig.aig import Aig
from verifier.checks.rules.covers import Cube, literals_of
from verifier.checks.rules.unwinding import Call, unwound

Sum = frozenset[Cube]


def factored(aig: Aig, cubes: Sum, by_kernels: bool) -> int:
    """Build the sum as a gate. `by_kernels` also takes out factors that are sums, as in
    (a | b) & (c | d). Without it, the most frequent literal is taken out each time.
    """
    return unwound(_factored(aig, cubes, by_kernels))


def _factored(aig: Aig, cubes: Sum, by_kernels: bool) -> Call[int]:
    terms: list[int] = []
    while (literal := _repeated(cubes)) is not None:
        left, right = _two_sums(cubes) if by_kernels and not _common(cubes) else (Sum(), Sum())
        if not left:
            having = Sum(cube for cube in cubes if cube & literal)
            left, right = Sum([_common(having)]), _without_common(having)
        first = yield _factored(aig, left, by_kernels)
        terms.append(aig.and_(first, (yield _factored(aig, right, by_kernels))))
        cubes -= {a | b for a in left for b in right}
    return aig.any([*terms, *(aig.all(literals_of(cube)) for cube in cubes)])


def _repeated(cubes: Sum) -> Cube | None:
    """The literal that most cubes have, as a cube, or None if no two cubes share one."""
    counts = Counter(literal for cube in cubes for literal in literals_of(cube))
    literal = max(counts, key=lambda x: (counts[x], -x), default=0)
    return 1 << literal if counts[literal] > 1 else None


def _common(cubes: Sum) -> Cube:
    return reduce(and_, cubes)


def _without_common(cubes: Sum) -> Sum:
    common = _common(cubes)
    return Sum(cube ^ common for cube in cubes)


def _quotient(cubes: Sum, divisor: Sum) -> Sum:
    """The largest sum whose product with the divisor is a part of the cubes."""
    return reduce(and_, (Sum(x ^ part for x in cubes if x & part == part) for part in divisor))


def _two_sums(cubes: Sum) -> tuple[Sum, Sum]:
    """Two sums of several cubes whose product is a part of the cubes. Both are empty if the first
    kernel that is tried gives none.
    """
    kernel = cubes
    while (literal := _repeated(kernel)) is not None:
        kernel = _without_common(Sum(cube for cube in kernel if cube & literal))
    quotient = _quotient(cubes, kernel)
    if len(quotient) < 2:
        return Sum(), Sum()
    quotient = _without_common(quotient)
    return quotient, _quotient(cubes, quotient)
