"""Where a program and a network part: the node, the operation, and the program's own rule."""

from collections.abc import Mapping

from bnlogic.circuits.aig import Circuit
from bnlogic.circuits.lower_plan import Bits, OneHotLowering
from bnlogic.circuits.lower_program import lower_rules
from bnlogic.circuits.overlay import Overlay
from bnlogic.models.operations import Add, Multiply, Plan, Step, value_of
from bnlogic.models.simulator import Run
from bnlogic.numbers.system import Number
from bnlogic.numbers.text import compact_text
from bnlogic.onehot.blocks import step_names
from verifier.evidence.explanation import rule_cause
from verifier.evidence.replay import Difference
from verifier.formats.names import quoted
from verifier.results import Cause, Divergence

_ROUNDS_FOLLOWED = 1000


def locate(
    overlay: Overlay, disagreements: Mapping[int | None, int], difference: Difference
) -> tuple[Divergence, tuple[Cause, ...]] | None:
    found = _first_to_part(overlay, disagreements, difference)
    if found is None:
        return None
    node, run = found
    network, program = overlay.network, overlay.clocked.program
    _, plan, values = overlay.plans[node]
    numbers = plan.evaluate(network.arithmetic, [run.state[x] for x in network.nodes[node].sources])
    results = range(plan.input_count, len(values))
    broken = next((at for at in results if not overlay.has(values[at])), None)
    where = f"the two part at node {quoted(network.names[node])} in round {run.round + 1}"
    if broken is None:
        operation, sentence = None, "its operations match, but not the way in which it is stored"
    else:
        operation = step_names(plan)[broken - plan.input_count]
        told = _told(plan.steps[broken - plan.input_count], numbers)
        result = compact_text(numbers[broken])
        sentence = f"the program has something else for operation {operation}: {told} is {result}"
    causes = [rule_cause(network, node, where, sentence)]
    if (rule := _first_foreign_rule(overlay, node, plan, values)) is not None:
        causes.append(rule_cause(program, rule, "this is the first rule that the network lacks"))
    return Divergence(network.names[node], operation, run.round + 1), tuple(causes)


def _first_to_part(
    overlay: Overlay, disagreements: Mapping[int | None, int], difference: Difference
) -> tuple[int, Run] | None:
    """A node whose next value differs while all still agree, and the network's run up to then."""
    network, leaves = overlay.network, overlay.leaves
    inputs = overlay.network_side.own_inputs(difference.input)
    suspects = {node: x for node, x in disagreements.items() if node is not None}
    # Where registers could not be told apart, the first node that has such is at fault.
    loose = [node for node in sorted(network.output_cone) if not overlay.is_tied(node)]
    suspects = {x: y for x, y in suspects.items() if set(network.sources(x)).isdisjoint(loose)}
    circuit, run = Circuit(overlay.aig, leaves, list(suspects.values())), Run(network, inputs)
    last = max(output.round for output in difference.outputs if output)
    while suspects and run.round < min(last, _ROUNDS_FOLLOWED) and run.period is None:
        bits = {
            leaf: bit
            for state, value in zip(overlay.state, run.state, strict=True)
            for leaf, bit in zip(state, overlay.form.encode(value), strict=True)
        }
        differs = circuit.evaluate([bits.get(leaf, 0) for leaf in leaves])
        if any(differs):
            return list(suspects)[differs.index(1)], run
        run.step()
    for node in loose:
        if set(network.sources(node)).isdisjoint(set(loose) - {node}):
            return _first_change(node, Run(network, inputs))
    return None


def _first_change(node: int, run: Run) -> tuple[int, Run]:
    while node not in dict(run.changes()) and run.period is None and run.round < _ROUNDS_FOLLOWED:
        run.step()
    return node, run


def _told(step: Step, numbers: list[Number]) -> str:
    a, b, *_ = (compact_text(value_of(operand, numbers)) for operand in step.operands)
    if isinstance(step.operation, Add | Multiply):
        return f"{a} {'+' if isinstance(step.operation, Add) else '*'} {b}"
    return f"the activation of {a}"


def _first_foreign_rule(overlay: Overlay, node: int, plan: Plan, values: list[Bits]) -> int | None:
    """Among the rules behind the node's registers, the earliest that has no like in its plan."""
    program, period = overlay.clocked.program, overlay.period
    lowering = OneHotLowering(overlay.aig, overlay.form, overlay.blocks)
    expected = {0}
    for operation, operands in plan.steps:
        inputs = [bit for operand in operands for bit in lowering.operand(operand, values)]
        expected |= {x >> 1 for x in lower_rules(overlay.aig, overlay.blocks(operation), inputs)}
    rounds, pending = overlay.clocked.wires.rounds, overlay.registers_of(node)
    behind: set[int] = set()
    while pending:
        fresh = [x for x in program.sources(pending.pop()) if rounds[x] and x not in behind]
        behind.update(fresh)
        pending += fresh
    foreign = [wire for wire in sorted(behind) if period.literals[wire] >> 1 not in expected]
    return min(foreign, key=lambda wire: rounds[wire] or 0, default=None)
