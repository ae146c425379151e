"""Finds the facts for claims about the long run. Nothing here is trusted."""

from collections.abc import Iterable, Sequence

from bnlogic.aig import words
from bnlogic.aig.aig import Aig, Circuit
from bnlogic.aig.dynamics import Dynamics
from bnlogic.lowering.dynamics import LoweredModel
from bnlogic.models.base import Model
from bnlogic.models.domains import flat
from bnlogic.models.fixing import from_any_state
from bnlogic.models.halting import attractor_of
from bnlogic.models.program import BooleanModel
from bnlogic.models.simulator import Run
from bnlogic.numbers.system import Number
from bnlogic.numbers.text import exact_text
from verifier.checks.certificates.certification import listed_values
from verifier.checks.certificates.rules import as_block
from verifier.checks.starts import Starts, state_condition
from verifier.engines.attractors.convergence import converge_by_cubes
from verifier.engines.attractors.frames import MAX_GATES, TooLong
from verifier.engines.attractors.questions import Seen
from verifier.engines.attractors.resynthesis import resynthesised, smaller_rule
from verifier.engines.solvers.choice import EngineChoice
from verifier.engines.solvers.combinational import find_quickly
from verifier.engines.solvers.sat import Solver
from verifier.errors import Rejected, Undecided
from verifier.formats.certificate import (
    Attractors,
    Certificate,
    Fact,
    FixedPoints,
    Holds,
    Transient,
    block_text,
)
from verifier.kernel import fixed_points
from verifier.kernel.induction import MAX_UNROLLED_ROUNDS
from verifier.kernel.kind import worked_out
from verifier.kernel.runs import Runs, numbers_in
from verifier.kernel.unrolling import Case, Unrolling

_TOO_LONG = "its runs are too long to unroll"


def values_text(values: Iterable[Number]) -> str:
    return ",".join(map(exact_text, values))


def transient_facts(claim: Transient, model: Model, slowest: Sequence[Number]) -> Fact:
    model = from_any_state(model) if claim.all_states else model
    if claim.time > MAX_UNROLLED_ROUNDS:
        raise Undecided(_TOO_LONG)
    system = LoweredModel(model).dynamics()
    return _unrolling(model, system, range(len(model.names)), [values_text(slowest)])


def ending_facts(claim: Holds, model: Model) -> Fact:
    assert claim.ends_in is not None
    system = Starts(model, claim.assume, "--assume", []).lowered.dynamics()
    variables: Sequence[int] = range(len(model.names))
    if isinstance(model, BooleanModel):
        aig, cone = Aig(), model.cone(state_condition("--ends-in", claim.ends_in, model).variables)
        state = aig.leaves(system.latch_count)
        system, _, variables = system.cone(Circuit(aig, state, [state[x] for x in cone]))
    return _unrolling(model, system, variables, [])


def census_facts(blank: Certificate[None], stored: Model) -> Fact:
    claim = blank.claim
    assert isinstance(claim, Attractors | FixedPoints)
    model = from_any_state(stored) if claim.all_states else stored
    if any(cycle.period > MAX_UNROLLED_ROUNDS for cycle in claim.cycles):
        raise Undecided(_TOO_LONG)
    runs = Runs(model, claim.assume, listed_values(model))
    witnesses = _witnesses(runs, [numbers_in(cycle.state) for cycle in claim.cycles])
    if isinstance(claim, FixedPoints):
        facts = fixed_points.NoneBesides(witnesses)
        tried = Certificate(blank.format, claim, blank.files, facts)
        duties = worked_out(fixed_points.obligations(tried, [stored]))
        if all(find_quickly(x.aig, x.literal, EngineChoice.SAT) is None for x in duties):
            return facts
    system = Starts(model, claim.assume, "--assume", []).lowered.dynamics()
    return _unrolling(model, system, range(len(model.names)), witnesses)


def _unrolling(
    model: Model, system: Dynamics, variables: Sequence[int], witnesses: list[str]
) -> Unrolling:
    """`variables` has a program's variable for each latch of the system."""
    smaller = resynthesised(system)
    rules = {} if smaller is system else _shorter_rules(model, variables)
    return Unrolling(_cases(model, smaller, variables), witnesses, listed_values(model), rules)


def _shorter_rules(program: Model, variables: Sequence[int]) -> dict[str, str]:
    runs, rules = Runs(program, None, {}), {}
    labels = {leaf: label for label, leaf in runs.state.items()}
    for label in map(runs.machine.label, variables):
        support = runs.aig.leaves_below([runs.following[label]])
        if rule := smaller_rule(Circuit(runs.aig, support, [runs.following[label]])):
            rules[label] = block_text(as_block(rule), [labels[leaf] for leaf in support])
    return rules


def _cases(model: Model, system: Dynamics, variables: Sequence[int]) -> list[Case]:
    """The cubes in which SAT has found the runs to converge."""
    try:
        parts = converge_by_cubes(system, lambda _: None)
    except TooLong:
        raise Undecided(_TOO_LONG) from None
    if not isinstance(model, BooleanModel):
        total = Seen()
        for _, seen in parts:
            total.include(seen)
        parts = [({}, total)]
    return [
        Case(
            seen.time,
            sorted(x for x in seen.periods if not any(y > x and y % x == 0 for y in seen.periods)),
            [f"{'!' * (not bit)}state:{model.names[variables[x]]}" for x, bit in cube.items()],
        )
        for cube, seen in sorted(parts, key=lambda part: list(part[0].items()))
    ]


def _witnesses(runs: Runs, states: Sequence[Sequence[Number]]) -> list[str]:
    """For each of these states on cycles an admitted input whose run gets there. Where the state's
    own inputs will not do, it is found by bounded model checking.
    """
    own = enumerate(_own_input(runs, state) for state in states)
    found = {at: text for at, text in own if text is not None}
    missing = {at: runs.bits_of(state) for at, state in enumerate(states) if at not in found}
    aig, now, step = runs.aig, list(runs.start.values()), runs.on_state([*runs.following.values()])
    solver = Solver(aig)
    solver.add_clause([solver.encode(runs.admitted)])
    for _ in range(MAX_UNROLLED_ROUNDS):
        for at, bits in list(missing.items()):
            if solver.solve([solver.encode(words.equal(aig, now, bits))]):
                found[at] = values_text(flat(runs.parameters.given(solver.true_leaves())))
                del missing[at]
        if not missing:
            return [found[at] for at in range(len(states))]
        if len(aig) > MAX_GATES:
            break
        now = step.build(aig, now)
    raise Undecided(_TOO_LONG)


def _own_input(runs: Runs, state: Sequence[Number]) -> str | None:
    """The values that the inputs have in a state, if they are admitted and lead to that state."""
    model = runs.model
    text = values_text(state[variable] for variable in model.inputs)
    try:
        inputs = runs.read_input(text)
    except Rejected:
        return None
    if (ending := attractor_of(model, inputs, MAX_UNROLLED_ROUNDS)) is None:
        raise Undecided(_TOO_LONG)
    run = Run(model, inputs)
    while run.state != state and run.round < sum(ending):
        run.step()
    return text if run.state == state else None
