"""`verify abnet train`."""

import hashlib
import math
import os
import time
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from itertools import product
from typing import TypeVar

import numpy as np

from verifier.abnet.aggregation import Array
from verifier.abnet.bounds import DELTA
from verifier.abnet.model import error_rate, linear_loss
from verifier.abnet.training import EpochReport, Recipe, Rows, Trained, score, train
from verifier.commands.extras import PathSpec
from verifier.errors import InputError
from verifier.formats.abnet_model import StoredModel, TableOrigin, model_json
from verifier.formats.files import check_outputs, read_bytes, write_atomically
from verifier.formats.tables.examples import Items, read_sheet, training_examples
from verifier.results import AbnetCandidate, AbnetTrainResult

T = TypeVar("T")

# Past these, the noise of size 1 on each weight drowns the biases, or all but the largest features.
_USUAL_SIZES = 0.1, 20.0
# What the model's file records of the result.
_RECORDED = (
    "bound",
    "certified",
    "kl",
    "n",
    "train_loss",
    "train_error",
    "test_loss",
    "test_error",
)


def abnet_train(
    data: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    method: str | Sequence[str] = "abnet",
    layers: int | Sequence[int] = 3,
    width: int | Sequence[int] = 4,
    objective: str = "bound",
    prior: str | None = None,
    label: str | int | None = None,
    positive: Items | None = None,
    drop: Items | None = None,
    epochs: int = 100,
    test_share: float = 0.25,
    seed: int = 0,
    batch: int | None = None,
    rate: float | None = None,
    warm_up: int | None = None,
    standardise: bool = False,
    beta: float = 1.0,
    delta: float = DELTA,
    report: PathSpec = None,
    progress: EpochReport | None = None,
) -> AbnetTrainResult:
    """Train a sign network on a table, and bound its expected error.

    Unless `prior` or `standardise` is given, features that are far from size 1 get both a learnt
    prior and standardising, and others the initial prior.

    With several methods, depths or widths, each combination is trained with its share of `delta`,
    and the best is kept. `progress` is called with a few words and the share of the work done.
    """
    started, data, output, notes = time.monotonic(), os.fspath(data), os.fspath(output), list[str]()
    common = Recipe(
        objective=objective,
        prior="initial" if prior is None else prior,
        epochs=epochs,
        batch=batch,
        rate=rate,
        warm_up=warm_up,
        standardise=standardise,
        beta=beta,
        delta=delta,
        seed=seed,
    )
    shapes = list(product(_several(method, str), _several(layers, int), _several(width, int)))
    recipes = [
        replace(common, method=a, layers=b, width=c, delta=delta / len(shapes))
        for a, b, c in shapes
    ]
    if not 0 <= test_share < 1:
        raise InputError("--test-share is at least 0, and below 1")
    check_outputs([os.fspath(x) for x in (output, report) if x is not None], [data])
    features, signs, columns = training_examples(
        read_sheet(data, notes), label, positive, drop, notes
    )
    test, rows = split(len(signs), test_share, seed)
    # The choice is made on the test rows, since the bound forbids a look at the certified ones.
    if prior is None and not standardise and _is_badly_scaled(features[test]):
        recipes = [replace(x, prior="learnt", standardise=True) for x in recipes]
        notes.append(
            "the features are far from size 1, so this is with --prior learnt --standardise; "
            "--prior initial leaves them as they are"
        )
    runs = [
        train(features, signs, rows, recipe, partial(_report_part, progress, at, len(recipes)))
        for at, recipe in enumerate(recipes)
    ]
    recipe, best = min(zip(recipes, runs, strict=True), key=lambda pair: score(pair[1]))
    if len(runs) > 1:
        notes.append(
            f"this is the best of {len(runs)} networks, so each has 1/{len(runs)} of delta"
        )
    result = _result(recipe, best, features, signs, test, rows, notes)
    candidates = [
        AbnetCandidate(
            x.method, x.layers, x.width, run.bound, _test_error(run, features, signs, test)
        )
        for x, run in zip(recipes, runs, strict=True)
    ]
    result = replace(
        result, model=output, candidates=tuple(candidates), seconds=time.monotonic() - started
    )
    record = (
        asdict(recipe) | {"test_share": test_share} | {x: getattr(result, x) for x in _RECORDED}
    )
    stored = StoredModel(best.model, columns, origin_of(data, output), record)
    write_atomically(output, model_json(stored))
    if report is not None:
        from verifier.reports.abnet_page import training_page

        page = training_page(
            result, best, features[rows[:500]], signs[rows[:500]], stored.feature_names
        )
        write_atomically(os.fspath(report), page)
    return result


