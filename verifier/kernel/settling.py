"""The kind `settling`: a program halts, and prints the result of an operation.

Why it is sound. Its state after `time` rounds is built as gates over the operands. If one more
round changes nothing, every run is at a fixed point by then, and all later rounds are like that
one. Up to there the program must print just where it is at a fixed point. A run has only one, so it
is enough that the last state shows the right result.
"""

from itertools import islice

from bnlogic.aig import words
from bnlogic.aig.aig import FALSE
from bnlogic.lowering.operands import Operands
from bnlogic.models.attention import ALWAYS
from bnlogic.models.base import Model
from bnlogic.models.program import Program
from verifier.errors import Rejected
from verifier.formats.arguments.operations import read_task
from verifier.formats.certificate import Certificate, Computes, Fact
from verifier.kernel.derivation import Derivation, derived
from verifier.kernel.induction import MAX_UNROLLED_ROUNDS
from verifier.kernel.kind import Obligation
from verifier.kernel.operations import ReferenceMiter
from verifier.kernel.partial import PartialProgram


class Settling(Fact, frozen=True, tag="settling"):
    # Predicates whose values in round 0 are left unknown.
    wires: list[str]
    # Whether a wire is unknown again once a predicate below it that is no wire changes.
    forgets: bool = False
    derivation: Derivation | None = None


def obligations(certificate: Certificate[Settling], models: list[Model]) -> list[Obligation]:
    facts = certificate.facts
    assert isinstance(certificate.claim, Computes)
    return derived(at_rest(certificate.claim, models[0], facts).obligation, facts.derivation)


def at_rest(claim: Computes, program: Model, facts: Settling) -> ReferenceMiter:
    """After the bits of the result comes one that says whether the program fails to halt."""
    if not isinstance(program, Program) or program.attention.schedule != ALWAYS:
        raise Rejected("its file is no program, or has a schedule")
    if claim.time > MAX_UNROLLED_ROUNDS:
        raise Rejected(f"its time is past {MAX_UNROLLED_ROUNDS:,} rounds")
    task = read_task(
        claim.operation, claim.system, claim.rounding, claim.raw, claim.function, program, []
    )
    operands = Operands(task.arithmetic, task.form, task.plan.input_count)
    aig, expected = operands.aig, [*operands.expected(task.plan), FALSE]
    followed = range(len(program.names))
    machine = PartialProgram(aig, program, "state", followed, facts.wires, facts.forgets)
    given = zip(program.inputs, operands.bits, strict=True)
    start = machine.start({x: {0: bit ^ 1, 1: bit} for x, bit in given})
    untimely = []
    for round in islice(machine.rounds(start), claim.time + 1):
        if not program.attention.fixpoint:
            untimely.append(aig.xor(machine.is_fixed(round), machine.meets_condition(round)))
    got = [machine.bits(round.state, x)[0] for x in program.printed]
    got.append(aig.any([*untimely, machine.is_fixed(round) ^ 1]))
    statement = f"the program is at rest after {claim.time} rounds, with the right result"
    wrong = words.equal(aig, expected, got) ^ 1
    return ReferenceMiter(operands, got, expected, Obligation(statement, aig, wrong))
