"""From a file to a network. Its inputs keep their values, and it prints once, at the end."""

import math
import os
from collections import Counter
from collections.abc import Iterator
from functools import cache
from graphlib import TopologicalSorter
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from onnx import TensorProto, helper, numpy_helper

from bnlogic.models.activation import IDENTITY
from bnlogic.models.attention import Attention, Rounds
from bnlogic.models.base import distinct
from bnlogic.models.network import Network, Node
from bnlogic.models.neuron import Arithmetic, Neuron, SumOrder
from bnlogic.numbers.ieee import FLOAT32
from verifier.errors import InputError
from verifier.formats.files import read_bytes
from verifier.formats.onnx import layers, shapes
from verifier.formats.onnx.elements import (
    Call,
    Refused,
    Rule,
    Shared,
    Tensor,
    as_rule,
    check_size,
    is_variable,
    tensor_of,
)
from verifier.formats.scanner import shown

_OPERATORS = layers.OPERATORS | shapes.OPERATORS
_FLOATS: dict[int, str] = {
    TensorProto.FLOAT: "float32",
    TensorProto.FLOAT16: "float16",
    TensorProto.BFLOAT16: "bfloat16",
    TensorProto.DOUBLE: "float64",
}
# What NumPy and onnx raise when shapes, indices or attributes do not fit.
_MALFORMED = (ValueError, TypeError, LookupError, ArithmeticError, AttributeError)


def read_onnx(path: str, approximate: bool, notes: list[str]) -> Network:
    """In float32 with fused sums, but with the file's own numbers, which are yet to be rounded."""
    try:
        with np.errstate(all="ignore"):
            model, shared = _model(path), Shared(approximate)
            network = _Reader(model, path, shared, notes).network()
            if 1 in shared.sequence_lengths:
                _Reader(model, path, doubled := Shared(approximate, open_size=2), []).network()
                if doubled.sequence_lengths != shared.sequence_lengths:
                    raise Refused(
                        "an RNN's sequence has no fixed length; export the model with one"
                    )
            return network
    except Refused as error:
        raise InputError(str(error), path) from None
    except _MALFORMED as error:
        raise InputError(f"the model is malformed: {error}", path) from None


def _model(path: str) -> onnx.ModelProto:
    try:
        model = onnx.load_model_from_string(read_bytes(path))
        onnx.load_external_data_for_model(model, os.path.dirname(os.path.abspath(path)))
    except DecodeError:
        raise Refused("this is no ONNX model, or it is cut off") from None
    except (OSError, onnx.checker.ValidationError) as error:
        raise Refused(f"its weights cannot be read: {error}") from None
    if not model.graph.output:
        raise Refused("this is no ONNX model, or it has no output")
    names = dict.fromkeys(map(_operator, model.graph.node))
    if foreign := [name for name in names if name not in _OPERATORS]:
        listed = ", ".join(map(shown, foreign))
        hint = "if they come last, cut them off with onnx.utils.extract_model"
        raise Refused(f"it has operators that are not read: {listed}; {hint}")
    return model


def _operator(node: onnx.NodeProto) -> str:
    return str(node.op_type if node.domain in ("", "ai.onnx") else f"{node.domain}.{node.op_type}")


def _array(tensor: onnx.TensorProto) -> Tensor:
    array = numpy_helper.to_array(tensor)
    if tensor.data_type == TensorProto.BFLOAT16:
        return array.astype(np.float32)
    if array.dtype.kind not in "biuf":
        raise Refused(f"the tensor {shown(tensor.name)} has no plain numbers")
    return array


def _plain(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_plain, value))
    if isinstance(value, onnx.TensorProto):
        return _array(value)
    return value.decode() if isinstance(value, bytes) else value


