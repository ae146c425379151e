"""Blocks as text: a network's whole program, and single lines for reports."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby

from bnlogic.hierarchy.definition import Bundle, Definition, PredicateRow
from bnlogic.models import formula
from bnlogic.models.base import distinct
from bnlogic.models.block import Block
from bnlogic.models.network import Network
from bnlogic.models.operations import Add, Compare, Constant, Multiply, Operation, Select
from bnlogic.numbers.forms import Form
from bnlogic.numbers.text import compact_text
from bnlogic.translate.network_to_blocks import BlockTranslation
from verifier.formats.formulas import format_formula
from verifier.formats.grammar import attention_text, document, listing_lines, system_line
from verifier.formats.names import quoted

_PARTS_SHOWN = 12


def write_blocks(network: Network, translation: BlockTranslation, comment: str) -> str:
    return document(comment, _lines(network, translation))


def header_text(block: Definition) -> str:
    def ports(rows: Iterable[PredicateRow]) -> str:
        return ", ".join(quoted(x.name) + f"[{len(x.predicates)}]" * x.is_indexed for x in rows)

    inputs, outputs = block.rows[: block.input_ports], block.rows[block.input_ports :]
    results = ports(outputs[: block.port_count - block.input_ports])
    return f"block {quoted(block.name)}({ports(inputs)}) -> {results}"


def instance_text(parent: Definition, position: int, form: Form) -> str:
    block, bundles, _ = parent.instances[position]
    texts = [_bundle_text(parent, bundle, form) for bundle in bundles]
    arguments, results = texts[: block.input_ports], texts[block.input_ports :]
    return f"{', '.join(results)} = {quoted(block.name)}({', '.join(arguments)})"


def _bundle_text(parent: Definition, bundle: Bundle, form: Form) -> str:
    def run(first: int, count: int) -> str:
        if first < 0:
            return str(int(first == formula.TRUE))
        name, predicates, _ = parent.row_of(first)
        start = first - predicates.start
        last = f"..{start + count - 1}" * (count > 1)
        return quoted(name) + f"[{start}{last}]" * (count < len(predicates))

    if max(bundle) < 0 and len(bundle) == form.width:
        member = form.decode([int(x == formula.TRUE) for x in bundle])
        if member is not None:
            return compact_text(member)
    if isinstance(bundle, range) and bundle[-1] in parent.row_of(bundle[0]).predicates:
        return run(bundle[0], len(bundle))
    parts = [run(x, 1) for x in bundle[:_PARTS_SHOWN]] + ["..."] * (len(bundle) > _PARTS_SHOWN)
    return parts[0] if len(bundle) == 1 else f"[{', '.join(parts)}]"


def _lines(network: Network, translation: BlockTranslation) -> Iterator[str]:
    uses, period, width = translation.uses, translation.period, Form(network.system).width
    *rows, clock = map(quoted, distinct([*network.names, *(x.name for x in uses), "clock"]))
    tick, names = f"{clock}[{period - 1}]", _block_names(translation)
    instances: dict[int | None, list[str]] = {}
    for node, group in groupby(enumerate(uses, len(network.nodes)), lambda x: x[1].node):
        for row, (_, operation, operands, _) in group:
            given = (
                compact_text(x.member) if isinstance(x, Constant) else rows[x] for x in operands
            )
            line = f"{rows[row]} = {names[operation]}({', '.join(given)})"
            instances.setdefault(node, []).append(line)

    yield system_line(network.system)
    yield from listing_lines("print", network.printed_names)
    attention = translation.attention
    condition = attention.condition and format_formula(attention.condition, rows.__getitem__)
    yield f"attention {attention_text(attention, condition or None)}"
    if period > 1:
        yield ""
        yield f"{clock}[0] :- {tick}"
        yield f"{clock}[i] :- {clock}[i-1] for i in 1..{period - 1}"
        yield f"{clock}[0]^0 = 1"
        yield f"{clock}[i]^0 = 0 for i in 1..{period - 1}"
    for node, load in enumerate(translation.loads):
        own = rows[node]
        yield from ["", *instances[node]] if node in instances else [""] * (node == 0)
        body = own if load == node else f"{tick} & {rows[load]} | !{tick} & {own}"
        yield f"{own}[number] :- {body}"
        if node in network.initial:
            yield f"{own}^0 = {compact_text(network.initial[node])}"
    yield from ["", *instances[None]] if None in instances else ()
    for operation, block in translation.blocks.items():
        yield from _definition(names[operation], operation, block, width)


def _block_names(translation: BlockTranslation) -> dict[Operation | None, str]:
    counts: Counter[str] = Counter()
    names = {}
    for operation in translation.blocks:
        name = operation.name if operation else "copy"
        counts[name] += 1
        is_numbered = isinstance(operation, Select | Compare)
        names[operation] = f"{name}{counts[name]}" if is_numbered else name
    return names


def _definition(name: str, operation: Operation | None, block: Block, width: int) -> Iterator[str]:
    ports = list("ab"[: block.input_count // width])
    if isinstance(operation, Select):
        ports = ["x", *(f"piece{at}" for at in range(1, operation.arity))]
    own = distinct([*ports, "result", *block.names])[len(ports) + 1 :]
    atoms = [*(f"{port}[{bit}]" for port in ports for bit in range(width)), *map(quoted, own)]
    is_bit = isinstance(operation, Compare)
    results = ["result"] if is_bit else [f"result[{bit}]" for bit in range(width)]
    inputs = ", ".join(f"{port}[number]" for port in ports)
    yield ""
    yield f"# {_meaning(operation)}"
    yield f"block {name}({inputs}) -> {'result' if is_bit else 'result[number]'}"
    heads = [*atoms[block.input_count :], *results]
    for head, rule in zip(heads, [*block.rules, *block.outputs], strict=True):
        yield f"  {head} :- {format_formula(rule, atoms.__getitem__)}"
    yield "end"


def _meaning(operation: Operation | None) -> str:
    match operation:
        case Add() | Multiply():
            return f"a {'+' if operation == Add() else '*'} b, rounded"
        case Compare(relation, bound):
            return f"whether a {relation} {'b' if bound is None else compact_text(bound)}"
        case Select(conditions):
            pieces = enumerate(conditions, 1)
            listed = "".join(f"piece{at} if x {x} {compact_text(y)}, " for at, (x, y) in pieces)
            return f"{listed}piece{len(conditions) + 1} otherwise"
    return "a, one round later"
