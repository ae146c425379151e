"""A claim as a system of labelled bits. The claim holds if no run of the system is ever bad."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from itertools import islice

from bnlogic.aig import words
from bnlogic.aig.aig import FALSE, TRUE, Aig
from bnlogic.lowering.inputs import Parameters
from bnlogic.models.attention import NEVER, Every, Schedule
from bnlogic.models.pairing import Pairing
from bnlogic.products.alignment import Alignment, RoundPair
from bnlogic.reference import conversions
from bnlogic.reference.floats import Float
from bnlogic.reference.values import SymbolicValue
from verifier.kernel.symbolic import State, SymbolicModel, SymbolicNetwork, SymbolicRound

Labelled = dict[str, int]


class ClaimSystem(ABC):
    """`start` and `step` give the next state, and whether anything on the way to it is bad."""

    def __init__(
        self, parameters: Parameters, machines: Sequence[SymbolicModel], starts: Sequence[State]
    ) -> None:
        self.aig, self.parameters = machines[0].aig, parameters
        self.machines, self._starts = machines, starts

    @abstractmethod
    def start(self) -> tuple[Labelled, int]: ...

    @abstractmethod
    def step(self, bits: Labelled) -> tuple[Labelled, int]: ...

    def assumed(self) -> int:
        """True in every real run."""
        return self.aig.all(each for machine in self.machines for each in machine.assumed)

    def _bad(self, *literals: int) -> int:
        broken = [each for machine in self.machines for each in machine.broken]
        for machine in self.machines:
            machine.broken.clear()
        return self.aig.any([*literals, *broken])

    def _labelled(self, states: Sequence[State]) -> Labelled:
        pairs = zip(self.machines, states, strict=True)
        return {
            label: x for machine, state in pairs for label, x in machine.labelled(state).items()
        }


class Counter:
    """Counts from 0 up to `last`, and goes on from there at `again`."""

    def __init__(self, aig: Aig, name: str, last: int, again: int) -> None:
        self._aig, self._last, self._again = aig, last, again
        self._labels = [f"{name}:{at}" for at in range(last.bit_length())]
        self.zero = dict.fromkeys(self._labels, FALSE)

    def word(self, bits: Labelled) -> list[int]:
        return [bits[label] for label in self._labels]

    def is_at(self, bits: Labelled, count: int) -> int:
        return words.equal(self._aig, self.word(bits), words.constant(count))

    def following(self, bits: Labelled) -> Labelled:
        raised = words.increment(self._aig, self.word(bits))
        word = words.mux(
            self._aig, self.is_at(bits, self._last), words.constant(self._again), raised
        )
        return dict(zip(self._labels, word, strict=True))


def schedule_counter(aig: Aig, name: str, schedule: Schedule) -> tuple[Counter, Sequence[int]]:
    """A counter of rounds, and the values that it has in just the rounds of the schedule."""
    if isinstance(schedule, Every):
        last = schedule.start + schedule.step - 1
        return Counter(aig, name, last, schedule.start), [schedule.start]
    end = schedule.rounds[-1] + 1
    return Counter(aig, name, end, end), list(schedule.rounds)


def _mux(aig: Aig, select: int, then: Labelled, otherwise: Labelled) -> Labelled:
    return {label: aig.mux(select, x, otherwise[label]) for label, x in then.items()}


def differ(pairing: Pairing, machines: Sequence[SymbolicModel], states: Sequence[State]) -> int:
    """Whether the two sides would print different things."""
    sides = zip(pairing.sides, machines, states, strict=True)
    # The side with bits comes first.
    (side, ours, state), (other, theirs, other_state) = sorted(
        sides, key=lambda each: (each[0].form is None, isinstance(each[1], SymbolicNetwork))
    )
    aig, same = ours.aig, []
    for variables, (variable,) in zip(side.outputs, other.outputs, strict=True):
        if side.form:
            assert isinstance(theirs, SymbolicNetwork)
            pairs = zip(variables, theirs.form(other_state, variable), strict=True)
            same += [ours.is_bit(state, x, bit) for x, bit in pairs]
        elif isinstance(ours, SymbolicNetwork) and isinstance(theirs, SymbolicNetwork):
            a, b = ours.value(state, variables[0]), theirs.value(other_state, variable)
            if isinstance(a, Float) and isinstance(b, Float):
                same.append(
                    conversions.same_value(
                        ours.values.digit_floats, a, theirs.values.digit_floats, b
                    )
                )
            else:
                same.append((ours if isinstance(a, Float) else theirs).values.compare(a, "==", b))
        else:
            same.append(theirs.is_bit(other_state, variable, *ours.bits(state, variables[0])))
    return aig.all(same) ^ 1


class Aligned(ClaimSystem):
    """A step is several rounds of each side. They print in both rounds of a pair or in neither,
    the same thing, and in no other round.
    """

    def __init__(
        self,
        parameters: Parameters,
        machines: Sequence[SymbolicModel],
        starts: Sequence[State],
        pairing: Pairing,
        alignment: Alignment,
    ) -> None:
        """The alignment must be orderly."""
        super().__init__(parameters, machines, starts)
        self._pairing, self._alignment = pairing, alignment
        self._schedules = [machine.model.attention.schedule for machine in machines]

    def start(self) -> tuple[Labelled, int]:
        def due(side: int, round: int) -> bool:
            return self._schedules[side].next_from(round) == round

        return self._stretch(self._starts, self._alignment.start, self._alignment.early, due)

    def step(self, bits: Labelled) -> tuple[Labelled, int]:
        def due(side: int, offset: int) -> Schedule | bool:
            """The steps in which the schedule has this round. Each is held to the claim in all."""
            start, step = self._alignment.start[side], self._alignment.step[side]
            steps = self._schedules[side].sampled(start + offset, step)
            return steps != NEVER and steps

        states = [machine.state_of(bits) for machine in self.machines]
        return self._stretch(states, self._alignment.step, self._alignment.slots, due)

    def _stretch(
        self,
        states: Sequence[State],
        lengths: RoundPair,
        pairs: Sequence[RoundPair],
        due: Callable[[int, int], Schedule | bool],
    ) -> tuple[Labelled, int]:
        aig, ends, bad = self.aig, list(states), []
        pairs = [(x, y) for x, y in pairs if due(0, x) and due(0, x) == due(1, y)]
        shown: list[list[tuple[int, State]]] = [[], []]
        for side, machine in enumerate(self.machines):
            paired = {pair[side] for pair in pairs}
            for at, round in enumerate(islice(machine.rounds(states[side]), lengths[side])):
                if at in paired:
                    shown[side].append((machine.meets_condition(round), round.state))
                elif due(side, at):
                    bad.append(machine.meets_condition(round))
                ends[side] = round.following
        for (prints, state), (prints_too, other) in zip(*shown, strict=True):
            differs = differ(self._pairing, self.machines, [state, other])
            bad += aig.xor(prints, prints_too), aig.and_(prints, differs)
        return self._labelled(ends), self._bad(*bad)


class StallingSystem(ClaimSystem):
    """A side that has an output waits for the other's, for `wait` rounds at most."""

    def __init__(
        self,
        parameters: Parameters,
        machines: Sequence[SymbolicModel],
        starts: Sequence[State],
        pairing: Pairing,
        wait: int,
        first: int | None,
    ) -> None:
        super().__init__(parameters, machines, starts)
        self._pairing, self._wait, self._first = pairing, wait, first
        self._waited = Counter(self.aig, "waited", wait, wait)
        self._compared = Counter(self.aig, "compared", first or 0, first or 0)
        self._clocks = [
            schedule_counter(self.aig, name, machine.model.attention.schedule)
            for name, machine in zip(("left-round", "right-round"), machines, strict=True)
        ]

    def start(self) -> tuple[Labelled, int]:
        bits = self._labelled(self._starts) | self._waited.zero | self._compared.zero
        return bits | self._clocks[0][0].zero | self._clocks[1][0].zero, self._bad()

    def step(self, bits: Labelled) -> tuple[Labelled, int]:
        aig, following = self.aig, Labelled()
        rounds = [next(machine.rounds(machine.state_of(bits))) for machine in self.machines]
        sides = list(zip(self.machines, rounds, self._clocks, strict=True))
        prints = [
            aig.and_(aig.any(clock.is_at(bits, x) for x in due), machine.meets_condition(round))
            for machine, round, (clock, due) in sides
        ]
        both, waiting = aig.and_(*prints), aig.xor(*prints)
        for (machine, round, (clock, _)), printing in zip(sides, prints, strict=True):
            moved = machine.labelled(round.following) | clock.following(bits)
            following |= _mux(aig, aig.and_(waiting, printing) ^ 1, moved, bits)
        following |= _mux(aig, waiting, self._waited.following(bits), self._waited.zero)
        following |= _mux(aig, both, self._compared.following(bits), bits)
        differs = differ(self._pairing, self.machines, [round.state for round in rounds])
        overdue = aig.and_(waiting, self._waited.is_at(bits, self._wait))
        claimed = TRUE if self._first is None else self._compared.is_at(bits, self._first) ^ 1
        return following, self._bad(aig.and_(claimed, aig.or_(overdue, aig.and_(both, differs))))


