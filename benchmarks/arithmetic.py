"""Proves the one-hot adder and multiplier, and the reference circuits, in a range of systems.

Usage: python benchmarks/arithmetic.py [proofs|reference|peer|growth]...
`peer` needs ABC (Debian's berkeley-abc). `growth` draws docs/growth.svg.
"""

import sys
import tempfile
from pathlib import Path

from harness import SPECS, machine, print_header, print_row, verify
from peers import abc

import verifier
from bnlogic.circuits import words
from bnlogic.circuits.aig import Circuit
from bnlogic.circuits.lower_program import lower_block
from bnlogic.circuits.reference import Operands
from bnlogic.models.neuron import Arithmetic
from bnlogic.models.operations import Add, Multiply, Plan
from bnlogic.numbers.forms import Form
from bnlogic.numbers.system import System
from bnlogic.onehot.blocks import block_of
from verifier.formats.aiger import aiger_bytes

SYSTEMS = [
    (3, 1, 2), (4, 2, 2), (2, 1, 3), (8, 3, 2), (2, 1, 10), (4, 3, 3), (11, 4, 2), (3, 1, 10),
    (24, 7, 2), (7, 2, 10), (53, 10, 2), (113, 14, 2),
]  # fmt: skip
ABC_SECONDS = 60


def slower_rounding(operation, shape, *flags):
    runs = [
        verify(
            "arith", operation, "--system", ",".join(map(str, shape)), "--rounding", each, *flags
        )
        for each in ("nearest", "truncate")
    ]
    assert [run.verdict for run in runs] == ["proved"] * 2, runs
    cost = f"{max(run.seconds for run in runs):.1f} s", max(run.gigabytes for run in runs)
    return runs[0].report, *cost


def proofs():
    titles = [f"{name} {what}" for name in ("add", "mul") for what in ("size", "rounds", "proof")]
    print_header("system", *titles, "memory")
    for shape in SYSTEMS:
        rows = [slower_rounding(operation, shape) for operation in ("add", "mul")]
        cells = [cell for x, seconds, _ in rows for cell in (f"{x['size']:,}", x["time"], seconds)]
        print_row(System(*shape), *cells, f"{max(row[2] for row in rows):.2f} GB")


def reference():
    print_header("system", "reference add", "reference mul", "memory")
    for shape in SYSTEMS:
        rows = [slower_rounding(operation, shape, "--reference") for operation in ("add", "mul")]
        print_row(System(*shape), *(row[1] for row in rows), f"{max(x[2] for x in rows):.2f} GB")


def peer():
    print_header("system", "ABC add", "ABC mul")
    for shape in SYSTEMS:
        print_row(
            System(*shape), *(abc_on_miter(each, System(*shape)) for each in (Add(), Multiply()))
        )


def abc_on_miter(operation, system):
    operands = Operands(Arithmetic(system), Form(system), 2)
    expected = operands.expected(Plan.single(operation))
    got = lower_block(operands.aig, block_of(operation, Arithmetic(system)), operands.bits)
    differ = words.equal(operands.aig, expected, got) ^ 1
    with tempfile.TemporaryDirectory() as folder:
        miter = Circuit(operands.aig, operands.parameters.leaves, [differ])
        Path(folder, "miter.aig").write_bytes(aiger_bytes(miter))
        return abc("&r miter.aig; &cec -m", folder, ABC_SECONDS)


def growth():
    from matplotlib import pyplot

    sweeps = {
        "p, in (p,3,2)": {p: (p, 3, 2) for p in (2, 4, 8, 16, 32, 64, 128)},
        "q, in (4,q,2)": {q: (4, q, 2) for q in (1, 2, 4, 8, 16)},
        "β, in (4,1,β)": {base: (4, 1, base) for base in (2, 4, 8, 16, 32, 64)},
    }
    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "growth"})
    figure, axes = pyplot.subplots(2, 3, figsize=(9, 5), sharex="col", sharey="row", layout="tight")
    for (title, shapes), sizes, rounds in zip(sweeps.items(), *axes, strict=True):
        print_header(title, "operation", "size", "rounds")
        for name in ("add", "mul", "normalize"):
            results = [verifier.arith(name, system=each, prove=False) for each in shapes.values()]
            for value, result in zip(shapes, results, strict=True):
                print_row(value, name, result.size, result.time)
            sizes.loglog(list(shapes), [each.size for each in results], "o-", label=name)
            rounds.plot(list(shapes), [each.time for each in results], "o-")
        sizes.loglog(list(shapes), [40 * x * x for x in shapes], "k:", label="quadratic slope")
        rounds.set_xticks(list(shapes), list(map(str, shapes)))
        rounds.set_xticks([], minor=True)
        rounds.set(xlabel=title, ylim=(0, 36))
    axes[0][0].set_ylabel("symbols")
    axes[1][0].set_ylabel("rounds")
    axes[0][1].legend()
    figure.savefig(SPECS.parent / "docs" / "growth.svg", metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    parts = {part.__name__: part for part in (proofs, reference, peer, growth)}
    print(machine())
    for name in sys.argv[1:] or parts:
        parts[name]()
