"""One numbered trial of the provers. Its number decides all that is random in it."""

import contextlib
import random
import signal
import traceback
from collections import Counter
from functools import partial
from unittest import mock

from bnlogic.numbers.ieee import FORMATS
from fuzz import asking
from fuzz.cases import random_case, truth_of
from fuzz.shrinking import shrunk, write_spec
from generators import TINY_FORMATS
from verifier.engines.solvers.bdd import Manager
from verifier.runtime import effort
from verifier.runtime.hosting import own_process

_ENGINE_SECONDS = 0.25


class OutOfTime(BaseException):
    pass


@contextlib.contextmanager
def processor_time(seconds):
    def stop(_, frame):
        # An exception in a solver's finaliser would be swallowed, so the next tick does it.
        if frame.f_code.co_name not in ("__del__", "delete"):
            raise OutOfTime

    signal.signal(signal.SIGPROF, stop)
    signal.setitimer(signal.ITIMER_PROF, seconds, 0.01)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def trial(number, kinds, command_share, folder):
    """Counts of what happened. A failure is written into `folder`."""
    rng = random.Random(f"case {number}")
    with mock.patch.dict(FORMATS, TINY_FORMATS), own_process():
        case, truth = random_case(rng, kinds)
        tally = Counter({f"case: {case.kind}, {truth['verdict']}": 1})
        with effort.limited(simulation=rng.random() >= 0.5):
            choice, whole = rng.choice(asking.CHOICES), rng.random() < command_share
            askers = _askers(case, truth, choice)
            for name in list(askers)[: None if whole or len(askers) == 1 else -1]:
                outcome, _ = _judged(askers[name], truth)
                tally[f"{name}: {outcome}"] += 1
                if outcome.startswith("FAILED"):
                    _record(folder / str(number), case, name, choice, outcome)
                    break
    return tally


def _askers(case, truth, choice):
    """The whole command comes last."""
    try:
        engines = {name: partial(_briefly, x) for name, x in asking.engines(case, truth).items()}
    except Exception:
        engines = {"lowering": partial(asking.engines, case, truth)}
    return engines | {f"verify --engine {choice}": partial(asking.command, case, choice)}


def _briefly(engine):
    # Setting up a BDD manager of the usual size would take longer than the case.
    small = mock.patch.object(Manager.__init__, "__defaults__", (True,))
    with small, contextlib.suppress(OutOfTime), processor_time(_ENGINE_SECONDS):
        return engine()
    return None


def _judged(asker, truth):
    try:
        answer = asker()
    except Exception as error:
        return f"FAILED with {type(error).__name__}", traceback.format_exc()
    if answer is None:
        return "no answer", ""
    wrong = {x: answer.get(x) for x in truth if x[0] != "_" and answer.get(x) != truth[x]}
    return ("FAILED with a wrong answer", str(wrong)) if wrong else ("right", "")


def _record(folder, case, name, choice, outcome):
    def judged(candidate):
        truth = truth_of(candidate)
        return _judged(_askers(candidate, truth, choice)[name], truth)

    def fails(candidate):
        with contextlib.suppress(Exception):
            return judged(candidate)[0] == outcome
        return False

    case = shrunk(case, fails)
    complaint = f"{name} {outcome}\n{judged(case)[1]}"
    write_spec(folder, case, truth_of(case), asking.CHOICES, complaint)
