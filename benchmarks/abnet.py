"""ABNet and PBGNet on Internet Advertisements and on MNIST, beside the published figures."""

import sys
import timeit
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
from harness import SPECS, measure, save_plot, verify

from verifier.abnet.model import Aggregate
from verifier.abnet.training import initial_layers
from verifier.formats.abnet_model import read_model
from verifier.reports import plots
from verifier.results import AbnetCandidate
from verifier.runtime.workers import core_count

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


class Runs:
    """Trains a network a core at a time."""

    def __init__(self, data, scratch):
        self._folder, self._scratch = data / "abnet", scratch

    def arguments(self, data, flags, seed=0):
        file, own = DATA[data]
        words = f"{own} {flags} --seed {seed}".split()
        return ["abnet", "train", self._folder / file, "-o", self._scratch / f"{seed}.json", *words]

    def of(self, data, flags, seeds=SEEDS):
        def report(seed):
            command = ["env", "OPENBLAS_NUM_THREADS=1", sys.executable, "-m", "verifier"]
            return measure(
                [*command, *map(str, self.arguments(data, flags, seed)), "--json"]
            ).report

        with ThreadPoolExecutor(core_count()) as pool:
            return list(pool.map(report, seeds))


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


def targets(rows, *folders):
    for data, name, flags, bound, error in rows:
        reports = Runs(*folders).of(data, flags)
        yield {
            "data, shape": f"{data}, {name}",
            "bound": spread(reports, "bound"),
            "test error": spread(reports, "test_error"),
            "error to beat": f"{bound:.3f} / {error:.3f}",
            "majority class": f"{mean(reports, 'majority_error'):.3f}",
            "remark": remarks(reports),
        }


def published(*folders):
    runs = Runs(*folders)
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
        name = plots.NAMES[method] + "_l" * (objective == "loss")
        ours = {
            x.replace("_", " "): spread(reports, x) for x in ("bound", "train_error", "test_error")
        }
        shape = {"data, model, shape": f"{data}, {name}, {layers} × {width}"}
        yield shape | {"published": theirs, **ours, "remark": remarks(reports)}


def depth(*folders):
    candidates = [
        AbnetCandidate(method, layers, width, report["bound"], report["test_error"])
        for method in ("abnet", "pbgnet")
        for width in (2, 4, 8)
        for layers in (1, 2, 3, 5)
        for flags in [f"--method {method} --layers {layers} --width {width} --epochs 15"]
        for report in Runs(*folders).of("mnistLH", flags, range(2))
    ]
    save_plot(plots.against_depth(candidates), "depth.svg")
    return map(vars, candidates)


def training(*folders):
    yield {"cost": verify(*Runs(*folders).arguments("mnistLH", "")).cost}


def prediction(*_):
    rng = np.random.default_rng(0)
    rows = rng.random((20_000, 784))
    for layers in (2, 20):
        model = Aggregate("abnet", initial_layers([784, *[8] * layers, 1], rng))
        row = {"hidden layers": layers}
        for form in ("compact", "layered"):
            seconds = min(timeit.repeat(partial(model.outputs, rows, form), number=1, repeat=7))
            row[form] = f"{1000 * seconds:.0f} ms"
        yield row


def toy(_, scratch):
    data, path = SPECS / "band.csv", scratch / "band.json"
    verify("abnet", "train", data, "-o", path, "--positive", "inside", "--layers", 2, "--width", 2)
    rows = np.loadtxt(data, str, delimiter=",", skiprows=1)[:500]
    points, signs = rows[:, :2].astype(float), np.where(rows[:, 2] == "inside", 1, -1)
    figure = plots.decision_maps(read_model(str(path)).model, points, signs, ["across", "up"])
    save_plot(figure, "band.svg")
    return []


PARTS = {part.__name__: part for part in (published, depth, training, prediction, toy)} | {
    "targets": partial(targets, TARGETS),
    "learnt": partial(targets, LEARNT_TARGETS),
}
