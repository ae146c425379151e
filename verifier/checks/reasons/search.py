"""Minimal sufficient reasons, those of least size, and minimal contrasts.

A reason is found by deletion (Ignatiev, Narodytska and Marques-Silva, AAAI 2019): a feature is
freed if the decision stays forced, and else the input that flips it is the feature's witness. The
free set only grows, so a witness stays one. Features are tried in blocks that grow while they
succeed.

Every question first gets little effort. Those left open come round again with more, so one hard
question does not hold up the others, and at any moment the kept features are proved to suffice.
"""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial

from bnlogic.models.domains import Input
from verifier.checks.reasons.problem import (
    Features,
    Flipped,
    Forced,
    Observation,
    Oracle,
    Ruling,
)
from verifier.engines.solvers.sat import HittingSets
from verifier.errors import NO_REPLAY, ToolFault
from verifier.runtime.effort import Budget
from verifier.runtime.supervision import supervise

_FIRST_SECONDS, _GROWTH, _FAILURES_IN_A_ROW = 2.0, 4, 4
# What tidying one witness may cost, in the units of `Model.round_cost`.
_TIDYING_COST = 10**6
_QUICK_ANSWERS = Budget("reasons.quick_answers", 1)


@dataclass(frozen=True)
class Replayed:
    """An input on which the plain simulator has seen the decision fail."""

    input: Input
    seen: Observation


@dataclass
class SufficientReason:
    """The decision is forced while `free` are free. A kept feature without a witness is
    doubtful.
    """

    free: Features = frozenset()
    witnesses: dict[int, Replayed] = field(default_factory=dict)
    is_smallest: bool = False


@dataclass
class Contrast:
    # None if no input of the region flips the decision.
    flip: Replayed | None
    is_minimal: bool


