"""What the commands return. Fields that start with an underscore serve the reports only."""

import warnings
from dataclasses import dataclass, field
from decimal import Decimal
from enum import IntEnum, StrEnum
from fractions import Fraction
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING, Any, Self

from verifier.errors import NotProved

if TYPE_CHECKING:
    from verifier.api.model import Model

# A bit or a number, exactly. Bits that should be a number's one-hot form, and are not, are a
# string such as "0b100110". An infinity, NaN or negative zero is good for `float` and `str` only.
Value = Fraction | int | str


class LongCount(int):
    """An int that can be shown whatever its length. Python's own refuses past 4,300 digits."""

    def __repr__(self) -> str:
        return format(self, "")

    def __format__(self, spec: str) -> str:
        is_decimal = not spec[-1:].isalpha() or spec.endswith("d")
        if is_decimal and not spec.endswith("%"):
            return format(Decimal(self), f"{spec.removesuffix('d')}f")
        return super().__format__(spec)


def showable(count: int) -> int:
    """A plain int wherever that will do. No host can set Python's limit below 640 digits."""
    return LongCount(count) if count.bit_length() > 2000 else count


class _Counts:
    """A result whose whole numbers may have any length."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if isinstance(value, int):
                object.__setattr__(self, name, showable(value))
            elif name in ("by_period", "settled") and value:
                object.__setattr__(self, name, {showable(x): showable(y) for x, y in value.items()})


class Verdict(StrEnum):
    PROVED = "proved"
    REFUTED = "refuted"
    UNKNOWN = "unknown"


class Status(IntEnum):
    """An exit status."""

    PROVED = 0
    REFUTED = 1
    BAD_INPUT = 2
    UNKNOWN = 3
    FAULT = 4


def _report(module: str) -> Any:
    """The reports are built on this module, and only a caller who shows a result needs them."""
    return import_module(f"verifier.reports.{module}")


class _Shown:
    """A result that prints as on the terminal, and shows itself in a notebook."""

    def __str__(self) -> str:
        return str(_report("terminal").render(self))

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))

    def _repr_html_(self) -> str:
        return str(_report("notebook").cell(self))


class _Table(_Shown):
    """A result that is a table."""

    def to_frame(self) -> Any:
        """The table as a `pandas.DataFrame`."""
        return _report("frames").frame(self)


class _Decided(_Shown):
    """A result with a `verdict`."""

    @property
    def proved(self) -> bool:
        return getattr(self, "verdict", None) is Verdict.PROVED

    def require(self) -> Self:
        """Return the result if it is proved, and else raise NotProved with its report."""
        __tracebackhide__ = True
        if not self.proved:
            raise NotProved(str(self), self)
        return self

    def __bool__(self) -> bool:
        """A result is always true. As `assert` on one that is not proved passes, that warns."""
        if not self.proved:
            verdict = getattr(self, "verdict", None) or "not proved"
            warnings.warn(
                f"a result is always true, but this one is {verdict}; "
                "test `result.proved`, or call `result.require()`",
                stacklevel=2,
            )
        return True


@dataclass(frozen=True)
class Output:
    round: int
    value: tuple[Value, ...]


@dataclass(frozen=True, kw_only=True)
class RunResult(_Table):
    # What each position of an output's `value` is called.
    printed: tuple[str, ...]
    outputs: tuple[Output, ...]
    # True if it is certain that no output follows the last one.
    silent: bool
    # With `trace`, the state in round 0, 1, 2, …
    trace: tuple[dict[str, Fraction | int], ...] | None
    notes: tuple[str, ...]
    # With `trace`, by round: the operations on the way to it whose result was rounded.
    _rounding: dict[int, list[str]] = field(default_factory=dict, repr=False)
    # With `trace`, the columns that are shown, by round. The bits of a number are one column.
    _shown: dict[int, dict[str, Value]] = field(default_factory=dict, repr=False)


@dataclass(frozen=True, kw_only=True)
class InfoResult(_Shown):
    """A program has `size` and `depth`; a network has `nodes`, `degree`, `piece_size` and
    `order`.
    """

    inputs: tuple[str, ...]
    printed: tuple[str, ...]
    # An IEEE format is its name.
    system: tuple[int, int, int] | str | None
    attention: str
    size: int | None = None
    depth: int | None = None
    nodes: int | None = None
    degree: int | None = None
    piece_size: int | None = None
    order: int | None = None
    # An AIGER circuit's `size` is its AND gates.
    latches: int | None = None
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Delay:
    """The computation delay, or a proved upper bound of it if not `exact`."""

    value: int
    exact: bool


@dataclass(frozen=True)
class Cause:
    """A line of a file that has a part in a difference, and what happened there."""

    file: str
    line: int | None
    text: str
    steps: tuple[str, ...]


@dataclass(frozen=True)
class Divergence:
    """The node at which a program first parts from a network, in that round of the network."""

    node: str
    # Such as "mul2", the node's second product. None if the fault is in no operation.
    operation: str | None
    round: int | None
    operands: tuple[Fraction | int, ...] = ()
    # The results of the network and of the program, which is None where it is no known number.
    # Without an operation they are the node's values.
    expected: Fraction | None = None
    actual: Fraction | None = None
    # A predicate that holds a wrong bit of the node, and the program's round from which it does.
    register: str | None = None
    program_round: int | None = None


@dataclass(frozen=True, kw_only=True)
class Counterexample:
    """On `input`, output number `index` is the first that differs. A side without it is None."""

    input: dict[str, Fraction | int]
    index: int
    left: Output | None
    right: Output | None
    # False if one side's silence was too long to simulate, and two engines proved it instead.
    replayed: bool
    causes: tuple[Cause, ...] = ()
    divergence: Divergence | None = None
    # For each side, the arguments of a `verify` command that shows its run.
    replay: tuple[tuple[str, ...], ...] = ()
    # For each side, the printed names and values that differ.
    _differing: tuple[tuple[tuple[str, Value], ...], ...] = field(default=(), repr=False)


@dataclass(frozen=True)
class RuleChange:
    """A variable whose rule is another function in the right model than in the left."""

    name: str
    # The two rules, their lines, and values of their variables on which they differ.
    left: str
    right: str
    lines: tuple[int | None, ...]
    state: dict[str, Fraction | int]


@dataclass(frozen=True)
class Changes:
    """How two models differ where their variables go by name. Only programs' rules are compared."""

    only_left: tuple[str, ...]
    only_right: tuple[str, ...]
    rules: tuple[RuleChange, ...]


