"""A job is one call of the public API. It runs in a process of its own, here or on a worker."""

import json
import os
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import verifier
from verifier.cli.outcome import attempt
from verifier.errors import GaveUp
from verifier.reports import json as json_report
from verifier.reports import terminal
from verifier.reports.layout import printable
from verifier.results import Status, showable
from verifier.runtime.effort import Budget
from verifier.runtime.hosting import delegate, own_process
from verifier.runtime.limits import Limits
from verifier.runtime.supervisor import Order
from verifier.runtime.workers import Crashed

# How long a job may go on past its own time limit, to write its files.
_OVERTIME_SECONDS = Budget("suite.overtime_seconds", 5.0)


@dataclass(frozen=True)
class Job:
    function: str
    arguments: dict[str, Any]
    # The names of the arguments that are files.
    inputs: list[str]
    outputs: list[str]
    # Paths are relative to this folder.
    folder: str
    seconds: float | None
    wants_html: bool

    def paths(self, names: list[str]) -> set[str]:
        return {os.path.realpath(os.path.join(self.folder, self.arguments[x])) for x in names}


@dataclass(frozen=True)
class Ending:
    status: int
    text: str
    result: dict[str, Any] = field(default_factory=dict)
    html: str = ""
    seconds: float = 0.0
    # From a job on a cluster: the content of each output that it wrote, by the argument's name.
    contents: dict[str, bytes] = field(default_factory=dict)


def run_job(job: Job, is_abandoned: Callable[[], bool]) -> Ending:
    """Run the job under a supervisor. Jobs run on several threads, so even the command line may not
    fork them itself.
    """
    started = time.monotonic()
    seconds = job.seconds and job.seconds + _OVERTIME_SECONDS.value * ("timeout" in job.arguments)
    with tempfile.TemporaryDirectory(prefix="verify-") as scratch:
        work = partial(_perform, job, os.path.join(scratch, "report.html"))
        order = Order(work, Ending(Status.UNKNOWN, ""), Limits(seconds, None))
        reply = delegate(order, is_abandoned=is_abandoned)
    ending, stop = reply.result, reply.interruption
    if stop is not None:
        ending = crashed(stop.reason) if isinstance(stop, Crashed) else undecided(stop)
    return replace(ending, seconds=time.monotonic() - started)


def _perform(job: Job, spare_report: str, _: object) -> Ending:
    """`spare_report` is where the page goes if the suite needs one and the check names none."""
    os.chdir(job.folder)
    arguments, html = dict(job.arguments), ""
    wants_html = job.wants_html and "report" in arguments and job.function != "abnet_export"
    if wants_html:
        arguments["report"] = arguments["report"] or spare_report
    with own_process():
        result, status = attempt(lambda: getattr(verifier, job.function)(**arguments))
    # A report that went to a device or a pipe cannot be read back.
    if wants_html and not isinstance(result, Exception) and os.path.isfile(arguments["report"]):
        from verifier.reports.html import section_in

        html = section_in(Path(arguments["report"]).read_text(encoding="utf-8"))
    fields = json.loads(json_report.render(result), parse_int=lambda x: showable(int(x)))
    return Ending(status, terminal.render(result), fields, html)


def undecided(stop: GaveUp) -> Ending:
    return Ending(Status.UNKNOWN, printable(f"UNKNOWN  {stop.reason}"), {"method": stop.reason})


def crashed(reason: str) -> Ending:
    return Ending(Status.FAULT, printable(f"fault: {reason}"), {"error": {"message": reason}})
