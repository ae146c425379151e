"""Holds a public function's arguments against its annotations, and turns NumPy's and pandas's
values into Python's. Neither library is imported: a caller who has such a value has done that.
"""

import inspect
import numbers
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from decimal import Decimal
from fractions import Fraction
from functools import cache, wraps
from os import PathLike
from types import NoneType, UnionType
from typing import Any, TypeVar, Union, cast, get_args, get_origin, get_type_hints

from verifier.errors import InputError

F = TypeVar("F", bound=Callable[..., Any])

_WORDS: dict[Any, str] = {
    PathLike: "a path",
    str: "text",
    bool: "True or False",
    int: "a whole number",
    float: "a number",
    Fraction: "a number",
    tuple: "a tuple",
    Sequence: "a sequence",
    Mapping: "a mapping",
    Callable: "a function",
}


def checked(function: F) -> F:
    """The function, but an argument of a wrong type raises InputError."""
    parameters = cache(lambda: (inspect.signature(function), get_type_hints(function)))

    @wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        __tracebackhide__ = True
        signature, hints = parameters()
        bound = signature.bind(*arguments, **keywords)
        for name, value in bound.arguments.items():
            if name in hints:
                bound.arguments[name] = _converted(name, value, list(_kinds(hints[name])))
        return function(*bound.args, **bound.kwargs)

    return cast(F, call)


def _kinds(hint: Any) -> Iterator[Any]:
    """The classes that an annotation admits, without their type arguments."""
    is_union = get_origin(hint) in (Union, UnionType)
    for member in get_args(hint) if is_union else [hint]:
        yield get_origin(member) or member


def _converted(name: str, given: object, kinds: list[Any]) -> object:
    if any(kind not in _WORDS and kind is not NoneType for kind in kinds):
        return given
    value = _plain(name, given, keeps_labels=Mapping in kinds)
    if _is_a(value, "verifier.api.numbers", "NumberSystem") and name == "system":
        return str(value)
    if bool in kinds and (value is None or (isinstance(value, int) and value in (0, 1))):
        return value if NoneType in kinds else bool(value)
    if isinstance(value, numbers.Real | Decimal) and not isinstance(value, tuple(kinds)):
        if float in kinds:
            return value if isinstance(value, int) else _as_float(value)
        if int in kinds and _as_float(value).is_integer():
            return int(_as_float(value))
    elif isinstance(value, tuple(kinds)) and not isinstance(value, bytes | bytearray):
        # Text is a sequence too, but is never meant as one.
        if str in kinds or not isinstance(value, str):
            return value
    elif isinstance(value, Iterable) and not isinstance(value, str | bytes | bytearray | Mapping):
        # Where values go by position or by name, a set gives neither.
        is_unordered = isinstance(value, Set) and (Mapping in kinds or tuple in kinds)
        if (Sequence in kinds or tuple in kinds) and not is_unordered:
            return tuple(value)
    wanted = " or ".join(dict.fromkeys(_WORDS[kind] for kind in kinds if kind in _WORDS))
    raise InputError(f"`{name}` takes {wanted}, and not {described(given)}")


def _as_float(value: Any) -> float:
    """The float with the same shortest decimal, so that NumPy's float32 0.1 stays 0.1."""
    return float(value if isinstance(value, Fraction) else str(value))


def _plain(name: str, value: Any, keeps_labels: bool) -> object:
    if _is_a(value, "pandas", "DataFrame"):
        raise InputError(f"`{name}` takes no DataFrame; one row of it is `frame.iloc[0]`")
    if _is_a(value, "pandas", "Series"):
        labels, values = list(value.index), list(value.to_numpy())
        if not keeps_labels or labels == list(range(len(labels))):
            return values
        if value.index.has_duplicates:
            twice = value.index[value.index.duplicated()][0]
            raise InputError(f"`{name}`: the label `{twice}` is given twice")
        return dict(zip(map(str, labels), values, strict=True))
    if _is_a(value, "numpy", "ndarray"):
        # The axes of `around` tell its points apart, and are held against the model's.
        if value.ndim > 1 and name == "around":
            return [_plain(name, row, keeps_labels) for row in value]
        if value.ndim:
            return [_scalar(x) for x in value.flat]
        value = value[()]
    return _scalar(value)


def _scalar(value: Any) -> object:
    """NumPy's floats stay as they are, since their type tells which decimal they stand for."""
    is_exact = _is_a(value, "numpy", "generic") and value.dtype.kind in "biuU"
    return value.item() if is_exact else value


def _is_a(value: object, module: str, name: str) -> bool:
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def described(value: object) -> str:
    """A value of a wrong type, as a message names it."""
    if value is None or isinstance(value, float) or (isinstance(value, str) and len(value) < 40):
        return repr(value)
    return f"a value of type {type(value).__name__}"
