"""The part of a program that follows from the gates of some values, simulated on free members.

So every operation meets its own corner cases, however deep in the network it is, and no gate that
depends on anything but its operands can be taken for its result.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property, partial
from heapq import heapify, heappop, heappush
from random import Random
from typing import NamedTuple

from bnlogic.aig.words import Word
from bnlogic.numbers.system import Number
from verifier.checks.equivalence.translation.problem import Claims
from verifier.checks.equivalence.translation.runs import ACTIVE, SimulatedSteps, coded_word
from verifier.checks.equivalence.translation.scopes import Scope
from verifier.checks.equivalence.translation.signatures import Matches, Signatures


class Region(NamedTuple):
    signatures: Signatures
    # The words of the values that the region starts from, and of those that are derived from them.
    numbers: dict[int, Word]
    # Gates outside the region that it reads, and that were taken to be constant.
    quiet: dict[int, int]


class Regions:
    def __init__(self, claims: Claims, runs: SimulatedSteps) -> None:
        self._claims, self._runs, self._translation = claims, runs, claims.translation
        self._operands, self._rng = claims.step.graph.operands, Random(0)
        # By value, the operations that have no other operand but constants.
        self.siblings: dict[int, list[int]] = defaultdict(list)
        self._last: tuple[object, Region] | None = None

    @cached_property
    def _readers(self) -> list[list[int]]:
        readers: list[list[int]] = [[] for _ in range(self._claims.boundary)]
        for variable in range(len(readers)):
            for literal in self._operands[variable]:
                readers[literal >> 1].append(variable)
        return readers

    @cached_property
    def ends(self) -> set[int]:
        """The variables that are loaded or printed."""
        step = self._claims.step
        loaded = (x for each in step.registers.values() for x in (each.first, each.following))
        printed = (x for each in (*step.early, *step.prints) for x in each.bits)
        return {x >> 1 for x in (*loaded, *printed)}

    def growing(
        self, value: int, inner: Collection[int], lanes: Sequence[Mapping[int, Number]]
    ) -> Iterator[Region]:
        """Yield the value's regions from the smallest scope on, and last with only the members that
        the runs have reached.
        """
        for attempt, scope in enumerate(self._translation.scopes.growing([value], inner)):
            if len(inner) == len(scope.free) == 1 and not (attempt or lanes):
                yield self._shared(value, scope)
            yield from self.of_scope(value, scope, lanes)
        yield from self._reached(value, inner)

    def of_scope(
        self, value: int, scope: Scope, lanes: Sequence[Mapping[int, Number]]
    ) -> Iterator[Region]:
        """Yield the scope's region, and then the one in which each gate that was constant in the
        runs is taken to be constant, if that uses any such gate. Each of `lanes` has members to
        try.
        """
        extra = [{at: each[x] for at, x in enumerate(scope.values) if x in each} for each in lanes]
        filled, mask = self._translation.samples.of_slots(scope.slots, extra)
        numbers = dict(zip(scope.values, filled, strict=True))
        yield self._region(value, numbers, mask, False)
        if (region := self._region(value, numbers, mask, True)).quiet:
            yield region

    def _shared(self, value: int, scope: Scope) -> Region:
        """All products of one operand are in one region, which is simulated once."""
        (operand,), translation = scope.free, self._translation
        key = operand, dict(self._claims.of_value[operand])
        if self._last is None or self._last[0] != key:
            scopes = (translation.scopes.around([x], [x]) for x in self.siblings[operand])
            slots, aims = [translation.scopes.ranges[operand]], [x.slots for x in scopes if x.free]
            (words,), mask = translation.samples.of_slots(slots, aims=aims)
            self._last = key, self._region(value, {operand: words}, mask, False)
        region = self._last[1]
        numbers = self._filled(scope, region.numbers, region.signatures.mask)
        return region._replace(numbers=numbers)

    def _reached(self, value: int, inner: Collection[int]) -> Iterator[Region]:
        """Yield the region on the members that the runs have reached. It starts the search on a
        cycle of nodes whose registers are known only in part.
        """
        translation, mask = self._translation, self._runs.mask
        dataflow, scopes = translation.dataflow, translation.scopes
        scope = scopes.around([value], {x for x in dataflow.cone([value]) if dataflow.operands(x)})
        states = {translation.state(node): words for node, words in self._runs.nodes.items()}
        if states.keys() >= set(scope.free):
            numbers = self._filled(scope, states, mask)
            near = {x: numbers[x] for x in scopes.around([value], inner).values}
            yield self._region(value, near, mask, True)

    def _filled(self, scope: Scope, free: Mapping[int, Word], mask: int) -> dict[int, Word]:
        reference = self._translation.reference
        evaluate = partial(reference.evaluate, mask=mask)
        filled = reference.fill(scope.slots, lambda at: free[scope.values[at]], evaluate, mask)
        return dict(zip(scope.values, filled, strict=True))

    def _region(self, value: int, numbers: dict[int, Word], mask: int, assumes: bool) -> Region:
        words, circuit = dict[int, int](), self._translation.codebook.circuit
        for other in sorted(numbers.keys() - {value, self._translation.nothing}):
            if codes := self._claims.of_value.get(other):
                features = circuit.evaluate(numbers[other], mask)
                for variable, code in codes.items():
                    words[variable] = coded_word(features, code, mask)
                    if code.at_zero is None:
                        words[variable] |= self._rng.getrandbits(mask.bit_length()) & ~features[-1]
        readers, operands, quiet = self._readers, self._operands, self._runs.quiet
        assumed: dict[int, int] = {}
        met = {x for seed in words if seed < len(readers) for x in readers[seed]} - words.keys()
        pending = list(met)
        heapify(pending)
        while pending:
            variable, word = heappop(pending), mask
            for literal in operands[variable]:
                if (known := words.get(literal >> 1)) is None:
                    if not assumes or quiet[literal >> 1] == ACTIVE:
                        break
                    known = mask * assumed.setdefault(literal >> 1, quiet[literal >> 1])
                word &= known ^ mask if literal & 1 else known
            else:
                words[variable] = word
                for reader in readers[variable]:
                    if reader not in met and reader not in words:
                        met.add(reader)
                        heappush(pending, reader)
        return Region(Signatures(words, mask), numbers, assumed)

    def lowest(self, region: Region, matches: Collection[int]) -> list[int]:
        """The matches that do not follow from other matches alone. Those that do are part of what
        reads the value.
        """
        readers, operands, inside = self._readers, self._operands, region.signatures.words
        pending, met, above, lowest = sorted(matches), set(matches), set(region.quiet), []
        last = max(matches, default=0)
        while pending:
            variable = heappop(pending)
            if not (operands[variable] and all(x >> 1 in above for x in operands[variable])):
                if variable not in matches:
                    continue
                lowest.append(variable)
            above.add(variable)
            for reader in readers[variable] if variable < len(readers) else ():
                if reader <= last and reader in inside and reader not in met:
                    met.add(reader)
                    heappush(pending, reader)
        return lowest

    def novel(self, region: Region, matches: Matches, fitting: Collection[int]) -> list[int]:
        """A new code is learnt only from gates that are read outside the region."""
        inside, readers = region.signatures.words, self._readers
        exits = {
            x
            for x in fitting
            if x < len(readers) and (x in self.ends or any(y not in inside for y in readers[x]))
        }
        return [x for x in self.lowest(region, exits | matches.keys()) if x in exits]
