"""A program with blocks means its flat copy."""

import os
import random
from itertools import product

import pytest

import brute_force
import generators
import hierarchies
import verifier
from bnlogic.hierarchy.program import Hierarchy
from bnlogic.hierarchy.runs import run_of
from bnlogic.models.simulator import Run
from support import SPECS, model
from verifier.errors import InputError
from verifier.formats.files import Source
from verifier.formats.models import parse

SEEDS = range(int(os.environ.get("PROPERTY_SEEDS", "5")))
NOT = "block not(a) -> b\n b :- !a\nend\n"
ROW = "block id(a[4]) -> b[4]\n b :- a\nend\nx[0..3] :- x\n"


def with_blocks(text):
    found = parse(Source.of_text("test.bnl", text), [], keeps_blocks=True)
    assert isinstance(found, Hierarchy)
    return found


def small_pair(rng):
    while len(model((texts := hierarchies.program(rng))[1]).names) > 14:
        pass
    return texts


@pytest.mark.parametrize("seed", range(6 * len(SEEDS)))
def test_the_flat_copy_and_the_banks_run_as_the_definition_says(seed):
    text, plain = hierarchies.program(random.Random(seed))
    kept, flat, expected = with_blocks(text), model(text), model(plain)
    assert (kept.size, kept.depth) == (flat.size, flat.depth) == (expected.size, expected.depth)
    assert kept.input_names == flat.input_names == expected.input_names
    for variable in range(len(flat.names)):
        assert kept.rules[variable] == flat.rules[variable]
        assert kept.lines[variable] == flat.lines[variable]
        assert kept.names[variable] == flat.names[variable]
    for given in product((0, 1), repeat=len(flat.inputs)):
        truth, banked, run = (
            brute_force.outputs(expected, given),
            run_of(kept, given),
            Run(flat, given),
        )
        for index in range(8):
            assert banked.next_output() == run.next_output() == truth[index]
        banked, run = run_of(kept, given), Run(flat, given)
        for _ in range(12):
            assert [banked.state[x] for x in range(len(flat.names))] == run.state
            banked.step(), run.step()


def test_a_bank_is_split_and_its_parts_wake_one_another():
    text = f"{NOT}s[0] :- s[0]\ns[i] = not(s[i-1]) for i in 1..2100\nprint s[2100]\n"
    for bit in (0, 1):
        run = run_of(with_blocks(text + "attention fixpoint\n"), [bit])
        assert run.next_output() == (2100 - bit, (bit,))


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
def test_every_command_answers_as_on_the_flat_copy(seed, limit_effort):
    limit_effort({"run.symbols_flattened": 0})
    rng = random.Random(seed)
    texts = small_pair(rng)
    pair = blocks, flat = [verifier.parse(text, "bnl") for text in texts]
    given, other = "1" * len(flat.inputs), generators.mutant(texts[1], rng)
    for ask, fields in (
        (verifier.info, "inputs printed attention size depth"),
        (lambda x: verifier.run(x, given), "printed outputs"),
        (lambda x: verifier.run(x, given[1:], fix="x0=0"), "outputs"),
        (lambda x: verifier.run(x, given, show="y"), "trace"),
        (verifier.halting, "verdict time"),
        (verifier.fixed_points, "count"),
        (verifier.attractors, "by_period"),
        (verifier.transient, "time"),
        (lambda x: verifier.prove(x, always="y | x0"), "verdict"),
        (lambda x: verifier.equiv(x, verifier.parse(other, "bnl")), "verdict"),
        (lambda x: verifier.translate(x, to="nn"), "verdict nodes"),
    ):
        ours, theirs = ([getattr(x, field) for field in fields.split()] for x in map(ask, pair))
        assert ours == theirs
    assert verifier.equiv(blocks, flat).proved


def test_the_ripple_adder_adds():
    adder = with_blocks((SPECS / "adder_blocks.bnl").read_text())
    for x, y in [(0, 0), (3, 5), (255, 1), (200, 100), (255, 255)]:
        bits = [number >> at & 1 for number in (x, y) for at in range(8)]
        printed = run_of(adder, bits).next_output().values
        assert sum(bit << at for at, bit in enumerate(printed)) == x + y


@pytest.mark.parametrize(
    "text",
    [
        "block :- end\nend :- !block\nend^0 = 1\nprint block, end\n",
        "for :- in\nin :- number\nnumber :- for\n",
        '"block x(a) -> b" :- "x[0]"\n"x[0]" :- true  # block y[1]\n',
    ],
)
def test_the_new_words_are_still_names(text):
    assert type(parse(Source.of_text("test.bnl", text), [], keeps_blocks=True)) is type(model(text))
    assert model(NOT + text).rules == model(text).rules


def test_for_and_in_are_names_beside_a_slice():
    text = "for :- for\nin :- in\nx[0..1] :- {}\n"
    assert model(text.format("for & in")).rules == model(text.format("(for) & (in)")).rules


def test_a_name_that_is_no_index_of_the_row_is_free():
    assert model(ROW + "x_4 :- true\nx_01 :- true\n").names[-2:] == ("x_4", "x_01")


