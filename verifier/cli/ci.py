"""What `verify check` prints while it works, and what it tells GitHub Actions."""

import os
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import TextIO

from verifier.cli.outcome import inert, under_github
from verifier.errors import InputError
from verifier.reports.github import annotation, annotations, step_summary
from verifier.reports.suite import check_line
from verifier.results import SpecOutcome, SuiteResult


def print_outcome(outcome: SpecOutcome) -> None:
    _print([inert(check_line(outcome))], sys.stdout)


def annotated(check: Callable[[], SuiteResult], as_json: bool) -> SuiteResult:
    if not under_github():
        return check()
    # The runner reads both streams, and with --json the first has one object and nothing else.
    stream, workspace = (
        sys.stderr if as_json else sys.stdout,
        os.environ.get("GITHUB_WORKSPACE") or ".",
    )
    try:
        result = check()
    except InputError as error:
        if error.file:
            _print(
                [annotation(error.file, error.line, "bad input", error.message, workspace)], stream
            )
        raise
    _print(annotations(result, workspace), stream)
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        try:
            with open(path, "a", encoding="utf-8") as summary:
                summary.write(step_summary(result))
        except OSError as error:
            _print([f"note: the step summary cannot be written: {error.strerror}"], sys.stderr)
    return result


def _print(lines: Iterable[str], stream: TextIO) -> None:
    """Print the lines and ignore a closed stream, which must not stop the checks. The final report
    tells of it.
    """
    with suppress(OSError):
        for line in lines:
            print(line, file=stream, flush=True)
