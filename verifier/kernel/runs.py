"""The runs of one model as a start state and a step on bits, for the claims about all of them."""

from collections.abc import Collection, Mapping, Sequence

from bnlogic.aig.aig import TRUE, Aig, Circuit
from bnlogic.aig.formulas import lower_block
from bnlogic.lowering.inputs import Parameters
from bnlogic.models.base import Model
from bnlogic.models.conditions import Condition
from bnlogic.models.domains import Forms, Members, start_domain
from bnlogic.models.network import Network
from bnlogic.models.program import Program
from bnlogic.models.sc import ScProgram
from bnlogic.numbers.system import Number
from bnlogic.reference.comparisons import Symbolic, lower_condition
from verifier.errors import InputError, Rejected
from verifier.formats.arguments.conditions import read_condition
from verifier.formats.arguments.input_sets import with_nearest_members
from verifier.formats.arguments.inputs import number_of
from verifier.formats.certificate import read_block
from verifier.kernel.induction import input_groups, listed_members, literal_of
from verifier.kernel.symbolic import SymbolicModel, SymbolicNetwork, SymbolicProgram
from verifier.kernel.systems import Labelled, started


class Runs:
    """The run of an input that is `admitted` begins in `start` and goes from each `state` to
    `following`. That holds unless `broken_at_start` or `broken` is true on the way: they say that a
    node has left its list of `values`.
    """

    def __init__(
        self,
        model: Model,
        assume: str | None,
        values: Mapping[str, list[str]],
        cone: Collection[int] | None = None,
    ) -> None:
        """With a `cone`, a state has only those variables. They must read no others."""
        self.model, self.aig = model, Aig()
        aig, followed = self.aig, range(len(model.names)) if cone is None else cone
        self.machine = machine = _symbolic(aig, model, followed, values)
        self.parameters = parameters = Parameters(aig, *start_domain(model))
        self._assumption = _assumption(model, assume)
        self.admitted = lower_condition(aig, self._assumption, parameters.symbolic().__getitem__)
        groups = input_groups(model, len(parameters.groups))
        self.start = machine.labelled(started(machine, parameters, groups))
        self.broken_at_start = self._broken()
        self.state = {label: aig.leaf() for label in self.start}
        self.round = next(machine.rounds(machine.state_of(self.state)))
        self.following = machine.labelled(self.round.following)
        self.broken = self._broken()

    def _broken(self) -> int:
        literal = self.aig.any(self.machine.broken)
        self.machine.broken.clear()
        return literal

    def holds(self, condition: Condition) -> int:
        """Whether the condition is true of `state`."""
        machine, state = self.machine, self.round.state

        def variable(at: int) -> Symbolic:
            if isinstance(machine, SymbolicNetwork):
                return Symbolic(machine.value(state, at), machine.values)
            return Symbolic.of_bit(state[at][0])

        return lower_condition(self.aig, condition, variable)

    def on_state(self, literals: Sequence[int]) -> Circuit:
        return Circuit(self.aig, list(self.state.values()), literals)

    def bits_of(self, state: Sequence[Number]) -> list[int]:
        """A state's bits, as constants. Its values must be members of the model's system."""
        machine = self.machine
        bits = machine.labelled({at: machine.store(at, {x: TRUE}) for at, x in enumerate(state)})
        if self._broken():
            raise Rejected("a state has a value that is not in its node's list")
        return list(bits.values())

    def read_input(self, text: str) -> list[Number]:
        """Raises Rejected unless the text is an input of the model that is admitted."""
        given, (domain, _) = numbers_in(text), start_domain(self.model)
        if isinstance(domain, Members):
            is_input = all(map(domain.has, given))
        else:
            is_input = set(given) <= {0, 1}
        is_input = is_input and len(given) == len(self.model.inputs)
        if is_input and isinstance(domain, Forms):
            form = domain.form
            groups = (given[at : at + form.width] for at in range(0, len(given), form.width))
            is_input = all(form.decode(group) is not None for group in groups)
        if not is_input or not self._assumption.holds(given):
            raise Rejected(f"`{text[:60]}` is no input that the claim is about")
        return given


def _symbolic(
    aig: Aig, model: Model, followed: Collection[int], values: Mapping[str, list[str]]
) -> SymbolicModel:
    if isinstance(model, Program | ScProgram) and not values:
        return SymbolicProgram(aig, model, "state", followed, set())
    if not isinstance(model, Network) or model.arithmetic.is_ieee or values.keys() - model.names:
        raise Rejected(f"the facts do not go together with {model.source}")
    places = {name: at for at, name in enumerate(model.names)}
    lists = {places[name]: listed_members(model, name, x) for name, x in values.items()}
    return SymbolicNetwork(aig, model, "state", followed, lists, None)


def signals_of(aig: Aig, bits: Labelled, rules: str, what: str) -> list[int]:
    """The printed predicates of rules whose inputs are labels of the bits."""
    block, labels = read_block(rules, what)
    return lower_block(aig, block, [literal_of(bits, label) for label in labels])


def numbers_in(text: str) -> list[Number]:
    return [number_of("a state or an input", x) for x in text.split(",")] if text else []


def formula_on_state(flag: str, text: str | None, model: Model) -> Condition:
    places = {name: at for at, name in enumerate(model.names)}
    return Condition() if text is None else read_condition(flag, text, model, places)


def _assumption(model: Model, text: str | None) -> Condition:
    if text is None:
        return Condition()
    names = model.input_names
    condition = read_condition("--assume", text, model, {x: at for at, x in enumerate(names)})
    if not isinstance(model, Network):
        return condition
    return with_nearest_members(condition, [model.system], names, lambda x, _: InputError(x), [])
