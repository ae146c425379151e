"""A DRAT checker of the user's choice, which is run as drat-trim is."""

import subprocess
import tempfile
from pathlib import Path

from verifier.errors import InputError, Undecided

_LONGEST_QUOTE = 200


def confirms(checker: str, formula: bytes, proof: bytes) -> bool:
    """Raises Undecided unless the checker ends by itself, and says either yes or no."""
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, name) for name in ("formula.cnf", "proof.drat")]
        for path, data in zip(paths, (formula, proof), strict=True):
            path.write_bytes(data)
        try:
            done = subprocess.run(
                [checker, *paths], stdin=subprocess.DEVNULL, capture_output=True, errors="replace"
            )
        except OSError as error:
            raise InputError(f"cannot be run: {error.strerror}", checker) from None
    # drat-trim's exit status differs between its releases, and its `s` line does not.
    lines = [line.strip() for line in done.stdout.splitlines()]
    answers = {line for line in lines if line.startswith("s ")}
    # A shell reports a signal as 128 plus its number. 255 is C's `exit(-1)`.
    killed = done.returncode < 0 or 128 < done.returncode < 255
    if not killed and answers in ({"s VERIFIED"}, {"s NOT VERIFIED"}):
        return answers == {"s VERIFIED"}
    said = sorted(answers) or done.stderr.strip().splitlines() or list(filter(None, lines))
    ending = "was killed" if killed else f"gave no verdict, and exit status {done.returncode}"
    quote = f": {said[-1][:_LONGEST_QUOTE]}" if said else ""
    raise Undecided(f"the checker {Path(checker).name} {ending}{quote}")
