"""The derivation for a translation by cut points. It retraces the induction over the values.

A theorem for each window says that its gates are their codes of the reference circuit's value. It
follows from the lemma of the window's shape, and from the theorems of the values that it reads.
"""

from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from bnlogic.aig.aig import TRUE
from bnlogic.models.dataflow import Applied, Origin
from bnlogic.models.operations import Constant
from bnlogic.reference.digits import flat
from verifier.checks.certificates.members import MemberGates
from verifier.checks.certificates.shapes import Lemma, Shapes
from verifier.checks.certificates.theorems import Theorems, independent, replacing
from verifier.checks.equivalence.translation.local_proofs import LocalProver
from verifier.checks.equivalence.translation.obligations import Duty, Induction, StepObligation
from verifier.checks.equivalence.translation.problem import Claim, Claims
from verifier.checks.equivalence.translation.scopes import Derived, Scope, Scopes, Slot
from verifier.checks.equivalence.translation.windows import Window, Windows
from verifier.engines.solvers.choice import EngineChoice
from verifier.errors import Undecided


class _Known(NamedTuple):
    """A theorem that the `literals` are true, or that they are if the invariant holds."""

    theorem: int
    literals: Sequence[int]
    needs_invariant: bool


class ChosenWindows:
    """For each obligation of an induction, the first window that holds."""

    def __init__(self, claims: Claims, induction: Induction) -> None:
        translation = claims.translation
        self.claims, self.windows = claims, Windows(translation)
        prover = LocalProver(translation, self.windows, EngineChoice.AUTO)
        holds = cache(lambda window: prover.decide(window) is None)
        # Looking back makes the invariant larger, so it comes last.
        scopes = Scopes(translation.dataflow, looks_back=False), translation.scopes
        self.of_obligation: dict[StepObligation, tuple[Scope, Window]] = {}
        for each in induction.obligations:
            tried = (x for y in scopes for x in self.windows.growing(claims, each, y))
            if (found := next((x for x in tried if holds(x[1])), None)) is None:
                name = translation.name_of(each.value)
                raise Undecided(f"the proof of {name} holds only for the values that runs reach")
            self.of_obligation[each] = found
        derived = {x for scope, _ in self.of_obligation.values() for x in scope.derived}
        # The nodes that some window derives from the round before.
        self.recalled = [x for x in translation.nodes if translation.state(x) in derived]
        # The nodes that their rules read.
        self.read = sorted({y for x in self.recalled for y in translation.network.nodes[x].sources})


