"""The kind `fixed-points`: no state but the listed ones is fixed, whether it is reached or not.

Why it is sound. The `witnesses` show that the listed fixed points are reached. The obligation is
about all states that agree with an admitted start state on the variables that keep their values.
Every state that is reached is among those.
"""

from collections.abc import Iterator

from bnlogic.aig import words
from bnlogic.aig.aig import TRUE
from bnlogic.models.base import Model
from bnlogic.models.fixing import from_any_state
from verifier.formats.certificate import Certificate, Fact, FixedPoints
from verifier.kernel.kind import Deferred, Obligation
from verifier.kernel.runs import Runs, formula_on_state
from verifier.kernel.solving import not_vacuous
from verifier.kernel.witnesses import listed_states


class NoneBesides(Fact, frozen=True, tag="fixed-points"):
    # For each fixed point an input whose run ends in it, as numbers with commas between them.
    witnesses: list[str]


def obligations(
    certificate: Certificate[NoneBesides], models: list[Model]
) -> Iterator[Obligation | Deferred]:
    claim, (model,) = certificate.claim, models
    assert isinstance(claim, FixedPoints)
    model = from_any_state(model) if claim.all_states else model
    runs, where = Runs(model, claim.assume, {}), formula_on_state("--where", claim.where, model)
    aig, state = runs.aig, list(runs.state.values())
    listed = listed_states(runs, claim, where, certificate.facts.witnesses)
    if not listed and runs.admitted != TRUE:
        yield not_vacuous(aig, runs.admitted)
    is_listed = aig.any(words.equal(aig, state, runs.bits_of(each)) for each in listed)
    kept = filter(model.keeps_value, range(len(model.names)))
    labels = [label for variable in kept for label in runs.machine.labels(variable)]
    agrees = words.equal(aig, [runs.state[x] for x in labels], [runs.start[x] for x in labels])
    is_fixed = runs.machine.is_fixed(runs.round)
    further = aig.all([runs.admitted, agrees, is_fixed, runs.holds(where), is_listed ^ 1])
    yield Obligation("there is no further fixed point", aig, further)
