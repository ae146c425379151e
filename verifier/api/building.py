"""Python's and sympy's values as the text of a model, and a program's rules as sympy's."""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import reduce
from itertools import pairwise
from typing import Any

from bnlogic.models import formula, terms
from bnlogic.models.activation import BUILT_IN, IDENTITY
from bnlogic.models.base import Model, distinct
from bnlogic.models.formula import Formula
from bnlogic.models.program import Program
from bnlogic.models.sc import ScProgram
from bnlogic.numbers.ieee import AnySystem
from bnlogic.numbers.text import compact_text
from verifier.api.arguments import described
from verifier.errors import InputError
from verifier.formats.arguments.inputs import number_of
from verifier.formats.bnet_functions import MAX_SYMBOLS
from verifier.formats.formulas import format_formula
from verifier.formats.grammar import document, system_line
from verifier.formats.names import quoted, suggestion
from verifier.formats.scanner import shown


def program_text(
    rules: Mapping[Any, Any],
    initial: Mapping[Any, Any],
    printed: Sequence[Any],
    attention: str | None,
) -> str:
    lines = [f"{_spelled(name)} :- {_body(str(name), rule)}" for name, rule in rules.items()]
    lines += (f"{_spelled(name)}^0 = {_bit(str(name), x)}" for name, x in initial.items())
    lines += [f"print {', '.join(map(_spelled, printed))}"] if printed else []
    lines += [f"attention {_one_line(attention)}"] if attention else []
    return document("", lines)


def _spelled(name: Any) -> str:
    text = name.name if getattr(name, "is_Symbol", False) else name
    if not isinstance(text, str):
        raise InputError(f"a name is text or a sympy symbol, and not {described(name)}")
    if text.splitlines() != [text] or set(text) & set('"“”„'):
        raise InputError(f"{text[:60]!r} is no name: a name is one line without double quotes")
    return quoted(text)


def _one_line(text: str) -> str:
    """A comment would swallow the lines after it, so with one the lines cannot be joined."""
    lines = text.strip().splitlines()
    if any("#" in line for line in lines[:-1]):
        raise InputError(f"{shown(lines[0])} goes on after a comment; leave the comment out")
    return " ".join(lines)


def _bit(name: str, value: Any) -> str:
    if (bit := number_of(name, str(value) if _is_sympy(value) else value)) not in (0, 1):
        raise InputError(f"{shown(name)} is a bit, so it is 0 or 1")
    return str(int(bit))


def _is_sympy(value: object) -> bool:
    return isinstance(value, getattr(sys.modules.get("sympy"), "Basic", ()))


def _body(name: str, rule: Any) -> str:
    if isinstance(rule, str):
        return _one_line(rule)
    if not _is_sympy(rule):
        return _bit(name, rule)
    atoms: dict[str, int] = {}
    # Shared parts are converted once, and no depth of nesting needs recursion.
    done: dict[int, Formula] = {}
    pending = [rule]
    while pending:
        node = pending[-1]
        if waiting := [each for each in node.args if id(each) not in done]:
            pending += waiting
            continue
        operands = [done[id(each)] for each in pending.pop().args]
        if node.is_Symbol:
            done[id(node)] = (atoms.setdefault(_spelled(node), len(atoms)),)
        else:
            done[id(node)] = _joined(name, type(node).__name__, operands)
    return format_formula(done[id(rule)], list(atoms).__getitem__)


def _joined(name: str, connective: str, operands: list[Formula]) -> Formula:
    def limited(term: Formula) -> Formula:
        if len(term) > MAX_SYMBOLS:
            limit = f"the limit of {MAX_SYMBOLS:,} symbols"
            raise InputError(f"written out, the rule of {shown(name)} is past {limit}")
        return term

    match connective:
        case "BooleanTrue" | "BooleanFalse":
            return terms.constant(connective == "BooleanTrue")
        case "And":
            return limited(terms.all_of(operands))
        case "Or":
            return limited(terms.any_of(operands))
        case "Not":
            return terms.negate(operands[0])
        case "Implies":
            return limited(terms.either(terms.negate(operands[0]), operands[1]))
        case "ITE":
            return limited(terms.if_else(*operands))
        case "Equivalent":
            return limited(
                terms.either(terms.all_of(operands), terms.negate(terms.any_of(operands)))
            )
        case "Xor":
            # Pairing off keeps the formula balanced, and so quadratic in size.
            for at in range(0, 2 * len(operands) - 2, 2):
                operands.append(limited(terms.differ(operands[at], operands[at + 1])))
            return operands[-1]
    raise InputError(f"the rule of {shown(name)} has sympy's {connective}, which is not Boolean")


