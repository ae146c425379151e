"""`verify check`."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import AbstractContextManager, suppress

from verifier.commands.extras import PathSpec
from verifier.commands.options import engine_choice
from verifier.errors import InputError
from verifier.formats.files import check_outputs, write_all
from verifier.formats.models import extension
from verifier.formats.spec import Spec, find_specs
from verifier.reports import terminal
from verifier.reports.junit import junit_text
from verifier.results import SpecOutcome, Status, SuiteResult, Verdict
from verifier.runtime.limits import Limits, MemorySpec
from verifier.runtime.supervision import Progress
from verifier.runtime.workers import core_count
from verifier.suite.jobs import Ending, Job, crashed
from verifier.suite.judging import judge
from verifier.suite.planning import job_of
from verifier.suite.venues import Venue, local

# The first of these that any check has is the status of all.
_WORST_FIRST = (Status.FAULT, Status.BAD_INPUT, Status.REFUTED, Status.UNKNOWN, Status.PROVED)
_JOBS_ON_A_CLUSTER = 1000


def check(
    paths: str | os.PathLike[str] | Sequence[str | os.PathLike[str]],
    *,
    keyword: str | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    junit: PathSpec = None,
    report: PathSpec = None,
    engine: str = "auto",
    timeout: float | None = None,
    memory: MemorySpec = None,
    progress: Progress | None = None,
    on_outcome: Callable[[SpecOutcome], None] | None = None,
) -> SuiteResult:
    """Run the checks in spec files, or in folders of them, `jobs` at a time.

    `keyword` keeps those whose names contain it, and `scheduler` is the address of a Dask cluster.
    `engine`, `timeout` and `memory` hold for each check that does not name its own. `on_outcome`
    is called as each check ends.
    """
    started, notes = time.monotonic(), list[str]()
    names = [os.fspath(x) for x in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    Limits.of(timeout, memory)
    if jobs is not None and jobs < 1:
        raise InputError("--jobs is at least 1")
    found = find_specs(names, notes)
    specs = [spec for spec in found if (keyword or "").casefold() in spec.name.casefold()]
    if not specs:
        which = f"with `{keyword}` in its name " if found else ""
        raise InputError(f"no check {which}was found in {', '.join(names)}")
    choice, outcomes = engine_choice(engine).value, {}

    def plan(spec: Spec) -> Job:
        job = job_of(spec, timeout, choice, report is not None, memory)
        if lost := job.paths(job.outputs) & spec_paths:
            raise InputError(f"the check would replace {min(lost)}", spec.file, spec.line)
        return job

    spec_paths = {os.path.realpath(spec.file) for spec in found}
    _check_summaries([os.fspath(x) for x in (junit, report) if x is not None], found)
    with _venue(scheduler, jobs) as venue:
        for index, ending in _endings(specs, plan, venue):
            outcomes[index] = judge(specs[index], ending)
            if on_outcome is not None:
                on_outcome(outcomes[index])
            if progress is not None:
                progress(f"{len(outcomes):,} of {len(specs):,} checks have ended")
    status = next(x for x in _WORST_FIRST if any(each.status == x for each in outcomes.values()))
    result = SuiteResult(
        verdict=Verdict.__members__.get(status.name),
        method="spec files",
        seconds=time.monotonic() - started,
        notes=tuple(notes),
        checks=tuple(outcomes[index] for index in sorted(outcomes)),
        status=status,
    )
    contents = {} if junit is None else {os.fspath(junit): junit_text(result)}
    if report is not None:
        from verifier.reports.html import page

        contents[os.fspath(report)] = page(result)
    write_all(contents)
    return result


def _venue(scheduler: str | None, jobs: int | None) -> AbstractContextManager[Venue]:
    if scheduler is None:
        return local(jobs or core_count())
    from verifier.suite.cluster import cluster

    return cluster(scheduler, jobs or _JOBS_ON_A_CLUSTER)


def _check_summaries(outputs: list[str], specs: list[Spec]) -> None:
    """Refuse a --junit or --report that would replace a spec file, or a file of some check."""
    used = {os.path.realpath(spec.file) for spec in specs}
    for spec in specs if outputs else ():
        with suppress(InputError):
            job = job_of(spec, None, "auto", False)
            used |= job.paths(job.inputs + job.outputs)
    check_outputs(outputs, list(used))
    for path in outputs:
        if extension(path) == ".toml":
            raise InputError("this is a spec file's name; choose another for the output", path)
        if os.path.realpath(path) in used:
            raise InputError("a check uses a file of this name; choose another", path)


def outcome_of(spec: Spec) -> SpecOutcome:
    with local(1) as venue:
        ((_, ending),) = _endings([spec], lambda _: job_of(spec, None, "auto", False), venue)
    return judge(spec, ending)


def _endings(
    specs: Sequence[Spec], plan: Callable[[Spec], Job], venue: Venue
) -> Iterator[tuple[int, Ending]]:
    """Yield each spec's position and ending as it comes. A check that fails in any way does not
    stop the others.
    """
    waiting: dict[int, Job] = {}
    for index, spec in enumerate(specs):
        try:
            waiting[index] = plan(spec)
        except InputError as error:
            yield index, _refused(error)
    earlier, open_ones = _predecessors(waiting), set(waiting)
    running: dict[Future[Ending], tuple[int, Job]] = {}
    while open_ones:
        ready = [index for index in waiting if earlier[index].isdisjoint(open_ones)]
        for index in ready[: venue.capacity - len(running)]:
            job = waiting.pop(index)
            try:
                running[venue.submit(job)] = index, job
            except Exception as error:
                open_ones.remove(index)
                yield index, _failed(error)
        for future in venue.ended(running):
            index, job = running.pop(future)
            try:
                ending = venue.receive(job, future)
            except Exception as error:
                ending = _failed(error)
            open_ones.remove(index)
            yield index, ending


def _predecessors(jobs: dict[int, Job]) -> dict[int, set[int]]:
    """For each job, the earlier ones that it must wait for, because they share a file which one of
    the two writes.
    """
    readers: dict[str, set[int]] = {}
    writer: dict[str, int] = {}
    earlier = {}
    for index, job in jobs.items():
        reads, writes = job.paths(job.inputs), job.paths(job.outputs)
        earlier[index] = {writer[path] for path in reads | writes if path in writer}
        earlier[index].update(*(readers.pop(path, ()) for path in writes))
        for path in reads:
            readers.setdefault(path, set()).add(index)
        writer.update(dict.fromkeys(writes, index))
    return earlier


def _failed(error: BaseException) -> Ending:
    if isinstance(error, InputError):
        return _refused(error)
    return crashed(f"the check could not be run: {type(error).__name__}: {error}")


def _refused(error: InputError) -> Ending:
    return Ending(Status.BAD_INPUT, terminal.render(error), {"error": {"message": error.message}})
