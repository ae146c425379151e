"""The pieces that terminal reports are made of."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from typing import NamedTuple

from bnlogic.numbers.text import compact_text
from verifier.formats.names import quoted
from verifier.results import Cause, CheckResult, Value, Verdict

NOT_HALTING = {
    "cycle": "by round {} the run is in a cycle",
    "early-output": "round {} is an output round, but its state is no fixed point",
    "silent-fixed-point": "the state of round {} is a fixed point, but it is no output round",
}
SENSES = {"in-S": " in S", "in-binary": " in binary"}
LISTED = 24

_EXCERPT = 100


class Headline(NamedTuple):
    """The first line of a report: the verdict as a word in capitals, and what it is about."""

    word: str
    claim: str

    def __str__(self) -> str:
        return f"{self.word}  {self.claim}"

    @classmethod
    def of(cls, verdict: Verdict | None, claim: str, fault: str) -> "Headline":
        """`claim` is the sentence that a proof shows, and `fault` that of a refutation."""
        return {
            Verdict.PROVED: cls("PROVED", claim),
            Verdict.REFUTED: cls("REFUTED", fault),
            Verdict.UNKNOWN: cls("UNKNOWN", f"whether {claim}"),
            None: cls("NOT PROVED", f"whether {claim} was not checked"),
        }[verdict]


class Summary(NamedTuple):
    """A verdict in words, for the terminal and for a page."""

    headline: Headline
    details: Sequence[str]
    notes: Sequence[str]
    # Tables of states, which a page shows as a drawing, and a line that says if some are left out.
    states: Sequence[str] = ()
    omission: Sequence[str] = ()

    def body(self, with_states: bool) -> list[str]:
        states = self.states if with_states else ()
        return [*self.details, *states, *self.omission, *note_lines(self.notes)]


def printable(line: str) -> str:
    if line.isprintable():
        return line
    return "".join(x if x.isprintable() else " " if x.isspace() else "\ufffd" for x in line)


def columns(cell: str) -> int:
    if cell.isascii():
        return len(cell)
    from rich.cells import cell_len

    return cell_len(printable(cell))


def table(rows: list[list[str]], gap: str = "  ") -> Iterator[str]:
    widths = [max(map(columns, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield gap.join(x + " " * (width - columns(x)) for x, width in zip(row, widths, strict=True))


def subject(result: CheckResult, file: str) -> str:
    return file + " (rounded)" * (file in result.rounded)


def method_lines(result: CheckResult) -> Iterator[str]:
    if result.fix:
        yield f"  fixed    {assignments(result.fix.items())}"
    if result.arithmetic is not None:
        yield f"  numbers  {result.arithmetic}"
    if result.verdict is Verdict.PROVED:
        yield f"  method   {result.method}, {result.seconds:.2f} s"
    if result.verdict is Verdict.UNKNOWN:
        yield f"  stopped  {result.method}, {result.seconds:.2f} s"
        yield f"  known    {result.established or 'nothing yet'}"
    if result.certificate is not None:
        yield f"  stored   {result.certificate}"


def count_text(count: int) -> str:
    power = count.bit_length() - 1
    return f"2^{power}" if power > 32 and count == 1 << power else f"{Decimal(count):,f}"


def counted(count: int, noun: str) -> str:
    return f"{count_text(count)} {noun}{'' if count == 1 else 's'}"


def assignments(values: Iterable[tuple[str, Value]]) -> str:
    return listed([f"{quoted(name)} = {text(value)}" for name, value in values])


def input_line(given: Mapping[str, Value]) -> str:
    if len(given) <= LISTED:
        return f"  input    {assignments(given.items()) or 'none'}"
    nonzero = assignments((name, value) for name, value in given.items() if value != 0)
    return f"  input    {f'{nonzero}; every other input is 0' if nonzero else 'all 0'}"


def cause_lines(causes: Sequence[Cause]) -> Iterator[str]:
    for cause in causes:
        place = f"{cause.file}:{cause.line}" if cause.line else cause.file
        yield ""
        yield f"  {place}   {cause.text}"
        yield from (f"  {' ' * len(place)}   {step}" for step in cause.steps)


def excerpt(words: str) -> str:
    return words[:_EXCERPT] + "..." * (len(words) > _EXCERPT)


def listed(items: Sequence[str]) -> str:
    more = f", and {len(items) - LISTED} more" if len(items) > LISTED else ""
    return ", ".join(items[:LISTED]) + more


def note_lines(notes: Sequence[str]) -> Iterator[str]:
    if notes:
        yield ""
    yield from (f"note: {note}" for note in notes)


def text(value: Value) -> str:
    return value if isinstance(value, str) else compact_text(value)