@dataclass(frozen=True, kw_only=True)
class CheckResult(_Decided):
    # None only where no proof was asked for.
    verdict: Verdict | None
    method: str = ""
    seconds: float = 0.0
    notes: tuple[str, ...] = ()
    # With `unknown`, what is known all the same.
    established: str | None = None
    # Where the proof was stored.
    certificate: str | None = None
    # What the networks compute in, such as "float32, sum fused". None if there is none.
    arithmetic: str | None = None
    # What `fix` has made constant.
    fix: dict[str, Fraction | int] = field(default_factory=dict)
    # The files that `system` or `sum` has put into another arithmetic than their own.
    rounded: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class EquivResult(CheckResult):
    left: str
    right: str
    # "in-S", "in-binary", "programs" or "networks"; None if time ran out while reading.
    kind: str | None = None
    # The number of outputs that the claim is limited to.
    first: int | None = None
    delay: Delay | None = None
    counterexample: Counterexample | None = None
    # The assumption, and what takes the place of equal outputs.
    assume: str | None = None
    within: Fraction | int | None = None
    same_argmax: bool = False
    # With `by_name`, for two programs or two networks.
    changes: Changes | None = None


@dataclass(frozen=True)
class Lasso(_Counts):
    """A run that is in a cycle of this period from round `entry` on."""

    entry: int
    period: int
    # From round 0 to the end of the first turn, but 1,000 at most.
    states: tuple[dict[str, Fraction | int], ...]
    # False if the run is too long to simulate, and BDDs have confirmed it.
    replayed: bool


@dataclass(frozen=True, kw_only=True)
class ProveCounterexample:
    input: dict[str, Fraction | int]
    # The first output round in which the claim fails, and what is printed there.
    round: int
    value: tuple[Value, ...]
    # The variables that the claim mentions, in that round.
    state: dict[str, Fraction | int]
    causes: tuple[Cause, ...] = ()
    # The arguments of a `verify` command that shows the run.
    replay: tuple[str, ...]
    # For an AIGER circuit: the inputs of every round, the bad signal, and the run as an AIGER
    # witness. `input` has the latches without a reset, and `state` all of them.
    inputs: tuple[dict[str, Fraction | int], ...] = ()
    violated: str | None = None
    witness: str | None = None
    # With `ends_in`, the run. `round` is then the first of its cycle in which the claim fails.
    lasso: Lasso | None = None


