"""`verify recheck`."""

import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

from bnlogic.models.pairing import pair
from verifier.commands.extras import Extras, PathSpec
from verifier.commands.question import (
    Question,
)
from verifier.errors import InputError, Rejected, Undecided
from verifier.formats.certificate import Equivalent, File, read_certificate
from verifier.formats.files import read_bytes, read_source
from verifier.kernel.kind import Deferred, Obligation, worked_out
from verifier.kernel.obligations import models_of, obligations
from verifier.kernel.solving import discharge
from verifier.reports.layout import SENSES
from verifier.results import RecheckResult, Verdict
from verifier.runtime.limits import Limits, MemorySpec
from verifier.runtime.session import Session
from verifier.runtime.supervision import Progress
from verifier.runtime.workers import Pool, work_queue

# More obligations than this share workers, since starting one costs more than a small obligation.
_MOST_WORKERS = 32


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
        files = " and ".join(map(_described, certificate.files))
        sentence = certificate.claim.sentence(files)
        session.publish(replace(session.result, claim=sentence, files=names, changed=changed))
        try:
            models = models_of(certificate)
            duties = obligations(certificate, models)
        except InputError as error:
            raise Rejected(f"what it holds cannot be read: {error}") from None
        if isinstance(claim := certificate.claim, Equivalent):
            pairing = pair(models[0], models[1], claim.by_name)
            sentence = claim.sentence(files, SENSES.get(pairing.kind, ""))
            session.publish(replace(session.result, claim=sentence))
            session.note(*pairing.notes)
        self._discharge_each(session, duties)

    def _discharge_each(
        self, session: Session[Self, RecheckResult], duties: list[Obligation | Deferred]
    ) -> None:
        """Return only if all are met. They are shared out among the cores."""
        met: set[int] = set()

        def note(news: int | str) -> None:
            if isinstance(news, str):
                session.progress(f"checking that {news}")
            else:
                met.add(news)

        count, undecided = min(len(duties), _MOST_WORKERS), None
        shares = [range(first, len(duties), count) for first in reversed(range(count))]
        with Pool() as pool:
            for _, outcome in work_queue(pool, partial(self._discharge, duties), shares, note):
                if isinstance(outcome, Rejected):
                    raise outcome
                undecided = undecided or outcome
                unmet = {x.statement for at, x in enumerate(duties) if at not in met}
                held = tuple(
                    x for x in dict.fromkeys(x.statement for x in duties) if x not in unmet
                )
                established = "; ".join(held) or None
                session.publish(replace(session.result, obligations=held, established=established))
        if len(met) < len(duties):
            assert undecided is not None
            raise Undecided(undecided.reason)

    def _discharge(
        self, duties: list[Obligation | Deferred], share: range, report: Callable[[int | str], None]
    ) -> Rejected | None:
        try:
            for at in share:
                report(duties[at].statement)
                for each in worked_out([duties[at]]):
                    discharge(each, self.checker)
                report(at)
        except Rejected as error:
            return error
        except InputError as error:
            # One about the outside checker is the user's to mend.
            if self.checker is not None and error.file == self.checker:
                raise
            return Rejected(f"what it holds cannot be read: {error}")
        return None


def _described(file: File) -> str:
    fixed = ",".join(f"{name}={value}" for name, value in file.fix.items())
    return f"{file.name} with {fixed}" if fixed else file.name


def _has_changed(file: File) -> bool:
    try:
        if not os.path.isfile(file.name) or (copy := file.data()) == read_bytes(file.name):
            return False
        return "\n".join(read_source(file.name).lines).encode() != copy
    except InputError:
        return True
