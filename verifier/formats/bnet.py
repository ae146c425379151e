"""BoolNet's .bnet format: a program in which every variable is an input and is printed."""

import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal

from bnlogic.models import formula
from bnlogic.models.attention import Attention
from bnlogic.models.formula import Formula
from bnlogic.models.program import Program
from bnlogic.models.terms import substitute
from verifier.errors import InputError
from verifier.formats import bnet_functions
from verifier.formats.bnl import read_predicates, renumbered
from verifier.formats.files import Source
from verifier.formats.formulas import CONSTANTS, format_formula
from verifier.formats.grammar import document
from verifier.formats.names import Names
from verifier.formats.scanner import BNET_TOKEN, Statement, is_name, shown, statements

_HEADERS = (["targets", ",", "factors"], ["targets", ",", "functions"])
_PROBABILITY = re.compile(r"(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]{1,9})?")
_RESERVED = {*CONSTANTS, *bnet_functions.NAMES, "targets"}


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
    first: Statement | None = None
    has_header = False
    # The line on which each constant that BoolNet would not take for one is first used.
    constants: dict[str, int] = {}
    for statement in statements(source, BNET_TOKEN):
        tokens = statement.tokens
        if [token.lower() for token in tokens[:3]] in _HEADERS:
            if rules:
                raise statement.error("a header comes before the first rule", 0)
            if [token.lower() for token in tokens[3:]] not in ([], [",", "probabilities"]):
                raise statement.error("a header's third column can only be `probabilities`", 4)
            has_header = True
            continue
        if quoted := [at for at, token in enumerate(tokens) if token[0] in '"“”„']:
            raise statement.error("a .bnet file has no quotes; was it saved as CSV?", quoted[0])
        first = first or statement
        _drop_certain_probability(statement)
        names.define(statement)
        if statement.peek() == "*":
            raise statement.error("this is BooleanNet's format, whose extension is .booleannet")
        statement.expect(",", "a line of a .bnet file is `NAME, FORMULA`")
        if "[" in tokens:
            raise statement.error("time delays are not supported", tokens.index("["))
        for token in set(tokens).difference(CONSTANTS):
            if token.lower() in CONSTANTS:
                constants.setdefault(token, statement.line)
        calls = bnet_functions.has_call(statement)
        rules.append((bnet_functions.read_formula if calls else read_predicates)(statement, names))
    if first is None:
        raise source.error("the file has no rule; a rule is `NAME, FORMULA`", 1, 1)
    if not has_header and rules[0] == (1,) and not any({0, 1} & set(rule) for rule in rules[1:]):
        doubt = shown(", ".join(names.names[:2]))
        if names.names[0].lower().startswith("target") and 1 in names.without_rule():
            raise first.error(f"{doubt} is no header; write `targets, factors`", 0)
        if len(rules) > 1 and 1 in names.without_rule():
            source.notes.append(f"{source.name}: {doubt} was read as a rule, and not as a header")
    for token, line in sorted(constants.items()):
        source.notes.append(
            f"{source.name}:{line}: {shown(token)} is read as the constant {token.lower()}; "
            "BoolNet would take it for a gene"
        )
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


def _drop_certain_probability(statement: Statement) -> None:
    """A third column is the rule's probability. If that is 1, the rule leaves no choice."""
    tokens = statement.tokens
    comma = len(tokens) - 1 - tokens[::-1].index(",") if "," in tokens else 0
    if comma > 1 and _PROBABILITY.fullmatch(probability := "".join(tokens[comma + 1 :])):
        if Decimal(probability) != 1:
            message = "probabilistic networks are not supported; a probability can only be 1"
            raise statement.error(message, comma + 1)
        del tokens[comma:]


def write_bnet(program: Program, notes: list[str]) -> str:
    """Write the program in the plain spelling that BoolNet, PyBoolNet and AEON all read."""
    for present, what in (
        (program.initial, "initial values"),
        (program.printed != tuple(range(len(program.names))), "a print list"),
        (program.attention != Attention(), "an attention"),
        (program.input_form, "a `system` line"),
    ):
        if present:
            raise InputError(f"a .bnet file cannot hold {what}; write a .bnl file", program.source)
    names = list(_plain_names(program.names))
    if changed := [(old, new) for old, new in zip(program.names, names, strict=True) if old != new]:
        example = " became ".join(map(shown, changed[0]))
        notes.append(f"{len(changed)} of the names are not plain enough for .bnet: {example}")
    bodies = (format_formula(_plain(rule), names.__getitem__, "01") for rule in program.rules)
    return document("", ["targets, factors", *map("{}, {}".format, names, bodies)])


def _plain(rule: Formula) -> Formula:
    """Write out the rule's implications, which .bnet lacks."""
    return substitute(rule, lambda atom: (atom,)) if formula.IMPLIES in rule else rule


def _plain_names(names: tuple[str, ...]) -> Iterator[str]:
    taken = set(names)
    for name in names:
        plain = re.sub(r"[^A-Za-z0-9_]", "_", name)
        if not plain[0].isalpha() or plain.lower() in _RESERVED:
            plain = f"v_{plain}"
        while plain != name and plain in taken:
            plain += "_"
        taken.add(plain)
        yield plain
