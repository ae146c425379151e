"""The results that are tables, as DataFrames of pandas."""

from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from functools import singledispatch
from importlib.util import find_spec
from typing import Any

from bnlogic.numbers.ieee import Special
from verifier.errors import InputError
from verifier.results import (
    AbnetPredictResult,
    AttractorsResult,
    CensusResult,
    FixedPointsResult,
    ReachResult,
    RunResult,
    ScreenResult,
    SuiteResult,
)


@singledispatch
def frame(result: object) -> Any:
    raise TypeError(f"no table for {type(result).__name__}")


@frame.register
def _(result: RunResult) -> Any:
    if result.trace is not None:
        states = (((round,), state.values()) for round, state in enumerate(result.trace))
        return _frame(["round"], list(result.trace[0]), states)
    return _frame(["round"], result.printed, (((x.round,), x.value) for x in result.outputs))


@frame.register
def _(result: FixedPointsResult) -> Any:
    if result.show or result.by:
        return _groups(result)
    rows = (((number,), state.values()) for number, state in enumerate(result.states, 1))
    return _frame(["fixed point"], result.variables, rows)


@frame.register
def _(result: AttractorsResult) -> Any:
    if result.show or result.by:
        return _groups(result)
    has_basins = any(each.basin is not None for each in result.attractors)
    rows = (
        ((number, each.period, *[each.basin] * has_basins, round), state.values())
        for number, each in enumerate(result.attractors, 1)
        for round, state in enumerate(each.states)
    )
    return _frame(["attractor", "period", *["basin"] * has_basins, "round"], result.variables, rows)


def _groups(result: CensusResult) -> Any:
    has_basins = any(each.share is not None for each in result.groups)
    rows = (
        (
            [*each.inputs.values(), *map(str, each.shown.values())],
            [each.count, *[each.basin, float(each.share or 0)] * has_basins],
        )
        for each in result.groups
    )
    return _frame([*result.by, *result.show], ["count", *["basin", "share"] * has_basins], rows)


@frame.register
def _(result: ReachResult) -> Any:
    rows = (((round,), state.values()) for round, state in enumerate(result.states))
    return _frame(["round"], result.variables, rows)


@frame.register
def _(result: ScreenResult) -> Any:
    names = [name for name in result.candidates if any(name in each for each in result.sets)]
    rows = (((at, len(x)), map(x.get, names)) for at, x in enumerate(result.sets, 1))
    return _frame(["set", "size"], names, rows).astype("Int8")


@frame.register
def _(result: SuiteResult) -> Any:
    columns = ["verdict", "ok", "seconds", "reason", "file", "line", "run"]
    rows = (((x.name,), [getattr(x, key) for key in columns]) for x in result.checks)
    return _frame(["name"], columns, rows)


@frame.register
def _(result: AbnetPredictResult) -> Any:
    return _frame(["row"], ["output"], (((at,), [x]) for at, x in enumerate(result.outputs)))


def _frame(
    index: Sequence[str],
    columns: Sequence[str],
    rows: Iterable[tuple[Sequence[object], Iterable[object]]],
) -> Any:
    """Each row has its labels under `index`, so that no variable's name can clash with those."""
    if find_spec("pandas") is None:
        raise InputError("to_frame needs pandas: pip install 'bnl-verify[pandas]'")
    import pandas

    table = [(labels, list(map(_cell, cells))) for labels, cells in rows]
    levels = [_column(pandas, [labels[at] for labels, _ in table]) for at in range(len(index))]
    cells: Mapping[int, Any] = {
        at: _column(pandas, [row[at] for _, row in table]) for at in range(len(columns))
    }
    result = pandas.DataFrame(cells, index=range(len(table))).set_axis(list(columns), axis=1)
    if len(index) == 1:
        return result.set_axis(pandas.Index(levels[0], name=index[0]))
    return result.set_axis(pandas.MultiIndex.from_arrays(levels, names=list(index)))


def _column(pandas: Any, values: list[object]) -> Any:
    """Left to itself, pandas would round a long integer to fit it among floats."""
    is_long = any(isinstance(x, int) and abs(x) > 2**53 for x in values)
    return pandas.Series(values, dtype=object if is_long else None)


def _cell(value: object) -> object:
    """A ratio becomes a float if that has the same value or the same decimal, and else stays."""
    if isinstance(value, Special):
        return float(value)
    if isinstance(value, Fraction) and abs(value) < 2**1023:
        near = float(value)
        return near if value in (near, Fraction(repr(near))) else value
    return value
