"""Definitions of blocks, their instances, and the places of those in the flat copy.

A definition numbers its own predicates from 0: the input ports, the output ports, then the others.
In the flat copy an input port is its argument and an output port is its result, so neither costs a
round. What an instance has besides is its interior, and the interiors follow the own predicates.
"""

from bisect import bisect_right
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from graphlib import TopologicalSorter
from itertools import accumulate, chain
from typing import NamedTuple

from bnlogic.models import formula
from bnlogic.models.formula import Formula

# Predicates side by side. In an argument there may be constants too, with their codes in a formula.
Bundle = range | tuple[int, ...]


class PredicateRow(NamedTuple):
    """The predicates that go by one name."""

    name: str
    predicates: range
    is_indexed: bool

    def name_of(self, predicate: int) -> str:
        return f"{self.name}_{predicate - self.predicates.start}" if self.is_indexed else self.name


class Instance(NamedTuple):
    block: "Definition"
    # One for each port: the arguments, then the results.
    bundles: tuple[Bundle, ...]
    line: int

    @property
    def results(self) -> tuple[Bundle, ...]:
        return self.bundles[self.block.input_ports :]


class Definition:
    """A block, or a file's top level, which has no ports. Each own predicate but the input ports
    has a rule here, or is a result of one instance.
    """

    def __init__(
        self,
        name: str,
        line: int,
        rows: Sequence[PredicateRow],
        ports: tuple[int, int],
        rules: Mapping[int, Formula],
        lines: Mapping[int, int],
        initial: Mapping[int, int],
        instances: Sequence[Instance],
    ) -> None:
        """`ports` says how many of the rows are input ports, and how many output ports. Only at
        the top level may a predicate with a rule lack an initial value.
        """
        self.name, self.line, self.rows, self.instances = name, line, rows, instances
        self.rules, self.lines, self.initial = rules, lines, initial
        self.input_ports, self.port_count = ports[0], sum(ports)
        self.starts = [0, *(row.predicates.stop for row in rows)]
        self.inputs = range(self.starts[self.input_ports])
        self.outputs = range(self.inputs.stop, self.starts[self.port_count])
        # Where the interior of each instance begins, and where the last one ends.
        self.interiors: list[int] = list(
            accumulate((x.block.interior for x in instances), initial=self.starts[-1])
        )
        self.interior: int = self.interiors[-1] - self.outputs.stop
        blocks = [x.block for x in instances]
        # The next three measures are those of the flat copy.
        self.size: int = sum(map(formula.size, rules.values())) + sum(x.size for x in blocks)
        self.depth: int = max([*map(formula.depth, rules.values()), *(x.depth for x in blocks)])
        self.instance_count: int = sum(1 + x.instance_count for x in blocks)
        self._results: list[tuple[int, int, int]] = []

    def definitions(self) -> list["Definition"]:
        """The definitions that this one uses, each after its own parts, and last this one."""
        parts: dict[Definition, dict[Definition, None]] = {}
        pending: list[Definition] = [self]
        while pending:
            if (definition := pending.pop()) not in parts:
                parts[definition] = dict.fromkeys(x.block for x in definition.instances)
                pending += parts[definition]
        return list(TopologicalSorter(parts).static_order())

    def loose_size(self, whole: Container["Definition"]) -> int:
        """The symbols of the flat copy outside the instances of some definitions."""
        sizes: dict[Definition, int] = {}
        for each in self.definitions():
            inside = sum(x.block.size - sizes[x.block] for x in each.instances)
            sizes[each] = 0 if each in whole else each.size - inside
        return sizes[self]

    def row_of(self, predicate: int) -> PredicateRow:
        return self.rows[bisect_right(self.starts, predicate) - 1]

    def name_of(self, predicate: int) -> str:
        return self.row_of(predicate).name_of(predicate)

    def instance_name(self, instance: Instance) -> str:
        """An instance goes by its first result."""
        result = instance.results[0]
        row = self.row_of(result[0])
        return row.name if len(result) == len(row.predicates) else row.name_of(result[0])

    def inside(self, predicate: int) -> tuple[int, int]:
        """For a result or a predicate of an interior: the instance, and its number in there."""
        if predicate >= self.starts[-1]:
            at = bisect_right(self.interiors, predicate) - 1
            return at, predicate - self.interiors[at] + self.instances[at].block.outputs.stop
        self._results = self._results or sorted(self._result_runs())
        start, at, port = self._results[bisect_right(self._results, (predicate + 1,)) - 1]
        return at, port + predicate - start

    def _result_runs(self) -> Iterator[tuple[int, int, int]]:
        """Where each run of results starts, its instance, and the output that it starts with."""
        for at, instance in enumerate(self.instances):
            port = instance.block.outputs.start
            for result in instance.results:
                firsts = result[:1] if isinstance(result, range) else result
                yield from ((x, at, port + offset) for offset, x in enumerate(firsts))
                port += len(result)


