"""A job is one call of the public API. It runs in a process of its own, here or on a worker."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field, replace
from decimal import Decimal
from pathlib import Path
from typing import Any, Protocol

from verifier.reports.layout import printable
from verifier.results import Status

# How long a job may go on past its own time limit, and how long it has to stop when told to.
_OVERTIME_SECONDS = 5.0
_STOPPING_SECONDS = 3.0
_POLL_SECONDS = 0.25
_ERROR_LENGTH = 4000


class Flag(Protocol):
    def is_set(self) -> bool: ...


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
    # On a machine without the folder: the content of each input that exists.
    contents: dict[str, bytes] | None = None

    def paths(self, names: list[str]) -> set[str]:
        return {os.path.realpath(os.path.join(self.folder, self.arguments[x])) for x in names}


@dataclass(frozen=True)
class Ending:
    status: int
    text: str
    result: dict[str, Any] = field(default_factory=dict)
    html: str = ""
    seconds: float = 0.0
    # From a job with `contents`: that of each output that it wrote.
    contents: dict[str, bytes] = field(default_factory=dict)


def run_job(job: Job, stop: Flag) -> Ending:
    with tempfile.TemporaryDirectory(prefix="verify-") as scratch:
        job = job if job.contents is None else _mirrored(job, job.contents, Path(scratch, "files"))
        started = time.monotonic()
        ending = replace(
            _in_a_process(job, Path(scratch), stop), seconds=time.monotonic() - started
        )
        if job.contents is None:
            return ending
        written = {name: Path(job.folder, job.arguments[name]) for name in job.outputs}
        return replace(
            ending, contents={x: y.read_bytes() for x, y in written.items() if y.is_file()}
        )


def _mirrored(job: Job, contents: dict[str, bytes], root: Path) -> Job:
    """The job in a copy of its folders. Relative paths stay as they are, so messages do too."""
    arguments = dict(job.arguments)
    depth = max(
        [0, *(Path(arguments[name]).parts.count("..") for name in job.inputs + job.outputs)]
    )
    folder = root.joinpath(*"_" * depth, "spec")
    folder.mkdir(parents=True)
    for name in job.inputs + job.outputs:
        if (path := Path(arguments[name])).anchor:
            arguments[name] = str(folder.joinpath("absolute", *path.parts[1:]))
        (folder / arguments[name]).parent.mkdir(parents=True, exist_ok=True)
        if name in contents:
            (folder / arguments[name]).write_bytes(contents[name])
    return replace(job, arguments=arguments, folder=str(folder))


def _in_a_process(job: Job, scratch: Path, stop: Flag) -> Ending:
    order, answer, errors = (scratch / name for name in ("order.json", "answer.json", "errors"))
    order.write_text(json.dumps([job.function, job.arguments, job.wants_html]))
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    # With -P, a module in the spec's folder cannot take the place of one that we import.
    command = [sys.executable, "-P", "-m", "verifier.suite.child", str(order), str(answer)]
    deadline = time.monotonic() + (job.seconds or float("inf"))
    deadline += _OVERTIME_SECONDS * ("timeout" in job.arguments)
    with errors.open("wb") as log:
        process = subprocess.Popen(
            command, cwd=job.folder, env=environment, stdin=subprocess.PIPE, stdout=log, stderr=log
        )
    try:
        while not _has_ended(process, _POLL_SECONDS):
            if stop.is_set() or time.monotonic() > deadline:
                return Ending(Status.UNKNOWN, "UNKNOWN  out of time", {"method": "out of time"})
    finally:
        # The child stops when its standard input ends, so it does if this process is killed too.
        assert process.stdin is not None
        process.stdin.close()
        if not _has_ended(process, _STOPPING_SECONDS):
            process.kill()
            process.wait()
    if process.returncode == 0 and answer.exists():
        return Ending(**json.loads(answer.read_text(), parse_int=_whole))
    if process.returncode == -getattr(signal, "SIGKILL", 9):
        reason = "killed, perhaps for lack of memory"
        return Ending(Status.UNKNOWN, f"UNKNOWN  the check was {reason}", {"method": reason})
    output = errors.read_text(errors="replace")[-_ERROR_LENGTH:]
    return crashed(f"the check ended with status {process.returncode}", output)


def crashed(reason: str, details: str = "") -> Ending:
    text = "\n".join(map(printable, [f"fault: {reason}", *details.splitlines()]))
    return Ending(Status.FAULT, text, {"error": {"message": reason}})


def _whole(digits: str) -> int:
    """Python's own reading of digits has a limit, which a count may pass."""
    return int(Decimal(digits))


def _has_ended(process: "subprocess.Popen[bytes]", seconds: float) -> bool:
    try:
        process.wait(seconds)
    except subprocess.TimeoutExpired:
        return False
    return True
