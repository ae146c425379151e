"""The names of one file: where each is first used, and which rule is its own."""

import difflib
import unicodedata

from verifier.errors import InputError
from verifier.formats.scanner import Statement, is_name, shown


class Names:
    """Gives each name a provisional number at its first use, since its rule may come later."""

    def __init__(self) -> None:
        self.by_token: dict[str, int] = {}
        self.names: list[str] = []
        # The line of each name's rule, in rule order.
        self.rule_lines: dict[int, int] = {}
        self._by_name: dict[str, int] = {}
        self._awaiting_rule: dict[int, tuple[Statement, int]] = {}

    def use(self, statement: Statement) -> int:
        """Read the name at the cursor."""
        token = statement.peek()
        number = self.by_token.get(token)
        if number is not None:
            statement.at += 1
            return number
        name = self.read_name(statement)
        number = self.by_token[token] = self._by_name.setdefault(name, len(self.names))
        if number == len(self.names):
            self.names.append(name)
            self._awaiting_rule[number] = (statement.anchor(), statement.at - 1)
        return number

    def read_name(self, statement: Statement) -> str:
        return statement.name()

    def define(self, statement: Statement) -> int:
        """Read the name at the cursor as the head of a rule."""
        number = self.use(statement)
        if number in self.rule_lines:
            raise statement.error(
                f"{shown(self.names[number])} has two rules, on line {self.rule_lines[number]} "
                f"and line {statement.line}; keep one",
                statement.at - 1,
            )
        self.assume_rule(number, statement.line)
        return number

    def assume_rule(self, number: int, line: int) -> None:
        self.rule_lines[number] = line
        del self._awaiting_rule[number]

    def without_rule(self) -> dict[int, int]:
        """The names that have no rule, each with the line of its first use, in that order."""
        return {number: statement.line for number, (statement, _) in self._awaiting_rule.items()}

    def positions(self) -> dict[int, int]:
        """From provisional numbers to positions in rule order. Every name must have its rule."""
        for number, (statement, at) in self._awaiting_rule.items():
            raise self.no_rule(self.names[number], statement, at)
        return {number: position for position, number in enumerate(self.rule_lines)}

    def in_rule_order(self) -> tuple[str, ...]:
        return tuple(self.names[number] for number in self.rule_lines)

    def no_rule(self, name: str, statement: Statement, at: int) -> InputError:
        hint = suggestion(name, self.in_rule_order())
        fix = (
            hint
            or f"; an input that keeps its value is {shown(f'{quoted(name)} :- {quoted(name)}')}"
        )
        return statement.error(f"{shown(name)} has no rule{fix}", at)


def suggestion(word: str, choices: tuple[str, ...] | list[str]) -> str:
    """ "; did you mean …?" if one of the choices is near the word, and else nothing."""
    by_folded = {choice.casefold(): choice for choice in choices}
    folded = word.casefold()
    near = [folded] if folded in by_folded else []
    if not near and len(by_folded) <= 20_000 and len(word) <= 100:
        near = difflib.get_close_matches(folded, by_folded, n=1, cutoff=0.7)
    return f"; did you mean {shown(by_folded[near[0]])}?" if near else ""


def quoted(name: str) -> str:
    """A name as a file spells it."""
    return name if is_name(name) else f'"{name}"'


def nameable(text: str) -> str:
    """Any text as a name that `quoted` can write."""
    words = unicodedata.normalize("NFC", text).translate(dict.fromkeys(map(ord, '"“”„'), "'"))
    return " ".join(words.split()) or "_"
