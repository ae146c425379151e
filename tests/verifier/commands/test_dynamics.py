"""Halting, fixed points, attractors and transient time."""

import csv
import os
import random
import re
from collections import Counter

import pytest

import brute_force
import generators
import verifier
from bnlogic.aig.aig import Aig, Circuit
from bnlogic.lowering.dynamics import LoweredModel
from bnlogic.models.fixing import from_any_state
from support import CASES, SPECS, cli, cli_json, conjunction, counter, held, model, xor
from verifier.engines.attractors.convergence import StraySearch
from verifier.engines.attractors.frames import SettlingFrames
from verifier.engines.solvers.sat import Solver
from verifier.engines.solvers.simulation import exhaustive_batches

SEEDS = range(int(os.environ.get("PROPERTY_SEEDS", "16")))
ENGINES = ["auto", "sat", "bdd"]


KINDS = generators.FOR_DYNAMICS


def random_case(kind, seed, write, limit_effort):
    rng = random.Random(f"{kind.__name__} {seed}")
    text = kind(rng)
    if seed % 2:
        # Leave the work to SAT, splitting, the counter and squaring.
        limit_effort({"attractors.conflicts": 0}, simulation=False)
        if not text.startswith("system"):
            limit_effort({"counting.enumerated": 0})
    if seed % 4 == 3:
        limit_effort({"counting.ganak": 0})
    return rng, model(text), write("m.nn" if text.startswith("system") else "m.bnl", text)


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", KINDS)
def test_every_answer_agrees_with_brute_force(kind, seed, write, limit_effort):
    rng, subject, path = random_case(kind, seed, write, limit_effort)
    few_states = (
        not hasattr(subject, "nodes") or subject.system.member_count ** len(subject.names) < 3000
    )
    all_states = few_states and rng.random() < 0.3
    truth = brute_force.long_run(from_any_state(subject) if all_states else subject)
    options = {"all_states": all_states, "engine": ENGINES[seed % 3], "timeout": 120}
    limit = rng.choice([0, 2, 1000])

    found = verifier.attractors(path, basins=True, limit=limit, **options)
    assert found.by_period == Counter(map(len, truth.basins))
    assert (found.count, found.start_count) == (len(truth.basins), len(truth.times))
    assert [x.period for x in found.attractors] == sorted(map(len, truth.basins))[:limit]
    by_first_state = {cycle[0]: cycle for cycle in truth.basins}
    for each in found.attractors:
        states = tuple(tuple(state.values()) for state in each.states)
        cycle = by_first_state.pop(states[0])
        assert (states, each.basin) == (cycle[:limit], truth.basins[cycle])

    fixed = verifier.fixed_points(path, limit=limit, **options)
    assert fixed.count == found.by_period.get(1, 0)
    assert len(fixed.states) == min(limit, fixed.count)
    assert all((tuple(state.values()),) in truth.basins for state in fixed.states)

    slowest = verifier.transient(path, **options)
    assert slowest.time == max(truth.times.values()) == truth.times[tuple(slowest.witness.values())]


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", KINDS)
def test_halting_agrees_with_brute_force(kind, seed, write, limit_effort):
    rng, subject, path = random_case(kind, seed, write, limit_effort)
    if rng.random() < 0.6:
        text = re.sub("attention .*", "attention fixpoint", path.read_text())
        subject, path = model(text), write(path.name, text)
    failing = [x for x in brute_force.start_inputs(subject) if not brute_force.halts_on(subject, x)]
    result = verifier.halting(path, engine=ENGINES[seed % 3], timeout=120)
    if failing:
        assert tuple(result.counterexample.input.values()) in failing
    else:
        assert (result.verdict, result.time) == (
            "proved",
            max(brute_force.long_run(subject).times.values()),
        )


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", [generators.holding, generators.boolean_network])
def test_one_run_for_each_signature_gives_the_answer(kind, seed):
    subject = model(kind(random.Random(f"signature {seed}")))
    search = StraySearch(LoweredModel(subject).dynamics(), {}, lambda _: None, until_cycle=False)
    assert search.by_signature()
    truth = brute_force.long_run(subject)
    assert search.seen.time == max(truth.times.values())
    assert search.seen.periods.keys() == set(map(len, truth.basins))


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", [generators.holding, generators.boolean_network])
def test_still_latches_and_splitting_together_give_the_answer(kind, seed, write, limit_effort):
    limit_effort(
        {"attractors.conflicts": 0, "attractors.sample_lanes": 1, "attractors.few_held": 1}
    )
    text = kind(random.Random(f"still {seed}"))
    truth = brute_force.long_run(model(text))
    path = write("m.nn" if text.startswith("system") else "m.bnl", text)
    assert verifier.attractors(path, engine="sat").by_period == Counter(map(len, truth.basins))
    assert verifier.transient(path, engine="sat").time == max(truth.times.values())


