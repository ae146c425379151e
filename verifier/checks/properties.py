"""Whether a condition holds in every output round, on all inputs that have an assumption."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from bnlogic.aig.transition import TransitionSystem
from bnlogic.lowering.dynamics import LoweredModel
from bnlogic.lowering.firings import estimated_gates
from bnlogic.models.base import Model
from bnlogic.models.boxes import boxes_of
from bnlogic.models.conditions import Condition, all_of, any_of, no_nan
from bnlogic.models.domains import Assumption, Input, flat, start_domain
from bnlogic.models.firings import Firings, LazyValues, TooManyFirings, UnrolledQuery, scheduled
from bnlogic.models.network import Network
from bnlogic.models.simulator import Run
from bnlogic.products.stalling import printing_system
from verifier.engines.safety.portfolio import decide
from verifier.engines.solvers.answers import Safe, Unsafe
from verifier.engines.solvers.choice import EngineChoice
from verifier.errors import NO_REPLAY, GaveUp, ToolFault
from verifier.evidence.shrinking import simplify
from verifier.runtime.effort import Budget
from verifier.runtime.supervision import supervise

# What sampling may cost, in the units of `Model.round_cost`.
_SAMPLING_COST = Budget("prove.sampling_cost", 10**6, without_simulation=0)
_SHRINKING_COST = 15 * 10**6
_SAMPLED_INPUTS = 8
_SEARCHED_OUTPUTS, _SEARCHED_WEIGHTS = 24, 50_000
_SILENCE_SECONDS = 5.0


@dataclass(frozen=True)
class PropertyProof:
    method: str
    # Whether the proof rests on the numbers of a network, and not on its circuit.
    is_by_bounds: bool = False


@dataclass(frozen=True)
class Violation:
    method: str
    input: Input
    round: int


class PropertyCheck:
    def __init__(
        self,
        model: Model,
        assumption: Assumption,
        always: Condition,
        choice: EngineChoice,
        established: Callable[[str], None],
    ) -> None:
        self._model, self._assumption = model, assumption
        self._choice, self._established = choice, established
        has_nan = isinstance(model, Network) and model.arithmetic.is_ieee
        self._always = all_of([no_nan(always.variables), always]) if has_nan else always
        self.has_printed = model.attention.is_unconditional

    def run(self) -> PropertyProof | Violation | GaveUp:
        steps = _SAMPLING_COST.value // self._model.step_cost // _SAMPLED_INPUTS
        for given in self._assumption.examples[:_SAMPLED_INPUTS] if steps else ():
            if (round := self._first_bad_round(given, steps)) is not None:
                return Violation("simulation", given, round)
        found = self._by_numbers(self._model) if isinstance(self._model, Network) else None
        return found or self._by_circuit()

    def simplified(self, violation: Violation) -> Violation:
        tries = _SHRINKING_COST // (self._model.step_cost * (violation.round + 1))

        def attempt(given: Input) -> bool:
            nonlocal tries, violation
            if not self._assumption.admits(given):
                return False
            tries -= 1
            if (
                round := self._first_bad_round(given, violation.round, violation.round)
            ) is not None:
                violation = Violation(violation.method, given, round)
            return round is not None

        simplify(start_domain(self._model)[0], violation.input, attempt, lambda: tries > 0)
        return violation

    def ever_prints(self) -> bool | None:
        """Whether any run has an output round. None if that is not quickly decided."""
        return self.has_printed or supervise(self._ever_prints, None, _SILENCE_SECONDS).result

    def _ever_prints(self, _: object) -> bool | None:
        lowered = LoweredModel(self._model, self._assumption)
        answer = decide(
            printing_system(lowered.aig, lowered.parameters, lowered.machine), self._choice
        )
        return None if isinstance(answer, GaveUp) else isinstance(answer, Unsafe)

    def _first_bad_round(self, given: Input, steps: int, last: float = float("inf")) -> int | None:
        run = Run(self._model, flat(given))
        for _ in range(steps + 1):
            if run.next_output(steps, last) is None:
                break
            self.has_printed = True
            if not self._always.holds(run.state):
                return run.round
        return None

    def _replayed(self, method: str, given: Input, last: int) -> Violation:
        round = self._first_bad_round(given, last, last)
        if round is None or not self._assumption.admits(given):
            raise ToolFault(NO_REPLAY)
        return Violation(method, given, round)

    def _by_numbers(self, network: Network) -> PropertyProof | Violation | GaveUp | None:
        from verifier.engines.bounds import branch_and_bound
        from verifier.engines.bounds.recurrence import is_never_bad

        bad, examples = ~self._always, self._assumption.examples
        if network.attention.condition is not None:
            bad = all_of([network.condition, bad])
        rounds = _unrolling(network)[1].telling_rounds(bad.variables)
        found: branch_and_bound.Decided | GaveUp | None = None
        if rounds and (query := self._query(network, bad, rounds)):
            found = branch_and_bound.decide_query(query, examples, self._choice, self._established)
        elif self._choice is EngineChoice.AUTO:
            # An attention `fixpoint` only leaves out rounds, so a proof without it holds with it.
            with branch_and_bound.on_doubles():
                if is_never_bad(
                    network, boxes_of(self._assumption.condition, network.numbers), bad
                ):
                    return PropertyProof("intervals that no round leaves", is_by_bounds=True)
            weights = sum(len(node.sources) + 1 for node in network.nodes)
            rounds = scheduled(network.attention.schedule, _SEARCHED_OUTPUTS)
            rounds = [round for round in rounds if round * weights <= _SEARCHED_WEIGHTS]
            query = None if network.attention.fixpoint else self._query(network, bad, rounds)
            found = branch_and_bound.search_query(query, examples) if query else None
        if found is None:
            return (
                branch_and_bound.TOO_LARGE
                if _gates_of_a_round(network) > branch_and_bound.MAX_GATES
                else None
            )
        if isinstance(found, GaveUp):
            return found
        if found.bad is None:
            return PropertyProof(found.method, is_by_bounds=True)
        return self._replayed(found.method, tuple((x,) for x in found.bad), max(rounds or [0]))

    def _query(self, network: Network, bad: Condition, rounds: list[int]) -> UnrolledQuery | None:
        firings, unrolling = _unrolling(network)
        try:
            anywhere = any_of([unrolling.at(bad, round) for round in rounds])
        except TooManyFirings:
            return None
        return UnrolledQuery(firings, self._assumption.condition, anywhere)

    def system(self, lowered: LoweredModel) -> TransitionSystem:
        """A system whose bad states are the output rounds in which the condition is false."""
        aig, machine = lowered.aig, lowered.machine
        failing = aig.and_(machine.condition, lowered.holds(self._always) ^ 1)
        return printing_system(aig, lowered.parameters, replace(machine, condition=failing))

    def _by_circuit(self) -> PropertyProof | Violation | GaveUp:
        lowered = LoweredModel(self._model, self._assumption)
        answer = decide(self.system(lowered), self._choice, partial(_deepened, self._established))
        if isinstance(answer, Unsafe):
            given = lowered.parameters.decode(answer.parameters)
            return self._replayed(answer.method, given, answer.depth)
        return PropertyProof(answer.method) if isinstance(answer, Safe) else answer


def _unrolling(network: Network) -> tuple[Firings, LazyValues]:
    firings = Firings(network.numbers, len(network.inputs))
    return firings, LazyValues(firings, network, {x: at for at, x in enumerate(network.inputs)})


def _gates_of_a_round(network: Network) -> int:
    """Rules with whole weights are mostly on a few values, and are left out."""
    rules = (x for x in network.nodes if not all(isinstance(w, int) for w in x.neuron.weights))
    return sum(estimated_gates(x.neuron, network.arithmetic) for x in rules)


def _deepened(established: Callable[[str], None], depth: int) -> None:
    established(f"it holds up to round {depth - 1:,}")
