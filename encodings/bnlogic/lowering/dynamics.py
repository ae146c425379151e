"""One model's dynamics, and the way back from bits to its values."""

from collections.abc import Sequence

from bnlogic.aig import words
from bnlogic.aig.aig import FALSE, TRUE, Aig, Circuit
from bnlogic.aig.dynamics import Dynamics
from bnlogic.aig.transition import Latches
from bnlogic.lowering.inputs import Parameters
from bnlogic.lowering.network import NetworkCircuit
from bnlogic.lowering.program import lower_program
from bnlogic.lowering.value_sets import exact_sets
from bnlogic.models.attention import ALWAYS, Every
from bnlogic.models.base import Model
from bnlogic.models.conditions import Condition
from bnlogic.models.domains import (
    Assumption,
    Forms,
    flat,
    start_count,
    start_domain,
)
from bnlogic.models.network import Network
from bnlogic.models.program import BooleanModel
from bnlogic.models.self_feeding import SelfFeedingCircuit
from bnlogic.numbers.system import Number
from bnlogic.reference.comparisons import Symbolic, lower_condition


class LoweredModel:
    def __init__(self, model: Model, assumption: Assumption | None = None) -> None:
        self.model, self.aig = model, Aig()
        domain, count = start_domain(model)
        self.parameters = Parameters(self.aig, domain, count, assumption)
        coding, groups, self._network = self.parameters.coding, self.parameters.groups, None
        if isinstance(model, Network):
            numbers = [coding.number(self.aig, group, model.numbers) for group in groups]
            inputs = dict(zip(model.inputs, numbers, strict=True))
            self._network = NetworkCircuit(
                self.aig, model, exact_sets(model, coding.values), inputs
            )
            self.machine = self._network.machine
        else:
            assert isinstance(model, BooleanModel)
            bits = [bit for group in groups for bit in coding.form(self.aig, group)]
            self.machine = lower_program(
                self.aig, model, dict(zip(model.inputs, bits, strict=True))
            )
        latches = self.machine.latches
        self.fixed = words.equal(self.aig, latches.current, latches.next)
        # A variable that is always at its initial value leaves the start states closed.
        anywhere = [0] * len(model.names)
        constant = all(x >= len(model.state_names) for x in model.derived) and all(
            not model.sources(x) and model.fire(x, anywhere) == y for x, y in model.initial.items()
        )
        # A run in an IEEE format can leave the finite numbers, which are all that an input has.
        finite = not (isinstance(model, Network) and model.arithmetic.is_ieee)
        self._closed = constant and finite and not isinstance(domain, Forms) and assumption is None
        self._keeps_starts_apart = assumption is None and all(map(model.keeps_value, model.inputs))

    def holds(self, condition: Condition) -> int:
        """The literal that the condition is true of the current state."""
        bit = self.machine.bit
        variable = self._network.symbolic if self._network else lambda x: Symbolic.of_bit(bit(x))
        return lower_condition(self.aig, condition, variable)

    def probe(self, condition: Condition, observing: bool = False) -> Circuit:
        """The condition as a circuit on the state of `dynamics`, or of `observing_dynamics`."""
        unread = self.aig.leaves(len(self.machine.outputs) if observing else 0)
        return Circuit(self.aig, [*self.machine.latches.current, *unread], [self.holds(condition)])

    def inputs(self, parameters: Sequence[int]) -> list[Number]:
        return flat(self.parameters.decode(parameters))

    def values(self, state: Sequence[int]) -> list[Number]:
        return list(state) if self._network is None else self._network.decode(state)

    def dynamics(self) -> Dynamics:
        return self._dynamics(self.machine.latches, self._closed)

    def observing_dynamics(self) -> Dynamics:
        """The dynamics with a latch for every variable, so also for a circuit's outputs. They are
        functions of the other latches, and change no count, period or time.
        """
        aig, own, outputs = self.aig, self.machine.latches, self.machine.outputs
        latches, gates = Latches(), Circuit(aig, own.current, outputs)
        latches.add(own.current, own.next, own.initial)
        latches.add(
            aig.leaves(len(outputs)), gates.build(aig, own.next), gates.build(aig, own.initial)
        )
        return self._dynamics(latches, self._closed and not outputs)

    def halting_dynamics(self) -> Dynamics:
        """A system with the same transient time and no cycle if the model halts, and with a cycle
        if not: once a run has printed out of turn, or failed to, a further latch blinks for ever.
        """
        aig, machine = self.aig, self.machine
        schedule = machine.schedule
        assert isinstance(schedule, Every)
        assert schedule.step == 1
        if schedule == ALWAYS and machine.condition == self.fixed:
            return self.dynamics()
        latches = Latches()
        latches.add(machine.latches.current, machine.latches.next, machine.latches.initial)
        countdown = aig.leaves(schedule.start.bit_length())
        lowered, due = words.subtract(aig, countdown, [TRUE])
        counted = words.masked(aig, due ^ 1, lowered)[: len(countdown)]
        latches.add(countdown, counted, words.constant(schedule.start))
        failed, blinker = aig.leaves(2)
        fails = aig.or_(failed, aig.xor(aig.and_(due, machine.condition), self.fixed))
        latches.add([failed, blinker], [fails, aig.and_(failed, blinker ^ 1)], [FALSE, FALSE])
        return self._dynamics(latches, False)

    def _dynamics(self, latches: Latches, closed: bool) -> Dynamics:
        aig, parameters = self.aig, self.parameters
        canonical = aig.all(parameters.coding.is_canonical(aig, x) for x in parameters.groups)
        canonical = aig.and_(canonical, parameters.meet_assumption)
        return Dynamics(
            Circuit(aig, parameters.leaves, latches.initial),
            Circuit(aig, parameters.leaves, [canonical]),
            Circuit(aig, latches.current, latches.next),
            parameters.samples,
            closed,
            has_bit_rules=self._network is None,
            is_netlist=isinstance(self.model, SelfFeedingCircuit),
            attractor_count=start_count(self.model) if self._keeps_starts_apart else None,
        )
