"""Results as one page of HTML, with no script and nothing fetched."""

import shlex
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import jinja2

from verifier.evidence.excerpt import Excerpt, Row
from verifier.reports import drawings, reasons, suite
from verifier.reports.changes import change_lines
from verifier.reports.layout import printable, text
from verifier.reports.verdicts import summary
from verifier.results import (
    Attractor,
    AttractorsResult,
    CheckResult,
    EquivResult,
    ExplainResult,
    FixedPointsResult,
    SuiteResult,
)

_SUMMARY_LINES = 60


class AlignedRow(NamedTuple):
    number: int
    sides: list[Row | None]


def page(result: CheckResult, excerpts: Sequence[Excerpt] | None = None) -> str:
    if isinstance(result, SuiteResult):
        word, claim = map(printable, suite.suite_headline(result))
        return framed(claim, render("suite.html", result=result, word=word, claim=claim))
    words = wording(result)
    pair = result.counterexample if isinstance(result, EquivResult) else None
    body = render(
        "check.html",
        **words,
        result=result,
        pair=pair,
        changes=_changes(result),
        aligned=_aligned(excerpts, pair.index) if pair and excerpts else None,
        excerpts=excerpts or (),
        heat=heat_map(result),
        pictures=reasons.pictures(result) if isinstance(result, ExplainResult) else (),
        basins=drawings.basins(result) if isinstance(result, AttractorsResult) else None,
    )
    return framed(words["claim"], body)


def framed(title: str, body: str) -> str:
    return render("page.html", title=title, body=body)


def section_in(whole_page: str) -> str:
    """Return the body of a page that `page` has made, without its frame."""
    return whole_page.partition("<main>")[2].rpartition("</main>")[0]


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


def wording(result: object) -> dict[str, str]:
    """The values of `word`, `claim` and `summary` in a template."""
    verdict = summary(result)
    lines = verdict.body(with_states=False)[:_SUMMARY_LINES]
    return {
        "word": verdict.headline.word,
        "claim": printable(verdict.headline.claim).rstrip(),
        "summary": "\n".join(printable(x).rstrip().removeprefix("  ") for x in lines).strip("\n"),
    }


def heat_map(result: object) -> drawings.HeatMap | None:
    if isinstance(result, FixedPointsResult):
        return drawings.heat_map([Attractor(1, (state,), None) for state in result.states])
    return drawings.heat_map(result.attractors) if isinstance(result, AttractorsResult) else None


def _changes(result: CheckResult) -> str:
    if not isinstance(result, EquivResult) or result.changes is None:
        return ""
    lines = change_lines(result.changes, result.left, result.right)
    return "\n".join(printable(line).removeprefix("  ") for line in lines).strip("\n")


def _aligned(excerpts: Sequence[Excerpt], last: int) -> list[AlignedRow]:
    known = [dict(enumerate(excerpt.outputs, excerpt.first_output)) for excerpt in excerpts]
    first = max(excerpt.first_output for excerpt in excerpts)
    numbers = [*sorted(x for x in known[0].keys() & known[1] if first <= x < last), last]
    return [AlignedRow(x, [side.get(x) for side in known]) for x in numbers]
