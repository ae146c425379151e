"""The kind `cut-points`: a program of any design keeps pace with a network.

Why it is sound. The obligations are those of the kind `induction`, on the same system of a claim.
Only the bits differ: a program has unknown wires as in `partial`, and a node is held as the
reference circuits hold it, with nothing assumed of those bits. Further bits recall the last round,
and only the invariant reads them. The cut points, their codes and the lemma for each shape are
theorems of one derivation, which replaces the obligations by others that imply them.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache

from msgspec.structs import replace

from bnlogic.aig.aig import FALSE, TRUE, Aig, Circuit
from bnlogic.aig.words import Word
from bnlogic.lowering.plan import ReferenceLowering
from bnlogic.models.base import Model
from bnlogic.models.network import Network
from bnlogic.models.neuron import Arithmetic
from bnlogic.models.operations import Operation
from bnlogic.models.program import Program
from bnlogic.models.round_plans import plan_of
from bnlogic.reference.values import SymbolicValue
from verifier.errors import Rejected
from verifier.formats.certificate import Certificate, Fact, Facts, FileFacts
from verifier.kernel.derivation import Derivation, derived
from verifier.kernel.induction import SystemBuilder, by_invariant
from verifier.kernel.kind import Obligation
from verifier.kernel.partial import PartialProgram
from verifier.kernel.symbolic import State, SymbolicModel, SymbolicNetwork, SymbolicRound
from verifier.kernel.systems import ClaimSystem, Labelled


class CutPointFacts(Fact, frozen=True, tag="cut-points"):
    induction: Facts
    # Whether a wire is unknown again once a predicate below it that is no wire changes.
    forgets: bool = False
    derivation: Derivation | None = None


def obligations(certificate: Certificate[CutPointFacts], models: list[Model]) -> list[Obligation]:
    _, obligation = induction_on(system_of(certificate, models), certificate.facts)
    return derived(obligation, certificate.facts.derivation)


def system_of(certificate: Certificate[CutPointFacts], models: list[Model]) -> ClaimSystem:
    return _CutSystemBuilder(certificate, models).system()


def induction_on(system: ClaimSystem, facts: CutPointFacts) -> tuple[Labelled, Obligation]:
    """The bits at the start of a step, and the obligations of the induction as one."""
    if facts.induction.invariant is None:
        raise Rejected("it has no invariant")
    state, parts = by_invariant(_WithHistory(system), facts.induction.invariant)
    statement = "the invariant holds at the start, is kept by a step and implies the claim"
    return state, Obligation(statement, system.aig, system.aig.any(x.literal for x in parts))


class _WithHistory(ClaimSystem):
    """`earlier:X` is a network's bit X a round before. In round 0 it is X, and `first` is 1."""

    def __init__(self, system: ClaimSystem) -> None:
        super().__init__(system.parameters, system.machines, [])
        self._system = system

    def start(self) -> tuple[Labelled, int]:
        return self._recalling(*self._system.start())

    def step(self, bits: Labelled) -> tuple[Labelled, int]:
        return self._recalling(*self._system.step(bits))

    def _recalling(self, bits: Labelled, bad: int) -> tuple[Labelled, int]:
        networks = [x for x in self.machines if isinstance(x, _BinaryNetwork)]
        earlier = (x.labelled(x.earlier or x.state_of(bits)) for x in networks)
        history = {f"earlier:{label}": x for each in earlier for label, x in each.items()}
        return bits | history | {"first": FALSE if any(x.earlier for x in networks) else TRUE}, bad


class _CutSystemBuilder(SystemBuilder):
    def __init__(self, certificate: Certificate[CutPointFacts], models: list[Model]) -> None:
        super().__init__(replace(certificate, facts=certificate.facts.induction), models)  # type: ignore[arg-type]
        self._forgets = certificate.facts.forgets

    def _machine(
        self, aig: Aig, model: Model, role: str, side: FileFacts, followed: Collection[int]
    ) -> SymbolicModel:
        if isinstance(model, Program) and side == FileFacts(wires=side.wires):
            return PartialProgram(aig, model, role, followed, side.wires, self._forgets)
        if isinstance(model, Network) and side == FileFacts() and not model.arithmetic.is_ieee:
            return _BinaryNetwork(aig, model, role, followed)
        raise Rejected(f"the facts about {model.source} do not go together")


class _BinaryNetwork(SymbolicNetwork):
    def __init__(self, aig: Aig, network: Network, role: str, followed: Collection[int]) -> None:
        super().__init__(aig, network, role, followed, {}, None)
        self._lowering = _SameGates(aig, network.arithmetic)
        # The state in the last round that was run.
        self.earlier: State = {}

    def rounds(self, state: State) -> Iterator[SymbolicRound]:
        for round in super().rounds(state):
            self.earlier = round.state
            yield round

    def _width(self, node: int) -> int:
        return self._lowering.floats.width

    def state_of(self, bits: Mapping[str, int]) -> State:
        return SymbolicModel.state_of(self, bits)

    def value(self, state: State, node: int) -> SymbolicValue:
        return self._lowering.floats.from_bits(state[node])

    def form(self, state: State, node: int) -> Word:
        return self.values.one_hot_form(self.value(state, node))

    def store(self, variable: int, value: SymbolicValue) -> Word:
        return self.values.as_float(value).bits

    def _fire(self, variable: int, state: State) -> Word:
        operands = [state[x] for x in self.model.nodes[variable].sources]
        return self._lowering.result(plan_of(self.model, variable), operands)


class _SameGates(ReferenceLowering):
    """Each use of an operation is a copy of one circuit, so that one lemma fits them all."""

    def __init__(self, aig: Aig, arithmetic: Arithmetic) -> None:
        super().__init__(aig, arithmetic)
        self._arithmetic, self._circuit = arithmetic, cache(self._build)

    def apply(self, operation: Operation, operands: Sequence[Word]) -> Word:
        bits = [bit for operand in operands for bit in operand]
        return self._circuit(operation, len(operands)).build(self.floats.aig, bits)

    def _build(self, operation: Operation, count: int) -> Circuit:
        aig = Aig()
        operands = [aig.leaves(self.floats.width) for _ in range(count)]
        result = ReferenceLowering(aig, self._arithmetic).apply(operation, operands)
        return Circuit(aig, [leaf for operand in operands for leaf in operand], result)
