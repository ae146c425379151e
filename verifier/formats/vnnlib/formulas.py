"""The formula of an assertion: connectives over comparisons of exact linear terms."""

from dataclasses import dataclass
from functools import reduce
from itertools import combinations, pairwise

from bnlogic.models import formula
from bnlogic.models.conditions import Atom
from bnlogic.models.linear import LinearTerm, comparison_of
from bnlogic.numbers.system import Number
from bnlogic.numbers.text import parse_number
from verifier.formats.scanner import shown
from verifier.formats.vnnlib.declarations import Declarations
from verifier.formats.vnnlib.script import Bracket, Script, Word

_RELATIONS = {x: x for x in ("<", "<=", ">", ">=", "==", "!=")} | {"=": "==", "distinct": "!="}
_CONNECTIVES = ("and", "or", "not", "=>")
_ARITHMETIC = ("+", "-", "*", "/")
# A short text such as `1e600000` is a long number, and a product is as long as all its factors.
_MAX_BITS = 2**22
_MAX_DISTINCT = 1000


@dataclass(slots=True)
class _Open:
    """A bracket whose operands are being read. None stands for an operand that is a formula."""

    bracket: Bracket
    operands: list[LinearTerm | None]
    next: int = 1


class FormulaReader:
    """Appends the postfix code of each assertion to `symbols`."""

    def __init__(self, script: Script, declarations: Declarations) -> None:
        self._script, self._declarations = script, declarations
        self.symbols: list[Atom | int] = []
        # For each symbol, the offset in the text of its bracket.
        self.offsets: list[int] = []
        self.numbers: set[Number] = set()

    def read_assertion(self, command: Bracket) -> None:
        opened = [_Open(command, [])]
        while True:
            top = opened[-1]
            if top.next < len(top.bracket.items):
                item, top.next = top.bracket.items[top.next], top.next + 1
                if isinstance(item, Word):
                    top.operands.append(self._leaf(item, top))
                elif item.head in _RELATIONS or item.head in _CONNECTIVES + _ARITHMETIC:
                    opened.append(_Open(item, []))
                else:
                    raise self._script.error(_not_read(item), item.at)
            elif len(opened) > 1:
                opened.pop()
                opened[-1].operands.append(self._applied(top.bracket, top.operands))
            elif top.operands == [None]:
                return
            else:
                raise self._script.error("`assert` takes formulas, and exactly one", command.at)

    def _emit(self, at: int, *symbols: Atom | int) -> None:
        self.symbols += symbols
        self.offsets += [at] * len(symbols)

    def _leaf(self, word: Word, within: _Open) -> LinearTerm | None:
        if word.text in ("true", "false"):
            self._emit(word.at, formula.TRUE if word.text == "true" else formula.FALSE)
            return None
        if word.text in self._declarations:
            following = within.bracket.items[within.next : within.next + 1]
            indices = next((x for x in following if isinstance(x, Word) and x.text[0] == "["), None)
            within.next += indices is not None
            return LinearTerm({self._declarations.variable(word, indices): 1})
        try:
            self.numbers.add(number := parse_number(word.text.replace("−", "-")))
        except ValueError as error:
            problem = f"{shown(word.text)} is not declared" if word.text[0].isalpha() else error
            raise self._script.error(str(problem), word.at) from None
        return LinearTerm(constant=number)

    def _applied(self, bracket: Bracket, operands: list[LinearTerm | None]) -> LinearTerm | None:
        head, count, at = bracket.head, len(operands), bracket.at
        terms = [each for each in operands if each is not None]
        if head in _CONNECTIVES and (terms or not count):
            raise self._script.error(f"`{head}` takes formulas", at)
        if head not in _CONNECTIVES and len(terms) < max(count, 1):
            raise self._script.error(f"`{head}` takes variables, numbers and sums of them", at)
        if count > 1 if head == "not" else count < 2 and head in ("=>", "/", *_RELATIONS):
            wanted = "one operand" if head == "not" else "at least two operands"
            raise self._script.error(f"`{head}` takes {wanted}", at)
        if head in _ARITHMETIC:
            try:
                return _computed(head, terms)
            except ValueError as error:
                raise self._script.error(str(error), at) from None
        if head in _RELATIONS:
            relation = _RELATIONS[head]
            if relation == "!=" and count > _MAX_DISTINCT:
                raise self._script.error(f"it is past the limit of {_MAX_DISTINCT:,} operands", at)
            pairs = list(combinations(terms, 2) if relation == "!=" else pairwise(terms))
            self._emit(at, *(comparison_of(left, relation, right) for left, right in pairs))
            head, count = "and", len(pairs)
        if head == "not":
            self._emit(at, formula.NOT)
        elif head == "=>":
            self._emit(at, *[formula.IMPLIES] * (count - 1))
        elif count > 1:
            self._emit(at, formula.and_of(count) if head == "and" else formula.or_of(count))
        return None


def _not_read(bracket: Bracket) -> str:
    hint = "a formula has `and`, `or`, `not`, `=>`, and comparisons of linear terms"
    return f"this use of {shown(bracket.head or '(')} is not read; {hint}"


def _computed(operator: str, terms: list[LinearTerm]) -> LinearTerm:
    """Apply an operator to the terms, which are used up. Raises ValueError if the result is not
    linear.
    """
    if operator in "*/":
        if sum(map(_bits, terms)) > _MAX_BITS:
            raise ValueError(f"a product is past the limit of {_MAX_BITS:,} bits")
        return reduce(LinearTerm.times if operator == "*" else LinearTerm.over, terms)
    if operator == "+":
        # The longest grows in place, so that deep nesting costs no more than its length.
        terms = sorted(terms, key=lambda term: -len(term.coefficients))
    elif len(terms) == 1:
        return terms[0].scaled(-1)
    for term in terms[1:]:
        terms[0].add(term, 1 if operator == "+" else -1)
    return terms[0]


def _bits(term: LinearTerm) -> int:
    numbers = term.constant, *term.coefficients.values()
    return max(x.numerator.bit_length() + x.denominator.bit_length() for x in numbers)
