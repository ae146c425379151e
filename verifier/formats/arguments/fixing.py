"""The value of `--fix`: `GATA3=0,IL4=1`."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from bnlogic.hierarchy.program import Hierarchy
from bnlogic.models.base import Model
from bnlogic.models.fixing import with_fixed
from bnlogic.models.network import Network
from bnlogic.models.program import BooleanModel, shared_prefixes
from bnlogic.numbers.ieee import is_finite, real
from bnlogic.numbers.system import Number
from verifier.errors import InputError
from verifier.formats.arguments.inputs import (
    Given,
    by_name,
    form_of,
    member_of,
    named_items,
    number_of,
)
from verifier.formats.blocks.reader import flat
from verifier.formats.names import suggestion
from verifier.formats.scanner import shown

FixSpec = str | Mapping[str, Given]


def fixed_models(models: list[Model], spec: FixSpec | None, notes: list[str]) -> list[Model]:
    """Fix each name in the models that have it."""
    if not spec:
        return models
    try:
        given = named_items(spec) if isinstance(spec, str) else by_name(spec)
        system = next((x.numbers for x in models if isinstance(x, Network)), None)
        values = {name: number_of(name, value, system) for name, value in given.items()}
        # Only a rule of the top level can be replaced while the blocks are kept.
        models = [x if _has_at_top(x, values) else flat(x) for x in models]
        places = list(map(_places, models))
        known = [name for each in places for name in each]
        for name in values.keys() - set(known):
            raise InputError(f"there is no variable {shown(name)}{suggestion(name, known)}")
        for model, own in zip(models, places, strict=True):
            if lacking := ", ".join(shown(name) for name in values if name not in own):
                notes.append(f"--fix: {model.source} has no variable {lacking} to fix")
        return [_fixed(*pair, values, notes) for pair in zip(models, places, strict=True)]
    except InputError as error:
        raise InputError(f"--fix: {error.message}") from None


def _has_at_top(model: Model, names: Iterable[str]) -> bool:
    if not isinstance(model, Hierarchy):
        return True
    places = _places(model)
    return all(name in places and places[name][0] in model.top.rules for name in names)


def _places(model: Model) -> dict[str, tuple[int, ...]]:
    """The variables behind each name. With a `system` line, an input number has all its bits."""
    places: dict[str, tuple[int, ...]] = {model.names[x]: (x,) for x in model.listed}
    if isinstance(model, BooleanModel) and (form := model.input_form):
        # One bit of an input cannot be fixed, so a number `x_1` goes before bit 1 of a number `x`.
        numbers = shared_prefixes(model.input_names, form.width) or ()
        for name in set(numbers).intersection(model.input_names):
            del places[name]
        for at, name in enumerate(numbers):
            places.setdefault(name, model.inputs[at * form.width : (at + 1) * form.width])
    return places


def _constant(network: Network, name: str, value: Number, notes: list[str]) -> Number:
    if not is_finite(member := member_of(network.numbers, name, value, notes)):
        raise InputError(f"{shown(name)} is past the greatest number in {network.numbers}")
    return real(member)


def _fixed(
    model: Model, places: dict[str, tuple[int, ...]], values: dict[str, Number], notes: list[str]
) -> Model:
    fixed: dict[int, Number] = {}
    for name, value in values.items():
        variables = places.get(name, ())
        form = model.input_form if isinstance(model, BooleanModel) else None
        if variables and variables[0] >= len(model.state_names):
            raise InputError(f"{shown(name)} is an output and no latch, so it cannot be fixed")
        if len(variables) > 1 and form:
            fixed.update(zip(variables, form_of(form, name, value, notes), strict=True))
        elif variables and isinstance(model, Network):
            fixed[variables[0]] = _constant(model, name, value, notes)
        elif variables and form and variables[0] in model.inputs:
            raise InputError(f"{shown(name)} is one bit of an input number; fix the whole number")
        elif variables and value not in (0, 1):
            raise InputError(f"{shown(name)} is a bit, so it is 0 or 1")
        elif variables:
            fixed[variables[0]] = int(value)
    changed = model.with_fixed(fixed) if isinstance(model, Hierarchy) else with_fixed(model, fixed)
    return replace(changed, fixed={x: values[x] for x in values if x in places})
