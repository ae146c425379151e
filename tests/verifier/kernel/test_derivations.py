"""Derivations: each rule against enumeration, and the kinds of fact that have them."""

import json
import random
import re
from itertools import islice

import msgspec
import pytest

import foreign
import multipliers as m
import verifier
from bnlogic.aig import words
from bnlogic.aig.aig import FALSE, TRUE, Aig
from bnlogic.models.pairing import pair
from bnlogic.numbers.ieee import FORMATS
from bnlogic.translate.network_to_program import network_to_program
from fuzz.certificates import AS_IF_WIDE, is_true, mutated, rejection, unit_text
from support import model
from verifier.checks.arithmetic.integer_product import rewritten
from verifier.checks.certificates.multipliers import steps_of
from verifier.checks.certificates.theorems import Theorems, are_met, independent
from verifier.checks.certificates.translations import cut_point_facts
from verifier.checks.equivalence.outcomes import ignore
from verifier.checks.equivalence.translation.candidates import candidates
from verifier.checks.equivalence.translation.problem import Translation
from verifier.engines.solvers.combinational import simulate
from verifier.errors import Rejected, Undecided
from verifier.formats.certificate import VERSION, Certificate, Equivalent
from verifier.kernel import cut_points
from verifier.kernel.algebra import StoredCell, StoredNumeral, equality
from verifier.kernel.derivation import Derivation, derived
from verifier.kernel.kind import Obligation

BOOTH = m.booth, m.wallace, m.sklansky
NETWORK = "system 2 1 2\na :- a\ny :- relu(0.75*a + 0.25)\ny^0 = 0\nprint y\n"


def is_ever_true(aig, leaves, literal):
    return simulate(aig, [literal], *m.all_inputs(leaves)) != [0]


def is_accepted(aig, question, derivation):
    try:
        return are_met(derived(Obligation("", aig, question), derivation))
    except Rejected:
        return False


def two_products():
    aig = Aig()
    a, b = aig.leaves(3), aig.leaves(3)
    products = words.multiply(aig, a, b), m.multiply(aig, a, b, BOOTH)
    steps = (steps_of(rewritten(aig, a, b, list(zip(x))).rewriting) for x in products)
    numerals = [
        StoredNumeral([[x] for x in y], steps=z) for y, z in zip(products, steps, strict=True)
    ]
    return aig, a + b, products, numerals


def test_algebra_gives_only_literals_that_are_always_true():
    (aig, leaves, _, (first, second)), rng, given = two_products(), random.Random(0), 0
    assert not is_ever_true(aig, leaves, equality(aig, 2, first, second) ^ 1)
    for _ in range(150):
        try:
            other = msgspec.convert(mutated(msgspec.to_builtins(second), rng), StoredNumeral)
            literal = equality(aig, 2, first, other)
        except (Rejected, msgspec.ValidationError, IndexError):
            continue
        given += 1
        assert not is_ever_true(aig, leaves, literal ^ 1)
    assert 0 < given < 100


def test_a_cell_or_a_digit_that_is_false_stays_a_premise():
    aig = Aig()
    x, y = leaves = aig.leaves(2)
    # It says that x = y. The other pair are 2 + 0·2 and 0 + 1·2.
    lie = StoredNumeral([[x]], [StoredCell(0, [], [[y]], [x], [])]), StoredNumeral([[y]])
    overfull = StoredNumeral([[FALSE, x], []]), StoredNumeral([[], [x]])
    for numerals in lie, overfull:
        assert not is_ever_true(aig, leaves, equality(aig, 2, *numerals) ^ 1)
    with pytest.raises(Rejected):
        equality(aig, 2, StoredNumeral([[x]]), StoredNumeral([[x], [y]]))


@pytest.mark.slow
@pytest.mark.parametrize("rule", ["algebra", "merging"])
def test_no_derivation_hides_a_fault_in_a_gate(rule):
    (aig, leaves, (right, ours), numerals), rng = two_products(), random.Random(rule)

    def derivation(question):
        theorems = Theorems(aig)
        if rule == "algebra":
            theorems.follows(question ^ 1, [theorems.equal_numbers(2, *numerals)], right + ours)
        else:
            theorems.swept(question, m.all_inputs(leaves)[0])
        return theorems.derivation(question)

    question = words.equal(aig, right, ours) ^ 1
    assert is_accepted(aig, question, real := derivation(question))
    for mutant in rng.sample(list(m.gate_mutants(aig, leaves, ours)), 8):
        if is_ever_true(aig, leaves, wrong := words.equal(aig, right, mutant) ^ 1):
            assert not is_accepted(aig, wrong, real)
            forged = msgspec.to_builtins(derivation(wrong))
            for _ in range(8):
                try:
                    assert not is_accepted(aig, wrong, msgspec.convert(forged, Derivation))
                except msgspec.ValidationError:
                    break
                forged = mutated(forged, rng)