def split(count: int, test_share: float, seed: int) -> tuple[Rows, Rows]:
    """The test rows, and the others."""
    order = np.random.default_rng([seed, 0]).permutation(count)
    kept = math.ceil(round(test_share * count, 9))
    return order[:kept], order[kept:]


def _is_badly_scaled(features: Array) -> bool:
    """Whether the largest column's root mean square is outside `_USUAL_SIZES`."""
    if not features.size:
        return False
    size = np.linalg.norm(features, axis=0).max() / math.sqrt(len(features))
    return not _USUAL_SIZES[0] <= size <= _USUAL_SIZES[1]


def _advice(recipe: Recipe) -> str:
    if not recipe.standardise:
        return "--prior learnt --standardise, which keeps the bound certified"
    if recipe.objective == "bound":
        return "fewer --layers, a greater --width, another --seed, or --objective loss"
    return "fewer --layers, a greater --width, or another --seed"


def origin_of(data: str, model: str) -> TableOrigin:
    try:
        path = os.path.relpath(os.path.realpath(data), os.path.dirname(os.path.realpath(model)))
    except ValueError:
        path = os.path.realpath(data)
    digest = hashlib.sha256(read_bytes(data)).hexdigest() if os.path.isfile(data) else ""
    return TableOrigin(path.replace(os.sep, "/"), digest)


def _several(given: T | Sequence[T], kind: type[T]) -> list[T]:
    items = list(dict.fromkeys(given)) if isinstance(given, list | tuple | range) else [given]
    if not items or not all(isinstance(item, kind) for item in items):
        raise InputError("--method takes names, and --layers and --width take whole numbers")
    return [item for item in items if isinstance(item, kind)]


def _report_part(
    progress: EpochReport | None, part: int, parts: int, words: str, done: float
) -> None:
    if progress is not None:
        progress(f"network {part + 1} of {parts}, " * (parts > 1) + words, (part + done) / parts)


def _test_error(trained: Trained, features: Array, signs: Array, test: Rows) -> float | None:
    return error_rate(trained.model.outputs(features[test]), signs[test]) if len(test) else None


def _result(
    recipe: Recipe,
    best: Trained,
    features: Array,
    signs: Array,
    test: Rows,
    rows: Rows,
    notes: list[str],
) -> AbnetTrainResult:
    judged = test if len(test) else rows
    outputs, wanted = best.model.outputs(features[judged]), signs[judged]
    majority = error_rate(np.full(len(judged), signs[rows].mean()), wanted)
    error, share = error_rate(outputs, wanted), float(np.mean(outputs > 0))
    if recipe.flaw is not None:
        notes.append(f"the bound is uncertified: {recipe.flaw}")
    if error >= majority:
        notes.append("the network does no better than always answering the majority class")
        notes.append(f"try {_advice(recipe)}")
    return AbnetTrainResult(
        model="",
        method=recipe.method,
        layers=recipe.layers,
        width=recipe.width,
        bound=best.bound,
        certified=recipe.flaw is None,
        kl=best.kl,
        n=best.n,
        delta=recipe.delta,
        train_loss=best.loss,
        train_error=best.error,
        validation_loss=best.validation_loss,
        test_rows=len(test),
        test_loss=linear_loss(outputs, wanted) if len(test) else None,
        test_error=error if len(test) else None,
        majority_error=majority,
        positive_share=share,
        epoch=best.epoch,
        notes=tuple(notes),
    )
