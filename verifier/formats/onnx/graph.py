"""Reads an ONNX file, by running its graph on tensors whose elements are rules."""

import heapq
import math
import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from onnx import helper

from bnlogic.models.network import HeadTraits, Network
from bnlogic.numbers.ieee import FLOAT32
from verifier.errors import InputError
from verifier.formats.files import read_unpacked
from verifier.formats.onnx import (
    activations,
    classical,
    heads,
    layers,
    pooling,
    quantising,
    schemas,
    shapes,
    steps,
)
from verifier.formats.onnx.assembly import assembled
from verifier.formats.onnx.constants import FLOATS, array_of, widened
from verifier.formats.onnx.elements import (
    MAX_RULES,
    Call,
    Refused,
    Rule,
    Shared,
    Tensor,
    as_rule,
    exact,
    is_variable,
    require,
    tensor_of,
)
from verifier.formats.onnx.precision import Precision
from verifier.formats.scanner import shown

_COMPUTING = layers.OPERATORS | activations.OPERATORS | pooling.OPERATORS | classical.OPERATORS
_EXACT = (*activations.EXACT, *pooling.EXACT)
# These operators round nothing, or say themselves in which type they compute.
_OTHERS = shapes.OPERATORS | steps.OPERATORS | quantising.OPERATORS
OPERATORS = {*_COMPUTING, *_OTHERS, "Cast", "CastLike"}

# The elements of all results together, constants among them.
_MAX_HELD = 2**25
_INTEGER_KERNELS = ("QLinear", "QGemm", "DynamicQuantize", "MatMulInteger", "ConvInteger")
# What NumPy and onnx raise when shapes, indices or attributes do not fit.
_MALFORMED = (ValueError, TypeError, LookupError, ArithmeticError, AttributeError)


def read_onnx(path: str, approximate: bool, notes: list[str]) -> Network:
    """The network is in the type of the model's inputs. The coefficients of an approximation are
    yet to be rounded.
    """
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
        model = onnx.load_model_from_string(read_unpacked(path))
        onnx.load_external_data_for_model(model, os.path.dirname(os.path.abspath(path)))
    except DecodeError:
        raise Refused("this is no ONNX model, or it is cut off") from None
    except (OSError, onnx.checker.ValidationError) as error:
        raise Refused(f"its weights cannot be read: {error}") from None
    if not model.graph.output:
        raise Refused("this is no ONNX model, or it has no output")
    names = dict.fromkeys(map(_operator, model.graph.node))
    if foreign := [name for name in names if name not in OPERATORS | heads.NAMES]:
        listed = ", ".join(map(shown, foreign))
        is_integer = any(name.split(".")[-1].startswith(_INTEGER_KERNELS) for name in foreign)
        hint = "; int8 is read in the QDQ form of static quantisation" * is_integer
        raise Refused(f"it has operators that are not read: {listed}{hint}")
    for function in model.functions:
        is_shadowing = function.domain in schemas.DEFAULT_DOMAIN and function.name in names
        require(not is_shadowing, f"it defines {shown(function.name)} anew, as a function")
    return model


def _operator(node: onnx.NodeProto) -> str:
    return f"{schemas.domain_of(node)}.{node.op_type}".removeprefix(".")


def _in_order(graph: onnx.GraphProto) -> Iterator[onnx.NodeProto]:
    """The nodes in the file's order, except that each waits for those that give its inputs."""
    nodes, readers = list(graph.node), defaultdict(list)
    computed = {name for node in nodes for name in node.output if name}
    waiting = [computed.intersection(node.input) for node in nodes]
    for at, names in enumerate(waiting):
        for name in names:
            readers[name].append(at)
    ready = [at for at, names in enumerate(waiting) if not names]
    while ready:
        yield (node := nodes[heapq.heappop(ready)])
        for name in node.output:
            for reader in readers.pop(name, ()):
                waiting[reader].remove(name)
                if not waiting[reader]:
                    heapq.heappush(ready, reader)
    if readers:
        raise Refused(f"the tensor {shown(min(readers))} depends on a cycle of nodes")


