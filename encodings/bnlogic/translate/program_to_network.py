"""A program as a network of degree ≤ 2 that is equivalent to it in binary, in any system.

Every node is α(1 − a − b), α(a − b), α(1 − a), α(a) or a constant, on values 0 and 1. For ReLU and
for Heaviside these are NOR, AND NOT, NOT and a copy. The one sum that a system may lack is −2, and
whatever it is rounded to is at most −1, which gives the same 0.

One round of the program is a period of D rounds. A predicate X is a register, which holds its value
while the gates of the rules settle, and takes the new one when the clock ticks:

    X :- α(1 − X_hold − X_load)    X_hold :- α(1 − X − tick)    X_load :- α(tick − rule)

No single node of degree 2 can both hold and load, hence this loop of two rounds. It carries the
value in even rounds only, so each gate takes operands that are valid in rounds of one parity.
"""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from bnlogic.aig.aig import FALSE, TRUE, Aig
from bnlogic.aig.formulas import lower_formula
from bnlogic.models import formula
from bnlogic.models.activation import Activation
from bnlogic.models.attention import Attention, Comparison, NodeValue
from bnlogic.models.network import Network, Node
from bnlogic.models.neuron import Arithmetic, Neuron
from bnlogic.models.program import Program
from bnlogic.numbers.ieee import AnySystem
from bnlogic.numbers.system import Number


@dataclass(frozen=True)
class ClockedNetwork:
    network: Network
    # How many of the network's rounds make one of the program's.
    period: int


def program_to_network(
    program: Program, system: AnySystem, activation: Activation
) -> ClockedNetwork:
    """Translate a program. `activation` is the built-in relu or heaviside."""
    return _Builder(program, activation).build(system)


class _Signal(NamedTuple):
    """A node that has a literal's value in round `ready` of a period, and every second round
    after.
    """

    node: int
    ready: int


