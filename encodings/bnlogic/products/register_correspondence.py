"""A clocked program and a network in one-hot form, lowered onto the same leaves.

The program's registers and the bits of the network's nodes are put into classes, each with one
leaf. Where the program is made of the network's operations, both then hash to the same gates.
"""

import random
from collections.abc import Callable, Hashable, Sequence
from copy import copy
from functools import cached_property

from bnlogic.aig import words
from bnlogic.aig.aig import FALSE, Aig, Circuit
from bnlogic.aig.formulas import lower_formula
from bnlogic.aig.transition import Latches
from bnlogic.aig.words import Word
from bnlogic.lowering.inputs import SAMPLE_LANES, Parameters
from bnlogic.lowering.machine import LoweredPair, Machine
from bnlogic.lowering.plan import Blocks, OneHotLowering
from bnlogic.models.network import Network
from bnlogic.models.operations import Plan
from bnlogic.models.pairing import Pairing, Side
from bnlogic.models.round_plans import apply_plans
from bnlogic.numbers.forms import Form
from bnlogic.products.clocked import Clocked
from bnlogic.products.colouring import Shapes, numbered, split_pairwise


class RegisterCorrespondence:
    """A position is that of a register, or, after those, of a bit of a node.

    Within one side, the members of a class start out equal and have the same next literal, so they
    are always equal. That the two sides agree is left to be proved: see `disagreements`.
    """

    def __init__(self, pairing: Pairing, clocked: Clocked, blocks: Blocks) -> None:
        self.pairing, self.clocked, self.blocks = pairing, clocked, blocks
        self.program_side, self.network_side = sorted(pairing.sides, key=lambda x: x.form is None)
        assert isinstance(self.network_side.model, Network)
        self.network: Network = self.network_side.model
        self.form = Form(self.network.system)
        self._split = len(clocked.registers)
        self._position = {register: at for at, register in enumerate(clocked.registers)}

    def lower(self, hints: Sequence[Sequence[str]], progress: Callable[[str], None]) -> None:
        """`hints` are the likely names of each node's registers."""
        self._start()
        progress("pairing registers with nodes")
        classes = self._by_name(hints) or self._by_shape()
        # As first lowered. An edited node matches best there, though its classes may be too coarse.
        self.as_guessed = self
        while True:
            progress("lowering the program")
            self.classes = numbered(zip(classes, self._initial, strict=True))
            self._lower(progress)
            exact = numbered(zip(self.classes, self._sides, self._following, strict=True))
            if max(exact) == max(numbered(zip(self.classes, self._sides, strict=True))):
                return
            if self.as_guessed is self:
                self.as_guessed = copy(self)
            classes = split_pairwise(self.classes, self._behaviour(), self._split)
            if max(classes) == max(self.classes):
                classes = self._apart()
            self._start()

    def _start(self) -> None:
        self.aig = aig = Aig()
        self.parameters = Parameters(aig, self.pairing.domain, len(self.network_side.inputs))
        forms = [self.parameters.coding.form(aig, group) for group in self.parameters.groups]
        ours = {
            x: int(value)
            for x, value in self.clocked.program.initial.items()
            if x in self._position
        }
        theirs = {node: self.form.encode(value) for node, value in self.network.initial.items()}
        for variables, (node,), bits in zip(
            self.program_side.inputs, self.network_side.inputs, forms, strict=True
        ):
            ours.update(zip(variables, bits, strict=True))
            theirs[node] = bits
        self._initial = [ours[register] for register in self.clocked.registers]
        self._initial += [bit for node in range(len(theirs)) for bit in theirs[node]]

    @cached_property
    def _sides(self) -> list[bool]:
        return [position < self._split for position in range(len(self._initial))]

    def positions(self, node: int) -> range:
        start = self._split + node * self.form.width
        return range(start, start + self.form.width)

    def _by_node(self, items: Sequence[int]) -> list[Word]:
        return [[items[at] for at in self.positions(x)] for x in range(len(self.network.nodes))]

    def _by_name(self, hints: Sequence[Sequence[str]]) -> list[int] | None:
        names = [self.clocked.program.names[register] for register in self.clocked.registers]
        wanted = [name for node in hints for name in node]
        return numbered(names + wanted) if set(wanted) <= set(names) else None

    def _by_shape(self) -> list[int]:
        shapes = Shapes(len(self._initial))
        lowering = OneHotLowering(shapes, self.form, self.blocks)
        registers = dict(zip(self.clocked.registers, shapes.leaves, strict=False))
        following = list(self.clocked.lower(shapes, registers).following.values())
        theirs = apply_plans(
            self.network, self._by_node(shapes.leaves), lambda _, plan, x: lowering.result(plan, x)
        )
        following += [bit for bits in theirs.following for bit in bits]
        seeds: list[Hashable] = list(self._initial)
        for ours, (node,) in zip(self.program_side.outputs, self.network_side.outputs, strict=True):
            for variable, position in zip(ours, self.positions(node), strict=True):
                if variable in self._position:
                    seeds[position] = seeds[self._position[variable]] = ("printed", position)
        return shapes.refine(seeds, following, self._split)

    def _lower(self, progress: Callable[[str], None]) -> None:
        aig = self.aig
        self.leaves = aig.leaves(max(self.classes) + 1)
        self._current = [self.leaves[number] for number in self.classes]
        registers = dict(zip(self.clocked.registers, self._current, strict=False))
        self.period = self.clocked.lower(aig, registers)
        # Only the network has the gates from this variable on.
        self.boundary = len(aig)
        self.state = self._by_node(self._current)
        # For each plan: its node, or None for a comparison, and its inputs and results.
        self.plans: list[tuple[int | None, Plan, list[Word]]] = []
        lowering = OneHotLowering(aig, self.form, self.blocks)

        def apply(node: int | None, plan: Plan, inputs: list[Word]) -> Word:
            if node is not None:
                progress(f"matching node {node + 1:,} of {len(self.state):,}")
            self.plans.append((node, plan, lowering.steps(plan, inputs)))
            return lowering.operand(plan.result, self.plans[-1][2])

        following, condition, tests = apply_plans(self.network, self.state, apply)
        self._condition = lower_formula(aig, condition, [bit for (bit,) in tests])
        self._following = [
            *self.period.following.values(),
            *(x for bits in following for x in bits),
        ]

    def _behaviour(self) -> list[int]:
        """Each position's next value, in many states in which the nodes have random members."""
        scratch, rng = Aig(), random.Random(0)
        members = Parameters(scratch, self.pairing.domain, len(self.state))
        forms = [bit for group in members.groups for bit in members.coding.form(scratch, group)]
        mask = (1 << SAMPLE_LANES) - 1
        values = Circuit(scratch, members.leaves, forms).evaluate(members.samples, mask)
        known = dict(zip(self._current[self._split :], values, strict=True))
        inputs = [known.get(leaf, rng.getrandbits(SAMPLE_LANES)) for leaf in self.leaves]
        return Circuit(self.aig, self.leaves, self._following).evaluate(inputs, mask)

    def _apart(self) -> list[int]:
        """Each class that does not hold together within a side, split by its next literals."""
        first: dict[tuple[int, bool], int] = {}
        rows = list(zip(self.classes, self._sides, self._following, strict=True))
        torn = {number for number, side, x in rows if first.setdefault((number, side), x) != x}
        return numbered((number, x) if number in torn else number for number, _, x in rows)

    def is_matched(self, node: int) -> bool:
        """Whether each of the node's bits has a register with its class and next literal."""
        return all(
            (self.classes[x], self._following[x]) in self._registers for x in self.positions(node)
        )

    @cached_property
    def _registers(self) -> set[tuple[int, int]]:
        return set(zip(self.classes[: self._split], self._following, strict=False))

    def registers_of(self, node: int) -> list[int]:
        classes = {self.classes[at] for at in self.positions(node)}
        return [x for x, at in self._position.items() if self.classes[at] in classes]

    def next_in_program(self, node: int) -> Word | None:
        """The node's next value as the program has it, if each of its bits has a register."""
        following = dict(self._registers)
        classes = [self.classes[at] for at in self.positions(node)]
        return [following[x] for x in classes] if following.keys() >= set(classes) else None

    @cached_property
    def _program_variables(self) -> set[int]:
        return {0} | {x >> 1 for x in (*self.leaves, *self.period.literals.values())}

    def has(self, bits: Word) -> bool:
        """Whether the program has a predicate for each of these."""
        return all(bit >> 1 in self._program_variables for bit in bits)

    def shared_results(self) -> list[Word]:
        """The results that the program has too, of steps of the nodes that matter."""
        cone = self.network.output_cone
        results = (values[plan.input_count :] for node, plan, values in self.plans if node in cone)
        return [bits for values in results for bits in values if self.has(bits)]

    def _printed(self, side: Side) -> list[int]:
        if side is self.network_side:
            return [bit for (node,) in side.outputs for bit in self.state[node]]
        return [self.period.literals[variable] for group in side.outputs for variable in group]

    def disagreements(self) -> dict[int | None, int]:
        """Literals that must be false in all reachable states for the two sides to run in step: one
        for the next value of each node that matters, and under None one for the rest.

        Only classes of those nodes are assumed equal, and on any other leaf nothing may depend.
        """
        aig, following, drift = self.aig, self.period.following, self.period.drift
        read = [(x, self.classes[at]) for x, at in self._position.items() if x in self.clocked.read]
        ours = {number: following[register] for register, number in read}
        found: dict[int | None, int] = {}
        for node in sorted(self.network.output_cone):
            tied = [at for at in self.positions(node) if self.classes[at] in ours]
            found[node] = aig.any(
                aig.xor(ours[self.classes[at]], self._following[at]) for at in tied
            )
        same = words.equal(aig, self._printed(self.program_side), self._printed(self.network_side))
        both = self.period.condition, self._condition
        found[None] = aig.any([aig.xor(*both), aig.and_(both[0], same ^ 1), *drift.values()])
        return {key: literal for key, literal in found.items() if literal != FALSE}

    def separated(self) -> LoweredPair:
        """Each side with latches of its own. A round of either machine is a period.

        From the first drift on, the program is not followed, and prints what differs from all.
        """
        aig, ours = self.aig, self._latches(range(self._split))
        copies = {leaf >> 1: aig.leaf() for leaf in ours.current}
        ours = Latches(list(copies.values()), aig.copy(aig, ours.next, copies), ours.initial)
        roots = [self.period.condition, aig.any(self.period.drift.values())]
        condition, drifts, *printed = aig.copy(
            aig, roots + self._printed(self.program_side), copies
        )
        if drifts != FALSE:
            drifted = aig.leaf()
            drifts = aig.or_(drifts, drifted)
            ours.add([drifted], [drifts], [FALSE])
        differ = aig.or_(drifts, words.equal(aig, printed, self._printed(self.network_side)) ^ 1)
        program = Machine(ours, aig.or_(condition, drifts), self.clocked.schedule)
        return LoweredPair(
            aig, self.parameters, program, self.network_machine(), differ, exact=drifts == FALSE
        )

    def network_machine(self) -> Machine:
        latches = self._latches(range(self._split, len(self.classes)))
        return Machine(latches, self._condition, self.clocked.schedule)

    def _latches(self, positions: range) -> Latches:
        """One for each class."""
        chosen = {self.classes[at]: at for at in positions}.values()
        columns = self._current, self._following, self._initial
        current, following, initial = ([column[at] for at in chosen] for column in columns)
        return Latches(current, following, initial)
