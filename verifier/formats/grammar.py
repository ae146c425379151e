"""The statements that .bnl and .nn files share, read and written."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import ClassVar

from bnlogic.models.attention import ALWAYS, Attention, Every, Rounds, Schedule
from bnlogic.models.base import Model
from bnlogic.numbers.ieee import FORMATS, AnySystem, IeeeSystem
from bnlogic.numbers.system import Number, System
from verifier.formats.files import Source
from verifier.formats.names import Names, quoted, suggestion
from verifier.formats.scanner import Statement, name_of, shown, statements

_NAMES_PER_LINE = 12


class Reader(ABC):
    """Reads statements in any order. A keyword `k` is handled by the method `read_k`."""

    keywords: ClassVar[tuple[str, ...]] = ("print", "attention", "system")
    # Keywords of the other kind of file, and what to say about them.
    foreign: ClassVar[tuple[tuple[str, ...], str]]

    def __init__(self, source: Source) -> None:
        self.source = source
        self.names = Names()
        self.initial: dict[int, Number] = {}
        self.printed: list[int] = []
        self.attention = Attention()
        self.attention_at: int | None = None
        self.system: System | None = None
        self.declarations: dict[object, Statement] = {}

    @abstractmethod
    def read_body(self, statement: Statement) -> None: ...

    @abstractmethod
    def read_value(self, statement: Statement) -> Number: ...

    @abstractmethod
    def read_condition(self, statement: Statement) -> Attention: ...

    def read_statements(self) -> dict[int, int]:
        """Read the whole source. Returns each provisional number's position in rule order."""
        for statement in statements(self.source):
            self.read_statement(statement)
        if not self.names.rule_lines:
            raise self.source.error("the file has no rule; a rule is `NAME :- BODY`", 1, 1)
        return self.names.positions()

    def read_statement(self, statement: Statement) -> None:
        if statement.peek(1) == ":-":
            self.names.define(statement)
            statement.at += 1
            self.read_body(statement)
        elif statement.peek(1) == "^":
            self._read_initial(statement)
        elif (keyword := statement.peek().lower()) in self.keywords:
            statement.at += 1
            getattr(self, f"read_{keyword}")(statement)
        else:
            self._refuse(statement)

    def final_initial(self, position: Mapping[int, int]) -> dict[int, Number]:
        return {position[number]: value for number, value in self.initial.items()}

    def final_printed(self, position: Mapping[int, int]) -> tuple[int, ...]:
        return tuple([position[number] for number in self.printed] or range(len(position)))

    def declare_once(self, key: object, what: str, statement: Statement) -> None:
        if key in self.declarations:
            earlier = self.declarations[key].line
            raise statement.error(f"{what} is given twice, here and on line {earlier}", 0)
        self.declarations[key] = statement.anchor()

    def _read_initial(self, statement: Statement) -> None:
        number = self.names.use(statement)
        statement.at += 1
        statement.expect("0", "an initial value is `NAME^0 = VALUE`")
        statement.expect("=")
        self.declare_once(number, f"the initial value of {shown(statement.tokens[0])}", statement)
        self.initial[number] = self.read_value(statement)
        statement.expect_end()

    def read_print(self, statement: Statement) -> None:
        self.printed.append(self.names.use(statement))
        while statement.peek():
            statement.expect(",", "printed names are separated by commas")
            self.printed.append(self.names.use(statement))

    def read_system(self, statement: Statement) -> None:
        self.declare_once("system", "`system`", statement)
        if statement.peek().lower() in FORMATS:
            raise statement.error("an IEEE format has no one-hot form, so only a network is in one")
        p, q, base = read_wholes(statement, "P", "Q", "BASE")
        try:
            self.system = System(p, q, base)
        except ValueError as error:
            raise statement.error(str(error), 1) from None
        self.after_system(statement)

    def after_system(self, statement: Statement) -> None:
        statement.expect_end()

    def read_attention(self, statement: Statement) -> None:
        self.declare_once("attention", "`attention`", statement)
        self.attention_at = statement.line
        form = statement.choice("always", "rounds", "every", "when", "fixpoint")
        schedule: Schedule = ALWAYS
        if form == "rounds":
            rounds = {statement.whole("a round")}
            while statement.accept(","):
                rounds.add(statement.whole("a round"))
            schedule = Rounds(tuple(sorted(rounds)))
        elif form == "every":
            step = statement.whole("the step", least=1)
            schedule = Every(step, statement.whole("a round") if statement.accept("from") else 0)
        if form == "when" or (form in ("rounds", "every") and statement.accept("when")):
            self.attention = replace(self.read_condition(statement), schedule=schedule)
        else:
            statement.expect_end()
            self.attention = Attention(schedule, fixpoint=form == "fixpoint")

    def _refuse(self, statement: Statement) -> None:
        first, second = statement.peek(), statement.peek(1)
        if first.lower() in self.foreign[0]:
            raise statement.error(f"`{first}` {self.foreign[1]}")
        if name_of(first) is None:
            continues = first in ("&", "|", "->", "+", "-", "*")
            hint = "to continue a line, end it with the operator" if continues else ""
            statement.expected("a rule, an initial value or a keyword", hint)
        if hint := suggestion(first, self.keywords):
            raise statement.error(f"{shown(first)} is no keyword{hint}")
        hint = "a rule is `NAME :- BODY`, and an initial value `NAME^0 = VALUE`"
        if second == ",":
            hint += "; a BoolNet file needs the extension .bnet"
        elif statement.tokens[1:5] == ["(", "0", ")", ":-"] or first.lower() == "input":
            hint += "; a program of SC needs the extension .sc"
        elif name_of(second) or second == "-":
            hint += "; a name with spaces or signs needs quotes"
        statement.at += 1
        statement.expected("`:-`", hint)


def read_wholes(statement: Statement, *roles: str) -> list[int]:
    """Whole numbers, with or without commas between them and brackets around them."""
    bracketed = statement.accept("(")
    wholes: list[int] = []
    for role in roles:
        if wholes:
            statement.accept(",")
        wholes.append(statement.whole(role))
    if bracketed:
        statement.expect(")")
    return wholes


def system_line(system: AnySystem) -> str:
    if isinstance(system, IeeeSystem):
        return f"system {system}"
    return f"system {system.p} {system.q} {system.base}"


def closing_lines(
    model: Model, value_text: Callable[[Number], str], condition: str | None
) -> Iterator[str]:
    """The initial values, the print list and the attention."""
    for variable in sorted(model.initial):
        yield f"{quoted(model.names[variable])}^0 = {value_text(model.initial[variable])}"
    yield from listing_lines("print", model.printed_names)
    yield f"attention {attention_text(model.attention, condition)}"


def listing_lines(keyword: str, names: Sequence[str]) -> Iterator[str]:
    for start in range(0, len(names), _NAMES_PER_LINE):
        yield f"{keyword} " + ", ".join(map(quoted, names[start : start + _NAMES_PER_LINE]))


def attention_text(attention: Attention, condition: str | None) -> str:
    schedule, words = attention.schedule, []
    if isinstance(schedule, Rounds):
        words.append("rounds " + ", ".join(map(str, schedule.rounds)))
    elif schedule != ALWAYS:
        words.append(
            f"every {schedule.step}" + (f" from {schedule.start}" if schedule.start else "")
        )
    if condition is not None:
        words.append(f"when {condition}")
    return "fixpoint" if attention.fixpoint else " ".join(words) or "always"


def document(comment: str, lines: Iterable[str]) -> str:
    return "".join([*(f"# {line}\n" for line in comment.splitlines()), *(f"{x}\n" for x in lines)])
