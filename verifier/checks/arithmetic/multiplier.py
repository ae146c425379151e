"""Proves by parts that the digits of a multiplier are the product of its operands.

One miter of two multipliers is out of reach past a dozen bits. But each cell's contract is a small
question about its own gates, and the contracts add up to the product, which is plain algebra.
"""

from collections.abc import Sequence

from bnlogic.aig import words
from bnlogic.aig.aig import TRUE, Aig
from bnlogic.aig.words import Word
from bnlogic.models.block import Cell, Multiplication
from bnlogic.reference import conversions
from verifier.engines.solvers.choice import EngineChoice
from verifier.engines.solvers.combinational import find_quickly

_Digit = tuple[int, ...]


def is_product(
    aig: Aig, claim: Multiplication[int], base: int, one_hot: bool, choice: EngineChoice
) -> bool:
    """Whether `claim.product` has valid digits and is a·b, wherever a and b have valid digits.

    False means only that this could not be shown.
    """
    contracts = _Contracts(aig, base, one_hot, choice)
    valid = {tuple(digit) for digit in (*claim.a, *claim.b)}

    def are_valid(digits: Sequence[Sequence[int]]) -> bool:
        return all(tuple(x) in valid or contracts.constant(x) is not None for x in digits)

    for cell in claim.cells:
        if not are_valid([*cell.factors, *cell.addends]) or not contracts.holds(cell):
            return False
        valid |= {tuple(cell.low), tuple(cell.high)}
    fits = len(claim.product) == len(claim.a) + len(claim.b)
    return fits and are_valid(claim.product) and _adds_up(claim, base, contracts)


class _Contracts:
    """Copies each cell onto the same few leaves, so that cells of one shape are proved once."""

    def __init__(self, source: Aig, base: int, one_hot: bool, choice: EngineChoice) -> None:
        self._source, self._base, self._one_hot, self._choice = source, base, one_hot, choice
        self._aig = Aig()
        self._leaves: list[int] = []
        self._proved: dict[tuple[int, tuple[_Digit, ...]], bool] = {}

    def constant(self, digit: Sequence[int]) -> int | None:
        """The value of a valid digit all of whose wires are constants."""
        if max(digit) > TRUE or self._is_valid(digit) != TRUE:
            return None
        return sum(bit << place for place, bit in enumerate(self._value(digit)))

    def holds(self, cell: Cell[int]) -> bool:
        inputs = [*cell.factors, *cell.addends]
        variables = dict.fromkeys(wire >> 1 for digit in inputs for wire in digit if wire > TRUE)
        self._leaves += self._aig.leaves(len(variables) - len(self._leaves))
        copies = dict(zip(variables, self._leaves, strict=False))
        digits = [*inputs, cell.low, cell.high]
        copied = tuple(tuple(self._aig.copy(self._source, digit, copies)) for digit in digits)
        shape = len(cell.factors), copied
        if shape not in self._proved:
            self._proved[shape] = (
                find_quickly(self._aig, self._breach(*shape), self._choice) is None
            )
        return self._proved[shape]

    def _breach(self, factor_count: int, digits: Sequence[_Digit]) -> int:
        aig = self._aig
        *inputs, low, high = map(self._value, digits)
        total = [TRUE] if factor_count else []
        for factor in inputs[:factor_count]:
            total = words.multiply(aig, total, factor)
        for addend in inputs[factor_count:]:
            total = words.add(aig, total, addend)
        result = words.add(aig, low, words.multiply(aig, high, words.constant(self._base)))
        kept = aig.all([words.equal(aig, total, result), *map(self._is_valid, digits[-2:])])
        return aig.all([*map(self._is_valid, digits[:-2]), kept ^ 1])

    def _value(self, digit: Sequence[int]) -> Word:
        return conversions.binary_digit(self._aig, digit) if self._one_hot else list(digit)

    def _is_valid(self, digit: Sequence[int]) -> int:
        if self._one_hot:
            return words.equal(
                self._aig, digit, words.one_hot(self._aig, self._value(digit), self._base)
            )
        return words.less(self._aig, digit, words.constant(self._base))


def _adds_up(claim: Multiplication[int], base: int, contracts: _Contracts) -> bool:
    """Whether a·b − product is the sum of the contracts, each of which is 0, modulo β^n.

    Carries out of the top place are dropped, hence the modulus. Both sides are below it.
    """
    from sympy import Add, Expr, Integer, Mul, Symbol, expand

    symbols: dict[_Digit, Expr] = {}

    def symbol(digit: Sequence[int]) -> Expr:
        key = tuple(digit)
        if key not in symbols:
            value = contracts.constant(digit)
            symbols[key] = Symbol(f"d{len(symbols)}") if value is None else Integer(value)
        return symbols[key]

    def whole(digits: Sequence[Sequence[int]]) -> Expr:
        return Add(*(base**place * symbol(digit) for place, digit in enumerate(digits)))

    # Terms are gathered and added once: sympy takes quadratic time over a running sum.
    terms = [expand(whole(claim.a) * whole(claim.b)), expand(-whole(claim.product))]
    for cell in claim.cells:
        weight = Integer(base**cell.place)
        terms += [Mul(-weight, *map(symbol, cell.factors))] if cell.factors else []
        terms += [-weight * symbol(addend) for addend in cell.addends]
        terms += [weight * symbol(cell.low), weight * base * symbol(cell.high)]
    modulus = base ** len(claim.product)
    return all(factor % modulus == 0 for factor in Add(*terms).as_coefficients_dict().values())
