"""Reads VNN-LIB properties. A file states the unsafe set."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from bnlogic.models import formula
from bnlogic.models.attention import Comparison, NodeValue
from bnlogic.models.conditions import Condition, all_of
from bnlogic.models.network import Network
from bnlogic.numbers.system import Number, ratio
from bnlogic.numbers.text import parse_number
from verifier.errors import InputError
from verifier.formats.files import Source
from verifier.formats.scanner import shown

_TOKEN = re.compile(r";.*|[()]|[^\s();]+")
_VARIABLE = re.compile(r"([XY])_([0-9]{1,9})")
_RELATIONS = {"<": "<", "<=": "<=", ">": ">", ">=": ">=", "=": "==", "distinct": "!="}
_IGNORED = ("set-logic", "set-info", "set-option", "check-sat", "get-model", "exit")


@dataclass
class _Claim:
    """A formula, and two that are about inputs alone: it can be true only where `may_hold` is, and
    false only where `may_fail` is.
    """

    code: list[int]
    may_hold: list[int]
    may_fail: list[int]
    has_output: bool

    def negated(self) -> "_Claim":
        self.code.append(formula.NOT)
        return _Claim(self.code, self.may_fail, self.may_hold, self.has_output)


@dataclass
class _Bracket:
    line: int
    column: int
    head: str = ""
    items: list[_Claim | NodeValue | Number | str] = field(default_factory=list)


def read_vnnlib(source: Source, network: Network) -> tuple[Condition, Condition]:
    """The input set, on positions among the inputs, and what is safe there, on nodes."""
    reader = _Reader(source, network)
    asserted = list(reader.assertions())
    if not any(each.has_output for each in asserted):
        raise InputError("no assertion mentions an output, so nothing is unsafe", source.name)
    inputs = all_of(reader.condition(each.may_hold) for each in asserted)
    unsafe = all_of(reader.condition(each.code) for each in asserted if each.has_output)
    count = len(network.inputs)
    for node in (network.inputs[at] for at in unsafe.variables if at < count):
        if not network.keeps_value(node):
            message = (
                f"{shown(network.names[node])} is tied to an output, so it must keep its value"
            )
            raise InputError(message, source.name)
    return inputs, ~unsafe.moved((*network.inputs, *network.printed).__getitem__)


class _Reader:
    """Variables are positions among the inputs, and after those among the outputs."""

    def __init__(self, source: Source, network: Network) -> None:
        self._source, self._network = source, network
        self._counts = {"X": len(network.inputs), "Y": len(network.printed)}
        self._declared: dict[str, NodeValue] = {}
        self._comparisons: list[Comparison] = []

    def condition(self, code: list[int]) -> Condition:
        used = {x: at for at, x in enumerate(sorted(formula.atoms(tuple(code))))}
        return Condition(
            tuple(used.get(x, x) for x in code), tuple(self._comparisons[x] for x in used)
        )

    def assertions(self) -> Iterator[_Claim]:
        opened: list[_Bracket] = []
        for line, text in enumerate(self._source.lines, 1):
            for token in (x for x in _TOKEN.finditer(text) if x[0][0] != ";"):
                word, here = token[0], _Bracket(line, token.start() + 1)
                if word == "(":
                    opened.append(here)
                elif not opened:
                    raise self._error(here, f"expected `(`, found {shown(word)}")
                elif opened[0].head in _IGNORED:
                    del opened[len(opened) - (word == ")") :]
                elif word != ")" and not opened[-1].head and not opened[-1].items:
                    opened[-1].head = word
                elif word != ")":
                    declares = opened[-1].head == "declare-const"
                    opened[-1].items.append(word if declares else self._leaf(word, here))
                elif len(opened) > 1:
                    closed = opened.pop()
                    opened[-1].items.append(self._applied(closed))
                else:
                    yield from self._command(opened.pop())
        if opened:
            raise self._error(opened[-1], "this `(` is never closed")
        for kind, role in (("X", "inputs"), ("Y", "outputs")):
            declared = sum(name[0] == kind for name in self._declared)
            if declared != self._counts[kind]:
                network = f"{self._network.source} has {self._counts[kind]:,}"
                raise InputError(
                    f"it declares {declared:,} {role}, and {network}", self._source.name
                )

    def _error(self, at: _Bracket, message: str) -> InputError:
        return self._source.error(message, at.line, at.column)

    def _command(self, bracket: _Bracket) -> list[_Claim]:
        if bracket.head == "assert" and len(bracket.items) == 1:
            return self._claims(bracket)
        if bracket.head != "declare-const":
            raise self._error(bracket, "expected `(declare-const X_0 Real)` or `(assert FORMULA)`")
        name, kind = [*bracket.items, "", ""][:2]
        if (
            not (found := _VARIABLE.fullmatch(str(name)))
            or kind != "Real"
            or len(bracket.items) > 2
        ):
            raise self._error(bracket, "a variable is X_0, X_1, … or Y_0, Y_1, …, and is Real")
        if int(found[2]) >= self._counts[found[1]] or str(int(found[2])) != found[2]:
            role = f"{self._counts[found[1]]:,} {'inputs' if found[1] == 'X' else 'outputs'}"
            raise self._error(bracket, f"there is no {found[0]}: {self._network.source} has {role}")
        self._declared[found[0]] = NodeValue(int(found[2]) + self._counts["X"] * (found[1] == "Y"))
        return []

    def _leaf(self, word: str, here: _Bracket) -> _Claim | NodeValue | Number:
        if word in ("true", "false"):
            return _atom(formula.TRUE if word == "true" else formula.FALSE, False)
        if word in self._declared:
            return self._declared[word]
        try:
            return parse_number(word.replace("−", "-"))
        except ValueError as error:
            problem = f"{shown(word)} is not declared" if word[0].isalpha() else str(error)
            raise self._error(here, problem) from None

    def _claims(self, bracket: _Bracket) -> list[_Claim]:
        claims = [each for each in bracket.items if isinstance(each, _Claim)]
        if len(claims) < max(len(bracket.items), 1):
            raise self._error(bracket, f"`{bracket.head}` takes formulas")
        return claims

    def _applied(self, bracket: _Bracket) -> _Claim | Number:
        head, items = bracket.head, bracket.items
        if head in ("and", "or"):
            return _joined(self._claims(bracket), head == "and")
        if (head, len(items)) == ("not", 1):
            return self._claims(bracket)[0].negated()
        if (head, len(items)) == ("=>", 2):
            premise, conclusion = self._claims(bracket)
            return _joined([premise.negated(), conclusion], False)
        sides = [each for each in items if not isinstance(each, _Claim | str)]
        numbers = [each for each in sides if not isinstance(each, NodeValue)]
        if (
            head in _RELATIONS
            and len(items) == len(sides) >= 2
            and (head != "distinct" or len(sides) == 2)
        ):
            return _joined([self._compared(a, head, b) for a, b in pairwise(sides)], True)
        if head == "-" and len(items) == len(numbers) == 1:
            return -numbers[0]
        if head == "/" and len(items) == len(numbers) == 2 and numbers[1] != 0:
            a, b = numbers
            return ratio(a.numerator * b.denominator, a.denominator * b.numerator)
        hint = "a formula has `and`, `or`, `not`, `=>`, and comparisons of variables and numbers"
        raise self._error(bracket, f"this use of {shown(head or '(')} is not read; {hint}")

    def _compared(self, left: NodeValue | Number, head: str, right: NodeValue | Number) -> _Claim:
        self._comparisons.append(Comparison(left, _RELATIONS[head], right))
        nodes = (side.node for side in (left, right) if isinstance(side, NodeValue))
        return _atom(len(self._comparisons) - 1, max(nodes, default=-1) >= self._counts["X"])


def _atom(code: int, has_output: bool) -> _Claim:
    if has_output:
        return _Claim([code], [formula.TRUE], [formula.TRUE], True)
    return _Claim([code], [code], [code, formula.NOT], False)


def _joined(claims: list[_Claim], by_and: bool) -> _Claim:
    # The longest grows in place, so that deep nesting costs no more than its length.
    first, *rest = sorted(claims, key=lambda each: -len(each.code))
    for each in rest:
        first.code += each.code
        first.may_hold += each.may_hold
        first.may_fail += each.may_fail
        first.has_output |= each.has_output
    if rest:
        same, dual = (formula.and_of(len(claims)), formula.or_of(len(claims)))[
            :: 1 if by_and else -1
        ]
        first.code.append(same)
        first.may_hold.append(same)
        first.may_fail.append(dual)
    return first
