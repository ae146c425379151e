"""The ACAS Xu and MNIST instances of VNN-COMP 2021 beside Marabou, and exported classifiers."""

import csv
import shutil
import statistics
from decimal import Decimal
from itertools import pairwise

import numpy as np
import onnx
from harness import SPECS, measure, verify
from sklearn.datasets import load_iris

from onnx_models import built

SECONDS = {"acasxu": 116, "mnist": 120}
PEER_SECONDS, GIGABYTES = 10, 4


def instances(data):
    with open(data / "vnncomp" / "expected.csv") as file:
        for row in csv.DictReader(file):
            paths = [data / "vnncomp" / row[key] for key in ("network", "property")]
            label = f"{paths[0].stem}, {paths[1].stem.split('_')[2]}"
            yield label, paths, row["verdict"]


def cost(runs):
    """Of the slowest run, and of the largest."""
    titles = {"seconds": "seconds", "processor seconds": "processor_seconds", "GB": "gigabytes"}
    return {x: round(max(getattr(run, y) for run in runs), 2) for x, y in titles.items()}


def proofs(data, _):
    for label, paths, published in instances(data):
        run = verify("prove", *paths, "--timeout", SECONDS[label.split("_")[0]])
        verdicts = {"published": published, "verdict": run.verdict}
        yield {"network, property": label, **verdicts, **cost([run])}


def peer(data, _):
    """`Marabou` is the command that maraboupy installs."""
    for label, paths, _ in instances(data):
        command = [shutil.which("Marabou"), *map(str, paths), "--verbosity", "0"]
        run = measure(command, PEER_SECONDS, GIGABYTES, processor_time=True)
        words = run.output.split()
        verdict = "proved" if "unsat" in words else "refuted" if "sat" in words else "none"
        yield {"network, property": label, "Marabou": verdict, "its seconds": round(run.seconds, 2)}


def exports(_, scratch):
    sizes, rng, nodes, constants = (784, 768, 512, 10), np.random.default_rng(0), [], {}
    for at, shape in enumerate(pairwise(sizes)):
        constants[f"w{at}"] = rng.standard_normal(shape, np.float32)
        nodes.append(
            onnx.helper.make_node("MatMul", [f"r{at}" if at else "x", f"w{at}"], [f"s{at}"])
        )
        nodes.append(onnx.helper.make_node("Relu", [f"s{at}"], [f"r{at + 1}"]))
    large = built(nodes, np.zeros((1, sizes[0]), np.float32), constants, outputs=nodes[-1].output)
    onnx.save(large, scratch / "large.onnx")
    run, count = verify("info", scratch / "large.onnx"), sum(x.size for x in constants.values())
    assert run.status == 0, run.output
    yield {"work": f"`verify info` on {count:,} weights", "verdicts": "", **cost([run])}
    folder, radius = SPECS.parent / "tests" / "cases" / "exports", Decimal("0.05")
    for copy in ("int8_qdq.onnx", "mlp_half.onnx"):
        runs = []
        for flower in load_iris().data[np.linspace(0, 149, 20).astype(int)]:
            ends = enumerate(Decimal(str(x)) for x in flower)
            box = " & ".join(f"X_{at} >= {x - radius} & X_{at} <= {x + radius}" for at, x in ends)
            flags = "--same-argmax", "--assume", box, "--timeout", 60
            runs.append(verify("equiv", folder / "mlp.onnx", folder / copy, *flags))
        found = [run.verdict for run in runs]
        verdicts = ", ".join(f"{found.count(x)} {x}" for x in sorted(set(found)))
        yield {"work": f"mlp.onnx against {copy}, 20 flowers", "verdicts": verdicts, **cost(runs)}


def summary(rows_of):
    rows = rows_of("competition.proofs", "competition.peer")
    for prefix, name in (("acasxu", "ACAS Xu"), ("mnist", "MNIST")):
        own = [row for row in rows if row["network, property"].startswith(prefix)]
        for tool, verdict, time in (
            ("ours, by the clock", "verdict", "seconds"),
            ("ours, processor time", "verdict", "processor seconds"),
            ("Marabou, processor time", "Marabou", "its seconds"),
        ):
            times = [row[time] for row in own]
            yield {
                "instances": f"{len(own)} of {name}",
                "tool": tool,
                "as published": sum(row[verdict] == row["published"] for row in own),
                "median": f"{statistics.median(times):.2f} s",
                "longest": f"{max(times):.1f} s",
                "total": f"{sum(times):.0f} s",
            }


PARTS = {part.__name__: part for part in (proofs, peer, exports)}
