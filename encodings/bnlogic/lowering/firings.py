"""An unrolled question as one literal."""

from functools import cache

from bnlogic.aig.aig import Aig
from bnlogic.lowering.inputs import Parameters
from bnlogic.models.conditions import all_of
from bnlogic.models.domains import Members
from bnlogic.models.firings import UnrolledQuery
from bnlogic.models.neuron import Arithmetic, Neuron
from bnlogic.reference.comparisons import Symbolic, lower_condition, rounded
from bnlogic.reference.values import ValueCircuits


def lower_query(aig: Aig, query: UnrolledQuery) -> tuple[Parameters, int]:
    """The literal is true on the inputs that are asked for."""
    firings = query.firings
    parameters = Parameters(aig, Members((firings.system,)), firings.input_count)
    values = parameters.symbolic()

    @cache
    def circuits_for(arithmetic: Arithmetic) -> ValueCircuits:
        return ValueCircuits(aig, arithmetic)

    for neuron, arithmetic, operands in firings.listed:
        circuits = circuits_for(arithmetic)
        if neuron.is_copy:
            values.append(rounded(values[operands[0]], circuits))
        else:
            result = circuits.neuron(neuron, [values[x].value for x in operands])
            values.append(Symbolic(result, circuits))
    wanted = all_of([query.assumption, query.bad])
    return parameters, lower_condition(aig, wanted, values.__getitem__)


def estimated_gates(neuron: Neuron, arithmetic: Arithmetic) -> int:
    system = arithmetic.working.numbers
    bits = system.p * (system.base - 1).bit_length()
    terms = sum(power for piece in neuron.activation.pieces for _, power in piece.polynomial.terms)
    terms += (neuron.divisor != 1) + neuron.activation.is_whole
    return (len(neuron.weights) + max(terms - 1, 0)) * (5 * bits * bits + 200 * bits)
