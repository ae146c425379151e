"""Carries have logarithmic depth, and programs whose carries nest are still recognised.

The programs in cases/stored were written by the release that nested them.
"""

import pytest

import verifier
from bnlogic.models.neuron import Arithmetic
from bnlogic.models.operations import Add, Multiply, Plan
from bnlogic.numbers.forms import Form
from bnlogic.numbers.system import System
from bnlogic.onehot.programs import halting_program
from bnlogic.onehot.stored import as_built
from support import CASES

STORED = CASES / "stored"


def built(operation, shape, nested=False):
    arithmetic = Arithmetic(System(*shape), nested_carries=nested)
    return halting_program(Plan.single(operation), arithmetic, Form(arithmetic.system))


@pytest.mark.slow
@pytest.mark.parametrize("operation", [Add(), Multiply()])
def test_looking_ahead_saves_depth_and_takes_no_more_rounds(operation):
    (program, rounds), (nested, as_many) = (built(operation, (64, 3, 2), x) for x in (False, True))
    assert program.depth < 45 < 130 < nested.depth
    assert rounds <= as_many


@pytest.mark.parametrize("nested", [False, True])
@pytest.mark.parametrize("shape", [(3, 1, 2), (11, 4, 2), (4, 1, 3), (3, 1, 10)])
def test_the_blocks_of_a_program_are_guessed(shape, nested):
    program, _ = built(Add(), shape, nested)
    assert as_built(program, [Add()], Arithmetic(System(*shape))).nested_carries == nested


@pytest.mark.slow
def test_a_stored_adder_closes_by_hashing(tmp_path):
    result = verifier.arith("add", program=STORED / "adder.bnl", certificate=tmp_path / "a.cert")
    assert (result.verdict, result.method) == ("proved", "lemmas")
    assert verifier.recheck(result.certificate).verdict == "proved"


@pytest.mark.slow
def test_a_stored_translation_is_proved_as_a_new_one_is(tmp_path):
    new = verifier.translate(STORED / "neuron.nn", output=tmp_path / "new.bnl")
    old = verifier.equiv(STORED / "neuron.bnl", STORED / "neuron.nn")
    assert (old.verdict, old.method) == ("proved", new.method)
