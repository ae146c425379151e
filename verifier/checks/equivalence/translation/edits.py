"""Where a program that is made of this tool's blocks differs from them, by structure alone."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from bnlogic.aig.formulas import lower_rules
from bnlogic.models.dataflow import Applied, Indicator
from bnlogic.onehot.blocks import block_of
from bnlogic.steps.colouring import colours_of
from verifier.checks.equivalence.translation.hashing import lower_blocks
from verifier.checks.equivalence.translation.problem import Claims


class Departure(NamedTuple):
    # The first operation that the program lacks, and its first rule that the blocks lack.
    value: int | None
    rule: int | None


def first_edit(claims: Claims, values: Sequence[int], ends: Mapping[int, int]) -> Departure:
    """Compares the values' blocks with the gates below `ends`, which are literals by predicate.
    Unless every node has its registers, all leaves count as alike.
    """
    translation, step = claims.translation, claims.step
    dataflow, graph = translation.dataflow, step.graph
    cone, states = dataflow.cone(values), list(map(translation.state, translation.nodes))
    forms = {
        x: [graph.leaf() for _ in translation.form_codes] for x in states if x not in claims.forms
    }
    is_named = not forms
    forms |= claims.forms
    lower_blocks(translation, graph, forms, cone)
    owned: list[tuple[int, int]] = []
    for value in cone:
        definition = dataflow.definitions[value]
        if isinstance(definition, Applied) and not isinstance(definition.operation, Indicator):
            block = block_of(definition.operation, translation.network.arithmetic)
            bits = [bit for operand in definition.operands for bit in forms[operand]]
            owned += ((x, value) for x in lower_rules(graph, block, bits) + forms[value])
    colours: Sequence[int] = range(2 * len(graph)) if is_named else colours_of(graph, {})
    theirs = {colours[literal]: value for literal, value in reversed(owned)}
    below = set(graph.cone(ends.values()))
    ours = {colours[2 * variable + flip] for variable in below | {0} for flip in (0, 1)}
    # A gate may be shared with a rule of another node, which is not to be blamed.
    behind, pending = set(ends), list(ends)
    while pending:
        fresh = set(translation.program.sources(pending.pop())) - behind
        behind |= fresh
        pending += (x for x in fresh if x not in step.registers)
    shown = [
        (x, y)
        for y, x in step.literals()
        if y in behind and x >> 1 in below and graph.operands[x >> 1]
    ]
    foreign = ((x, y) for x, y in shown if colours[x] not in theirs)
    literal, rule = min(foreign, key=lambda each: each[0] >> 1, default=(None, None))
    ours |= {colours[x] for _, x in step.literals()}
    lacked = [
        x
        for x in cone
        if dataflow.operands(x)
        and any(graph.operands[y >> 1] and colours[y] not in ours for y in forms[x])
    ]
    # A rule that is only negated leaves the gates of its own operation in place.
    negated = [theirs[colours[literal ^ 1]]] if literal and colours[literal ^ 1] in theirs else []
    return Departure(min(lacked[:1] + negated, default=None), rule)
