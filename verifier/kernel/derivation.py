"""A derivation shows in small steps that a literal is never true, where one SAT call cannot.

It is a list of theorems, each of which is a literal that is true on all inputs. There are four
ways to one: by SAT from earlier theorems, by merging equal gates, by algebra, and as an instance of
an earlier one. A SAT call may take any gates for free leaves, since that only adds inputs.

A derivation has gates of its own, among them a copy of the question. They are built beside the
kernel's, and nothing is assumed of them: the last obligation is that the last theorem contradicts
the kernel's literal. Where the copy is gate for gate, that folds to false.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Annotated

import msgspec

from bnlogic.aig import words
from bnlogic.aig.aig import FALSE, TRUE, Aig
from verifier.errors import Rejected
from verifier.formats.certificate import Record, Whole
from verifier.kernel.algebra import StoredCell, StoredNumeral, equality
from verifier.kernel.kind import Obligation

# One SAT call is about so many merges.
_BATCH = 64


class Follows(Record, frozen=True, tag="sat", tag_field="by"):
    """The theorem is `holds`. `given` are positions of earlier theorems."""

    holds: Whole
    given: list[Whole] = []
    free: list[Whole] = []


class Merged(Record, frozen=True, tag="merging", tag_field="by"):
    """Where `care` is true, each root keeps its value when `gates` give way to their `equals`.

    Each gate is compared with its equal after the gates below it have given way. On any input, the
    lowest gate that differed from its equal would have its true operands, so SAT would find it.
    """

    roots: list[Whole]
    gates: list[Whole]
    equals: list[Whole]
    care: Whole = TRUE
    free: list[Whole] = []


class Rewritten(Record, frozen=True, tag="algebra", tag_field="by"):
    """The theorem is the `equality` of two numbers."""

    base: Annotated[int, msgspec.Meta(ge=2)]
    first: StoredNumeral
    second: StoredNumeral


class Instantiation(Record, frozen=True, tag="instance", tag_field="by"):
    """The theorem at position `of` is true on all inputs, so anything may replace its leaves."""

    of: Whole
    leaves: list[Whole]
    equals: list[Whole]


Theorem = Follows | Merged | Rewritten | Instantiation


class Derivation(Record, frozen=True):
    """Literals are numbered as in AIGER. The inputs are the question's leaves, in their order."""

    inputs: Annotated[int, msgspec.Meta(ge=0, le=10**7)]
    # For each gate, how far each of its two operands is below its own literal.
    gates: str
    theorems: list[Theorem]


def derived(obligation: Obligation, derivation: Derivation | None) -> list[Obligation]:
    """The obligation is met if all of these are."""
    if derivation is None:
        return [obligation]
    aig, small = obligation.aig, _Abstraction(obligation.aig)
    built, theorems = _built(aig, obligation.literal, derivation), list[int]()

    def literal(stored: int) -> int:
        if stored >= len(built):
            raise Rejected("a derivation speaks of a gate that it does not have")
        return built[stored]

    def earlier(position: int) -> int:
        if position >= len(theorems):
            raise Rejected("a theorem rests on one that is not before it")
        return theorems[position]

    for theorem in (moved(each, literal) for each in derivation.theorems):
        if isinstance(theorem, Follows):
            small.never([theorem.holds ^ 1, *map(earlier, theorem.given)], theorem.free)
            theorems.append(theorem.holds)
        elif isinstance(theorem, Instantiation):
            if any(aig.low[x >> 1] for x in theorem.leaves):
                raise Rejected("an instance replaces a gate, and not a leaf")
            theorems += aig.copy(
                aig, [earlier(theorem.of)], _paired(theorem.leaves, theorem.equals)
            )
        elif isinstance(theorem, Merged):
            equals = _paired(theorem.gates, theorem.equals)
            roots, faults = merged(aig, theorem.roots, equals, theorem.free)
            for start in range(0, len(faults), _BATCH):
                small.never([theorem.care, aig.any(faults[start : start + _BATCH])], theorem.free)
            theorems.append(aig.or_(theorem.care ^ 1, words.equal(aig, theorem.roots, roots)))
        else:
            theorems.append(equality(aig, theorem.base, theorem.first, theorem.second))
    last = replace(obligation, literal=aig.all([obligation.literal, *theorems[-1:]]))
    return [*(replace(obligation, aig=small.aig, literal=x) for x in small.literals), last]