@dataclass(frozen=True, kw_only=True)
class PointResult:
    """What is known of the claim around one point of `around`."""

    verdict: Verdict
    # The place of the greatest output at the point, where the claim is that it stays.
    decision: int | None = None
    # The claim holds up to the one radius, and the counterexample is at the other from the point.
    proved_radius: Fraction | int | None = None
    refuted_radius: Fraction | int | None = None
    counterexample: ProveCounterexample | None = None


@dataclass(frozen=True, kw_only=True)
class ProveResult(CheckResult):
    file: str
    # A VNN-LIB file, or else the formula `always`. An AIGER circuit has neither.
    property: str | None = None
    assume: str | None = None
    always: str | None = None
    counterexample: ProveCounterexample | None = None
    # The formula that is to hold in every attractor, in the place of `always`.
    ends_in: str | None = None
    # The points' file or numbers, the radius or "max", and the range that inputs stay in.
    around: str | None = None
    radius: str | None = None
    range: tuple[Fraction | int, ...] | None = None
    points: tuple[PointResult, ...] = ()


@dataclass(frozen=True, kw_only=True)
class TranslateResult(EquivResult):
    """`left` is the file read and `right` the file to write."""

    written: bool = False
    # A program's size or a circuit's AND gates, and a network's nodes.
    size: int | None = None
    nodes: int | None = None
    # The translation, as a `HeldFile`.
    _held: str | None = field(default=None, repr=False, compare=False)

    @cached_property
    def model(self) -> "Model | None":
        """The translation, or None if the verdict is `unknown`."""
        return None if self._held is None else import_module("verifier").Model(self._held)


@dataclass(frozen=True, kw_only=True)
class SimplifyResult(EquivResult):
    """`left` is the file read and `right` the program to write."""

    bipolar: bool = False
    claim: str | None = None
    argmax: bool = False
    # Whether the network prints −1 where the program prints 0.
    signs: bool = False
    written: bool = False
    size: int | None = None
    # The size of the file read, if that is a program.
    size_before: int | None = None
    # The rules other than `x :- x`. They are left out if the program is large.
    rules: tuple[str, ...] = ()
    # By printed name, the share of the inputs on which it is true.
    shares: dict[str, Fraction | int] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class ArithCounterexample:
    input: dict[str, Fraction | int]
    expected: Fraction | int
    # None if the program prints nothing.
    got: Value | None
    # "wrong-result", or how it fails to halt: "cycle", "early-output" or "silent-fixed-point".
    reason: str
    round: int
    # The result without any rounding, and the members next to it, None past the greatest size.
    exact: Fraction | int
    neighbours: tuple[Fraction | int | None, Fraction | int | None]
    # `expected`, `got` and a raw operand, each as its signs and digits. For an IEEE unit these
    # two and both operands, each as a word in hex.
    digits: dict[str, str]
    # The arguments of a `verify` command that shows the run.
    replay: tuple[str, ...]
    # The rules that are likely to be at fault.
    causes: tuple[Cause, ...] = ()


@dataclass(frozen=True, kw_only=True)
class ArithResult(CheckResult):
    operation: str
    # (p, q, β), or the name of an IEEE format.
    system: tuple[int, int, int] | str
    rounding: str
    raw: tuple[int, int] | None = None
    # Whether the claim is about the reference circuit, which has no `size` or `time`.
    reference: bool = False
    # The user's program, or where the built-in one goes.
    file: str | None = None
    written: bool = False
    size: int | None = None
    # The computation time, or a proved upper bound of it if not `time_exact`.
    time: int | None = None
    time_exact: bool = True
    counterexample: ArithCounterexample | None = None
    # For an IEEE unit, whose `time` is its latency: the ports of "a", "b" and the result "z".
    ports: dict[str, str] = field(default_factory=dict)
    assume: str | None = None


@dataclass(frozen=True, kw_only=True)
class DynamicsResult(CheckResult, _Counts):
    """With `unknown`, the answer's own fields are None or empty."""

    file: str
    update: str = "synchronous"
    # Whether the start states are the whole state space, and not those of the inputs.
    all_states: bool = False
    # None if time ran out while reading.
    start_count: int | None = None
    variables: tuple[str, ...] = ()
    # The formula that the start states meet.
    assume: str | None = None


