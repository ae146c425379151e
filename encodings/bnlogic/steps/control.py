"""A program's control: predicates that no input reaches, whose values in every round are known."""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import partial, reduce
from operator import and_, or_
from random import Random

from bnlogic.aig.influence import out_of_reach
from bnlogic.models import formula
from bnlogic.models.formula import Formula
from bnlogic.models.program import Program
from bnlogic.models.simulator import Run

MAX_ROUNDS = 2_000_000
_MAX_FIRINGS = 20_000_000
_MAX_ENABLES = 8
_LANES = 128


class Waveforms:
    """The values of some predicates in rounds 0 to `last` of a stretch of the run."""

    def __init__(
        self, first: Mapping[int, int], toggles: Mapping[int, list[int]], last: int
    ) -> None:
        """`toggles` has the rounds in which a value differs from that of the round before."""
        self.predicates, self.last = frozenset(first), last
        self._first, self._toggles = first, toggles
        self._words: dict[int, int] = {}

    def run_at(self, predicate: int, round: int) -> tuple[int, int, int]:
        """The first and the last round of the run of equal values around a round, and the value."""
        toggles = self._toggles[predicate]
        at = bisect_right(toggles, round)
        last = toggles[at] - 1 if at < len(toggles) else self.last
        return toggles[at - 1] if at else 0, last, self._first[predicate] ^ at & 1

    def word(self, predicate: int) -> int:
        """Bit t is the value in round t."""
        if predicate not in self._words:
            ends, first = [0, *self._toggles[predicate], self.last + 1], self._first[predicate]
            runs = (str(first ^ at & 1) * (ends[at + 1] - ends[at]) for at in range(len(ends) - 1))
            self._words[predicate] = int("".join(runs)[::-1], 2)
        return self._words[predicate]

    def possible(self, code: Formula, given: Mapping[int, int]) -> tuple[int, int]:
        """The rounds in which a formula can be true, and those in which it can be false, with
        some predicates `given` and nothing known of the rest.
        """
        always = (2 << self.last) - 1

        def leaf(atom: int) -> tuple[int, int]:
            if atom in self.predicates:
                word = self.word(atom)
            elif atom in given or atom < 0:
                word = always * given.get(atom, atom == formula.TRUE)
            else:
                return always, always
            return word, word ^ always

        return formula.fold_sides(code, leaf, lambda x: reduce(and_, x), lambda x: reduce(or_, x))

    def loads(self, predicate: int, rule: Formula) -> int:
        """Bit t is set unless the predicate is sure to keep its value from round t to the next."""
        return self.possible(rule, {predicate: 0})[0] | self.possible(rule, {predicate: 1})[1]


@dataclass(frozen=True)
class Control:
    """Predicates that depend on one another alone. Those that the rest of the program reads repeat
    every `period` rounds from round `transient` on, for ever.
    """

    predicates: Collection[int]
    transient: int
    period: int
    _first: Mapping[int, int]
    # The toggles are listed at least up to round `transient + period`.
    _toggles: Mapping[int, list[int]]

    def waveforms(self, start: int, rounds: int) -> Waveforms:
        """The waveforms of the predicates that are read, for the stretch from `start` to `start +
        rounds`.
        """
        first, shifted = {}, {}
        end = self.transient + self.period
        for predicate, toggles in self._toggles.items():
            split = bisect_right(toggles, self.transient)
            once, cycle = toggles[:split], toggles[split : bisect_right(toggles, end)]
            turns = max(0, start - self.transient) // self.period
            offsets = range(turns * self.period, start + rounds + 1, self.period) if cycle else ()
            # A whole turn has an even number of toggles, so skipping it changes no value.
            listed = once + [offset + round for offset in offsets for round in cycle]
            before = bisect_right(listed, start)
            first[predicate] = self._first[predicate] ^ before & 1
            kept = listed[before : bisect_left(listed, start + rounds + 1)]
            shifted[predicate] = [round - start for round in kept]
        return Waveforms(first, shifted, rounds)