@pytest.mark.parametrize("limit", [0, 1000])
def test_held_raw_numbers_have_a_fixed_point_each(limit, write):
    text = held(8) + "print x0, x1, x2, x3, x4, x5\nsystem 1 1 2\nraw 1 1"
    found = verifier.attractors(write("m.bnl", text), engine="sat", limit=limit)
    assert found.by_period == {1: len(brute_force.long_run(model(text)).basins)}


@pytest.mark.slow
def test_a_network_that_holds_eleven_million_inputs_has_a_fixed_point_for_each():
    result = verifier.attractors(SPECS / "neuron.nn", engine="sat", limit=1)
    assert result.by_period == {1: 3421**2}


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", [generators.program, generators.boolean_network])
def test_settled_latches_change_no_answer(kind, seed, write, limit_effort):
    limit_effort(
        {"attractors.few_held": -1, "attractors.effort_before_settling": 0}, simulation=False
    )
    text = kind(random.Random(f"settling {seed}"))
    truth, path = brute_force.long_run(model(text)), write("m.bnl", text)
    assert verifier.transient(path, engine="sat").time == max(truth.times.values())
    assert verifier.attractors(path, engine="sat").by_period == Counter(map(len, truth.basins))


@pytest.mark.parametrize("seed", SEEDS)
def test_settling_frames_hold_the_states_of_all_runs(seed, limit_effort):
    limit_effort({"attractors.density_lanes": 1})
    system, aig = (
        LoweredModel(model(generators.boolean_network(random.Random(seed)))).dynamics(),
        Aig(),
    )
    parameters = aig.leaves(system.parameter_count)
    frames = SettlingFrames(system, aig, parameters, Solver(aig))
    (batch,) = exhaustive_batches(len(parameters))
    state = system.start.evaluate(batch.parameters, batch.mask)
    for round in range(20):
        circuit = Circuit(aig, parameters, frames[round])
        assert circuit.evaluate(batch.parameters, batch.mask) == state
        state = system.step.evaluate(state, batch.mask)


@pytest.mark.parametrize(
    ("rules", "closed"),
    [
        ("b :- a", True),
        ("b :- 1\nb^0 = 1", True),
        ("b :- a\nb^0 = 0", False),
        ("b :- 1\nb^0 = 0", False),
    ],
)
def test_a_proof_about_one_round_is_reused_only_where_any_round_can_be_the_first(rules, closed):
    assert LoweredModel(model(f"a :- !b\n{rules}")).dynamics().starts_are_closed == closed


NEEDLE = conjunction(40, "x")
TIMER = held(40) + "t1 :- 1\nt2 :- t1\nt1^0 = 0\nt2^0 = 0\n"


@pytest.mark.slow
@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("ending", "expected"),
    [
        ("attention when t2", 2),
        ("attention every 1 from 2", 2),
        ("attention every 1 from 3", ("silent-fixed-point", 2)),
        (f"attention when t2 | t1 & {NEEDLE} & !y\ny :- y", ("early-output", 1)),
        (f"attention when t2 & !({NEEDLE} & !y)\ny :- y", ("silent-fixed-point", 2)),
        (f"b :- t2 & !b & {NEEDLE} & !y\ny :- y\nb^0 = 0\nattention fixpoint", ("cycle", 2)),
    ],
)
def test_reasons_for_not_halting(ending, expected, engine, write):
    result = verifier.halting(write("a.bnl", TIMER + ending), engine=engine)
    example = result.counterexample
    assert ((example.reason, example.round) if example else result.time) == expected


