"""A model's rounds on literals: the plain simulator, for all inputs at once."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from bnlogic.aig import words
from bnlogic.aig.aig import TRUE, Aig
from bnlogic.aig.formulas import lower_formula
from bnlogic.aig.words import Word
from bnlogic.lowering.plan import Blocks, OneHotLowering
from bnlogic.models.attention import NodeValue
from bnlogic.models.base import Model
from bnlogic.models.formula import Formula, atoms
from bnlogic.models.network import Network
from bnlogic.models.program import Program
from bnlogic.models.round_plans import plan_of
from bnlogic.models.sc import ScProgram
from bnlogic.numbers.forms import Form
from bnlogic.numbers.system import Number
from bnlogic.reference import conversions
from bnlogic.reference.floats import Float
from bnlogic.reference.values import SymbolicValue, ValueCircuits, choice

# A variable that is missing may have any value.
State = dict[int, Word]


class SymbolicRound(NamedTuple):
    state: State
    following: State


class SymbolicModel(ABC):
    def __init__(
        self, aig: Aig, model: Model, role: str, followed: Collection[int], wires: set[int]
    ) -> None:
        """Whatever a `followed` variable reads is followed too."""
        self.aig, self.model, self._role, self._wires = aig, model, role, wires
        self._followed = set(followed)
        self.stored = sorted(self._followed - wires)
        # Literals that are true in every real run, and literals that show a fact to be false.
        self.assumed: list[int] = []
        self.broken: list[int] = []

    def start(self, inputs: Mapping[int, SymbolicValue]) -> State:
        initial = self.model.initial
        return {
            x: self.store(x, inputs[x] if x in inputs else {initial[x]: TRUE}) for x in self.stored
        }

    def labelled(self, state: State) -> dict[str, int]:
        return {
            label: bit
            for x in self.stored
            for label, bit in zip(self.labels(x), state[x], strict=True)
        }

    def state_of(self, bits: Mapping[str, int]) -> State:
        return {x: [bits[label] for label in self.labels(x)] for x in self.stored}

    def rounds(self, state: State) -> Iterator[SymbolicRound]:
        # A rule fires again if a source has changed, which a wire may have done unseen.
        readers, stale = self.model.readers, self._followed
        restless = {reader for x in self._wires for reader in readers[x]} - self._wires
        while True:
            fired = ((x, self._fire(x, state)) for x in sorted(stale))
            changes = {x: bits for x, bits in fired if bits is not None and bits != state.get(x)}
            following = state | changes
            yield SymbolicRound(state, following)
            state = following
            stale = restless.union(*(readers[x] for x in changes)) & self._followed

    def is_fixed(self, round: SymbolicRound) -> int:
        state, following = round
        moving = (x for x in sorted(self._followed) if x not in state or state[x] != following[x])
        return self.aig.all(
            words.equal(self.aig, self.bits(state, x), self.bits(following, x)) for x in moving
        )

    def meets_condition(self, round: SymbolicRound) -> int:
        attention = self.model.attention
        if attention.fixpoint:
            return self.is_fixed(round)
        return (
            TRUE if attention.condition is None else self._holds(attention.condition, round.state)
        )

    def bits(self, state: State, variable: int) -> Word:
        return state[variable] if variable in state else [self.aig.leaf()]

    def label(self, variable: int) -> str:
        return f"{self._role}:{self.model.names[variable]}"

    @abstractmethod
    def labels(self, variable: int) -> list[str]: ...

    @abstractmethod
    def store(self, variable: int, value: SymbolicValue) -> Word: ...

    @abstractmethod
    def is_bit(self, state: State, variable: int, bit: int) -> int:
        """Whether the variable is 1 and the literal true, or 0 and the literal false."""

    @abstractmethod
    def _fire(self, variable: int, state: State) -> Word | None: ...

    @abstractmethod
    def _holds(self, condition: Formula, state: State) -> int: ...


class SymbolicProgram(SymbolicModel):
    model: Program | ScProgram

    def start(self, inputs: Mapping[int, SymbolicValue]) -> State:
        values = dict(inputs)
        if isinstance(self.model, ScProgram):
            propositions = {x: self.store(x, value)[0] for x, value in inputs.items()}
            for variable, clause in self.model.terminal.items():
                bit = lower_formula(self.aig, clause, propositions)
                values[variable] = {0: bit ^ 1, 1: bit}
        return super().start(values)

    def labels(self, variable: int) -> list[str]:
        return [self.label(variable)]

    def store(self, variable: int, value: SymbolicValue) -> Word:
        assert not isinstance(value, Float)
        return [value[1] if 1 in value else value[0] ^ 1]

    def is_bit(self, state: State, variable: int, bit: int) -> int:
        return words.equal(self.aig, self.bits(state, variable), [bit])

    def _fire(self, variable: int, state: State) -> Word | None:
        rule = self.model.rules[variable]
        if variable in self._wires and not state.keys() >= atoms(rule):
            return None
        return [self._holds(rule, state)]

    def _holds(self, condition: Formula, state: State) -> int:
        literals = {x: self.bits(state, x)[0] for x in atoms(condition)}
        return lower_formula(self.aig, condition, literals)


class SymbolicNetwork(SymbolicModel):
    """A node is the position of its value in its list, or without a list its one-hot form."""

    model: Network

    def __init__(
        self,
        aig: Aig,
        network: Network,
        role: str,
        followed: Collection[int],
        lists: Mapping[int, list[Number]],
        blocks: Blocks | None,
    ) -> None:
        """Lists hold distinct members. With `blocks` there is none."""
        super().__init__(aig, network, role, followed, set())
        self.values, self._form = ValueCircuits(aig, network.arithmetic), Form(network.system)
        self._lists = lists
        self._one_hot = blocks and OneHotLowering(aig, self._form, blocks)

    def _width(self, node: int) -> int:
        return (
            (len(self._lists[node]) - 1).bit_length() if node in self._lists else self._form.width
        )

    def labels(self, variable: int) -> list[str]:
        return [f"{self.label(variable)}:{at}" for at in range(self._width(variable))]

    def state_of(self, bits: Mapping[str, int]) -> State:
        state = super().state_of(bits)
        for node in state.keys() - self._lists.keys():
            self._assume_form(state[node])
        return state

    def value(self, state: State, node: int) -> SymbolicValue:
        if (listed := self._lists.get(node)) is None:
            return self._member(state[node])
        cases = words.one_hot(self.aig, state[node], len(listed))
        return choice(self.aig, zip(listed, cases, strict=True))

    def form(self, state: State, node: int) -> Word:
        listed = node in self._lists
        return self.values.one_hot_form(self.value(state, node)) if listed else state[node]

    def store(self, variable: int, value: SymbolicValue) -> Word:
        if (listed := self._lists.get(variable)) is None:
            return self.values.one_hot_form(value)
        hits = [self.values.against(value, "==", each) for each in listed]
        if isinstance(value, Float):
            self.broken.append(self.aig.any(hits) ^ 1)
        else:
            self.broken += [literal for each, literal in value.items() if each not in listed]
        width = self._width(variable)
        codes = (words.constant(at, width) for at in range(len(listed)))
        return words.select(self.aig, hits, codes, width)

    def is_bit(self, state: State, variable: int, bit: int) -> int:
        return self.values.compare(self.value(state, variable), "==", {0: bit ^ 1, 1: bit})

    def _member(self, form: Word) -> Float:
        return conversions.member_of_form(self.values.digit_floats, form)

    def _assume_form(self, bits: Word) -> Word:
        self.assumed.append(
            words.equal(self.aig, bits, self.values.one_hot_form(self._member(bits)))
        )
        return bits

    def _fire(self, variable: int, state: State) -> Word:
        neuron, sources = self.model.nodes[variable]
        if self._one_hot:
            plan = plan_of(self.model, variable)
            return self._assume_form(self._one_hot.result(plan, [state[x] for x in sources]))
        operands = [self.value(state, source) for source in sources]
        return self.store(variable, self.values.neuron(neuron, operands))

    def _holds(self, condition: Formula, state: State) -> int:
        def operand(side: NodeValue | Number) -> SymbolicValue:
            return self.value(state, side.node) if isinstance(side, NodeValue) else {side: TRUE}

        tests = [
            self.values.compare(operand(each.left), each.relation, operand(each.right))
            for each in self.model.attention.comparisons
        ]
        return lower_formula(self.aig, condition, tests)
