"""Results as plain text for a terminal or a log."""

import shlex
from collections.abc import Iterator
from functools import singledispatch

from verifier.errors import InputError, ToolFault
from verifier.formats.names import quoted
from verifier.reports import abnet
from verifier.reports.circuits import circuit_lines
from verifier.reports.dynamics import dynamics_lines
from verifier.reports.layout import (
    NOT_HALTING,
    SENSES,
    assignments,
    cause_lines,
    columns,
    counted,
    excerpt,
    input_line,
    listed,
    method_lines,
    note_lines,
    printable,
    subject,
    table,
    text,
)
from verifier.reports.suite import suite_lines
from verifier.results import (
    AbnetExportResult,
    AbnetPredictResult,
    AbnetTrainResult,
    ArithCounterexample,
    ArithResult,
    Counterexample,
    DynamicsResult,
    EquivResult,
    InfoResult,
    ProveResult,
    RecheckResult,
    RunResult,
    SuiteResult,
    TranslateResult,
    Verdict,
)

_VERBS = {"add": "adds", "mul": "multiplies", "normalize": "normalises", "activation": "activates"}
_LINE_EXCERPT = 100


def render(result: object) -> str:
    """A control character in a user's name must not reach the terminal as a command."""
    return "\n".join(printable(line).rstrip() for line in lines(result))


@singledispatch
def lines(result: object) -> Iterator[str]:
    raise TypeError(f"no text form for {type(result).__name__}")


lines.register(AbnetTrainResult, abnet.training_lines)
lines.register(AbnetPredictResult, abnet.prediction_lines)
lines.register(AbnetExportResult, abnet.export_lines)
lines.register(DynamicsResult, dynamics_lines)
lines.register(SuiteResult, suite_lines)


