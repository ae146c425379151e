"""An unrolled question about networks in IEEE formats, in SMT-LIB's theory of floats."""

from bnlogic.models import formula
from bnlogic.models.attention import NodeValue
from bnlogic.models.conditions import all_of
from bnlogic.models.neuron import Arithmetic, Evaluator
from bnlogic.numbers.ieee import IeeeSystem
from bnlogic.numbers.rounding import neighbours

RELATIONS = {"<": "fp.lt", "<=": "fp.leq", ">": "fp.gt", ">=": "fp.geq", "==": "fp.eq"}
DOUBLE = IeeeSystem("float64", 53, 11)


def literal(system, member):
    bits = f"{system.split(abs(member))[0]:0{system.exponent_width + system.p - 1}b}"
    exponent, fraction = bits[: system.exponent_width], bits[system.exponent_width :]
    return f"(fp #b{int(member < 0)} #b{exponent} #b{fraction})"


def converted(system, term):
    return f"((_ to_fp {system.exponent_width} {system.p}) RNE {term})"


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
    firings, lines = query.firings, ["(set-logic QF_FP)"]
    arithmetics = [Arithmetic(firings.system)] * firings.input_count + [
        x.arithmetic for x in firings.listed
    ]
    systems = [each.numbers for each in arithmetics]
    for at, system in enumerate(systems):
        sort = f"(_ FloatingPoint {system.exponent_width} {system.p})"
        if at < firings.input_count:
            lines.append(f"(declare-const v{at} {sort})")
            continue
        neuron, arithmetic, operands = firings.listed[at - firings.input_count]
        names = [f"v{x}" for x in operands]
        term = (
            converted(system, names[0])
            if neuron.is_copy
            else Terms(arithmetic).neuron(neuron, names)
        )
        lines.append(f"(define-fun v{at} () {sort} {term})")
    condition = all_of([query.assumption, query.bad])

    def atom(code):
        if code < 0:
            return "true" if code == formula.TRUE else "false"
        each = condition.comparisons[code]
        left, right = each.left.node, each.right
        if not isinstance(right, NodeValue):
            return against(systems[left], f"v{left}", each.relation, right)
        if not each.offset:
            return f"({RELATIONS[each.relation]} v{left} v{right.node})"
        a, b = (converted(DOUBLE, f"v{x}") for x in (left, right.node))
        return against(DOUBLE, f"(fp.sub RNE {a} {b})", each.relation, each.offset)

    def joined(code, operands):
        word = "not" if code == formula.NOT else "and" if formula.is_and(code) else "or"
        return f"({word} {' '.join(operands)})"

    return "\n".join([*lines, f"(assert {formula.fold(condition.code, atom, joined)})\n"])