class ReasonSearch:
    """`reason` and `contrast` are always the best that is proved. `on_gain` is called when they
    have changed, with whether a question is about to take long.
    """

    def __init__(self, oracle: Oracle, on_gain: Callable[[bool], None]) -> None:
        self._oracle, self._problem, self._on_gain = oracle, oracle.problem, on_gain
        self._deadline = 0.0
        self.reason = SufficientReason()
        self.contrast: Contrast | None = None

    def minimise(self, deadline: float) -> None:
        """Free features until each of the others has a witness, or the time is up."""
        self._deadline, pending = deadline, self._oracle.order()
        for seconds in self._efforts():
            if not (pending := self._delete(list(filter(self._is_doubtful, pending)), seconds)):
                return

    def find_smallest(self, deadline: float) -> None:
        """Every reason keeps a feature of each set whose change flips the decision. So a least
        hitting set of some such sets is a smallest reason as soon as it is a reason at all.
        """
        self._deadline, features = deadline, self._problem.features
        flips, known = HittingSets(), [x.input for x in self.reason.witnesses.values()]
        while time.monotonic() < deadline:
            for other in known:
                flips.add(self._narrowed(self._problem.changed(other)))
            kept = flips.least()
            if len(kept) == len(features - self.reason.free):
                self.reason.is_smallest = True
                return
            ruling = self._ask(features - kept, deadline - time.monotonic())
            if ruling is None:
                return
            if isinstance(ruling, Forced):
                self.reason = SufficientReason(ruling.free, is_smallest=True)
                self.minimise(deadline)
                return
            known = [ruling.input]

    def find_contrast(self, deadline: float) -> None:
        """Find an input that flips the decision, and give features their own values back until no
        part of the changed ones can flip it.
        """
        self._deadline, changed = deadline, self._problem.features
        ruling = self._ask(changed, deadline - time.monotonic())
        if not isinstance(ruling, Flipped):
            self.contrast = None if ruling is None else Contrast(None, True)
            return
        flip, needed = self._tidied(ruling.input), set[int]()
        self.contrast, order = Contrast(flip, False), self._oracle.order()
        for seconds in self._efforts():
            changed, size = self._problem.changed(flip.input), 1
            pending = [x for x in order if x in changed and x not in needed]
            while pending and time.monotonic() < deadline:
                block = pending[:size]
                ruling = self._ask(changed.difference(block), seconds)
                if isinstance(ruling, Flipped):
                    flip, size = self._replayed(ruling.input), 2 * len(block)
                    self.contrast, changed = (
                        Contrast(flip, False),
                        self._problem.changed(flip.input),
                    )
                    pending = [x for x in pending if x in changed]
                elif len(block) > 1:
                    size = len(block) // 2
                else:
                    needed.update(block if ruling else ())
                    del pending[0]
            if changed <= needed:
                self.contrast.is_minimal = True
                return

    def _efforts(self) -> Iterator[float]:
        """Yield the seconds that a question gets in each pass. The last has all that are left."""
        yield 0.0
        seconds = _FIRST_SECONDS
        while (left := self._deadline - time.monotonic()) > 0:
            yield seconds
            if seconds >= left:
                return
            seconds *= _GROWTH

    def _is_doubtful(self, feature: int) -> bool:
        return feature not in self.reason.free and feature not in self.reason.witnesses

    def _delete(self, features: list[int], seconds: float) -> list[int]:
        """One pass over the features, with so many seconds for each question. Returns those that
        are still doubtful, in the order for the next pass.
        """
        pending, size, screened, failures = list(features), 1 + len(features) // 8, None, 0
        while pending and time.monotonic() < self._deadline:
            block = pending[:size]
            ruling = self._ask(self.reason.free.union(block), seconds)
            if isinstance(ruling, Forced):
                self.reason.free, size, failures = ruling.free, len(block) + 1 + len(block) // 2, 0
                self._on_gain(False)
            elif len(block) > 1:
                size = len(block) // 2
            else:
                del pending[0]
                failures = failures + 1 if ruling is None else 0
            if isinstance(ruling, Flipped):
                self._record(ruling.input)
            if len(block) == 1 and not isinstance(ruling, Forced) and screened != self.reason.free:
                screened, still_open = self.reason.free, self._screen(pending)
                pending = pending if seconds else [x for x in pending if x not in still_open]
            pending = list(filter(self._is_doubtful, pending))
            if (
                failures >= _FAILURES_IN_A_ROW
                and 0 < _GROWTH * seconds < self._deadline - time.monotonic()
            ):
                # The others are likely to need more time too.
                break
        return list(filter(self._is_doubtful, dict.fromkeys(pending + features)))

    def _screen(self, candidates: list[int]) -> set[int]:
        """Record the witnesses that the oracle finds in one go. Returns the candidates that it
        cannot decide quickly, nor will when more features are free.
        """
        rulings = self._oracle.screen(self.reason.free, candidates) if _QUICK_ANSWERS.value else {}
        for ruling in rulings.values():
            if isinstance(ruling, Flipped) and time.monotonic() < self._deadline:
                self._record(ruling.input)
        return {feature for feature, ruling in rulings.items() if ruling is None}

    def _record(self, flipping: Input) -> None:
        """An input that flips the decision is the witness of a kept feature if it changes no other
        that is kept.
        """
        kept = self._problem.changed(flipping) - self.reason.free
        if not kept:
            raise ToolFault("an input flips a decision that was proved to be forced")
        if len(kept) == 1:
            self.reason.witnesses[min(kept)] = self._tidied(flipping)
            self._on_gain(False)

    def _narrowed(self, changed: Features) -> Features:
        """A part of the changed features that still flips the decision, by quick questions."""
        for feature in sorted(changed):
            if feature in changed and time.monotonic() < self._deadline:
                ruling = self._ask(changed - {feature}, 0)
                if isinstance(ruling, Flipped):
                    changed = self._problem.changed(ruling.input)
        return changed

    def _ask(self, free: Features, seconds: float) -> Ruling:
        if not free:
            return Forced(free)
        ruling = self._oracle.quickly(free) if _QUICK_ANSWERS.value else None
        seconds = min(seconds, self._deadline - time.monotonic())
        if ruling is None and seconds > 0:
            self._on_gain(True)
            ruling = supervise(partial(_thoroughly, self._oracle, free), None, seconds).result
        if isinstance(ruling, Flipped) and not (
            self._problem.changed(ruling.input) <= free and self._problem.admits(ruling.input)
        ):
            raise ToolFault("an engine has given an input that was not asked for")
        return ruling

    def _replayed(self, flipping: Input) -> Replayed:
        problem = self._problem
        seen = problem.decision.observe(problem.model, flipping)
        if seen is None or seen.holds or not problem.admits(flipping):
            raise ToolFault(NO_REPLAY)
        return Replayed(flipping, seen)

    def _tidied(self, flipping: Input) -> Replayed:
        """Replay the input. Where that is cheap, changes that it can do without are undone."""
        problem, best = self._problem, self._replayed(flipping)
        steps = 2 * best.seen.steps + 8
        changed = sorted(problem.changed(flipping))
        if len(changed) * (best.seen.steps + 1) * problem.model.step_cost > _TIDYING_COST:
            return best
        for at in changed:
            other = (*best.input[:at], problem.given[at], *best.input[at + 1 :])
            seen = problem.decision.observe(problem.model, other, steps)
            if seen is not None and not seen.holds and problem.admits(other):
                best = Replayed(other, seen)
        return best


def _thoroughly(oracle: Oracle, free: Features, _: object) -> Ruling:
    return oracle.thoroughly(free)
