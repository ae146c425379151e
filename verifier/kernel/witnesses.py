"""What the plain simulator confirms of a claim about the long run: that certain runs exist."""

from collections.abc import Sequence

from bnlogic.models.conditions import Condition
from bnlogic.models.halting import attractor_of
from bnlogic.models.simulator import Run
from bnlogic.numbers.system import Number
from verifier.errors import Rejected
from verifier.formats.certificate import Attractors, FixedPoints
from verifier.kernel.induction import MAX_UNROLLED_ROUNDS
from verifier.kernel.runs import Runs, numbers_in

State = tuple[Number, ...]


def check_slowest(runs: Runs, time: int, witnesses: Sequence[str]) -> None:
    """Return only if there is one witness, and its transient time is `time`."""
    if len(witnesses) != 1 or _ending(runs, witnesses[0])[0] != time:
        raise Rejected(f"it is not true that its witness takes {time:,} rounds")


def listed_states(
    runs: Runs, claim: Attractors | FixedPoints, where: Condition, witnesses: Sequence[str]
) -> list[State]:
    """All states of the claim's attractors. Raises Rejected unless those are distinct, have their
    periods and `where`, and each is reached from its witness.
    """
    if len(witnesses) != len(claim.cycles):
        raise Rejected("it has not one witness for each that it lists")
    states: list[State] = []
    for number, (cycle, witness) in enumerate(zip(claim.cycles, witnesses, strict=True), 1):
        _, reached = _ending(runs, witness)
        if len(reached) != cycle.period or tuple(numbers_in(cycle.state)) not in reached:
            raise Rejected(f"it is not true that witness {number} ends in what is listed for it")
        if not all(map(where.holds, reached)):
            raise Rejected(f"it is not true that number {number} of its list meets --where")
        states += reached
    if len(set(states)) < len(states):
        raise Rejected("it lists one attractor twice")
    return states


def _ending(runs: Runs, witness: str) -> tuple[int, list[State]]:
    """The transient time of an input's run, and the states of its attractor."""
    inputs = runs.read_input(witness)
    # The simulator may need three times a run's rounds to notice that it repeats.
    if (found := attractor_of(runs.model, inputs, 6 * MAX_UNROLLED_ROUNDS)) is None:
        raise Rejected("the run of a witness is too long to follow")
    (time, period), run, states = found, Run(runs.model, inputs), []
    run.advance_to(time)
    for _ in range(period):
        states.append(tuple(run.state))
        run.step()
    return time, states
