"""Proves by parts that the digits of a built-in multiplier are the product of its operands. For a
design whose cells are not known, see `product_cut`.

One miter of two multipliers is out of reach past a dozen bits. But each cell's contract is a small
question about its own gates, and the contracts add up to the product, which is plain algebra.
"""

from collections.abc import Hashable, Iterable, Sequence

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

    for group in [*([cell] for cell in claim.cells), claim.adder]:
        if not are_valid(inputs_of(group)) or not contracts.holds(group):
            return False
        valid |= {tuple(digit) for cell in group for digit in (cell.low, cell.high)}
    fits = len(claim.product) == len(claim.a) + len(claim.b)
    return fits and are_valid(claim.product) and _adds_up(claim, base, contracts)


def inputs_of(group: Sequence[Cell[int]]) -> list[_Digit]:
    """The digits that cells of the group read, and that no earlier one gives."""
    inputs, given = list[_Digit](), set[_Digit]()
    for cell in group:
        inputs += (x for x in map(tuple, (*cell.factors, *cell.addends)) if x not in given)
        given |= {tuple(cell.low), tuple(cell.high)}
    return inputs


class _Contracts:
    """Copies each cell onto the same few leaves, so that cells of one shape are proved once."""

    def __init__(self, source: Aig, base: int, one_hot: bool, choice: EngineChoice) -> None:
        self._source, self._base, self._one_hot, self._choice = source, base, one_hot, choice
        self._aig = Aig()
        self._leaves: list[int] = []
        self._proved: dict[Hashable, bool] = {}

    def constant(self, digit: Sequence[int]) -> int | None:
        """The value of a valid digit all of whose wires are constants."""
        if max(digit) > TRUE or self._is_valid(digit) != TRUE:
            return None
        return sum(bit << place for place, bit in enumerate(self._value(digit)))

    def holds(self, group: Sequence[Cell[int]]) -> bool:
        """Whether every contract of the group is kept, wherever the group's inputs are digits."""
        aig, inputs = self._aig, inputs_of(group)
        variables = dict.fromkeys(wire >> 1 for digit in inputs for wire in digit if wire > TRUE)
        self._leaves += aig.leaves(len(variables) - len(self._leaves))
        copies = dict(zip(variables, self._leaves, strict=False))

        def copied(digits: Iterable[Sequence[int]]) -> tuple[_Digit, ...]:
            return tuple(tuple(aig.copy(self._source, digit, copies)) for digit in digits)

        shapes = [(len(x.factors), copied([*x.factors, *x.addends, x.low, x.high])) for x in group]
        digits = copied(inputs)
        if (key := (digits, *shapes)) not in self._proved:
            kept = aig.all(self._is_kept(*shape) for shape in shapes)
            breach = aig.all([*map(self._is_valid, digits), kept ^ 1])
            self._proved[key] = find_quickly(aig, breach, self._choice) is None
        return self._proved[key]

    def _is_kept(self, factor_count: int, digits: Sequence[_Digit]) -> int:
        aig = self._aig
        *inputs, low, high = map(self._value, digits)
        total = [TRUE] if factor_count else []
        for factor in inputs[:factor_count]:
            total = words.multiply(aig, total, factor)
        for addend in inputs[factor_count:]:
            total = words.add(aig, total, addend)
        result = words.add(aig, low, words.multiply(aig, high, words.constant(self._base)))
        return aig.all([words.equal(aig, total, result), *map(self._is_valid, digits[-2:])])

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
    for cell in (*claim.cells, *claim.adder):
        weight = Integer(base**cell.place)
        terms += [Mul(-weight, *map(symbol, cell.factors))] if cell.factors else []
        terms += [-weight * symbol(addend) for addend in cell.addends]
        terms += [weight * symbol(cell.low), weight * base * symbol(cell.high)]
    modulus = base ** len(claim.product)
    return all(factor % modulus == 0 for factor in Add(*terms).as_coefficients_dict().values())
