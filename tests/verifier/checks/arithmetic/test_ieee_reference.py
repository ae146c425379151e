"""The proof of the IEEE reference circuits must fail when they are wrong."""

import random

import pytest
from test_lemmas import one_gate_changed

import multipliers as m
import verifier
from bnlogic.aig import words
from bnlogic.aig.aig import Aig
from bnlogic.numbers.ieee import IeeeSystem
from bnlogic.numbers.rounding import Rounding
from bnlogic.reference.ieee import IeeeCircuits
from bnlogic.reference.products import factorings
from verifier.checks.arithmetic.ieee_reference import prove_ieee_reference
from verifier.engines.solvers.choice import EngineChoice
from verifier.engines.solvers.combinational import simulate

TINY = IeeeSystem("float6", 3, 3)


@pytest.mark.slow
@pytest.mark.parametrize("rounding", Rounding)
@pytest.mark.parametrize("operation", ["add", "mul", "fma"])
def test_the_reference_is_proved(operation, rounding, tiny_formats):
    result = verifier.arith(operation, system="float6", rounding=rounding, reference=True)
    assert (result.verdict, result.system) == ("proved", "float6")


def table(operation):
    """The words of all results, on all operands."""
    aig = Aig()
    floats = IeeeCircuits(aig, TINY)
    a, b, c = (floats.from_bits(aig.leaves(floats.width)) for _ in range(3))
    if operation == "mul":
        bits = [
            x for f in factorings(floats, a, b) for x in f.result(words.multiply(aig, f.a, f.b))
        ]
    else:
        bits = (floats.add(a, b) if operation == "add" else floats.fused(a, b, c)).bits
    return simulate(aig, bits, *m.all_inputs(a.bits + b.bits + c.bits))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("operation", "part", "gates"),
    [
        ("add", "sum", 350),
        ("add", "round", 400),
        ("add", "add", 1000),
        ("mul", "product", 120),
        ("mul", "normalised", 120),
        ("fma", "sum", 450),
        ("fma", "normalised", 120),
        ("fma", "fused", 1700),
    ],
)
def test_a_wrong_reference_is_never_proved(operation, part, gates, monkeypatch):
    rng, right, caught = random.Random(part), table(operation), 0
    for gate in rng.sample(range(gates), 4):
        with monkeypatch.context() as patch:
            patch.setattr(IeeeCircuits, part, one_gate_changed(getattr(IeeeCircuits, part), gate))
            if table(operation) != right:
                caught += 1
                with pytest.raises(verifier.ToolFault):
                    prove_ieee_reference(operation, TINY, Rounding.NEAREST, EngineChoice.SAT, len)
    assert caught
