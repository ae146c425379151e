"""A classifier's head: the operators that turn its logits into probabilities or a label.

A head is followed, and not computed. Each operator of it must keep the order of the logits, so that
the greatest logit is the model's decision.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from verifier.formats.onnx import shapes
from verifier.formats.onnx.activations import activation_of, applied
from verifier.formats.onnx.classical import scores_of
from verifier.formats.onnx.constants import FLOATS
from verifier.formats.onnx.elements import Call, Refused, Tensor, is_variable, require

_CLASSIFIER = "ai.onnx.ml.LinearClassifier"
_STARTS = ("Softmax", "LogSoftmax", "Sigmoid", "ArgMax", "ai.onnx.ml.ZipMap", _CLASSIFIER)
_RESHAPING = ("Identity", "Reshape", "Flatten", "Squeeze", "Unsqueeze")
_POSITIVE = ("Softmax", "Sigmoid", "Normalizer")


@dataclass(frozen=True)
class Head:
    """It stands for a tensor that is in the order of the logits, or that is a label."""

    logits: Tensor
    operators: tuple[str, ...] = ()
    is_label: bool = False

    def then(self, operator: str, is_label: bool = False) -> "Head":
        return Head(self.logits, (*self.operators, operator), is_label)


def starts_head(operator: str, call: Call) -> bool:
    return operator in _STARTS and not (operator == "Sigmoid" and call.shared.may_approximate)


def followed(operator: str, call: Call, heads: Sequence[Head | None]) -> list[Head]:
    """The results of a node. An input that is a head is in `heads`, and its logits in `call`."""
    if operator == _CLASSIFIER and not any(heads):
        return _classifier(call)
    require(any(heads) or is_variable(call[0]), "it is read only at the end of the network")
    head = next(filter(None, heads), Head(call[0]))
    if head.is_label:
        is_lookup = operator in ("Gather", "ai.onnx.ml.ArrayFeatureExtractor") and heads[0] is None
        is_moved = operator in (*_RESHAPING, "Cast") and not any(heads[1:])
        if is_moved or (is_lookup and not is_variable(call[0])):
            return [head]
    elif operator in _RESHAPING:
        return [replace(head, logits=np.asarray(shapes.OPERATORS[operator](call)))]
    elif operator in OPERATORS and (result := OPERATORS[operator](call, head, heads)):
        return [result]
    last = head.operators[-1]
    hint = "; elsewhere it needs --approximate" * ("Sigmoid" in head.operators)
    raise Refused(f"it follows {last}, which is read only at the end of the network{hint}")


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
    return replace(head, logits=negated.reshape(np.broadcast_shapes(call[0].shape, negated.shape)))


def _concat(call: Call, head: Head, heads: Sequence[Head | None]) -> Head | None:
    if not all(each and each.operators == ("Sigmoid",) for each in heads):
        return None
    return replace(head, logits=np.asarray(shapes.OPERATORS["Concat"](call)))


def _classifier(call: Call) -> list[Head]:
    labels = call.attributes.get("classlabels_ints") or call.attributes.get("classlabels_strings")
    require(labels and len(labels) > 1, "it has fewer than two labels")
    scores = Head(scores_of(call, len(labels or ())))
    require(is_variable(scores.logits) and len(scores.logits) == 1, "it needs a single example")
    transform = call.choice("post_transform", "NONE", "SOFTMAX", "LOGISTIC")
    name = {"SOFTMAX": "Softmax", "LOGISTIC": "Sigmoid"}.get(transform)
    return [scores.then("ArgMax", is_label=True), scores.then(name) if name else scores]


# Each gives None if it does not keep the order.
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
    "ai.onnx.ml.ZipMap": lambda _, head, __: head.then("ZipMap"),
}
NAMES = {*OPERATORS, _CLASSIFIER, "ai.onnx.ml.ArrayFeatureExtractor"}
