"""Certificates: a claim, the files that it is about, and the facts that prove it.

Facts speak of the files' own variables and never of a circuit, so they outlive any encoding.
"""

import json
from collections.abc import Sequence
from typing import Annotated

import msgspec

from bnlogic.models.block import Block
from bnlogic.models.program import Program
from verifier.errors import InputError, Rejected
from verifier.formats import bnl
from verifier.formats.files import Source, decoded

VERSION = 1

Whole = Annotated[int, msgspec.Meta(ge=0)]
RoundPair = tuple[Whole, Whole]


class _Record(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    pass


class Equivalent(_Record, frozen=True, tag="equiv", tag_field="command"):
    first: Annotated[int, msgspec.Meta(ge=1)] | None = None
    by_name: bool = False


class Halts(_Record, frozen=True, tag="halting", tag_field="command"):
    time: Whole


class Computes(_Record, frozen=True, tag="arith", tag_field="command"):
    operation: str
    system: tuple[int, int, int]
    rounding: str
    time: Whole
    raw: tuple[int, int] | None = None
    function: str | None = None


Claim = Equivalent | Halts | Computes


class File(_Record, frozen=True):
    name: str
    text: str
    fix: dict[str, str] = {}


class FileFacts(_Record, frozen=True):
    """The facts about one file."""

    # For some nodes, all the values that they ever have.
    values: dict[str, list[str]] = {}
    # Predicates that a step follows only from the round in which it knows all that they read.
    wires: list[str] = []
    # For operations, as `lemma_key` spells them, BNL rules that compute them on one-hot forms.
    lemmas: dict[str, str] = {}


class StoredAlignment(_Record, frozen=True):
    """The fields of an `Alignment`."""

    start: RoundPair
    step: RoundPair
    early: tuple[RoundPair, ...]
    slots: tuple[RoundPair, ...]


class Invariant(_Record, frozen=True):
    # For some bits of the state: "0", "1", or another bit's label, with "!" if it is the opposite.
    equal: dict[str, str] = {}
    # BNL rules whose inputs are labels of bits, and whose printed predicates are all true.
    holds: str | None = None


class Facts(_Record, frozen=True):
    sides: list[FileFacts]
    # Of an equivalence: how the rounds pair up, or the most rounds that one side waits.
    alignment: StoredAlignment | Whole | None = msgspec.field(default=None, name="timing")
    # Without one, the whole run is unrolled.
    invariant: Invariant | None = None


class Certificate(_Record, frozen=True):
    format: int
    claim: Claim
    files: list[File]
    facts: Facts


def certificate_text(certificate: Certificate) -> str:
    return json.dumps(msgspec.to_builtins(certificate), indent=1) + "\n"


def read_certificate(path: str, data: bytes) -> Certificate:
    try:
        content = json.loads("\n".join(decoded(path, data).lines))
        # Half a surrogate pair is JSON, but no text.
        json.dumps(content, ensure_ascii=False).encode()
    except (InputError, ValueError, RecursionError) as error:
        raise Rejected(f"it is cut off, or is no JSON: {error}") from None
    version = content.get("format") if isinstance(content, dict) else None
    if isinstance(version, int) and version > VERSION:
        message = f"it has format {version}, and this release reads up to {VERSION}; upgrade"
        raise InputError(message, path)
    if version != VERSION:
        raise Rejected("it is no certificate: there is no `format` that we know")
    try:
        return msgspec.convert(content, Certificate)
    except msgspec.ValidationError as error:
        raise Rejected(f"it is malformed: {error}") from None


def block_text(block: Block, inputs: Sequence[str]) -> str:
    rules = [*((at,) for at in range(block.input_count)), *block.rules, *block.outputs]
    shown = len(rules) - len(block.outputs)
    names = [
        *inputs,
        *(f"{'g' if x < shown else 'out'}{x}" for x in range(len(inputs), len(rules))),
    ]
    program = Program(
        names=tuple(names),
        rules=tuple(rules),
        initial=dict.fromkeys(range(len(inputs), len(rules)), 0),
        printed=tuple(range(shown, len(rules))),
    )
    return bnl.write_program(program)


def read_block(text: str, what: str) -> tuple[Block, list[str]]:
    """The rules, and the names of the inputs. Those come first, and a rule reads earlier ones."""
    program = bnl.read_program(Source.of_text(what, text))
    count = len(program.inputs)
    ordered = program.inputs == tuple(range(count)) and all(
        max(program.rules[at]) < at for at in range(count, len(program.rules))
    )
    if not ordered:
        raise Rejected(f"in {what}, a rule reads one that is not before it")
    outputs = [(variable,) for variable in program.printed]
    return Block(count, program.names[count:], program.rules[count:], outputs), program.input_names
