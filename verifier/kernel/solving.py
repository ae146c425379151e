"""Meeting obligations. Each is one plain SAT call, whose UNSAT counts only once its proof has been
checked. The work is shared out among the cores.
"""

import io
import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from pysat.solvers import Cadical195

from bnlogic.aig.aig import FALSE, Aig
from bnlogic.aig.cnf import Clauses, clauses_of, dimacs_text
from verifier.errors import GaveUp, InputError, Rejected, Undecided
from verifier.kernel import lrat, outside
from verifier.kernel.kind import Deferred, Obligation, worked_out
from verifier.runtime.effort import Budget
from verifier.runtime.workers import Pool, core_count, work_queue

# More obligations than this share workers, since starting one costs more than a small obligation.
_MOST_WORKERS = 32
# A longer proof is checked on several cores.
_BYTES_FOR_ONE_CORE = Budget("certificates.proof_bytes_for_one_core", 2 * 10**6)
_MOST_SHARES = 4


def discharge_all(
    obligations: Sequence[Obligation | Deferred],
    checker: str | None,
    folder: str | None,
    report: Callable[[int, bool], None],
) -> None:
    """Return only if all are met, and else raise as `discharge` does. `report` gets the position of
    each when it is begun, and again with True when it is met. The formulas and proofs of the n-th
    go into `folder` as obligation-n-1, obligation-n-2, …
    """
    met: set[int] = set()

    def note(news: tuple[int, bool]) -> None:
        met.update([news[0]] if news[1] else [])
        report(*news)

    count = min(len(obligations), _MOST_WORKERS)
    shares = [range(first, len(obligations), count) for first in reversed(range(count))]
    work, stop = partial(_discharge_share, obligations, checker, folder), None
    with Pool() as pool:
        for _, outcome in work_queue(pool, work, shares, note):
            if isinstance(outcome, Rejected):
                raise outcome
            stop = stop or outcome
    if len(met) < len(obligations):
        assert stop is not None
        raise Undecided(stop.reason)


def _discharge_share(
    obligations: Sequence[Obligation | Deferred],
    checker: str | None,
    folder: str | None,
    share: range,
    report: Callable[[tuple[int, bool]], None],
) -> Rejected | None:
    try:
        for at in share:
            report((at, False))
            for part, each in enumerate(_parts(obligations[at]), 1):
                stem = folder and os.path.join(folder, f"obligation-{at + 1}-{part}")
                discharge(each, checker, stem)
            report((at, True))
    except Rejected as error:
        return error
    return None


def _parts(obligation: Obligation | Deferred) -> Iterator[Obligation]:
    try:
        yield from worked_out([obligation])
    except InputError as error:
        raise Rejected(f"what it holds cannot be read: {error}") from None


def discharge(obligation: Obligation, checker: str | None, stem: str | None = None) -> None:
    """Return only if the obligation is met. Raises Rejected if it is not, and Undecided if a worker
    or the outside `checker` gives up. With a `stem`, it writes STEM.cnf and STEM.lrat.
    """
    if obligation.literal == FALSE and stem is None:
        return
    statement, clauses = obligation.statement, clauses_of(obligation.aig, obligation.literal)
    if checker is not None:
        # The solver may leave out the last step, the empty clause.
        proof = _proof(statement, clauses, with_hints=False) + b"0\n"
        if not outside.confirms(checker, dimacs_text(clauses).encode(), proof):
            raise Rejected(f"the DRAT checker does not confirm that {statement}")
    if checker is None or stem is not None:
        proof = _proof(statement, clauses, with_hints=True)
        if fault := _fault(clauses, proof):
            raise Rejected(f"the LRAT checker does not confirm that {statement}: {fault}")
    if stem is not None:
        try:
            Path(f"{stem}.cnf").write_bytes(dimacs_text(clauses).encode())
            Path(f"{stem}.lrat").write_bytes(proof)
        except OSError as error:
            raise InputError(f"--proofs cannot be written: {error.strerror}") from None


def not_vacuous(aig: Aig, admitted: int) -> Deferred:
    """That some input is admitted. Without one any claim is true, and the commands refuse it."""
    return Deferred("some input meets the assumption", partial(_require_input, aig, admitted))


def _require_input(aig: Aig, admitted: int) -> list[Obligation]:
    with Cadical195(bootstrap_with=clauses_of(aig, admitted)) as solver:
        if not solver.solve():
            raise Rejected("no input meets its assumption, so there is nothing to prove")
    return []


def _proof(statement: str, clauses: Clauses, with_hints: bool) -> bytes:
    """CaDiCaL's proof that the clauses are unsatisfiable, as text: LRAT with hints, or DRAT."""
    # python-sat opens the proof before it lets options be set, so they go by the environment.
    options = {"CADICAL_LRAT": str(int(with_hints)), "CADICAL_BINARY": "0"}
    before = {name: os.environ[name] for name in options if name in os.environ}
    os.environ.update(options)
    try:
        solver = Cadical195(with_proof=True)
    finally:
        for name in options:
            del os.environ[name]
        os.environ.update(before)
    # The proof is complete only when the solver is closed, and that closes its own file.
    with open(os.dup(solver.prfile.fileno()), "rb") as file:
        with solver:
            solver.append_formula(clauses)
            if solver.solve():
                raise Rejected(f"it is not true that {statement}")
        file.seek(0)
        return file.read()


def _fault(clauses: Clauses, proof: bytes) -> Rejected | None:
    """What is wrong with an LRAT proof, or None if every share of it has been found valid."""
    count = min(core_count(), _MOST_SHARES) if len(proof) > _BYTES_FOR_ONE_CORE.value else 1
    work = partial(_fault_in_share, clauses, proof, count)
    if count == 1:
        return work(0, None)
    with Pool() as pool:
        for _, outcome in work_queue(pool, work, list(range(count))):
            if isinstance(outcome, GaveUp):
                raise Undecided(outcome.reason)
            if outcome is not None:
                return outcome
    return None


def _fault_in_share(
    clauses: Clauses, proof: bytes, count: int, share: int, _: object
) -> Rejected | None:
    try:
        lrat.check(clauses, io.BytesIO(proof), share, count)
    except Rejected as error:
        return error
    return None
