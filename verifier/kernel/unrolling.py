"""The kind `unrolling`: where all runs are after so many rounds. It proves a transient time, a
complete list of attractors or fixed points, and that all runs end where a formula holds.

Why it is sound. A model is deterministic. So if the state of round t is there again in round t + p,
the run has reached its attractor by round t, and the rounds from t to t + p − 1 show all of that
attractor's states. One obligation says that each start state is in one of the `cases`. For each
case another says that, at its `time`, each run is in a listed attractor, or comes back after one of
its `periods` and meanwhile does what the claim needs. Each of the `rules` takes the place
of a bit's own rule, to which an obligation holds it equal in every state.

The other direction is by the plain simulator, on the `witnesses`: one run takes the whole transient
time, and one ends in each listed attractor.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Annotated

import msgspec

from bnlogic.aig import words
from bnlogic.aig.aig import FALSE, TRUE, Aig, Circuit
from bnlogic.models.base import Model
from bnlogic.models.fixing import from_any_state
from verifier.errors import Rejected
from verifier.formats.certificate import (
    Attractors,
    Certificate,
    Fact,
    FixedPoints,
    Holds,
    Record,
    Transient,
)
from verifier.kernel.induction import MAX_UNROLLED_ROUNDS, literal_of
from verifier.kernel.kind import Deferred, Obligation
from verifier.kernel.runs import Runs, formula_on_state, signals_of
from verifier.kernel.solving import not_vacuous
from verifier.kernel.witnesses import check_slowest, listed_states

Rounds = Annotated[int, msgspec.Meta(ge=0, le=MAX_UNROLLED_ROUNDS)]


class Case(Record, frozen=True):
    """The runs whose start state has the bits in `given`, each a label with or without `!`."""

    time: Rounds
    periods: list[Annotated[int, msgspec.Meta(ge=1, le=MAX_UNROLLED_ROUNDS)]]
    given: list[str] = []


class Unrolling(Fact, frozen=True, tag="unrolling"):
    cases: list[Case]
    # Inputs, as numbers with commas between them.
    witnesses: list[str] = []
    # For some nodes of a network, all the values that they ever have.
    values: dict[str, list[str]] = {}
    # For some bits, rules with fewer gates than the model's, which print the bit's next value.
    rules: dict[str, str] = {}


@dataclass(frozen=True)
class _Question:
    labels: list[str]
    # From the parameters to the start state, then `admitted` and `broken_at_start`.
    start: Circuit
    # From a state to the next, then `broken` and the probe, which is a condition on the state.
    step: Circuit
    # From a state to whether it is in a listed attractor.
    is_listed: Circuit
    # Any other attractor must have the probe in all its states if this is True, and else must not.
    needs_probe: bool


def obligations(
    certificate: Certificate[Unrolling], models: list[Model]
) -> Iterator[Obligation | Deferred]:
    claim, facts = certificate.claim, certificate.facts
    if isinstance(claim, Holds) and claim.ends_in is None:
        raise Rejected("facts of the kind `unrolling` do not prove such a claim")
    (model,) = models
    listed: list[list[int]] = []
    if isinstance(claim, Transient):
        runs = Runs(from_any_state(model) if claim.all_states else model, None, facts.values)
        if any(case.time > claim.time for case in facts.cases):
            raise Rejected("a case takes longer than the time that is claimed")
        check_slowest(runs, claim.time, facts.witnesses)
        probe, statement = TRUE, f"every run is in its attractor by round {claim.time:,}"
    elif isinstance(claim, Attractors | FixedPoints):
        model = from_any_state(model) if claim.all_states else model
        runs = Runs(model, claim.assume, facts.values)
        where = formula_on_state("--where", claim.where, model)
        listed = list(map(runs.bits_of, listed_states(runs, claim, where, facts.witnesses)))
        probe, statement = runs.holds(where), "no run ends in a further one"
        if isinstance(claim, FixedPoints):
            probe = runs.aig.and_(probe, runs.machine.is_fixed(runs.round))
    else:
        assert isinstance(claim, Holds)
        # The other variables have no bearing on the formula, in any round.
        formula = formula_on_state("--ends-in", claim.ends_in, model)
        runs = Runs(model, claim.assume, facts.values, model.cone(formula.variables))
        probe, statement = runs.holds(formula), "every run ends where the formula holds"
    aig, state = runs.aig, list(runs.state.values())
    if not listed and runs.admitted != TRUE:
        yield not_vacuous(aig, runs.admitted)
    covered = aig.any(aig.all(literal_of(runs.start, x) for x in y.given) for y in facts.cases)
    yield Obligation("each start state is in a case", aig, aig.and_(runs.admitted, covered ^ 1))
    following = dict(runs.following)
    for label, text in facts.rules.items():
        signals = signals_of(aig, runs.state, text, f"the rule for `{label}`")
        if label not in following or len(signals) != 1:
            raise Rejected(f"the rule for `{label}` is not for one bit of the state")
        differs, following[label] = aig.xor(following[label], signals[0]), signals[0]
        yield Obligation("each shorter rule equals the model's", aig, differs)
    start = [*runs.start.values(), runs.admitted, runs.broken_at_start]
    question = _Question(
        list(runs.state),
        Circuit(aig, runs.parameters.leaves, start),
        runs.on_state([*following.values(), runs.broken, probe]),
        runs.on_state([aig.any(words.equal(aig, state, each) for each in listed)]),
        needs_probe=isinstance(claim, Transient | Holds),
    )
    for case in facts.cases:
        yield Deferred(statement, partial(_unrolled, statement, question, case))


def _unrolled(statement: str, question: _Question, case: Case) -> Iterator[Obligation]:
    aig = Aig()
    *first, admitted, broken = question.start.build(aig, aig.leaves(question.start.input_count))
    start = dict(zip(question.labels, first, strict=True))
    in_case = aig.all([admitted, *(literal_of(start, x) for x in case.given)])
    # Within the case these bits are constants, which makes the rounds smaller.
    start |= {x.removeprefix("!"): FALSE if x.startswith("!") else TRUE for x in case.given}
    states, probes = [[start[label] for label in question.labels]], []
    for _ in range(case.time + max(case.periods, default=0)):
        *following, breaks, probe = question.step.build(aig, states[-1])
        states.append(following)
        probes.append(probe)
        broken = aig.or_(broken, breaks)
    last = states[case.time]
    good = question.is_listed.build(aig, last)
    for period in case.periods:
        throughout = aig.all(probes[case.time : case.time + period])
        returns = words.equal(aig, last, states[case.time + period])
        good.append(aig.and_(returns, throughout ^ (not question.needs_probe)))
    yield Obligation(statement, aig, aig.and_(in_case, aig.or_(broken, aig.any(good) ^ 1)))
