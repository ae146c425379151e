"""Names the instance at which a program with blocks parts from a network on one input.

This explains a verdict, and has no part in reaching one.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import islice
from typing import NamedTuple

from bnlogic.hierarchy.definition import Definition, Placement
from bnlogic.models.network import Network
from bnlogic.models.operations import Add, Multiply, Operation, value_of
from bnlogic.models.pairing import Side
from bnlogic.models.round_plans import plan_of
from bnlogic.models.simulator import Run
from bnlogic.numbers.forms import Form
from bnlogic.numbers.system import Number
from bnlogic.numbers.text import compact_text
from bnlogic.onehot.blocks import step_names
from bnlogic.steps.netlist import Netlist, RegisterRow
from bnlogic.steps.wiring import Called
from verifier.checks.equivalence.blocks.batches import NetlistBatches, NumberTable
from verifier.checks.equivalence.blocks.meanings import Meanings
from verifier.checks.equivalence.blocks.partners import partners
from verifier.checks.equivalence.blocks.search import input_words
from verifier.evidence.explanation import rule_cause
from verifier.evidence.replay import Difference
from verifier.formats.blocks.writer import header_text, instance_text
from verifier.formats.names import quoted
from verifier.results import Cause, Divergence

_STEPS_FOLLOWED = 256
_ADVICE = "if the network is right, translate it again"

Found = tuple[Divergence | None, tuple[Cause, ...]]


class _Done(NamedTuple):
    """An operation as it ran on the counterexample. None stands for bits that are no number."""

    operation: Operation | None
    operands: Sequence[Number | None]
    result: Number | None

    @property
    def key(self) -> object:
        if isinstance(self.operation, Add | Multiply):
            return self.operation, frozenset(self.operands), self.result
        return self.operands[0] if self.operands else None, self.result


class _Due(NamedTuple):
    """A step of a node's plan."""

    node: int
    name: str
    done: _Done


class _Fault(NamedTuple):
    due: _Due | None
    # What the program has in the place of the result that is `due`, and the lines that give it.
    actual: Number | None
    causes: tuple[Cause, ...]

    @property
    def told(self) -> list[str]:
        return [f"in operation {self.due.name}, {_sentence(self.due.done)}"] if self.due else []

    def within(self, divergence: Divergence) -> Divergence:
        if self.due is None:
            return divergence
        return replace(
            divergence,
            operation=self.due.name,
            operands=tuple(Fraction(x or 0) for x in self.due.done.operands),
            expected=_fraction(self.due.done.result),
            actual=_fraction(self.actual),
        )


def instance_cause(source: str, placement: Placement, form: Form, *steps: str) -> Cause:
    assert placement.parent is not None
    within = f"this is instance {quoted(placement.name)}"
    text = instance_text(placement.parent.block, placement.position, form)
    return Cause(source, placement.line, text, (*[within] * bool(placement.parent.parent), *steps))


