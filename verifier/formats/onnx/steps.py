"""Comparisons with constants, and the choices between constants that they make.

A truth value that depends on the input is a rule whose activation is a step between 0 and 1.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from onnx import TensorProto

from bnlogic.models.activation import Piece, Polynomial
from bnlogic.models.attention import RELATIONS, mirrored
from verifier.formats.onnx.activations import own_activation
from verifier.formats.onnx.constants import FLOATS, widened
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
    require,
)
from verifier.formats.onnx.shapes import operands_of

_RELATIONS: Mapping[str, Callable[[Any, Any], Any]] = {**RELATIONS, "==": np.equal}


def _compare(relation: str, call: Call) -> Tensor:
    (a, b), call.element_type = map(widened, operands_of(call)), TensorProto.BOOL
    if not is_variable(a) and not is_variable(b):
        check_size(np.broadcast_shapes(a.shape, b.shape))
        return np.asarray(_RELATIONS[relation](a, b))
    require(relation != "==", "it is read only on constants")
    return each(call.shared, partial(_step, call.shared, relation), a, b)


def _step(shared: Shared, relation: str, x: Element, bound: Element) -> Element:
    if isinstance(bound, Rule):
        x, relation, bound = bound, mirrored(relation), x
    if isinstance(bound, Rule):
        raise Refused("both sides depend on the input, and one must be a constant")
    if not isinstance(x, Rule):
        return float(_RELATIONS[relation](x, bound))
    pieces = Piece(Polynomial((), 1), relation, exact(bound)), Piece(Polynomial())
    return activated(x, own_activation(shared, "step", *pieces))


def _chosen(shared: Shared, test: Element, then: Element, otherwise: Element) -> Element:
    if not isinstance(test, Rule):
        return then if test else otherwise
    values = [x for x in (otherwise, then) if not isinstance(x, Rule) and math.isfinite(x)]
    require(len(values) == 2, "where its condition depends on the input, it picks finite constants")
    pieces = (
        replace(piece, polynomial=Polynomial((), exact(values[int(piece.polynomial.constant)])))
        for piece in test.activation.pieces
    )
    return replace(test, activation=own_activation(shared, "step", *pieces), name="")


def _where(call: Call) -> Tensor:
    call.element_type, tensors = call.types[1] or 0, (call[0], call[1], call[2])
    if not any(map(is_variable, tensors)):
        check_size(np.broadcast_shapes(*(x.shape for x in tensors)))
        return np.where(*tensors)
    require(call.element_type in FLOATS, "on the network's values it is read only for floats")
    return each(call.shared, partial(_chosen, call.shared), *map(widened, tensors))


def _not(call: Call) -> Tensor:
    if not is_variable(call[0]):
        return ~call[0]
    return each(call.shared, partial(_chosen, call.shared, then=0.0, otherwise=1.0), call[0])


OPERATORS: dict[str, Operator] = {
    "Equal": partial(_compare, "=="),
    "Greater": partial(_compare, ">"),
    "GreaterOrEqual": partial(_compare, ">="),
    "Less": partial(_compare, "<"),
    "LessOrEqual": partial(_compare, "<="),
    "Not": _not,
    "Where": _where,
}
