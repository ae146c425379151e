"""`verify recheck`."""

import os
import shutil
from dataclasses import replace
from functools import partial

from bnlogic.models.pairing import pair
from verifier.commands.extras import Extras, PathSpec
from verifier.commands.options import run_check
from verifier.errors import InputError, Rejected
from verifier.formats.certificate import Certificate, Equivalent, File, Halts, read_certificate
from verifier.formats.files import read_bytes, read_source
from verifier.kernel.obligations import models_of, obligations
from verifier.kernel.solving import discharge
from verifier.reports.layout import SENSES
from verifier.results import RecheckResult, Verdict
from verifier.runtime.limits import Limits, MemorySpec
from verifier.runtime.supervision import Channel, Progress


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
    method = f"SAT calls confirmed by {os.path.basename(program or 'dratify')}"
    blank = RecheckResult(verdict=Verdict.UNKNOWN, file=os.fspath(certificate), method=method)
    extras = Extras.of([certificate], report=report)
    return run_check(
        partial(_check, blank, program), blank, Limits.of(timeout, memory), progress, extras
    )


def _check(
    result: RecheckResult, checker: str | None, channel: Channel[RecheckResult]
) -> RecheckResult:
    try:
        certificate = read_certificate(result.file, read_bytes(result.file))
        files = certificate.files
        changed = tuple(file.name for file in files if _has_changed(file))
        result = replace(
            result,
            claim=_claim(certificate),
            files=tuple(file.name for file in files),
            changed=changed,
            notes=tuple(f"{x} now differs from the copy in the certificate" for x in changed),
        )
        channel.publish(result)
        try:
            models = models_of(certificate)
            duties = obligations(certificate, models)
        except InputError as error:
            raise Rejected(f"what it holds cannot be read: {error}") from None
        if isinstance(claim := certificate.claim, Equivalent):
            pairing = pair(models[0], models[1], claim.by_name)
            notes = result.notes + pairing.notes
            result = replace(
                result, claim=_claim(certificate, SENSES.get(pairing.kind, "")), notes=notes
            )
        for duty in duties:
            channel.progress(f"checking that {duty.statement}")
            discharge(duty, checker)
            met = (*result.obligations, duty.statement)
            result = replace(result, obligations=met, established="; ".join(met))
            channel.publish(result)
    except Rejected as error:
        return replace(result, verdict=Verdict.REFUTED, reason=str(error), established=None)
    return replace(result, verdict=Verdict.PROVED, established=None)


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
