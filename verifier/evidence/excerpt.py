"""The part of a run that a report shows. Its size does not grow with the model's."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from bnlogic.hierarchy.runs import run_of
from bnlogic.models.base import Model
from bnlogic.models.simulator import Run
from bnlogic.numbers.system import Number
from verifier.evidence.display import ShownRun
from verifier.evidence.signals import Signal, SignalTable
from verifier.formats.models import rule_text
from verifier.results import Value

MAX_ROUNDS_FOLLOWED = 10**6

_ROWS, _COLUMNS = 14, 14
_ROUNDS_WATCHED = 2000
_LAYERS, _BOXES_PER_LAYER = 4, 7
_RULE_LENGTH = 300
_VARIABLES_SEARCHED = 200_000


class Row(NamedTuple):
    round: int
    values: tuple[Value, ...]
    is_output: bool


class Box(NamedTuple):
    """A variable in one round."""

    name: str
    value: Number
    rule: str
    is_blamed: bool
    # The positions in the next layer of what it reads.
    sources: tuple[int, ...]


class SliceLayer(NamedTuple):
    round: int
    boxes: list[Box]
    left_out: int = 0


@dataclass(frozen=True)
class Excerpt:
    file: str
    # The latest outputs. The first of them has this number.
    first_output: int
    printed: list[str]
    outputs: list[Row]
    # The latest rounds in which a column changes or there is an output.
    columns: list[str]
    rows: list[Row]
    # The name of the signal that is wrong in the last row.
    wrong: str | None
    # The slice of the dependency graph, from the wrong variable back in time.
    layers: list[SliceLayer]


def excerpt_of(shown: ShownRun) -> Excerpt:
    model, signals = shown.model, SignalTable(shown)
    last = shown.last if shown.last <= MAX_ROUNDS_FOLLOWED or _settles(shown) else _ROUNDS_WATCHED
    focus = [] if shown.focus is None or last != shown.last else [shown.focus]
    source, end = ([shown.origin[0]], shown.origin[1]) if shown.origin else (focus, last)
    layers = _slice(
        model, source, [x for x in shown.blamed if not shown.origin or x not in source], end
    )
    near = [variable for _, variables, _ in layers for variable in variables]
    if signals.numbers:
        # The wires between the numbers change in every round, and would crowd them out.
        columns = signals.of([*focus, *source, *signals.ends()])
    else:
        first_rules = range(min(len(model.names), _COLUMNS))
        columns = signals.of([*focus, *shown.blamed, *near, *signals.ends(), *first_rules])
    columns = sorted(columns[:_COLUMNS], key=lambda each: each.variables)
    printed = sorted(signals.printed, key=lambda each: not set(focus) & set(each.variables))
    printed = [each for each in signals.printed if each in printed[: _COLUMNS // 2]]

    run, rows, seen = run_of(model, shown.inputs), deque[Row](maxlen=_ROWS), {}
    for round in sorted(x for x, _, _ in layers if shown.origin and x < last - _ROUNDS_WATCHED):
        run.advance_to(round)
        seen[round] = {variable: run.state[variable] for variable in near}
    run.advance_to(max(last - _ROUNDS_WATCHED, 0))
    while True:
        row = _row(run, columns)
        if not rows or row.is_output or row.values != rows[-1].values or run.round in (end, last):
            rows.append(row)
        seen[run.round] = {variable: run.state[variable] for variable in near}
        if run.round == last:
            break
        run.step()
    first, outputs = _latest_outputs(shown, printed, last)
    return Excerpt(
        file=model.source,
        first_output=first,
        printed=[each.name for each in printed],
        outputs=outputs,
        columns=[each.name for each in columns],
        rows=list(rows),
        wrong=next((each.name for each in signals.of(focus)), None),
        layers=_boxes(shown, [layer for layer in layers if layer[0] in seen], seen),
    )


def _settles(shown: ShownRun) -> bool:
    return run_of(shown.model, shown.inputs).advance_to(shown.last, MAX_ROUNDS_FOLLOWED)


def _row(run: Run, signals: Sequence[Signal]) -> Row:
    return Row(run.round, tuple(each.value(run.state) for each in signals), run.is_output_round())


def _latest_outputs(shown: ShownRun, printed: list[Signal], last: int) -> tuple[int, list[Row]]:
    run, rows, count = run_of(shown.model, shown.inputs), deque[Row](maxlen=_ROWS), 0
    while count <= MAX_ROUNDS_FOLLOWED and run.next_output(last_round=last):
        rows.append(_row(run, printed))
        count += 1
    return count - len(rows), list(rows)


def _slice(
    model: Model, focus: list[int], blamed: Sequence[int], last: int
) -> list[tuple[int, list[int], int]]:
    """For a few rounds, the variables that the focus goes back to, and how many more there are.

    Those on the way to a blamed variable come first, and the last layer is that one if it is far.
    """
    path = _path(model, focus[0], blamed) if focus else []
    layers, variables = [], focus
    for depth in range(min(_LAYERS, last + 1)):
        ordered = sorted(variables, key=lambda x: (x not in path[depth : depth + 1], x))
        if kept := ordered[:_BOXES_PER_LAYER]:
            layers.append((last - depth, kept, len(ordered) - len(kept)))
        moving = [x for x in kept if list(model.sources(x)) != [x]]
        variables = list({source for x in moving for source in model.sources(x)})
    if len(layers) < len(path) <= last + 1:
        layers.append((last - len(path) + 1, path[-1:], 0))
    return layers


def _path(model: Model, start: int, goals: Sequence[int]) -> list[int]:
    """A shortest chain of sources from `start` to one of the goals."""
    reader, queue = {start: start}, [start] if goals else []
    for variable in islice(queue, _VARIABLES_SEARCHED):
        if variable in goals:
            path = [variable]
            while path[-1] != start:
                path.append(reader[path[-1]])
            return path[::-1]
        fresh = [source for source in model.sources(variable) if source not in reader]
        reader.update(dict.fromkeys(fresh, variable))
        queue += fresh
    return []


def _boxes(
    shown: ShownRun, layers: list[tuple[int, list[int], int]], seen: dict[int, dict[int, Number]]
) -> list[SliceLayer]:
    model, result = shown.model, []
    by_round = {round: variables for round, variables, _ in layers}
    for round, variables, left_out in layers:
        boxes = [
            Box(
                model.names[x],
                seen[round][x],
                rule_text(model, x)[:_RULE_LENGTH],
                x in shown.blamed,
                tuple(
                    at for at, y in enumerate(by_round.get(round - 1, ())) if y in model.sources(x)
                ),
            )
            for x in variables
        ]
        result.append(SliceLayer(round, boxes, left_out))
    return result
