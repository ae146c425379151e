import random
from dataclasses import replace

import pytest

import brute_force
import generators
import verifier
from bnlogic.models.activation import BUILT_IN
from bnlogic.numbers.system import System
from bnlogic.translate.program_to_network import program_to_network
from support import CASES, SPECS, conjunction, held, model
from verifier.commands import translate as command


@pytest.mark.slow
@pytest.mark.parametrize("activation", ["relu", "heaviside"])
@pytest.mark.parametrize(
    "shape", [(1, 1, 2), (2, 1, 2), (1, 2, 2), (1, 1, 3), (2, 1, 5), (7, 2, 10)]
)
def test_translations_are_equivalent_and_keep_the_bounds(shape, activation):
    rng = random.Random(str(shape))
    tiny = ["a :- a", "a :- !a", "a :- 1", "a :- 0", "a :- b\nb :- a", "a :- a\nattention fixpoint"]
    for text in [*tiny, *(generators.program(rng) for _ in range(25))]:
        program = model(text)
        network = program_to_network(program, System(*shape), BUILT_IN[activation]).network
        truth = brute_force.compare(program, network)
        assert not truth.differences
        assert network.degree <= 2
        assert [each.name for each in network.activations] == [activation]
        assert len(network.nodes) <= 8 * program.size
        assert truth.delay <= 2 * (3 * program.depth + 4)


@pytest.mark.slow
@pytest.mark.parametrize(
    "source", [*sorted(SPECS.glob("*.bnl")), CASES / "wide.bnet"], ids=lambda x: x.name
)
def test_the_written_file_is_proved_again_on_its_own(source, tmp_path):
    result = verifier.translate(source, tmp_path / "out.nn")
    assert (result.verdict, result.kind, result.written) == ("proved", "in-binary", True)
    assert verifier.info(tmp_path / "out.nn").system == (4, 2, 2)
    assert verifier.equiv(tmp_path / "out.nn", source).delay == result.delay


def test_a_bnet_file_becomes_a_program(tmp_path):
    result = verifier.translate(CASES / "const.bnet", tmp_path / "const.bnl")
    assert (result.verdict, result.kind, result.size) == ("proved", "programs", 6)
    expected = "k :- true\np :- k & !q\nq :- p\nprint k, p, q\nattention always\n"
    assert (tmp_path / "const.bnl").read_text() == expected


def test_generated_names_avoid_the_users(write, tmp_path):
    path = write("clash.bnl", 'x :- !x_hold\nx_hold :- clock_0 | "a b"\nclock_0 :- x\n"a b" :- 0')
    assert verifier.translate(path, tmp_path / "out.nn").verdict == "proved"


def test_a_deep_chain_is_balanced(write, tmp_path):
    path = write(
        "deep.bnl",
        held(50) + "y :- " + "".join(f"(x{n % 50} & " for n in range(10_000)) + "y" + ")" * 10_000,
    )
    assert verifier.translate(path, tmp_path / "out.nn").delay.value < 20


@pytest.mark.slow
def test_deep_alternation_is_translated_and_proved(write, tmp_path):
    body = "".join(f"(x{n % 7} {'&|'[n % 2]} " for n in range(600)) + "y" + ")" * 600
    assert verifier.translate(
        write("deep.bnl", held(7) + f"y :- {body}"), tmp_path / "out.nn"
    ).written


@pytest.mark.slow
@pytest.mark.parametrize("system", ["24,7,2", "7,2,10"])
@pytest.mark.parametrize(
    ("weight", "verdict"), [("0.5", "refuted"), ("0.999", "refuted"), ("2", "proved")]
)
def test_a_changed_weight_that_matters_on_few_inputs(write, tmp_path, system, weight, verdict):
    cube = conjunction(24, "x") + " & " + conjunction(25, "!y")
    rules = "".join(f"x{n} :- x{n} & !z | y{n}\n" for n in range(24)) + held(25, "y")
    program, network = write("rare.bnl", rules + f"z :- !({cube})"), tmp_path / "rare.nn"
    verifier.translate(program, network, system=system, prove=False)
    text = network.read_text()
    root = text.split("z_load :- relu(")[1].split(" - ")[1].split(")")[0]
    line = next(line for line in text.splitlines() if line.startswith(f"{root} :- "))
    assert line.count("(-") == 1
    network.write_text(text.replace(line, line.replace("(-", f"(-{weight}*")))
    assert verifier.equiv(program, network, timeout=120).verdict == verdict


def test_a_wrong_translation_is_a_fault_and_is_not_written(tmp_path, monkeypatch):
    def wrong(program, *arguments):
        return program_to_network(replace(program, rules=program.rules[::-1]), *arguments)

    monkeypatch.setattr(command, "program_to_network", wrong)
    with pytest.raises(verifier.ToolFault, match="translation is wrong"):
        verifier.translate(SPECS / "three_rules.bnl", tmp_path / "out.nn")
    assert not list(tmp_path.iterdir())


def test_nothing_is_lost_to_a_failed_write(write, tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    old = write("out.nn", "precious")
    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(verifier.InputError, match="no space left"):
        verifier.translate(SPECS / "and.bnl", old)
    assert (old.read_text(), list(tmp_path.iterdir())) == ("precious", [old])


def test_the_input_is_never_replaced(write):
    path = write("mine.bnl", "a :- a # keep this")
    with pytest.raises(verifier.InputError, match="would replace the input"):
        verifier.translate(path, path)


def test_a_schedule_that_would_pass_the_limit_is_refused(write, tmp_path):
    source = write("late.bnl", f"a :- !a\nattention rounds {10**100}")
    with pytest.raises(verifier.InputError, match="limit"):
        verifier.translate(source, tmp_path / "late.nn", prove=False)
