"""An unrolled question about a network in an IEEE format, in SMT-LIB's theory of floats."""

from bnlogic.models import formula
from bnlogic.models.attention import NodeValue
from bnlogic.models.conditions import all_of
from bnlogic.models.neuron import Evaluator
from bnlogic.numbers.rounding import neighbours

RELATIONS = {"<": "fp.lt", "<=": "fp.leq", ">": "fp.gt", ">=": "fp.geq", "==": "fp.eq"}


def literal(system, member):
    bits = f"{system.split(abs(member))[0]:0{system.exponent_width + system.p - 1}b}"
    exponent, fraction = bits[: system.exponent_width], bits[system.exponent_width :]
    return f"(fp #b{int(member < 0)} #b{exponent} #b{fraction})"


def against(system, term, relation, bound):
    """A bound that is no member goes to the member that decides alike."""
    floor, ceiling = neighbours(system, bound)
    member = ceiling if relation in ("<", ">=") else floor
    return f"({RELATIONS[relation]} {term} {literal(system, member)})"


class Terms(Evaluator):
    def constant(self, member):
        return literal(self.arithmetic.numbers, member)

    def add(self, left, right):
        return f"(fp.add RNE {left} {right})"

    def multiply(self, left, right):
        return f"(fp.mul RNE {left} {right})"

    def fused(self, left, right, addend):
        return f"(fp.fma RNE {left} {right} {addend})"

    def activate(self, activation, x):
        result = self.polynomial(activation.pieces[-1].polynomial, "x")
        for piece in reversed(activation.pieces[:-1]):
            test = against(self.arithmetic.numbers, "x", piece.relation, piece.breakpoint)
            result = f"(ite {test} {self.polynomial(piece.polynomial, 'x')} {result})"
        return f"(let ((x {x})) {result})"


def smtlib_text(query):
    firings, system, lines = query.firings, query.firings.system, ["(set-logic QF_FP)"]
    sort = f"(_ FloatingPoint {system.exponent_width} {system.p})"
    lines += (f"(declare-const v{at} {sort})" for at in range(firings.input_count))
    for at, (neuron, arithmetic, operands) in enumerate(firings.listed, firings.input_count):
        term = Terms(arithmetic).neuron(neuron, [f"v{x}" for x in operands])
        lines.append(f"(define-fun v{at} () {sort} {term})")
    condition = all_of([query.assumption, query.bad])

    def atom(code):
        if code < 0:
            return "true" if code == formula.TRUE else "false"
        each = condition.comparisons[code]
        if isinstance(each.right, NodeValue):
            return f"({RELATIONS[each.relation]} v{each.left.node} v{each.right.node})"
        return against(system, f"v{each.left.node}", each.relation, each.right)

    def joined(code, operands):
        word = "not" if code == formula.NOT else "and" if formula.is_and(code) else "or"
        return f"({word} {' '.join(operands)})"

    return "\n".join([*lines, f"(assert {formula.fold(condition.code, atom, joined)})\n"])
