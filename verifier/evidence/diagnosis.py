"""Names the rules at fault in a program that comes to rest at a wrong result.

This is `single_fix` on predicates that are stuck at the other value for a whole run. Each lane of
one bit-parallel run tries one predicate. The list is a lead, and proves nothing.
"""

from collections.abc import Mapping, Sequence
from functools import reduce
from operator import and_, or_
from typing import NamedTuple

from bnlogic.models import formula
from bnlogic.models.program import Program
from bnlogic.numbers.system import Number
from bnlogic.steps.settling import resting_wires
from verifier.evidence.single_fix import is_telling, lanes_in, narrowed

MAX_NAMED = 6

_OTHER_FAILURES = 7
_MAX_LANES = 8192


class Samples(NamedTuple):
    """A word for each input and for each bit of the right result, and the lanes that fail."""

    inputs: Sequence[int]
    results: Sequence[int]
    lanes: int
    failing: int

    def lane(self, at: int) -> tuple[list[int], list[int]]:
        return [x >> at & 1 for x in self.inputs], [x >> at & 1 for x in self.results]


def rules_at_fault(
    program: Program, bits: Sequence[Number], wanted: Sequence[int], samples: Samples, rounds: int
) -> list[int]:
    """The input `bits` should give `wanted`, and every run is at rest after `rounds`.

    Where suspects have a value that they have in no sample that passes, the answer is the last of
    those, and the suspects that read them. Otherwise it is the suspects of several failures.
    """
    runs, inputs = _Runs(program, rounds), list(map(int, bits))
    state = runs.at_rest(inputs, 1, {})
    suspects = runs.repairs(inputs, wanted, [x for x in runs.order if x in program.initial])
    mask = (1 << samples.lanes) - 1
    usual, passing = runs.at_rest(samples.inputs, mask, {}), mask ^ samples.failing
    rare = {x for x in suspects if passing and is_telling(usual[x], state[x], passing)}
    if last := {x for x in rare if rare.isdisjoint(set(program.readers[x]) - {x})}:
        readers = [x for x in suspects if x not in last and not last.isdisjoint(program.sources(x))]
        return [*sorted(last), *readers][:MAX_NAMED]

    def mending(lane: int, tried: list[int]) -> list[int]:
        return runs.repairs(*samples.lane(lane), tried)

    return narrowed(suspects, samples.failing, _OTHER_FAILURES, mending)[:MAX_NAMED]


class _Runs:
    def __init__(self, program: Program, rounds: int) -> None:
        self._program, self._rounds, self._wires = program, rounds, resting_wires(program)
        self.order = self._wires.order if self._wires else range(len(program.rules))

    def repairs(self, inputs: list[int], wanted: Sequence[int], among: list[int]) -> list[int]:
        """The predicates that make the result right if they are stuck at the other value."""
        state, found = self.at_rest(inputs, 1, {}), list[int]()
        for start in range(0, len(among), _MAX_LANES):
            tried = among[start : start + _MAX_LANES]
            right = mask = (1 << len(tried)) - 1
            stuck = {x: (1 << lane, (state[x] ^ 1) << lane) for lane, x in enumerate(tried)}
            words = self.at_rest([mask * bit for bit in inputs], mask, stuck)
            for predicate, bit in zip(self._program.printed, wanted, strict=True):
                right &= words[predicate] ^ bit - 1
            found += (tried[lane] for lane in lanes_in(right))
        return found

    def at_rest(
        self, inputs: Sequence[int], mask: int, stuck: Mapping[int, tuple[int, int]]
    ) -> list[int]:
        """Each predicate's word. `stuck` gives some the lanes in which they are stuck, and their
        values there.
        """
        program = self._program
        state = [mask * int(program.initial.get(x, 0)) for x in range(len(program.rules))]
        for predicate, word in zip(program.inputs, inputs, strict=True):
            state[predicate] = word

        def leaf(code: int) -> int:
            return state[code] if code >= 0 else mask * (code == formula.TRUE)

        def join(code: int, operands: list[int]) -> int:
            if code in (formula.NOT, formula.IMPLIES):
                return reduce(or_, operands[1:], operands[0] ^ mask)
            return reduce(and_ if formula.is_and(code) else or_, operands)

        def fired(predicate: int) -> int:
            lanes, value = stuck.get(predicate, (0, 0))
            return formula.fold(program.rules[predicate], leaf, join) & ~lanes | value

        if self._wires:
            for predicate in self.order:
                state[predicate] = fired(predicate)
            return state
        stale = set(self.order)
        for _ in range(self._rounds):
            changes = [(x, word) for x in stale if (word := fired(x)) != state[x]]
            for predicate, word in changes:
                state[predicate] = word
            stale = {reader for x, _ in changes for reader in program.readers[x]}
        return state