@dataclass(frozen=True)
class BlockBlame:
    program: Side
    network: Side
    netlist: Netlist
    batches: NetlistBatches
    meanings: Meanings
    stages: Sequence[Mapping[int, int]]

    @property
    def _network(self) -> Network:
        assert isinstance(self.network.model, Network)
        return self.network.model

    def locate(self, difference: Difference) -> Found | None:
        netlist, network, names = self.netlist, self._network, self.program.model.names
        step, pairs = netlist.step, partners(netlist, self.stages, network, names)
        words = input_words(self.network, Form(network.system), [difference.input] * 8)
        run = Run(network, self.network.own_inputs(difference.input))
        steps = max(0, difference.last_round - step.lengths[0]) // step.lengths[1] + 2
        tables = islice(self.batches.steps(words, 8), min(steps, _STEPS_FOLLOWED) if pairs else 1)
        for number, (table, _) in enumerate(tables):
            if not pairs and netlist.early:
                run.advance_to(netlist.early[-1].printing.round)
                return self._at_rest(table, run)
            round = step.start + number * step.stride
            run.advance_to(max(0, round - 1))
            before = run.state.copy()
            run.advance_to(round)
            for row, node in pairs:
                value = row.following if number else row.first
                if (actual := self._number(table, value)) != run.state[node]:
                    done = list(_steps(network, [node], before)) if round else []
                    fault = self._fault(table, [value], done)
                    return self._in_row(row, node, run, actual, step.rounds_within(number), fault)
        return next(((None, self._flaws(x)) for x in self.meanings.unfit), None)

    def _number(self, table: NumberTable, value: int) -> Number | None:
        return Form(self._network.system).decode([word & 1 for word in table.words(value)])

    def _in_row(
        self, row: RegisterRow, node: int, run: Run, actual: Number | None, when: int, fault: _Fault
    ) -> Found:
        name, program, expected = self._network.names[node], self.program.model, run.state[node]
        divergence = Divergence(
            name,
            None,
            run.round,
            expected=Fraction(expected),
            actual=_fraction(actual),
            register=program.names[row.predicates[0]],
            program_round=when,
        )
        where = (
            f"the two part at node {quoted(name)} in round {run.round}: it is "
            f"{compact_text(expected)} here and {_text(actual)} in the program"
        )
        why = f"the number that this bit is part of is wrong in round {when:,}"
        register = rule_cause(program, row.predicates[0], why)
        node_cause = rule_cause(self._network, node, where, *fault.told, _ADVICE)
        return fault.within(divergence), (node_cause, *fault.causes, register)

    def _at_rest(self, table: NumberTable, run: Run) -> Found | None:
        """A program without registers is held against all the nodes at once."""
        network, numbers = self._network, self.netlist.early[-1].numbers
        done = list(_steps(network, sorted(network.output_cone), run.state))
        if (fault := self._fault(table, numbers, done)).due is None:
            return (None, fault.causes) if fault.causes else None
        name = network.names[fault.due.node]
        where = f"the two part at node {quoted(name)}"
        node_cause = rule_cause(network, fault.due.node, where, *fault.told, _ADVICE)
        return fault.within(Divergence(name, None, run.round)), (node_cause, *fault.causes)

    def _fault(self, table: NumberTable, roots: Sequence[int], steps: Sequence[_Due]) -> _Fault:
        """The first call that is none of the steps, and the step that it most likely stands for."""
        calls = list(self._calls(table, roots))
        ours, theirs = {x.done.key for x in steps}, {done.key for _, done in calls}
        missing = [x for x in steps if x.done.key not in theirs]
        odd = next((x for x in calls if x[1].key not in ours and x[1].operation), None)
        if odd is None:
            return _Fault(next(iter(missing), None), None, ())
        placement, done = odd

        def likeness(step: _Due) -> tuple[bool, bool]:
            node = self._network.names[step.node]
            shares = not set(step.done.operands).isdisjoint(done.operands)
            return placement.name == f"{node}_{step.name}", shares

        source, form = self.program.model.source, Form(self._network.system)
        causes = [instance_cause(source, placement, form, f"here {_sentence(done)}")]
        members = [x for x in done.operands if x is not None]
        plan = self.meanings.of[placement.block].plan
        if members == done.operands and self.meanings.result(plan, members) != done.result:
            causes += self._flaws(placement.block)
        return _Fault(max(missing, key=likeness, default=None), done.result, tuple(causes))

    def _calls(self, table: NumberTable, roots: Sequence[int]) -> Iterator[tuple[Placement, _Done]]:
        values, cone, pending = self.netlist.values, dict[int, Called](), list(roots)
        while pending:
            value = pending.pop()
            if value not in cone and isinstance(called := values.definitions[value], Called):
                cone[value] = called
                pending += called.operands
        for value, (call, operands) in sorted(cone.items()):
            placement = values.skeleton.calls[call].placement
            steps = self.meanings.of[placement.block].plan.steps
            operation = steps[-1].operation if steps else None
            numbers = [self._number(table, x) for x in operands]
            yield placement, _Done(operation, numbers, self._number(table, value))

    def _flaws(self, block: Definition) -> tuple[Cause, ...]:
        if not self.meanings.flaw(block):
            return ()
        flat, source = self.meanings.of[block].function.program, self.program.model.source
        why = "with this predicate stuck at its other value, the block's result is right"
        rules = [x for _, x in self.meanings.suspect_rules(block)]
        header = Cause(source, block.line, header_text(block), (self.meanings.verdict_on(block),))
        return header, *(rule_cause(flat, x, why) for x in rules)


def _steps(network: Network, nodes: Sequence[int], state: Sequence[Number]) -> Iterator[_Due]:
    for node in nodes:
        plan = plan_of(network, node)
        values = plan.evaluate(network.arithmetic, [state[x] for x in network.nodes[node].sources])
        named = zip(step_names(plan), plan.steps, values[plan.input_count :], strict=True)
        for name, (operation, operands), result in named:
            yield _Due(
                node, name, _Done(operation, [value_of(x, values) for x in operands], result)
            )


def _sentence(done: _Done) -> str:
    texts = list(map(_text, done.operands))
    sign = " + " if done.operation == Add() else " * " if done.operation == Multiply() else None
    applied = sign.join(texts) if sign and len(texts) == 2 else f"the result for {texts[0]}"
    return f"{applied} is {_text(done.result)}"


def _text(number: Number | None) -> str:
    return "no number" if number is None else compact_text(number)


def _fraction(number: Number | None) -> Fraction | None:
    return None if number is None else Fraction(number)
