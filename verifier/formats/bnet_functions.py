"""BoolNet's functions, written out as plain formulas: all, any, maj, sumgt, sumlt and sumis."""

from collections.abc import Sequence
from functools import cache
from itertools import pairwise

from bnlogic.models.formula import Formula
from bnlogic.models.terms import ALWAYS, NEVER, all_of, any_of, both, negate
from verifier.formats.bnl import read_predicate
from verifier.formats.formulas import CONSTANTS, parse_formula
from verifier.formats.names import Names
from verifier.formats.scanner import Statement

MAX_SYMBOLS = 2_000_000

_COUNTING = ("sumgt", "sumlt", "sumis")
_TIMED = ("timeis", "timegt", "timelt")
NAMES = ("all", "any", "maj", *_COUNTING, *_TIMED)

# While a formula is read, a call in it is an atom: this plus the position of its name.
_CALL = 1 << 40


class _TooManySymbols(Exception):
    """A formula would pass the limit."""


def has_call(statement: Statement) -> bool:
    tokens = statement.tokens
    return any(after == "(" and word.lower() in NAMES for word, after in pairwise(tokens[2:]))


def read_formula(statement: Statement, names: Names) -> Formula:
    """Each call is read when its bracket closes, so inner ones come first, without recursion."""
    tokens, first = statement.tokens, statement.at
    # By the position of a function's name: the position after its call, and its formula.
    calls: dict[int, tuple[int, Formula]] = {}

    def atom(_: Statement) -> int:
        if (at := statement.at) not in calls:
            return read_predicate(statement, names)
        statement.at = calls[at][0]
        return _CALL + at

    def read(start: int, end: int) -> Formula:
        statement.at = start
        code = parse_formula(statement, {}, atom, end)
        return tuple(x for y in code for x in (calls.pop(y - _CALL)[1] if y >= _CALL else (y,)))

    # For each open bracket, its position and those of the commas directly inside it.
    brackets: list[list[int]] = []
    for at, token in enumerate(tokens[first:], first):
        if token == "(":
            brackets.append([at])
        elif token == "," and brackets:
            brackets[-1].append(at)
        elif token == ")" and brackets:
            marks = [*brackets.pop(), at]
            if marks[0] > first and tokens[marks[0] - 1].lower() in NAMES:
                spans = [(start + 1, end) for start, end in pairwise(marks)]
                bound = _bound(statement, marks[0] - 1, spans)
                operands = [read(*span) for span in spans]
                _note_repeats(statement, marks[0] - 1, operands)
                calls[marks[0] - 1] = at + 1, _expanded(statement, marks[0] - 1, operands, bound)
        elif (
            token[0].isalpha()
            and token.lower() not in CONSTANTS
            and tokens[at + 1 : at + 2] != ["("]
        ):
            # Variables without a rule keep the order in which they are written.
            statement.at = at
            names.use(statement)
    return read(first, len(tokens))


def _bound(statement: Statement, name: int, spans: list[tuple[int, int]]) -> int:
    """Remove the last of a counting function's `spans`, and return the number in it."""
    function = statement.tokens[name].lower()
    if function in _TIMED:
        raise statement.error(f"`{function}` depends on time; time delays are not supported", name)
    if function not in _COUNTING:
        return 0
    statement.at, end = spans.pop()
    bound = statement.whole(f"the last argument of `{function}`")
    if statement.at != end or not spans:
        raise statement.error(f"`{function}` takes formulas and then one whole number", name)
    return bound


def _note_repeats(statement: Statement, name: int, operands: list[Formula]) -> None:
    function = statement.tokens[name].lower()
    if function in ("maj", *_COUNTING) and len(set(operands)) < len(operands):
        statement.source.notes.append(
            f"{statement.source.name}:{statement.line}: a repeated operand of `{function}` is "
            "counted each time; BoolNet would count it once"
        )


def _expanded(statement: Statement, name: int, operands: list[Formula], bound: int) -> Formula:
    try:
        match statement.tokens[name].lower():
            case "all":
                return all_of(operands)
            case "any":
                return any_of(operands)
            case "maj":
                return _at_least(len(operands) // 2 + 1, operands)
            case "sumgt":
                return _at_least(bound + 1, operands)
            case "sumlt":
                return negate(_at_least(bound, operands))
        return both(_at_least(bound, operands), negate(_at_least(bound + 1, operands)))
    except _TooManySymbols:
        message = f"written out, this call is past the limit of {MAX_SYMBOLS:,} symbols"
        raise statement.error(message, name) from None


def _at_least(count: int, operands: Sequence[Formula]) -> Formula:
    """The formula that at least `count` operands hold. Halving keeps the recursion shallow."""
    room = 4 * MAX_SYMBOLS

    @cache
    def among(count: int, start: int, end: int) -> Formula:
        nonlocal room
        if not 0 < count <= end - start:
            return NEVER if count > 0 else ALWAYS
        if end - start == 1:
            return operands[start]
        middle = (start + end) // 2
        shares = range(max(0, count - (end - middle)), min(count, middle - start) + 1)
        result = any_of(
            both(among(x, start, middle), among(count - x, middle, end)) for x in shares
        )
        room -= len(result)
        if len(result) > MAX_SYMBOLS or room < 0:
            raise _TooManySymbols
        return result

    return among(count, 0, len(operands))
