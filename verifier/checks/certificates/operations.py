"""Derivations for a circuit that computes one operation: a block, a halting program, or a unit."""

from bnlogic.aig.formulas import lower_formula, lower_rules
from bnlogic.aig.words import Word
from bnlogic.lowering.operands import Operands
from bnlogic.models.block import Block, Multiplication
from bnlogic.models.neuron import Arithmetic
from bnlogic.models.operations import Multiply, Operation
from bnlogic.reference.digits import flat
from verifier.checks.arithmetic.miter import Miter, one_hot_miter
from verifier.checks.arithmetic.product_cut import ProductCut, product_cut
from verifier.checks.certificates.multipliers import by_cells, by_product_cut
from verifier.checks.certificates.theorems import Theorems, is_plain
from verifier.engines.solvers.combinational import Goal
from verifier.kernel.derivation import Derivation
from verifier.kernel.operations import ReferenceMiter, lemma


def of_block(arithmetic: Arithmetic, operation: Operation, block: Block) -> Derivation | None:
    """For the kernel's `lemma`, which must be true. None if that needs no derivation. The block
    may be of any design, and its `multiplication` is used if it has one.
    """
    comparison = lemma(arithmetic, operation, block)
    if block.multiplication is None:
        return of_comparison(comparison, operation == Multiply())
    aig = comparison.operands.aig
    atoms = lower_rules(aig, block, comparison.operands.bits)
    cells = block.multiplication.mapped(lambda wire: lower_formula(aig, wire, atoms))
    return of_cells(comparison, atoms, cells)


def of_cells(
    comparison: ReferenceMiter, atoms: Word, cells: Multiplication[int]
) -> Derivation | None:
    """For a built-in multiplier, whose rules have the literals `atoms`."""
    if is_plain(comparison.obligation):
        return None
    operands, wrong = comparison.operands, comparison.obligation.literal
    theorems = Theorems(operands.aig)
    goal = Goal(operands.aig, wrong, operands.patterns, atoms, operands.bridges())
    by_cells(theorems, operands, cells, goal)
    return theorems.derivation(wrong)


def of_comparison(comparison: ReferenceMiter, multiplies: bool) -> Derivation | None:
    operands, got, expected, obligation = comparison
    if is_plain(obligation):
        return None
    miter = one_hot_miter(operands, got, expected, multiplies)
    cut = product_cut(miter)
    product = _integer_product(operands) if cut else []
    return of_miter(miter, obligation.literal, cut, product, operands.bridges())


def of_miter(
    miter: Miter, question: int, cut: ProductCut | None, product: Word, bridges: Word
) -> Derivation:
    """`question` is the kernel's literal for `miter.wrong`, and `product` the integer product of
    the reference circuit, if there is a cut.
    """
    theorems = Theorems(miter.aig)
    if cut is None:
        first = [*miter.expected, *bridges]
        right = theorems.swept(miter.wrong, miter.patterns, care=miter.care, first=first)
    else:
        right = by_product_cut(theorems, miter, cut, product)
    theorems.follows(question ^ 1, [right], [miter.care, *miter.got, *miter.expected])
    return theorems.derivation(question)


def _integer_product(operands: Operands) -> Word:
    a, b = (member.significand for member in operands.members)
    return flat(operands.floats.digits.multiply(a, b).product)
