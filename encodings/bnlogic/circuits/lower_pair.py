"""Both sides of a pair into one graph, with their inputs tied and their outputs compared."""

from bnlogic.circuits import conversions, words
from bnlogic.circuits.aig import Aig
from bnlogic.circuits.floats import Float
from bnlogic.circuits.inputs import Parameters
from bnlogic.circuits.lower_network import NetworkCircuit
from bnlogic.circuits.lower_program import lower_program
from bnlogic.circuits.machine import LoweredPair, Machine
from bnlogic.circuits.value_sets import capped_sets, exact_sets
from bnlogic.models.network import Network
from bnlogic.models.pairing import Kind, Pairing, Side
from bnlogic.models.program import Program


def lower_pair(pairing: Pairing, cap: int | None = None) -> LoweredPair:
    """With a `cap`, a network with few input values is followed for only so many values a node."""
    aig = Aig()
    parameters = Parameters(aig, pairing.domain, len(pairing.left.inputs))
    left, right = (_lower_side(aig, side, parameters, cap) for side in pairing.sides)
    networks = [each for each in (left, right) if isinstance(each, NetworkCircuit)]
    agreements = [
        _agree(aig, pairing.kind, left, ours, right, theirs)
        for ours, theirs in zip(pairing.left.outputs, pairing.right.outputs, strict=True)
    ]
    differ = aig.any([aig.all(agreements) ^ 1, *(network.lost for network in networks)])
    first, second = (each if isinstance(each, Machine) else each.machine for each in (left, right))
    return LoweredPair(aig, parameters, first, second, differ, all(n.exact for n in networks))


def _lower_side(
    aig: Aig, side: Side, parameters: Parameters, cap: int | None
) -> Machine | NetworkCircuit:
    model, coding = side.model, parameters.coding
    inputs = list(zip(side.inputs, parameters.groups, strict=True))
    if isinstance(model, Program):
        bits = {
            variable: literal
            for variables, group in inputs
            for variable, literal in zip(variables, coding.form(aig, group), strict=True)
        }
        return lower_program(aig, model, bits)
    assert isinstance(model, Network)
    sets = capped_sets(model, coding.values, cap) if cap and coding.values else None
    numbers = {node: coding.number(aig, group, model.system) for (node,), group in inputs}
    return NetworkCircuit(aig, model, sets or exact_sets(model, coding.values), numbers)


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
        a, b = left.value(ours[0]), right.value(theirs[0])
        if isinstance(a, Float) and isinstance(b, Float):
            return conversions.same_value(left.values.floats, a, right.values.floats, b)
        return (left if isinstance(a, Float) else right).values.compare(a, "==", b)
    if isinstance(left, NetworkCircuit):
        left, ours, right, theirs = right, theirs, left, ours
    assert isinstance(left, Machine)
    bits = [left.latches.current[variable] for variable in ours]
    if isinstance(right, Machine):
        return words.equal(aig, bits, [right.latches.current[variable] for variable in theirs])
    value = right.value(theirs[0])
    if kind is Kind.IN_S:
        return words.equal(aig, bits, right.values.one_hot_form(value))
    return right.values.compare(value, "==", {0: bits[0] ^ 1, 1: bits[0]})
