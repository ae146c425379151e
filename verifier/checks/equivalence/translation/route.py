"""The order in which a translation is decided: hashing, simulation, windows, then the engines."""

from collections.abc import Mapping, Sequence
from functools import partial

from bnlogic.aig.transition import TransitionSystem
from bnlogic.models.dataflow import Origin
from bnlogic.models.domains import Input
from bnlogic.models.pairing import Pairing
from bnlogic.numbers.system import Number
from verifier.checks.arithmetic.lemmas import Lemmas
from verifier.checks.equivalence.outcomes import Matched, Proof, Refutation, Settings
from verifier.checks.equivalence.translation.blame import locate
from verifier.checks.equivalence.translation.candidates import Candidate, candidates
from verifier.checks.equivalence.translation.cut_points import CutPoints
from verifier.checks.equivalence.translation.lifting import SteppedNetwork, network_printing
from verifier.checks.equivalence.translation.obligations import Duty, Induction
from verifier.checks.equivalence.translation.problem import Translation
from verifier.checks.equivalence.translation.refinement import Fault, Refinement
from verifier.checks.equivalence.translation.registers import Registers
from verifier.checks.equivalence.translation.runs import SimulatedSteps, lane_count
from verifier.engines.safety.portfolio import Portfolio, head_start
from verifier.engines.solvers.answers import Answer, Safe, Unsafe
from verifier.evidence.replay import Replay
from verifier.evidence.sampling import sample_network
from verifier.results import Delay
from verifier.runtime.effort import Budget
from verifier.runtime.workers import Pool

HASHED = "induction with lemmas"
LOCAL = f"{HASHED} and local proofs"
CUT_POINTS = "induction with cut points"
_SIMULATION = "simulation"

# A cut into steps is taken at once if it explains this share of the registers.
_WELL_EXPLAINED = 0.9
# Below this share, only the engines are asked.
_WORTH_CUTTING = 0.4
_MAX_LIFTS = 8
# With so few inputs, trying them all is quicker than finding cut points. It gets a few head starts.
_FEW_INPUTS = Budget("translation.few_inputs", 2**10, without_simulation=0)
_TIMES_HEAD_START = 4
# For so many head starts, a wide window or a fault has the machine to itself.
_PRODUCT_LATE = Budget("translation.product_late", 2.0, without_simulation=20.0)


def match(pairing: Pairing, settings: Settings) -> Proof | Refutation | None:
    """Decide a network against a program. None if no step of the program is found that lines up
    with the network's rounds.
    """
    translation = Translation(pairing)
    best: _Attempt | None = None
    for candidate in candidates(translation, settings.progress):
        attempt = _Attempt(candidate, settings)
        if not candidate.open and (proof := attempt.by_hashing()):
            return proof
        if refutation := attempt.simulate():
            return refutation
        best = attempt if best is None or attempt.score > best.score else best
        if attempt.score >= _WELL_EXPLAINED:
            break
    return best.decide() if best else None