class Halting(ClaimSystem):
    """The model prints exactly at its fixed point, is there by round `time`, and then prints
    `expected` if that is given.
    """

    def __init__(
        self,
        parameters: Parameters,
        machine: SymbolicModel,
        start: State,
        time: int,
        expected: Sequence[int] | None = None,
    ) -> None:
        super().__init__(parameters, [machine], [start])
        self.time, self._clock = time, Counter(self.aig, "round", time, time)
        self._expected = {f"expected:{at}": x for at, x in enumerate(expected or ())}

    def start(self) -> tuple[Labelled, int]:
        return self._labelled(self._starts) | self._clock.zero | self._expected, self._bad()

    def step(self, bits: Labelled) -> tuple[Labelled, int]:
        (machine,) = self.machines
        round = next(machine.rounds(machine.state_of(bits)))
        following = bits | machine.labelled(round.following) | self._clock.following(bits)
        return following, self._bad(self._fails(bits, round))

    def unrolled(self) -> int:
        """Whether a round up to `time` is bad. If none is, all later ones are like the last."""
        bits, bad = self._clock.zero | self._expected, []
        for round in islice(self.machines[0].rounds(self._starts[0]), self.time + 1):
            bad.append(self._fails(bits, round))
            bits |= self._clock.following(bits)
        return self._bad(*bad)

    def _fails(self, bits: Labelled, round: SymbolicRound) -> int:
        aig, (machine,) = self.aig, self.machines
        schedule = machine.model.attention.schedule
        if not isinstance(schedule, Every) or schedule.step > 1:
            return TRUE
        begun = words.less(aig, self._clock.word(bits), words.constant(schedule.start)) ^ 1
        fixed, right = machine.is_fixed(round), TRUE
        if self._expected:
            pairs = zip(machine.model.printed, self._expected, strict=True)
            right = aig.all(machine.is_bit(round.state, x, bits[label]) for x, label in pairs)
        late = aig.and_(self._clock.is_at(bits, self.time), aig.and_(fixed, right) ^ 1)
        return aig.or_(late, aig.xor(fixed, aig.and_(begun, machine.meets_condition(round))))


def started(
    machine: SymbolicModel, parameters: Parameters, inputs: Sequence[Sequence[int]]
) -> State:
    """The state in round 0. `inputs` has the variables that take each group of parameters."""
    coding, given = parameters.coding, dict[int, SymbolicValue]()
    for variables, group in zip(inputs, parameters.groups, strict=True):
        if isinstance(machine, SymbolicNetwork) and len(variables) == 1:
            given[variables[0]] = coding.number(machine.aig, group, machine.model.system)
        else:
            pairs = zip(variables, coding.form(machine.aig, group), strict=True)
            given.update((variable, {0: bit ^ 1, 1: bit}) for variable, bit in pairs)
    return machine.start(given)
