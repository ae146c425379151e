"""`--where`, `--assume`, `--show`, `--by`, `--ends-in`, `reach` and `screen`, by brute force."""

import csv
import os
import random
from collections import Counter
from fractions import Fraction
from itertools import combinations, product

import pytest

import brute_force
import generators
import verifier
from bnlogic.models.fixing import with_fixed
from support import SPECS, cli, cli_json, conjunction, counter, held, model
from verifier import InputError

SEEDS = range(int(os.environ.get("PROPERTY_SEEDS", "12")))
ENGINES = ["auto", "sat", "bdd"]
PROGRAMS = [generators.boolean_network, generators.program]


def cycle_of(subject, state):
    states, entry = brute_force.path_of(subject, state)
    return frozenset(states[entry:])


class Case:
    """A random model, with an assumption that is none, sets some inputs, or is any formula."""

    def __init__(self, kind, seed, limit_effort):
        self.rng = rng = random.Random(f"phenotypes {kind.__name__} {seed}")
        text = kind(rng)
        self.subject = subject = model(text)
        self.is_network = text.startswith("system")
        self.model = verifier.parse(text, "nn" if self.is_network else "bnl")
        self.options = {"engine": ENGINES[seed % 3], "timeout": 120}
        if seed % 2:
            limit_effort({"counting.enumerated": 2**34 * self.is_network}, simulation=False)
        names, self.inputs = subject.input_names, list(brute_force.start_inputs(subject))
        cube = " & ".join(rng.choice(["", "!"]) + x for x in names[:: rng.randint(2, 3)])
        self.assume = rng.choice([None, generators.claim(rng, subject, names), cube or None])
        if self.is_network and self.assume == cube:
            self.assume = None
        holds = brute_force.condition(self.assume or "true", subject, names).holds
        if admitted := list(filter(holds, self.inputs)):
            self.inputs = admitted
        else:
            self.assume = None
        self.starts = [subject.start_state(x) for x in self.inputs]

    def formula(self):
        text = generators.claim(self.rng, self.subject, self.subject.names)
        return text, brute_force.condition(text, self.subject, self.subject.names).holds


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", [*PROGRAMS, generators.on_forms, generators.small_network])
def test_where_assume_and_groups(kind, seed, limit_effort):
    case = Case(kind, seed, limit_effort)
    subject, (where, holds) = case.subject, case.formula()
    if case.rng.random() < 0.3:
        where, holds = None, lambda _: True
    basins = Counter(cycle_of(subject, x) for x in case.starts)
    basins = {cycle: size for cycle, size in basins.items() if all(map(holds, cycle))}
    options = case.options | {"where": where, "assume": case.assume}

    found = verifier.attractors(case.model, basins=True, limit=3, **options)
    assert (found.by_period, found.start_count) == (Counter(map(len, basins)), len(case.starts))
    for each in found.attractors:
        assert each.basin == basins[cycle_of(subject, each.states[0].values())]
    if case.is_network:
        return

    variables = range(len(subject.names))
    by = [x for x in variables if subject.keeps_value(x)][: case.rng.randint(0, 2)]
    show = case.rng.sample(variables, min(3, len(variables)))
    options |= {"by": [subject.names[x] for x in by] or None}
    options |= {"show": ",".join(subject.names[x] for x in show)}
    groups = {}
    for cycle in basins:
        values = [{state[x] for state in cycle} for x in by + show]
        groups.setdefault(tuple(min(x) if len(x) == 1 else "changing" for x in values), []).append(
            cycle
        )
    grouped = verifier.attractors(case.model, basins=True, **options)
    assert {
        (*x.inputs.values(), *x.shown.values()): (x.count, x.share) for x in grouped.groups
    } == {
        key: (len(cycles), Fraction(sum(map(basins.get, cycles)), len(case.starts)))
        for key, cycles in groups.items()
    }
    fixed = verifier.fixed_points(case.model, **options)
    assert {(*x.inputs.values(), *x.shown.values()): x.count for x in fixed.groups} == Counter(
        key for key, cycles in groups.items() for cycle in cycles if len(cycle) == 1
    )


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", [*PROGRAMS, generators.small_network])
def test_ends_in_and_reach(kind, seed, limit_effort):
    case = Case(kind, seed, limit_effort)
    subject = case.subject
    runs = dict(
        zip(case.inputs, (brute_force.path_of(subject, x) for x in case.starts), strict=True)
    )

    def ends_well(holds):
        return all(holds(x) for states, entry in runs.values() for x in states[entry:])

    def first_round(holds):
        rounds = (at for states, _ in runs.values() for at, x in enumerate(states) if holds(x))
        return min(rounds, default=None)

    # Most random formulas fail at once. Those that hold only late are the ones that test a prover.
    formulas = [case.formula() for _ in range(60)]
    late = max(formulas, key=lambda x: (ends_well(x[1]), first_round(lambda y: not x[1](y)) == 0))
    for formula, holds in (formulas[0], late):
        result = verifier.prove(case.model, ends_in=formula, assume=case.assume, **case.options)
        assert result.verdict == ("proved" if ends_well(holds) else "refuted")
        if example := result.counterexample:
            states, entry = runs[tuple(example.input.values())]
            assert [tuple(x.values()) for x in example.lasso.states] == states
            assert example.lasso.entry == entry <= example.round
            assert not holds(states[example.round])

    goal, holds = max(
        formulas, key=lambda x: 1.5 * (seed % 2) if (y := first_round(x[1])) is None else y
    )
    result = verifier.reach(case.model, to=goal, from_=case.assume, **case.options)
    assert (result.round, result.shortest) == (first_round(holds), result.proved)
    assert result.verdict == ("refuted" if result.round is None else "proved")
    if result.proved:
        states, _ = runs[tuple(result.witness.values())]
        assert [tuple(x.values()) for x in result.states] == states[: result.round + 1]


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", PROGRAMS)
def test_screen(kind, seed, limit_effort):
    case = Case(kind, seed, limit_effort)
    subject = case.subject

    def works(holds, forced):
        mutant = with_fixed(subject, forced)
        starts = {tuple(forced.get(at, x) for at, x in enumerate(each)) for each in case.starts}
        return all(holds(x) for start in starts for x in cycle_of(mutant, start))

    formula, holds = min((case.formula() for _ in range(4)), key=lambda x: works(x[1], {}))
    among, expected = (
        sorted(case.rng.sample(range(len(subject.names)), min(5, len(subject.names)))),
        [],
    )
    for size in range(3):
        for variables, values in product(combinations(among, size), product((0, 1), repeat=size)):
            forced = dict(zip(variables, values, strict=True))
            if not any(x.items() <= forced.items() for x in expected) and works(holds, forced):
                expected.append(forced)
    names = [subject.names[x] for x in among]
    result = verifier.screen(
        case.model, ends_in=formula, size=2, among=names, assume=case.assume, **case.options
    )
    assert result.proved
    assert list(result.sets) == [
        {subject.names[x]: y for x, y in each.items()} for each in expected
    ]


