"""`verify prove`, and `verify equiv` with an assumption or a tolerance, against brute force."""

import os
import random
from fractions import Fraction
from itertools import product

import pytest

import brute_force
import generators
import verifier
from bnlogic.models.network import Network
from bnlogic.numbers.ieee import NAN, covering, is_finite, real
from bnlogic.numbers.rounding import converted
from support import SPECS, cli, cli_json, counter, model

SEEDS = range(int(os.environ.get("PROPERTY_SEEDS", "4")))
WAYS = ["auto", "sat", "bdd", "bounds"]
DECAY = SPECS / "decay.nn"


@pytest.fixture(params=WAYS)
def engine(request, limit_effort, tiny_formats):
    """Sampling is off, so that the engines answer. With `bounds`, so are searches and circuits."""
    limit_effort(simulation=False)
    if request.param != "bounds":
        return request.param
    limit_effort({"bounds.searches": 0, "bounds.seconds_alone": 30})
    return "auto"


@pytest.mark.slow
@pytest.mark.parametrize("kind", generators.FOR_PROPERTIES)
@pytest.mark.parametrize("seed", SEEDS)
def test_properties_against_brute_force(seed, kind, engine, write):
    rng = random.Random(f"prove {seed} {engine}")
    subject, path = (
        model(text := kind(rng)),
        write("m.nn" if text.startswith("system") else "m.bnl", text),
    )
    assume = generators.claim(rng, subject, subject.input_names)
    runs = brute_force.admitted_runs(subject, assume)
    if not runs:
        with pytest.raises(verifier.InputError, match="empty"):
            verifier.prove(path, assume=assume, always="true", engine=engine)
        return
    claims = [generators.claim(rng, subject, list(subject.names))]
    last = [state[-1] for run in runs.values() for _, state in run if is_finite(state[-1])]
    if isinstance(subject, Network) and last:
        claims += [f"{subject.names[-1]} {x} {real(max(last))}" for x in ("<=", "<")]
    for always in claims:
        failures = brute_force.failing_rounds(subject, always, runs)
        result = verifier.prove(path, assume=assume, always=always, engine=engine)
        assert result.verdict == ("refuted" if any(failures.values()) else "proved"), always
        if example := result.counterexample:
            assert failures[tuple(example.input.values())][0] == example.round
        else:
            assert any("vacuous" in note for note in result.notes) != any(runs.values())


def agrees(ours, theirs, within, same_argmax):
    a, b = (
        [x if x == NAN or not is_finite(x) else Fraction(real(x)) for x in side]
        for side in (ours, theirs)
    )
    if within is None and not same_argmax:
        return a == b
    if NAN in a + b:
        return False
    pairs = zip(a, b, strict=True)
    near = within is None or all(
        x == y or (is_finite(x) and is_finite(y) and abs(x - y) <= within) for x, y in pairs
    )
    return near and (not same_argmax or a.index(max(a)) == b.index(max(b)))


