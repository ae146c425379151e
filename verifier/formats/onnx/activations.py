"""The operators that apply one function to each element."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from bnlogic.models.activation import BUILT_IN, Activation, Piece, Polynomial
from verifier.formats.onnx.constants import FLOATS
from verifier.formats.onnx.elements import (
    Call,
    Operator,
    Refused,
    Shared,
    Tensor,
    activated,
    each,
    exact,
    is_variable,
    require,
)

# The result of each of these is a member of its operand's type, so it needs no rounding.
EXACT = ("Relu", "Neg", "Sign")

_X = Polynomial(((1, 1),))
_ON_CONSTANTS: dict[str, Callable[[Tensor, float], Tensor]] = {
    "Relu": lambda x, _: np.maximum(x, 0),
    "Neg": lambda x, _: -x,
    "Sign": lambda x, _: np.sign(x),
    "LeakyRelu": lambda x, alpha: np.where(x < 0, x * alpha, x),
}


def _own(shared: Shared, name: str, *pieces: Piece) -> Activation:
    """The last piece is a multiple of x, so that NaN stays NaN."""
    if pieces not in shared.activations:
        taken = sum(x.name.startswith(name) for x in shared.activations.values())
        shared.activations[pieces] = Activation(f"{name}{taken + 1}" if taken else name, pieces)
    return shared.activations[pieces]


def activation_of(shared: Shared, operator: str, alpha: float) -> Activation:
    """Only LeakyRelu has a use for `alpha`."""
    if operator == "Relu":
        return BUILT_IN["relu"]
    if operator == "Neg":
        return _own(shared, "negate", Piece(Polynomial(((-1, 1),))))
    if operator == "LeakyRelu":
        return _own(shared, "leaky_relu", Piece(Polynomial(((exact(alpha), 1),)), "<"), Piece(_X))
    if operator == "Sign":
        steps = (Piece(Polynomial((), y), x) for x, y in ((">", 1), ("<", -1), ("<=", 0)))
        return _own(shared, "signum", *steps, Piece(_X))
    if not shared.may_approximate:
        raise Refused(f"{operator} is read only with --approximate, as a piecewise polynomial")
    shared.approximated[operator] = None
    *pieces, last = BUILT_IN[operator.lower()].pieces
    top = replace(last, relation=">", breakpoint=pieces[-1].breakpoint)
    return _own(shared, f"approximate_{operator.lower()}", *pieces, top, Piece(_X))


def applied(shared: Shared, activation: Activation, x: Tensor) -> Tensor:
    return each(shared, partial(activated, activation=activation), x)


def _elementwise(operator: str, call: Call) -> Tensor:
    alpha = call.attributes.get("alpha", 0.0)
    if operator in _ON_CONSTANTS and not is_variable(call[0]):
        return _ON_CONSTANTS[operator](call[0], alpha)
    return applied(call.shared, activation_of(call.shared, operator, alpha), call[0])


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
    return applied(call.shared, _own(call.shared, "clip", *pieces, Piece(_X)), x)


OPERATORS: dict[str, Operator] = {
    "Clip": _clip,
    **{x: partial(_elementwise, x) for x in (*_ON_CONSTANTS, "Sigmoid", "Tanh")},
}
