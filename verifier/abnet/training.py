"""Training by Adam, on the bound or on the loss, from the initial or from a learnt prior."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from verifier.abnet import bounds
from verifier.abnet.aggregation import EXPECTATIONS, METHODS, Array, Layers
from verifier.abnet.model import (
    MAX_LAYERS,
    Aggregate,
    Scaling,
    check_shape,
    chunks,
    error_rate,
    inputs_of,
    linear_loss,
)
from verifier.errors import InputError

Rows = NDArray[np.intp]
# Called with a few words, and the share of the work that is done.
EpochReport = Callable[[str, float], None]

MIN_ROWS = 4

_VALIDATION_SHARE = 0.2
_GAIN, _PATIENCE_OF_RATE, _PATIENCE = 1e-4, 5, 20
_MANY_ROWS = 10_000


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """None stands for a default that depends on the other fields and on the number of rows."""

    method: str = "abnet"
    layers: int = 3
    width: int = 4
    objective: str = "bound"
    prior: str = "initial"
    epochs: int = 100
    batch: int | None = None
    rate: float | None = None
    warm_up: int | None = None
    standardise: bool = False
    beta: float = 1.0
    delta: float = bounds.DELTA
    seed: int = 0

    def __post_init__(self) -> None:
        for holds, complaint in (
            (self.method in METHODS, f"--method is one of {', '.join(METHODS)}"),
            (self.objective in ("bound", "loss"), "--objective is bound or loss"),
            (self.prior in ("initial", "learnt"), "--prior is initial or learnt"),
            (self.epochs >= 1, "--epochs is at least 1"),
            (self.batch is None or self.batch >= 1, "--batch is at least 1"),
            (self.rate is None or 0 < self.rate <= 100, "--rate is above 0, and at most 100"),
            (self.warm_up is None or self.warm_up >= 0, "--warm-up cannot be negative"),
            (self.beta in (0, 1), "--beta is 0 or 1"),
            (0 < self.delta < 1, "--delta is between 0 and 1"),
            (self.seed >= 0, "--seed cannot be negative"),
        ):
            if not holds:
                raise InputError(complaint)
        check_shape([self.width] * min(max(self.layers, 0), MAX_LAYERS + 1))

    @property
    def flaw(self) -> str | None:
        """Why the bound is no certificate, if it is none."""
        if self.beta == 0:
            return "with beta 0 the biases have no noise, and the KL term is wrong for them"
        if self.standardise and self.prior == "initial":
            return "the scaling has seen the certified rows; with --prior learnt it would not"
        return None


@dataclass(frozen=True)
class Trained:
    model: Aggregate
    bound: float
    kl: float
    # The number of certified rows, and the linear loss and the error rate on them.
    n: int
    loss: float
    error: float
    # With the objective `loss`, the linear loss on the rows that chose the epoch.
    validation_loss: float | None
    # The loss and the bound on the certified rows, from before the first epoch on.
    history: list[tuple[float, float]]
    epoch: int


@dataclass(frozen=True)
class _Stage:
    name: str
    rows: Rows
    epochs: int
    batch: int
    rate: float
    # So many epochs minimise the loss alone.
    warm_up: int
    # The rows whose loss chooses the epoch. Without them the bound does.
    judge: Rows | None


def train(
    features: Array,
    signs: Array,
    rows: Rows,
    recipe: Recipe,
    report: EpochReport = lambda *_: None,
) -> Trained:
    """Learns from `rows` alone, except that an uncertified scaling is taken from all features."""
    if len(rows) < MIN_ROWS:
        raise InputError(f"training needs at least {MIN_ROWS} rows, and there are {len(rows)}")
    rng = np.random.default_rng([recipe.seed, 1])
    prior = initial_layers([features.shape[1], *[recipe.width] * recipe.layers, 1], rng)
    rows, learnt, few = rng.permutation(rows), recipe.prior == "learnt", len(rows) < _MANY_ROWS
    early, rows = np.split(rows, [len(rows) // 2 * learnt])
    scaling = (
        Scaling.standard(features[early] if learnt else features) if recipe.standardise else None
    )
    trainer = _Trainer(inputs_of(features, scaling, recipe.beta), signs, recipe, rng, report)
    # A small table still gets some steps in each epoch.
    batch = recipe.batch or min(32 if learnt and few else 256, max(len(rows) // 8, 8))
    if learnt:
        epochs, rate = (20, 0.1) if few else (30, 0.03)
        prior = trainer.run(
            _Stage("prior", early, epochs, batch, rate, epochs, early), prior
        ).model.layers
    judge, warm_up = None, 0 if learnt else min(5, recipe.epochs // 2)
    warm_up = warm_up if recipe.warm_up is None else recipe.warm_up
    if recipe.objective == "loss":
        judge, rows = np.split(rows, [max(round(_VALIDATION_SHARE * len(rows)), 1)])
        warm_up = recipe.epochs
    rate = recipe.rate or (0.01 if learnt else 0.03)
    trained = trainer.run(
        _Stage("training", rows, recipe.epochs, batch, rate, warm_up, judge), prior
    )
    return replace(trained, model=replace(trained.model, scaling=scaling))


def initial_layers(widths: list[int], rng: np.random.Generator) -> Layers:
    return [
        np.column_stack([rng.normal(0, math.sqrt(2 / (a + b)), (b, a)), np.zeros(b)])
        for a, b in pairwise(widths)
    ]


def gradients(
    recipe: Recipe,
    layers: Layers,
    prior: Layers,
    log_c: float | None,
    inputs: Array,
    signs: Array,
    n: int,
) -> tuple[float, list[Array]]:
    """B(C) on a batch, or without `log_c` the loss, and the gradient by the layers and by log C."""
    outputs, backward = EXPECTATIONS[recipe.method](layers, inputs, recipe.beta)
    loss, by_layers = linear_loss(outputs, signs), backward(-signs / (2 * len(signs)))
    if log_c is None:
        return loss, [*by_layers, np.zeros(1)]
    slack = bounds.complexity(bounds.divergence(recipe.method, layers, prior), n, recipe.delta)
    c = math.exp(min(max(log_c, -20), 20))
    value, by_loss, by_slack, by_c = bounds.catoni(loss, slack, c)
    rows = zip(by_layers, bounds.copies(recipe.method, layers), layers, prior, strict=True)
    total = [
        by_loss * x + by_slack * count / n * (ours - theirs) for x, count, ours, theirs in rows
    ]
    return value, [*total, np.array([by_c * c])]


class _Adam:
    def __init__(self, parameters: list[Array]) -> None:
        self._parameters, self._steps = parameters, 0
        self._moments = [(np.zeros_like(x), np.zeros_like(x)) for x in parameters]

    def step(self, gradient: list[Array], rate: float) -> None:
        self._steps += 1
        first_bias, second_bias = 1 - 0.9**self._steps, 1 - 0.999**self._steps
        for x, slope, (first, second) in zip(
            self._parameters, gradient, self._moments, strict=True
        ):
            first += 0.1 * (slope - first)
            second += 0.001 * (slope * slope - second)
            x -= rate / first_bias * first / (np.sqrt(second / second_bias) + 1e-8)


@dataclass(frozen=True)
class _Trainer:
    inputs: Array
    signs: Array
    recipe: Recipe
    rng: np.random.Generator
    report: EpochReport

    def run(self, stage: _Stage, prior: Layers) -> Trained:
        """Train from the prior on, and keep the best epoch."""
        layers, log_c = [layer.copy() for layer in prior], np.zeros(1)
        adam, rate, history = _Adam([*layers, log_c]), stage.rate, list[tuple[float, float]]()
        best, to_beat, idle = self._measured(stage, layers, prior, history), math.inf, 0
        for epoch in range(stage.epochs):
            order, on_bound = self.rng.permutation(stage.rows), epoch >= stage.warm_up
            for rows in np.split(order, range(stage.batch, len(order), stage.batch)):
                batch = self.inputs[rows], self.signs[rows], len(order)
                tuned = float(log_c[0]) if on_bound else None
                adam.step(gradients(self.recipe, layers, prior, tuned, *batch)[1], rate)
            now = self._measured(stage, layers, prior, history)
            best = min(best, now, key=score)
            words = f"{stage.name}, epoch {epoch + 1}: loss {now.loss:.3f}, bound {now.bound:.3f}"
            self.report(words, (epoch + 1) / stage.epochs)
            if stage.judge is None and not on_bound:
                continue
            to_beat, idle = (score(now), 0) if score(now) < to_beat - _GAIN else (to_beat, idle + 1)
            if idle >= _PATIENCE:
                break
            if idle and idle % (_PATIENCE_OF_RATE + 1) == 0:
                rate /= 2
        return best

    def _measured(
        self, stage: _Stage, layers: Layers, prior: Layers, history: list[tuple[float, float]]
    ) -> Trained:
        recipe, expect = self.recipe, EXPECTATIONS[self.recipe.method]
        # One pass over all rows is quicker than picking out most of them.
        parts = chunks(len(self.inputs), layers)
        everywhere = np.concatenate([expect(layers, self.inputs[x], recipe.beta)[0] for x in parts])
        certified = everywhere[stage.rows], self.signs[stage.rows]
        loss, kl = linear_loss(*certified), bounds.divergence(recipe.method, layers, prior)
        bound = bounds.seeger(loss, bounds.complexity(kl, len(stage.rows), recipe.delta))
        judge = stage.judge
        history.append((loss, bound))
        return Trained(
            model=Aggregate(recipe.method, [x.copy() for x in layers], recipe.beta, prior=prior),
            bound=bound,
            kl=kl,
            n=len(stage.rows),
            loss=loss,
            error=error_rate(*certified),
            validation_loss=None
            if judge is None
            else linear_loss(everywhere[judge], self.signs[judge]),
            history=history,
            epoch=len(history) - 1,
        )


def score(trained: Trained) -> float:
    return trained.bound if trained.validation_loss is None else trained.validation_loss