@pytest.mark.parametrize(
    "theorems",
    [
        [],
        [{"by": "sat", "holds": 7}],
        [{"by": "sat", "holds": 7, "given": [0]}],
        [{"by": "sat", "holds": 7, "free": [0, 1, 2, 6]}],
        [{"by": "sat", "holds": 99}],
        [{"by": "merging", "roots": [6], "gates": [6], "equals": [0]}],
        [{"by": "merging", "roots": [6], "gates": [6], "equals": [0], "care": 0}],
        [{"by": "merging", "roots": [6], "gates": [6], "equals": [0], "free": [6]}],
        [{"by": "merging", "roots": [6], "gates": [2, 4], "equals": [5, 3]}],
        [{"by": "merging", "roots": [6], "gates": [6], "equals": []}],
        [{"by": "instance", "of": 0, "leaves": [], "equals": []}],
        [
            {"by": "sat", "holds": 9},
            {"by": "instance", "of": 0, "leaves": [6, 2], "equals": [1, 0]},
        ],
        [{"by": "algebra", "base": 2, "first": {"digits": [[6]]}, "second": {"digits": [[0]]}}],
    ],
)
def test_a_gate_that_can_be_true_has_no_derivation(theorems):
    question = (aig := Aig()).and_(*aig.leaves(2))
    # Literal 6 is x & y, and literal 8 is that & !x.
    forged = msgspec.convert({"inputs": 2, "gates": "4,2,2,5", "theorems": theorems}, Derivation)
    assert not is_accepted(aig, question, forged)


def test_a_gate_that_is_built_from_the_others_is_not_freed():
    aig = Aig()
    x, y, z = (aig.and_(*aig.leaves(2)) for _ in range(3))
    mixed = aig.and_(x, aig.leaf())
    assert independent(aig, [x, aig.xor(x, y), y ^ 1, TRUE, mixed, z]) == [x, y, mixed, z]


@pytest.fixture
def certified(limit_effort, tiny_formats, tmp_path):
    """Runs a command as if its system were wide, and gives the certificate, which is accepted."""
    limit_effort(AS_IF_WIDE)

    def run(kind, command, *arguments, **flags):
        result = command(*arguments, **flags, certificate=tmp_path / "c.cert")
        assert result.certificate, result.notes
        content = json.loads((tmp_path / "c.cert").read_text())
        assert (content["facts"]["kind"], rejection(content)) == (kind, None)
        return content

    return run


def with_file(content, edit, at=0):
    files = [dict(each) for each in content["files"]]
    files[at]["text"] = edit(files[at]["text"])
    assert files != content["files"]
    return content | {"files": files}


def without_a_step(derivation):
    """The first number of the algebra lacks a cell, or a substitution."""
    (number,) = (x["first"] for x in derivation["theorems"] if x["by"] == "algebra")
    del number["cells" if "cells" in number else "steps"][0]


@pytest.mark.slow
@pytest.mark.parametrize(
    "operation, system", [("mul", "3,1,2"), ("mul", "2,1,3"), ("add", "2,1,2")]
)
def test_built_in_programs(operation, system, certified):
    content = certified("settling", verifier.arith, operation, system=system)
    for change in {"rounding": "truncate"}, {"time": 2}:
        assert rejection(content | {"claim": content["claim"] | change})
    if operation == "mul":
        without_a_step(content["facts"]["derivation"])
        assert "polynomials" in rejection(content)


@pytest.mark.slow
@pytest.mark.parametrize("is_serial", [False, True])
def test_multipliers_of_other_designs(is_serial, certified, write):
    booth = m.multiplier_text((3, 2, 2), lambda aig, a, b, _: m.multiply(aig, a, b, BOOTH))
    program = write("m.bnl", m.shift_and_add(3, 3) if is_serial else booth)
    content = certified("settling", verifier.arith, "mul", program=program)
    hit = "a_7 & a_9 & a_11 & b_7 & b_9 & !b_11 & a_1 & !b_1 & a_3 & b_3"
    for edit in (
        lambda text: text.replace("z_1 :- ", f"z_1 :- {hit} | "),
        lambda text: f"{text}late :- !late & {hit}\nlate^0 = 0\n",
        lambda text: text.replace("attention fixpoint", "attention when a_1"),
    ):
        assert rejection(with_file(content, edit))
    if is_serial:
        assert rejection(content | {"facts": content["facts"] | {"wires": ["go0"]}})
    without_a_step(content["facts"]["derivation"])
    assert rejection(content)


