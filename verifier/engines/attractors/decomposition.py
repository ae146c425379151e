"""A map's cycles in terms of those of smaller maps.

A latch that keeps its value is constant in every cycle, so the cycles are those with it off and
those with it on. In each case constants spread, latches that nothing reads are dropped, and what is
left falls into parts that do not read each other. The same parts come up under many values of the
inputs, and each is kept once, as a model counter keeps its components.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from bnlogic.aig.aig import TRUE, Aig, Circuit

# The latches of a map, and the literal of each one's rule.
Part = tuple[tuple[int, ...], tuple[int, ...]]
_Rules = dict[int, int]


@dataclass(frozen=True)
class CycleFamily:
    """The cycles in which some observed latches are constant: one for each way to run the parts."""

    constants: tuple[tuple[int, int], ...]
    parts: tuple[Part, ...]


class Decomposition:
    """The cycles of the map are those of `whole`. A part has two `cases`, or is one of `leaves`."""

    def __init__(self, step: Circuit, observed: Collection[int]) -> None:
        """The `observed` latches are never dropped."""
        self._aig = Aig()
        self._state = self._aig.leaves(step.input_count)
        self._observed = sum(1 << latch for latch in set(observed))
        # For each of the graph's variables, the latches below it as a mask.
        self._supports = [0, *(1 << latch for latch in range(step.input_count))]
        # For a latch and a value: the graph's variables with the latch replaced by that value.
        self._cofactors: dict[tuple[int, int], dict[int, int]] = {}
        rules = dict(enumerate(step.build(self._aig, self._state)))
        self._note_supports()
        self._readers = [
            [x for x, rule in rules.items() if self._supports[rule >> 1] >> latch & 1]
            for latch in rules
        ]
        self.whole = self._case(rules, {x: rule for x, rule in rules.items() if rule <= TRUE})
        self.cases: dict[Part, tuple[CycleFamily, CycleFamily]] = {}
        self.leaves: dict[Part, None] = {}

    def split(self, most_parts: int, most_leaves: int) -> bool:
        """Split every part that has a held latch. False if the parts become too many."""
        pending = list(self.whole.parts)
        # One order for all parts makes equal ones meet. The most decisive latches come first.
        weight = {x: self._weight(part, x) for part in pending for x in self._held(part)}
        while pending:
            part = pending.pop()
            if part in self.cases or part in self.leaves:
                continue
            if held := self._held(part):
                self.cases[part] = self._cases(part, min(held, key=lambda x: weight.get(x, 0)))
                pending += (each for case in self.cases[part] for each in case.parts)
            else:
                self.leaves[part] = None
            if len(self.cases) > most_parts or len(self.leaves) > most_leaves:
                return False
        return True

    def step(self, part: Part) -> Circuit:
        return Circuit(self._aig, [self._state[latch] for latch in part[0]], part[1])

    def _held(self, part: Part) -> list[int]:
        return [latch for latch, rule in zip(*part, strict=True) if rule == self._state[latch]]

    def _cases(self, part: Part, latch: int) -> tuple[CycleFamily, CycleFamily]:
        off, on = (self._case(dict(zip(*part, strict=True)), {latch: value}) for value in (0, 1))
        return off, on

    def _weight(self, part: Part, latch: int) -> int:
        return sum(len(x[0]) ** 3 for case in self._cases(part, latch) for x in case.parts)

    def _case(self, rules: _Rules, constants: dict[int, int]) -> CycleFamily:
        pending = list(constants)
        for latch in pending:
            del rules[latch]
        for latch in pending:
            for reader in self._readers[latch]:
                if reader in rules:
                    rules[reader] = self._cofactor(rules[reader], latch, constants[latch])
                    if rules[reader] <= TRUE:
                        constants[reader] = rules.pop(reader)
                        pending.append(reader)
        observed = tuple(x for x in constants.items() if self._observed >> x[0] & 1)
        return CycleFamily(observed, tuple(self._parts(self._without_unread(rules))))

    def _cofactor(self, rule: int, latch: int, value: int) -> int:
        if (copies := self._cofactors.get((latch, value))) is None:
            copies = {leaf >> 1: leaf for leaf in self._state} | {self._state[latch] >> 1: value}
            self._cofactors[latch, value] = copies
        if rule >> 1 not in copies:
            self._aig.copy(self._aig, [rule], copies)
            self._note_supports()
        return copies[rule >> 1] ^ rule & 1

    def _note_supports(self) -> None:
        aig, supports = self._aig, self._supports
        for gate in range(len(supports), len(aig)):
            supports.append(supports[aig.low[gate] >> 1] | supports[aig.high[gate] >> 1])

    def _without_unread(self, rules: _Rules) -> _Rules:
        while True:
            read = self._observed
            for rule in rules.values():
                read |= self._supports[rule >> 1]
            kept = {latch: rule for latch, rule in rules.items() if read >> latch & 1}
            if len(kept) == len(rules):
                return rules
            rules = kept

    def _parts(self, rules: _Rules) -> Iterator[Part]:
        groups: list[int] = []
        for latch, rule in rules.items():
            joined, apart = self._supports[rule >> 1] | 1 << latch, []
            for group in groups:
                if group & joined:
                    joined |= group
                else:
                    apart.append(group)
            groups = [*apart, joined]
        for group in groups:
            latches = tuple(latch for latch in rules if group >> latch & 1)
            yield latches, tuple(map(rules.__getitem__, latches))