@pytest.mark.slow
@pytest.mark.parametrize("recurs", [False, True])
@pytest.mark.parametrize("seed", SEEDS)
def test_pairs_against_brute_force(seed, recurs, engine, write):
    rng = random.Random(f"pairs {seed}")
    base = (
        generators.network(rng, (2, 1, 2), 1, 2)
        if recurs
        else generators.layered(rng, (2, 1, 2), 1, (2, 2))
    )
    variants = [
        base,
        base.replace("2 1 2", "3 2 2", 1),
        *(generators.in_format(base, rng, x) for x in ("float5", "float6")),
    ]
    texts = rng.choice(variants), rng.choice([*variants, generators.mutant(variants[-1], rng)])
    (left, right), paths = map(model, texts), [write(f"{at}.nn", x) for at, x in enumerate(texts)]
    assume, rounds = rng.choice([None, generators.claim(rng, left, ["v0"])]), rng.random() < 0.5
    members = covering(left.numbers, right.numbers).members()
    inputs = [
        x for x in members if rounds or all(real(x) in each.numbers for each in (left, right))
    ]
    if assume:
        inputs = [x for x in inputs if brute_force.condition(assume, left, ["v0"]).holds([x])]
    if not inputs:
        return
    runs = {
        x: [brute_force.outputs(each, [converted(each.numbers, x)]) for each in (left, right)]
        for x in inputs
    }
    for within, same_argmax in (
        (None, False),
        (rng.choice([0, Fraction(1, 3), 1, 4]), False),
        (None, True),
    ):
        differing = {
            real(x)
            for x, (ours, theirs) in runs.items()
            for a, b in ((ours[at], theirs[at]) for at in range(60))
            if (a is None) != (b is None) or (a and not agrees(a[1], b[1], within, same_argmax))
        }
        options = {"within": within, "same_argmax": same_argmax, "round_inputs": rounds}
        result = verifier.equiv(*paths, assume=assume, engine=engine, **options)
        assert result.verdict == ("refuted" if differing else "proved"), options
        assert not differing or real(result.counterexample.input["v0"]) in differing


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4 * len(SEEDS)))
def test_programs_under_an_assumption(seed, write):
    rng = random.Random(f"assume {seed}")
    text = generators.program(rng, inputs=3)
    texts = text, generators.mutant(text, rng)
    assume, wrong = (
        generators.formula(rng, ["v0", "v1", "v2"], 1),
        brute_force.compare(*map(model, texts)).differences,
    )
    admitted = set(
        filter(
            brute_force.condition(assume, model(text), ["v0", "v1", "v2"]).holds,
            product((0, 1), repeat=3),
        )
    )
    paths = [write(f"{at}.bnl", x) for at, x in enumerate(texts)]
    if admitted:
        assert verifier.equiv(*paths, assume=assume).verdict == (
            "refuted" if admitted & wrong.keys() else "proved"
        )


@pytest.mark.slow
def test_an_assumption_on_a_translation(write, tmp_path):
    text = "system 3 2 2\na :- a\ny :- relu(0.75*a)\ny^0 = 0\nprint y"
    verifier.translate(write("n.nn", text), tmp_path / "n.bnl")
    paths = tmp_path / "n.bnl", write("linear.nn", text.replace("relu", "identity"))
    assert verifier.equiv(*paths, assume="a >= 0").verdict == "proved"
    assert verifier.equiv(*paths, assume="a >= -0.125").counterexample.input["a"] < 0


def test_a_recurrent_network_in_float32():
    result = verifier.prove(DECAY, assume="0 <= x & x <= 1", always="0 <= s & s <= 10.5")
    assert (result.verdict, result.method) == ("proved", "intervals that no round leaves")
    example = verifier.prove(DECAY, assume="0 <= x & x <= 1", always="s <= 9.9").counterexample
    assert (example.input, example.round) == ({"x": 1}, 44)


@pytest.mark.slow
def test_one_float_among_a_billion(write):
    rules = "up :- relu(x - 0.3)\ndown :- relu(0.3 - x)\ny :- heaviside(1e-9 - up - down)"
    path = write("n.nn", f"system float32\nx :- x\n{rules}\nup^0 = 1\ndown^0 = 1\ny^0 = 0")
    example = verifier.prove(path, assume="x >= 0 & x <= 1", always="y == 0").counterexample
    assert example.input == {"x": Fraction(10066330, 2**25)}
    assert verifier.prove(path, assume="x >= 0 & x <= 0.3", always="y == 0").verdict == "proved"


def test_underflow_without_subnormals(write):
    rules = "x :- x\nh :- 1/1024*x\ny :- 1024*h - x\nh^0 = 0\ny^0 = 0\nattention rounds 2"
    path = write("n.nn", f"system 11 4 2\n{rules}")
    assert verifier.prove(path, assume="x >= -1 & x <= 1", always="y <= 0.005").verdict == "refuted"