class _Reader:
    def __init__(self, model: onnx.ModelProto, path: str, shared: Shared, notes: list[str]) -> None:
        self._graph, self._path, self._shared, self._notes = model.graph, path, shared, notes
        self._opset = cache(partial(schemas.opset_of, model))
        # By name, each tensor and ONNX's code for its element type.
        self._tensors: dict[str, Tensor] = {}
        self._types: dict[str, int] = {}
        # The tensors that are left off. Their logits stand in for them among the others.
        self._heads: dict[str, heads.Head] = {}
        self._held = 0
        self._inputs: list[Rule] = []
        self._uses = Counter[str]()
        for dense in model.graph.initializer:
            self._define(dense.name, array_of(dense))
        for sparse in model.graph.sparse_initializer:
            self._define(sparse.values.name, array_of(sparse))
        self._declared = [x for x in model.graph.input if x.name not in self._tensors]
        kinds = (FLOATS.get(x.type.tensor_type.elem_type, FLOAT32) for x in self._declared)
        self._precision = Precision(next(kinds, FLOAT32), shared)

    def network(self) -> Network:
        for value in self._declared:
            self._declare(value)
        for node in _in_order(self._graph):
            where = f"{node.op_type} {shown(node.name or ''.join(node.output[:1]))}"
            try:
                self._apply(node)
            except Refused as error:
                raise Refused(f"{where}: {error}") from None
            except _MALFORMED as error:
                raise Refused(f"{where} is malformed: {error}") from None
        outputs = [self._heads.get(x.name) or self._tensor(x.name) for x in self._graph.output]
        tensors, head = [self._tensor(x.name) for x in self._graph.output], tuple[str, ...]()
        traits = HeadTraits()
        if any(isinstance(x, heads.Head) for x in outputs):
            traits = heads.traits_of(outputs)
            logits, head = heads.logits_of(outputs)
            tensors = [logits]
        self._notes += self._remarks(head)
        network = assembled(self._inputs, list(self._outputs(tensors)), self._precision.arithmetic)
        inputs = tuple(self._tensors[x.name].shape for x in self._declared)
        return replace(
            network,
            source=self._path,
            approximated=tuple(self._shared.approximated),
            shapes=(inputs, tuple(x.shape for x in tensors)),
            head=head,
            head_traits=traits,
        )

    def _remarks(self, head: tuple[str, ...]) -> Iterator[str]:
        for kind in self._precision.narrow_formats:
            yield (
                f"{self._path} stores {kind}: each operator computes in float32, and rounds its "
                f"result into {kind}; a runtime that skips that rounding can differ"
            )
        if self._shared.is_quantised:
            yield (
                f"{self._path} is quantised: it is read as written, in float32 between each "
                "DequantizeLinear and QuantizeLinear; a runtime that fuses them can differ"
            )
        if head:
            ties = "; the head's rounding can tie two that differ" * bool({*head} - {"ArgMax"})
            names = ", ".join(head)
            yield f"{self._path} is read without its head ({names}): outputs are the logits{ties}"

    def _define(self, name: str, tensor: Tensor, element_type: int = 0) -> None:
        """A constant has its own type, and needs no `element_type`."""
        require(name not in self._tensors, f"the tensor {shown(name)} is defined twice")
        self._held += tensor.size
        require(
            self._held <= _MAX_HELD, f"its tensors are past the limit of {_MAX_HELD:,} elements"
        )
        if not is_variable(tensor):
            element_type = helper.np_dtype_to_tensor_dtype(tensor.dtype)
        self._tensors[name], self._types[name] = tensor, element_type

    def _declare(self, value: onnx.ValueInfoProto) -> None:
        kind, shared, name = value.type.tensor_type, self._shared, f"the input {shown(value.name)}"
        is_float = FLOATS.get(kind.elem_type) == self._precision.system
        require(is_float, f"{name} is no tensor of the model's floats")
        require(kind.HasField("shape"), f"{name} has no shape")
        # Some exporters write an open size as -1, and an open batch size as 0.
        sizes = [
            x.dim_value if x.HasField("dim_value") and x.dim_value >= (at == 0) else None
            for at, x in enumerate(kind.shape.dim)
        ]
        if None in (sizes[1:] or sizes):
            self._notes.append(f"each open size of {name} is taken as 1")
        shape = [shared.open_size if size is None else size for size in sizes]
        shared.spend(count := math.prod(shape), count)
        fresh = [Rule(name=f"X_{len(self._inputs) + at}") for at in range(count)]
        self._define(value.name, tensor_of(fresh, shape), kind.elem_type)
        self._inputs += fresh

    def _tensor(self, name: str) -> Tensor:
        if name not in self._tensors:
            raise Refused(f"nothing before it or after it gives the tensor {shown(name)}")
        return self._tensors[name]

    def _apply(self, node: onnx.NodeProto) -> None:
        operator, opset = _operator(node), self._opset(schemas.domain_of(node))
        schema = schemas.schema_of(node, opset)
        attributes = schemas.attributes_of(node, schema, opset)
        inputs = [self._tensor(name) if name else None for name in node.input]
        types = [self._types[name] if name else None for name in node.input]
        kind = next(filter(None, types), 0)
        call = Call(inputs, attributes, node.output, opset, types, kind, self._shared)
        left_off = [self._heads.get(name) for name in node.input]
        if any(left_off) or heads.starts_head(operator, call):
            found = heads.followed(operator, call, left_off)
            self._heads.update(x for x in zip(node.output, found, strict=False) if x[0])
            results = [head.logits for head in found]
        else:
            require(operator in OPERATORS, "it is read only in a classifier's head")
            schemas.check_inputs(schema, types)
            results = self._results(operator, call)
        self._uses[node.op_type] += 1
        layer = f"{node.op_type.lower()}{self._uses[node.op_type]}"
        for name, tensor in zip(node.output, results, strict=False):
            if name:
                self._define(name, tensor, call.element_type)
            for at, element in enumerate(tensor.flat if is_variable(tensor) else ()):
                if isinstance(element, Rule) and not element.name:
                    element.name = f"{layer}_{at}"

    def _results(self, operator: str, call: Call) -> list[Tensor]:
        if operator in ("Cast", "CastLike"):
            result, call.element_type = self._precision.cast(call)
            return [result]
        if operator in ("Abs", "Neg") and is_variable(call[0]):
            require(call.element_type in FLOATS, "on integers it can wrap, which is not read")
        if operator in _COMPUTING:
            call.inputs = [None if x is None else widened(x) for x in call.inputs]
            results = _listed(_COMPUTING[operator](call))
            return self._precision.computed(results, call.element_type, operator in _EXACT)
        results, system = _listed(_OTHERS[operator](call)), self._precision.system
        if operator in quantising.OPERATORS and is_variable(results[0]):
            require(system == FLOAT32, f"it computes in float32, and the inputs are {system}")
        if operator == "Where" and is_variable(call[0]):
            picked = {x for at in (1, 2) for x in widened(call[at]).ravel().tolist()}
            for x in (x for x in picked if not isinstance(x, Rule) and math.isfinite(x)):
                require(exact(x) in system, f"it picks {x}, which {system} lacks")
        return results

    def _outputs(self, tensors: list[Tensor]) -> Iterator[Rule]:
        system = self._precision.system
        count = sum(x.size for x in tensors)
        require(count <= MAX_RULES, f"its outputs are past the limit of {MAX_RULES:,} values")
        taken = set(self._inputs)
        for at, element in enumerate(x for tensor in tensors for x in tensor.ravel().tolist()):
            if not isinstance(element, Rule):
                number = element if isinstance(element, int) else exact(element)
                require(number in system, f"the output Y_{at} is {element}, which {system} lacks")
            rule = as_rule(element)
            rule = Rule((1,), (rule,)) if rule in taken else rule
            taken.add(rule)
            rule.name = f"Y_{at}"
            yield rule


def _listed(results: Tensor | list[Tensor]) -> list[Tensor]:
    """NumPy gives a scalar where a tensor has no axes."""
    return [np.asarray(x) for x in (results if isinstance(results, list) else [results])]