class _Attempt:
    """All that is done with one cut into steps."""

    def __init__(self, candidate: Candidate, settings: Settings) -> None:
        self._candidate, self._claims, self._settings = candidate, candidate.claims, settings
        self._translation = candidate.claims.translation
        self._product: tuple[SteppedNetwork, Portfolio] | None = None
        self._is_product_due = False
        # The share of the registers that the runs explain, or half of it if they go wrong.
        self.score = 0.0

    def by_hashing(self) -> Proof | None:
        induction = Induction(self._claims)
        return None if induction.obligations else self._by_induction(induction)

    def simulate(self) -> Refutation | None:
        self._settings.progress("simulating")
        runs = self._runs_near({})
        self._settings.progress("pairing registers with nodes")
        self._registers = Registers(self._claims, runs)
        self._cut_points = CutPoints(self._registers, self._settings.progress)
        self.score = self._registers.guess() / (2 if runs.difference else 1)
        return self._shown_by(runs, _SIMULATION)

    def decide(self) -> Proof | Refutation | None:
        with Pool() as pool:
            count = self._translation.network.system.member_count ** len(
                self._translation.network.inputs
            )
            if count <= _FEW_INPUTS.value and not self._candidate.has_our_blocks:
                self._start_product(pool, 0)
                pool.run(
                    self._product_answer, head_start(self._claims.boundary) * _TIMES_HEAD_START
                )
            is_open = not self._product_answer() and self.score >= _WORTH_CUTTING
            if is_open and (outcome := self._by_cut_points(pool)):
                return outcome
            self._start_product(pool, 0)
            pool.run(self._product_answer)
        return self._by_product()

    def _by_cut_points(self, pool: Pool) -> Proof | Refutation | None:
        """Decide the pair by cut points. None if the engines on the product of the step and the
        network have answered first, or are all that is left.
        """
        self._cut_points.find_all(self._candidate.open)
        refinement = Refinement(self._claims, self._cut_points, self._settings)
        late = _PRODUCT_LATE.value * head_start(self._claims.boundary)
        start_product = partial(self._start_product, pool, late)
        for _ in range(_MAX_LIFTS):
            if not (refined := refinement.run(pool, start_product, self._product_answer)):
                break
            induction, faults = refined
            if not faults:
                return self._by_induction(induction)
            if refutation := self._guess_input(faults):
                return refutation
            start_product()
            network = SteppedNetwork(self._claims)
            answer = self._reached(pool, network.watching(refinement.windows, faults))
            if isinstance(answer, Safe):
                refinement.accept(faults)
                continue
            if not isinstance(answer, Unsafe):
                break
            given = dict(enumerate(x for (x,) in network.given(answer.parameters)))
            runs = self._runs_near(given, answer.depth + 1, True)
            if refutation := self._shown_by(runs, answer.method):
                return refutation
            # The fault is real but masked, so the windows after it must take it in.
            if not (
                masked := {x.obligation.value for x in faults if x.obligation.duty is Duty.CUT}
            ):
                break
            self._cut_points.give_up(masked)
        return None

    def _reached(self, pool: Pool, system: TransitionSystem) -> Answer | None:
        self._settings.progress("looking for a run that reaches a fault")
        portfolio = Portfolio(pool, system, self._settings.choice)
        pool.run(lambda: portfolio.answer or self._product_answer())
        return portfolio.answer

    def _guess_input(self, faults: Sequence[Fault]) -> Refutation | None:
        """A counterexample on the inputs themselves needs no engine."""
        translation = self._translation
        places = {
            translation.dataflow.node(node, origin): at
            for at, (node, _) in enumerate(translation.inputs())
            for origin in (Origin.INPUTS, Origin.STATE)
        }
        guesses = (
            {places[x]: y for x, y in each.members.items() if x in places} for each in faults
        )
        fixed = next(filter(None, guesses), None)
        return self._shown_by(self._runs_near(fixed, 1), CUT_POINTS) if fixed else None

    def _runs_near(
        self, fixed: Mapping[int, Number], depth: int = 0, varied: bool = False
    ) -> SimulatedSteps:
        """Simulate runs in which some inputs are `fixed`: in all lanes or, if `varied`, in the
        first and most others.
        """
        translation, lanes = self._translation, lane_count(self._claims)
        inputs = translation.samples.of_inputs(len(translation.pairing.left.inputs), lanes)
        for at, member in fixed.items():
            inputs[at] = translation.samples.mostly(member, inputs[at], lanes, varied)
        return SimulatedSteps(self._claims, inputs, lanes, 2 * depth)

    def _shown_by(self, runs: SimulatedSteps, method: str) -> Refutation | None:
        return self._replayed(*runs.difference, method) if runs.difference else None

    def _replayed(self, given: Input, steps: int, method: str) -> Refutation | None:
        self._settings.progress("replaying a counterexample")
        replay = Replay(self._translation.pairing, given, self._settings.first)
        difference = replay.advance(self._claims.step.rounds_within(steps + 2)).difference
        blame = partial(locate, self._registers, self._cut_points, self._candidate.has_our_blocks)
        return Refutation(method, difference, blame) if difference else None

    def _start_product(self, pool: Pool, after: float) -> None:
        """Give the product to the engines after so many seconds, or sooner if the pool would be
        idle. Later calls do nothing.
        """

        def start() -> None:
            network = SteppedNetwork(self._claims)
            system = network.product(self._settings.first)
            self._product = network, Portfolio(pool, system, self._settings.choice)

        if not self._is_product_due:
            self._is_product_due = True
            pool.after(after, start)

    def _product_answer(self) -> object:
        return self._product and self._product[1].answer

    def _by_product(self) -> Proof | Refutation | None:
        assert self._product is not None
        network, answer = self._product[0], self._product[1].answer
        if isinstance(answer, Safe):
            return self._proof(answer.method, None)
        if isinstance(answer, Unsafe):
            return self._replayed(network.given(answer.parameters), answer.depth + 1, answer.method)
        return None

    def _by_induction(self, induction: Induction) -> Proof:
        settings = self._settings
        prove = Lemmas(self._translation.network.arithmetic, settings.choice, settings.progress)
        for operation in sorted(induction.lemmas, key=repr):
            prove(operation)
        method = HASHED if not induction.obligations else LOCAL if induction.lemmas else CUT_POINTS
        return self._proof(method, induction)

    def _proof(self, method: str, induction: Induction | None) -> Proof:
        translation, step = self._translation, self._claims.step
        always = translation.network.attention.is_unconditional
        partner = step.alignment.left_round if step.alignment else None
        seen = sample_network(translation.pairing, translation.network_side, partner)
        printing = None if always else partial(network_printing, translation)
        invariant = induction.invariant if induction else None
        basis = Matched(self._claims, invariant, self._candidate.has_our_blocks)
        return Proof(
            method, Delay(step.delay, always and partner is not None), seen, printing, basis
        )
