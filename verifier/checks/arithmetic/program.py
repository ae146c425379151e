"""Whether a program halts on all operands, and prints the form of a plan's result."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from bnlogic.aig import words
from bnlogic.aig.aig import FALSE
from bnlogic.lowering.operands import Operands
from bnlogic.lowering.plan import OneHotLowering
from bnlogic.lowering.program import lower_program
from bnlogic.models.domains import Input
from bnlogic.models.halting import NotHalting, run_to_halt
from bnlogic.models.neuron import Arithmetic
from bnlogic.models.operations import Plan, value_of
from bnlogic.models.program import Program
from bnlogic.models.simulator import RawOutput
from bnlogic.numbers.forms import Form
from bnlogic.numbers.system import Number
from bnlogic.products.settling import Wires, resting_wires
from bnlogic.products.stalling import halting_system
from verifier.checks.arithmetic.lemmas import Lemmas
from verifier.engines.safety.portfolio import decide
from verifier.engines.solvers.answers import Safe
from verifier.engines.solvers.choice import EngineChoice
from verifier.engines.solvers.combinational import Goal, find, simulate, true_in_first_lane
from verifier.errors import NO_REPLAY, GaveUp, ToolFault, Undecided
from verifier.runtime.supervision import Channel, supervise

# What it may cost to make an upper bound of the time exact.
_TIME_SECONDS = 10.0
_SIMPLER_TRIED = 24


@dataclass(frozen=True)
class Correct:
    method: str
    time: int
    # If False, `time` is an upper bound.
    exact: bool = True
    # Whether the program is made of the proved blocks, gate for gate.
    by_lemmas: bool = False


@dataclass(frozen=True)
class Incorrect:
    method: str
    bits: list[Number]
    expected: Number
    outcome: RawOutput | NotHalting


class ArithmeticCheck:
    def __init__(
        self, program: Program, plan: Plan, arithmetic: Arithmetic, form: Form, choice: EngineChoice
    ) -> None:
        self._program, self._plan, self._arithmetic, self._choice = (
            program,
            plan,
            arithmetic,
            choice,
        )
        self._operands = Operands(arithmetic, form, plan.input_count)
        self._inputs = dict(zip(program.inputs, self._operands.bits, strict=True))
        # The longest run seen.
        self._time = 0

    def run(self, lemmas: Lemmas, publish: Callable[[Correct], None]) -> Correct | Incorrect:
        """A proof is published as soon as it stands, since its time may still be a bound."""
        zero = (self._operands.domain.zero,) * self._plan.input_count
        if failure := self._judge(zero, "simulation"):
            return failure
        wires = resting_wires(self._program)
        if wires is None:
            return self._over_time(self._operands.expected(self._plan))
        proof = self._at_rest(wires, lemmas)
        if isinstance(proof, Incorrect) or (proof.exact and self._program.attention.fixpoint):
            return proof
        outcome: Correct | Incorrect
        if self._program.attention.fixpoint:
            publish(proof)
            outcome = supervise(self._exact_time, proof, _TIME_SECONDS).result
        else:
            outcome = self._over_time(None)
        if isinstance(outcome, Incorrect):
            return outcome
        return replace(proof, time=outcome.time, exact=outcome.exact)

    def _exact_time(self, _: Channel[Correct]) -> Correct:
        outcome = self._over_time(None)
        if isinstance(outcome, Incorrect):
            raise ToolFault("the plain simulator contradicts a proof")
        return outcome

    def _at_rest(self, wires: Wires, lemmas: Lemmas) -> Correct | Incorrect:
        """Check the values at the fixed point. A proof's time is that in which the wires settle."""
        time = wires.settling_time
        operands, aig, plan = self._operands, self._operands.aig, self._plan
        expected = operands.expected(plan)
        bridges = operands.bridges()
        literals = wires.lower(aig, self._program, self._inputs)
        got = [literals[variable] for variable in self._program.printed]
        wrong = words.equal(aig, expected, got) ^ 1
        if hits := simulate(aig, [wrong], operands.patterns, operands.lanes)[0]:
            return self._confirmed(
                operands.parameters.given(true_in_first_lane(operands.patterns, hits)), "simulation"
            )
        before = len(aig)
        lowering = OneHotLowering(aig, Form(self._arithmetic.system), lemmas)
        ours = lowering.result(plan, operands.forms)
        if ours == got:
            method = "lemmas" + ", with the product by parts" * lemmas.by_parts
            return Correct(method, time, time == self._time, by_lemmas=True)
        # The lemmas say that both questions have the same answer. The first is the easier one for
        # an edited copy of the built-in program, and the second for any other.
        fresh = range(2 * before, 2 * len(aig), 2)
        questions = [
            Goal(aig, words.equal(aig, ours, got) ^ 1, operands.patterns, fresh),
            Goal(aig, wrong, operands.patterns, None, bridges),
        ]
        witness = find(questions, self._choice)
        return (
            Correct("miter", time, time == self._time)
            if witness is None
            else self._confirmed(operands.parameters.given(witness), "miter")
        )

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

    def _confirmed(self, given: Input, method: str) -> Incorrect:
        failure = self._judge(given, method)
        if failure is None:
            raise ToolFault(NO_REPLAY)
        return failure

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