def sticking(bits):
    top = conjunction(bits, "c")
    return re.sub(r"(c\d+) :- (.*)", rf"\1 :- \2 | {top}", counter(bits))


@pytest.mark.slow
def test_long_runs_are_not_followed_round_by_round(write):
    wrapping = write("wraps.bnl", counter(40) + "attention fixpoint")
    assert verifier.attractors(wrapping, timeout=120).by_period == {2**40: 1}
    example = verifier.halting(wrapping, timeout=120).counterexample
    assert (example.reason, example.round, example.replayed) == ("cycle", 0, False)
    for attention in ("fixpoint", f"when {conjunction(40, 'c')}"):
        path = write("sticks.bnl", f"{sticking(40)}attention {attention}")
        assert verifier.halting(path, timeout=120).time == 2**40 - 1


@pytest.mark.slow
def test_a_schedule_with_gaps_is_refuted_however_long_the_run(write, limit_effort):
    limit_effort({"replay.rounds": 1000})
    path = write("a.bnl", f"{sticking(20)}attention every 2 when {conjunction(20, 'c')}")
    example = verifier.halting(path, timeout=120).counterexample
    assert (example.reason, example.round, example.replayed) == (
        "silent-fixed-point",
        2**20 - 1,
        False,
    )


def test_counts_come_without_listing(write):
    result = verifier.attractors(write("a.bnl", held(100) + "b :- !b"), basins=True, limit=2)
    assert (result.by_period, result.truncated) == ({2: 2**100}, True)
    assert [each.basin for each in result.attractors] == [2, 2]


@pytest.mark.slow
def test_a_long_chain(write):
    text = "s0 :- 0\n" + "".join(f"s{at} :- s{at - 1}\n" for at in range(1, 1000))
    assert verifier.transient(write("a.bnl", text), timeout=120).time == 1000


@pytest.mark.slow
def test_out_of_time_is_unknown_and_no_partial_count(write):
    rng, names = random.Random(1), [f"v{at}" for at in range(200)]
    rules = [f"{x} :- {xor(rng.choice(names), ' & '.join(rng.sample(names, 2)))}" for x in names]
    path = write("a.bnl", "\n".join(rules))
    status, report = cli_json("attractors", path, "--timeout", 2)
    assert (status, report["count"], report["by_period"], report["attractors"]) == (
        3,
        None,
        None,
        [],
    )


@pytest.mark.slow
@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("name", "by_period", "time"),
    [
        ("const.bnet", {4: 1}, 1),
        ("wide.bnet", {1: 2**70}, 1),
        ("true.bnet", {1: 1}, 2),
        ("threshold.sbml", {2: 1}, 0),
    ],
)
def test_cases(name, by_period, time, engine):
    found = verifier.attractors(CASES / name, engine=engine)
    assert (found.by_period, verifier.transient(CASES / name, engine=engine).time) == (
        by_period,
        time,
    )
    assert verifier.fixed_points(CASES / name, engine=engine).count == by_period.get(1, 0)
    assert name != "const.bnet" or {state["k"] for state in found.attractors[0].states} == {1}


