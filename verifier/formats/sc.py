"""The .sc format: a program of the substitution calculus."""

from collections.abc import Iterator, Mapping
from dataclasses import fields, replace

from bnlogic.models import formula
from bnlogic.models.formula import FALSE, TRUE, Formula
from bnlogic.models.program import BooleanModel
from bnlogic.models.sc import ScProgram
from verifier.errors import InputError
from verifier.formats import bnl
from verifier.formats.files import Source
from verifier.formats.formulas import format_formula
from verifier.formats.grammar import closing_lines, document, listing_lines
from verifier.formats.names import Names, quoted, suggestion
from verifier.formats.scanner import Statement, name_of, shown

_NO_CLAUSE = "is a proposition, which never changes and has no clause"
# The number of tokens in `X(0) :-`.
_HEAD_TOKENS = 5


def read_sc(source: Source) -> ScProgram:
    return _ScReader(source).read_sc()


class _ScNames(Names):
    def no_rule(self, name: str, statement: Statement, at: int) -> InputError:
        message = f"{shown(name)} has no iteration clause, and `input` does not list it"
        return statement.error(message + suggestion(name, self.in_rule_order()), at)


class _ScReader(bnl.ProgramReader):
    """A proposition is read as a predicate that keeps its value."""

    keywords = (*bnl.ProgramReader.keywords, "input")

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self.names = _ScNames()
        self._propositions: set[int] = set()
        self._terminal: dict[int, tuple[Formula, Statement]] = {}

    def read_sc(self) -> ScProgram:
        program, position = self.read(), self.names.positions()
        clauses = bnl.renumbered((clause for clause, _ in self._terminal.values()), position)
        terminal = dict(zip(map(position.__getitem__, self._terminal), clauses, strict=True))
        shared = {each.name: getattr(program, each.name) for each in fields(BooleanModel)}
        shared["initial"] = {x: y for x, y in program.initial.items() if x not in terminal}
        lines = {position[x]: self.declarations[x].line for x in self.initial}
        return ScProgram(rules=program.rules, terminal=terminal, terminal_lines=lines, **shared)

    def read_statement(self, statement: Statement) -> None:
        if statement.peek().lower() == "block" and name_of(statement.peek(1)):
            raise statement.error("SC has no blocks; `translate` flattens those of a .bnl file")
        is_clause = ":-" in statement.tokens or statement.peek().lower() not in self.keywords
        if statement.peek(1) == "(" and is_clause:
            self._read_terminal(statement)
            return
        if statement.peek(1) == ":-" and self.names.use(statement) in self._propositions:
            raise statement.error(f"{shown(statement.tokens[0])} {_NO_CLAUSE}", 0)
        statement.at = 0
        super().read_statement(statement)

    def read_input(self, statement: Statement) -> None:
        while True:
            number = self.names.use(statement)
            if (line := self.names.rule_lines.get(number)) is not None:
                what = "is listed already" if number in self._propositions else "has a clause"
                message = f"{shown(self.names.names[number])} {what}, on line {line}"
                raise statement.error(message, statement.at - 1)
            self.names.assume_rule(number, statement.line)
            self._propositions.add(number)
            self.rules.append((number,))
            if not statement.peek():
                return
            statement.expect(",", "propositions are separated by commas")

    def _read_terminal(self, statement: Statement) -> None:
        number = self.names.use(statement)
        for token in ("(", "0", ")", ":-"):
            statement.expect(token, "a terminal clause is `NAME(0) :- FORMULA`")
        self.declare_once(number, f"the terminal clause of {shown(statement.tokens[0])}", statement)
        clause = bnl.read_predicates(statement, self.names)
        # Each variable gets an initial value here, so that only the propositions count as inputs.
        self.initial[number] = int(clause == (TRUE,))
        if clause not in ((TRUE,), (FALSE,)):
            self._terminal[number] = clause, statement

    def read_statements(self) -> dict[int, int]:
        position, names = super().read_statements(), self.names
        for number, line in names.rule_lines.items():
            name = shown(names.names[number])
            if number in self._propositions and number in self.initial:
                raise self.declarations[number].error(f"{name} {_NO_CLAUSE}", 0)
            if number not in self._propositions and number not in self.initial:
                example = shown(f"{quoted(names.names[number])}(0) :- false")
                message = f"{name} has no terminal clause, such as {example}"
                raise self.source.error(message, line, 1)
        for clause, statement in self._terminal.values():
            if variables := formula.atoms(clause) - self._propositions:
                tokens = enumerate(statement.tokens[_HEAD_TOKENS:], _HEAD_TOKENS)
                at, token = next(x for x in tokens if names.by_token.get(x[1]) in variables)
                message = f"{shown(token)} is a variable; a terminal clause has only propositions"
                raise statement.error(message, at)
        if not self.initial and not self.printed:
            raise self.source.error("the file has no variable, so it would print nothing", 1, 1)
        return position

    def final_printed(self, position: Mapping[int, int]) -> tuple[int, ...]:
        printed = self.printed or (x for x in position if x not in self._propositions)
        return tuple(position[number] for number in printed)


def write_sc(program: ScProgram, comment: str = "") -> str:
    return document(comment, _lines(program))


def terminal_text(program: ScProgram, variable: int) -> str:
    names = program.names
    body = format_formula(program.terminal_clause(variable), lambda atom: quoted(names[atom]))
    return f"{quoted(names[variable])}(0) :- {body}"


def _lines(program: ScProgram) -> Iterator[str]:
    rules = program.iteration
    yield from bnl.form_lines(program.input_form)
    yield from listing_lines("input", program.input_names)
    for variable in program.variables:
        yield terminal_text(program, variable)
        yield bnl.rule_text(rules, variable)
    yield from closing_lines(replace(rules, initial={}), str, bnl.condition_text(rules))
