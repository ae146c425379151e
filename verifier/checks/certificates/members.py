"""The values of a network as the reference circuits hold them, and gates that test those."""

from collections.abc import Callable, Sequence
from functools import cache

from bnlogic.aig import words
from bnlogic.aig.aig import Aig, Circuit
from bnlogic.aig.words import Word
from bnlogic.models.dataflow import Applied, Indicator, Origin, OriginValue
from bnlogic.models.operations import Operation
from bnlogic.models.ranges import Range
from bnlogic.reference.codes import Code, coded
from bnlogic.reference.digits import flat
from bnlogic.reference.floats import FloatCircuits
from verifier.checks.equivalence.translation.problem import Translation
from verifier.checks.equivalence.translation.scopes import InitialOr


class MemberGates:
    """Each gate belongs to a copy of a fixed circuit, so that it stays the same gate when a lemma's
    leaves are replaced.
    """

    def __init__(
        self, aig: Aig, translation: Translation, sources: Callable[[OriginValue], Word], first: int
    ) -> None:
        """`sources` gives the bits of the nodes, and `first` is true in round 0 alone."""
        self._sources, self._first, self._words = sources, first, dict[int, Word]()
        self._aig, self.translation = aig, translation
        self._features = cache(lambda bits: translation.codebook.circuit.build(aig, bits))
        self._range = cache(self._range_circuit)
        own, width = Aig(), translation.reference.floats.width
        a, b = own.leaves(width), own.leaves(width)
        self._same = Circuit(own, a + b, [words.equal(own, a, b)])

    def word(self, wanted: int) -> Word:
        """The bits of a value. A negative one is the choice of an `InitialOr`."""
        known, dataflow, reference = (
            self._words,
            self.translation.dataflow,
            self.translation.reference,
        )
        if wanted < 0:
            return words.masked(self._aig, self._first, reference.bits(1))
        for value in dataflow.cone([wanted], known):
            definition = dataflow.definitions[value]
            if isinstance(definition, Applied):
                operands = [known[x] for x in definition.operands]
                known[value] = self.apply(definition.operation, operands)
            elif isinstance(definition, OriginValue):
                known[value] = self._sources(definition)
            else:
                known[value] = reference.bits(definition.member)
        return known[wanted]

    def follows_from_earlier(self, node: int) -> int:
        """Whether a node has its initial value in round 0, and else that of its rule."""
        dataflow, state = self.translation.dataflow, self.translation.state(node)
        operands = [self.word(~state), self.word(dataflow.node(node, Origin.EARLIER, 1))]
        derived = self.apply(InitialOr(dataflow.network.initial[node]), operands)
        return self.is_same(self.word(state), derived)

    def is_same(self, a: Word, b: Word) -> int:
        return self._same.build(self._aig, a + b)[0]

    def apply(self, operation: Operation | Indicator | InitialOr, operands: Sequence[Word]) -> Word:
        circuit = self.translation.reference.circuit(operation, len(operands))
        return circuit.build(self._aig, flat(list(operands)))

    def bit(self, member: Word, code: Code, if_open: int) -> int:
        if code.is_constant:
            return code.feature
        return coded(self._aig, self._features(tuple(member)), code, if_open)

    def is_code(self, literal: int, member: Word, code: Code) -> int:
        return self._aig.xor(literal, self.bit(member, code, literal)) ^ 1

    def is_within(self, member: Word, allowed: Range) -> int:
        return self._range(allowed).build(self._aig, member)[0]

    def _range_circuit(self, allowed: Range) -> Circuit:
        floats = FloatCircuits(aig := Aig(), self.translation.network.system)
        x = floats.from_bits(bits := aig.leaves(floats.width))
        if allowed.listed is not None:
            rows = (floats.constant(each).bits for each in sorted(allowed.listed))
            return Circuit(aig, bits, [aig.any(words.equal(aig, bits, row) for row in rows)])
        bound = words.constant(2 * floats.system.max_exponent + 1)
        normal = [floats.digits.are_digits(x.significand), aig.any(x.significand[-1])]
        normal += (
            words.less(aig, x.exponent, bound),
            aig.any(x.negative ^ (y > 0) for y in allowed.signs),
        )
        return Circuit(aig, bits, [aig.or_(aig.all(normal), aig.any(bits) ^ 1)])
