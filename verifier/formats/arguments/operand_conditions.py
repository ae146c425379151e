"""The value of `--assume` for an IEEE unit: a formula about the operands and the right result."""

from bnlogic.models.attention import RELATIONS, Comparison, NodeValue
from bnlogic.models.conditions import Condition, all_of, any_of, bounded, no_nan
from bnlogic.numbers.ieee import IeeeSystem
from bnlogic.numbers.system import Number
from verifier.formats.files import Source
from verifier.formats.formulas import CONSTANTS, parse_formula
from verifier.formats.scanner import Statement, shown, statements

# The variables of the condition, in order.
NAMES = ("a", "b", "z")


def read_operand_condition(text: str, system: IeeeSystem) -> Condition:
    """Read the formula. If it has several lines, all must hold."""
    source = Source.of_text("--assume", text)
    if not (parts := [_formula(statement, system) for statement in statements(source)]):
        raise source.error("there is no formula", 1, 1)
    return all_of(parts)


def _formula(statement: Statement, system: IeeeSystem) -> Condition:
    atoms: list[Condition] = []

    def atom(_: Statement) -> int:
        if statement.peek().lower() in CONSTANTS and statement.peek(1) not in RELATIONS:
            statement.at += 1
            return CONSTANTS[statement.peek(-1).lower()]
        is_class = statement.peek(1) == "("
        atoms.append(_class_test(statement, system) if is_class else _comparison(statement))
        return len(atoms) - 1

    code, comparisons = list[int](), Condition().comparisons
    for symbol in parse_formula(statement, {}, atom):
        if symbol < 0:
            code.append(symbol)
        else:
            code += (x + len(comparisons) if x >= 0 else x for x in atoms[symbol].code)
            comparisons += atoms[symbol].comparisons
    return Condition(tuple(code), comparisons)


def _variable(statement: Statement) -> int:
    if (name := statement.name()) not in NAMES:
        message = f"{shown(name)} is not a, b or z, which are the operands and the right result"
        raise statement.error(message, statement.at - 1)
    return NAMES.index(name)


def _comparison(statement: Statement) -> Condition:
    def side() -> NodeValue | Number:
        return statement.number() if statement.at_number() else NodeValue(_variable(statement))

    left = side()
    if (relation := statement.peek()) not in RELATIONS:
        statement.expected("a comparison", "the atoms are like `a > 0`, `a == b` or `normal(a)`")
    statement.at += 1
    right = side()
    if statement.peek() in RELATIONS:
        raise statement.error("a comparison has two sides; write `0 <= a & a <= 1`")
    return Condition((0,), (Comparison(left, relation, right),))


def _class_test(statement: Statement, system: IeeeSystem) -> Condition:
    name = statement.choice("zero", "subnormal", "normal", "finite", "infinite", "nan", "tiny")
    statement.expect("(")
    x = _variable(statement)
    statement.expect(")")

    def within(bound: Number) -> Condition:
        return all_of([bounded(x, ">=", -bound), bounded(x, "<=", bound)])

    least_normal = 1 << system.p - 1
    zero, finite = bounded(x, "==", 0), within(system.greatest)
    small = within(system.size_of(least_normal - 1))
    return {
        "zero": zero,
        "subnormal": all_of([small, ~zero]),
        "tiny": all_of([within(system.size_of(least_normal)), ~zero]),
        "normal": all_of([finite, ~small]),
        "finite": finite,
        "infinite": ~any_of([finite, ~no_nan([x])]),
        "nan": ~no_nan([x]),
    }[name]
