"""The outcome of spec files, for GitHub Actions."""

import os
import re
from collections.abc import Iterator

from verifier.reports.layout import printable
from verifier.reports.suite import explanation, mark, suite_headline
from verifier.results import SuiteResult


def annotations(result: SuiteResult, workspace: str) -> Iterator[str]:
    """Yield an annotation at each failed check, and only then those at the lines that have a part
    in a failure, since GitHub shows the first ten of a step.
    """
    failed = [check for check in result.checks if not check.ok]
    for check in failed:
        yield annotation(check.file, check.line, check.name, explanation(check), workspace)
    for check in failed:
        for file, line, message in check._places:
            yield annotation(file, line, check.name, message, workspace)


def annotation(file: str, line: int | None, title: str, message: str, workspace: str) -> str:
    def escaped(text: str, special: str) -> str:
        return re.sub(f"[{special}]", lambda found: f"%{ord(found[0]):02X}", text)

    path = os.path.relpath(file, workspace).replace(os.sep, "/")
    fields = {"file": path, "line": str(line or 1), "title": printable(title)}
    properties = ",".join(f"{key}=" + escaped(x, "%\r\n:,") for key, x in fields.items())
    return f"::error {properties}::" + escaped(message, "%\r\n")


def step_summary(result: SuiteResult) -> str:
    """The Markdown for the page of the workflow's run."""

    def plain(text: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|&~$@#:]", lambda found: f"&#{ord(found[0])};", printable(text))

    lines = [
        f"### {suite_headline(result)}",
        "",
        "| | check | outcome | seconds |",
        "|---|---|---|--:|",
    ]
    for check in result.checks:
        outcome = plain(check.reason or check.verdict or "done")
        lines.append(f"| {mark(check)} | {plain(check.name)} | {outcome} | {check.seconds:.1f} |")
    for check in result.checks:
        if not check.ok:
            lines += "", f"#### {plain(check.name)}", ""
            lines += (f"    {line}" for line in explanation(check).split("\n"))
    return "\n".join(lines) + "\n\n"
