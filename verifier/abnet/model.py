"""A trained model: the means of its weights, and all that it needs to predict."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from verifier.abnet import aggregation
from verifier.abnet.aggregation import Array, Layers
from verifier.errors import InputError

FORMS = ("compact", "layered", "mean")
MAX_WIDTH = 12
MAX_LAYERS = 100
# The most entries of all tables between two hidden layers together, which training holds at once.
MAX_TABLE_ENTRIES = 2**26
# The squares of features and weights must stay within a double.
MAX_SIZE = 1e50

_ENTRIES_PER_CHUNK = 2**22


def check_shape(widths: Sequence[int]) -> None:
    """Refuse hidden layers of these widths if they are past the limits."""
    if not 1 <= len(widths) <= MAX_LAYERS:
        raise InputError(f"the number of hidden layers is from 1 to {MAX_LAYERS}")
    if min(widths) < 1:
        raise InputError("a layer's width is at least 1")
    if (width := max(widths)) > MAX_WIDTH:
        raise InputError(
            f"width {width} needs tables of 4^{width} entries; the limit is width {MAX_WIDTH}"
        )
    if sum(1 << a + b for a, b in pairwise(widths)) > MAX_TABLE_ENTRIES:
        raise InputError(
            f"{len(widths)} layers of width {width} need tables past the limit of "
            f"{MAX_TABLE_ENTRIES:,} entries in all"
        )


def chunks(count: int, layers: Layers) -> Iterator[slice]:
    """Cut so many rows into slices that keep the arrays small."""
    step = 1 + _ENTRIES_PER_CHUNK // max(layers[0].shape[1], 1 << max(map(len, layers)))
    return (slice(start, start + step) for start in range(0, count, step))


@dataclass(frozen=True, eq=False)
class Scaling:
    """A feature x becomes (x − shift) / scale."""

    shift: Array
    scale: Array

    @classmethod
    def standard(cls, features: Array) -> "Scaling":
        deviation = features.std(axis=0)
        constant = (features == features[0]).all(axis=0) | (deviation < 1 / MAX_SIZE)
        return cls(features.mean(axis=0), np.where(constant, 1.0, deviation))


def inputs_of(features: Array, scaling: Scaling | None, beta: float) -> Array:
    scaled = features if scaling is None else (features - scaling.shift) / scaling.scale
    if beta == 0 and not np.einsum("ij,ij->i", scaled, scaled).all():
        raise InputError("with beta 0, a row whose features are all 0 has no output")
    return aggregation.normalised(scaled, beta)


@dataclass(frozen=True, eq=False)
class Aggregate:
    method: str
    layers: Layers
    beta: float = 1.0
    scaling: Scaling | None = None
    prior: Layers | None = None

    @property
    def feature_count(self) -> int:
        return int(self.layers[0].shape[1]) - 1

    @cached_property
    def pattern_values(self) -> Array:
        """H, the expected output on each pattern of the first layer. With it, an ABNet predicts at
        the same cost whatever its depth.
        """
        return aggregation.compact(self.layers[1:], self.beta)[0]

    @cached_property
    def mean_layers(self) -> Layers:
        """The mean network on features as they are, with the scaling in its first layer."""
        if self.scaling is None:
            return self.layers
        weights = self.layers[0][:, :-1] / self.scaling.scale
        bias = self.layers[0][:, -1] - weights @ self.scaling.shift
        return [np.column_stack([weights, bias]), *self.layers[1:]]

    def first_layer(self, features: Array) -> Array:
        """For each row, the probability of each pattern of the first layer."""
        inputs = inputs_of(features, self.scaling, self.beta)
        probabilities, _ = aggregation.pattern_probabilities(inputs @ self.layers[0].T)
        return probabilities

    def outputs(self, features: Array, form: str = "compact") -> Array:
        """F for each row, or in the form `mean` the mean network's sign. PBGNet has no compact
        form, and is layered in both.
        """
        if form not in FORMS:
            raise InputError(f"--form is one of {', '.join(FORMS)}")
        parts = [self._outputs(features[rows], form) for rows in chunks(len(features), self.layers)]
        outputs: Array = np.clip(np.concatenate([np.empty(0), *parts]), -1, 1)
        return outputs

    def _outputs(self, features: Array, form: str) -> Array:
        if form == "mean":
            return aggregation.mean_network(self.mean_layers, features)
        if (self.method, form) == ("abnet", "compact"):
            return self.first_layer(features) @ self.pattern_values
        inputs = inputs_of(features, self.scaling, self.beta)
        if self.method == "abnet":
            return aggregation.layered(self.layers, inputs, self.beta)
        return aggregation.pbgnet(self.layers, inputs, self.beta)[0]


def linear_loss(outputs: Array, signs: Array) -> float:
    return min(max(float(np.mean(1 - signs * outputs)) / 2, 0.0), 1.0)


def error_rate(outputs: Array, signs: Array) -> float:
    return float(np.mean((outputs > 0) != (signs > 0)))
