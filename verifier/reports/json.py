"""Results as JSON. Bits and numbers are exact strings, and counts are exact integers."""

import dataclasses
import json
from collections.abc import Callable
from dataclasses import asdict, is_dataclass, replace
from fractions import Fraction
from functools import cache, partial, singledispatch
from types import NoneType, UnionType
from typing import Any, get_args, get_origin

from bnlogic.numbers.text import exact_text
from verifier.errors import InputError, ToolFault
from verifier.results import (
    AbnetExportResult,
    AbnetPredictResult,
    AbnetTrainResult,
    Attractor,
    AttractorsResult,
    CheckResult,
    EquivResult,
    InfoResult,
    RunResult,
    SuiteResult,
    Value,
)


def render(result: object) -> str:
    return json.dumps(fields(result))


@singledispatch
def fields(result: object) -> dict[str, Any]:
    raise TypeError(f"no JSON form for {type(result).__name__}")


@fields.register
def _(error: InputError) -> dict[str, Any]:
    return {"error": {key: getattr(error, key) for key in ("message", "file", "line", "column")}}


@fields.register
def _(fault: ToolFault) -> dict[str, Any]:
    return fields(InputError(f"a fault of the tool: {fault}"))


@fields.register
def _(result: RunResult) -> dict[str, Any]:
    report = _record(result, RunResult)
    return {key: value for key, value in report.items() if value is not None}


@fields.register
def _(result: InfoResult) -> dict[str, Any]:
    return {key: value for key, value in asdict(result).items() if value is not None}


@fields.register
def _(result: AbnetTrainResult | AbnetPredictResult) -> dict[str, Any]:
    return asdict(result)


@fields.register
def _(result: AbnetExportResult) -> dict[str, Any]:
    own = {key: value for key, value in vars(result).items() if key != "proof"}
    return ({} if result.proof is None else fields(result.proof)) | own


@fields.register
def _(result: CheckResult) -> dict[str, Any]:
    """A verdict that has no form of its own here gives all its public fields."""
    return _record(result, type(result)) | _check(result)


def _check(result: CheckResult) -> dict[str, Any]:
    return _record(result, CheckResult) | {"seconds": round(result.seconds, 3)}


@fields.register
def _(result: SuiteResult) -> dict[str, Any]:
    shown = ("name", "verdict", "ok", "file", "line", "run", "status", "reason", "result")
    checks = [
        {key: getattr(check, key) for key in shown} | {"seconds": round(check.seconds, 3)}
        for check in result.checks
    ]
    return _check(result) | {"checks": checks}


@fields.register
def _(result: AttractorsResult) -> dict[str, Any]:
    listed = [_record(x, Attractor) | {"truncated": x.truncated} for x in result.attractors]
    return (
        _record(replace(result, attractors=()), AttractorsResult)
        | _check(result)
        | {"attractors": listed}
    )


@fields.register
def _(result: EquivResult) -> dict[str, Any]:
    report = _record(result, type(result)) | _check(result)
    return {key: value for key, value in report.items() if key not in ("left", "right")}


def _record(value: object, kind: type) -> dict[str, Any]:
    return {name: encode(getattr(value, name)) for name, encode in _field_encoders(kind).items()}


@cache
def _field_encoders(kind: type) -> dict[str, Callable[[Any], Any]]:
    return {x.name: _encoder(x.type) for x in dataclasses.fields(kind) if x.name[0] != "_"}


def _encoder(hint: Any) -> Callable[[Any], Any]:
    """A field's declared type decides its form. An `int` that could be a `Fraction` is a model's
    value, and becomes exact text. Any other is a count, and stays a number.
    """
    parts = get_args(hint)
    if isinstance(hint, UnionType):
        options = [part for part in parts if part is not NoneType]
        inner = _text if Fraction in parts else _encoder(options[0]) if len(options) == 1 else _same
        return lambda value: None if value is None else inner(value)
    if get_origin(hint) is tuple and len(set(parts) - {...}) == 1:
        item = _encoder(parts[0])
        return lambda values: list(map(item, values))
    if get_origin(hint) is dict:
        entry = _encoder(parts[1])
        return lambda values: {key: entry(value) for key, value in values.items()}
    if isinstance(hint, type) and is_dataclass(hint):
        return partial(_record, kind=hint)
    return _same


def _same(value: object) -> object:
    return value


def _text(value: Value) -> str:
    return value if isinstance(value, str) else exact_text(value)