class _Reader:
    def __init__(self, model: onnx.ModelProto, path: str, shared: Shared, notes: list[str]) -> None:
        self._graph, self._path, self._shared, self._notes = model.graph, path, shared, notes
        self._tensors = {each.name: _array(each) for each in model.graph.initializer}
        self._inputs: list[Rule] = []
        self._uses = Counter[str]()

    def network(self) -> Network:
        for value in self._graph.input:
            if value.name not in self._tensors:
                self._declare(value)
        for node in self._graph.node:
            where = f"{node.op_type} {shown(node.name or ''.join(node.output[:1]))}"
            try:
                self._apply(node)
            except Refused as error:
                raise Refused(f"{where}: {error}") from None
            except _MALFORMED as error:
                raise Refused(f"{where} is malformed: {error}") from None
        return self._assembled(list(self._outputs()))

    def _declare(self, value: onnx.ValueInfoProto) -> None:
        kind, shared = value.type.tensor_type, self._shared
        if kind.elem_type not in _FLOATS or shared.element_type not in (0, kind.elem_type):
            raise Refused(f"the input {shown(value.name)} is no tensor of the model's floats")
        if not kind.HasField("shape"):
            raise Refused(f"the input {shown(value.name)} has no shape")
        if not shared.element_type and kind.elem_type != TensorProto.FLOAT:
            stored = f"{self._path} is stored in {_FLOATS[kind.elem_type]}"
            self._notes.append(f"{stored}, but computes in float32 here unless --system is given")
        shared.element_type, sizes = kind.elem_type, [each.dim_value for each in kind.shape.dim]
        if min(sizes[1:] or sizes, default=1) < 1:
            self._notes.append(f"each open size of the input {shown(value.name)} is taken as 1")
        check_size(shape := [size if size > 0 else shared.open_size for size in sizes])
        shared.spend(math.prod(shape))
        fresh = [Rule(name=f"X_{len(self._inputs) + at}") for at in range(math.prod(shape))]
        self._tensors[value.name] = tensor_of(fresh, shape)
        self._inputs += fresh

    def _tensor(self, name: str) -> Tensor:
        if name not in self._tensors:
            raise Refused(f"nothing before it gives the tensor {shown(name)}")
        return self._tensors[name]

    def _apply(self, node: onnx.NodeProto) -> None:
        attributes = {x.name: _plain(helper.get_attribute_value(x)) for x in node.attribute}
        inputs = [self._tensor(name) if name else None for name in node.input]
        result = _OPERATORS[node.op_type](Call(inputs, attributes, len(node.output), self._shared))
        self._uses[node.op_type] += 1
        layer = f"{node.op_type.lower()}{self._uses[node.op_type]}"
        for name, tensor in zip(
            node.output, result if isinstance(result, list) else [result], strict=False
        ):
            self._tensors[name] = tensor = np.asarray(tensor)
            for at, element in enumerate(tensor.flat if is_variable(tensor) else ()):
                if isinstance(element, Rule) and not element.name:
                    element.name = f"{layer}_{at}"

    def _outputs(self) -> Iterator[Rule]:
        taken = set(self._inputs)
        elements = (x for value in self._graph.output for x in self._tensor(value.name).flat)
        for at, rule in enumerate(map(as_rule, elements)):
            rule = Rule((1,), (rule,)) if rule in taken else rule
            taken.add(rule)
            rule.name = f"Y_{at}"
            yield rule

    def _assembled(self, outputs: list[Rule]) -> Network:
        if not outputs:
            raise Refused("its outputs are empty")
        graph, pending = {rule: rule.operands for rule in (*self._inputs, *outputs)}, list(outputs)
        for rule in pending:
            fresh = [x for x in dict.fromkeys(rule.operands) if x not in graph]
            graph.update((x, x.operands) for x in fresh)
            pending += fresh
        depth = dict.fromkeys(self._inputs, 0)
        for rule in TopologicalSorter(graph).static_order():
            depth.setdefault(rule, 1 + max((depth[x] for x in rule.operands), default=0))
        rules = sorted(graph, key=depth.__getitem__)
        place, number, held = (
            {x: at for at, x in enumerate(rules)},
            cache(layers.exact),
            len(self._inputs),
        )
        nodes = [Node(Neuron((1,), 0, IDENTITY), (at,)) for at in range(held)]
        for rule in rules[held:]:
            neuron = Neuron(tuple(map(number, rule.weights)), number(rule.bias), rule.activation)
            nodes.append(Node(neuron, tuple(place[x] for x in rule.operands)))
        return Network(
            names=distinct(rule.name or f"sum{at}" for at, rule in enumerate(rules)),
            arithmetic=Arithmetic(FLOAT32, order=SumOrder.FUSED),
            nodes=tuple(nodes),
            initial=dict.fromkeys(range(held, len(nodes)), 0),
            printed=tuple(place[rule] for rule in outputs),
            attention=Attention(Rounds((max(depth.values()),))),
            source=self._path,
            approximated=tuple(self._shared.approximated),
        )
