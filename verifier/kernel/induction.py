"""The kind `induction`: an invariant of the claim's system, or that system unrolled.

Why it is sound. `systems` makes of the claim a system that has a bad run if the claim is false.
An invariant holds at the start, is kept by a step and excludes bad steps, so there is no bad run.
The other facts only say how that system is built: a wire becomes a free bit, which adds runs; a
value outside its list is bad; and a lemma takes the place of a reference circuit to which an
obligation holds it equal.
"""

from collections.abc import Collection, Mapping
from functools import cache

from bnlogic.aig.aig import FALSE, TRUE, Aig
from bnlogic.aig.formulas import lower_block
from bnlogic.lowering.inputs import Parameters
from bnlogic.lowering.operands import Operands
from bnlogic.lowering.plan import Blocks, OneHotLowering
from bnlogic.models.base import Model
from bnlogic.models.block import Block
from bnlogic.models.domains import start_domain
from bnlogic.models.network import Network
from bnlogic.models.neuron import Arithmetic
from bnlogic.models.operations import Operation
from bnlogic.models.pairing import PairingError, pair
from bnlogic.models.program import Program
from bnlogic.models.sc import ScProgram
from bnlogic.numbers.forms import Form
from bnlogic.numbers.system import Number
from bnlogic.products.alignment import Alignment
from verifier.errors import Rejected
from verifier.formats.arguments.inputs import number_of
from verifier.formats.arguments.operations import read_task
from verifier.formats.certificate import (
    Certificate,
    Computes,
    Equivalent,
    Facts,
    FileFacts,
    Halts,
    Invariant,
    StoredAlignment,
    read_block,
)
from verifier.kernel.kind import Obligation
from verifier.kernel.operations import lemma, lemma_key
from verifier.kernel.symbolic import SymbolicModel, SymbolicNetwork, SymbolicProgram
from verifier.kernel.systems import Aligned, ClaimSystem, Halting, Labelled, StallingSystem, started

MAX_UNROLLED_ROUNDS = 200_000


def obligations(certificate: Certificate[Facts], models: list[Model]) -> list[Obligation]:
    if any(isinstance(model, Network) and model.arithmetic.is_ieee for model in models):
        raise Rejected("a network in an IEEE format has no certificate")
    builder = SystemBuilder(certificate, models)
    system, invariant = builder.system(), certificate.facts.invariant
    if invariant is not None:
        _, found = by_invariant(system, invariant)
    elif isinstance(system, Halting) and system.time <= MAX_UNROLLED_ROUNDS:
        found = [
            Obligation(f"the claim holds in {system.time} rounds", system.aig, system.unrolled())
        ]
    else:
        raise Rejected("it has no invariant")
    if len(builder.lemmas) != sum(len(side.lemmas) for side in certificate.facts.sides):
        raise Rejected("it has a lemma that the proof does not use")
    return found + builder.lemmas


def assuming(aig: Aig, labels: Collection[str], equal: Mapping[str, str]) -> Labelled:
    """Free bits, each replaced by what it is said to equal. They cover every state that has the
    equalities, since the replacement changes nothing there.
    """
    free = {label: aig.leaf() for label in labels}
    return free | {label: literal_of(free, other) for label, other in equal.items()}


def by_invariant(system: ClaimSystem, invariant: Invariant) -> tuple[Labelled, list[Obligation]]:
    """The bits at the start of a step, and the obligations."""
    aig = system.aig
    rules = None if invariant.holds is None else read_block(invariant.holds, "the invariant")

    def holds(bits: Labelled) -> int:
        facts = [
            aig.xor(literal_of(bits, x), literal_of(bits, y)) ^ 1
            for x, y in invariant.equal.items()
        ]
        if rules is not None:
            facts += lower_block(aig, rules[0], [literal_of(bits, label) for label in rules[1]])
        return aig.all(facts)

    start, bad = system.start()
    first = Obligation("the invariant holds at the start", aig, aig.or_(bad, holds(start) ^ 1))
    state = assuming(aig, start, invariant.equal)
    following, bad = system.step(state)
    before = aig.and_(holds(state), system.assumed())
    return state, [
        first,
        Obligation("the invariant implies the claim", aig, aig.and_(before, bad)),
        Obligation("a step keeps the invariant", aig, aig.and_(before, holds(following) ^ 1)),
    ]


def literal_of(bits: Labelled, spelled: str) -> int:
    if spelled in ("0", "1"):
        return TRUE if spelled == "1" else FALSE
    if (label := spelled.removeprefix("!")) not in bits:
        raise Rejected(f"a fact speaks of `{label}`, which is no bit of the state")
    return bits[label] ^ (label != spelled)


