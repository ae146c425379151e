"""Proves the induction's obligations, and mends the guesses that a counterexample shows wrong."""

from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from functools import cached_property, partial
from itertools import count
from typing import NamedTuple

from bnlogic.numbers.system import Number
from verifier.checks.equivalence.outcomes import Settings
from verifier.checks.equivalence.translation.cut_points import CutPoints
from verifier.checks.equivalence.translation.local_proofs import Failure, LocalProver
from verifier.checks.equivalence.translation.obligations import Duty, Induction, StepObligation
from verifier.checks.equivalence.translation.problem import Claims
from verifier.checks.equivalence.translation.scopes import Scope
from verifier.checks.equivalence.translation.windows import Window, Windows
from verifier.errors import GaveUp, Undecided
from verifier.runtime.workers import Pool, work_queue

_OPEN_NAMED = 3
_USUAL_TURNS = 12
# One operation's gates are guessed again at most so often.
_MAX_GUESSES = 24

_LONGER = "Try a longer --timeout, or the same translator in a smaller system"
_JOINED = (
    "The program has no predicates that hold some results, so several operations had to be taken "
    "together. Try it as it was before logic synthesis, or in a smaller system"
)


class Fault(NamedTuple):
    """An obligation that fails in every window. The smallest of them is kept, with its
    counterexample.
    """

    obligation: StepObligation
    scope: Scope
    window: Window
    members: dict[int, Number]


class _Turn(NamedTuple):
    # A guess has changed, so the obligations must be collected again.
    is_mended: bool
    faults: list[Fault]


class _GrowingWindow:
    """The windows of one obligation that have been built. The last is the one to try."""

    def __init__(self, growing: Iterator[tuple[Scope, Window]]) -> None:
        self._growing, self.built = growing, [next(growing)]

    @property
    def current(self) -> Window:
        return self.built[-1][1]

    def grow(self) -> bool:
        larger = next(self._growing, None)
        self.built += [larger] if larger else []
        return larger is not None


