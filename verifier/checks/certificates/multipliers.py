"""Derivations for multipliers. Each retraces a proof: by the cut at the integer product, or by the
cells of the built-in block. Either way, algebra shows that the design's product is the reference's.
"""

from collections.abc import Iterable, Mapping, Sequence

from bnlogic.aig import words
from bnlogic.aig.aig import TRUE, Aig
from bnlogic.aig.conjunctions import word_of
from bnlogic.aig.words import Word
from bnlogic.lowering.operands import Operands
from bnlogic.models import block
from bnlogic.reference.conversions import binary_digit
from bnlogic.reference.digits import flat
from bnlogic.reference.products import last_one, size_facts, trailing_zero_facts
from verifier.checks.arithmetic.integer_product import rewritten
from verifier.checks.arithmetic.miter import Miter
from verifier.checks.arithmetic.multiplier import inputs_of
from verifier.checks.arithmetic.product_cut import ProductCut
from verifier.checks.certificates.theorems import Theorems, independent, replacing
from verifier.engines.solvers.algebra.polynomial import of_columns
from verifier.engines.solvers.algebra.rewriting import Rewriting, rewrite
from verifier.engines.solvers.combinational import Goal
from verifier.engines.solvers.lanes import words_below
from verifier.errors import Undecided
from verifier.kernel.algebra import StoredCell, StoredNumeral, cell_holds

_ADDER_EFFORT = 400


def by_product_cut(theorems: Theorems, miter: Miter, cut: ProductCut, theirs: Word) -> int:
    """The theorem that the miter is never wrong. `theirs` is the reference's integer product."""
    aig, (a, b, _), holds, total = miter.aig, miter.factorings[cut.factoring], cut.holds, cut.total
    same, is_same = _same_product(theorems, cut, [a[-1], b[-1]], theirs)
    facts = [size_facts(aig, a, b, theirs)]
    facts += [trailing_zero_facts(aig, a, b, theirs)] if cut.has_trailing_zeros else []
    given = [is_same, *(theorems.follows(fact, free=a + b) for fact in facts)]
    old = [*miter.expected, miter.care, *facts]
    reference, new = theorems.merging(old, replacing(theirs, total), same, theirs + total)
    design, got = theorems.merging(miter.got, cut.equals, holds)
    expected, care = new[: len(got)], aig.all([holds, *new[len(got) :]])
    free = [2 * x for x in sorted(cut.freed)]
    regular = theorems.swept(
        words.equal(aig, expected, got) ^ 1,
        _with_gates(aig, free, miter.patterns, miter.mask),
        care=care,
        free=free,
        first=[*total, *expected],
        cases=last_one(aig, total[::-1]),
    )
    given += reference, design, regular, theorems.follows(aig.or_(holds, miter.wrong ^ 1))
    return theorems.follows(miter.wrong ^ 1, given, [same, holds, *old, *new, *miter.got, *got])


def _same_product(theorems: Theorems, cut: ProductCut, tops: Word, theirs: Word) -> tuple[int, int]:
    """The literal that the products are equal, and the theorem that regular operands have it."""
    aig, product, total = theorems.aig, cut.product, cut.total
    known = replacing(tops, [product.a[-1], product.b[-1]])
    merging, regular = theorems.merging(theirs, known, cut.holds, product.a + product.b + tops)
    rows = {literal >> 1 for column in product.columns for literal in column}
    adder = rewrite(aig, of_columns(zip(total)), len(total), rows, _ADDER_EFFORT)
    reference = rewritten(aig, product.a, product.b, list(zip(regular)))
    if adder is None or reference is None:
        raise Undecided("the polynomial of the reference circuit grows too long")
    ours = StoredNumeral([[x] for x in total], steps=steps_of(adder) + steps_of(product.rewriting))
    other = StoredNumeral([[x] for x in regular], steps=steps_of(reference.rewriting))
    given = [merging, theorems.equal_numbers(2, ours, other)]
    same = words.equal(aig, theirs, total)
    free = [cut.holds, *theirs, *regular, *total]
    return same, theorems.follows(aig.or_(cut.holds ^ 1, same), given, free)


def steps_of(rewriting: Rewriting) -> list[list[int]]:
    variables = ([x] if isinstance(x, int) else [x.gate, *x.cut] for x in rewriting.steps)
    return [[2 * x for x in step] for step in variables]


