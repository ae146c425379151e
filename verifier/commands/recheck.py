"""`verify recheck`."""

import os
import shutil
from dataclasses import dataclass, replace
from typing import Self

from bnlogic.models.pairing import pair
from verifier.commands.extras import Extras, PathSpec
from verifier.commands.question import (
    Question,
)
from verifier.errors import InputError, Rejected
from verifier.formats.certificate import Certificate, Equivalent, File, Halts, read_certificate
from verifier.formats.files import read_bytes, read_source
from verifier.kernel.obligations import models_of, obligations
from verifier.kernel.solving import discharge
from verifier.reports.layout import SENSES
from verifier.results import RecheckResult, Verdict
from verifier.runtime.limits import Limits, MemorySpec
from verifier.runtime.session import Session
from verifier.runtime.supervision import Progress


def recheck(
    certificate: str | os.PathLike[str],
    *,
    checker: PathSpec = None,
    report: PathSpec = None,
    timeout: float | None = None,
    memory: MemorySpec = None,
    progress: Progress | None = None,
) -> RecheckResult:
    """Check a stored proof with plain SAT calls and a DRAT checker. `refuted` means that the
    certificate is rejected, and says nothing about its claim.

    `checker` is a program that takes the place of dratify, and is run as drat-trim is.
    """
    program = None if checker is None else shutil.which(checker)
    if checker is not None and program is None:
        raise InputError("--checker: there is no such program", os.fspath(checker))
    return RecheckQuestion(
        file=os.fspath(certificate),
        checker=program,
        extras=Extras.of([certificate], report=report),
        limits=Limits.of(timeout, memory),
    ).ask(progress)


@dataclass(frozen=True, kw_only=True)
class RecheckQuestion(Question[RecheckResult]):
    file: str
    checker: str | None

    def draft(self) -> RecheckResult:
        method = f"SAT calls confirmed by {os.path.basename(self.checker or 'dratify')}"
        return RecheckResult(verdict=Verdict.UNKNOWN, file=self.file, method=method)

    def decide(self, session: Session[Self, RecheckResult]) -> None:
        try:
            self._discharge_all(session)
        except Rejected as error:
            session.publish(replace(session.result, verdict=Verdict.REFUTED, reason=str(error)))
        else:
            session.publish(replace(session.result, verdict=Verdict.PROVED))

    def _discharge_all(self, session: Session[Self, RecheckResult]) -> None:
        with session.reading([self.file]) as notes:
            certificate = read_certificate(self.file, read_bytes(self.file))
            changed = tuple(file.name for file in certificate.files if _has_changed(file))
            notes += (f"{name} now differs from the copy in the certificate" for name in changed)
        names = tuple(file.name for file in certificate.files)
        session.publish(
            replace(session.result, claim=_claim(certificate), files=names, changed=changed)
        )
        try:
            models = models_of(certificate)
            duties = obligations(certificate, models)
        except InputError as error:
            raise Rejected(f"what it holds cannot be read: {error}") from None
        if isinstance(claim := certificate.claim, Equivalent):
            pairing = pair(models[0], models[1], claim.by_name)
            sense = SENSES.get(pairing.kind, "")
            session.publish(replace(session.result, claim=_claim(certificate, sense)))
            session.note(*pairing.notes)
        for duty in duties:
            session.progress(f"checking that {duty.statement}")
            discharge(duty, self.checker)
            met = (*session.result.obligations, duty.statement)
            session.publish(replace(session.result, obligations=met, established="; ".join(met)))


def _claim(certificate: Certificate, sense: str = "") -> str:
    claim, files = certificate.claim, " and ".join(map(_described, certificate.files))
    if isinstance(claim, Equivalent):
        extent = f"agree on the first {claim.first:,} outputs" if claim.first else "are equivalent"
        return f"{files} {extent}{sense}{', paired by name' * claim.by_name}"
    if isinstance(claim, Halts):
        return f"{files} halts within {claim.time:,} rounds"
    raw = " of raw {},{}".format(*claim.raw) if claim.raw else ""
    where = "in ({},{},{}), rounding {}".format(*claim.system, claim.rounding)
    operation = f"{claim.function or claim.operation}{raw}"
    return f"{files} computes {operation} {where}, within {claim.time:,} rounds"


def _described(file: File) -> str:
    fixed = ",".join(f"{name}={value}" for name, value in file.fix.items())
    return f"{file.name} with {fixed}" if fixed else file.name


def _has_changed(file: File) -> bool:
    try:
        return os.path.isfile(file.name) and "\n".join(read_source(file.name).lines) != file.text
    except InputError:
        return True
