"""What a tensor is made of while a model is read: constants, and rules that are not named yet."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bnlogic.models.activation import BUILT_IN, IDENTITY, Activation
from bnlogic.numbers.doubles import Doubles
from bnlogic.numbers.ieee import of_double, real
from bnlogic.numbers.system import Number
from verifier.formats.scanner import shown

MAX_ELEMENTS = 2**22
MAX_WEIGHTS = 5_000_000
# The elements of the inputs and of all results that are computed from them, each a Python object.
MAX_RULES = 500_000

# A tensor that depends on an input has the type `object`, and holds Rules and constants.
Tensor = NDArray[Any]


class Refused(Exception):
    """An operator is used in a way that no network has."""


@dataclass(eq=False, slots=True)
class Rule:
    """A node that has no name yet. Without operands it is an input, or a constant if it has a
    bias.
    """

    weights: Sequence[float] | Doubles = ()
    operands: Sequence["Rule"] = ()
    bias: float = 0.0
    activation: Activation = IDENTITY
    name: str = ""
    # Whether the rule's result is rounded into a narrower type than its sum is in, so nothing more
    # fits into it.
    is_sealed: bool = False
    divisor: float = 1.0
    takes_maximum: bool = False

    @property
    def is_bare(self) -> bool:
        """Whether an activation can still become a part of the rule."""
        return bool(self.operands) and self.activation is IDENTITY and not self.is_sealed

    @property
    def is_open_sum(self) -> bool:
        """Whether a divisor can still become a part of the rule, and a bias if it has none."""
        return self.is_bare and self.divisor == 1 and not self.takes_maximum


Element = Rule | np.floating[Any] | float


@dataclass
class Call:
    """A node that fits its schema. An input that is left out is None."""

    inputs: list[Tensor | None]
    # The attributes that the schema has a default for are filled in.
    attributes: Mapping[str, Any]
    # The names of the node's results. One that is left out has the empty name.
    outputs: Sequence[str]
    opset: int
    # ONNX's codes for the types of the inputs, and for that of the results. The latter is the first
    # input's, unless the operator changes it.
    types: Sequence[int | None]
    element_type: int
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

    def scalar(self, at: int, name: str = "") -> Any:
        """An input with one element, or the attribute that early opsets have in its place."""
        if self.optional(at) is None:
            return self.attributes.get(name)
        require(self[at].size == 1, f"input {at + 1} must have one element")
        return self.constant(at).item()

    def integers(self, at: int, name: str = "") -> list[int] | None:
        """An input that is a list, or the attribute that early opsets have in its place."""
        if self.optional(at) is None:
            return self.attributes.get(name)
        require(name not in self.attributes, f"`{name}` is given twice")
        is_list = self.constant(at).ndim <= 1 and self[at].dtype.kind in "iu"
        require(is_list, f"input {at + 1} must be a list of integers")
        return list(self[at].ravel().tolist())

    def choice(self, name: str, *values: Any) -> Any:
        """An attribute that has one of these values. The first is for opsets that lack it."""
        value = self.attributes.get(name, values[0])
        if value not in values:
            known = ", ".join(str(x) for x in values if x != "")
            raise Refused(f"`{name}` is {shown(str(value))}, which is none of {known}")
        return value


@dataclass
class Shared:
    """What the nodes of one graph have in common."""

    may_approximate: bool
    # What a size is taken to be if the file leaves it open.
    open_size: int = 1
    approximated: dict[str, None] = field(default_factory=dict)
    activations: dict[object, Activation] = field(default_factory=dict)
    activation_counts: Counter[str] = field(default_factory=Counter)
    sequence_lengths: list[int] = field(default_factory=list)
    is_quantised: bool = False
    weight_count: int = 0
    rule_count: int = 0

    def check(self, weights: int, rules: int = 0) -> None:
        """Refuses work that would pass a limit, before any of it is done."""
        if self.weight_count + weights > MAX_WEIGHTS:
            raise Refused(f"the network is past the limit of {MAX_WEIGHTS:,} weights")
        if self.rule_count + rules > MAX_RULES:
            raise Refused(f"the network is past the limit of {MAX_RULES:,} computed values")

    def spend(self, weights: int, rules: int = 0) -> None:
        self.check(weights, rules)
        self.weight_count += weights
        self.rule_count += rules


Operator = Callable[[Call], Tensor | list[Tensor]]


def require(holds: object, complaint: str) -> None:
    if not holds:
        raise Refused(complaint)


def exact(value: Any) -> Number:
    if not math.isfinite(value):
        raise Refused(f"a constant is {value}, and a weight is finite")
    return real(of_double(float(value)))


def is_variable(tensor: Tensor) -> bool:
    return bool(tensor.dtype == object)


def check_size(shape: Iterable[int]) -> None:
    if math.prod(shape) > MAX_ELEMENTS:
        raise Refused(f"a tensor is past the limit of {MAX_ELEMENTS:,} elements")


def tensor_of(elements: Iterable[Element], shape: Sequence[int]) -> Tensor:
    return np.fromiter(elements, object, math.prod(shape)).reshape(shape)


def each(shared: Shared, function: Callable[..., Element], *tensors: Tensor) -> Tensor:
    """Applies a function to the elements of tensors that are broadcast together."""
    shape = np.broadcast_shapes(*(x.shape for x in tensors))
    shared.spend(math.prod(shape), math.prod(shape))
    return tensor_of(map(function, *(np.broadcast_to(x, shape).flat for x in tensors)), shape)


def dot(left: Iterable[Element], right: Iterable[Element]) -> Element:
    """The products, in this order. Those of a constant zero and a constant are left out."""
    weights, operands = [], []
    for a, b in zip(left, right, strict=True):
        operand, weight = (a, b) if isinstance(a, Rule) else (b, a)
        if isinstance(weight, Rule):
            raise Refused("both factors depend on the input, and a weight is a constant")
        if (
            isinstance(operand, Rule)
            or (operand != 0 and weight != 0)
            or math.isnan(operand * weight)
        ):
            weights.append(float(weight))
            operands.append(as_rule(operand))
    return Rule(weights, operands) if operands else 0.0


def plus(left: Element, right: Element, sign: int = 1) -> Element:
    """A constant becomes the bias of a sum that has none, which rounds as two steps would."""
    if isinstance(right, Rule):
        if isinstance(left, Rule):
            return Rule((1, sign), (left, right))
        return plus(right if sign == 1 else Rule((-1,), (right,)), left)
    if right == 0:
        return left
    if not isinstance(left, Rule):
        return plus(as_rule(left), right, sign) if left else sign * float(right)
    fits = left.is_open_sum and left.bias == 0
    return replace(left if fits else Rule((1,), (left,)), bias=sign * float(right), name="")


def divided(x: Element, divisor: Element) -> Element:
    if isinstance(divisor, Rule):
        raise Refused("its divisor depends on the input, and must be a constant")
    require(divisor != 0, "it divides by 0")
    if divisor == 1:
        return x
    rule = as_rule(x)
    return replace(
        rule if rule.is_open_sum else Rule((1,), (rule,)), divisor=float(divisor), name=""
    )


def maximum(*elements: Element) -> Element:
    if len(elements) == 1:
        return elements[0]
    return Rule((1,) * len(elements), tuple(map(as_rule, elements)), takes_maximum=True)


def activated(x: Element, activation: Activation) -> Rule:
    rule = as_rule(x)
    # It makes no difference whether a sum is rounded before a ReLU or after it.
    is_sum = rule.operands and rule.activation is IDENTITY
    fits = rule.is_bare or (is_sum and activation is BUILT_IN["relu"])
    return replace(rule if fits else Rule((1,), (rule,)), activation=activation, name="")


def as_rule(x: Element) -> Rule:
    return x if isinstance(x, Rule) else Rule(bias=float(x))
