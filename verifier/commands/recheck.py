"""`verify recheck`."""

import os
import shutil
from collections import Counter
from dataclasses import dataclass, replace
from typing import Self

from bnlogic.models.pairing import pair
from verifier.commands import proof_folder
from verifier.commands.extras import Extras, PathSpec
from verifier.commands.question import (
    Question,
)
from verifier.errors import InputError, Rejected
from verifier.formats.certificate import Equivalent, File, in_sentence, read_certificate
from verifier.formats.files import read_bytes, read_source
from verifier.kernel.obligations import models_of, obligations
from verifier.kernel.solving import discharge_all
from verifier.reports.layout import SENSES
from verifier.results import RecheckResult, Verdict
from verifier.runtime.limits import Limits, MemorySpec
from verifier.runtime.session import Session
from verifier.runtime.supervision import Progress


def recheck(
    certificate: str | os.PathLike[str],
    *,
    checker: PathSpec = None,
    proofs: PathSpec = None,
    report: PathSpec = None,
    timeout: float | None = None,
    memory: MemorySpec = None,
    progress: Progress | None = None,
) -> RecheckResult:
    """Check a stored proof with plain SAT calls and an LRAT checker. `refuted` means that the
    certificate is rejected, and says nothing about its claim.

    `checker` is a DRAT checker that takes the place of ours, and is run as drat-trim is. If the
    certificate is accepted, the folder `proofs` gets each formula with its LRAT proof.
    """
    program = None if checker is None else shutil.which(checker)
    if checker is not None and program is None:
        raise InputError("--checker: there is no such program", os.fspath(checker))
    question = RecheckQuestion(
        file=os.fspath(certificate),
        checker=program,
        extras=Extras.of([certificate], report=report),
        limits=Limits.of(timeout, memory),
    )
    if proofs is None:
        return question.ask(progress)
    folder = os.fspath(proofs)
    with proof_folder.staging(folder) as staged:
        result = replace(question, folder=staged).ask(progress)
        if result.verdict is not Verdict.PROVED:
            return replace(result, notes=(*result.notes, f"no proofs were written to {folder}"))
        count = proof_folder.deliver(staged, folder)
    note = f"{folder} has {count:,} formula{'s' * (count != 1)} with LRAT proofs, and an index"
    return replace(result, proofs=folder, notes=(*result.notes, note))


@dataclass(frozen=True, kw_only=True)
class RecheckQuestion(Question[RecheckResult]):
    file: str
    checker: str | None
    # Where the formulas and their proofs are written as they are made.
    folder: str | None = None

    def draft(self) -> RecheckResult:
        checker = os.path.basename(self.checker) if self.checker else "the kernel's LRAT checker"
        method = f"SAT calls confirmed by {checker}"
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
            with session.reading([self.file]) as notes:
                models = models_of(certificate, notes)
            duties = obligations(certificate, models)
        except InputError as error:
            raise Rejected(f"what it holds cannot be read: {error}") from None
        if isinstance(claim := certificate.claim, Equivalent):
            pairing = pair(models[0], models[1], claim.by_name)
            sentence = claim.sentence(files, SENSES.get(pairing.kind, ""))
            session.publish(replace(session.result, claim=sentence))
            session.note(*pairing.notes)
        statements = [each.statement for each in duties]
        unmet = Counter(statements)

        def report(at: int, is_met: bool) -> None:
            if not is_met:
                session.progress(f"checking that {statements[at]}")
                return
            unmet[statements[at]] -= 1
            if not unmet[statements[at]]:
                met = tuple(statement for statement, count in unmet.items() if not count)
                result = replace(session.result, obligations=met, established="; ".join(met))
                session.publish(result)

        discharge_all(duties, self.checker, self.folder, report)
        if self.folder is not None:
            proof_folder.write_index(self.folder, session.result.claim, statements)


def _described(file: File) -> str:
    fixed = ",".join(f"{name}={value}" for name, value in file.fix.items())
    return in_sentence(file.name) + f" with {in_sentence(fixed)}" * bool(fixed)


def _has_changed(file: File) -> bool:
    try:
        if not os.path.isfile(file.name) or (copy := file.data()) == read_bytes(file.name):
            return False
        if copy.startswith(b"aig "):
            # In binary AIGER the bytes of line endings are operands of gates.
            return True
        return "\n".join(read_source(file.name).lines).encode() != copy
    except InputError:
        return True
