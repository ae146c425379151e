"""A program whose timing depends on its data, as one with a clock that prints the same.

Its predicates are registers, which hold still unless one `enable` says so; wires, which depend on
the registers without a cycle; and a controller, which is the rest. The controller's states are
explored with the data left free. If the registers load only while the wires are at rest, always do
so again, and the program prints once between two loads, then any slow clock can take the
controller's place.
"""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cache
from graphlib import CycleError, TopologicalSorter
from itertools import product
from typing import NamedTuple

from bnlogic.aig.aig import FALSE, TRUE
from bnlogic.aig.conjunctions import Conjunctions
from bnlogic.models import formula, terms
from bnlogic.models.attention import ALWAYS, Attention, Every
from bnlogic.models.formula import Formula
from bnlogic.models.program import Program
from bnlogic.models.simulator import Run
from bnlogic.numbers.system import Number
from bnlogic.steps.control import enables, holds
from bnlogic.steps.settling import Wires
from bnlogic.steps.step import ProgramStep, Timing
from verifier.checks.equivalence.translation.successors import Successors

_MAX_STATES, _MAX_CONTROLLER = 200_000, 4096
# If the controller reads no more of the data than this, its states include that data.
_MAX_DATA_FOLLOWED = 4

_Bits = tuple[int, ...]


class _State(NamedTuple):
    bits: _Bits
    # The wires are at rest after so many more rounds, if not sooner.
    unsettled: int
    has_printed: bool
    has_loaded: bool


class Retiming(NamedTuple):
    """`program` loads every `period` rounds, where the original takes up to `longest`."""

    program: Program
    period: int
    longest: int
    original: Program
    # The predicate, and the value at which the registers hold.
    enable: tuple[int, int]