def controls(program: Program) -> Iterator[Control]:
    """The clock alone, and then the clock with the registers that no input reaches.

    Those may be a program counter, or else nodes of the network that need no input.
    """
    readers: list[list[int]] = [[] for _ in program.rules]
    for predicate, rule in enumerate(program.rules):
        for source in rule:
            if source >= 0:
                readers[source].append(predicate)
    closed = out_of_reach(readers, range(len(readers)), program.inputs)
    registers = [x for x in closed if x in program.rules[x] and is_register(program, x)]
    choices = [out_of_reach(readers, closed, registers), *[closed] * bool(registers)]
    shown = {*program.printed, *program.watched}
    read = [[x for x in each if x in shown or not each.issuperset(readers[x])] for each in choices]
    del readers
    for predicates, watched in zip(choices, read, strict=True):
        if control := _simulated(program, predicates, watched):
            yield control


def holds(program: Program, predicate: int, given: Mapping[int, int]) -> bool:
    """Whether the predicate plainly keeps its value while others have the given values."""
    nothing, rule = Waveforms({}, {}, 0), program.rules[predicate]
    return not (
        nothing.possible(rule, {**given, predicate: 0})[0]
        or nothing.possible(rule, {**given, predicate: 1})[1]
    )


def enables(program: Program, predicate: int) -> Iterator[tuple[int, int]]:
    """The other predicates, each with a value, under which a predicate keeps its own."""
    rule, rng = program.rules[predicate], Random(0)
    words = {x: rng.getrandbits(_LANES) for x in sorted({predicate, *formula.atoms(rule)})}
    words |= {formula.TRUE: -1, formula.FALSE: 0}
    following, _ = formula.fold_sides(
        rule, lambda x: (words[x], ~words[x]), partial(reduce, and_), partial(reduce, or_)
    )
    changes = following ^ words[predicate]
    likely = {
        (x, bit) for x, word in words.items() for bit in (0, 1) if not changes & (word ^ bit - 1)
    }
    if likely := {x for x in likely if x[0] >= 0 and x[0] != predicate}:
        cases = ((x, bit) for x in _outermost(rule) for bit in (0, 1) if (x, bit) in likely)
        yield from ((x, bit) for x, bit in cases if holds(program, predicate, {x: bit}))


def is_register(program: Program, predicate: int) -> bool:
    return holds(program, predicate, {}) or any(enables(program, predicate))


def _outermost(rule: Formula) -> list[int]:
    """The atoms that are nested least deeply."""
    depths: list[tuple[int, int]] = formula.fold(
        rule,
        lambda atom: [(0, atom)] * (atom >= 0),
        lambda _, parts: sorted((x + 1, atom) for part in parts for x, atom in part)[:_MAX_ENABLES],
    )
    return list(dict.fromkeys(atom for _, atom in depths))


def _simulated(program: Program, predicates: set[int], read: list[int]) -> Control | None:
    """Run the predicates until they repeat. None if that takes too long."""
    cone = sorted(program.cone(read))
    place = {predicate: at for at, predicate in enumerate(cone)}
    alone = Program(
        names=tuple(program.names[x] for x in cone),
        rules=tuple(tuple(map(place.get, program.rules[x], program.rules[x])) for x in cone),
        initial={place[x]: program.initial[x] for x in cone},
        printed=(),
    )
    run, toggles = Run(alone, []), {place[x]: list[int]() for x in read}
    start, period = run.state.copy(), None
    while period is None:
        if run.round > MAX_ROUNDS or run.firings > _MAX_FIRINGS:
            return None
        for changed, _ in run.changes():
            if changed in toggles:
                toggles[changed].append(run.round + 1)
        run.step()
        period = run.round if run.state == start else run.period
    first = {x: int(program.initial[x]) for x in read}
    seen = Waveforms(first, {x: toggles[place[x]] for x in read}, run.round)
    # The last `period` rounds are a cycle of the whole state, so no later round breaks the pattern.
    compared = (2 << run.round - period) - 1
    breaks = ((seen.word(x) ^ seen.word(x) >> period) & compared for x in read)
    transient = max((each.bit_length() for each in breaks), default=0)
    return Control(predicates, transient, period, first, {x: toggles[place[x]] for x in read})
