"""Trains iris.nn, which stands beside this script. It needs scikit-learn.

The data is R. A. Fisher's (The use of multiple measurements in taxonomic problems, 1936), as
scikit-learn ships it.
"""

import random
from fractions import Fraction
from pathlib import Path

from sklearn.datasets import load_iris
from sklearn.neural_network import MLPClassifier

import verifier
from bnlogic.numbers.rounding import round_into
from bnlogic.numbers.system import System
from bnlogic.numbers.text import exact_text

SYSTEM = System(8, 3, 2)
INPUTS = ["sepal_length", "sepal_width", "petal_length", "petal_width"]
HIDDEN = ["h1", "h2", "h3", "h4"]
HELD_OUT = 50
PATH = Path(__file__).with_name("iris.nn")


def member(weight):
    return exact_text(round_into(SYSTEM, Fraction(weight)))


def layer(names, activation, sources, weights, biases):
    for name, column, bias in zip(names, weights.T, biases, strict=True):
        terms = [f"{member(x)}*{source}" for x, source in zip(column, sources, strict=True)]
        body = " + ".join([*terms, member(bias)]).replace("+ -", "- ")
        yield f"{name} :- {activation}({body})"


def main():
    iris = load_iris()
    rows = random.Random(0).sample(range(len(iris.target)), len(iris.target))
    test, train = rows[:HELD_OUT], rows[HELD_OUT:]
    learner = MLPClassifier(
        (len(HIDDEN),), solver="lbfgs", alpha=0.3, max_iter=5000, random_state=3
    )
    learner.fit(iris.data[train], iris.target[train])
    species = list(iris.target_names)
    lines = [
        f"system {SYSTEM.p} {SYSTEM.q} {SYSTEM.base}",
        *(f"{name} :- {name}" for name in INPUTS),
        *layer(HIDDEN, "relu", INPUTS, learner.coefs_[0], learner.intercepts_[0]),
        *layer(species, "identity", HIDDEN, learner.coefs_[1], learner.intercepts_[1]),
        *(f"{name}^0 = 0" for name in HIDDEN + species),
        f"print {', '.join(species)}",
        "attention rounds 2",
    ]
    PATH.write_text("\n".join(lines) + "\n")
    scores = [verifier.run(PATH, list(map(str, iris.data[row]))).outputs[0].value for row in test]
    right = sum(x.index(max(x)) == iris.target[row] for x, row in zip(scores, test, strict=True))
    comment = [
        "# Tells Fisher's iris flowers apart from four lengths in cm: the greatest output wins.",
        f"# Made by train_iris.py. It gets {right} of {HELD_OUT} held-out flowers right.",
    ]
    PATH.write_text("\n".join(comment + lines) + "\n")


if __name__ == "__main__":
    main()
