"""The exact product of two whole numbers, by a carry-save tree in O(log p) rounds."""

from heapq import heappop, heappush
from itertools import count, product

from bnlogic.models.block import Cell, Multiplication
from bnlogic.models.formula import Formula
from bnlogic.models.terms import NEVER, both, differ, either, negate
from bnlogic.onehot.digits import Digit, DigitRules, Digits, table, values


def multiply(rules: DigitRules, a: Digits, b: Digits) -> tuple[Digits, Multiplication[Formula]]:
    """The product's digits, and the cells that make it."""
    tree = _Tree(rules, len(a) + len(b))
    for (i, x), (j, y) in product(enumerate(a), enumerate(b)):
        name, base = f"times{i}x{j}", rules.base
        low = rules.digit(f"{name}_low", table(lambda u, v: u * v % base, x, y))  # noqa: B023
        high = rules.digit(f"{name}_high", table(lambda u, v: u * v // base, x, y))  # noqa: B023
        tree.emit(i + j, [x, y], [], low, high)
    pairs = [tree.reduce(place) for place in range(len(a) + len(b))]
    total = rules.add("product", [x for x, _ in pairs], [y for _, y in pairs])
    carries = list(map(rules.of_bit, total.carries))
    adder = [
        Cell(place, [], [*pair, carries[place]], total.digits[place], carries[place + 1])
        for place, pair in enumerate(pairs)
    ]
    return total.digits, Multiplication(a, b, tree.cells, total.digits, adder)


class _Tree:
    """For each place, the digits that are still to be added there, the earliest on top."""

    def __init__(self, rules: DigitRules, places: int) -> None:
        self._rules, self._serial = rules, count()
        self._columns: list[list[tuple[int, int, Digit]]] = [[] for _ in range(places + 1)]
        self.cells: list[Cell[Formula]] = []

    def emit(self, place: int, factors: Digits, addends: Digits, low: Digit, high: Digit) -> None:
        self.cells.append(Cell(place, factors, addends, low, high))
        for column, digit in zip(self._columns[place:], (low, high), strict=False):
            if values(digit) != [0]:
                heappush(column, (self._rules.builder.ready(digit), next(self._serial), digit))

    def reduce(self, place: int) -> tuple[Digit, Digit]:
        """Add up a column until two digits are left."""
        column, serial = self._columns[place], count(1)
        while len(column) > 2:
            # An odd column starts with a cell of two. Cells of three alone would leave one digit,
            # and then the carries would ripple from column to column.
            addends = [heappop(column)[2] for _ in range(2 if len(column) % 2 else 3)]
            self.emit(place, [], addends, *self._add(f"column{place}_cell{next(serial)}", addends))
        x, y, *_ = [digit for _, _, digit in column] + self._rules.constant(0, 2)
        return x, y

    def _add(self, name: str, addends: Digits) -> tuple[Digit, Digit]:
        rules = self._rules
        if len(addends) == 2:
            low, carry = rules.half_add(f"{name}_sum", *addends)
            return low, rules.of_bit(rules.rule(f"{name}_carry", carry))
        partial, first = rules.half_add(f"{name}_partial", addends[0], addends[1])
        low, second = rules.half_add(f"{name}_sum", partial, addends[2])
        if sum(values(digit)[-1] for digit in addends) < 2 * rules.base:
            return low, rules.of_bit(rules.rule(f"{name}_carry", either(first, second)))
        first, second = rules.rule(f"{name}_first", first), rules.rule(f"{name}_second", second)
        wires = [negate(either(first, second)), differ(first, second), both(first, second)]
        return low, rules.digit(f"{name}_carry", wires + [NEVER] * (rules.base - 3))
