"""A program whose registers hold still while the rest settles, as one step a period.

Each rule is then lowered once, where unrolling would lower it in every round.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from bnlogic.circuits.aig import TRUE, Aig
from bnlogic.circuits.lower_program import Conjoiner, lower_formula
from bnlogic.circuits.settling import Wires
from bnlogic.models import formula
from bnlogic.models.attention import Every, Schedule
from bnlogic.models.program import Program
from bnlogic.models.simulator import Run

MAX_PERIOD = 200_000


class Period(NamedTuple):
    # For each register, its value at the start of the next period.
    following: dict[int, int]
    # The registers and the wires, and the clock as it is in the round that may print.
    literals: dict[int, int]
    condition: int


@dataclass(frozen=True)
class Clocked:
    """These facts are checked by `of`, and are all that `lower` relies on:

    - the clock depends on itself alone, and is back at its start after `period` rounds;
    - in every round of a period but the last, each register's rule is that register;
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
        waiting = {tuple(values.items()) for values in ticks[:-1]}
        if not all(_hold_still(program, registers, dict(values)) for values in waiting):
            return None
        schedule = attention.schedule.sampled(phase, len(ticks))
        return cls(program, registers, wires, len(ticks), phase, schedule, ticks[-1], ticks[phase])

    def lower(self, graph: Conjoiner, registers: Mapping[int, int]) -> Period:
        program = self.program
        literals = self.wires.lower(graph, program, registers)
        literals.update(self.at_tick)
        following = {x: lower_formula(graph, program.rules[x], literals) for x in self.registers}
        literals.update(self.at_phase)
        condition = program.attention.condition
        holds = TRUE if condition is None else lower_formula(graph, condition, literals)
        return Period(following, literals, holds)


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


def _hold_still(program: Program, registers: list[int], clock: Mapping[int, int]) -> bool:
    aig = Aig()
    anything = defaultdict(aig.leaf, clock)
    return all(lower_formula(aig, program.rules[x], anything) == anything[x] for x in registers)
