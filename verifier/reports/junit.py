"""The outcome of spec files as JUnit XML."""

from itertools import groupby
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from verifier.reports.layout import printable
from verifier.reports.suite import explanation, place
from verifier.results import SpecOutcome, Status, SuiteResult

_ERRORS = (Status.BAD_INPUT, Status.FAULT)


def junit_text(result: SuiteResult) -> str:
    """Write JUnit XML, with a test suite for each spec file. An `unknown` that was not expected is
    a failure.
    """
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
