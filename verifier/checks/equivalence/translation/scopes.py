"""The network's side of a window: some values are free members, and the others follow from them.

Whatever lies outside the scope is replaced by any member of its range, which can only add
behaviour. So what holds in a scope holds in every run, and the converse need not be true.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

from bnlogic.aig.aig import Aig, Circuit
from bnlogic.aig.formulas import lower_formula
from bnlogic.aig.words import Word
from bnlogic.lowering.plan import ReferenceLowering
from bnlogic.models.dataflow import Applied, Dataflow, Indicator, Origin, OriginValue
from bnlogic.models.neuron import Arithmetic
from bnlogic.models.operations import Compare, Constant, Operation
from bnlogic.models.ranges import BIT, Range, Ranges
from bnlogic.numbers.system import Number


@dataclass(frozen=True)
class InitialOr:
    """Gives a node's initial value if the first operand is 1, and else the second operand."""

    initial: Number


@dataclass(frozen=True)
class Derived:
    operation: Operation | Indicator | InitialOr
    # Positions of earlier slots.
    operands: tuple[int, ...]


Slot = Range | Constant | Derived


@dataclass(frozen=True)
class Scope:
    # A slot that is a range is free. Scopes of one shape have equal slots.
    slots: tuple[Slot, ...]
    # The value in each slot. That of the choice in an `InitialOr` is the node's value, inverted.
    values: tuple[int, ...]

    @property
    def derived(self) -> list[int]:
        return [
            x for x, slot in zip(self.values, self.slots, strict=True) if isinstance(slot, Derived)
        ]

    @property
    def free(self) -> list[int]:
        return [
            x for x, slot in zip(self.values, self.slots, strict=True) if isinstance(slot, Range)
        ]


class Scopes:
    """A scope is given by its `inner` values, which are those that it derives."""

    def __init__(self, dataflow: Dataflow, looks_back: bool = True) -> None:
        """If it `looks_back`, a scope may derive a node's value from the round before."""
        self._dataflow, self._looks_back = dataflow, looks_back

    @cached_property
    def ranges(self) -> Ranges:
        return Ranges(self._dataflow)

    def around(self, roots: Sequence[int], inner: Collection[int]) -> Scope:
        """The scope that derives the `inner` values. Its slots are in the order in which a search
        from the roots finishes them.
        """
        slots: dict[int, Slot] = {}
        place: dict[int, int] = {}
        pending = list(reversed(roots))
        while pending:
            if (value := pending.pop()) in slots:
                continue
            if (fixed := self._fixed(value)) or value not in inner:
                slots[value] = fixed or (self.ranges[value] if value >= 0 else BIT)
            else:
                operation, operands = self._definition(value)
                if missing := [each for each in operands if each not in slots]:
                    pending += [value, *reversed(missing)]
                    continue
                slots[value] = Derived(operation, tuple(place[each] for each in operands))
            place[value] = len(place)
        return Scope(tuple(slots.values()), tuple(slots))

    def growing(self, roots: Sequence[int], inner: Collection[int]) -> Iterator[Scope]:
        """The scope itself, then ever larger ones. An operation on one operand costs no further
        free member, so those are taken in first.
        """
        inner, last = set(inner), None
        for widens in (None, False, True):
            if widens:
                inner |= {x for x in self.around(roots, inner).free if self._count(x) == 2}
            while widens is not None and (
                unary := {x for x in self.around(roots, inner).free if self._count(x) == 1}
            ):
                inner |= unary
            if (scope := self.around(roots, inner)) != last:
                yield (last := scope)

    def _fixed(self, value: int) -> Constant | None:
        listed = self.ranges[value].listed if value >= 0 else None
        return Constant(*listed) if listed is not None and len(listed) == 1 else None

    def _count(self, value: int) -> int:
        """How many members would be free in the value's place. The count is 0 if the value cannot
        be derived.
        """
        definition = self._dataflow.definitions[value] if value >= 0 else None
        if isinstance(definition, OriginValue):
            network, node = self._dataflow.network, definition.node
            return (
                self._looks_back and definition.origin is Origin.STATE and node in network.initial
            )
        operands = definition.operands if isinstance(definition, Applied) else ()
        return len({each for each in operands if not self._fixed(each)})

    def _definition(self, value: int) -> tuple[Operation | Indicator | InitialOr, tuple[int, ...]]:
        dataflow, definition = self._dataflow, self._dataflow.definitions[value]
        if isinstance(definition, Applied):
            return definition
        assert isinstance(definition, OriginValue)
        assert definition.origin is Origin.STATE
        later = dataflow.node(definition.node, Origin.EARLIER, 1)
        return InitialOr(dataflow.network.initial[definition.node]), (~value, later)


class Reference:
    """The operations by the reference circuits, on literals or on words of lanes."""

    def __init__(self, arithmetic: Arithmetic) -> None:
        self._arithmetic = arithmetic
        self.floats = ReferenceLowering(Aig(), arithmetic).floats
        self.bits = cache(lambda member: self.floats.constant(member).bits)
        self.circuit = cache(self._build)

    def lower(
        self, aig: Aig, operation: Operation | Indicator | InitialOr, operands: Sequence[Word]
    ) -> Word:
        lowering = ReferenceLowering(aig, self._arithmetic)
        floats, one = lowering.floats, lowering.floats.constant(1)
        if isinstance(operation, InitialOr):
            at_start, later = map(floats.from_bits, operands)
            return floats.mux(
                floats.nonzero(at_start), floats.constant(operation.initial), later
            ).bits
        if isinstance(operation, Indicator):
            atoms = [floats.nonzero(floats.from_bits(each)) for each in operands]
            return floats.zero_unless(lower_formula(aig, operation.code, atoms), one).bits
        result = lowering.apply(operation, operands)
        return floats.zero_unless(result[0], one).bits if isinstance(operation, Compare) else result

    def evaluate(
        self, operation: Operation | Indicator | InitialOr, operands: Sequence[Word], mask: int
    ) -> Word:
        return self.circuit(operation, len(operands)).evaluate(
            [x for each in operands for x in each], mask
        )

    def fill(
        self,
        slots: Sequence[Slot],
        free: Callable[[int], Word],
        apply: Callable[[Operation | Indicator | InitialOr, Sequence[Word]], Word],
        true: int,
    ) -> list[Word]:
        """The bits of each slot, given those of the free ones by position. `true` is the literal
        or the word that stands for a 1.
        """
        filled: list[Word] = []
        for position, slot in enumerate(slots):
            if isinstance(slot, Derived):
                filled.append(apply(slot.operation, [filled[each] for each in slot.operands]))
            elif isinstance(slot, Constant):
                filled.append([bit * true for bit in self.bits(slot.member)])
            else:
                filled.append(free(position))
        return filled

    def member(self, words: Word, lane: int = 0) -> Number:
        return self.floats.value(self.floats.from_bits([word >> lane & 1 for word in words]))

    def _build(self, operation: Operation | Indicator | InitialOr, count: int) -> Circuit:
        aig = Aig()
        operands = [aig.leaves(self.floats.width) for _ in range(count)]
        result = self.lower(aig, operation, operands)
        return Circuit(aig, [leaf for operand in operands for leaf in operand], result)
