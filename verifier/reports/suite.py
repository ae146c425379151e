"""The outcome of spec files, in words."""

import os
import shlex
from collections import Counter
from collections.abc import Iterator

from verifier.reports.layout import Headline, counted, note_lines, printable
from verifier.results import SpecOutcome, Status, SuiteResult

_MARKS = {
    Status.PROVED: "ok",
    Status.REFUTED: "FAILED",
    Status.BAD_INPUT: "ERROR",
    Status.UNKNOWN: "unknown",
    Status.FAULT: "FAULT",
}
_COUNTED_AS = {
    Status.PROVED: "as expected",
    Status.REFUTED: "not as expected",
    Status.BAD_INPUT: "with bad input",
    Status.UNKNOWN: "unknown",
    Status.FAULT: "with a fault",
}


def mark(check: SpecOutcome) -> str:
    return _MARKS[check.status]


def place(check: SpecOutcome) -> str:
    return f"{check.file}:{check.line}" if check.line else check.file


def check_line(check: SpecOutcome) -> str:
    return printable(
        f"{mark(check):8}{check.seconds:6.1f} s  {check.verdict or '-':8} {check.name}"
    )


def explanation(check: SpecOutcome) -> str:
    """Why a check is not as expected."""
    folder = os.path.dirname(check.file)
    command = printable(f"verify {check.run}")
    lines = [printable(check.reason or ""), command, "", check.text.rstrip()]
    if folder:
        lines += "", printable(f"(to run these commands, first: cd {shlex.quote(folder)})")
    return "\n".join(lines).rstrip()


def suite_lines(result: SuiteResult) -> Iterator[str]:
    """Yield the report that follows the checks' own lines. The headline comes last."""
    for check in result.checks:
        if not check.ok:
            yield ""
            yield f"{mark(check)}  {place(check)}: {check.name}"
            # The bar keeps a CI runner from reading a user's text as one of its commands.
            yield from (f"  | {line}" for line in explanation(check).split("\n"))
    yield from note_lines(result.notes)
    yield ""
    yield str(suite_headline(result))


def suite_headline(result: SuiteResult) -> Headline:
    counts = Counter(check.status for check in result.checks)
    word = {Status.PROVED: "PASSED", Status.UNKNOWN: "UNKNOWN"}.get(result.status, "FAILED")
    parts = ", ".join(f"{counts[x]:,} {_COUNTED_AS[x]}" for x in sorted(counts))
    return Headline(
        word, f"{counted(len(result.checks), 'check')} in {result.seconds:.1f} s: {parts}"
    )
