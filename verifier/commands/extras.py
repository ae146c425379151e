"""The files that a command writes beside its answer."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from verifier.errors import GaveUp, InputError
from verifier.formats.files import check_outputs
from verifier.formats.models import extension
from verifier.results import CheckResult, Verdict

R = TypeVar("R", bound=CheckResult)

PathSpec = str | os.PathLike[str] | None

# The names under which a check attaches a file's content, or a `GaveUp` in its place.
OUTPUT, CERTIFICATE, EXPORT, VCD = "output", "certificate", "export", "vcd"
WITNESS = "witness"
# The runs that a report shows, and a note for an export that the verdict has not replaced.
EXCERPT, EXPORT_NOTE = "excerpt", "export note"


@dataclass(frozen=True)
class Extras:
    # The files that the command reads, which no output may replace.
    inputs: tuple[str, ...] = ()
    # The file that the command is there to make.
    output: str | None = None
    certificate: str | None = None
    export: str | None = None
    report: str | None = None
    vcd: str | None = None
    witness: str | None = None

    @classmethod
    def of(cls, inputs: Sequence[PathSpec], **paths: PathSpec) -> "Extras":
        """Refuses, before any work, what could not be written."""
        wanted = {kind: os.fspath(path) for kind, path in paths.items() if path is not None}
        read = tuple(os.fspath(x) for x in inputs if x is not None)
        check_outputs(list(wanted.values()), read)
        if EXPORT in wanted and extension(wanted[EXPORT]) not in (".aig", ".cnf"):
            raise InputError("--export writes .aig or .cnf", wanted[EXPORT])
        return cls(read, **wanted)

    def exports(self, kind: str) -> bool:
        return self.export is not None and extension(self.export) == kind

    def contents(self, result: R, attached: Mapping[str, Any]) -> tuple[R, dict[str, str | bytes]]:
        """The result, with a note for each file that stays unwritten, and the others' content."""
        notes, contents = list(result.notes), dict[str, str | bytes]()
        if self.output is not None and getattr(result, "written", False):
            contents[self.output] = attached[OUTPUT]
        for kind in (CERTIFICATE, EXPORT, VCD, WITNESS):
            path = getattr(self, kind)
            content = attached.get(kind) or GaveUp(_why_not(kind, result.verdict))
            if path is None:
                continue
            if isinstance(content, GaveUp):
                notes.append(f"{path} was not written: {content.reason}")
            else:
                contents[path] = content
                result = replace(result, certificate=path) if kind == CERTIFICATE else result
        result = replace(result, notes=(*notes, *filter(None, [attached.get(EXPORT_NOTE)])))
        if self.report is not None:
            from verifier.reports.html import page

            contents[self.report] = page(result, attached.get(EXCERPT))
        return result, contents


def _why_not(kind: str, verdict: Verdict | None) -> str:
    if verdict is None:
        return "no proof was asked for"
    if kind == VCD and verdict is not Verdict.REFUTED:
        return "there is no run to show"
    if kind == CERTIFICATE and verdict is not Verdict.PROVED:
        return "nothing was proved"
    return "there is no verdict" if verdict is Verdict.UNKNOWN else "time or memory ran out first"