class Retracing:
    def __init__(
        self,
        theorems: Theorems,
        chosen: ChosenWindows,
        members: MemberGates,
        gates: dict[int, int],
        invariant: int,
    ) -> None:
        """In the kernel's graph, `gates` has the literals of the leaves of the program's step, and
        `invariant` is true at the start of a step.
        """
        self._theorems, self._aig, self._claims = theorems, theorems.aig, chosen.claims
        self._chosen, self._gates, self._invariant = chosen, gates, invariant
        translation = chosen.claims.translation
        self._dataflow, self._ranges = translation.dataflow, translation.scopes.ranges
        self._members, self._word = members, members.word
        self._shapes = Shapes(theorems, members, chosen.windows)
        # These conjuncts of the invariant have large cones, which no SAT call needs.
        self._history = {
            translation.state(x): members.follows_from_earlier(x) for x in chosen.recalled
        }
        self._within: dict[int, _Known] = {}
        self._claimed: dict[tuple[int, Claim], _Known] = {}

    def conclude(self, question: int) -> None:
        """Adds the theorems, the last of which is that the kernel's question is false."""
        claims, ends = self._claims, list[_Known]()
        order = sorted(
            self._chosen.of_obligation,
            key=lambda x: (x.duty is Duty.END, x.value, x.duty is Duty.CUT),
        )
        for obligation in order:
            known = self._by_window(obligation)
            if obligation.duty is Duty.END:
                ends.append(known)
            else:
                self._claimed |= dict.fromkeys(_checked(obligation), known)
        targets = set(claims.targets())
        cuts = [x for x in order if x.duty is Duty.END or x.value in targets]
        ends += (y for (_, x), y in self._claimed.items() if x.value in targets)
        ends += map(self._of_range, targets)
        for origin, rounds in (
            (Origin.INPUTS, claims.step.start),
            (Origin.STATE, claims.step.stride),
        ):
            last = (self._dataflow.node(x, origin, max(rounds - 1, 0)) for x in self._chosen.read)
            ends += map(self._of_range, last)
        numbers = list(map(self._word, targets))
        free = [
            *self._history.values(),
            *flat(numbers),
            *self._literals(x for each in cuts for x, _ in each.checks),
        ]
        # The kernel's gates for a condition are not those of its value, so SAT must see into both.
        is_plain = claims.translation.network.attention.is_unconditional
        free = independent(self._aig, (x for x in free if is_plain and self._aig.low[x >> 1]))
        self._theorems.follows(question ^ 1, dict.fromkeys(x.theorem for x in ends), free)

    def _by_window(self, obligation: StepObligation) -> _Known:
        aig, theorems, (scope, window) = self._aig, self._theorems, self._window(obligation)
        lemma = self._shapes.of_window(window)
        stops = dict(
            zip(obligation.stops, self._literals(2 * x for x in obligation.stops), strict=True)
        )
        placed = self._chosen.windows.placed(self._claims, obligation, scope)
        open_bits = {
            lemma.open_bits[placed[x] >> 1] >> 1: literal ^ placed[x] & 1
            for x, literal in stops.items()
            if placed[x] >> 1 in lemma.open_bits
        }
        instance, copies, given = self._instance(lemma, scope.values, open_bits, scope.derived)
        read = [(x, claim) for x, claim in obligation.stops.items() if claim is not None]
        given += (self._of_claim(*each) for each in read)

        # The program's gates give way to those of the lemma's instance, which differ from them only
        # in the order in which a wide conjunction is built.
        roots = [x for x, _ in obligation.checks]
        inner = [x for x in placed if placed[x] >> 1 in lemma.literals]
        shaped = [lemma.literals[placed[x] >> 1] ^ placed[x] & 1 for x in inner]
        equals = replacing(self._literals(2 * x for x in inner), aig.copy(aig, shaped, copies))
        care = aig.all(self._is_claimed(*each) for each in read)
        below = [*stops.values(), *flat([self._word(claim.value) for _, claim in read])]
        ours = self._literals(roots)
        merging, theirs = theorems.merging(ours, equals, care, independent(aig, below))

        checks = [self._is_claimed(*each) for each in _checked(obligation)]
        free = [*ours, *theirs, *self._word(scope.values[window.target])]
        return self._concluded(checks, given, [instance, merging], free)

    def _window(self, obligation: StepObligation) -> tuple[Scope, Window]:
        """A value with just one member is free in that range, since its gates may not show it."""
        scope, window = self._chosen.of_obligation[obligation]
        slots = (
            slot if isinstance(slot, Derived) or value < 0 else self._slot(value)
            for slot, value in zip(scope.slots, scope.values, strict=True)
        )
        return scope, replace(window, slots=tuple(slots))

    def _slot(self, value: int) -> Slot:
        definition = self._dataflow.definitions[value]
        return definition if isinstance(definition, Constant) else self._ranges[value]

    def _instance(
        self,
        lemma: Lemma,
        values: Sequence[int],
        open_bits: Mapping[int, int],
        derived: Container[int] = (),
    ) -> tuple[int, dict[int, int], list[_Known]]:
        """The lemma with these values in its slots, what its leaves become, and its premises."""
        copies = dict(open_bits)
        for at, leaves in lemma.members.items():
            copies |= replacing(leaves, self._word(values[at]))
        read = [values[at] for at in lemma.members]
        given = [self._of_range(x) for x in read if x >= 0]
        given += (
            self._at_start(self._history[x], x) for x in read if x in self._history and x in derived
        )
        return self._theorems.instance(lemma.theorem, copies), copies, given

    def _of_range(self, wanted: int) -> _Known:
        dataflow = self._dataflow
        for value in dataflow.cone([wanted], self._within):
            definition, allowed = dataflow.definitions[value], self._ranges[value]
            within = self._members.is_within(self._word(value), allowed)
            if not isinstance(definition, Applied):
                self._within[value] = self._at_start(within, value)
                continue
            operands = list(dict.fromkeys(definition.operands))
            result = Derived(definition.operation, tuple(map(operands.index, definition.operands)))
            lemma = self._shapes.of_range((*map(self._slot, operands), result), allowed)
            instance, _, given = self._instance(lemma, operands, {})
            self._within[value] = self._concluded([within], given, [instance], [])
        return self._within[wanted]

    def _of_claim(self, variable: int, claim: Claim) -> _Known:
        if (variable, claim) not in self._claimed:
            holds = self._is_claimed(variable, claim)
            self._claimed[variable, claim] = self._at_start(holds, claim.value)
        return self._claimed[variable, claim]

    def _at_start(self, literal: int, value: int) -> _Known:
        """The literal speaks of the inputs, or else of the state at the start of a step."""
        source = self._dataflow.definitions[value]
        assumes = literal != TRUE and getattr(source, "origin", None) is not Origin.INPUTS
        holds = self._aig.or_(self._invariant ^ 1, literal) if assumes else literal
        return _Known(
            self._theorems.follows(holds, free=self._history.values()), [literal], assumes
        )

    def _concluded(
        self, literals: list[int], given: list[_Known], others: list[int], free: list[int]
    ) -> _Known:
        aig, assumes = self._aig, any(each.needs_invariant for each in given)
        holds = aig.or_(self._invariant ^ 1 if assumes else 0, aig.all(literals))
        free = [self._invariant, *free, *(x for each in given for x in each.literals)]
        others = [*others, *dict.fromkeys(each.theorem for each in given)]
        return _Known(
            self._theorems.follows(holds, others, independent(aig, free)), literals, assumes
        )

    def _is_claimed(self, variable: int, claim: Claim) -> int:
        (literal,) = self._literals([2 * variable])
        return self._members.is_code(literal, self._word(claim.value), claim.code)

    def _literals(self, of_step: Iterable[int]) -> list[int]:
        return self._claims.step.graph.copy_into(self._aig, list(of_step), self._gates)


def _checked(obligation: StepObligation) -> list[tuple[int, Claim]]:
    return [(x >> 1, Claim(obligation.value, code)) for x, code in obligation.checks]