class SystemBuilder:
    def __init__(self, certificate: Certificate[Facts], models: list[Model]) -> None:
        self._claim, self._facts, self._models = certificate.claim, certificate.facts, models
        # One for each lemma that has been used so far.
        self.lemmas: list[Obligation] = []
        if len(models) != len(self._facts.sides):
            raise Rejected("it has not as many sides as files")

    def system(self) -> ClaimSystem:
        claim = self._claim
        if isinstance(claim, Equivalent):
            return self._equivalence(claim)
        if isinstance(claim, Computes):
            return self._arithmetic(claim)
        assert isinstance(claim, Halts)
        (model,), (side,), aig = self._models, self._facts.sides, Aig()
        parameters = Parameters(aig, *start_domain(model))
        machine = self._machine(aig, model, "state", side, range(len(model.names)))
        start = started(machine, parameters, input_groups(model, len(parameters.groups)))
        return Halting(parameters, machine, start, claim.time)

    def _equivalence(self, claim: Equivalent) -> ClaimSystem:
        try:
            pairing = pair(self._models[0], self._models[1], claim.by_name)
        except PairingError as error:
            raise Rejected(str(error)) from None
        aig, stored = Aig(), self._facts.alignment
        parameters = Parameters(aig, pairing.domain, len(pairing.left.inputs))
        machines = [
            self._machine(aig, model, role, side, model.output_cone)
            for model, role, side in zip(
                self._models, ("left", "right"), self._facts.sides, strict=True
            )
        ]
        starts = [
            started(x, parameters, y.inputs) for x, y in zip(machines, pairing.sides, strict=True)
        ]
        if isinstance(stored, int):
            return StallingSystem(parameters, machines, starts, pairing, stored, claim.first)
        if not isinstance(stored, StoredAlignment):
            raise Rejected("it does not say how the two sides keep time")
        alignment = Alignment(stored.start, stored.step, stored.early, stored.slots)
        if (
            not alignment.is_orderly()
            or max(*alignment.start, *alignment.step) > MAX_UNROLLED_ROUNDS
        ):
            raise Rejected(f"its pairs of rounds are out of order, or past {MAX_UNROLLED_ROUNDS:,}")
        return Aligned(parameters, machines, starts, pairing, alignment)

    def _arithmetic(self, claim: Computes) -> ClaimSystem:
        (program,), (side,) = self._models, self._facts.sides
        if not isinstance(program, Program | ScProgram):
            raise Rejected("its file is no program")
        task = read_task(
            claim.operation, claim.system, claim.rounding, claim.raw, claim.function, program, []
        )
        operands = Operands(task.arithmetic, task.form, task.plan.input_count)
        aig, parameters = operands.aig, operands.parameters
        if blocks := self._blocks(side, task.arithmetic):
            lowering = OneHotLowering(aig, Form(task.form.system), blocks)
            expected = lowering.result(task.plan, operands.forms)
        else:
            expected = operands.expected(task.plan)
        machine = self._machine(aig, program, "state", side, range(len(program.names)))
        start = started(machine, parameters, input_groups(program, task.plan.input_count))
        return Halting(parameters, machine, start, claim.time, expected)

    def _machine(
        self, aig: Aig, model: Model, role: str, side: FileFacts, followed: Collection[int]
    ) -> SymbolicModel:
        variables = {name: at for at, name in enumerate(model.names)}
        for name in {*side.wires, *side.values} - variables.keys():
            raise Rejected(f"{model.source} has no variable `{name}`")
        if isinstance(model, Program | ScProgram) and not side.values:
            return SymbolicProgram(aig, model, role, followed, {variables[x] for x in side.wires})
        if not isinstance(model, Network) or side.wires or (side.values and side.lemmas):
            raise Rejected(f"the facts about {model.source} do not go together")
        lists = {variables[name]: listed_members(model, name, x) for name, x in side.values.items()}
        return SymbolicNetwork(
            aig, model, role, followed, lists, self._blocks(side, model.arithmetic)
        )

    def _blocks(self, side: FileFacts, arithmetic: Arithmetic) -> Blocks | None:
        @cache
        def block_of(operation: Operation) -> Block:
            if (key := lemma_key(operation)) not in side.lemmas:
                raise Rejected(f"it has no lemma for `{key}`")
            block, _ = read_block(side.lemmas[key], f"the lemma for `{key}`")
            self.lemmas.append(lemma(arithmetic, operation, block).obligation)
            return block

        return block_of if side.lemmas else None


def input_groups(model: Model, count: int) -> list[tuple[int, ...]]:
    width = len(model.inputs) // max(count, 1)
    return [model.inputs[at * width : (at + 1) * width] for at in range(count)]


def listed_members(network: Network, name: str, spelled: list[str]) -> list[Number]:
    values = [number_of(name, each) for each in spelled]
    if not values or len(set(values)) < len(values) or any(x not in network.system for x in values):
        raise Rejected(f"the values of `{name}` are not distinct members of {network.system}")
    return values
