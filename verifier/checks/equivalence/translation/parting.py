"""The first step in which a register or a print is wrong, and what can be read off it.

The counterexample is lane 0, and the other lanes are inputs near it.
"""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache, cached_property, reduce
from itertools import islice
from operator import or_
from typing import NamedTuple

from bnlogic.aig.aig import TRUE, Aig
from bnlogic.aig.conjunctions import word_of
from bnlogic.models.dataflow import OriginValue
from bnlogic.models.domains import Input
from bnlogic.numbers.system import Number
from bnlogic.reference.codes import Code, coded
from bnlogic.reference.floats import FloatCircuits
from verifier.checks.equivalence.translation.cut_points import CutPoints
from verifier.checks.equivalence.translation.problem import Claims
from verifier.checks.equivalence.translation.rectification import End, Suspect, flipped, suspects
from verifier.checks.equivalence.translation.runs import Frame, coded_word, frames
from verifier.engines.solvers.sat import Solver

_LANES = 1024
_MASK = (1 << _LANES) - 1
_ENOUGH_LANES = 64

# Literals that should be these codes of one value, by their predicates or their variables.
Bits = dict[int, tuple[int, Code]]


class Spot(NamedTuple):
    node: int
    value: int
    # Whether the value is printed. If not, it is loaded into registers.
    is_printed: bool


class FrameView:
    def __init__(self, claims: Claims, frame: Frame) -> None:
        self.claims, self.frame = claims, frame
        self._translation = translation = claims.translation
        circuit = translation.codebook.circuit
        self._features = cache(lambda value: circuit.evaluate(frame.values[value], _MASK))
        self.spots: dict[Spot, Bits] = defaultdict(dict)
        for predicate, register in claims.step.registers.items():
            for value, code in claims.of_gate.get(register.leaf >> 1, ()):
                if isinstance(source := translation.dataflow.definitions[value], OriginValue):
                    spot = Spot(source.node, frame.phase.nodes[source.node], False)
                    self.spots[spot][predicate] = frame.phase.registers[register.leaf >> 1], code
        sides = translation.network_side.outputs, translation.program_side.outputs
        for each in frame.prints:
            shown = iter(translation.shown(each)[1:])
            if word_of(each.condition, frame.words, _MASK) & 1:
                for (node,), predicates in zip(*sides, strict=True):
                    for predicate, (literal, value, code) in zip(predicates, shown, strict=False):
                        self.spots[Spot(node, value, True)][predicate] = literal, code

    def ends(self, value: int, bits: Bits) -> list[End]:
        features = self._features(value)
        return [
            End(x, coded_word(features, y, _MASK), features[-1] if y.at_zero is None else _MASK)
            for x, y in bits.values()
        ]

    def wrong_lanes(self, spot: Spot, words: dict[int, int] | None = None) -> int:
        words, ends = words or self.frame.words, self.ends(spot.value, self.spots[spot])
        return reduce(or_, ((word_of(x, words, _MASK) ^ y) & fixed for x, y, fixed in ends), 0)

    def wrong_bits(self, value: int, bits: Bits) -> list[int]:
        words, ends = self.frame.words, zip(bits, self.ends(value, bits), strict=True)
        return [x for x, y in ends if (word_of(y.literal, words, _MASK) ^ y.right) & y.fixed & 1]

    def member(self, value: int) -> Number:
        return self._translation.reference.member(self.frame.values[value])

    def decoded(self, value: int, bits: Iterable[tuple[int, Code]]) -> Number | None:
        """The member that the bits stand for. What they leave open is as in the value."""
        floats = FloatCircuits(aig := Aig(), self._translation.network.system)
        member = floats.member_or_zero(aig.leaves(floats.width)).bits
        features, solver = self._translation.codebook.circuit.build(aig, member), Solver(aig)
        for literal, code in bits:
            bit = word_of(literal, self.frame.words, _MASK) & 1
            solver.add_clause([solver.encode(coded(aig, features, code, bit) ^ bit ^ TRUE)])
        if not solver.solve([]):
            return None
        chosen = []
        for literal, word in zip(member, self.frame.values[value], strict=True):
            wanted = solver.encode(literal ^ word & 1 ^ TRUE)
            is_kept = solver.solve([wanted])
            solver.add_clause([wanted if is_kept else -wanted])
            chosen.append(word & 1 ^ (not is_kept))
        return self._translation.reference.member(chosen)


