"""Proofs about ONNX networks in float32, beside Bitwuzla, and our arithmetic beside onnxruntime's.

Usage: python benchmarks/deployed.py FOLDER PART...

FOLDER has the .onnx and .vnnlib files. The parts are `properties`, `copies`, `program`, `bitwuzla`
and `onnxruntime`. `bitwuzla` needs PyPI's package of that name.
"""

import sys
import tempfile
from fractions import Fraction
from pathlib import Path

import numpy as np
import onnxruntime
from harness import machine, measure, print_header, print_row, verify
from smtlib import smtlib_text

from bnlogic.models.conditions import all_of, no_nan
from bnlogic.models.firings import Firings, Query, Unrolling
from bnlogic.numbers.ieee import FLOAT32, of_double
from bnlogic.numbers.text import compact_text
from verifier import InputError
from verifier.bounds.layers import Stack
from verifier.bounds.propagation import Propagation
from verifier.formats.files import read_source
from verifier.formats.reading import Reading
from verifier.formats.vnnlib import read_vnnlib

HOLDS, VIOLATED = "proved", "refuted"
# The competition's answers, which are over the reals.
PROPERTIES = [
    *((f"test_{x}", f"test_{x}", HOLDS) for x in ("nano", "tiny", "small")),
    *(("cartpole", f"cartpole_case_unsafe_{x}", HOLDS) for x in (0, 1)),
    *(("cartpole", f"cartpole_case_{x}", VIOLATED) for x in ("unsafe_29", "unsafe_36", "safe_99")),
    *(("acasxu_1_1", f"acasxu_prop_{x}", HOLDS) for x in (1, 2, 3, 4, 6)),
    *(("acasxu_1_7", f"acasxu_prop_{x}", HOLDS if x < 3 else VIOLATED) for x in (1, 2, 3, 4)),
]
POLYNOMIAL = "polynomial_4_4_4_4.onnx"
SECONDS, GIGABYTES, PEER_SECONDS, SAMPLES = 300, 4, 60, 100_000
BITWUZLA = """import sys, bitwuzla as b
parser = b.Parser(b.TermManager(), b.Options())
parser.parse(sys.argv[1], True)
print(parser.bitwuzla().check_sat())"""


def cost(run):
    return f"{run.seconds:.1f} s, {run.gigabytes:.2f} GB"


def outputs_of(firings, network):
    given = (firings.rounded(at, network.numbers) for at in range(firings.input_count))
    unrolling = Unrolling(firings, network, dict(zip(network.inputs, given, strict=True)))
    return unrolling, [
        unrolling.value(x, *network.attention.schedule.rounds) for x in network.printed
    ]


def properties(folder, _):
    print_header("network", "property", "published", "verdict", "cost")
    for network, name, published in PROPERTIES:
        run = verify(
            "prove", folder / f"{network}.onnx", folder / f"{name}.vnnlib", "--timeout", SECONDS
        )
        print_row(network, name, published, run.verdict, cost(run))


def two_copies(folder, scratch):
    """The bfloat16 file, and the largest sampled gap."""
    copy, firings = scratch / "bfloat16.nn", Firings(FLOAT32, 1)
    assert verify("translate", folder / POLYNOMIAL, "-o", copy, "--system", "bfloat16").status == 0
    networks = Reading().load([str(folder / POLYNOMIAL), str(copy)], [])
    outputs = [outputs_of(firings, network)[1][0] for network in networks]
    points, stack = np.random.default_rng(0).random(SAMPLES, np.float32), Stack(firings)
    values = Propagation(stack, np.tile(points.astype(float), (2, 1, 1)), linear=False).ends[0]
    ours, theirs = (values[stack.place[output]] for output in outputs)
    return copy, Fraction(f"{np.abs(ours - theirs).max():.4g}")


def copies(folder, scratch):
    copy, gap = two_copies(folder, scratch)
    print_header("largest sampled gap", "within", "verdict", "cost")
    for within in map(compact_text, (2 * gap, gap / 2)):
        flags = "--round-inputs", "--assume", "X_0 >= 0 & X_0 <= 1", "--within", within
        run = verify("equiv", folder / POLYNOMIAL, copy, *flags, "--timeout", SECONDS)
        print_row(compact_text(gap), within, run.verdict, cost(run))


def program(folder, scratch):
    run = verify(
        "translate", folder / "polynomial_16_16.onnx", "-o", scratch / "p.bnl", "--system", "11,4,2"
    )
    print_header("symbols", "verdict", "cost")
    print_row(f"{run.report['size']:,}", run.verdict, cost(run))


def questions(folder):
    for name, claim, _ in PROPERTIES:
        if claim not in ("acasxu_prop_2", "acasxu_prop_6"):
            (network,) = Reading().load([str(folder / f"{name}.onnx")], [])
            box, safe = read_vnnlib(read_source(str(folder / f"{claim}.vnnlib")), network)
            unrolling, _ = outputs_of(firings := Firings(FLOAT32, len(network.inputs)), network)
            bad = unrolling.at(
                ~all_of([no_nan(safe.variables), safe]), *network.attention.schedule.rounds
            )
            yield f"{name}, {claim}", Query(firings, box, bad)


def bitwuzla(folder, scratch):
    """Its wheel has no bfloat16, so it is not asked about the copies."""
    print_header("question", "Bitwuzla", "cost")
    for name, query in questions(folder):
        (scratch / "q.smt2").write_text(smtlib_text(query))
        command = [sys.executable, "-c", BITWUZLA, str(scratch / "q.smt2")]
        run = measure(command, PEER_SECONDS, GIGABYTES, processor_time=True)
        print_row(
            name, {"unsat": HOLDS, "sat": VIOLATED}.get(run.output.strip(), "none"), cost(run)
        )


def against_onnxruntime(folder, _):
    print_header("file", "outputs that are the same to the bit", "largest difference")
    rng = np.random.default_rng(0)
    onnxruntime.set_default_logger_severity(3)
    for path in sorted(folder.glob("*.onnx")):
        try:
            (network,) = Reading(approximate=True).load([str(path)], [])
        except InputError as error:
            print_row(path.stem, "refused", error.message)
            continue
        session, pairs = onnxruntime.InferenceSession(path), []
        _, outputs = outputs_of(firings := Firings(FLOAT32, len(network.inputs)), network)
        for _ in range(20):
            shapes = {
                x.name: [n if isinstance(n, int) else 1 for n in x.shape]
                for x in session.get_inputs()
            }
            given = {name: rng.standard_normal(shape, np.float32) for name, shape in shapes.items()}
            values = firings.evaluate(
                [of_double(float(x)) for each in given.values() for x in each.flat]
            )
            theirs = (x for each in session.run(None, given) for x in each.flat)
            pairs += zip((float(values[x]) for x in outputs), theirs, strict=True)
        ours, theirs = np.array(pairs, np.float32).T
        same = np.mean(ours.view(np.int32) == theirs.view(np.int32))
        note = ", approximated" * bool(network.approximated)
        print_row(path.stem, f"{same:.0%}{note}", f"{np.abs(ours - theirs).max():.1g}")


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    print(machine())
    parts = {x.__name__: x for x in (properties, copies, program, bitwuzla)} | {
        "onnxruntime": against_onnxruntime
    }
    with tempfile.TemporaryDirectory() as temporary:
        for part in sys.argv[2:]:
            parts[part](Path(sys.argv[1]), Path(temporary))
