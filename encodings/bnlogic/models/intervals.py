"""Intervals of inputs that have real numbers in them, but no member of the system.

Such an interval stands for its nearest member. Written as a disjunction of conjunctions, a
condition gives each variable one interval in each conjunction. They are found without writing it
out, by following each variable alone through the formula.
"""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import cycle, islice, product
from typing import Any, NamedTuple

from bnlogic.models import formula
from bnlogic.models.attention import OPPOSITE, RELATIONS, Comparison, NodeValue
from bnlogic.models.boxes import as_bound, members_with
from bnlogic.models.conditions import Condition, of_symbols, polarities
from bnlogic.numbers.ieee import AnySystem
from bnlogic.numbers.rounding import round_into
from bnlogic.numbers.system import Number

# Two systems of different bases share few members, so the search for one has to end somewhere.
_MAX_STEPS = 5000


class NoSharedMember(Exception):
    """The systems share no member near an interval. The arguments are the variable, and the
    number at which the search ended.
    """


class _Interval(NamedTuple):
    """An end is a number, and 0 if it is included, or else the direction that leads inward."""

    low: tuple[Number, int] | None = None
    high: tuple[Number, int] | None = None
    holes: frozenset[Number] = frozenset()

    def meet(self, other: "_Interval") -> "_Interval | None":
        low = max(filter(None, (self.low, other.low)), default=None)
        high = min(filter(None, (self.high, other.high)), default=None)
        holes = self.holes | other.holes
        if low and high and (low > high or (low == high and low[0] in holes)):
            return None
        return _Interval(low, high, holes)


# The places in the code of the bounds behind an interval, as nested tuples, so that joining two
# costs nothing.
_Origin = Any
# For some variables, their intervals. The others may have any value.
_Intervals = dict[int, dict[_Interval, _Origin]]


class Contradiction(NamedTuple):
    """No real number meets the bounds on a variable. One of them is at `place` in the code."""

    variable: int
    place: int


class Widened(NamedTuple):
    # The new condition has the old one's length and connectives, and differs only in some bounds.
    condition: Condition
    # Pairs of a variable and a member that stands for an interval of it.
    stand_ins: list[tuple[int, Number]]
    # The conjunctions that are empty over the reals, and the one that empties the whole, if any.
    empty_parts: list[Contradiction]
    contradiction: Contradiction | None


def widened(condition: Condition, systems: Sequence[AnySystem], input_count: int) -> Widened:
    """Moves the bounds of each interval without a member so that it has the nearest one.

    The members are the numbers that all `systems` have, and the inputs are the first variables.
    """
    symbols, positive = condition.symbols, polarities(condition.code)
    bounds: dict[int, tuple[int, str, Number]] = {}
    for place, symbol in enumerate(symbols):
        if not isinstance(symbol, int) and (bound := as_bound(symbol)) and bound[0] < input_count:
            bounds[place] = bound[0], bound[1] if positive[place] else OPPOSITE[bound[1]], bound[2]
    empty_parts: list[Contradiction] = []
    found = _intervals(condition.code, positive, bounds, empty_parts)
    if isinstance(found, Contradiction):
        return Widened(condition, [], empty_parts, found)
    stand_ins = []
    for variable in sorted(found):
        for interval, origin in found[variable].items():
            member = _stand_in(variable, interval, systems)
            if member is None and (member := _only_holes(variable, interval, systems)) is None:
                continue
            stand_ins.append((variable, member))
            for place in _places(origin):
                _, relation, number = bounds[place]
                if relation == "!=" and member == number:
                    symbols[place] = formula.TRUE if positive[place] else formula.FALSE
                elif not RELATIONS[relation](member, number):
                    relation = relation[0] + "="
                    written = relation if positive[place] else OPPOSITE[relation]
                    symbols[place] = Comparison(NodeValue(variable), written, member)
    result = of_symbols(symbols) if stand_ins else condition
    return Widened(result, list(dict.fromkeys(stand_ins)), empty_parts, None)


