"""Whether a check ended as its spec expects."""

import json
import os
from collections.abc import Iterator
from typing import Any

from verifier.formats.names import suggestion
from verifier.formats.spec import Spec
from verifier.results import SpecOutcome, Status, Verdict
from verifier.suite.jobs import Ending

_SHOWN_LENGTH = 200


def judge(spec: Spec, ending: Ending) -> SpecOutcome:
    given = Verdict.UNKNOWN if ending.status == Status.UNKNOWN else ending.result.get("verdict")
    verdict = given and Verdict(given)
    status, reason = _status(spec, ending, verdict)
    return SpecOutcome(
        name=spec.name,
        file=spec.file,
        line=spec.line,
        run=spec.run,
        verdict=verdict,
        status=status,
        seconds=ending.seconds,
        reason=reason,
        text=ending.text,
        result=ending.result,
        _places=tuple(_places(os.path.dirname(spec.file), ending.result)),
        _html=ending.html,
    )


def _status(spec: Spec, ending: Ending, verdict: Verdict | None) -> tuple[Status, str | None]:
    result = ending.result
    if ending.status in (Status.BAD_INPUT, Status.FAULT):
        return Status(ending.status), result["error"]["message"].partition("\n")[0]
    expected = spec.expect or ("proved" if "verdict" in result or verdict else "none")
    if verdict is Verdict.UNKNOWN and expected != "unknown":
        return Status.UNKNOWN, f"unknown: {result.get('method', 'out of memory')}"
    if (verdict or "none") != expected:
        return Status.REFUTED, f"expected {expected}, but the verdict is {verdict or 'none'}"
    for key, wanted in spec.result.items():
        if key not in result:
            return Status.REFUTED, f"there is no field `{key}`{suggestion(key, list(result))}"
        if not _same(wanted, result[key]):
            return Status.REFUTED, _mismatch(key, _shown(wanted), _shown(result[key]))
    return _certificate_status(spec, verdict, result)


def _mismatch(key: str, wanted: str, found: str) -> str:
    only_quotes = wanted != found and wanted.replace('"', "") == found.replace('"', "")
    hint = "; only the quotes differ, so write it as JSON has it" * only_quotes
    return f"expected {key} = {wanted}, but it is {found}{hint}"


def _certificate_status(
    spec: Spec, verdict: Verdict | None, result: dict[str, Any]
) -> tuple[Status, str | None]:
    """An old certificate must not keep a check green."""
    asked = any(x.partition("=")[0] == "--certificate" for x in spec.arguments)
    if verdict is Verdict.PROVED and asked and not result.get("certificate"):
        return Status.UNKNOWN, "proved, but the certificate was not written"
    if verdict is Verdict.PROVED and result.get("changed") and "changed" not in spec.result:
        changed = " and ".join(result["changed"])
        return Status.REFUTED, f"the certificate is about an earlier version of {changed}"
    return Status.PROVED, None


def _same(wanted: Any, found: Any) -> bool:
    """Whether two values are equal as JSON values, among which true is not 1."""
    pending = [(wanted, found)] if wanted == found else None
    while pending:
        a, b = pending.pop()
        if isinstance(a, bool) != isinstance(b, bool):
            return False
        if isinstance(a, dict | list):
            pending += ((a[x], b[x]) for x in (a if isinstance(a, dict) else range(len(a))))
    return pending is not None


def _shown(value: Any) -> str:
    try:
        text = json.dumps(value, ensure_ascii=False)
    except ValueError:
        return "a number too long to show"
    return text if len(text) <= _SHOWN_LENGTH else f"{text[:_SHOWN_LENGTH]} ..."


def _places(folder: str, result: dict[str, Any]) -> Iterator[tuple[str, int | None, str]]:
    error = result.get("error", {})
    if error.get("file") and error.get("line"):
        yield os.path.join(folder, error["file"]), error["line"], error["message"]
    for cause in (result.get("counterexample") or {}).get("causes", ()):
        yield os.path.join(folder, cause["file"]), cause["line"], "\n".join(cause["steps"])
