"""Random operands that are likely to cancel, tie, overflow or underflow."""

import random
from fractions import Fraction

from bnlogic.models.domains import Input, Members
from bnlogic.numbers.forms import Form
from bnlogic.numbers.ieee import IeeeSystem
from bnlogic.numbers.rounding import round_into
from bnlogic.numbers.system import Number, Parts, System


def hard_operands(form: Form, count: int, rng: random.Random) -> Input:
    if form.raw:
        exponent = _digits_in_runs(form.system.base, form.exponent_digits, rng)
        zeros = rng.choice([0, rng.randrange(form.fraction_digits)])
        fraction = _digits_in_runs(form.system.base, form.fraction_digits - zeros, rng)
        digits = exponent + [0] * zeros + fraction
        return (tuple(form.assemble(rng.random() < 0.5, rng.random() < 0.5, digits)),)
    if count == 0 or rng.random() < 0.2:
        return tuple(Members((form.system,)).sample(rng) for _ in range(count))
    first = _member(form.system, rng, rng.randint(-1, 1) * rng.randint(0, form.system.max_exponent))
    return ((first,), *((_partner(form.system, first, rng),) for _ in range(count - 1)))


def _digits_in_runs(base: int, count: int, rng: random.Random) -> list[int]:
    """Long runs of 0 and of β − 1 make for long carries, ties and exact results."""
    digits: list[int] = []
    while len(digits) < count:
        run, length = rng.choice([0, base - 1, None, None]), rng.randint(1, count)
        digits += [rng.randrange(base) if run is None else run for _ in range(length)]
    return digits[:count]


def _member(system: System, rng: random.Random, exponent: int) -> Number:
    digits = [rng.randrange(1, system.base), *_digits_in_runs(system.base, system.p - 1, rng)]
    exponent = max(-system.max_exponent, min(system.max_exponent, exponent))
    return system.value(Parts(rng.random() < 0.5, system.from_digits(digits), exponent))


def _partner(system: System, first: Number, rng: random.Random) -> Number:
    """A member whose sum or product with the first is likely to be a corner case."""
    exponent, gap = system.parts(first).exponent, rng.randint(0, system.p + 2)
    near = _member(system, rng, exponent - gap)
    match rng.randrange(6):
        case 0 | 1:
            return round_into(system, near - first)
        case 2:
            edge = rng.choice([system.least, Fraction(system.least) / 2, system.greatest, 1])
            return round_into(system, Fraction(edge) / first)
        case 3:
            return _member(system, rng, exponent + gap)
    return near


def hard_words(system: IeeeSystem, rng: random.Random) -> tuple[int, int]:
    """Two operands of an IEEE format, each as the whole number that its bits spell."""
    top, p, width = 2 * system.bias + 1, system.p, system.p - 1

    def below(bound: int) -> int:
        return int(rng.random() * bound)

    def in_runs(count: int) -> int:
        word = rng.getrandbits(count)
        for _ in range(below(4)):
            run = (1 << below(count + 1)) - 1 ^ (1 << below(count + 1)) - 1
            word = word | run if below(2) else word & ~run
        return word if below(8) else below(2) * ((1 << count) - 1) ^ 1 << below(count + 1) >> 1

    exponent = (0, 1, top - 1, top, system.bias, below(p), *[below(top)] * 4)[below(10)]
    # A sum cancels where the exponents are close, and a product is near the range's ends.
    near = (exponent, exponent, system.bias - exponent, 3 * system.bias - exponent)[below(4)]
    near += (0, 1, -1, *[below(2 * p + 7) - p - 3] * 2)[below(5)]
    other, first = (0, top, *[below(top)] * 2, *[near] * 6)[below(10)], in_runs(width)
    match below(5):
        case 0:
            second = first ^ rng.getrandbits(below(width) + 1)
        case 1:
            # The low half of the product is a tie, or is one but for a single bit.
            tie = below(4) << width >> 1 | 1 << below(p) >> 1
            second = tie * pow(first | 1, -1, 1 << width)
        case 2:
            second = ((1 << p | in_runs(p)) << width) // (1 << width | first)
        case _:
            second = in_runs(width)
    a, b = (
        (below(2) * (top + 1) + max(0, min(top, power))) << width | fraction % (1 << width)
        for power, fraction in ((exponent, first), (other, second))
    )
    return (a, b) if below(2) else (b, a)