@dataclass(frozen=True, kw_only=True)
class HaltingCounterexample:
    input: dict[str, Fraction | int]
    # That of the output or of the silence, or the first in the cycle.
    round: int
    # "cycle", "early-output" or "silent-fixed-point".
    reason: str
    # False if the run is too long to simulate, and a second engine or the schedule confirmed it.
    replayed: bool
    replay: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class HaltingResult(DynamicsResult):
    time: int | None = None
    counterexample: HaltingCounterexample | None = None


@dataclass(frozen=True, kw_only=True)
class TransientResult(DynamicsResult):
    time: int | None = None
    # The inputs of a run that takes that long.
    witness: dict[str, Fraction | int] | None = None


@dataclass(frozen=True)
class AttractorGroup(_Counts):
    """The attractors in which some variables behave alike."""

    # The values of the inputs `by`, and for each variable of `show` 0, 1 or "changing".
    inputs: dict[str, Fraction | int]
    shown: dict[str, Value]
    count: int
    # With `basins`: the start states that end in the group, and their part of all start states.
    basin: int | None
    share: Fraction | None


@dataclass(frozen=True, kw_only=True)
class CensusResult(DynamicsResult, _Table):
    # The formula that holds in every state of the attractors that are counted.
    where: str | None = None
    # With either of these, `groups` takes the place of the list of states.
    show: tuple[str, ...] = ()
    by: tuple[str, ...] = ()
    groups: tuple[AttractorGroup, ...] = ()


@dataclass(frozen=True, kw_only=True)
class FixedPointsResult(CensusResult):
    count: int | None = None
    states: tuple[dict[str, Fraction | int], ...] = ()
    truncated: bool = False


@dataclass(frozen=True)
class Attractor(_Counts):
    period: int
    states: tuple[dict[str, Fraction | int], ...]
    basin: int | None

    @property
    def truncated(self) -> bool:
        return len(self.states) < self.period


@dataclass(frozen=True, kw_only=True)
class AttractorsResult(CensusResult):
    count: int | None = None
    by_period: dict[int, int] | None = None
    attractors: tuple[Attractor, ...] = ()
    # Whether the list, or the states of an attractor in it, are cut short.
    truncated: bool = False
    # With `unknown`: periods that occur, the exact counts of some, and a lower bound of `count`.
    periods: tuple[int, ...] = ()
    settled: dict[int, int] = field(default_factory=dict)
    at_least: int | None = None


@dataclass(frozen=True, kw_only=True)
class ReachResult(DynamicsResult, _Table):
    """`proved` means that a run gets there, and `refuted` that none does. `assume` is `from_`."""

    to: str
    # The first round in which the run has the formula `to`.
    round: int | None = None
    # False if time ran out before it was proved that no run gets there sooner.
    shortest: bool = False
    # The run's inputs, its first 1,000 states, and the arguments of a `verify` that shows it.
    witness: dict[str, Fraction | int] | None = None
    states: tuple[dict[str, Fraction | int], ...] = ()
    replay: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class ScreenResult(DynamicsResult, _Table):
    """`proved` means that `sets` is complete. With `unknown`, those in it are still minimal."""

    ends_in: str
    size: int
    only: str | None = None
    # The variables that may be forced.
    candidates: tuple[str, ...] = ()
    count: int | None = None
    # Smallest first. Each is good for `fix`. The empty set means that nothing has to be forced.
    sets: tuple[dict[str, Fraction | int], ...] = ()


@dataclass(frozen=True, kw_only=True)
class ContrastingInput:
    """An input that flips a decision. `changed` is its part that differs from the given input."""

    changed: dict[str, Value]
    input: dict[str, Value]
    # What the model does on it, such as "answers setosa".
    instead: str
    # Whether it is proved that no change of only some of these inputs flips the decision.
    minimal: bool