def _intervals(
    code: formula.Formula,
    positive: list[bool],
    bounds: dict[int, tuple[int, str, Number]],
    empty_parts: list[Contradiction],
) -> _Intervals | Contradiction:
    """Negations are pushed down to the atoms, as `positive` says and `bounds` already shows."""
    places = iter(range(len(code)))

    def leaf(_: int) -> _Intervals | Contradiction:
        if (place := next(places)) not in bounds:
            return {}
        variable, relation, x = bounds[place]
        low = {">": (x, 1), ">=": (x, 0), "==": (x, 0)}.get(relation)
        high = {"<": (x, -1), "<=": (x, 0), "==": (x, 0)}.get(relation)
        return {variable: {_Interval(low, high, frozenset([x] if relation == "!=" else [])): place}}

    def join(symbol: int, operands: list[_Intervals | Contradiction]) -> _Intervals | Contradiction:
        is_and = (symbol != formula.IMPLIES and formula.is_and(symbol)) == positive[next(places)]
        empty = [x for x in operands if isinstance(x, Contradiction)]
        parts = sorted((x for x in operands if isinstance(x, dict)), key=len, reverse=True)
        if empty and (is_and or not parts):
            return empty[0]
        met = _meet(parts) if is_and else _union(parts)
        empty_parts.extend([met] if isinstance(met, Contradiction) else [])
        return met

    return formula.fold(code, leaf, join)


def _meet(parts: list[_Intervals]) -> _Intervals | Contradiction:
    """The first part grows in place, so that deep nesting costs little more than its length."""
    first, *rest = parts
    for variable, theirs in (item for part in rest for item in part.items()):
        ours, met = first.get(variable), dict[_Interval, _Origin]()
        for (a, left), (b, right) in product((ours or {}).items(), theirs.items()):
            if common := a.meet(b):
                met[common] = met.get(common, ()), left, right
        if ours and not met:
            return Contradiction(variable, max(_places((*ours.values(), *theirs.values()))))
        first[variable] = met or theirs
    return first


def _union(parts: list[_Intervals]) -> _Intervals:
    first, *rest = parts
    for part in rest:
        for variable in first.keys() ^ part.keys():
            first.setdefault(variable, {}).setdefault(_Interval(), ())
        for variable, theirs in part.items():
            for interval, origin in theirs.items():
                first[variable][interval] = first[variable].get(interval, ()), origin
    return first


def _places(origin: _Origin) -> Iterator[int]:
    pending, seen = [origin], set()
    while pending:
        if isinstance(each := pending.pop(), int):
            yield each
        elif id(each) not in seen:
            seen.add(id(each))
            pending += each


def _stand_in(variable: int, interval: _Interval, systems: Sequence[AnySystem]) -> Number | None:
    """The nearest member, or None if the interval has a member of its own."""
    low, high, _ = interval
    if (low is None or low <= (0, 0)) and (high is None or high >= (0, 0)):
        return None
    # Every system is symmetric about 0, so a negative interval is mirrored.
    if low is None or low < (0, 0):
        assert high
        mirror = _Interval((-high[0], -high[1]), low and (-low[0], -low[1]))
        return None if (member := _stand_in(variable, mirror, systems)) is None else -member
    try:
        above = _shared(variable, ">" if low[1] else ">=", low[0], systems)
    except NoSharedMember as error:
        # The search has not left the interval, which is wide and is taken as it is written.
        if high is None or error.args[1] < high[0]:
            return None
        raise
    if above is not None and (high is None or (above, 0) <= high):
        return None
    below = _shared(variable, "<=" if low[1] else "<", low[0], systems) or 0
    if above is None or high is None:
        return below
    if (gap := (low[0] - below) - (above - high[0])) != 0:
        return above if gap > 0 else below
    if bool(low[1]) != bool(high[1]):
        return above if low[1] else below
    # A tie goes the way that rounding takes it.
    rounded = round_into(systems[0], Fraction(below + above) / 2)
    return above if rounded == above else below


def _only_holes(variable: int, interval: _Interval, systems: Sequence[AnySystem]) -> Number | None:
    """The first member between the ends, if `!=` has taken all of them out."""
    low, high, holes = interval
    if not (low and high and holes):
        return None
    member = first = _shared(variable, ">" if low[1] else ">=", low[0], systems)
    while member is not None and (member, 0) <= high:
        if member not in holes:
            return None
        member = _shared(variable, ">", member, systems)
    return first


def _shared(variable: int, relation: str, x: Number, systems: Sequence[AnySystem]) -> Number | None:
    """The nearest number that all systems have, among those with this relation to x."""
    agreeing = 0
    for system in islice(cycle(systems), _MAX_STEPS):
        if not (ranges := members_with(relation, x, system)):
            return None
        nearest = ranges[0][relation[0] == "<"]
        agreeing = agreeing + 1 if nearest == x else 1
        if agreeing == len(systems):
            return nearest
        x, relation = nearest, relation[0] + "="
    raise NoSharedMember(variable, x)