class _Builder:
    def __init__(self, program: Program, activation: Activation) -> None:
        self.program = program
        self.names = list(program.names)
        self._taken = set(self.names)
        self._serials: dict[str, int] = {}
        self._neuron = cache(lambda weights, bias: Neuron(weights, bias, activation))
        self.nodes: dict[int, Node] = {}
        self.initial: dict[int, Number] = dict(program.initial)
        self.aig = Aig()
        self.state = self.aig.leaves(len(program.rules))
        # The signals, by literal and by the parity of their rounds.
        self.signals = {(leaf, 0): _Signal(index, 0) for index, leaf in enumerate(self.state)}

    def build(self, system: AnySystem) -> ClockedNetwork:
        program = self.program
        updates: dict[int, _Signal] = {}
        for variable, rule in enumerate(program.rules):
            literal = lower_formula(self.aig, rule, self.state)
            if literal == self.state[variable]:
                self.nodes[variable] = Node(self._neuron((1,), 0), (variable,))
            else:
                self._build_gates(literal, program.names[variable])
                updates[variable] = self._signal(literal, 0, program.names[variable])
        settled = max((update.ready for update in updates.values()), default=0)
        period = settled + 2 if updates else 1
        if updates:
            tick = self._clock(period)
            for variable, update in updates.items():
                name = program.names[variable]
                hold = self._node(f"{name}_hold", (-1, -1), (variable, tick), 1)
                load = self._node(f"{name}_load", (1, -1), (tick, update.node), 0)
                self.nodes[variable] = Node(self._neuron((-1, -1), 1), (hold, load))
        network = Network(
            names=tuple(self.names),
            arithmetic=Arithmetic(system),
            nodes=tuple(self.nodes[index] for index in range(len(self.names))),
            initial=self.initial,
            printed=program.printed,
            attention=self._attention(updates, settled, period),
        )
        return ClockedNetwork(network, period)

    def _node(
        self, name: str, weights: tuple[int, ...], sources: tuple[int, ...], bias: int
    ) -> int:
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        index = len(self.names)
        self.names.append(name)
        self.nodes[index] = Node(self._neuron(weights, bias), sources)
        self.initial[index] = 0
        return index

    def _numbered(self, owner: str, role: str) -> str:
        self._serials[owner] = self._serials.get(owner, 0) + 1
        return f"{owner}_{role}{self._serials[owner]}"

    def _clock(self, period: int) -> int:
        """A token in a ring: `clock_k` is 1 in round k of each period. Returns the tick."""
        first = len(self.names)
        for phase in range(period):
            self._node(f"clock_{phase}", (1,), (first + (phase - 1) % period,), 0)
        self.initial[first] = 1
        return first + period - 2

    def _build_gates(self, root: int, owner: str) -> None:
        needed, pending = set(), [root >> 1]
        while pending:
            variable = pending.pop()
            if variable and variable not in needed and not self._has(2 * variable):
                needed.add(variable)
                pending += (self.aig.low[variable] >> 1, self.aig.high[variable] >> 1)
        for gate, first, second in self.aig.gates(sorted(needed)):
            self._build_gate(gate, first, second, owner)

    def _has(self, literal: int) -> bool:
        return (literal, 0) in self.signals or (literal, 1) in self.signals

    def _build_gate(self, gate: int, first: int, second: int, owner: str) -> None:
        """A node subtracts the negation of each conjunct, or adds one conjunct itself."""
        best: tuple[int, int, int, int, int] | None = None
        for parity in (0, 1):
            for added, subtracted in (
                (first ^ 1, second ^ 1),
                (first, second ^ 1),
                (second, first ^ 1),
            ):
                extra, ready = self._price(added, parity)
                more, also_ready = self._price(subtracted, parity)
                option = (extra + more, max(ready, also_ready), parity, added, subtracted)
                if best is None or option < best:
                    best = option
        assert best is not None
        _, ready, parity, a, b = best
        sources = (self._signal(a, parity, owner).node, self._signal(b, parity, owner).node)
        if a in (first, second):
            node = self._node(self._numbered(owner, "andnot"), (1, -1), sources, 0)
        else:
            node = self._node(self._numbered(owner, "nor"), (-1, -1), sources, 1)
        self.signals[gate, parity ^ 1] = _Signal(node, ready + 1)

    def _price(self, literal: int, parity: int) -> tuple[int, int]:
        """How many nodes `_signal` would add, and when its result would be ready."""
        signals = self.signals
        if signal := signals.get((literal, parity)):
            return 0, signal.ready
        if signal := signals.get((literal, parity ^ 1)) or signals.get((literal ^ 1, parity ^ 1)):
            return 1, signal.ready + 1
        return 2, signals[literal ^ 1, parity].ready + 2

    def _signal(self, literal: int, parity: int, owner: str) -> _Signal:
        signals = self.signals
        if (literal, parity) in signals:
            return signals[literal, parity]
        if literal in (FALSE, TRUE):
            signal = _Signal(self._node(f"constant_{literal}", (), (), literal), 0)
            self.initial[signal.node] = literal
        elif source := signals.get((literal, parity ^ 1)):
            node = self._node(self._numbered(owner, "copy"), (1,), (source.node,), 0)
            signal = _Signal(node, source.ready + 1)
        else:
            source = self._signal(literal ^ 1, parity ^ 1, owner)
            node = self._node(self._numbered(owner, "not"), (-1,), (source.node,), 1)
            signal = _Signal(node, source.ready + 1)
        signals[literal, parity] = signal
        return signal

    def _attention(self, updates: dict[int, _Signal], settled: int, period: int) -> Attention:
        attention = self.program.attention
        if attention.fixpoint:
            tests = [
                Comparison(NodeValue(x), "==", NodeValue(new.node)) for x, new in updates.items()
            ]
            chain = [formula.and_of(len(tests))] if len(tests) > 1 else []
            schedule = attention.schedule.stretched(period, settled)
            return Attention(schedule, (*range(len(tests)), *chain) or None, tuple(tests))
        schedule = attention.schedule.stretched(period, 0)
        if attention.condition is None:
            return Attention(schedule)
        tests, condition = [], []
        for code in attention.condition:
            condition.append(code if code < 0 else len(tests))
            if code >= 0:
                tests.append(Comparison(NodeValue(code), "==", 1))
        return Attention(schedule, tuple(condition), tuple(tests))
