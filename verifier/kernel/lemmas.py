"""The kind `lemmas`: an induction whose lemmas are too wide for one SAT call each.

Why it is sound. The obligations are those of the kind `induction`, and a derivation only replaces
an obligation by others that imply it.
"""

from msgspec.structs import replace

from bnlogic.models.base import Model
from verifier.formats.certificate import Certificate, Fact, Facts
from verifier.kernel import induction
from verifier.kernel.derivation import Derivation, derived
from verifier.kernel.kind import Obligation
from verifier.kernel.operations import lemma_statement


class LemmaFacts(Fact, frozen=True, tag="lemmas"):
    induction: Facts
    # By the key of a lemma.
    derivations: dict[str, Derivation]


def obligations(certificate: Certificate[LemmaFacts], models: list[Model]) -> list[Obligation]:
    facts = certificate.facts
    derivations = {lemma_statement(key): each for key, each in facts.derivations.items()}
    plain = induction.obligations(replace(certificate, facts=facts.induction), models)  # type: ignore[arg-type]
    return [part for x in plain for part in derived(x, derivations.get(x.statement))]
