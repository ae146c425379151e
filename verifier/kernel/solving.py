"""One plain SAT call for an obligation. Its UNSAT counts only once a DRAT checker confirms it."""

import contextlib
import subprocess
import tempfile
from pathlib import Path

import dratify
from pysat.solvers import Cadical195

from bnlogic.aig.aig import FALSE
from bnlogic.aig.cnf import clauses_of, dimacs_text
from verifier.errors import InputError, Rejected, Undecided
from verifier.kernel.kind import Obligation

# Where dratify's compiled twin is installed, it does the same work some 15 times as fast.
with contextlib.suppress(ImportError):
    import cdclkit_native

    dratify.register_native(cdclkit_native)

_LONGEST_QUOTE = 200


def discharge(obligation: Obligation, checker: str | None) -> None:
    """Return only if the obligation is met. Raises Rejected if it is not, and Undecided if the
    outside `checker`, which is run as drat-trim is, gives up.
    """
    if obligation.literal == FALSE:
        return
    clauses = clauses_of(obligation.aig, obligation.literal)
    with Cadical195(bootstrap_with=clauses, with_proof=True) as solver:
        if solver.solve():
            raise Rejected(f"it is not true that {obligation.statement}")
        # The solver may leave out the last step, the empty clause.
        proof = "".join(f"{step}\n" for step in [*solver.get_proof(), "0"])
    formula = dimacs_text(clauses)
    if checker is None:
        confirmed = dratify.check_proof(dratify.parse_dimacs(formula), proof).ok
    else:
        confirmed = _confirms(checker, formula, proof)
    if not confirmed:
        raise Rejected(f"the DRAT checker does not confirm that {obligation.statement}")


def _confirms(checker: str, formula: str, proof: str) -> bool:
    """Raises Undecided unless the checker ends by itself, and says either yes or no."""
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, name) for name in ("formula.cnf", "proof.drat")]
        for path, text in zip(paths, (formula, proof), strict=True):
            path.write_text(text, encoding="ascii")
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
