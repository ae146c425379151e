"""What a tensor is made of while a model is read: constants, and rules that are not named yet."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bnlogic.models.activation import IDENTITY, Activation

MAX_ELEMENTS = 2**22
MAX_WEIGHTS = 5_000_000

# A tensor that depends on an input has the type `object`, and holds Rules and constants.
Tensor = NDArray[Any]


class Refused(Exception):
    """An operator is used in a way that no network has."""


@dataclass(eq=False, slots=True)
class Rule:
    """Without operands it is an input, or a constant if it has a bias."""

    weights: Sequence[float] = ()
    operands: Sequence["Rule"] = ()
    bias: float = 0.0
    activation: Activation = IDENTITY
    name: str = ""

    @property
    def is_bare_sum(self) -> bool:
        return bool(self.operands) and self.activation is IDENTITY


Element = Rule | np.floating[Any] | float


@dataclass
class Call:
    """One node of the graph. An input that is left out is None."""

    inputs: list[Tensor | None]
    attributes: Mapping[str, Any]
    output_count: int
    shared: "Shared"

    def optional(self, at: int) -> Tensor | None:
        return self.inputs[at] if at < len(self.inputs) else None

    def __getitem__(self, at: int) -> Tensor:
        if (tensor := self.optional(at)) is None:
            raise Refused(f"input {at + 1} is missing")
        return tensor

    def constant(self, at: int) -> Tensor:
        if is_variable(self[at]):
            raise Refused(f"input {at + 1} must be a constant")
        return self[at]

    def setting(self, name: str, at: int, default: Any = None) -> Any:
        """What was an attribute in early opsets, and is an input in later ones."""
        given = self.optional(at) is not None
        return self.constant(at).tolist() if given else self.attributes.get(name, default)


@dataclass
class Shared:
    may_approximate: bool
    # What a size is taken to be if the file leaves it open.
    open_size: int = 1
    # ONNX's code for the type of the inputs.
    element_type: int = 0
    approximated: dict[str, None] = field(default_factory=dict)
    activations: dict[object, Activation] = field(default_factory=dict)
    sequence_lengths: list[int] = field(default_factory=list)
    weight_count: int = 0

    def spend(self, weights: int) -> None:
        self.weight_count += weights
        if self.weight_count > MAX_WEIGHTS:
            raise Refused(f"the network is past the limit of {MAX_WEIGHTS:,} weights")


def is_variable(tensor: Tensor) -> bool:
    return bool(tensor.dtype == object)


def check_size(shape: Iterable[int]) -> None:
    if math.prod(shape) > MAX_ELEMENTS:
        raise Refused(f"a tensor is past the limit of {MAX_ELEMENTS:,} elements")


def tensor_of(elements: Iterable[Element], shape: Sequence[int]) -> Tensor:
    return np.fromiter(elements, object, math.prod(shape)).reshape(shape)


def dot(left: Iterable[Element], right: Iterable[Element]) -> Element:
    """The products, in this order. Those of a constant zero and a constant are left out."""
    weights, operands = [], []
    for a, b in zip(left, right, strict=True):
        operand, weight = (a, b) if isinstance(a, Rule) else (b, a)
        if isinstance(weight, Rule):
            raise Refused("both factors depend on the input, and a weight is a constant")
        if isinstance(operand, Rule) or (operand != 0 and weight != 0):
            weights.append(float(weight))
            operands.append(as_rule(operand))
    return Rule(weights, operands) if operands else 0.0


def plus(left: Element, right: Element, sign: int = 1) -> Element:
    """A constant becomes the bias of a sum that has none, which rounds as two steps would."""
    if isinstance(right, Rule):
        if isinstance(left, Rule):
            return Rule((1, sign), (left, right))
        return plus(right if sign == 1 else Rule((-1,), (right,)), left)
    if not isinstance(left, Rule):
        return np.float32(left) + sign * np.float32(right)
    if right == 0:
        return left
    fits = left.is_bare_sum and left.bias == 0
    return replace(left if fits else Rule((1,), (left,)), bias=sign * float(right), name="")


def activated(x: Element, activation: Activation) -> Rule:
    rule = as_rule(x)
    return replace(
        rule if rule.is_bare_sum else Rule((1,), (rule,)), activation=activation, name=""
    )


def as_rule(x: Element) -> Rule:
    return x if isinstance(x, Rule) else Rule(bias=float(x))
