"""Comparisons in formulas, and the values of `--assume` and `--always`."""

from collections.abc import Callable, Mapping
from functools import partial

from bnlogic.models.attention import RELATIONS, Comparison, NodeValue
from bnlogic.models.base import Model
from bnlogic.models.conditions import Condition, all_of
from bnlogic.models.network import Network
from bnlogic.numbers.system import Number
from verifier.formats.files import Source
from verifier.formats.formulas import CONSTANTS, parse_formula
from verifier.formats.names import suggestion
from verifier.formats.scanner import Statement, shown, statements


def parse_condition(
    statement: Statement, variable: Callable[[Statement], int], of_bits: bool = False
) -> Condition:
    """To the statement's end. `variable` reads a name. The atoms are comparisons, or `of_bits`."""
    comparisons: list[Comparison] = []

    def side() -> NodeValue | Number:
        return statement.number() if statement.at_number() else NodeValue(variable(statement))

    def atom(_: Statement) -> int:
        token = statement.peek().lower()
        if token in CONSTANTS and statement.peek(1) not in (*RELATIONS, "/"):
            statement.at += 1
            return CONSTANTS[token]
        left = NodeValue(variable(statement)) if of_bits else side()
        if of_bits and statement.peek() in (*RELATIONS, "="):
            raise statement.error("a program's atoms are its predicates, as in `a & !b`")
        if not of_bits and statement.peek() not in RELATIONS:
            statement.expected("a comparison", "a network's atoms are like `a > 0` or `a == b`")
        relation = "==" if of_bits else statement.peek()
        statement.at += not of_bits
        comparisons.append(Comparison(left, relation, 1 if of_bits else side()))
        if statement.peek() in RELATIONS:
            raise statement.error("a comparison has two sides; write `0 <= a & a <= 1`")
        return len(comparisons) - 1

    return Condition(tuple(parse_formula(statement, {}, atom)), tuple(comparisons))


def read_condition(flag: str, text: str, model: Model, places: Mapping[str, int]) -> Condition:
    """`places` are the names that it may have. Several lines must all hold."""
    source = Source.of_text(flag, text)

    def variable(statement: Statement) -> int:
        if (name := statement.name()) not in places:
            role = "an input of" if name in model.names else "in"
            hint = suggestion(name, list(places))
            raise statement.error(
                f"{shown(name)} is not {role} {model.source}{hint}", statement.at - 1
            )
        return places[name]

    parse = partial(parse_condition, variable=variable, of_bits=not isinstance(model, Network))
    if not (parts := list(map(parse, statements(source)))):
        raise source.error("there is no formula", 1, 1)
    return all_of(parts)
