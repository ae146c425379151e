"""Proofs as assertions, for any test framework."""

import os
from typing import Any

from verifier.api.arguments import checked
from verifier.commands.equiv import equiv
from verifier.reports import terminal
from verifier.results import EquivResult, Verdict


def assert_equivalent(
    left: str | os.PathLike[str], right: str | os.PathLike[str], **options: Any
) -> EquivResult:
    """Raise AssertionError, with the report as its message, unless the two files are proved
    equivalent. The options are those of `equiv`.
    """
    __tracebackhide__ = True
    result = checked(equiv)(left, right, **options)
    if result.verdict is not Verdict.PROVED:
        raise AssertionError(terminal.render(result))
    return result
