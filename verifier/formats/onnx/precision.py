"""In which type a model computes, and where its values are rounded.

An operator on 16-bit floats computes in float32, and rounds its result into its tensors' type. The
network's system is the type of the model's inputs, and a narrower tensor's rules end in a cast.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np
from onnx import TensorProto

from bnlogic.models.activation import cast_into
from bnlogic.models.neuron import Arithmetic, SumOrder
from bnlogic.numbers.ieee import FLOAT32, IeeeSystem, covering, includes
from verifier.formats.onnx.activations import applied
from verifier.formats.onnx.constants import FLOATS, dtype_of, type_name, widened
from verifier.formats.onnx.elements import (
    Call,
    Refused,
    Rule,
    Shared,
    Tensor,
    as_rule,
    is_variable,
    require,
    tensor_of,
)


class Precision:
    def __init__(self, system: IeeeSystem, shared: Shared) -> None:
        self.system, self._shared, self._cast_into = system, shared, cache(cast_into)
        accumulator = None if includes(system, FLOAT32) else FLOAT32
        self.arithmetic = Arithmetic(system, order=SumOrder.FUSED, accumulator=accumulator)
        # The 16-bit formats that some operator computes on.
        self.narrow_formats: dict[IeeeSystem, None] = {}

    def computed(self, results: Sequence[Tensor], element_type: int, exact: bool) -> list[Tensor]:
        """An operator's results in their type. Those of an `exact` one are members of it."""
        if not any(map(is_variable, results)):
            return [x.astype(dtype_of(element_type)) for x in results]
        if element_type not in FLOATS:
            require(exact, f"it computes in {type_name(element_type)}, which is not read")
            return list(results)
        kind, working = FLOATS[element_type], self.arithmetic.working.numbers
        if not includes(self.system, kind) or covering(kind, FLOAT32) != working:
            raise Refused(f"it computes in {kind}, and the model's inputs are {self.system}")
        if kind == working or exact:
            return list(results)
        self.narrow_formats[kind] = None
        if kind != self.system:
            return [applied(self._shared, self._cast_into(kind), x) for x in results]
        if any(map(_has_inner_sum, results)):
            raise Refused(f"it takes several steps in float32, and a network in {kind} rounds each")
        sealed = [tensor_of(map(as_rule, x.flat), x.shape) for x in results]
        for rule in (rule for tensor in sealed for rule in tensor.flat):
            rule.is_sealed = True
        return sealed

    def cast(self, call: Call) -> tuple[Tensor, int]:
        """The result of a Cast or a CastLike, and its element type."""
        x, target = call[0], call.attributes.get("to") or call.types[-1] or 0
        target = TensorProto.DataType.Value(target) if isinstance(target, str) else target
        if not is_variable(x):
            return _cast_constant(widened(x), target), target
        if target == call.element_type or call.element_type == TensorProto.BOOL:
            dtype_of(target)
            return x, target
        if target in FLOATS:
            kind, dtype = FLOATS[target], dtype_of(target)
            rounded = (
                y if isinstance(y, Rule) else float(np.asarray(y).astype(dtype)) for y in x.flat
            )
            x = tensor_of(rounded, x.shape)
            if includes(kind, FLOATS.get(call.element_type, FLOAT32)) or includes(
                kind, self.system
            ):
                return x, target
            if includes(self.system, kind):
                return applied(self._shared, self._cast_into(kind), x), target
        raise Refused(f"it casts to {type_name(target)}, and the network is in {self.system}")


def _has_inner_sum(result: Tensor) -> bool:
    """Whether the result's operator has computed a value on the way. Only such a rule is without a
    name.
    """
    rows = {id(x.operands): x.operands for x in result.flat if isinstance(x, Rule) and not x.name}
    return any(x.operands and not x.name for row in rows.values() for x in row)


def _cast_constant(x: Tensor, target: int) -> Tensor:
    dtype = dtype_of(target)
    if x.dtype.kind == "f" and dtype.kind in "iu":
        whole, limits = np.trunc(x).astype(np.float64), np.iinfo(dtype)
        in_range = (whole >= float(limits.min)) & (whole < float(limits.max + 1))
        require(in_range.all(), f"a constant has no value in {type_name(target)}")
    return x.astype(dtype)
