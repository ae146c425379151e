"""The numbers of a file that its system lacks: they are rounded, and one note tells of them."""

from bnlogic.numbers.ieee import AnySystem, is_finite, real
from bnlogic.numbers.rounding import round_into
from bnlogic.numbers.system import Number
from bnlogic.numbers.text import compact_text
from verifier.formats.files import Source

_SHOWN = 3


def constant_of(system: AnySystem, written: Number) -> Number:
    """A rule's numbers are finite, and their zero has no sign. Raises ValueError."""
    if not is_finite(member := round_into(system, written)):
        raise ValueError(f"{compact_text(written)[:60]} is past the greatest number in {system}")
    return real(member)


class RoundedNumbers:
    def __init__(self, source: Source) -> None:
        self._source = source
        # What each number became, and the line of its first use.
        self._changed: dict[Number, tuple[Number, int]] = {}

    def member(self, system: AnySystem, line: int, written: Number) -> Number:
        if written in (0, 1):
            return int(written)
        try:
            member = constant_of(system, written)
        except ValueError as error:
            raise self._source.error(str(error), line, 1) from None
        if member != written:
            self._changed.setdefault(written, (member, line))
        return member

    def note(self, system: AnySystem) -> None:
        if not self._changed:
            return
        changes = [
            f"{compact_text(written)} became {compact_text(member)} (line {line})"
            for written, (member, line) in list(self._changed.items())[:_SHOWN]
        ]
        if more := len(self._changed) - len(changes):
            changes.append(f"and {more} more")
        self._source.notes.append(
            f"{self._source.name}: numbers were rounded into {system}: {', '.join(changes)}"
        )
