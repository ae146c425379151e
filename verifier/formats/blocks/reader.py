"""A .bnl file with rows or blocks."""

from dataclasses import replace
from functools import cache

from bnlogic.hierarchy.definition import Bundle, Definition, constant_bundle
from bnlogic.hierarchy.program import Hierarchy
from bnlogic.models.attention import Attention
from bnlogic.models.base import Model
from bnlogic.models.program import Program
from bnlogic.numbers.forms import Form
from bnlogic.numbers.system import Number
from verifier.errors import InputError
from verifier.formats.blocks.body import BodyReader, FileContext, is_declaration, read_formula
from verifier.formats.blocks.outline import Body, has_blocks, outline_of
from verifier.formats.blocks.syntax import Loop, Mention, take_loop
from verifier.formats.bnl import ProgramReader, read_program
from verifier.formats.files import Source
from verifier.formats.rounded import RoundedNumbers
from verifier.formats.scanner import Statement, shown

MAX_SYMBOLS, MAX_INSTANCES, MAX_PRINTED = 10**12, 5 * 10**6, 10**7
MAX_FLAT_SYMBOLS = 10**8


def read_bnl(source: Source) -> Program:
    """A file with blocks comes back as a `Hierarchy`."""
    return _HierarchyReader(source).read() if has_blocks(source) else read_program(source)


def flat(program: Model) -> Model:
    """The flat copy of a program with blocks, and any other model as it is."""
    if not isinstance(program, Hierarchy):
        return program
    if program.size > MAX_FLAT_SYMBOLS:
        raise InputError(
            f"this needs the flat copy, whose {program.size:,} symbols are past the limit of "
            f"{MAX_FLAT_SYMBOLS:,}; `info`, `run` and `equiv` with a network do without it",
            program.source,
        )
    return program.flattened()


class _HierarchyReader(ProgramReader):
    def read(self) -> Hierarchy:
        blocks, top = outline_of(self.source)
        declarations = list(filter(is_declaration, top.statements))
        # The widths and the numbers in all other statements depend on the system.
        late = [x for x in declarations if x.peek().lower() in ("print", "attention")]
        for statement in declarations:
            if statement.peek().lower() not in ("print", "attention"):
                self.read_statement(statement)
        self._numbers = RoundedNumbers(self.source)
        self._form = cache(self._encoded)
        width = Form(self.system).width if self.system else None
        context = FileContext(width, self._form_of, {})
        for body in blocks:
            block = BodyReader(body, context).read(_refuse_in_block)
            context.blocks[body.name] = self._within_limits(block, body)
        top.statements = [x for x in top.statements if not is_declaration(x)]
        if not top.statements:
            raise self.source.error("the file has no rule or instance outside its blocks", 1, 1)
        self._top = BodyReader(top, context)
        whole = self._within_limits(self._top.read(_refuse_in_block), top)
        for statement in late:
            self.read_statement(statement)
        if not self.printed and whole.starts[-1] > MAX_PRINTED:
            message = f"without `print`, more than the limit of {MAX_PRINTED:,} would be printed"
            raise InputError(message, self.source.name)
        if self.system:
            self._numbers.note(self.system)
        printed = tuple(self.printed or range(whole.starts[-1]))
        program = Hierarchy.of(whole, printed, self.attention, self.input_form())
        program = replace(program, source=self.source.name, attention_at=self.attention_at)
        self.check_widths(program)
        return program

    def read_print(self, statement: Statement) -> None:
        loop = take_loop(statement)
        statement.at = 1
        reader, mentions = self._top.items(statement, loop), list[Mention]()
        while not mentions or statement.accept(","):
            mentions.append(reader.mention())
        statement.expect_end("printed names are separated by commas")
        too_many = f"this prints more than the limit of {MAX_PRINTED:,}"
        if loop.length > MAX_PRINTED:
            raise statement.error(too_many, 0)
        for counters in loop.turns():
            for mention in mentions:
                self.printed += self._top.scope.predicates(statement, mention, counters)
                if len(self.printed) > MAX_PRINTED:
                    raise statement.error(too_many, 0)

    def read_condition(self, statement: Statement) -> Attention:
        code, mentions = read_formula(statement, self._top.items(statement, Loop({})))
        atoms = [self._top.scope.predicates(statement, x, {"": 1}) for x in mentions]
        for mention, row in zip(mentions, atoms, strict=True):
            if len(row) > 1:
                message = f"{shown(mention.name)} is a row, and a condition takes single predicates"
                raise statement.error(message, mention.at)
        return Attention(condition=tuple(atoms[x][0] if x >= 0 else x for x in code))

    def _form_of(self, number: Number, width: int, line: int) -> Bundle:
        if self.system is None or width != Form(self.system).width:
            wanted = "0 or 1" if width == 1 else f"`true`, `false` or a list of {width:,} bits"
            cause = "needs a `system` line"
            if self.system:
                cause = f"of {self.system} is {Form(self.system).width} predicates"
            raise ValueError(f"expected {wanted}; a number {cause}")
        return self._form(self._numbers.member(self.system, line, number))

    def _encoded(self, member: Number) -> Bundle:
        assert self.system is not None
        return constant_bundle(Form(self.system).encode(member))

    def _within_limits(self, block: Definition, body: Body) -> Definition:
        for count, limit, what in (
            (block.instance_count, MAX_INSTANCES, "instances"),
            (block.size, MAX_SYMBOLS, "symbols"),
        ):
            if count > limit:
                owner = f"block {shown(block.name)}" if body.header else "the program"
                message = f"the flat copy of {owner} has {count:,} {what}"
                raise self.source.error(f"{message}, past the limit of {limit:,}", block.line, 1)
        return block


def _refuse_in_block(statement: Statement) -> None:
    if statement.peek().lower() in ProgramReader.keywords:
        raise statement.error(f"`{statement.peek()}` belongs outside the blocks", 0)
    hint = "a block has rules, initial values and instances, and then a line `end`"
    raise statement.error(f"this is no statement; {hint}", 0)