@dataclass(frozen=True, kw_only=True)
class ExplainResult(CheckResult):
    """`proved` means that `reason` forces the decision, whether or not it is minimal."""

    file: str
    # What the model does on `input`, such as "answers virginica".
    decision: str | None = None
    input: dict[str, Value] = field(default_factory=dict)
    # Where the inputs outside the reason may be.
    radius: Fraction | int | None = None
    range: tuple[Fraction | int, Fraction | int] | None = None
    assume: str | None = None
    within_columns: bool = False
    reason: dict[str, Value] = field(default_factory=dict)
    minimal: bool = False
    # Whether it is proved that no reason has fewer inputs.
    smallest: bool = False
    # The names in the reason that have no witness.
    doubtful: tuple[str, ...] = ()
    # By name: an input that has the rest of the reason and flips the decision, and what the model
    # does on it.
    witnesses: dict[str, dict[str, Value]] = field(default_factory=dict)
    instead: dict[str, str] = field(default_factory=dict)
    contrast: ContrastingInput | None = None
    # A network's number system, by which the terminal shortens its values.
    _system: Any = field(default=None, repr=False)
    # The fields of an `ImageLayout`.
    _image: tuple[int, int, int, bool] | None = field(default=None, repr=False)


@dataclass(frozen=True, kw_only=True)
class RecheckResult(CheckResult):
    """`refuted` means that the certificate is rejected, for `reason`."""

    file: str
    # What the certificate says, and the names of the files in it. Empty if it cannot be read.
    claim: str = ""
    files: tuple[str, ...] = ()
    # Those of the names at which there is now a file with other content.
    changed: tuple[str, ...] = ()
    # Those that were found to hold.
    obligations: tuple[str, ...] = ()
    reason: str | None = None
    # The folder of `--proofs`, if they were written.
    proofs: str | None = None


@dataclass(frozen=True, kw_only=True)
class SpecOutcome:
    """One check of a spec file, and how it ended."""

    name: str
    file: str
    line: int | None
    run: str
    verdict: Verdict | None
    # What `verify check` would exit with for this check alone.
    status: Status
    seconds: float
    # Why it is not `ok`, in a line.
    reason: str | None
    # What the command printed, and its JSON.
    text: str
    result: dict[str, Any]
    # The lines of users' files that have a part in a failure, each with a message.
    _places: tuple[tuple[str, int | None, str], ...] = field(default=(), repr=False)
    _html: str = field(default="", repr=False)

    @property
    def ok(self) -> bool:
        return self.status == 0


@dataclass(frozen=True, kw_only=True)
class SuiteResult(CheckResult, _Table):
    """`proved` if every check is as expected, and None if one had bad input or a fault."""

    checks: tuple[SpecOutcome, ...]
    status: Status


@dataclass(frozen=True)
class AbnetCandidate:
    """One of the networks that a run has trained."""

    method: str
    layers: int
    width: int
    bound: float
    test_error: float | None


@dataclass(frozen=True, kw_only=True)
class AbnetTrainResult(_Shown):
    """A loss is the expected error of a drawn network, and an error is that of the sign of F."""

    # The file that was written.
    model: str
    method: str
    layers: int
    width: int
    bound: float
    # False where the settings break an assumption of the bound. A note says which.
    certified: bool
    kl: float
    n: int
    delta: float
    train_loss: float
    train_error: float
    validation_loss: float | None
    test_rows: int
    test_loss: float | None
    test_error: float | None
    # These two are about the test rows, or without any about the training rows.
    majority_error: float
    positive_share: float
    epoch: int
    candidates: tuple[AbnetCandidate, ...] = ()
    seconds: float = 0.0
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class AbnetPredictResult(_Table):
    outputs: tuple[float, ...]
    form: str
    # None unless the table has labels that the model knows.
    loss: float | None
    error_rate: float | None
    # The labels that +1 and -1 stand for.
    positive: tuple[str, ...]
    negative: tuple[str, ...]
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class AbnetExportResult(_Decided):
    file: str
    system: tuple[int, int, int]
    written: bool = False
    # Of so many rows, rounding into the system changes the prediction on so many.
    rows: int | None = None
    changed: int | None = None
    # A network has nodes, and a program has a rule and its proof.
    nodes: int | None = None
    rule: str | None = None
    # The test on the table's columns that each bit in the rule stands for, and the labels for which
    # the rule is false and true.
    thresholds: dict[str, str] = field(default_factory=dict)
    classes: tuple[str, ...] = ()
    proof: EquivResult | None = None
    notes: tuple[str, ...] = ()

    @property
    def verdict(self) -> Verdict | None:
        return None if self.proof is None else self.proof.verdict
