"""Halting, fixed points, attractors and transient time as terminal text."""

import shlex
from collections.abc import Iterator, Mapping, Sequence

from verifier.formats.names import quoted
from verifier.reports.layout import (
    NOT_HALTING,
    Headline,
    Summary,
    assignments,
    counted,
    method_lines,
    subject,
    table,
    text,
)
from verifier.results import (
    AttractorsResult,
    DynamicsResult,
    FixedPointsResult,
    HaltingResult,
    TransientResult,
    Value,
    Verdict,
)

_WIDTH = 100


def dynamics_summary(result: DynamicsResult) -> Summary:
    truncated = isinstance(result, FixedPointsResult | AttractorsResult) and result.truncated
    return Summary(
        Headline(str(result.verdict).upper(), _claim(result)),
        list(_details(result)),
        result.notes,
        list(_tables(result)),
        ["", "  (not all are shown; --limit N shows more)"] if truncated else [],
    )


def _details(result: DynamicsResult) -> Iterator[str]:
    if result.start_count is not None:
        which = "the whole state space" if result.all_states else "those of the inputs"
        yield f"  update   synchronous, from {counted(result.start_count, 'start state')}: {which}"
    yield from method_lines(result)
    if isinstance(result, HaltingResult) and (example := result.counterexample):
        yield f"  input    {_start(example.input)}"
        yield f"  reason   {NOT_HALTING[example.reason].format(example.round)}"
        if not example.replayed:
            yield f"           (too long to replay; {result.method})"
        yield f"  replay   {shlex.join(['verify', *example.replay])}"
    if isinstance(result, TransientResult) and result.witness is not None:
        yield f"  slowest  {_start(result.witness)}"
    if isinstance(result, AttractorsResult):
        for at, (period, count) in enumerate((result.by_period or {}).items()):
            cycles = f"{counted(count, 'cycle')} of period {period:,}"
            kind = cycles if period > 1 else counted(count, "fixed point")
            yield f"  {'' if at else 'found':9}{kind}"


def _claim(result: DynamicsResult) -> str:
    file, known = subject(result, result.file), result.verdict is not Verdict.UNKNOWN
    if isinstance(result, HaltingResult):
        if result.time is not None:
            return f"{file} halts, within {counted(result.time, 'round')}"
        return f"{file} is not halting" if known else f"whether {file} halts"
    if isinstance(result, TransientResult):
        return (
            f"{file} has transient time {result.time:,}"
            if known
            else f"the transient time of {file}"
        )
    assert isinstance(result, FixedPointsResult | AttractorsResult)
    noun = "attractor" if isinstance(result, AttractorsResult) else "fixed point"
    return (
        f"the {noun}s of {file}"
        if result.count is None
        else f"{file} has {counted(result.count, noun)}"
    )


def _start(values: Mapping[str, Value]) -> str:
    if len(values) > 24 and set(values.values()) <= {0, 1}:
        return "".join(map(text, values.values()))
    return assignments(values.items()) or "the only start"


def _tables(result: DynamicsResult) -> Iterator[str]:
    if isinstance(result, FixedPointsResult) and result.states:
        yield ""
        yield from _states("fixed point", 1, result.states, result.truncated)
    listed = result.attractors if isinstance(result, AttractorsResult) else ()
    for number, each in enumerate(listed, 1):
        basin = "" if each.basin is None else f", reached from {counted(each.basin, 'start state')}"
        yield ""
        yield f"  attractor {number}: period {each.period:,}{basin}"
        yield from _states("round", 0, each.states, each.truncated)


def _states(
    title: str, first: int, states: Sequence[Mapping[str, Value]], truncated: bool
) -> Iterator[str]:
    """Tabulate variables against states. Variables that are the same in all states are gathered by
    their value.
    """
    labels = range(first, first + len(states))
    extent = "" if len(states) == 1 else "in all these " if truncated else "always "
    rows, steady = [[title, *map(str, labels)]], dict[str, list[str]]()
    for name in states[0]:
        values = [text(state[name]) for state in states]
        if len(set(values)) == 1:
            steady.setdefault(values[0], []).append(quoted(name))
        else:
            rows.append([quoted(name), *values])
    if len(rows) > 1:
        yield from (f"    {row}" for row in table(rows, " "))
    for value, names in sorted(steady.items()):
        line = f"    {extent}{value}:"
        for name in names:
            if len(line) + len(name) >= _WIDTH and line.strip():
                yield line
                line = " " * 6
            line += f" {name}"
        yield line
