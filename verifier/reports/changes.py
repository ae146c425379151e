"""What differs between two versions of a model, as terminal text."""

import textwrap
from collections.abc import Iterator

from verifier.formats.names import quoted
from verifier.reports.layout import assignments, excerpt
from verifier.results import Changes

_MOST_NAMES, _MOST_RULES = 1000, 1000


def change_lines(changes: Changes, left: str, right: str) -> Iterator[str]:
    yield from [""] * bool(changes.only_left or changes.only_right)
    for file, names in ((left, changes.only_left), (right, changes.only_right)):
        more = f", and {len(names) - _MOST_NAMES:,} more" * (len(names) > _MOST_NAMES)
        words = f"only in {file}: {', '.join(map(quoted, names[:_MOST_NAMES]))}{more}"
        lines = textwrap.wrap(
            words, 98, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
        )
        yield from (f"  {line}" for line in lines if names)
    for change in changes.rules[:_MOST_RULES]:
        yield ""
        where = f", as where {assignments(change.state.items())}" if change.state else ""
        yield f"  changed  {quoted(change.name)}{where}"
        for file, line, rule in zip(
            (left, right), change.lines, (change.left, change.right), strict=True
        ):
            yield f"           {file}{f':{line}' if line else ''}   {excerpt(rule)}"
    if len(changes.rules) > _MOST_RULES:
        yield f"  and {len(changes.rules) - _MOST_RULES:,} more rules have changed"
