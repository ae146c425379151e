"""Translations between BNL, SC and self-feeding circuits, each of linear size."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from bnlogic.models import formula, terms
from bnlogic.models.attention import Attention, Every
from bnlogic.models.base import distinct
from bnlogic.models.formula import Formula
from bnlogic.models.program import BooleanModel, Program
from bnlogic.models.sc import ScProgram, plain_program
from bnlogic.models.self_feeding import SelfFeedingCircuit

# All gates are written out if that takes no more atoms than this for each gate and variable.
_MAX_GROWTH = 4
# Otherwise a gate with several readers is written out for each only if it has so few atoms.
_MAX_COPIED_ATOMS = 12


class Retimed(NamedTuple):
    """Round n of the original is shown in round n·period + offset of the program."""

    program: Program
    period: int = 1
    offset: int = 0


def as_program(model: BooleanModel) -> Retimed:
    """The model as a BNL program. Its variables keep their names and positions, and any new
    predicates follow them.
    """
    if program := plain_program(model):
        return Retimed(program)
    if isinstance(model, ScProgram):
        return _sc_as_program(model)
    assert isinstance(model, SelfFeedingCircuit)
    return _circuit_as_program(model)


def as_sc(program: Program) -> ScProgram:
    """An SC program that runs round for round as the BNL program does. An input that changes
    becomes a variable, which starts as a new proposition. Those come first, with the inputs that
    keep their values, in the inputs' order.
    """
    changing = [x for x in program.inputs if not program.keeps_value(x)]
    held = set(program.inputs).difference(changing)
    variables = [x for x in range(len(program.names)) if x not in held]
    proposition = {x: at for at, x in enumerate(program.inputs)}
    place = proposition | {x: at for at, x in enumerate(variables, len(proposition))}
    fresh = distinct([*program.names, *(f"{program.names[x]}_in" for x in changing)])
    renamed = dict(zip(changing, fresh[len(program.names) :], strict=True))

    def moved(rule: Formula) -> Formula:
        return tuple(map(place.get, rule, rule))

    condition = program.attention.condition
    return ScProgram(
        names=(
            *(renamed.get(x, program.names[x]) for x in program.inputs),
            *(program.names[x] for x in variables),
        ),
        rules=(
            *((at,) for at in proposition.values()),
            *(moved(program.rules[x]) for x in variables),
        ),
        initial={place[x]: value for x, value in program.initial.items()},
        terminal={place[x]: (proposition[x],) for x in changing},
        printed=tuple(place[x] for x in program.printed),
        attention=replace(program.attention, condition=condition and moved(condition)),
        input_form=program.input_form,
    )


def _sc_as_program(sc: ScProgram) -> Retimed:
    """The program spends its first round on the terminal clauses."""
    started, rules = (len(sc.names),), list(sc.rules)
    for x in sc.variables:
        rules[x] = terms.if_else(started, rules[x], sc.terminal_clause(x))
    # No state of round 0 is a fixed point, since `started` changes.
    schedule = sc.attention.schedule
    schedule = schedule if sc.attention.fixpoint else schedule.stretched(1, 1)
    program = replace(
        sc.iteration,
        names=distinct([*sc.names, "started"]),
        rules=(*rules, terms.ALWAYS),
        initial=dict.fromkeys([*sc.variables, *started], 0),
        attention=replace(sc.attention, schedule=schedule),
        lines=(),
    )
    return Retimed(program, offset=1)


def _circuit_as_program(circuit: SelfFeedingCircuit) -> Retimed:
    """The shared gates, and the outputs that are no latch, become predicates that settle while the
    latches hold their values. A token in a ring of clock predicates then lets the latches load.
    """
    latches, first_gate = len(circuit.following), len(circuit.names)
    shared = _shared_gates(circuit)
    atoms, gate_rules = dict[int, int](), []
    for node in shared:
        gate_rules.append(circuit.formula_of(2 * node, atoms.get))
        atoms[node] = first_gate + len(atoms)
    rules = [
        circuit.formula_of(circuit.literal(x), atoms.get) for x in range(first_gate)
    ] + gate_rules
    condition = circuit.attention.condition and circuit.formula_of(circuit.selector, atoms.get)

    # The round of a period from which each predicate has its value.
    ready = [0] * len(rules)
    for wire in (*range(first_gate, len(rules)), *circuit.derived):
        ready[wire] = 1 + max((ready[x] for x in formula.atoms(rules[wire])), default=0)
    period = 1 + max(ready)
    offset = max(ready[x] for x in (*circuit.printed, *formula.atoms(condition or ())))
    clock = range(len(rules), len(rules) + (period if period > 1 else 0))
    for latch in range(latches if clock else 0):
        rules[latch] = terms.if_else((clock[-1],), rules[latch], (latch,))
    names = [f"gate{at}" for at in range(len(shared))] + [f"clock_{at}" for at in range(len(clock))]
    program = Program(
        names=distinct([*circuit.names, *names]),
        rules=(*rules, *((clock[at - 1],) for at in range(len(clock)))),
        initial={
            **circuit.initial,
            **{x: int(x == clock.start) for x in range(latches, clock.stop)},
        },
        printed=circuit.printed,
        attention=Attention(Every(period, offset), condition),
        source=circuit.source,
    )
    return Retimed(program, period, offset)


def _shared_gates(circuit: SelfFeedingCircuit) -> Sequence[int]:
    """The nodes of the gates that need predicates of their own, in rising order."""
    first, roots = (
        1 + len(circuit.following),
        (*circuit.following, *circuit.outputs, circuit.selector),
    )
    readers = [0] * (first + len(circuit.gates))
    for root in roots:
        readers[root >> 1] += 1
    for node in reversed(range(first, len(readers))):
        for operand in circuit.gates[node - first] if readers[node] else ():
            readers[operand >> 1] += 1

    def written_out(most: int) -> tuple[int, list[int]]:
        """The atoms of the roots' formulas, if no gate with over `most` atoms is copied."""
        atoms, shared = [1] * first, []
        for node, (a, b) in enumerate(circuit.gates, first):
            atoms.append(atoms[a >> 1] + atoms[b >> 1] if readers[node] else 0)
            if readers[node] > 1 and atoms[node] > most:
                atoms[node] = 1
                shared.append(node)
        return sum(atoms[root >> 1] for root in roots), shared

    budget = _MAX_GROWTH * (len(readers) + len(roots))
    total, shared = written_out(budget)
    return [] if total <= budget and not shared else written_out(_MAX_COPIED_ATOMS)[1]
