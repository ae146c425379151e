"""`verify halting`, `fixed-points`, `attractors` and `transient`."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

from bnlogic.numbers.system import Number
from bnlogic.numbers.text import exact_text
from verifier.commands import long_run
from verifier.commands.extras import Extras, PathSpec
from verifier.engines.attractors.questions import Ask, LongRunQuery
from verifier.errors import InputError
from verifier.formats.arguments.fixing import FixSpec
from verifier.formats.arguments.reading import Reading
from verifier.formats.arguments.systems import SystemSpec
from verifier.formats.files import write_atomically
from verifier.formats.models import extension
from verifier.formats.tables.csv_writer import csv_text
from verifier.results import (
    AttractorsResult,
    DynamicsResult,
    FixedPointsResult,
    HaltingResult,
    TransientResult,
    Verdict,
)
from verifier.runtime.limits import Limits, MemorySpec
from verifier.runtime.supervision import Progress

MAX_LIMIT = 10**6

R = TypeVar("R", bound=DynamicsResult)


def halting(
    file: str | os.PathLike[str],
    *,
    fix: FixSpec | None = None,
    system: SystemSpec | None = None,
    sum: str | None = None,
    approximate: bool = False,
    engine: str = "auto",
    timeout: float | None = None,
    memory: MemorySpec = None,
    progress: Progress | None = None,
    certificate: PathSpec = None,
    export: PathSpec = None,
    report: PathSpec = None,
    vcd: PathSpec = None,
) -> HaltingResult:
    """Decide whether every input ends in a fixed point, with outputs exactly from there on.

    `fix` gives variables a constant rule and initial value, as in "GATA3=0,IL4=1" or a mapping.
    """
    blank = HaltingResult(verdict=Verdict.UNKNOWN, file=os.fspath(file))
    extras = Extras.of([file], certificate=certificate, export=export, report=report, vcd=vcd)
    return long_run.ask(
        long_run.halting,
        blank,
        Reading.of(fix, system, sum, approximate),
        engine,
        Limits.of(timeout, memory),
        progress,
        extras,
    )


def transient(
    file: str | os.PathLike[str],
    *,
    all_states: bool = False,
    fix: FixSpec | None = None,
    system: SystemSpec | None = None,
    sum: str | None = None,
    approximate: bool = False,
    engine: str = "auto",
    timeout: float | None = None,
    memory: MemorySpec = None,
    progress: Progress | None = None,
    report: PathSpec = None,
    vcd: PathSpec = None,
) -> TransientResult:
    """The most rounds that a start state needs to reach its attractor.

    The start states are those of the inputs, or with `all_states` the whole state space.
    """
    blank = TransientResult(verdict=Verdict.UNKNOWN, file=os.fspath(file), all_states=all_states)
    extras = Extras.of([file], report=report, vcd=vcd)
    return long_run.ask(
        long_run.transient,
        blank,
        Reading.of(fix, system, sum, approximate),
        engine,
        Limits.of(timeout, memory),
        progress,
        extras,
    )


def fixed_points(
    file: str | os.PathLike[str],
    *,
    all_states: bool = False,
    limit: int = 20,
    csv: str | os.PathLike[str] | None = None,
    fix: FixSpec | None = None,
    system: SystemSpec | None = None,
    sum: str | None = None,
    approximate: bool = False,
    engine: str = "auto",
    timeout: float | None = None,
    memory: MemorySpec = None,
    progress: Progress | None = None,
    report: PathSpec = None,
) -> FixedPointsResult:
    """Count the fixed points that start states reach, and list `limit` of them, also in `csv`."""
    extras = _listing_extras(file, limit, csv, report)
    blank = FixedPointsResult(verdict=Verdict.UNKNOWN, file=os.fspath(file), all_states=all_states)
    result = long_run.ask(
        partial(long_run.fixed_points, limit),
        blank,
        Reading.of(fix, system, sum, approximate),
        engine,
        Limits.of(timeout, memory),
        progress,
        extras,
    )
    return _with_csv(result, csv, [], (([], state) for state in result.states), result.truncated)


def attractors(
    file: str | os.PathLike[str],
    *,
    basins: bool = False,
    all_states: bool = False,
    limit: int = 20,
    csv: str | os.PathLike[str] | None = None,
    fix: FixSpec | None = None,
    system: SystemSpec | None = None,
    sum: str | None = None,
    approximate: bool = False,
    engine: str = "auto",
    timeout: float | None = None,
    memory: MemorySpec = None,
    progress: Progress | None = None,
    report: PathSpec = None,
) -> AttractorsResult:
    """Count the attractors that start states reach, by period, and list `limit` of them with
    `limit` states each, also in `csv`. With `basins`, count the start states that end in each.
    """
    extras = _listing_extras(file, limit, csv, report)
    blank = AttractorsResult(verdict=Verdict.UNKNOWN, file=os.fspath(file), all_states=all_states)
    query = LongRunQuery(Ask.ATTRACTORS, limit, basins)
    result = long_run.ask(
        partial(long_run.attractors, query),
        blank,
        Reading.of(fix, system, sum, approximate),
        engine,
        Limits.of(timeout, memory),
        progress,
        extras,
    )
    rows = (
        ([number, each.period, *[exact_text(each.basin or 0)] * basins, round], state)
        for number, each in enumerate(result.attractors, 1)
        for round, state in enumerate(each.states)
    )
    return _with_csv(
        result, csv, ["attractor", "period", *["basin"] * basins, "round"], rows, result.truncated
    )


def _listing_extras(
    file: str | os.PathLike[str], limit: int, csv: PathSpec, report: PathSpec
) -> Extras:
    if not 0 <= limit <= MAX_LIMIT:
        raise InputError(f"--limit is from 0 to {MAX_LIMIT:,}")
    if csv is not None and extension(os.fspath(csv)) in (".xlsx", ".xls", ".ods"):
        raise InputError("--csv writes text, which a spreadsheet opens if its name ends in .csv")
    return Extras.of([file], output=csv, report=report)


def _with_csv(
    result: R,
    path: str | os.PathLike[str] | None,
    titles: list[str],
    rows: Iterable[tuple[Sequence[object], dict[str, Number]]],
    truncated: bool,
) -> R:
    if path is None or result.verdict is not Verdict.PROVED:
        return result
    cells = ([*labels, *map(exact_text, state.values())] for labels, state in rows)
    write_atomically(os.fspath(path), csv_text([*titles, *result.variables], cells))
    extent = "only the listed states; raise --limit for more" if truncated else "every state"
    return replace(result, notes=(*result.notes, f"{os.fspath(path)} has {extent}"))
