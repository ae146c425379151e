"""Certificates: a claim, the files that it is about, and the facts that prove it.

Here are the frame, the claims and the facts of format 1. Each later kind of fact has its record in
the module of the kernel that checks it.
"""

import base64
import json
import lzma
from collections import Counter
from collections.abc import Sequence
from typing import Annotated, Any, Generic, Literal, Self, TypeVar

import msgspec

from bnlogic.models.block import Block
from bnlogic.models.program import Program
from verifier.errors import InputError, Rejected
from verifier.formats import bnl
from verifier.formats.files import MAX_FILE_BYTES, Source, decoded

VERSION = 2
# A file or facts of more bytes than this are stored packed.
_MOST_PLAIN_BYTES = 10**6

Whole = Annotated[int, msgspec.Meta(ge=0)]
RoundPair = tuple[Whole, Whole]


class Record(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    pass


class Fact(Record, frozen=True, tag_field="kind"):
    """The facts of one kind. A subclass has the kind's name as its `tag`."""


F = TypeVar("F")


class Equivalent(Record, frozen=True, tag="equiv", tag_field="command"):
    first: Annotated[int, msgspec.Meta(ge=1)] | None = None
    by_name: bool = False

    def sentence(self, files: str, sense: str = "") -> str:
        extent = f"agree on the first {self.first:,} outputs" if self.first else "are equivalent"
        return f"{files} {extent}{sense}{', paired by name' * self.by_name}"


class Halts(Record, frozen=True, tag="halting", tag_field="command"):
    time: Whole

    def sentence(self, files: str) -> str:
        return f"{files} halts within {self.time:,} rounds"


class Computes(Record, frozen=True, tag="arith", tag_field="command"):
    operation: str
    system: tuple[int, int, int]
    rounding: str
    time: Whole
    raw: tuple[int, int] | None = None
    function: str | None = None

    def sentence(self, files: str) -> str:
        raw = " of raw {},{}".format(*self.raw) if self.raw else ""
        where = "in ({},{},{}), rounding {}".format(*self.system, self.rounding)
        operation = f"{in_sentence(self.function or self.operation)}{raw}"
        return f"{files} computes {operation} {where}, within {self.time:,} rounds"


class IsUnit(Record, frozen=True, tag="unit", tag_field="command"):
    """`arith` of an AIGER circuit. The fields are that command's arguments."""

    operation: Literal["add", "mul"]
    system: str
    rounding: str
    latency: Whole
    operands: str | list[str] | None = None
    result: str | None = None
    tie: dict[str, str] = {}
    assume: str | None = None

    def sentence(self, files: str) -> str:
        operands = ",".join(self.operands) if isinstance(self.operands, list) else self.operands
        tie = ",".join(f"{name}={value}" for name, value in self.tie.items())
        given = {"operands": operands, "result": self.result, "tie": tie}
        flags = "".join(f", --{flag} {in_sentence(x)}" for flag, x in given.items() if x)
        flags += "" if self.assume is None else f", on the operands with {_quoted(self.assume)}"
        where = f"in {self.system}, rounding {self.rounding}"
        return f"{files} computes {self.operation} {where}, with latency {self.latency}{flags}"


class Transient(Record, frozen=True, tag="transient", tag_field="command"):
    time: Whole
    all_states: bool = False

    def sentence(self, files: str) -> str:
        starts = _starts(self.all_states, None)
        return f"{files} has a transient time of exactly {self.time:,}{starts}"


class Cycle(Record, frozen=True):
    period: int
    # One of the cycle's states: the value of each variable, with commas between them.
    state: str


class Attractors(Record, frozen=True, tag="attractors", tag_field="command"):
    cycles: list[Cycle]
    all_states: bool = False
    assume: str | None = None
    where: str | None = None

    def sentence(self, files: str) -> str:
        counts = sorted(Counter(cycle.period for cycle in self.cycles).items())
        periods = ", ".join(f"{count:,} of period {period:,}" for period, count in counts)
        return _census(self, files, "attractor") + f": {periods}" * bool(periods)


class FixedPoints(Record, frozen=True, tag="fixed-points", tag_field="command"):
    states: list[str]
    all_states: bool = False
    assume: str | None = None
    where: str | None = None

    @property
    def cycles(self) -> list[Cycle]:
        return [Cycle(1, state) for state in self.states]

    def sentence(self, files: str) -> str:
        return _census(self, files, "fixed point")


class Holds(Record, frozen=True, tag="prove", tag_field="command"):
    """Without a formula, the file is an AIGER circuit and the claim is that it is safe."""

    always: str | None = None
    ends_in: str | None = None
    assume: str | None = None

    def __post_init__(self) -> None:
        if None not in (self.always, self.ends_in):
            raise ValueError("`always` and `ends_in` are two claims")
        if self.is_of_circuit and self.assume is not None:
            raise ValueError("`assume` needs `always` or `ends_in`")

    @property
    def is_of_circuit(self) -> bool:
        return self.always is None and self.ends_in is None

    def sentence(self, files: str) -> str:
        starts = _starts(False, self.assume)
        if self.always is not None:
            return f"{files} has {_quoted(self.always)} in every output round{starts}"
        if self.ends_in is not None:
            return f"{files} has {_quoted(self.ends_in)} throughout every attractor{starts}"
        return f"{files} never has a bad signal"


def _census(claim: Attractors | FixedPoints, files: str, what: str) -> str:
    count, starts = len(claim.cycles), _starts(claim.all_states, claim.assume)
    where = "" if claim.where is None else f" with {_quoted(claim.where)}"
    return f"{files} reaches exactly {count:,} {what}{'s' * (count != 1)}{where}{starts}"


def _starts(all_states: bool, assume: str | None) -> str:
    if assume is None:
        return ", from all states" * all_states
    return f", from {'all states' if all_states else 'the inputs'} with {_quoted(assume)}"


def _quoted(formula: str) -> str:
    return in_sentence(formula, "`")


def in_sentence(text: str, mark: str = "") -> str:
    """A certificate's text for a claim's sentence, between marks or else escaped. A line break, a
    control character or a backquote could make the sentence seem to say more than is checked, and
    so could several words without marks.
    """
    mark = "`" if " " in text else mark
    return f"{mark}{text}{mark}" if text.isprintable() and "`" not in text else repr(text)


Claim = Equivalent | Halts | Computes | IsUnit | Transient | Attractors | FixedPoints | Holds


class File(Record, frozen=True):
    """A file inside a certificate. It has `text`, or else `packed`: its bytes in xz and then
    base64.
    """

    name: str
    text: str | None = None
    fix: dict[str, str] = {}
    packed: str | None = None

    @classmethod
    def of(cls, name: str, content: str | bytes, fix: dict[str, str]) -> Self:
        if isinstance(content, str) and len(content) <= _MOST_PLAIN_BYTES:
            return cls(name, content, fix)
        return cls(
            name, None, fix, _packed(content.encode() if isinstance(content, str) else content)
        )

    def data(self) -> bytes:
        if self.text is not None and self.packed is None:
            return self.text.encode()
        if self.packed is not None and self.text is None:
            return _unpacked(self.packed, self.name)
        raise Rejected(f"{self.name} must have either `text` or `packed`")

    def source(self) -> Source:
        try:
            return Source.of_text(self.name, self.data().decode())
        except UnicodeDecodeError:
            raise Rejected(f"its copy of {self.name} is not UTF-8") from None


class FileFacts(Record, frozen=True):
    """The facts about one file."""

    # For some nodes, all the values that they ever have.
    values: dict[str, list[str]] = {}
    # Predicates that a step follows only from the round in which it knows all that they read.
    wires: list[str] = []
    # For operations, as `lemma_key` spells them, BNL rules that compute them on one-hot forms.
    lemmas: dict[str, str] = {}


class StoredAlignment(Record, frozen=True):
    """The fields of an `Alignment`."""

    start: RoundPair
    step: RoundPair
    early: tuple[RoundPair, ...]
    slots: tuple[RoundPair, ...]


class Invariant(Record, frozen=True):
    # For some bits of the state: "0", "1", or another bit's label, with "!" if it is the opposite.
    equal: dict[str, str] = {}
    # BNL rules whose inputs are labels of bits, and whose printed predicates are all true.
    holds: str | None = None


class Facts(Fact, frozen=True, tag="induction"):
    sides: list[FileFacts]
    # Of an equivalence: how the rounds pair up, or the most rounds that one side waits.
    alignment: StoredAlignment | Whole | None = msgspec.field(default=None, name="timing")
    # Without an invariant, the whole run is unrolled.
    invariant: Invariant | None = None


class Certificate(Record, Generic[F], frozen=True):
    format: int
    claim: Claim
    files: list[File]
    facts: F


def certificate_text(certificate: Certificate[Any]) -> str:
    """The certificate as JSON. It is written in format 1 if that can hold it, so that earlier
    releases can check it.
    """
    content = msgspec.to_builtins(certificate) | {"format": VERSION}
    if len(facts := msgspec.json.encode(content["facts"])) > _MOST_PLAIN_BYTES:
        content["facts"] = _packed(facts)
    elif isinstance(certificate.facts, Facts) and not any(x.packed for x in certificate.files):
        content["format"] = 1
        del content["facts"]["kind"]
    return json.dumps(content, indent=1) + "\n"


def read_certificate(path: str, data: bytes) -> Certificate[dict[str, Any]]:
    """The facts stay JSON, since only the kernel knows their kinds."""
    content = _json(path, data)
    version = content.get("format") if isinstance(content, dict) else None
    if isinstance(version, int) and version > VERSION:
        message = f"it has format {version}, and this release reads up to {VERSION}; upgrade"
        raise InputError(message, path)
    if version not in (1, VERSION):
        raise Rejected("it is no certificate: there is no `format` that we know")
    if isinstance(content.get("facts"), str):
        content["facts"] = _json(path, _unpacked(content["facts"], "`facts`"))
    try:
        return msgspec.convert(content, Certificate[dict[str, Any]])
    except msgspec.ValidationError as error:
        raise Rejected(f"it is malformed: {error}") from None


def _json(path: str, data: bytes) -> Any:
    try:
        content = json.loads("\n".join(decoded(path, data).lines))
        # Half a surrogate pair is JSON, but no text.
        json.dumps(content, ensure_ascii=False).encode()
    except (InputError, ValueError, RecursionError) as error:
        raise Rejected(f"it is cut off, or is no JSON: {error}") from None
    return content


def _packed(data: bytes) -> str:
    return base64.b64encode(lzma.compress(data, preset=2)).decode()


def _unpacked(packed: str, what: str) -> bytes:
    unpacker = lzma.LZMADecompressor(lzma.FORMAT_XZ)
    try:
        data = unpacker.decompress(base64.b64decode(packed, validate=True), MAX_FILE_BYTES)
    except (ValueError, lzma.LZMAError) as error:
        raise Rejected(f"{what} cannot be unpacked: {error}") from None
    if not unpacker.eof or unpacker.unused_data:
        raise Rejected(f"{what} is cut off, overlong, or past {MAX_FILE_BYTES >> 30} GiB unpacked")
    return data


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
