"""Sorts the statements of a file into its blocks, and the blocks so that each follows its parts."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from verifier.formats.files import Source
from verifier.formats.names import suggestion
from verifier.formats.scanner import TOKEN, Statement, name_of, shown, statements


@dataclass
class Body:
    """The statements of a block, which has a header, or of the top level."""

    name: str = ""
    header: Statement | None = None
    statements: list[Statement] = field(default_factory=list)


class Outline(NamedTuple):
    blocks: list[Body]
    top: Body


def has_blocks(source: Source) -> bool:
    """Whether a line has an index or opens a block, neither of which a plain program can."""
    for line in source.lines:
        if "[" in line or "block" in line[:80].lower() or len(line) - len(line.lstrip()) > 70:
            tokens = TOKEN.findall(line)
            if "[" in tokens or _opens_block(tokens):
                return True
    return False


def _opens_block(tokens: list[str]) -> bool:
    return len(tokens) > 1 and tokens[0].lower() == "block" and name_of(tokens[1]) is not None


def is_instance(statement: Statement) -> bool:
    return "=" in statement.tokens and ":-" not in statement.tokens and "^" not in statement.tokens


def outline_of(source: Source) -> Outline:
    blocks, top = dict[str, Body](), Body()
    body = top
    for statement in statements(source):
        if _opens_block(statement.tokens):
            if body.header:
                raise statement.error(f"block {shown(body.name)} needs its `end` first", 0)
            statement.at = 1
            body = Body(statement.name(), statement)
            if (earlier := blocks.setdefault(body.name, body).header) and earlier is not statement:
                message = (
                    f"block {shown(body.name)} is defined twice, here and on line {earlier.line}"
                )
                raise statement.error(message, 1)
        elif len(statement.tokens) == 1 and statement.tokens[0].lower() == "end":
            if body is top:
                raise statement.error("this `end` closes no block", 0)
            body = top
        else:
            body.statements.append(statement)
    if body.header:
        raise body.header.error(f"block {shown(body.name)} has no `end`", 0)
    uses = {name: dict(_uses(body, blocks)) for name, body in blocks.items()}
    try:
        return Outline([blocks[x] for x in TopologicalSorter(uses).static_order()], top)
    except CycleError as error:
        cycle = error.args[1][::-1]
        names = [*cycle[:4], "...", cycle[-1]] if len(cycle) > 6 else cycle
        statement = uses[cycle[0]][cycle[1]]
        message = f"block {shown(cycle[0])} contains itself: {' uses '.join(names)}"
        raise statement.error(message, statement.tokens.index("=") + 1) from None


def _uses(body: Body, blocks: Mapping[str, Body]) -> Iterator[tuple[str, Statement]]:
    for statement in filter(is_instance, body.statements):
        name = name_of(statement.peek(statement.tokens.index("=") + 1))
        if name is not None and name in blocks:
            yield name, statement


def no_such_block(name: str, blocks: list[str]) -> str:
    return f"there is no block {shown(name)}{suggestion(name, blocks)}"
