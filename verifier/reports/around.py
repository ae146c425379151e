"""The verdict of `verify prove --around` in words."""

from collections import Counter
from collections.abc import Iterator
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from fractions import Fraction

from verifier.reports.layout import Headline, Summary, excerpt, method_lines, subject, table, text
from verifier.results import PointResult, ProveResult, Verdict


def around_summary(result: ProveResult, violation: list[str]) -> Summary:
    """The summary of the points. `violation` has the lines of the counterexample."""
    points, file = result.points, subject(result, result.file)
    radius = result.radius
    if radius == "max":
        radii = [x.proved_radius for x in points if x.proved_radius is not None]
        radius = _short(min(radii), ROUND_FLOOR) if len(radii) == len(points) > 0 else "some radius"
    where = f"within {radius} of "
    where += f"each of {len(points):,} points" if len(points) > 1 else str(result.around)
    where += ", inside [{}, {}]".format(*map(text, result.range)) if result.range else ""
    where += f" where {excerpt(result.assume)}" if result.assume else ""
    claim, fault = "keeps its decision", "does not keep its decision"
    if result.always is not None:
        claim, fault = (
            f"{x} {excerpt(result.always)}" for x in ("always has", "does not always have")
        )
    headline = Headline.of(result.verdict, f"{file} {claim} {where}", f"{file} {fault} {where}")
    lines = [*_point_lines(points), *[""] * bool(violation), *violation]
    return Summary(headline, [*lines, *method_lines(result)], result.notes)


def _point_lines(points: tuple[PointResult, ...]) -> Iterator[str]:
    rows = [[f"point {at}", *_cells(each)] for at, each in enumerate(points, 1)]
    filled = [column for column in zip(*rows, strict=True) if any(column)]
    if rows:
        yield from (f"  {line}" for line in table(list(map(list, zip(*filled, strict=True)))))
    if len(points) > 1:
        counts = Counter(each.verdict for each in points)
        yield "  in all   " + ", ".join(f"{counts[x]:,} {x.value}" for x in Verdict if counts[x])


def _cells(point: PointResult) -> list[str]:
    low, high = point.proved_radius, point.refuted_radius
    return [
        "" if point.decision is None else f"decision {point.decision}",
        point.verdict.value,
        "" if low is None else f"up to {_short(low, ROUND_FLOOR)}",
        "" if high is None else f"fails within {_short(high, ROUND_CEILING)}",
    ]


def _short(radius: Fraction | int, rounding: str) -> str:
    """Six digits, rounded to the side on which the statement stays true."""
    return text(Fraction(Context(6, rounding).divide(radius.numerator, radius.denominator)))
