"""Intervals without a member, against conditions that are written out as disjunctions."""

import random
from fractions import Fraction
from itertools import product

import pytest

import brute_force
import verifier
from bnlogic.models.attention import OPPOSITE, RELATIONS
from bnlogic.models.intervals import widened
from bnlogic.numbers.ieee import FLOAT16, FLOAT32
from bnlogic.numbers.system import System
from support import SPECS, model

NETWORK = model("system 2 1 2\na :- a\nb :- b")
MEMBERS = sorted(NETWORK.numbers.members())
BOUNDS = [Fraction(x, 40) for x in (-90, -13, -12, 0, 1, 11, 12, 20, 21, 26, 29, 90)]
# Each interval between these bounds has one of these numbers, if it has any.
REALS = sorted({x + Fraction(step, 1000) for x in BOUNDS for step in (-1, 0, 1)})


def random_formula(rng, depth):
    """Its text, and the disjunctive normal forms of it and of its negation."""
    if depth == 0:
        name, bound = rng.choice("aab"), rng.choice(BOUNDS)
        relation = rng.choice(["<", "<=", ">", ">=", "=="])
        if relation == "==":
            return f"{name} == {bound}", [[(name, "==", bound)]], None
        sides = ([[(name, x, bound)]] for x in (relation, OPPOSITE[relation]))
        return f"{name} {relation} {bound}", *sides
    (a, a_true, a_false), (b, b_true, b_false) = (random_formula(rng, depth - 1) for _ in "ab")
    can_negate = a_false is not None and b_false is not None

    def both(left, right):
        return [x + y for x in left for y in right]

    sign = rng.choice(["&", "&", "|", *["->", "!"] * can_negate])
    if sign == "!":
        return f"!({a} | {b})", both(a_false, b_false), a_true + b_true
    if sign == "->":
        return f"({a} -> {b})", a_false + b_true, both(a_true, b_false)
    if sign == "&":
        return f"({a} & {b})", both(a_true, b_true), a_false + b_false if can_negate else None
    return f"({a} | {b})", a_true + b_true, both(a_false, b_false) if can_negate else None


def values_of(bounds, name):
    """The members in one variable's interval, or else the nearest ones."""
    own = [(RELATIONS[relation], bound) for x, relation, bound in bounds if x == name]
    members, reals = ([x for x in xs if all(f(x, y) for f, y in own)] for xs in (MEMBERS, REALS))
    if members or not reals:
        return members
    return [min(MEMBERS, key=lambda x: min(abs(x - y) for y in reals))]


@pytest.mark.slow
def test_against_the_disjunctive_normal_form():
    moved = 0
    for seed in range(400):
        text, terms, _ = random_formula(random.Random(seed), 1 + seed % 3)
        condition = brute_force.condition(text, NETWORK, "ab")
        wanted = {x for term in terms for x in product(values_of(term, "a"), values_of(term, "b"))}
        found = widened(condition, [NETWORK.numbers], 2)
        admitted = set(filter(found.condition.holds, product(MEMBERS, repeat=2)))
        assert wanted <= admitted, text
        assert not (found.contradiction and wanted), text
        # Branches that share a bound also share its move, which can add only a stand-in.
        for given in admitted - wanted:
            assert len(terms) > 1, text
            assert set(enumerate(given)) & set(found.stand_ins), text
        moved += bool(found.stand_ins)
    assert moved > 50


@pytest.mark.parametrize(
    ("text", "systems", "members"),
    [
        ("a <= 0.1", [FLOAT32], []),
        ("a == 0.3 & a != 0.3", [FLOAT32], []),
        ("a == -0.3", [FLOAT32, FLOAT16], ["-0.300048828125"]),
        ("a == 2049 | a == 2051", [FLOAT16], [2048, 2052]),
        ("a > 1 & a < 1.0000001", [FLOAT32], [1]),
        ("a >= 1 & a <= 1.0000001 & a != 1", [FLOAT32], [1]),
        ("a >= 1 & a <= 1.0000002 & a != 1", [FLOAT32], []),
        ("a > 1e5", [FLOAT16], [65504]),
        ("a == 0.3", [System(2, 1, 10), FLOAT32], ["0.25"]),
    ],
)
def test_which_member_stands_in(text, systems, members):
    found = widened(brute_force.condition(text, NETWORK, "ab"), systems, 2)
    assert [member for _, member in found.stand_ins] == list(map(Fraction, members))
    assert all(found.condition.holds([Fraction(x), 0]) for x in members)


def test_a_branch_with_members_keeps_its_exact_bounds():
    condition = brute_force.condition("a == 0.3 & b == 0 | a >= 0.3 & b == 1", NETWORK, "ab")
    holds = widened(condition, [NETWORK.numbers], 2).condition.holds
    assert (holds([Fraction(1, 4), 0]), holds([Fraction(1, 4), 1])) == (True, False)


def test_the_commands_name_the_variable():
    decay = SPECS / "decay.nn"
    result = verifier.prove(decay, assume="x == 5.1", always="s <= 1")
    assert result.counterexample.input == {"x": Fraction("5.099999904632568359375")}
    for each in (result, verifier.equiv(decay, decay, assume="x == 5.1")):
        assert any("nearest: x = 5.0999999" in note for note in each.notes)
    with pytest.raises(verifier.InputError, match=r"empty.*bounds on `x`"):
        verifier.prove(decay, assume="x >= 0.3 & x < 0.3", always="s <= 1")
