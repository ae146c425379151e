"""A checker of LRAT proofs (Cruz-Filipe, Heule, Hunt, Kaufmann and Schneider-Kamp, 2017).

The clauses of the formula have the numbers 1, 2, … A proof is lines of two sorts:

    NUMBER LITERAL… 0 HINT… 0     adds a clause under that number
    NUMBER d NUMBER… 0            deletes clauses

A clause may be added if its hints refute its negation: with all of its literals false, each hint
in turn names a clause with just one literal that is not false, which must then be true, until one
names a clause with none. So every assignment that satisfies the formula satisfies each clause that
is added, and if the empty clause is added there is no such assignment.

LRAT also has negative hints, for clauses that keep only satisfiability (RAT). CaDiCaL 1.9.5 writes
none. Here they name no clause, so they are rejected.
"""

from collections.abc import Iterable, Sequence

from verifier.errors import Rejected

Clause = Sequence[int]


def check(formula: Iterable[Clause], proof: Iterable[bytes], share: int = 0, of: int = 1) -> None:
    """Return only if the proof shows that the formula, in which no literal is 0, is unsatisfiable.
    Otherwise raise Rejected.

    The work can be split: a call follows the hints only in one line out of every `of`, and the
    proof is valid if the calls for all shares from 0 to `of` − 1 return.
    """
    clauses = {b"%d" % number: clause for number, clause in enumerate(formula, 1)}
    added = 0
    for at, line in enumerate(proof, 1):
        try:
            number, *words, last = line.split()
            if last != b"0":
                raise ValueError("it does not end in 0")
            if words[:1] == [b"d"]:
                for deleted in words[1:]:
                    del clauses[deleted]
                continue
            end = words.index(b"0")
            clause, added = list(map(int, words[:end])), added + 1
            if 0 in clause:
                raise ValueError("0 is no literal")
            if added % of == share:
                _refute(clause, map(clauses.__getitem__, words[end + 1 :]))
        except KeyError as error:
            missing = error.args[0].decode(errors="replace")
            raise Rejected(f"line {at} of the proof: there is no clause {missing}") from None
        except ValueError as error:
            raise Rejected(f"line {at} of the proof: {error}") from None
        if not clause:
            return
        clauses[number] = clause
    raise Rejected("the proof does not add the empty clause")


def _refute(clause: Clause, hints: Iterable[Clause]) -> None:
    """Return only if unit propagation along the hints refutes the negation of the clause."""
    false = set(clause)
    for hint in hints:
        unit = 0
        for literal in hint:
            if literal not in false:
                if unit and unit != literal:
                    raise ValueError("a hint has two literals that are not false")
                unit = literal
        if not unit:
            return
        false.add(-unit)
    raise ValueError("the hints end without a conflict")
