"""The control and the unrolling on demand, against the plain simulator."""

import random
from itertools import product

import pytest

import generators
from bnlogic.aig.conjunctions import Conjunctions, word_of
from bnlogic.aig.unroll import OverBudget
from bnlogic.models.simulator import Run
from bnlogic.steps.control import controls
from bnlogic.steps.stretch import Stretch
from support import model


def clocked_program(rng):
    clock, data = [f"c{at}" for at in range(3)], [f"d{at}" for at in range(6)]
    lines = [f"{x} :- {generators.formula(rng, clock, 2)}" for x in clock]
    for x in data:
        body, load = generators.formula(rng, data + clock[:1], 2), rng.choice(clock)
        register = f"{load} & ({body}) | !{load} & {x}"
        lines.append(f"{x} :- {rng.choice([body, register, register, x])}")
    lines += [f"{x}^0 = {rng.randint(0, 1)}" for x in clock + data[3:]]
    return model("\n".join(lines), ".bnl")


def states(program, inputs, count):
    run, seen = Run(program, inputs), []
    for _ in range(count):
        seen.append(list(run.state))
        run.step()
    return seen


@pytest.mark.slow
def test_any_predicate_in_any_round_in_any_order():
    for seed in range(150):
        rng = random.Random(seed)
        program, start, length = clocked_program(rng), rng.randrange(12), rng.randint(1, 20)
        runs = [states(program, x, start + length + 1) for x in product((0, 1), repeat=3)]

        def word(predicate, round, runs=runs):
            return sum(run[round][predicate] << lane for lane, run in enumerate(runs))

        for control in controls(program):
            graph = Conjunctions()
            leaves = [graph.leaf() for _ in program.rules]
            waveforms = control.waveforms(start, length)
            stretch = Stretch(graph, program, waveforms, leaves.__getitem__, 10**4)
            data = [x for x in range(len(leaves)) if x not in control.predicates]
            asked = list(product(data + sorted(waveforms.predicates), range(length + 1)))
            rng.shuffle(asked)
            literals = [stretch.at(*each) for each in asked]
            words = {leaf >> 1: word(x, start) for x, leaf in enumerate(leaves)}
            graph.simulate(range(len(graph)), words, 255)
            got = [word_of(literal, words, 255) for literal in literals]
            assert got == [word(x, start + round) for x, round in asked], seed


def test_a_register_goes_back_to_its_load_at_no_cost():
    ring = "".join(f"c{at} :- c{(at - 1) % 500}\nc{at}^0 = {int(not at)}\n" for at in range(500))
    program = model(f"a :- a\nr :- c3 & !a | !c3 & r\nr^0 = 0\n{ring}", ".bnl")
    control, graph = next(controls(program)), Conjunctions()
    leaves = [graph.leaf(), graph.leaf()]
    assert (control.transient, control.period) == (0, 500)
    stretch = Stretch(graph, program, control.waveforms(0, 500), leaves.__getitem__, 2)
    assert stretch.at(1, 500) == leaves[0] ^ 1
    with pytest.raises(OverBudget):
        stretch.at(1, 2)
