"""A trained model as JSON."""

import json
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, Literal

import msgspec
import numpy as np

from verifier.abnet.aggregation import Layers
from verifier.abnet.model import MAX_SIZE, Aggregate, Scaling, check_shape
from verifier.errors import InputError
from verifier.formats.files import read_source

VERSION = 1


class Columns(msgspec.Struct, frozen=True):
    """How the training table was read, so that another is read in the same way."""

    # All of the table's columns, and the places among them of the features and of the label.
    names: list[str]
    features: list[int]
    label: int
    # Whether the names are the table's own.
    named: bool
    positive: list[str]
    negative: list[str]


class TableOrigin(msgspec.Struct, frozen=True):
    """The training table, by its path from the model's folder."""

    path: str
    sha256: str


class _Layer(msgspec.Struct):
    weights: list[list[float]]
    bias: list[float]


class _Preprocessing(msgspec.Struct, omit_defaults=True):
    columns: Columns | None = None
    shift: list[float] | None = None
    scale: list[float] | None = None


class _File(msgspec.Struct, omit_defaults=True):
    format: Literal[1]
    method: Literal["abnet", "pbgnet"]
    layers: list[_Layer]
    beta: float = 1.0
    prior: list[_Layer] | None = None
    preprocessing: _Preprocessing | None = None
    data: TableOrigin | None = None
    training: dict[str, Any] = {}


@dataclass(frozen=True)
class StoredModel:
    model: Aggregate
    columns: Columns | None = None
    origin: TableOrigin | None = None
    # The settings and the figures. They are a record, and nothing is computed from them.
    training: dict[str, Any] = field(default_factory=dict)

    @property
    def feature_names(self) -> list[str]:
        if self.columns is None:
            return [f"x{at + 1}" for at in range(self.model.feature_count)]
        return [self.columns.names[at] for at in self.columns.features]


def model_json(stored: StoredModel) -> str:
    def listed(layers: Layers) -> list[_Layer]:
        return [_Layer(layer[:, :-1].tolist(), layer[:, -1].tolist()) for layer in layers]

    model, preprocessing = stored.model, _Preprocessing(stored.columns)
    if model.scaling is not None:
        preprocessing.shift, preprocessing.scale = (
            model.scaling.shift.tolist(),
            model.scaling.scale.tolist(),
        )
    prior = None if model.prior is None else listed(model.prior)
    method: Any = model.method
    content = _File(
        1,
        method,
        listed(model.layers),
        model.beta,
        prior,
        preprocessing,
        stored.origin,
        stored.training,
    )
    return json.dumps(msgspec.to_builtins(content)) + "\n"


def read_model(path: str) -> StoredModel:
    source = read_source(path)
    try:
        content = json.loads("\n".join(source.lines))
        if isinstance(content, dict) and content.get("format", VERSION) != VERSION:
            raise InputError(
                f"it has format {content['format']!r:.20}, and this release reads {VERSION}"
            )
        return _stored(msgspec.convert(content, _File))
    except json.JSONDecodeError as error:
        raise source.error(f"a model is JSON: {error.msg}", error.lineno, error.colno) from None
    except (msgspec.ValidationError, InputError, ValueError, RecursionError) as error:
        raise InputError(f"this is no model that can be read: {error}", path) from None


def _stored(content: _File) -> StoredModel:
    layers, preprocessing = _layers(content.layers), content.preprocessing or _Preprocessing()
    count, scaling, columns = layers[0].shape[1] - 1, None, preprocessing.columns
    if preprocessing.shift is not None or preprocessing.scale is not None:
        scaling = Scaling(np.array(preprocessing.shift or []), np.array(preprocessing.scale or []))
        sizes = np.abs(np.concatenate([scaling.shift, scaling.scale]))
        if {len(scaling.shift), len(scaling.scale)} != {count} or not (
            (sizes <= MAX_SIZE).all() and (scaling.scale >= 1 / MAX_SIZE).all()
        ):
            raise InputError(
                f"`shift` and `scale` need {count} numbers each, and a scale is above 0"
            )
    if columns is not None and not (
        len(columns.features) == count
        and {*columns.features, columns.label} <= set(range(len(columns.names)))
    ):
        raise InputError("`columns` does not fit the first layer")
    if content.beta not in (0, 1):
        raise InputError("`beta` is 0 or 1")
    prior = None if content.prior is None else _layers(content.prior)
    model = Aggregate(content.method, layers, content.beta, scaling, prior)
    return StoredModel(model, columns, content.data, content.training)


def _layers(listed: list[_Layer]) -> Layers:
    check_shape([len(layer.bias) for layer in listed[:-1]])
    layers = []
    for number, layer in enumerate(listed, 1):
        lengths = set(map(len, layer.weights))
        if len(layer.weights) != len(layer.bias) or len(lengths) != 1 or 0 in lengths:
            raise InputError(
                f"layer {number} needs a row of weights for each bias, all of one length"
            )
        layers.append(np.column_stack([layer.weights, layer.bias]))
        if not (np.abs(layers[-1]) <= MAX_SIZE).all():
            raise InputError(f"layer {number} has a number past the limit of {MAX_SIZE:g}")
    for number, (before, after) in enumerate(pairwise(layers), 2):
        if after.shape[1] - 1 != len(before):
            raise InputError(f"layer {number} needs {len(before)} weights in each row")
    if len(layers[-1]) != 1:
        raise InputError("the last layer is one neuron")
    return layers
