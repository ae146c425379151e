"""Whether a program halts on all operands, and prints the form of a plan's result."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from bnlogic.aig import words
from bnlogic.aig.aig import FALSE
from bnlogic.lowering.operands import Operands
from bnlogic.lowering.plan import OneHotLowering
from bnlogic.lowering.program import lower_program
from bnlogic.models.domains import Input
from bnlogic.models.halting import NotHalting, run_to_halt
from bnlogic.models.neuron import Arithmetic
from bnlogic.models.operations import Multiply, Plan, value_of
from bnlogic.models.program import BooleanModel
from bnlogic.models.sc import plain_program
from bnlogic.models.simulator import RawOutput
from bnlogic.numbers.forms import Form
from bnlogic.numbers.system import Number
from bnlogic.onehot.blocks import block_of
from bnlogic.products.stalling import halting_system
from bnlogic.steps.rest import Rest, is_timed, rest_of
from verifier.checks.arithmetic.lemmas import Lemmas
from verifier.checks.arithmetic.miter import Miter, MiterAnswer, one_hot_miter
from verifier.engines.safety.portfolio import decide
from verifier.engines.solvers.answers import Safe
from verifier.engines.solvers.choice import EngineChoice
from verifier.engines.solvers.combinational import Goal, Witness, find, simulate
from verifier.errors import NO_REPLAY, GaveUp, ToolFault, Undecided
from verifier.evidence.diagnosis import Samples, rules_at_fault
from verifier.runtime.effort import Budget
from verifier.runtime.supervision import Channel, supervise

# What it may cost to make an upper bound of the time exact.
_TIME_SECONDS = Budget("arith.time_seconds", 10.0)
_SIMPLER_TRIED = 24


@dataclass(frozen=True)
class Correct:
    method: str
    time: int
    # If False, `time` is an upper bound.
    exact: bool = True
    # Whether the program is made of the proved blocks, gate for gate.
    by_lemmas: bool = False
    by_algebra: bool = False


@dataclass(frozen=True)
class Incorrect:
    method: str
    bits: list[Number]
    expected: Number
    outcome: RawOutput | NotHalting
    # Looks for the rules at fault, which may take a while.
    blame: Callable[[], list[int]] = list


class ArithmeticCheck:
    def __init__(
        self,
        program: BooleanModel,
        plan: Plan,
        arithmetic: Arithmetic,
        form: Form,
        choice: EngineChoice,
    ) -> None:
        self._program, self._plan, self._arithmetic, self._choice = (
            program,
            plan,
            arithmetic,
            choice,
        )
        self._operands = Operands(arithmetic, form, plan.input_count)
        self._inputs = dict(zip(program.inputs, self._operands.bits, strict=True))
        # Only a BNL program is examined at rest. Any other is followed over time.
        self._rules = plain_program(program)
        # The longest run seen.
        self._time = 0

    def run(self, lemmas: Lemmas, publish: Callable[[Correct], None]) -> Correct | Incorrect:
        """A proof is published as soon as it stands, since its time may still be a bound."""
        zero = (self._operands.domain.zero,) * self._plan.input_count
        if failure := self._judge(zero, "simulation"):
            return failure
        expected = self._operands.expected(self._plan)
        bridges = self._operands.bridges()
        rules = self._rules
        rest = rest_of(self._operands.aig, rules, self._inputs, self._time) if rules else None
        proof = rest and self._at_rest(rest, expected, bridges, lemmas)
        if rules is None or proof is None:
            return self._over_time(expected)
        fixpoint = self._program.attention.fixpoint
        if isinstance(proof, Incorrect) or (
            proof.exact and (fixpoint or is_timed(rules, proof.time))
        ):
            return proof
        outcome: Correct | Incorrect = proof
        if not fixpoint:
            outcome = self._over_time(None)
        elif not proof.by_algebra:
            # The longest run of a multiplier that needs algebra is out of the engines' reach.
            publish(proof)
            outcome = supervise(self._exact_time, proof, _TIME_SECONDS.value).result
        if isinstance(outcome, Incorrect):
            return outcome
        return replace(proof, time=outcome.time, exact=outcome.exact)

    def failure_at_rest(self, lemmas: Lemmas) -> Incorrect | None:
        """A failure of a program without a cycle, or None. Its time is not checked."""
        expected = self._operands.expected(self._plan)
        bridges = self._operands.bridges()
        assert self._rules is not None
        rest = rest_of(self._operands.aig, self._rules, self._inputs, 0)
        assert rest is not None and rest.moves == FALSE
        if (outcome := self._at_rest(rest, expected, bridges, lemmas)) is None:
            raise ToolFault(NO_REPLAY)
        return outcome if isinstance(outcome, Incorrect) else None

    def _exact_time(self, _: Channel[Correct]) -> Correct:
        outcome = self._over_time(None)
        if isinstance(outcome, Incorrect):
            raise ToolFault("the plain simulator contradicts a proof")
        return outcome

    def _at_rest(
        self, rest: Rest, expected: list[int], bridges: list[int], lemmas: Lemmas
    ) -> Correct | Incorrect | None:
        """Checks the values at the fixed point. None if some run is right but takes longer."""
        operands, aig, plan = self._operands, self._operands.aig, self._plan
        proof = Correct("miter", rest.time, rest.time == self._time)
        before = len(aig)
        blocks = partial(block_of, arithmetic=self._arithmetic)
        lowering = OneHotLowering(aig, Form(self._arithmetic.system), blocks)
        ours = [*lowering.result(plan, operands.forms), FALSE]
        fresh = range(2 * before, 2 * len(aig), 2)

        def prove_blocks() -> None:
            for step in plan.steps:
                lemmas(step.operation)

        if ours == [*rest.printed, rest.moves]:
            prove_blocks()
            method = "lemmas" + ", with the product by parts" * lemmas.by_parts
            return replace(proof, method=method, by_lemmas=True)
        # After the form's bits comes one that says whether the program is still moving.
        got, multiplies = [*rest.printed, rest.moves], plan == Plan.single(Multiply())
        miter = one_hot_miter(operands, got, [*expected, FALSE], multiplies)
        if (witness := miter.simulated_failure()) is not None:
            return self._confirmed(miter, rest, witness, "simulation")
        # Proofs by the lemmas are spared the loading of NumPy.
        from verifier.checks.arithmetic.product_cut import decide_product

        decision = decide_product(miter, self._choice)
        if decision is None:
            questions = [Goal(aig, miter.wrong, operands.patterns, None, bridges)]
            # By the lemmas, the blocks may stand in for the reference. That is the easier question
            # for an edited copy of a built-in program that multiplies.
            if any(isinstance(step.operation, Multiply) for step in plan.steps):
                prove_blocks()
                differ = words.equal(aig, ours, miter.got) ^ 1
                questions.insert(0, Goal(aig, differ, operands.patterns, fresh))
            decision = MiterAnswer("miter", find(questions, self._choice))
        if decision.witness is None:
            return replace(proof, method=decision.method, by_algebra=decision.is_by_algebra)
        return self._confirmed(miter, rest, decision.witness, decision.method)

    def _over_time(self, expected: Sequence[int] | None) -> Correct | Incorrect:
        """Asks for a run that goes wrong or is longer than any seen, until there is none."""
        operands, aig = self._operands, self._operands.aig
        machine, wrong = lower_program(aig, self._program, self._inputs), FALSE
        state = list(machine.latches.current)
        fixed = words.equal(aig, state, machine.latches.next)
        if expected is not None:
            kept = aig.leaves(len(expected))
            machine.latches.add(kept, kept, list(expected))
            wrong = words.equal(aig, kept, [state[each] for each in self._program.printed]) ^ 1
        while True:
            bound = self._time
            system = halting_system(aig, operands.parameters, machine, fixed, wrong, bound)
            answer = decide(system, self._choice)
            if isinstance(answer, Safe):
                return Correct(answer.method, bound)
            if isinstance(answer, GaveUp):
                raise Undecided(answer.reason)
            if failure := self._judge(operands.parameters.decode(answer.parameters), answer.method):
                return failure
            if self._time == bound:
                raise ToolFault(NO_REPLAY)

    def _confirmed(
        self, miter: Miter, rest: Rest, witness: Witness, method: str
    ) -> Incorrect | None:
        """The witness as a replayed failure. None if its run is right, and only had not yet come to
        rest.
        """
        operands = self._operands
        failure = self._judge(operands.parameters.given(witness), method)
        if failure is None:
            if self._time <= rest.time:
                raise ToolFault(NO_REPLAY)
            return None
        if self._rules is None or not isinstance(failure.outcome, RawOutput):
            return failure
        wanted = Form(operands.form.system).encode(failure.expected)
        columns = simulate(
            miter.aig, [*operands.bits, *miter.expected[:-1]], miter.patterns, miter.lanes
        )
        inputs, results = columns[: len(operands.bits)], columns[len(operands.bits) :]
        samples = Samples(inputs, results, miter.lanes, miter.failing_lanes)
        blame = partial(rules_at_fault, self._rules, failure.bits, wanted, samples, rest.time)
        return replace(failure, blame=blame)

    def _judge(self, given: Input, method: str) -> Incorrect | None:
        """Runs the program. A failure comes back on the simplest operands found that fail too."""
        failure = self._replay(given, method)
        for at in range(len(given) if failure else 0):
            for simpler in list(self._operands.domain.simpler(given[at]))[:_SIMPLER_TRIED]:
                attempt = (*given[:at], simpler, *given[at + 1 :])
                if other := self._replay(attempt, method):
                    given, failure = attempt, other
                    break
        return failure

    def _replay(self, given: Input, method: str) -> Incorrect | None:
        form, bits = self._operands.form, self._operands.bits_of(given)
        numbers = [form.decode(each) or 0 for each in form.split(bits)]
        expected = value_of(self._plan.result, self._plan.evaluate(self._arithmetic, numbers))
        outcome = run_to_halt(self._program, bits)
        if isinstance(outcome, RawOutput) and list(outcome.values) == Form(form.system).encode(
            expected
        ):
            self._time = max(self._time, outcome.round)
            return None
        return Incorrect(method, bits, expected, outcome)
