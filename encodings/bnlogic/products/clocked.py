"""A program whose registers hold still while the rest settles, as one step a period.

Each rule is then lowered once, where unrolling would lower it in every round.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

from bnlogic.aig.aig import TRUE, Aig
from bnlogic.aig.formulas import Conjoiner, lower_formula
from bnlogic.models import formula
from bnlogic.models.attention import Every, Schedule
from bnlogic.models.program import Program
from bnlogic.models.simulator import Run
from bnlogic.products.settling import Wires

MAX_PERIOD = 200_000

_MAX_DOUBTFUL_SOURCES = 8


class Period(NamedTuple):
    # For each register, its value at the start of the next period.
    following: dict[int, int]
    # The registers and the wires, and the clock as it is in the round that may print.
    literals: dict[int, int]
    condition: int
    # For each doubtful register, whether it might change before the period is over.
    drift: dict[int, int]


@dataclass(frozen=True)
class Clocked:
    """These facts are checked by `of`, and are all that `lower` relies on:

    - the clock depends on itself alone, and is back at its start after `period` rounds;
    - in every round of a period but the last, each register's rule is that register, unless it
      is `doubtful`, and then all of this holds only until it first drifts;
    - every other predicate is a wire, and is at rest by the time that it is loaded or printed;
    - the program can print only in round `phase` of the periods that `schedule` lists.
    """

    program: Program
    registers: list[int]
    wires: Wires
    period: int
    phase: int
    schedule: Schedule
    # The clock's values, as far as they are read, in the last round and in round `phase`.
    at_tick: Mapping[int, int]
    at_phase: Mapping[int, int]
    # For some registers, the values of the clock in the rounds in which they should wait.
    doubtful: Mapping[int, list[dict[int, int]]]
    # The predicates that are printed, or are read by the attention or by a rule not their own.
    read: Collection[int]

    @classmethod
    def of(cls, program: Program) -> "Clocked | None":
        rules, attention, initial = program.rules, program.attention, program.initial
        if attention.fixpoint:
            return None
        registers = [x for x, rule in enumerate(rules) if x in rule or x not in initial]
        wires = Wires.of(program, registers)
        loaded = {source for register in registers for source in program.sources(register)}
        shown = {*program.printed, *program.watched}
        clock = [variable for variable, rounds in enumerate(wires.rounds) if rounds is None]
        ticks = _clock_values(program, clock, loaded | shown)
        phase = ticks and _phase(attention.schedule, len(ticks))
        if ticks is None or not isinstance(phase, int):
            return None
        for needed, round in ((loaded, len(ticks) - 1), (shown, phase)):
            if any((wires.rounds[variable] or 0) > round for variable in needed):
                return None
        read = shown.union(
            *(formula.atoms(rules[x]) - {x} for x in registers),
            *map(rules.__getitem__, wires.order),
        )
        waiting = [dict(each) for each in {tuple(values.items()) for values in ticks[:-1]}]
        doubtful = {x: waiting for x in _restless(program, registers, waiting) if x in read}
        if any(len(program.sources(x)) > _MAX_DOUBTFUL_SOURCES for x in doubtful):
            return None
        schedule = attention.schedule.sampled(phase, len(ticks))
        timing = len(ticks), phase, schedule, ticks[-1], ticks[phase]
        return cls(program, registers, wires, *timing, doubtful, read)

    def lower(self, graph: Conjoiner, registers: Mapping[int, int]) -> Period:
        program = self.program
        literals = self.wires.lower(graph, program, registers)
        literals.update(self.at_tick)
        following = {x: lower_formula(graph, program.rules[x], literals) for x in self.registers}
        literals.update(self.at_phase)
        condition = program.attention.condition
        holds = TRUE if condition is None else lower_formula(graph, condition, literals)
        drift = {x: self._drift(graph, x, registers) for x in self.doubtful}
        return Period(following, literals, holds, drift)

    def _drift(self, graph: Conjoiner, register: int, registers: Mapping[int, int]) -> int:
        """Wires that are not at rest may have any values."""
        rule, now = self.program.rules[register], registers[register]
        unsettled = [x for x in formula.atoms(rule) if self.wires.rounds[x]]
        held, stays = {x: registers[x] for x in formula.atoms(rule) if x in registers}, []
        for clock, bits in product(self.doubtful[register], product((0, 1), repeat=len(unsettled))):
            then = lower_formula(
                graph, rule, held | clock | dict(zip(unsettled, bits, strict=True))
            )
            stays += [graph.all([now, then ^ 1]) ^ 1, graph.all([now ^ 1, then]) ^ 1]
        return graph.all(stays) ^ 1


def _clock_values(
    program: Program, clock: list[int], read: Collection[int]
) -> list[dict[int, int]] | None:
    """For each round of one period, the values of the clock's predicates that are read."""
    place = {variable: position for position, variable in enumerate(clock)}
    if not all(formula.atoms(program.rules[variable]) <= place.keys() for variable in clock):
        return None
    alone = Program(
        names=tuple(program.names[variable] for variable in clock),
        rules=tuple(tuple(map(place.get, program.rules[x], program.rules[x])) for x in clock),
        initial={place[variable]: program.initial[variable] for variable in clock},
        printed=(),
    )
    run, watched = Run(alone, []), [variable for variable in clock if variable in read]
    start, values = run.state.copy(), []
    while run.period is None and run.round < MAX_PERIOD:
        values.append({variable: int(run.state[place[variable]]) for variable in watched})
        run.step()
        if run.state == start:
            return values
    return None


def _phase(schedule: Schedule, period: int) -> int | None:
    """The one round of a period in which the schedule has any."""
    if isinstance(schedule, Every):
        return None if schedule.step % period else schedule.start % period
    phases = {round % period for round in schedule.rounds}
    return phases.pop() if len(phases) == 1 else None


def _restless(program: Program, registers: list[int], clocks: list[dict[int, int]]) -> set[int]:
    """The registers whose rule is not plainly themselves under each of these clock values."""
    aig, found = Aig(), set()
    for clock in clocks:
        anything = defaultdict(aig.leaf, clock)
        found |= {
            x for x in registers if lower_formula(aig, program.rules[x], anything) != anything[x]
        }
    return found
