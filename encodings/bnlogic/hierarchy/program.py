"""A program with blocks. It is its flat copy, of which each part is worked out when asked for."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, Generic, TypeVar, cast

from bnlogic.hierarchy.definition import Definition, Placement
from bnlogic.models import formula, terms
from bnlogic.models.attention import Attention
from bnlogic.models.base import distinct
from bnlogic.models.formula import Formula
from bnlogic.models.program import Program
from bnlogic.numbers.forms import Form
from bnlogic.numbers.system import Number

T = TypeVar("T")

# The simulator takes about so many symbols of the flat copy in a tenth of a microsecond, and so
# many tenths for a round of the smallest program.
_SYMBOLS_AT_ONCE, _LEAST_COST = 2000, 3000


class OnDemand(Sequence[T], Generic[T]):
    """A sequence that is far too long to go through."""

    def __init__(self, length: int, item: Callable[[int], T]) -> None:
        self._length, self._item = length, item

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, at: Any) -> Any:
        return self._item(at)

    def __iter__(self) -> Iterator[T]:
        raise TypeError("a program with blocks must be flattened for this")


class _InitialValues(Mapping[int, Number]):
    def __init__(self, top: Definition, find: Callable[[int], tuple[Placement, int]]) -> None:
        self._top, self._find = top, find

    def __len__(self) -> int:
        return self._top.interior - len(self._top.rules) + len(self._top.initial)

    def __getitem__(self, predicate: int) -> Number:
        placement, own = self._find(predicate)
        return placement.block.initial[own]

    def __iter__(self) -> Iterator[int]:
        raise TypeError("a program with blocks must be flattened for this")


@dataclass(frozen=True, kw_only=True)
class Hierarchy(Program):
    """A predicate has the number that it has in the flat copy."""

    top: Definition

    @classmethod
    def of(
        cls,
        top: Definition,
        printed: tuple[int, ...],
        attention: Attention,
        input_form: Form | None,
    ) -> "Hierarchy":
        root, count = Placement.outermost(top), top.interior
        find = lru_cache(maxsize=1 << 16)(root.with_rule)

        def rule(predicate: int) -> Formula:
            placement, own = find(predicate)
            return tuple(map(placement.atom, placement.block.rules[own]))

        def line(predicate: int) -> int:
            placement, own = find(predicate)
            return placement.block.lines[own]

        return cls(
            top=top,
            names=cast(tuple[str, ...], OnDemand(count, root.name_of)),
            rules=cast(tuple[Formula, ...], OnDemand(count, rule)),
            lines=OnDemand(count, line),
            initial=_InitialValues(top, find),
            printed=printed,
            attention=attention,
            input_form=input_form,
        )

    @property
    def root(self) -> Placement:
        return Placement.outermost(self.top)

    @cached_property
    def inputs(self) -> tuple[int, ...]:
        return tuple(sorted(self.top.rules.keys() - self.top.initial.keys()))

    @cached_property
    def listed(self) -> Sequence[int]:
        return sorted({*self.top.rules, *self.printed})

    @cached_property
    def size(self) -> int:
        return self.top.size

    @cached_property
    def depth(self) -> int:
        return self.top.depth

    @cached_property
    def round_cost(self) -> int:
        return _LEAST_COST + self.size // _SYMBOLS_AT_ONCE + self.top.instance_count

    def fire(self, variable: int, state: Sequence[Number]) -> Number:
        return formula.Branches(self.rules[variable]).evaluate(state)

    def with_fixed(self, values: Mapping[int, Number]) -> "Hierarchy":
        """The program with these predicates constant. Each must have a rule at the top level."""
        old = self.top
        initial = {**old.initial, **{x: int(bit) for x, bit in values.items()}}
        rules = {**old.rules, **{x: terms.constant(int(bit)) for x, bit in values.items()}}
        top = Definition("", 1, old.rows, (0, 0), rules, old.lines, initial, old.instances)
        fixed = Hierarchy.of(top, self.printed, self.attention, self.input_form)
        return replace(fixed, source=self.source, attention_at=self.attention_at)

    def cone_within(self, roots: Collection[int], most: int) -> set[int] | None:
        """The predicates that the roots depend on, or None if there are more than `most`."""
        cone, pending = set(roots), list(roots)
        while pending and len(cone) <= most:
            fresh = set(self.sources(pending.pop())) - cone
            cone |= fresh
            pending += fresh
        return None if len(cone) > most else cone

    def flattened(self) -> Program:
        return replace(
            flat_copy(self.top),
            printed=self.printed,
            attention=self.attention,
            input_form=self.input_form,
            source=self.source,
            attention_at=self.attention_at,
            fixed=self.fixed,
        )


def flat_copy(block: Definition) -> Program:
    """A definition as a program whose inputs hold their values, and which prints the outputs."""
    count = block.interiors[-1]
    names, lines = [""] * count, [block.line] * count
    rules: list[Formula] = [(x,) for x in block.inputs] + [()] * (count - len(block.inputs))
    initial: dict[int, Number] = {}
    own_names = lru_cache(maxsize=None)(lambda x: list(map(x.name_of, range(x.starts[-1]))))
    for placement, prefix in _with_prefixes(Placement.outermost(block)):
        each, atoms = placement.block, placement.own_atoms()
        if inner := own_names(each)[each.outputs.stop if placement.parent else 0 :]:
            start = placement.start if placement.parent else 0
            names[start : start + len(inner)] = [prefix + name for name in inner]
        for own, rule in each.rules.items():
            rules[atoms[own]] = tuple([atoms[code] if code >= 0 else code for code in rule])
            lines[atoms[own]] = each.lines[own]
        initial.update((atoms[own], bit) for own, bit in each.initial.items())
    return Program(
        names=distinct(names),
        rules=tuple(rules),
        initial=initial,
        printed=tuple(block.outputs),
        lines=lines,
    )


def _with_prefixes(root: Placement) -> Iterator[tuple[Placement, str]]:
    """Yield each placement with the prefix of its names. A prefix is made from that of the
    placement around it, so deep nesting costs no more.
    """
    path = [(root, "")]
    for placement in root.walk():
        if parent := placement.parent:
            while path[-1][0] is not parent:
                path.pop()
            name = parent.block.instance_name(parent.block.instances[placement.position])
            path.append((placement, f"{path[-1][1]}{name}_"))
        yield path[-1]
