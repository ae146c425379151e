"""The network, step by step, as a system for the engines. It is asked what no window decides."""

from collections.abc import Sequence
from functools import partial

from bnlogic.aig import words
from bnlogic.aig.aig import FALSE, TRUE, Aig
from bnlogic.aig.transition import Latches, TransitionSystem
from bnlogic.aig.words import Word
from bnlogic.lowering.inputs import Parameters
from bnlogic.lowering.machine import Machine
from bnlogic.lowering.network import NetworkCircuit
from bnlogic.lowering.value_sets import exact_sets
from bnlogic.models.dataflow import Applied, Origin, OriginValue
from bnlogic.models.domains import Input
from bnlogic.models.operations import Constant
from bnlogic.products.stalling import printing_system, with_schedule
from bnlogic.reference.codes import coded
from bnlogic.reference.values import ValueCircuits
from bnlogic.steps.step import Print
from verifier.checks.equivalence.translation.problem import Claims, Translation
from verifier.checks.equivalence.translation.refinement import Fault
from verifier.checks.equivalence.translation.windows import Windows


class SteppedNetwork:
    """The network with the nodes at the start of a step as its latches. An instance can build only
    one system.
    """

    def __init__(self, claims: Claims) -> None:
        self._claims, self._translation = claims, claims.translation
        translation = claims.translation
        self._aig = aig = Aig()
        self._parameters = parameters = _parameters(aig, translation)
        self._values: dict[int, Word] = {}
        # The literals of the program's leaves and gates.
        self._copies: dict[int, int] = {}
        circuits = ValueCircuits(aig, translation.network.arithmetic)
        for (node, predicates), group in zip(translation.inputs(), parameters.groups, strict=True):
            number = parameters.coding.number(aig, group, translation.network.system)
            self._values[translation.dataflow.node(node, Origin.INPUTS)] = circuits.as_float(
                number
            ).bits
            leaves = (claims.step.inputs[x] >> 1 for x in predicates)
            self._copies.update(zip(leaves, parameters.coding.form(aig, group), strict=True))
        floats = circuits.floats
        current = {x: aig.leaves(floats.width) for x in translation.nodes}
        self._values |= {translation.state(x): floats.any_value(y).bits for x, y in current.items()}
        self._latches = Latches()
        for node, leaves_of_node in current.items():
            following, first = self._value(claims.following(node)), self._value(claims.first(node))
            self._latches.add(leaves_of_node, following, first)

    def given(self, parameters: Sequence[int]) -> Input:
        return self._parameters.decode(parameters[: len(self._parameters.leaves)])

    def watching(self, windows: Windows, faults: Sequence[Fault]) -> TransitionSystem:
        """A system that is bad where a window fails on the members of a run. So if it is safe, they
        all hold.
        """
        wrong: dict[bool, list[int]] = {False: [], True: []}
        open_bits: list[int] = []
        dataflow = self._translation.dataflow
        for _, scope, window, _ in faults:
            literal, more = windows.lower(self._aig, window, partial(self._slot, scope.values))
            sources = (dataflow.definitions[x] for x in dataflow.cone(scope.free))
            origins = {x.origin for x in sources if isinstance(x, OriginValue)}
            if not (origins <= {Origin.INPUTS} or origins == {Origin.STATE}):
                raise AssertionError("a window reads values of two different rounds")
            wrong[Origin.INPUTS in origins].append(literal)
            open_bits += more
        return self._system(self._aig.any(wrong[True]), self._aig.any(wrong[False]), open_bits)

    def product(self, first: int | None) -> TransitionSystem:
        """A system that is bad where the program's step prints otherwise than the network, among
        the `first` outputs. It rests on no claim.
        """
        aig, step = self._aig, self._claims.step
        registers = list({x.leaf: x for x in step.registers.values()}.values())
        current = aig.leaves(len(registers))
        self._copies.update(zip((x.leaf >> 1 for x in registers), current, strict=True))
        copy = partial(step.graph.copy_into, aig, copies=self._copies)
        self._latches.add(
            current, copy([x.following for x in registers]), copy([x.first for x in registers])
        )
        count = aig.leaves((first or 0).bit_length())
        early, count_at_start = self._compared(step.early, [FALSE] * len(count), first)
        later, count_after = self._compared(step.prints, count, first)
        self._latches.add(count, count_after, count_at_start)
        return self._system(early, later, [])

    def _compared(
        self, prints: Sequence[Print], count: Word, first: int | None
    ) -> tuple[int, Word]:
        """Whether one of the prints is wrong, and the number of outputs after them."""
        aig, bad, circuit = self._aig, FALSE, self._translation.codebook.circuit
        for each in prints:
            due = TRUE if first is None else words.equal(aig, count, words.constant(first)) ^ 1
            if each.steps is not None:
                counter, scheduled, _ = with_schedule(aig, Machine(Latches(), TRUE, each.steps))
                self._latches.add(counter.current, counter.next, counter.initial)
                due = aig.and_(due, scheduled)
            shown = self._translation.shown(each)
            features = {
                x: circuit.build(aig, self._value(x)) for x in sorted({x for _, x, _ in shown})
            }
            ours = self._claims.step.graph.copy_into(aig, [x for x, _, _ in shown], self._copies)
            theirs = [coded(aig, features[value], code, FALSE) for _, value, code in shown]
            wrong = aig.mux(ours[0], words.equal(aig, ours, theirs) ^ 1, theirs[0])
            bad = aig.or_(bad, aig.and_(due, wrong))
            count = words.increment(aig, count, aig.and_(due, ours[0]))
        return bad, count

    def _system(self, in_opening: int, in_step: int, open_bits: list[int]) -> TransitionSystem:
        """No state depends on the open bits, so they may be the same in every step."""
        aig, latches, parameters = self._aig, self._latches, self._parameters
        failed, *kept = aig.leaves(1 + len(open_bits))
        copies = {x >> 1: x for x in latches.current} | {
            x >> 1: y for x, y in zip(open_bits, kept, strict=True)
        }
        (in_step,) = aig.copy(aig, [in_step], copies)
        latches.add([failed, *kept], [FALSE, *kept], [in_opening, *open_bits])
        samples = [*parameters.samples, *[0] * len(open_bits)]
        return TransitionSystem.of(
            aig, parameters.leaves + open_bits, samples, latches, aig.or_(failed, in_step)
        )

    def _slot(self, values: Sequence[int], position: int) -> Word:
        return self._value(values[position])

    def _value(self, wanted: int) -> Word:
        dataflow, reference, values = (
            self._translation.dataflow,
            self._translation.reference,
            self._values,
        )
        for value in dataflow.cone([wanted], values):
            definition = dataflow.definitions[value]
            if isinstance(definition, Constant):
                values[value] = reference.bits(definition.member)
            else:
                assert isinstance(definition, Applied)
                operands = [values[x] for x in definition.operands]
                values[value] = reference.lower(self._aig, definition.operation, operands)
        return values[wanted]


def network_printing(translation: Translation) -> TransitionSystem:
    """A system that is bad when the network prints."""
    aig, network = Aig(), translation.network
    parameters = _parameters(aig, translation)
    inputs = zip(translation.inputs(), parameters.groups, strict=True)
    numbers = {node: parameters.coding.number(aig, x, network.system) for (node, _), x in inputs}
    circuit = NetworkCircuit(aig, network, exact_sets(network, parameters.coding.values), numbers)
    return printing_system(aig, parameters, circuit.machine)


def _parameters(aig: Aig, translation: Translation) -> Parameters:
    pairing = translation.pairing
    return Parameters(aig, pairing.domain, len(pairing.left.inputs), pairing.assumption)
