"""The rounds of a program with blocks, in which an instance of an operation gives one term.

It is ternary simulation: a predicate is a literal, or None where nothing is known of it. A call's
result is known in a round only if its operands were the same terms in the `delay` rounds before.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import count

from bnlogic.aig.aig import FALSE, TRUE, Aig
from bnlogic.hierarchy.definition import Definition
from bnlogic.models import formula
from bnlogic.models.formula import Formula
from bnlogic.models.normal_terms import NormalTerms
from bnlogic.models.operations import Constant, Plan
from bnlogic.numbers.forms import Form
from bnlogic.steps.skeleton import Argument, Skeleton

# By predicate of the skeleton's program.
Bits = list[int | None]


class CallRounds:
    def __init__(
        self, skeleton: Skeleton, plans: Mapping[Definition, Plan], terms: NormalTerms
    ) -> None:
        self.aig, self._skeleton, self._plans, self._terms = Aig(), skeleton, plans, terms
        self._form = Form(terms.network.system)
        self._bits: dict[tuple[int, int], tuple[int, ...]] = {}
        self._owners: dict[tuple[int | None, ...], int] = {}
        # A call is the complement of its position, here and among what changes in a round.
        self._readers: dict[int, set[int]] = defaultdict(set)
        for predicate in range(skeleton.given.start):
            for source in skeleton.program.sources(predicate):
                self._readers[source].add(predicate)
        for at, call in enumerate(skeleton.calls):
            for operand in call.operands:
                if operand in skeleton.call_of:
                    self._readers[~skeleton.call_of[operand]].add(~at)
                elif not isinstance(operand, bytes):
                    for source in (skeleton.place[x] for x in operand if x >= 0):
                        self._readers[source].add(~at)
        self._shown: dict[int, list[tuple[int, int]]] = defaultdict(list)
        for predicate in skeleton.given:
            at, position = skeleton.source_of(predicate)
            self._shown[at].append((predicate, position))

    def bits(self, term: int, width: int) -> tuple[int, ...]:
        """A number's form, or a comparison's one bit. Of any but a constant, they are free."""
        if (term, width) not in self._bits:
            known = self._terms.definitions[term]
            if not isinstance(known, Constant):
                bits = tuple(self.aig.leaves(width))
            else:
                bits = (
                    tuple(self._form.encode(known.member))
                    if width > 1
                    else (int(known.member != 0),)
                )
            self._bits[term, width], self._owners[bits] = bits, term
        return self._bits[term, width]

    def term(self, bits: Sequence[int | None]) -> int | None:
        """That whose form these are."""
        if all(x in (FALSE, TRUE) for x in bits):
            member = self._form.decode([x or 0 for x in bits])
            return None if member is None else self._terms.constant(member)
        return self._owners.get(tuple(bits))

    def evaluate(self, code: Formula, state: Bits) -> int | None:
        def join(symbol: int, operands: list[int | None]) -> int | None:
            negated = [None if x is None else x ^ 1 for x in operands]
            if symbol == formula.NOT:
                return negated[0]
            is_and = symbol != formula.IMPLIES and formula.is_and(symbol)
            parts = [operands[0], negated[1]] if symbol == formula.IMPLIES else negated
            parts = operands if is_and else parts
            if None in parts and FALSE not in parts:
                return None
            return self.aig.all(x for x in parts if x is not None) ^ (not is_and)

        return formula.fold(code, lambda x: state[x] if x >= 0 else int(x == formula.TRUE), join)

    def rounds(self, start: Mapping[int, int]) -> Iterator[Bits]:
        """One list, which is brought up to each round in turn. At first no result is known."""
        skeleton, calls = self._skeleton, self._skeleton.calls
        state: Bits = [start.get(x) for x in range(skeleton.given.start)]
        state += [None] * len(skeleton.given)
        results: Bits = [None] * len(calls)
        # For each call: its operands, and the round from which they have been those.
        standing: dict[int, tuple[Bits, int]] = {}
        due: dict[int, list[int]] = defaultdict(list)
        stale = {*range(skeleton.given.start), *(~at for at in range(len(calls)))}
        for round in count():
            yield state
            rules = skeleton.program.rules
            fired = {x: self.evaluate(rules[x], state) for x in sorted(stale) if x >= 0}
            given: dict[int, int | None] = {}
            for at in sorted(~x for x in stale if x < 0):
                operands = [self._operand(x, state, results) for x in calls[at].operands]
                if at not in standing or standing[at][0] != operands:
                    standing[at], given[at] = (operands, round), None
                    due[round + calls[at].delay].append(at)
            for at in due.pop(round + 1, ()):
                operands, since = standing[at]
                if since + calls[at].delay == round + 1 and None not in operands:
                    plan = self._plans[calls[at].placement.block]
                    given[at] = self._terms.of_plan(plan, [x or 0 for x in operands])
            changed = [~at for at, term in given.items() if term != results[at]]
            for at in (~x for x in changed):
                results[at] = term = given[at]
                for predicate, position in self._shown.get(at, ()):
                    width = len(calls[at].result)
                    fired[predicate] = None if term is None else self.bits(term, width)[position]
            changed += (x for x, literal in fired.items() if literal != state[x])
            for predicate, literal in fired.items():
                state[predicate] = literal
            stale = {reader for x in changed for reader in self._readers.get(x, ())}

    def _operand(self, operand: Argument, state: Bits, results: Bits) -> int | None:
        skeleton = self._skeleton
        if isinstance(operand, bytes):
            return self.term(list(operand))
        if operand in skeleton.call_of:
            return results[skeleton.call_of[operand]]
        place = skeleton.place
        return self.term([state[place[x]] if x >= 0 else int(x == formula.TRUE) for x in operand])
