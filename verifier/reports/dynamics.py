"""Halting, fixed points, attractors and transient time as terminal text."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from fractions import Fraction

from verifier.formats.names import quoted
from verifier.reports.layout import (
    NOT_HALTING,
    Headline,
    Summary,
    assignments,
    count_text,
    counted,
    excerpt,
    method_lines,
    subject,
    table,
    text,
)
from verifier.results import (
    AttractorsResult,
    CensusResult,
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


def update_lines(result: DynamicsResult) -> Iterator[str]:
    if result.start_count is not None:
        which = "the whole state space" if result.all_states else "those of the inputs"
        which = which if result.assume is None else f"those with {formula_text(result.assume)}"
        yield f"  update   synchronous, from {counted(result.start_count, 'start state')}: {which}"


def formula_text(formula: str) -> str:
    """A flag's formula on one line. Several lines must all hold."""
    lines = [line.strip() for line in formula.splitlines() if line.strip()]
    return excerpt(" & ".join(f"({x})" for x in lines) if len(lines) > 1 else formula.strip())


def _details(result: DynamicsResult) -> Iterator[str]:
    yield from update_lines(result)
    yield from method_lines(result)
    if isinstance(result, HaltingResult) and (example := result.counterexample):
        yield f"  input    {start_text(example.input)}"
        yield f"  reason   {NOT_HALTING[example.reason].format(example.round)}"
        if not example.replayed:
            yield f"           (too long to replay; {result.method})"
        yield f"  replay   {shlex.join(['verify', *example.replay])}"
    if isinstance(result, TransientResult) and result.witness is not None:
        yield f"  slowest  {start_text(result.witness)}"
    if isinstance(result, AttractorsResult):
        for at, (period, count) in enumerate((result.by_period or result.settled).items()):
            cycles = f"{counted(count, 'cycle')} of period {period:,}"
            kind = cycles if period > 1 else counted(count, "fixed point")
            yield f"  {'' if at else 'found' if result.proved else 'settled':9}{kind}"
    if isinstance(result, CensusResult) and result.groups:
        yield ""
        yield from (f"  {row}" for row in table(_group_rows(result)))


def _group_rows(result: CensusResult) -> list[list[str]]:
    """A value of the inputs is written only in the first row that has it."""
    has_basins = result.groups[0].share is not None
    noun = "attractors" if isinstance(result, AttractorsResult) else "fixed points"
    bar = ["|"] * bool(result.by and result.show)
    rows = [[*map(quoted, result.by), *bar, *map(quoted, result.show), noun]]
    rows[0] += ["start states"] * has_basins
    previous = None
    for group in result.groups:
        inputs = [str(x) * (group.inputs != previous) for x in group.inputs.values()]
        rows.append([*inputs, *bar, *map(str, group.shown.values()), count_text(group.count)])
        rows[-1] += [] if group.share is None else [_percent(group.share)]
        previous = group.inputs
    return rows


def _percent(share: Fraction) -> str:
    """Only all of the start states are 100%, and only none are 0%."""
    if share < 1 and (text := f"{Decimal(100 * share.numerator) / share.denominator:.3g}") != "100":
        return f"{text}%"
    return "100%" if share == 1 else ">99.9%"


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
    where = "" if result.where is None else f" in which {formula_text(result.where)} always holds"
    if result.count is None:
        return f"the {noun}s of {file}{where}"
    return f"{file} has {counted(result.count, noun)}{where}"


def start_text(values: Mapping[str, Value]) -> str:
    if len(values) > 24 and set(values.values()) <= {0, 1}:
        return "".join(map(text, values.values()))
    return assignments(values.items()) or "the only start"


def _tables(result: DynamicsResult) -> Iterator[str]:
    if isinstance(result, FixedPointsResult) and result.states:
        yield ""
        yield from state_table("fixed point", 1, result.states, result.truncated)
    listed = result.attractors if isinstance(result, AttractorsResult) else ()
    for number, each in enumerate(listed, 1):
        basin = "" if each.basin is None else f", reached from {counted(each.basin, 'start state')}"
        yield ""
        cut = f"; {len(each.states):,} of {each.period:,} states are shown" * each.truncated
        yield f"  attractor {number}: period {each.period:,}{basin}{cut}"
        yield from state_table("round", 0, each.states, each.truncated, each.period > 1)


def state_table(
    title: str,
    first: int,
    states: Sequence[Mapping[str, Value]],
    truncated: bool,
    is_cycle: bool = False,
) -> Iterator[str]:
    """Tabulate variables against states. Variables that are the same in all states are gathered by
    their value.
    """
    labels = range(first, first + len(states))
    extent = "" if len(states) == 1 else "in all these " if truncated else "always "
    if is_cycle and len(states) == 1:
        extent = "in round 0, "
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
