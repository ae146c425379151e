"""Each kind of verdict in words, which the terminal and the HTML page share."""

import shlex
from collections.abc import Iterator
from functools import singledispatch

from verifier.reports import abnet
from verifier.reports.around import around_summary
from verifier.reports.changes import change_lines
from verifier.reports.circuits import circuit_summary
from verifier.reports.dynamics import dynamics_summary
from verifier.reports.layout import (
    NOT_HALTING,
    SENSES,
    Headline,
    Summary,
    assignments,
    cause_lines,
    counted,
    excerpt,
    input_line,
    method_lines,
    subject,
    table,
    text,
)
from verifier.reports.phenotypes import ending_summary, reach_summary, screen_summary
from verifier.reports.reasons import reason_summary
from verifier.reports.rules import rule_summary
from verifier.results import (
    AbnetTrainResult,
    ArithCounterexample,
    ArithResult,
    Counterexample,
    DynamicsResult,
    EquivResult,
    ExplainResult,
    ProveCounterexample,
    ProveResult,
    ReachResult,
    RecheckResult,
    ScreenResult,
    SimplifyResult,
    TranslateResult,
    Verdict,
)

_VERBS = {
    "add": "adds",
    "mul": "multiplies",
    "fma": "multiplies and adds",
    "normalize": "normalises",
    "activation": "activates",
}


@singledispatch
def summary(result: object) -> Summary:
    raise TypeError(f"no text form for {type(result).__name__}")


summary.register(AbnetTrainResult, abnet.training_summary)
summary.register(DynamicsResult, dynamics_summary)
summary.register(ReachResult, reach_summary)
summary.register(ScreenResult, screen_summary)
summary.register(ExplainResult, reason_summary)
summary.register(SimplifyResult, rule_summary)


@summary.register
def _(result: EquivResult) -> Summary:
    files = f"{subject(result, result.left)} and {subject(result, result.right)}"
    sense = SENSES.get(result.kind or "", "")
    claim = f"are equivalent{sense}"
    if result.first is not None:
        claim = f"agree{sense} on the first {result.first} output{'' if result.first == 1 else 's'}"
    fault = f"differ{sense}"
    relaxed = [f"agree within {text(result.within)}"] if result.within is not None else []
    if relaxed := relaxed + ["have the same argmax"] * result.same_argmax:
        extent = "" if result.first is None else f" in the first {counted(result.first, 'output')}"
        claim = " and ".join(relaxed) + extent
        fault = f"do not always {claim}"
    claim += f" where {excerpt(result.assume)}" if result.assume else ""
    details = list(_refutation(result, result.counterexample)) if result.counterexample else []
    details += method_lines(result)
    if result.delay is not None:
        details.append(f"  delay    {'' if result.delay.exact else 'at most '}{result.delay.value}")
    if isinstance(result, TranslateResult):
        measure = f"size {result.size}" if result.nodes is None else f"{result.nodes} nodes"
        made = "nothing" if result._held is None else f"{result.right}, {measure}"
        details.append(f"  {'made ' if result._held and not result.written else 'wrote'}    {made}")
    if result.changes is not None:
        details += change_lines(result.changes, result.left, result.right)
    headline = Headline.of(result.verdict, f"{files} {claim}", f"{files} {fault}")
    return Summary(headline, details, result.notes)


@summary.register
def _(result: ArithResult) -> Summary:
    what = "the reference circuit" if result.reference else result.file or "the one-hot program"
    does = f"{what} {_VERBS[result.operation]}"
    system = (
        result.system if isinstance(result.system, str) else "({},{},{})".format(*result.system)
    )
    where = f"in {system}, rounding {result.rounding}"
    where += f", where {excerpt(result.assume)}" if result.assume else ""
    details = list(_wrong_operands(result.counterexample)) if result.counterexample else []
    details += method_lines(result)
    if result.ports:
        late = f", {counted(result.time, 'cycle')} later" if result.time else ""
        ports = "  ports    {a} and {b} give {z}".format_map(result.ports) + late
        details.insert(0 if result.counterexample else len(details), ports)
    elif result.time is not None:
        details.append(f"  size     {result.size}")
        details.append(f"  time     {'' if result.time_exact else 'at most '}{result.time} rounds")
    if result.written:
        details.append(f"  wrote    {result.file}")
    headline = Headline.of(result.verdict, f"{does} correctly {where}", f"{does} wrongly {where}")
    return Summary(headline, details, result.notes)


