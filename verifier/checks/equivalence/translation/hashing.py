"""The case that needs no simulation: a program that is made of this tool's one-hot blocks.

The blocks are lowered onto the program's own leaves. Where the program has the same gates, they
hash to one literal, and the block's lemma is the proof.
"""

from collections.abc import Callable, Hashable, Iterable
from functools import cache
from itertools import islice

from bnlogic.aig.conjunctions import Conjunctions
from bnlogic.aig.formulas import lower_block, lower_formula
from bnlogic.models.dataflow import Applied, Indicator
from bnlogic.models.operations import Constant
from bnlogic.onehot.blocks import MAX_BLOCK_SYMBOLS, block_of, largest_block
from bnlogic.onehot.numerals import bit_names
from bnlogic.steps.colouring import corresponding
from bnlogic.steps.step import ProgramStep
from verifier.checks.equivalence.translation.problem import Claims, Translation

_OPERATIONS_PROBED = 3

# For each node, the register that is taken to hold each bit of its form, or None.
Correspondence = dict[int, list[int | None]]


def lower_blocks(
    translation: Translation,
    graph: Conjunctions,
    forms: dict[int, list[int]],
    values: Iterable[int],
    progress: Callable[[str], None] = lambda _: None,
) -> None:
    """Adds to `forms` each of the values, in their order, whose operands it has."""
    dataflow, arithmetic = translation.dataflow, translation.network.arithmetic
    for count, value in enumerate(values):
        definition = dataflow.definitions[value]
        if isinstance(definition, Constant):
            forms[value] = translation.form.encode(definition.member)
        elif isinstance(definition, Applied) and forms.keys() >= set(definition.operands):
            operation, operands = definition
            if isinstance(operation, Indicator):
                tests = [
                    int(_is_one(translation, x)) if dataflow.is_constant(x) else forms[x][0]
                    for x in operands
                ]
                forms[value] = [lower_formula(graph, operation.code, tests)]
            else:
                bits = [bit for operand in operands for bit in forms[operand]]
                forms[value] = lower_block(graph, block_of(operation, arithmetic), bits)
            if count % 100 == 0:
                progress(f"matching operation {count:,}")


def _is_one(translation: Translation, value: int) -> bool:
    return translation.dataflow.definitions[value] == Constant(1)


def has_our_blocks(claims: Claims) -> bool | None:
    """Guess from the first operations on the inputs whether the program is made of our one-hot
    blocks. None if there are no such operations.
    """
    translation, step = claims.translation, claims.step
    if largest_block(translation.network) > MAX_BLOCK_SYMBOLS:
        return False
    dataflow, graph = translation.dataflow, step.graph
    forms = {
        translation.state(node): [_leaf(step, x) for x in predicates]
        for node, predicates in translation.inputs()
    } | claims.forms
    probes = (
        value
        for value in dataflow.cone(claims.targets())
        if (operands := dataflow.operands(value))
        and all(x in forms or dataflow.is_constant(x) for x in operands)
    )
    verdicts = []
    for value in list(islice(probes, _OPERATIONS_PROBED)):
        before = len(graph)
        lower_blocks(translation, graph, forms, dataflow.cone([value]))
        if gates := [x >> 1 for x in forms[value] if graph.operands[x >> 1]]:
            verdicts.append(2 * sum(x < min(before, claims.boundary) for x in gates) > len(gates))
    return any(verdicts) if verdicts else None


def by_name(claims: Claims) -> Correspondence | None:
    translation, registers = claims.translation, claims.step.registers
    named = {translation.program.names[x]: x for x in registers}
    found: Correspondence = {
        node: list(map(named.get, bit_names(translation.network.names[node], translation.form)))
        for node in translation.nodes
    }
    placed = [x for each in found.values() for x in each if x is not None]
    return found if len(set(placed)) == len(registers) else None


