"""Both sides of a pair into one graph, with their inputs tied and their outputs compared."""

from bnlogic.aig import words
from bnlogic.aig.aig import Aig
from bnlogic.lowering.inputs import Parameters
from bnlogic.lowering.machine import LoweredPair, Machine
from bnlogic.lowering.network import NetworkCircuit
from bnlogic.lowering.program import lower_program
from bnlogic.lowering.value_sets import ValueSet, capped_sets, exact_sets
from bnlogic.models.network import Network
from bnlogic.models.neuron import Arithmetic
from bnlogic.models.pairing import Kind, Pairing, Side
from bnlogic.models.program import BooleanModel
from bnlogic.numbers.rounding import converted
from bnlogic.reference import conversions
from bnlogic.reference.comparisons import lower_condition, rounded
from bnlogic.reference.floats import Float
from bnlogic.reference.values import SymbolicValue, ValueCircuits


def lower_pair(pairing: Pairing, cap: int | None = None) -> LoweredPair:
    """Lower both sides. With a `cap`, only so many values of each node are tracked in a network
    whose inputs are bits.
    """
    aig = Aig()
    parameters = Parameters(aig, pairing.domain, len(pairing.left.inputs), pairing.assumption)
    left, right = (
        _lower_side(aig, side, parameters, cap, pairing.kind is Kind.IN_BINARY)
        for side in pairing.sides
    )
    networks = [each for each in (left, right) if isinstance(each, NetworkCircuit)]
    outputs = zip(pairing.left.outputs, pairing.right.outputs, strict=True)
    if pairing.kind is Kind.NETWORKS and (pairing.is_relaxed or pairing.has_ieee):
        sides = zip(networks, pairing.sides, strict=True)
        printed = [network.symbolic(node) for network, side in sides for (node,) in side.outputs]
        agreements = [lower_condition(aig, pairing.agreement, printed.__getitem__)]
    else:
        agreements = [_agree(aig, pairing.kind, left, x, right, y) for x, y in outputs]
    differ = aig.any([aig.all(agreements) ^ 1, *(network.lost for network in networks)])
    first, second = (each if isinstance(each, Machine) else each.machine for each in (left, right))
    return LoweredPair(aig, parameters, first, second, differ, all(n.exact for n in networks))


def _lower_side(
    aig: Aig, side: Side, parameters: Parameters, cap: int | None, in_binary: bool
) -> Machine | NetworkCircuit:
    model, coding = side.model, parameters.coding
    inputs = list(zip(side.inputs, parameters.groups, strict=True))
    numbers: dict[int, SymbolicValue]
    if isinstance(model, BooleanModel) or side.form:
        bits = {
            variable: literal
            for variables, group in inputs
            for variable, literal in zip(variables, coding.form(aig, group), strict=True)
        }
        if isinstance(model, BooleanModel):
            return lower_program(aig, model, bits)
        numbers = {node: {0: bit ^ 1, 1: bit} for node, bit in bits.items()}
        values: ValueSet | None = frozenset([0, 1])
    elif side.rounds_into:
        target = ValueCircuits(aig, Arithmetic(side.rounds_into))
        given = zip(side.inputs, parameters.symbolic(), strict=True)
        numbers = {node: rounded(x, target).value for (node,), x in given}
        values = coding.values and frozenset(
            converted(side.rounds_into, x or 0) for x in coding.values
        )
        cap = None
    else:
        assert isinstance(model, Network)
        numbers = {node: coding.number(aig, group, model.numbers) for (node,), group in inputs}
        values, cap = coding.values, cap if in_binary else None
    assert isinstance(model, Network)
    sets = capped_sets(model, values, cap) if cap and values else None
    return NetworkCircuit(aig, model, sets or exact_sets(model, values), numbers)


def _agree(
    aig: Aig,
    kind: Kind,
    left: Machine | NetworkCircuit,
    ours: tuple[int, ...],
    right: Machine | NetworkCircuit,
    theirs: tuple[int, ...],
) -> int:
    """Whether one output, made of the variables `ours` and `theirs`, is the same on both sides."""
    if isinstance(left, NetworkCircuit) and isinstance(right, NetworkCircuit):
        if kind is Kind.IN_S:
            if len(ours) == 1:
                left, ours, right, theirs = right, theirs, left, ours
            form = right.values.one_hot_form(right.value(theirs[0]))
            pairs = zip(ours, form, strict=True)
            return aig.all(
                left.values.compare(left.value(x), "==", {0: y ^ 1, 1: y}) for x, y in pairs
            )
        a, b = left.value(ours[0]), right.value(theirs[0])
        if isinstance(a, Float) and isinstance(b, Float):
            return conversions.same_value(left.values.digit_floats, a, right.values.digit_floats, b)
        return (left if isinstance(a, Float) else right).values.compare(a, "==", b)
    if isinstance(left, NetworkCircuit):
        left, ours, right, theirs = right, theirs, left, ours
    assert isinstance(left, Machine)
    bits = [left.bit(variable) for variable in ours]
    if isinstance(right, Machine):
        return words.equal(aig, bits, [right.bit(variable) for variable in theirs])
    value = right.value(theirs[0])
    if kind is Kind.IN_S:
        return words.equal(aig, bits, right.values.one_hot_form(value))
    return right.values.compare(value, "==", {0: bits[0] ^ 1, 1: bits[0]})
