"""Proves that a difference between two nearly equal circuits never shows, from a window around it.

What lies outside the window is replaced by free members, which can only add behaviour. So a
literal that is never true in the window is never true in a run, and the converse need not hold.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bnlogic.aig import words
from bnlogic.aig.aig import TRUE, Aig
from bnlogic.aig.words import Word
from bnlogic.lowering.operands import Operands
from bnlogic.lowering.plan import Lowering, ReferenceLowering
from bnlogic.models.network import Network
from bnlogic.models.round_plans import plan_of
from bnlogic.numbers.forms import Form
from verifier.engines.solvers.choice import EngineChoice
from verifier.engines.solvers.combinational import Goal, find, simulate

# The wider window takes in so many of the last steps of each source: its bias and its activation.
_STEPS_BEFORE = 2


@dataclass(frozen=True)
class DifferenceWindows:
    aig: Aig
    network: Network
    # The leaves that are each node's value.
    state: Mapping[int, Word]
    # Results of the network's steps that both circuits have.
    shared: Sequence[Word]
    # Gates from this variable on are the second circuit's alone.
    boundary: int

    def is_never_true_nearby(self, literal: int, choice: EngineChoice) -> bool:
        """Try to prove the literal false in just the operations that differ, on any operands."""
        values = self._frontier(literal, [*self.state.values(), *self.shared])
        operands, members, _ = self._fresh(len(values))
        return self._is_never_true(
            literal, operands, list(zip(values, members, strict=True)), choice
        )

    def is_never_true_in_context(self, literal: int, choice: EngineChoice) -> bool:
        """Try to prove the literal false in whole rules, on the values that the last operations of
        their sources can give.
        """
        network, reached = self.network, set(self.aig.leaves_below([literal]))
        nodes = [node for node, bits in self.state.items() if not reached.isdisjoint(bits)]
        needs = {node: self._free_positions(node) for node in nodes}
        operands, members, lowering = self._fresh(sum(map(len, needs.values())))
        at_start, replaced = operands.aig.leaf(), []
        for node in nodes:
            values = {position: members.pop() for position in needs[node]}
            if node in network.initial:
                later = self._last_steps(node, values, lowering)
                bits = words.mux(
                    operands.aig, at_start, lowering.constant(network.initial[node]), later
                )
            else:
                (bits,) = values.values()
            replaced.append((self.state[node], bits))
        return self._is_never_true(literal, operands, replaced, choice)

    def _free_positions(self, node: int) -> set[int]:
        """The values of the node's plan that are taken to be any members."""
        if node not in self.network.initial:
            return {0}
        plan = plan_of(self.network, node)
        last = plan.steps[-_STEPS_BEFORE:]
        used = [plan.result, *(operand for step in last for operand in step.operands)]
        first = plan.input_count + len(plan.steps) - len(last)
        return {operand for operand in used if isinstance(operand, int) and operand < first}

    def _last_steps(self, node: int, free: Mapping[int, Word], lowering: Lowering) -> Word:
        plan = plan_of(self.network, node)
        last = plan.steps[-_STEPS_BEFORE:]
        values = [free.get(at, []) for at in range(plan.input_count + len(plan.steps) - len(last))]
        for operation, operands in last:
            values.append(
                lowering.apply(operation, [lowering.operand(x, values) for x in operands])
            )
        return lowering.operand(plan.result, values)

    def _frontier(self, literal: int, values: Sequence[Word]) -> list[Word]:
        """The values that the literal depends on directly."""
        aig = self.aig
        owner = {bit >> 1: at for at, bits in enumerate(values) for bit in bits if bit > TRUE}
        inside = aig.cone([literal], done=owner)
        read = {literal >> 1} | {x >> 1 for _, *operands in aig.gates(inside) for x in operands}
        return [values[at] for at in sorted({owner[x] for x in read & owner.keys()})]

    def _fresh(self, count: int) -> tuple[Operands, list[Word], Lowering]:
        """A new graph, with so many free members."""
        arithmetic, form = self.network.arithmetic, Form(self.network.system)
        operands = Operands(arithmetic, form, count)
        members = [member.bits for member in operands.members]
        return operands, members, ReferenceLowering(operands.aig, arithmetic)

    def _is_never_true(
        self,
        literal: int,
        operands: Operands,
        replaced: Sequence[tuple[Word, Word]],
        choice: EngineChoice,
    ) -> bool:
        aig = operands.aig
        copies = {
            old >> 1: new ^ old & 1
            for olds, news in replaced
            for old, new in zip(olds, news, strict=True)
            if old > TRUE
        }
        (goal,) = aig.copy(self.aig, [literal], copies)
        patterns = dict.fromkeys(aig.leaves_below([goal]), 0) | operands.patterns
        if simulate(aig, [goal], patterns, operands.lanes)[0]:
            return False
        landmarks = [copy for variable, copy in copies.items() if variable >= self.boundary]
        return find([Goal(aig, goal, patterns, landmarks)], choice) is None

    def are_never_true(
        self, literals: Sequence[int], choice: EngineChoice, _: object = None
    ) -> bool:
        """Whether every literal is proved false in some window; False refutes nothing. The unused
        argument lets the method serve as a worker's function.
        """
        return all(
            self.is_never_true_nearby(each, choice) or self.is_never_true_in_context(each, choice)
            for each in literals
        )
