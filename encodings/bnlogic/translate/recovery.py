"""Guesses the program from which `program_to_network` made a network. The guess is not trusted, and
must be proved.
"""

from dataclasses import replace

from bnlogic.aig.aig import TRUE, Aig
from bnlogic.models import formula
from bnlogic.models.attention import NEVER, Attention, NodeValue
from bnlogic.models.formula import Formula
from bnlogic.models.network import Network
from bnlogic.models.program import Program

# Written out as trees, the rules may have so many symbols for each node of the network.
_MAX_GROWTH = 50


class _Unrecognised(Exception):
    """The network is of another design."""


def recover_program(network: Network) -> Program | None:
    """The guessed program, with the network's inputs and print list in the same order. None if the
    network is of another design.
    """
    try:
        return _Recovery(network).program()
    except _Unrecognised:
        return None


class _Recovery:
    def __init__(self, network: Network) -> None:
        self._network, self._aig = network, Aig()
        # For each register, the gate that it loads.
        self._loads: dict[int, int] = {}
        self._tick: int | None = None
        nodes = network.nodes
        for node, (_, sources) in enumerate(nodes):
            if sources == (node,):
                self._loads[node] = node
            elif len(sources) == 2:
                hold, load = (nodes[source].sources for source in sources)
                if len(hold) == len(load) == 2 and hold == (node, load[0]):
                    self._tick, self._loads[node] = load
        self._place = {node: place for place, node in enumerate(self._loads)}
        self._literals = {node: self._aig.leaf() for node in self._loads}
        self._budget = _MAX_GROWTH * len(nodes)

    def program(self) -> Program:
        network, place = self._network, self._place
        if not {*network.inputs, *network.printed, *network.watched} <= place.keys():
            raise _Unrecognised
        return Program(
            names=tuple(network.names[node] for node in place),
            rules=tuple(self._formula(self._literal(gate)) for gate in self._loads.values()),
            initial={place[x]: int(network.initial[x] != 0) for x in place if x in network.initial},
            printed=tuple(place[node] for node in network.printed),
            attention=self._attention(),
            source=network.source,
            lines=[network.lines[node] for node in place] if network.lines else (),
        )

    def _literal(self, root: int) -> int:
        """A gate is the AND of the sources that it adds, and of the negations of the others."""
        nodes, literals = self._network.nodes, self._literals
        pending = [root]
        while pending:
            neuron, sources = nodes[pending[-1]]
            if missing := [source for source in sources if source not in literals]:
                if pending[-1] in literals:
                    pending.pop()
                    continue
                pending.append(missing[0])
                if len(pending) > len(nodes):
                    raise _Unrecognised
                continue
            terms = zip(neuron.weights, sources, strict=True)
            gate = self._aig.all(literals[source] ^ (weight < 0) for weight, source in terms)
            literals.setdefault(pending.pop(), gate if sources else int(neuron.bias > 0))
        return literals[root]

    def _formula(self, root: int) -> Formula:
        low, high = self._aig.low, self._aig.high
        backwards, pending = [], [root]
        while pending:
            literal = pending.pop()
            self._budget -= 1
            if self._budget < 0:
                raise _Unrecognised
            if literal <= TRUE:
                backwards.append(formula.TRUE if literal else formula.FALSE)
                continue
            backwards += [formula.NOT] * (literal & 1)
            if low[literal >> 1]:
                backwards.append(formula.and_of(2))
                pending += (low[literal >> 1], high[literal >> 1])
            else:
                backwards.append((literal >> 1) - 1)
        return tuple(reversed(backwards))

    def _attention(self) -> Attention:
        attention, nodes = self._network.attention, self._network.nodes
        ring: dict[int, None] = {}
        node = self._tick
        while node is not None and node not in ring and nodes[node].sources:
            ring[node], node = None, nodes[node].sources[0]
        schedule = attention.schedule.sampled(0, len(ring) or 1)
        atoms = [x.left.node for x in attention.comparisons if isinstance(x.left, NodeValue)]
        if schedule == NEVER or len(atoms) < len(attention.comparisons):
            raise _Unrecognised
        condition = attention.condition and tuple(
            self._place[atoms[code]] if code >= 0 else code for code in attention.condition
        )
        return replace(attention, schedule=schedule, condition=condition, comparisons=())
