"""While some predicates hold still, those that depend on them without a cycle come to rest."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from bnlogic.aig.formulas import Conjoiner, lower_formula
from bnlogic.models.program import Program


@dataclass(frozen=True)
class Wires:
    """The predicates that come to rest, each after those that its rule mentions."""

    order: list[int]
    # By predicate: the number of rounds after which it is at rest, whatever it began as. It is 0
    # for one that is held, and None for one that depends on a cycle.
    rounds: list[int | None]

    @classmethod
    def of(cls, program: Program, held: Collection[int]) -> "Wires":
        rules = program.rules
        rounds: list[int | None] = [None] * len(rules)
        level = dict.fromkeys(held, 0)
        order: list[int] = []
        # Each predicate that has to wait stands in the list of one that it waits for.
        waiting: dict[int, list[int]] = {}
        ready = [variable for variable in reversed(range(len(rules))) if variable not in level]
        while ready:
            variable, latest = ready.pop(), 0
            for source in rules[variable]:
                if source >= 0:
                    if (known := level.get(source)) is None:
                        waiting.setdefault(source, []).append(variable)
                        break
                    if known > latest:
                        latest = known
            else:
                level[variable] = latest + 1
                order.append(variable)
                ready += waiting.pop(variable, ())
        for variable, count in level.items():
            rounds[variable] = count
        return cls(order, rounds)

    @property
    def settling_time(self) -> int:
        return max(rounds or 0 for rounds in self.rounds)

    def lower(self, aig: Conjoiner, program: Program, held: Mapping[int, int]) -> dict[int, int]:
        """The literal at which each wire comes to rest, given the literals of the held ones."""
        literals, rules = dict(held), program.rules
        for variable in self.order:
            literals[variable] = lower_formula(aig, rules[variable], literals)
        return literals


def resting_wires(program: Program) -> Wires | None:
    """The predicates other than the inputs, if every input keeps its value and no other predicate
    is on a cycle. Every run then ends in a fixed point.
    """
    if not all(map(program.keeps_value, program.inputs)):
        return None
    wires = Wires.of(program, program.inputs)
    return None if None in wires.rounds else wires
