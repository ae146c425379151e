"""Makes a check's certificate and export, in the check's own process."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from bnlogic.hierarchy.program import Hierarchy
from bnlogic.models.attention import ALWAYS
from bnlogic.models.base import Model
from bnlogic.models.pairing import Pairing
from bnlogic.numbers.text import exact_text
from verifier.checks.certificates import export
from verifier.checks.certificates.certification import Certifier, stored_alignment
from verifier.checks.certificates.clocks import clocked_facts
from verifier.checks.equivalence.outcomes import Basis, Indirect, Matched, Proof, Stalling, Wired
from verifier.commands.extras import CERTIFICATE, EXPORT, EXPORT_NOTE, Extras
from verifier.engines.solvers.choice import EngineChoice
from verifier.errors import GaveUp, InputError, Rejected, Undecided
from verifier.evidence.replay import Difference, Replay
from verifier.evidence.sampling import sample
from verifier.formats.blocks.reader import MAX_FLAT_SYMBOLS
from verifier.formats.certificate import (
    VERSION,
    Certificate,
    Claim,
    Facts,
    File,
    FileFacts,
    certificate_text,
)
from verifier.formats.files import read_source
from verifier.formats.models import is_onnx, model_text
from verifier.kernel.obligations import models_of
from verifier.runtime.supervision import Channel

_SAMPLE_SECONDS = 1.0


class Store:
    def __init__(
        self,
        claim: Claim,
        models: Sequence[tuple[Model, str | None]],
        choice: EngineChoice,
        extras: Extras,
        channel: Channel[Any],
    ) -> None:
        """Each model comes with its text, or with None if that is in its file."""
        files = [file_of(model, text) for model, text in models]
        blank = Certificate(VERSION, claim, files, Facts([]))
        stored = models_of(blank, [])
        for (model, _), again in zip(models, stored, strict=True):
            if model != again:
                raise InputError("the file changed while it was checked", model.source)
        self.certifier, self._extras, self._channel = (
            Certifier(blank, stored, choice),
            extras,
            channel,
        )

    def pair_in_advance(self, pairing: Pairing, first: int | None) -> None:
        """Attach the export that is written if no verdict comes."""
        if self._extras.exports(".aig"):
            wait = sample(pairing, first, _SAMPLE_SECONDS).longest_wait
            facts = Facts(self.certifier.listed_sides(pairing, None), wait)
            note = f"in {self._extras.export}, a wait of over {wait:,} rounds is bad too"
            self._export(facts, 0, f"{note}, so only `safe` decides the question")

    def pair(self, pairing: Pairing, first: int | None, outcome: Proof | Difference) -> None:
        certifier = self.certifier
        if isinstance(outcome, Difference):
            if self._extras.export is None:
                return
            rounds = [output.round for output in outcome.outputs if output]
            wait = Replay(pairing, outcome.input, first).advance(max(rounds) + 1).longest_wait
            wait = max(wait, max(rounds) if len(rounds) == 2 else 0)
            self._export(
                Facts(certifier.listed_sides(pairing, None), wait), 2 * max(rounds) + wait + 2
            )
            return
        basis = outcome.basis
        # Without facts, what was exported in advance stays, with its note.
        if self._extras.exports(".aig") and (facts := self._alignment_facts(pairing, first, basis)):
            self._export(facts, 0)
        self._certify(partial(certifier.equivalence, pairing, basis), self._extras.exports(".cnf"))

    def _alignment_facts(self, pairing: Pairing, first: int | None, basis: Basis) -> Facts | None:
        """How the two sides keep pace, in a way that makes the exported system safe."""
        if isinstance(basis, Matched):
            step = basis.claims.step
            # An alignment claims every step, and the engines prove only those that were asked for.
            schedule = basis.claims.translation.network.attention.schedule
            in_all_steps = basis.invariant is not None or (first is None and schedule == ALWAYS)
            if in_all_steps and (facts := clocked_facts(basis, FileFacts())):
                return facts
            basis = Indirect() if step.longest_wait is None else Stalling(step.longest_wait)
        if isinstance(basis, Indirect | Wired):
            return None
        return Facts(self.certifier.listed_sides(pairing, None), stored_alignment(basis))

    def halting(self, time: int, find: Callable[[], Certificate[Any] | GaveUp] | None) -> None:
        """Attach the export and the certificate of a claim of halting by round `time`. `find` is
        None if the claim is not proved.
        """
        self._export(self.certifier.halting_facts(), time)
        if find is not None:
            self._certify(find, False)

    def _export(self, facts: Facts, steps: int, note: str | None = None) -> None:
        if self._extras.export is not None:
            self._channel.progress(f"building {self._extras.export}")
            system, is_aiger = self.certifier.system(facts), self._extras.exports(".aig")
            self._channel.attach(
                EXPORT, export.sequential(system) if is_aiger else export.bounded(system, steps)
            )
            self._channel.attach(EXPORT_NOTE, note)

    def _certify(self, find: Callable[[], Certificate[Any] | GaveUp], as_clauses: bool) -> None:
        if self._extras.certificate is None and not as_clauses:
            return
        self._channel.progress("proved; finding the facts for a certificate")
        found = _attempted(find)
        if as_clauses:
            models = self.certifier.models
            self._channel.attach(
                EXPORT, found if isinstance(found, GaveUp) else export.inductive(found, models)
            )
        self._channel.attach(
            CERTIFICATE, found if isinstance(found, GaveUp) else certificate_text(found)
        )


def store_blocks(
    claim: Claim, models: Sequence[tuple[Model, str | None]], proof: Proof, channel: Channel[Any]
) -> bool:
    """Attach the certificate of a network and a program with blocks. False if the flat copy is to
    be tried instead.
    """
    from verifier.checks.certificates.blocks import blocks_certificate

    channel.progress("proved; finding the facts for a certificate")
    blank = Certificate(VERSION, claim, [file_of(*each) for each in models], None)
    found = _attempted(partial(blocks_certificate, blank, proof.basis))
    channel.attach(CERTIFICATE, found if isinstance(found, GaveUp) else certificate_text(found))
    size = max(model.size for model, _ in models if isinstance(model, Hierarchy))
    return not isinstance(found, GaveUp) or size > MAX_FLAT_SYMBOLS


def _attempted(find: Callable[[], Certificate[Any] | GaveUp]) -> Certificate[Any] | GaveUp:
    try:
        return find()
    except Rejected as error:
        return GaveUp(f"the kernel would reject it: {error}")
    except Undecided as error:
        return GaveUp(error.reason)


def file_of(model: Model, text: str | None) -> File:
    if text is None and (model.flags or is_onnx(model.source)):
        # What is stored is the network as it was read, with any names fixed.
        return File.of(f"{model.source}.as-read.nn", model_text(model), {})
    text = "\n".join(read_source(model.source).lines) if text is None else text
    return File.of(
        str(model.source), text, {name: exact_text(x) for name, x in model.fixed.items()}
    )