def test_a_number_may_be_fixed_whose_name_is_also_that_of_a_bit():
    text = "system 2 1 2\nx[number] :- x\nx_1[number] :- x_1\n"
    result = verifier.run(verifier.parse(text, "bnl"), "x=1", rounds=0, fix="x_1=0.5")
    assert result.outputs[0].value == (1, 0.5)


def test_a_number_is_one_argument_and_is_rounded_with_a_note():
    notes = []
    text = "system 2 1 2\nblock c(a[number]) -> b[number]\n b :- a\nend\ny = c(0.7)\n"
    parse(Source.of_text("test.bnl", text), notes)
    assert "0.7 became 0.75 (line 5)" in notes[0]
    assert verifier.run(verifier.parse(text, "bnl"), rounds=1).outputs[1].value == (0.75,)


def tower(height, width=2):
    uses = "".join(f" t{x} = b{{0}}(a)\n" for x in range(width))
    blocks = (f"block b{x + 1}(a) -> o\n{uses.format(x)} o :- t0\nend\n" for x in range(height))
    return f"block b0(a) -> o\n o :- a\nend\n{''.join(blocks)}x :- x\ny = b{height}(x)\n"


def test_blocks_nest_to_any_depth():
    deep = with_blocks(tower(3000, 1))
    assert deep.size == model(tower(3000, 1)).size
    assert run_of(deep, [1]).next_output().values == (1, 0)


def test_only_the_commands_that_need_the_flat_copy_refuse_a_huge_one():
    text = "block b(a[1000]) -> o\n w[0..999] :- a & a & a & a\n o :- w[0]\nend\nx[0..999] :- x\n"
    huge = verifier.parse(text + "y[i] = b(x) for i in 0..19999\nprint y[0]\n", "bnl")
    assert verifier.info(huge).size > 10**8
    with pytest.raises(InputError, match="this needs the flat copy"):
        verifier.attractors(huge)


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        (NOT + "x :- x\ny = nto(x)\n", 5, "there is no block `nto`"),
        (NOT + "x :- x\ny = not(x, x)\n", 5, "instance `y` of `not`: the block has 1 argument"),
        (NOT + "x :- x\ny, z = not(x)\n", 5, "the block has 1 result"),
        (NOT + "y = not(z)\n", 4, "instance `y` of `not`: `z` has no rule"),
        (NOT + "x :- x\ny = not(!x)\n", 5, "a formula needs a rule of its own"),
        (NOT + "x :- x\ny :- not(x)\n", 5, "a formula has no functions"),
        (NOT + "x :- x\nx = not(x)\n", 5, "`x` has two rules"),
        (NOT + "x :- x\ny = not(x)\ny^0 = 1\n", 6, "an initial value goes where the rule is"),
        (NOT + "y = not(2)\n", 4, "expected 0 or 1"),
        (NOT + NOT + "x :- x\n", 4, "defined twice"),
        (NOT, 1, "no rule or instance outside its blocks"),
        (ROW + "y = id(x[0..2])\n", 5, "this is 3 predicates, and port `a` is 4"),
        (ROW + "y = id(x[1..4])\n", 5, "there is no `x[4]`"),
        (ROW + "y = id(x[3..0])\n", 5, "a slice goes upward"),
        (ROW + "y = id(0.5)\n", 5, "a number needs a `system` line"),
        (ROW + "y[i] :- x[i-1] for i in 0..3\n", 5, "this is `x[-1]`"),
        (ROW + "y[1] :- x[0]\n", 5, "a row starts at index 0"),
        (ROW + "y :- x\n", 5, "a rule for a row has a head like `y[0..3]`"),
        (ROW + "y[j] :- x[j]\n", 5, "`j` is no counter"),
        (ROW + "x_1 :- true\n", 5, "is what the flat copy calls `x[1]`"),
        (ROW + "attention when x\n", 5, "a condition takes single predicates"),
        (ROW + "y[i] :- x[0] for i in 0..99999999\n", 5, "more than the limit of 10,000,000"),
        (ROW + f"print x[0] for i in 0..{10**30}\n", 5, "prints more than the limit"),
        ("block f(a) -> b\n b :- a\nx :- x\n", 1, "has no `end`"),
        ("block f(a) -> b\n a :- b\nend\nx :- x\n", 2, "in block `f`: `a` is an input port"),
        ("block f(a) -> b\n c :- a\nend\nx :- x\n", 1, "`b` has no rule"),
        ("block f(a) -> b\n b :- x\nend\nx :- x\n", 2, "`x` has no rule"),
        ("block f(a) -> b\n b :- a\n print b\nend\nx :- x\n", 3, "belongs outside the blocks"),
        ("block f(a) -> b\n b = f(a)\nend\nx :- x\n", 2, "contains itself: f uses f"),
        (tower(60), 109, "instances, past the limit of 5,000,000"),
    ],
)
def test_an_error_has_its_place(text, line, message):
    with pytest.raises(InputError) as caught:
        model(text)
    assert message in caught.value.message
    assert caught.value.line == line
