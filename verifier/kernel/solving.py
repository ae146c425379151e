"""One plain SAT call for an obligation. Its UNSAT counts only once a DRAT checker confirms it."""

import contextlib
import subprocess
import tempfile
from pathlib import Path

import dratify
from pysat.solvers import Cadical195

from bnlogic.aig.aig import FALSE
from bnlogic.aig.cnf import clauses_of, dimacs_text
from verifier.errors import InputError, Rejected
from verifier.kernel.obligations import Obligation

# Where dratify's compiled twin is installed, it does the same work some 15 times as fast.
with contextlib.suppress(ImportError):
    import cdclkit_native

    dratify.register_native(cdclkit_native)

# A checker that is killed, as for lack of memory, has rejected nothing. A shell adds 128.
_KILLED = -9, 128 + 9


def discharge(obligation: Obligation, checker: str | None) -> None:
    """Raises Rejected unless the obligation is met. `checker` is run as drat-trim is."""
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
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, name) for name in ("formula.cnf", "proof.drat")]
        for path, text in zip(paths, (formula, proof), strict=True):
            path.write_text(text, encoding="ascii")
        try:
            done = subprocess.run([checker, *paths], stdin=subprocess.DEVNULL, capture_output=True)
        except OSError as error:
            raise InputError(f"cannot be run: {error.strerror}", checker) from None
    if done.returncode in _KILLED:
        raise MemoryError
    # drat-trim's exit status differs between its releases, and its line does not.
    return done.returncode >= 0 and b"s VERIFIED" in map(bytes.strip, done.stdout.splitlines())
