"""A program with shorter rules, and without the predicates that no output needs.

Every predicate that stays has the same value in every round as before, so none is added or moved
to another round. The caller proves the result equivalent.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

from bnlogic.aig.aig import Aig, Circuit
from bnlogic.aig.formulas import lower_formula
from bnlogic.models import formula, terms
from bnlogic.models.formula import Formula
from bnlogic.models.program import Program
from verifier.checks.rules.phrasing import Phrasing
from verifier.checks.rules.shortest import Functions
from verifier.engines.solvers.bdd import Node

_MOST_NODES = 5000
# A rule with no more atoms than this goes to a table of BDDs that all such rules share.
_FEW_ATOMS = 24


def shortened(program: Program, progress: Callable[[str], None]) -> Program:
    """Shorten the rules and fold in the predicates that never change, until neither gains."""
    shorter, before = cache(_Shortener().shorter), None
    while program != before:
        progress(f"the program has size {program.size:,}")
        before, program = program, _pruned(_with_constants(program))
        condition = program.attention.condition
        attention = replace(program.attention, condition=condition and _renamed(condition, shorter))
        rules = tuple(_renamed(rule, shorter) for rule in program.rules)
        program = replace(program, rules=rules, attention=attention)
    return program


def function_of(rule: Formula, functions: Functions, most: int = 0) -> Node | None:
    """The formula's BDD. With `most`, it is None if that takes about so many nodes."""
    aig = Aig()
    leaves = aig.leaves(len(functions.variables))
    circuit = Circuit(aig, leaves, [lower_formula(aig, rule, leaves)])
    return next(iter(functions.manager.build(circuit, functions.variables, most)), None)


def with_atoms_in_order(rule: Formula) -> tuple[Formula, list[int]]:
    """The formula with its atoms numbered as they first occur, and the old number of each."""
    places = {atom: at for at, atom in enumerate(dict.fromkeys(x for x in rule if x >= 0))}
    return tuple(places.get(x, x) for x in rule), list(places)


def _renamed(rule: Formula, change: Callable[[Formula], Formula]) -> Formula:
    """Apply the change with the atoms renumbered, so that rules of one shape share the work."""
    shape, atoms = with_atoms_in_order(rule)
    return tuple(atoms[x] if x >= 0 else x for x in change(shape))


class _Shortener:
    def __init__(self) -> None:
        self._shared = Functions(_FEW_ATOMS, small=True)

    def shorter(self, rule: Formula) -> Formula:
        """An equal formula that is shorter, or else the rule itself."""
        count = len(formula.atoms(rule))
        if len(rule) <= 2 and count:
            return rule
        functions = self._shared if count <= _FEW_ATOMS else Functions(count, small=True)
        if (function := function_of(rule, functions, _MOST_NODES)) is None:
            return rule
        phrasing = Phrasing(functions.aig, [functions.shortest(function, function, False)], None)
        if phrasing.size > 2 * formula.size(rule):
            return rule
        return min(rule, phrasing.formulas()[1][0], key=formula.size)


def _with_constants(program: Program) -> Program:
    """Find the largest set of predicates whose rules give their initial values for as long as they
    all have them, and put those values in their place.
    """
    constants = {x: terms.constant(int(value)) for x, value in program.initial.items()}

    def folded(rule: Formula) -> Formula:
        return terms.substitute(rule, lambda atom: constants.get(atom, (atom,)))

    pending = set(constants)
    while pending:
        predicate = pending.pop()
        if predicate in constants and folded(program.rules[predicate]) != constants[predicate]:
            del constants[predicate]
            pending.update(program.readers[predicate])

    def rewritten(rule: Formula) -> Formula:
        return rule if constants.keys().isdisjoint(rule) else folded(rule)

    condition = program.attention.condition
    attention = replace(program.attention, condition=condition and rewritten(condition))
    return replace(program, rules=tuple(map(rewritten, program.rules)), attention=attention)


def _pruned(program: Program) -> Program:
    """An input that no output needs stays, as it is a part of the interface, and keeps
    its value.
    """
    needed = program.output_cone
    kept = sorted(needed.union(program.inputs))
    place = {old: new for new, old in enumerate(kept)}

    def moved(rule: Formula) -> Formula:
        return tuple(place[x] if x >= 0 else x for x in rule)

    condition = program.attention.condition
    return Program(
        names=tuple(program.names[x] for x in kept),
        rules=tuple(moved(program.rules[x] if x in needed else (x,)) for x in kept),
        initial={place[x]: value for x, value in program.initial.items() if x in place},
        printed=tuple(place[x] for x in program.printed),
        attention=replace(program.attention, condition=condition and moved(condition)),
        input_form=program.input_form,
    )
