"""A result as a cell of a notebook shows it."""

from html import escape

from verifier.reports import html, terminal
from verifier.results import AttractorsResult, FixedPointsResult

_COLOURS = {"proved": "#17703a", "refuted": "#b3261e", "unknown": "#8a5a00"}


def cell(result: object) -> str:
    """The terminal's text with a coloured verdict, and a heat map in the place of listed states.

    Its styles are inline, since a notebook shares one page among its cells.
    """
    colour = _COLOURS.get(str(getattr(result, "verdict", None)))
    heat = (
        html.heat_map(result) if isinstance(result, AttractorsResult | FixedPointsResult) else None
    )
    if heat is None:
        first, _, rest = terminal.render(result).partition("\n")
    else:
        words = html.wording(result)
        first, rest = f"{words['word']}  {words['claim']}", f"\n{words['summary']}"
    head = f'<b style="color: {colour}">{escape(first)}</b>' if colour else escape(first)
    drawing = html.render("cell.html", heat=heat) if heat else ""
    return f"<div><pre>{head}\n{escape(rest)}</pre>{drawing}</div>"
