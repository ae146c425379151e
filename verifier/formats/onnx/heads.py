"""A classifier's head: the operators that turn its logits into probabilities or a label.

A head is followed, and not computed. Each operator of it must keep the order of the logits, so that
the greatest logit is the model's decision.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from hashlib import sha256

import numpy as np
from onnx import TensorProto

from bnlogic.models.network import HeadTraits
from verifier.formats.onnx import shapes
from verifier.formats.onnx.activations import activation_of, applied
from verifier.formats.onnx.classical import scores_of
from verifier.formats.onnx.constants import FLOATS, dtype_of
from verifier.formats.onnx.elements import Call, Refused, Tensor, is_variable, require

_CLASSIFIER = "ai.onnx.ml.LinearClassifier"
_STARTS = ("Softmax", "LogSoftmax", "Sigmoid", "ArgMax", "ai.onnx.ml.ZipMap", _CLASSIFIER)
_RESHAPING = ("Identity", "Reshape", "Flatten", "Squeeze", "Unsqueeze")
_POSITIVE = ("Softmax", "Sigmoid", "Normalizer")


@dataclass(frozen=True)
class Head:
    """The stand-in for a tensor that is in the order of the logits, or that is a label."""

    logits: Tensor
    operators: tuple[str, ...] = ()
    is_label: bool = False
    # The digest covers all nodes so far, with their attributes and constants.
    digest: str = ""
    labels: tuple[object, ...] = ()
    saturates: bool = False
    # The logits of p, if this is 1 − p.
    complement_of: Tensor | None = None

    def then(self, operator: str, is_label: bool = False) -> "Head":
        count = self.logits.size
        return replace(
            self,
            operators=(*self.operators, operator),
            is_label=is_label,
            labels=tuple(range(count)) if is_label else self.labels,
            saturates=self.saturates or (operator == "Sigmoid" and count > 1),
        )


def starts_head(operator: str, call: Call) -> bool:
    return operator in _STARTS and not (operator == "Sigmoid" and call.shared.may_approximate)


def followed(operator: str, call: Call, heads: Sequence[Head | None]) -> list[Head]:
    """The results of a node. An input that is a head is in `heads`, and its logits in `call`."""
    results = _results(operator, call, heads)
    if operator in _RESHAPING:
        return results
    # An axis is always that of the classes, and a classifier's weights are in its logits.
    ignored = ("axis", "keepdims", "coefficients", "intercepts")
    attributes = sorted(x for x in call.attributes.items() if x[0] not in ignored)
    operands = [
        (head.digest, x.size) if head else kind if is_variable(x) else x.tolist()
        for head, x, kind in zip(heads, call.inputs, call.types, strict=True)
        if x is not None
    ]
    node = repr((operator, attributes, operands))
    return [
        replace(head, digest=sha256(f"{at}{node}".encode()).hexdigest())
        for at, head in enumerate(results)
    ]


def _results(operator: str, call: Call, heads: Sequence[Head | None]) -> list[Head]:
    if operator == _CLASSIFIER and not any(heads):
        return _classifier(call)
    require(any(heads) or is_variable(call[0]), "it is read only at the end of the network")
    head = next(filter(None, heads), Head(call[0]))
    if head.is_label:
        is_lookup = operator in ("Gather", "ai.onnx.ml.ArrayFeatureExtractor") and heads[0] is None
        is_moved = operator in (*_RESHAPING, "Cast") and not any(heads[1:])
        if is_moved or (is_lookup and not is_variable(call[0])):
            return [replace(head, labels=_relabelled(operator, call, head.labels))]
    elif operator in _RESHAPING:
        return [replace(head, logits=np.asarray(shapes.OPERATORS[operator](call)))]
    elif operator in OPERATORS and (result := OPERATORS[operator](call, head, heads)):
        return [result]
    last = head.operators[-1]
    hint = "; elsewhere it needs --approximate" * ("Sigmoid" in head.operators)
    raise Refused(f"it follows {last}, which is read only at the end of the network{hint}")


def _relabelled(operator: str, call: Call, labels: tuple[object, ...]) -> tuple[object, ...]:
    if operator in _RESHAPING:
        return labels
    if operator == "Cast":
        target = call.attributes["to"]
        if target == TensorProto.STRING:
            return tuple(x if isinstance(x, str | bytes) else str(x) for x in labels)
        return tuple(np.asarray(labels).astype(dtype_of(target)).tolist())
    require(call[0].size in call[0].shape, "its labels are no list")
    return tuple(call[0].ravel()[np.asarray(labels)].tolist())


def _listed_labels(call: Call) -> tuple[object, ...]:
    keys = ("classlabels_ints", "classlabels_int64s", "classlabels_strings")
    return tuple(next(filter(None, map(call.attributes.get, keys)), ()))


def traits_of(outputs: Sequence[Head | Tensor]) -> HeadTraits:
    """The decision is the label where there is one, and else the greatest of any output."""
    heads = [x if isinstance(x, Head) else Head(x) for x in outputs]
    return HeadTraits(
        tuple(x.digest for x in heads),
        frozenset(x.labels for x in heads if x.labels),
        any(x.saturates for x in [x for x in heads if x.is_label] or heads),
    )


def logits_of(outputs: Sequence[Head | Tensor]) -> tuple[Tensor, tuple[str, ...]]:
    """The one tensor of logits behind all outputs, and the operators that are left off."""
    heads = [x if isinstance(x, Head) else Head(x) for x in outputs]
    operators = tuple(dict.fromkeys(name for head in heads for name in head.operators))
    if any(x.logits.ravel().tolist() != heads[0].logits.ravel().tolist() for x in heads):
        raise Refused(f"it ends in {operators[0]}, and has outputs that are not of those logits")
    return heads[0].logits, operators


def _along_classes(call: Call, head: Head, is_flattened: bool = False) -> None:
    """Before opset 13, Softmax flattens all axes from its own on."""
    (axis,) = shapes.axes_of([call.attributes.get("axis", -1)], head.logits.ndim)
    classes = np.prod(head.logits.shape[axis : None if is_flattened else axis + 1])
    require(classes == head.logits.size, "it is read only over all logits of a single example")


def _softmax(name: str) -> Callable[..., Head]:
    def follow(call: Call, head: Head, _: object) -> Head:
        _along_classes(call, head, call.opset < 13)
        require(head.logits.size > 1, "it has a single class")
        return head.then(name)

    return follow


def _argmax(call: Call, head: Head, _: object) -> Head:
    _along_classes(call, head)
    require(not call.attributes.get("select_last_index"), "`select_last_index` is not read")
    return head.then("ArgMax", is_label=True)


def _of_positive(name: str) -> Callable[..., Head | None]:
    def follow(call: Call, head: Head, _: object) -> Head | None:
        require(head.operators, "it is read only after Softmax or Sigmoid")
        _along_classes(call, head)
        is_positive = head.operators[-1] in _POSITIVE and head.logits.size > 1
        return head.then(name) if is_positive else None

    return follow


def _complement(call: Call, head: Head, heads: Sequence[Head | None]) -> Head | None:
    """1 − sigmoid(z) is sigmoid(−z)."""
    is_one = heads[0] is None and call[0].size == 1 and call[0].item() == 1
    if not is_one or head.operators != ("Sigmoid",):
        return None
    negated = applied(call.shared, activation_of(call.shared, "Neg", 0), head.logits)
    shape = np.broadcast_shapes(call[0].shape, negated.shape)
    return replace(head, logits=negated.reshape(shape), complement_of=head.logits)


def _concat(call: Call, head: Head, heads: Sequence[Head | None]) -> Head | None:
    if not all(each and each.operators == ("Sigmoid",) for each in heads):
        return None
    logits = np.asarray(shapes.OPERATORS["Concat"](call))
    # Of p and 1 − p, only one can come close to 1.
    is_binary = logits.size == 2 and any(
        x and x.complement_of is not None and x.complement_of.item(0) in logits.ravel().tolist()
        for x in heads
    )
    return Head(logits, head.operators, saturates=logits.size > 1 and not is_binary)


def _classifier(call: Call) -> list[Head]:
    labels = _listed_labels(call)
    require(len(labels) > 1, "it has fewer than two labels")
    scores = Head(scores_of(call, len(labels)))
    require(is_variable(scores.logits) and len(scores.logits) == 1, "it needs a single example")
    transform = call.choice("post_transform", "NONE", "SOFTMAX", "LOGISTIC")
    name = {"SOFTMAX": "Softmax", "LOGISTIC": "Sigmoid"}.get(transform)
    label = replace(scores.then("ArgMax", is_label=True), labels=labels)
    return [label, scores.then(name) if name else scores]


# Each function gives None if its node does not keep the order.
OPERATORS: dict[str, Callable[[Call, Head, Sequence[Head | None]], Head | None]] = {
    "Softmax": _softmax("Softmax"),
    "LogSoftmax": _softmax("LogSoftmax"),
    "Sigmoid": lambda _, head, __: head.then("Sigmoid"),
    "ArgMax": _argmax,
    "Log": _of_positive("Log"),
    "Cast": lambda call, head, _: head if call.attributes["to"] in FLOATS else None,
    "Sub": _complement,
    "Concat": _concat,
    "ai.onnx.ml.Normalizer": _of_positive("Normalizer"),
    "ai.onnx.ml.ZipMap": lambda call, head, _: replace(
        head.then("ZipMap"), labels=_listed_labels(call)
    ),
}
NAMES = {*OPERATORS, _CLASSIFIER, "ai.onnx.ml.ArrayFeatureExtractor"}
