"""Induction on latch correspondence (van Eijk).

Simulation suggests which latches are constant, equal or opposite. Suggestions that fail at the
start, or that one step does not preserve, are dropped until the rest is an invariant. Either it
excludes the bad states, or it gives a smaller system with the same runs.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice, starmap

from bnlogic.aig.aig import FALSE, TRUE, Aig, Circuit
from bnlogic.aig.transition import Latches, TransitionSystem
from verifier.engines.solvers import simulation
from verifier.engines.solvers.answers import Prover, Safe, Unsafe
from verifier.runtime.effort import Budget

METHOD = "induction"

_SIMULATED_GATES = 1_000_000
_MAX_SIMULATED_STEPS = Budget("induction.simulated_steps", 64, without_simulation=1)
_STEPS_PER_WITNESS = 4


@dataclass(frozen=True)
class Correspondence:
    # The literal that each latch always equals, where latch i is variable i + 1.
    equal: list[int]
    # The system with equal latches merged, or None if the equalities exclude the bad states.
    smaller: TransitionSystem | None


class _Classes:
    """Classes of latches that are thought to be equal or opposite. Position 0 is the constant
    false, and position i + 1 is latch i.
    """

    def __init__(self, one_state: Sequence[int]) -> None:
        self._phase = [0, *one_state]
        self._leader = [0] * len(self._phase)

    def refine(self, state: Sequence[int], mask: int = 1) -> None:
        leaders: dict[tuple[int, int], int] = {}
        rows = enumerate(zip(self._leader, self._phase, [0, *state], strict=True))
        self._leader = [
            leaders.setdefault((leader, word ^ mask if phase else word), position)
            for position, (leader, phase, word) in rows
        ]

    def leaders(self) -> list[int]:
        return [latch for latch, leader in enumerate(self._leader[1:]) if leader == latch + 1]

    def claimed(self, literals: Sequence[int], latch: int) -> int:
        """What a latch is said to be, given the literals of the leaders."""
        leader = self._leader[latch + 1]
        literal = literals[leader - 1] if leader else FALSE
        return literal ^ self._phase[leader] ^ self._phase[latch + 1]


def _holds_by_name(system: TransitionSystem, prover: type[Prover]) -> bool:
    """Whether "latches of one name are equal" is an invariant that excludes the bad states.

    Simulation would take long to suggest as much where values need many steps to arrive.
    """
    first: dict[str | int, int] = {}
    leaders = [first.setdefault(system.names.get(x, x), x) for x in range(system.latch_count)]
    if 3 * len(first) > 2 * system.latch_count:
        return False
    aig = Aig()
    parameters, own = aig.leaves(system.parameter_count), aig.leaves(system.latch_count)
    initial = system.start.build(aig, parameters)
    for latch, start in enumerate(initial):
        if start <= TRUE and system.step.outputs[latch] == start:
            own[latch] = start
    *following, bad, _ = system.step.build(
        aig, [own[x] for x in leaders] + aig.leaves(system.input_count)
    )
    pairs = [(state[x], state[y]) for state in (initial, following) for x, y in enumerate(leaders)]
    decide = prover(aig, {})
    return all(decide.find(each) is None for each in [bad, *starmap(aig.xor, pairs)])


def reduce(system: TransitionSystem, prover: type[Prover]) -> Safe | Unsafe | TransitionSystem:
    if system.names and _holds_by_name(system, prover):
        return Safe(METHOD)
    found = correspond(system, prover)
    return found if isinstance(found, Unsafe) else found.smaller or Safe(METHOD)


def correspond(system: TransitionSystem, prover: type[Prover]) -> Correspondence | Unsafe:
    batch = simulation.sampled_batch(system)
    steps = max(3, min(_MAX_SIMULATED_STEPS.value, _SIMULATED_GATES // (system.size + 1)))
    reached = system.start.evaluate(batch.parameters, batch.mask)
    classes = _Classes([word & 1 for word in reached])
    for depth, (state, bad, _) in enumerate(islice(simulation.frames(system, batch), steps)):
        if bad:
            return batch.counterexample(system, bad, depth)
        classes.refine(state, batch.mask)
        # Half of the lanes stay at the start, since later states often look alike.
        reached = [a ^ (a ^ b) & batch.mask // 3 for a, b in zip(reached, state, strict=True)]

    aig = Aig()
    parameters, own = aig.leaves(system.parameter_count), aig.leaves(system.latch_count)
    free = aig.leaves(system.input_count)
    decide = prover(aig, dict(zip(parameters + own, [*batch.parameters, *reached], strict=True)))

    def enforce(circuit: Circuit, inputs: list[int]) -> tuple[list[int], bool]:
        """Split the classes until the circuit's results keep them. Returns the results, and whether
        no split was needed.
        """
        results, kept = circuit.build(aig, inputs), True
        for latch in range(system.latch_count):
            while True:
                witness = decide.find(aig.xor(results[latch], classes.claimed(results, latch)))
                if witness is None:
                    break
                kept = False
                state = circuit.evaluate([((each & ~1) in witness) ^ each & 1 for each in inputs])
                # Whatever follows from this state keeps every true invariant too.
                for _ in range(min(steps, _STEPS_PER_WITNESS)):
                    classes.refine(state[: system.latch_count])
                    state = system.step.evaluate(state[: system.latch_count] + [0] * len(free))
        return results, kept

    initial, _ = enforce(system.start, parameters)
    inductive = False
    while not inductive:
        assumed = [classes.claimed(own, latch) for latch in range(system.latch_count)]
        (*following, bad, finished), inductive = enforce(system.step, assumed + free)
    positions = range(2, 2 * system.latch_count + 2, 2)
    equal = [classes.claimed(positions, latch) for latch in range(system.latch_count)]
    if decide.find(bad) is None:
        return Correspondence(equal, None)
    latches = Latches(names={own[latch]: name for latch, name in system.names.items()})
    for latch in classes.leaders():
        latches.add([own[latch]], [following[latch]], [initial[latch]])
    smaller = TransitionSystem.of(aig, parameters, system.samples, latches, bad, finished, free)
    return Correspondence(equal, smaller)
