"""`reach`, `screen` and `prove --ends-in` as terminal text."""

import shlex
from collections.abc import Iterator, Mapping, Sequence

from verifier.formats.names import quoted
from verifier.reports.dynamics import formula_text, start_text, state_table, update_lines
from verifier.reports.layout import (
    Headline,
    Summary,
    assignments,
    counted,
    method_lines,
    subject,
)
from verifier.results import Lasso, ProveResult, ReachResult, ScreenResult, Value, Verdict

_SHOWN_ROUNDS = 32
_SHOWN_SETS = 200


def ending_summary(result: ProveResult) -> Summary:
    file, formula = subject(result, result.file), formula_text(result.ends_in or "")
    runs = f"run of {file}" + (f" from {formula_text(result.assume)}" if result.assume else "")
    headline = Headline.of(
        result.verdict,
        f"every {runs} ends where {formula} always holds",
        f"some {runs} ends where {formula} does not always hold",
    )
    details, states = [], list[str]()
    if (example := result.counterexample) and (lasso := example.lasso):
        details += [f"  input    {start_text(example.input)}", f"  lasso    {_lasso(lasso)}"]
        if lasso.replayed:
            failing = assignments(example.state.items()) or "the formula is false"
            details.append(f"  {f'round {example.round}':8} {failing}")
        else:
            details.append("           (too long to replay; BDDs have confirmed it)")
        details.append(f"  replay   {shlex.join(['verify', *example.replay])}")
        states += _run(lasso.states, lasso.entry + lasso.period)
    return Summary(headline, [*details, *method_lines(result)], result.notes, states)


def _lasso(lasso: Lasso) -> str:
    end = "a fixed point" if lasso.period == 1 else f"a cycle of period {lasso.period:,}"
    return f"from round {lasso.entry:,} on, the run is in {end}"


def reach_summary(result: ReachResult) -> Summary:
    file, goal = subject(result, result.file), formula_text(result.to)
    goal += f" from {formula_text(result.assume)}" if result.assume else ""
    headline = Headline("UNKNOWN", f"whether {file} can reach {goal}")
    details = [*update_lines(result), *method_lines(result)]
    if result.verdict is Verdict.REFUTED:
        headline = Headline("UNREACHABLE", f"{file} never reaches {goal}")
        details.append(f"  method   {result.method}, {result.seconds:.2f} s")
    if result.round is None or result.witness is None:
        return Summary(headline, details, result.notes)
    least = "and in no fewer" if result.shortest else "and perhaps in fewer"
    headline = Headline("REACHABLE", f"{file} reaches {goal} in {counted(result.round, 'round')}")
    details += [f"  length   {counted(result.round, 'round')}, {least}"] * (result.round > 0)
    details.append(f"  input    {start_text(result.witness)}")
    details.append(f"  replay   {shlex.join(['verify', *result.replay])}")
    return Summary(headline, details, result.notes, list(_run(result.states, result.round + 1)))


def screen_summary(result: ScreenResult) -> Summary:
    kinds = result.only or "knock-outs and over-expressions"
    aim = f"every run of {subject(result, result.file)} end in {formula_text(result.ends_in)}"
    headline = Headline("UNKNOWN", f"which sets of up to {result.size} {kinds} make {aim}")
    if result.sets == ({},):
        headline = Headline("PROVED", f"nothing is needed to make {aim}")
    elif result.count is not None:
        sets = counted(result.count, "minimal set") if result.count else "no set"
        verb = "make" if result.count > 1 else "makes"
        headline = Headline("PROVED", f"{sets} of up to {result.size} {verb} {aim}")
    details = [*update_lines(result), *method_lines(result)]
    details.append(f"  tried    {kinds} of {counted(len(result.candidates), 'variable')}")
    for at, each in enumerate(filter(None, result.sets[:_SHOWN_SETS])):
        forced = ",".join(f"{quoted(name)}={value}" for name, value in each.items())
        details.append(f"  {'' if at else 'found':9}{forced}")
    if len(result.sets) > _SHOWN_SETS:
        details.append(f"           and {len(result.sets) - _SHOWN_SETS:,} more; --csv writes all")
    return Summary(headline, details, result.notes)


def _run(states: Sequence[Mapping[str, Value]], length: int) -> Iterator[str]:
    """The last rounds that the result holds of a run of this length."""
    shown = states[-_SHOWN_ROUNDS:]
    if shown:
        yield ""
        yield from state_table("round", len(states) - len(shown), shown, len(shown) < length)
    if 0 < len(shown) < length:
        yield f"    ({len(shown)} of {counted(length, 'state')})"