def sympy_rules(model: Model) -> dict[str, Any]:
    if not isinstance(model, Program | ScProgram):
        raise InputError("only a program has Boolean rules; translate it to .bnl", model.source)
    import sympy

    atoms = dict(enumerate(map(sympy.Symbol, model.names)))
    atoms |= {formula.TRUE: sympy.true, formula.FALSE: sympy.false}

    def join(code: int, operands: list[Any]) -> Any:
        if code in (formula.NOT, formula.IMPLIES):
            return (sympy.Not if code == formula.NOT else sympy.Implies)(*operands)
        return (sympy.And if formula.is_and(code) else sympy.Or)(*operands)

    bodies = (formula.fold(rule, atoms.__getitem__, join) for rule in model.rules)
    return dict(zip(model.names, bodies, strict=True))


def network_text(
    weights: Any,
    biases: Any,
    activations: str | Sequence[str],
    system: AnySystem,
    inputs: Sequence[str] | None,
    outputs: Sequence[str] | None,
) -> str:
    matrices = _arrays(weights, "weights", 2)
    widths = [matrices[0].shape[1], *(len(matrix) for matrix in matrices)]
    for layer, (before, matrix) in enumerate(pairwise(matrices), 1):
        if matrix.shape[1] != len(before):
            raise InputError(
                f"weights[{layer}] has {matrix.shape[1]} columns, but the layer before it has "
                f"{len(before)} nodes; a matrix has a row for each node of its own layer"
            )
    offsets = [[0] * x for x in widths[1:]] if biases is None else _arrays(biases, "biases", 1)
    if list(map(len, offsets)) != widths[1:]:
        raise InputError(f"`biases` needs a vector for each layer, of the lengths {widths[1:]}")
    layers = _layer_names(widths, inputs, outputs)
    lines = [system_line(system), *(f"{x} :- {x}" for x in layers[0])]
    functions = _activation_names(activations, len(matrices))
    for at, function in enumerate(functions):
        for node, row, bias in zip(layers[at + 1], matrices[at], offsets[at], strict=True):
            numbers = [compact_text(number_of(f"a weight of {node}", x, system)) for x in row]
            products = map("{}*{}".format, numbers, layers[at])
            parts = [*products, compact_text(number_of(f"the bias of {node}", bias, system))]
            total = reduce(_plus, parts)
            lines.append(
                f"{node} :- {total if function == IDENTITY.name else f'{function}({total})'}"
            )
    lines += (f"{node}^0 = 0" for layer in layers[1:] for node in layer)
    lines += [f"print {', '.join(layers[-1])}", f"attention rounds {len(matrices)}"]
    return document("", lines)


def _plus(total: str, term: str) -> str:
    return f"{total} - {term[1:]}" if term.startswith("-") else f"{total} + {term}"


def _arrays(given: Any, role: str, dimensions: int) -> list[Any]:
    import numpy as np

    wanted = f"a list with a {'matrix' if dimensions == 2 else 'vector'} for each layer"
    try:
        arrays = [np.asarray(each) for each in given]
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"`{role}` takes {wanted}: {error}") from None
    if not arrays or any(each.ndim != dimensions or not each.size for each in arrays):
        raise InputError(f"`{role}` takes {wanted}")
    return arrays


def _layer_names(
    widths: list[int], inputs: Iterable[str] | None, outputs: Iterable[str] | None
) -> list[list[str]]:
    def end(given: Iterable[str] | None, role: str, stem: str, width: int) -> list[str]:
        names = [f"{stem}{at}" for at in range(width)] if given is None else list(given)
        if len(names) != width:
            raise InputError(f"`{role}` has {len(names)} names, but the weights need {width}")
        return list(map(_spelled, names))

    first, last = end(inputs, "inputs", "x", widths[0]), end(outputs, "outputs", "y", widths[-1])
    ends = list(dict.fromkeys(first + last))
    wanted = (f"h{layer}_{at}" for layer, x in enumerate(widths[1:-1], 1) for at in range(x))
    hidden: Iterator[str] = iter(distinct([*ends, *wanted])[len(ends) :])
    return [first, *([next(hidden) for _ in range(width)] for width in widths[1:-1]), last]


def _activation_names(given: str | Sequence[str], layers: int) -> list[str]:
    for name in [given] if isinstance(given, str) else given:
        if not isinstance(name, str) or name not in BUILT_IN:
            hint = suggestion(str(name), list(BUILT_IN)) or f"; there are {', '.join(BUILT_IN)}"
            raise InputError(f"there is no activation {shown(str(name))}{hint}")
    names = [given] * (layers - 1) + [IDENTITY.name] if isinstance(given, str) else list(given)
    if len(names) != layers:
        raise InputError(f"`activations` has {len(names)} names, but there are {layers} layers")
    return names
