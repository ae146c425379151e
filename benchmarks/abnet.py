"""ABNet and PBGNet on Internet Advertisements and on MNIST, beside the published figures.

Usage: python benchmarks/abnet.py FOLDER RESULTS.json PART...

FOLDER has ads.csv.gz and mnist.npz. The parts are `targets`, `published`, `depth`, `cost` and
`toy`. Runs that RESULTS.json holds already are not repeated. `depth` draws docs/depth.svg, and
`toy` draws docs/band.svg.
"""

import json
import sys
import tempfile
import timeit
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from harness import SPECS, machine, measure, print_header, print_row, verify

from verifier.abnet.model import Aggregate
from verifier.abnet.training import initial_layers
from verifier.engines.workers import core_count
from verifier.formats.abnet_model import read_model
from verifier.reports import plots
from verifier.results import AbnetCandidate

SEEDS = range(5)
DATA = {
    "ads": ("ads.csv.gz", "--drop height,width,aratio,local"),
    "mnistLH": ("mnist.npz", "--positive 5,6,7,8,9"),
}
AS_PUBLISHED = "--standardise --batch 32 --warm-up 0 --epochs 150"
# The data, a name, the flags, and the most that is accepted for the bound and the test error.
TARGETS = [
    ("ads", "standardised, 3 × 2", f"--width 2 {AS_PUBLISHED} --rate 0.1", 0.196, 0.155),
    ("ads", "3 × 2", "--width 2", 0.180, 0.050),
    ("mnistLH", "3 × 4", "--epochs 60", 0.166, 0.062),
]
LEARNT_TARGETS = [
    ("ads", "3 × 2", "--width 2 --prior learnt", 0.070, 0.040),
    ("mnistLH", "3 × 4", "--prior learnt --epochs 3", 0.080, 0.066),
]
# Fortier-Dubois et al., arXiv 2110.15137: the bound, and the errors in training and in testing.
PUBLISHED = [
    ("ads", "pbgnet", "bound", 3, 2, "0.192 / 0.140 / 0.141"),
    ("ads", "abnet", "bound", 3, 2, "0.192 / 0.140 / 0.141"),
    ("ads", "pbgnet", "loss", 3, 4, "1.000 / 0.018 / 0.026"),
    ("ads", "abnet", "loss", 3, 4, "0.887 / 0.015 / 0.026"),
    ("mnistLH", "pbgnet", "bound", 1, 8, "0.186 / 0.091 / 0.092"),
    ("mnistLH", "abnet", "bound", 3, 4, "0.162 / 0.056 / 0.058"),
    ("mnistLH", "pbgnet", "loss", 3, 8, "1.000 / 0.018 / 0.038"),
    ("mnistLH", "abnet", "loss", 2, 8, "0.998 / 0.025 / 0.042"),
]
DOCS = SPECS.parent / "docs"


class Runs:
    """Trains a network a core at a time, and keeps the reports."""

    def __init__(self, folder, store, scratch):
        self.folder, self._store, self.scratch = folder, store, scratch
        self._reports = json.loads(store.read_text()) if store.exists() else {}

    def arguments(self, data, flags, name):
        file, own = DATA[data]
        output = self.scratch / f"{name}.json"
        return ["abnet", "train", self.folder / file, "-o", output, *f"{own} {flags}".split()]

    def of(self, data, flags, seeds=SEEDS):
        keys = [f"{data} {flags} --seed {seed}" for seed in seeds]

        def report(key):
            arguments = self.arguments(*key.split(" ", 1), keys.index(key))
            command = ["env", "OPENBLAS_NUM_THREADS=1", sys.executable, "-m", "verifier"]
            return key, measure([*command, *map(str, arguments), "--json"]).report

        with ThreadPoolExecutor(core_count()) as pool:
            self._reports.update(pool.map(report, [x for x in keys if x not in self._reports]))
        self._store.write_text(json.dumps(self._reports))
        return [self._reports[key] for key in keys]


def mean(reports, field):
    return np.mean([report[field] for report in reports])


