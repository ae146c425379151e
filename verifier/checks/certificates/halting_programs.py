"""The facts for a halting program that has been proved to compute one operation."""

from collections.abc import Collection
from itertools import islice

from msgspec.structs import replace

from bnlogic.aig.aig import TRUE, Aig
from bnlogic.aig.conjunctions import Conjunctions
from bnlogic.aig.formulas import lower_formula, lower_rules
from bnlogic.lowering.operands import Operands
from bnlogic.models.block import Block, Multiplication
from bnlogic.models.formula import atoms
from bnlogic.models.program import Program
from bnlogic.steps.rest import rest_of
from bnlogic.steps.settling import Wires, resting_wires
from verifier.checks.certificates.operations import of_cells, of_comparison
from verifier.errors import Undecided
from verifier.formats.certificate import Computes
from verifier.kernel.partial import PartialProgram
from verifier.kernel.settling import Settling, at_rest


def settling_facts(
    claim: Computes, program: Program, block: Block | None
) -> tuple[Computes, Settling]:
    """`block` is the built-in one, if the program is made of it. The claim comes back with the time
    by which the kernel sees the program at rest, which may be later than any run needs.
    """
    if resting := resting_wires(program):
        guesses: list[Collection[int]] = [resting.order]
    else:
        guesses = [_before_cycles(program) | _after_cycles(program), ()]
    seen = claim.time
    for wires in guesses:
        facts = Settling([program.names[x] for x in sorted(wires)], forgets=not resting)
        time = resting.settling_time if resting else _resting_time(program, facts.wires, seen)
        comparison = at_rest(claim := replace(claim, time=max(seen, time)), program, facts)
        read = comparison.operands.aig.leaves_below(comparison.got)
        # Any other leaf is a wire that is read while it is unknown.
        if comparison.operands.patterns.keys() >= set(read):
            break
    if block and block.multiplication:
        derivation = of_cells(comparison, *_lowered(block, comparison.operands))
    else:
        derivation = of_comparison(comparison, claim.operation == "mul")
    return claim, replace(facts, derivation=derivation)


def _before_cycles(program: Program) -> set[int]:
    """The predicates that are computed from inputs alone."""
    found = {x for x in program.inputs if program.keeps_value(x)}
    for x in Wires.of(program, found).order:
        if x in program.reached_by_inputs and found >= atoms(program.rules[x]):
            found.add(x)
    return found.difference(program.inputs)


def _after_cycles(program: Program) -> set[int]:
    """The predicates that an input reaches, and that reach no cycle and no attention."""
    unseen = [len(set(readers)) for readers in program.readers]
    allowed = program.reached_by_inputs.difference(program.watched, program.inputs)
    found, pending = set[int](), [x for x in allowed if not unseen[x]]
    while pending:
        found.add(x := pending.pop())
        for source in atoms(program.rules[x]):
            unseen[source] -= 1
            if not unseen[source] and source in allowed:
                pending.append(source)
    return found


def _resting_time(program: Program, wires: list[str], seen: int) -> int:
    """The first round whose gates are those of the next, or else the check's own guess."""
    aig = Aig()
    inputs = {x: aig.leaf() for x in program.inputs}
    if (rest := rest_of(aig, program, inputs, seen)) is None:
        raise Undecided("the program's rounds are too many to unroll")
    machine = PartialProgram(aig, program, "", range(len(program.names)), wires, forgets=True)
    start = machine.start({x: {0: bit ^ 1, 1: bit} for x, bit in inputs.items()})
    rounds = enumerate(islice(machine.rounds(start), 2 * rest.time))
    return next((at for at, x in rounds if x.state == x.following), rest.time)


def _lowered(block: Block, operands: Operands) -> tuple[list[int], Multiplication[int]]:
    """The block's atoms and its multiplier, with the gates that a `PartialProgram` gives them."""
    graph = Conjunctions()
    leaves = [graph.leaf() if bit > TRUE else bit for bit in operands.bits]
    copies = {x >> 1: bit for x, bit in zip(leaves, operands.bits, strict=True)}
    rules = lower_rules(graph, block, leaves)

    def literals(own: list[int]) -> list[int]:
        return graph.copy_into(operands.aig, own, copies)

    assert block.multiplication is not None
    cells = block.multiplication.mapped(lambda x: literals([lower_formula(graph, x, rules)])[0])
    return literals(rules), cells
