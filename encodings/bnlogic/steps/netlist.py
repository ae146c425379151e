"""One step of a program with blocks, as calls that pass whole numbers between rows of registers."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from bnlogic.aig.aig import TRUE
from bnlogic.hierarchy.definition import Definition
from bnlogic.models.dataflow import Origin, OriginValue
from bnlogic.models.operations import Constant
from bnlogic.models.pairing import Side
from bnlogic.steps.step import Print, ProgramStep
from bnlogic.steps.wiring import Called, Gathered, Values


class RegisterRow(NamedTuple):
    """Registers that are read as one number, with their values in the first and the next step."""

    predicates: tuple[int, ...]
    first: int
    following: int


class PrintedNumbers(NamedTuple):
    printing: Print
    # The printed values, in the order of the pair's outputs.
    numbers: list[int]
    # The leaves that the condition reads and that are one-bit results, each with that value.
    tests: dict[int, int]


class Netlist:
    """The values on which a print ever depends. Each is a call, or is in `sources`."""

    def __init__(self, values: Values, step: ProgramStep, program: Side, network: Side) -> None:
        assert program.form is not None
        self.values, self.step, self._form = values, step, program.form
        self.printed_nodes = [node for (node,) in network.outputs]
        self.rows: list[RegisterRow] = []
        # A constant, an input, a position in `rows`, or None for bits that are none of these.
        self.sources: dict[int, Constant | OriginValue | int | None] = {}
        place = values.skeleton.place
        self.inputs = {
            tuple(step.inputs[place[x]] for x in predicates): OriginValue(node, Origin.INPUTS)
            for predicates, (node,) in zip(program.inputs, network.inputs, strict=True)
        }
        self._registers = {each.leaf: x for x, each in step.registers.items()}
        self.early, self.prints = (
            [self._printed(each, program) for each in prints]
            for prints in (step.early, step.prints)
        )
        # The values of a step and those of the opening, each in rising order.
        self.in_step = self._explore(_roots(self.prints))
        self.in_opening = self._explore([*_roots(self.early), *(x.first for x in self.rows)])

    @property
    def is_regular(self) -> bool:
        return None not in self.sources.values()

    def blocks(self) -> list[Definition]:
        """The definitions of its calls, each once."""
        found = (self.values.definitions[x] for x in (*self.in_opening, *self.in_step))
        calls = (self.values.skeleton.calls[x.call] for x in found if isinstance(x, Called))
        return list(dict.fromkeys(call.placement.block for call in calls))

    def _gathered(self, literals: Iterable[int]) -> int:
        return self.values.of(Gathered(tuple(literals)))

    def _printed(self, printing: Print, program: Side) -> PrintedNumbers:
        values, bits = self.values, dict(zip(program.model.printed, printing.bits, strict=True))
        numbers = [self._gathered(bits[x] for x in each) for each in program.outputs]
        leaves = (2 * x for x in values.graph.cone([printing.condition]))
        owners = ((x, values.owners[x]) for x in leaves if x in values.owners)
        tests = {x: owner for x, owner in owners if values.leaves_of(owner) == (x,)}
        return PrintedNumbers(printing, numbers, tests)

    def _explore(self, pending: list[int]) -> list[int]:
        seen: set[int] = set()
        while pending:
            if (value := pending.pop()) in seen:
                continue
            seen.add(value)
            definition = self.values.definitions[value]
            if isinstance(definition, Called):
                pending += definition.operands
            elif value not in self.sources:
                self.sources[value] = source = self._source(definition.literals)
                pending += [self.rows[source].following] if isinstance(source, int) else []
        return sorted(seen)

    def _source(self, literals: tuple[int, ...]) -> Constant | OriginValue | int | None:
        if max(literals) <= TRUE:
            member = self._form.decode(literals)
            return None if member is None else Constant(member)
        if not all(map(self._registers.__contains__, literals)):
            return self.inputs.get(literals)
        predicates = [self._registers[x] for x in literals]
        registers = [self.step.registers[x] for x in predicates]
        self.rows.append(
            RegisterRow(
                tuple(self.values.skeleton.flat[x] for x in predicates),
                self._gathered(x.first for x in registers),
                self._gathered(x.following for x in registers),
            )
        )
        return len(self.rows) - 1


def _roots(prints: Sequence[PrintedNumbers]) -> list[int]:
    return [x for each in prints for x in (*each.numbers, *each.tests.values())]
