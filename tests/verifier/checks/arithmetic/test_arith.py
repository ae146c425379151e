"""`verify arith`: the built-in programs, users' own, and the checker against brute force."""

import random
import re
from dataclasses import replace
from fractions import Fraction
from itertools import product

import pytest

import brute_force
import verifier
from bnlogic.models import formula
from bnlogic.models.corner_cases import hard_operands
from bnlogic.models.halting import run_to_halt
from bnlogic.models.neuron import Arithmetic
from bnlogic.models.operations import Add, Multiply, Normalise, Plan, operand_form
from bnlogic.numbers.forms import Form
from bnlogic.numbers.rounding import Rounding, round_into
from bnlogic.numbers.system import System
from bnlogic.onehot.programs import halting_program
from generators import scrambled
from support import cli, cli_json, model
from verifier.checks.arithmetic.lemmas import Lemmas
from verifier.checks.arithmetic.program import ArithmeticCheck, Correct
from verifier.engines.solvers.choice import EngineChoice

SHAPES = [(1, 1, 2), (3, 1, 2), (1, 3, 2), (6, 2, 2), (1, 1, 3), (4, 1, 3), (2, 1, 4), (2, 1, 10)]
TINY = Form(System(1, 1, 2))


def built(operation, shape, rounding=Rounding.NEAREST):
    system = System(*shape)
    form = operand_form(operation, system)
    return halting_program(Plan.single(operation), Arithmetic(system, rounding), form)


@pytest.mark.slow
@pytest.mark.parametrize("rounding", Rounding)
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("name", ["add", "mul", "normalize"])
def test_built_in_programs_are_proved_and_run_as_the_model_says(name, shape, rounding, tmp_path):
    result = verifier.arith(name, system=shape, rounding=rounding, emit=tmp_path / "a.bnl")
    assert (result.verdict, result.written, result.time_exact) == ("proved", True, True)
    program, rng = model((tmp_path / "a.bnl").read_text(), ".bnl"), random.Random(1)
    form = program.input_form
    assert program.size == result.size
    for _ in range(10):
        given = hard_operands(form, 1 if form.raw else 2, rng)
        bits = given[0] if form.raw else [bit for (x,) in given for bit in form.encode(x)]
        a, *b = map(form.decode, form.split(bits))
        exact = a if form.raw else a + b[0] if name == "add" else a * b[0]
        wanted = Form(form.system).encode(round_into(form.system, exact, rounding))
        assert run_to_halt(program, bits) == (result.time, tuple(wanted))


@pytest.mark.parametrize(
    ("shape", "adder", "multiplier"), [((8, 3, 2), 6_000, 8_000), ((24, 7, 2), 24_000, 70_000)]
)
def test_sizes(shape, adder, multiplier):
    assert built(Add(), shape)[0].size <= adder
    assert built(Multiply(), shape)[0].size <= multiplier


@pytest.mark.slow
@pytest.mark.parametrize("shape", [(1, 1, 2), (2, 12, 2), (53, 10, 2), (7, 2, 10), (2, 2, 31)])
def test_rounds(shape):
    assert built(Add(), shape)[1] <= 22
    assert built(Normalise((2 * shape[0] + 1, shape[1] + 1)), shape)[1] <= 11
    assert built(Multiply(), shape)[1] <= 30


@pytest.mark.slow
@pytest.mark.parametrize("shape", [(2, 1, 2), (4, 2, 2), (2, 1, 3)])
@pytest.mark.parametrize(
    "function",
    [
        "identity", "relu", "Heaviside", "sign", "sigmoid", "tanh", "k(x) = 0.75",
        "f(x) = 1 if x > 99, -1 if x <= -0.5, x^3 - x if x >= 1/3, 0 if x > 1, 0.5*x^2 otherwise",
    ],
)  # fmt: skip
def test_activations_agree_with_a_network(function, shape, write, tmp_path):
    result = verifier.arith("activation", system=shape, function=function, emit=tmp_path / "f.bnl")
    assert result.verdict == "proved"
    definition = f"activation {function}\n" * ("=" in function)
    name = function.split("(")[0]
    network = model("system {} {} {}\n".format(*shape) + f"{definition}v :- {name}(v)")
    program, form = model((tmp_path / "f.bnl").read_text(), ".bnl"), Form(System(*shape))
    members = list(form.system.members())
    for x in random.Random(0).sample(members, 13):
        assert form.decode(run_to_halt(program, form.encode(x)).values) == network.fire(0, [x])