@summary.register
def _(result: ProveResult) -> Summary:
    if result.ends_in is not None:
        return ending_summary(result)
    if result.around is not None:
        details = list(_violation(result.counterexample)) if result.counterexample else []
        return around_summary(result, details)
    if result.property is None and result.always is None:
        return circuit_summary(result)
    formula, file = excerpt(result.always or ""), subject(result, result.file)
    claim = f"satisfies {result.property}" if result.property else f"always has {formula}"
    claim += f" where {excerpt(result.assume)}" if result.assume else ""
    fault = f"violates {result.property}" if result.property else f"does not always have {formula}"
    details = list(_violation(result.counterexample)) if result.counterexample else []
    headline = Headline.of(result.verdict, f"{file} {claim}", f"{file} {fault}")
    return Summary(headline, [*details, *method_lines(result)], result.notes)


@summary.register
def _(result: RecheckResult) -> Summary:
    headline = Headline("UNKNOWN", f"whether {result.file} proves its claim")
    details = [f"  claim    {result.claim}"] if result.claim else []
    if result.verdict is Verdict.PROVED:
        headline = Headline("ACCEPTED", f"{result.file} proves its claim")
        details += (f"  {'' if at else 'checked':9}{x}" for at, x in enumerate(result.obligations))
    elif result.verdict is Verdict.REFUTED:
        headline = Headline("REJECTED", f"{result.file}: {result.reason}")
    return Summary(headline, [*details, *method_lines(result)], result.notes)


def _violation(example: ProveCounterexample) -> Iterator[str]:
    yield input_line(example.input)
    yield f"  {f'round {example.round}':8} {assignments(example.state.items())}"
    yield from cause_lines(example.causes)
    yield ""
    yield f"  replay   {shlex.join(['verify', *example.replay])}"


def _wrong_operands(example: ArithCounterexample) -> Iterator[str]:
    below, above = (None if x is None else text(x) for x in example.neighbours)
    place = f"between {below} and {above}" if below and above else f"beyond {below or above}"
    raw = ", ".join(example.digits[name] for name in example.input if name in example.digits)
    yield f"  input    {assignments(example.input.items())}{f'  ({raw})' if raw else ''}"
    place = f", {'a member' if below == above else place}" if below or above else ""
    yield f"  exact    {text(example.exact)}{place}"
    rows = [["expected", example.digits["expected"], text(example.expected)]]
    if example.got is not None:
        value = "no number" if isinstance(example.got, str) else text(example.got)
        rows.append(["got     ", example.digits["got"], value])
    yield from (
        f"  {label} {row}"
        for (label, *_), row in zip(rows, table([x[1:] for x in rows]), strict=True)
    )
    if example.reason in NOT_HALTING:
        yield f"  halting  no: {NOT_HALTING[example.reason].format(example.round)}"
    yield from cause_lines(example.causes)
    yield ""
    yield f"  replay   {shlex.join(['verify', *example.replay])}"


def _refutation(result: EquivResult, counterexample: Counterexample) -> Iterator[str]:
    yield input_line(counterexample.input)
    width = max(len(result.left), len(result.right)) + 2
    outputs = (counterexample.left, counterexample.right)
    rows = [
        [
            f"{file + ',':{width}}{f'round {output.round}' if output else 'never comes'}",
            assignments(values),
        ]
        for file, output, values in zip(
            (result.left, result.right), outputs, counterexample._differing, strict=True
        )
    ]
    label = f"output {counterexample.index}"
    for heading, row in zip(
        (label, " " * len(label)), table([[a + " ", b] for a, b in rows]), strict=True
    ):
        yield f"  {heading} {row}"
    if not counterexample.replayed:
        yield f"  {' ' * len(label)} (too long to replay; two engines have proved the silence)"
    yield from cause_lines(counterexample.causes)
    yield ""
    for heading, arguments in zip(("replay", ""), counterexample.replay, strict=True):
        yield f"  {heading:9}{shlex.join(['verify', *arguments])}"
