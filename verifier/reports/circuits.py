"""The terminal's report on an AIGER circuit."""

import shlex
from collections.abc import Iterator

from verifier.formats.names import quoted
from verifier.reports.layout import (
    LISTED,
    Headline,
    Summary,
    input_line,
    listed,
    method_lines,
    table,
)
from verifier.results import ProveCounterexample, ProveResult

_ROUNDS = 32
_LONGEST_REPLAY = 2000


def circuit_summary(result: ProveResult) -> Summary:
    fault, details = "", list(method_lines(result))
    if example := result.counterexample:
        violated = quoted(example.violated or "")
        fault = f"{result.file} raises the bad signal {violated} in round {example.round}"
        details[:0] = _run(example)
    claim = f"{result.file} never raises a bad signal"
    return Summary(Headline.of(result.verdict, claim, fault), details, result.notes)


def _run(example: ProveCounterexample) -> Iterator[str]:
    if example.input:
        yield input_line(example.input).replace("input   ", "start   ", 1)
    names = list(example.inputs[0])
    used = [name for name in names if any(row[name] for row in example.inputs)]
    moving, rounds = set(used), range(len(example.inputs))[-_ROUNDS:]
    if used:
        rows = [[quoted(x), *(str(example.inputs[at][x]) for at in rounds)] for x in used[:LISTED]]
        yield from (f"  {row}" for row in table([["round", *map(str, rounds)], *rows], " "))
    if idle := [quoted(name) for name in names if name not in moving]:
        yield f"  always 0: {listed(idle)}"
    if used and (rounds[0] or len(used) > LISTED):
        yield "  (this is part of the run; --witness, --vcd and --json have all of it)"
    if len(replay := shlex.join(["verify", *example.replay])) <= _LONGEST_REPLAY:
        yield from [""] * bool(names or example.input)
        yield f"  replay   {replay}"