def truth(program, operation, form):
    """The computation time if the program is right on every pair, by the definitions."""
    time = 0
    for operands in product(list(form.system.members()), repeat=2):
        bits = [bit for x in operands for bit in form.encode(x)]
        printed = brute_force.outputs(program, bits)
        fixed = brute_force.outputs(
            replace(program, attention=replace(program.attention, condition=None, fixpoint=True)),
            bits,
        )
        wanted = tuple(form.encode(round_into(form.system, operation.exact(operands))))
        if printed != fixed or fixed[0] is None or fixed[0][1] != wanted:
            return None
        time = max(time, fixed[0][0])
    return time


def mutants(program):
    """Each connective swapped, and each atom negated."""
    for variable, rule in enumerate(program.rules):
        for at, code in enumerate(rule):
            swapped = code - 1 if formula.is_and(code) else code + 1
            new = (swapped,) if code < formula.IMPLIES else (code, formula.NOT)
            rules = list(program.rules)
            rules[variable] = (*rule[:at], *new, *rule[at + 1 :])
            yield replace(program, rules=tuple(rules))


@pytest.mark.slow
@pytest.mark.parametrize(("operation", "stride"), [(Multiply(), 2), (Add(), 11)])
def test_every_mutant_gets_the_verdict_of_exhaustive_simulation(operation, stride):
    arithmetic, verdicts = Arithmetic(TINY.system), set()
    lemmas = Lemmas(arithmetic, EngineChoice.AUTO, print)
    for mutant in list(mutants(built(operation, (1, 1, 2))[0]))[::stride]:
        check = ArithmeticCheck(mutant, Plan.single(operation), arithmetic, TINY, EngineChoice.AUTO)
        # Leave the finding of faults to the engines.
        check._operands.lanes = 1
        outcome = check.run(lemmas, print)
        time = outcome.time if isinstance(outcome, Correct) else None
        assert time == truth(mutant, operation, TINY)
        verdicts.add(time is None)
    assert verdicts == {True, False}


def table_adder(ending):
    """An adder of another design. `done` turns true with the result."""
    lines = [f"{name}_{at} :- {name}_{at}" for name in "ab" for at in range(TINY.width)]
    for bit in range(TINY.width):
        cubes = [
            " & ".join(
                "!" * (not x) + f"{name}_{at}"
                for name, value in zip("ab", pair, strict=True)
                for at, x in enumerate(TINY.encode(value))
            )
            for pair in product(list(TINY.system.members()), repeat=2)
            if TINY.encode(round_into(TINY.system, sum(pair)))[bit]
        ]
        lines += [f"r_{bit} :- {' | '.join(cubes)}", f"r_{bit}^0 = 0", f"print r_{bit}"]
    return "\n".join([*lines, "done :- 1\ndone^0 = 0", ending])


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["auto", "sat", "bdd"])
@pytest.mark.parametrize(
    ("ending", "answer"),
    [
        ("attention fixpoint", 1),
        ("attention when done", 1),
        ("attention every 1 from 1", 1),
        ("s :- done & !a_1\nt :- s | 0 & t\ns^0 = 0\nt^0 = 0\nattention fixpoint", 3),
        ("s :- done & !a_1\nt :- s & a_1\ns^0 = 0\nt^0 = 0\nattention fixpoint", 2),
        ("attention always", "early-output"),
        ("attention when done & a_1", "silent-fixed-point"),
        ("attention rounds 1, 2, 3", "silent-fixed-point"),
        ("attention every 2 from 1", "silent-fixed-point"),
        ("t :- !t & !a_1 & !b_1\nt^0 = 0\nattention fixpoint", "cycle"),
    ],
)
def test_a_users_program_must_halt(ending, answer, engine, write):
    path = write("own.bnl", table_adder(ending))
    result = verifier.arith("add", system="1,1,2", program=path, engine=engine)
    assert (result.counterexample.reason if result.counterexample else result.time) == answer


