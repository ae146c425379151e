"""`verify halting`, `fixed-points`, `attractors` and `transient`."""

import os

from verifier.checks.starts import NameList
from verifier.commands.census import AttractorsQuestion, FixedPointsQuestion
from verifier.commands.extras import Extras, PathSpec
from verifier.commands.long_run import HaltingQuestion, TransientQuestion
from verifier.commands.options import engine_choice
from verifier.errors import InputError
from verifier.formats.arguments.fixing import FixSpec
from verifier.formats.arguments.reading import Reading
from verifier.formats.arguments.systems import SystemSpec
from verifier.formats.models import extension
from verifier.results import (
    AttractorsResult,
    FixedPointsResult,
    HaltingResult,
    TransientResult,
)
from verifier.runtime.limits import Limits, MemorySpec
from verifier.runtime.supervision import Progress

MAX_LIMIT = 10**6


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
    return HaltingQuestion(
        file=os.fspath(file),
        extras=Extras.of([file], certificate=certificate, export=export, report=report, vcd=vcd),
        reading=Reading.of(fix, system, sum, approximate),
        choice=engine_choice(engine),
        limits=Limits.of(timeout, memory),
    ).ask(progress)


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
    certificate: PathSpec = None,
    report: PathSpec = None,
    vcd: PathSpec = None,
) -> TransientResult:
    """The most rounds that a start state needs to reach its attractor.

    The start states are those of the inputs, or with `all_states` the whole state space.
    """
    return TransientQuestion(
        file=os.fspath(file),
        all_states=all_states,
        extras=Extras.of([file], certificate=certificate, report=report, vcd=vcd),
        reading=Reading.of(fix, system, sum, approximate),
        choice=engine_choice(engine),
        limits=Limits.of(timeout, memory),
    ).ask(progress)


def fixed_points(
    file: str | os.PathLike[str],
    *,
    where: str | None = None,
    assume: str | None = None,
    show: NameList | None = None,
    by: NameList | None = None,
    all_states: bool = False,
    limit: int = 20,
    csv: str | os.PathLike[str] | None = None,
    fix: FixSpec | None = None,
    system: SystemSpec | None = None,
    sum: str | None = None,
    approximate: bool = False,
    logits: bool = False,
    engine: str = "auto",
    timeout: float | None = None,
    memory: MemorySpec = None,
    progress: Progress | None = None,
    certificate: PathSpec = None,
    report: PathSpec = None,
) -> FixedPointsResult:
    """Count the fixed points that start states reach, and list `limit` of them, also in `csv`.

    `where`, `assume`, `show` and `by` are as for `attractors`.
    """
    return FixedPointsQuestion(
        file=os.fspath(file),
        all_states=all_states,
        limit=_checked_limit(limit),
        where=where,
        assume=assume,
        show=show,
        by=by,
        logits=logits,
        extras=table_extras(file, csv, report, certificate),
        reading=Reading.of(fix, system, sum, approximate),
        choice=engine_choice(engine),
        limits=Limits.of(timeout, memory),
    ).ask(progress)


def attractors(
    file: str | os.PathLike[str],
    *,
    basins: bool = False,
    where: str | None = None,
    assume: str | None = None,
    show: NameList | None = None,
    by: NameList | None = None,
    all_states: bool = False,
    limit: int = 20,
    csv: str | os.PathLike[str] | None = None,
    fix: FixSpec | None = None,
    system: SystemSpec | None = None,
    sum: str | None = None,
    approximate: bool = False,
    logits: bool = False,
    engine: str = "auto",
    timeout: float | None = None,
    memory: MemorySpec = None,
    progress: Progress | None = None,
    certificate: PathSpec = None,
    report: PathSpec = None,
) -> AttractorsResult:
    """Count the attractors that start states reach, by period, and list `limit` of them with
    `limit` states each, also in `csv`. With `basins`, count the start states that end in each.

    Only attractors with the formula `where` in all their states count, and only start states with
    `assume`. `show` groups them by what some variables do, and `by` by the values of some inputs.
    """
    return AttractorsQuestion(
        file=os.fspath(file),
        all_states=all_states,
        limit=_checked_limit(limit),
        where=where,
        assume=assume,
        show=show,
        by=by,
        logits=logits,
        basins=basins,
        extras=table_extras(file, csv, report, certificate),
        reading=Reading.of(fix, system, sum, approximate),
        choice=engine_choice(engine),
        limits=Limits.of(timeout, memory),
    ).ask(progress)


def _checked_limit(limit: int) -> int:
    if not 0 <= limit <= MAX_LIMIT:
        raise InputError(f"--limit is from 0 to {MAX_LIMIT:,}")
    return limit


def table_extras(
    file: str | os.PathLike[str], csv: PathSpec, report: PathSpec, certificate: PathSpec = None
) -> Extras:
    if csv is not None and extension(os.fspath(csv)) in (".xlsx", ".xls", ".ods"):
        raise InputError("--csv writes text, which a spreadsheet opens if its name ends in .csv")
    return Extras.of([file], output=csv, certificate=certificate, report=report)