def spread(reports, field):
    return f"{mean(reports, field):.3f} ± {np.std([report[field] for report in reports]):.3f}"


def remarks(reports):
    majority = mean(reports, "test_error") > mean(reports, "majority_error") - 0.005
    found = ["uncertified"] * (not reports[0]["certified"]) + ["only the majority class"] * int(
        majority
    )
    return "; ".join(found)


def targets(runs):
    for prior, rows in (("initial prior", TARGETS), ("learnt prior", LEARNT_TARGETS)):
        print_header(prior, "bound", "test error", "target", "met", "majority", "remark")
        for data, name, flags, bound, error in rows:
            reports = runs.of(data, flags)
            met = mean(reports, "bound") <= bound and mean(reports, "test_error") <= error
            ours = spread(reports, "bound"), spread(reports, "test_error")
            target = f"{bound:.3f} / {error:.3f}", "yes" if met else "no"
            majority = f"{mean(reports, 'majority_error'):.3f}"
            print_row(f"{data}, {name}", *ours, *target, majority, remarks(reports))


def published(runs):
    print_header(
        "data", "model", "shape", "published", "bound", "train error", "test error", "remark"
    )
    for data, method, objective, layers, width, theirs in PUBLISHED:
        flags = f"--method {method} --objective {objective} --layers {layers} --width {width}"
        if data == "ads":
            tried = [
                runs.of(data, f"{flags} {AS_PUBLISHED} --rate {x}") for x in (0.1, 0.01, 0.001)
            ]
            field = "bound" if objective == "bound" else "validation_loss"
            reports = [min(each, key=lambda x: x[field]) for each in zip(*tried, strict=True)]
        else:
            reports = runs.of(data, f"{flags} --epochs 60")
        ours = (spread(reports, field) for field in ("bound", "train_error", "test_error"))
        name = plots.NAMES[method] + "_l" * (objective == "loss")
        print_row(data, name, f"{layers} × {width}", theirs, *ours, remarks(reports))


def depth(runs):
    candidates = [
        AbnetCandidate(method, layers, width, report["bound"], report["test_error"])
        for method in ("abnet", "pbgnet")
        for width in (2, 4, 8)
        for layers in (1, 2, 3, 5)
        for flags in [f"--method {method} --layers {layers} --width {width} --epochs 15"]
        for report in runs.of("mnistLH", flags, range(2))
    ]
    (DOCS / "depth.svg").write_text(plots.svg_of(plots.against_depth(candidates)))


def cost(runs):
    run = verify(*runs.arguments("mnistLH", "", "cost"))
    print(f"\nmnistLH with the defaults: {run.seconds:.0f} s, {run.gigabytes:.2f} GB")
    rng = np.random.default_rng(0)
    rows = rng.random((20_000, 784))
    print_header("hidden layers of 8", "compact", "layered")
    for layers in (2, 20):
        model = Aggregate("abnet", initial_layers([784, *[8] * layers, 1], rng))
        forms = (partial(model.outputs, rows, form) for form in ("compact", "layered"))
        times = [min(timeit.repeat(each, number=1, repeat=7)) for each in forms]
        print_row(layers, *(f"{1000 * seconds:.0f} ms" for seconds in times))


def toy(runs):
    data, path = SPECS / "band.csv", runs.scratch / "band.json"
    verify("abnet", "train", data, "-o", path, "--positive", "inside", "--layers", 2, "--width", 2)
    rows = np.loadtxt(data, str, delimiter=",", skiprows=1)[:500]
    points, signs = rows[:, :2].astype(float), np.where(rows[:, 2] == "inside", 1, -1)
    figure = plots.decision_maps(read_model(str(path)).model, points, signs, ["across", "up"])
    (DOCS / "band.svg").write_text(plots.svg_of(figure))


if __name__ == "__main__":
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    print(machine())
    parts = {part.__name__: part for part in (targets, published, depth, cost, toy)}
    with tempfile.TemporaryDirectory() as temporary:
        for name in sys.argv[3:]:
            parts[name](Runs(Path(sys.argv[1]), Path(sys.argv[2]), Path(temporary)))
