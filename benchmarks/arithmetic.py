"""The one-hot adder and multiplier, and the reference circuits, in a range of systems."""

from dataclasses import replace
from functools import partial

from harness import proved, save_plot, slowest
from matplotlib.figure import Figure
from peers import abc, aiger

import verifier
from bnlogic.aig import words
from bnlogic.aig.aig import Circuit
from bnlogic.aig.formulas import lower_block
from bnlogic.lowering.operands import Operands
from bnlogic.models.activation import BUILT_IN
from bnlogic.models.neuron import Arithmetic
from bnlogic.models.operations import Add, Multiply, Plan
from bnlogic.numbers.forms import Form
from bnlogic.numbers.system import System
from bnlogic.onehot.blocks import block_of
from bnlogic.translate.network_to_program import network_to_program
from bnlogic.translate.program_to_network import program_to_network
from support import model

SYSTEMS = [
    (3, 1, 2), (4, 2, 2), (2, 1, 3), (8, 3, 2), (2, 1, 10), (4, 3, 3), (11, 4, 2), (3, 1, 10),
    (24, 7, 2), (7, 2, 10), (53, 10, 2), (113, 14, 2),
]  # fmt: skip
# For the widest multipliers, ten times what we take, and for the widest adder, more than we take.
ABC_SECONDS = {
    ("mul", (7, 2, 10)): 100,
    ("mul", (53, 10, 2)): 120,
    ("mul", (113, 14, 2)): 400,
    ("add", (113, 14, 2)): 200,
}


def _both_roundings(operation, shape, *flags):
    command = "arith", operation, "--system", ",".join(map(str, shape)), *flags
    return [proved(*command, "--rounding", each).unhindered for each in ("nearest", "truncate")]


def proofs(operation, *_):
    for shape in SYSTEMS:
        nearest, _ = runs = _both_roundings(operation, shape)
        measures = {"size": f"{nearest.report['size']:,}", "rounds": nearest.report["time"]}
        yield {"system": System(*shape), **measures, "proof": slowest(runs).cost}


def reference(operation, *_):
    for shape in SYSTEMS:
        run = slowest(_both_roundings(operation, shape, "--reference"))
        yield {"system": System(*shape), "reference": run.time}


def peer(name, _, scratch):
    operation, path = {"add": Add(), "mul": Multiply()}[name], scratch / "miter.aig"
    for shape in SYSTEMS:
        arithmetic = Arithmetic(system := System(*shape))
        operands = Operands(arithmetic, Form(system), 2)
        expected = operands.expected(Plan.single(operation))
        got = lower_block(operands.aig, block_of(operation, arithmetic), operands.bits)
        differ = words.equal(operands.aig, expected, got) ^ 1
        path.write_bytes(aiger(Circuit(operands.aig, operands.parameters.leaves, [differ])))
        verdict, cell = abc(f"&r {path}; &cec -m", ABC_SECONDS.get((name, shape), 60))
        assert verdict != "refuted"
        yield {"system": system, "ABC": cell}


def growth(*_):
    sweeps = {
        "p, in (p,3,2)": {p: (p, 3, 2) for p in (2, 4, 8, 16, 32, 64, 128)},
        "q, in (4,q,2)": {q: (4, q, 2) for q in (1, 2, 4, 8, 16)},
        "β, in (4,1,β)": {base: (4, 1, base) for base in (2, 4, 8, 16, 32, 64)},
    }
    figure = Figure(figsize=(9, 5), layout="tight")
    axes = figure.subplots(2, 3, sharex="col", sharey="row")
    for (title, shapes), sizes, rounds in zip(sweeps.items(), *axes, strict=True):
        for name in ("add", "mul", "normalize"):
            results = [verifier.arith(name, system=each, prove=False) for each in shapes.values()]
            for shape, result in zip(shapes.values(), results, strict=True):
                yield {"block": f"{name} {shape}", "size": result.size, "rounds": result.time}
            sizes.loglog(list(shapes), [each.size for each in results], "o-", label=name)
            rounds.plot(list(shapes), [each.time for each in results], "o-")
        sizes.loglog(list(shapes), [40 * x * x for x in shapes], "k:", label="quadratic slope")
        rounds.set_xticks(list(shapes), list(map(str, shapes)))
        rounds.set_xticks([], minor=True)
        rounds.set(xlabel=title, ylim=(0, 36))
    axes[0][0].set_ylabel("symbols")
    axes[1][0].set_ylabel("rounds")
    axes[0][1].legend()
    save_plot(figure, "growth.svg")


def activation(*_):
    for shape in (4, 2, 2), (11, 4, 2), (24, 7, 2), (53, 10, 2):
        rules = "a :- a\nb :- b\ny :- relu(0.75*a + b)\ny^0 = 0"
        network, row = model("system {} {} {}\n".format(*shape) + rules), {"system": System(*shape)}
        for name, nested in ("nested", True), ("looked ahead", False):
            arithmetic = replace(network.arithmetic, nested_carries=nested)
            program, rounds = network_to_program(replace(network, arithmetic=arithmetic))
            clocked = program_to_network(program, System(4, 2, 2), BUILT_IN["relu"])
            row[f"rounds, {name}"] = f"{rounds * clocked.period:,}"
            row[f"nodes, {name}"] = f"{len(clocked.network.nodes):,}"
        yield row


PARTS = {"growth": growth, "activation": activation} | {
    f"{name}-{part.__name__}": partial(part, name)
    for name in ("add", "mul")
    for part in (proofs, reference, peer)
}
