"""From a certificate to obligations, by the table of the kinds of fact."""

from typing import Any

import msgspec
from msgspec.structs import replace

from bnlogic.models.base import Model
from verifier.errors import Rejected
from verifier.formats.arguments.fixing import fixed_models
from verifier.formats.certificate import (
    Attractors,
    Certificate,
    Computes,
    Equivalent,
    Facts,
    FixedPoints,
    Halts,
    Holds,
    IsUnit,
    Transient,
)
from verifier.formats.models import parse
from verifier.kernel import (
    blocks,
    cut_points,
    fixed_points,
    induction,
    invariants,
    lemmas,
    settling,
    units,
    unrolling,
)
from verifier.kernel.kind import Deferred, FactKind, Obligation

KINDS = {
    "induction": FactKind(Facts, (Equivalent, Halts, Computes), induction.obligations),
    "lemmas": FactKind(lemmas.LemmaFacts, (Equivalent, Computes), lemmas.obligations),
    "cut-points": FactKind(cut_points.CutPointFacts, (Equivalent,), cut_points.obligations),
    "blocks": FactKind(blocks.Blocks, (Equivalent,), blocks.obligations),
    "settling": FactKind(settling.Settling, (Computes,), settling.obligations),
    "unit": FactKind(units.UnitCases, (IsUnit,), units.obligations),
    "invariant": FactKind(invariants.Inductive, (Holds,), invariants.obligations),
    "unrolling": FactKind(
        unrolling.Unrolling, (Transient, Attractors, FixedPoints, Holds), unrolling.obligations
    ),
    "fixed-points": FactKind(fixed_points.NoneBesides, (FixedPoints,), fixed_points.obligations),
}


def models_of(certificate: Certificate[Any], notes: list[str]) -> list[Model]:
    """A circuit with inputs in every round is no model. Its kind of fact reads the file itself.
    The readers add to the `notes`.
    """
    claim = certificate.claim
    if isinstance(claim, IsUnit) or (isinstance(claim, Holds) and claim.is_of_circuit):
        return []
    facts = certificate.facts
    keeps = isinstance(facts, blocks.Blocks) or (
        isinstance(facts, dict) and facts.get("kind") == "blocks"
    )
    files = certificate.files
    return [fixed_models([parse(x.source(), notes, keeps)], x.fix, [])[0] for x in files]


def obligations(certificate: Certificate[Any], models: list[Model]) -> list[Obligation | Deferred]:
    """The claim holds if all of these are met. `models` are those of the certificate's files, and
    its facts are a `Fact` or the JSON of one. Raises Rejected if they make no sense.
    """
    claim, stored = certificate.claim, msgspec.to_builtins(certificate.facts)
    # Format 1 has one kind, and does not name it.
    name = stored.get("kind", "induction")
    kind = KINDS.get(name) if isinstance(name, str) else None
    if kind is None or not isinstance(claim, kind.claims):
        raise Rejected(f"facts of the kind `{name}` do not prove such a claim")
    if len(certificate.files) != (2 if isinstance(claim, Equivalent) else 1):
        raise Rejected("it has not as many files as its claim needs")
    try:
        facts = msgspec.convert(stored, kind.facts)
    except msgspec.ValidationError as error:
        raise Rejected(f"its facts are malformed: {error}") from None
    return list(kind.obligations(replace(certificate, facts=facts), models))
