"""The portfolio: induction first, then the complete engines side by side, until one answers."""

import time
from collections.abc import Callable, Collection
from functools import partial
from importlib import import_module
from itertools import islice

from bnlogic.aig.transition import TransitionSystem
from verifier.engines.safety import latch_correspondence
from verifier.engines.solvers import simulation
from verifier.engines.solvers.answers import Answer, DepthReport, Engine, Safe, Unsafe
from verifier.engines.solvers.choice import EngineChoice, prover_for
from verifier.errors import GaveUp, ToolFault
from verifier.runtime.workers import Pool, Race, give_way

# Modules of this package with a `check`, and the seconds by which each starts late. Most questions
# are over before the later ones have been loaded.
_STAGGER = {"simulation": 0.0, "bmc": 0.0, "pdr": 0.05, "k_induction": 0.2, "reachability": 0.3}
_MODULES = {"simulation": simulation.__name__}
INDUCTION = "correspondence"
_MEMBERS = {
    EngineChoice.AUTO: (INDUCTION, *_STAGGER),
    EngineChoice.SAT: (INDUCTION, "bmc", "pdr", "k_induction"),
    EngineChoice.BDD: (INDUCTION, "reachability"),
}
_SECONDS_BETWEEN_REPORTS = 0.1
_WORTH_A_RESTART = 0.9
_NICENESS = 5


def head_start(size: int) -> float:
    """How long a cheap method has the machine to itself, on a circuit of this size."""
    return 0.5 + size / 20_000


class Portfolio:
    """Works on one system while its pool runs, until `answer` is set."""

    def __init__(
        self,
        pool: Pool,
        system: TransitionSystem,
        choice: EngineChoice,
        on_depth: DepthReport = lambda _: None,
        without: Collection[str] = (),
    ) -> None:
        self._system, self._on_depth = system, on_depth
        self._race = Race[Safe | Unsafe](pool)
        self._members = [name for name in _MEMBERS[choice] if name not in without]
        self._safe_depth = 0
        self._is_audited = False
        # The size of the system that the engines have, and when they first started or will start.
        self._engines_size = system.size
        self._first_start = time.monotonic()
        if INDUCTION in self._members:
            work, alone = partial(_reduce, system, choice), partial(self._reduced, system)
            self._race.enter(INDUCTION, work, 0, self._reduced, alone)
            self._first_start += head_start(system.size)
        self._enter_engines(system)

    @property
    def answer(self) -> Answer | None:
        """The answer, or None while the race is on. A counterexample has been simulated before it
        is given.
        """
        if self._race.outcome is None:
            return None
        answer = self._race.outcome[1]
        if isinstance(answer, Unsafe) and not self._is_audited:
            self._audit(answer)
            self._is_audited = True
        return answer

    @property
    def winner(self) -> str:
        """The member that gave the answer."""
        return self._race.outcome[0] if self._race.outcome else ""

    def _reduced(self, smaller: TransitionSystem) -> None:
        """Engines that are at work start again only on a system that is clearly smaller."""
        now = time.monotonic()
        if now < self._first_start or smaller.size < _WORTH_A_RESTART * self._engines_size:
            self._first_start = min(self._first_start, now)
            self._enter_engines(smaller)

    def _enter_engines(self, system: TransitionSystem) -> None:
        self._engines_size = system.size
        for name in self._members:
            if name != INDUCTION:
                late = max(0, self._first_start + _STAGGER[name] - time.monotonic())
                self._race.enter(name, partial(_check, name, system), late, self._deepened)

    def _deepened(self, depth: int) -> None:
        if depth > self._safe_depth:
            self._safe_depth = depth
            self._on_depth(depth)

    def _audit(self, answer: Unsafe) -> None:
        if answer.depth < self._safe_depth:
            raise ToolFault(f"the engines disagree about depth {answer.depth}")
        run = simulation.frames(self._system, simulation.Batch(answer.parameters, 1), answer.inputs)
        if not next(islice(run, answer.depth, None))[1]:
            raise ToolFault(f"{answer.method} gave a run that reaches no bad state")


def decide(
    system: TransitionSystem, choice: EngineChoice, on_depth: DepthReport = lambda _: None
) -> Answer:
    with Pool() as pool:
        portfolio = Portfolio(pool, system, choice, on_depth)
        pool.run(lambda: portfolio.answer)
    assert portfolio.answer is not None
    return portfolio.answer


def _reduce(
    system: TransitionSystem, choice: EngineChoice, report: Callable[[TransitionSystem], None]
) -> Answer:
    """Merge equal latches and then equal gates, and report each smaller system. All have the same
    runs.
    """
    found = latch_correspondence.reduce(system, prover_for(choice))
    if not isinstance(found, TransitionSystem):
        return found
    report(found)
    if choice is EngineChoice.BDD:
        return GaveUp("no latches correspond")
    from verifier.engines.safety import signal_correspondence

    return signal_correspondence.reduce(found, report)


def _check(name: str, system: TransitionSystem, report: DepthReport) -> Answer:
    if system.input_count and name != "pdr":
        # With free inputs PDR decides the most, so it and the reduction get a core each.
        give_way(_NICENESS)
    engine: Engine = import_module(_MODULES.get(name, f"{__package__}.{name}")).check
    last_report = 0.0

    def now_and_then(depth: int) -> None:
        nonlocal last_report
        if depth <= 64 or time.monotonic() - last_report > _SECONDS_BETWEEN_REPORTS:
            last_report = time.monotonic()
            report(depth)

    return engine(system, now_and_then)
