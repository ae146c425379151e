"""The MathML condition of a function term, as a formula over Boolean species."""

import operator
import re
from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass
from decimal import Decimal
from itertools import pairwise, product

from bnlogic.models import formula
from bnlogic.models.formula import Formula
from bnlogic.models.terms import ALWAYS, NEVER, all_of, any_of, both, differ, either, negate
from verifier.errors import InputError
from verifier.formats.bnet_functions import MAX_SYMBOLS
from verifier.formats.sbml.elements import Element
from verifier.formats.scanner import shown

_Level = int | Decimal
# The levels that an operand may have, each with the condition under which it has it.
_Cases = list[tuple[_Level, Formula]]

_RELATIONS: dict[str, Callable[[_Level, _Level], bool]] = {
    "eq": operator.eq,
    "neq": operator.ne,
    "lt": operator.lt,
    "leq": operator.le,
    "gt": operator.gt,
    "geq": operator.ge,
}
_CONNECTIVES = ("and", "or", "not", "implies", "xor")
_TRUTH = {"true": ALWAYS, "false": NEVER}
_INTEGER = re.compile(r"[+-]?[0-9]+")
_REAL = re.compile(r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]{1,3})?")
# Simplifying copies the operands. Longer ones are joined in place, which keeps the time linear.
_LONGEST_SIMPLIFIED = 2048


def multi_valued(name: str, level: _Level, element: Element) -> InputError:
    message = f"{shown(name)} has levels up to {level}, and multi-valued models are not supported"
    return element.error(f"{message}; booleanise it first, as bioLQM can")


@dataclass(frozen=True)
class Identifiers:
    """What the ids in one transition's formulas stand for."""

    positions: Mapping[str, int]
    # The species that do not state their greatest level.
    unbounded: Container[str]
    # For the id of each of the transition's inputs, its species and its threshold.
    inputs: Mapping[str, tuple[str, int | None]]

    def condition(self, math: Element) -> Formula:
        if len(math.children) != 1 or math.text:
            raise math.error("this is not valid SBML: `math` holds one formula")
        code: list[int] = []
        # Where each finished operand starts in `code`.
        starts: list[int] = []
        pending = [(math.children[0], False)]
        while pending:
            node, operands_are_done = pending.pop()
            if node.tag == "semantics" and len(node.children) == 1:
                pending.append((node.children[0], False))
            elif operands_are_done:
                first = len(starts) - len(node.children) + 1
                _connect(node, code, starts[first:])
                del starts[first + 1 :]
            elif (atomic := self._atomic(node)) is not None:
                starts.append(len(code))
                code += atomic
            else:
                pending += [(node, True), *((x, False) for x in reversed(node.children[1:]))]
        return tuple(code)

    def _atomic(self, node: Element) -> Formula | None:
        """The node's formula, or None if it joins other conditions."""
        if node.tag in _TRUTH and not node.children:
            return _TRUTH[node.tag]
        if node.tag == "cn":
            if (number := _number(node)) not in (0, 1):
                raise node.error("a number that stands for a condition is 0 or 1")
            return ALWAYS if number else NEVER
        if node.tag == "ci":
            return self._bare(node)
        if node.tag != "apply" or not node.children:
            raise node.error(f"{shown(node.tag)} is not supported as a condition")
        head, *operands = node.children
        if "NULL" in node.text:
            raise node.error(
                "an operand is lost: BoolNet writes `NULL` for a constant in a rule; export it "
                "with `generateDNFs = TRUE`, or as .bnet"
            )
        if node.text or head.text or head.children:
            raise node.error("`apply` holds an operator, such as `<and/>`, and then its operands")
        if head.tag in ("eq", "neq") and len(operands) == 2 and any(map(_is_condition, operands)):
            return None
        if head.tag in _RELATIONS and len(operands) > 1:
            return self._comparison(head.tag, operands)
        if head.tag in ("and", "or", "xor"):
            return None if operands else ALWAYS if head.tag == "and" else NEVER
        if (head.tag, len(operands)) in (("not", 1), ("implies", 2)):
            return None
        raise head.error(f"{shown(head.tag)} with {len(operands)} operands is not supported")

    def _bare(self, node: Element) -> Formula:
        """A species holds at level 1, and an input holds when its species reaches the threshold."""
        name = _identifier(node)
        if not self._is_input(name):
            return self._atom(name, node)
        species, threshold = self.inputs[name]
        if threshold not in (None, 1):
            if threshold > 1 and species in self.unbounded:
                raise multi_valued(species, threshold, node)
            # AEON ignores the threshold here, and bioLQM does not.
            raise node.error(
                f"{shown(name)} has the threshold {threshold}, and tools differ on what it means "
                f"alone; compare {shown(species)} with a number"
            )
        return self._atom(species, node)

    def _comparison(self, relation: str, operands: list[Element]) -> Formula:
        cases = list(map(self._cases, operands))
        names = [_identifier(node) for node in operands if node.tag == "ci"]
        species = [name for name in names if not self._is_input(name)]
        if names and not species:
            # SBML and bioLQM take the id for the threshold, and AEON takes it for the species.
            raise operands[0].error(
                f"{shown(names[0])} is an input's id, which is a threshold and can only be "
                f"compared with a species; write {shown(self.inputs[names[0]][0])} for the species"
            )
        highest = max(level for each in cases for level, _ in each)
        for name in species:
            if highest > 1 and name in self.unbounded:
                raise multi_valued(name, highest, operands[0])
        return all_of(_related(relation, *pair) for pair in pairwise(cases))

    def _cases(self, node: Element) -> _Cases:
        if node.tag == "cn":
            return [(_number(node), ALWAYS)]
        if node.tag != "ci":
            raise node.error("only species, thresholds and numbers can be compared")
        if self._is_input(name := _identifier(node)):
            if (threshold := self.inputs[name][1]) is None:
                raise node.error(f"the input {shown(name)} has no `thresholdLevel` to compare with")
            return [(threshold, ALWAYS)]
        atom = self._atom(name, node)
        return [(0, negate(atom)), (1, atom)]

    def _is_input(self, name: str) -> bool:
        return name in self.inputs and name not in self.positions

    def _atom(self, name: str, node: Element) -> Formula:
        if name not in self.positions:
            raise node.error(f"there is no species {shown(name)}")
        return (self.positions[name],)


