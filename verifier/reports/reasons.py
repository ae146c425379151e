"""A reason for a decision in words, and drawn over the input where that is an image."""

from collections.abc import Iterable, Iterator, Mapping
from decimal import Context
from fractions import Fraction
from typing import NamedTuple

from bnlogic.numbers.rounding import round_into
from verifier.formats.images import ImageLayout
from verifier.formats.names import quoted
from verifier.reports.layout import (
    LISTED,
    Headline,
    Summary,
    assignments,
    counted,
    excerpt,
    listed,
    method_lines,
    subject,
    text,
)
from verifier.results import ExplainResult, Value, Verdict

_IN_THE_HEADLINE, _WITNESSES, _CHANGES = 6, 12, 6
_MOST_DIGITS = 17


def reason_summary(result: ExplainResult) -> Summary:
    file = subject(result, result.file)
    if result.verdict is not Verdict.PROVED:
        headline = Headline("UNKNOWN", f"what {file} decides on this input, and why")
        return Summary(headline, list(method_lines(result)), result.notes)
    claim = f"{file} {excerpt(result.decision or '')} {_because(result)}"
    details = [*_reason_lines(result), *method_lines(result), *_witness_lines(result)]
    return Summary(Headline("PROVED", claim), details, result.notes)


def _because(result: ExplainResult) -> str:
    if not result.reason:
        return f"on all inputs {_region(result)}".rstrip()
    if len(result.reason) > _IN_THE_HEADLINE:
        return f"because of {len(result.reason):,} of its {counted(len(result.input), 'input')}"
    *others, last = (
        f"{quoted(name)} = {text(_short(result, value))}" for name, value in result.reason.items()
    )
    return f"because {', '.join(others)}{' and ' * bool(others)}{last}"


def _region(result: ExplainResult) -> str:
    parts = ["within the ranges of the table's columns"] * result.within_columns
    if result.radius is not None:
        parts.append(f"within {text(result.radius)} of the given values")
    if result.range is not None:
        parts.append(f"from {text(result.range[0])} to {text(result.range[1])}")
    if result.assume is not None:
        parts.append(f"where {excerpt(result.assume)}")
    return ", ".join(parts)


def _reason_lines(result: ExplainResult) -> Iterator[str]:
    count, total = len(result.reason), len(result.input)
    if result.reason:
        quality = "none can be left out" if result.minimal else "perhaps some can be left out"
        quality = "no reason has fewer" if result.smallest else quality
        yield f"  reason   {count:,} of {counted(total, 'input')}, and {quality}"
    if count > _IN_THE_HEADLINE:
        yield f"           {_assignments(result, result.reason.items())}"
    if result.doubtful:
        yield f"  doubtful {listed(list(map(quoted, result.doubtful)))}"
    if count and (count < total or _region(result)):
        yield f"  free     an input that is not kept may be anything {_region(result)}".rstrip()
    if (contrast := result.contrast) is not None:
        changes = _assignments(result, contrast.changed.items())
        yield f"  contrast with {changes} it {contrast.instead}"
        if not contrast.minimal:
            yield "           perhaps fewer of these inputs are enough"


def _witness_lines(result: ExplainResult) -> Iterator[str]:
    if result.witnesses:
        yield ""
    for name, witness in list(result.witnesses.items())[:_WITNESSES]:
        changes = [(name, witness[name])]
        changes += (
            (x, value) for x, value in witness.items() if x != name and value != result.input[x]
        )
        more = len(changes) - _CHANGES
        rest = f" and {counted(more, 'more change')}" if more > 0 else ""
        shown = _assignments(result, changes[:_CHANGES])
        yield f"  needed   with {shown}{rest} it {result.instead[name]}"
    if len(result.witnesses) > _WITNESSES:
        yield f"           and {len(result.witnesses) - _WITNESSES:,} more, which --json lists"


def _assignments(result: ExplainResult, values: Iterable[tuple[str, Value]]) -> str:
    shown = [(name, _short(result, x) if at < LISTED else x) for at, (name, x) in enumerate(values)]
    return assignments(shown)


def _short(result: ExplainResult, value: Value) -> Value:
    """The decimal with the fewest digits that `--input` would round to this value."""
    if result._system is None or isinstance(value, str):
        return value
    for digits in range(1, _MOST_DIGITS + 1):
        decimal = Fraction(Context(prec=digits).divide(value.numerator, value.denominator))
        if round_into(result._system, decimal) == value:
            return decimal
    return value


class Pixel(NamedTuple):
    row: int
    column: int
    colour: str
    # The mark's class in the page's style, or nothing.
    mark: str


class Picture(NamedTuple):
    title: str
    height: int
    width: int
    pixels: list[Pixel]


def pictures(result: ExplainResult) -> list[Picture]:
    """The input, the reason over it, and any contrast. It is empty unless the input is an image."""
    if result._image is None:
        return []
    layout, names = ImageLayout(*result._image), list(result.input)
    levels = [float(x) for x in result.input.values()]
    low, high = map(float, result.range or (min(levels), max(levels)))

    def picture(title: str, values: Mapping[str, Value], marks: Mapping[str, str]) -> Picture:
        pixels = []
        for row in range(layout.height):
            for column in range(layout.width):
                own = [names[x] for x in layout.inputs_at(row, column)]
                shares = [(float(values[x]) - low) / ((high - low) or 1) for x in own]
                colour = "".join(f"{round(255 * min(max(x, 0), 1)):02x}" for x in shares)
                mark = max(marks.get(name, "") for name in own)
                pixels.append(Pixel(row, column, "#" + colour * (3 // len(own)), mark))
        return Picture(title, layout.height, layout.width, pixels)

    marks = dict.fromkeys(result.reason, "needed") | dict.fromkeys(result.doubtful, "doubtful")
    drawn = [picture("the input", result.input, {}), picture("the reason", result.input, marks)]
    if (contrast := result.contrast) is not None:
        changed = dict.fromkeys(contrast.changed, "changed")
        drawn.append(picture("the contrast", contrast.input, changed))
    return drawn
