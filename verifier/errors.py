"""The ways in which work ends without a proof or a counterexample."""

from dataclasses import dataclass, replace


@dataclass(eq=False)
class InputError(Exception):
    """A file or an argument is wrong. Lines and columns count from 1; `text` is the line."""

    message: str
    file: str | None = None
    line: int | None = None
    column: int | None = None
    text: str | None = None

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line, self.column) if part)
        return f"{place}: {self.message}" if place else self.message

    def within(self, context: str) -> "InputError":
        """The same error, with the part of the file that it belongs to."""
        return replace(self, message=f"{context}: {self.message}")

    def __reduce__(self) -> tuple[type["InputError"], tuple[object, ...]]:
        return InputError, (self.message, self.file, self.line, self.column, self.text)


class ToolFault(Exception):
    """The tool caught itself in an error, such as a counterexample that does not replay."""


class NotProved(AssertionError):
    """`require` has met a result that is not proved. The text is its report."""

    def __init__(self, report: str, result: object = None) -> None:
        super().__init__(report)
        self.result = result


NO_REPLAY = "an engine's counterexample does not replay in the plain simulator"


class Rejected(Exception):
    """A certificate does not prove its claim. The text says why."""


class Undecided(Exception):
    """Raised anywhere in a check, it ends in `unknown` with this reason. A worker that raises it
    answers `GaveUp(reason)`, so the other engines of a race go on.
    """

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason


@dataclass(frozen=True)
class GaveUp:
    """An engine's answer when it has neither a proof nor a counterexample."""

    reason: str
