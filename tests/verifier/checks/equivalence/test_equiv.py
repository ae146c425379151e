"""Pairs that sampling and bounded search get wrong, and the rules of pairing."""

import random
import re
from dataclasses import replace
from fractions import Fraction

import pytest

import verifier
from bnlogic.aig.aig import TRUE
from bnlogic.lowering.pair import lower_pair
from bnlogic.models.pairing import pair
from support import SPECS, conjunction, counter, held, model, xor
from verifier import Delay, InputError, Output
from verifier.checks.equivalence.sequential import OutputCount
from verifier.evidence.sampling import sample

ENGINES = ["auto", "sat", "bdd"]

NEEDLE = [random.Random(96).getrandbits(96) >> bit & 1 for bit in range(96)]
IS_NEEDLE = " & ".join("!" * (not bit) + f"x{index}" for index, bit in enumerate(NEEDLE))


@pytest.fixture
def equiv(write):
    def check(left, right, **options):
        paths = [
            write(
                name + (".nn" if text.startswith("system") and "_0 :-" not in text else ".bnl"),
                text,
            )
            for name, text in (("left", left), ("right", right))
        ]
        return verifier.equiv(*paths, **{"timeout": 120} | options)

    return check


@pytest.mark.slow
@pytest.mark.parametrize("engine", ENGINES)
def test_a_difference_on_one_input_of_2_to_the_96(equiv, engine):
    shared = held(96) + "y^0 = 0\nprint y\n"
    result = equiv(shared + "y :- x0", shared + f"y :- {xor('x0', IS_NEEDLE)}", engine=engine)
    assert list(result.counterexample.input.values()) == NEEDLE
    assert result.counterexample.index == 1


@pytest.mark.slow
@pytest.mark.parametrize("engine", ENGINES)
def test_a_difference_that_first_shows_at_output_2_to_the_14(equiv, engine):
    left, right = counter(15) + "print c14", "z :- z\nz^0 = 0"
    counterexample = equiv(left, right, engine=engine).counterexample
    assert (counterexample.index, counterexample.replayed) == (2**14, True)
    assert counterexample.left == Output(2**14, (1,))


@pytest.mark.slow
@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(("first", "verdict"), [(32, "proved"), (33, "refuted")])
def test_first_limits_the_claim_exactly(equiv, engine, first, verdict):
    result = equiv(counter(6) + "print c5", "z :- z\nz^0 = 0", first=first, engine=engine)
    assert (result.verdict, result.delay) == (verdict, None)


@pytest.mark.slow
@pytest.mark.parametrize("engine", ENGINES)
def test_a_side_that_falls_silent_on_one_input(equiv, engine):
    shared = held(96) + "late :- 1\nlate^0 = 0\nprint x0\n"
    result = equiv(shared, shared + f"attention when !(late & {IS_NEEDLE})", engine=engine)
    counterexample = result.counterexample
    assert list(counterexample.input.values()) == NEEDLE
    assert (counterexample.index, counterexample.right, counterexample.replayed) == (1, None, True)


def test_silence_too_long_to_replay_is_proved_twice(equiv, limit_effort):
    limit_effort({"replay.rounds": 500})
    shared = "f :- f\nprint f\n"
    result = equiv(shared, shared + counter(64) + "attention when f | c63 & c0 & !c0 & c5")
    assert result.counterexample.input == {"f": 0}
    assert (result.counterexample.right, result.counterexample.replayed) == (None, False)


@pytest.mark.slow
def test_a_long_wait_is_not_silence(equiv, limit_effort):
    limit_effort({"replay.rounds": 50})
    slow = counter(11) + f"x :- x\nprint x\nattention when x | {conjunction(11, 'c')}"
    assert equiv("x :- x", slow).verdict == "proved"


@pytest.mark.slow
@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("attention", ["every 1024", "when " + conjunction(10, "!c")])
def test_a_side_that_prints_once_in_1024_rounds(equiv, engine, attention):
    shared = held(40) + "print x0, x39\n"
    result = equiv(shared, shared + counter(10) + f"attention {attention}", engine=engine)
    assert (result.verdict, result.delay) == ("proved", Delay(1024, True))


