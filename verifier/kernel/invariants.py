"""The kind `invariant`: k-induction, after signals that are always equal have been merged. It
proves `--always` of a model, and that an AIGER circuit is safe.

Why it is sound. The claim is false only if some run of its `ClaimMachine` has a bad step. Something
is true in every step of every run if it is so in the first k steps, and in any step that follows k
steps in which it was true. That is shown first of each merge, which says that pairs of signals are
equal. One signal of each pair is then replaced by the other, which changes no run. At last it is
shown of `holds` together with "the step is not bad".

A merge is proved on the machine in which the replacements are already made (speculative reduction).
There each replaced gate, built from its replaced operands, must equal its replacement. If all do in
some step, then by induction over the order of the gates no replacement changes a value in it.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Annotated

import msgspec

from bnlogic.aig.aig import FALSE, Aig, Circuit
from bnlogic.models.base import Model
from verifier.errors import Rejected
from verifier.formats.certificate import Certificate, Fact, Holds, Record
from verifier.kernel.kind import Deferred, Obligation
from verifier.kernel.machines import ClaimMachine, machine_of
from verifier.kernel.runs import signals_of

MAX_DEPTH = 10_000
Depth = Annotated[int, msgspec.Meta(ge=1, le=MAX_DEPTH)]


class Merge(Record, frozen=True):
    # Rules on the bits of a step. Their first printed predicate equals the second, and so on.
    pairs: str
    depth: Depth = 1


class Inductive(Fact, frozen=True, tag="invariant"):
    merges: list[Merge] = []
    # Rules on the bits of a step, whose printed predicates are all true.
    holds: str | None = None
    depth: Depth = 1
    # An input that takes the place of all those of which `assume` is false.
    example: str | None = None
    # For some nodes of a network, all the values that they ever have.
    values: dict[str, list[str]] = {}


def obligations(certificate: Certificate[Inductive], models: list[Model]) -> Iterator[Deferred]:
    claim, facts = certificate.claim, certificate.facts
    assert isinstance(claim, Holds)
    machine = machine_of(claim, certificate.files[0], models, facts.example, facts.values)
    for number, merge in enumerate(facts.merges, 1):
        machine, are_equal = merged(machine, merge.pairs)
        yield from _by_induction(f"merge {number}", machine, are_equal, merge.depth)
    holds = [] if facts.holds is None else _signals(machine, facts.holds, "the invariant")
    good = machine.aig.all([*holds, machine.bad ^ 1])
    yield from _by_induction(
        "the claim" + " with its invariant" * bool(holds), machine, good, facts.depth
    )


def merged(machine: ClaimMachine, pairs: str) -> tuple[ClaimMachine, int]:
    """The machine with the later signal of each pair replaced by the earlier one, and the literal
    that is true in a step if that has changed no value.
    """
    aig, signals = machine.aig, _signals(machine, pairs, "a merge")
    if len(signals) % 2:
        raise Rejected("a merge has a signal without a partner")
    ordered = map(sorted, zip(signals[::2], signals[1::2], strict=True))
    earlier = {b >> 1: a ^ b & 1 for a, b in ordered if a >> 1 < b >> 1}
    copies, are_equal = {0: FALSE}, []

    def copy(literal: int) -> int:
        return copies[literal >> 1] ^ literal & 1

    for variable in aig.cone([*machine.following.values(), machine.bad, *signals]):
        a, b = aig.low[variable], aig.high[variable]
        copies[variable] = aig.and_(copy(a), copy(b)) if a else 2 * variable
        if variable in earlier:
            are_equal.append(aig.xor(copies[variable], copy(earlier[variable])) ^ 1)
            copies[variable] = copy(earlier[variable])
    following = {label: copy(x) for label, x in machine.following.items()}
    return replace(machine, following=following, bad=copy(machine.bad)), aig.all(are_equal)


def _signals(machine: ClaimMachine, rules: str, what: str) -> list[int]:
    return signals_of(machine.aig, machine.state | machine.inputs, rules, what)


def _by_induction(what: str, machine: ClaimMachine, good: int, depth: int) -> Iterator[Deferred]:
    aig, leaves = machine.aig, [*machine.state.values(), *machine.inputs.values()]
    start = Circuit(aig, machine.parameters, [machine.start[x] for x in machine.state])
    step = Circuit(aig, leaves, [*(machine.following[x] for x in machine.state), good])
    steps = "step" if depth == 1 else f"{depth:,} steps"
    base, kept = (
        f"{what} holds in the first {steps}",
        f"{what} holds after any {steps} in which it held",
    )
    yield Deferred(base, partial(_unrolled, base, start, step, depth))
    yield Deferred(kept, partial(_unrolled, kept, None, step, depth + 1))


def _unrolled(statement: str, start: Circuit | None, step: Circuit, count: int) -> list[Obligation]:
    """With a `start`, the obligation is that the first `count` steps are good. Without one, it is
    that of any `count` steps in a row the last is good if the others are.
    """
    aig, latches, goods = Aig(), len(step.outputs) - 1, []
    state = start.build(aig, aig.leaves(start.input_count)) if start else aig.leaves(latches)
    for _ in range(count):
        *state, good = step.build(aig, state + aig.leaves(step.input_count - latches))
        goods.append(good)
    fails = aig.all(goods) ^ 1 if start else aig.all([*goods[:-1], goods[-1] ^ 1])
    return [Obligation(statement, aig, fails)]