def test_a_point_that_is_no_double(write):
    path = write("n.nn", "system 2 1 10\nx :- x\ny :- 3*x\ny^0 = 0")
    assert verifier.prove(path, assume="x == 0.1", always="y <= 0.3").verdict == "proved"


@pytest.mark.slow
def test_sat_gets_what_bounds_leave(write):
    path = write(
        "n.nn", "system float16\nx :- x\nz :- z\ny :- relu(x + z)\ny^0 = 0\nattention rounds 1"
    )
    result = verifier.prove(path, assume="z >= 0", always="y >= x")
    assert (result.verdict, result.method) == ("proved", "linear bounds, then bit-blasting")


@pytest.mark.slow
def test_a_nan_violates_whatever_is_claimed_of_it(write):
    path = write("n.nn", "system float16\nx :- x\ny :- 2*x - 2*x\nz :- 0\ny^0 = 0\nz^0 = 0")
    for always in ("y <= 1", "!(y > 1)", "y != 5", "z == 0 | y == 0"):
        assert str(verifier.prove(path, always=always).counterexample.state["y"]) == "nan"
    assert verifier.prove(path, always="z == 0").verdict == "proved"
    assert verifier.equiv(path, path).verdict == "proved"
    assert verifier.equiv(path, path, within=1).verdict == "refuted"
    assert verifier.equiv(path, path, same_argmax=True).verdict == "refuted"


@pytest.mark.slow
def test_the_command_line(write, tmp_path):
    flags = "--assume", "X", "--assume", "!Y", "--always", "!X | Z"
    status, report = cli_json("prove", "three_rules.bnl", *flags, "--report", tmp_path / "r.html")
    example = report["counterexample"]
    assert (status, example["input"], example["round"]) == (1, {"X": "1", "Y": "0", "Z": "0"}, 0)
    assert example["value"] == ["1", "0", "0"]
    assert cli(*example["replay"]).returncode == 0
    assert "REFUTED" in (tmp_path / "r.html").read_text()
    done = cli("prove", DECAY, "--assume", "x <= 0", "--always", "s == 0")
    assert (done.returncode, "numbers  float32, sum fused" in done.stdout) == (0, True)
    _, report = cli_json("prove", write("c.bnl", counter(60)), "--always", "!c59", "--timeout", 2)
    assert (report["verdict"], report["established"][:20]) == ("unknown", "it holds up to round")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "either --always"),
        ({"always": "S > 0"}, "--always:1:1: `S` is not in .* did you mean `s`"),
        ({"always": "s"}, "--always:1:2: expected a comparison"),
        ({"always": "0 < s < 1"}, "two sides"),
        ({"always": " "}, "no formula"),
        ({"always": "s > 0", "assume": "s > 0"}, "`s` is not an input"),
        ({"always": "s > 0", "assume": "x > 1 & x < 1"}, "empty: no real number .* `x`"),
        ({"always": "s > 0", "assume": "x != x"}, "empty"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(verifier.InputError, match=message):
        verifier.prove(DECAY, **options)


@pytest.mark.slow
@pytest.mark.parametrize(
    "flags", ["--within 1", "--same-argmax", "--round-inputs", "--system float16", "--assume a&!a"]
)
def test_flags_that_do_not_apply(flags):
    assert cli("equiv", SPECS / "and.bnl", SPECS / "and.nn", *flags.split()).returncode == 2


def test_an_equality_between_sums_comes_with_a_note(write):
    path = write("m.nn", "system 2 1 2\na :- a\nb :- b")
    for assume, count in (("a == 0 | a + b == 0.3", 1), ("a == 0", 0)):
        result = verifier.prove(path, assume=assume, always="a == 0")
        assert (result.verdict, sum("taken exactly" in x for x in result.notes)) == (
            "proved",
            count,
        )