def _paired(old: Sequence[int], new: Sequence[int]) -> dict[int, int]:
    if len(old) != len(new):
        raise Rejected("a theorem has not one equal for each literal that it replaces")
    return {x >> 1: y ^ x & 1 for x, y in zip(old, new, strict=True)}


def merged(
    aig: Aig, roots: Sequence[int], equals: Mapping[int, int], free: Sequence[int]
) -> tuple[list[int], list[int]]:
    """The roots with some variables replaced, and for each of those whether that is a fault.
    Nothing is replaced below the `free` gates.
    """
    copies, faults, ends = {0: FALSE}, [], {literal >> 1 for literal in free} - {0}
    for variable in (*sorted(ends), *aig.cone(roots, done=ends)):
        a, b = (0, 0) if variable in ends else (aig.low[variable], aig.high[variable])
        own = aig.and_(copies[a >> 1] ^ a & 1, copies[b >> 1] ^ b & 1) if a else 2 * variable
        copies[variable] = equals.get(variable, own)
        if copies[variable] != own:
            faults.append(aig.xor(own, copies[variable]))
    return [copies[root >> 1] ^ root & 1 for root in roots], faults


def moved(theorem: Theorem, literal: Callable[[int], int]) -> Theorem:
    """The same theorem, with each literal replaced."""

    def word(stored: Sequence[int]) -> list[int]:
        return list(map(literal, stored))

    def rows(stored: Sequence[Sequence[int]]) -> list[list[int]]:
        return list(map(word, stored))

    def numeral(x: StoredNumeral) -> StoredNumeral:
        cells = [
            StoredCell(y.place, rows(y.factors), rows(y.addends), word(y.low), word(y.high))
            for y in x.cells
        ]
        return StoredNumeral(rows(x.digits), cells, rows(x.steps))

    if isinstance(theorem, Follows):
        return Follows(literal(theorem.holds), theorem.given, word(theorem.free))
    if isinstance(theorem, Instantiation):
        return Instantiation(theorem.of, word(theorem.leaves), word(theorem.equals))
    if isinstance(theorem, Merged):
        roots, gates, equals = rows([theorem.roots, theorem.gates, theorem.equals])
        return Merged(roots, gates, equals, literal(theorem.care), word(theorem.free))
    return Rewritten(theorem.base, numeral(theorem.first), numeral(theorem.second))


class _Abstraction:
    """Copies questions onto the same few leaves, so that those of one shape are asked once."""

    def __init__(self, source: Aig) -> None:
        self._source, self.aig = source, Aig()
        self._leaves: list[int] = []
        self.literals: dict[int, None] = {}

    def never(self, conjuncts: Sequence[int], free: Sequence[int]) -> None:
        self._leaves += self.aig.leaves(len(free) - len(self._leaves))
        copies = {x >> 1: leaf for x, leaf in zip(free, self._leaves, strict=False)}
        self.literals[self.aig.all(self.aig.copy(self._source, conjuncts, copies))] = None


def _built(aig: Aig, question: int, derivation: Derivation) -> list[int]:
    """The literal in the graph for each of the derivation's."""
    leaves = [2 * x for x in aig.cone([question]) if not aig.low[x]][: derivation.inputs]
    leaves += aig.leaves(derivation.inputs - len(leaves))
    built = [x ^ negated for x in (FALSE, *leaves) for negated in (0, 1)]
    try:
        distances = msgspec.json.decode(f"[{derivation.gates}]", type=list[int])
    except msgspec.MsgspecError:
        raise Rejected("the gates of a derivation are no list of numbers") from None
    for a, b in zip(distances[::2], distances[1::2], strict=False):
        if min(a, b) < 1 or max(a, b) > len(built):
            raise Rejected("a gate of a derivation reads one that is not before it")
        gate = aig.and_(built[-a], built[-b])
        built += gate, gate ^ 1
    return built
