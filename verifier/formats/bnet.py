"""BoolNet's .bnet format, read as a program in which every variable is an input and is printed."""

import unicodedata

from bnlogic.models.formula import Formula
from bnlogic.models.program import Program
from verifier.formats.bnl import read_predicates, renumbered
from verifier.formats.files import Source
from verifier.formats.formulas import CONSTANTS
from verifier.formats.names import Names
from verifier.formats.scanner import BNET_TOKEN, Statement, is_name, statements

_HEADERS = (["targets", ",", "factors"], ["targets", ",", "functions"])


class _BnetNames(Names):
    def read_name(self, statement: Statement) -> str:
        token = statement.peek()
        if token.lower() in CONSTANTS or not token or not is_name("_" + token.replace(".", "_")):
            return statement.name()
        statement.at += 1
        return unicodedata.normalize("NFC", token)


def read_bnet(source: Source) -> Program:
    names = _BnetNames()
    rules: list[Formula] = []
    for statement in statements(source, BNET_TOKEN):
        if not rules and [token.lower() for token in statement.tokens[:3]] in _HEADERS:
            if len(statement.tokens) > 3:
                raise statement.error("probabilistic networks are not supported", 4)
            continue
        names.define(statement)
        statement.expect(",", "a line of a .bnet file is `NAME, FORMULA`")
        if "[" in statement.tokens:
            raise statement.error("time delays are not supported", statement.tokens.index("["))
        rules.append(read_predicates(statement, names))
    if not rules:
        raise source.error("the file has no rule; a rule is `NAME, FORMULA`", 1, 1)
    for number, line in names.without_rule().items():
        names.assume_rule(number, line)
        rules.append((number,))
    return Program(
        names=names.in_rule_order(),
        rules=renumbered(rules, names.positions()),
        initial={},
        printed=tuple(range(len(rules))),
        source=source.name,
        lines=list(names.rule_lines.values()),
    )
