"""Where a program and a network part: the node, the operation, and the program's own rule."""

from collections.abc import Mapping
from itertools import chain, filterfalse

from bnlogic.aig.aig import Circuit
from bnlogic.aig.formulas import lower_rules
from bnlogic.lowering.plan import OneHotLowering
from bnlogic.models.operations import Add, Multiply, Step, value_of
from bnlogic.models.simulator import Run
from bnlogic.numbers.system import Number
from bnlogic.numbers.text import compact_text
from bnlogic.onehot.blocks import step_names
from bnlogic.products.clocked import Clocked
from bnlogic.products.register_correspondence import RegisterCorrespondence
from verifier.evidence.explanation import rule_cause
from verifier.evidence.replay import Difference
from verifier.formats.names import quoted
from verifier.results import Cause, Divergence

_ROUNDS_FOLLOWED = 1000
_ADVICE = "if the network is right, translate it again"


def locate(
    correspondence: RegisterCorrespondence,
    disagreements: Mapping[int | None, int],
    difference: Difference,
) -> tuple[Divergence, tuple[Cause, ...]] | None:
    found = _first_to_part(correspondence, disagreements, difference)
    node, run = found or (_suspect(correspondence.as_guessed), None)
    if node is None:
        return None
    network, program = correspondence.network, correspondence.clocked.program
    _, plan, _ = correspondence.plans[node]
    step, rule = _fault(correspondence.as_guessed, node)
    round = None if run is None else run.round + 1
    where = f"the two part at node {quoted(network.names[node])}"
    if run is not None:
        where += f" in round {round}{_both_values(correspondence, node, run)}"
    operation, sentence = None, "the program has all its operations, but stores another result"
    if step is not None:
        operation = step_names(plan)[step]
        sentence = f"the program has something else for operation {operation}"
    if step is not None and run is not None:
        numbers = plan.evaluate(
            network.arithmetic, [run.state[x] for x in network.nodes[node].sources]
        )
        result = compact_text(numbers[plan.input_count + step])
        sentence += f": {_told(plan.steps[step], numbers)} is {result}"
    causes = [rule_cause(network, node, where, sentence, _ADVICE)]
    if rule is not None:
        causes.append(rule_cause(program, rule, "this is the first rule that the network lacks"))
    return Divergence(network.names[node], operation, round), tuple(causes)


def _first_to_part(
    correspondence: RegisterCorrespondence,
    disagreements: Mapping[int | None, int],
    difference: Difference,
) -> tuple[int, Run] | None:
    """A node whose next value differs while all still agree, and the network's run up to then."""
    network, leaves = correspondence.network, correspondence.leaves
    suspects = {node: literal for node, literal in disagreements.items() if node is not None}
    if not suspects or correspondence.as_guessed is not correspondence:
        return None
    circuit = Circuit(correspondence.aig, leaves, list(suspects.values()))
    run = Run(network, correspondence.network_side.own_inputs(difference.input))
    last = difference.last_round
    while run.round < min(last, _ROUNDS_FOLLOWED) and run.period is None:
        differs = circuit.evaluate(_leaf_values(correspondence, run))
        if any(differs):
            return list(suspects)[differs.index(1)], run
        run.step()
    return None


def _leaf_values(correspondence: RegisterCorrespondence, run: Run) -> list[int]:
    bits = {
        leaf: bit
        for state, value in zip(correspondence.state, run.state, strict=True)
        for leaf, bit in zip(state, correspondence.form.encode(value), strict=True)
    }
    return [bits.get(leaf, 0) for leaf in correspondence.leaves]


def _both_values(correspondence: RegisterCorrespondence, node: int, run: Run) -> str:
    if (literals := correspondence.next_in_program(node)) is None:
        return ""
    bits = Circuit(correspondence.aig, correspondence.leaves, literals).evaluate(
        _leaf_values(correspondence, run)
    )
    ours, theirs = correspondence.network.fire(node, run.state), correspondence.form.decode(bits)
    in_program = "no number" if theirs is None else compact_text(theirs)
    return f": it is {compact_text(ours)} here and {in_program} in the program"


def _suspect(correspondence: RegisterCorrespondence) -> int | None:
    """The first node that has a restless register, or whose next value does not match."""
    doubtful, nodes = correspondence.clocked.doubtful, sorted(correspondence.network.output_cone)
    restless = (x for x in nodes if doubtful and doubtful.keys() & correspondence.registers_of(x))
    return next(chain(restless, filterfalse(correspondence.is_matched, nodes)), None)


def _told(step: Step, numbers: list[Number]) -> str:
    a, b, *_ = (compact_text(value_of(operand, numbers)) for operand in step.operands)
    if isinstance(step.operation, Add | Multiply):
        return f"{a} {'+' if isinstance(step.operation, Add) else '*'} {b}"
    return f"the activation of {a}"


def _fault(correspondence: RegisterCorrespondence, node: int) -> tuple[int | None, int | None]:
    """The first step of the node's plan that the program lacks, and the earliest rule behind the
    node's registers that the plan lacks.
    """
    _, plan, values = correspondence.plans[node]
    lowering = OneHotLowering(correspondence.aig, correspondence.form, correspondence.blocks)
    step_of: dict[int, int] = {}
    for step, (operation, operands) in enumerate(plan.steps):
        inputs = [bit for operand in operands for bit in lowering.operand(operand, values)]
        for literal in lower_rules(correspondence.aig, correspondence.blocks(operation), inputs)[
            len(inputs) :
        ]:
            step_of.setdefault(literal, step)
    literals, clocked = correspondence.period.literals, correspondence.clocked
    registers = correspondence.registers_of(node)
    foreign = [wire for wire in _wires_behind(clocked, registers) if literals[wire] not in step_of]
    rule = min(foreign, key=lambda wire: clocked.wires.rounds[wire] or 0, default=None)
    results = enumerate(values[plan.input_count :])
    missing = next((step for step, bits in results if not correspondence.has(bits)), None)
    if rule is not None and (negated := step_of.get(literals[rule] ^ 1)) is not None:
        return negated if missing is None else min(missing, negated), rule
    return missing, min(clocked.doubtful.keys() & registers, default=rule)


def _wires_behind(clocked: Clocked, registers: list[int]) -> list[int]:
    behind: set[int] = set()
    pending = list(registers)
    while pending:
        fresh = {
            x for x in clocked.program.sources(pending.pop()) if clocked.wires.rounds[x]
        } - behind
        behind |= fresh
        pending += fresh
    return sorted(behind)
