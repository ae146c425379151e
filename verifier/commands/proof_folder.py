"""The folder of `recheck --proofs`. Proofs can be too large to hold in memory together, so they are
written into a hidden folder inside it, and moved out only if the certificate is accepted.
"""

import os
import re
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from verifier.errors import InputError

_INDEX = "obligations.txt"
_OURS = re.compile(r"obligation-(\d+)-(\d+)\.(cnf|lrat)")


@contextmanager
def staging(folder: str) -> Iterator[str]:
    """A new folder inside `folder`. That is made if need be, and stays only if it is filled."""
    is_new = not os.path.lexists(folder)
    with _writing(folder):
        if not is_new and not os.path.isdir(folder):
            raise InputError("cannot be written: it is no folder", folder)
        os.makedirs(folder, exist_ok=True)
        staged = tempfile.TemporaryDirectory(prefix=".verify-", dir=os.path.abspath(folder))
    try:
        with staged as path:
            yield path
    finally:
        if is_new:
            with suppress(OSError):
                os.rmdir(folder)


def write_index(staged: str, claim: str, statements: Sequence[str]) -> None:
    parts: dict[int, list[int]] = defaultdict(list)
    for match in filter(None, map(_OURS.fullmatch, os.listdir(staged))):
        parts[int(match[1])] += [int(match[2])] * (match[3] == "cnf")
    lines = [f"claim\t{claim}"]
    for number, statement in enumerate(statements, 1):
        names = [f"obligation-{number}-{part}" for part in sorted(parts[number])]
        lines += (f"{name}\t{statement}" for name in names or ["no formula"])
    with _writing(os.path.dirname(staged)):
        Path(staged, _INDEX).write_text("\n".join(lines) + "\n", encoding="utf-8")


def deliver(staged: str, folder: str) -> int:
    """Put the staged files in the place of an earlier run's. Returns the number of formulas."""
    with _writing(folder):
        for name in filter(_OURS.fullmatch, os.listdir(folder)):
            os.remove(os.path.join(folder, name))
        names = os.listdir(staged)
        for name in names:
            os.replace(os.path.join(staged, name), os.path.join(folder, name))
    return sum(name.endswith(".cnf") for name in names)


@contextmanager
def _writing(folder: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or str(error)
        raise InputError(f"cannot be written: {reason.lower()}", folder) from None
