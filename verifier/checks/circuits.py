"""Whether a sequential circuit ever raises a bad signal."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

from bnlogic.aig.aig import TRUE
from bnlogic.aig.sequential import Sequential, Stimulus
from bnlogic.products.sequential import safety_system
from verifier.engines.safety import bmc
from verifier.engines.safety.portfolio import decide
from verifier.engines.solvers.answers import Safe, Unsafe
from verifier.engines.solvers.choice import EngineChoice
from verifier.errors import NO_REPLAY, GaveUp, ToolFault
from verifier.runtime.supervision import supervise

_SHORTENING_SECONDS = 1.0
_SIMULATED_GATES = 3_000_000


@dataclass(frozen=True)
class BadRun:
    """A run whose last round is its first bad one."""

    method: str
    stimulus: Stimulus


class CircuitCheck:
    def __init__(self, circuit: Sequential, choice: EngineChoice) -> None:
        self._circuit, self._choice = circuit, choice
        self._system = safety_system(circuit)
        self._safe_rounds = 0

    def run(self, established: Callable[[str], None]) -> Safe | BadRun | GaveUp:
        def deepened(depth: int) -> None:
            self._safe_rounds = depth
            established(f"no bad signal is true up to round {depth - 1:,}")

        answer = decide(self._system, self._choice, deepened)
        return self._replayed(answer) if isinstance(answer, Unsafe) else answer

    def is_vacuous(self) -> bool:
        """Whether the constraints rule out even round 0."""
        system = safety_system(self._circuit, any_round=True)
        always = system.step.outputs[-2] == TRUE
        return not always and isinstance(decide(system, self._choice), Safe)

    def simplified(self, found: BadRun) -> BadRun:
        """A shorter run if one is found soon, and with as few 1s as a few tries leave."""
        last = len(found.stimulus.inputs) - 1
        if last > self._safe_rounds and self._choice is not EngineChoice.BDD:
            shorter = supervise(partial(self._before, last), None, _SHORTENING_SECONDS).result
            found = replace(self._replayed(shorter), method=found.method) if shorter else found
        rows = [list(row) for row in (found.stimulus.start, *found.stimulus.inputs)]
        tries = _SIMULATED_GATES // (
            len(rows) * (len(self._circuit.logic.gates) + 20 + len(rows[1]))
        )
        for places in islice(_groups_of_ones(rows), tries):
            for row, column in places:
                rows[row][column] = 0
            if self._circuit.first_bad_round(Stimulus(rows[0], rows[1:])) is None:
                for row, column in places:
                    rows[row][column] = 1
        return self._replayed(Unsafe(found.method, rows[0], len(rows) - 2, rows[1:]))

    def _before(self, round: int, _: object) -> Unsafe | None:
        answers = islice(bmc.deepen(self._system, lambda _: None), round)
        return next((each for each in answers if isinstance(each, Unsafe)), None)

    def _replayed(self, answer: Unsafe) -> BadRun:
        inputs = answer.inputs or [()] * (answer.depth + 1)
        round = self._circuit.first_bad_round(Stimulus(answer.parameters, inputs))
        if round is None:
            raise ToolFault(NO_REPLAY)
        return BadRun(answer.method, Stimulus(answer.parameters, inputs[: round + 1]))


def _groups_of_ones(rows: list[list[int]]) -> Iterator[list[tuple[int, int]]]:
    """The places that are 1 at the time: in the start, of each input in all rounds, then singly."""
    groups = [[(0, column) for column in range(len(rows[0]))]]
    groups += [[(row, column) for row in range(1, len(rows))] for column in range(len(rows[1]))]
    singles = [[place] for group in groups if len(group) > 1 for place in group]
    for group in groups + singles:
        if ones := [(row, column) for row, column in group if rows[row][column]]:
            yield ones
