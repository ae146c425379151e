"""A literal as clauses, by Tseitin's encoding."""

from bnlogic.aig.aig import Aig

Clauses = list[list[int]]


def clauses_of(aig: Aig, literal: int) -> Clauses:
    """Clauses that are satisfiable exactly if the literal can be true. Variable 1 is the
    constant.
    """
    cone = aig.cone([literal])
    number = {variable: at for at, variable in enumerate([0, *cone], 1)}

    def signed(each: int) -> int:
        return -number[each >> 1] if each & 1 else number[each >> 1]

    clauses = [[-1]]
    for gate, a, b in (map(signed, each) for each in aig.gates(cone)):
        clauses += [-gate, a], [-gate, b], [gate, -a, -b]
    # The literal's unit clause comes last, since CaDiCaL numbers what it derives from a unit before
    # any later clause.
    return [*clauses, [signed(literal)]]


def dimacs_text(clauses: Clauses) -> str:
    variables = max(abs(literal) for clause in clauses for literal in clause)
    lines = (" ".join(map(str, clause)) + " 0\n" for clause in clauses)
    return f"p cnf {variables} {len(clauses)}\n" + "".join(lines)
