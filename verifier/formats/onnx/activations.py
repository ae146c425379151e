"""The operators that apply one function to each element."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial, reduce

import numpy as np

from bnlogic.models.activation import BUILT_IN, Activation, Piece, Polynomial
from verifier.formats.onnx.constants import FLOATS
from verifier.formats.onnx.elements import (
    Call,
    Element,
    Operator,
    Refused,
    Rule,
    Shared,
    Tensor,
    activated,
    check_size,
    each,
    exact,
    is_variable,
    maximum,
    require,
)

# The result of each of these operators is a member of its operand's type, so it needs no rounding.
EXACT = ("Relu", "Neg", "Sign", "Abs", "Max", "Min")

X = Polynomial(((1, 1),))
_ON_CONSTANTS: dict[str, Callable[[Tensor, float], Tensor]] = {
    "Relu": lambda x, _: np.maximum(x, 0),
    "Neg": lambda x, _: -x,
    "Abs": lambda x, _: np.abs(x),
    "Sign": lambda x, _: np.sign(x),
    "LeakyRelu": lambda x, alpha: np.where(x < 0, x * alpha, x),
}


def own_activation(shared: Shared, name: str, *pieces: Piece, is_whole: bool = False) -> Activation:
    """Equal pieces give one activation. One that is to keep a NaN ends in a multiple of x."""
    if (key := (pieces, is_whole)) not in shared.activations:
        shared.activation_counts[name] += 1
        count = shared.activation_counts[name]
        numbered = f"{name}{count}" if count > 1 else name
        shared.activations[key] = Activation(numbered, pieces, is_whole=is_whole)
    return shared.activations[key]


def activation_of(shared: Shared, operator: str, alpha: float) -> Activation:
    """Only LeakyRelu has a use for `alpha`."""
    if operator == "Relu":
        return BUILT_IN["relu"]
    if operator == "Neg":
        return own_activation(shared, "negate", Piece(Polynomial(((-1, 1),))))
    if operator == "Abs":
        return own_activation(shared, "absolute", Piece(Polynomial(((-1, 1),)), "<="), Piece(X))
    if operator == "LeakyRelu":
        return own_activation(
            shared, "leaky_relu", Piece(Polynomial(((exact(alpha), 1),)), "<"), Piece(X)
        )
    if operator == "Sign":
        steps = (Piece(Polynomial((), y), x) for x, y in ((">", 1), ("<", -1), ("<=", 0)))
        return own_activation(shared, "signum", *steps, Piece(X))
    if not shared.may_approximate:
        raise Refused(f"{operator} is read only with --approximate, as a piecewise polynomial")
    shared.approximated[operator] = None
    *pieces, last = BUILT_IN[operator.lower()].pieces
    top = replace(last, relation=">", breakpoint=pieces[-1].breakpoint)
    return own_activation(shared, f"approximate_{operator.lower()}", *pieces, top, Piece(X))


def applied(shared: Shared, activation: Activation, x: Tensor) -> Tensor:
    return each(shared, partial(activated, activation=activation), x)


def _elementwise(operator: str, call: Call) -> Tensor:
    alpha = call.attributes.get("alpha", 0.0)
    if operator in _ON_CONSTANTS and not is_variable(call[0]):
        return _ON_CONSTANTS[operator](call[0], alpha)
    return applied(call.shared, activation_of(call.shared, operator, alpha), call[0])


def _prelu(call: Call) -> Tensor:
    require(call.opset >= 7, "it is read from opset 7 on")
    x, slopes = call[0], np.broadcast_to(call.constant(1), call[0].shape)
    if not is_variable(x):
        return np.where(x < 0, x * slopes, x)
    leaky = cache(partial(activation_of, call.shared, "LeakyRelu"))
    return each(call.shared, lambda element, slope: activated(element, leaky(slope)), x, slopes)


def _clip(call: Call) -> Tensor:
    """From opset 11 on, a bound that is left out is the type's greatest number, which clips an
    infinity. Opset 6 has float32's as the default of its attributes, and opset 1 has no default.
    """
    x, system = call[0], FLOATS.get(call.element_type)
    greatest = float(system.greatest) if system and call.opset >= 11 else math.inf
    low, high = call.scalar(1, "min"), call.scalar(2, "max")
    low, high = -greatest if low is None else low, greatest if high is None else high
    require(not math.isnan(low) and not math.isnan(high), "a bound is NaN")
    # Where the bounds cross, the upper one wins.
    ends = [("<", min(low, high))] * (min(low, high) > -math.inf) + [(">", high)] * (
        high < math.inf
    )
    if not is_variable(x):
        for side, bound in ends:
            x = np.maximum(x, bound) if side == "<" else np.minimum(x, bound)
        return x
    require(high > -math.inf and min(low, high) < math.inf, "a bound makes every result infinite")
    pieces = [Piece(Polynomial((), exact(bound)), side, exact(bound)) for side, bound in ends]
    return applied(call.shared, own_activation(call.shared, "clip", *pieces, Piece(X)), x)


def _extreme(side: str, call: Call) -> Tensor:
    """Max raises what is on the `side` "<" of a bound, and Min lowers what is on the side ">"."""
    tensors, shared = [call[at] for at in range(len(call.inputs))], call.shared
    if not any(map(is_variable, tensors)):
        check_size(np.broadcast_shapes(*(x.shape for x in tensors)))
        return np.asarray(reduce(np.maximum if side == "<" else np.minimum, tensors))
    negate = partial(activated, activation=activation_of(shared, "Neg", 0))

    def of_two(a: Element, b: Element) -> Element:
        a, b = (b, a) if isinstance(b, Rule) and not isinstance(a, Rule) else (a, b)
        if isinstance(b, Rule):
            return maximum(a, b) if side == "<" else negate(maximum(negate(a), negate(b)))
        if b == (-math.inf if side == "<" else math.inf):
            return a
        bound = Piece(Polynomial((), exact(b)), side, exact(b))
        return activated(a, own_activation(shared, "clip", bound, Piece(X)))

    return reduce(partial(each, shared, of_two), tensors)


OPERATORS: dict[str, Operator] = {
    "Max": partial(_extreme, "<"),
    "Min": partial(_extreme, ">"),
    "Clip": _clip,
    "PRelu": _prelu,
    **{x: partial(_elementwise, x) for x in (*_ON_CONSTANTS, "Sigmoid", "Tanh")},
}