@pytest.mark.slow
@pytest.mark.parametrize("engine", ENGINES)
def test_a_difference_at_output_2_to_the_70_is_never_proved(equiv, engine):
    """The engines must get past the depth at which BDDs try squaring, and give no verdict."""

    def stop_when_deep(text):
        found = re.match(r"no difference in the first ([\d,]+) outputs", text)
        if found and int(found[1].replace(",", "")) > 65:
            raise TimeoutError

    zero = "z :- z\nz^0 = 0"
    with pytest.raises(TimeoutError):
        equiv(counter(71) + "print c70", zero, engine=engine, progress=stop_when_deep)
    assert equiv(counter(8) + "print c7", zero, engine=engine).counterexample.index == 2**7


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["auto", "bdd"])
def test_an_output_in_round_one_million(equiv, engine):
    late = "\nattention rounds 1000000"
    assert equiv("a :- !a" + late, "a :- a" + late, engine=engine).verdict == "proved"
    other = equiv("a :- !a\nattention rounds 1000001", "a :- a" + late, engine=engine)
    assert other.counterexample.left.round == 1_000_001


@pytest.mark.parametrize("engine", ENGINES)
def test_long_counters_are_proved_by_induction(equiv, engine):
    left = counter(70) + "print c69"
    assert (
        equiv(left, left.replace("!c", "!!!c").replace("& (", "& !!("), engine=engine).verdict
        == "proved"
    )


@pytest.mark.parametrize("engine", ENGINES)
def test_different_encodings_of_one_count(equiv, engine):
    ring = "".join(f"r{n} :- r{(n - 1) % 8}\nr{n}^0 = {int(n == 0)}\n" for n in range(8))
    left = held(30) + ring + "y :- r7 & x3\ny^0 = 0\nprint y"
    right = held(30) + counter(3) + "y :- c0 & c1 & c2 & x3\ny^0 = 0\nprint y"
    assert equiv(left, right, engine=engine).verdict == "proved"


def test_the_earliest_difference_and_the_simplest_input_are_preferred(equiv):
    shared = held(96) + counter(3) + "y^0 = 0\nprint y\n"
    result = equiv(shared + "y :- 0", shared + f"y :- c2 | {conjunction(40, 'x')}")
    assert result.counterexample.index == 1
    assert list(result.counterexample.input.values()) == [1] * 40 + [0] * 56


def test_the_attention_is_the_cause_only_where_the_rules_agree(equiv):
    def causes(rule):
        left, right = "x :- !x\nx^0 = 0", f"x :- {rule}\nx^0 = 0\nattention every 2"
        return [(x.line, x.text) for x in equiv(left, right).counterexample.causes]

    assert causes("!x") == [(None, "attention always"), (3, "attention every 2")]
    assert causes("x") == [(1, "x :- !x"), (1, "x :- x")]


def test_the_rounding_step_is_found_upstream(equiv):
    network = "system 2 1 2\na :- a\nb :- b\ns :- a + b\ny :- relu(s - 1)\ns^0 = 0\ny^0 = 0\n"
    program = "a :- a\nb :- b\ny :- a & b\ny^0 = 0\n"
    tail = "print y\nattention rounds 2"
    (cause,) = equiv(network + tail, program + tail).counterexample.causes
    assert (cause.line, cause.text) == (4, "s :- a + b")
    assert cause.steps[0] == "1 + 1 = 2 became 1.5, the greatest number in (2,1,2)"


def sum_network(system, body, count=2):
    return f"system {system}\n{held(count)}y :- {body}\ny^0 = 0\nprint y\nattention rounds 1\n"


@pytest.mark.slow
def test_laws_that_hold_in_floats_and_laws_that_do_not(equiv):
    assert (
        equiv(sum_network("11 4 2", "x0 + x1"), sum_network("11 4 2", "x1 + x0")).verdict
        == "proved"
    )
    assert equiv(sum_network("8 3 2", "x0 + x0"), sum_network("8 3 2", "2*x0")).verdict == "proved"
    left, right = sum_network("24 7 2", "x0 + x1 + x2", 3), sum_network("24 7 2", "x2 + x1 + x0", 3)
    assert equiv(left, right).verdict == "refuted"


@pytest.mark.slow
def test_two_systems_are_compared_on_the_values_that_both_have(equiv):
    result = equiv(sum_network("8 3 2", "relu(-x0)"), sum_network("3 1 10", "relu(-x0)"))
    assert result.verdict == "proved"
    assert "both (8,3,2) and (3,1,10)" in result.notes[0]
    result = equiv(sum_network("8 3 2", "0.5*x0"), sum_network("3 1 10", "0.5*x0"))
    assert result.counterexample.left.value != result.counterexample.right.value


def one_hot(width, sign="v_1"):
    return "".join(f"v_{bit} :- {sign if bit == 1 else f'v_{bit}'}\n" for bit in range(width))


