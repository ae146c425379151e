"""Exact numbers as text. Nothing passes through a float."""

import math
import re
from decimal import Decimal

from bnlogic.numbers.ieee import Special
from bnlogic.numbers.system import Number, ratio

MAX_DIGITS = 600_000

_DECIMAL = re.compile(r"([+-]?)(?=\.?[0-9])([0-9]*)\.?([0-9]*)(?:[eE]([+-]?[0-9]+))?")
_SAFE_DIGITS = 600  # int() may be set to refuse anything past 640 digits


def parse_number(text: str) -> Number:
    """Read a decimal (`-1.5e-3`) or a ratio of two (`1/3`). Raises ValueError with the cause."""
    top, slash, bottom = text.partition("/")
    value = _parse_decimal(top.strip())
    if not slash:
        return value
    divisor = _parse_decimal(bottom.strip())
    if divisor == 0:
        raise ValueError("a ratio cannot divide by zero")
    return ratio(value.numerator * divisor.denominator, value.denominator * divisor.numerator)


def _parse_decimal(text: str) -> Number:
    match = _DECIMAL.fullmatch(text)
    if match is None:
        raise ValueError(f"`{text[:40]}` is not a number")
    sign, whole, fraction, power = match.groups("0")
    if len(text) > MAX_DIGITS:
        raise ValueError(f"a number is past the limit of {MAX_DIGITS:,} characters")
    power_size = _parse_whole(power.lstrip("+-").lstrip("0")[:10])
    if power_size > MAX_DIGITS:
        raise ValueError(f"a number's exponent is past the limit of ±{MAX_DIGITS:,}")
    digits = _parse_whole(whole + fraction) * (-1 if sign == "-" else 1)
    shift = (-power_size if power[0] == "-" else power_size) - len(fraction)
    return ratio(digits * 10 ** max(shift, 0), 10 ** max(-shift, 0))


def _parse_whole(digits: str) -> int:
    whole = 0
    for start in range(0, len(digits), _SAFE_DIGITS):
        chunk = digits[start : start + _SAFE_DIGITS]
        whole = whole * 10 ** len(chunk) + int(chunk)
    return whole


def exact_text(value: Number) -> str:
    """A plain decimal where that is finite, and else a reduced ratio."""
    if isinstance(value, Special):
        return str(value)
    decimal = _as_decimal(value)
    if decimal is None:
        return f"{Decimal(value.numerator):f}/{Decimal(value.denominator):f}"
    return f"{decimal:f}"


def compact_text(value: Number) -> str:
    """As exact as `exact_text`, with an exponent in the place of a long run of zeros."""
    plain = exact_text(value)
    if "/" in plain or "0000000" not in plain:
        return plain
    digits, power = f"{Decimal(plain):e}".split("e")
    short = f"{digits.rstrip('0').rstrip('.') if '.' in digits else digits}e{int(power)}"
    return short if len(short) < len(plain) else plain


def _as_decimal(value: Number) -> Decimal | None:
    denominator = value.denominator
    twos = (denominator & -denominator).bit_length() - 1
    fives = round(math.log(denominator >> twos, 5))
    if 5**fives << twos != denominator:
        return None
    places = max(twos, fives)
    sign, digits, _ = Decimal(value.numerator * (10**places // denominator)).as_tuple()
    return Decimal((sign, digits, -places))
