"""Hundreds of runs of the program's step beside the network's, each in one lane of a word."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

from bnlogic.aig.conjunctions import word_of
from bnlogic.aig.words import Word
from bnlogic.models.dataflow import Applied, Origin
from bnlogic.models.domains import Input
from bnlogic.models.operations import Constant
from bnlogic.reference.codes import Code
from bnlogic.steps.step import Print
from verifier.checks.equivalence.translation.problem import Claims
from verifier.runtime.effort import Budget

_LANES = Budget("translation.run_lanes", 2048, without_simulation=256)
# Whether a difference in the runs is reported.
_COMPARES = Budget("translation.compares_runs", 1, without_simulation=0)
_BITS_IN_MEMORY = 2**30
_GATES_SIMULATED = 12_000_000
_MIN_STEPS, _MAX_STEPS = 6, 48
# Runs that go wrong would spoil the signatures, so up to this share of them is left out.
_MOST_WRONG = 0.75
# So many wrong lanes of a print are held against an assumption.
_LANES_TRIED = 64
# In `Runs.quiet`, for a gate that has had both values.
ACTIVE = 2


def lane_count(claims: Claims) -> int:
    return min(_LANES.value, max(128, _BITS_IN_MEMORY // claims.boundary))


def coded_word(features: Sequence[int], code: Code, mask: int) -> int:
    """The lanes in which a code is 1, given the words of a codebook's circuit. A bit that is left
    open is 0.
    """
    nonzero, word = features[-1], features[code.feature >> 1] ^ mask * (code.feature & 1)
    return word & nonzero | (nonzero ^ mask if code.at_zero else 0)


def wrong_lanes(word: int, features: Sequence[int], code: Code, mask: int) -> int:
    """The lanes in which a word is not the code."""
    fixed = features[-1] if code.at_zero is None else mask
    return (word ^ coded_word(features, code, mask)) & fixed


@dataclass(frozen=True)
class Phase:
    """The opening, or any step: what it computes on both sides."""

    prints: Sequence[Print]
    # By the variable of a register's leaf its literal afterwards, and by node its value.
    registers: dict[int, int]
    nodes: dict[int, int]
    gates: list[int]
    values: list[int]


class Frame(NamedTuple):
    """The words of all gates and values in one step, which is −1 for the opening."""

    number: int
    phase: Phase
    words: dict[int, int]
    values: dict[int, Word]

    @property
    def prints(self) -> list[Print]:
        """The prints whose round the schedules have in this step."""
        number = self.number
        return [
            x for x in self.phase.prints if x.steps is None or x.steps.next_from(number) == number
        ]


def frames(claims: Claims, inputs: Sequence[Word], mask: int) -> Iterator[Frame]:
    """`inputs` has the words of each input of the pair."""
    translation, step = claims.translation, claims.step
    dataflow, reference = translation.dataflow, translation.reference
    words: dict[int, int] = {}
    values: dict[int, Word] = {}
    for (node, predicates), given in zip(translation.inputs(), inputs, strict=True):
        values[dataflow.node(node, Origin.INPUTS)] = given
        features = translation.codebook.circuit.evaluate(given, mask)
        for predicate, code in zip(predicates, translation.form_codes, strict=True):
            words[step.inputs[predicate] >> 1] = coded_word(features, code, mask)
    # Most operands are those of the step before, once the first layers are at rest.
    fired: dict[int, tuple[list[Word], Word]] = {}
    for number in count(-1):
        if number <= 0:
            phase = _phase(claims, number < 0)
        step.graph.simulate(phase.gates, words, mask)
        for value in phase.values:
            definition = dataflow.definitions[value]
            if isinstance(definition, Constant):
                values[value] = [bit * mask for bit in reference.bits(definition.member)]
            elif isinstance(definition, Applied):
                operands = [values[each] for each in definition.operands]
                if value not in fired or fired[value][0] != operands:
                    fired[value] = (
                        operands,
                        reference.evaluate(definition.operation, operands, mask),
                    )
                values[value] = fired[value][1]
        yield Frame(number, phase, words, values)
        words = {x: word_of(literal, words, mask) for x, literal in phase.registers.items()}
        values = {translation.state(node): values[x] for node, x in phase.nodes.items()}


def _phase(claims: Claims, is_opening: bool) -> Phase:
    translation, step = claims.translation, claims.step
    prints = step.early if is_opening else step.prints
    registers = {
        x.leaf >> 1: x.first if is_opening else x.following for x in step.registers.values()
    }
    nodes = {x: claims.first(x) if is_opening else claims.following(x) for x in translation.nodes}
    shown = [x for each in prints for x in translation.shown(each)]
    gates = step.graph.cone([*registers.values(), *(literal for literal, _, _ in shown)])
    values = translation.dataflow.cone([*nodes.values(), *(value for _, value, _ in shown)])
    return Phase(prints, registers, nodes, gates, values)


class SimulatedSteps:
    """The lanes of all steps stand side by side in `leaves` and `nodes`, the last step lowest."""

    def __init__(
        self, claims: Claims, inputs: Sequence[Word], lanes: int, least_steps: int = 0
    ) -> None:
        """With `least_steps`, a difference is looked for even where a test has no simulation."""
        self._translation = translation = claims.translation
        self._inputs, self._mask = inputs, (1 << lanes) - 1
        self.leaves = {x.leaf >> 1: 0 for x in claims.step.registers.values()}
        self.nodes = {x: [0] * translation.reference.floats.width for x in translation.nodes}
        self.mask, self._wrong, self._reports = 0, 0, bool(least_steps or _COMPARES.value)
        # For each variable of the program, its one value so far or `ACTIVE`.
        self.quiet = bytearray([ACTIVE]) * claims.boundary
        # An input on which an output differs, and the number of steps after which it does.
        self.difference: tuple[Input, int] | None = None
        steps = max(_MIN_STEPS, min(_MAX_STEPS, _GATES_SIMULATED // claims.boundary), least_steps)
        last, unseen = None, list(claims.step.prints)
        for frame in frames(claims, inputs, self._mask):
            self._observe(frame)
            for each in frame.prints:
                self._compare(each, frame)
            leaves = {
                x: word_of(y, frame.words, self._mask) for x, y in frame.phase.registers.items()
            }
            nodes = {node: frame.values[value] for node, value in frame.phase.nodes.items()}
            if last == (last := (leaves, nodes)):
                # All later steps are like this one.
                unseen = [x for x in unseen if x not in frame.prints]
            else:
                self._add(leaves, nodes, lanes)
                unseen = list(claims.step.prints)
            if frame.number >= steps or (frame.number >= 0 and not unseen):
                break
        if 0 < self._wrong.bit_count() < _MOST_WRONG * lanes:
            self.mask &= ~(self._wrong * (self.mask // self._mask))
            self.leaves = {x: word & self.mask for x, word in self.leaves.items()}
            self.nodes = {x: [word & self.mask for word in y] for x, y in self.nodes.items()}

    def _add(self, leaves: dict[int, int], nodes: dict[int, Word], lanes: int) -> None:
        self.mask = self.mask << lanes | self._mask
        self.leaves = {x: word << lanes | leaves[x] for x, word in self.leaves.items()}
        for node, earlier in self.nodes.items():
            self.nodes[node] = [a << lanes | b for a, b in zip(earlier, nodes[node], strict=True)]

    def _observe(self, frame: Frame) -> None:
        quiet, mask, words, is_first = self.quiet, self._mask, frame.words, frame.number <= 0
        for variable in frame.phase.gates:
            if is_first or quiet[variable] != ACTIVE:
                word = words[variable]
                now = 1 if word == mask else ACTIVE if word else 0
                quiet[variable] = now if is_first or now == quiet[variable] else ACTIVE

    def _compare(self, printing: Print, frame: Frame) -> None:
        translation, mask = self._translation, self._mask
        shown, circuit = translation.shown(printing), translation.codebook.circuit
        features = {x: circuit.evaluate(frame.values[x], mask) for x in {x for _, x, _ in shown}}
        wrong, *others = (
            wrong_lanes(word_of(literal, frame.words, mask), features[value], code, mask)
            for literal, value, code in shown
        )
        for word in others:
            wrong |= word & word_of(printing.condition, frame.words, mask)
        self._wrong |= wrong
        assumption = translation.pairing.assumption
        for _ in range(_LANES_TRIED if self._reports else 0):
            if not wrong or self.difference is not None:
                break
            lane = (wrong & -wrong).bit_length() - 1
            given = tuple((translation.reference.member(x, lane),) for x in self._inputs)
            if assumption is None or assumption.admits(given):
                self.difference = given, frame.number + 1
            wrong ^= 1 << lane
