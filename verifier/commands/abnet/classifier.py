"""ABNet for Python programs, with the methods that scikit-learn's classifiers have."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, fields
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from verifier.abnet.aggregation import Array
from verifier.abnet.bounds import DELTA
from verifier.abnet.model import MAX_SIZE
from verifier.abnet.training import Recipe, train
from verifier.errors import InputError
from verifier.formats.abnet_model import Columns, StoredModel, model_json, read_model
from verifier.formats.files import write_atomically
from verifier.formats.tables.examples import spelling

_FIGURES = ("bound", "certified", "kl", "n", "train_loss")


class ABNetClassifier:
    """A classifier for two classes. Its parameters are the flags of `verify abnet train`.

    `fit` uses all the rows that it gets, and sets `bound_`, `certified_`, `kl_`, `n_`,
    `train_loss_` and `classes_`, of which the second is +1. Bad input raises ValueError.
    """

    classes_: NDArray[Any]
    n_features_in_: int
    bound_: float
    certified_: bool
    kl_: float
    n_: int
    train_loss_: float

    def __init__(
        self,
        *,
        method: str = "abnet",
        layers: int = 3,
        width: int = 4,
        objective: str = "bound",
        prior: str = "initial",
        epochs: int = 100,
        batch: int | None = None,
        rate: float | None = None,
        warm_up: int | None = None,
        standardise: bool = False,
        beta: float = 1.0,
        delta: float = DELTA,
        seed: int = 0,
    ) -> None:
        self.method, self.layers, self.width = method, layers, width
        self.objective, self.prior, self.epochs = objective, prior, epochs
        self.batch, self.rate, self.warm_up = batch, rate, warm_up
        self.standardise, self.beta, self.delta, self.seed = standardise, beta, delta, seed

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(Recipe)}

    def set_params(self, **parameters: Any) -> Self:
        for name in parameters.keys() - self.get_params().keys():
            raise ValueError(f"ABNetClassifier has no parameter {name!r}")
        vars(self).update(parameters)
        return self

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        features, labels = _matrix(X), np.asarray(y)
        if labels.shape != (len(features),):
            raise ValueError(f"y needs one label for each of the {len(features)} rows")
        classes = np.unique(labels)
        if len(classes) != 2 or (classes != classes).any():
            raise ValueError(
                f"Only binary classification is supported, and y has {len(classes)} classes"
            )
        signs, count = np.where(labels == classes[1], 1.0, -1.0), features.shape[1]
        with _value_errors():
            recipe = Recipe(**self.get_params())
            trained = train(features, signs, np.arange(len(signs)), recipe)
        figures = trained.bound, recipe.flaw is None, trained.kl, trained.n, trained.loss
        own = [str(name) for name in getattr(X, "columns", ())]
        names = [*(own or (f"x{at + 1}" for at in range(count))), "label"]
        minus, plus = ([spelling(str(each))] for each in classes)
        columns = Columns(names, list(range(count)), count, bool(own), plus, minus)
        record = asdict(recipe) | dict(zip(_FIGURES, figures, strict=True)) | {"classes": classes}
        record = {key: np.asarray(value).tolist() for key, value in record.items()}
        return self._adopt(StoredModel(trained.model, columns, None, record), classes)

    def decision_function(self, X: ArrayLike) -> Array:
        """Return the expected output F for each row. It lies in [−1, 1]."""
        model, features = self._fitted().model, _matrix(X)
        if features.shape[1] != model.feature_count:
            raise ValueError(
                f"X has {features.shape[1]} features, and the model takes {model.feature_count}"
            )
        with _value_errors():
            return model.outputs(features)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        chosen = (self.decision_function(X) > 0).astype(int)
        return np.take(self.classes_, chosen)

    def predict_proba(self, X: ArrayLike) -> Array:
        """For each class, the probability that a randomly drawn network answers it."""
        plus = (1 + self.decision_function(X)) / 2
        return np.column_stack([1 - plus, plus])

    def score(self, X: ArrayLike, y: ArrayLike) -> float:
        """The share of rows that are predicted right."""
        return float(np.mean(self.predict(X) == np.ravel(y)))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as the file that `verify abnet predict` and `export` take."""
        write_atomically(os.fspath(path), model_json(self._fitted()))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a model file. If the command has trained the model, its classes are −1 and +1."""
        stored, known = read_model(os.fspath(path)), cls().get_params()
        estimator = cls(**{key: x for key, x in stored.training.items() if key in known})
        return estimator._adopt(stored, np.array(stored.training.get("classes", [-1, 1])))

    def _adopt(self, stored: StoredModel, classes: NDArray[Any]) -> Self:
        self._stored, self.classes_, self.n_features_in_ = (
            stored,
            classes,
            stored.model.feature_count,
        )
        vars(self).update({f"{x}_": stored.training[x] for x in _FIGURES if x in stored.training})
        return self

    def _fitted(self) -> StoredModel:
        if not hasattr(self, "_stored"):
            raise ValueError("the classifier is not fitted yet; call fit first")
        return self._stored

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, Tags, TargetTags

        return Tags(
            "classifier",
            TargetTags(required=True),
            classifier_tags=ClassifierTags(multi_class=False),
        )


@contextmanager
def _value_errors() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise ValueError(error.message.replace("--", "")) from None


def _matrix(given: ArrayLike) -> Array:
    matrix = np.asarray(given, dtype=np.float64)
    if matrix.ndim != 2 or matrix.shape[1] == 0:
        raise ValueError("X needs a row of features for each example")
    for row, column in np.argwhere(~(np.abs(matrix) <= MAX_SIZE))[:1].tolist():
        raise ValueError(
            f"X[{row}, {column}] is {matrix[row, column]}: missing, or past {MAX_SIZE:g}"
        )
    return matrix
