"""`verify info`."""

import os
from dataclasses import replace
from functools import partial
from typing import Any

from bnlogic.models.base import Model
from bnlogic.models.network import Network
from bnlogic.models.program import BooleanModel
from bnlogic.numbers.ieee import AnySystem
from bnlogic.numbers.system import System
from verifier.commands.extras import Extras
from verifier.errors import InputError
from verifier.formats.arguments.fixing import FixSpec
from verifier.formats.arguments.reading import Reading
from verifier.formats.arguments.systems import SystemSpec
from verifier.formats.files import write_all
from verifier.formats.models import attention_line, extension, is_aiger
from verifier.results import InfoResult
from verifier.runtime.hosting import isolated
from verifier.runtime.supervision import Channel


def info(
    file: str | os.PathLike[str],
    *,
    graph: str | os.PathLike[str] | None = None,
    fix: FixSpec | None = None,
    system: SystemSpec | None = None,
    sum: str | None = None,
    approximate: bool = False,
) -> InfoResult:
    """Measure a file, and write its dependency graph to `graph`, a .dot or .svg file."""
    path, reading = os.fspath(file), Reading.of(fix, system, sum, approximate)
    if graph is not None and extension(os.fspath(graph)) not in (".dot", ".svg"):
        raise InputError(
            "a graph's format is told by its extension: .dot or .svg", os.fspath(graph)
        )
    extras = Extras.of([file], output=graph)
    result, contents = isolated(partial(_examine, path, reading, extras.output), extras.inputs)
    write_all(contents)
    return result


def _examine(
    path: str, reading: Reading, graph: str | None, channel: Channel[Any]
) -> tuple[InfoResult, dict[str, str]]:
    """The result, and the content of each file to write."""
    with channel.reading([path]) as notes:
        if is_aiger(path) and graph is None and not reading.fix:
            from verifier.commands.aiger import load_circuit, measure_circuit

            return measure_circuit(load_circuit(path, reading, notes), notes), {}
        (model,) = reading.load([path], notes, keeps_blocks=graph is None)
    if graph is None:
        return measure(model, notes), {}
    from verifier.formats.graph import dot_text, svg_text

    drawing = dot_text(model) if extension(graph) == ".dot" else svg_text(model, notes)
    return measure(model, notes), {graph: drawing}


def measure(model: Model, notes: list[str]) -> InfoResult:
    result = InfoResult(
        inputs=tuple(model.input_names),
        printed=tuple(model.printed_names),
        system=None,
        attention=attention_line(model).removeprefix("attention "),
        notes=tuple(notes),
    )
    if isinstance(model, BooleanModel):
        numbers = _shown(model.input_form.system) if model.input_form else None
        return replace(result, system=numbers, size=model.size, depth=model.depth)
    assert isinstance(model, Network)
    return replace(
        result,
        system=_shown(model.numbers),
        nodes=len(model.nodes),
        degree=model.degree,
        piece_size=model.piece_size,
        order=model.order,
    )


def _shown(system: AnySystem) -> tuple[int, int, int] | str:
    return (system.p, system.q, system.base) if isinstance(system, System) else system.name