def by_shape(claims: Claims) -> tuple[Correspondence, dict[int, int]] | None:
    """Pair registers with the bits of nodes by the shape of their rules. Also gives, for each
    register, the one that stands for its class.
    """
    translation, step = claims.translation, claims.step
    graph, nodes, registers = step.graph, translation.nodes, step.registers
    forms = {translation.state(x): [graph.leaf() for _ in translation.form_codes] for x in nodes}
    forms |= claims.forms
    ends = [(claims.first(x), translation.state(x), claims.following(x)) for x in nodes]
    lower_blocks(
        translation, graph, forms, translation.dataflow.cone(x for each in ends for x in each)
    )
    theirs = [row for each in ends for row in zip(*map(forms.__getitem__, each), strict=True)]
    rows = [(x.first, x.leaf, x.following) for x in registers.values()] + theirs
    # A printed register and its bit of the printed node start out as a class of their own.
    printed: dict[int, int] = {}
    for each in step.prints[:1]:
        for at, (literal, value, code) in enumerate(translation.shown(each)[1:]):
            if value in forms and each.round == 0:
                bit = forms[value][translation.form_codes.index(code)]
                printed[literal] = printed.setdefault(bit, at)
    seeds: list[Hashable] = [(first, printed.get(leaf)) for first, leaf, _ in rows]
    leaves, following = [row[1] for row in rows], [row[2] for row in rows]
    classes = corresponding(graph, leaves, seeds, following, len(registers)) if rows else None
    if classes is None:
        return None
    leaders: dict[int, int] = {}
    merged = {
        x: leaders.setdefault(number, x) for x, number in zip(registers, classes, strict=False)
    }
    remaining = iter(classes[len(registers) :])
    return {
        x: [leaders.get(next(remaining)) for _ in translation.form_codes] for x in nodes
    }, merged


def claim_nodes(claims: Claims, found: Correspondence) -> None:
    translation, step = claims.translation, claims.step
    leaves = {x.leaf >> 1 for x in step.registers.values()}
    for node, predicates in found.items():
        value = translation.state(node)
        claims.set_form(value, [_leaf(step, x) for x in predicates])
        claims.axioms.update(x for x in claims.form_claims(value) if x[0] not in leaves)


def claim_blocks(
    claims: Claims, found: Correspondence, progress: Callable[[str], None]
) -> list[int]:
    """Claims the forms of the operations whose blocks the program has. Returns the targets that
    this leaves open.
    """
    translation, step = claims.translation, claims.step
    dataflow, registers = translation.dataflow, step.registers
    wanted = [x for each in (*step.early, *step.prints) for x in translation.shown(each)]
    for node, predicates in found.items():
        for predicate, code in zip(predicates, translation.form_codes, strict=True):
            if predicate in registers:
                wanted.append((registers[predicate].first, claims.first(node), code))
                wanted.append((registers[predicate].following, claims.following(node), code))
    targets = {value for _, value, _ in wanted}
    forms, cone = dict(claims.forms), dataflow.cone(targets)
    lower_blocks(translation, step.graph, forms, cone, progress)
    position = cache(translation.form_codes.index)
    unmatched = {
        value
        for literal, value, code in wanted
        if not (dataflow.is_constant(value) and literal <= 1)
        and (
            value not in forms
            or literal != forms[value][0 if dataflow.is_bit(value) else position(code)]
        )
    }
    matched = set(dataflow.cone(targets - unmatched))
    for value in cone:
        operands = dataflow.operands(value)
        is_ready = operands and all(x in claims.forms or dataflow.is_constant(x) for x in operands)
        if is_ready and (value in matched or max(forms[value]) >> 1 < claims.boundary):
            claims.set_form(value, forms[value])
    return list(unmatched) if len(found) == len(translation.nodes) else claims.targets()


def of_inputs(claims: Claims) -> Correspondence:
    """The inputs that both sides hold need no guess."""
    network, program = claims.translation.network, claims.translation.program
    return {
        node: list(predicates)
        for node, predicates in claims.translation.inputs()
        if node in network.output_cone and network.keeps_value(node)
        if all(map(program.keeps_value, predicates))
    }


def _leaf(step: ProgramStep, predicate: int | None) -> int:
    """A bit that the program does not read gets a leaf that nothing else has."""
    return step.registers[predicate].leaf if predicate in step.registers else step.graph.leaf()
