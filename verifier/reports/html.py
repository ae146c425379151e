"""Results as one page of HTML, with no script and nothing fetched."""

import shlex
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import jinja2

from verifier.evidence.excerpt import Excerpt, Row
from verifier.reports import drawings, suite, terminal
from verifier.reports.layout import printable, text
from verifier.results import (
    Attractor,
    AttractorsResult,
    CheckResult,
    EquivResult,
    FixedPointsResult,
    SuiteResult,
)

_SUMMARY_LINES = 60


class AlignedRow(NamedTuple):
    number: int
    sides: list[Row | None]


def page(result: CheckResult, excerpts: Sequence[Excerpt] | None = None) -> str:
    return framed(headline(result)[1], section(result, excerpts))


def framed(title: str, body: str) -> str:
    return render("page.html", title=title, body=body)


def section_in(whole_page: str) -> str:
    """What `page` has put into its frame."""
    return whole_page.partition("<main>")[2].rpartition("</main>")[0]


def section(result: CheckResult, excerpts: Sequence[Excerpt] | None = None) -> str:
    word, claim, summary = headline(result)
    common = {"result": result, "word": word, "claim": claim}
    if isinstance(result, SuiteResult):
        return render("suite.html", **common)
    pair = result.counterexample if isinstance(result, EquivResult) else None
    return render(
        "check.html",
        **common,
        summary=summary,
        pair=pair,
        aligned=_aligned(excerpts, pair.index) if pair and excerpts else None,
        excerpts=excerpts or (),
        heat=drawings.heat_map(_attractors(result)),
        basins=drawings.basins(result) if isinstance(result, AttractorsResult) else None,
    )


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("verifier.reports"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters.update(
        number=text,
        name=printable,
        command=lambda arguments: printable(shlex.join(["verify", *arguments])),
        mark=suite.mark,
        place=suite.place,
        slice_drawing=drawings.slice_drawing,
    )
    return environment


def headline(result: object) -> tuple[str, str, str]:
    """The verdict, the claim, and the terminal's lines after them, up to any table of states."""
    first, *rest = terminal.render(result).split("\n")
    if isinstance(result, SuiteResult):
        first, rest = [first, *rest][-1], []
    if _attractors(result):
        rest = rest[: rest.index("", 1)] + [x for x in rest if x.startswith(("note: ", "  (not"))]
    word, _, claim = first.partition("  ")
    return word, claim, "\n".join(x.removeprefix("  ") for x in rest[:_SUMMARY_LINES]).strip("\n")


def _attractors(result: object) -> Sequence[Attractor]:
    if isinstance(result, FixedPointsResult):
        return [Attractor(1, (state,), None) for state in result.states]
    return result.attractors if isinstance(result, AttractorsResult) else ()


def _aligned(excerpts: Sequence[Excerpt], last: int) -> list[AlignedRow]:
    known = [dict(enumerate(excerpt.outputs, excerpt.first_output)) for excerpt in excerpts]
    first = max(excerpt.first_output for excerpt in excerpts)
    numbers = [*sorted(x for x in known[0].keys() & known[1] if first <= x < last), last]
    return [AlignedRow(x, [side.get(x) for side in known]) for x in numbers]