class Refinement:
    def __init__(self, claims: Claims, cut_points: CutPoints, settings: Settings) -> None:
        self._claims, self._cut_points, self._settings = claims, cut_points, settings
        self._translation = claims.translation
        self.windows = Windows(self._translation)
        self._prover = LocalProver(self._translation, self.windows, settings.choice)
        self._verdicts: dict[Window, Failure | None] = {}
        self._screened: set[Window] = set()
        self._tried: dict[Hashable, _GrowingWindow] = {}
        self._accepted: set[Hashable] = set()
        self._guesses: Counter[int] = Counter()

    def run(
        self, pool: Pool, on_slow: Callable[[], None], until: Callable[[], object]
    ) -> tuple[Induction, list[Fault]] | None:
        """Return the induction and its faults. It holds if there are none. Where there are, other
        obligations may still be open. None if `until` came true. `on_slow` is called once the work
        may take long.
        """
        for turn in count(1):
            self._settings.progress("collecting the obligations")
            induction = Induction(self._claims)
            windows = {
                x: self._windows_of(x) for x in induction.obligations if x.key not in self._accepted
            }
            if (turned := self._turn(windows, pool, on_slow, until)) is None:
                break
            if not turned.is_mended:
                return induction, turned.faults
            self._cut_points.settle()
            if turn >= _USUAL_TURNS:
                on_slow()
                pool.run(until, 0)
                if until():
                    break
        return None

    def _turn(
        self,
        windows: dict[StepObligation, _GrowingWindow],
        pool: Pool,
        on_slow: Callable[[], None],
        until: Callable[[], object],
    ) -> _Turn | None:
        """Decides windows until all hold, a guess is mended, or an obligation fails for good."""
        while True:
            if failing := [x for x, each in windows.items() if self._screen(each)]:
                turn = self._answer_failures(failing, windows)
                if turn.faults and not turn.is_mended:
                    self._report(windows)
                if turn.faults or turn.is_mended:
                    return turn
                continue
            if not (pending := {x.current for x in windows.values()} - self._verdicts.keys()):
                return _Turn(False, [])
            if not (narrow := {x for x in pending if not self._prover.is_wide(x)}):
                on_slow()
            self._decide(narrow or pending, pool, until, partial(self._report, windows))
            if until():
                return None

    def _answer_failures(
        self, failing: Sequence[StepObligation], windows: dict[StepObligation, _GrowingWindow]
    ) -> _Turn:
        """Give each failing obligation a new guess, or else a larger window, or else make it a
        fault.
        """
        is_mended, faults = False, []
        for obligation in failing:
            if self._mend(obligation, windows[obligation]):
                is_mended = True
            elif not windows[obligation].grow():
                is_mended |= self._wake(obligation)
                faults.append(self._fault(obligation, windows[obligation]))
        return _Turn(is_mended, faults)

    def accept(self, faults: Sequence[Fault]) -> None:
        """Count these faults' obligations as met, since their windows have been proved for the
        members that runs can reach.
        """
        self._accepted.update(x.obligation.key for x in faults)

    def _windows_of(self, obligation: StepObligation) -> _GrowingWindow:
        key = obligation.key
        if key not in self._tried:
            self._tried[key] = _GrowingWindow(self.windows.growing(self._claims, obligation))
        return self._tried[key]

    def _screen(self, windows: _GrowingWindow) -> bool:
        """Whether the last window is known to fail, after all that can be done at once."""
        scope, window = windows.built[-1]
        if window not in self._screened:
            self._screened.add(window)
            self._settings.progress(f"trying window {len(self._screened):,}")
            known = self._members(*windows.built[-2]) if len(windows.built) > 1 else {}
            hint = {at: known[x] for at, x in enumerate(scope.values) if x in known}
            if self._prover.is_quick(window):
                self._verdicts[window] = self._prover.decide(window)
            elif (failure := self._prover.refute(window, hint)) is not None:
                self._verdicts[window] = failure
            elif self._prover.is_wide(window):
                self._verdicts |= self._prover.attempt(window)
        return self._verdicts.get(window) is not None

    def _decide(
        self,
        windows: Collection[Window],
        pool: Pool,
        until: Callable[[], object],
        report: Callable[[], None],
    ) -> None:
        """Decide windows until one fails. The smallest go first, so that an `unknown` leaves few
        open.
        """
        report()
        pending = sorted(windows, key=self._prover.cases, reverse=True)
        for window, verdict in work_queue(
            pool, lambda x, _: self._prover.decide(x), pending, until=until
        ):
            if isinstance(verdict, GaveUp):
                raise Undecided(verdict.reason)
            self._verdicts[window] = verdict
            report()
            if verdict is not None:
                pending.clear()

    def _mend(self, obligation: StepObligation, windows: _GrowingWindow) -> bool:
        """Guesses a value's gates again, with the counterexample among the samples."""
        value, (scope, window) = obligation.value, windows.built[-1]
        if obligation.duty is Duty.QUIET or self._guesses[value] >= _MAX_GUESSES:
            return False
        self._guesses[value] += 1
        return self._cut_points.find_again(value, scope.derived, self._members(scope, window))

    def _wake(self, obligation: StepObligation) -> bool:
        if obligation.duty is Duty.QUIET:
            for literal, _ in obligation.checks:
                self._cut_points.wake(literal >> 1)
        return obligation.duty is Duty.QUIET

    def _fault(self, obligation: StepObligation, windows: _GrowingWindow) -> Fault:
        return Fault(obligation, *windows.built[0], self._members(*windows.built[0]))

    def _members(self, scope: Scope, failed: Window) -> dict[int, Number]:
        return {scope.values[at]: x for at, x in (self._verdicts[failed] or {}).items()}

    def _report(self, windows: dict[StepObligation, _GrowingWindow]) -> None:
        translation = self._translation
        unproved = [
            (obligation.value, each.built[-1][0])
            for obligation, each in windows.items()
            if self._verdicts.get(each.current, {}) is not None
        ]
        left = (x for value, scope in unproved for x in (value, *scope.derived) if x >= 0)
        names = list(dict.fromkeys(map(translation.name_of, sorted(left))))
        total = len(self._operations)
        done = f"{len(self._operations - set(names)):,} of the network's {total:,} operations"
        self._settings.progress(f"proved {done}")
        if names:
            more = f" and {len(names) - _OPEN_NAMED:,} more" if len(names) > _OPEN_NAMED else ""
            is_joined = any(
                self._prover.is_wide(x.current)
                for x in windows.values()
                if x.current not in self._verdicts
            )
            self._settings.established(
                f"the program computes {done}, given their operands. Open: "
                f"{', '.join(names[:_OPEN_NAMED])}{more}. {_JOINED if is_joined else _LONGER}"
            )

    @cached_property
    def _operations(self) -> set[str]:
        dataflow = self._translation.dataflow
        values = filter(dataflow.operands, dataflow.cone(self._claims.targets()))
        return {self._translation.name_of(x) for x in values if x in dataflow.places}
