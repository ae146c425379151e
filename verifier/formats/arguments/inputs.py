"""The value of `--input`: `001`, `-2,-0.9` or `a=-2,b=-0.9`."""

import numbers
import re
import unicodedata
from collections.abc import Mapping, Sequence
from decimal import Decimal
from fractions import Fraction

from bnlogic.models.base import Model
from bnlogic.models.network import Network
from bnlogic.models.program import BooleanModel, number_names
from bnlogic.numbers.forms import Form
from bnlogic.numbers.ieee import MINUS_ZERO, SPECIALS, AnySystem, IeeeSystem, Special
from bnlogic.numbers.rounding import round_into
from bnlogic.numbers.system import Number, System, ratio
from bnlogic.numbers.text import compact_text, parse_number
from verifier.errors import InputError
from verifier.formats.names import suggestion
from verifier.formats.scanner import shown

Given = str | Fraction | int | float
InputSpec = str | Sequence[Given] | Mapping[str, Given]

_ITEM = re.compile(r'\s*(?:(?:"([^"]*)"|([^,="]*?))\s*=)?([^,]*)(?:,|$)')


def read_input(model: Model, spec: InputSpec, notes: list[str]) -> list[Number]:
    """The model's inputs in order. A number that the system lacks is rounded, with a note."""
    try:
        return _read(model, spec, notes)
    except InputError as error:
        raise InputError(f"--input: {error.message}") from None


def _read(model: Model, spec: InputSpec, notes: list[str]) -> list[Number]:
    given = _items(spec, len(model.inputs)) if isinstance(spec, str) else spec
    names = model.input_names
    form = model.input_form if isinstance(model, BooleanModel) else None
    if form is not None and len(given) != len(names):
        names = number_names(names, form, "input")
    else:
        form = None
    system = model.numbers if isinstance(model, Network) else form.system if form else None
    ordered = zip(names, _in_order(model, given, names), strict=True)
    values = [value_for(system, name, value) for name, value in ordered]
    if form is not None:
        return [
            bit
            for name, x in zip(names, values, strict=True)
            for bit in form_of(form, name, x, notes)
        ]
    if isinstance(model, Network):
        return [
            member_of(model.numbers, name, x, notes) for name, x in zip(names, values, strict=True)
        ]
    for name, value in zip(names, values, strict=True):
        if value not in (0, 1):
            raise InputError(f"{shown(name)} is a bit, so it is 0 or 1")
    return [int(value) for value in values]


def _items(text: str, count: int) -> Sequence[str] | Mapping[str, str]:
    text = text.strip()
    bits = "".join(text.split()).removeprefix("0b")
    if not text or (len(bits) == count and set(bits) <= {"0", "1"}):
        return list(bits)
    items = _split(text)
    return (
        named_items(text) if any(name is not None for name, _ in items) else [x for _, x in items]
    )


def _split(text: str) -> list[tuple[str | None, str]]:
    return [(x[1] if x[2] is None else x[2], x[3]) for x in _ITEM.finditer(text.strip()) if x[0]]


def named_items(text: str) -> dict[str, str]:
    named: dict[str, str] = {}
    for name, value in _split(text):
        if name is None:
            lacking = "value" if value.strip()[:1].isalpha() else "name"
            raise InputError(f"{shown(value.strip())} has no {lacking}; write NAME=VALUE for each")
        if name in named:
            raise InputError(f"{shown(name)} is given twice")
        named[unicodedata.normalize("NFC", name)] = value
    return named


def _in_order(
    model: Model, given: Sequence[Given] | Mapping[str, Given], names: list[str]
) -> Sequence[Given]:
    if not isinstance(given, Mapping):
        if len(given) != len(names):
            listed = ", ".join(names[:8] + ["..."] * (len(names) > 8))
            wanted = f"takes {len(names)} ({listed})" if names else "takes none"
            hint = "; put commas between them" * any(" " in str(x).strip() for x in given)
            count = f"{len(given)} value{'' if len(given) == 1 else 's'}"
            raise InputError(f"{count} given, but {model.source} {wanted}{hint}")
        return given
    given = by_name(given)
    for name in given.keys() - set(names):
        raise InputError(
            f"{shown(name)} is not an input of {model.source}{suggestion(name, names)}"
        )
    for name in names:
        if name not in given:
            raise InputError(f"{shown(name)} has no value")
    return [given[name] for name in names]


def by_name(given: Mapping[str, Given]) -> dict[str, Given]:
    """The mapping with its keys as a file's names are read. A sympy symbol stands for its name."""
    return {unicodedata.normalize("NFC", str(name)): value for name, value in given.items()}


def number_of(name: str, value: Given, system: AnySystem | None = None) -> Number:
    """The exact number behind text, or behind a number of Python or NumPy.

    A float stands for its shortest decimal, so 0.1 is one tenth. It stands for its binary value
    where that is a member of `system`, or where the two would round to different binary numbers.
    """
    if isinstance(value, Special | Decimal):
        return number_of(name, str(value))
    if isinstance(value, numbers.Rational):
        return ratio(int(value.numerator), int(value.denominator))
    if isinstance(value, numbers.Real):
        decimal, binary = number_of(name, str(value)), ratio(*value.as_integer_ratio())
        if system is None or decimal == binary:
            return decimal
        member = round_into(system, binary)
        is_binary = isinstance(system, IeeeSystem) or system.base == 2
        keeps = member == binary or (is_binary and member != round_into(system, decimal))
        return binary if keeps else decimal
    if getattr(value, "dtype", None) == "bool" and getattr(value, "ndim", None) == 0:
        return int(value)
    if not isinstance(value, str):
        kind = type(value).__name__
        raise InputError(f"{shown(name)} takes a number, and not a value of type {kind}")
    text = value.strip().replace("−", "-")
    try:
        return (
            int(text.lower() == "true") if text.lower() in ("true", "false") else parse_number(text)
        )
    except ValueError as error:
        raise InputError(f"{shown(name)}: {error}") from None


def value_for(system: AnySystem | None, name: str, value: Given) -> Number:
    """As `number_of`, but an IEEE format also has its infinities, NaN and −0."""
    if not isinstance(system, IeeeSystem):
        return number_of(name, value, system)
    is_exact = isinstance(value, numbers.Rational) and not isinstance(value, Special)
    text = "" if is_exact else str(value).strip().lower().replace("−", "-")
    if (special := SPECIALS.get(text.removeprefix("+").replace("infinity", "inf"))) is not None:
        return special
    number = number_of(name, value, system)
    return MINUS_ZERO if number == 0 and text.startswith("-") else number


def member_of(system: AnySystem, name: str, value: Number, notes: list[str]) -> Number:
    member = value if isinstance(value, Special) else round_into(system, value)
    if member != value:
        given, taken = compact_text(value), compact_text(member)
        notes.append(f"{name} = {given} was rounded to {taken} in {system}")
    return member


def form_of(form: Form, name: str, value: Number, notes: list[str]) -> list[int]:
    try:
        return form.encode(value)
    except ValueError:
        # Every member of this system is a raw number as well.
        system = System(*form.raw, form.system.base) if form.raw else form.system
        return form.encode(member_of(system, name, value, notes))
