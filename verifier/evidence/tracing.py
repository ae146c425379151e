"""Every round of one run, for `verify run --trace`."""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from bnlogic.hierarchy.program import Hierarchy
from bnlogic.hierarchy.runs import run_of
from bnlogic.models.base import Model, distinct
from bnlogic.models.network import Network
from bnlogic.numbers.system import Number
from verifier.errors import InputError
from verifier.evidence.display import ShownRun
from verifier.evidence.rounding import rounded_operations
from verifier.evidence.signals import Signal, SignalTable
from verifier.formats.names import quoted
from verifier.results import Value

MAX_VALUES = 10**8
# A program on numbers that has more other predicates than this shows them only on request.
_MAX_OTHER_COLUMNS = 24


class Trace(NamedTuple):
    # For each round, the variables that were asked for.
    states: tuple[dict[str, Number], ...]
    # By round, the columns to show.
    shown: dict[int, dict[str, Value]]
    rounding: dict[int, list[str]]


def check_room(values: int) -> None:
    if values > MAX_VALUES:
        raise InputError(f"the run would show more than the limit of {MAX_VALUES:,} values")


def trace_of(
    model: Model,
    inputs: Sequence[Number],
    last: int,
    show: str | Sequence[str] | None,
    notes: list[str],
) -> Trace:
    table, everything = SignalTable(ShownRun(model, inputs, last)), model.listed
    columns = table.of(everything) if show is None else _named(model, table, show)
    kept = everything if show is None else sorted({x for each in columns for x in each.variables})
    numbers = [each for each in columns if each.form]
    is_brief = show is None and bool(numbers) and len(columns) - len(numbers) > _MAX_OTHER_COLUMNS
    if is_brief:
        notes.append(
            f"{len(columns) - len(numbers):,} other predicates are left out, and so are the rounds "
            "in which nothing shown changes; --show NAMES chooses the columns"
        )
        columns = numbers
    check_room((last + 1) * len(kept))
    run, states, whole = run_of(model, inputs), [], []
    shown: dict[int, dict[str, Value]] = {}
    previous = None
    for round in range(last + 1):
        states.append({model.names[x]: run.state[x] for x in kept})
        whole += [run.state.copy()] if isinstance(model, Network) else []
        row = dict(
            zip(
                distinct(x.name for x in columns),
                (x.value(run.state) for x in columns),
                strict=True,
            )
        )
        if not is_brief or row != previous or round == last or run.is_output_round():
            shown[round] = previous = row
        run.step()
    rounding = _rounding(model, whole, kept) if isinstance(model, Network) else {}
    return Trace(tuple(states), shown, rounding)


def _named(model: Model, table: SignalTable, show: str | Sequence[str]) -> list[Signal]:
    """The signals that `show` names. A name is that of a number or of a variable, or else a pattern
    for such.
    """
    known = {name: Signal(name, (x,)) for x in model.listed for name in [model.names[x]]}
    known = {x.name: x for x in (*_rows(model), *table.of(model.listed))} | known
    names = [show] if show in list(known) else show.split(",") if isinstance(show, str) else show
    columns: list[Signal] = []
    for name in (x if x in known else x.strip().strip('"') for x in map(str, names)):
        found = (
            [known[name]]
            if name in known
            else [y for x, y in known.items() if fnmatchcase(x, name)]
        )
        if not found:
            raise InputError(f"--show: there is no variable or number {quoted(name)}", model.source)
        columns += found
    return list(dict.fromkeys(columns))


def _rows(model: Model) -> Iterator[Signal]:
    """The numbers and the single predicates that the top level of a program with blocks names."""
    if isinstance(model, Hierarchy):
        form = model.output_form
        for name, predicates, is_indexed in model.top.rows:
            if not is_indexed or (form and form.width == len(predicates)):
                yield Signal(name, tuple(predicates), form if is_indexed else None)


def _rounding(
    network: Network, states: list[list[Number]], nodes: Sequence[int]
) -> dict[int, list[str]]:
    """A node's rounded operations are told when its operands change, not again in every round."""
    told: dict[int, list[str]] = {}
    for node in nodes:
        sources, previous = network.nodes[node].sources, None
        for round, state in enumerate(states[:-1], 1):
            operands = [state[source] for source in sources]
            if operands != previous:
                for sentence in rounded_operations(network, node, operands):
                    told.setdefault(round, []).append(f"{quoted(network.names[node])}: {sentence}")
            previous = operands
    return told
