"""A network beside one step of a program, and the guesses at which gates hold which values."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, cached_property
from typing import NamedTuple

from bnlogic.models.dataflow import Applied, Dataflow, Origin, OriginValue
from bnlogic.models.network import Network
from bnlogic.models.pairing import Pairing, Side
from bnlogic.models.program import Program
from bnlogic.models.round_plans import plan_of
from bnlogic.numbers.forms import Form
from bnlogic.onehot.blocks import step_names
from bnlogic.reference.codes import NOT_ZERO, Code, Codebook, form_codes
from bnlogic.steps.step import Print, ProgramStep
from verifier.checks.equivalence.translation.samples import MemberSampler
from verifier.checks.equivalence.translation.scopes import Reference, Scopes
from verifier.formats.names import quoted


class Translation:
    """A network and its supposed translation, with all that does not depend on where the program's
    steps begin.
    """

    def __init__(self, pairing: Pairing) -> None:
        self.pairing = pairing
        self.program_side: Side
        self.program_side, self.network_side = sorted(pairing.sides, key=lambda x: x.form is None)
        assert isinstance(self.program_side.model, Program)
        assert isinstance(self.network_side.model, Network)
        self.program: Program = self.program_side.model
        self.network: Network = self.network_side.model
        self.nodes = sorted(self.network.output_cone)
        self.form = Form(self.network.system)
        self.form_of = cache(self.form.encode)
        self.form_codes = form_codes(self.form)
        self.dataflow = Dataflow(self.network)
        self.scopes, self.codebook = Scopes(self.dataflow), Codebook(self.network.system)
        self.reference = Reference(self.network.arithmetic)
        self._step_names = cache(lambda node: step_names(plan_of(self.network, node)))
        # Claims that a gate is constant are about this value, since they are about none.
        self.nothing = self.dataflow.constant(0)

    @cached_property
    def samples(self) -> MemberSampler:
        return MemberSampler(self.reference)

    def inputs(self) -> Iterator[tuple[int, Sequence[int]]]:
        """Each input node, with the predicates that get its form."""
        pairs = zip(self.network_side.inputs, self.program_side.inputs, strict=True)
        return ((node, predicates) for (node,), predicates in pairs)

    def state(self, node: int) -> int:
        return self.dataflow.node(node, Origin.STATE)

    def place_of(self, value: int) -> tuple[int, str]:
        """The node that computes a value, and the name of that step, such as mul2."""
        node, step, _, _ = self.dataflow.places[value]
        return node, self._step_names(node)[step]

    def name_of(self, value: int) -> str:
        definition = self.dataflow.definitions[value]
        if value in self.dataflow.places and isinstance(definition, Applied):
            node, name = self.place_of(value)
            return f"{name} of {quoted(self.network.names[node])}"
        if isinstance(definition, OriginValue):
            return f"the bits of {quoted(self.network.names[definition.node])}"
        return "the attention" if isinstance(definition, Applied) else "a constant"

    def shown(self, printing: Print) -> list[tuple[int, int, Code]]:
        """The literals of a print, each with the value that it must show and the code. The
        condition is the first.
        """
        origin = Origin.INPUTS if printing.steps is None else Origin.STATE
        bits = dict(zip(self.program.printed, printing.bits, strict=True))
        shown = [(printing.condition, self.dataflow.condition(origin, printing.round), NOT_ZERO)]
        for (node,), form in zip(self.network_side.outputs, self.program_side.outputs, strict=True):
            value = self.dataflow.node(node, origin, printing.round)
            shown += ((bits[x], value, code) for x, code in zip(form, self.form_codes, strict=True))
        return shown


class Claim(NamedTuple):
    """In every step of every run, a gate or a leaf is this code of this value."""

    value: int
    code: Code


class Claims:
    """The claims about one step. Only `axioms` and `forms` are true as they stand."""

    def __init__(self, translation: Translation, step: ProgramStep) -> None:
        self.translation, self.step = translation, step
        # The gates from this variable on were built to be compared with the program's.
        self.boundary = len(step.graph)
        self.of_gate: dict[int, list[Claim]] = defaultdict(list)
        self.of_value: dict[int, dict[int, Code]] = defaultdict(dict)
        # By value: gates outside its operation that are taken to be constant within it.
        self.quiet: dict[int, dict[int, int]] = defaultdict(dict)
        # For a source, leaves that are claimed to be its form. For an operation, what its one-hot
        # block gives on the forms of its operands.
        self.forms: dict[int, list[int]] = {}
        # Leaves that are no register, and stand for a bit of a value by definition.
        self.axioms: set[tuple[int, Claim]] = set()
        for node, predicates in translation.inputs():
            value = translation.dataflow.node(node, Origin.INPUTS)
            self.set_form(value, [step.inputs[x] for x in predicates])
            self.axioms.update(self.form_claims(value))

    def form_claims(self, value: int) -> Iterator[tuple[int, Claim]]:
        is_bit = self.translation.dataflow.is_bit(value)
        codes = [NOT_ZERO] if is_bit else self.translation.form_codes
        for literal, code in zip(self.forms[value], codes, strict=True):
            yield literal >> 1, Claim(value, code.flipped(literal & 1))

    def set_form(self, value: int, literals: list[int]) -> None:
        self.forms[value] = literals
        self.replace(value, {x: claim.code for x, claim in self.form_claims(value) if x})

    def replace(self, value: int, codes: Mapping[int, Code]) -> None:
        for variable, code in self.of_value[value].items():
            self.of_gate[variable].remove(Claim(value, code))
        self.of_value[value] = dict(codes)
        for variable, code in codes.items():
            self.of_gate[variable].append(Claim(value, code))

    def replace_at(self, variable: int, claims: Sequence[Claim]) -> None:
        """Replace the claims about a gate. The new ones must be about different values."""
        for value, _ in self.of_gate[variable]:
            del self.of_value[value][variable]
        self.of_gate[variable] = list(claims)
        for value, code in claims:
            self.of_value[value][variable] = code

    def following(self, node: int) -> int:
        """The node's value at the start of the next step."""
        return self.translation.dataflow.node(node, Origin.STATE, self.step.stride)

    def first(self, node: int) -> int:
        """The node's value at the start of the first step."""
        return self.translation.dataflow.node(node, Origin.INPUTS, self.step.start)

    def targets(self) -> list[int]:
        """The values that the program has to compute in its opening and in a step."""
        translation, step = self.translation, self.step
        shown = [x for each in (*step.early, *step.prints) for _, x, _ in translation.shown(each)]
        nodes = translation.nodes if step.registers else []
        return list({*shown, *map(self.first, nodes), *map(self.following, nodes)})
