"""Division, rounding to whole numbers and maxima: the model against NumPy, and the circuits against
the model. The quick evaluator is held against the model too.
"""

import random
from array import array
from fractions import Fraction
from itertools import product

import numpy as np
import pytest

from bnlogic.aig.aig import Aig
from bnlogic.models.activation import IDENTITY
from bnlogic.models.domains import Members
from bnlogic.models.neuron import Arithmetic, Neuron, NumberEvaluator, QuickEvaluator, SumOrder
from bnlogic.numbers.doubles import Doubles
from bnlogic.numbers.ieee import FLOAT16, FLOAT32, FORMATS, SPECIALS, of_double, real
from bnlogic.numbers.rounding import Rounding
from bnlogic.reference import quantising
from bnlogic.reference.ieee import IeeeCircuits
from generators import TINY_FORMATS


def values_of(system, count=40):
    if system.member_count < 100:
        return [*system.members(), *SPECIALS.values()]
    rng, ties = random.Random(0), [Fraction(x, 2) for x in (-3, -1, 1, 3, 5)]
    return [*(Members((system,)).sample(rng)[0] for _ in range(count)), *ties, *SPECIALS.values()]


@pytest.mark.parametrize("name", ["float16", "float32", "float64"])
def test_the_model_against_numpy(name):
    values, kind = values_of(FORMATS[name]), np.dtype(name).type
    numbers = NumberEvaluator(Arithmetic(FORMATS[name]))
    with np.errstate(all="ignore"):
        for x, y in product(values, repeat=2):
            a, b = kind(float(x)), kind(float(y))
            if b != 0 and np.isfinite(b):
                assert numbers.divide(x, y) == of_double(float(a / b))
            assert real(numbers.maximum(x, y)) == real(of_double(float(np.maximum(a, b))))
            assert numbers.whole(x) == real(of_double(float(np.rint(a))))


@pytest.mark.slow
@pytest.mark.parametrize("rounding", Rounding)
@pytest.mark.parametrize(
    "system", [TINY_FORMATS["float6"], TINY_FORMATS["float5"], FLOAT32], ids=str
)
def test_the_circuits_against_the_model(system, rounding):
    circuits = IeeeCircuits(Aig(), system, rounding)
    numbers, values = NumberEvaluator(Arithmetic(system, rounding)), values_of(system, 6)
    for x in values:
        a = circuits.constant(x)
        assert circuits.value(quantising.nearest_whole(circuits, a)) == numbers.whole(x)
        for y in values:
            greater = quantising.greater(circuits, a, circuits.constant(y))
            assert circuits.value(greater) == numbers.maximum(x, y)
            if y and y in system:
                assert circuits.value(quantising.quotient(circuits, a, y)) == numbers.divide(x, y)


@pytest.mark.parametrize(
    "arithmetic",
    [
        *(Arithmetic(x, order=SumOrder.FUSED) for x in (FORMATS | TINY_FORMATS).values()),
        Arithmetic(FLOAT16, order=SumOrder.FUSED, accumulator=FLOAT32),
    ],
    ids=str,
)
def test_a_long_sum_on_integers(arithmetic):
    rng, system = random.Random(0), arithmetic.numbers
    plain, quick = NumberEvaluator(arithmetic), QuickEvaluator(arithmetic)
    for _ in range(300):
        pool = [Members((system,)).sample(rng)[0] for _ in range(4)] + [system.least, 0]
        pool = [x for x in pool if -1 <= x <= 1] if rng.random() < 0.6 else pool
        *weights, bias = map(real, rng.choices(pool, k=rng.randint(5, 9)))
        packed = Doubles(array("d", map(float, weights)).tobytes())
        assert (packed, hash(packed)) == (tuple(weights), hash(tuple(weights)))
        neuron, operands = Neuron(packed, bias, IDENTITY), rng.choices(pool, k=len(weights))
        assert quick.neuron(neuron, operands) == plain.neuron(neuron, operands)
