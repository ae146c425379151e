"""Runs as a value change dump, for a waveform viewer. One unit of time is one round."""

import io
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from heapq import merge
from itertools import islice
from typing import Any

from vcd import VCDWriter

from bnlogic.hierarchy.runs import run_of
from bnlogic.models.base import distinct
from bnlogic.models.program import BooleanModel
from verifier.evidence.display import ShownRun
from verifier.evidence.signals import Signal, SignalTable
from verifier.results import Value

MAX_ROUNDS = 100_000
# A model with more variables than this shows its inputs, outputs and numbers.
MAX_VARIABLES = 2000


def vcd_text(runs: Sequence[ShownRun]) -> str:
    text = io.StringIO()
    with _writer(text) as writer:
        scopes = ("left", "right") if len(runs) > 1 else ("run",)
        streams = [_changes(writer, *each) for each in zip(scopes, runs, strict=True)]
        for round, wave, value in merge(*streams, key=lambda change: change[0]):
            writer.change(wave, round, value)
        writer.close(min(max(run.last for run in runs), MAX_ROUNDS - 1) + 1)
    return text.getvalue()


def bits_vcd_text(names: Sequence[str], rows: Iterable[Sequence[int]]) -> str:
    """A dump of single bits. A row has each name's bit in one round."""
    text, round = io.StringIO(), 0
    with _writer(text) as writer:
        waves = [
            writer.register_var("run", name, "wire", 1) for name in distinct(map(_plain, names))
        ]
        for round, row in enumerate(islice(rows, MAX_ROUNDS)):
            for wave, bit in zip(waves, row, strict=True):
                writer.change(wave, round, bit)
        writer.close(round + 1)
    return text.getvalue()


def _writer(text: io.StringIO) -> VCDWriter:
    comment = f"A unit of time is a round. No more than {MAX_ROUNDS:,} are here."
    return VCDWriter(text, timescale="1 s", date="", comment=comment)


def _plain(name: str) -> str:
    """A name that is safe for a viewer, which reads a space as the end of a name, and brackets and
    dots as structure.
    """
    return re.sub(r"[^A-Za-z0-9_]", "_", name) or "_"


def _changes(writer: VCDWriter, scope: str, shown: ShownRun) -> Iterator[tuple[int, Any, Any]]:
    """Declares the waves at once, and gives their changes in the order of the rounds."""
    model, signals = shown.model, SignalTable(shown)
    small = len(model.names) <= MAX_VARIABLES
    chosen = signals.of(range(len(model.names)) if small else [*signals.ends(), *shown.blamed])
    taken: set[str] = set()

    def declared(name: str, is_bit: bool) -> Any:
        name = _plain(name)
        while name in taken:
            name += "_"
        taken.add(name)
        return writer.register_var(scope, name, "wire" if is_bit else "real", 1 if is_bit else 64)

    def is_bit(signal: Signal) -> bool:
        return signal.form is None and isinstance(model, BooleanModel)

    waves = {signal: declared(signal.name, is_bit(signal)) for signal in chosen}
    printing = declared("output_round", True)
    owner = {variable: signal for signal in chosen for variable in signal.variables}

    def follow() -> Iterator[tuple[int, Any, Any]]:
        run, moved = run_of(model, shown.inputs), chosen
        for round in range(min(shown.last + 1, MAX_ROUNDS)):
            for signal in moved:
                value = signal.value(run.state)
                yield round, waves[signal], value if is_bit(signal) else _real(value)
            yield round, printing, int(run.is_output_round())
            moved = list(dict.fromkeys(owner[x] for x, _ in run.changes_among(owner)))
            run.step()

    return follow()


def _real(value: Value) -> float:
    """The nearest double. Bits that are no number's form are NaN."""
    if isinstance(value, str):
        return math.nan
    try:
        return float(value)
    except OverflowError:
        return math.inf if value > 0 else -math.inf
