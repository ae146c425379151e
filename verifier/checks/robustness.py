"""Whether a claim holds around a point, and up to which radius."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Context
from fractions import Fraction

from bnlogic.models.attention import Rounds
from bnlogic.models.conditions import Condition, bounded, wins
from bnlogic.models.domains import flat
from bnlogic.models.network import Network
from bnlogic.models.simulator import Run
from bnlogic.numbers.ieee import NAN, real
from bnlogic.numbers.rounding import round_into
from bnlogic.numbers.system import Number, magnitude
from verifier.checks.properties import PropertyProof, Violation
from verifier.errors import InputError

# A bracket is narrow enough once it is this part of its upper end.
_PRECISION = Fraction(1, 100)
# Relative to the size of the point: the first radius that is tried, and the least.
_FIRST, _LEAST = Fraction(1, 100), Fraction(1, 2**30)


def decision_at(network: Network, point: Sequence[Number]) -> tuple[int, Condition]:
    """The network's decision at the nearest members, and the claim that it decides so.

    It is the place of the greatest output, and a tie goes to the first. The one logit before a
    Sigmoid decides for 1 if it is positive.
    """
    schedule, outputs = network.attention.schedule, network.printed
    prints_once = isinstance(schedule, Rounds) and len(schedule.rounds) == 1
    run = Run(network, [round_into(network.numbers, x) for x in point])
    if not (prints_once and (output := run.next_output())):
        raise InputError(
            "only a network that prints once has a decision; give --always", network.source
        )
    if NAN in output.values:
        raise InputError("an output is NaN at a point of --around", network.source)
    if len(outputs) > 1:
        winner = output.values.index(max(output.values))
        return winner, wins(winner, outputs)
    if "Sigmoid" not in network.head:
        raise InputError("a single output makes no decision; give --always", network.source)
    is_positive = output.values[0] > 0
    return int(is_positive), bounded(outputs[0], ">" if is_positive else "<=", 0)


@dataclass(frozen=True)
class RadiusBounds:
    """The largest radius that is proved, and the nearest counterexample with its distance."""

    proved: Number | None = None
    refuted: Number | None = None
    violation: Violation | None = None
    method: str = ""

    def after(
        self, point: Sequence[Number], radius: Number, outcome: PropertyProof | Violation
    ) -> "RadiusBounds":
        if isinstance(outcome, PropertyProof):
            return replace(self, proved=radius, method=outcome.method)
        # The member that stands for a narrow interval can be further away than the radius.
        distance = max(
            magnitude(real(a) - b) for a, b in zip(flat(outcome.input), point, strict=True)
        )
        return replace(
            self,
            refuted=min(distance, radius),
            violation=outcome,
            method=self.method or outcome.method,
        )


def brackets(
    point: Sequence[Number],
    widest: Number,
    ask: Callable[[Number], PropertyProof | Violation | None],
) -> Iterator[RadiusBounds]:
    """Ever narrower brackets of the largest radius, by bisection. `ask` gives None if a radius is
    too hard, and the search then closes in on the hard ones from both sides. No radius past
    `widest` adds an input.
    """
    scale = min(max(map(magnitude, point)) or 1, widest)
    bracket, hard = RadiusBounds(), list[Number]()
    radius: Number | None = 0
    while radius is not None:
        if (outcome := ask(radius)) is None:
            hard.append(radius)
        else:
            yield (bracket := bracket.after(point, radius, outcome))
        if bracket.proved is None:
            return
        low, high = bracket.proved, bracket.refuted
        hard = sorted(x for x in hard if low < x and (high is None or x < high))
        if high is None and (reached := max([low, *hard])) < widest:
            growth = max(4, reached // scale)
            radius = min(_short(max(growth * reached, scale * _FIRST)), widest)
            continue
        ends = [low, *hard, *([] if high is None else [high])]
        # Where some radii are too hard, the others are followed only to a like distance.
        least = max(scale * _LEAST, Fraction(hard[-1] - hard[0]) / 2 if hard else 0)
        gaps = (
            [(b - a, a) for a, b in (ends[:2], ends[-2:]) if b - a > max(b * _PRECISION, least)]
            if len(ends) > 1
            else []
        )
        radius = _short(max(gaps)[1] + Fraction(max(gaps)[0]) / 2) if gaps else None


def _short(value: Number) -> Number:
    """The value with four significant digits."""
    return Fraction(Context(prec=4).divide(value.numerator, value.denominator))