class Parting:
    def __init__(self, view: FrameView, spot: Spot, sound: int) -> None:
        """`sound` are the lanes in which nothing was wrong before this step."""
        self.view, self.spot, self.bits, self._sound = view, spot, view.spots[spot], sound

    @classmethod
    def find(cls, claims: Claims, given: Input, steps: int) -> "Parting | None":
        samples, sound = claims.translation.samples, _MASK
        others = samples.of_inputs(len(given), _LANES)
        inputs = [samples.mostly(x, y, _LANES) for (x,), y in zip(given, others, strict=True)]
        for frame in islice(frames(claims, inputs, _MASK), steps):
            view = FrameView(claims, frame)
            # A print comes before the loads of its step.
            ranks = {
                x: (x.is_printed, len(view.wrong_bits(x.value, y))) for x, y in view.spots.items()
            }
            if wrong := [spot for spot, (_, count) in ranks.items() if count]:
                return cls(view, max(wrong, key=ranks.__getitem__), sound)
            sound &= ~reduce(or_, map(view.wrong_lanes, view.spots), 0)
        return None

    @property
    def round(self) -> int:
        """The network's round that has the value."""
        view, step = self.view, self.view.claims.step
        if not self.spot.is_printed:
            return step.start + (view.frame.number + 1) * step.stride
        shown = view.claims.translation.shown
        own = next(x for x in view.frame.prints if self.spot.value in (y for _, y, _ in shown(x)))
        return own.round + (
            0 if own.steps is None else step.start + view.frame.number * step.stride
        )

    @cached_property
    def suspects(self) -> list[Suspect]:
        view, wrong = self.view, self.view.wrong_lanes(self.spot)
        right = (x for x in view.spots if not view.wrong_lanes(x) & 1)
        others = [end for x in right for end in view.ends(x.value, view.spots[x])]
        ends, lanes = (
            view.ends(self.spot.value, self.bits),
            (wrong & self._sound, ~wrong & self._sound),
        )
        return suspects(view.claims.step, view.frame.words, ends, others, lanes)

    def first_wrong_value(self, cut_points: CutPoints) -> int:
        """Goes back from the node for as long as the program lacks an operand or has it wrong."""
        dataflow, value = self.view.claims.translation.dataflow, self.spot.value

        def is_wrong(value: int) -> bool:
            return value in cut_points.missing or bool(
                self.view.wrong_bits(value, self._held(value))
            )

        while wrong := [
            x for x in dataflow.operands(value) if dataflow.operands(x) and is_wrong(x)
        ]:
            value = wrong[0]
        return value

    def bits_of(self, value: int, cut_points: CutPoints) -> Bits:
        """The bits in which the program has its own result for a value. Empty if they are
        unknown.
        """
        if value == self.spot.value:
            return self.bits
        if value not in cut_points.missing:
            return held if self.view.wrong_bits(value, held := self._held(value)) else {}
        if not self.suspects or (gate := self.suspects[0].gate) is None:
            return {}
        # The suspect's right value is known where just one of its two values makes the node right.
        graph, before = self.view.claims.step.graph, self.view.frame.words
        after, gates = dict(before), graph.cone(x for x, _ in self.bits.values())
        flipped(graph, gates, after, {gate: _MASK}, _MASK)
        failing = self.view.wrong_lanes(self.spot)
        known = self._sound & (failing ^ self.view.wrong_lanes(self.spot, after))
        if known.bit_count() < _ENOUGH_LANES:
            return {}
        words = {x: (after[x] & failing | before[x] & ~failing) & known for x in gates}
        number = [word & known for word in self.view.frame.values[value]]
        found = {x: (2 * x, y) for x, y in cut_points.among(value, words, number, known).items()}
        return found if self.view.wrong_bits(value, found) else {}

    def _held(self, value: int) -> Bits:
        codes, words = self.view.claims.of_value[value], self.view.frame.words
        return {x: (2 * x, code) for x, code in codes.items() if x in words}
