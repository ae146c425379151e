"""Finds the gates that hold each value, from the inputs up. They are the proof's cut points."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import partial
from itertools import filterfalse

from bnlogic.aig.words import Word
from bnlogic.numbers.system import Number
from bnlogic.reference.codes import Code
from verifier.checks.equivalence.translation.regions import Region, Regions
from verifier.checks.equivalence.translation.registers import Registers
from verifier.checks.equivalence.translation.signatures import Matches, Signatures

_MAX_PASSES = 8


class CutPoints:
    def __init__(self, registers: Registers, progress: Callable[[str], None]) -> None:
        self._registers, self._claims, self._progress = registers, registers.claims, progress
        self._dataflow, self._matcher = registers.claims.translation.dataflow, registers.matcher
        self._regions = Regions(registers.claims, registers.runs)
        self._held = set(map(registers.claims.following, registers.claims.translation.nodes))
        # Values for which the program has no gates that determine them.
        self.missing: set[int] = set()
        # The values that are looked for, each with its place in the order of the search.
        self._sought: dict[int, tuple[int, list[int]]] = {}
        self._lanes: dict[int, list[Mapping[int, Number]]] = defaultdict(list)
        self._not_quiet: set[int] = set()
        # For each value, what fits the literals that are loaded or printed.
        self._loaded: dict[int, Matches] = {}

    def find_all(self, targets: Iterable[int]) -> None:
        dataflow, sought = self._dataflow, self._sought
        done = self._claims.forms.keys() | self._loaded.keys()
        values = [x for x in dataflow.cone(targets) if dataflow.operands(x) and x not in done]
        for value in values:
            varying = sorted(filterfalse(dataflow.is_constant, set(dataflow.operands(value))))
            sought[value] = 1 + max(sought[x][0] if x in sought else 0 for x in varying), varying
            if len(varying) == 1:
                self._regions.siblings[varying[0]].append(value)
        self.settle(values)

    def settle(self, stale: Collection[int] = ()) -> None:
        """A node that the runs never woke gets its registers from the operation that loads them,
        and what reads the node is then looked for again.
        """
        for _ in range(_MAX_PASSES):
            for count, value in enumerate(sorted(stale, key=self._sought.__getitem__), 1):
                self._progress(f"finding operation {count:,} of {len(stale):,} in the program")
                self._find(value)
            changed = self._registers.update(self._loaded)
            stale = [x for x in self._sought if not changed.isdisjoint(self._dataflow.ancestors(x))]
            if not stale:
                return

    def _find(self, value: int) -> None:
        """Claims the gates of the smallest region that determines the value, if there is one."""
        regions = self._regions.growing(value, self._inner(value), self._lanes[value])
        for attempt, region in enumerate(regions):
            matches, whole = self._match(region, value)
            if whole:
                self._claim(value, region, matches)
                return
            if not attempt:
                self._loaded[value] = {x: matches[x] for x in self._regions.ends & matches.keys()}
        self._claims.replace(value, {})
        self.missing.add(value)

    def find_again(self, value: int, inner: Iterable[int], members: Mapping[int, Number]) -> bool:
        """Look for the value's gates again, in a scope that derives the `inner` values and with a
        counterexample among the samples. Says whether that gives other gates, which determine the
        value.
        """
        if value not in self._sought:
            return False
        self._lanes[value].append(members)
        before = self._claims.of_value[value], self._loaded[value]
        scope = self._claims.translation.scopes.around([value], {*self._inner(value), *inner})
        for region in self._regions.of_scope(value, scope, self._lanes[value]):
            matches, whole = self._match(region, value)
            if whole:
                self._claim(value, region, matches)
                break
        return before != (self._claims.of_value[value], self._loaded[value])

    def among(
        self, value: int, words: Mapping[int, int], number: Word, mask: int
    ) -> dict[int, Code]:
        """The gates of its region that hold the value in these lanes, if they determine it."""
        region = next(self._regions.growing(value, self._inner(value), ()))
        signatures = Signatures({x: words[x] for x in region.signatures.words if x in words}, mask)
        matches, whole = self._matcher.match(signatures, number, lambda *_: ())
        lowest = self._regions.lowest(region, matches) if whole else []
        return {x: self._matcher.best(matches[x]) for x in lowest}

    def give_up(self, values: Collection[int]) -> None:
        """Drop every claim that a gate holds one of these values."""
        for value in values:
            self._claims.replace(value, {})
            self._sought.pop(value, None)
        self.missing.update(values)

    def wake(self, variable: int) -> None:
        """The gate is no longer taken to be constant, and its readers' windows take it in."""
        for quiet in self._claims.quiet.values():
            quiet.pop(variable, None)
        self._not_quiet.add(variable)

    def _inner(self, value: int) -> set[int]:
        """The value, with the operands that the program lacks."""
        inner, pending = {value}, list(self._dataflow.operands(value))
        while pending:
            if (operand := pending.pop()) in self.missing and operand not in inner:
                inner.add(operand)
                pending += self._dataflow.operands(operand)
        return inner

    def _match(self, region: Region, value: int) -> tuple[Matches, bool]:
        novel = partial(self._regions.novel, region)
        return self._matcher.match(region.signatures, region.numbers[value], novel)

    def _claim(self, value: int, region: Region, matches: Matches) -> None:
        lowest, known = self._regions.lowest(region, matches), self._claims.of_value[value]
        kept = {x: known[x] for x in lowest if known.get(x) in matches[x]}
        self._claims.replace(
            value, {x: kept.get(x) or self._matcher.best(matches[x]) for x in lowest}
        )
        self.missing.discard(value)
        quiet = region.quiet.items()
        self._claims.quiet[value] = {x: bit for x, bit in quiet if x not in self._not_quiet}
        self._loaded[value] = {x: matches[x] for x in self._regions.ends & matches.keys()}
        # Registers may have a code of their own, of which the runs have shown only a part.
        words = region.signatures.words
        if value in self._held and (rest := (self._regions.ends & words.keys()) - matches.keys()):
            signatures = Signatures({x: words[x] for x in rest}, region.signatures.mask)
            self._loaded[value] |= self._matcher.learn(signatures, region.numbers[value])