@pytest.mark.slow
@pytest.mark.parametrize(("system", "width"), [("24 7 2", 64), ("7 2 10", 92), ("4 3 3", 23)])
def test_in_s_covers_every_member(equiv, system, width):
    base, q = int(system.split()[2]), int(system.split()[1])
    negation = f"system {system}\nv :- -v"
    result = equiv(one_hot(width, f"!v_1 | v_{2 + base * q}"), negation)
    assert (result.kind, result.verdict) == ("in-S", "proved")
    # There is no negative zero.
    counterexample = equiv(f"system {system}\n" + one_hot(width, "!v_1"), negation).counterexample
    assert counterexample.input == {"v": 0}
    assert counterexample.left.value[0].startswith("0b00")


def test_a_system_line_narrows_two_programs_to_forms(equiv):
    other = one_hot(6).replace("v_2 :- v_2", "v_2 :- !v_3")
    assert equiv(one_hot(6), other).verdict == "refuted"
    result = equiv("system 1 1 2\n" + one_hot(6), other)
    assert result.verdict == "proved"
    assert "narrows" in result.notes[0]


def test_without_inputs_the_print_lists_tell_the_kind(equiv):
    network = "system 1 1 2\nv :- v\nv^0 = 1"
    assert equiv("v :- v\nv^0 = 1", network).kind == "in-binary"
    initial = "".join(f"v_{at}^0 = {bit}\n" for at, bit in enumerate("110101"))
    result = equiv(one_hot(6) + initial, network)
    assert (result.kind, result.verdict) == ("in-S", "proved")


def test_pairing_by_name(equiv):
    left, right = "a :- a & !b\nb :- b", "b :- b\na :- a & !b"
    by_position = equiv(left, right)
    assert by_position.verdict == "refuted"
    assert "--by-name" in by_position.notes[0]
    assert equiv(left, right, by_name=True).verdict == "proved"
    with pytest.raises(InputError, match="`a` is an input in"):
        equiv(left, right.replace("a", "c"), by_name=True)


@pytest.mark.parametrize(
    ("left", "right", "message"),
    [
        ("a :- a", "a :- a\nb :- b", "widths"),
        ("a :- a", "a :- a\nprint a, a", "widths"),
        ("a :- a\nb :- b", "system 1 1 2\na :- a", "widths"),
        ("system 2 1 2\n" + one_hot(8), "system 1 2 2\na :- a", "conflict"),
        ("system 2 1 2\n" + one_hot(8), "system 1 2 2\n" + one_hot(8), "conflict"),
    ],
)
def test_pairs_that_fit_no_kind(equiv, left, right, message):
    with pytest.raises(InputError, match=message):
        equiv(left, right)


def test_having_no_output_at_all_is_said_aloud(equiv):
    result = equiv("a :- a\nattention when a & !a", "a :- !a\nattention fixpoint")
    assert result.verdict == "proved"
    assert "vacuous" in result.notes[0]
    rare = held(96) + f"attention when {IS_NEEDLE}"
    assert equiv(rare, rare).notes == ()


@pytest.mark.parametrize(
    ("left", "right", "delay"),
    [
        ("and.bnl", "and.nn", 1),
        ("counter.bnl", "counter_by_twos.bnl", 2),
        ("gated.bnl", "steady.bnl", 2),
    ],
)
def test_the_examples_are_equivalent(left, right, delay):
    assert verifier.equiv(SPECS / left, SPECS / right).delay == Delay(delay, True)


def test_the_textbook_and_fails_where_two_is_not_a_number():
    counterexample = verifier.equiv(SPECS / "and_saturated.nn", SPECS / "and.bnl").counterexample
    assert (counterexample.input, counterexample.index) == ({"a": 1, "b": 1}, 0)
    assert counterexample.left == Output(1, (Fraction(1, 2),))


def test_a_counterexample_that_does_not_replay_is_a_fault(equiv, monkeypatch):
    def always_different(*arguments):
        return replace(lower_pair(*arguments), differ=TRUE)

    monkeypatch.setattr("verifier.checks.equivalence.sequential.lower_pair", always_different)
    with pytest.raises(verifier.ToolFault, match="does not replay"):
        equiv("a :- a", "a :- a")


@pytest.mark.parametrize("attention", ["every 1 from 4000", "when late"])
def test_a_bound_before_the_first_output_says_that_nothing_was_compared(attention):
    wait = "".join(f"w{at} :- w{at - 1}\nw{at}^0 = 0\n" for at in range(1, 300))
    text = f"a :- !a\nw0 :- true\nw0^0 = 0\n{wait}late :- w299\nlate^0 = 0\nprint a\nattention "
    pairing = pair(model(text + attention, ".bnl"), model(text + attention, ".bnl"))
    counted = OutputCount(lower_pair(pairing), sample(pairing, None, 1.0), None)
    said = [counted.by(last) for last in (100, 5000)]
    assert "no output was compared" in said[0]
    assert re.match(r": [\d,]+ outputs", said[1])
