"""The rules, initial values and instances of one block, or of the top level."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from bnlogic.hierarchy.definition import Bundle, Definition, Instance
from bnlogic.models import formula
from bnlogic.models.formula import Formula
from verifier.errors import InputError
from verifier.formats.blocks.outline import Body, is_instance, no_such_block
from verifier.formats.blocks.scope import FormOf, RowScope
from verifier.formats.blocks.syntax import (
    Counters,
    Item,
    ItemReader,
    Listed,
    Loop,
    Mention,
    Written,
    take_loop,
)
from verifier.formats.formulas import CONSTANTS, parse_formula
from verifier.formats.names import quoted
from verifier.formats.scanner import Statement, is_number, shown

MAX_WRITTEN_OUT = 10**7


@dataclass
class FileContext:
    """What the bodies of one file share."""

    form_width: int | None
    form_of: FormOf
    blocks: dict[str, Definition]
    # The tokens and predicates that rows and `for` have come to so far.
    written_out: int = 0

    def spend(self, statement: Statement, count: int) -> None:
        self.written_out += count
        if self.written_out > MAX_WRITTEN_OUT:
            message = f"rows and `for` come to more than the limit of {MAX_WRITTEN_OUT:,} symbols"
            raise statement.error(f"{message}; a block that is used many times counts once", 0)


class _Rule(NamedTuple):
    statement: Statement
    loop: Loop
    head: Mention


class _Call(NamedTuple):
    statement: Statement
    loop: Loop
    block: Definition
    # The arguments, then the results.
    items: list[Item]


def is_declaration(statement: Statement) -> bool:
    """Whether the statement is neither a rule, nor an initial value, nor an instance."""
    return {":-", "^", "="}.isdisjoint(statement.tokens)


def read_formula(statement: Statement, items: ItemReader) -> tuple[list[int], list[Mention]]:
    """The rest of the statement, as a formula whose atoms are positions among the mentions."""
    mentions: list[Mention] = []

    def atom(_: Statement) -> int:
        if (token := statement.peek().lower()) in CONSTANTS:
            statement.at += 1
            return CONSTANTS[token]
        if token in ("", "&", "|", "->", ")") or is_number(token):
            statement.expected("a name, `true`, `false`, `!` or `(`")
        mentions.append(items.mention())
        if statement.peek() == "(":
            hint = "an instance is a statement of its own, `RESULT = BLOCK(ARGUMENTS)`"
            raise statement.error(f"a formula has no functions; {hint}")
        return len(mentions) - 1

    return parse_formula(statement, {}, atom), mentions


class BodyReader:
    def __init__(self, body: Body, context: FileContext) -> None:
        self._body, self._context = body, context
        self.scope = RowScope(context.form_of, body.header is not None)
        self._rules: dict[int, Formula] = {}
        self._lines: dict[int, int] = {}
        self._initial: dict[int, int] = {}
        self._instances: list[Instance] = []

    def read(self, refuse: Callable[[Statement], None]) -> Definition:
        """`refuse` raises the error for a statement that does not belong here."""
        body = self._body
        try:
            ports = self._read_header(body.header) if body.header else (0, 0)
            self._read_statements(body.statements, refuse)
        except InputError as error:
            raise error.within(f"in block {shown(body.name)}") if body.header else error from None
        if body.header:
            self._initial = dict.fromkeys(self._rules, 0) | self._initial
        rows, line = list(self.scope.rows.values()), body.header.line if body.header else 1
        return Definition(
            body.name, line, rows, ports, self._rules, self._lines, self._initial, self._instances
        )

    def items(self, statement: Statement, loop: Loop) -> ItemReader:
        return ItemReader(statement, loop, self._context.form_width)

    def _read_statements(
        self, statements: Sequence[Statement], refuse: Callable[[Statement], None]
    ) -> None:
        heads: list[_Rule | _Call] = []
        starts: list[tuple[Statement, Loop]] = []
        for statement in statements:
            if is_declaration(statement):
                refuse(statement)
            statement.commas_between_numbers = True
            if (loop := take_loop(statement)).ranges:
                self._context.spend(statement, loop.length * len(statement.tokens))
            if is_instance(statement):
                heads.append(self._drive_results(statement, loop))
            elif ":-" in statement.tokens:
                heads.append(self._drive_head(statement, loop))
            else:
                starts.append((statement, loop))
        self.scope.number()
        for head in heads:
            if isinstance(head, _Rule):
                self._read_rule(*head)
            else:
                self._read_instance(head)
        for statement, loop in starts:
            self._read_initial(statement, loop)

    def _read_header(self, statement: Statement) -> tuple[int, int]:
        """`block NAME(INPUTS) -> OUTPUTS`, with the cursor after the name."""
        reader, hint = self.items(statement, Loop({})), "a block is `block NAME(a, b) -> c`"

        def declare(is_input: bool) -> int:
            count = 0
            while not count or statement.accept(","):
                self.scope.declare_port(statement, reader.mention(), is_input)
                count += 1
            return count

        statement.expect("(", hint)
        inputs = 0 if statement.peek() == ")" else declare(True)
        statement.expect(")")
        statement.expect("->", hint)
        bracketed = statement.accept("(")
        outputs = declare(False)
        if bracketed:
            statement.expect(")")
        statement.expect_end()
        return inputs, outputs

    def _drive_head(self, statement: Statement, loop: Loop) -> _Rule:
        head = self.items(statement, loop).mention()
        statement.expect(":-", "a rule has one head")
        for counters in loop.turns():
            width = self.scope.drive(statement, head, counters, 1)
            self._context.spend(statement, (width - 1) * len(statement.tokens))
        return _Rule(statement, loop, head)

    def _read_rule(self, statement: Statement, loop: Loop, head: Mention) -> None:
        """A rule for a row is one for each of its predicates."""
        code, mentions = read_formula(statement, self.items(statement, loop))
        for counters in loop.turns():
            predicates = self.scope.predicates(statement, head, counters)
            rows = [self.scope.predicates(statement, x, counters) for x in mentions]
            for mention, row in zip(mentions, rows, strict=True):
                if len(row) not in (1, len(predicates)):
                    whole = shown(f"{quoted(head.name)}[0..{len(row) - 1}]")
                    hint = f"; a rule for a row has a head like {whole}" * (len(predicates) == 1)
                    message = f"this is {_count(len(row))}, and the head is {len(predicates):,}"
                    raise statement.error(message + hint, mention.at)
            for at, predicate in enumerate(predicates):
                atoms = [row[at % len(row)] for row in rows]
                self._rules[predicate] = tuple([atoms[x] if x >= 0 else x for x in code])
                self._lines[predicate] = statement.line

    def _drive_results(self, statement: Statement, loop: Loop) -> _Call:
        reader, blocks = self.items(statement, loop), self._context.blocks
        results = reader.items()
        statement.expect("=")
        if statement.peek(1) != "(":
            hint = "a rule is `NAME :- BODY`, and an instance `RESULT = BLOCK(ARGUMENTS)`"
            raise statement.error(f"no block is used here; {hint}")
        if (block := blocks.get(name := statement.name())) is None:
            raise statement.error(no_such_block(name, list(blocks)), statement.at - 1)
        where, statement.at = statement.at - 1, statement.at + 1
        arguments = [] if statement.peek() == ")" else reader.items()
        statement.expect(")", "an argument is a name, a slice, a constant or a list in brackets")
        statement.expect_end()
        call = _Call(statement, loop, block, arguments + results)
        ports = block.rows[: block.input_ports], block.rows[block.input_ports : block.port_count]
        for given, rows, role in zip(
            (arguments, results), ports, ("argument", "result"), strict=True
        ):
            if len(given) != len(rows):
                names = ", ".join(quoted(x.name) for x in rows[:8]) + ", ..." * (len(rows) > 8)
                wanted = f"{len(rows)} {role}{'s' * (len(rows) != 1)}" + f" ({names})" * bool(rows)
                message = f"the block has {wanted}, and this has {len(given)}"
                raise _about(call, results[0], statement.error(message, where))
        for counters in loop.turns():
            for item, port in zip(results, ports[1], strict=True):
                for part in item.parts if isinstance(item, Listed) else [item]:
                    if isinstance(part, Written):
                        raise statement.error("a result is a name, and no constant", part.at)
                    self.scope.drive(
                        statement, part, counters, len(port.predicates) if part is item else 1
                    )
        return call

    def _read_instance(self, call: _Call) -> None:
        for counters in call.loop.turns():
            try:
                bundles = tuple(self._bundles(call, counters))
            except InputError as error:
                raise _about(call, call.items[call.block.input_ports], error, counters) from None
            self._instances.append(Instance(call.block, bundles, call.statement.line))

    def _bundles(self, call: _Call, counters: Counters) -> list[Bundle]:
        statement, bundles = call.statement, []
        for item, port in zip(call.items, call.block.rows, strict=False):
            width = len(port.predicates)
            bundles.append(bundle := self.scope.bundle(statement, item, counters, width))
            if len(bundle) != width:
                message = f"this is {_count(len(bundle))}, and port {shown(port.name)} is {width:,}"
                raise statement.error(message, item.at)
            if isinstance(item, Listed) or (call.loop.ranges and isinstance(item, Written)):
                self._context.spend(statement, width)
        return bundles

    def _read_initial(self, statement: Statement, loop: Loop) -> None:
        reader, hint = self.items(statement, loop), "an initial value is `NAME^0 = VALUE`"
        head = reader.mention()
        for token in "^0=":
            statement.expect(token, hint)
        value = reader.item()
        statement.expect_end("a decimal is written with a point" * (statement.peek() == ","))
        for counters in loop.turns():
            predicates = self.scope.predicates(statement, head, counters)
            codes = self.scope.bundle(statement, value, counters, len(predicates))
            if max(codes) >= 0 or len(codes) != len(predicates):
                raise statement.error(f"expected constants for {_count(len(predicates))}", value.at)
            for predicate, code in zip(predicates, codes, strict=True):
                if predicate in self._initial or predicate not in self._rules:
                    raise statement.error(_no_start(head, predicate in self._rules), head.at)
                self._initial[predicate] = int(code == formula.TRUE)


def _no_start(head: Mention, has_rule: bool) -> str:
    if has_rule:
        return f"the initial value of {shown(head.name)} is given twice"
    return f"{shown(head.name)} has no rule here; an initial value goes where the rule is"


def _count(predicates: int) -> str:
    return f"{predicates:,} predicate{'s' * (predicates != 1)}"


def _about(
    call: _Call, result: Item, error: InputError, counters: Mapping[str, int] | None = None
) -> InputError:
    """The error with the name of the instance."""
    first = result.parts[0] if isinstance(result, Listed) else result
    name = shown(first.name) if isinstance(first, Mention) else "?"
    turn = "".join(f", {x} = {value}" for x, value in (counters or {}).items() if x)
    return error.within(f"instance {name} of {shown(call.block.name)}{turn}")
