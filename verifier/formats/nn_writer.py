"""Writes the .nn format."""

from collections.abc import Iterable, Iterator
from functools import lru_cache

from bnlogic.models.activation import BUILT_IN, IDENTITY, Activation
from bnlogic.models.attention import NodeValue
from bnlogic.models.network import Network
from bnlogic.models.neuron import SumOrder
from bnlogic.numbers.rounding import Rounding
from bnlogic.numbers.system import Number, magnitude
from bnlogic.numbers.text import compact_text
from verifier.formats.formulas import format_formula
from verifier.formats.grammar import closing_lines, document, system_line
from verifier.formats.names import quoted

_number = lru_cache(maxsize=1024)(compact_text)


def write_network(network: Network, comment: str = "") -> str:
    return document(comment, _lines(network))


def rule_text(network: Network, variable: int) -> str:
    neuron, sources = network.nodes[variable]
    names = [quoted(network.names[source]) for source in sources]
    body = _sum_text(zip(neuron.weights, names, strict=True), neuron.bias)
    if neuron.takes_maximum:
        body = f"max({', '.join(names)})"
    if neuron.divisor != 1:
        body = f"({body}) / {_number(neuron.divisor)}"
    if neuron.activation.name != IDENTITY.name:
        body = f"{quoted(neuron.activation.name)}({body})"
    return f"{quoted(network.names[variable])} :- {body}"


def condition_text(network: Network) -> str | None:
    def side(value: NodeValue | Number) -> str:
        return quoted(network.names[value.node]) if isinstance(value, NodeValue) else _number(value)

    def atom(position: int) -> str:
        comparison = network.attention.comparisons[position]
        return f"{side(comparison.left)} {comparison.relation} {side(comparison.right)}"

    condition = network.attention.condition
    return None if condition is None else format_formula(condition, atom)


def _lines(network: Network) -> Iterator[str]:
    arithmetic = network.arithmetic
    yield system_line(arithmetic.numbers)
    if arithmetic.rounding is not Rounding.NEAREST:
        yield f"rounding {arithmetic.rounding}"
    if arithmetic.accumulator:
        yield f"sum {arithmetic.order} in {arithmetic.accumulator}"
    elif arithmetic.order is not SumOrder.PAIRWISE:
        yield f"sum {arithmetic.order}"
    for activation in network.activations:
        if activation.name not in BUILT_IN and not activation.into:
            yield f"activation {_definition_text(activation)}"
    for variable in range(len(network.nodes)):
        yield rule_text(network, variable)
    yield from closing_lines(network, _number, condition_text(network))


def _definition_text(activation: Activation) -> str:
    pieces = []
    for piece in activation.pieces:
        terms = [(factor, "x" if k == 1 else f"x^{k}") for factor, k in piece.polynomial.terms]
        where = (
            f"if x {piece.relation} {_number(piece.breakpoint)}" if piece.relation else "otherwise"
        )
        pieces.append(f"{_sum_text(terms, piece.polynomial.constant)} {where}")
    body = ", ".join(pieces)
    return f"{quoted(activation.name)}(x) = {f'round({body})' if activation.is_whole else body}"


def _sum_text(terms: Iterable[tuple[Number, str]], bias: Number) -> str:
    signed = [
        (weight < 0, name if magnitude(weight) == 1 else f"{_number(magnitude(weight))}*{name}")
        for weight, name in terms
    ]
    if bias != 0 or not signed:
        signed.append((bias < 0, _number(magnitude(bias))))
    (negative, first), *rest = signed
    return "-" * negative + first + "".join(f" {'-' if minus else '+'} {x}" for minus, x in rest)
