"""Holds a node against ONNX's schema of its operator, in the opset that the model imports."""

from collections.abc import Sequence
from typing import Any

import onnx
from onnx import AttributeProto, defs, helper

from verifier.formats.onnx.constants import FLOATS, array_of, type_name
from verifier.formats.onnx.elements import Refused, require
from verifier.formats.scanner import shown

# The operators are written against the schemas up to this opset. A later one may mean more.
NEWEST_OPSETS = {"": 29, "ai.onnx.ml": 5}
DEFAULT_DOMAIN = ("", "ai.onnx")

# onnx builds all its schemas at the first look-up. Here a supervisor does it for all checks.
defs.has("Identity")


def opset_of(model: onnx.ModelProto, domain: str) -> int:
    names, whose = ((domain,), domain) if domain else (DEFAULT_DOMAIN, "ONNX's own operators")
    versions = {each.version for each in model.opset_import if each.domain in names}
    if not versions and 0 < model.ir_version < 3:
        return 1
    require(len(versions) == 1, f"it must import exactly one opset of {whose}")
    (opset,) = versions
    known = defs.onnx_ml_opset_version() if domain else defs.onnx_opset_version()
    newest = max(NEWEST_OPSETS[domain], known)
    require(1 <= opset <= newest, f"it has opset {opset}, and those from 1 to {newest} are read")
    return int(opset)


def domain_of(node: onnx.NodeProto) -> str:
    return "" if node.domain in DEFAULT_DOMAIN else str(node.domain)


def schema_of(node: onnx.NodeProto, opset: int) -> defs.OpSchema:
    try:
        schema = defs.get_schema(node.op_type, opset, domain_of(node))
    except defs.SchemaError:
        raise Refused(f"opset {opset} has no such operator") from None
    newest = NEWEST_OPSETS[domain_of(node)]
    require(schema.since_version <= newest, f"it is read up to opset {newest}")
    for role, count, least, most in (
        ("inputs", len(node.input), schema.min_input, schema.max_input),
        ("outputs", len(node.output), schema.min_output, schema.max_output),
    ):
        require(least <= count <= most, f"opset {opset} does not allow it {count} {role}")
    return schema


def attributes_of(node: onnx.NodeProto, schema: defs.OpSchema, opset: int) -> dict[str, Any]:
    """The node's attributes as plain values, and the schema's defaults for the others."""
    declared, given = schema.attributes, dict[str, AttributeProto]()
    for attribute in node.attribute:
        name = shown(attribute.name)
        require(attribute.name in declared, f"it has no attribute {name} in opset {opset}")
        require(attribute.name not in given, f"{name} is given twice")
        wanted = str(declared[attribute.name].type).removeprefix("AttrType.")
        is_plain = (
            AttributeProto.AttributeType.Name(attribute.type) == wanted
            and not attribute.ref_attr_name
        )
        require(is_plain, f"{name} must be of the type {wanted}")
        given[attribute.name] = attribute
    for name, entry in declared.items():
        require(name in given or not entry.required, f"`{name}` is missing")
        if entry.default_value.name:
            given.setdefault(name, entry.default_value)
    return {name: _plain(helper.get_attribute_value(x)) for name, x in given.items()}


def check_inputs(schema: defs.OpSchema, element_types: Sequence[int | None]) -> None:
    """An input that is left out has None. Where one float type is allowed, all four are read."""
    allowed = {each.type_param_str: each.allowed_type_strs for each in schema.type_constraints}
    bound: dict[str, int] = {}
    for at, kind in enumerate(element_types):
        formal = schema.inputs[min(at, len(schema.inputs) - 1)]
        if kind is None:
            require(
                formal.option == defs.OpSchema.FormalParameterOption.Optional,
                f"input {at + 1} is missing",
            )
            continue
        written = "float" if kind in FLOATS else type_name(kind).lower()
        if f"tensor({written})" not in allowed.get(formal.type_str, [formal.type_str]):
            raise Refused(f"input {at + 1} cannot be of the type {type_name(kind)}")
        if (first := bound.setdefault(formal.type_str, kind)) != kind:
            raise Refused(f"its inputs mix the types {type_name(first)} and {type_name(kind)}")


def _plain(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_plain, value))
    if isinstance(value, onnx.TensorProto | onnx.SparseTensorProto):
        return array_of(value)
    return value.decode() if isinstance(value, bytes) else value
