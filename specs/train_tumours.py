"""Trains tumours.nn, which stands beside this script. It needs scikit-learn.

The data is the Breast Cancer Wisconsin (Diagnostic) set of Wolberg, Mangasarian, Street and Street,
from the UCI Machine Learning Repository, as scikit-learn ships it.
"""

from pathlib import Path

import numpy as np
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier

import verifier

# An input is 1 if its column is above the column's mean.
COLUMNS = {
    "large": "worst area",
    "dented": "worst concave points",
    "mottled": "worst texture",
    "bumpy": "worst smoothness",
    "lopsided": "worst symmetry",
    "varied": "area error",
}
PATH = Path(__file__).with_name("tumours.nn")


def main():
    data = load_breast_cancer()
    table = data.data[:, [list(data.feature_names).index(name) for name in COLUMNS.values()]]
    bits, is_malignant = (table > table.mean(axis=0)).astype(int), data.target == 0
    train, test, labels, answers = train_test_split(bits, is_malignant, random_state=0)
    learner = MLPClassifier((6,), solver="lbfgs", alpha=1, max_iter=5000, random_state=0)
    learner.fit(train, labels)
    network = verifier.Model.from_weights(
        [np.round(weights.T, 3) for weights in learner.coefs_],
        [np.round(biases, 3) for biases in learner.intercepts_],
        activations=["relu", "heaviside"],
        inputs=list(COLUMNS),
        outputs=["malignant"],
    )
    outputs = [verifier.run(network, row).outputs[0].value[0] for row in test]
    right = sum(output == answer for output, answer in zip(outputs, answers, strict=True))
    comment = (
        "# Tells from six bits about a biopsy's cell nuclei whether it is malignant. It is a toy.\n"
        f"# Made by train_tumours.py. It gets {right} of {len(test)} held-out biopsies right.\n"
    )
    PATH.write_text(comment + network.text)


if __name__ == "__main__":
    main()
