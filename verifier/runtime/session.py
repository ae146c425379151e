"""A question while it is being decided."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Generic, TypeVar

from verifier.errors import GaveUp
from verifier.results import CheckResult, Verdict
from verifier.runtime.supervision import Channel

Q_co = TypeVar("Q_co", covariant=True)
R = TypeVar("R", bound=CheckResult)


class Session(Channel[R], Generic[Q_co, R]):
    """The request, the progress and what is established so far, in the check's own process.

    `result` is always the last that was published, which is what the user gets after a timeout.
    """

    def __init__(self, request: Q_co, draft: R, channel: Channel[R]) -> None:
        super().__init__(channel.send)
        self.request, self.result = request, draft

    def publish(self, result: R, attached: Mapping[str, object] | None = None) -> None:
        """A verdict takes the place of what was established on the way to it."""
        if result.verdict is not Verdict.UNKNOWN:
            result = replace(result, established=None)
        super().publish(result, attached)
        if result.verdict not in (None, self.result.verdict):
            self.progress(f"{result.verdict}; working out the details")
        elif result.established not in (None, self.result.established):
            self.progress(str(result.established))
        self.result = result

    def establish(self, statement: str) -> None:
        """The statement has been proved on the way, and is reported if no verdict comes."""
        self.publish(replace(self.result, established=statement))

    def note(self, *notes: str) -> None:
        self.publish(replace(self.result, notes=(*self.result.notes, *notes)))

    def give_up(self, answer: GaveUp) -> None:
        self.publish(gave_up(self.result, answer))

    @contextmanager
    def reading(self, paths: Sequence[str]) -> Iterator[list[str]]:
        """The readers' notes join the result at the end of the block."""
        with super().reading(paths) as notes:
            yield notes
        self.note(*notes)


def gave_up(result: R, answer: GaveUp) -> R:
    return replace(result, method="every engine gave up", notes=(*result.notes, answer.reason))
