import itertools
import math
import random
from fractions import Fraction

import pytest

import brute_force
import generators
import verifier
from bnlogic.models import formula
from bnlogic.models.activation import BUILT_IN
from bnlogic.models.attention import Every
from bnlogic.models.simulator import Run
from support import CASES, SPECS, counter, held, model


def values(result):
    return ["".join(map(str, output.value)) for output in result.outputs]


def test_the_three_rules():
    result = verifier.run(SPECS / "three_rules.bnl", "001", rounds=4)
    assert values(result) == ["001", "011", "111", "101", "001"]


def test_the_neuron():
    result = verifier.run(SPECS / "neuron.nn", {"a": -2, "b": "-0.9"}, outputs=1)
    assert result.outputs == (verifier.Output(1, (0, 0)),)
    assert "1/3 became 0.33" in result.notes[0]


@pytest.mark.parametrize(
    ("system", "expected"), [("3 1 10", 1), ("2 2 2", 1), ("2 1 2", Fraction(1, 2)), ("1 1 2", 0)]
)
def test_the_textbook_and(system, expected):
    network = model(f"system {system}\na :- a\nb :- b\ny :- relu(a + b - 1)\ny^0 = 0")
    assert network.fire(2, [1, 1, 0]) == expected


@pytest.mark.parametrize(
    ("lines", "body", "expected"),
    [
        # With one digit, 10 + 4 is 10 but 10 + 8 is 20.
        ("sum pairwise", "10*x + 4*x + 4*x + 4*x", 20),
        ("sum sequential", "10*x + 4*x + 4*x + 4*x", 10),
        ("sum pairwise", "4*x + 0*x + 4*x + 10*x", 10),
        ("sum pairwise", "0*x + 0*x + 4*x + 4*x + 10*x", 20),
        ("sum sequential", "10 + 4*x + 4*x", 20),
        ("rounding truncate", "9*x + 9*x", 10),
        ("rounding truncate", "19*x", 20),
        # x^4 is x^2 * x^2 = 9 * 9, and x^5 is x^3 * x^2 = 30 * 9.
        ("activation f(t) = t^4", "f(3*x)", 80),
        ("activation f(t) = t^5", "f(3*x)", 300),
        ("activation f(t) = 1 if t < 3.01, 2 otherwise", "f(3*x)", 1),
        ("activation f(t) = 1 if t > 0, 2 if t > 2, 3 otherwise", "f(3*x)", 1),
        ("", "sign(0*x)", -1),
        ("", "Heaviside(0*x)", 0),
    ],
)
def test_the_order_of_operations(lines, body, expected):
    assert model(f"system 1 1 10\n{lines}\nx :- {body}").fire(0, [1]) == expected


@pytest.mark.parametrize(
    ("name", "function", "error"),
    [("sigmoid", lambda x: 1 / (1 + math.exp(-x)), 0.002), ("tanh", math.tanh, 0.004)],
)
def test_smooth_activations_are_near_the_real_ones(name, function, error):
    for x in (Fraction(step, 100) for step in range(-900, 900)):
        polynomial = BUILT_IN[name].piece_at(x).polynomial
        value = polynomial.constant + sum(factor * x**power for factor, power in polynomial.terms)
        assert abs(value - function(x)) <= error


@pytest.mark.parametrize("seed", range(10))
def test_runs_agree_with_the_definition(seed):
    rng = random.Random(seed)
    for generate in [generators.program, generators.network] * 15:
        subject = model(generate(rng))
        inputs = [rng.randint(0, 1) for _ in subject.inputs]
        expected, run = brute_force.outputs(subject, inputs), Run(subject, inputs)
        for index in range(30):
            assert run.next_output() == expected[index]
        assert run.silent == (expected[29] is None)


def test_sampled_schedules():
    rng = random.Random(0)
    for _ in range(500):
        step, start, offset, stride = (rng.randint(low, 12) for low in (1, 0, 0, 1))
        rounds = set(range(start, 2000, step))
        sampled = Every(step, start).sampled(offset, stride)
        assert [n for n in range(60) if sampled.next_from(n) == n] == [
            n for n in range(60) if offset + n * stride in rounds
        ]


def test_a_far_round_is_reached_through_the_attractor(write):
    path = write("far.bnl", counter(3) + f"attention rounds {10**30 + 5}")
    assert values(verifier.run(path, outputs=2)) == ["101"]


def test_silence_is_noticed_beside_a_long_count(write):
    result = verifier.run(
        write("quiet.bnl", counter(64) + "f :- f\nattention when f"), "0", outputs=1
    )
    assert result.silent
    assert result.outputs == ()


def test_a_program_with_a_system_reads_and_shows_numbers(write):
    names = [f"a_{bit}" for bit in range(32)]
    path = write("same.bnl", "system 2 1 10\n" + "".join(f"{x} :- {x}\n" for x in names))
    result = verifier.run(path, "a=-0.125", rounds=0)
    assert (result.printed, result.outputs[0].value) == (("a",), (Fraction("-0.12"),))
    assert "was rounded to -0.12" in result.notes[0]
    assert verifier.run(path, "0" * 32, rounds=0).outputs[0].value == ("0b" + "0" * 32,)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("01", "1 value given, but .* takes 3"),
        ("0,1,2", "`Z` is a bit"),
        ("x=0,Y=0,Z=0", "did you mean `X`"),
        ("X=0,Y=0", "`Z` has no value"),
        ("X=0,X=1,Z=0", "given twice"),
        ("X=0,1,1", "has no name"),
        ("0,1,one", "not a number"),
        ([0, 1, 0.5], "`Z` is a bit"),
    ],
)
def test_bad_inputs(given, message):
    with pytest.raises(verifier.InputError, match=message):
        verifier.run(SPECS / "three_rules.bnl", given)


def test_constants_in_a_bnet_file():
    assert values(verifier.run(CASES / "const.bnet", "000", rounds=5)) == [
        *("000", "100", "110", "111", "101", "100")
    ]
    assert values(verifier.run(CASES / "true.bnet", "00", rounds=3)) == ["00", "10", "11", "11"]


@pytest.mark.parametrize("seed", range(40))
def test_a_rule_means_what_its_connectives_do(seed):
    text = generators.formula(random.Random(seed), ["x0", "x1", "x2"], 4)
    program = model(f"{held(3)}y :- {text}")

    def join(code, operands):
        if code in (formula.NOT, formula.IMPLIES):
            return not operands[0] or any(operands[1:])
        return all(operands) if formula.is_and(code) else any(operands)

    for state in itertools.product((0, 1), repeat=3):
        truth = dict(enumerate(state)) | {formula.TRUE: 1, formula.FALSE: 0}
        assert program.fire(3, state) == formula.fold(program.rules[3], truth.get, join)


def test_a_run_that_stops_before_its_first_output_says_so(write):
    path = write("late.bnl", "a :- !a\nattention rounds 68")
    assert "--outputs 1" in verifier.run(path, "1").notes[0]
    assert not verifier.run(path, "1", rounds=20).notes