def by_cells(
    theorems: Theorems, operands: Operands, ours: block.Multiplication[int], goal: Goal
) -> int:
    """The theorem that the goal, which compares a one-hot block with the reference, is false."""
    aig, base = operands.aig, operands.form.system.base
    a, b = (member.significand for member in operands.members)
    theirs = operands.floats.digits.multiply(a, b)
    one_hot, binary = _Digits(theorems, base, True), _Digits(theorems, base, False)
    for wires, digit in zip([*ours.a, *ours.b], a + b, strict=True):
        one_hot.take(wires, digit)
        binary.take(digit, digit)
    numbers = one_hot.numeral(ours), binary.numeral(theirs)
    given = [theorems.equal_numbers(base, *numbers), *one_hot.given, *binary.given]
    wires, bits = flat(ours.product), flat(theirs.product)
    spelled = flat([words.one_hot(aig, digit, base) for digit in theirs.product])
    same, valid = (
        words.equal(aig, wires, spelled),
        operands.floats.digits.are_digits(theirs.product),
    )
    free = one_hot.wires + binary.wires
    is_same = theorems.follows(aig.and_(same, valid), given, free)
    roots = [goal.literal, *(goal.landmarks or ())]
    merging, (left, *landmarks) = theorems.merging(
        roots, replacing(wires, spelled), same, wires + bits
    )
    # The landmarks inside the multiplier are no longer below what is left.
    patterns = _with_gates(aig, bits, goal.patterns, (1 << operands.lanes) - 1)
    inner = set(aig.cone(bits)) - set(aig.cone([left], done={x >> 1 for x in bits}))
    bridges = [
        x for x in goal.bridges if inner.isdisjoint(aig.cone([x], done={y >> 1 for y in bits}))
    ]
    rest = theorems.swept(left, patterns, care=valid, free=bits, landmarks=landmarks, first=bridges)
    return theorems.follows(goal.literal ^ 1, [is_same, merging, rest], [same, valid, left, *roots])


class _Digits:
    """The cells of one multiplier, each proved with the digits that it reads as free leaves."""

    def __init__(self, theorems: Theorems, base: int, one_hot: bool) -> None:
        self._theorems, self._aig, self._base, self._one_hot = theorems, theorems.aig, base, one_hot
        # By a digit's wires: its value in binary, and the theorem that the wires spell a digit.
        self._values: dict[tuple[int, ...], Word] = {}
        self._valid: dict[tuple[int, ...], int] = {}
        # The theorems that algebra and its conclusion rest on, and the wires that they speak of.
        self.given: list[int] = []
        self.wires: list[int] = []

    def take(self, wires: Sequence[int], value: Word) -> None:
        """A digit of an operand."""
        self._values[tuple(wires)] = value
        self._valid[tuple(wires)] = self._theorems.follows(self._is_valid(wires))

    def numeral(self, claim: block.Multiplication[int]) -> StoredNumeral:
        theorems, cells = self._theorems, list[StoredCell]()
        for group in filter(None, [*([cell] for cell in claim.cells), claim.adder]):
            inputs = inputs_of(group)
            given = [self._valid[x] for x in inputs if x in self._valid]
            free = independent(self._aig, flat([[*x, *self._read(x)] for x in inputs]))
            found = list(map(self._cell, group))
            holds = self._aig.all(cell_holds(self._aig, cell, self._base) for cell in found)
            self.given.append(theorems.follows(holds, given, free))
            for digit in (tuple(x) for cell in group for x in (cell.low, cell.high)):
                if digit not in self._valid and (valid := self._is_valid(digit)) != TRUE:
                    self._valid[digit] = theorems.follows(valid, given, free)
            cells += found
        self.given += (self._valid[x] for x in map(tuple, claim.product) if x in self._valid)
        return StoredNumeral(list(map(self._value, claim.product)), cells)

    def _cell(self, cell: block.Cell[int]) -> StoredCell:
        digits = [*cell.factors, *cell.addends, cell.low, cell.high]
        self.wires += (x for digit in digits for x in (*digit, *self._read(digit)))
        *inputs, low, high = map(self._value, digits)
        return StoredCell(
            cell.place, inputs[: len(cell.factors)], inputs[len(cell.factors) :], low, high
        )

    def _read(self, wires: Sequence[int]) -> Word:
        """The bits of an operand's digit, which do not follow from its wires."""
        return self._values.get(tuple(wires), [])

    def _value(self, wires: Sequence[int]) -> Word:
        return self._read(wires) or (binary_digit(self._aig, wires) if self._one_hot else [*wires])

    def _is_valid(self, wires: Sequence[int]) -> int:
        aig, value = self._aig, self._value(wires)
        spelled = words.one_hot(aig, value, self._base) if self._one_hot else value
        is_digit = words.less(aig, value, words.constant(self._base))
        return aig.and_(is_digit, words.equal(aig, wires, spelled))


def _with_gates(
    aig: Aig, gates: Iterable[int], patterns: Mapping[int, int], mask: int
) -> dict[int, int]:
    """The patterns, with the words that these gates have on them."""
    upright = [x & ~1 for x in gates]
    simulation = words_below(aig, upright, patterns, mask)
    return {**patterns, **{x: word_of(x, simulation, mask) for x in upright}}
