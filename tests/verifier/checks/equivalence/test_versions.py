"""`equiv --by-name` on two versions of a model, and `--rename`."""

import random
from itertools import product

import pytest

import generators
import verifier
from support import cli, cli_json, model
from verifier import InputError

OLD, NEW = "a, b & c\nb, !(a | c)\nc, c\n", "v_c, v_c\nv_b, !v_a & !v_c\nv_a, v_b | v_c\n"


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(10))
def test_exactly_the_rules_whose_truth_table_changed_are_listed(seed):
    rng, names = random.Random(seed), ["a", "b", "c", "d"]
    old = {x: generators.formula(rng, names, 2) for x in names}
    edits = ["{}", "!!({})", "({}) & (a | !a)", "({}) | a & b & c & d", "!({})"]
    new = {x: rng.choice(edits).format(old[x]) for x in reversed(names)}
    versions = [verifier.Model.from_rules(x) for x in (old, new)]

    def table(version, name):
        program = model(version.text)
        states = (dict(zip(names, x, strict=True)) for x in product((0, 1), repeat=4))
        return [
            program.fire(program.names.index(name), list(map(x.get, program.names))) for x in states
        ]

    changed = [x for x in names if table(versions[0], x) != table(versions[1], x)]
    result = verifier.equiv(*versions, by_name=True)
    assert ([x.name for x in result.changes.rules], result.proved) == (changed, not changed)


@pytest.mark.parametrize("rename", ["v_", "a=v_a, b=v_b, c=v_c", "v_a=a,v_b=b,c=v_c"])
def test_renamed_files_still_replay(rename, write):
    status, report = cli_json(
        "equiv", write("old.bnet", OLD), write("new.bnet", NEW), "--rename", rename
    )
    (change,) = report["changes"]["rules"]
    assert (status, change["right"], change["lines"]) == (1, "v_a :- v_b | v_c", [1, 3])
    assert cli(*report["counterexample"]["replay"][1]).returncode == 0


def test_variables_that_only_one_has_are_all_named(write):
    done = cli(
        "equiv",
        write("old.bnet", OLD + "x, y"),
        write("new.bnet", "a, b\nb, !a & !c\nz, a"),
        "--by-name",
    )
    assert done.returncode == 2
    assert all(x in done.stderr for x in ("old.bnet: x, y\n", "new.bnet: z\n", "changed  a,"))
    assert "changed  b" not in done.stderr


def test_a_renamed_proof_is_not_stored_as_a_plain_one(tmp_path):
    pair = [verifier.parse(x, "bnet") for x in ("a, a", "b, b")]
    result = verifier.equiv(*pair, rename={"a": "b"}, certificate=tmp_path / "c.cert")
    assert (result.proved, result.certificate, result.changes.only_left) == (True, None, ())


@pytest.mark.parametrize(
    ("rename", "message"),
    [
        (None, "--rename v_"),
        ("w_", "no name begins"),
        ("a=b", "two variables"),
        ("A=b", "mean `a`"),
    ],
)
def test_bad_renamings(rename, message):
    with pytest.raises(InputError, match=message):
        verifier.equiv(
            *(verifier.parse(x, "bnet") for x in (OLD, NEW)), by_name=True, rename=rename
        )
