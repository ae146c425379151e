"""Whether a circuit is an adder or a multiplier of an IEEE format."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

from bnlogic.aig.aig import TRUE, Aig
from bnlogic.aig.sequential import Stimulus
from bnlogic.aig.words import Word
from bnlogic.lowering.inputs import words_of
from bnlogic.models.conditions import Condition
from bnlogic.models.corner_cases import hard_words
from bnlogic.models.neuron import Arithmetic, NumberEvaluator
from bnlogic.numbers.ieee import IeeeSystem
from bnlogic.numbers.system import Number
from bnlogic.products.unit import Unit, Unrolled
from bnlogic.reference.comparisons import Symbolic, lower_condition
from bnlogic.reference.ieee import IeeeCircuits
from bnlogic.reference.products import factorings
from bnlogic.reference.values import ValueCircuits
from verifier.checks.arithmetic.miter import Miter, MiterAnswer
from verifier.checks.arithmetic.product_cut import decide_product
from verifier.engines.solvers.choice import EngineChoice
from verifier.engines.solvers.combinational import Goal, Witness, find, find_quickly, simulate
from verifier.errors import NO_REPLAY, InputError, ToolFault, Undecided
from verifier.runtime.effort import Budget

_LANES = Budget("unit.lanes", 4096, without_simulation=64)


@dataclass(frozen=True)
class WrongResult:
    """A run from reset, whose last cycle has the wrong result."""

    method: str
    stimulus: Stimulus
    # The bits of a and b, and those of the unit's result.
    operands: Sequence[Sequence[int]]
    got: Sequence[int]
    expected: Number
    # The other inputs that the result depends on, by position, and whether it depends on the start.
    other_inputs: Sequence[int] = ()
    reads_start: bool = False


class UnitCheck:
    def __init__(
        self,
        unit: Unit,
        multiplies: bool,
        arithmetic: Arithmetic,
        assumption: Condition | None,
        choice: EngineChoice,
    ) -> None:
        assert isinstance(arithmetic.numbers, IeeeSystem)
        self._unit, self._multiplies, self._arithmetic = unit, multiplies, arithmetic
        self._system, self._assumption, self._choice = arithmetic.numbers, assumption, choice
        self._lanes = _LANES.value
        # The cycles before the operands over which the proof is by induction.
        self.depth = 0

    def run(self, establish: Callable[[str], None]) -> str | WrongResult:
        """The method of a proof, or a run that is wrong.

        A pipeline is right from any state. Where a unit is not, and the reset values matter, the
        proof is by induction over the cycles that come before the operands.
        """
        outcome = self._decide(from_reset=False, warm_up=0)
        if outcome is not None:
            return outcome
        self.depth = depth = self._unit.latency + 2
        for warm_up in range(depth):
            if isinstance(outcome := self._decide(True, warm_up), WrongResult):
                return outcome
            establish(f"right for operands in cycles 0 to {warm_up} after the reset")
        if (outcome := self._decide(False, depth)) is None:
            raise Undecided("the unit is wrong from a state that may not be reachable")
        return outcome

    def _decide(self, from_reset: bool, warm_up: int) -> str | WrongResult | None:
        """Decide one unrolling. None if the run that is found goes wrong only from a start that no
        reset gives.
        """
        miter, unrolled = self._miter(from_reset, warm_up)
        method, witness, _ = self._answer(miter)
        if witness is None:
            return method
        witness = _simplified(miter, witness)

        def bits(literals: Sequence[int]) -> list[int]:
            return [int(x == TRUE or x in witness) for x in literals]

        resets = self._unit.circuit.resets
        start = [x for x, reset in zip(bits(unrolled.state), resets, strict=True) if reset is None]
        stimulus = Stimulus(start, list(map(bits, unrolled.inputs)))
        operands, got = list(map(bits, miter.operands)), self._unit.result_of(stimulus)
        a, b, value = (value_of_bits(self._system, each) for each in (*operands, got))
        exact = NumberEvaluator(self._arithmetic)
        expected = exact.multiply(a, b) if self._multiplies else exact.add(a, b)
        if self._assumption and not self._assumption.holds([a, b, expected]):
            raise ToolFault(NO_REPLAY)
        if value == expected:
            if from_reset or len(start) == len(resets):
                raise ToolFault(NO_REPLAY)
            return None
        read = set(miter.aig.leaves_below(miter.got)).difference(*miter.operands)
        others = sorted({at for row in unrolled.inputs for at, x in enumerate(row) if x in read})
        reads_start = not read.isdisjoint(unrolled.state)
        return WrongResult(method, stimulus, operands, got, expected, others, reads_start)

    def _answer(self, miter: Miter) -> MiterAnswer:
        if (witness := miter.simulated_failure()) is not None:
            return MiterAnswer("simulation", witness)
        goal = Goal(miter.aig, miter.wrong, miter.patterns, care=miter.care)
        return decide_product(miter, self._choice) or MiterAnswer(
            "miter", find([goal], self._choice)
        )

    def _miter(self, from_reset: bool, warm_up: int) -> tuple[Miter, Unrolled]:
        aig = Aig()
        floats = IeeeCircuits(aig, self._system, self._arithmetic.rounding)
        operands = aig.leaves(floats.width), aig.leaves(floats.width)
        a, b = map(floats.from_bits, operands)
        expected = (floats.multiply(a, b) if self._multiplies else floats.add(a, b)).bits
        unrolled = self._unit.unrolled(aig, operands, from_reset, warm_up)
        return self.miter_of(floats, operands, expected, unrolled), unrolled

    def miter_of(
        self, floats: IeeeCircuits, operands: Sequence[Word], expected: Word, unrolled: Unrolled
    ) -> Miter:
        aig, rng, (a, b) = floats.aig, random.Random(0), map(floats.from_bits, operands)
        assumption = partial(self._assumed, floats, operands)
        patterns = self._patterns(aig, operands, assumption(expected))
        others = [x for row in (unrolled.state, *unrolled.inputs) for x in row if x > TRUE]
        return Miter(
            aig=aig,
            operands=operands,
            got=floats.any_value(unrolled.result).bits,
            expected=expected,
            patterns=patterns
            | {x: rng.getrandbits(self._lanes) for x in others if x not in patterns},
            lanes=self._lanes,
            assumption=assumption,
            factorings=factorings(floats, a, b) if self._multiplies else (),
            finite=aig.or_(aig.all(a.exponent), aig.all(b.exponent)) ^ 1,
        )

    def _assumed(self, floats: IeeeCircuits, operands: Sequence[Word], result: Word) -> int:
        if self._assumption is None:
            return TRUE
        circuits = ValueCircuits(floats.aig, self._arithmetic)
        values = [Symbolic(floats.any_value(x), circuits) for x in (*operands, result)]
        return lower_condition(floats.aig, self._assumption, values.__getitem__)

    @cached_property
    def _hard_operands(self) -> list[int]:
        rng, width = random.Random(0), self._system.p + self._system.exponent_width
        pairs = (hard_words(self._system, rng) for _ in range(self._lanes))
        return words_of([f"{b:0{width}b}{a:0{width}b}"[::-1] for a, b in pairs])

    def _patterns(self, aig: Aig, operands: Sequence[Word], care: int) -> dict[int, int]:
        """Hard operands. In most lanes that break the assumption, one operand or both give way to
        those of an input that meets it.
        """
        a, b = operands
        columns = dict(zip(a + b, self._hard_operands, strict=True))
        patterns = {x: columns[x] for pair in zip(a[::-1], b[::-1], strict=True) for x in pair}
        if care == TRUE:
            return patterns
        lane = (met := simulate(aig, [care], patterns, self._lanes)[0]) & -met
        example: Witness | None = {leaf for leaf, word in patterns.items() if word & lane}
        if not met and (example := find_quickly(aig, care, EngineChoice.SAT)) is None:
            raise InputError("no operands meet it, so there is nothing to prove", "--assume")
        assert example is not None
        for replaced in a, b, a + b:
            lanes = (1 << self._lanes) - (1 << self._lanes // 4) & ~met
            tried = patterns | {x: patterns[x] & ~lanes | lanes * (x in example) for x in replaced}
            lanes &= simulate(aig, [care], tried, self._lanes)[0]
            patterns = {x: word & ~lanes | tried[x] & lanes for x, word in patterns.items()}
            met |= lanes
        return patterns


def value_of_bits(system: IeeeSystem, bits: Sequence[int]) -> Number:
    floats = IeeeCircuits(Aig(), system)
    return floats.value(floats.from_bits(bits))


def _simplified(miter: Miter, witness: Witness) -> Witness:
    """Clears one leaf after another, the lowest bits first, for as long as the fault stays."""
    for _ in range(len(miter.expected) * 4):
        true = [leaf for leaf in reversed(list(miter.patterns)) if leaf in witness]
        mask = (1 << len(true)) - 1
        # Lane n clears leaf n alone, and lane n of the upper half clears the first n + 1.
        lanes = dict.fromkeys(miter.patterns, 0)
        lanes |= {x: mask ^ 1 << at | (1 << at) - 1 << len(true) for at, x in enumerate(true)}
        hits = simulate(miter.aig, [miter.wrong], lanes, 2 * len(true))[0]
        if not hits:
            break
        lane = hits.bit_length() - 1 if hits > mask else (hits & -hits).bit_length() - 1
        witness = {leaf for leaf, word in lanes.items() if word >> lane & 1}
    return witness
