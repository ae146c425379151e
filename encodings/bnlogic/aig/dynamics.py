"""A map on states and a set of start states: all that an engine for attractors sees."""

from collections import Counter
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from bnlogic.aig.aig import TRUE, Aig, Circuit

_MAX_CONSTANT_PASSES = 32


@dataclass(frozen=True)
class Dynamics:
    # From the parameters to a start state. Each has exactly one setting that is `canonical`.
    start: Circuit
    canonical: Circuit
    step: Circuit
    # For each parameter a word of SAMPLE_LANES bits: settings worth simulating.
    samples: Sequence[int]
    # Whether every state on a cycle is a start state, so that all attractors are reached.
    closed: bool
    # Whether each latch has a rule of its own, as in a program.
    has_bit_rules: bool
    # Whether those rules were written as shared gates.
    is_netlist: bool
    # The number of attractors, which is known if no input ever changes, since each start state then
    # has an attractor to itself.
    attractor_count: int | None

    @property
    def parameter_count(self) -> int:
        return self.start.input_count

    @property
    def latch_count(self) -> int:
        return self.step.input_count

    @cached_property
    def sources(self) -> list[set[int]]:
        """For each latch, those that its next value depends on."""
        masks = [0, *(1 << latch for latch in range(self.latch_count))]
        for a, b in self.step.gates:
            masks.append(masks[a >> 1] | masks[b >> 1])
        return [_positions(masks[output >> 1]) for output in self.step.outputs]

    def held(self) -> list[int]:
        """The latches that keep a value which is a parameter of theirs alone."""
        if self.canonical.outputs != [TRUE] or self.start.gates:
            return []
        uses = Counter(literal >> 1 for literal in self.start.outputs)
        pairs = enumerate(zip(self.start.outputs, self.step.outputs, strict=True))
        return [
            x
            for x, (first, then) in pairs
            if then == 2 * x + 2 and first > TRUE and uses[first >> 1] == 1
        ]

    def reads_of_held(self) -> dict[int, int]:
        """The held latches that others read, each with the number of those."""
        held = self.held()
        sources = enumerate(self.sources if held else ())
        reads = Counter(source for latch, each in sources for source in each if source != latch)
        return {latch: reads[latch] for latch in held if reads[latch]}

    @property
    def starts_are_closed(self) -> bool:
        """True only if a step from a start state always gives a start state."""
        free = [literal >> 1 for literal in self.start.outputs if literal > TRUE]
        pairs = zip(self.start.outputs, self.step.outputs, strict=True)
        return (
            not self.start.gates
            and len(set(free)) == len(free)
            and all(first > TRUE or first == then for first, then in pairs)
        )

    def signature(self, still: Container[int]) -> Circuit:
        """From a start state to bits that decide how a run moves, given some latches that never
        change. Runs that agree on these bits have one transient time and one period. They are the
        other latches, and all that their rules get to know of the still ones.
        """
        graph = Aig()
        state = graph.leaves(self.latch_count)
        following = self.step.build(graph, state)
        moving = {state[x]: then for x, then in enumerate(following) if x not in still}
        changing, read = {now >> 1 for now in moving}, {then >> 1 for then in moving.values()}
        for gate, a, b in graph.gates(graph.cone(moving.values())):
            if a >> 1 in changing or b >> 1 in changing:
                changing.add(gate >> 1)
                read.update((a >> 1, b >> 1))
        known = [*moving, *(2 * variable for variable in sorted(read - changing))]
        return Circuit(graph, state, known)

    def given(self, values: Mapping[int, int]) -> "Dynamics":
        """The runs in which some held latches have these values."""
        aig = Aig()
        parameters, state = aig.leaves(self.parameter_count), aig.leaves(self.latch_count)
        start, now = (
            [values.get(latch, literal) for latch, literal in enumerate(literals)]
            for literals in (self.start.build(aig, parameters), state)
        )
        step = Circuit(aig, state, self.step.build(aig, now))
        return replace(self, start=Circuit(aig, parameters, start), step=step, attractor_count=None)

    def forcing(self, values: Mapping[int, int]) -> "Dynamics":
        """The system in which some latches have these values in every round, as in a knock-out."""

        def forced(circuit: Circuit) -> Circuit:
            outputs = [values.get(latch, x) for latch, x in enumerate(circuit.outputs)]
            return Circuit.of_gates(circuit.input_count, circuit.gates, outputs)

        return replace(self, start=forced(self.start), step=forced(self.step), attractor_count=None)

    def cone(self, probes: Circuit) -> tuple["Dynamics", Circuit, list[int]]:
        """The system of the latches that some functions of the state ever depend on, the functions
        on its state, and the latch of this system that each of its own stands for.
        """
        pending, kept = _support(probes), set[int]()
        while pending:
            kept |= pending
            pending = {source for latch in pending for source in self.sources[latch]} - kept
        aig, order = Aig(), sorted(kept)
        parameters, state = aig.leaves(self.parameter_count), aig.leaves(self.latch_count)
        start, following = self.start.build(aig, parameters), self.step.build(aig, state)
        leaves = [state[latch] for latch in order]
        part = replace(
            self,
            start=Circuit(aig, parameters, [start[latch] for latch in order]),
            step=Circuit(aig, leaves, [following[latch] for latch in order]),
            attractor_count=None,
        )
        return part, Circuit(aig, leaves, probes.build(aig, state)), order

    def parameters_of(self, values: Mapping[int, int]) -> dict[int, int]:
        """The values of the parameters that give some held latches these values."""
        literals = self.start.outputs
        return {(literals[x] >> 1) - 1: value ^ literals[x] & 1 for x, value in values.items()}


