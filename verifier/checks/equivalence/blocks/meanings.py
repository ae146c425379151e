"""What each definition computes: a guess by simulation, and then a lemma. No name is looked at."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from bnlogic.hierarchy.definition import Definition
from bnlogic.hierarchy.program import Hierarchy
from bnlogic.models.attention import Attention
from bnlogic.models.corner_cases import hard_operands
from bnlogic.models.network import Network
from bnlogic.models.operations import (
    Add,
    Compare,
    Constant,
    Multiply,
    Operation,
    Plan,
    Select,
    Step,
    value_of,
)
from bnlogic.models.round_plans import condition_of
from bnlogic.numbers.forms import Form
from bnlogic.numbers.rounding import round_into
from bnlogic.numbers.system import Number
from bnlogic.numbers.text import compact_text
from bnlogic.onehot.blocks import MAX_BLOCK_SYMBOLS
from bnlogic.steps.combinational import Combinational, combinational, number_count
from verifier.checks.arithmetic.lemmas import Lemmas
from verifier.checks.arithmetic.program import ArithmeticCheck, Incorrect
from verifier.checks.equivalence.blocks.gates import BlockGates
from verifier.checks.equivalence.outcomes import Settings
from verifier.runtime.effort import Budget

_LANES = Budget("blocks.guessing_lanes", 256, without_simulation=24)
_RULES_NAMED = 4
_KINDS = {Add: "a sum", Multiply: "a product", Select: "an activation", Compare: "a comparison"}


class Meaning(NamedTuple):
    """The plan that a definition comes nearest to."""

    function: Combinational
    gates: BlockGates
    plan: Plan
    # The share of the sampled operands on which it is right.
    fit: float


class Meanings:
    def __init__(self, program: Hierarchy, network: Network, settings: Settings) -> None:
        self._network, self._settings, self._source = network, settings, program.source
        self._form = form = Form(network.system)
        self._encode = cache(form.encode)
        self._lemmas = Lemmas(network.arithmetic, settings.choice, settings.progress)
        self._plans = list(dict.fromkeys(_plans_in(network)))
        self._operands = cache(self._draw)
        self.suspect_rules = cache(self._suspect_rules)
        self._flaws: dict[Definition, Incorrect | bool] = {}
        # The definitions that are taken whole. Any other is opened, and its parts are looked at.
        self.of: dict[Definition, Meaning] = {}
        # The symbols that each definition leaves outside the calls.
        self.loose: dict[Definition, int] = {}
        for definition in program.top.definitions():
            parts = [x.block for x in definition.instances]
            loose = definition.size - sum(x.size - self.loose[x] for x in parts)
            meaning = self._guess(definition) if loose and definition is not program.top else None
            # A block that has operations in it is more likely a neuron than a faulty adder.
            is_composite = loose < definition.size or len(definition.outputs) == 1
            if meaning and (meaning.fit >= 0.5 or not is_composite):
                self.of[definition], loose = meaning, 0
            self.loose[definition] = loose

    def result(self, plan: Plan, operands: Sequence[Number]) -> Number:
        return value_of(plan.result, plan.evaluate(self._network.arithmetic, operands))

    def flaw(self, definition: Definition) -> Incorrect | bool:
        """False if the definition is proved to give its plan's result on all members."""
        if definition not in self._flaws:
            self._flaws[definition] = self._find_flaw(definition)
        return self._flaws[definition]

    @property
    def unfit(self) -> list[Definition]:
        """The definitions that are known to have a flaw."""
        return [x for x, flaw in self._flaws.items() if flaw]

    def _suspect_rules(self, definition: Definition) -> list[tuple[int, int]]:
        """Where one has a flaw: the line of each rule whose other value would mend it, and its
        predicate in the definition's own flat copy.
        """
        flaw, lines = self.flaw(definition), self.of[definition].function.program.lines
        rules = flaw.blame()[:_RULES_NAMED] if isinstance(flaw, Incorrect) else []
        return [(lines[x], x) for x in rules]

    def failing_operands(self) -> list[Number]:
        failures = (x for x in self._flaws.values() if isinstance(x, Incorrect))
        return [self._form.decode(x) or 0 for each in failures for x in self._form.split(each.bits)]

    def verdict_on(self, definition: Definition) -> str:
        """Say in words what is wrong with a definition that has a flaw."""
        steps, flaw = self.of[definition].plan.steps, self.flaw(definition)
        kind = _KINDS[type(steps[-1].operation)] if steps else "a copy"
        told = f"is nearest to {kind}, but is wrong"
        if not isinstance(flaw, Incorrect):
            return told
        operands = (compact_text(self._form.decode(x) or 0) for x in self._form.split(flaw.bits))
        return f"{told} on {' and '.join(operands)}, where {compact_text(flaw.expected)} is due"

    def _find_flaw(self, definition: Definition) -> Incorrect | bool:
        function, _, plan, fit = self.of[definition]
        if not plan.input_count:
            return fit < 1
        self._settings.progress(f"proving block {definition.name}")
        if len(definition.outputs) == 1:
            return not self._lemmas.holds(plan.steps[0].operation, function.block)
        program = replace(function.program, attention=Attention(fixpoint=True))
        arithmetic, choice = self._network.arithmetic, self._settings.choice
        check = ArithmeticCheck(program, plan, arithmetic, self._form, choice)
        return check.failure_at_rest(self._lemmas) or False

    def _guess(self, definition: Definition) -> Meaning | None:
        count = number_count(definition, self._form.width)
        if count is None or (count > 2 and all(x.input_count != count for x in self._plans)):
            return None
        if definition.size > MAX_BLOCK_SYMBOLS or not (function := combinational(definition)):
            return None
        gates, samples = BlockGates(function.block), self._operands(count)
        got = gates.on_rows([[bit for x in each for bit in self._encode(x)] for each in samples])
        is_bit, scored = len(definition.outputs) == 1, list[tuple[int, int, int, Plan]]()
        for plan in self._candidates(count, is_bit, got):
            results = (self.result(plan, each) for each in samples)
            wanted = [[x] if is_bit else self._encode(x) for x in results]
            misses = [sum(map(int.__ne__, *pair)) for pair in zip(got, wanted, strict=True)]
            scored.append((-misses.count(0), sum(misses), len(scored), plan))
            if not any(misses):
                break
        if not scored:
            return None
        hits, _, _, plan = min(scored)
        function = function._replace(program=replace(function.program, source=self._source))
        return Meaning(function, gates, plan, -hits / len(samples))

    def _candidates(self, count: int, is_bit: bool, got: list[list[int]]) -> Iterator[Plan]:
        """Yield the plans that a definition may compute. The first two samples are all 0 and all 1,
        so a built-in constant shows in them.
        """
        for plan in self._plans:
            compares = bool(plan.steps) and isinstance(plan.steps[-1].operation, Compare)
            if (plan.input_count, compares) == (count, is_bit):
                yield plan
        operations: list[Operation] = [Add(), Multiply()]
        for operation, bits in zip(operations, got, strict=False):
            if count < 2 and not is_bit and (member := self._form.decode(bits)) is not None:
                step = Step(operation, (0, Constant(member)))
                yield Plan(1, (step,), 1) if count else Plan(0, (), Constant(member))

    def _draw(self, count: int) -> list[list[Number]]:
        """Draw sample operands. Two comparisons may differ at one breakpoint alone, so each
        breakpoint is tried.
        """
        rng, system = random.Random(0), self._network.system

        def drawn() -> list[Number]:
            return [x for (x,) in hard_operands(self._form, count, rng)]

        if not count:
            return [[]]
        bounds = dict.fromkeys(x for plan in self._plans for x in _breakpoints(plan))
        edges = [[round_into(system, x), *drawn()[1:]] for x in bounds for _ in range(4)]
        return [[0] * count, [1] * count, *edges, *(drawn() for _ in range(_LANES.value))]


def _plans_in(network: Network) -> Iterator[Plan]:
    """What a block of a translation may compute, apart from one with a weight built in."""
    yield from (Plan(1, (), 0), Plan.single(Add()), Plan.single(Multiply()))
    for activation in dict.fromkeys(node.neuron.activation for node in network.nodes):
        yield (plan := Plan.of_activation(activation, network.arithmetic))
        yield from (Plan.single(step.operation) for step in plan.steps)
    now, then = Plan(0, (), Constant(0)), Plan(0, (), Constant(1))
    yield from condition_of(network, lambda _: now, lambda _: then, lambda _, plan, __: plan)[1]


def _breakpoints(plan: Plan) -> Iterator[Number]:
    for operation, _ in plan.steps:
        if isinstance(operation, Select):
            yield from (bound for _, bound in operation.conditions)
        elif isinstance(operation, Compare) and operation.bound is not None:
            yield operation.bound