@dataclass(frozen=True)
class SelfTimed:
    """A timing of the program with a clock, with its bounds made true of the original."""

    clocked: Timing
    retiming: Retiming

    def lower(self, graph: Conjunctions, leaf_of: Callable[[int], int]) -> list[ProgramStep]:
        return list(map(self._original, self.clocked.lower(graph, leaf_of)))

    def _original(self, step: ProgramStep) -> ProgramStep:
        period, longest = self.retiming.period, self.retiming.longest
        # The output before load k is between rounds k − 1 and k·longest, and was in k·period − 1.
        slower = -(-longest * (step.delay + 1) // period)
        faster = (
            step.start
            + step.stride
            + max((x.round for x in (*step.early, *step.prints)), default=0)
        )
        wait = step.longest_wait and (step.longest_wait // period + 2) * longest
        opening, length = (-(-x // period) * longest for x in step.lengths)
        count = len(self.retiming.original.rules)
        return replace(
            step,
            delay=max(slower, faster),
            lengths=(opening, length),
            literals=lambda: (x for x in step.literals() if x[0] < count),
            alignment=None,
            longest_wait=wait,
            own_round=lambda steps, x: self._after(step.rounds_within(steps) // period, x),
        )

    def _after(self, loads: int, inputs: Sequence[Number]) -> int:
        """The round of the original that follows so many loads."""
        run, (enable, idle) = Run(self.retiming.original, inputs), self.retiming.enable
        while loads:
            loads -= run.state[enable] != idle
            run.step()
        return run.round


def retimed(program: Program) -> Retiming | None:
    attention = program.attention
    if attention.fixpoint or attention.schedule != ALWAYS or attention.condition is None:
        return None
    looped = [x for x, rule in enumerate(program.rules) if x in rule and not program.keeps_value(x)]
    votes = Counter(each for x in looped for each in enables(program, x))
    for (enable, idle), _ in votes.most_common(2):
        held = {x for x in range(len(program.rules)) if program.keeps_value(x)}
        held |= {x for x in looped if x != enable and holds(program, x, {enable: idle})}
        wires = Wires.of(program, held)
        controller = [x for x, rounds in enumerate(wires.rounds) if rounds is None]
        fits = enable in controller and {*controller}.isdisjoint(program.printed + program.inputs)
        if fits and len(controller) <= _MAX_CONTROLLER:
            return _Controller(program, wires, controller, enable, idle).retimed()
    return None


class _Controller:
    def __init__(
        self, program: Program, wires: Wires, predicates: list[int], enable: int, idle: int
    ) -> None:
        self._program, self._wires, self._predicates = program, wires, predicates
        self._enable, self._idle = enable, idle
        read = {x for each in predicates for x in program.sources(each)} - {*predicates}
        self._followed = predicates + (sorted(read) if len(read) <= _MAX_DATA_FOLLOWED else [])
        self._successors = cache(Successors(program, wires, self._followed).of)
        self._condition = cache(self._residue)

    def retimed(self) -> Retiming | None:
        if (graph := self._explore()) is None:
            return None
        loading = [x for x in graph if self._loads(x)]
        printing = [x for x in graph if self._prints(x)]
        conditions = {self._condition(x.bits) for x in printing}
        # Whether there is an output before the first load, and before each later one.
        counts = {(x.has_loaded, x.has_printed or self._prints(x)) for x in loading}
        if len(conditions) != 1 or counts not in (
            {(False, x), (True, True)} for x in (False, True)
        ):
            return None
        (condition,) = conditions
        shows_wires = any(
            self._wires.rounds[x] for x in (*self._program.printed, *formula.atoms(condition))
        )
        if any(x.unsettled for x in loading) or any(
            x.has_printed or (x.unsettled and shows_wires) for x in printing
        ):
            return None
        # What the registers read of the controller must be the same in every round that loads.
        read = {
            x
            for at, rounds in enumerate(self._wires.rounds)
            if rounds == 0
            for x in self._program.sources(at)
        }
        places = [at for at, x in enumerate(self._predicates) if x in read]
        if len({tuple(x.bits[at] for at in places) for x in loading}) != 1:
            return None
        if (longest := _longest_path(graph, set(loading))) is None:
            return None
        period = self._wires.settling_time + 2
        attention = Attention(
            Every(period, period * (1 if (False, True) in counts else 2) - 1),
            None if condition == terms.ALWAYS else condition,
        )
        clocked = self._with_clock(loading[0].bits, period, attention)
        return Retiming(clocked, period, longest, self._program, (self._enable, self._idle))

    def _explore(self) -> dict[_State, list[_State]] | None:
        """The graph of the controller's states, or None if that is too much work. Every state of a
        run is in it, or differs from one in it only by a smaller bound in `unsettled`.
        """
        initial, depth = self._program.initial, self._wires.settling_time
        choices = [[int(initial[x])] if x in initial else [0, 1] for x in self._followed]
        graph: dict[_State, list[_State]] = {}
        pending = [_State(bits, depth, False, False) for bits in product(*choices)]
        while pending:
            if (state := pending.pop()) in graph:
                continue
            graph[state], printed = [], state.has_printed or self._prints(state)
            if (successors := self._successors(state.bits)) is None:
                return None
            for bits, may_move, may_rest in successors:
                moves = may_move and state.unsettled > 0
                if self._loads(state) and (moves or may_rest):
                    graph[state].append(_State(bits, depth, False, True))
                elif moves or may_rest:
                    left = state.unsettled - 1 if moves else 0
                    graph[state].append(_State(bits, left, printed, state.has_loaded))
            pending += graph[state]
            if len(graph) > _MAX_STATES:
                return None
        return graph

    def _loads(self, state: _State) -> bool:
        return state.bits[self._predicates.index(self._enable)] != self._idle

    def _prints(self, state: _State) -> bool:
        return self._condition(state.bits) != terms.NEVER

    def _residue(self, bits: _Bits) -> Formula:
        """What the attention's condition asks of the data, in this state of the controller."""
        values = dict(zip(self._predicates, bits, strict=False))
        condition = self._program.attention.condition or terms.ALWAYS
        return terms.substitute(
            condition, lambda x: terms.constant(values[x]) if x in values else (x,)
        )

    def _with_clock(self, loading: _Bits, period: int, attention: Attention) -> Program:
        """The controller stays as it is in a round that loads, and a ring drives the enable."""
        program = self._program
        rules, initial, count = list(program.rules), dict(program.initial), len(program.rules)
        for predicate, bit in zip(self._predicates, loading, strict=False):
            rules[predicate], initial[predicate] = terms.constant(bit), bit
        rules += ((count + (at - 1) % period,) for at in range(period))
        initial |= {count + at: TRUE if at == 0 else FALSE for at in range(period)}
        due = (count + period - 2,)
        rules[self._enable] = terms.negate(due) if self._idle else due
        initial[self._enable] = self._idle
        names = (*program.names, *[program.names[self._enable]] * period)
        return replace(
            program, names=names, rules=tuple(rules), initial=initial, attention=attention
        )


def _longest_path(graph: dict[_State, list[_State]], ends: Collection[_State]) -> int | None:
    """The most rounds up to a load, that one included. None if the controller can avoid loading."""
    onward = {state: [] if state in ends else following for state, following in graph.items()}
    rounds: dict[_State, int] = {}
    try:
        for state in TopologicalSorter(onward).static_order():
            rounds[state] = 1 + max((rounds[x] for x in onward[state]), default=0)
    except CycleError:
        return None
    return max(rounds.values())