def _support(circuit: Circuit) -> set[int]:
    """The positions of the inputs that a circuit reads."""
    read = {x >> 1 for gate in circuit.gates for x in gate} | {x >> 1 for x in circuit.outputs}
    return {variable - 1 for variable in read if 0 < variable <= circuit.input_count}


def _positions(mask: int) -> set[int]:
    found = set()
    while mask:
        found.add(mask.bit_length() - 1)
        mask ^= 1 << mask.bit_length() - 1
    return found


class Core:
    """A system without the latches that feed nothing back, nor those that become constant.

    Those are functions of the core's last few states. So the attractors of the two systems
    correspond one to one, with the same periods and basins.
    """

    def __init__(self, whole: Dynamics, probes: Circuit | None = None) -> None:
        """The latches that the `probes` read are kept, and `self.probes` reads the core's."""
        self._whole = whole
        aig = Aig()
        parameters, leaves = aig.leaves(whole.parameter_count), aig.leaves(whole.latch_count)
        start, state = whole.start.build(aig, parameters), list(leaves)
        following = whole.step.build(aig, state)
        # A constant that differs from the start would change the first rounds, and so the basins.
        for _ in range(_MAX_CONSTANT_PASSES):
            settled = [
                x for x, then in enumerate(following) if state[x] != then == start[x] <= TRUE
            ]
            if not settled:
                break
            for latch in settled:
                state[latch] = following[latch]
            following = whole.step.build(aig, state)
        self._constants = [literal if literal <= TRUE else 0 for literal in state]
        sources = replace(whole, step=Circuit(aig, leaves, following)).sources
        readers = [0] * len(sources)
        probed = Circuit(aig, leaves, probes.build(aig, state) if probes else [])
        for latch in (source for each in [*sources, _support(probed)] for source in each):
            readers[latch] += 1
        # The whole system is periodic at most `depth` rounds after the core is.
        peeled, self.depth = [x for x, count in enumerate(readers) if not count], 0
        while peeled:
            layer, peeled, self.depth = peeled, [], self.depth + 1
            for source in (source for latch in layer for source in sources[latch]):
                readers[source] -= 1
                peeled += [source] * (readers[source] == 0)
        self._kept = [latch for latch, count in enumerate(readers) if count]
        self.probes = Circuit(aig, [leaves[x] for x in self._kept], probed.build(aig, leaves))
        self.system = replace(
            whole,
            start=Circuit(aig, parameters, [start[latch] for latch in self._kept]),
            step=Circuit(aig, [leaves[x] for x in self._kept], [following[x] for x in self._kept]),
        )

    def lifted(self, periodic: Sequence[int]) -> list[int]:
        """A state of the whole system on the cycle that goes with this state of the core."""
        state = list(self._constants)
        for latch, value in zip(self._kept, periodic, strict=True):
            state[latch] = value
        for _ in range(self.depth):
            state = self._whole.step.evaluate(state)
        return state