@pytest.fixture(scope="module")
def wide_multiplier(tmp_path_factory):
    path = tmp_path_factory.mktemp("wide") / "mul.bnl"
    verifier.arith("mul", system="16,4,2", emit=path, prove=False)
    return path.read_text()


@pytest.mark.slow
def test_a_scrambled_wide_multiplier_is_proved(wide_multiplier, write):
    result = verifier.arith(
        "mul", program=write("m.bnl", scrambled(wide_multiplier, random.Random(1)))
    )
    assert (result.verdict, result.method) == ("proved", "lemmas, with the product by parts")


@pytest.mark.slow
@pytest.mark.parametrize("harmless", [False, True])
def test_one_wrong_pair_of_significands_is_found(wide_multiplier, write, harmless):
    rng = random.Random(2)
    needle = " & ".join(f"{x}_d{at}_is{rng.randrange(2)}" for x in "ab" for at in range(2, 17))
    needle += " & a_d1_is0 & !a_d2_is0" * harmless
    text = re.sub(r"(?m)^(mul1_column20_cell3_carry :- .*)", rf"\1 | {needle} | 0", wide_multiplier)
    text = re.sub(r"(?m)^(mul1_column21_cell2_sum_is1) :- (.*)", rf"\1 :- (\2) & !({needle})", text)
    assert text.count(needle) == 2
    result = verifier.arith("mul", program=write("m.bnl", text), timeout=120)
    assert result.verdict == ("proved" if harmless else "refuted")


@pytest.mark.slow
def test_a_refutation_shows_the_neighbours_and_the_digits(tmp_path):
    cli(
        "arith",
        "add",
        "--system",
        "2,1,10",
        "--rounding",
        "truncate",
        "--emit",
        "t.bnl",
        cwd=tmp_path,
    )
    assert cli_json("run", "t.bnl", "--input", "9.9,0.16", "--outputs", 1, cwd=tmp_path)[1][
        "outputs"
    ][0]["value"] == ["10"]
    status, report = cli_json("arith", "add", "--program", "t.bnl", cwd=tmp_path)
    example = report["counterexample"]
    a, b = map(Fraction, example["input"].values())
    assert (status, Fraction(example["exact"])) == (1, a + b)
    assert sorted(example["neighbours"]) == sorted([example["expected"], example["got"]])
    text = cli("arith", "add", "--program", "t.bnl", cwd=tmp_path).stdout
    assert all(part in text for part in ("REFUTED", "between", *example["digits"].values()))
    assert cli_json(*example["replay"], cwd=tmp_path)[1]["outputs"][0]["value"] == [example["got"]]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("add", "--system"),
        ("add --system 2,1,2 --raw 5,2", "applies to normalize"),
        ("normalize --system 4,2,2 --raw 3,2", "at least the digits"),
        ("activation --system 2,1,2", "needs --function"),
        ("activation --system 2,1,2 --function rellu", "did you mean `relu`"),
        ("activation --system 2,1,2 --function f(x)=y", "expected `x`"),
        ("add --system 2,1,2 --program and.bnl", "16 and 8 are needed"),
        ("add --system 2,1,2 --program and.nn", "is a network"),
        ("add --system 2,1,2 --reference --emit x.bnl", "one of"),
        ("add --system 2,1,2 --emit x.nn", "extension"),
        ("mul --system 100,1,1000", "past the limit"),
    ],
)
def test_bad_usage(command, message):
    status, report = cli_json("arith", *command.split())
    assert status == 2
    assert message in report["error"]["message"]
