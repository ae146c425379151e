"""Reasons for decisions, and rules for trained networks."""

import json
import os
import random
import statistics
import sys
import warnings
from fractions import Fraction
from importlib.util import find_spec
from itertools import product
from pathlib import Path

import numpy as np
from harness import SPECS, Measurement, measure, median, proved, slowest

import verifier
from bnlogic.models.simulator import Run
from verifier.formats.models import load
from verifier.reports.json import render
from verifier.runtime.hosting import own_process

DIGITS, RADIUS, DIGIT_SECONDS = 10, 0.05, 120
GENE_SECONDS = 30
PLANTED = "x0 & x3 & !x7 | x2 & !x5 | !x1 & x8 & x11"


def iris(data, scratch):
    from sklearn.datasets import load_iris

    flowers = random.Random(0).sample(load_iris().data.tolist(), 20)
    runs = [
        proved("explain", SPECS / "iris.nn", "--input", ",".join(map(str, x)), "--radius", 1)
        for x in flowers
    ]
    yield _row("20 iris flowers, radius 1 cm", runs)


def _called(function, *arguments, **options):
    """A call of the API. Its time is the processor time of all its processes together."""
    with own_process():
        before = sum(os.times()[:4])
        result = function(*arguments, **options)
        seconds = sum(os.times()[:4]) - before
    return Measurement(0, render(result.require()), seconds, 0)


def _row(label, runs):
    sizes = [len(run.report["reason"]) for run in runs]
    return {
        "decisions": label,
        "minimal": f"{sum(run.report['minimal'] for run in runs)} of {len(runs)}",
        "size of the reason": f"{min(sizes)} to {max(sizes)}, median {statistics.median(sizes):g}",
        "median": median(runs).time,
        "slowest": slowest(runs).time,
    }


def genes(data, scratch):
    """In each model a random state, and a random gene that is no input and is constant in the
    attractor of that state.
    """
    runs = []
    for path in sorted((data / "bbm").glob("*.bnet")):
        model, rng = load(str(path), []), random.Random(path.name)
        states = ([rng.getrandbits(1) for _ in model.names] for _ in range(20))
        for state in states if len(model.names) <= 100 else ():
            if constant := _constant_in_the_end(model, state):
                gene, value = rng.choice(constant)
                claim = "!" * (not value) + model.names[gene]
                runs.append(
                    _called(verifier.explain, path, state, ends_in=claim, timeout=GENE_SECONDS)
                )
                break
    yield _row(f"the long-run value of a gene, in {len(runs)} published models", runs)


def _constant_in_the_end(model, state):
    run = Run(model, state)
    while run.period is None:
        run.step()
    constant = {x: value for x, value in enumerate(run.state) if not model.keeps_value(x)}
    for _ in range(run.period):
        run.step()
        constant = {x: value for x, value in constant.items() if run.state[x] == value}
    return list(constant.items())


def _digits(data):
    """The first image of each digit, as float32 in [0, 1]."""
    table = np.load(data / "abnet" / "mnist.npz")
    images, labels = table["images"], table["labels"]
    return [images[np.argmax(labels == x)].ravel() / np.float32(255) for x in range(DIGITS)]


def digits(data, scratch):
    model = data / "onnx" / "verix_mnist_10x2.onnx"
    for digit, image in enumerate(_digits(data)):
        pixels = ",".join(map(str, image.astype(np.float32)))
        flags = "--radius", RADIUS, "--range", "0,1", "--timeout", DIGIT_SECONDS - 2
        run = proved("explain", model, "--input", pixels, *flags)
        sizes = {"reason": len(run.report["reason"]), "doubtful": len(run.report["doubtful"])}
        yield {"digit": digit, **sizes, "time": run.time}


def marabou(data, scratch):
    assert find_spec("maraboupy"), "this part needs maraboupy"
    script, model = (
        Path(__file__).with_name("marabou_deletion.py"),
        data / "onnx" / "verix_mnist_10x2.onnx",
    )
    for digit, image in enumerate(_digits(data)):
        np.save(scratch / "image.npy", image)
        arguments = model, scratch / "image.npy", RADIUS, DIGIT_SECONDS, scratch / "reason.json"
        run = measure([sys.executable, script, *map(str, arguments)], processor_time=True)
        found = json.loads((scratch / "reason.json").read_text())
        yield {
            "digit": digit,
            "Marabou's reason": found["kept"],
            "its doubtful": found["doubtful"],
            "its time": run.time,
        }


def _trained(path, bits, labels, hidden, **settings):
    """Fit a ReLU network, and write it in float32 with the output `y`. Returns its accuracy."""
    from sklearn.neural_network import MLPClassifier

    with warnings.catch_warnings(action="ignore"):
        learner = MLPClassifier((hidden,), random_state=0, **settings).fit(bits, labels)
    sources = [f"x{at}" for at in range(bits.shape[1])]
    lines = ["system float32", *(f"{x} :- {x}" for x in sources)]
    layers = [[f"h{at}" for at in range(hidden)], ["y"]], ["relu", "heaviside"]
    for names, activation, weights, biases in zip(
        *layers, learner.coefs_, learner.intercepts_, strict=True
    ):
        for name, column, bias in zip(names, weights.T, biases, strict=True):
            terms = " ".join(f"{w:+.6f}*{x}" for w, x in zip(column, sources, strict=True))
            lines += f"{name} :- {activation}({terms} {bias:+.6f})", f"{name}^0 = 0"
        sources = names
    path.write_text("\n".join([*lines, "print y", "attention rounds 2"]))
    return learner.score(bits, labels)


def rules(data, scratch):
    rng, path = np.random.default_rng(0), scratch / "trained.nn"
    every, some = np.array(list(product((0, 1), repeat=12))), rng.integers(2, size=(4000, 20))
    planted = eval(PLANTED.replace("!", "~"), {f"x{at}": x > 0 for at, x in enumerate(every.T)})
    teacher = np.tanh((2 * some - 1) @ rng.normal(size=(20, 4)) / 2) @ rng.normal(size=4)
    for label, bits, labels in [
        (f"12-16-1, on `{PLANTED.replace('|', chr(92) + '|')}`", every, planted),
        ("20-16-1, on the sign of a random tanh network", some, teacher > 0),
        ("20-16-1, on random labels", some[:1000], rng.integers(2, size=1000)),
    ]:
        accuracy = _trained(path, bits, labels, 16, max_iter=300, learning_rate_init=0.01)
        run = _called(verifier.simplify, path, scratch / "rule.bnl")
        shown = [f"`{x}`".replace("|", "\\|") for x in run.report["rules"]]
        yield {
            "network": label,
            "fits": f"{accuracy:.1%}",
            "true on": f"{float(Fraction(run.report['shares']['y'])):.1%}",
            "rule": shown[0] if len(shown) == 1 else f"size {run.report['size']:,}",
            "processor time": run.time,
        }


PARTS = {part.__name__: part for part in (iris, genes, digits, marabou, rules)}
