"""Tables as CSV."""

import csv
import io
from collections.abc import Iterable, Sequence


def csv_text(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """A title that a spreadsheet would run as a formula gets an apostrophe, which keeps it text."""
    text = io.StringIO()
    titles = ["'" * x.lstrip().startswith(("=", "+", "-", "@")) + x for x in header]
    csv.writer(text, lineterminator="\n").writerows([titles, *rows])
    return text.getvalue()
