"""Collects rules into a block, and copies blocks into larger ones."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

from bnlogic.models import terms
from bnlogic.models.block import Block
from bnlogic.models.formula import Formula


class Builder:
    def __init__(self, input_count: int) -> None:
        self.inputs: list[Formula] = [(atom,) for atom in range(input_count)]
        self.names: list[str] = []
        self.rules: list[Formula] = []
        self._ready = [0] * input_count
        self._known: dict[Formula, Formula] = {}

    def rule(self, name: str, term: Formula) -> Formula:
        """A literal that has the term's value. Only a new term that is no literal takes a rule."""
        if terms.is_literal(term):
            return term
        if term not in self._known:
            self._known[term] = self.named(name, term)
        return self._known[term]

    def named(self, name: str, term: Formula) -> Formula:
        """A new rule, whatever the term."""
        self.names.append(name)
        self.rules.append(term)
        self._ready.append(self.ready([term]) + 1)
        return (len(self._ready) - 1,)

    def ready(self, wires: Iterable[Formula]) -> int:
        """The round from which these terms have their final values, if the inputs hold still."""
        ready = self._ready
        return max([ready[code] for term in wires for code in term if code >= 0], default=0)

    @property
    def rounds(self) -> int:
        """The round from which every rule has its final value."""
        return max(self._ready, default=0)

    def include(self, block: Block, prefix: str, operands: Sequence[Formula]) -> list[Formula]:
        """Copy a block with literals for its inputs, and return its outputs."""
        shapes = tuple(x if x[0] < 0 else (at, *x[1:]) for at, x in enumerate(operands))
        block = _specialised(block, shapes)
        first = len(self._ready)
        atoms = [x[0] for x in operands] + list(range(first, first + len(block.rules)))

        def moved(term: Formula) -> Formula:
            return tuple([atoms[code] if code >= 0 else code for code in term])

        for name, rule in zip(block.names, block.rules, strict=True):
            self.named(prefix + name, moved(rule))
        return list(map(moved, block.outputs))


@lru_cache(maxsize=1024)
def _specialised(block: Block, inputs: tuple[Formula, ...]) -> Block:
    """The block with constants folded in, and without the rules that no output needs.

    A proof finds an instance by substituting the same constants into the general block. Anything
    cleverer than folding would hide it.
    """
    builder = Builder(block.input_count)
    values = list(inputs)
    for name, rule in zip(block.names, block.rules, strict=True):
        values.append(builder.rule(name, terms.substitute(rule, values.__getitem__)))
    outputs = [terms.substitute(output, values.__getitem__) for output in block.outputs]
    needed = {code for output in outputs for code in output}
    count = block.input_count
    for position in reversed(range(len(builder.rules))):
        if count + position in needed:
            needed.update(builder.rules[position])
    kept = [position for position in range(len(builder.rules)) if count + position in needed]
    place = {count + position: count + index for index, position in enumerate(kept)}
    return Block(
        count,
        [builder.names[position] for position in kept],
        [tuple(map(place.get, builder.rules[at], builder.rules[at])) for at in kept],
        [tuple(map(place.get, output, output)) for output in outputs],
    )
