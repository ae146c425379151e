"""Proofs about ONNX networks in float32 beside Bitwuzla, and our arithmetic beside onnxruntime."""

import sys
from fractions import Fraction

import numpy as np
import onnxruntime
from harness import measure, proved, verify
from smtlib import smtlib_text

from bnlogic.models.conditions import all_of, no_nan
from bnlogic.models.firings import Firings, LazyValues, UnrolledQuery
from bnlogic.numbers.ieee import FLOAT32, of_double
from bnlogic.numbers.text import compact_text
from verifier import InputError
from verifier.engines.bounds.propagation import Propagation
from verifier.engines.bounds.stack import Stack
from verifier.formats.arguments.reading import Reading
from verifier.formats.files import read_source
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


def outputs_of(firings, network):
    given = (firings.rounded(at, network.numbers) for at in range(firings.input_count))
    unrolling = LazyValues(firings, network, dict(zip(network.inputs, given, strict=True)))
    return unrolling, [
        unrolling.value(x, *network.attention.schedule.rounds) for x in network.printed
    ]


def properties(data, _):
    for network, name, published in PROPERTIES:
        files = data / "onnx" / f"{network}.onnx", data / "onnx" / f"{name}.vnnlib"
        run = verify("prove", *files, "--timeout", SECONDS)
        verdicts = {"published": published, "verdict": run.verdict}
        yield {"question": f"{network}, {name}", **verdicts, "cost": run.cost}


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


def copies(data, scratch):
    copy, gap = two_copies(data / "onnx", scratch)
    for within in map(compact_text, (2 * gap, gap / 2)):
        flags = "--round-inputs", "--assume", "X_0 >= 0 & X_0 <= 1", "--within", within
        run = verify("equiv", data / "onnx" / POLYNOMIAL, copy, *flags, "--timeout", SECONDS)
        asked = {"`--within`": within, "largest sampled gap": compact_text(gap)}
        yield asked | {"verdict": run.verdict, "cost": run.cost}


def program(data, scratch):
    model = data / "onnx" / "polynomial_16_16.onnx"
    run = proved("translate", model, "-o", scratch / "p.bnl", "--system", "11,4,2")
    size = f"{run.report['size']:,}"
    yield {"network": f"{model.stem} in (11,4,2)", "symbols": size, "translate and prove": run.cost}


def questions(folder):
    for name, claim, _ in PROPERTIES:
        if claim not in ("acasxu_prop_2", "acasxu_prop_6"):
            (network,) = Reading().load([str(folder / f"{name}.onnx")], [])
            box, safe = read_vnnlib(read_source(str(folder / f"{claim}.vnnlib")), network)
            unrolling, _ = outputs_of(firings := Firings(FLOAT32, len(network.inputs)), network)
            bad = unrolling.at(
                ~all_of([no_nan(safe.variables), safe]), *network.attention.schedule.rounds
            )
            yield f"{name}, {claim}", UnrolledQuery(firings, box, bad)


def peer(data, scratch):
    """Its wheel has no bfloat16, so it is not asked about the copies."""
    for name, query in questions(data / "onnx"):
        (scratch / "q.smt2").write_text(smtlib_text(query))
        command = [sys.executable, "-c", BITWUZLA, str(scratch / "q.smt2")]
        run = measure(command, PEER_SECONDS, GIGABYTES, processor_time=True)
        verdict = {"unsat": HOLDS, "sat": VIOLATED}.get(run.output.strip(), "none")
        yield {"question": name, "Bitwuzla": f"{verdict} in {run.seconds:.1f} s"}


def against_onnxruntime(data, _):
    rng = np.random.default_rng(0)
    onnxruntime.set_default_logger_severity(3)
    for path in sorted((data / "onnx").glob("*.onnx")):
        try:
            (network,) = Reading(approximate=True).load([str(path)], [])
        except InputError:
            yield {"outputs": "refused", "file": path.stem}
            continue
        if network.head:
            yield {"outputs": "not compared, as a head is left off", "file": path.stem}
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
        outcome = f"within {np.abs(ours - theirs).max():.1g}"
        if np.array_equal(ours.view(np.int32), theirs.view(np.int32)):
            outcome = "the same to the bit"
        yield {
            "outputs": outcome + ", approximated" * bool(network.approximated),
            "file": path.stem,
        }


PARTS = {part.__name__: part for part in (properties, copies, program, peer)}
PARTS["onnxruntime"] = against_onnxruntime