@pytest.mark.parametrize("start", ["", "y^0 = 0\n"])
def test_one_start_in_a_million_million_that_ends_elsewhere(start):
    needle = verifier.parse(
        f"{held(40)}y :- {conjunction(40, 'x').replace('x1 ', '!x1 ')}\n{start}", "bnl"
    )
    example = verifier.prove(needle, ends_in="!y", engine="sat").counterexample
    assert [example.input[f"x{at}"] for at in range(3)] == [1, 0, 1]
    found = verifier.screen(needle, ends_in="!y", only="knock-outs", among="x0, x1, y")
    assert found.sets == ({"x0": 0}, {"y": 0})


def test_a_lasso_that_is_too_long_to_replay(limit_effort):
    limit_effort({"ends_in.replayed_rounds": 100})
    lasso = verifier.prove(verifier.parse(counter(12), "bnl"), ends_in="c0").counterexample.lasso
    assert (lasso.entry, lasso.period, lasso.replayed) == (0, 4096, False)


def test_groups_are_counted_without_listing(tmp_path):
    subject = verifier.parse(held(100) + "b :- !b & x0\nc :- x1 | b", "bnl")
    result = verifier.attractors(subject, show="c", by="x0", basins=True, csv=tmp_path / "g.csv")
    rows = [["0", "0"], ["0", "1"], ["1", "1"], ["1", "changing"]]
    assert list(csv.reader((tmp_path / "g.csv").read_text().splitlines())) == [
        ["x0", "c", "count", "basin", "share"],
        *([*row, str(2**98), str(2**100), "0.25"] for row in rows),
    ]
    assert result.to_frame().loc[(1, "changing"), "count"] == 2**98


def test_a_cycle_that_is_cut_to_one_state_is_no_fixed_point():
    text = str(verifier.attractors(verifier.parse("a :- !a", "bnl"), limit=1))
    assert "period 2; 1 of 2 states are shown\n    in round 0, 0: a" in text


def test_statuses_and_json(tmp_path):
    status, report = cli_json("reach", "three_rules.bnl", "--from", "!X & !Y & Z", "--to", "X & Y")
    assert (status, report["round"], report["states"][0]) == (0, 2, {"X": "0", "Y": "0", "Z": "1"})
    done = cli(
        "reach", "three_rules.bnl", "--from", "Z", "--to", "!Z", "--report", tmp_path / "r.html"
    )
    assert (done.returncode, done.stdout.split()[0]) == (1, "UNREACHABLE")
    status, report = cli_json("prove", "three_rules.bnl", "--ends-in", "!Z")
    assert (status, report["counterexample"]["lasso"]["period"]) == (1, 4)
    assert cli_json("screen", "three_rules.bnl", "--ends-in", "!X")[1]["sets"] == [
        {"X": "0"},
        {"Y": "0"},
        {"Z": "0"},
    ]


@pytest.mark.parametrize(
    ("function", "file", "arguments", "message"),
    [
        ("attractors", "three_rules.bnl", {"show": "x"}, "did you mean `X`"),
        ("attractors", "three_rules.bnl", {"show": "X Y"}, "commas"),
        ("attractors", "three_rules.bnl", {"by": "X"}, "no input that keeps its value"),
        ("attractors", "three_rules.bnl", {"assume": "X & !X"}, "is empty"),
        ("attractors", "three_rules.bnl", {"where": "X &"}, "--where:1:3"),
        ("attractors", "neuron.nn", {"show": "a"}, "for Boolean models"),
        ("screen", "neuron.nn", {"ends_in": "a > 0"}, "for Boolean models"),
        ("prove", "three_rules.bnl", {"ends_in": "X", "always": "X"}, "give either"),
        ("reach", "three_rules.bnl", {"to": "X", "from_": "W"}, "--from:1:1"),
    ],
)
def test_bad_questions(function, file, arguments, message):
    with pytest.raises(InputError, match=message):
        getattr(verifier, function)(SPECS / file, **arguments)