@pytest.mark.slow
def test_json_fields():
    status, report = cli_json("attractors", "three_rules.bnl", "--basins", "--limit", 3)
    assert (status, report["count"], report["by_period"]) == (0, 2, {"1": 1, "4": 1})
    assert (report["update"], report["start_count"], report["truncated"]) == (
        "synchronous",
        8,
        True,
    )
    assert [(x["period"], len(x["states"]), x["basin"]) for x in report["attractors"]] == [
        (1, 1, 2),
        (4, 3, 6),
    ]
    assert cli_json("fixed-points", "three_rules.bnl")[1]["states"] == [
        {"X": "0", "Y": "1", "Z": "0"}
    ]
    assert cli_json("transient", "blinker.bnl", "--all-states")[1]["witness"].keys() == {
        "X",
        "Y",
        "Z",
    }
    status, report = cli_json("halting", "three_rules.bnl")
    assert (status, report["counterexample"]["reason"], report["time"]) == (1, "early-output", None)
    assert cli(*report["counterexample"]["replay"]).returncode == 0


@pytest.mark.slow
def test_an_attractor_on_the_terminal():
    assert cli("attractors", "three_rules.bnl").stdout.endswith(
        "  attractor 2: period 4\n    round 0 1 2 3\n"
        "    X     0 0 1 1\n    Y     0 1 1 0\n    always 1: Z\n"
    )


@pytest.mark.slow
def test_a_cycle_that_is_cut_short_has_no_always(write):
    shown = cli("attractors", write("c.bnl", counter(6))).stdout
    assert "always" not in shown
    assert "in all these 0: c5" in shown


@pytest.mark.slow
def test_a_knock_out_is_part_of_the_result():
    assert "fixed    LacI = 0" in cli("attractors", "toggle.bnet", "--fix", "LacI=0").stdout
    assert cli_json("attractors", "toggle.bnet", "--fix", "LacI=0")[1]["fix"] == {"LacI": "0"}


def test_csv_is_not_written_as_a_workbook(tmp_path):
    with pytest.raises(verifier.InputError, match="writes text"):
        verifier.attractors(SPECS / "toggle.bnet", csv=tmp_path / "out.xlsx")


def test_csv_keeps_names_as_text(write, tmp_path):
    path = write("a.bnl", '"=1+1" :- !"=1+1"\n"a,b" :- 1')
    verifier.attractors(path, csv=tmp_path / "out.csv")
    assert list(csv.reader((tmp_path / "out.csv").read_text().splitlines())) == [
        ["attractor", "period", "round", "'=1+1", "a,b"],
        ["1", "2", "0", "0", "1"],
        ["1", "2", "1", "1", "1"],
    ]


@pytest.mark.slow
def test_fix_sets_the_rule_and_the_initial_value(tmp_path):
    path = SPECS / "three_rules.bnl"
    found = verifier.attractors(path, fix="Z=0", basins=True)
    assert (found.start_count, [(x.states, x.basin) for x in found.attractors]) == (
        4,
        [(({"X": 0, "Y": 1, "Z": 0},), 4)],
    )
    assert verifier.transient(path, fix={"Z": 0}, all_states=True).time == 3
    assert verifier.info(path, fix="Z=0,X=1").inputs == ("Y",)
    runs = [verifier.run(SPECS / "neuron.nn", x, fix=y) for x, y in (("1", "b=-2"), ("1,-2", None))]
    assert runs[0].outputs == runs[1].outputs
    assert (
        verifier.equiv(SPECS / "and.bnl", SPECS / "and_saturated.nn", fix="a=0").verdict == "proved"
    )
    _, report = cli_json("equiv", "and.bnl", "and_saturated.nn", "--fix", "a=1")
    assert cli_json(*report["counterexample"]["replay"][1])[1]["outputs"][0]["value"] == ["0.5"]
    verifier.translate(SPECS / "neuron.nn", tmp_path / "n.bnl", prove=False)
    assert verifier.info(tmp_path / "n.bnl", fix="b=-2").inputs[-1].startswith("a_")


@pytest.mark.parametrize(
    ("fix", "message"),
    [("z=0", "did you mean `Z`"), ("Z=2", "0 or 1"), ("Z", "has no value"), ("Z=0,Z=1", "twice")],
)
def test_bad_fixes(fix, message):
    with pytest.raises(verifier.InputError, match=f"--fix: .*{message}"):
        verifier.attractors(SPECS / "three_rules.bnl", fix=fix)