class Placement(NamedTuple):
    """One copy of a definition in a flat program."""

    block: Definition
    # The copy's ports in the flat program, and where its interior starts.
    bundles: tuple[Bundle, ...]
    start: int
    # The placement around this one, and this one's position among that one's instances.
    parent: "Placement | None" = None
    position: int = 0

    @classmethod
    def outermost(cls, block: Definition) -> "Placement":
        ports = tuple(row.predicates for row in block.rows[: block.port_count])
        return cls(block, ports, block.outputs.stop)

    @property
    def line(self) -> int:
        return self.parent.block.instances[self.position].line if self.parent else self.block.line

    @property
    def name(self) -> str:
        """The names of the instances that lead to this copy, joined by `_`."""
        words, placement = [], self
        while parent := placement.parent:
            words.append(parent.block.instance_name(parent.block.instances[placement.position]))
            placement = parent
        return "_".join(reversed(words))

    @property
    def arguments(self) -> tuple[Bundle, ...]:
        return self.bundles[: self.block.input_ports]

    @property
    def results(self) -> tuple[Bundle, ...]:
        return self.bundles[self.block.input_ports :]

    def atom(self, code: int) -> int:
        """What an atom or a connective of the definition is in the flat program."""
        starts, ports = self.block.starts, self.block.outputs.stop
        if code >= ports or code < 0:
            return code if code < 0 else code - ports + self.start
        port = bisect_right(starts, code) - 1
        return self.bundles[port][code - starts[port]]

    def moved(self, bundle: Bundle) -> Bundle:
        if self.parent is None:
            return bundle
        if isinstance(bundle, range):
            starts, shift = self.block.starts, self.start - self.block.outputs.stop
            if bundle.start >= self.block.outputs.stop:
                return range(bundle.start + shift, bundle.stop + shift)
            port = bisect_right(starts, bundle.start) - 1
            if bundle.stop <= starts[port + 1]:
                return self.bundles[port][bundle.start - starts[port] : bundle.stop - starts[port]]
        return tuple(map(self.atom, bundle))

    def own_atoms(self) -> Sequence[int]:
        """What each own predicate of the definition is in the flat program."""
        count = self.block.starts[-1]
        if self.parent is None:
            return range(count)
        return [*chain(*self.bundles), *self.moved(range(self.block.outputs.stop, count))]

    def child(self, position: int) -> "Placement":
        block, bundles, _ = self.block.instances[position]
        bundles = tuple(map(self.moved, bundles)) if self.parent else bundles
        return Placement(block, bundles, self.atom(self.block.interiors[position]), self, position)

    def walk(self, opens: Callable[[Definition], bool] = bool) -> Iterator["Placement"]:
        """This placement and all within it, except those within a block that `opens` refuses."""
        pending = [self]
        while pending:
            yield (placement := pending.pop())
            if opens(placement.block):
                pending += map(placement.child, reversed(range(len(placement.block.instances))))

    def with_rule(self, predicate: int) -> tuple["Placement", int]:
        """The placement that has the rule of a predicate, and the predicate's number in there."""
        placement = self
        while predicate not in placement.block.rules:
            position, predicate = placement.block.inside(predicate)
            placement = placement.child(position)
        return placement, predicate

    def name_of(self, predicate: int) -> str:
        """A predicate is named where it is no port, after the instances that lead there."""
        placement = self
        while predicate >= placement.block.starts[-1]:
            position, predicate = placement.block.inside(predicate)
            placement = placement.child(position)
        name = placement.block.name_of(predicate)
        return f"{placement.name}_{name}" if placement.parent else name


def bundled(parts: Iterable[Bundle]) -> Bundle:
    """The parts in a row. Predicates that follow one another always make a range."""
    listed = list(parts)
    if len(listed) == 1 and isinstance(listed[0], range):
        return listed[0]
    atoms = tuple(chain(*listed))
    run = range(atoms[0], atoms[0] + len(atoms))
    return run if atoms[0] >= 0 and atoms == tuple(run) else atoms


def constant_bundle(bits: Iterable[int]) -> Bundle:
    return tuple([formula.TRUE if bit else formula.FALSE for bit in bits])
