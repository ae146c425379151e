"""Results as plain text for a terminal or a log."""

from collections.abc import Iterator
from functools import singledispatch

from verifier.errors import InputError, ToolFault
from verifier.formats.names import quoted
from verifier.reports import abnet
from verifier.reports.layout import (
    columns,
    excerpt,
    listed,
    note_lines,
    printable,
    table,
    text,
)
from verifier.reports.suite import suite_lines
from verifier.reports.verdicts import summary
from verifier.results import (
    AbnetExportResult,
    AbnetPredictResult,
    InfoResult,
    RunResult,
    SuiteResult,
)

_LINE_EXCERPT = 100


def render(result: object) -> str:
    """Give the result as text. A control character in a user's name is replaced, lest the terminal
    obey it.
    """
    return "\n".join(printable(line).rstrip() for line in lines(result))


@singledispatch
def lines(result: object) -> Iterator[str]:
    """Yield a result's lines. A type that registers no form here is shown by its `summary`."""
    verdict = summary(result)
    yield from (str(verdict.headline), "", *verdict.body(with_states=True))


lines.register(AbnetPredictResult, abnet.prediction_lines)
lines.register(AbnetExportResult, abnet.export_lines)
lines.register(SuiteResult, suite_lines)


@lines.register
def _(error: InputError) -> Iterator[str]:
    yield from f"error: {error}".split("\n")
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
        shown = result._shown or {at: dict(x) for at, x in enumerate(result.trace)}
        rows = [
            [str(round), *map(text, state.values()), printed.get(round, "")]
            for round, state in shown.items()
        ]
        header, *body = table([["round", *map(quoted, shown[0]), "output"], *rows])
        yield header
        for round, row in zip(shown, body, strict=True):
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
