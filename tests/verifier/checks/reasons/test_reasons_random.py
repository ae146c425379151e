"""Reasons, witnesses and contrasts against brute force, on random programs and networks."""

import os
import random
from itertools import combinations, product

import pytest

import brute_force
import generators
import verifier
from bnlogic.models.domains import flat, start_domain
from bnlogic.models.network import Network
from bnlogic.numbers.ieee import NAN, real
from bnlogic.numbers.text import exact_text
from support import model
from verifier.checks.reasons.problem import Forced
from verifier.checks.reasons.runs import RunOracle
from verifier.checks.reasons.unrolled import UnrolledOracle
from verifier.formats.arguments.conditions import read_condition

SEEDS = range(int(os.environ.get("PROPERTY_SEEDS", "3")))
KINDS = {
    "program": lambda rng: generators.program(rng, inputs=rng.randint(3, 6)),
    "genes": lambda rng: "".join(
        f"v{at} :- {generators.formula(rng, [f'v{x}' for x in range(7)], 2)}\n" for at in range(7)
    ),
    "layers": lambda rng: generators.layered(rng, (1, 1, 2), inputs=3),
    "ieee": generators.layered_ieee,
    "recurrent": lambda rng: generators.network(rng, (1, 1, 2), inputs=2, printed=2),
}


def first_output(subject, inputs):
    run, entry = brute_force.orbit(subject, inputs)
    attention, period = subject.attention, len(run) - entry
    for round in range(len(run) + 8 + 3 * period):
        at = round if round < entry else entry + (round - entry) % period
        is_due = attention.schedule.next_from(round) == round
        is_fixed = period == 1 and at == entry
        if is_due and (is_fixed if attention.fixpoint else subject.meets_condition(run[at])):
            return run[at]
    return None


def decision(subject, options, by_values):
    """The function that gives the decision on an input. None stands for no decision."""
    places = {name: at for at, name in enumerate(subject.names)}
    text = options.get("claim") or options.get("ends_in")
    claim = text and read_condition("", text, subject, places)

    def holds(state):
        return NAN not in [state[x] for x in claim.variables] and claim.holds(state)

    def decide(inputs):
        if "ends_in" in options:
            run, entry = brute_force.orbit(subject, inputs)
            return all(map(holds, run[entry:])) or None
        if (state := first_output(subject, inputs)) is None:
            return None
        if claim:
            return holds(state) or None
        printed = [state[x] for x in subject.printed]
        if NAN in printed:
            return None
        return list(map(real, printed)) if by_values else printed.index(max(printed))

    return decide


def random_case(kind, rng):
    """Returns the text, the options, the input, and the inputs of the region."""
    text = KINDS[kind](rng)
    subject, options = model(text, ".nn" if "system" in text else ".bnl"), {}
    flag = "ends_in" if kind == "genes" else rng.choice([None, None, "claim", "ends_in"])
    if flag:
        options[flag] = generators.claim(rng, subject, list(subject.names))
    domain, count = start_domain(subject)
    region = list(
        map(flat, product([x for x in domain.listed if x == (real(x[0]),)], repeat=count))
    )
    given = rng.choice(region)
    if isinstance(subject, Network) and rng.random() < 0.5:
        options["radius"] = radius = rng.choice([1, 2])
        region = [
            x for x in region if all(abs(a - b) <= radius for a, b in zip(x, given, strict=True))
        ]
    if rng.random() < 0.3:
        options["assume"] = generators.claim(rng, subject, subject.input_names)
        places = {name: at for at, name in enumerate(subject.input_names)}
        region = list(filter(read_condition("", options["assume"], subject, places).holds, region))
    return text, subject, options, given, region


def check(kind, rng, write, **flags):
    """Returns whether the case had something to explain."""
    text, subject, options, given, region = random_case(kind, rng)
    by_values, is_named = decision(subject, options, True), options.keys() & {"claim", "ends_in"}
    own, some = by_values(given), rng.sample(region, min(len(region), 16))
    if given not in region or own is None or all(by_values(x) == own for x in some):
        return False
    if isinstance(subject, Network) and len(subject.printed) == 1 and not is_named:
        return False
    path = write("m.nn" if isinstance(subject, Network) else "m.bnl", text)
    written = ",".join(map(exact_text, given))
    result = verifier.explain(path, written, contrast=True, timeout=300, **options, **flags)
    # Brute force knows nothing of an interval without a member, which stands for the nearest.
    if any("stands for the nearest" in note for note in result.notes):
        return False
    decide, names = (
        decision(subject, options, result.decision.startswith("prints")),
        subject.input_names,
    )
    own = decide(given)
    flips = [x for x in region if decide(x) != own]

    def changed(other):
        return {name for name, a, b in zip(names, given, other, strict=True) if a != b}

    changes = list(map(changed, flips))

    def forces(kept):
        return all(not each.isdisjoint(kept) for each in changes)

    assert (result.verdict, result.minimal, result.doubtful) == ("proved", True, ())
    assert result.reason == {x: given[names.index(x)] for x in result.reason}
    assert forces(result.reason)
    assert result.witnesses.keys() == result.reason.keys()
    for name, witness in result.witnesses.items():
        assert list(witness.values()) in flips
        assert changed(witness.values()) & result.reason.keys() == {name}
    if flags.get("smallest") and result.reason:
        assert result.smallest
        assert not any(map(forces, combinations(names, len(result.reason) - 1)))
    assert (result.contrast is None) == (not flips)
    if flips:
        contrast = result.contrast
        assert contrast.minimal
        assert list(contrast.input.values()) in flips
        assert changed(contrast.input.values()) == contrast.changed.keys()
        assert not any(each < contrast.changed.keys() for each in changes)
    return bool(flips)


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", KINDS)
def test_reasons_are_sufficient_and_minimal(kind, seed, write, limit_effort, tiny_formats):
    rng = random.Random(f"{kind} {seed}")
    # In turn: all as usual, no simulation, and every question to the engines that take their time.
    limit_effort({"reasons.quick_answers": int(seed % 3 < 2)}, simulation=seed % 3 == 0)
    engine = ["auto", "sat", "bdd"][seed // 3 % 3] if seed % 3 == 2 else "auto"
    assert any(check(kind, rng, write, smallest=seed % 2 == 1, engine=engine) for _ in range(300))


@pytest.mark.slow
@pytest.mark.parametrize(("oracle", "kind"), [(RunOracle, "genes"), (UnrolledOracle, "layers")])
def test_an_oracle_that_proves_too_much_is_noticed(oracle, kind, write, monkeypatch):
    honest = oracle.quickly

    def careless(self, free):
        return Forced(free) if len(free) <= 3 else honest(self, free)

    monkeypatch.setattr(oracle, "quickly", careless)
    rng = random.Random(0)
    with pytest.raises((AssertionError, verifier.ToolFault)):
        for _ in range(300):
            check(kind, rng, write)
