"""The proofs that others rest on must fail when their subject is wrong."""

import random
from dataclasses import replace
from fractions import Fraction
from itertools import product

import pytest

import verifier
from bnlogic.aig import words
from bnlogic.aig.aig import Aig
from bnlogic.aig.formulas import lower_block, lower_formula, lower_rules
from bnlogic.lowering.operands import Operands
from bnlogic.models import formula
from bnlogic.models.neuron import Arithmetic
from bnlogic.models.operations import Add, Compare, Multiply, Normalise, Plan
from bnlogic.numbers.forms import Form
from bnlogic.numbers.rounding import Rounding
from bnlogic.numbers.system import System
from bnlogic.onehot.blocks import block_of
from bnlogic.reference.digits import DigitArithmetic
from bnlogic.reference.floats import FloatCircuits
from verifier.checks.arithmetic.lemmas import Lemmas
from verifier.checks.arithmetic.multiplier import is_product
from verifier.checks.arithmetic.reference import prove_reference
from verifier.engines.solvers.choice import EngineChoice
from verifier.engines.solvers.combinational import simulate
from verifier.engines.solvers.simulation import exhaustive_batches

AUTO = EngineChoice.AUTO


def is_ever_true(operands, literal):
    leaves = operands.parameters.leaves
    (batch,) = exhaustive_batches(len(leaves), len(leaves))
    patterns = dict(zip(leaves, batch.parameters, strict=True))
    return simulate(operands.aig, [literal], patterns, 1 << len(leaves)) != [0]


@pytest.mark.slow
@pytest.mark.parametrize("shape", [(4, 1, 2), (2, 1, 3)])
def test_a_mutated_multiplier_holds_by_parts_only_if_it_is_right(shape, limit_effort):
    limit_effort({"lemmas.whole_product": 0})
    arithmetic, rng = Arithmetic(System(*shape)), random.Random(0)
    block, verdicts = block_of(Multiply(), arithmetic), set()
    for at in rng.sample(range(len(block.rules)), 25):
        rules = list(block.rules)
        rules[at] = (*rules[at], rng.randrange(block.input_count + at), formula.and_of(2))
        mutant = replace(block, rules=rules)
        operands = Operands(arithmetic, Form(arithmetic.system), 2)
        got = lower_block(operands.aig, mutant, operands.bits)
        wrong = words.equal(operands.aig, got, operands.expected(Plan.single(Multiply()))) ^ 1
        holds = Lemmas(arithmetic, AUTO, print).holds(Multiply(), mutant)
        assert holds != is_ever_true(operands, wrong)
        verdicts.add(holds)
    assert verdicts == {True, False}


@pytest.mark.slow
@pytest.mark.parametrize("base", [2, 3, 10])
def test_false_hints_about_cells_prove_nothing(base):
    arithmetic = Arithmetic(System(3, 1, base))
    operands, block = (
        Operands(arithmetic, Form(arithmetic.system), 2),
        block_of(Multiply(), arithmetic),
    )
    aig = operands.aig
    atoms = lower_rules(aig, block, operands.bits)
    claim = block.multiplication.mapped(lambda wire: lower_formula(aig, wire, atoms))
    cells = list(claim.cells)
    assert is_product(aig, claim, base, True, AUTO)
    for false in (
        replace(claim, cells=cells[1:]),
        replace(claim, cells=[*cells, cells[4]]),
        replace(claim, cells=cells[::-1]),
        replace(claim, cells=[replace(cells[0], place=1), *cells[1:]]),
        replace(claim, cells=[replace(cells[0], factors=cells[1].factors), *cells[1:]]),
        replace(claim, adder=claim.adder[::-1]),
        replace(claim, adder=claim.adder[1:-2]),
        replace(claim, product=claim.product[::-1]),
        replace(claim, product=claim.product[:-1]),
        replace(claim, b=claim.b[::-1]),
    ):
        assert not is_product(aig, false, base, True, AUTO)


@pytest.mark.parametrize("relation", ["<", "<=", ">", ">=", "==", "!="])
def test_comparisons(relation):
    arithmetic = Arithmetic(System(2, 1, 3))
    lemmas, form = Lemmas(arithmetic, AUTO, print), Form(arithmetic.system)
    members = random.Random(0).sample(list(form.system.members()), 6)
    for bound in (None, 0, members[0], Fraction(1, 2), 99, -99):
        operation = Compare(relation, bound)
        for operands in product(members, repeat=operation.arity):
            bits = [bit for x in operands for bit in form.encode(x)]
            assert lower_block(Aig(), lemmas(operation), bits) == [operation.exact(operands)]


@pytest.mark.slow
@pytest.mark.parametrize("rounding", Rounding)
@pytest.mark.parametrize(
    "shape", [(1, 1, 2), (3, 1, 2), (1, 1, 3), (6, 3, 2), (3, 2, 3), (2, 1, 10)]
)
@pytest.mark.parametrize("name", ["add", "mul", "normalize"])
def test_the_reference_is_proved(name, shape, rounding):
    assert verifier.arith(name, system=shape, rounding=rounding, reference=True).verdict == "proved"


def one_gate_changed(method, gate):
    """A method of the reference circuits in which the n-th gate made is an OR."""

    def faulty(self, *arguments, **keywords):
        aig, made = self.aig, iter(range(10**9))
        if "and_" in vars(aig):
            return method(self, *arguments, **keywords)
        aig.and_ = lambda a, b: (
            Aig.and_(aig, a ^ 1, b ^ 1) ^ 1 if next(made) == gate else Aig.and_(aig, a, b)
        )
        try:
            return method(self, *arguments, **keywords)
        finally:
            del aig.and_

    return faulty


@pytest.mark.slow
@pytest.mark.parametrize("whole", [0, 1000])
@pytest.mark.parametrize("rounding", Rounding)
@pytest.mark.parametrize(
    ("owner", "name", "operation"),
    [
        (FloatCircuits, "round", Add()),
        (FloatCircuits, "round", Multiply()),
        (FloatCircuits, "exact_sum", Add()),
        (DigitArithmetic, "multiply_cell", Multiply()),
    ],
)
def test_a_wrong_reference_is_never_proved(
    owner, name, operation, rounding, whole, monkeypatch, limit_effort
):
    limit_effort({"reference.whole_members": whole})
    rng, caught = random.Random(name), 0
    for _ in range(12):
        arithmetic = Arithmetic(System(*rng.choice([(2, 2, 2), (1, 1, 3)])), rounding)
        operands = Operands(arithmetic, Form(arithmetic.system), 2)
        right = operands.expected(Plan.single(operation))
        with monkeypatch.context() as patch:
            gate = rng.randrange(40 if owner is DigitArithmetic else 500)
            patch.setattr(owner, name, one_gate_changed(getattr(owner, name), gate))
            changed = operands.expected(Plan.single(operation))
            if is_ever_true(operands, words.equal(operands.aig, right, changed) ^ 1):
                caught += 1
                with pytest.raises(verifier.ToolFault):
                    prove_reference(operation, arithmetic, AUTO, print)
    assert caught


def test_a_reference_that_misreads_raw_numbers_is_not_proved(monkeypatch):
    monkeypatch.setattr(DigitArithmetic, "to_binary", lambda _, digits: digits[0] + digits[1])
    with pytest.raises(verifier.ToolFault, match="raw number"):
        prove_reference(Normalise((3, 2)), Arithmetic(System(1, 1, 3)), AUTO, print)
