"""A network's dataflow, in which a program's operations can be looked up as well."""

from collections.abc import Sequence

from bnlogic.models.dataflow import Dataflow, Indicator, Origin, OriginValue
from bnlogic.models.operations import Add, Compare, Constant, Multiply, Operation, Plan


class NormalTerms(Dataflow):
    """Terms up to a few identities that hold of all members in every system (p, q, β)."""

    def source(self, source: Constant | OriginValue) -> int:
        return self._value(source)

    def hold(self, node: int, term: int) -> None:
        """From now on the node is this term in the state."""
        self._nodes[node, Origin.STATE, 0] = term

    def of_plan(self, plan: Plan, operands: Sequence[int]) -> int:
        return self._planned(plan, operands, None)

    def _applied(self, operation: Operation | Indicator, operands: Sequence[int]) -> int:
        if isinstance(operation, Add | Multiply):
            a, b = operands = sorted(operands)
            is_sum = isinstance(operation, Add)
            for one, other in ((a, b), (b, a)):
                if isinstance(known := self.definitions[one], Constant):
                    if known.member == (0 if is_sum else 1):
                        return other
                    if known.member == 0:
                        return one
        elif isinstance(operation, Compare) and operation.bound is None:
            if operands[0] == operands[1]:
                return self.constant(operation.exact([0, 0]))
            operands = sorted(operands) if operation.relation in ("==", "!=") else operands
        return super()._applied(operation, operands)
