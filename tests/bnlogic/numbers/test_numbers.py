import decimal
import random
from fractions import Fraction

import gmpy2
import pytest

from bnlogic.numbers.forms import Form
from bnlogic.numbers.rounding import Rounding, neighbours, round_into
from bnlogic.numbers.system import System
from bnlogic.numbers.text import compact_text, exact_text, parse_number


@pytest.mark.parametrize(
    ("system", "count", "least", "greatest"),
    [
        (System(1, 1, 2), 7, "1/4", "1"),
        (System(2, 1, 2), 13, "1/4", "3/2"),
        (System(3, 2, 2), 57, "1/16", "7"),
        (System(2, 1, 3), 61, "1/27", "8"),
        (System(1, 1, 10), 343, "1e-10", "9e8"),
    ],
)
def test_members(system, count, least, greatest):
    members = set(system.members())
    assert len(members) == system.member_count == count
    assert min(x for x in members if x > 0) == system.least == Fraction(least)
    assert max(members) == system.greatest == Fraction(greatest)
    assert all(x in system for x in members)


def values_in_range(system, rng):
    """Many of them are ties, or next to one."""
    for _ in range(1500):
        significand = rng.randrange(system.significands.start, system.significands.stop)
        rest = rng.choice(
            [0, Fraction(1, 2), Fraction(1, 2), Fraction(rng.randrange(2**20), 2**20)]
        )
        rest += rng.choice([0, 0, Fraction(1, 2**70), -Fraction(1, 2**70)])
        exponent = rng.randint(1 - system.max_exponent, system.max_exponent - 1)
        yield (
            rng.choice([1, -1])
            * (significand + rest)
            * Fraction(system.base) ** (exponent - system.p)
        )


@pytest.mark.slow
@pytest.mark.parametrize("rounding", Rounding)
@pytest.mark.parametrize("p", [1, 2, 7, 16])
def test_base_ten_agrees_with_decimal(p, rounding):
    system = System(p, 2, 10)
    mode = decimal.ROUND_HALF_EVEN if rounding is Rounding.NEAREST else decimal.ROUND_DOWN
    context = decimal.Context(prec=p, rounding=mode)
    for x in values_in_range(system, random.Random(p)):
        expected = context.divide(decimal.Decimal(x.numerator), decimal.Decimal(x.denominator))
        assert round_into(system, x, rounding) == Fraction(expected)


@pytest.mark.slow
@pytest.mark.parametrize("rounding", Rounding)
@pytest.mark.parametrize("p", [2, 3, 11, 24, 53])
def test_base_two_agrees_with_mpfr(p, rounding):
    system = System(p, 7, 2)
    mode = gmpy2.RoundToNearest if rounding is Rounding.NEAREST else gmpy2.RoundToZero
    with gmpy2.context(precision=p, round=mode):
        for x in values_in_range(system, random.Random(p)):
            expected = gmpy2.mpfr(gmpy2.mpq(x.numerator, x.denominator)).as_integer_ratio()
            assert round_into(system, x, rounding) == Fraction(*map(int, expected))


@pytest.mark.parametrize(
    "shape", [(1, 1, 2), (3, 1, 2), (1, 1, 3), (2, 1, 3), (3, 1, 3), (2, 1, 5), (1, 1, 7)]
)
def test_rounding_finds_the_nearest_member(shape):
    system = System(*shape)
    sizes = sorted(x for x in system.members() if x >= 0)
    for low, high in zip(sizes, [*sizes[1:], None], strict=True):
        for part in map(Fraction, ("0", "1/9", "499/1000", "1/2", "501/1000", "8/9")):
            x = low + part * ((high or 9 * low) - low)
            tie_goes_down = system.parts(low).significand % 2 == 0
            down = high is None or part < 0.5 or (part == 0.5 and tie_goes_down)
            for sign in (1, -1):
                assert round_into(system, sign * x) == sign * (low if down else high)
                assert round_into(system, sign * x, Rounding.TRUNCATE) == sign * low
            assert neighbours(system, x) == (low, high if part else low)
            assert neighbours(system, -x) == (high and -high if part else -low, -low)


def test_an_odd_base_ties_on_the_whole_significand():
    # 4 is 11 in base 3: even, though its last digit is odd.
    assert round_into(System(2, 1, 3), Fraction(9, 2)) == 4
    assert round_into(System(2, 1, 3), Fraction(7, 2)) == 4


def test_the_one_hot_form_of_a_known_number():
    value = -Fraction(int("2001", 3), 3**4) * 3 ** int("120", 3)
    bits = "1 0 010 001 100 001 100 100 010".replace(" ", "")
    assert Form(System(4, 3, 3)).encode(value) == list(map(int, bits))
    assert Form(System(1, 1, 2)).encode(0) == [0, 1, 0, 1, 1, 0]


@pytest.mark.parametrize("shape", [(1, 1, 2), (2, 2, 2), (1, 1, 3)])
def test_each_member_has_exactly_one_form(shape):
    form = Form(System(*shape))
    patterns = ([number >> at & 1 for at in range(form.width)] for number in range(2**form.width))
    decoded = [value for value in map(form.decode, patterns) if value is not None]
    assert sorted(decoded) == sorted(form.system.members())


def test_raw_forms_hold_more_digits():
    form = Form(System(1, 1, 10), raw=(2, 1))
    for text in ("0", "-1.25", "9.99e9", "0.01e-9"):
        assert form.decode(form.encode(Fraction(text))) == Fraction(text)
    with pytest.raises(ValueError, match="not a raw number"):
        form.encode(Fraction("1.255"))


@pytest.mark.parametrize(
    ("text", "exact", "compact"),
    [
        ("-0.90", "-0.9", "-0.9"),
        ("1.5E-3", "0.0015", "0.0015"),
        ("2/6", "1/3", "1/3"),
        ("-0", "0", "0"),
        (".5/4", "0.125", "0.125"),
        ("12e+9", "12000000000", "1.2e10"),
        ("1e-10", "0.0000000001", "1e-10"),
    ],
)
def test_number_text(text, exact, compact):
    value = parse_number(text)
    assert (exact_text(value), compact_text(value)) == (exact, compact)


def test_long_numbers_survive_text():
    for value in (System(113, 14, 2).least, System(113, 14, 2).greatest, Fraction(1, 3**20000)):
        assert parse_number(exact_text(value)) == parse_number(compact_text(value)) == value
