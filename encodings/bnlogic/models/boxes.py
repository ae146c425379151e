"""Boxes that hold all the inputs on which a condition is true, and perhaps others."""

from collections.abc import Iterable
from functools import lru_cache
from itertools import product

from bnlogic.models import formula
from bnlogic.models.attention import OPPOSITE, RELATIONS, NodeValue, mirrored
from bnlogic.models.conditions import Atom, Condition, of_symbols
from bnlogic.models.linear import LinearComparison
from bnlogic.numbers.ieee import AnySystem
from bnlogic.numbers.rounding import neighbours
from bnlogic.numbers.system import Number, ratio

# For some variables, the least and the greatest member. The others have any.
Box = dict[int, tuple[Number, Number]]
# The boxes in which a formula can be true, and those in which it can be false.
_Sides = tuple[list[Box], list[Box]]

MAX_BOXES = 256


def boxes_of(condition: Condition, system: AnySystem) -> list[Box]:
    def leaf(code: int) -> _Sides:
        if code < 0:
            return ([{}], []) if code == formula.TRUE else ([], [{}])
        return _of_comparison(condition.comparisons[code], system)

    return formula.fold_sides(condition.code, leaf, _meet, _union)[0]


def without_implied_bounds(condition: Condition, boxes: list[Box]) -> Condition:
    """A condition that says the same inside the boxes, without the bounds that hold in them all."""
    hull = _hull(boxes) if boxes else {}

    def leaf(code: int) -> list[Atom | int]:
        if code < 0:
            return [code]
        bound = as_bound(atom := condition.comparisons[code])
        if bound and bound[0] in hull and bound[1] not in ("==", "!="):
            truths = {RELATIONS[bound[1]](end, bound[2]) for end in hull[bound[0]]}
            if len(truths) == 1:
                return [formula.TRUE if truths.pop() else formula.FALSE]
        return [atom]

    def join(code: int, operands: list[list[Atom | int]]) -> list[Atom | int]:
        if code < formula.IMPLIES and formula.is_and(code):
            operands = [x for x in operands if x != [formula.TRUE]] or [[formula.TRUE]]
            if len(operands) == 1:
                return operands[0]
            code = formula.and_of(len(operands))
        for operand in operands[1:]:
            operands[0] += operand
        operands[0].append(code)
        return operands[0]

    return of_symbols(formula.fold(condition.code, leaf, join))


def as_bound(atom: Atom) -> tuple[int, str, Number] | None:
    """The variable, the relation and the number, if the atom compares a variable with a number."""
    if isinstance(atom, LinearComparison) or atom.offset:
        return None
    left, relation, right = atom.left, atom.relation, atom.right
    if isinstance(right, NodeValue):
        left, relation, right = right, mirrored(relation), left
    if not isinstance(left, NodeValue) or isinstance(right, NodeValue):
        return None
    return left.node, relation, right


def _of_comparison(atom: Atom, system: AnySystem) -> _Sides:
    if (bound := as_bound(atom)) is None:
        return [{}], [{}]
    variable, relation, number = bound
    true, false = (members_with(x, number, system) for x in (relation, OPPOSITE[relation]))
    return [{variable: each} for each in true], [{variable: each} for each in false]


def members_with(relation: str, bound: Number, system: AnySystem) -> list[tuple[Number, Number]]:
    """The ranges of the members that have this relation to the bound."""
    below, floor, ceiling, above = _around(bound, system)
    least, greatest = -system.greatest, system.greatest
    table: dict[str, list[tuple[Number | None, Number | None]]] = {
        "<": [(least, below)],
        "<=": [(least, floor)],
        ">": [(above, greatest)],
        ">=": [(ceiling, greatest)],
        "==": [(ceiling, floor)],
        "!=": [(least, below), (above, greatest)],
    }
    return [(a, b) for a, b in table[relation] if a is not None and b is not None and a <= b]


@lru_cache(maxsize=1 << 14)
def _around(bound: Number, system: AnySystem) -> tuple[Number | None, ...]:
    """The nearest members that are < a bound, ≤ it, ≥ it and > it."""
    floor, ceiling = neighbours(system, bound)
    if floor != bound:
        return floor, floor, ceiling, ceiling
    # This is less than the distance between any two members.
    hair = system.least * ratio(1, system.base**system.p)
    return neighbours(system, bound - hair)[0], floor, floor, neighbours(system, bound + hair)[1]


def _union(lists: Iterable[list[Box]]) -> list[Box]:
    boxes = [box for each in lists for box in each]
    if len(boxes) > 1:
        boxes = list({frozenset(box.items()): box for box in boxes}.values())
    return [_hull(boxes)] if len(boxes) > MAX_BOXES else boxes


def _hull(boxes: list[Box]) -> Box:
    shared = set(boxes[0]).intersection(*boxes)
    return {x: (min(box[x][0] for box in boxes), max(box[x][1] for box in boxes)) for x in shared}


def _meet(lists: Iterable[list[Box]]) -> list[Box]:
    ordered = sorted(lists, key=len)
    met = _intersection([each[0] for each in ordered if len(each) == 1])
    for boxes in (each for each in ordered if len(each) != 1):
        met = _union(map(_intersection, product(met, boxes)))
    return met


def _intersection(boxes: Iterable[Box]) -> list[Box]:
    common: Box = {}
    for box in boxes:
        for variable, (low, high) in box.items():
            before = common.get(variable, (low, high))
            common[variable] = max(low, before[0]), min(high, before[1])
    return [common] if all(low <= high for low, high in common.values()) else []
