"""A short run of the fuzzer, and proof that it can fail."""

import sys
from collections import Counter

import pytest

import verifier
from fuzz import asking, certificates, readers, trials
from fuzz.cases import KINDS
from verifier.engines.solvers.answers import Safe
from verifier.kernel.obligations import obligations

pytestmark = [
    pytest.mark.skipif(sys.platform == "win32", reason="uses a timer of processor time"),
    # An engine's time may run out while BDDs in pure Python are being freed.
    pytest.mark.filterwarnings(
        "ignore::pytest.PytestUnraisableExceptionWarning", "ignore:.*decref"
    ),
]


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_no_engine_disagrees_with_brute_force(kind, tmp_path):
    numbers = range(2 + KINDS[kind][1] // 5)
    # A translation has no engine to ask alone, so it always goes to the whole command.
    tallies = [trials.trial(number, [kind], 0.1, tmp_path) for number in numbers]
    tally = sum(tallies, Counter())
    assert not [what for what in tally if "FAILED" in what], tmp_path
    # An engine that never answers would pass for one that is never wrong.
    outcomes = [what.rpartition(": ") for what in tally if not what.startswith("case")]
    right = {engine for engine, _, outcome in outcomes if outcome == "right"}
    assert right >= {engine for engine, _, _ in outcomes} != set()


@pytest.mark.slow
def test_only_located_errors_come_out_of_the_readers(tmp_path):
    tally = sum((readers.trial(number, tmp_path) for number in range(1500)), Counter())
    assert {what.split(": ")[1] for what in tally} == {"read", "refused"}, tmp_path


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["programs", "circuit"])
def test_a_wrong_proof_is_shrunk_into_a_spec(kind, monkeypatch, tmp_path):
    monkeypatch.setattr(asking, "SAFETY_ENGINES", {"a liar": lambda *_: Safe("a lie")})
    number = next(
        number
        for number in range(50)
        if any("FAILED" in what for what in trials.trial(number, [kind], 0, tmp_path))
    )
    spec = tmp_path / str(number) / "failure.toml"
    assert spec.read_text().startswith("# a liar FAILED with a wrong answer")
    assert max(path.stat().st_size for path in spec.parent.iterdir() if path != spec) < 60
    # The real engines meet what the spec expects.
    assert verifier.check(spec).verdict == "proved"


@pytest.mark.slow
@pytest.mark.parametrize("source", certificates.SOURCES)
def test_no_certificate_of_a_false_claim_is_accepted(source, tmp_path):
    numbers = range(1 if source in certificates.WIDE_SOURCES else 3)
    tally = sum((certificates.trial(number, [source], tmp_path) for number in numbers), Counter())
    assert not [what for what in tally if "FAILED" in what], tmp_path
    assert tally[f"{source}: accepted"] and tally[f"{source}: rejected"]


@pytest.mark.slow
@pytest.mark.parametrize("source", ["attractors", "circuit"])
def test_a_kernel_that_skips_an_obligation_is_caught(source, monkeypatch, tmp_path):
    monkeypatch.setattr(certificates, "obligations", lambda *given: obligations(*given)[:-1])
    tallies = (certificates.trial(number, [source], tmp_path) for number in range(30))
    assert any(f"{source}: FAILED by accepting" in tally for tally in tallies)
    assert verifier.recheck(next(tmp_path.iterdir())).verdict == "refuted"