def _is_condition(node: Element) -> bool:
    head = node.children[0].tag if node.tag == "apply" and node.children else None
    return node.tag in _TRUTH or head in _CONNECTIVES or head in _RELATIONS


def _identifier(node: Element) -> str:
    node.parts()
    return node.text.strip()


def _number(node: Element) -> Decimal:
    kind = node.attributes.get(("", "type"), "real").strip()
    base = node.attributes.get(("", "base"), "10").strip()
    pattern, text = {"integer": _INTEGER, "real": _REAL}.get(kind), node.text.strip()
    if node.children or base != "10" or not pattern or not pattern.fullmatch(text):
        raise node.error("a level is a plain decimal number, of the type `integer` or `real`")
    return Decimal(text)


def _related(relation: str, left: _Cases, right: _Cases) -> Formula:
    cases = list(product(left, right))
    holding = [both(x, y) for (a, x), (b, y) in cases if _RELATIONS[relation](a, b)]
    return ALWAYS if len(holding) == len(cases) else any_of(holding)


def _connect(node: Element, code: list[int], starts: list[int]) -> None:
    """Replace the operands, which begin at `starts` and end `code`, by the node's formula."""
    connective, count = node.children[0].tag, len(starts)
    if len(code) - starts[0] > _LONGEST_SIMPLIFIED and connective in ("and", "or"):
        chain = formula.and_of(count) if connective == "and" else formula.or_of(count)
        code += [chain] * (count > 1)
    elif len(code) - starts[0] > _LONGEST_SIMPLIFIED and connective in ("not", "implies"):
        code.append(formula.NOT if connective == "not" else formula.IMPLIES)
    else:
        operands = [tuple(code[start:end]) for start, end in pairwise([*starts, len(code)])]
        code[starts[0] :] = _simplified(node, operands)


def _simplified(node: Element, operands: list[Formula]) -> Formula:
    match connective := node.children[0].tag:
        case "and":
            return all_of(operands)
        case "or":
            return any_of(operands)
        case "not":
            return negate(operands[0])
        case "implies":
            return either(negate(operands[0]), operands[1])
    # What remains is `xor`, or `eq` or `neq` of two conditions. Pairing off keeps it balanced.
    for at in range(0, 2 * len(operands) - 2, 2):
        operands.append(differ(operands[at], operands[at + 1]))
        if len(operands[-1]) > MAX_SYMBOLS:
            raise node.error(f"written out, this is past the limit of {MAX_SYMBOLS:,} symbols")
    return negate(operands[-1]) if connective == "eq" else operands[-1]
