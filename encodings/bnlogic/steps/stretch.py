"""A stretch of a program's run as gates, built on demand with the control folded in.

Each literal is stored with the interval of rounds in which the predicate has it. So a register
goes straight back to the round in which it loaded, a wire at rest is lowered once, and the values
that a wire has before it is at rest are never built unless something reads them.
"""

from bisect import bisect_right
from collections.abc import Callable, Container, Iterator

from bnlogic.aig.formulas import Conjoiner, lower_formula
from bnlogic.aig.unroll import OverBudget
from bnlogic.models import terms
from bnlogic.models.formula import Formula
from bnlogic.models.program import Program
from bnlogic.steps.control import Waveforms

# The first and the last round of an interval, and the literal.
_Entry = tuple[int, int, int]


class Unsupplied(Exception):
    """A predicate that is given from outside is read in a round for which it has no literal yet."""

    def __init__(self, predicate: int, round: int) -> None:
        self.predicate, self.round = predicate, round


class Stretch:
    def __init__(
        self,
        graph: Conjoiner,
        program: Program,
        control: Waveforms,
        start: Callable[[int], int],
        budget: int,
        given: Container[int] = (),
    ) -> None:
        """`start` gives a predicate's literal in round 0 of the stretch. Lowering more than
        `budget` rules raises `OverBudget`. The predicates in `given` have the rule `x :- x`,
        which is not used: a subclass stores their literals.
        """
        self._graph, self._rules, self._control = graph, program.rules, control
        self._start, self._budget, self._given = start, budget, given
        # Each predicate's entry that was used last. One with several has all of them, disjoint and
        # in order, in `_entries`.
        count = len(program.rules)
        self._first, self._last, self._literal = [0] * count, [-1] * count, [0] * count
        self._entries: dict[int, list[_Entry]] = {}
        self._loads: dict[int, int] = {}

    def at(self, predicate: int, round: int) -> int:
        self._demand(predicate, round)
        return self._literal[predicate]

    def formula_at(self, code: Formula, round: int) -> int:
        code, _, _ = self._specialised(code, round)
        literals = {atom: self.at(atom, round) for atom in code if atom >= 0}
        return lower_formula(self._graph, code, literals)

    def literals(self) -> Iterator[tuple[int, int, int]]:
        """Every literal that was built: its first round, its predicate, and the literal."""
        for predicate, last in enumerate(self._last):
            if last >= 0:
                only = [(self._first[predicate], last, self._literal[predicate])]
                for first, _, literal in self._entries.get(predicate, only):
                    yield first, predicate, literal

    def _demand(self, wanted: int, at: int) -> None:
        """Build a predicate's literal in a round, after all that it needs. This is the inner loop
        of large proofs.
        """
        firsts, lasts, literals = self._first, self._last, self._literal
        rules, control, end = self._rules, self._control.predicates, self._control.last
        pending = [(wanted, at)]
        while pending:
            predicate, round = pending[-1]
            if firsts[predicate] <= round <= lasts[predicate] or self._recall(predicate, round):
                pending.pop()
                continue
            rule, loaded, held = rules[predicate], round, round
            if predicate in rule:
                if predicate in self._given:
                    raise Unsupplied(predicate, round)
                loaded, held = self._held_around(predicate, round)
            if loaded == 0:
                self._store(predicate, round, 0, held, self._start(predicate))
                continue
            before, first, last, waiting = loaded - 1, 0, end, len(pending)
            if not control.isdisjoint(rule):
                rule, first, last = self._specialised(rule, before)
            for atom in rule:
                if atom >= 0:
                    if firsts[atom] <= before <= lasts[atom] or self._recall(atom, before):
                        if firsts[atom] > first:
                            first = firsts[atom]
                        if lasts[atom] < last:
                            last = lasts[atom]
                    else:
                        pending.append((atom, before))
            if len(pending) == waiting:
                literal = lower_formula(self._graph, rule, literals)
                self._store(predicate, round, first + 1, held if held > last else last + 1, literal)
                pending.pop()

    def _held_around(self, predicate: int, round: int) -> tuple[int, int]:
        """The first and the last of the rounds around this one between which it does not load."""
        if predicate not in self._loads:
            self._loads[predicate] = self._control.loads(predicate, self._rules[predicate])
        loads = self._loads[predicate]
        later = loads >> round
        held = round + (later & -later).bit_length() - 1 if later else self._control.last
        return (loads & (1 << round) - 1).bit_length(), held

    def _specialised(self, code: Formula, round: int) -> tuple[Formula, int, int]:
        """The formula with the control's values, and the interval in which it has those."""
        control = self._control
        runs = {x: control.run_at(x, round) for x in control.predicates.intersection(code)}
        folded = terms.substitute(code, lambda x: terms.constant(runs[x][2]) if x in runs else (x,))
        first = max((run[0] for run in runs.values()), default=0)
        return folded, first, min((run[1] for run in runs.values()), default=control.last)

    def _recall(self, predicate: int, round: int) -> bool:
        """Makes the entry for this round the current one, if there is such an entry."""
        if predicate in self._control.predicates:
            entry = self._control.run_at(predicate, round)
        elif predicate in self._entries:
            entries = self._entries[predicate]
            entry = entries[bisect_right(entries, (round + 1,)) - 1]
            if not entry[0] <= round <= entry[1]:
                return False
        else:
            return False
        self._first[predicate], self._last[predicate], self._literal[predicate] = entry
        return True

    def _store(self, predicate: int, round: int, first: int, last: int, literal: int) -> None:
        """Store a literal for an interval. That must contain `round`, which no earlier entry of the
        predicate does.
        """
        self._budget -= 1
        if self._budget < 0:
            raise OverBudget
        if self._last[predicate] >= 0:
            only = [(self._first[predicate], self._last[predicate], self._literal[predicate])]
            entries = self._entries.setdefault(predicate, only)
            start = stop = bisect_right(entries, (round + 1,))
            if start and entries[start - 1][1] >= first - 1:
                joins = entries[start - 1][2] == literal
                first = entries[start - 1][0] if joins else entries[start - 1][1] + 1
                start -= joins
            if stop < len(entries) and entries[stop][0] <= last + 1:
                joins = entries[stop][2] == literal
                last = entries[stop][1] if joins else entries[stop][0] - 1
                stop += joins
            entries[start:stop] = [(first, last, literal)]
        self._first[predicate], self._last[predicate] = first, last
        self._literal[predicate] = literal
