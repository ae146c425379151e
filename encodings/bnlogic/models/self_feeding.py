"""Self-feeding circuits: latches, and shared AND gates that give their next values.

A literal is 2·node, plus 1 if negated. Node 0 is false, the latches come next, and then the gates,
each after its operands.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from bnlogic.models import formula
from bnlogic.models.formula import Formula
from bnlogic.models.program import BooleanModel
from bnlogic.numbers.system import Number

# The name of the output that selects the output rounds.
ATTENTION = "attention"

_STATES_REMEMBERED = 4


@dataclass(frozen=True, kw_only=True)
class SelfFeedingCircuit(BooleanModel):
    """The variables are the latches, which alone are the state, and then the outputs that are no
    latch. The atom of the attention's condition, if it has one, is the literal `selector`.
    """

    gates: Sequence[tuple[int, int]]
    # The literal of each latch's next value, and that of each further variable's present one.
    following: tuple[int, ...]
    outputs: tuple[int, ...]
    selector: int = 1

    @property
    def derived(self) -> range:
        return range(len(self.following), len(self.names))

    @property
    def state_names(self) -> tuple[str, ...]:
        return self.names[: len(self.following)]

    @property
    def size(self) -> int:
        return len(self.gates)

    @cached_property
    def depth(self) -> int:
        levels = [0] * (1 + len(self.following))
        for a, b in self.gates:
            levels.append(1 + max(levels[a >> 1], levels[b >> 1]))
        return max(levels)

    @property
    def round_cost(self) -> int:
        return 2 * len(self.gates) + 4 * len(self.names)

    def literal(self, variable: int) -> int:
        """What defines a variable: a latch's next value, or an output's present one."""
        at = variable - len(self.following)
        return self.following[variable] if at < 0 else self.outputs[at]

    def operands(self, literal: int) -> tuple[int, int] | None:
        at = (literal >> 1) - 1 - len(self.following)
        return self.gates[at] if at >= 0 else None

    def _latches_below(self, literals: Iterable[int], across_rounds: bool = False) -> set[int]:
        seen, pending = {0}, list(literals)
        while pending:
            literal = pending.pop()
            if literal >> 1 not in seen:
                seen.add(literal >> 1)
                if operands := self.operands(literal):
                    pending += operands
                elif across_rounds:
                    pending.append(self.following[(literal >> 1) - 1])
        return {node - 1 for node in seen if 0 < node <= len(self.following)}

    def derived_from(self, variable: int) -> Collection[int]:
        return self._latches_below([self.literal(variable)]) if variable in self.derived else ()

    def sources(self, variable: int) -> Collection[int]:
        latches = self._latches_below([self.literal(variable)])
        if variable in self.derived:
            return self._latches_below(self.following[x] for x in latches)
        return latches

    def cone(self, roots: Collection[int]) -> frozenset[int]:
        literals = (self.literal(x) if x in self.derived else 2 * x + 2 for x in roots)
        return frozenset(roots) | self._latches_below(literals, across_rounds=True)

    @cached_property
    def watched(self) -> Collection[int]:
        return self._latches_below([self.selector])

    def keeps_value(self, variable: int) -> bool:
        return variable not in self.derived and self.following[variable] == 2 * variable + 2

    @cached_property
    def _remembered(self) -> dict[tuple[Number, ...], list[int]]:
        return {}

    def _values(self, state: Sequence[Number]) -> list[int]:
        """The value of every literal. A round asks about its state more than once."""
        latches, remembered = tuple(state[: len(self.following)]), self._remembered
        if (values := remembered.get(latches)) is None:
            if len(remembered) == _STATES_REMEMBERED:
                del remembered[next(iter(remembered))]
            values = remembered[latches] = [0, 1]
            for latch in latches:
                values += (1, 0) if latch else (0, 1)
            for a, b in self.gates:
                values += (1, 0) if values[a] and values[b] else (0, 1)
        return values

    def with_outputs(self, latches: Sequence[Number]) -> list[Number]:
        values = self._values(latches) if self.outputs else []
        return [*latches, *(values[literal] for literal in self.outputs)]

    def _successor(self, state: Sequence[Number]) -> list[Number]:
        values = self._values(state)
        return self.with_outputs([values[literal] for literal in self.following])

    def start_state(self, inputs: Sequence[Number]) -> list[Number]:
        given = dict(zip(self.inputs, inputs, strict=True)) | dict(self.initial)
        return self.with_outputs([given[latch] for latch in range(len(self.following))])

    def fire(self, variable: int, state: Sequence[Number]) -> Number:
        return self._successor(state)[variable]

    def changes(self, state: Sequence[Number], among: Collection[int]) -> list[tuple[int, Number]]:
        successor = self._successor(state) if among else []
        return [(x, successor[x]) for x in among if successor[x] != state[x]]

    def affected(self, changed: Iterable[int]) -> Collection[int]:
        """All variables, since the dependency graph may be quadratic in the circuit's size."""
        return range(len(self.names) if list(changed) else 0)

    def meets_condition(self, state: Sequence[Number]) -> bool:
        return self.selector == 1 or self._values(state)[self.selector] == 1

    def formula_of(self, root: int, atom: Callable[[int], int | None]) -> Formula:
        """A literal as a tree, with negations on atoms only. Latch i is atom i. `atom` gives the
        atom that stands for a gate's node, or None if the gate is to be written out.
        """

        def atom_of(literal: int) -> int | None:
            node = literal >> 1
            return node - 1 if node <= len(self.following) else atom(node)

        backwards: list[int] = []
        # Each literal comes with its atom, so that `atom` is asked once for each occurrence.
        pending = [(root, atom_of(root))]
        while pending:
            literal, code = pending.pop()
            if literal <= 1:
                backwards.append(formula.TRUE if literal else formula.FALSE)
            elif code is not None:
                backwards += [formula.NOT, code] if literal & 1 else [code]
            else:
                negated, before = literal & 1, len(pending)
                chain = list(self.operands(literal) or ())
                while chain:
                    operand = chain.pop()
                    if (code := atom_of(operand)) is None and not operand & 1:
                        chain += self.operands(operand) or ()
                    else:
                        pending.append((operand ^ negated, code))
                backwards.append(
                    (formula.or_of if negated else formula.and_of)(len(pending) - before)
                )
        return tuple(reversed(backwards))
