"""The induction: which claims the outputs rest on, and the window in which each is to be proved.

Assume that at the start of a step every register has its claims. A claim about a value is proved
from claims about the values that it is computed from, so by induction on the values all hold in
that step. The prints and the registers' next literals are proved from those, and the registers'
first literals in the same way from the inputs. Hence all hold in every step.
"""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field
from enum import Enum, auto

from bnlogic.aig.aig import TRUE
from bnlogic.models.dataflow import Applied, Indicator, Origin, OriginValue
from bnlogic.models.operations import Constant, Operation
from bnlogic.reference.codes import NEVER_SET, NOT_ZERO, Code
from verifier.checks.equivalence.translation.problem import Claim, Claims


class Duty(Enum):
    # A gate that a value's operation reads is constant. It may rest on earlier values.
    QUIET = auto()
    # Gates hold a value. That may rest on earlier values, and on the value's quiet gates.
    CUT = auto()
    # A print or a register gets a value. No claim of the same step rests on this.
    END = auto()


@dataclass(eq=False)
class StepObligation:
    """Each literal of `checks` is that code of `value`, if the claims in `stops` hold."""

    duty: Duty
    value: int
    checks: dict[tuple[int, Code], None] = field(default_factory=dict)
    # Where the literals' cone ends. A leaf without a claim may be anything.
    stops: dict[int, Claim | None] = field(default_factory=dict)
    gates: set[int] = field(default_factory=set)

    @property
    def key(self) -> Hashable:
        """Obligations with one key state the same."""
        return self.value, frozenset(self.checks), frozenset(self.stops.items())


class Induction:
    def __init__(self, claims: Claims) -> None:
        self._claims, self._translation = claims, claims.translation
        self._dataflow = claims.translation.dataflow
        self._registers = defaultdict(list)
        for register in claims.step.registers.values():
            self._registers[register.leaf >> 1].append(register)
        self._obligations: dict[tuple[Duty, int, int], StepObligation] = {}
        # The values that rest on the lemma of their one-hot block.
        self.hashed: set[int] = set()
        # The claims about registers that the induction assumes.
        self.invariant: set[tuple[int, Claim]] = set()
        self._pending: list[tuple[Duty, int, Claim]] = []
        self._met: set[tuple[Duty, int, Claim]] = set()
        self._forms: dict[int, set[tuple[int, Claim]]] = {}
        for printing in (*claims.step.early, *claims.step.prints):
            for literal, value, code in self._translation.shown(printing):
                self._end(literal, value, code)
        while self._pending:
            self._discharge(*self._pending.pop())

    @property
    def obligations(self) -> list[StepObligation]:
        return list(self._obligations.values())

    @property
    def lemmas(self) -> set[Operation]:
        definitions = (self._dataflow.definitions[value] for value in self.hashed)
        operations = (x.operation for x in definitions if isinstance(x, Applied))
        return {each for each in operations if not isinstance(each, Indicator)}

    def _need(self, duty: Duty, variable: int, claim: Claim) -> None:
        if (key := (duty, variable, claim)) not in self._met:
            self._met.add(key)
            self._pending.append(key)

    def _end(self, literal: int, value: int, code: Code) -> None:
        variable, claim = literal >> 1, Claim(value, code.flipped(literal & 1))
        is_claimed = claim in self._claims.of_gate.get(variable, ()) or self._is_form(
            variable, claim
        )
        if is_claimed and not code.is_constant:
            self._need(Duty.CUT, variable, claim)
        elif literal > TRUE or literal != self._known_bit(value, code):
            self._need(Duty.END, variable, claim)

    def _known_bit(self, value: int, code: Code) -> int | None:
        if code.is_constant:
            return code.at_zero
        definition, codes = self._dataflow.definitions[value], self._translation.form_codes
        if not isinstance(definition, Constant):
            return None
        if code == NOT_ZERO:
            return int(definition.member != 0)
        at = code.feature // 2 - 1
        return (
            self._translation.form_of(definition.member)[at]
            if codes[at : at + 1] == [code]
            else None
        )

    def _is_form(self, variable: int, claim: Claim) -> bool:
        if claim.value in self._claims.forms and claim.value not in self._forms:
            self._forms[claim.value] = set(self._claims.form_claims(claim.value))
        return (variable, claim) in self._forms.get(claim.value, ())

    def _discharge(self, duty: Duty, variable: int, claim: Claim) -> None:
        value, definition = claim.value, self._dataflow.definitions[claim.value]
        if duty is Duty.CUT and not isinstance(definition, Applied):
            self._assume(variable, claim)
        elif duty is Duty.CUT and self._is_form(variable, claim):
            if value not in self.hashed:
                self.hashed.add(value)
                for operand in self._dataflow.operands(value):
                    if not self._dataflow.is_constant(operand):
                        for each in self._claims.form_claims(operand):
                            self._need(Duty.CUT, *each)
        else:
            # A constant has a window of its own, since it belongs to no operation.
            key = duty, value, variable if claim.code.is_constant else 0
            obligation = self._obligations.setdefault(key, StepObligation(duty, value))
            obligation.checks[2 * variable, claim.code] = None
            self._cut(obligation, variable)

    def _assume(self, leaf: int, claim: Claim) -> None:
        """A claim about a leaf is part of the invariant, unless it is the leaf's definition."""
        if leaf not in self._registers:
            if (leaf, claim) not in self._claims.axioms:
                raise AssertionError("a claim about an input is not its definition")
            return
        self.invariant.add((leaf, claim))
        first = following = claim.value
        if not claim.code.is_constant:
            source = self._dataflow.definitions[claim.value]
            assert isinstance(source, OriginValue)
            assert source.origin is Origin.STATE
            first, following = self._claims.first(source.node), self._claims.following(source.node)
        for register in self._registers[leaf]:
            self._end(register.first, first, claim.code)
            self._end(register.following, following, claim.code)

    def _cut(self, obligation: StepObligation, root: int) -> None:
        """Follows a gate's cone down to the claims that the obligation may rest on."""
        claims, duty, value = self._claims, obligation.duty, obligation.value
        operands, earlier, pending = (
            claims.step.graph.operands,
            self._dataflow.ancestors(value),
            [root],
        )
        is_constant_end = duty is Duty.END and value == self._translation.nothing
        quiet = claims.quiet.get(value, {}) if duty is Duty.CUT else {}
        while pending:
            variable = pending.pop()
            if not variable or variable in obligation.gates or variable in obligation.stops:
                continue
            known = claims.of_gate.get(variable, ())
            usable = [
                x
                for x in known
                if x.value in earlier or is_constant_end or (duty is Duty.END and x.value == value)
            ]
            if usable or not operands[variable]:
                # Of a leaf any claim will do, since those are assumed.
                usable = usable or [x for x in known if not self._dataflow.operands(x.value)]
                claim = obligation.stops[variable] = max(
                    usable, key=lambda x: x.value, default=None
                )
                if claim is not None:
                    self._need(Duty.CUT, variable, claim)
            elif variable in quiet:
                claim = obligation.stops[variable] = Claim(
                    value, NEVER_SET.flipped(quiet[variable])
                )
                self._need(Duty.QUIET, variable, claim)
            else:
                obligation.gates.add(variable)
                pending += (literal >> 1 for literal in operands[variable])
