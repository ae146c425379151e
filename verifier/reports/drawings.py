"""The geometry and the colours of a report's pictures."""

from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

from bnlogic.numbers.ieee import is_finite, real
from bnlogic.numbers.system import Number, magnitude
from verifier.evidence.excerpt import Box, SliceLayer
from verifier.reports.layout import counted, printable, text
from verifier.results import Attractor, AttractorsResult

_HEAT_ROWS, _HEAT_COLUMNS, _HEAT_ROUNDS = 400, 120, 40
_SHADES = 4

BOX_WIDTH, BOX_HEIGHT = 176, 26
_COLUMN, _ROW, _TOP = 222, 34, 24
_LABEL_LENGTH = 23


class HeatMap(NamedTuple):
    attractors: list[Attractor]
    # For each variable and each attractor, the shade and the text of each state.
    rows: list[tuple[str, list[list[tuple[int, str]]]]]
    attractors_left_out: int
    variables_left_out: int


def heat_map(attractors: Sequence[Attractor]) -> HeatMap | None:
    """Lay out variables against the attractors' states. The variables that tell states apart come
    first.
    """
    shown: list[Attractor] = []
    for each in attractors:
        if sum(len(other.states) for other in shown) < _HEAT_COLUMNS:
            shown.append(Attractor(each.period, each.states[:_HEAT_ROUNDS], each.basin))
    states = [state for each in shown for state in each.states]
    if not states:
        return None
    names = sorted(states[0], key=lambda name: all(x[name] == states[0][name] for x in states))
    values = (state[name] for state in states for name in names[:_HEAT_ROWS])
    greatest = max((magnitude(real(x)) for x in values if is_finite(x)), default=0) or 1

    def cell(value: Number) -> tuple[int, str]:
        shade = -(-magnitude(real(value)) * _SHADES // greatest) if is_finite(value) else _SHADES
        return -shade if value < 0 else shade, text(value)

    rows = [
        (name, [[cell(state[name]) for state in each.states] for each in shown])
        for name in names[:_HEAT_ROWS]
    ]
    return HeatMap(shown, rows, len(attractors) - len(shown), len(names) - len(rows))


def basins(result: AttractorsResult) -> list[tuple[int, int, str, float]]:
    """Give each listed attractor's number, its period, and its basin as a count and in percent."""
    return [
        (number, x.period, counted(x.basin, "start state"), float(Fraction(100 * x.basin, total)))
        for number, x in enumerate(result.attractors[:_HEAT_COLUMNS], 1)
        if x.basin is not None and (total := result.start_count)
    ]


class Placed(NamedTuple):
    x: int
    y: int
    label: str
    box: Box


class SliceDrawing(NamedTuple):
    width: int
    height: int
    boxes: list[Placed]
    # SVG paths, each with whether it stands for a chain of rules that are left out.
    edges: list[tuple[str, bool]]
    captions: list[tuple[int, int, str]]
    box_size: tuple[int, int] = (BOX_WIDTH, BOX_HEIGHT)


def slice_drawing(layers: Sequence[SliceLayer]) -> SliceDrawing:
    """Place the boxes and edges of a slice of the dependency graph. Time runs from left to right,
    and each layer is a column.
    """
    height = _TOP + _ROW * max(len(layer.boxes) + bool(layer.left_out) for layer in layers)
    drawing = SliceDrawing(_COLUMN * (len(layers) - 1) + BOX_WIDTH + 2, height, [], [], [])
    for depth, layer in enumerate(layers):
        x = _COLUMN * (len(layers) - 1 - depth) + 1
        drawing.captions.append((x, _TOP - 9, f"round {layer.round:,}"))
        if layer.left_out:
            below = _TOP + _ROW * len(layer.boxes) + 12
            drawing.captions.append((x, below, f"and {layer.left_out:,} more"))
        skips = depth + 1 < len(layers) and layers[depth + 1].round < layer.round - 1
        for at, box in enumerate(layer.boxes):
            drawing.boxes.append(Placed(x, _TOP + _ROW * at, _label(box), box))
            for source in [0] if skips and at == 0 else box.sources:
                start, end = (_TOP + _ROW * row + BOX_HEIGHT // 2 for row in (source, at))
                left = x - _COLUMN + BOX_WIDTH
                middle = (left + x) // 2
                path = f"M{left} {start}C{middle} {start} {middle} {end} {x} {end}"
                drawing.edges.append((path, skips))
    return drawing


def _label(box: Box) -> str:
    value = text(box.value)
    value = value if len(value) <= 10 else f"{value[:9]}…"
    name, room = printable(box.name), _LABEL_LENGTH - len(value) - 3
    return f"{name if len(name) <= room else f'…{name[1 - room :]}'} = {value}"
