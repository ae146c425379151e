"""Where rounding changed a network's run, and which rounding step a value owes its error to."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from bnlogic.models.network import Network
from bnlogic.models.neuron import Arithmetic, NumberEvaluator
from bnlogic.models.simulator import Run
from bnlogic.numbers.ieee import AnySystem, Special, is_finite, real
from bnlogic.numbers.rounding import Rounding, neighbours
from bnlogic.numbers.system import Number, magnitude, ratio
from bnlogic.numbers.text import compact_text

_MAX_EXACT_BITS = 20_000


class RoundingStep(NamedTuple):
    """One firing of a node: its value in `round`, and its operands in the round before."""

    node: int
    round: int
    operands: tuple[Number, ...]


class _Exact(NumberEvaluator):
    def __init__(self, arithmetic: Arithmetic) -> None:
        super().__init__(arithmetic)
        self.round_quotient = ratio

    def convert(self, x: Number, source: AnySystem, target: AnySystem) -> Number:
        return x

    def whole(self, x: Number) -> Number:
        return x


class _Narrator(NumberEvaluator):
    def __init__(self, arithmetic: Arithmetic) -> None:
        super().__init__(arithmetic)
        self.sentences: list[str] = []

    def add(self, left: Number, right: Number) -> Number:
        sum_text = f"{compact_text(left)} {_signed(right)}"
        return self._told(
            sum_text, _Exact(self.arithmetic).add(left, right), super().add(left, right)
        )

    def multiply(self, left: Number, right: Number) -> Number:
        product = f"{compact_text(left)} * {compact_text(right)}"
        exact = _Exact(self.arithmetic).multiply(left, right)
        return self._told(product, exact, super().multiply(left, right))

    def fused(self, left: Number, right: Number, addend: Number) -> Number:
        product = f"{compact_text(left)} * {compact_text(right)}"
        exact = _Exact(self.arithmetic).fused(left, right, addend)
        return self._told(f"{product} {_signed(addend)}", exact, super().fused(left, right, addend))

    def convert(self, x: Number, source: AnySystem, target: AnySystem) -> Number:
        if (rounded := super().convert(x, source, target)) != x:
            why = self._why(x, rounded, target)
            self.sentences.append(f"{compact_text(x)} became {compact_text(rounded)}, {why}")
        return rounded

    def divide(self, x: Number, divisor: Number) -> Number:
        quotient = f"{compact_text(x)} / {compact_text(divisor)}"
        exact = _Exact(self.arithmetic).divide(x, divisor)
        return self._told(quotient, exact, super().divide(x, divisor))

    def whole(self, x: Number) -> Number:
        if (rounded := super().whole(x)) != real(x):
            self.sentences.append(f"{compact_text(x)} became {rounded}, the nearest whole number")
        return rounded

    @cached_property
    def widened(self) -> "_Narrator":
        narrator = _Narrator(self.arithmetic.working)
        narrator.sentences = self.sentences
        return narrator

    def _told(self, operation: str, exact: Number, rounded: Number) -> Number:
        if rounded != exact:
            why = self._why(exact, rounded, self.arithmetic.numbers)
            wanted, got = compact_text(exact), compact_text(rounded)
            self.sentences.append(f"{operation} = {wanted} became {got}, {why}")
        return rounded

    def _why(self, exact: Number, rounded: Number, system: AnySystem) -> str:
        if not is_finite(rounded):
            return f"an overflow in {system}"
        if magnitude(exact) > system.greatest:
            return f"the greatest {'number' if exact > 0 else 'size'} in {system}"
        if magnitude(exact) < system.least:
            return f"as {system} has no size between 0 and {compact_text(system.least)}"
        if self.arithmetic.rounding is Rounding.TRUNCATE:
            return f"truncated into {system}"
        below, above = neighbours(system, exact)
        if below is not None and above is not None and below + above == 2 * exact:
            return f"a tie that goes to the even significand in {system}"
        return f"the nearest number in {system}"


def _signed(value: Number) -> str:
    text = compact_text(value)
    return f"- {text[1:]}" if text.startswith("-") else f"+ {text}"


def rounded_operations(network: Network, node: int, operands: Sequence[Number]) -> list[str]:
    """A sentence for each operation of one firing whose result is not exact."""
    narrator = _Narrator(network.arithmetic)
    narrator.neuron(network.nodes[node].neuron, operands)
    return narrator.sentences


class Blame(NamedTuple):
    # The node's value without any rounding, or None where that has grown too long to follow.
    exact: Number | None
    origin: RoundingStep


def blame(network: Network, inputs: Sequence[Number], round: int) -> dict[int, Blame]:
    """The nodes whose value in `round` is not what exact arithmetic gives, each with a firing that
    had exact operands and rounded its result, and from which the error came down to the node.
    """
    run, exact_evaluator = Run(network, inputs), _Exact(network.arithmetic)
    errors: dict[int, Blame] = {}
    for now in range(1, round + 1):
        before = run.state.copy()
        run.step()
        later: dict[int, Blame] = {}
        for node, (neuron, sources) in enumerate(network.nodes):
            inherited = [errors[source] for source in sources if source in errors]
            operands = [errors[each][0] if each in errors else before[each] for each in sources]
            known = [operand for operand in operands if operand is not None]
            exact = exact_evaluator.neuron(neuron, known) if len(known) == len(operands) else None
            if exact != run.state[node]:
                origin = inherited[0][1] if inherited else RoundingStep(node, now, tuple(known))
                # What counts about an infinity or a NaN is the overflow behind it.
                if not is_finite(run.state[node]):
                    lost = [
                        errors[x].origin
                        for x in sources
                        if x in errors and not is_finite(before[x])
                    ]
                    origin = (
                        lost[0]
                        if lost
                        else RoundingStep(node, now, tuple(before[x] for x in sources))
                    )
                later[node] = Blame(
                    exact if exact is not None and _is_short(exact) else None, origin
                )
        errors = later
    return errors


def _is_short(value: Number) -> bool:
    if isinstance(value, Special):
        return True
    return value.numerator.bit_length() + value.denominator.bit_length() <= _MAX_EXACT_BITS