@lines.register
def _(error: InputError) -> Iterator[str]:
    yield f"error: {error}"
    if error.text is not None and error.column is not None:
        start = max(0, error.column - 1 - _LINE_EXCERPT * 3 // 4)
        before = "..." * (start > 0) + error.text[start : error.column - 1]
        after = error.text[error.column - 1 : start + _LINE_EXCERPT]
        yield f"  {before}{after}{'...' * (start + _LINE_EXCERPT < len(error.text))}"
        yield f"  {' ' * columns(before)}^"


@lines.register
def _(fault: ToolFault) -> Iterator[str]:
    yield "fault: bnl-verify caught itself in an error, so it gives no verdict"
    yield from (f"  {line}" for line in str(fault).splitlines())


@lines.register
def _(result: RunResult) -> Iterator[str]:
    if result.trace is None:
        rows = [[str(output.round), *map(text, output.value)] for output in result.outputs]
        yield from (
            table([["round", *map(quoted, result.printed)], *rows]) if rows else ["no output"]
        )
    else:
        printed = {output.round: ", ".join(map(text, output.value)) for output in result.outputs}
        rows = [
            [str(round), *map(text, state.values()), printed.get(round, "")]
            for round, state in enumerate(result.trace)
        ]
        header, *body = table([["round", *map(quoted, result.trace[0]), "output"], *rows])
        yield header
        for round, row in enumerate(body):
            yield row
            yield from (f"       {sentence}" for sentence in result._rounding.get(round, ()))
    if result.silent:
        yield "(no further output ever comes)"
    yield from note_lines(result.notes)


@lines.register
def _(result: InfoResult) -> Iterator[str]:
    rows: dict[str, object] = {
        "system": "({},{},{})".format(*result.system)
        if isinstance(result.system, tuple)
        else result.system,
        "inputs": f"{len(result.inputs)}  {listed(list(map(quoted, result.inputs)))}",
        "printed": f"{len(result.printed)}  {listed(list(map(quoted, result.printed)))}",
        "attention": excerpt(result.attention),
        "size": result.size,
        "latches": result.latches,
        "depth": result.depth,
        "nodes": result.nodes,
        "degree": result.degree,
        "piece-size": result.piece_size,
        "order": result.order,
    }
    yield from (f"{label:11}{value}" for label, value in rows.items() if value is not None)
    yield from note_lines(result.notes)


@lines.register
def _(result: EquivResult) -> Iterator[str]:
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
    yield {
        Verdict.PROVED: f"PROVED  {files} {claim}",
        Verdict.REFUTED: f"REFUTED  {files} {fault}",
        Verdict.UNKNOWN: f"UNKNOWN  whether {files} {claim}",
        None: f"NOT PROVED  whether {files} {claim} was not checked",
    }[result.verdict]
    yield ""
    if result.counterexample is not None:
        yield from _refutation(result, result.counterexample)
    yield from method_lines(result)
    if result.delay is not None:
        yield f"  delay    {'' if result.delay.exact else 'at most '}{result.delay.value}"
    if isinstance(result, TranslateResult):
        measure = f"size {result.size}" if result.nodes is None else f"{result.nodes} nodes"
        yield f"  wrote    {f'{result.right}, {measure}' if result.written else 'nothing'}"
    yield from note_lines(result.notes)


@lines.register
def _(result: ArithResult) -> Iterator[str]:
    what = "the reference circuit" if result.reference else result.file or "the one-hot program"
    verb = _VERBS[result.operation]
    where = "in ({},{},{}), rounding {}".format(*result.system, result.rounding)
    yield {
        Verdict.PROVED: f"PROVED  {what} {verb} correctly {where}",
        Verdict.REFUTED: f"REFUTED  {what} {verb} wrongly {where}",
        Verdict.UNKNOWN: f"UNKNOWN  whether {what} {verb} correctly {where}",
        None: f"NOT PROVED  whether {what} {verb} correctly {where} was not checked",
    }[result.verdict]
    yield ""
    if result.counterexample is not None:
        yield from _wrong_operands(result.counterexample)
    yield from method_lines(result)
    if result.time is not None:
        yield f"  size     {result.size}"
        yield f"  time     {'' if result.time_exact else 'at most '}{result.time} rounds"
    if result.written:
        yield f"  wrote    {result.file}"
    yield from note_lines(result.notes)


@lines.register
def _(result: ProveResult) -> Iterator[str]:
    if result.property is None and result.always is None:
        yield from circuit_lines(result)
        return
    claim = (
        f"satisfies {result.property}"
        if result.property
        else f"always has {excerpt(result.always or '')}"
    )
    claim += f" where {excerpt(result.assume)}" if result.assume else ""
    fault = (
        f"violates {result.property}"
        if result.property
        else f"does not always have {excerpt(result.always or '')}"
    )
    file = subject(result, result.file)
    yield {
        Verdict.PROVED: f"PROVED  {file} {claim}",
        Verdict.REFUTED: f"REFUTED  {file} {fault}",
    }.get(result.verdict or Verdict.UNKNOWN, f"UNKNOWN  whether {file} {claim}")
    yield ""
    if example := result.counterexample:
        yield input_line(example.input)
        yield f"  {f'round {example.round}':8} {assignments(example.state.items())}"
        yield from cause_lines(example.causes)
        yield ""
        yield f"  replay   {shlex.join(['verify', *example.replay])}"
    yield from method_lines(result)
    yield from note_lines(result.notes)


@lines.register
def _(result: RecheckResult) -> Iterator[str]:
    yield {
        Verdict.PROVED: f"ACCEPTED  {result.file} proves its claim",
        Verdict.REFUTED: f"REJECTED  {result.file}: {result.reason}",
    }.get(result.verdict or Verdict.UNKNOWN, f"UNKNOWN  whether {result.file} proves its claim")
    yield ""
    if result.claim:
        yield f"  claim    {result.claim}"
    if result.verdict is Verdict.PROVED:
        yield from (f"  {'' if at else 'checked':9}{x}" for at, x in enumerate(result.obligations))
    yield from method_lines(result)
    yield from note_lines(result.notes)


def _wrong_operands(example: ArithCounterexample) -> Iterator[str]:
    below, above = (None if x is None else text(x) for x in example.neighbours)
    place = f"between {below} and {above}" if below and above else f"beyond {below or above}"
    raw = "".join(f"  ({example.digits[name]})" for name in example.input if name in example.digits)
    yield f"  input    {assignments(example.input.items())}{raw}"
    yield f"  exact    {text(example.exact)}, {'a member' if below == above else place}"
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
