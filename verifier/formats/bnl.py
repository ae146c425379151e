"""The .bnl format: a program of Boolean network logic."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial

from bnlogic.models.attention import Attention
from bnlogic.models.formula import TRUE, Formula
from bnlogic.models.program import Program
from bnlogic.numbers.forms import Form
from bnlogic.numbers.system import Number
from verifier.formats.files import Source
from verifier.formats.formulas import CONSTANTS, format_formula, parse_formula
from verifier.formats.grammar import Reader, closing_lines, document, read_wholes, system_line
from verifier.formats.names import Names, quoted
from verifier.formats.scanner import Statement, is_number


def read_program(source: Source) -> Program:
    return ProgramReader(source).read()


def read_predicate(statement: Statement, names: Names) -> int:
    """Read a constant, or a name, for which the provisional number is returned."""
    token = statement.peek()
    if token.lower() in CONSTANTS:
        statement.at += 1
        return CONSTANTS[token.lower()]
    if token in ("", "&", "|", "->", ")") or is_number(token):
        statement.expected("a name, `true`, `false`, `!` or `(`")
    return names.use(statement)


def read_predicates(statement: Statement, names: Names) -> Formula:
    """Read the rest of the statement, as a formula over provisional numbers."""
    return tuple(parse_formula(statement, names.by_token, partial(read_predicate, names=names)))


def renumbered(formulas: Iterable[Formula], position: Mapping[int, int]) -> tuple[Formula, ...]:
    if all(number == place for number, place in position.items()):
        return tuple(formulas)
    moved = position.get
    return tuple(tuple(map(moved, formula, formula)) for formula in formulas)


class ProgramReader(Reader):
    keywords = (*Reader.keywords, "raw")
    foreign = (("rounding", "sum", "activation"), "belongs in a network's file (.nn)")

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self.rules: list[Formula] = []
        self.raw: tuple[int, int] | None = None

    def read(self) -> Program:
        position = self.read_statements()
        attention = self.attention
        if attention.condition is not None:
            attention = replace(attention, condition=renumbered([attention.condition], position)[0])
        program = Program(
            names=self.names.in_rule_order(),
            rules=renumbered(self.rules, position),
            initial=self.final_initial(position),
            printed=self.final_printed(position),
            attention=attention,
            input_form=self.input_form(),
            source=self.source.name,
            lines=list(self.names.rule_lines.values()),
            attention_at=self.attention_at,
        )
        self.check_widths(program)
        return program

    def check_widths(self, program: Program) -> None:
        for count, form, role in (
            (len(program.inputs), program.input_form, "inputs"),
            (len(program.printed), program.output_form, "printed predicates"),
        ):
            if form is not None and count % form.width:
                raise self.declarations["system"].error(
                    f"a number of {form} is {form.width} bits, "
                    f"so {count} {role} are not whole numbers"
                )

    def input_form(self) -> Form | None:
        try:
            if self.system is None and self.raw is not None:
                raise ValueError("`raw` needs a `system` line")
            return Form(self.system, self.raw) if self.system else None
        except ValueError as error:
            raise self.declarations["raw"].error(str(error)) from None

    def read_body(self, statement: Statement) -> None:
        self.rules.append(read_predicates(statement, self.names))

    def read_value(self, statement: Statement) -> Number:
        return int(CONSTANTS[statement.choice(*CONSTANTS)] == TRUE)

    def read_condition(self, statement: Statement) -> Attention:
        return Attention(condition=read_predicates(statement, self.names))

    def after_system(self, statement: Statement) -> None:
        if statement.accept("raw"):
            self.read_raw(statement)
        statement.expect_end()

    def read_raw(self, statement: Statement) -> None:
        self.declare_once("raw", "`raw`", statement)
        p, q = read_wholes(statement, "P", "Q")
        self.raw = (p, q)
        statement.expect_end()


def write_program(program: Program, comment: str = "") -> str:
    return document(comment, _lines(program))


def rule_text(program: Program, variable: int) -> str:
    body = format_formula(program.rules[variable], lambda atom: quoted(program.names[atom]))
    return f"{quoted(program.names[variable])} :- {body}"


def condition_text(program: Program) -> str | None:
    condition = program.attention.condition
    if condition is None:
        return None
    return format_formula(condition, lambda atom: quoted(program.names[atom]))


def form_lines(form: Form | None) -> Iterator[str]:
    if form:
        yield system_line(form.system)
        if form.raw:
            yield f"raw {form.raw[0]} {form.raw[1]}"


def _lines(program: Program) -> Iterator[str]:
    yield from form_lines(program.input_form)
    spelled = [quoted(name) for name in program.names]
    for name, rule in zip(spelled, program.rules, strict=True):
        yield f"{name} :- {format_formula(rule, spelled.__getitem__)}"
    yield from closing_lines(program, str, condition_text(program))
