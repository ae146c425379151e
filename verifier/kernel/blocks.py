"""The kind `blocks`: a program with blocks keeps pace with a network.

Why it is sound. A lemma says that a block without a cycle gives the form of its plan's result on
the forms of any members, so what `calls` knows of a round is true of the flat copy. The invariant
is that at the start of a step each row holds the form of its node, the `equal` nodes are equal, and
the clock is where it was after the opening. It is checked after the opening, and after a step that
starts from it. In both, the two sides print alike in the paired rounds, and in no other.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Literal

from bnlogic.aig.aig import FALSE, TRUE
from bnlogic.aig.formulas import lower_formula
from bnlogic.hierarchy.definition import Definition
from bnlogic.hierarchy.program import Hierarchy
from bnlogic.models import formula
from bnlogic.models.attention import NEVER, RELATIONS, Schedule
from bnlogic.models.base import Model
from bnlogic.models.dataflow import Applied, Indicator, Origin, OriginValue
from bnlogic.models.network import Network
from bnlogic.models.normal_terms import NormalTerms
from bnlogic.models.operations import (
    Add,
    Compare,
    Constant,
    Multiply,
    Operand,
    Operation,
    Plan,
    Select,
    Step,
)
from bnlogic.models.pairing import Kind, PairingError, Side, pair
from bnlogic.numbers.forms import Form
from bnlogic.products.alignment import Alignment, RoundPair
from bnlogic.steps.combinational import combinational, number_count
from bnlogic.steps.skeleton import Skeleton
from verifier.errors import Rejected
from verifier.formats.arguments.inputs import number_of
from verifier.formats.certificate import (
    Certificate,
    Equivalent,
    Fact,
    Record,
    StoredAlignment,
    Whole,
)
from verifier.kernel.calls import Bits, CallRounds
from verifier.kernel.derivation import Derivation, derived
from verifier.kernel.kind import Obligation
from verifier.kernel.operations import plan_lemma

_MAX_PROGRAM_ROUNDS, _MAX_NETWORK_ROUNDS, _MAX_LOOSE_SYMBOLS = 4 * 10**6, 256, 10**8


class StoredStep(Record, frozen=True):
    operation: Literal["add", "mul", "select", "compare"]
    operands: list[Whole | str]
    # Each is a relation and a number. A comparison has one, and no number if it has two operands.
    conditions: list[tuple[str, str | None]] = []


class StoredPlan(Record, frozen=True):
    steps: list[StoredStep]
    result: Whole | str


class Blocks(Fact, frozen=True, tag="blocks"):
    plans: dict[str, StoredPlan]
    derivations: dict[str, Derivation]
    timing: StoredAlignment
    round: Whole
    rows: list[tuple[Whole, list[Whole]]]
    equal: list[tuple[Whole, Whole]]


def obligations(certificate: Certificate[Blocks], models: list[Model]) -> list[Obligation]:
    facts, claim = certificate.facts, certificate.claim
    assert isinstance(claim, Equivalent)
    try:
        pairing = pair(models[0], models[1], claim.by_name)
    except PairingError as error:
        raise Rejected(str(error)) from None
    ours, theirs = sorted(pairing.sides, key=lambda side: side.form is None)
    program, network = ours.model, theirs.model
    if (
        pairing.kind is not Kind.IN_S
        or not isinstance(program, Hierarchy)
        or not isinstance(network, Network)
    ):
        raise Rejected("its files are not a program with blocks and a network in its numbers")
    form, lemmas = Form(network.system), list[Obligation]()
    plans, delays = dict[Definition, Plan](), dict[Definition, int]()
    for block in program.top.definitions()[:-1]:
        if block.name in facts.plans:
            if block.size > _MAX_LOOSE_SYMBOLS:
                raise Rejected(f"block `{block.name}` is too large for a lemma")
            count, function = number_count(block, form.width), combinational(block)
            if count is None or function is None:
                raise Rejected(f"block `{block.name}` has a cycle, or takes no whole numbers")
            plans[block], delays[block] = (
                _plan(facts.plans[block.name], count, network),
                function.delay,
            )
            lemma = plan_lemma(network.arithmetic, form, plans[block], function.block, block.name)
            lemmas += derived(lemma.obligation, facts.derivations.get(block.name))
    if program.top.loose_size(plans) > _MAX_LOOSE_SYMBOLS:
        raise Rejected("too much of the program is in no block that has a plan")
    skeleton = Skeleton(program, delays, form.width)
    return [_Wiring(facts, ours, theirs, network, skeleton, plans).obligation(), *lemmas]


def _plan(stored: StoredPlan, count: int, network: Network) -> Plan:
    steps: list[Step] = []

    def operand(given: int | str) -> Operand:
        if isinstance(given, int) and given < count + len(steps):
            return given
        if isinstance(given, str) and (member := number_of("a plan", given)) in network.system:
            return Constant(member)
        raise Rejected(f"a plan has the operand {given}, which is no member and no earlier value")

    for each in stored.steps:
        operation, operands = _operation(each), tuple(map(operand, each.operands))
        is_alone = len(stored.steps) == 1 and stored.result == count
        if len(operands) != operation.arity or (isinstance(operation, Compare) and not is_alone):
            raise Rejected("a step of a plan has the wrong operands, or compares among others")
        steps.append(Step(operation, operands))
    return Plan(count, tuple(steps), operand(stored.result))


def _operation(step: StoredStep) -> Operation:
    tests = [(x, None if y is None else number_of("a plan", y)) for x, y in step.conditions]
    if all(relation in RELATIONS for relation, _ in tests):
        if step.operation == "compare" and len(tests) == 1:
            return Compare(*tests[0])
        if step.operation == "select" and tests and all(y is not None for _, y in tests):
            return Select(tuple((x, y or 0) for x, y in tests))
        if step.operation in ("add", "mul") and not tests:
            return Add() if step.operation == "add" else Multiply()
    raise Rejected(f"`{step.operation}` has the wrong conditions")


class _Wiring:
    def __init__(
        self,
        facts: Blocks,
        ours: Side,
        theirs: Side,
        network: Network,
        skeleton: Skeleton,
        plans: Mapping[Definition, Plan],
    ) -> None:
        self._facts, self._ours, self._theirs, self._skeleton = facts, ours, theirs, skeleton
        self._terms, self._width = NormalTerms(network), Form(network.system).width
        self._run, timing = CallRounds(skeleton, plans, self._terms), facts.timing
        self._pace = pace = Alignment(timing.start, timing.step, timing.early, timing.slots)
        lengths = [start + step for start, step in zip(pace.start, pace.step, strict=True)]
        if not pace.is_orderly() or facts.round > pace.start[1] or ours.model.attention.fixpoint:
            raise Rejected("its pace is out of order, or the program prints at fixed points")
        if lengths[0] > _MAX_PROGRAM_ROUNDS or lengths[1] > _MAX_NETWORK_ROUNDS:
            raise Rejected("its pace has too many rounds")
        nodes = [*(node for node, _ in facts.rows), *(x for each in facts.equal for x in each)]
        self._rows = [(node, [skeleton.place.get(x, -1) for x in row]) for node, row in facts.rows]
        ruled = range(skeleton.given.start)
        if max(nodes, default=0) >= len(network.nodes) or not all(
            len(row) == self._width and all(x in ruled for x in row) for _, row in self._rows
        ):
            raise Rejected("a row is not a node with the predicates of a form")

    def obligation(self) -> Obligation:
        facts, terms, run, program = self._facts, self._terms, self._run, self._skeleton.program
        start = {x: int(bit) for x, bit in program.initial.items()}
        for predicates, (node,) in zip(self._ours.inputs, self._theirs.inputs, strict=True):
            bits = run.bits(terms.node(node, Origin.INPUTS), self._width)
            start.update(zip(map(self._skeleton.place.__getitem__, predicates), bits, strict=True))
        wrong, state = self._stretch(start, Origin.INPUTS)
        self._check_invariant(state, Origin.INPUTS, facts.round)
        for node, other in facts.equal:
            terms.hold(node, terms.source(OriginValue(other, Origin.STATE)))
        held = {
            x: bit
            for node, row in self._rows
            for x, bit in zip(
                row, run.bits(terms.node(node, Origin.STATE), self._width), strict=True
            )
        }
        # The clock is the greatest set of constant predicates that a step gives their values back.
        ruled = enumerate(state[: self._skeleton.given.start])
        clock = {x: bit for x, bit in ruled if bit in (FALSE, TRUE) and x not in held}
        while True:
            later, state = self._stretch(
                {x: bit or 0 for x, bit in clock.items()} | held, Origin.STATE
            )
            if clock == (clock := {x: bit for x, bit in clock.items() if state[x] == bit}):
                break
        self._check_invariant(state, Origin.STATE, self._pace.step[1])
        return Obligation("the two sides print alike", run.aig, run.aig.any([wrong, later]))

    def _check_invariant(self, state: Bits, origin: Origin, round: int) -> None:
        terms, names = self._terms, self._terms.network.names
        for node, row in self._rows:
            if self._run.term([state[x] for x in row]) != terms.node(node, origin, round):
                raise Rejected(f"a row does not always hold `{names[node]}`")
        for node, other in self._facts.equal:
            if terms.node(node, origin, round) != terms.node(other, origin, round):
                raise Rejected(f"`{names[node]}` does not always equal `{names[other]}`")

    def _stretch(self, start: Mapping[int, int], origin: Origin) -> tuple[int, Bits]:
        """Whether anything goes wrong in the opening or in a step, and the next state."""
        pace, aig, wrong = self._pace, self._run.aig, list[int]()
        is_step = origin is Origin.STATE
        lengths, pairs = (pace.step, pace.slots) if is_step else (pace.start, pace.early)
        lag, partners = (pace.start[1] - self._facts.round) * is_step, dict(pairs)
        rounds = self._run.rounds(start)
        for round, state in enumerate(islice(rounds, lengths[0])):
            if round in partners:
                wrong.append(self._differs(state, (round, partners[round]), origin, lag))
            elif self._steps_with(0, round, is_step) != NEVER:
                wrong.append(TRUE if (prints := self._prints(state)) is None else prints)
        for round in set(range(lengths[1])) - set(partners.values()):
            if self._steps_with(1, round, is_step) != NEVER:
                wrong.append(self._network_prints(origin, lag + round))
        return aig.any(wrong), next(rounds)

    def _steps_with(self, side: int, round: int, is_step: bool) -> Schedule | None:
        """The steps in which a side's schedule has the round. None stands for the opening."""
        pace, schedule = self._pace, (self._ours, self._theirs)[side].model.attention.schedule
        if is_step:
            return schedule.sampled(pace.start[side] + round, pace.step[side])
        return None if schedule.next_from(round) == round else NEVER

    def _differs(self, state: Bits, rounds: RoundPair, origin: Origin, lag: int) -> int:
        steps = [self._steps_with(x, rounds[x], origin is Origin.STATE) for x in (0, 1)]
        ours, theirs = self._prints(state), self._network_prints(origin, lag + rounds[1])
        if steps[0] != steps[1] or ours is None:
            return TRUE
        shown = (self._terms.node(x, origin, lag + rounds[1]) for (x,) in self._theirs.outputs)
        aig = self._run.aig
        agrees = list(shown) == list(self._printed(state, self._ours.outputs))
        return aig.xor(ours, theirs) if agrees else aig.any([ours, theirs])

    def _printed(self, state: Bits, numbers: Sequence[Sequence[int]]) -> Iterator[int | None]:
        return (self._run.term([state[self._skeleton.place[x]] for x in each]) for each in numbers)

    def _prints(self, state: Bits) -> int | None:
        condition = self._skeleton.program.attention.condition
        return self._run.evaluate(condition or (formula.TRUE,), state)

    def _network_prints(self, origin: Origin, round: int) -> int:
        known = self._terms.definitions[condition := self._terms.condition(origin, round)]
        if isinstance(known, Applied) and isinstance(known.operation, Indicator):
            tests = [self._run.bits(x, 1)[0] for x in known.operands]
            return lower_formula(self._run.aig, known.operation.code, tests)
        return self._run.bits(condition, 1)[0]