@pytest.mark.slow
def test_a_translation_with_wide_lemmas(certified, write, tmp_path):
    content = certified("lemmas", verifier.translate, write("n.nn", NETWORK), tmp_path / "n.bnl")
    at = [x["name"][-2:] for x in content["files"]].index("nn")
    assert rejection(with_file(content, lambda text: text.replace("0.25", "0.375"), at))

    facts = content["facts"]
    facts["derivations"]["add"] = facts["derivations"]["mul"]
    lemmas = facts["induction"]["sides"][at]["lemmas"]
    lemmas["add"] = re.sub(r"(?m)^(out\d+) :- .*", r"\1 :- true", lemmas["add"], count=1)
    assert rejection(content)


@pytest.mark.slow
@pytest.mark.parametrize("code, timing", [("gray", "two-phase"), ("form", "pipeline")])
def test_translations_of_other_designs(code, timing, certified, write):
    program = foreign.translate(model(NETWORK), code, timing)
    files = write("a.bnl", program), write("b.nn", NETWORK)
    content, rng = certified("cut-points", verifier.equiv, *files), random.Random(0)
    assert rejection(with_file(content, lambda text: text.replace("0.25", "0.375"), 1))
    mutants = (foreign.mutant(program, rng) for _ in range(100))
    wrong = (x for x in mutants if foreign.differs(model(x, ".bnl"), model(NETWORK)))
    for text in islice(wrong, 3):
        assert rejection(with_file(content, lambda _, text=text: text))
    facts = content["facts"]
    instance = next(x for x in facts["derivation"]["theorems"] if x["by"] == "instance")
    instance["equals"].reverse()
    assert rejection(content)
    instance["equals"].reverse()
    del facts["induction"]["invariant"]["holds"]
    assert rejection(content)


@pytest.mark.slow
def test_a_code_that_fits_only_the_values_of_a_rule(certified, write):
    network = foreign.small_network(random.Random(4))
    program = foreign.translate(model(network), "form", "johnson")
    files = write("a.bnl", program), write("b.nn", network)
    content = certified("cut-points", verifier.equiv, *files)
    invariant = content["facts"]["induction"]["invariant"]
    assert "earlier:" in invariant["holds"]
    # An invariant that only round 0 has would make every step vacuous.
    invariant["equal"]["first"] = "1"
    assert rejection(content)


@pytest.mark.slow
def test_a_network_that_prints_at_its_fixed_point():
    network = model(f"{NETWORK}attention fixpoint".replace("2 1 2", "1 1 2"))
    models = [network_to_program(network)[0], network]
    claims = next(candidates(Translation(pair(*models)), ignore)).claims
    blank = Certificate(VERSION, Equivalent(), [], None)
    facts = cut_point_facts(blank, models, claims)
    assert are_met(cut_points.obligations(msgspec.structs.replace(blank, facts=facts), models))


@pytest.mark.slow
def test_products_that_sat_cannot_compare_are_refused_at_once():
    network = model("system 17 2 2\na :- a\ny :- 0.7*a\ny^0 = 0\nprint y")
    program, _ = network_to_program(network)
    claims = next(candidates(Translation(pair(program, network)), ignore)).claims
    with pytest.raises(Undecided, match="products this wide"):
        cut_point_facts(None, [program, network], claims)


@pytest.mark.slow
@pytest.mark.parametrize("operation, factoring", [("add", 0), ("mul", 1)])
def test_units(operation, factoring, certified, write):
    def text(resets):
        return unit_text(operation, FORMATS["float5"], BOOTH, factoring, resets)

    flags = {"system": "float5", "program": write("u.aag", text((0, 0)))}
    content = certified("unit", verifier.arith, operation, **flags, latency=0)
    assert is_true(content)
    for forged in (
        with_file(content, lambda _: text((0, 1))),
        content | {"claim": content["claim"] | {"rounding": "truncate"}},
    ):
        assert (is_true(forged), bool(rejection(forged))) == (False, True)
    # With this reset the result is wrong in cycle 0 alone, which an induction must not skip.
    late = with_file(content, lambda _: text((0, 1)))
    assert all(rejection(late | {"facts": {"kind": "unit", "cases": [{}] * k}}) for k in (0, 1, 3))


@pytest.mark.slow
def test_the_flags_of_a_unit_are_part_of_the_claim(certified, write, tmp_path):
    path = write("u.aag", unit_text("add", FORMATS["float5"]))
    flags = {"system": "float5", "rounding": "truncate", "assume": "zero(a)"}
    content = certified("unit", verifier.arith, "add", program=path, **flags)
    assert "`zero(a)`" in verifier.recheck(tmp_path / "c.cert").claim
    del content["claim"]["assume"]
    assert rejection(content)
