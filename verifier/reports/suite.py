"""The outcome of spec files, for a terminal, for JUnit readers and for GitHub Actions."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from verifier.reports.layout import counted, note_lines, printable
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
_ERRORS = (Status.BAD_INPUT, Status.FAULT)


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
    command = f"verify {check.run}" + f"    (in {folder})" * bool(folder)
    return "\n".join([printable(check.reason or ""), printable(command), "", check.text]).rstrip()


def suite_lines(result: SuiteResult) -> Iterator[str]:
    """What follows the checks' own lines. The summary is last."""
    for check in result.checks:
        if not check.ok:
            yield ""
            yield f"{mark(check)}  {place(check)}: {check.name}"
            # The bar keeps a CI runner from reading a user's text as one of its commands.
            yield from (f"  | {line}" for line in explanation(check).split("\n"))
    yield from note_lines(result.notes)
    yield ""
    yield _summary(result)


def _summary(result: SuiteResult) -> str:
    counts = Counter(check.status for check in result.checks)
    word = {Status.PROVED: "PASSED", Status.UNKNOWN: "UNKNOWN"}.get(result.status, "FAILED")
    parts = ", ".join(f"{counts[x]:,} {_COUNTED_AS[x]}" for x in sorted(counts))
    return f"{word}  {counted(len(result.checks), 'check')} in {result.seconds:.1f} s: {parts}"


def junit_text(result: SuiteResult) -> str:
    """A suite a spec file. An `unknown` that was not expected is a failure."""
    root = Element("testsuites", _totals("verify check", list(result.checks)))
    for file, group in groupby(result.checks, key=lambda check: printable(check.file)):
        checks = list(group)
        suite = SubElement(root, "testsuite", _totals(file, checks), skipped="0")
        for check in checks:
            case = SubElement(suite, "testcase", name=printable(check.name), classname=file)
            case.set("time", f"{check.seconds:.3f}")
            if check.ok:
                SubElement(case, "system-out").text = check.text
            else:
                tag = "error" if check.status in _ERRORS else "failure"
                kind = check.verdict or check.status.name.lower().replace("_", " ")
                element = SubElement(case, tag, type=kind, message=printable(check.reason or ""))
                element.text = f"{printable(place(check))}: {explanation(check)}"
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def _totals(name: str, checks: list[SpecOutcome]) -> dict[str, str]:
    errors = sum(check.status in _ERRORS for check in checks)
    return {
        "name": name,
        "tests": str(len(checks)),
        "failures": str(sum(not check.ok for check in checks) - errors),
        "errors": str(errors),
        "time": f"{sum(check.seconds for check in checks):.3f}",
    }


def annotations(result: SuiteResult, workspace: str) -> Iterator[str]:
    """One at each failed check, and one at each line that has a part in the failure."""
    for check in result.checks:
        if not check.ok:
            for file, line, message in (
                (check.file, check.line, explanation(check)),
                *check._places,
            ):
                yield annotation(file, line, check.name, message, workspace)


def annotation(file: str, line: int | None, title: str, message: str, workspace: str) -> str:
    def escaped(text: str, special: str) -> str:
        return re.sub(f"[{special}]", lambda found: f"%{ord(found[0]):02X}", text)

    path = os.path.relpath(file, workspace).replace(os.sep, "/")
    fields = {"file": path, "line": str(line or 1), "title": printable(title)}
    properties = ",".join(f"{key}=" + escaped(x, "%\r\n:,") for key, x in fields.items())
    return f"::error {properties}::" + escaped(message, "%\r\n")


def step_summary(result: SuiteResult) -> str:
    """Markdown."""

    def plain(text: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|&~$@#:]", lambda found: f"&#{ord(found[0])};", printable(text))

    lines = [f"### {_summary(result)}", "", "| | check | outcome | seconds |", "|---|---|---|--:|"]
    for check in result.checks:
        outcome = plain(check.reason or check.verdict or "done")
        lines.append(f"| {mark(check)} | {plain(check.name)} | {outcome} | {check.seconds:.1f} |")
    for check in result.checks:
        if not check.ok:
            lines += "", f"#### {plain(check.name)}", ""
            lines += (f"    {line}" for line in explanation(check).split("\n"))
    return "\n".join(lines) + "\n\n"
