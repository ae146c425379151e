"""The input to be explained, feature by feature, and the values that a free one may have."""

from collections.abc import Sequence

from bnlogic.models.base import Model
from bnlogic.models.boxes import Box, members_with
from bnlogic.models.conditions import Condition
from bnlogic.models.domains import Input, flat, start_domain
from bnlogic.models.network import Network
from bnlogic.models.program import BooleanModel, number_names
from bnlogic.numbers.ieee import is_finite, real
from bnlogic.numbers.rounding import round_into
from bnlogic.numbers.system import Number
from bnlogic.numbers.text import compact_text
from verifier.checks.assumptions import assumption_of
from verifier.errors import InputError
from verifier.formats.arguments.conditions import read_condition
from verifier.formats.arguments.inputs import InputSpec, read_input
from verifier.formats.scanner import shown

Span = tuple[Number, Number]

_MOST_ROUNDING_NOTES = 4


def read_point(model: Model, given: InputSpec, notes: list[str]) -> Input:
    """Read the input, with the bits of each one-hot number as one feature."""
    roundings: list[str] = []
    values = read_input(model, given, roundings)
    many = [f"{len(roundings):,} inputs were rounded, such as this one: {x}" for x in roundings[:1]]
    notes += many if len(roundings) > _MOST_ROUNDING_NOTES else roundings
    if not all(map(is_finite, values)):
        raise InputError("--input: only a finite input can be explained")
    if isinstance(model, BooleanModel) and (form := model.input_form):
        groups = [tuple(bits) for bits in form.split(values)]
        if any(form.decode(bits) is None for bits in groups):
            raise InputError("--input: the bits are not the form of a number")
        return tuple(groups)
    return tuple((real(value),) for value in values)


def feature_names(model: Model) -> list[str]:
    if isinstance(model, BooleanModel) and model.input_form:
        return number_names(model.input_names, model.input_form, "input")
    return model.input_names


def free_box(
    model: Model, point: Input, radius: Number | None, bounds: Span | None, spans: Sequence[Span]
) -> Box:
    """The least and the greatest member that each input may have when it is free. Without
    `bounds`, each input stays in its own of the `spans`, if there are any.
    """
    if radius is None and bounds is None and not spans:
        return {}
    if not isinstance(model, Network):
        raise InputError(
            "--radius and --range are for networks; a program takes --assume", model.source
        )
    system, box = model.numbers, {}
    for at, (value,) in enumerate(point):
        low, high = bounds or (spans[at] if spans else (-system.greatest, system.greatest))
        # An end that is no member admits the member that it rounds to, if that is the input.
        if not min(low, round_into(system, low)) <= value <= max(high, round_into(system, high)):
            name = shown(model.input_names[at])
            raise InputError(f"{name} = {compact_text(value)} is outside --range")
        if radius is not None:
            low, high = max(low, value - radius), min(high, value + radius)
        ((least, _),) = members_with(">=", min(low, value), system)
        ((_, greatest),) = members_with("<=", max(high, value), system)
        box[at] = least, greatest
    return box


def assumed_of(model: Model, point: Input, assume: str | None, notes: list[str]) -> Condition:
    if assume is None:
        return Condition()
    places = {name: at for at, name in enumerate(model.input_names)}
    written = read_condition("--assume", assume, model, places)
    domain, names = start_domain(model)[0], feature_names(model)
    assumed = assumption_of(written, domain, names, "--assume", notes).condition
    if not assumed.holds(flat(point)):
        raise InputError("--assume is false of the input that is to be explained")
    return assumed
